//! The connections that one thread runs. [`Order`]s go in; datagrams and [`Report`]s come out.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use deskside_rtc_io::{Burst, Datagram, Timers};

use super::orders::{Claim, Order, Report, Restart};
use super::{PeerKey, guarded};
use crate::Gone;
use crate::metrics::Metrics;
use crate::peer::{Peer, Signal};
use crate::stream::{Delivery, Timing};

/// A frame that has waited this long for its turn is dropped, with all until the next keyframe.
const MAX_FRAME_WAIT: Duration = Duration::from_secs(2);
/// The longest replay, twice.
const MAX_FRAMES_BEHIND: usize = 600;
/// Waking a thread costs more than most timers' work, so distant ones are rounded up to a grid.
const DISTANT: Duration = Duration::from_millis(400);
const GRID_NANOS: u128 = 40_000_000;

struct Seat {
    peer: Box<Peer>,
    /// What its timer was last set from.
    wake: Option<Instant>,
    /// What is left of its replay, and the live frames that came meanwhile.
    behind: VecDeque<Delivery<PeerKey>>,
    skipping: bool,
}

pub struct Crew {
    /// A lobby hands each peer back as soon as its handshake is done.
    is_lobby: bool,
    seats: HashMap<PeerKey, Seat>,
    timers: Timers<PeerKey>,
    grid_start: Instant,
    live: VecDeque<Delivery<PeerKey>>,
    /// Seats that are behind. They take turns, once no live frame waits.
    joiners: VecDeque<PeerKey>,
    /// Send and clear it after every call.
    pub burst: Burst,
    /// These must reach the shard before the burst leaves: an answer may depend on them.
    pub reports: VecDeque<Report>,
    metrics: Arc<Metrics>,
}

impl Crew {
    pub fn new(is_lobby: bool, metrics: Arc<Metrics>, now: Instant) -> Self {
        Self {
            is_lobby,
            seats: HashMap::new(),
            timers: Timers::default(),
            grid_start: now,
            live: VecDeque::new(),
            joiners: VecDeque::new(),
            burst: Burst::default(),
            reports: VecDeque::new(),
            metrics,
        }
    }

    pub fn obey(&mut self, key: PeerKey, order: Order, now: Instant) {
        match order {
            Order::Admit(peer) => {
                let seat = Seat { peer, wake: None, behind: VecDeque::new(), skipping: false };
                self.seats.insert(key, seat);
                self.with_peer(key, now, |_| ());
            }
            order if self.is_lobby && !self.seats.contains_key(&key) => {
                self.reports.push_back(Report::Missed(key, order));
            }
            Order::Datagram { source, destination, contents, claim } => {
                let datagram = Datagram { source, destination, contents: &contents };
                self.receive(key, datagram, claim, now);
            }
            Order::Message(waits, json) => {
                if self.with_peer(key, now, |peer| peer.send_message(waits, json)) != Some(true) {
                    self.metrics.dropped.undeliverable_message.inc();
                }
            }
            Order::Restart(Restart { remote, candidates, reply }) => {
                let restart = |peer: &mut Peer| peer.restart_ice(remote, &candidates, now);
                if let Some(local) = self.with_peer(key, now, restart) {
                    self.reports.push_back(Report::Restarted(key, local, reply));
                }
            }
            Order::Close => {
                let before = self.reports.len();
                self.with_peer(key, now, Peer::close);
                self.reports.truncate(before);
                self.remove(key);
            }
        }
    }

    pub fn receive(&mut self, key: PeerKey, datagram: Datagram, claim: Claim, now: Instant) {
        let accepted = guarded(|| {
            let (peer, input) = (&self.seats.get(&key)?.peer, datagram.input(now)?);
            (claim == Claim::Address || peer.accepts(&input)).then_some(input)
        });
        let Some(input) = accepted.flatten() else {
            return self.metrics.dropped.stray_datagram.inc();
        };
        if claim == Claim::NewAddress {
            self.reports.push_back(Report::Proved(key, super::Route::of(datagram)));
        }
        self.with_peer(key, now, |peer| peer.receive(input, now));
    }

    pub fn queue(&mut self, delivery: Delivery<PeerKey>) {
        let key = delivery.to;
        let Some(seat) = self.seats.get_mut(&key) else { return };
        if seat.behind.is_empty() {
            if delivery.timing != Timing::Replayed {
                return self.live.push_back(delivery);
            }
            self.joiners.push_back(key);
        }
        if seat.behind.len() == MAX_FRAMES_BEHIND {
            self.metrics.dropped.late_frame.inc_by(MAX_FRAMES_BEHIND as u64);
            seat.behind.clear();
            seat.skipping = true;
            self.reports.push_back(Report::Signal(key, Signal::KeyframeWanted));
        }
        seat.behind.push_back(delivery);
    }

