//! Reading what an organization has: its people, agents and nodes.

use deskside_protocol::AgentId;
use deskside_protocol::api::{Agent, List, Me, Node};
use utoipa_axum::routes;

use crate::app::{App, AppState, Routes};
use crate::auth::SignedIn;
use crate::http::{ApiError, ApiResult, Json, ListQuery, Path, Query};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(me))
        .routes(routes!(list_agents))
        .routes(routes!(read_agent))
        .routes(routes!(list_nodes))
}

/// The signed-in person.
#[utoipa::path(get, path = "/api/v1/me", responses((status = 200, body = Me)))]
async fn me(app: AppState, who: SignedIn) -> Json<Me> {
    Json(Me { user: who.person, brand: app.brand.clone() })
}

/// The agents, each with its brief.
#[utoipa::path(
    get, path = "/api/v1/agents", params(ListQuery), responses((status = 200, body = List<Agent>))
)]
async fn list_agents(
    app: AppState,
    who: SignedIn,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<Agent>>> {
    Ok(Json(app.store.agents(who.org, list.paging()?).await?))
}

/// One agent, with its brief.
#[utoipa::path(get, path = "/api/v1/agents/{id}", responses((status = 200, body = Agent)))]
async fn read_agent(
    app: AppState,
    who: SignedIn,
    Path(id): Path<AgentId>,
) -> ApiResult<Json<Agent>> {
    app.store.agent(who.org, id).await?.map(Json).ok_or_else(|| ApiError::not_found("agent"))
}

/// The nodes, and whether each is online.
#[utoipa::path(
    get, path = "/api/v1/nodes", params(ListQuery), responses((status = 200, body = List<Node>))
)]
async fn list_nodes(
    app: AppState,
    who: SignedIn,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<Node>>> {
    let mut nodes = app.store.nodes(who.org, list.paging()?).await?;
    nodes.items.iter_mut().for_each(|node| with_presence(&app, node));
    Ok(Json(nodes))
}

/// Adds what only the node's desk knows.
pub fn with_presence(app: &App, node: &mut Node) {
    if let Some(heard) = app.desks.of(node.id).heard_at() {
        node.online = true;
        node.last_seen_at = Some(crate::storage::rfc3339(heard));
    }
}
