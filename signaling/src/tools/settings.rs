//! The routes that set what an agent may use, and a node's switches.

use deskside_protocol::tools::{AgentTools, AgentToolsChange, Switches, SwitchesChange};
use deskside_protocol::{AgentId, NodeId};
use jiff::Timestamp;

use super::permit;
use crate::app::{App, AppState};
use crate::auth::{SignedIn, forbidden};
use crate::http::{ApiResult, Json, Path};
use crate::people::require_admin;
use crate::replicas::{News, announce};
use crate::storage::{AgentAct, FleetAct};
use crate::{agents, fleet};

/// An agent's MCP address, and what it may use there.
#[utoipa::path(get, path = "/api/v1/agents/{id}/tools", responses((status = 200, body = AgentTools)))]
pub async fn read_agent_tools(
    app: AppState,
    who: SignedIn,
    Path(id): Path<AgentId>,
) -> ApiResult<Json<AgentTools>> {
    describe(&app, &who, id).await
}

/// Sets an agent's access level, its raw CDP, or the classes of action that need approval.
#[utoipa::path(
    patch, path = "/api/v1/agents/{id}/tools",
    request_body = AgentToolsChange, responses((status = 200, body = AgentTools))
)]
pub async fn change_agent_tools(
    app: AppState,
    who: SignedIn,
    Path(id): Path<AgentId>,
    body: ApiResult<Json<AgentToolsChange>>,
) -> ApiResult<Json<AgentTools>> {
    let node = permit::read(&app, who.org, id).await?.node;
    require_admin(&app, &who).await?;
    if let Some(node) = node {
        agents::controlled(&app, &who, node).await?;
    }
    let Json(mut change) = body?;
    if let Some(classes) = &mut change.needs_approval {
        classes.sort();
        classes.dedup();
    }
    if change != AgentToolsChange::default() {
        let act =
            AgentAct { org: who.org, agent: id, by: who.person.clone(), at: Timestamp::now() };
        let shared = app.0.clone();
        fleet::to_the_end(&app, async move {
            shared.store.change_agent_tools(&act, &change).await?;
            announce(&shared, News::PermitsChanged).await?;
            Ok(())
        })
        .await?;
    }
    describe(&app, &who, id).await
}

async fn describe(app: &App, who: &SignedIn, id: AgentId) -> ApiResult<Json<AgentTools>> {
    let permits = permit::read(app, who.org, id).await?;
    Ok(Json(AgentTools {
        mcp_url: app.addresses.mcp_url(id),
        tools: permits.offered().map(|tool| tool.name.to_owned()).collect(),
        vault_withheld: permits.vault_withheld(),
        access: permits.access,
        raw_cdp: permits.raw_cdp,
        needs_approval: permits.needs_approval,
    }))
}

/// The parts of a node that agents may use.
#[utoipa::path(get, path = "/api/v1/nodes/{id}/switches", responses((status = 200, body = Switches)))]
pub async fn read_switches(
    app: AppState,
    who: SignedIn,
    Path(id): Path<NodeId>,
) -> ApiResult<Json<Switches>> {
    fleet::find(&app, &who, id).await?;
    Ok(Json(app.store.switches(id).await?))
}

/// Turns a node's browser, files or terminal on or off for all agents.
#[utoipa::path(
    patch, path = "/api/v1/nodes/{id}/switches",
    request_body = SwitchesChange, responses((status = 200, body = Switches))
)]
pub async fn change_switches(
    app: AppState,
    who: SignedIn,
    Path(id): Path<NodeId>,
    body: ApiResult<Json<SwitchesChange>>,
) -> ApiResult<Json<Switches>> {
    if fleet::find(&app, &who, id).await?.owner_id != who.person.id {
        return Err(forbidden("Only this computer's owner may set what agents use of it."));
    }
    let (Json(change), shared) = (body?, app.0.clone());
    fleet::to_the_end(&app, async move {
        if change != SwitchesChange::default() {
            let act = FleetAct { org: who.org, by: who.person, at: Timestamp::now() };
            shared.store.change_switches(&act, id, &change).await?;
            announce(&shared, News::PermitsChanged).await?;
        }
        Ok(Json(shared.store.switches(id).await?))
    })
    .await
}
