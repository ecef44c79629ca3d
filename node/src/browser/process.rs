//! Starts a browser with a CDP pipe. It exits by itself when the pipe closes, so even a node that
//! is killed leaves none behind.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::BrowserConfig;
use crate::launcher::{self, Launch};

const VERSION_WITHIN: Duration = Duration::from_secs(10);
const COMPLAINT_CHARS: usize = 300;

pub struct Process {
    pub child: Child,
    complaints: JoinHandle<Vec<u8>>,
    _launch: Launch,
}

impl Process {
    pub fn start(
        launch: Launch,
        arguments: Vec<OsString>,
        config: &BrowserConfig,
    ) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        let mut command = with_pipe(&launch);
        command.args(launch.lacks_shared_memory.then_some("--disable-dev-shm-usage"));
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(zone) = &config.time_zone {
            command.env("TZ", zone);
        }
        if let Some(locale) = &config.locale {
            // Linux builds take their language from here, not from `--lang`.
            command.env("LANGUAGE", locale.replace('-', "_"));
        }
        let mut child = command.spawn()?;
        let (Some(reader), Some(writer), Some(stderr)) =
            (child.stdout.take(), child.stdin.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let complaints = tokio::spawn(launcher::first_bytes(stderr));
        Ok((Self { child, complaints, _launch: launch }, reader, writer))
    }

    /// Ends a browser that did not start, and says what is known of why.
    pub async fn post_mortem(mut self) -> String {
        let status = timeout(Duration::from_secs(1), self.child.wait()).await;
        let _ = self.child.kill().await;
        let said = timeout(Duration::from_secs(1), self.complaints).await;
        let said = said.ok().and_then(Result::ok).unwrap_or_default();
        let said = String::from_utf8_lossy(&said);
        let last = (said.lines().rfind(|line| line.contains("FATAL")))
            .or_else(|| said.lines().rfind(|line| !line.trim().is_empty()));
        let mut why = match status {
            Ok(Ok(status)) => format!("it ended with {status}"),
            _ => "it did not answer on its pipe".to_owned(),
        };
        if let Some(line) = last {
            why.push_str(", saying: ");
            why.extend(line.trim().chars().take(COMPLAINT_CHARS));
        }
        why
    }
}

/// Chromium wants its pipe on descriptors 3 and 4. A shell moves them there without `unsafe`.
#[cfg(unix)]
fn with_pipe(launch: &Launch) -> Command {
    launch.command_through(&["/bin/sh", "-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null"#])
}

/// Chromium takes two handles by number here. These are the pseudo-handles that Windows resolves
/// to a process's standard input and output.
#[cfg(windows)]
fn with_pipe(launch: &Launch) -> Command {
    let mut command = launch.command_through(&[]);
    command.arg(format!("--remote-debugging-io-pipes={},{}", -10_i32 as u32, -11_i32 as u32));
    command
}

/// What the browser prints for `--version`, or nothing.
pub async fn version(program: &Path) -> String {
    // On Windows the flag opens a window instead.
    if cfg!(windows) {
        return String::new();
    }
    let mut command = launcher::command(program);
    match timeout(VERSION_WITHIN, command.arg("--version").output()).await {
        Ok(Ok(output)) => String::from_utf8_lossy(&output.stdout).into_owned(),
        _ => String::new(),
    }
}

/// Whether this process is root, going by the owner of its own entry in `/proc`.
pub fn running_as_root() -> bool {
    #[cfg(unix)]
    if let Ok(own) = std::fs::metadata("/proc/self") {
        return std::os::unix::fs::MetadataExt::uid(&own) == 0;
    }
    false
}
