//! One screen: its layers, and which of them each subscriber receives.
//!
//! Subscribers are only keys, and frames leave as [`Delivery`]s, so any transport can carry them.

mod assembler;
mod layer;
mod mend;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use deskside_protocol::{PerQuality, Quality};

use self::layer::Layer;
pub use self::mend::is_h264;
use crate::frame::{Frame, Packet};
use crate::metrics::Metrics;

/// A little under a still page's heartbeat, so that jitter hides none of them.
const FRAMES_EVERY: Duration = Duration::from_millis(800);
/// An outside encoder's layer has stopped once another has gone on for this long without it.
const STOPPED_AFTER: Duration = Duration::from_secs(3);

/// A frame on its way to one subscriber.
#[derive(Debug)]
pub struct Delivery<K> {
    pub to: K,
    pub layer: Quality,
    pub frame: Arc<Frame>,
    pub timing: Timing,
}

/// How a frame's timestamp relates to the one sent before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    /// It is on the same clock.
    Continues,
    /// It is live, but follows a replay, another layer or another publisher.
    Restarts,
    /// It is from the past.
    Replayed,
}

#[derive(Debug)]
struct Subscriber {
    wanted: Quality,
    /// Whether its transport can carry frames yet.
    ready: bool,
    /// It wants no video for now.
    paused: bool,
    receiving: Option<Quality>,
    next_timing: Timing,
}

impl Subscriber {
    fn takes_frames(&self) -> bool {
        self.ready && !self.paused
    }
}

#[derive(Debug)]
pub struct Stream<K> {
    layers: PerQuality<Layer>,
    is_external: bool,
    /// The layer that serves each quality. Only an outside encoder can lack one.
    nearest: PerQuality<Quality>,
    subscribers: BTreeMap<K, Subscriber>,
    /// Whether demand and the gauges must be counted again.
    changed: bool,
    receivers: PerQuality<i64>,
    announced: Option<Instant>,
    announce: bool,
    metrics: Arc<Metrics>,
}

impl<K: Copy + Ord> Stream<K> {
    pub fn new(metrics: Arc<Metrics>) -> Self {
        Self {
            layers: PerQuality::default(),
            is_external: false,
            nearest: PerQuality(Quality::ALL),
            subscribers: BTreeMap::new(),
            changed: false,
            receivers: PerQuality::default(),
            announced: None,
            announce: false,
            metrics,
        }
    }

    /// The next publisher is an outside encoder, which sends what it likes, watched or not.
    pub fn expect_external(&mut self, parameter_sets: &[Vec<u8>]) {
        self.layers = PerQuality::from_fn(|_| Layer::external(parameter_sets));
        self.is_external = true;
        self.changed = true;
    }

    pub fn is_external(&self) -> bool {
        self.is_external
    }

    pub fn has_subscribers(&self) -> bool {
        !self.subscribers.is_empty()
    }

    /// The layer is demanded from now on, so that a picture is waiting by [`Self::start`].
    pub fn subscribe(&mut self, key: K, wanted: Quality) {
        let next_timing = Timing::Restarts;
        let subscriber =
            Subscriber { wanted, ready: false, paused: false, receiving: None, next_timing };
        self.subscribers.insert(key, subscriber);
        self.layers[self.nearest[wanted]].hurry();
        self.changed = true;
    }

    pub fn unsubscribe(&mut self, key: K) {
        self.changed |= self.subscribers.remove(&key).is_some();
    }

    /// The subscriber's transport is up.
    pub fn start(&mut self, key: K, out: &mut VecDeque<Delivery<K>>) {
        let Some(subscriber) = self.subscribers.get_mut(&key) else { return };
        subscriber.ready = true;
        self.catch_up(key, out);
    }

    /// Stops its video and its demand. After they resume, call [`Self::catch_up`].
    pub fn pause(&mut self, key: K, paused: bool) {
        let Some(subscriber) = self.subscribers.get_mut(&key) else { return };
        if std::mem::replace(&mut subscriber.paused, paused) != paused {
            subscriber.receiving = None;
            subscriber.next_timing = Timing::Restarts;
            self.changed = true;
        }
    }

    /// Gets a picture to a subscriber that waits for one.
    pub fn catch_up(&mut self, key: K, out: &mut VecDeque<Delivery<K>>) {
        let waits = |s: &&mut Subscriber| s.takes_frames() && s.receiving.is_none();
        let Some(subscriber) = self.subscribers.get_mut(&key).filter(waits) else { return };
        let layer = self.nearest[subscriber.wanted];
        let replay = self.layers[layer].replay();
        if replay.is_empty() {
            self.layers[layer].hurry();
            return self.want_keyframe(layer);
        }
        let timing = Timing::Replayed;
        out.extend(replay.iter().cloned().map(|frame| Delivery { to: key, layer, frame, timing }));
        subscriber.receiving = Some(layer);
        self.metrics.replays.inc();
        self.changed = true;
    }

    /// The old layer keeps coming until the new one has a keyframe.
    pub fn select(&mut self, key: K, layer: Quality) {
        let Some(subscriber) = self.subscribers.get_mut(&key) else { return };
        subscriber.wanted = layer;
        let layer = self.nearest[layer];
        self.changed = true;
        if subscriber.takes_frames() && subscriber.receiving != Some(layer) {
            self.want_keyframe(layer);
        }
    }

