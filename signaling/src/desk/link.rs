//! What a desk does with its node's messages, and the tunnels that it asks the node for.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::ws::WebSocket;
use deskside_arbiter::control;
use deskside_arbiter::session::{Event, Refusal};
use deskside_protocol::fleet::{Capabilities, Unwatchable};
use deskside_protocol::link::{Clock, FromNode, ToNode};
use deskside_protocol::request::{Reply, Request};
use deskside_protocol::viewer::ToPage;
use deskside_protocol::{AgentId, BootId, OrgId, ProblemCode, RequestId, TunnelId};
use jiff::Timestamp;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::standing::label;
use super::task::{Screen, State, now};
use crate::auth::forbidden;
use crate::fleet::refusal;
use crate::http::{ApiError, ApiResult};
use crate::storage::TokenHash;

/// A node that is this far behind loses its link, and starts afresh on the next.
const NODE_QUEUE: usize = 2048;

pub struct Hello {
    pub boot: BootId,
    pub platform: String,
    pub capabilities: Capabilities,
    /// The credential that the link was opened with.
    pub token: TokenHash,
    pub via: IpAddr,
}

/// Tells a link from the one that it replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LinkId(Uuid);

pub(super) struct Link {
    id: LinkId,
    org: OrgId,
    hello: Hello,
    outbox: Option<mpsc::Sender<ToNode>>,
    clock: Option<(Clock, Instant)>,
    pub requests: HashMap<RequestId, oneshot::Sender<Reply>>,
}

impl Link {
    /// The node's time now, going by its last heartbeat.
    pub fn clock(&self) -> Option<Clock> {
        let (clock, at) = self.clock?;
        let unix_ms = clock.unix_ms.saturating_add((now() - at).as_millis() as i64);
        Some(Clock { unix_ms, ..clock })
    }
}

/// A tunnel that the node has been asked for.
pub struct Tunnel {
    pub node_end: oneshot::Receiver<WebSocket>,
    /// One of the agent's CDP connections, for as long as it is held.
    pub slot: OwnedSemaphorePermit,
    /// Cancelled when the node may no longer have this connection.
    pub cut: CancellationToken,
}

impl State {
    pub async fn link_up(
        &mut self,
        mut hello: Hello,
    ) -> ApiResult<(LinkId, mpsc::Receiver<ToNode>)> {
        // Checked again here, where no revocation can come between the check and the link.
        let found = self.services.store.token(&hello.token, Timestamp::now()).await?;
        let (org, ..) = found.ok_or_else(|| forbidden("This node's credential is revoked."))?;
        let bar = self.read_bar(org).await?;
        hello.platform = label(&hello.platform);
        let (id, boot) = (LinkId(Uuid::new_v4()), hello.boot);
        let capabilities = hello.capabilities.clone();
        tracing::info!(%boot, has_browser = capabilities.browser, "node linked");
        self.write_seen(&hello.platform, Timestamp::now()).await;
        let (outbox, messages) = mpsc::channel(NODE_QUEUE);
        let link =
            Link { id, org, hello, outbox: Some(outbox), clock: None, requests: HashMap::new() };
        if self.link.replace(link).is_none() {
            self.services.metrics.nodes_online.inc();
        }
        if let Some(bar) = bar {
            let request = Request::Halt { why: Some(bar.why) };
            self.tell_node(ToNode::Request { id: RequestId::generate(), request });
        }
        self.hosted.browsers.clear();
        self.hosted.room = None;
        self.configure(None).await;
        self.repeat_containers().await;
        self.node_reported(capabilities).await;
        self.note_control(control::Event::LinkUp { boot }).await;
        self.repeat_lessons();
        self.note(Event::LinkUp { boot }).await;
        // By now a restart has ended the sessions, and their recordings with them.
        self.repeat_recordings();
        self.heard_at.send_replace(Some(Timestamp::now()));
        Ok((id, messages))
    }

    /// The credential that the node is linked with.
    pub fn link_token(&self) -> Option<TokenHash> {
        self.link.as_ref().map(|link| link.hello.token.clone())
    }

    /// What is already queued for the node still reaches it.
    pub async fn drop_link(&mut self) {
        if let Some(id) = self.link.as_ref().map(|link| link.id) {
            self.link_down(id).await;
        }
    }

    pub async fn link_down(&mut self, id: LinkId) {
        let Some(link) = self.link.take_if(|link| link.id == id) else { return };
        tracing::info!("the node's link dropped");
        self.services.metrics.nodes_online.dec();
        self.tunnels.clear();
        self.hosted.lines.clear();
        self.standing.report.send_replace(None);
        let heard_at = self.heard_at.send_replace(None).unwrap_or_else(Timestamp::now);
        self.write_seen(&link.hello.platform, heard_at).await;
        // Nobody can answer these now. The node tells of them again on its next link.
        self.screens.values_mut().for_each(|screen| screen.dialog = None);
        self.note_control(control::Event::LinkDown).await;
        self.note(Event::LinkDown).await;
    }

    pub async fn write_seen(&self, platform: &str, at: Timestamp) {
        if let Err(error) = self.services.store.node_seen(self.node, platform, at).await {
            tracing::error!(%error, "cannot record when the node was last seen");
        }
    }

