//! Relates the page's clock to ours, which may be on another machine.

use std::time::{Duration, Instant};

/// Bounds on the page's clock minus ours, in milliseconds.
///
/// The page reads its clock between our question and its answer, so each probe gives bounds, and
/// many probes narrow them. Drift shows as a probe outside the bounds, and starts them again.
#[derive(Debug, Clone, Copy)]
pub struct PageClock {
    origin: Instant,
    low: f64,
    high: f64,
}

impl PageClock {
    pub fn new(asked: Instant, page_ms: f64, answered: Instant) -> Self {
        Self { origin: asked, low: page_ms - millis(answered - asked), high: page_ms }
    }

    pub fn refine(&mut self, asked: Instant, page_ms: f64, answered: Instant) {
        let low = self.low.max(page_ms - millis(answered - self.origin));
        let high = self.high.min(page_ms - millis(asked - self.origin));
        *self = if low <= high {
            Self { low, high, ..*self }
        } else {
            Self::new(asked, page_ms, answered)
        };
    }

    /// The most that [`Self::age`] can be wrong by, in milliseconds.
    pub fn error_ms(&self) -> f64 {
        (self.high - self.low) / 2.0
    }

    /// How long ago the page's clock showed `code`.
    pub fn age(&self, code: u32, now: Instant) -> Duration {
        let ours = millis(now.saturating_duration_since(self.origin));
        let page_ms = ours + self.low.midpoint(self.high);
        Duration::try_from_secs_f64((page_ms - f64::from(code)) / 1e3).unwrap_or_default()
    }
}

fn millis(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_clock_that_has_drifted_is_found_again() {
        let start = Instant::now();
        let at = |ms| start + Duration::from_millis(ms);
        let mut clock = PageClock::new(at(0), 1001.0, at(2));
        clock.refine(at(5000), 6051.0, at(5002));
        assert_eq!(millis(clock.age(6050, at(5100))).round(), 100.0);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_age_is_right_within_the_stated_error(
            offset in 0..10_000_000u32,
            delays in vec((0..200u32, 0..200u32), 1..20),
        ) {
            let start = Instant::now();
            let at = |ms: u32| start + Duration::from_millis(ms.into());
            let mut clock = PageClock::new(at(0), f64::from(offset + 100), at(400));
            for (index, (out, back)) in (1..).zip(&delays) {
                let asked = index * 1000;
                clock.refine(at(asked), f64::from(offset + asked + out), at(asked + out + back));
            }
            let age = millis(clock.age(offset + 30_000, at(30_500)));
            prop_assert!((age - 500.0).abs() <= clock.error_ms() + 0.01);
            let quickest = delays.iter().map(|(out, back)| out + back).min().unwrap();
            prop_assert!(clock.error_ms() <= f64::from(quickest) / 2.0 + 0.01);
        }
    }
}
