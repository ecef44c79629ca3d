//! When the machine's CPU is full, pictures give way to input and to agents: watchers' first.

use std::convert::Infallible;
use std::time::Duration;

use prometheus::IntGauge;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::{Config, platform};

const READ_EVERY: Duration = Duration::from_secs(1);
const LOWER_AFTER: Duration = Duration::from_secs(5);
const RESTORE_AFTER: Duration = Duration::from_secs(15);
/// Calm is this share of busy. The rest is room for the frames that come back.
const CALM_PERCENT: u32 = 80;
/// Below this, each frame would be sharpened before the next, which saves nothing.
const FEWEST_FPS: u32 = 3;

/// How much has given way.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Pressure {
    #[default]
    None,
    WatchersHalved,
    WatchersLeast,
    ControllersHalved,
}

impl Pressure {
    const ALL: [Self; 4] =
        [Self::None, Self::WatchersHalved, Self::WatchersLeast, Self::ControllersHalved];

    /// What becomes of a screen that somebody controls, or that is only watched.
    pub fn pace(self, is_controlled: bool) -> Pace {
        match (self, is_controlled) {
            (Self::WatchersHalved, false) | (Self::ControllersHalved, true) => Pace::Half,
            (Self::None, _) | (_, true) => Pace::Full,
            (_, false) => Pace::Least,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Pace {
    #[default]
    Full,
    Half,
    Least,
}

impl Pace {
    pub fn of(self, fps: u32) -> u32 {
        match self {
            Self::Full => fps,
            Self::Half => fps.div_ceil(2).max(FEWEST_FPS).min(fps),
            Self::Least => FEWEST_FPS.min(fps),
        }
    }
}

struct Rule {
    busy_percent: u32,
    pressure: Pressure,
    busy_since: Option<Instant>,
    calm_since: Option<Instant>,
}

impl Rule {
    fn new(busy_percent: u32) -> Self {
        Self { busy_percent, pressure: Pressure::None, busy_since: None, calm_since: None }
    }

    /// Applies one reading. Returns the pressure if it changed.
    fn observe(&mut self, cpu_percent: u32, now: Instant) -> Option<Pressure> {
        let is_calm = cpu_percent * 100 < self.busy_percent * CALM_PERCENT;
        self.busy_since =
            (cpu_percent >= self.busy_percent).then(|| self.busy_since.unwrap_or(now));
        self.calm_since = is_calm.then(|| self.calm_since.unwrap_or(now));
        let (since, wait, step) = match is_calm {
            true => (&mut self.calm_since, RESTORE_AFTER, -1),
            false => (&mut self.busy_since, LOWER_AFTER, 1),
        };
        *since.as_mut().filter(|since| now - **since >= wait)? = now;
        self.pressure = *Pressure::ALL.get((self.pressure as usize).checked_add_signed(step)?)?;
        Some(self.pressure)
    }
}

/// Keeps `pressure` up to date. Where the CPU cannot be read, there is none.
pub async fn follow(
    config: &Config,
    pressure: &watch::Sender<Pressure>,
    gauge: &IntGauge,
) -> Infallible {
    let mut rule = Rule::new(config.limits.cpu_busy_percent);
    while rule.busy_percent > 0 {
        sleep(READ_EVERY).await;
        let Some(load) = platform::load(config.data_dir.clone()).await else { continue };
        if let Some(now) = rule.observe(load.cpu_percent, Instant::now()) {
            tracing::info!(cpu = load.cpu_percent, pressure = ?now, "the frame rates change");
            gauge.set(now as i64);
            pressure.send_replace(now);
        }
    }
    std::future::pending().await
}

#[cfg(test)]
mod tests {
    use super::Pressure::{ControllersHalved, WatchersHalved, WatchersLeast};
    use super::*;

    struct Machine(Rule, Instant);

    impl Machine {
        fn new() -> Self {
            Self(Rule::new(90), Instant::now())
        }

        /// Reads once a second. Returns each change, with the seconds since the first reading.
        fn runs_at(&mut self, percent: u32, times: u64) -> Vec<(u64, Pressure)> {
            let observe = |second| {
                self.1 += READ_EVERY;
                Some((second, self.0.observe(percent, self.1)?))
            };
            (0..times).filter_map(observe).collect()
        }
    }

    #[test]
    fn a_full_cpu_takes_a_step_every_five_seconds_and_calm_gives_one_back_every_fifteen() {
        let mut machine = Machine::new();
        assert_eq!(machine.runs_at(89, 60), []);
        let steps = [(5, WatchersHalved), (10, WatchersLeast), (15, ControllersHalved)];
        assert_eq!(machine.runs_at(90, 60), steps);
        assert_eq!(machine.runs_at(72, 600), []);
        let steps = [(15, WatchersLeast), (30, WatchersHalved), (45, Pressure::None)];
        assert_eq!(machine.runs_at(71, 600), steps);
    }

    #[test]
    fn a_spike_lowers_nothing_and_a_lull_restores_nothing() {
        let mut machine = Machine::new();
        for (percent, seconds) in [(100, 5), (80, 1)].repeat(10) {
            assert_eq!(machine.runs_at(percent, seconds), []);
        }
        assert_eq!(machine.runs_at(100, 6), [(5, WatchersHalved)]);
        for (percent, seconds) in [(0, 15), (80, 1)].repeat(10) {
            assert_eq!(machine.runs_at(percent, seconds), []);
        }
    }

    #[test]
    fn the_controllers_picture_is_the_last_to_slow_and_no_rate_ever_rises() {
        let rates = |fps, is_controlled| Pressure::ALL.map(|it| it.pace(is_controlled).of(fps));
        assert_eq!(rates(15, false), [15, 8, 3, 3]);
        assert_eq!(rates(15, true), [15, 15, 15, 8]);
        assert_eq!(rates(2, false), [2; 4]);
    }
}
