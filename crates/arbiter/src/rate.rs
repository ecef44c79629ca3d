//! At most so many acts in any minute.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_secs(60);

/// A sliding window, so that no minute holds more than the limit wherever it starts.
#[derive(Debug, Clone)]
pub struct RateLimiter {
    per_minute: usize,
    /// When each act of the last minute happened, oldest first. Never longer than the limit.
    acts: VecDeque<Instant>,
}

/// A refusal. It does not count as an act.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TooOften {
    pub retry_after: Duration,
}

impl RateLimiter {
    pub fn per_minute(limit: u32) -> Self {
        Self { per_minute: limit as usize, acts: VecDeque::new() }
    }

    /// Counts one act, unless the last minute is full.
    pub fn admit(&mut self, now: Instant) -> Result<(), TooOften> {
        while self.acts.pop_front_if(|act| *act + WINDOW <= now).is_some() {}
        if self.acts.len() >= self.per_minute {
            let oldest = self.acts.front().unwrap_or(&now);
            return Err(TooOften { retry_after: *oldest + WINDOW - now });
        }
        self.acts.push_back(now);
        Ok(())
    }

    /// Takes back the last act, which came to nothing.
    pub fn refund(&mut self) {
        self.acts.pop_back();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_minute_refuses_until_its_oldest_act_has_left() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut limiter = RateLimiter::per_minute(2);
        assert_eq!(limiter.admit(at(0)), Ok(()));
        assert_eq!(limiter.admit(at(50)), Ok(()));
        assert_eq!(limiter.admit(at(59)), Err(TooOften { retry_after: Duration::from_secs(1) }));
        assert_eq!(limiter.admit(at(60)), Ok(()));
        assert_eq!(limiter.admit(at(61)), Err(TooOften { retry_after: Duration::from_secs(49) }));
    }

    #[test]
    fn a_refunded_act_does_not_count() {
        let now = Instant::now();
        let mut limiter = RateLimiter::per_minute(1);
        assert_eq!(limiter.admit(now), Ok(()));
        limiter.refund();
        assert_eq!(limiter.admit(now), Ok(()));
        assert!(limiter.admit(now).is_err());
    }
}
