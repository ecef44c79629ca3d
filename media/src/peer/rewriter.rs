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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_mix_of_sources_leaves_as_one_stream_that_only_moves_forward(
            start in (65_000..=u16::MAX, u32::MAX - 100_000..),
            frames in prop::collection::vec(
                (
                    prop::sample::select(&[Timing::Continues, Timing::Restarts, Timing::Replayed]),
                    prop_oneof![Just(0), 1..100_000u32, any::<u32>()],
                    prop_oneof![Just(0), 0..2000u64, any::<u32>().prop_map(u64::from)],
                    1..500usize,
                ),
                1..50,
            ),
        ) {
            let mut rewriter = Rewriter::new(start.0, start.1);
            let (mut now, mut source, mut next) = (Instant::now(), 0, u64::from(start.0));
            let mut last = rewriter.timestamp(source, Timing::Restarts, now);
            for (timing, source_step, waited_ms, packets) in frames {
                now += Duration::from_millis(waited_ms);
                source = source.wrapping_add(source_step);
                prop_assert!(rewriter.sequences(packets).eq(next..next + packets as u64));
                next += packets as u64;

                let timestamp = rewriter.timestamp(source, timing, now);
                let step = timestamp.wrapping_sub(std::mem::replace(&mut last, timestamp));
                prop_assert!(step.cast_signed() > 0);
                if timing == Timing::Continues && (1..100_000).contains(&source_step) {
                    prop_assert_eq!(step, source_step);
                } else if timing != Timing::Continues && waited_ms < 2000 {
                    prop_assert_eq!(u64::from(step), waited_ms.max(1) * 90);
                }
            }
        }
    }
}
