//! Who may use an agent's computer, and for how long.

use std::sync::Arc;

use axum::http::HeaderMap;
use deskside_arbiter::access::Access;
use deskside_protocol::api::{Agent, Node};
use deskside_protocol::{AgentId, NodeId, OrgId, ProblemCode};

use crate::app::App;
use crate::auth::{self, Caller, SignedIn, forbidden, identify, unauthenticated};
use crate::http::{ApiError, ApiResult};
use crate::storage::{Bearer, TokenKind};
use crate::{fleet, people, watch};

#[derive(Clone, Copy)]
pub enum Need {
    Watch,
    Control,
}

pub fn access(node: &Node) -> Access {
    Access { owner: node.owner_id, watch: node.watch_policy, control: node.control_policy }
}

/// An agent's tokens, options and files each give as much as taking over does.
pub async fn controlled(app: &App, who: &SignedIn, node: NodeId) -> ApiResult<Node> {
    let record = app.store.node(who.org, node).await?.ok_or_else(|| ApiError::not_found("node"))?;
    let role = people::role(app, who).await?;
    access(&record.node).may_control(who.person.id, role).map_err(|policy| {
        let detail = "This takes the right to control that computer. \
                      Ask its owner to do it, or to widen who may control it.";
        ApiError::new(ProblemCode::ControlPolicy, detail).with_policy(policy)
    })?;
    Ok(record.node)
}

/// The agent's node, if the caller may use it and it takes new work.
pub async fn computer(app: &App, caller: &Caller, id: AgentId, need: Need) -> ApiResult<NodeId> {
    let node = own_node(app, caller, id, need).await?;
    fleet::admit_agent(app, caller.org, node).await?;
    Ok(node)
}

/// The agent's node, for the agent itself or for a person whom the node's policy admits.
pub async fn own_node(app: &App, caller: &Caller, id: AgentId, need: Need) -> ApiResult<NodeId> {
    let who = match &caller.bearer {
        Bearer::Person(person) => Some(SignedIn { org: caller.org, person: person.clone() }),
        own if *own == Bearer::Agent(id) => None,
        _ => return Err(forbidden("This token is not that agent's. Use its own, or a person's.")),
    };
    let agent =
        app.store.agent(caller.org, id).await?.ok_or_else(|| ApiError::not_found("agent"))?;
    let node = agent.node_id.ok_or_else(|| {
        let detail = "This agent has no computer. Pin it to one on its Capabilities tab.";
        ApiError::new(ProblemCode::NodeOffline, detail)
    })?;
    match (who, need) {
        (None, _) => refuse_paused(&agent)?,
        (Some(who), Need::Control) => drop(controlled(app, &who, node).await?),
        (Some(who), Need::Watch) => {
            let (desk, watcher) = watch::locate(app, &who, id, Some(node)).await?;
            desk.may_watch(watcher).await?;
        }
    }
    Ok(node)
}

/// What a transfer was let in with, to be checked again while it lasts.
pub struct Pass {
    pub app: Arc<App>,
    pub headers: HeaderMap,
    pub agent: AgentId,
    pub node: NodeId,
}

impl Pass {
    pub async fn check(&self) -> ApiResult<()> {
        let caller = identify(&self.app, &self.headers).await?.ok_or_else(unauthenticated)?;
        if own_node(&self.app, &caller, self.agent, Need::Control).await? != self.node {
            let detail = "The agent was moved to another computer. Try again.";
            return Err(ApiError::new(ProblemCode::NodeOffline, detail));
        }
        match fleet::admit_agent(&self.app, caller.org, self.node).await {
            Err(refusal) if refusal.problem.code == ProblemCode::NodeDraining => Ok(()),
            outcome => outcome,
        }
    }
}

pub fn refuse_paused(agent: &Agent) -> ApiResult<()> {
    if agent.paused {
        let detail = "This agent is paused. An owner or an admin can resume it on its page.";
        return Err(ApiError::new(ProblemCode::AgentPaused, detail));
    }
    Ok(())
}

/// Waits until a CDP connection that was let in would be let in no more, and says why.
pub async fn cut_off(
    app: &App,
    (org, id): (OrgId, AgentId),
    node: NodeId,
    token: &str,
) -> &'static str {
    let mut changes = app.agent_changes.subscribe();
    loop {
        match (app.store.agent(org, id).await, auth::check(app, token, &[TokenKind::Cdp]).await) {
            (Ok(None), _) => return "the agent was archived",
            (_, Ok(None)) => return "the agent's tokens were replaced",
            (Ok(Some(agent)), _) if agent.node_id != Some(node) => {
                return "the agent was moved to another computer; connect again";
            }
            // A node that is linked refuses the commands itself, and the connection stays.
            (Ok(Some(agent)), _) if agent.paused && app.desks.of(node).heard_at().is_none() => {
                return "the agent was paused";
            }
            (Ok(_), Ok(_)) => {}
            _ => return "the server cannot read its database",
        }
        if app.store.permits(org, id).await.ok().flatten().is_none_or(|it| it.allow_cdp().is_err())
        {
            return "raw CDP, or the computer's browser, was turned off for the agent";
        }
        // Changes are rare, so each one has every connection look at its own agent again.
        let _ = changes.changed().await;
    }
}
