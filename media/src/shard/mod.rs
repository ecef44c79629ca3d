//! Streams, and who belongs to them, without I/O: `handle_*` goes in and `poll_*` comes out.
//!
//! Each connection is run by a [`Crew`]: first the lobby, and after its handshake the shard's own
//! or another thread's. Publishers are always in the shard's own, so a grant ends in one step.

mod answer;
mod crew;
mod directory;
mod fence;
mod membership;
mod orders;
mod pipe;
mod relay;
mod terminal;

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use deskside_protocol::{PerQuality, StreamId, ViewerId};
use deskside_rtc_io::{Datagram, Timers};
use str0m::ice::StunMessage;

pub use self::answer::Answerer;
pub use self::crew::Crew;
use self::directory::{Directory, Route};
use self::fence::Controller;
pub use self::membership::Party;
use self::orders::{Claim, Order};
pub use self::orders::{Post, Report, Restart};
pub use self::pipe::{Mailbox, Piped, PipedFrame};
use self::pipe::{Outlet, Unpacked};
use self::terminal::Allowance;
use crate::Event;
use crate::metrics::Metrics;
use crate::stream::{Delivery, Stream};

/// The index of the shard's own crew. The other forwarding crews follow, and the lobby is last.
const OWN: usize = 0;

/// Never used twice, so a key that outlives its peer finds nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PeerKey(u64);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Timer {
    Pipe(PeerKey),
    Stream(StreamId),
}

/// A stream and its publisher. It lasts while it has a publisher or a subscriber.
struct Room {
    stream: Stream<PeerKey>,
    publisher: Option<PeerKey>,
    /// The demand that the publisher was last told.
    told: PerQuality<bool>,
}

#[derive(Clone, Copy)]
struct Member {
    stream: StreamId,
    /// `None` for a publisher.
    viewer: Option<ViewerId>,
    /// `None` for a pipe.
    crew: Option<usize>,
}

pub struct Shard {
    pub own: Crew,
    members: HashMap<PeerKey, Member>,
    pipes: HashMap<PeerKey, Outlet>,
    unpacked: Unpacked,
    next_key: u64,
    /// How many peers each crew has.
    loads: Vec<usize>,
    directory: Directory,
    viewers: HashMap<ViewerId, PeerKey>,
    max_viewers: usize,
    rooms: HashMap<StreamId, Room>,
    /// Kept apart from the rooms, because a grant outlasts connections.
    controllers: HashMap<StreamId, Controller>,
    on_terminal: HashMap<ViewerId, Allowance>,
    timers: Timers<Timer>,
    /// Streams that may have something for their publisher. Empty between calls.
    touched: Vec<StreamId>,
    /// Empty between calls.
    deliveries: VecDeque<Delivery<PeerKey>>,
    posts: VecDeque<(usize, Post)>,
    events: VecDeque<Event>,
    random: fastrand::Rng,
    /// Far from a wrap: SRTP cannot start at a receiver that misses all packets before the first.
    pub first_sequences: Range<u16>,
    /// Peers that the shard's own crew takes before any other is used. For so few, waking a second
    /// thread costs more than it saves.
    pub kept_together: usize,
    metrics: Arc<Metrics>,
}

impl Shard {
    /// Also returns the crews for other threads: `threads - 1` that forward, and the lobby.
    pub fn new(
        threads: usize,
        max_viewers: usize,
        metrics: Arc<Metrics>,
        random: fastrand::Rng,
        now: Instant,
    ) -> (Self, Vec<Crew>) {
        let lobby = threads.max(1);
        let crew = |index| Crew::new(index == lobby, metrics.clone(), now);
        let (own, others) = (crew(OWN), (1..=lobby).map(crew).collect());
        let shard = Self {
            own,
            members: HashMap::new(),
            pipes: HashMap::new(),
            unpacked: Unpacked::default(),
            next_key: 0,
            loads: vec![0; lobby + 1],
            directory: Directory::default(),
            viewers: HashMap::new(),
            max_viewers,
            rooms: HashMap::new(),
            controllers: HashMap::new(),
            on_terminal: HashMap::new(),
            timers: Timers::default(),
            touched: Vec::new(),
            deliveries: VecDeque::new(),
            posts: VecDeque::new(),
            events: VecDeque::new(),
            random,
            first_sequences: 1..1 << 15,
            kept_together: 64,
            metrics,
        };
        (shard, others)
    }

    pub fn handle_datagram(&mut self, datagram: Datagram, now: Instant) {
        // This parser reads bytes from anyone, before there is a peer to blame.
        let Some((key, claim)) = guarded(|| self.route(datagram)).flatten() else {
            return self.metrics.dropped.stray_datagram.inc();
        };
        if self.crew_of(key) == Some(OWN) {
            self.own.receive(key, datagram, claim, now);
            return self.settle(now);
        }
        let Datagram { source, destination, contents } = datagram;
        let contents = contents.to_vec();
        self.order(key, Order::Datagram { source, destination, contents, claim }, now);
    }

    pub fn handle_timeout(&mut self, now: Instant) {
        while self.own.run_next_timer(now) {}
        self.settle(now);
        while let Some(timer) = self.timers.pop(now) {
            match timer {
                Timer::Pipe(key) => self.tick_pipe(key, now),
                Timer::Stream(id) => {
                    self.with_stream(id, |stream, out| stream.handle_timeout(now, out));
                }
            }
            self.settle(now);
        }
    }

    /// When [`Self::handle_timeout`] is next due.
    pub fn deadline(&mut self) -> Option<Instant> {
        self.timers.deadline().into_iter().chain(self.own.deadline()).min()
    }

    /// See [`Crew::send_next_frame`].
    pub fn send_next_frame(&mut self, now: Instant) {
        self.own.send_next_frame(now);
        self.settle(now);
    }

    /// A message for one of the crews that [`Self::new`] returned, with its index among them.
    pub fn poll_post(&mut self) -> Option<(usize, Post)> {
        self.posts.pop_front().map(|(crew, post)| (crew - 1, post))
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    fn route(&mut self, datagram: Datagram) -> Option<(PeerKey, Claim)> {
        let route = Route::of(datagram);
        let known = self.directory.by_route(route);
        // RFC 7983, section 7: only STUN starts with a byte this low.
        if *datagram.contents.first()? > 3 {
            return Some((known?, Claim::Address));
        }
        let check = StunMessage::parse(datagram.contents).ok()?;
        let key = self.directory.by_username(check.split_username()?.0)?;
        if known != Some(key) {
            return Some((key, Claim::NewAddress));
        }
        self.directory.learn(key, route);
        Some((key, Claim::Check))
    }

    fn lobby(&self) -> usize {
        self.loads.len() - 1
    }

    fn crew_of(&self, key: PeerKey) -> Option<usize> {
        self.members.get(&key)?.crew
    }

    fn order(&mut self, key: PeerKey, order: Order, now: Instant) {
        match self.crew_of(key) {
            Some(OWN) => self.own.obey(key, order, now),
            Some(crew) => self.posts.push_back((crew, Post::Order(key, order))),
            None => {}
        }
    }

    fn with_stream(
        &mut self,
        id: StreamId,
        act: impl FnOnce(&mut Stream<PeerKey>, &mut VecDeque<Delivery<PeerKey>>),
    ) {
        if let Some(room) = self.rooms.get_mut(&id) {
            act(&mut room.stream, &mut self.deliveries);
            self.touched.push(id);
        }
    }
}

/// `None` if it panicked. str0m panics on a broken invariant, which only spoils one connection.
fn guarded<T>(run: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(run)).ok()
}
