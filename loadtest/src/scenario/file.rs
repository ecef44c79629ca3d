//! A scenario file, and what is wrong with one.

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use deskside_protocol::Quality;
use deskside_protocol::agents::MAX_AGENTS;
use serde::{Deserialize, Serialize};

use super::report;
use super::schedule::{Schedule, Who};
use crate::options::Route;

const MAX_BYTES: u64 = 1 << 20;
const MAX_STAGES: u32 = 1000;
const WEEK: u32 = 7 * 86_400;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    #[serde(default)]
    pub fleet: Fleet,
    #[serde(default)]
    pub visits: Visits,
    #[serde(default, rename = "stage")]
    pub stages: Vec<Stage>,
    /// The most that each figure may be.
    #[serde(default)]
    pub thresholds: BTreeMap<String, f64>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fleet {
    pub simulated_nodes: u32,
    pub real_nodes: u32,
    agents: Option<u32>,
    pub kbps: u32,
    pub time_code: bool,
    pub scroll: u16,
}

impl Default for Fleet {
    fn default() -> Self {
        Self {
            simulated_nodes: 0,
            real_nodes: 0,
            agents: None,
            kbps: 300,
            time_code: true,
            scroll: 480,
        }
    }
}

impl Fleet {
    pub fn nodes(&self) -> u32 {
        self.simulated_nodes + self.real_nodes
    }

    /// The agents to make. The default fits the sessions that a server allows by default.
    pub fn agents(&self) -> u32 {
        self.agents.unwrap_or(self.nodes().min(5))
    }
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Visits {
    pub quality: Vec<Quality>,
    pub via: Route,
    pub decoders: u32,
    pub stay_seconds: u32,
    pub turn_seconds: u32,
    pub timeout_seconds: u32,
}

impl Default for Visits {
    fn default() -> Self {
        let (quality, via) = (vec![Quality::Sharp], Route::Page);
        Self { quality, via, decoders: 1, stay_seconds: 20, turn_seconds: 5, timeout_seconds: 15 }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    pub shape: Shape,
    pub seconds: u32,
    viewers: Option<u32>,
    take_overs: Option<u32>,
    terminals: Option<u32>,
    agent_clients: Option<u32>,
    #[serde(default)]
    pub reconnect: bool,
}

impl Stage {
    /// `None` keeps the number from before.
    pub fn count(&self, who: Who) -> Option<u32> {
        match who {
            Who::Viewer => self.viewers,
            Who::TakeOver => self.take_overs,
            Who::Terminal => self.terminals,
            Who::AgentClient => self.agent_clients,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    Ramp,
    Hold,
    Spike,
    Soak,
}

impl Shape {
    pub fn name(self) -> &'static str {
        ["ramp", "hold", "spike", "soak"][self as usize]
    }
}

impl Scenario {
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .with_context(|| format!("cannot read {}", path.display()))?;
        Self::parse(&bytes).with_context(|| path.display().to_string())
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        ensure!(bytes.len() as u64 <= MAX_BYTES, "it is over 1 MiB: is it the right file?");
        let text = std::str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let text = text.context("it is not UTF-8 text: save it as UTF-8")?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let scenario: Self = toml::from_str(&text).map_err(|error| located(&error, &text))?;
        scenario.check()?;
        Ok(scenario)
    }

