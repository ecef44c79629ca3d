//! A desk's state, its loop, and how it carries out the arbiter's effects.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::ws::WebSocket;
use deskside_arbiter::access::Access;
use deskside_arbiter::control::{self, Controls};
use deskside_arbiter::session::{Effect, Event, Refusal, Sessions};
use deskside_protocol::api::Brief;
use deskside_protocol::input::Dialog;
use deskside_protocol::link::{Page, ToNode};
use deskside_protocol::{
    AgentId, Channel, CloseReason, NodeId, OrgId, SessionId, StreamId, TunnelId, ViewerId,
};
use jiff::Timestamp;
use tokio::sync::{Semaphore, mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::control::Agent;
use super::external::External;
use super::handle::Job;
use super::link::Link;
use super::sessions::{Closing, Session};
use super::viewers::Viewer;
use super::{Desk, Peer, Services, lock};
use crate::ingest::resource::IceSession;
use crate::storage::Release;

/// Callers wait when this many jobs do.
const JOB_QUEUE: usize = 256;
/// A few seconds of reports from thousands of viewers.
const MEDIA_QUEUE: usize = 16 << 10;
const WRITE_AGAIN_AFTER: Duration = Duration::from_secs(1);

/// An agent's screen, kept while it has a session.
pub(super) struct Screen {
    pub org: OrgId,
    pub stream: StreamId,
    pub page: Option<Page>,
    pub brief: Option<Brief>,
    pub failure: Option<String>,
    pub dialog: Option<Dialog>,
}

pub(super) struct State {
    pub node: NodeId,
    pub occupied: super::presence::Occupied,
    pub services: Arc<Services>,
    pub arbiter: Sessions,
    pub control: Controls,
    /// Read from the database when someone first asks to watch.
    pub access: Option<Access>,
    /// Known once the node has been read.
    pub org: Option<OrgId>,
    /// One for each agent on this node that has used, or been under, control.
    pub agents: HashMap<AgentId, Agent>,
    pub link: Option<Link>,
    pub standing: super::standing::Standing,
    /// Set, once the node has been read, if it is an external screen.
    pub external: Option<External>,
    pub heard_at: watch::Sender<Option<Timestamp>>,
    pub screens: HashMap<AgentId, Screen>,
    pub sessions: HashMap<SessionId, Session>,
    /// Of open sessions, and of some that have ended.
    pub lessons: HashMap<SessionId, super::teaching::Lesson>,
    pub viewers: HashMap<ViewerId, Viewer>,
    /// Of WHEP players, and of some that have left.
    pub players: HashMap<ViewerId, IceSession>,
    /// Ends that the database has not taken yet. No session opens while there are any.
    pub closings: VecDeque<Closing>,
    /// The same for spans of control. No grant is given while there are any.
    pub releases: VecDeque<Release>,
    /// Each holds one of its agent's `cdp_slots`.
    pub tunnels: HashMap<TunnelId, oneshot::Sender<WebSocket>>,
    pub cdp_slots: HashMap<AgentId, Arc<Semaphore>>,
    pub hosted: super::hosted::Hosted,
    media: mpsc::Sender<deskside_media::Event>,
}

pub(super) fn start(node: NodeId, services: Arc<Services>) -> Desk {
    let (jobs, job_queue) = mpsc::channel(JOB_QUEUE);
    let (media, media_queue) = mpsc::channel(MEDIA_QUEUE);
    let (heard_at, heard) = watch::channel(None);
    let occupied = super::presence::Occupied::default();
    let state = State {
        node,
        occupied: occupied.clone(),
        arbiter: Sessions::new(services.limits),
        control: Controls::new(services.limits),
        access: None,
        org: None,
        agents: HashMap::new(),
        services: services.clone(),
        link: None,
        standing: Default::default(),
        external: None,
        heard_at,
        screens: HashMap::new(),
        sessions: HashMap::new(),
        lessons: HashMap::new(),
        viewers: HashMap::new(),
        players: HashMap::new(),
        closings: VecDeque::new(),
        releases: VecDeque::new(),
        tunnels: HashMap::new(),
        cdp_slots: HashMap::new(),
        hosted: Default::default(),
        media,
    };
    let report = state.standing.report.subscribe();
    let span = tracing::info_span!(parent: None, "desk", %node);
    let retired = CancellationToken::new();
    services.tasks.spawn(state.run(job_queue, media_queue, retired.clone()).instrument(span));
    Desk { occupied, jobs, report, heard_at: heard, retired }
}

/// The runtime's clock, which a test can move.
pub(super) fn now() -> Instant {
    tokio::time::Instant::now().into_std()
}

impl State {
    async fn run(
        mut self,
        mut jobs: mpsc::Receiver<Job>,
        mut media: mpsc::Receiver<deskside_media::Event>,
        retired: CancellationToken,
    ) {
        let stop = self.services.stop.clone();
        // After a panic nobody would end this node's sessions. A restart of the server does.
        let stop_on_panic = stop.clone().drop_guard();
        let mut write_again = crate::http::socket::every(WRITE_AGAIN_AFTER);
        loop {
            let deadlines =
                [self.control.deadline(), self.asks_deadline(), self.arbiter.deadline()];
            let deadline = deadlines.into_iter().flatten().min();
            let unwritten = !self.closings.is_empty() || !self.releases.is_empty();
            let due = tokio::time::sleep_until(deadline.unwrap_or_else(now).into());
            tokio::select! {
                () = stop.cancelled() => break,
                () = retired.cancelled() => break,
                Some(job) = jobs.recv() => job(&mut self).await,
                Some(event) = media.recv() => {
                    self.follow_publisher(&event).await;
                    self.media_event(event).await;
                }
                () = due, if deadline.is_some() => {
                    self.note_control(control::Event::Timeout).await;
                    self.note(Event::Timeout).await;
                }
                _ = write_again.tick(), if unwritten => drop(self.write_closings().await),
            }
        }
        // Nobody must wait on a desk that takes no more.
        drop((jobs, media));
        if retired.is_cancelled() {
            self.hang_up_on_pages();
        }
        self.note_control(control::Event::Stop).await;
        self.note(Event::CloseAll { reason: CloseReason::NodeUnavailable }).await;
        if retired.is_cancelled() {
            self.standing.cut_connections();
            self.forget_external().await;
            self.drop_link().await;
        }
        // The node's next desk, here or on another replica, closes what these would have.
        self.services.metrics.unwritten.sub((self.closings.len() + self.releases.len()) as i64);
        stop_on_panic.disarm();
    }

    /// Gives the arbiter an event, and carries out its effects in order.
    pub async fn apply(&mut self, event: Event) -> Result<(), Refusal> {
        for effect in self.arbiter.handle(event, now())? {
            self.carry_out(effect).await;
        }
        Ok(())
    }

    /// For a fact, whose only refusal is that its session has already ended.
    pub async fn note(&mut self, event: Event) {
        let _ = self.apply(event).await;
    }

    async fn carry_out(&mut self, effect: Effect) {
        let Services { store, sfu, metrics, .. } = &*self.services.clone();
        match effect {
            Effect::Channels { agent, screen, terminal } => {
                self.tell_node(ToNode::Channels { agent, screen, terminal });
            }
            Effect::Watch { agent } => self.tell_node(ToNode::Watch { agent }),
            Effect::Unwatch { agent } => {
                self.tell_node(ToNode::Unwatch { agent });
                // An encoder publishes whether or not anyone watches.
                let screen = self.screens.remove(&agent).filter(|_| self.external.is_none());
                if let Some(Screen { stream, .. }) = screen {
                    self.unroute(Peer::Stream(stream));
                    sfu.unpublish(stream).await;
                }
            }
            Effect::Live { session, waited } => {
                if self.sessions.get(&session).is_some_and(|open| open.channel == Channel::Screen) {
                    metrics.first_frame.observe(waited.as_secs_f64());
                }
                if let Err(error) = store.session_live(session, Timestamp::now()).await {
                    tracing::error!(%session, %error, "cannot record that a session is live");
                }
                self.show(|viewer| viewer.session == session);
            }
            Effect::Bind { session, run } => {
                let Some(org) = self.sessions.get(&session).map(|open| open.org) else { return };
                if let Err(error) = store.bind_run(org, session, run, Timestamp::now()).await {
                    tracing::error!(%session, %run, %error, "cannot record a Run's binding");
                }
            }
            Effect::End { session, reason } => self.end(session, reason).await,
        }
    }

    /// Has the SFU's events about `peer` come here.
    pub fn route(&self, peer: Peer) {
        lock(&self.services.routes).insert(peer, self.media.clone());
    }

    pub fn unroute(&self, peer: Peer) {
        lock(&self.services.routes).remove(&peer);
    }
}
