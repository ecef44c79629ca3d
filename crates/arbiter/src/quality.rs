//! Which tier a viewer is sent: the one it chose, or a lower one while its connection is slow.

use std::time::{Duration, Instant};

use deskside_protocol::{Health, PerQuality, Quality};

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
    /// What each tier needed when it last filled the link, in kbit/s.
    needs: PerQuality<u32>,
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
            needs: PerQuality::default(),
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
            self.needs[self.active] = if link_is_full { health.needed_kbps } else { 0 };
            return self.lower(link_is_full, now);
        }
        let recovered = self.within_since.is_some_and(|since| lasted(since) >= self.restore_after);
        let fits = |tier: Quality| health.estimate_kbps.is_none_or(|kbps| kbps >= self.needs[tier]);
        let higher =
            Quality::ALL.into_iter().filter(|tier| (self.chosen..self.active).contains(tier));
        self.active = higher.filter(|&tier| recovered && fits(tier)).min()?;
        self.restored_at = Some(now);
        self.within_since = Some(now);
        Some(self.active)
    }

    fn lower(&mut self, link_is_full: bool, now: Instant) -> Option<Quality> {
        self.active = self.active.lower()?;
        self.over_since = self.over_since.map(|since| since.map(|_| now));
        // Some links cannot be probed, so restoring is the only test of them. Each test that fails
        // at once doubles the wait, or the picture would break up twice a minute.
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

#[cfg(test)]
mod tests {
    use Quality::{Sharp, Smooth, Steady};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const AT_THE_LIMITS: Health = Health {
        backlog_frames: 3,
        round_trip: Some(Duration::from_millis(1500)),
        needed_kbps: 800,
        estimate_kbps: Some(800),
    };
    const BACKLOG: Health = Health { backlog_frames: 4, ..AT_THE_LIMITS };
    const DISTANT: Health =
        Health { round_trip: Some(Duration::from_millis(1501)), ..AT_THE_LIMITS };
    const THIN: Health = Health { estimate_kbps: Some(799), ..AT_THE_LIMITS };

    struct Viewer(Tier, Instant);

    impl Viewer {
        fn on(quality: Quality) -> Self {
            Self(Tier::new(quality), Instant::now())
        }

        /// Reports once a second. Returns each change, with the seconds since the first report.
        fn report(&mut self, health: Health, times: u64) -> Vec<(u64, Quality)> {
            let observe = |second| {
                self.1 += Duration::from_secs(1);
                Some((second, self.0.observe(health, self.1)?))
            };
            (0..times).filter_map(observe).collect()
        }
    }

    #[test]
    fn each_signal_lowers_one_tier_every_five_seconds_and_thirty_good_ones_restore() {
        for signal in [BACKLOG, DISTANT, THIN] {
            let mut viewer = Viewer::on(Sharp);
            assert_eq!(viewer.report(AT_THE_LIMITS, 60), []);
            assert_eq!(viewer.report(signal, 60), [(5, Smooth), (10, Steady)]);
            assert_eq!(viewer.report(AT_THE_LIMITS, 60), [(30, Sharp)]);
        }
    }

    #[test]
    fn the_seconds_must_be_continuous() {
        let mut viewer = Viewer::on(Sharp);
        for health in [BACKLOG, AT_THE_LIMITS, BACKLOG, DISTANT, THIN] {
            assert_eq!(viewer.report(health, 5), []);
        }
        viewer.1 += Duration::from_secs(10);
        assert_eq!(viewer.report(THIN, 6), [(5, Smooth)]);
        assert_eq!(viewer.report(AT_THE_LIMITS, 30), []);
        assert_eq!(viewer.report(BACKLOG, 1), []);
        assert_eq!(viewer.report(AT_THE_LIMITS, 31), [(30, Sharp)]);
    }

    #[test]
    fn a_link_that_fills_again_after_each_restore_is_tried_ever_less_often() {
        let mut viewer = Viewer::on(Smooth);
        for wait in [30, 60, 120, 240, 240] {
            assert_eq!(viewer.report(THIN, 6), [(5, Steady)]);
            assert_eq!(viewer.report(AT_THE_LIMITS, wait + 1), [(wait, Smooth)]);
        }
        viewer.report(AT_THE_LIMITS, 30);
        viewer.report(THIN, 6);
        assert_eq!(viewer.report(AT_THE_LIMITS, 31), [(30, Smooth)]);
    }

    #[test]
    fn a_viewer_is_restored_only_as_far_as_its_link_is_known_to_carry() {
        let link = |needed_kbps, estimate_kbps| Health { needed_kbps, estimate_kbps, ..THIN };
        let mut viewer = Viewer::on(Sharp);
        assert_eq!(viewer.report(link(1500, Some(300)), 6), [(5, Smooth)]);
        assert_eq!(viewer.report(link(700, Some(300)), 5), [(4, Steady)]);
        assert_eq!(viewer.report(link(100, Some(300)), 600), []);
        assert_eq!(viewer.report(link(100, Some(840)), 1), [(0, Smooth)]);
        assert_eq!(viewer.report(link(700, Some(840)), 600), []);
        assert_eq!(viewer.report(link(700, None), 1), [(0, Sharp)]);
    }

    #[test]
    fn a_persons_choice_applies_at_once() {
        let mut viewer = Viewer::on(Sharp);
        viewer.report(THIN, 6);
        assert_eq!(viewer.0.choose(Sharp), Some(Sharp));
        assert_eq!(viewer.report(THIN, 6), [(5, Smooth)]);
        assert_eq!(viewer.0.choose(Smooth), None);
        assert_eq!(viewer.report(AT_THE_LIMITS, 60), []);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_change_is_earned_and_a_good_link_always_ends_on_the_choice(
            chosen in prop::sample::select(&Quality::ALL),
            spells in prop::collection::vec(
                (prop::sample::select(&[AT_THE_LIMITS, BACKLOG, DISTANT, THIN]), 1..45usize),
                0..30,
            ),
        ) {
            let mut viewer = Viewer::on(chosen);
            let mut history = Vec::new();
            for health in spells.into_iter().flat_map(|(health, times)| vec![health; times]) {
                let before = viewer.0.active();
                history.push(health);
                let held = history.iter().rev().take_while(|&&past| past == health).count() - 1;
                match viewer.report(health, 1)[..] {
                    [] => prop_assert_eq!(viewer.0.active(), before),
                    [(_, to)] if health == AT_THE_LIMITS => prop_assert!(held >= 30 && to == chosen),
                    [(_, to)] => prop_assert!(held >= 5 && Some(to) == before.lower()),
                    _ => unreachable!(),
                }
                prop_assert!(viewer.0.active() >= chosen);
                prop_assert!(health == AT_THE_LIMITS || held < 10 || viewer.0.active() == Steady);
            }
            viewer.report(AT_THE_LIMITS, 241);
            prop_assert_eq!(viewer.0.active(), chosen);
        }
    }
}
