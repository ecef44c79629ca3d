//! A server in the background: `--detach`, `status` and `down`.

mod detach;
#[cfg(target_os = "linux")]
mod process;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

pub use detach::{Launch, hand_over};

use crate::data;

const ANSWER_WITHIN: Duration = Duration::from_secs(5);
/// As init scripts have it.
const NOT_RUNNING: u8 = 3;

#[derive(Subcommand)]
pub enum Command {
    /// Say whether a server runs on the data folder, and whether it is ready
    #[command(after_help = "Exits with 0 if it is ready, 1 if it is not, and 3 if none runs.")]
    Status(Flags),
    /// Stop the server that runs on the data folder, and wait until it has stopped
    Down(Flags),
}

#[derive(Args)]
pub struct Flags {
    /// The server's data folder
    #[arg(long, value_name = "DIR")]
    data: Option<String>,
    /// TOML file of settings that names that folder
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print one line of JSON instead of text
    #[arg(long)]
    json: bool,
}

struct Report {
    text: String,
    json: Value,
    code: u8,
}

pub fn run(command: Command) -> Result<ExitCode, Vec<String>> {
    let (Command::Status(flags) | Command::Down(flags)) = &command;
    let settings = crate::configure(flags.config.clone(), [("data", flags.data.clone())])?;
    let report = settings.data_folder().and_then(|folder| match command {
        Command::Status(_) => status(&folder),
        Command::Down(_) => down(&folder),
    });
    Ok(match report {
        Ok(Report { text, json, code }) => {
            let line = if flags.json { json.to_string() } else { text };
            // Nobody may be reading, and the exit code still tells.
            let _ = writeln!(std::io::stdout(), "{line}");
            code.into()
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    })
}

/// The address and the process of the server on `folder`, if one runs.
fn find(folder: &Path) -> Result<Option<(String, u32)>> {
    let unreadable = || format!("cannot read {}. Run this as its owner", folder.display());
    let Some(url) = crate::remote::announced(folder).with_context(unreadable)? else {
        return Ok(None);
    };
    Ok(Some((url, data::holder(folder).with_context(unreadable)?)))
}

fn none_runs(folder: &Path) -> String {
    format!("No server is running on the data folder {}.", folder.display())
}

fn status(folder: &Path) -> Result<Report> {
    let Some((url, pid)) = find(folder)? else {
        let json = json!({ "running": false, "ready": false });
        return Ok(Report { text: none_runs(folder), json, code: NOT_RUNNING });
    };
    let cause = why_not_ready(&url)
        .unwrap_or_else(|error| Some(format!("It does not answer: {}.", error.root_cause())));
    let state =
        cause.as_ref().map_or("and is ready.".into(), |why| format!("but is not ready. {why}"));
    let is_ready = cause.is_none();
    Ok(Report {
        text: format!("Deskside is running as process {pid}, at {url} on this machine, {state}"),
        json: json!({ "running": true, "ready": is_ready, "cause": cause, "pid": pid, "url": url }),
        code: (!is_ready).into(),
    })
}

#[tokio::main(flavor = "current_thread")]
async fn why_not_ready(url: &str) -> Result<Option<String>> {
    // The system may have no certificates to load.
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(ANSWER_WITHIN);
    let answer = client.build()?.get(url::Url::parse(url)?.join("readyz")?).send().await?;
    if answer.status().is_success() {
        return Ok(None);
    }
    let problem: Value = answer.json().await?;
    Ok(Some(problem["detail"].as_str().unwrap_or_default().to_owned()))
}

fn down(folder: &Path) -> Result<Report> {
    let Some((_, pid)) = find(folder)? else {
        return Ok(Report { text: none_runs(folder), json: json!({ "stopped": false }), code: 0 });
    };
    process::stop(pid, &folder.join(data::LOCK_FILE))?;
    let json = json!({ "stopped": true, "pid": pid });
    Ok(Report { text: format!("Deskside has stopped. It was process {pid}."), json, code: 0 })
}

#[cfg(not(target_os = "linux"))]
mod process {
    pub fn stop(pid: u32, _: &std::path::Path) -> anyhow::Result<()> {
        anyhow::bail!("only on Linux can `down` be sure of a process. Stop process {pid} yourself")
    }
}
