//! The controller's input on its way to a node. Motion is merged, and all else keeps its order.

use std::collections::VecDeque;
use std::mem::discriminant;
use std::time::{Duration, Instant};

use deskside_protocol::ViewerId;
use deskside_protocol::channel::{FromViewer, ToPublisher};
use deskside_protocol::control::Epoch;
use deskside_protocol::input::Input;
use deskside_protocol::limits::MAX_CHANNEL_MESSAGE_BYTES;
use deskside_rtc_io::write_text;
use str0m::channel::Channel;

use crate::metrics::InputMetrics;

/// Some 4,000 keys.
const MAX_WAITING_BYTES: usize = 1 << 20;
/// Half of the channel's buffer, which leaves room for the SFU's own messages.
const WINDOW_BYTES: usize = 64 << 10;
/// What is written can no longer be merged, and a click would wait behind it. Pings get less.
const MOTION_WINDOW_BYTES: usize = 3 << 10;
const RATE: Rate = Rate { every: Duration::from_micros(250), burst: 256, clear_at: None };
const MOTION_RATE: Rate = Rate { every: Duration::from_millis(4), burst: 16, clear_at: None };

/// The grant that a message was sent under.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub viewer: ViewerId,
    pub epoch: Epoch,
}

impl Stamp {
    fn on(self, message: FromViewer) -> Vec<u8> {
        let stamped = ToPublisher::Viewer { viewer: self.viewer, epoch: Some(self.epoch), message };
        serde_json::to_vec(&stamped).expect("wire types serialise")
    }
}

#[derive(Debug)]
struct Motion {
    stamp: Stamp,
    input: Input,
    id: Option<u32>,
}

impl Motion {
    fn encode(&self) -> Vec<u8> {
        self.stamp.on(FromViewer::Input { input: self.input.clone(), id: self.id })
    }

    fn absorb(&mut self, older: Self) {
        self.id = self.id.or(older.id);
        if let Input::Wheel { dx, dy, modifiers, .. } = &mut self.input
            && let Input::Wheel { dx: older_dx, dy: older_dy, modifiers: held, .. } = older.input
            && *modifiers == held
        {
            *dx += older_dx;
            *dy += older_dy;
        }
    }
}

#[derive(Debug)]
pub struct Inputs {
    waiting: VecDeque<Vec<u8>>,
    waiting_bytes: usize,
    /// What came after all of `waiting`: at most one move and one turn of the wheel.
    motion: VecDeque<Motion>,
    /// Whether the last message was refused for want of room.
    overflowed: bool,
    rate: Rate,
    motion_rate: Rate,
}

impl Default for Inputs {
    fn default() -> Self {
        Self {
            waiting: VecDeque::new(),
            waiting_bytes: 0,
            motion: VecDeque::new(),
            overflowed: false,
            rate: RATE,
            motion_rate: MOTION_RATE,
        }
    }
}

