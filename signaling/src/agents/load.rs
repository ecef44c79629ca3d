//! The route for what is going on at an agent's computer.

use deskside_protocol::request::{ComputerNow, Reply, Request};
use deskside_protocol::{AgentId, NodeId, ProblemCode};
use serde::Deserialize;

use crate::app::AppState;
use crate::auth::{SignedIn, forbidden};
use crate::fleet;
use crate::http::{ApiError, ApiResult, Json, Path, Query};

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ComputerQuery {
    /// The agent's own computer by default.
    node: Option<NodeId>,
}

/// The load on an agent's computer, who is acting on it, and the agent's terminals.
#[utoipa::path(
    get, path = "/api/v1/agents/{id}/computer", params(ComputerQuery),
    responses((status = 200, body = ComputerNow))
)]
pub async fn read_computer(
    app: AppState,
    who: SignedIn,
    Path(agent): Path<AgentId>,
    Query(query): Query<ComputerQuery>,
) -> ApiResult<Json<ComputerNow>> {
    let found =
        app.store.agent(who.org, agent).await?.ok_or_else(|| ApiError::not_found("agent"))?;
    let node = query.node.or(found.node_id).ok_or_else(|| {
        ApiError::bad_request("This agent has no computer of its own. Name one as node.")
    })?;
    if !fleet::find(&app, &who, node).await?.may_watch {
        return Err(forbidden("You may not watch this computer. Ask its owner."));
    }
    match app.desks.of(node).ask_node(Request::ReadComputer { agent }).await? {
        Reply::Computer { computer } => Ok(Json(computer)),
        _ => {
            let detail = "This computer gave an answer that makes no sense. Upgrade its Deskside.";
            Err(ApiError::new(ProblemCode::Unavailable, detail))
        }
    }
}
