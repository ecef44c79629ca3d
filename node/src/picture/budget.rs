//! A layer's bitrate ceiling, as a leaky bucket: it bounds the average and lets bursts through.

use std::time::{Duration, Instant};

/// How far a layer may run ahead of its ceiling before pictures wait.
pub const BURST: Duration = Duration::from_secs(3);
/// Up to here quality is untouched, so that one keyframe does not blur what follows it.
const FREE: Duration = Duration::from_millis(1500);
/// What a full bucket adds to the quantiser: about a quarter of the bytes.
const MAX_PENALTY: u8 = 12;

pub struct Budget {
    bytes_per_second: f64,
    /// When all that was sent would have left at the ceiling's rate.
    clear_at: Instant,
}

impl Budget {
    pub fn new(ceiling_kbps: u32, now: Instant) -> Self {
        Self { bytes_per_second: f64::from(ceiling_kbps) * 125.0, clear_at: now }
    }

    pub fn spend(&mut self, bytes: usize, now: Instant) {
        let cost = Duration::from_secs_f64(bytes as f64 / self.bytes_per_second);
        self.clear_at = self.clear_at.max(now) + cost;
    }

    /// What to add to the quantiser.
    pub fn penalty(&self, now: Instant) -> u8 {
        let over = self.clear_at.saturating_duration_since(now + FREE);
        (over.div_duration_f64(BURST - FREE).min(1.0) * f64::from(MAX_PENALTY)) as u8
    }

    /// The first moment from `earliest` on at which another picture may go.
    pub fn allows_picture(&self, earliest: Instant) -> Instant {
        earliest + self.clear_at.saturating_duration_since(earliest + BURST)
    }

    /// The same for a frame that only improves the picture.
    pub fn allows_extra(&self, earliest: Instant) -> Instant {
        earliest + self.clear_at.saturating_duration_since(earliest + FREE)
    }
}
