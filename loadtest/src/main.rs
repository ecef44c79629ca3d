//! `deskside-load`: real WebRTC viewers against a Deskside server.
//!
//! It is built on the `rtc` crate and shares only wire types with the server, so a second stack
//! checks the first. [`run`] starts each [`viewer`]; those that decode read the [`timecode`] drawn
//! in the agent's browser; their [`stats`] become the [`report`]. It can also [`publish`], and
//! run a [`scenario`], whose nodes may be [`simulated`].

mod options;
mod peer;
mod publish;
mod report;
mod run;
mod scenario;
mod server;
mod simulated;
mod stamp;
mod stats;
mod steady;
mod strain;
mod timecode;
mod viewer;

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::options::{Command, Options, Run, Target};

/// Viewers failed, or a threshold was missed.
const FAILED: u8 = 1;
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
    allow_open_files();
    let (runtime, interrupt) = (tokio::runtime::Runtime::new()?, CancellationToken::new());
    let code = match &options.command {
        Some(Command::Publish(publish)) => {
            let publishing = async { publish::run(publish, &interrupt).await.map(|()| 0) };
            runtime.block_on(until_signalled(publishing, &interrupt))
        }
        Some(Command::Run(run)) => {
            let scenario = scenario::Scenario::read(&run.file)?;
            if run.check {
                println!("{}", scenario.summary());
                return Ok(0);
            }
            let playing = play(scenario, run, run.target()?, &interrupt);
            runtime.block_on(until_signalled(playing, &interrupt))
        }
        None => {
            let watching = watch(options, options.target()?, &interrupt);
            runtime.block_on(until_signalled(watching, &interrupt))
        }
    };
    // After a second signal, decoders may still be at work.
    runtime.shutdown_background();
    code
}

async fn watch(options: &Options, target: Target, interrupt: &CancellationToken) -> Result<u8> {
    let report = run::run(options, target, interrupt.clone()).await?;
    print(&report, options.json)?;
    report.tester.warn();
    for failure in &report.failures {
        let (failed, all) = (failure.viewers, report.all.viewers);
        eprintln!("error: {failed} of {all} viewers failed: {}", failure.reason);
    }
    Ok(exit_code(!report.failures.is_empty(), report.interrupted))
}

async fn play(
    scenario: scenario::Scenario,
    options: &Run,
    target: Target,
    interrupt: &CancellationToken,
) -> Result<u8> {
    let Some(report) = scenario::run(scenario, options, target, interrupt).await? else {
        return Ok(INTERRUPTED);
    };
    print(&report, options.json)?;
    report.tester.warn();
    let complaints = report.complaints();
    complaints.iter().for_each(|complaint| eprintln!("error: {complaint}"));
    Ok(exit_code(!complaints.is_empty(), report.interrupted))
}

fn print(report: &(impl Serialize + Display), json: bool) -> Result<()> {
    let text = if json { serde_json::to_string_pretty(report)? } else { report.to_string() };
    writeln!(std::io::stdout(), "{text}").context("cannot print the report")
}

fn exit_code(failed: bool, interrupted: bool) -> u8 {
    match (failed, interrupted) {
        (true, _) => FAILED,
        (false, true) => INTERRUPTED,
        (false, false) => 0,
    }
}

/// The usual soft limit of 1,024 would stop a run at 500 viewers.
fn allow_open_files() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = getrlimit(Resource::Nofile);
        let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    }
}

/// The first signal ends the run with a report. The second drops it, which still stops the
/// processes that it started.
async fn until_signalled(
    work: impl Future<Output = Result<u8>>,
    interrupt: &CancellationToken,
) -> Result<u8> {
    let signals = async {
        signal().await?;
        interrupt.cancel();
        signal().await
    };
    tokio::select! {
        biased;
        Ok(()) = signals => Ok(INTERRUPTED),
        code = work => code,
    }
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
