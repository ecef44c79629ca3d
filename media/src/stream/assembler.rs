//! Puts one layer's packets back into whole frames, each decodable from those before it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::mend::Mender;
use crate::frame::{Frame, Packet};

/// Room for the largest frame, twice.
const MAX_PACKETS: usize = 1024;
/// A larger payload would not fit a viewer's datagram.
const MAX_PAYLOAD_BYTES: usize = 1400;
/// An outside encoder's may fill a datagram, since they are cut again.
const MAX_OUTSIDE_PAYLOAD_BYTES: usize = 2000;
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
    mender: Option<Mender>,
}

impl Assembler {
    /// For an outside encoder, whose offer held these parameter sets.
    pub fn mending(parameter_sets: &[Vec<u8>]) -> Self {
        let mut mender = Mender::default();
        parameter_sets.iter().for_each(|set| mender.note(set));
        Self { mender: Some(mender), ..Self::default() }
    }

    /// Call [`Self::pop`] until it is empty afterwards.
    pub fn push(&mut self, packet: Packet) {
        if packet.source != self.source {
            let mender = self.mender.take();
            *self = Self { source: packet.source, lost: self.lost, mender, ..Self::default() };
        }
        let mut max_bytes = MAX_PAYLOAD_BYTES;
        if let Some(mender) = &mut self.mender {
            mender.note(&packet.payload);
            max_bytes = MAX_OUTSIDE_PAYLOAD_BYTES;
        }
        if packet.sequence < self.next || packet.payload.len() > max_bytes {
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
            self.next = self.waiting.values().find(|packet| self.can_start(packet))?.sequence;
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
            let is_new = self.started.last().is_some_and(|last| last.timestamp != packet.timestamp);
            if is_new && self.mender.is_some() {
                // The last frame had no marker. This packet waits for the next round.
                self.next -= 1;
                self.waiting.insert(self.next, packet);
            } else {
                let ends_frame = packet.ends_frame;
                self.started.push(packet);
                if !ends_frame {
                    continue;
                }
            }
            if let Some(frame) = self.release(now) {
                return Some(frame);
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

    fn can_start(&self, packet: &Packet) -> bool {
        match &self.mender {
            Some(mender) => mender.can_start(&packet.payload),
            None => packet.starts_keyframe(),
        }
    }

    /// `None` if an outside encoder's frame holds no picture.
    fn release(&mut self, now: Instant) -> Option<Frame> {
        let first = self.started.first()?;
        let (timestamp, mut is_keyframe) = (first.timestamp, first.starts_keyframe());
        let mut payloads: Vec<_> = self.started.drain(..).map(|packet| packet.payload).collect();
        if let Some(mender) = &mut self.mender {
            (payloads, is_keyframe) = mender.mend(&payloads)?;
        }
        let bytes = payloads.iter().map(|payload| payload.len()).sum();
        Some(Frame { timestamp, is_keyframe, bytes, payloads, completed: now })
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn packet(sequence: u64, timestamp: u32, ends_frame: bool, payload: &[u8]) -> Packet {
        Packet { source: 1, sequence, timestamp, ends_frame, payload: payload.into() }
    }

    #[test]
    fn a_keyframe_is_found_alone_or_aggregated_and_padding_is_passed_over() {
        let (mut assembler, now) = (Assembler::default(), Instant::now());
        let aggregate = [24, 0, 2, 9, 0, 0, 1, 0x67];
        let payloads: [&[u8]; 5] = [&[0x41], &aggregate, &[], &[0x41], &[0x67]];
        for (sequence, payload) in (0..).zip(payloads) {
            assembler.push(packet(sequence, 0, true, payload));
        }
        let keyframes = std::iter::from_fn(|| assembler.pop(now)).map(|frame| frame.is_keyframe);
        assert_eq!(keyframes.collect::<Vec<_>>(), [true, false, true]);
    }

    #[test]
    fn a_new_source_may_number_its_packets_lower() {
        let (mut assembler, now) = (Assembler::default(), Instant::now());
        for (source, sequence) in [(1, 900), (2, 5)] {
            assembler.push(Packet { source, ..packet(sequence, 0, true, &[0x67]) });
            assert!(assembler.pop(now).is_some());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn frames_leave_whole_and_in_order_and_after_a_gap_only_a_keyframe(
            frames in prop::collection::vec((prop::bool::weighted(0.2), 1..6u8), 1..60),
            loss in prop::sample::select(&[0.0, 0.05]),
            seed: u64,
        ) {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut arrivals, mut sequence) = (Vec::new(), 0);
            for (number, &(key, packets)) in (0..).zip(&frames) {
                for index in 0..packets {
                    let kind = if key && index == 0 { 0x67 } else { 0x41 };
                    let packet = packet(sequence, number, index + 1 == packets, &[kind, index]);
                    sequence += 1;
                    let copies = if random.f64() < loss { 0 } else { random.u8(1..3) };
                    let at = |_| (u64::from(number) * 100 + random.u64(0..90), packet.clone());
                    arrivals.extend((0..copies).map(at));
                }
            }
            arrivals.sort_by_key(|(at, _)| *at);

            let (mut assembler, start, mut last) = (Assembler::default(), Instant::now(), None);
            let mut released = 0;
            for (at, packet) in arrivals {
                assembler.push(packet);
                while let Some(frame) = assembler.pop(start + Duration::from_millis(at)) {
                    let (number, (key, packets)) = (frame.timestamp, frames[frame.timestamp as usize]);
                    prop_assert!(frame.payloads.iter().map(|payload| payload[1]).eq(0..packets));
                    prop_assert_eq!(frame.is_keyframe, key);
                    prop_assert!(last < Some(number) && (key || last == Some(number - 1)));
                    last = Some(number);
                    released += 1;
                }
            }
            if loss == 0.0 {
                prop_assert_eq!(released, frames.iter().skip_while(|(key, _)| !key).count());
            }
        }

        #[test]
        fn no_run_of_packets_makes_it_hold_more_than_its_bound(
            payload in prop::collection::vec(any::<u8>(), 0..12),
            step in 1..3u64,
        ) {
            let (mut assembler, now) = (Assembler::default(), Instant::now());
            assembler.push(packet(0, 0, false, &[0x67]));
            for index in 1..1100 {
                prop_assert!(assembler.pop(now).is_none());
                assembler.push(packet(index * step, 0, false, &payload));
                prop_assert!(assembler.started.len() + assembler.waiting.len() <= MAX_PACKETS);
            }
        }
    }
}
