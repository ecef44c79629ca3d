//! The routes by which owners and admins make and change agents.

use std::sync::Arc;

use axum::http::StatusCode;
use deskside_protocol::agents::{
    AgentChange, AgentOrder, AgentPin, AgentWithTokens, MAX_AGENTS, NewAgent, ScreenKind,
};
use deskside_protocol::api::Agent;
use deskside_protocol::{AgentId, CloseReason, NodeId, ProblemCode, Role};
use futures_util::future::join_all;
use jiff::Timestamp;

use super::access::{access, controlled};
use super::options;
use super::state::{describe, find};
use crate::app::{App, AppState};
use crate::auth::{SignedIn, new_secret};
use crate::desk::Whose;
use crate::fleet::refusal::unless_offered;
use crate::http::{ApiError, ApiResult, Json, Path};
use crate::people::require_admin;
use crate::replicas::{News, announce};
use crate::runs::line;
use crate::storage::{
    AgentAct, AgentEdit, AgentRefusal, AgentTokens, Paging, TokenHash, TokenKind,
};

const MAX_NAME_CHARS: usize = 80;

/// Makes an agent. Its token and its CDP address are shown only here.
#[utoipa::path(
    post, path = "/api/v1/agents",
    request_body = NewAgent, responses((status = 201, body = AgentWithTokens))
)]
pub async fn create_agent(
    app: AppState,
    who: SignedIn,
    body: ApiResult<Json<NewAgent>>,
) -> ApiResult<(StatusCode, Json<AgentWithTokens>)> {
    let role = require_admin(&app, &who).await?;
    let Json(new) = body?;
    let node = match new.node_id {
        Some(node) => Some(host(&app, &who, node).await?),
        None => only_host(&app, &who, role).await?,
    };
    let (name, options) = (name(new.name)?, options::checked(new.browser.unwrap_or_default())?);
    let screen = new.screen.unwrap_or_default();
    check_screen(&app, &who, node, screen).await?;
    let (act, secrets) = (act(&who, AgentId::generate()), Secrets::new());
    app.store.create_agent(&act, &name, node, &options, screen, secrets.hashes()).await??;
    announce(&app, News::AgentMade { agent: act.agent }).await?;
    Ok(secrets.reveal(&app, describe(&app, &who, act.agent).await?))
}

/// Renames, pauses or resumes an agent, or sets its kind of screen or its browser's options.
#[utoipa::path(
    patch, path = "/api/v1/agents/{id}",
    request_body = AgentChange, responses((status = 200, body = Agent))
)]
pub async fn change_agent(
    app: AppState,
    who: SignedIn,
    Path(id): Path<AgentId>,
    body: ApiResult<Json<AgentChange>>,
) -> ApiResult<Json<Agent>> {
    let agent = managed(&app, &who, id).await?;
    let Json(change) = body?;
    if let (Some(_), Some(node)) = (&change.browser, agent.node_id) {
        controlled(&app, &who, node).await?;
    }
    if let Some(screen) = change.screen {
        check_screen(&app, &who, agent.node_id, screen).await?;
    }
    let edits = [
        change.name.map(name).transpose()?.map(AgentEdit::Rename),
        change.browser.map(options::checked).transpose()?.map(AgentEdit::Configure),
        change.screen.map(AgentEdit::Screen),
        change.paused.map(AgentEdit::Pause),
    ];
    edit(&app, &who, agent, edits.into_iter().flatten().collect()).await.map(Json)
}

