//! One organization's last sixty minutes.

use std::collections::BTreeMap;

use deskside_protocol::figures::{BOUNDS_MS, Minute};

const MINUTES: u32 = 60;

#[derive(Default)]
pub struct Hour(BTreeMap<u32, Minute>);

impl Hour {
    pub fn at(&mut self, at: u32) -> &mut Minute {
        self.0.entry(at).or_insert_with(|| Minute { at, ..Minute::default() })
    }

    pub fn count_viewers(&mut self, now: u32, viewers: [u32; 3]) {
        let most = self.0.get(&now).map_or(0, |minute| minute.viewers.iter().sum());
        if viewers.iter().sum::<u32>() >= most.max(1) {
            self.at(now).viewers = viewers;
        }
    }

    pub fn read(&self, now: u32) -> Vec<Minute> {
        self.0.values().filter(|minute| is_recent(minute.at, now)).cloned().collect()
    }

    /// Drops all but the hour that ends `now`. Returns whether anything is left.
    pub fn forget_before(&mut self, now: u32) -> bool {
        self.0.retain(|&at, _| is_recent(at, now));
        !self.0.is_empty()
    }
}

/// A minute in the future is left from before the clock was set back.
fn is_recent(at: u32, now: u32) -> bool {
    now.checked_sub(at).is_some_and(|age| age < MINUTES)
}

/// Counts one time in its bucket.
pub fn count(buckets: &mut Vec<u32>, ms: u32) {
    let bucket = BOUNDS_MS.partition_point(|&bound| bound < ms);
    buckets.resize(buckets.len().max(bucket + 1), 0);
    add(&mut buckets[bucket], 1);
}

pub fn add(total: &mut u32, more: u32) {
    *total = total.saturating_add(more);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_never_holds_more_than_an_hour_however_the_clock_moves() {
        let mut hour = Hour::default();
        for now in (1000..1200).chain(1170..1180).chain(500..600) {
            hour.at(now).stalls += 1;
            assert!(hour.forget_before(now));
            assert!(hour.0.len() <= 60);
            assert_eq!(hour.read(now).last().unwrap().at, now);
        }
        assert_eq!(hour.read(599).len(), 60);
        assert!(!hour.forget_before(659));
    }

    #[test]
    fn a_minute_keeps_the_moment_with_the_most_viewers() {
        let mut hour = Hour::default();
        for (now, viewers) in [(1, [0; 3]), (2, [2, 0, 0]), (2, [1, 1, 1]), (2, [0, 2, 0])] {
            hour.count_viewers(now, viewers);
        }
        assert_eq!(hour.read(2), [Minute { at: 2, viewers: [1, 1, 1], ..Minute::default() }]);
    }

    #[test]
    fn a_bucket_holds_its_upper_bound() {
        let mut buckets = Vec::new();
        [0, 5, 6, 35].into_iter().for_each(|ms| count(&mut buckets, ms));
        assert_eq!(buckets, [2, 1, 0, 1]);
        count(&mut buckets, u32::MAX);
        assert_eq!(buckets.len(), BOUNDS_MS.len() + 1);
    }
}
