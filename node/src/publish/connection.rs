//! One attempt to publish: offer, connect, then carry frames until the connection is lost.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use deskside_protocol::channel::{FromPublisher, FromViewer, ToPublisher, ToViewer};
use deskside_protocol::link::FromNode;
use deskside_protocol::{AgentId, PerQuality, Quality};
use str0m::{Candidate, Input, RtcError};
use tokio::sync::mpsc;
use tokio::time::{sleep_until, timeout};

use super::Context;
use super::backlog::BacklogReport;
use super::peer::{Offered, Peer, Polled};
use super::route::{self, Receiver, Sender, Way};
use super::video::Video;
use crate::control;
use crate::link::socket::SocketError;
use crate::metrics::Counted;
use crate::picture::Pipeline;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Four ICE checks go out in this time. If none is answered, UDP is taken to be blocked.
const UDP_PATIENCE: Duration = Duration::from_secs(2);
/// Each that is tried in vain keeps a viewer waiting.
const MAX_UDP_ADDRESSES: usize = 2;
/// For this long after UDP has failed, UDP is not tried first.
const REMEMBER: Duration = Duration::from_secs(300);

/// The server's answer, or why it refused.
pub type Reply = Result<String, String>;

/// Why an attempt ended.
#[derive(Debug, thiserror::Error)]
pub enum Lost {
    #[error("the server did not answer the offer")]
    Unanswered,
    #[error("the server refused the offer: {0}")]
    Refused(String),
    #[error("the server's answer is unusable: {0}")]
    Answer(String),
    #[error("nothing came back over {}; UDP to the server's media port is best", .0.name())]
    Unreachable(Way),
    #[error("the WebSocket for video did not open: {0}")]
    WebSocket(#[from] SocketError),
    #[error("the server's media port went silent; check that UDP to it is allowed")]
    Silent,
    #[error("the server closed the connection")]
    Closed,
    #[error("the UDP socket failed: {0}")]
    Socket(#[from] io::Error),
    #[error("WebRTC failed: {0}")]
    Rtc(#[from] RtcError),
    #[error("WebRTC panicked")]
    Panic,
}

/// What outlives each attempt.
pub struct Screen {
    pub context: Context,
    pub agent: AgentId,
    pub to_server: mpsc::Sender<FromNode>,
    pub replies: mpsc::Receiver<Reply>,
    /// The way to the controller, which holds across connections.
    pub to_viewers: mpsc::Sender<FromPublisher>,
    pub for_viewers: mpsc::Receiver<FromPublisher>,
    /// The same from the terminal, which is read only while nothing else waits to be sent.
    pub terminal_out: mpsc::Sender<FromPublisher>,
    pub from_terminal: mpsc::Receiver<FromPublisher>,
    /// How many attempts found no path to the server. Each moves on to the next way.
    pub dead_ends: usize,
}

impl Screen {
    pub async fn publish(&mut self, pipeline: &Pipeline) -> Result<Infallible, Lost> {
        // A late reply belongs to an offer that is gone.
        while self.replies.try_recv().is_ok() {}
        let (offered, sdp) = Offered::new(Instant::now());
        let offer = FromNode::Offer { agent: self.agent, sdp };
        self.to_server.send(offer).await.map_err(|_| Lost::Closed)?;
        self.context.offers.inc();
        let reply = timeout(ANSWER_TIMEOUT, self.replies.recv()).await;
        let answer = reply.ok().flatten().ok_or(Lost::Unanswered)?.map_err(Lost::Refused)?;

        let way = self.choose(&answer);
        let outcome = self.connect(offered, &answer, way, pipeline).await;
        if let Err(Lost::Unreachable(_) | Lost::Socket(_) | Lost::WebSocket(_)) = outcome {
            self.dead_ends += 1;
            self.context.carried_at.send_replace(None);
        }
        outcome
    }

    fn choose(&self, answer: &str) -> Way {
        if self.context.carried_at.borrow().is_some_and(|at| at.elapsed() < REMEMBER) {
            return Way::WebSocket;
        }
        let addresses = media_addresses(answer, self.context.server_is_local);
        let udp = addresses.into_iter().take(MAX_UDP_ADDRESSES).map(Way::Udp);
        let ways: Vec<_> = udp.chain([Way::WebSocket]).collect();
        ways[self.dead_ends % ways.len()]
    }

    async fn connect(
        &mut self,
        offered: Offered,
        answer: &str,
        way: Way,
        pipeline: &Pipeline,
    ) -> Result<Infallible, Lost> {
        let (local, sender, receiver) = route::open(way, &self.context.config).await?;
        let peer = offered.accept(answer, local, way.remote())?;
        let (context, now) = (&self.context, Instant::now());
        let mut connection = Connection {
            context,
            agent: self.agent,
            to_viewers: self.to_viewers.clone(),
            terminal_out: self.terminal_out.clone(),
            peer,
            way,
            sender,
            pipeline,
            video: Video::new(&context.picture.layers, now),
            limited: None,
            behind: PerQuality::default(),
            open: None,
        };
        let outcome =
            connection.run(receiver, &mut self.for_viewers, &mut self.from_terminal).await;
        if connection.open.is_some() && way == Way::WebSocket {
            // UDP gets another try once the memory of this has faded.
            self.dead_ends = 0;
        }
        outcome
    }
}

/// The answer's candidates, the likeliest first.
pub fn media_addresses(answer: &str, server_is_local: bool) -> Vec<SocketAddr> {
    let mut addresses: Vec<_> = (answer.lines())
        .filter_map(|line| line.strip_prefix("a=").filter(|line| line.starts_with("candidate:")))
        .filter_map(|line| Candidate::from_sdp_string(line).ok())
        .filter(|candidate| candidate.proto() == str0m::net::Protocol::Udp)
        .map(|candidate| candidate.addr())
        .collect();
    addresses.sort_by_key(|address| address.ip().is_loopback() != server_is_local);
    addresses
}

/// Whether this is a small DTLS record (RFC 7983), such as the answer to an input.
fn is_short_message(datagram: &[u8]) -> bool {
    datagram.len() <= 300 && matches!(datagram.first(), Some(20..=63))
}

struct Connection<'a> {
    context: &'a Context,
    agent: AgentId,
    to_viewers: mpsc::Sender<FromPublisher>,
    terminal_out: mpsc::Sender<FromPublisher>,
    peer: Peer,
    way: Way,
    sender: Sender,
    pipeline: &'a Pipeline,
    video: Video,
    /// While the uplink has a limit.
    limited: Option<Counted>,
    /// How many frames' time each layer's last frame took to leave.
    behind: PerQuality<u32>,
    /// Once the data channel has opened.
    open: Option<Counted>,
}

impl Connection<'_> {
    async fn run(
        &mut self,
        mut receiver: Receiver,
        for_viewers: &mut mpsc::Receiver<FromPublisher>,
        from_terminal: &mut mpsc::Receiver<FromPublisher>,
    ) -> Result<Infallible, Lost> {
        let mut reports = PerQuality::<BacklogReport>::default();
        let began = Instant::now();
        let mut patience = if self.way == Way::WebSocket { CONNECT_TIMEOUT } else { UDP_PATIENCE };
        loop {
            self.send_video().await?;
            let report_at = self.report_backlog(&mut reports);
            let rtc_at = self.flush().await?;
            let connect_by = self.open.is_none().then_some(began + patience);
            if connect_by.is_some_and(|at| at <= Instant::now()) {
                return Err(Lost::Unreachable(self.way));
            }
            let timers = [report_at, connect_by, self.video.ready_at()];
            let wake = timers.into_iter().flatten().fold(rtc_at, Instant::min);
            tokio::select! {
                frame = self.pipeline.next() => self.video.push(frame),
                received = receiver.recv() => {
                    received?;
                    patience = CONNECT_TIMEOUT;
                    for input in receiver.inputs(Instant::now()) {
                        self.peer.input(input)?;
                        self.flush().await?;
                    }
                }
                Some(message) = for_viewers.recv() => {
                    let rest = (0..for_viewers.len()).map_while(|_| for_viewers.try_recv().ok());
                    for message in std::iter::once(message).chain(rest) {
                        self.peer.tell(&message);
                    }
                }
                Some(frame) = from_terminal.recv(), if self.peer.has_room() => {
                    self.peer.tell(&frame);
                }
                () = sleep_until(wake.into()) => {}
            }
        }
    }

    /// Sends what the uplink has room for.
    async fn send_video(&mut self) -> Result<(), Lost> {
        while let Some(packet) = self.video.pop(Instant::now()) {
            self.peer.write(&packet);
            let Some(frame) = packet.ends else { continue };
            self.flush().await?;
            let (layer, waited) = (frame.layer, frame.encoded.elapsed().as_secs_f64());
            self.context.send.with_label_values(&[layer.as_str()]).observe(waited);
            self.behind[layer] =
                (waited * f64::from(self.context.picture.layers[layer].max_fps)) as u32;
        }
        Ok(())
    }

    fn opened(&mut self) {
        self.open = Some(Counted::new(&self.context.routes.with_label_values(&[self.way.name()])));
        if self.way == Way::WebSocket
            && self.context.carried_at.borrow().is_none_or(|at| at.elapsed() >= REMEMBER)
        {
            tracing::warn!("UDP does not reach the server; publishing through a WebSocket");
            self.context.carried_at.send_replace(Some(Instant::now()));
        }
    }

    fn arrived(&mut self, arrivals: Vec<(u16, Instant)>) {
        let before = self.video.uplink.limit_kbps();
        self.video.uplink.reported(arrivals, Instant::now());
        let kbps = self.video.uplink.limit_kbps();
        if kbps != before {
            tracing::debug!(kbps, "the uplink's limit changed");
            self.pipeline.limit(kbps);
            self.limited = kbps.map(|_| Counted::new(&self.context.limited));
        }
    }

    /// Sends and handles all that is ready, and returns when there will be more.
    async fn flush(&mut self) -> Result<Instant, Lost> {
        loop {
            match self.peer.poll()? {
                Polled::Send(transmit) => {
                    // SCTP resends a lone message only after a long timeout. DTLS drops the copy.
                    if is_short_message(&transmit.contents)
                        && self.video.uplink.is_lossy(Instant::now())
                    {
                        self.sender.send(&transmit).await;
                    }
                    self.sender.send(&transmit).await;
                }
                Polled::Open => self.opened(),
                Polled::Sent { number, bytes, again } => {
                    let now = Instant::now();
                    self.video.uplink.sent(number, bytes, now);
                    if again {
                        self.video.resent(bytes, now);
                    }
                }
                Polled::Arrived(arrivals) => self.arrived(arrivals),
                Polled::Message(message) => self.handle(message),
                Polled::KeyframeWanted(layer) => self.pipeline.request_keyframe(layer),
                Polled::Idle(at) => {
                    // A timer would round this up to a millisecond, for every frame.
                    let now = Instant::now();
                    if at > now {
                        return Ok(at);
                    }
                    self.peer.input(Input::Timeout(now))?;
                    tokio::task::consume_budget().await;
                }
            }
        }
    }

    fn handle(&mut self, message: ToPublisher) {
        match message {
            ToPublisher::Demand { layers } => {
                self.behind = PerQuality::default();
                self.pipeline.demand(&layers);
            }
            ToPublisher::Viewer { viewer, message: FromViewer::Ping { id }, .. } => {
                // A pong that finds no room is as good as late.
                self.peer.tell(&FromPublisher::Viewer { viewer, message: ToViewer::Pong { id } });
            }
            ToPublisher::Viewer {
                viewer,
                epoch,
                message: FromViewer::Terminal { terminal, frame },
            } => {
                if !frame.needs_control() || self.context.fence.admits(self.agent, epoch) {
                    let reply = control::Reply { viewer, channel: self.terminal_out.clone() };
                    self.context.terminals.hear(self.agent, terminal, frame, reply);
                }
            }
            ToPublisher::Viewer { viewer, epoch, message } => {
                let reply = control::Reply { viewer, channel: self.to_viewers.clone() };
                self.context.fence.pass(self.agent, epoch, message, reply);
            }
        }
    }

    /// Returns when a report that had to wait is due.
    fn report_backlog(&mut self, reports: &mut PerQuality<BacklogReport>) -> Option<Instant> {
        let now = Instant::now();
        let report = |layer: Quality| {
            let frames = self.pipeline.backlog(layer).max(self.behind[layer]);
            self.context.worst_backlog.fetch_max(frames, Ordering::Relaxed);
            if reports[layer].due(frames, now) == Some(now) {
                self.peer.tell(&FromPublisher::Backlog { layer, frames });
                reports[layer].sent(frames, now);
            }
            reports[layer].due(frames, now)
        };
        Quality::ALL.into_iter().filter_map(report).min()
    }
}
