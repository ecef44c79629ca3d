//! What the node may serve just now: the stop switch, its state, and what it has reported.
//!
//! The first two are read from the database on the desk's task. A change is written there before
//! the desk is told, so no session can open unseen between the two.

use std::time::Duration;

use deskside_arbiter::session::Event;
use deskside_protocol::fleet::{Capabilities, NodeState, Unwatchable};
use deskside_protocol::link::Clock;
use deskside_protocol::request::{Reply, Request};
use deskside_protocol::{Channel, CloseReason, OrgId};
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::handle::on_desk;
use super::task::State;
use super::{Desk, Watcher};
use crate::fleet::refusal;
use crate::http::ApiResult;

/// A node that does not confirm a halt by then loses its agents' connections instead.
const HALT_WITHIN: Duration = Duration::from_secs(2);
const MAX_LABEL_CHARS: usize = 32;

/// What a linked node has said of itself.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Report {
    pub capabilities: Capabilities,
    /// As of its last heartbeat.
    pub clock: Option<Clock>,
}

#[derive(Default)]
pub(super) struct Standing {
    pub report: watch::Sender<Option<Report>>,
    /// Cancelled to cut the connections that agents have now.
    pub connections: CancellationToken,
}

impl Standing {
    pub fn cut_connections(&mut self) {
        std::mem::take(&mut self.connections).cancel();
    }
}

/// What the stop switch or the node's state does to all that is open.
pub(super) struct Bar {
    pub why: String,
    ends_as: CloseReason,
    disconnects: bool,
}

impl Desk {
    /// `None` while the node is offline.
    pub fn report(&self) -> Option<Report> {
        self.report.borrow().clone()
    }

    /// Carries out the stop switch and the node's state, as the database has them.
    pub async fn apply_standing(&self, org: OrgId) -> ApiResult<()> {
        // Agents first: the end of a session would let one that it had paused act again.
        let reply = on_desk!(self, |state| state.tell_standing(org).await)??;
        let confirmed = match reply {
            Some(reply) => matches!(timeout(HALT_WITHIN, reply).await, Ok(Ok(Reply::Done))),
            None => false,
        };
        on_desk!(self, |state| state.enforce_standing(org, confirmed).await)?
    }

    /// Ends all that the node's last credential had open.
    pub async fn expel(&self) -> ApiResult<()> {
        on_desk!(self, |state| {
            state.standing.cut_connections();
            state.note(Event::CloseAll { reason: CloseReason::AccessRevoked }).await;
            state.drop_link().await
        })
    }
}

impl State {
    /// Refuses a new session, or a change of channel, that the node cannot or may not serve.
    pub async fn check_open(&mut self, watcher: &Watcher, channel: Channel) -> ApiResult<()> {
        if let Some(stop) = self.services.store.fleet_stop(watcher.org).await? {
            return Err(refusal::stopped(&stop));
        }
        let node = self.read_node(watcher.org).await?.node;
        let is_open = (self.sessions.values())
            .any(|open| open.person.id == watcher.person.id && open.agent == watcher.agent);
        let state = match node.state {
            NodeState::Draining if is_open => NodeState::Active,
            state => state,
        };
        let reported = self.standing.report.borrow().clone().map(|report| report.capabilities);
        let (capabilities, online) =
            (reported.or(node.capabilities), self.heard_at.borrow().is_some());
        match Unwatchable::of(channel, state, online, capabilities.as_ref()) {
            None if channel == Channel::Screen => {
                refusal::unless_offered(
                    self.screen_of(watcher.agent).await?,
                    capabilities.as_ref(),
                )?;
                self.check_room(watcher.agent)
            }
            None => Ok(()),
            Some(Unwatchable::Offline) => {
                Err(self.explain(deskside_arbiter::session::Refusal::NodeOffline))
            }
            Some(reason) => Err(refusal::because(reason)),
        }
    }

    pub async fn node_reported(&mut self, mut capabilities: Capabilities) {
        capabilities.system = label(&capabilities.system);
        capabilities.version = label(&capabilities.version);
        if let Err(error) = self.services.store.node_reported(self.node, &capabilities).await {
            tracing::error!(%error, "cannot record what the node can do");
        }
        let clock = self.link.as_ref().and_then(|link| link.clock());
        self.standing.report.send_replace(Some(Report { capabilities, clock }));
    }

    pub(super) async fn read_bar(&mut self, org: OrgId) -> ApiResult<Option<Bar>> {
        let stop = self.services.store.fleet_stop(org).await?;
        let state = match self.services.store.node(org, self.node).await? {
            Some(record) if record.node.state == NodeState::Draining => NodeState::Active,
            Some(record) => record.node.state,
            None => NodeState::Disabled,
        };
        Ok(refusal::of_new_work(stop.as_ref(), state).map(|refusal| Bar {
            why: refusal.problem.detail.trim_end_matches('.').to_owned(),
            ends_as: if stop.is_some() {
                CloseReason::Stopped
            } else {
                CloseReason::NodeUnavailable
            },
            disconnects: state == NodeState::Disabled,
        }))
    }

    async fn tell_standing(&mut self, org: OrgId) -> ApiResult<Option<oneshot::Receiver<Reply>>> {
        let why = self.read_bar(org).await?.map(|bar| bar.why);
        let reply = self.send_request(Request::Halt { why }).ok();
        if reply.is_none() {
            // A link that cannot take it starts afresh, and is told then.
            self.drop_link().await;
        }
        Ok(reply)
    }

    async fn enforce_standing(&mut self, org: OrgId, confirmed: bool) -> ApiResult<()> {
        let Some(bar) = self.read_bar(org).await? else { return Ok(()) };
        if bar.disconnects || !confirmed {
            self.standing.cut_connections();
        }
        self.note(Event::CloseAll { reason: bar.ends_as }).await;
        Ok(())
    }
}

/// A node's own words, made fit to keep and to show.
pub(super) fn label(text: &str) -> String {
    text.chars().filter(|letter| !letter.is_control()).take(MAX_LABEL_CHARS).collect()
}
