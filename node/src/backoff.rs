//! Delays between attempts at something that keeps failing.

use std::time::Duration;

use tokio::time::Instant;

const FIRST: Duration = Duration::from_millis(250);
/// An attempt that lasted this long had worked, and the delays start over.
const HEALTHY: Duration = Duration::from_secs(30);

pub struct Backoff {
    longest: Duration,
    failures: u32,
    attempt_began: Instant,
}

impl Backoff {
    pub fn new(longest: Duration) -> Self {
        Self { longest, failures: 0, attempt_began: Instant::now() }
    }

    /// Doubles with each failure, and is jittered so that many nodes do not return at once.
    pub fn next_delay(&mut self) -> Duration {
        if self.attempt_began.elapsed() >= HEALTHY {
            self.failures = 0;
        }
        let ceiling = (FIRST * (1 << self.failures.min(10))).min(self.longest);
        let delay = ceiling.mul_f64(0.5 + fastrand::f64() / 2.0);
        self.failures += 1;
        self.attempt_began = Instant::now() + delay;
        delay
    }
}
