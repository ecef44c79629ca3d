//! Paces one tab's screencast. The browser sends a frame only once the last is acknowledged, so
//! holding back the acknowledgement spares it from making frames that nobody would encode.

use std::time::{Duration, Instant};

/// Quiet after which the picture is taken once more: an older browser drops the last frame of a
/// burst, and a resized page may send none.
const SETTLE: Duration = Duration::from_millis(250);
const RETRY: Duration = Duration::from_secs(1);
/// A tab refuses to start for the moment in which one document replaces another.
const RETRY_REFUSED: Duration = Duration::from_millis(50);

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    Acknowledge(i64),
    /// Start the screencast afresh, which always yields a frame.
    Start,
}

pub struct Screencast {
    interval: Duration,
    /// When the encoder can next take a picture.
    slot: Instant,
    /// How long the browser takes from an acknowledgement to the next frame of a burst.
    lead: Duration,
    acknowledged: Option<Instant>,
    held: Option<(Instant, i64)>,
    start_at: Option<Instant>,
    /// Since when a started screencast has owed its first frame.
    owed_since: Option<Instant>,
    /// Whether the last start was refused. A frame from before it may still come.
    is_refused: bool,
}

impl Screencast {
    pub fn new(fps: u32, now: Instant) -> Self {
        Self {
            interval: Duration::from_secs(1) / fps.max(1),
            slot: now,
            lead: Duration::ZERO,
            acknowledged: None,
            held: None,
            start_at: Some(now),
            owed_since: None,
            is_refused: false,
        }
    }

    /// A frame came. `changed` is false if it equals the one before.
    pub fn frame(&mut self, id: i64, changed: bool, now: Instant) {
        if self.is_refused {
            return;
        }
        if self.owed_since.take().is_some() {
            self.start_at = None;
        }
        let waited = self.acknowledged.take().map(|at| now.saturating_duration_since(at));
        if !changed {
            self.held = Some((now, id));
            return;
        }
        if let Some(waited) = waited.filter(|waited| *waited < self.interval / 2) {
            self.lead = (self.lead * 3 + waited) / 4;
        }
        // The next frame should arrive as the encoder's slot opens: sooner and it would go stale.
        self.slot = self.slot.max(now).min(now + self.interval / 2) + self.interval;
        self.held = Some((self.slot - self.lead, id));
        self.start_at = Some(self.slot + SETTLE);
    }

    pub fn refused(&mut self, now: Instant) {
        self.is_refused = true;
        let owed_for = now.saturating_duration_since(*self.owed_since.get_or_insert(now));
        self.start_at = Some(now + owed_for.clamp(RETRY_REFUSED, RETRY));
    }

    pub fn resized(&mut self, now: Instant) {
        self.start_at = Some(self.start_at.map_or(now + SETTLE, |at| at.min(now + SETTLE)));
    }

    pub fn poll(&mut self, now: Instant) -> Option<Step> {
        if let Some((_, id)) = self.held.take_if(|(at, _)| *at <= now) {
            self.acknowledged = Some(now);
            return Some(Step::Acknowledge(id));
        }
        self.start_at.take_if(|at| *at <= now)?;
        self.start_at = Some(now + RETRY);
        self.owed_since.get_or_insert(now);
        (self.held, self.acknowledged, self.is_refused) = (None, None, false);
        Some(Step::Start)
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.held.map(|(at, _)| at).into_iter().chain(self.start_at).min()
    }

    /// How long a first frame has been owed.
    pub fn overdue(&self, now: Instant) -> Duration {
        self.owed_since.map_or(Duration::ZERO, |since| now.saturating_duration_since(since))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn ms(n: u64) -> Duration {
        Duration::from_millis(n)
    }

    fn started() -> (Screencast, Instant) {
        let now = Instant::now();
        let mut cast = Screencast::new(8, now);
        assert_eq!(cast.poll(now), Some(Step::Start));
        (cast, now)
    }

    #[test]
    fn a_burst_arrives_at_the_wanted_rate_however_slow_the_browser() {
        for making in [ms(1), ms(15), ms(50)] {
            let (mut cast, began) = started();
            let mut now = began;
            for id in 0..80 {
                cast.frame(id, true, now);
                now = cast.deadline().unwrap();
                assert_eq!(cast.poll(now), Some(Step::Acknowledge(id)));
                now += making;
            }
            assert!((ms(10_000)..ms(10_300)).contains(&(now - began)), "{:?}", now - began);
        }
    }

    #[test]
    fn a_still_page_is_taken_once_more_and_then_left_alone() {
        let (mut cast, now) = started();
        cast.frame(1, true, now);
        assert_eq!(cast.poll(now + ms(125)), Some(Step::Acknowledge(1)));
        assert_eq!(cast.poll(now + ms(375)), Some(Step::Start));
        cast.frame(2, false, now + ms(400));
        assert_eq!(cast.poll(now + ms(400)), Some(Step::Acknowledge(2)));
        assert_eq!(cast.deadline(), None);
    }

    #[test]
    fn a_refused_start_is_made_again_though_an_older_frame_comes_late() {
        for frame_comes_first in [true, false] {
            let (mut cast, now) = started();
            if frame_comes_first {
                cast.frame(1, false, now);
                assert_eq!(cast.poll(now), Some(Step::Acknowledge(1)));
            }
            cast.refused(now);
            if !frame_comes_first {
                cast.frame(1, false, now);
            }
            assert_eq!(cast.poll(now + RETRY_REFUSED), Some(Step::Start));
        }
    }

    #[test]
    fn a_screencast_that_yields_nothing_is_started_again() {
        let (mut cast, now) = started();
        assert_eq!(cast.poll(now + ms(999)), None);
        assert_eq!(cast.poll(now + ms(1000)), Some(Step::Start));
        assert_eq!(cast.overdue(now + ms(1500)), ms(1500));
    }
}
