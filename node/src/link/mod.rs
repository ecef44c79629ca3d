//! The node's WebSocket to the server, and what the server asks for over it.

mod agents;
mod proxy;
mod requests;
pub mod socket;
mod tunnel;
mod watched;

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use deskside_protocol::figures::NODE_REPORTS_EVERY;
use deskside_protocol::fleet::Capabilities;
use deskside_protocol::link::{Clock, FromNode, HEARTBEAT_EVERY, LINK_TIMEOUT, ToNode};
use deskside_protocol::request::Request;
use deskside_protocol::{AgentId, BootId, ReleaseReason};
use futures_util::{SinkExt, StreamExt};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, MissedTickBehavior, interval, sleep, sleep_until, timeout};
use tokio_tungstenite::tungstenite::Message;

use self::socket::SocketError;
use self::watched::Watched;
use crate::backoff::Backoff;
use crate::browser::Browsers;
use crate::control::Order;
use crate::metrics::Metrics;
use crate::record::Recordings;
use crate::{Config, Error, platform, publish};

/// Messages waiting for the socket. Their senders wait when it is full.
const QUEUE: usize = 64;

/// Why agents' commands are refused, while they are. It outlasts a link, as their connections do.
type Halt = watch::Sender<Option<String>>;

/// Keeps the link up, dialling again whenever it drops, until the server refuses the credential.
pub async fn keep(
    config: &Arc<Config>,
    browsers: &mut Browsers,
    recordings: &mut Recordings,
    publishing: &publish::Context,
    control: mpsc::Sender<Order>,
    metrics: &Metrics,
) -> Error {
    let (halt, mut computers) = (Halt::default(), HashMap::new());
    let (boot, mut backoff) = (BootId::generate(), Backoff::new(Duration::from_secs(8)));
    loop {
        let (to_server, queued) = mpsc::channel(QUEUE);
        let link = Link {
            config,
            browsers,
            recordings,
            publishing,
            control: &control,
            metrics,
            to_server,
            halt: &halt,
            computers: &mut computers,
            halt_is_stale: true,
            watched: HashMap::new(),
            screenless: HashSet::new(),
        };
        let Err(cause) = link.run(boot, queued).await;
        if matches!(cause, SocketError::Token) {
            return Error::Revoked;
        }
        recordings.link_dropped();
        let delay = backoff.next_delay();
        // In one process with the server, a stop closes the link a moment before it reaches here.
        sleep(delay).await;
        tracing::warn!(%cause, "the link to the server is down; dialling again");
    }
}

struct Link<'a> {
    config: &'a Arc<Config>,
    browsers: &'a mut Browsers,
    recordings: &'a mut Recordings,
    publishing: &'a publish::Context,
    control: &'a mpsc::Sender<Order>,
    metrics: &'a Metrics,
    to_server: mpsc::Sender<FromNode>,
    halt: &'a Halt,
    /// One for each agent that has called a tool here.
    computers: &'a mut HashMap<AgentId, Arc<crate::tools::Computer>>,
    /// Until this link has said the halt again, or gone on to a heartbeat without one.
    halt_is_stale: bool,
    watched: HashMap<AgentId, Watched>,
    /// Agents that are watched on the terminal channel alone.
    screenless: HashSet<AgentId>,
}

