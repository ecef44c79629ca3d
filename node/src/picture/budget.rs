//! A layer's bitrate ceiling, as a leaky bucket: it bounds the average and lets bursts through.

use std::time::{Duration, Instant};

/// How far a layer may run ahead of its ceiling before pictures wait.
pub const BURST: Duration = Duration::from_secs(3);
/// Up to here quality is untouched, so that one keyframe does not blur what follows it.
const FREE: Duration = Duration::from_millis(1500);
/// What a full bucket adds to the quantiser: about a quarter of the bytes.
const MAX_PENALTY: u8 = 12;
/// Six would halve each frame. With less, a weak uplink also gets fewer of them.
const PER_HALVING: f64 = 4.0;

pub struct Budget {
    ceiling_kbps: u32,
    /// The ceiling, or less on a weak uplink.
    kbps: u32,
    /// When all that was sent would have left at the ceiling's rate.
    clear_at: Instant,
}

impl Budget {
    pub fn new(ceiling_kbps: u32, now: Instant) -> Self {
        Self { ceiling_kbps, kbps: ceiling_kbps, clear_at: now }
    }

    /// Holds the layer to its share of a weak uplink, or with `None` to its ceiling again.
    pub fn limit(&mut self, share_kbps: Option<u32>) {
        self.kbps = share_kbps.map_or(self.ceiling_kbps, |share| share.clamp(1, self.ceiling_kbps));
    }

    /// What a weak uplink adds to every quantiser, since a burst would there be a delay.
    pub fn handicap(&self) -> u8 {
        let halvings = (f64::from(self.ceiling_kbps) / f64::from(self.kbps)).log2();
        ((halvings * PER_HALVING) as u8).min(MAX_PENALTY)
    }

    pub fn spend(&mut self, bytes: usize, now: Instant) {
        let cost = Duration::from_secs_f64(bytes as f64 / 125.0 / f64::from(self.kbps));
        self.clear_at = self.clear_at.max(now) + cost;
    }

    /// What to add to the quantiser.
    pub fn penalty(&self, now: Instant) -> u8 {
        let over = self.clear_at.saturating_duration_since(now + FREE);
        let full = over.div_duration_f64(BURST - FREE).min(1.0);
        self.handicap().max((full * f64::from(MAX_PENALTY)) as u8)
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
