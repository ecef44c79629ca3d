//! What a viewer counts, and the statistics drawn from it.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use serde::Serialize;

/// Durations, counted in steps of 0.1 ms up to [`Histogram::LONGEST`], so a long run stays small.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Histogram(BTreeMap<u32, u64>);

/// Nearest-rank percentiles, in milliseconds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Percentiles {
    pub samples: u64,
    pub p50: f64,
    pub p95: f64,
    pub p99: f64,
    pub max: f64,
}

impl Histogram {
    const LONGEST: Duration = Duration::from_secs(600);

    pub fn record(&mut self, value: Duration) {
        *self.0.entry((value.min(Self::LONGEST).as_micros() / 100) as u32).or_default() += 1;
    }

    pub fn merge(&mut self, other: &Self) {
        for (step, count) in &other.0 {
            *self.0.entry(*step).or_default() += count;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn percentiles(&self) -> Option<Percentiles> {
        let samples: u64 = self.0.values().sum();
        let at = |percent: u64| {
            let (rank, mut seen) = ((samples * percent).div_ceil(100), 0);
            let (step, _) = self.0.iter().find(|(_, count)| {
                seen += **count;
                seen >= rank
            })?;
            Some(f64::from(*step) / 10.0)
        };
        Some(Percentiles { samples, p50: at(50)?, p95: at(95)?, p99: at(99)?, max: at(100)? })
    }
}

/// Counts of RTP packets, and of their payload bytes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Packets {
    /// Distinct media packets: no padding, and no second copies.
    pub received: u64,
    pub bytes: u64,
    /// Received, but only after a later one: resent or reordered.
    pub recovered: u64,
    /// Never received.
    pub lost: u64,
    pub duplicates: u64,
}

impl Packets {
    /// Adds or subtracts each count.
    pub fn combine(self, other: Self, each: fn(u64, u64) -> u64) -> Self {
        Self {
            received: each(self.received, other.received),
            bytes: each(self.bytes, other.bytes),
            recovered: each(self.recovered, other.recovered),
            lost: each(self.lost, other.lost),
            duplicates: each(self.duplicates, other.duplicates),
        }
    }

    /// Packets that did not arrive in their turn, recovered or not.
    pub fn loss_percent(self) -> f64 {
        let share = (self.recovered + self.lost) as f64 / (self.received + self.lost).max(1) as f64;
        (share * 1e5).round() / 1e3
    }
}

/// Everything that one viewer, or a group of them, has seen.
#[derive(Debug, Clone, Default)]
pub struct Tally {
    pub first_frame: Histogram,
    pub glass_to_glass: Histogram,
    pub channel_round_trip: Histogram,
    pub input_round_trip: Histogram,
    /// From asking for control until it is given.
    pub take_over: Histogram,
    pub terminal_open: Histogram,
    pub echo: Histogram,
    pub agent_call: Histogram,
    /// From a simulated node losing its link until the server answers on a new one.
    pub node_return: Histogram,
    pub packets: Packets,
    pub frames: u64,
    pub keyframes: u64,
    pub keyframe_requests: u64,
    pub decoded: u64,
    /// The last decoded picture's.
    pub size: Option<(usize, usize)>,
    pub freezes: u64,
    pub frozen: Duration,
    /// Times that the server lowered the quality.
    pub lowered: u64,
    /// Since the first frame.
    pub watched: Duration,
    /// These three serve [`crate::steady`], which reads them viewer by viewer.
    pub delay: Histogram,
    pub longest_gap: Duration,
    pub last_frame: Option<Instant>,
}

impl Tally {
    pub fn merge(&mut self, other: &Self) {
        self.first_frame.merge(&other.first_frame);
        self.glass_to_glass.merge(&other.glass_to_glass);
        self.channel_round_trip.merge(&other.channel_round_trip);
        self.input_round_trip.merge(&other.input_round_trip);
        self.take_over.merge(&other.take_over);
        self.terminal_open.merge(&other.terminal_open);
        self.echo.merge(&other.echo);
        self.agent_call.merge(&other.agent_call);
        self.node_return.merge(&other.node_return);
        self.delay.merge(&other.delay);
        self.packets = self.packets.combine(other.packets, u64::saturating_add);
        self.frames += other.frames;
        self.keyframes += other.keyframes;
        self.keyframe_requests += other.keyframe_requests;
        self.decoded += other.decoded;
        self.size = self.size.max(other.size);
        self.freezes += other.freezes;
        self.frozen += other.frozen;
        self.lowered += other.lowered;
        self.watched += other.watched;
    }
}

/// Tells which gaps between frames are freezes.
///
/// On a page known to move, this is the rule of WebRTC's `freezeCount`: three times the recent
/// average gap, and at least 150 ms more than it. Any other page may be still, and then only
/// missing heartbeats tell.
pub struct Freezes {
    moving: bool,
    first: Instant,
    last: Instant,
    recent: VecDeque<Duration>,
}

impl Freezes {
    const WINDOW: usize = 30;
    const MARGIN: Duration = Duration::from_millis(150);
    /// Two heartbeats.
    const SILENCE: Duration = Duration::from_secs(2);
    /// A joiner is sent the frames since the last keyframe in a burst, which is not the frame rate.
    const CATCH_UP: Duration = Duration::from_secs(1);

