//! Judges a viewer's link from its receiver reports.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use deskside_protocol::Health;

/// Long enough to span several reports and to even out a keyframe.
const WINDOW: Duration = Duration::from_millis(2500);
/// Some players report only every five seconds.
const REPORT_LIFE: Duration = Duration::from_secs(8);
/// Less is taken for noise, which resends repair and a lower layer would not.
const FULL_AT_LOSS: f64 = 0.12;
/// On a still page one packet is a large share.
const FULL_AT_PACKETS: u32 = 6;
const FULL_AT_QUEUE: Duration = Duration::from_millis(400);

/// The counters of a receiver report (RFC 3550, section 6.4.1).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Report {
    pub highest_sequence: u32,
    /// 24 bits, signed: duplicates count against it.
    pub lost: u32,
    pub round_trip: Option<Duration>,
}

impl Report {
    fn lost_since(&self, earlier: &Self) -> u32 {
        let change = (self.lost.wrapping_sub(earlier.lost) << 8).cast_signed() >> 8;
        change.max(0).cast_unsigned().min(self.expected_since(earlier))
    }

    fn expected_since(&self, earlier: &Self) -> u32 {
        let change = self.highest_sequence.wrapping_sub(earlier.highest_sequence);
        change.cast_signed().max(0).cast_unsigned()
    }
}

#[derive(Debug, Default)]
pub struct Estimator {
    /// Only one report a tick is kept, however many come.
    heard: Option<(Instant, Report)>,
    reports: Window<Report>,
    sent: Window<u64>,
    shortest_round_trip: Option<Duration>,
}

impl Estimator {
    pub fn hear(&mut self, report: Report, now: Instant) {
        self.heard = Some((now, report));
        self.shortest_round_trip =
            self.shortest_round_trip.into_iter().chain(report.round_trip).min();
    }

    /// Call about once a second. Returns how many packets the latest report adds to the lost.
    pub fn take_report(&mut self) -> u32 {
        let Some((at, report)) = self.heard.take() else { return 0 };
        let last = self.reports.0.back().map(|&(_, last)| last);
        self.reports.push(report, at);
        last.map_or(0, |last| report.lost_since(&last))
    }

    pub fn forget_round_trip(&mut self) {
        self.shortest_round_trip = None;
    }

    /// How far the latest round trip is above the shortest.
    pub fn queue(&self) -> Option<Duration> {
        Some(self.reports.0.back()?.1.round_trip?.saturating_sub(self.shortest_round_trip?))
    }

    /// `sent` is all the video so far, in bytes. Call about once a second.
    pub fn health(&mut self, sent: u64, now: Instant) -> Health {
        self.sent.push(sent, now);
        let needed = self.sent.ends().map_or(0.0, |(first, last, span)| {
            (last - first) as f64 * 8.0 / 1000.0 / span.as_secs_f64()
        });
        let latest = self.reports.0.back().filter(|(at, _)| now < *at + REPORT_LIFE);
        let share = latest.and_then(|_| self.share_carried());
        Health {
            backlog_frames: 0,
            round_trip: latest.and_then(|(_, report)| report.round_trip),
            needed_kbps: needed.ceil() as u32,
            estimate_kbps: share.map(|share| (needed * share) as u32),
        }
    }

    /// How much of its video a full link carries: the rest is dropped, or lengthens a queue.
    fn share_carried(&self) -> Option<f64> {
        let (first, last, span) = self.reports.ends()?;
        let lost = last.lost_since(&first);
        let loss = f64::from(lost) / f64::from(last.expected_since(&first).max(1));
        let longer_than = |earlier: Option<Duration>| {
            last.round_trip.zip(earlier).map_or(Duration::ZERO, |(a, b)| a.saturating_sub(b))
        };
        let growth = longer_than(first.round_trip);
        let dropping = loss >= FULL_AT_LOSS && lost >= FULL_AT_PACKETS;
        let queueing = longer_than(self.shortest_round_trip) >= FULL_AT_QUEUE && !growth.is_zero();
        (dropping || queueing).then(|| (1.0 - loss) * span.div_duration_f64(span + growth))
    }
}

/// The fewest recent samples that cover [`WINDOW`].
#[derive(Debug)]
struct Window<T>(VecDeque<(Instant, T)>);

impl<T> Default for Window<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T: Copy> Window<T> {
    fn push(&mut self, sample: T, now: Instant) {
        self.0.push_back((now, sample));
        while self.0.get(1).is_some_and(|&(at, _)| at + WINDOW <= now) {
            self.0.pop_front();
        }
    }

    fn ends(&self) -> Option<(T, T, Duration)> {
        let (&(start, first), &(end, last)) = self.0.front().zip(self.0.back())?;
        (end > start).then(|| (first, last, end - start))
    }
}
