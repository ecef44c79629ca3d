//! The node's WebSocket to the server, and what the server asks for over it.

mod proxy;
pub mod socket;
mod tunnel;
mod watched;

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use deskside_protocol::limits::MAX_MESSAGE_BYTES;
use deskside_protocol::link::{
    Clock, FromNode, HEARTBEAT_EVERY, LINK_PATH, LINK_TIMEOUT, PROTOCOL_VERSION, ToNode,
};
use deskside_protocol::{AgentId, BootId, ReleaseReason};
use futures_util::{SinkExt, StreamExt};
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep, sleep_until, timeout};
use tokio_tungstenite::tungstenite::Message;

use self::socket::SocketError;
use self::watched::Watched;
use crate::backoff::Backoff;
use crate::browser::Browsers;
use crate::control::{Event, Order};
use crate::metrics::Metrics;
use crate::{Config, find_browser, publish};

/// Messages waiting for the socket. Their senders wait when it is full.
const QUEUE: usize = 64;

/// Keeps the link up for ever, dialling again whenever it drops.
pub async fn keep(
    config: &Arc<Config>,
    browsers: &mut Browsers,
    publishing: &publish::Context,
    control: mpsc::Sender<Order>,
    metrics: &Metrics,
) -> Infallible {
    let (boot, mut backoff) = (BootId::generate(), Backoff::new(Duration::from_secs(8)));
    loop {
        let (to_server, queued) = mpsc::channel(QUEUE);
        let link = Link {
            config,
            browsers,
            publishing,
            control: &control,
            metrics,
            to_server,
            watched: HashMap::new(),
        };
        let Err(cause) = link.run(boot, queued).await;
        let delay = backoff.next_delay();
        // In one process with the server, a stop closes the link a moment before it reaches here.
        sleep(delay).await;
        tracing::warn!(%cause, "the link to the server is down; dialling again");
    }
}

struct Link<'a> {
    config: &'a Arc<Config>,
    browsers: &'a mut Browsers,
    publishing: &'a publish::Context,
    control: &'a mpsc::Sender<Order>,
    metrics: &'a Metrics,
    to_server: mpsc::Sender<FromNode>,
    watched: HashMap<AgentId, Watched>,
}

impl Link<'_> {
    async fn run(
        mut self,
        boot: BootId,
        mut queued: mpsc::Receiver<FromNode>,
    ) -> Result<Infallible, SocketError> {
        let mut socket = socket::dial(self.config, LINK_PATH, MAX_MESSAGE_BYTES).await?;
        self.metrics.links.inc();
        self.order(Order::Linked(self.to_server.clone()))?;
        let mut outgoing = Some(FromNode::Hello {
            protocol: PROTOCOL_VERSION,
            boot,
            version: env!("CARGO_PKG_VERSION").into(),
            platform: std::env::consts::OS.into(),
            has_browser: find_browser(&self.config.browser).is_ok(),
        });
        let mut heartbeat = interval(HEARTBEAT_EVERY);
        heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut heard = Instant::now();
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
                _ = heartbeat.tick() => Some(FromNode::Heartbeat { clock: clock() }),
                () = sleep_until(heard + LINK_TIMEOUT) => return Err(SocketError::Silent),
            };
        }
    }

    /// Returns an answer to send, if there is one now.
    fn obey(&mut self, message: ToNode) -> Result<Option<FromNode>, SocketError> {
        match message {
            ToNode::Heartbeat => self.order(Order::Other(Event::Heard))?,
            ToNode::Watch { agent } => {
                // The old publisher must let go of the screen before the new one takes it.
                self.watched.remove(&agent);
                let browser = match self.browsers.of(agent) {
                    Ok(browser) => browser,
                    Err(detail) => return Ok(Some(FromNode::ScreenFailed { agent, detail })),
                };
                let to_server = self.to_server.clone();
                self.watched
                    .insert(agent, Watched::start(self.publishing, agent, browser, to_server));
            }
            ToNode::Unwatch { agent } => drop(self.watched.remove(&agent)),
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
            ToNode::OpenTunnel { agent, tunnel } => {
                let (config, metrics) = (self.config.clone(), self.metrics.clone());
                tokio::spawn(tunnel::serve(config, tunnel, self.browsers.of(agent), metrics));
            }
            ToNode::Grant { grant } => {
                let refused =
                    Order::Other(Event::Release(grant.epoch, ReleaseReason::SessionEnded));
                let browser = self.browsers.of(grant.agent);
                self.order(browser.map_or(refused, |browser| Order::Grant(grant, browser)))?;
            }
            ToNode::Release { epoch, reason } => {
                self.order(Order::Other(Event::Release(epoch, reason)))?
            }
            ToNode::ReleaseNoted { epoch } => {
                self.order(Order::Other(Event::ReleaseNoted(epoch)))?
            }
        }
        Ok(None)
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
