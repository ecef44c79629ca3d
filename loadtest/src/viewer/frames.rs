//! Puts RTP packets back in order and into frames, and says which to ask for again. No I/O.
//!
//! The `rtc` crate's own NACK generator sits before RTX is unwrapped, so it never sees a resend
//! arrive and keeps asking. This one asks at once and stops when it is answered, as a browser does.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use bytes::Bytes;

use crate::stats::Packets;

const ASK_AGAIN: Duration = Duration::from_millis(100);
const GIVE_UP: Duration = Duration::from_secs(2);
const KEYFRAME_REQUEST_EVERY: Duration = Duration::from_secs(1);
/// The most packets that wait behind a gap, and the most in one frame.
const WINDOW: usize = 2048;

pub struct Packet {
    pub sequence: u16,
    pub ends_frame: bool,
    pub payload: Bytes,
}

/// A whole frame, all of whose references have been delivered.
#[derive(Debug, PartialEq)]
pub struct Frame {
    pub payloads: Vec<Bytes>,
    pub key: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct Feedback {
    pub resend: Vec<u16>,
    pub keyframe: bool,
}

#[derive(Default)]
pub struct Assembler {
    pub counts: Packets,
    /// The sequence number of the front of `waiting`.
    next: Option<u16>,
    waiting: VecDeque<Option<Packet>>,
    gaps: BTreeMap<u16, Gap>,
    frame: Vec<Bytes>,
    /// Whether everything since a keyframe's start has arrived.
    intact: bool,
    keyframe_due: Option<Instant>,
    ready: VecDeque<Frame>,
}

struct Gap {
    since: Instant,
    ask_at: Instant,
}

impl Assembler {
    pub fn handle_packet(&mut self, packet: Packet, now: Instant) {
        let sequence = packet.sequence;
        let ahead = sequence.wrapping_sub(*self.next.get_or_insert(sequence)) as i16;
        let Ok(mut index) = usize::try_from(ahead) else {
            self.counts.duplicates += 1;
            return;
        };
        if matches!(self.waiting.get(index), Some(Some(_))) {
            self.counts.duplicates += 1;
            return;
        }
        while index >= WINDOW {
            self.advance(now);
            index -= 1;
        }
        for behind in 1..=index.saturating_sub(self.waiting.len()) {
            self.gaps.insert(sequence.wrapping_sub(behind as u16), Gap { since: now, ask_at: now });
        }
        if self.waiting.len() <= index {
            self.waiting.resize_with(index + 1, || None);
        }
        let recovered = self.gaps.remove(&sequence).is_some();
        if !packet.payload.is_empty() {
            self.counts.received += 1;
            self.counts.recovered += u64::from(recovered);
            self.counts.bytes += packet.payload.len() as u64;
        }
        self.waiting[index] = Some(packet);
        self.drain(now);
    }

    pub fn poll_frame(&mut self) -> Option<Frame> {
        self.ready.pop_front()
    }

    /// When [`Self::poll_feedback`] next has something to say.
    pub fn deadline(&self) -> Option<Instant> {
        self.gaps.values().map(|gap| gap.ask_at).chain(self.keyframe_due).min()
    }

    pub fn poll_feedback(&mut self, now: Instant) -> Feedback {
        self.drain(now);
        let mut feedback = Feedback::default();
        for (sequence, gap) in self.gaps.iter_mut().filter(|(_, gap)| gap.ask_at <= now) {
            gap.ask_at = now + ASK_AGAIN;
            feedback.resend.push(*sequence);
        }
        if self.keyframe_due.is_some_and(|due| due <= now) {
            self.keyframe_due = Some(now + KEYFRAME_REQUEST_EVERY);
            feedback.keyframe = true;
        }
        feedback
    }

    fn drain(&mut self, now: Instant) {
        while let Some(next) = self.next.filter(|_| !self.waiting.is_empty()) {
            if self.gaps.get(&next).is_some_and(|gap| now < gap.since + GIVE_UP) {
                break;
            }
            self.advance(now);
        }
    }

    /// Takes the next packet in order, or gives it up as lost.
    fn advance(&mut self, now: Instant) {
        let Some(next) = self.next else { return };
        self.next = Some(next.wrapping_add(1));
        let Some(packet) = self.waiting.pop_front().flatten() else {
            self.gaps.remove(&next);
            self.counts.lost += 1;
            return self.break_off(now);
        };
        if packet.payload.is_empty() {
            return;
        }
        if starts_keyframe(&packet.payload) {
            // What came before may be part of a frame that the sender abandoned.
            self.frame.clear();
            self.intact = true;
            self.keyframe_due = None;
        }
        if !self.intact || self.frame.len() == WINDOW {
            return self.break_off(now);
        }
        self.frame.push(packet.payload);
        if packet.ends_frame {
            let payloads = std::mem::take(&mut self.frame);
            self.ready.push_back(Frame { key: starts_keyframe(&payloads[0]), payloads });
        }
    }

