//! Tells an agent what a person who looks at its computer reads.

use deskside_protocol::containers::{Container, WORKSPACE, Workspace};
use deskside_protocol::profile::Isolation;
use deskside_protocol::request::Actor;
use deskside_protocol::tools::call::{Answer, Call};
use serde_json::{Value, json};

use super::Computer;
use crate::platform;

pub async fn answer(computer: &Computer, call: &Call) -> Answer {
    let Computer { config, agent, .. } = computer;
    let row = |label: &str, value: &str| json!({ "label": label, "value": value });
    let marked = |mut row: Value, mark: &str| {
        row[mark] = true.into();
        row
    };
    let mut rows = vec![
        row("Where", &platform::host_name().unwrap_or_else(|| std::env::consts::OS.into())),
        marked(row("Folder", &config.file_root(*agent).to_string_lossy()), "path"),
    ];
    let container = crate::container::read(config, *agent).ok().flatten();
    if let Some(Container { workspace, stops_at, .. }) = &container {
        let whence = |it: &Workspace| format!("~/{WORKSPACE}, {}, from {}", it.mode, it.folder);
        rows.extend(workspace.as_ref().map(|it| row("Workspace", &whence(it))));
        rows.extend(stops_at.as_ref().map(|at| row("Stops at", at)));
    }
    rows.extend(call.arguments["reaches"].as_str().map(|reaches| row("Reaches", reaches)));
    rows.push(match config.sandbox.isolation() {
        Isolation::Full if container.is_some() => row("Isolation", "A container of its own"),
        Isolation::Full => row("Isolation", "A sandbox of its own"),
        Isolation::Partial => row("Isolation", "Partial: its files are confined to its folder"),
        Isolation::None => {
            marked(row("Isolation", "None: it acts as you, on the whole machine"), "caution")
        }
    });
    let others: Vec<_> = (config.sandbox.presence.acting(*agent).iter())
        .filter(|it| it.who == Actor::Person)
        .map(|it| format!("The person: the {}", it.part))
        .collect();
    let others = if others.is_empty() { "Nobody else".to_owned() } else { others.join("; ") };
    rows.push(row("Acting now", &others));
    if let Some(load) = platform::load(config.data_dir.clone()).await {
        rows.extend([
            row("CPU", &format!("{}%", load.cpu_percent)),
            row("Memory", &share(load.memory_used, load.memory_total, 1 << 30)),
            row("Disk", &share(load.disk_used, load.disk_total, 1_000_000_000)),
        ]);
    }
    Answer::text(json!({ "rows": rows }).to_string())
}

fn share(used: u64, total: u64, unit: u64) -> String {
    let [used, total] = [used, total].map(|bytes| {
        let size = bytes as f64 / unit as f64;
        format!("{size:.*}", usize::from(size < 10.0))
    });
    format!("{used} of {total} GB")
}
