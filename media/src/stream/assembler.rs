//! Puts one layer's packets back into whole frames, each decodable from those before it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::frame::{Frame, Packet};

/// Room for the largest frame, twice.
const MAX_PACKETS: usize = 1024;
/// A larger payload would not fit a viewer's datagram.
const MAX_PAYLOAD_BYTES: usize = 1400;
/// How long a missing packet is waited for.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub struct Assembler {
    source: u32,
    /// The first packet that is neither released nor given up.
    next: u64,
    /// Whether `next` continues what was released. If not, only a keyframe can follow.
    in_step: bool,
    /// The unbroken start of a frame, which ends just before `next`.
    started: Vec<Packet>,
    /// Packets from `next` on.
    waiting: BTreeMap<u64, Packet>,
    /// Since when `next` has been missing.
    stuck_since: Option<Instant>,
    lost: u64,
}

impl Assembler {
    /// Call [`Self::pop`] until it is empty afterwards.
    pub fn push(&mut self, packet: Packet) {
        if packet.source != self.source {
            *self = Self { source: packet.source, lost: self.lost, ..Self::default() };
        }
        if packet.sequence < self.next || packet.payload.len() > MAX_PAYLOAD_BYTES {
            return;
        }
        if self.started.len() + self.waiting.len() >= MAX_PACKETS {
            self.give_up();
        }
        if self.waiting.len() >= MAX_PACKETS / 2 && !self.in_step {
            self.waiting.pop_first();
        }
        self.waiting.insert(packet.sequence, packet);
    }

    pub fn pop(&mut self, now: Instant) -> Option<Frame> {
        if self.deadline().is_some_and(|deadline| deadline <= now) {
            self.give_up();
        }
        if !self.in_step {
            self.next = self.waiting.values().find(|packet| packet.starts_keyframe())?.sequence;
            self.waiting = self.waiting.split_off(&self.next);
            self.in_step = true;
        }
        while let Some(packet) = self.waiting.remove(&self.next) {
            self.next += 1;
            self.stuck_since = None;
            // Padding takes a sequence number and carries nothing.
            if packet.payload.is_empty() {
                continue;
            }
            let ends_frame = packet.ends_frame;
            self.started.push(packet);
            if ends_frame {
                return Some(self.release(now));
            }
        }
        if !self.waiting.is_empty() {
            self.stuck_since.get_or_insert(now);
        }
        None
    }

    /// When [`Self::pop`] stops waiting for a missing packet.
    pub fn deadline(&self) -> Option<Instant> {
        self.stuck_since.map(|since| since + PATIENCE)
    }

    pub fn needs_keyframe(&self) -> bool {
        !self.in_step
    }

    /// Packets given up since the last call.
    pub fn take_lost(&mut self) -> u64 {
        std::mem::take(&mut self.lost)
    }

    fn release(&mut self, now: Instant) -> Frame {
        let first = &self.started[0];
        Frame {
            timestamp: first.timestamp,
            is_keyframe: first.starts_keyframe(),
            bytes: self.started.iter().map(|packet| packet.payload.len()).sum(),
            payloads: self.started.drain(..).map(|packet| packet.payload).collect(),
            completed: now,
        }
    }

    fn give_up(&mut self) {
        if self.in_step {
            self.lost += self.waiting.keys().next().map_or(0, |first| first - self.next);
        }
        self.started.clear();
        self.in_step = false;
        self.stuck_since = None;
    }
}
