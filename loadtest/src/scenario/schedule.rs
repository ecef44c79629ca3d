//! How many visitors of each kind there are at each moment. No I/O.

use std::fmt;

use super::file::{Shape, Stage};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Who {
    Viewer,
    TakeOver,
    Terminal,
    AgentClient,
}

impl Who {
    pub const ALL: [Self; 4] = [Self::Viewer, Self::TakeOver, Self::Terminal, Self::AgentClient];

    /// As a stage names it.
    pub fn key(self) -> &'static str {
        ["viewers", "take_overs", "terminals", "agent_clients"][self as usize]
    }
}

/// A count for each of [`Who::ALL`].
#[derive(Clone, Copy, Default)]
pub struct Level(pub [u32; 4]);

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = Who::ALL.into_iter().zip(self.0).filter(|(_, count)| *count > 0);
        let counts: Vec<_> = counts.map(|(who, count)| format!("{} {count}", who.key())).collect();
        if counts.is_empty() { f.write_str("nobody") } else { f.write_str(&counts.join(", ")) }
    }
}

/// Where each stage starts and ends.
pub struct Schedule(Vec<(Level, Level)>);

impl Schedule {
    pub fn new(stages: &[Stage]) -> Self {
        let mut base = Level::default();
        let ends = stages.iter().map(|stage| {
            let to = Level(Who::ALL.map(|who| stage.count(who).unwrap_or(base.0[who as usize])));
            let from = if stage.shape == Shape::Ramp { base } else { to };
            if stage.shape != Shape::Spike {
                base = to;
            }
            (from, to)
        });
        Self(ends.collect())
    }

    /// `share` is how much of the stage has passed, from 0 to 1.
    pub fn level(&self, stage: usize, share: f64) -> Level {
        let (from, to) = self.0[stage];
        Level(std::array::from_fn(|index| {
            let (from, to) = (f64::from(from.0[index]), f64::from(to.0[index]));
            (from + (to - from) * share.min(1.0)).round() as u32
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::super::Scenario;
    use super::*;

    #[test]
    fn a_ramp_climbs_a_spike_falls_back_and_what_is_left_out_stays() {
        let text = r#"stage = [
            { shape = "ramp", seconds = 9, viewers = 10, terminals = 2 },
            { shape = "spike", seconds = 9, viewers = 100 },
            { shape = "soak", seconds = 9 },
            { shape = "ramp", seconds = 9, viewers = 0 },
        ]"#;
        let schedule = Schedule::new(&Scenario::parse(text.as_bytes()).unwrap().stages);
        let moments = [(0, 0.0), (0, 0.5), (1, 0.0), (2, 0.0), (3, 0.5), (3, 1.2)];
        let levels = moments.map(|(stage, share)| schedule.level(stage, share).0);
        assert_eq!(levels.map(|level| level[0]), [0, 5, 100, 10, 5, 0]);
        assert_eq!(levels.map(|level| level[2]), [0, 1, 2, 2, 2, 2]);
    }
}
