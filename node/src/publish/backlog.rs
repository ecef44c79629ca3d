//! Decides when to tell the SFU how far behind a layer's sending is.

use std::time::{Duration, Instant};

const BETWEEN_REPORTS: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct BacklogReport {
    frames: u32,
    at: Option<Instant>,
}

impl BacklogReport {
    /// When to report a backlog of `frames`, or `None` if the SFU knows it.
    pub fn due(&self, frames: u32, now: Instant) -> Option<Instant> {
        (frames != self.frames).then(|| self.at.map_or(now, |at| now.max(at + BETWEEN_REPORTS)))
    }

    pub fn sent(&mut self, frames: u32, now: Instant) {
        (self.frames, self.at) = (frames, Some(now));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backlog_is_reported_when_it_changes_and_at_most_once_a_second() {
        let start = Instant::now();
        let at = |ms| start + Duration::from_millis(ms);
        let mut report = BacklogReport::default();
        assert_eq!(report.due(0, at(0)), None);
        assert_eq!(report.due(4, at(0)), Some(at(0)));
        report.sent(4, at(0));
        assert_eq!(report.due(4, at(5000)), None);
        assert_eq!(report.due(0, at(200)), Some(at(1000)));
    }
}