impl Inputs {
    pub fn len(&self) -> usize {
        self.waiting.len() + self.motion.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn push(&mut self, stamp: Stamp, message: FromViewer, metrics: &InputMetrics) {
        match message {
            FromViewer::Input { input: input @ (Input::Move { .. } | Input::Wheel { .. }), id } => {
                let mut motion = Motion { stamp, input, id };
                let kind = discriminant(&motion.input);
                let same = self.motion.iter().position(|older| discriminant(&older.input) == kind);
                if let Some(older) = same.and_then(|index| self.motion.remove(index)) {
                    motion.absorb(older);
                    metrics.merged.inc();
                }
                self.motion.push_back(motion);
            }
            _ if self.waiting_bytes >= MAX_WAITING_BYTES => {
                metrics.queue_full.inc();
                // It may have been a key-up.
                if !std::mem::replace(&mut self.overflowed, true) {
                    self.append(stamp.on(FromViewer::Input { input: Input::LetGo, id: None }));
                }
            }
            message => {
                let text = stamp.on(message);
                if text.len() > MAX_CHANNEL_MESSAGE_BYTES {
                    return metrics.too_large.inc();
                }
                self.overflowed = false;
                while let Some(motion) = self.motion.pop_front() {
                    self.append(motion.encode());
                }
                self.append(text);
            }
        }
    }

    /// Writes what may leave now. Returns whether the connection must be polled again.
    pub fn flush(&mut self, channel: &mut Channel, now: Instant, metrics: &InputMetrics) -> bool {
        let before = self.len();
        while let Some(text) = self.waiting.front()
            && self.rate.wait(now).is_none()
            && channel.buffered_amount() < WINDOW_BYTES
            && write_text(channel, text)
        {
            self.rate.spend(now);
            self.waiting_bytes -= text.len();
            self.waiting.pop_front();
        }
        while self.waiting.is_empty()
            && let Some(motion) = self.motion.front()
            && self.motion_rate.wait(now).is_none()
            && channel.buffered_amount() < MOTION_WINDOW_BYTES
            && write_text(channel, &motion.encode())
        {
            self.motion_rate.spend(now);
            self.motion.pop_front();
        }
        metrics.forwarded.inc_by((before - self.len()) as u64);
        self.len() < before
    }

    /// When more may leave. A wait for room has no deadline: an acknowledgement ends it.
    pub fn deadline(&self, now: Instant) -> Option<Instant> {
        match (self.waiting.front(), self.motion.front()) {
            (Some(_), _) => self.rate.wait(now),
            (None, Some(_)) => self.motion_rate.wait(now),
            (None, None) => None,
        }
    }

    fn append(&mut self, text: Vec<u8>) {
        self.waiting_bytes += text.len();
        self.waiting.push_back(text);
    }
}

/// A leaky bucket.
#[derive(Debug)]
struct Rate {
    every: Duration,
    burst: u32,
    /// When all that was spent has leaked away.
    clear_at: Option<Instant>,
}

impl Rate {
    /// Until when the next must wait, if it must.
    fn wait(&self, now: Instant) -> Option<Instant> {
        self.clear_at?.checked_sub(self.every * (self.burst - 1)).filter(|&at| at > now)
    }

    fn spend(&mut self, now: Instant) {
        self.clear_at = Some(self.clear_at.map_or(now, |at| at.max(now)) + self.every);
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::metrics::Metrics;

    /// What a page can tell of some input: at each key, and at the end, where the pointer is and
    /// how far the wheel has turned.
    fn effect(inputs: impl Iterator<Item = Input>) -> Vec<(Input, f64, f64)> {
        let (mut seen, mut at, mut turned) = (Vec::new(), -1.0, 0.0);
        for input in inputs.chain([Input::LetGo]) {
            match input {
                Input::Move { x, .. } => at = x,
                Input::Wheel { dy, .. } => turned += dy,
                other => seen.push((other, at, turned)),
            }
        }
        seen
    }

    proptest! {
        #![proptest_config(Config {
            cases: 64,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn merging_changes_nothing_that_a_key_depends_on(steps in vec((0..5, 0..100u8), 0..200)) {
            let sent = steps.iter().map(|&(kind, n)| match kind {
                0 => Input::Text { text: n.to_string(), secret: false },
                1 | 2 => Input::Move { x: n.into(), y: 0.0, modifiers: 0 },
                _ => Input::Wheel { x: 0.0, y: 0.0, dx: 0.0, dy: n.into(), modifiers: 0 },
            });
            let metrics = Metrics::register(&prometheus::Registry::new()).unwrap().inputs;
            let stamp = Stamp { viewer: ViewerId::generate(), epoch: Epoch(1) };
            let mut inputs = Inputs::default();
            for input in sent.clone() {
                inputs.push(stamp, FromViewer::Input { input, id: None }, &metrics);
                prop_assert!(inputs.motion.len() <= 2);
            }
            prop_assert_eq!(inputs.len() + metrics.merged.get() as usize, steps.len());
            let texts = inputs.waiting.into_iter().chain(inputs.motion.iter().map(Motion::encode));
            let kept = texts.map(|text| match serde_json::from_slice(&text).unwrap() {
                ToPublisher::Viewer { message: FromViewer::Input { input, .. }, .. } => input,
                _ => panic!("not an input"),
            });
            prop_assert_eq!(effect(kept), effect(sent));
        }
    }
}