impl Link<'_> {
    async fn run(
        mut self,
        boot: BootId,
        mut queued: mpsc::Receiver<FromNode>,
    ) -> Result<Infallible, SocketError> {
        let (mut socket, protocol) = socket::dial_link(self.config).await?;
        self.metrics.links.inc();
        self.order(Order::Linked(self.to_server.clone()))?;
        tracing::info!("linked to the server");
        let mut reported = self.capabilities();
        let mut outgoing = Some(FromNode::Hello {
            protocol,
            boot,
            version: env!("CARGO_PKG_VERSION").into(),
            platform: std::env::consts::OS.into(),
            has_browser: reported.browser,
            capabilities: Some(reported.clone()),
        });
        let browsers = self.config.limits.browsers_per_node;
        let _ = self.to_server.try_send(FromNode::Room { browsers });
        let mut heartbeat = interval(HEARTBEAT_EVERY);
        heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut heard = Instant::now();
        let mut reports = self.browsers.reports();
        let mut figures = publish::Reporter::new(self.publishing, self.metrics);
        let mut figures_due = interval(NODE_REPORTS_EVERY);
        figures_due.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            if let Some(message) = outgoing {
                let text = serde_json::to_string(&message).expect("wire types serialise");
                let sent = timeout(LINK_TIMEOUT, socket.send(Message::text(text))).await;
                sent.map_err(|_| SocketError::Silent)??;
            }
            outgoing = tokio::select! {
                received = socket.next() => {
                    heard = Instant::now();
                    match received.ok_or(SocketError::Closed)?? {
                        Message::Text(text) => {
                            let Ok(asked) = serde_json::from_str(&text) else { outgoing = None; continue };
                            self.obey(asked)?
                        }
                        Message::Close(_) => return Err(SocketError::Closed),
                        _ => None,
                    }
                }
                message = queued.recv() => message,
                Ok(()) = reports.changed() => {
                    Some(FromNode::Browsers { browsers: reports.borrow_and_update().clone() })
                }
                _ = heartbeat.tick() => match self.capabilities() {
                    same if same == reported => Some(FromNode::Heartbeat { clock: clock() }),
                    capabilities => {
                        reported = capabilities.clone();
                        heartbeat.reset_immediately();
                        Some(FromNode::Capabilities { capabilities })
                    }
                },
                _ = figures_due.tick() => {
                    figures.report().map(|figures| FromNode::Figures { figures })
                }
                () = sleep_until(heard + LINK_TIMEOUT) => return Err(SocketError::Silent),
            };
        }
    }

    /// Returns an answer to send, if there is one now.
    fn obey(&mut self, message: ToNode) -> Result<Option<FromNode>, SocketError> {
        match message {
            ToNode::Heartbeat => {
                if std::mem::take(&mut self.halt_is_stale) {
                    self.halt.send_replace(None);
                }
                self.order(Order::Heard)?;
            }
            ToNode::Request { id, request } => {
                self.halt_is_stale &= !matches!(request, Request::Halt { .. });
                let terminals = &self.publishing.terminals;
                let answer = requests::answer(request, self.config, self.halt, terminals);
                let to = self.to_server.clone();
                tokio::spawn(async move {
                    to.send(FromNode::Reply { id, reply: answer.await }).await.ok()
                });
            }
            // Whoever starts the node decides this, whatever the server says.
            ToNode::Watch { .. }
            | ToNode::Channels { .. }
            | ToNode::Grant { .. }
            | ToNode::Record { .. }
                if !self.config.attend =>
            {
                tracing::warn!("ignored the server: live view is switched off");
            }
            ToNode::Watch { agent } => return Ok(watched::failure(agent, self.watch(agent))),
            ToNode::Channels { agent, screen, .. } => {
                return Ok(watched::failure(agent, self.want_screen(agent, screen)));
            }
            ToNode::Unwatch { agent } => {
                self.watched.remove(&agent);
                self.screenless.remove(&agent);
            }
            ToNode::Answer { agent, sdp } => {
                if let Some(watched) = self.watched.get(&agent) {
                    watched.publisher.answer(sdp);
                }
            }
            ToNode::OfferRefused { agent, detail } => {
                if let Some(watched) = self.watched.get(&agent) {
                    watched.publisher.refused(detail);
                }
            }
            ToNode::Demonstrate { grant, demonstration } => {
                self.order(Order::Demonstrate(grant, demonstration))?
            }
            ToNode::Teach { grant, demonstration, order } => {
                self.order(Order::Teach(grant, demonstration, order))?
            }
            ToNode::Agent { agent, order } => self.obey_for(agent, order),
            ToNode::OpenTunnel { agent, tunnel } => {
                let (config, metrics) = (self.config.clone(), self.metrics.clone());
                let (browser, halt) = (self.browsers.of(agent), self.halt.subscribe());
                tokio::spawn(tunnel::serve(config, agent, tunnel, browser, halt, metrics));
            }
            ToNode::Grant { grant, scope } => {
                let order = match self.browsers.peek(grant.agent) {
                    Ok(browser) => Order::Grant(grant, scope, Box::new(browser)),
                    Err(_) => Order::Release(grant.agent, grant.epoch, ReleaseReason::SessionEnded),
                };
                self.order(order)?;
            }
            ToNode::Release { agent, epoch, reason } => {
                self.order(Order::Release(agent, epoch, reason))?
            }
            ToNode::Record { order } => {
                let browser = self.browsers.peek(order.agent).ok();
                self.recordings.start(order, browser);
            }
            ToNode::StopRecording { recording } => self.recordings.stop(recording),
            ToNode::ReleaseNoted { epoch } => self.order(Order::ReleaseNoted(epoch))?,
        }
        Ok(None)
    }

    fn capabilities(&self) -> Capabilities {
        platform::capabilities(self.config, self.publishing.terminals.can_serve())
    }

    /// Never waits, since control may be waiting for this link. A new link puts both ends in step.
    fn order(&self, order: Order) -> Result<(), SocketError> {
        self.control.try_send(order).map_err(|_| SocketError::Flooded)
    }
}

fn clock() -> Clock {
    let now = jiff::ZonedDateTime::now();
    Clock { unix_ms: now.timestamp().as_millisecond(), utc_offset_seconds: now.offset().seconds() }
}