/// Pins an agent to a node. Its profile and its files stay on the one that it leaves.
#[utoipa::path(
    put, path = "/api/v1/agents/{id}/node",
    request_body = AgentPin, responses((status = 200, body = Agent))
)]
pub async fn pin_agent(
    app: AppState,
    who: SignedIn,
    Path(id): Path<AgentId>,
    body: ApiResult<Json<AgentPin>>,
) -> ApiResult<Json<Agent>> {
    let agent = managed(&app, &who, id).await?;
    let Json(AgentPin { node_id }) = body?;
    // Or the agent's tokens and proxy could be changed while it is away, and then reach its logins.
    if let Some(left) = agent.node_id {
        controlled(&app, &who, left).await?;
    }
    if let Some(node) = node_id {
        host(&app, &who, node).await?;
    }
    check_screen(&app, &who, node_id, agent.screen).await?;
    edit(&app, &who, agent, vec![AgentEdit::Pin(node_id)]).await.map(Json)
}

/// Archives an agent. Its tokens, connections, Runs and sessions end; its profile and files stay.
#[utoipa::path(delete, path = "/api/v1/agents/{id}", responses((status = 200, body = Agent)))]
pub async fn archive_agent(
    app: AppState,
    who: SignedIn,
    Path(id): Path<AgentId>,
) -> ApiResult<Json<Agent>> {
    let agent = managed(&app, &who, id).await?;
    edit(&app, &who, agent, vec![AgentEdit::Archive]).await.map(Json)
}

/// Brings an archived agent back. It then needs new tokens.
#[utoipa::path(post, path = "/api/v1/agents/{id}/restore", responses((status = 200, body = Agent)))]
pub async fn restore_agent(
    app: AppState,
    who: SignedIn,
    Path(id): Path<AgentId>,
) -> ApiResult<Json<Agent>> {
    let agent = managed(&app, &who, id).await?;
    edit(&app, &who, agent, vec![AgentEdit::Restore]).await.map(Json)
}

/// Revokes the agent's token and CDP address, closes its CDP connections, and gives new ones.
#[utoipa::path(
    post, path = "/api/v1/agents/{id}/tokens", responses((status = 201, body = AgentWithTokens))
)]
pub async fn replace_agent_tokens(
    app: AppState,
    who: SignedIn,
    Path(id): Path<AgentId>,
) -> ApiResult<(StatusCode, Json<AgentWithTokens>)> {
    let agent = managed(&app, &who, id).await?;
    if let Some(node) = agent.node_id {
        controlled(&app, &who, node).await?;
    }
    let secrets = Secrets::new();
    let agent = edit(&app, &who, agent, vec![AgentEdit::ReplaceTokens(secrets.hashes())]).await?;
    Ok(secrets.reveal(&app, agent))
}

pub fn act(who: &SignedIn, agent: AgentId) -> AgentAct {
    AgentAct { org: who.org, agent, by: who.person.clone(), at: Timestamp::now() }
}

async fn managed(app: &App, who: &SignedIn, id: AgentId) -> ApiResult<Agent> {
    let agent = find(app, who, id).await?;
    require_admin(app, who).await?;
    Ok(agent)
}

/// On a task of its own, so that a caller who hangs up cannot leave a change half enforced.
async fn edit(
    app: &Arc<App>,
    who: &SignedIn,
    before: Agent,
    edits: Vec<AgentEdit>,
) -> ApiResult<Agent> {
    let (shared, who) = (app.clone(), who.clone());
    let work = async move {
        let (app, id) = (&*shared, before.id);
        let archives = edits.iter().any(|edit| matches!(edit, AgentEdit::Archive));
        let moves =
            edits.iter().any(|edit| matches!(edit, AgentEdit::Pin(to) if *to != before.node_id));
        crate::containers::allow(app, &before, &edits).await?;
        app.store.edit_agent(&act(&who, id), edits).await??;
        let left = before.node_id.filter(|_| archives || moves);
        announce(app, News::AgentChanged { agent: id, archived: archives, left }).await?;
        describe(app, &who, id).await
    };
    app.tasks.spawn(work).await.map_err(ApiError::internal)?
}

