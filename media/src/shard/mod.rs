//! A set of peers and streams, without I/O: `handle_*` goes in and `poll_*` comes out.

mod directory;
mod fence;
mod membership;
mod relay;

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use deskside_protocol::{PerQuality, StreamId, ViewerId};
use deskside_rtc_io::{Datagram, Timers};
use str0m::config::DtlsCert;
use str0m::ice::StunMessage;
use str0m::net::Transmit;

use self::directory::Directory;
use self::fence::Controller;
use crate::metrics::Metrics;
use crate::peer::{Peer, Signal};
use crate::stream::{Delivery, Stream, Timing};
use crate::{Event, Gone};

/// Never used twice, so a key that outlives its peer finds nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PeerKey(u64);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Timer {
    Peer(PeerKey),
    Stream(StreamId),
}

/// A stream and its publisher. It lasts while it has a publisher or a subscriber.
struct Room {
    stream: Stream<PeerKey>,
    publisher: Option<PeerKey>,
    /// The demand that the publisher was last told.
    told: PerQuality<bool>,
}

pub struct Shard {
    peers: HashMap<PeerKey, Box<Peer>>,
    next_key: u64,
    handshaking: HashSet<PeerKey>,
    directory: Directory,
    viewers: HashMap<ViewerId, PeerKey>,
    rooms: HashMap<StreamId, Room>,
    /// Kept apart from the rooms, because a grant outlasts connections.
    controllers: HashMap<StreamId, Controller>,
    timers: Timers<Timer>,
    /// What peers have said. Empty between calls.
    signals: VecDeque<(PeerKey, StreamId, Signal)>,
    /// Streams that may have something for their publisher. Empty between calls.
    touched: Vec<StreamId>,
    deliveries: VecDeque<Delivery<PeerKey>>,
    transmits: VecDeque<Transmit>,
    events: VecDeque<Event>,
    /// One for all peers, because making one is the dearest part of an answer.
    certificate: Option<DtlsCert>,
    random: fastrand::Rng,
    /// Far from a wrap: SRTP cannot start at a receiver that misses all packets before the first.
    pub first_sequences: Range<u16>,
    metrics: Arc<Metrics>,
}

impl Shard {
    pub fn new(metrics: Arc<Metrics>, random: fastrand::Rng) -> Self {
        Self {
            peers: HashMap::new(),
            next_key: 0,
            handshaking: HashSet::new(),
            directory: Directory::default(),
            viewers: HashMap::new(),
            rooms: HashMap::new(),
            controllers: HashMap::new(),
            timers: Timers::default(),
            signals: VecDeque::new(),
            touched: Vec::new(),
            deliveries: VecDeque::new(),
            transmits: VecDeque::new(),
            events: VecDeque::new(),
            certificate: str0m::crypto::from_feature_flags().dtls_provider.generate_certificate(),
            random,
            first_sequences: 1..1 << 15,
            metrics,
        }
    }

    pub fn handle_datagram(&mut self, datagram: Datagram, now: Instant) {
        // These parsers read bytes from anyone, before there is a peer to blame.
        let routed = guarded(|| Some((self.route(datagram, now)?, datagram.input(now)?)));
        let Some((key, input)) = routed.flatten() else {
            return self.metrics.dropped.stray_datagram.inc();
        };
        self.with_peer(key, now, |peer| peer.receive(input, now));
        self.settle(now);
    }

    pub fn handle_timeout(&mut self, now: Instant) {
        while let Some(timer) = self.timers.pop(now) {
            match timer {
                Timer::Peer(key) => {
                    self.with_peer(key, now, |_| ());
                }
                Timer::Stream(id) => {
                    self.with_stream(id, |stream, out| stream.handle_timeout(now, out));
                }
            }
            self.settle(now);
        }
    }

    /// When [`Self::handle_timeout`] is next due.
    pub fn deadline(&mut self) -> Option<Instant> {
        self.timers.deadline()
    }

    /// Call until it is empty, after every other call.
    ///
    /// Frames are encrypted here, for one viewer at a time. So the first viewer does not wait for
    /// the last, and memory does not grow with their number.
    pub fn poll_transmit(&mut self, now: Instant) -> Option<Transmit> {
        while self.transmits.is_empty() {
            let Delivery { to, layer, frame, timing } = self.deliveries.pop_front()?;
            if self.with_peer(to, now, |peer| peer.send_frame(&frame, timing, now)).is_some() {
                self.metrics.packets[layer].inc_by(frame.payloads.len() as u64);
                self.metrics.bytes[layer].inc_by(frame.bytes as u64);
                if timing != Timing::Replayed {
                    self.metrics.forward.observe((now - frame.completed).as_secs_f64());
                }
            }
            self.settle(now);
        }
        self.transmits.pop_front()
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    fn route(&mut self, datagram: Datagram, now: Instant) -> Option<PeerKey> {
        // RFC 7983, section 7: only STUN starts with a byte this low.
        if *datagram.contents.first()? > 3 {
            return self.directory.by_address(datagram.source);
        }
        let check = StunMessage::parse(datagram.contents).ok()?;
        let key = self.directory.by_username(check.split_username()?.0)?;
        if !self.peers.get(&key)?.accepts(&datagram.input(now)?) {
            return None;
        }
        self.directory.learn(key, datagram.source);
        Some(key)
    }

    /// The only way to act on a peer: it drains the peer afterwards, and a failure or a panic
    /// removes that peer alone.
    pub fn with_peer<T>(
        &mut self,
        key: PeerKey,
        now: Instant,
        act: impl FnOnce(&mut Peer) -> T,
    ) -> Option<T> {
        let peer = self.peers.get_mut(&key)?;
        let stream = peer.stream;
        let outcome = guarded(|| {
            let result = act(peer);
            let signal = |signal| self.signals.push_back((key, stream, signal));
            Ok((result, peer.drain(now, &mut self.transmits, signal)?))
        });
        match outcome.unwrap_or(Err(Gone::Panicked)) {
            Ok((result, wake)) => {
                self.timers.wake_by(Timer::Peer(key), wake);
                Some(result)
            }
            Err(cause) => {
                self.lose(key, cause);
                None
            }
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
