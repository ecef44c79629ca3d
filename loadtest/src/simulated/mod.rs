//! Nodes with no browser and no shell, so that one machine can be a thousand.
//!
//! Each has a real credential and link, publishes a real WebRTC [`screen`] while it is watched, and
//! answers grants and CDP calls at once. The server does all that it does for a real node.

mod screen;

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};
use deskside_protocol::control::Grant;
use deskside_protocol::fleet::Capabilities;
use deskside_protocol::link::{Clock, FromNode, ToNode};
use deskside_protocol::link::{HEARTBEAT_EVERY, LINK_PATH, LINK_TIMEOUT};
use deskside_protocol::link::{PROTOCOL_VERSION, TUNNEL_PATH};
use deskside_protocol::request::{Reply, Request};
use deskside_protocol::{AgentId, BootId, ProblemCode};
use futures_util::{SinkExt, StreamExt};
use reqwest::header::AUTHORIZATION;
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep, sleep_until};
use tokio_tungstenite::tungstenite::Message;

use self::screen::Screen;
pub use self::screen::test_picture;
use crate::publish::recording::Recording;
use crate::server::{Http, Socket, dial};
use crate::viewer::SharedTally;

/// A real node's delays between attempts.
const FIRST_DELAY: Duration = Duration::from_millis(250);
const LONGEST_DELAY: Duration = Duration::from_secs(8);
const OFFER_QUEUE: usize = 16;

/// What the simulated nodes of a run share.
pub struct Swarm {
    pub http: Http,
    pub local_ip: IpAddr,
    pub picture: Recording,
    /// How many the server has answered on their current link.
    pub online: watch::Sender<usize>,
    /// Each change has every node drop its link and dial again at once.
    pub reconnect: watch::Sender<()>,
    /// Links that ended unasked.
    pub drops: AtomicU64,
    pub last_error: watch::Sender<String>,
    pub tally: SharedTally,
}

struct Node {
    swarm: Arc<Swarm>,
    token: String,
    boot: BootId,
    online: bool,
    lost: Option<Instant>,
    /// Said again on each new link.
    grants: HashMap<AgentId, Grant>,
}

