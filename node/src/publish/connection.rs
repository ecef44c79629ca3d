//! One attempt to publish: offer, connect, then carry frames until the connection is lost.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use deskside_protocol::channel::{FromPublisher, FromViewer, ToPublisher, ToViewer};
use deskside_protocol::link::FromNode;
use deskside_protocol::{AgentId, PerQuality, Quality};
use deskside_rtc_io::{Inbox, Socket, route_to};
use str0m::{Candidate, Input, RtcError};
use tokio::sync::mpsc;
use tokio::time::{sleep_until, timeout};

use super::Context;
use super::backlog::BacklogReport;
use super::peer::{Offered, Peer, Polled};
use crate::control;
use crate::picture::Pipeline;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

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
    #[error("nothing came back from {0}; allow UDP from this node to the server's media port")]
    Unreachable(SocketAddr),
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
    /// How many attempts found no path to the server. Each moves on to its next address.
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

        let addresses = media_addresses(&answer, self.context.server_is_local);
        let remote = *(addresses.iter().cycle().nth(self.dead_ends))
            .ok_or_else(|| Lost::Answer("it names no UDP address".into()))?;
        let socket = Socket::bind(SocketAddr::new(route_to(remote)?, 0))?;
        let peer = offered.accept(&answer, socket.local_addr())?;
        let connect_by = Some(Instant::now() + CONNECT_TIMEOUT);
        let (context, agent) = (&self.context, self.agent);
        let to_viewers = self.to_viewers.clone();
        let connection =
            Connection { context, agent, peer, socket, pipeline, to_viewers, connect_by };
        connection.run(remote, &mut self.for_viewers).await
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

struct Connection<'a> {
    context: &'a Context,
    agent: AgentId,
    to_viewers: mpsc::Sender<FromPublisher>,
    peer: Peer,
    socket: Socket,
    pipeline: &'a Pipeline,
    /// Until the data channel opens.
    connect_by: Option<Instant>,
}

impl Connection<'_> {
    async fn run(
        mut self,
        remote: SocketAddr,
        for_viewers: &mut mpsc::Receiver<FromPublisher>,
    ) -> Result<Infallible, Lost> {
        let mut inbox = Inbox::default();
        let mut reports = PerQuality::<BacklogReport>::default();
        loop {
            let report_at = self.report_backlog(&mut reports);
            let rtc_at = self.flush().await?;
            if self.connect_by.is_some_and(|at| at <= Instant::now()) {
                return Err(Lost::Unreachable(remote));
            }
            let wake =
                [report_at, self.connect_by].into_iter().flatten().fold(rtc_at, Instant::min);
            tokio::select! {
                frame = self.pipeline.next() => {
                    self.peer.write(&frame)?;
                    self.flush().await?;
                    let waited = frame.encoded.elapsed().as_secs_f64();
                    self.context.send.with_label_values(&[frame.layer.as_str()]).observe(waited);
                }
                received = self.socket.recv(&mut inbox) => {
                    received?;
                    for input in inbox.iter().filter_map(|datagram| datagram.input(Instant::now())) {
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
                () = sleep_until(wake.into()) => {}
            }
        }
    }

    /// Sends and handles all that is ready, and returns when there will be more.
    async fn flush(&mut self) -> Result<Instant, Lost> {
        loop {
            match self.peer.poll()? {
                Polled::Send(transmit) => {
                    // ICE notices a path that stays broken.
                    if let Err(error) = self.socket.send(&transmit).await {
                        tracing::debug!(%error, "a datagram was not sent");
                    }
                }
                Polled::Open => self.connect_by = None,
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
            ToPublisher::Demand { layers } => self.pipeline.demand(&layers),
            ToPublisher::Viewer { viewer, message: FromViewer::Ping { id }, .. } => {
                // A pong that finds no room is as good as late.
                self.peer.tell(&FromPublisher::Viewer { viewer, message: ToViewer::Pong { id } });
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
            let frames = self.pipeline.backlog(layer);
            if reports[layer].due(frames, now) == Some(now) {
                self.peer.tell(&FromPublisher::Backlog { layer, frames });
                reports[layer].sent(frames, now);
            }
            reports[layer].due(frames, now)
        };
        Quality::ALL.into_iter().filter_map(report).min()
    }
}
