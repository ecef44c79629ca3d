//! Spreads out large frames, but only for a link that has been seen to drop them.

use std::time::{Duration, Instant};

/// In bytes a second: 8, 1 and 32 Mbit/s.
const FIRST_RATE: f64 = 1_000_000.0;
const MIN_RATE: f64 = 125_000.0;
const MAX_RATE: f64 = 4_000_000.0;
/// This much leaves at once, so the frame that answers a click or a key does not wait.
const BURST_BYTES: f64 = 12_000.0;
/// Slower than this, the link needs a lower layer, and a queue here would only hide that.
const MAX_HOLD: Duration = Duration::from_millis(500);
/// One overflow is reported in several parts.
const SLOW_EVERY: Duration = Duration::from_secs(1);
const QUICKEN_EVERY: Duration = Duration::from_secs(60);
/// Paced packets leave a few to a system call.
const STEP: Duration = Duration::from_millis(4);

#[derive(Debug, Default)]
pub struct Pacer(Option<Pace>);

#[derive(Debug)]
struct Pace {
    rate: f64,
    changed: Instant,
    /// The rate that gets all waiting packets out within [`MAX_HOLD`].
    hurry: f64,
    allowance: f64,
    counted: Instant,
}

impl Pacer {
    /// Much of one frame was lost, as when a burst overflows a router's queue.
    pub fn overflowed(&mut self, now: Instant) {
        match &mut self.0 {
            None => {
                let (rate, allowance) = (FIRST_RATE, BURST_BYTES);
                self.0 = Some(Pace { rate, changed: now, hurry: 0.0, allowance, counted: now });
            }
            Some(pace) if now >= pace.changed + SLOW_EVERY => {
                (pace.rate, pace.changed) = ((pace.rate / 2.0).max(MIN_RATE), now);
            }
            Some(_) => {}
        }
    }

    /// Call for each new frame, with all the bytes that wait and whether they are only its own.
    pub fn expect(&mut self, waiting_bytes: usize, alone: bool, now: Instant) {
        self.refill(now);
        let Some(pace) = &mut self.0 else { return };
        let hurry = waiting_bytes as f64 / MAX_HOLD.as_secs_f64();
        pace.hurry = if alone { hurry } else { pace.hurry.max(hurry) };
        if now >= pace.changed + QUICKEN_EVERY {
            (pace.rate, pace.changed) = (pace.rate * 2.0, now);
            self.0.take_if(|pace| pace.rate > MAX_RATE);
        }
    }

    pub fn refill(&mut self, now: Instant) {
        let Some(pace) = &mut self.0 else { return };
        let rate = pace.rate.max(pace.hurry);
        let earned = rate * now.saturating_duration_since(pace.counted).as_secs_f64();
        let most = BURST_BYTES.max(2.0 * rate * STEP.as_secs_f64());
        (pace.allowance, pace.counted) = ((pace.allowance + earned).min(most), now);
    }

    pub fn is_open(&self) -> bool {
        self.0.as_ref().is_none_or(|pace| pace.allowance > 0.0)
    }

    pub fn spend(&mut self, bytes: usize) {
        if let Some(pace) = &mut self.0 {
            pace.allowance -= bytes as f64;
        }
    }

    /// When to try again, if it is not open.
    pub fn retry_at(now: Instant) -> Instant {
        now + STEP
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How long a frame takes to leave.
    fn send(pacer: &mut Pacer, kilobytes: usize, now: &mut Instant) -> Duration {
        *now += Duration::from_secs(1);
        let start = *now;
        pacer.expect(kilobytes * 1000, true, start);
        for _ in 0..kilobytes {
            while !pacer.is_open() {
                *now = Pacer::retry_at(*now);
                pacer.refill(*now);
            }
            pacer.spend(1000);
        }
        *now - start
    }

    #[test]
    fn only_overflows_slow_it_and_never_a_small_frame_nor_any_beyond_the_longest_hold() {
        let (mut pacer, mut now) = (Pacer::default(), Instant::now());
        assert_eq!(send(&mut pacer, 500, &mut now), Duration::ZERO);
        for millis in [40, 80, 156, 312, 312] {
            pacer.overflowed(now);
            pacer.overflowed(now);
            assert_eq!(send(&mut pacer, 12, &mut now), Duration::ZERO);
            assert!(send(&mut pacer, 50, &mut now).as_millis().abs_diff(millis) <= 12, "{millis}");
            assert!(send(&mut pacer, 900, &mut now) <= MAX_HOLD);
        }
        let still_paced = (0..400).filter(|_| !send(&mut pacer, 100, &mut now).is_zero()).count();
        assert!(still_paced > 200 && pacer.0.is_none());
    }
}
