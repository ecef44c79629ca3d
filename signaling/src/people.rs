//! People, their roles, and the policies by which a node lets them watch and take control.

use axum::http::StatusCode;
use deskside_protocol::api::{AddedMember, List, Member, NewMember, Node, Policies};
use deskside_protocol::{NodeId, Role};
use jiff::Timestamp;
use utoipa_axum::routes;

use crate::app::{App, AppState, Routes};
use crate::auth::{self, SignedIn, forbidden};
use crate::directory::with_presence;
use crate::http::{ApiError, ApiResult, Json, ListQuery, Path, Query};
use crate::runs::line;
use crate::storage::MAX_PEOPLE;

const MAX_NAME_CHARS: usize = 100;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(add_person, list_people)).routes(routes!(set_policies))
}

pub async fn role(app: &App, who: &SignedIn) -> ApiResult<Role> {
    let person = app.store.person(who.org, who.person.id).await?;
    Ok(person.ok_or_else(|| ApiError::not_found("person"))?.role)
}

pub async fn require_owner(app: &App, who: &SignedIn) -> ApiResult<()> {
    match role(app, who).await? {
        Role::Owner => Ok(()),
        _ => Err(forbidden("Only the organization's owner may do this. Use their token.")),
    }
}

/// Adds an admin or a member. Their token is shown only here.
#[utoipa::path(
    post, path = "/api/v1/people",
    request_body = NewMember, responses((status = 201, body = AddedMember))
)]
async fn add_person(
    app: AppState,
    who: SignedIn,
    Json(new): Json<NewMember>,
) -> ApiResult<(StatusCode, Json<AddedMember>)> {
    require_owner(&app, &who).await?;
    if new.role == Role::Owner {
        return Err(ApiError::bad_request("An organization has one owner. Send admin or member."));
    }
    let name = line("name", Some(new.name), MAX_NAME_CHARS)?
        .ok_or_else(|| ApiError::bad_request("name is empty. Say what the person is called."))?;
    let added = app.store.add_person(who.org, &name, new.role, Timestamp::now()).await?;
    let member = added.ok_or_else(|| {
        ApiError::bad_request(format!("This organization is at its limit of {MAX_PEOPLE} people."))
    })?;
    let token = auth::issue_api_token(&app.store, who.org, member.id).await?;
    tracing::info!(user = %member.id, role = %member.role, "person added");
    Ok((StatusCode::CREATED, Json(AddedMember { member, token })))
}

/// The organization's people.
#[utoipa::path(
    get, path = "/api/v1/people", params(ListQuery), responses((status = 200, body = List<Member>))
)]
async fn list_people(
    app: AppState,
    who: SignedIn,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<Member>>> {
    require_owner(&app, &who).await?;
    Ok(Json(app.store.people(who.org, list.paging()?).await?))
}

/// Sets who may watch a node and who may control it. It applies at once to those who do.
#[utoipa::path(
    patch, path = "/api/v1/nodes/{id}",
    request_body = Policies, responses((status = 200, body = Node))
)]
async fn set_policies(
    app: AppState,
    who: SignedIn,
    Path(id): Path<NodeId>,
    Json(policies): Json<Policies>,
) -> ApiResult<Json<Node>> {
    let record = app.store.node(who.org, id).await?.ok_or_else(|| ApiError::not_found("node"))?;
    if record.owner != who.person.id {
        return Err(forbidden("Only this computer's owner may change its policies."));
    }
    let mut node = app.desks.of(id).set_policies(who.org, policies).await?;
    with_presence(&app, &mut node);
    Ok(Json(node))
}