    pub fn refresh(&mut self, key: K) {
        if let Some(subscriber) = self.subscribers.get(&key).filter(|s| !s.paused) {
            self.want_keyframe(self.nearest[subscriber.wanted]);
        }
    }

    /// Forgets all that came from the last publisher. Subscribers wait for the next one.
    pub fn reset_source(&mut self) {
        self.layers = PerQuality::default();
        self.is_external = false;
        self.nearest = PerQuality(Quality::ALL);
        self.subscribers.values_mut().for_each(|subscriber| subscriber.receiving = None);
        self.announced = None;
        self.changed = true;
    }

    pub fn set_backlog(&mut self, layer: Quality, frames: u32) {
        self.layers[layer].backlog = frames;
    }

    pub fn backlog_of(&self, key: K) -> u32 {
        let layer = self.subscribers.get(&key).and_then(|subscriber| subscriber.receiving);
        layer.map_or(0, |layer| self.layers[layer].backlog)
    }

    pub fn handle_packet(
        &mut self,
        layer: Quality,
        packet: Packet,
        now: Instant,
        out: &mut VecDeque<Delivery<K>>,
    ) {
        self.layers[layer].assembler.push(packet);
        self.forward(layer, now, out);
    }

    pub fn handle_timeout(&mut self, now: Instant, out: &mut VecDeque<Delivery<K>>) {
        for layer in Quality::ALL {
            self.forward(layer, now, out);
        }
    }

    /// The layers that someone receives or waits for. Call it after every change.
    pub fn demand(&mut self, now: Instant) -> PerQuality<bool> {
        if std::mem::take(&mut self.changed) {
            let mut wanted = PerQuality([self.is_external; 3]);
            let mut receivers = PerQuality::<i64>::default();
            for subscriber in self.subscribers.values() {
                wanted[subscriber.wanted] |= !subscriber.paused;
                if let Some(layer) = subscriber.receiving {
                    receivers[layer] += 1;
                }
            }
            for (quality, layer) in self.layers.iter_mut() {
                layer.set_demanded(wanted[quality] || receivers[quality] > 0, now);
                self.metrics.viewers[quality].add(receivers[quality] - self.receivers[quality]);
            }
            self.receivers = receivers;
        }
        PerQuality::from_fn(|layer| self.layers[layer].is_demanded())
    }

    /// A layer whose publisher must be asked for a keyframe now.
    pub fn poll_keyframe_request(&mut self, now: Instant) -> Option<Quality> {
        Quality::ALL.into_iter().find(|&layer| self.layers[layer].take_request(now))
    }

    /// Whether it is time to say that frames are arriving.
    pub fn take_announcement(&mut self) -> bool {
        std::mem::take(&mut self.announce)
    }

    pub fn deadline(&self, now: Instant) -> Option<Instant> {
        self.layers.iter().filter_map(|(_, layer)| layer.deadline(now)).min()
    }

    fn want_keyframe(&mut self, layer: Quality) {
        self.metrics.keyframes_wanted[layer].inc();
        self.layers[layer].want_keyframe();
    }

    /// Of two layers that are equally near, the smaller serves.
    fn note_arriving(&mut self, arriving: Quality, now: Instant) {
        self.layers[arriving].seen = Some(now);
        for wanted in Quality::ALL {
            let runs =
                |&l: &Quality| self.layers[l].seen.is_some_and(|at| now < at + STOPPED_AFTER);
            let running = Quality::ALL.into_iter().rev().filter(runs);
            let nearest = running.min_by_key(|&layer| (layer as u8).abs_diff(wanted as u8));
            let nearest = nearest.unwrap_or(arriving);
            if std::mem::replace(&mut self.nearest[wanted], nearest) != nearest
                && self.subscribers.values().any(|subscriber| subscriber.wanted == wanted)
            {
                self.want_keyframe(nearest);
            }
        }
    }

    fn forward(&mut self, layer: Quality, now: Instant, out: &mut VecDeque<Delivery<K>>) {
        while let Some(frame) = self.layers[layer].assembler.pop(now) {
            let frame = Arc::new(frame);
            if self.is_external {
                self.note_arriving(layer, now);
            }
            self.layers[layer].remember(&frame);
            if frame.is_keyframe {
                self.metrics.keyframes[layer].inc();
            }
            if self.announced.is_none_or(|at| now >= at + FRAMES_EVERY) {
                self.announced = Some(now);
                self.announce = true;
            }
            for (&to, subscriber) in &mut self.subscribers {
                if subscriber.receiving != Some(layer) {
                    let is_wanted = self.nearest[subscriber.wanted] == layer;
                    if !(frame.is_keyframe && subscriber.takes_frames() && is_wanted) {
                        continue;
                    }
                    subscriber.receiving = Some(layer);
                    subscriber.next_timing = Timing::Restarts;
                    self.changed = true;
                }
                let timing = std::mem::replace(&mut subscriber.next_timing, Timing::Continues);
                out.push_back(Delivery { to, layer, frame: frame.clone(), timing });
            }
        }
        self.metrics.lost_from_publishers.inc_by(self.layers[layer].assembler.take_lost());
    }
}