    pub fn new(first_frame: Instant, moving: bool) -> Self {
        Self { moving, first: first_frame, last: first_frame, recent: VecDeque::new() }
    }

    pub fn watched(&self, now: Instant) -> Duration {
        now - self.first
    }

    /// The time since the last frame, if it amounts to a freeze.
    pub fn frozen_for(&self, now: Instant) -> Option<Duration> {
        let limit = if self.moving && self.recent.len() >= 4 {
            let average = self.recent.iter().sum::<Duration>() / self.recent.len() as u32;
            (average * 3).max(average + Self::MARGIN).min(Self::SILENCE)
        } else {
            Self::SILENCE
        };
        Some(now - self.last).filter(|gap| *gap >= limit)
    }

    /// Notes a frame, and returns the freeze that it ends.
    pub fn frame(&mut self, now: Instant) -> Option<Duration> {
        let freeze = self.frozen_for(now);
        if self.watched(now) > Self::CATCH_UP {
            if self.recent.len() == Self::WINDOW {
                self.recent.pop_front();
            }
            self.recent.push_back(now - self.last);
        }
        self.last = now;
        freeze
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn histogram(millis: &[u64]) -> Histogram {
        let mut histogram = Histogram::default();
        millis.iter().for_each(|ms| histogram.record(Duration::from_millis(*ms)));
        histogram
    }

    fn freezes(moving: bool, gaps: &[&[u64]]) -> Vec<u128> {
        let mut now = Instant::now();
        let mut freezes = Freezes::new(now, moving);
        let found = gaps.concat().into_iter().filter_map(|gap| {
            now += Duration::from_millis(gap);
            freezes.frame(now)
        });
        found.map(|freeze| freeze.as_millis()).collect()
    }

    #[test]
    fn no_samples_give_no_percentiles() {
        assert_eq!(Histogram::default().percentiles(), None);
    }

    #[test]
    fn a_long_gap_on_a_moving_page_is_a_freeze() {
        assert_eq!(freezes(true, &[&[125; 50], &[300, 125, 500, 125]]), [500]);
    }

    #[test]
    fn a_slow_rate_after_the_burst_at_joining_is_no_freeze() {
        assert!(freezes(true, &[&[1; 40], &[500; 20]]).is_empty());
    }

    #[test]
    fn a_page_that_goes_still_freezes_only_when_heartbeats_stop() {
        assert_eq!(freezes(false, &[&[125; 50], &[1000, 1000, 2500]]), [2500]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn percentiles_match_a_sorted_list(mut millis in vec(0..5000u64, 1..300)) {
            let found = histogram(&millis).percentiles().unwrap();
            millis.sort_unstable();
            for (percent, value) in [(50, found.p50), (95, found.p95), (99, found.p99)] {
                let at_most = millis.iter().filter(|ms| **ms as f64 <= value).count();
                let below = millis.iter().filter(|ms| (**ms as f64) < value).count();
                prop_assert!(at_most * 100 >= millis.len() * percent);
                prop_assert!(below * 100 < millis.len() * percent);
            }
            prop_assert_eq!(found.max, millis[millis.len() - 1] as f64);
        }

        #[test]
        fn merging_equals_recording_together(a in vec(0..99u64, 0..50), b in vec(0..99u64, 0..50)) {
            let mut merged = histogram(&a);
            merged.merge(&histogram(&b));
            prop_assert_eq!(merged, histogram(&[a, b].concat()));
        }
    }
}
