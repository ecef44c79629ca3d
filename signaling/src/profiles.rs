//! An agent's own logins and files on a node. The node holds them and measures them.

use std::sync::Arc;

use deskside_protocol::profile::{Profile, ResetProfile};
use deskside_protocol::request::{Reply, Request};
use deskside_protocol::{AgentId, AuditId, AuditKind, NodeId, ProblemCode};
use jiff::Timestamp;
use utoipa_axum::routes;

use crate::app::{App, AppState, Routes};
use crate::auth::{SignedIn, forbidden};
use crate::http::{ApiError, ApiResult, Json, Path};
use crate::storage::AuditEntry;
use crate::{agents, fleet};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(read_profile)).routes(routes!(reset_profile))
}

/// An agent's profile on a node: its age, its sign-ins and its size.
#[utoipa::path(
    get, path = "/api/v1/agents/{id}/profiles/{node}", responses((status = 200, body = Profile))
)]
async fn read_profile(
    app: AppState,
    who: SignedIn,
    Path((agent, node)): Path<(AgentId, NodeId)>,
) -> ApiResult<Json<Profile>> {
    agents::find(&app, &who, agent).await?;
    if !fleet::find(&app, &who, node).await?.may_watch {
        return Err(forbidden("You may not watch this computer. Ask its owner."));
    }
    ask(&app, node, Request::ReadProfile { agent }).await.map(Json)
}

/// Deletes an agent's logins and files on one node.
#[utoipa::path(
    post, path = "/api/v1/agents/{id}/profiles/{node}/reset",
    request_body = ResetProfile, responses((status = 200, body = Profile))
)]
async fn reset_profile(
    app: AppState,
    who: SignedIn,
    Path((id, node)): Path<(AgentId, NodeId)>,
    Json(confirmation): Json<ResetProfile>,
) -> ApiResult<Json<Profile>> {
    let agent = agents::find(&app, &who, id).await?;
    if !fleet::find(&app, &who, node).await?.may_control {
        return Err(forbidden(
            "A reset is for those who may control this computer. Ask its owner.",
        ));
    }
    if confirmation.name.trim() != agent.name.trim() {
        return Err(ApiError::bad_request("That is not the agent's name. Type it exactly."));
    }
    let controller = app.desks.of(node).controller(who.org, id).await;
    if let Some(other) = controller.filter(|person| person.id != who.person.id) {
        let detail =
            format!("{} has control of this computer. Wait for them to hand back.", other.name);
        return Err(ApiError::new(ProblemCode::ControlHeld, detail));
    }
    if agent.node_id == Some(node) && agent.brief.is_some() && !agent.paused {
        let detail = format!(
            "{} is working on this computer right now. Pause it or wait for the run to finish.",
            agent.name
        );
        return Err(ApiError::new(ProblemCode::RunLive, detail));
    }
    // On a task of its own, so that a caller who hangs up leaves no reset without its row.
    let reset = app.tasks.spawn(reset(app.0.clone(), who, id, node));
    reset.await.map_err(ApiError::internal)?.map(Json)
}

async fn reset(app: Arc<App>, who: SignedIn, agent: AgentId, node: NodeId) -> ApiResult<Profile> {
    let was_online = app.desks.of(node).heard_at().is_some();
    let outcome = ask(&app, node, Request::ResetProfile { agent }).await;
    if outcome.is_err() && !was_online {
        return outcome;
    }
    let entry = AuditEntry {
        id: AuditId::generate(),
        kind: AuditKind::ProfileReset,
        at: Timestamp::now(),
        actor: Some(who.person),
        node: Some(node),
        agent: Some(agent),
        session: None,
        // A node that was asked may have deleted something, whatever it answered.
        reason: outcome.is_err().then_some("unconfirmed"),
        detail: None,
    };
    let mut ledger = app.store.ledger(who.org).await?;
    ledger.append(entry).await?;
    ledger.commit().await?;
    outcome
}

async fn ask(app: &App, node: NodeId, request: Request) -> ApiResult<Profile> {
    match app.desks.of(node).ask_node(request).await? {
        Reply::Profile { profile } => Ok(profile),
        _ => Err(ApiError::internal("a node did not answer with a profile")),
    }
}
