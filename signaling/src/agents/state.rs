//! What agents are doing, and waking or stopping their browsers.

use std::collections::{HashMap, HashSet};

use axum::http::StatusCode;
use deskside_protocol::agents::{AgentOrder, AgentState, BrowserState};
use deskside_protocol::api::{Agent, List};
use deskside_protocol::{AgentId, NodeId};
use serde::Deserialize;

use super::access::{Need, access, computer, own_node};
use crate::app::{App, AppState};
use crate::auth::{Caller, SignedIn};
use crate::desk::Presence;
use crate::http::{ApiError, ApiResult, Json, ListQuery, Path, Query};
use crate::people;
use crate::replicas::{Elsewhere, is_here};

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ArchivedQuery {
    /// Lists the archived agents instead of the others.
    archived: Option<bool>,
}

/// The agents, each with its state, its brief and who is watching.
#[utoipa::path(
    get, path = "/api/v1/agents", params(ListQuery, ArchivedQuery),
    responses((status = 200, body = List<Agent>))
)]
pub async fn list_agents(
    app: AppState,
    who: SignedIn,
    Query(list): Query<ListQuery>,
    Query(ArchivedQuery { archived }): Query<ArchivedQuery>,
) -> ApiResult<Json<List<Agent>>> {
    let mut agents = app.store.list_agents(who.org, archived == Some(true), list.paging()?).await?;
    enliven(&app, &who, &mut agents.items).await?;
    Ok(Json(agents))
}

/// One agent, archived or not.
#[utoipa::path(get, path = "/api/v1/agents/{id}", responses((status = 200, body = Agent)))]
pub async fn read_agent(
    app: AppState,
    who: SignedIn,
    Path(id): Path<AgentId>,
) -> ApiResult<Json<Agent>> {
    describe(&app, &who, id).await.map(Json)
}

/// Starts the agent's browser, or gives a running one its whole idle time again.
#[utoipa::path(
    post, path = "/api/v1/agents/{id}/wake",
    responses((status = 202, description = "`browser_state` will say when it runs"))
)]
pub async fn wake_browser(
    app: AppState,
    caller: Caller,
    Path(id): Path<AgentId>,
) -> ApiResult<StatusCode> {
    let node = computer(&app, &caller, id, Need::Watch).await?;
    crate::containers::require_not_stopped(&app, id).await?;
    app.desks.of(node).order_for(id, AgentOrder::Wake).await?;
    Ok(StatusCode::ACCEPTED)
}

/// Stops the agent's browser as soon as it has no CDP connection and no viewer.
#[utoipa::path(
    post, path = "/api/v1/agents/{id}/sleep",
    responses((status = 202, description = "`browser_state` will say when it has stopped"))
)]
pub async fn sleep_browser(
    app: AppState,
    caller: Caller,
    Path(id): Path<AgentId>,
) -> ApiResult<StatusCode> {
    let node = own_node(&app, &caller, id, Need::Control).await?;
    app.desks.of(node).order_for(id, AgentOrder::Sleep).await?;
    Ok(StatusCode::ACCEPTED)
}

/// Stops the agent's browser and desktop and starts them again, once nobody has control.
#[utoipa::path(
    post, path = "/api/v1/agents/{id}/restart",
    responses((status = 202, description = "One that is not running is left as it is"))
)]
pub async fn restart_screen(
    app: AppState,
    caller: Caller,
    Path(id): Path<AgentId>,
) -> ApiResult<StatusCode> {
    let node = computer(&app, &caller, id, Need::Control).await?;
    app.desks.of(node).order_for(id, AgentOrder::Restart).await?;
    Ok(StatusCode::ACCEPTED)
}

pub async fn find(app: &App, who: &SignedIn, id: AgentId) -> ApiResult<Agent> {
    app.store.any_agent(who.org, id).await?.ok_or_else(|| ApiError::not_found("agent"))
}

pub async fn describe(app: &App, who: &SignedIn, id: AgentId) -> ApiResult<Agent> {
    let mut agent = find(app, who, id).await?;
    enliven(app, who, std::slice::from_mut(&mut agent)).await?;
    Ok(agent)
}

struct Host {
    online: bool,
    browsers: HashMap<AgentId, BrowserState>,
}

/// Adds what only the desks know, as far as this person may know it.
async fn enliven(app: &App, who: &SignedIn, agents: &mut [Agent]) -> ApiResult<()> {
    let role = people::role(app, who).await?;
    let nodes: HashSet<NodeId> = agents.iter().filter_map(|agent| agent.node_id).collect();
    let mut hosts = HashMap::new();
    let mut elsewhere = Elsewhere::agents(app, who.org, nodes.iter().copied()).await;
    for id in nodes {
        if !is_here(app, id) {
            let browsers = elsewhere.browsers.remove(&id).unwrap_or_default();
            hosts.insert(id, Host { online: elsewhere.nodes.contains_key(&id), browsers });
            continue;
        }
        let desk = app.desks.of(id);
        let (online, browsers) = (desk.heard_at().is_some(), desk.browsers().await?);
        hosts.insert(id, Host { online, browsers });
    }
    let mut presence = HashMap::<_, Presence>::new();
    for (node, here) in app.desks.presence(who.org).await.into_iter().chain(elsewhere.presence) {
        let record = app.store.node(who.org, node).await?;
        if record.is_some_and(|it| access(&it.node).may_watch(who.person.id, role).is_ok()) {
            for (agent, there) in here {
                presence.entry(agent).or_default().merge(there);
            }
        }
    }
    for agent in agents {
        let host = agent.node_id.and_then(|node| hosts.get(&node));
        let browser = host.and_then(|host| host.browsers.get(&agent.id));
        agent.browser_state = browser.copied().unwrap_or_default();
        if let Some(Presence { watchers, controller, ask }) = presence.remove(&agent.id) {
            (agent.watchers, agent.controller, agent.ask) = (watchers, controller, ask);
        }
        agent.state = state(agent, host.is_some_and(|host| host.online));
    }
    Ok(())
}

fn state(agent: &Agent, online: bool) -> AgentState {
    let states = [
        (agent.archived_at.is_some(), AgentState::Archived),
        (agent.controller.is_some(), AgentState::Controlled),
        (agent.paused, AgentState::Paused),
        (!online, AgentState::Offline),
        (agent.ask.is_some(), AgentState::NeedsPerson),
        (agent.brief.is_some(), AgentState::Working),
        (agent.browser_state == BrowserState::Asleep, AgentState::Asleep),
    ];
    states.into_iter().find_map(|(applies, state)| applies.then_some(state)).unwrap_or_default()
}