    pub fn has_frames(&self) -> bool {
        !self.live.is_empty() || !self.joiners.is_empty()
    }

    /// Encrypts one frame for one viewer. So the first viewer does not wait for the last, and the
    /// burst stays in the processor's cache.
    pub fn send_next_frame(&mut self, now: Instant) {
        let Some(delivery) = self.live.pop_front().or_else(|| self.next_behind()) else { return };
        let Delivery { to, layer, frame, mut timing } = delivery;
        let Some(seat) = self.seats.get_mut(&to) else { return };
        let waited = (timing != Timing::Replayed).then(|| now - frame.completed);
        let is_late = waited.is_some_and(|waited| waited > MAX_FRAME_WAIT);
        if is_late || (seat.skipping && !frame.is_keyframe) {
            if !std::mem::replace(&mut seat.skipping, true) || frame.is_keyframe {
                self.reports.push_back(Report::Signal(to, Signal::KeyframeWanted));
            }
            return self.metrics.dropped.late_frame.inc();
        }
        if std::mem::take(&mut seat.skipping) {
            timing = Timing::Restarts;
        }
        if self.run(to, now, |peer, burst| peer.send_frame(&frame, timing, now, burst)).is_some() {
            self.metrics.count_forwarded(layer, &frame, waited);
        }
    }

    /// Runs one timer, if one is due.
    pub fn run_next_timer(&mut self, now: Instant) -> bool {
        let Some(key) = self.timers.pop(now) else { return false };
        if let Some(seat) = self.seats.get_mut(&key) {
            seat.wake = None;
        }
        self.with_peer(key, now, |_| ());
        true
    }

    pub fn deadline(&mut self) -> Option<Instant> {
        self.timers.deadline()
    }

    pub fn with_peer<T>(
        &mut self,
        key: PeerKey,
        now: Instant,
        act: impl FnOnce(&mut Peer) -> T,
    ) -> Option<T> {
        self.run(key, now, |peer, _| act(peer))
    }

    /// The only way to act on a peer: it drains the peer afterwards, and a failure or a panic
    /// removes that peer alone.
    fn run<T>(
        &mut self,
        key: PeerKey,
        now: Instant,
        act: impl FnOnce(&mut Peer, &mut Burst) -> T,
    ) -> Option<T> {
        let seat = self.seats.get_mut(&key)?;
        let before = self.reports.len();
        let outcome = guarded(|| {
            let result = act(&mut seat.peer, &mut self.burst);
            let signal = |signal| self.reports.push_back(Report::Signal(key, signal));
            Ok((result, seat.peer.drain(now, &mut self.burst, signal)?))
        });
        let (result, wake) = match outcome.unwrap_or(Err(Gone::Panicked)) {
            Ok(done) => done,
            Err(cause) => {
                if cause == Gone::Panicked {
                    // Its last datagram may be half written, and not yet encrypted.
                    self.burst.clear();
                }
                self.remove(key);
                self.reports.push_back(Report::Gone(key, cause));
                return None;
            }
        };
        if self.is_lobby && seat.peer.is_connected() {
            let peer = self.remove(key)?;
            self.reports.insert(before, Report::Connected(key, peer));
        } else if seat.wake.replace(wake) != Some(wake) {
            self.timers.wake_by(key, self.on_grid(wake, now));
        }
        Some(result)
    }

    fn on_grid(&self, at: Instant, now: Instant) -> Instant {
        if at < now + DISTANT {
            return at;
        }
        let nanos = (at - self.grid_start).as_nanos();
        at + Duration::from_nanos((nanos.next_multiple_of(GRID_NANOS) - nanos) as u64)
    }

    fn next_behind(&mut self) -> Option<Delivery<PeerKey>> {
        let key = self.joiners.pop_front()?;
        let behind = &mut self.seats.get_mut(&key)?.behind;
        let delivery = behind.pop_front();
        if behind.is_empty() {
            behind.shrink_to_fit();
        } else {
            self.joiners.push_back(key);
        }
        delivery
    }

    fn remove(&mut self, key: PeerKey) -> Option<Box<Peer>> {
        self.timers.cancel(key);
        self.seats.remove(&key).map(|seat| seat.peer)
    }
}