    pub fn tell_node(&mut self, message: ToNode) {
        if let Some(link) = &mut self.link {
            link.outbox = link.outbox.take().filter(|outbox| outbox.try_send(message).is_ok());
        }
    }

    /// Ends the link, which the node then dials again.
    pub fn drop_outbox(&mut self) {
        if let Some(link) = &mut self.link {
            link.outbox = None;
        }
    }

    pub async fn node_said(&mut self, id: LinkId, message: FromNode) {
        let Some(link) = self.link.as_mut().filter(|link| link.id == id) else { return };
        match message {
            FromNode::Hello { .. } => {}
            FromNode::Taught { demonstration, progress, full } => {
                self.taught(demonstration, progress, full).await;
            }
            FromNode::Capabilities { capabilities } => self.node_reported(capabilities).await,
            FromNode::Figures { figures } => {
                self.services.metrics.figures.node_reported(link.org, self.node, &figures);
            }
            FromNode::Reply { id, reply } => {
                if let Some(waiting) = link.requests.remove(&id) {
                    let _ = waiting.send(reply);
                }
            }
            FromNode::Heartbeat { clock } => {
                link.clock = Some((clock, now()));
                self.standing.report.send_modify(|report| {
                    if let Some(report) = report {
                        report.clock = Some(clock);
                    }
                });
                self.heard_at.send_replace(Some(Timestamp::now()));
                self.tell_node(ToNode::Heartbeat);
                self.notify(|viewer| self.tick(viewer));
            }
            FromNode::Offer { agent, sdp } => {
                let via = link.hello.via;
                self.publish(agent, &sdp, via).await;
            }
            FromNode::Page { agent, page } => self.change_screen(agent, |screen| {
                // A page means that the browser runs.
                (screen.page, screen.failure) = (Some(page), None);
            }),
            FromNode::Room { browsers } => self.hosted.room = Some(browsers),
            FromNode::Browsers { browsers } => self.hosted.browsers = browsers,
            FromNode::Restarted { agent, what } => {
                self.notify(|viewer| (viewer.agent == agent).then_some(ToPage::Restarted { what }));
            }
            FromNode::ScreenFailed { agent, detail } => {
                self.change_screen(agent, |screen| screen.failure = Some(detail));
            }
            FromNode::Dialog { agent, dialog } => {
                self.change_screen(agent, |screen| screen.dialog = dialog);
            }
            FromNode::Granted { grant } => {
                self.note_control(control::Event::Granted { grant }).await
            }
            FromNode::Released { epoch, reason } => {
                self.note_control(control::Event::Released { epoch, reason }).await;
            }
        }
    }

    async fn publish(&mut self, agent: AgentId, offer: &str, via: IpAddr) {
        // Without a screen, the offer has crossed our `Unwatch`.
        let Some(screen) = self.screens.get(&agent) else { return };
        match self.services.sfu.publish(screen.stream, offer, via).await {
            Ok(sdp) => {
                self.tell_node(ToNode::Answer { agent, sdp });
                self.note(Event::Claimed { agent }).await;
            }
            Err(error) => {
                tracing::warn!(%agent, %error, "refused the node's offer");
                self.tell_node(ToNode::OfferRefused { agent, detail: error.to_string() });
            }
        }
    }

    fn change_screen(&mut self, agent: AgentId, change: impl FnOnce(&mut Screen)) {
        if let Some(screen) = self.screens.get_mut(&agent) {
            change(screen);
            self.show(|viewer| viewer.agent == agent);
        }
    }

    pub fn open_tunnel(&mut self, agent: AgentId) -> ApiResult<Tunnel> {
        match self.standing.report.borrow().as_ref().map(|report| report.capabilities.browser) {
            None => return Err(self.explain(Refusal::NodeOffline)),
            Some(false) => return Err(refusal::because(Unwatchable::NoBrowser)),
            Some(true) => self.check_room(agent)?,
        }
        let limit = self.services.limits.cdp_clients_per_agent;
        let slots = self.cdp_slots.entry(agent);
        let slots = slots.or_insert_with(|| Arc::new(Semaphore::new(limit as usize)));
        let slot = slots.clone().try_acquire_owned().map_err(|_| {
            let detail = format!(
                "This agent is at its limit of {limit} CDP connections. \
                 Close one, or raise cdp_clients_per_agent."
            );
            ApiError::new(ProblemCode::ClientLimit, detail)
        })?;
        let (tunnel, (waiting, node_end)) = (TunnelId::generate(), oneshot::channel());
        self.tunnels.retain(|_, waiting| !waiting.is_closed());
        self.tunnels.insert(tunnel, waiting);
        self.tell_node(ToNode::OpenTunnel { agent, tunnel });
        Ok(Tunnel { cut: self.standing.connections.clone(), node_end, slot })
    }

    pub fn claim_tunnel(&mut self, tunnel: TunnelId) -> ApiResult<oneshot::Sender<WebSocket>> {
        let waiting = self.tunnels.remove(&tunnel).filter(|waiting| !waiting.is_closed());
        waiting.ok_or_else(|| ApiError::not_found("tunnel"))
    }
}
