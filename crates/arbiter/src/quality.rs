//! Which tier a viewer is sent: the one it chose, or a lower one while its connection is slow.

use std::time::{Duration, Instant};

use deskside_protocol::{Health, Quality};

const MAX_BACKLOG_FRAMES: u32 = 3;
const MAX_ROUND_TRIP: Duration = Duration::from_millis(1500);
const LOWER_AFTER: Duration = Duration::from_secs(5);
const RESTORE_AFTER: Duration = Duration::from_secs(30);
const MAX_RESTORE_AFTER: Duration = Duration::from_secs(240);
/// Reports further apart than this say nothing about the time between them.
const MAX_REPORT_GAP: Duration = Duration::from_secs(3);

/// One viewer's tier. Feed it each [`Health`] report; it needs no timer of its own.
#[derive(Debug, Clone)]
pub struct Tier {
    chosen: Quality,
    active: Quality,
    /// Since when each of backlog, round trip and estimate has been over its limit.
    over_since: [Option<Instant>; 3],
    within_since: Option<Instant>,
    last_report: Option<Instant>,
    restored_at: Option<Instant>,
    restore_after: Duration,
}

impl Tier {
    pub fn new(chosen: Quality) -> Self {
        Self {
            chosen,
            active: chosen,
            over_since: [None; 3],
            within_since: None,
            last_report: None,
            restored_at: None,
            restore_after: RESTORE_AFTER,
        }
    }

    pub fn chosen(&self) -> Quality {
        self.chosen
    }

    /// The tier to send. It never needs more bandwidth than [`Self::chosen`].
    pub fn active(&self) -> Quality {
        self.active
    }

    /// Applies the person's choice at once, and judges the connection afresh. Returns the tier to
    /// send if it changed.
    pub fn choose(&mut self, quality: Quality) -> Option<Quality> {
        let before = std::mem::replace(self, Self::new(quality));
        (before.active != quality).then_some(quality)
    }

    /// Applies one report. Returns the tier to send if it changed.
    pub fn observe(&mut self, health: Health, now: Instant) -> Option<Quality> {
        let lasted = |since: Instant| now.saturating_duration_since(since);
        if self.last_report.replace(now).is_some_and(|last| lasted(last) > MAX_REPORT_GAP) {
            self.over_since = [None; 3];
            self.within_since = None;
        }

        let over = [
            health.backlog_frames > MAX_BACKLOG_FRAMES,
            health.round_trip.is_some_and(|round_trip| round_trip > MAX_ROUND_TRIP),
            health.estimate_kbps.is_some_and(|estimate| estimate < health.needed_kbps),
        ];
        for (since, over) in self.over_since.iter_mut().zip(over) {
            *since = over.then(|| since.unwrap_or(now));
        }
        self.within_since = (!over.contains(&true)).then(|| self.within_since.unwrap_or(now));

        if self.over_since.iter().flatten().any(|&since| lasted(since) >= LOWER_AFTER) {
            let [.., link_is_full] = over;
            return self.lower(link_is_full, now);
        }
        let recovered = self.within_since.is_some_and(|since| lasted(since) >= self.restore_after);
        if recovered && self.active != self.chosen {
            self.active = self.chosen;
            self.restored_at = Some(now);
            return Some(self.active);
        }
        None
    }

    fn lower(&mut self, link_is_full: bool, now: Instant) -> Option<Quality> {
        self.active = self.active.lower()?;
        self.over_since = self.over_since.map(|since| since.map(|_| now));
        // A thin link looks healthy on a low tier, so restoring is the only test of it. Each test
        // that fails at once doubles the wait, or the picture would break up twice a minute.
        if let Some(restored_at) = self.restored_at.take() {
            let relapsed = now.saturating_duration_since(restored_at) < RESTORE_AFTER;
            self.restore_after = if relapsed && link_is_full {
                (self.restore_after * 2).min(MAX_RESTORE_AFTER)
            } else {
                RESTORE_AFTER
            };
        }
        Some(self.active)
    }
}
