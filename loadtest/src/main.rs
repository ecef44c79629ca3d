//! `deskside-load`: real WebRTC viewers against a Deskside server.
//!
//! It is built on the `rtc` crate and shares only wire types with the server, so a second stack
//! checks the first. [`run`] starts each [`viewer`]; those that decode read the [`timecode`] drawn
//! in the agent's browser; their [`stats`] become the [`report`]. It can also [`publish`].

mod options;
mod peer;
mod publish;
mod report;
mod run;
mod server;
mod stamp;
mod stats;
mod steady;
mod timecode;
mod viewer;

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use tokio_util::sync::CancellationToken;

use crate::options::{Command, Options};

const VIEWERS_FAILED: u8 = 1;
/// The same as for a mistyped flag.
const COULD_NOT_START: u8 = 2;
const INTERRUPTED: u8 = 130;

fn main() -> ExitCode {
    let code = load(&Options::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        COULD_NOT_START
    });
    code.into()
}

fn load(options: &Options) -> Result<u8> {
    let (runtime, interrupt) = (tokio::runtime::Runtime::new()?, CancellationToken::new());
    if let Some(Command::Publish(publish)) = &options.command {
        runtime.spawn(stop_on_signal(interrupt.clone()));
        return runtime.block_on(publish::run(publish, &interrupt)).map(|()| 0);
    }
    let target = options.target()?;
    runtime.spawn(stop_on_signal(interrupt.clone()));
    let report = runtime.block_on(run::run(options, target, interrupt))?;
    let text =
        if options.json { serde_json::to_string_pretty(&report)? } else { report.to_string() };
    writeln!(std::io::stdout(), "{text}").context("cannot print the report")?;
    for failure in &report.failures {
        let (failed, all) = (failure.viewers, report.all.viewers);
        eprintln!("error: {failed} of {all} viewers failed: {}", failure.reason);
    }
    Ok(match (report.failures.is_empty(), report.interrupted) {
        (false, _) => VIEWERS_FAILED,
        (true, true) => INTERRUPTED,
        (true, false) => 0,
    })
}

/// The first signal ends the run with a report, and the second at once.
async fn stop_on_signal(interrupt: CancellationToken) -> std::io::Result<()> {
    signal().await?;
    interrupt.cancel();
    signal().await?;
    std::process::exit(INTERRUPTED.into())
}

async fn signal() -> std::io::Result<()> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let mut terminate = signal(SignalKind::terminate())?;
        tokio::select! {
            result = tokio::signal::ctrl_c() => result,
            _ = terminate.recv() => Ok(()),
        }
    }
    #[cfg(not(unix))]
    tokio::signal::ctrl_c().await
}

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
