//! Gives one viewer one unbroken RTP stream, whatever layers and publishers it is cut from.

use std::ops::Range;
use std::time::Instant;

use crate::stream::Timing;

const TICKS_PER_MS: u32 = 90;
/// A longer step would soon read as a step back.
const MAX_STEP: u32 = 3600 * 1000 * TICKS_PER_MS;

#[derive(Debug)]
pub struct Rewriter {
    /// Extended: SRTP needs the count of wraps.
    sequence: u64,
    timestamp: u32,
    /// The last frame's own timestamp, and when it was sent.
    last: Option<(u32, Instant)>,
}

impl Rewriter {
    pub fn new(sequence: u16, timestamp: u32) -> Self {
        Self { sequence: sequence.into(), timestamp, last: None }
    }

    /// Sequence numbers for a frame's packets.
    pub fn sequences(&mut self, packets: usize) -> Range<u64> {
        let first = self.sequence;
        self.sequence += packets as u64;
        first..self.sequence
    }

    /// A frame's timestamp. Where the source's clock says nothing ours is used, which squeezes a
    /// replay to a millisecond a frame.
    pub fn timestamp(&mut self, source: u32, timing: Timing, now: Instant) -> u32 {
        if let Some((last, sent)) = self.last.replace((source, now)) {
            let mut step = source.wrapping_sub(last);
            if timing != Timing::Continues || !(1..=MAX_STEP).contains(&step) {
                let ticks = now.duration_since(sent).as_micros() * u128::from(TICKS_PER_MS) / 1000;
                step = ticks.clamp(TICKS_PER_MS.into(), MAX_STEP.into()) as u32;
            }
            self.timestamp = self.timestamp.wrapping_add(step);
        }
        self.timestamp
    }
}