    fn check(&self) -> Result<()> {
        let Self { fleet, visits, stages, thresholds } = self;
        within("simulated_nodes", fleet.simulated_nodes, 0..=10_000)?;
        within("real_nodes", fleet.real_nodes, 0..=64)?;
        within("kbps", fleet.kbps, 10..=10_000)?;
        if fleet.nodes() == 0 {
            ensure!(
                fleet.agents.is_none(),
                "agents need nodes: set simulated_nodes or real_nodes, or leave agents out to use \
                 the server's own agent"
            );
        } else {
            within("agents", fleet.agents(), 1..=MAX_AGENTS)?;
        }
        ensure!(!visits.quality.is_empty(), "quality is empty: name sharp, smooth or steady");
        within("decoders", visits.decoders, 0..=64)?;
        within("stay_seconds", visits.stay_seconds, 1..=WEEK)?;
        within("turn_seconds", visits.turn_seconds, 1..=300)?;
        within("timeout_seconds", visits.timeout_seconds, 2..=600)?;
        ensure!(!stages.is_empty(), "it has no [[stage]]: add one with a shape and its seconds");
        within("the number of stages", stages.len() as u32, 1..=MAX_STAGES)?;
        for (stage, number) in stages.iter().zip(1..) {
            within(&format!("stage {number}: seconds"), stage.seconds, 1..=WEEK)?;
            for who in Who::ALL {
                let name = format!("stage {number}: {}", who.key());
                within(&name, stage.count(who).unwrap_or(0), 0..=50_000)?;
            }
            ensure!(
                !stage.reconnect || fleet.simulated_nodes > 0,
                "stage {number}: only simulated nodes reconnect: set simulated_nodes under [fleet]"
            );
        }
        for (name, limit) in thresholds {
            report::check_name(name)?;
            ensure!(limit.is_finite() && *limit >= 0.0, "{name} must be a number, 0 or more");
        }
        Ok(())
    }

    /// What a run would do, in words.
    pub fn summary(&self) -> String {
        let Fleet { simulated_nodes, real_nodes, .. } = self.fleet;
        let mut lines = vec![match self.fleet.agents() {
            0 => "The server's own agent".to_owned(),
            agents => {
                format!("Nodes: {simulated_nodes} simulated, {real_nodes} real. Agents: {agents}")
            }
        }];
        let schedule = Schedule::new(&self.stages);
        for (index, stage) in self.stages.iter().enumerate() {
            let (shape, level) = (stage.shape.name(), schedule.level(index, 1.0));
            let also = if stage.reconnect { ", nodes reconnect" } else { "" };
            lines.push(format!("{}. {shape} for {} s: {level}{also}", index + 1, stage.seconds));
        }
        lines.extend(self.thresholds.iter().map(|(name, most)| format!("{name} at most {most}")));
        lines.join("\n")
    }
}

fn within(name: &str, value: u32, range: RangeInclusive<u32>) -> Result<()> {
    let (least, most) = (range.start(), range.end());
    ensure!(range.contains(&value), "{name} is {value}, and must be from {least} to {most}");
    Ok(())
}

/// Not toml's own report, which quotes the line: the wrong file could hold a token.
fn located(error: &toml::de::Error, text: &str) -> anyhow::Error {
    let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
    let index = before.matches('\n').count();
    let line = text.lines().nth(index).unwrap_or_default();
    let advice = if line.split('#').next().is_some_and(|code| !code.is_ascii()) {
        ". Type its spaces and quotes again: some only look like plain ones"
    } else {
        ""
    };
    let message =
        error.message().trim().replace("u32", "a whole number").replace("f64", "a number");
    let message =
        message.replace("u16", "a whole number up to 65535").replace("a sequence", "a list");
    anyhow!("line {}: {message}{advice}", index + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_file_is_refused_with_its_cause() {
        let stage = "[[stage]]\nshape = \"hold\"\nseconds = 1\n";
        for (text, cause) in [
            (String::new(), "no [[stage]]"),
            (format!("{stage}veiwers = 1"), "line 4: unknown field `veiwers`"),
            (format!("{stage}viewers = -1"), "expected a whole number"),
            (stage.replace("hold", "wave"), "line 2: unknown variant `wave`"),
            (stage.replace('"', "”"), "only look like plain ones"),
            (stage.replace('1', "0"), "stage 1: seconds is 0"),
            (format!("{stage}reconnect = true"), "only simulated nodes reconnect"),
            (format!("[fleet]\nagents = 2\n{stage}"), "agents need nodes"),
            (format!("{stage}[thresholds]\nfirst_frame_ms = 1"), "no threshold is named"),
            (format!("{stage}[thresholds]\nfreezes = nan"), "freezes must be a number"),
        ] {
            let error = Scenario::parse(text.as_bytes()).err().unwrap().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
