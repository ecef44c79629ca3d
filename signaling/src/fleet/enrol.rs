//! A person asks for a one-time code, and a machine trades it for a node's credential.

use axum::http::StatusCode;
use deskside_protocol::api::{Node, Person};
use deskside_protocol::fleet::{Enrol, Enrolled, Enrolment, NewEnrolment};
use deskside_protocol::{EnrolmentId, ProblemCode, Role, UserId};
use jiff::Timestamp;

use super::code::{Code, LETTERS};
use super::nodes::require_enrolled_kind;
use super::{MAX_NAME_CHARS, act_of, find, node_name, to_the_end};
use crate::app::{App, AppState};
use crate::auth::{SignedIn, forbidden, new_secret};
use crate::http::{ApiError, ApiResult, Json, Path};
use crate::people::require_admin;
use crate::replicas::{News, announce};
use crate::runs::line;
use crate::storage::{CODE_LIFETIME, FleetAct, MAX_NODES, MAX_OPEN_CODES};
use crate::storage::{Redeemed, TokenHash, TokenKind};

const NEW_CODE: &str = "Get a new one under Settings, Computers.";

/// Makes a code that lets one machine join, within an hour. It is shown only here.
#[utoipa::path(
    post, path = "/api/v1/node-enrolments",
    request_body = Option<NewEnrolment>, responses((status = 201, body = Enrolment))
)]
pub async fn add_enrolment(
    app: AppState,
    who: SignedIn,
    new: ApiResult<Json<NewEnrolment>>,
) -> ApiResult<(StatusCode, Json<Enrolment>)> {
    let role = require_admin(&app, &who).await?;
    let Json(new) = new?;
    if let Some(id) = new.node_id {
        let node = find(&app, &who, id).await?;
        if !may_enrol_again(&node, who.person.id, role) {
            return Err(forbidden("Only its owner, or the organization's, may enrol it again."));
        }
        require_enrolled_kind(&app, &node).await?;
    }
    let (name, code) = (line("name", new.name, MAX_NAME_CHARS)?, Code::generate());
    let added = app.store.add_enrolment(&act_of(&who), code.as_str(), name, new.node_id).await?;
    let id = added.ok_or_else(|| {
        let detail =
            format!("{MAX_OPEN_CODES} codes are unused. Use one, or wait for it to expire.");
        ApiError::new(ProblemCode::RateLimited, detail)
    })?;
    let code = code.grouped();
    let replace = if new.node_id.is_some() { " --replace" } else { "" };
    let command = Some(format!("deskside node enrol {} {code}{replace}", app.addresses.origin()));
    let enrolment = Enrolment { code: Some(code), command, ..enrolment(&app, &who, id).await? };
    Ok((StatusCode::CREATED, Json(enrolment)))
}

/// Whether a code has been used, and by which node.
#[utoipa::path(
    get, path = "/api/v1/node-enrolments/{id}", responses((status = 200, body = Enrolment))
)]
pub async fn read_enrolment(
    app: AppState,
    who: SignedIn,
    Path(id): Path<EnrolmentId>,
) -> ApiResult<Json<Enrolment>> {
    require_admin(&app, &who).await?;
    enrolment(&app, &who, id).await.map(Json)
}

/// Trades a code for a node's credential. `deskside node enrol` calls it.
#[utoipa::path(
    post, path = "/api/v1/node/enrol", request_body = Enrol,
    responses((status = 201, body = Enrolled))
)]
pub async fn enrol_node(
    app: AppState,
    Json(enrol): Json<Enrol>,
) -> ApiResult<(StatusCode, Json<Enrolled>)> {
    let unknown = |detail: String| ApiError::new(ProblemCode::CodeUnknown, detail);
    let code = Code::read(&enrol.code).ok_or_else(|| {
        unknown(format!("This code is mistyped: it should have {LETTERS} letters and digits."))
    })?;
    let issued = app.store.issued_code(code.as_str()).await?.ok_or_else(|| {
        unknown(format!("This server has no such code. Check it for a typing mistake. {NEW_CODE}"))
    })?;
    let issuer = app.store.person(issued.org, issued.by).await?;
    let replaced = match issued.node {
        Some(node) => app.store.node(issued.org, node).await?.map(|record| record.node),
        None => None,
    };
    let issuer = issuer.filter(|issuer| {
        issuer.role != Role::Member
            && replaced.is_none_or(|node| may_enrol_again(&node, issuer.id, issuer.role))
    });
    let issuer = issuer.ok_or_else(|| {
        let detail = format!("Whoever made this code may no longer add this computer. {NEW_CODE}");
        ApiError::new(ProblemCode::CodeExpired, detail)
    })?;
    let by = Person { id: issuer.id, name: issuer.name };
    let act = FleetAct { org: issued.org, by, at: Timestamp::now() };
    let (name, shared) = (node_name(enrol.name)?, app.0.clone());
    to_the_end(&app, async move {
        let token = new_secret(TokenKind::Node.as_str());
        let redeemed =
            shared.store.redeem_code(&act, &issued, &name, &TokenHash::of(&token)).await?;
        let node_id = node_of(redeemed)?;
        tracing::info!(node = %node_id, "a node enrolled");
        // The machine that had its last credential may still be linked.
        announce(&shared, News::NodeRevoked { node: node_id }).await?;
        let record = shared.store.node(act.org, node_id).await?;
        let name = record.map_or(name, |record| record.node.name);
        Ok((StatusCode::CREATED, Json(Enrolled { node_id, name, token })))
    })
    .await
}

/// Whoever holds the new credential is sent what the node's agents and people do.
fn may_enrol_again(node: &Node, person: UserId, role: Role) -> bool {
    node.owner_id == person || role == Role::Owner
}

fn node_of(redeemed: Redeemed) -> ApiResult<deskside_protocol::NodeId> {
    let minutes = CODE_LIFETIME.as_secs() / 60;
    let (code, detail) = match redeemed {
        Redeemed::Node(node) => return Ok(node),
        Redeemed::AlreadyUsed => {
            (ProblemCode::CodeUsed, format!("This code has already been used. {NEW_CODE}"))
        }
        Redeemed::Expired => (
            ProblemCode::CodeExpired,
            format!("This code has expired: it lasts {minutes} minutes. {NEW_CODE}"),
        ),
        Redeemed::TooManyNodes => (
            ProblemCode::BadRequest,
            format!("This organization is at its limit of {MAX_NODES} computers. Remove one."),
        ),
    };
    Err(ApiError::new(code, detail))
}

async fn enrolment(app: &App, who: &SignedIn, id: EnrolmentId) -> ApiResult<Enrolment> {
    app.store.enrolment(who.org, id).await?.ok_or_else(|| ApiError::not_found("enrolment"))
}
