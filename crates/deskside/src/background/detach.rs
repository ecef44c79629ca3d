//! `--detach`: runs the same command again, away from the terminal, and returns once it is ready.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail};
use clap::Args;

use crate::data::{self, DataFolder};
use crate::settings::Settings;

const LOG_FILE: &str = "deskside.log";
const IN_FOREGROUND: &str = "Press Ctrl+C to stop.";

#[derive(Args, Clone, Copy)]
pub struct Launch {
    /// Run in the background, until `deskside down`. The log goes to the data folder
    #[arg(long, short)]
    detach: bool,
    /// This is the process that `--detach` started
    #[arg(long, hide = true)]
    detached: bool,
}

impl Launch {
    /// Calls `run`, in this process or in one that outlives it.
    pub fn start(self, settings: Settings, run: impl FnOnce(Settings) -> Result<()>) -> ExitCode {
        if self.detach && !self.detached {
            return crate::to_exit_code(settings, |settings| detach(&settings));
        }
        #[cfg(unix)]
        if self.detached {
            // Closing the terminal would otherwise end it.
            let _ = rustix::process::setsid();
        }
        crate::to_exit_code(settings, run)
    }
}

/// What a server prints once it is ready. The process that waits for it reads one line.
pub fn hand_over(launch: Launch, announcement: String) -> String {
    if launch.detached { serde_json::Value::from(announcement).to_string() } else { announcement }
}

fn detach(settings: &Settings) -> Result<()> {
    // This refuses a folder that is in use, before its log is touched.
    let folder = DataFolder::open(&settings.data_folder()?)?.path().to_owned();
    let log_path = folder.join(LOG_FILE);
    let _ = fs::rename(&log_path, log_path.with_extension("log.1"));
    let log = (data::private_file().append(true).open(&log_path))
        .with_context(|| format!("cannot write {}", log_path.display()))?;
    let mut child = Command::new(std::env::current_exe()?)
        .args(std::env::args_os().skip(1))
        .arg("--detached")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(log)
        .spawn()?;
    let mut line = String::new();
    BufReader::new(child.stdout.take().context("it has no output")?).read_line(&mut line)?;
    let Ok(announcement) = serde_json::from_str::<String>(&line) else {
        let status = child.wait()?;
        repeat(&log_path, |_| true);
        bail!("Deskside did not start ({status})");
    };
    repeat(&log_path, |line| line.contains("WARN") || line.contains("ERROR"));
    let in_background = format!(
        "It runs in the background as process {}, and logs to {}\n  To stop it: deskside down --data {folder:?}",
        child.id(),
        log_path.display()
    );
    // Nobody may be reading, and it runs all the same.
    let _ = writeln!(std::io::stdout(), "{}", announcement.replace(IN_FOREGROUND, &in_background));
    Ok(())
}

/// Shows lines of the log that nobody would otherwise look for.
fn repeat(log: &Path, wanted: impl Fn(&str) -> bool) {
    let log = fs::read_to_string(log).unwrap_or_default();
    log.lines().filter(|line| wanted(line)).for_each(|line| eprintln!("{line}"));
}