    fn break_off(&mut self, now: Instant) {
        self.frame.clear();
        self.intact = false;
        self.keyframe_due.get_or_insert(now);
    }
}

/// A sequence parameter set, alone or first in a STAP-A (RFC 6184 §5.7.1).
fn starts_keyframe(payload: &[u8]) -> bool {
    let kind = |at: usize| payload.get(at).map(|header| header & 0x1f);
    kind(0) == Some(7) || (kind(0) == Some(24) && kind(3) == Some(7))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    const KEY: u8 = 7;
    const DELTA: u8 = 1;

    fn packet(sequence: u16, kind: u8, ends_frame: bool) -> Packet {
        let [high, low] = sequence.to_be_bytes();
        Packet { sequence, ends_frame, payload: vec![kind, high, low].into() }
    }

    fn keys(assembler: &mut Assembler) -> Vec<bool> {
        std::iter::from_fn(|| assembler.poll_frame()).map(|frame| frame.key).collect()
    }

    #[test]
    fn a_gap_is_asked_for_at_once_and_no_more_when_filled() {
        let (mut assembler, now) = (Assembler::default(), Instant::now());
        assembler.handle_packet(packet(65535, KEY, false), now);
        assembler.handle_packet(packet(1, DELTA, true), now);
        assert_eq!(assembler.poll_feedback(now).resend, [0]);
        assert_eq!(assembler.deadline(), Some(now + ASK_AGAIN));
        assert_eq!(assembler.poll_frame(), None);
        assembler.handle_packet(packet(0, DELTA, false), now);
        assert_eq!(keys(&mut assembler), [true]);
        assert_eq!((assembler.deadline(), assembler.counts.recovered), (None, 1));
    }

    #[test]
    fn after_a_lost_packet_nothing_is_shown_until_a_keyframe() {
        let (mut assembler, now) = (Assembler::default(), Instant::now());
        assembler.handle_packet(packet(1, KEY, true), now);
        assembler.handle_packet(packet(3, DELTA, true), now);
        let later = now + GIVE_UP;
        assert_eq!(assembler.poll_feedback(later), Feedback { resend: vec![], keyframe: true });
        for (sequence, kind) in [(4, DELTA), (5, KEY), (6, DELTA)] {
            assembler.handle_packet(packet(sequence, kind, true), later);
        }
        assert_eq!(keys(&mut assembler), [true, true, false]);
        assert_eq!((assembler.deadline(), assembler.counts.lost), (None, 1));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn reordered_and_repeated_packets_give_the_frames_that_were_sent(
            first in 65_400..=u16::MAX,
            delays in vec((0..40u16, proptest::option::of(0..40u16)), 3..300),
        ) {
            let (mut assembler, now) = (Assembler::default(), Instant::now());
            let sent = |index: u16| {
                let kind = if index == 0 { KEY } else { DELTA };
                packet(first.wrapping_add(index), kind, index % 3 == 2)
            };
            let mut arrivals = vec![(0, 0)];
            for (index, (delay, repeat)) in (1..).zip(&delays) {
                arrivals.extend([Some(*delay), *repeat].iter().flatten().map(|d| (index + d, index)));
            }
            arrivals.sort_unstable();
            arrivals.iter().for_each(|(_, index)| assembler.handle_packet(sent(*index), now));

            let count = delays.len() as u16 + 1;
            let frames = std::iter::from_fn(|| assembler.poll_frame());
            let got: Vec<_> = frames.flat_map(|frame| frame.payloads).collect();
            let whole: Vec<_> = (0..count - count % 3).map(|index| sent(index).payload).collect();
            prop_assert_eq!(got, whole);
            prop_assert_eq!(assembler.counts.received, u64::from(count));
            prop_assert_eq!(assembler.counts.duplicates, arrivals.len() as u64 - u64::from(count));
        }

        #[test]
        fn arbitrary_packets_keep_the_buffers_bounded(packets in vec(any::<(u16, u8, bool)>(), 0..12)) {
            let (mut assembler, now) = (Assembler::default(), Instant::now());
            for (sequence, kind, ends_frame) in packets {
                assembler.handle_packet(packet(sequence, kind, ends_frame), now);
                prop_assert!(assembler.waiting.len() <= WINDOW);
                let holes = assembler.waiting.iter().filter(|slot| slot.is_none()).count();
                prop_assert_eq!(assembler.gaps.len(), holes);
            }
        }
    }
}
