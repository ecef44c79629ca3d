//! When a display is next read. A change goes at once, and a burst at the wanted rate.

use std::time::{Duration, Instant};

/// No event tells of every move of the pointer, so an undamaged display is asked this often. The
/// answer is also its pulse.
pub const TICK: Duration = Duration::from_millis(100);
/// Bounds the work for a program that keeps painting the same pixels.
const AFTER_REPAINT: Duration = Duration::from_millis(10);

pub struct Pace {
    gap: Duration,
    /// The next picture's turn.
    slot: Instant,
    tick: Instant,
    rested: Instant,
}

impl Pace {
    pub fn new(fps: u32, now: Instant) -> Self {
        Self { gap: Duration::from_secs(1) / fps.max(1), slot: now, tick: now, rested: now }
    }

    /// Damage may go half a turn early, just when a layer would take it. The pointer alone may
    /// not, which leaves that head start to what a click then changes.
    pub fn due(&self, damaged: bool) -> Instant {
        match damaged {
            true => self.slot.checked_sub(self.gap / 2).unwrap_or(self.slot).max(self.rested),
            false => self.slot.max(self.tick),
        }
    }

    /// Only a new picture takes a turn.
    pub fn looked(&mut self, damaged: bool, changed: bool, now: Instant) {
        self.tick = now + TICK.min(self.gap);
        if changed {
            self.slot = self.slot.max(now) + self.gap;
        } else if damaged {
            self.rested = now + AFTER_REPAINT;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn pictures_keep_to_the_rate_and_damage_after_a_quiet_spell_never_waits(
            fps in 1u32..=30,
            looks in prop::collection::vec((0u64..300, any::<bool>(), any::<bool>()), 1..200),
        ) {
            let start = Instant::now();
            let (mut pace, gap) = (Pace::new(fps, start), Duration::from_secs(1) / fps);
            let (mut now, mut pictures, mut last) = (start, 0, start);
            for (pause, damaged, changed) in looks {
                now = pace.due(damaged).max(now + Duration::from_millis(pause));
                pace.looked(damaged, changed, now);
                if changed {
                    prop_assert!(gap * pictures <= now - start + gap / 2);
                    (pictures, last) = (pictures + 1, now);
                }
                prop_assert!(pace.due(true) <= (last + gap).max(now + AFTER_REPAINT));
            }
        }
    }
}