/// Carries a change to an agent out on this server's desks. `left` is a node that it is on no more.
pub async fn enforce(
    app: &App,
    id: AgentId,
    archived: bool,
    left: Option<NodeId>,
) -> ApiResult<()> {
    app.agent_changes.send_replace(());
    configure(app, id).await;
    if archived {
        app.desks.end_sessions(Whose::Agent(id), CloseReason::AccessRevoked).await;
        // People can open its shell on any node, not only on its own.
        join_all(app.desks.all().iter().map(|desk| desk.order_for(id, AgentOrder::Leave))).await;
    }
    if let Some(left) = left.filter(|&left| crate::replicas::is_here(app, left)) {
        // A node that is offline lets the browser idle out instead.
        let desk = app.desks.of(left);
        let _ = desk.order_for(id, AgentOrder::Leave).await;
        desk.ask(id, None).await?;
    }
    Ok(())
}

pub async fn configure(app: &App, agent: AgentId) {
    let mut desks = app.desks.all();
    // Each desk would read the database, only to find that most agents have nothing to be told of.
    let has_options = app.store.is_configured(agent).await.unwrap_or(true);
    desks.retain(|desk| has_options && desk.heard_at().is_some());
    join_all(desks.iter().map(|desk| desk.configure(agent))).await;
}

fn name(given: String) -> ApiResult<String> {
    line("name", Some(given), MAX_NAME_CHARS)?
        .ok_or_else(|| ApiError::bad_request("name is empty. Say what the agent is called."))
}

/// A node that this person may put an agent on.
async fn host(app: &App, who: &SignedIn, node: NodeId) -> ApiResult<NodeId> {
    if controlled(app, who, node).await?.external_agent_id.is_some() {
        let detail = "That is an external screen, which runs no browser. Name a computer.";
        return Err(ApiError::bad_request(detail));
    }
    Ok(node)
}

/// Choosing a screen takes the right to control the node, which must offer it.
async fn check_screen(
    app: &App,
    who: &SignedIn,
    node: Option<NodeId>,
    screen: ScreenKind,
) -> ApiResult<()> {
    let Some(node) = node else { return Ok(()) };
    unless_offered(screen, controlled(app, who, node).await?.capabilities.as_ref())
}

async fn only_host(app: &App, who: &SignedIn, role: Role) -> ApiResult<Option<NodeId>> {
    let nodes = app.store.nodes(who.org, Paging { before: None, limit: u32::MAX }).await?.items;
    let mut hosts = nodes.iter().filter(|node| {
        node.external_agent_id.is_none() && access(node).may_control(who.person.id, role).is_ok()
    });
    Ok(hosts.next().filter(|_| hosts.next().is_none()).map(|node| node.id))
}

struct Secrets {
    api: String,
    cdp: String,
}

impl Secrets {
    fn new() -> Self {
        let [api, cdp] = [TokenKind::Agent, TokenKind::Cdp].map(|kind| new_secret(kind.as_str()));
        Self { api, cdp }
    }

    fn hashes(&self) -> AgentTokens {
        AgentTokens { api: TokenHash::of(&self.api), cdp: TokenHash::of(&self.cdp) }
    }

    fn reveal(self, app: &App, agent: Agent) -> (StatusCode, Json<AgentWithTokens>) {
        let (cdp_url, watch_url) =
            (app.addresses.cdp_url(agent.id, &self.cdp), app.addresses.watch_url(agent.id));
        let (token, mcp_url) = (self.api, app.addresses.mcp_url(agent.id));
        (StatusCode::CREATED, Json(AgentWithTokens { agent, token, cdp_url, watch_url, mcp_url }))
    }
}

impl From<AgentRefusal> for ApiError {
    fn from(refusal: AgentRefusal) -> Self {
        match refusal {
            AgentRefusal::Unknown => Self::not_found("agent"),
            AgentRefusal::Archived => {
                Self::new(ProblemCode::AgentArchived, "This agent is archived. Restore it first.")
            }
            AgentRefusal::Full => Self::bad_request(format!(
                "This organization is at its limit of {MAX_AGENTS} agents. Archive one."
            )),
        }
    }
}