/// Keeps one node linked, until its task is dropped.
pub async fn run(swarm: Arc<Swarm>, token: String) {
    let mut reconnect = swarm.reconnect.subscribe();
    let (boot, mut delay) = (BootId::generate(), FIRST_DELAY);
    let (online, lost, grants) = Default::default();
    let mut node = Node { swarm: swarm.clone(), token, boot, online, lost, grants };
    loop {
        let error = tokio::select! {
            Err(error) = node.link() => Some(error),
            _ = reconnect.changed() => None,
        };
        if std::mem::take(&mut node.online) {
            swarm.online.send_modify(|online| *online -= 1);
            swarm.drops.fetch_add(u64::from(error.is_some()), Ordering::Relaxed);
            (node.lost, delay) = (Some(Instant::now()), FIRST_DELAY);
        }
        if let Some(error) = error {
            swarm.last_error.send_replace(format!("{error:#}"));
            sleep(delay.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
            delay = (delay * 2).min(LONGEST_DELAY);
        }
    }
}

impl Node {
    fn dial(&self, path: &str) -> impl Future<Output = Result<Socket>> + use<> {
        let (url, bearer) = (self.swarm.http.url(path), format!("Bearer {}", self.token));
        async move { dial(&url, Some((AUTHORIZATION, bearer))).await }
    }

    fn hello(&self) -> Value {
        let version = env!("CARGO_PKG_VERSION");
        let assumed = Capabilities::assumed(true, "Simulated".into(), version.into());
        let capabilities = Capabilities { terminal: true, ..assumed };
        json!({
            "type": "hello", "protocol": PROTOCOL_VERSION, "boot": self.boot, "version": version,
            "platform": std::env::consts::OS, "has_browser": true, "capabilities": capabilities,
        })
    }

    async fn link(&mut self) -> Result<Infallible> {
        let mut socket = self.dial(LINK_PATH).await?;
        socket.send(Message::text(self.hello().to_string())).await?;
        for &grant in self.grants.values() {
            socket.send(Message::text(json!(FromNode::Granted { grant }).to_string())).await?;
        }
        let (offers, mut offered) = mpsc::channel(OFFER_QUEUE);
        let mut work = Work { screens: HashMap::new(), tunnels: JoinSet::new(), offers };
        let (mut heartbeat, mut heard) = (interval(HEARTBEAT_EVERY), Instant::now());
        heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let say = tokio::select! {
                biased;
                message = socket.next() => {
                    heard = Instant::now();
                    match message.context("the server closed the link")?? {
                        Message::Text(text) => {
                            let order = serde_json::from_str(&text).ok();
                            order.and_then(|order| self.obey(order, &mut work))
                        }
                        Message::Close(Some(why)) => bail!("the link closed: {}", why.reason),
                        _ => None,
                    }
                }
                offer = offered.recv() => offer,
                _ = heartbeat.tick() => {
                    let unix_ms = SystemTime::UNIX_EPOCH.elapsed()?.as_millis() as i64;
                    Some(FromNode::Heartbeat { clock: Clock { unix_ms, utc_offset_seconds: 0 } })
                }
                Some(_) = work.tunnels.join_next() => None,
                () = sleep_until(heard + LINK_TIMEOUT) => bail!("the server fell silent"),
            };
            if let Some(message) = say {
                socket.send(Message::text(serde_json::to_string(&message)?)).await?;
            }
        }
    }

    fn obey(&mut self, order: ToNode, work: &mut Work) -> Option<FromNode> {
        match order {
            ToNode::Heartbeat if !self.online => {
                self.online = true;
                if let Some(lost) = self.lost.take() {
                    self.swarm.tally.update(|tally| tally.node_return.record(lost.elapsed()));
                }
                self.swarm.online.send_modify(|online| *online += 1);
            }
            ToNode::Watch { agent } => {
                let start = || Screen::start(self.swarm.clone(), agent, work.offers.clone());
                work.screens.entry(agent).or_insert_with(start);
            }
            ToNode::Unwatch { agent } => drop(work.screens.remove(&agent)),
            ToNode::Answer { agent, sdp } => work.screens.get(&agent)?.reply(Ok(sdp)),
            ToNode::OfferRefused { agent, detail } => work.screens.get(&agent)?.reply(Err(detail)),
            ToNode::Grant { grant, .. } => {
                self.grants.insert(grant.agent, grant);
                return Some(FromNode::Granted { grant });
            }
            ToNode::Release { epoch, reason, .. } => {
                self.grants.retain(|_, grant| grant.epoch != epoch);
                return Some(FromNode::Released { epoch, reason });
            }
            ToNode::Request { id, request } => {
                let detail = "This is a load test's node, which has nothing to show.".into();
                let reply = match request {
                    Request::Halt { .. } => Reply::Done,
                    _ => Reply::Failed { code: ProblemCode::Unavailable, detail },
                };
                return Some(FromNode::Reply { id, reply });
            }
            ToNode::OpenTunnel { tunnel, .. } => {
                let dialling = self.dial(&format!("{TUNNEL_PATH}/{tunnel}"));
                work.tunnels.spawn(async { answer_calls(dialling.await?).await });
            }
            _ => {}
        }
        None
    }
}

/// What ends with a link.
struct Work {
    screens: HashMap<AgentId, Screen>,
    tunnels: JoinSet<Result<()>>,
    offers: mpsc::Sender<FromNode>,
}

/// Gives every CDP command an empty result.
async fn answer_calls(mut tunnel: Socket) -> Result<()> {
    while let Some(message) = tunnel.next().await {
        let Message::Text(text) = message? else { continue };
        let call: Value = serde_json::from_str(&text)?;
        tunnel.send(Message::text(json!({"id": call["id"], "result": {}}).to_string())).await?;
    }
    Ok(())
}
