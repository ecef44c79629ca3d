//! The agents that a node hosts: the state of their browsers, their options, and their files.

use std::collections::HashMap;
use std::sync::Arc;

use deskside_arbiter::session::Refusal;
use deskside_protocol::agents::{AgentOrder, BrowserReport, BrowserState, ScreenKind, no_room};
use deskside_protocol::containers::{AgentContainer, ContainerOrder};
use deskside_protocol::files::FileRequest;
use deskside_protocol::link::ToNode;
use deskside_protocol::request::Request;
use deskside_protocol::{AgentId, CloseReason, ProblemCode, RequestId, TunnelId};
use tokio::sync::{Semaphore, oneshot};

use super::handle::on_desk;
use super::sessions::Session;
use super::task::State;
use super::{Desk, Tunnel};
use crate::http::{ApiError, ApiResult};

const TRANSFERS_PER_AGENT: usize = 8;

#[derive(Default)]
pub(super) struct Hosted {
    /// As the node last told them on this link.
    pub browsers: Vec<BrowserReport>,
    /// How many of them may be awake, if it has said.
    pub room: Option<u32>,
    pub lines: HashMap<AgentId, crate::tools::line::Line>,
    transfers: HashMap<AgentId, Arc<Semaphore>>,
}

impl Desk {
    pub async fn browsers(&self) -> ApiResult<HashMap<AgentId, BrowserState>> {
        on_desk!(self, |state| {
            let reports = state.hosted.browsers.iter().filter(|_| state.link.is_some());
            reports.map(|report| (report.agent, report.state)).collect()
        })
    }

    /// Tells the node an agent's options and pause, as the database has them by then.
    pub async fn configure(&self, agent: AgentId) {
        let _ = on_desk!(self, |state| state.configure(Some(agent)).await);
    }

    pub async fn order_for(&self, agent: AgentId, order: AgentOrder) -> ApiResult<()> {
        on_desk!(self, |state| state.order_for(agent, order))?
    }

    pub async fn open_files(
        &self,
        agent: AgentId,
        request: FileRequest,
        by_agent: bool,
    ) -> ApiResult<Tunnel> {
        on_desk!(self, |state| state.open_files(agent, request, by_agent))?
    }
}

impl State {
    /// With no agent, tells of all. A node that cannot be told loses its link and starts afresh,
    /// so that no browser runs without its proxy.
    pub async fn configure(&mut self, only: Option<AgentId>) {
        match self.services.store.configured_agents(self.node, only).await {
            Ok(agents) => {
                for agent in agents {
                    let (id, screen) = (agent.id, agent.screen.on(self.node, agent.node_id));
                    let (options, paused) = (agent.browser, agent.paused);
                    let order = AgentOrder::Configure { options, paused, screen };
                    self.tell_node(ToNode::Agent { agent: id, order });
                    if self.external.is_none() {
                        let outdated = |open: &Session| open.agent == id && open.screen != screen;
                        self.close_sessions(outdated, CloseReason::ScreenChanged).await;
                    }
                }
            }
            Err(error) => {
                tracing::error!(%error, "cannot read the agents' options");
                self.drop_outbox();
            }
        }
    }

    /// An external screen has no kind of its own, and counts as the default.
    pub(super) async fn screen_of(&mut self, agent: AgentId) -> ApiResult<ScreenKind> {
        if self.external.is_some() {
            return Ok(ScreenKind::default());
        }
        Ok(self.services.store.screen_on(agent, self.node).await?)
    }

    /// Nobody waits for the answers. A node that cannot be told loses its link, as above.
    pub(super) async fn repeat_containers(&mut self) {
        let Ok(containers) = self.services.store.containers_on(self.node).await else {
            return self.drop_outbox();
        };
        for AgentContainer { agent_id: agent, container, .. } in containers {
            let request = Request::Container { agent, order: ContainerOrder::Keep { container } };
            self.tell_node(ToNode::Request { id: RequestId::generate(), request });
        }
    }

    pub(super) fn order_for(&mut self, agent: AgentId, order: AgentOrder) -> ApiResult<()> {
        if self.link.is_none() {
            return Err(self.explain(Refusal::NodeOffline));
        }
        if order == AgentOrder::Wake {
            self.check_room(agent)?;
        }
        self.tell_node(ToNode::Agent { agent, order });
        Ok(())
    }

    /// Refuses what would wake a browser on a node that has no room for it.
    pub(super) fn check_room(&self, agent: AgentId) -> ApiResult<()> {
        use BrowserState::{Asleep, Unstarted};
        let awake =
            self.hosted.browsers.iter().filter(|it| !matches!(it.state, Asleep | Unstarted));
        match self.hosted.room {
            Some(room)
                if awake.clone().all(|it| it.agent != agent) && awake.count() as u32 >= room =>
            {
                Err(ApiError::new(ProblemCode::BrowserLimit, no_room(room)))
            }
            _ => Ok(()),
        }
    }

    fn open_files(
        &mut self,
        agent: AgentId,
        request: FileRequest,
        by_agent: bool,
    ) -> ApiResult<Tunnel> {
        let transfers = &mut self.hosted.transfers;
        transfers.retain(|_, slots| slots.available_permits() < TRANSFERS_PER_AGENT);
        let new = || Arc::new(Semaphore::new(TRANSFERS_PER_AGENT));
        let slots = transfers.entry(agent).or_insert_with(new).clone();
        let slot = slots.try_acquire_owned().map_err(|_| {
            let detail = format!(
                "This agent already has {TRANSFERS_PER_AGENT} requests for files under way. \
                 Wait for one to finish."
            );
            ApiError::new(ProblemCode::ClientLimit, detail)
        })?;
        let (tunnel, (waiting, node_end)) = (TunnelId::generate(), oneshot::channel());
        self.order_for(agent, AgentOrder::Files { tunnel, request, by_agent })?;
        self.tunnels.retain(|_, waiting| !waiting.is_closed());
        self.tunnels.insert(tunnel, waiting);
        Ok(Tunnel { node_end, slot, cut: self.standing.connections.clone() })
    }
}
