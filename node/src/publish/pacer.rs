//! Lets packets out at the uplink's limit, or all at once if it has none.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// Timers are late by about this much, which must not cost any of the rate.
const GRACE: Duration = Duration::from_millis(3);
/// Resends do not wait here, and may hold new packets back by at most this long.
const MAX_DEBT: Duration = Duration::from_millis(500);

/// What waits here is bounded by the layers, which stop encoding while their frames are unsent.
pub struct Pacer<T> {
    waiting: VecDeque<(T, usize)>,
    clear_at: Instant,
}

impl<T> Pacer<T> {
    pub fn new(now: Instant) -> Self {
        Self { waiting: VecDeque::new(), clear_at: now }
    }

    pub fn push(&mut self, packet: T, bytes: usize) {
        self.waiting.push_back((packet, bytes));
    }

    pub fn pop(&mut self, limit_kbps: Option<u32>, now: Instant) -> Option<T> {
        if limit_kbps.is_some() && self.clear_at > now + GRACE {
            return None;
        }
        let (packet, bytes) = self.waiting.pop_front()?;
        self.charge(bytes, limit_kbps, now);
        Some(packet)
    }

    pub fn charge(&mut self, bytes: usize, limit_kbps: Option<u32>, now: Instant) {
        let Some(kbps) = limit_kbps else { return };
        let cost = Duration::from_secs_f64(bytes as f64 / 125.0 / f64::from(kbps));
        self.clear_at = (self.clear_at.max(now) + cost).min(now + MAX_DEBT);
    }

    /// When to call [`Pacer::pop`] again, if anything waits.
    pub fn ready_at(&self) -> Option<Instant> {
        (!self.waiting.is_empty()).then_some(self.clear_at)
    }
}
