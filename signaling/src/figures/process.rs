//! What this process uses, read at each scrape. Only Linux has these.

use std::fs::{read_dir, read_to_string};

use prometheus::core::{Collector, Desc};
use prometheus::proto::MetricFamily;
use prometheus::{Counter, IntGauge};

/// The unit of the times in `/proc`, whatever the kernel's own.
const TICKS_PER_SECOND: f64 = 100.0;

type Reading = fn() -> Option<i64>;

pub struct Process {
    gauges: Vec<(IntGauge, Reading)>,
    cpu: Counter,
}

impl Process {
    pub fn new() -> prometheus::Result<Self> {
        let gauge = |name, help, read: Reading| {
            IntGauge::new(format!("deskside_process_{name}"), help).map(|gauge| (gauge, read))
        };
        let gauges = vec![
            gauge("resident_bytes", "Memory in use.", || Some(field("status", "VmRSS:")? << 10))?,
            gauge("threads", "Threads.", || field("status", "Threads:"))?,
            gauge("open_files", "Open files and sockets.", open_files)?,
            gauge("max_files", "The limit on those.", || field("limits", "Max open files"))?,
        ];
        Ok(Self { gauges, cpu: cpu_counter()? })
    }
}

impl Collector for Process {
    fn desc(&self) -> Vec<&Desc> {
        self.gauges.iter().flat_map(|(gauge, _)| gauge.desc()).chain(self.cpu.desc()).collect()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let mut families = Vec::new();
        for (gauge, read) in &self.gauges {
            if let Some(value) = read() {
                gauge.set(value);
                families.extend(gauge.collect());
            }
        }
        // A counter cannot be set, and two scrapes at once would both add to a shared one.
        if let (Some(seconds), Ok(cpu)) = (cpu_seconds(), cpu_counter()) {
            cpu.inc_by(seconds);
            families.extend(cpu.collect());
        }
        families
    }
}

fn cpu_counter() -> prometheus::Result<Counter> {
    Counter::new("deskside_process_cpu_seconds_total", "CPU time, without that of browsers.")
}

/// The first number on the line that starts with `name`.
fn field(file: &str, name: &str) -> Option<i64> {
    let text = read_to_string(format!("/proc/self/{file}")).ok()?;
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

fn open_files() -> Option<i64> {
    // Less the one that lists them.
    Some(read_dir("/proc/self/fd").ok()?.count() as i64 - 1)
}

fn cpu_seconds() -> Option<f64> {
    let stat = read_to_string("/proc/self/stat").ok()?;
    // The program's name, in brackets, may hold spaces. User and system time are fields 14 and 15.
    let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    times.map(|ticks| Some(ticks.parse::<f64>().ok()? / TICKS_PER_SECOND)).sum()
}
