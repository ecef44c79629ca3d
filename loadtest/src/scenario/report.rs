//! A scenario's figures, and whether they meet its thresholds.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::file::{Scenario, Shape};
use super::visitor::Record;
use crate::stats::{Histogram, Percentiles, Tally};
use crate::strain::Strain;

type Time = (&'static str, fn(&Tally) -> &Histogram);
type Rank = (&'static str, fn(&Percentiles) -> f64);

const TIMES: [Time; 9] = [
    ("first_frame", |tally| &tally.first_frame),
    ("glass_to_glass", |tally| &tally.glass_to_glass),
    ("delay", |tally| &tally.delay),
    ("take_over", |tally| &tally.take_over),
    ("input", |tally| &tally.input_round_trip),
    ("terminal_open", |tally| &tally.terminal_open),
    ("echo", |tally| &tally.echo),
    ("agent_call", |tally| &tally.agent_call),
    ("node_return", |tally| &tally.node_return),
];
const RANKS: [Rank; 4] =
    [("p50", |it| it.p50), ("p95", |it| it.p95), ("p99", |it| it.p99), ("max", |it| it.max)];
const COUNTS: [&str; 5] = ["failures", "freezes", "lowered", "loss_percent", "node_drops"];

pub fn check_name(name: &str) -> Result<()> {
    let times = TIMES.map(|(time, _)| time);
    let is_time = |time: &&str| RANKS.iter().any(|(rank, _)| name == format!("{time}_{rank}_ms"));
    ensure!(
        COUNTS.contains(&name) || times.iter().any(is_time),
        "no threshold is named {name}. Use one of {}, or a time such as first_frame_p95_ms: {}, \
         each with p50, p95, p99 or max",
        COUNTS.join(", "),
        times.join(", ")
    );
    Ok(())
}

#[derive(Serialize)]
pub struct Report {
    pub seconds: f64,
    pub interrupted: bool,
    pub visits: u64,
    pub frames: u64,
    pub decoded_frames: u64,
    pub times_ms: BTreeMap<&'static str, Percentiles>,
    pub counts: BTreeMap<&'static str, f64>,
    pub stages: Vec<StageReport>,
    /// How often each reason came up.
    pub failures: BTreeMap<String, u64>,
    pub thresholds: Vec<Verdict>,
    pub left_behind: Vec<String>,
    pub tester: Strain,
}

/// Of the visits that began in it.
#[derive(Serialize)]
pub struct StageReport {
    shape: Shape,
    visits: u64,
    failures: u64,
    first_frame_ms: Option<Percentiles>,
}

#[derive(Serialize)]
pub struct Verdict {
    name: String,
    limit: f64,
    /// With no samples, a threshold is missed.
    measured: Option<f64>,
    met: bool,
}

impl Report {
    /// `sum` starts as what the nodes counted.
    pub fn new(scenario: &Scenario, mut record: Record, mut sum: Tally, node_drops: u64) -> Self {
        let stages = scenario.stages.iter().enumerate().map(|(index, stage)| {
            let visited = record.stages.remove(&index).unwrap_or_default();
            sum.merge(&visited.tally);
            let (visits, failures) = (visited.visits, visited.failures);
            let first_frame_ms = visited.tally.first_frame.percentiles();
            StageReport { shape: stage.shape, visits, failures, first_frame_ms }
        });
        let stages: Vec<_> = stages.collect();
        let failures = record.failures.values().sum::<u64>() as f64;
        let loss = sum.packets.loss_percent();
        let counts = [failures, sum.freezes as f64, sum.lowered as f64, loss, node_drops as f64];
        let times = TIMES.iter().filter_map(|(name, of)| Some((*name, of(&sum).percentiles()?)));
        let mut report = Self {
            seconds: 0.0,
            interrupted: false,
            visits: stages.iter().map(|stage| stage.visits).sum(),
            frames: sum.frames,
            decoded_frames: sum.decoded,
            times_ms: times.collect(),
            counts: COUNTS.into_iter().zip(counts).collect(),
            stages,
            failures: record.failures,
            thresholds: Vec::new(),
            left_behind: Vec::new(),
            tester: Strain::default(),
        };
        let mut limits = scenario.thresholds.clone();
        limits.entry("failures".into()).or_insert(0.0);
        for (name, limit) in limits {
            let measured = report.figure(&name);
            let met = measured.is_some_and(|measured| measured <= limit);
            report.thresholds.push(Verdict { name, limit, measured, met });
        }
        report
    }

    fn figure(&self, name: &str) -> Option<f64> {
        let Some(time) = name.strip_suffix("_ms") else { return self.counts.get(name).copied() };
        let (time, rank) = time.rsplit_once('_')?;
        let (_, of) = RANKS.iter().find(|(name, _)| *name == rank)?;
        self.times_ms.get(time).map(of)
    }

    /// Why the run failed, if it did. One that was cut short need not have measured everything.
    pub fn complaints(&self) -> Vec<String> {
        let missed = self.thresholds.iter().filter(|verdict| !verdict.met);
        let missed = missed.filter_map(|Verdict { name, limit, measured, .. }| match measured {
            Some(measured) => Some(format!("{name} is {measured}, over its threshold of {limit}")),
            None if self.interrupted => None,
            None => Some(format!("{name} has a threshold, but nothing in this run measured it")),
        });
        missed.chain(self.left_behind.iter().map(|what| format!("left behind: {what}"))).collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{:16} {:>8} {:>8} {:>22}",
            "Stage", "visits", "failed", "first frame p95, ms"
        )?;
        for (stage, number) in self.stages.iter().zip(1..) {
            let name = format!("{number}. {}", stage.shape.name());
            let p95 = stage.first_frame_ms.map_or("-".into(), |it| format!("{:.1}", it.p95));
            writeln!(f, "{name:16} {:>8} {:>8} {p95:>22}", stage.visits, stage.failures)?;
        }
        write!(f, "\n{:16} {:>8}", "Time, ms", "samples")?;
        RANKS.iter().try_for_each(|(rank, _)| write!(f, " {rank:>8}"))?;
        for (name, _) in TIMES {
            let Some(time) = self.times_ms.get(name) else { continue };
            write!(f, "\n{name:16} {:>8}", time.samples)?;
            RANKS.iter().try_for_each(|(_, of)| write!(f, " {:>8.1}", of(time)))?;
        }
        writeln!(f, "\n")?;
        self.counts.iter().try_for_each(|(name, count)| writeln!(f, "{name:16} {count:>8}"))?;
        self.failures.iter().try_for_each(|(reason, count)| writeln!(f, "  {count} × {reason}"))?;
        writeln!(f)?;
        for Verdict { name, limit, measured, met } in &self.thresholds {
            let measured = measured.map_or("not measured".into(), |it| it.to_string());
            let verdict = if *met { "met" } else { "MISSED" };
            writeln!(f, "{verdict:6} {name}: {measured}, at most {limit}")?;
        }
        let ending = if self.interrupted { "Interrupted after" } else { "Ran for" };
        write!(f, "\n{ending} {:.1} s.", self.seconds)
    }
}
