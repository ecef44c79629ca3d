//! `deskside doctor`: says what is ready for `up` with these settings, and what to change.
//!
//! It leaves nothing changed, and calls only the database and the bucket, so it cannot see a firewall.

mod desktop;
mod machine;
mod network;
mod sandbox;
mod storage;
mod tls;

use std::io::Write;

use serde::Serialize;

use crate::settings::Settings;

const LINE_CHARS: usize = 96;
/// The width of a line's status and name.
const MARGIN: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    /// It works, but less well than it could.
    Warn,
    Fail,
}

#[derive(Debug, Serialize)]
struct Check {
    name: &'static str,
    status: Status,
    found: String,
    advice: Option<String>,
}

impl Check {
    fn ok(name: &'static str, found: impl Into<String>) -> Self {
        Self { name, status: Status::Ok, found: found.into(), advice: None }
    }

    fn note(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }

    fn warn(name: &'static str, found: impl Into<String>, advice: impl Into<String>) -> Self {
        Self { status: Status::Warn, ..Self::ok(name, found).note(advice) }
    }

    fn fail(name: &'static str, found: impl Into<String>, advice: impl Into<String>) -> Self {
        Self { status: Status::Fail, ..Self::ok(name, found).note(advice) }
    }
}

#[derive(Serialize)]
struct Report {
    ready: bool,
    checks: Vec<Check>,
}

/// Prints the report, and returns whether no check failed.
#[tokio::main(flavor = "current_thread")]
pub async fn run(settings: &Settings, json: bool) -> bool {
    let media = settings.media_listen.unwrap_or(settings.listen);
    let confinement = settings.sandbox();
    let mut checks = vec![
        machine::browser(settings).await,
        sandbox::check(&confinement),
        desktop::check(settings, &confinement),
        machine::encoder(settings),
        machine::data(settings),
        storage::database(settings).await,
        network::http_port(settings.listen),
        network::media_port(media, settings.listen, &deskside_rtc_io::interfaces()),
        network::addresses(settings, media, &deskside_rtc_io::interfaces()),
        network::buffers(),
    ];
    checks.extend(storage::bucket(settings).await);
    checks.extend(tls::check(settings));
    checks.extend(network::turn(&settings.turn.urls));
    let ready = checks.iter().all(|check| check.status != Status::Fail);
    let report = Report { ready, checks };
    let text = match json {
        true => serde_json::to_string(&report).expect("a report serialises"),
        false => report.text(),
    };
    // Nobody may be reading, and the exit code still tells.
    let _ = writeln!(std::io::stdout(), "{text}");
    ready
}

/// A program that asked for JSON gets a report even when the settings cannot be read.
pub fn bad_settings(errors: &[String], json: bool) {
    if json {
        let check = |error: &String| Check::fail("settings", error, "See docs/settings.md.");
        let report = Report { ready: false, checks: errors.iter().map(check).collect() };
        let _ = writeln!(std::io::stdout(), "{}", serde_json::json!(report));
    }
}

impl Report {
    fn text(&self) -> String {
        let mut text = String::new();
        for Check { name, status, found, advice } in &self.checks {
            let status = match status {
                Status::Ok => "ok",
                Status::Warn => "warn",
                Status::Fail => "FAIL",
            };
            let mut head = format!("{status:<6}{name}");
            for line in std::iter::once(found).chain(advice).flat_map(|words| wrap(words)) {
                text += &format!("{:<MARGIN$}{line}\n", std::mem::take(&mut head));
            }
        }
        let warned = self.checks.iter().any(|check| check.status == Status::Warn);
        text + match (self.ready, warned) {
            (true, false) => "\nReady for `deskside up`.",
            (true, true) => "\nReady for `deskside up`, with the warnings above.",
            (false, _) => "\nNot ready: mend what is marked FAIL, and run this again.",
        }
    }
}

/// A `command` stays on one line, so that it can be copied.
fn wrap(words: &str) -> Vec<String> {
    let mut quoted = false;
    let mut lines = Vec::<String>::new();
    for word in words.split(|letter| {
        quoted ^= letter == '`';
        letter == ' ' && !quoted
    }) {
        match lines.last_mut() {
            Some(line) if MARGIN + line.len() + word.len() < LINE_CHARS => line.extend([" ", word]),
            _ => lines.push(word.into()),
        }
    }
    lines
}
