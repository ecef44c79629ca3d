//! A real node on the tester's machine: `deskside node`, in a temporary folder.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use deskside_protocol::NodeId;
use serde::Deserialize;
use tempfile::TempDir;
use tokio::process::{Child, Command};

const STOP_WITHIN: Duration = Duration::from_secs(15);
const LAST_LINES: usize = 5;

/// Dropping it kills the process, and then deletes the folder.
pub struct RealNode {
    program: PathBuf,
    child: Option<Child>,
    folder: TempDir,
}

impl RealNode {
    pub fn new(program: Option<&Path>) -> Result<Self> {
        let name = PathBuf::from(format!("deskside{}", std::env::consts::EXE_SUFFIX));
        let beside = std::env::current_exe().ok().map(|own| own.with_file_name(&name));
        let program = program.map(Path::to_owned).or(beside.filter(|path| path.exists()));
        let folder = TempDir::with_prefix("deskside-load-").context("cannot make a folder")?;
        Ok(Self { program: program.unwrap_or(name), child: None, folder })
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.arg("node").args(args).arg("--data").arg(self.folder.path().join("node"));
        command.env_remove("DESKSIDE_LOAD_TOKEN").env_remove("DESKSIDE_LOAD_CDP_URL");
        // Ctrl+C is the tester's, which lets the viewers leave first.
        #[cfg(unix)]
        command.process_group(0);
        command.stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    pub async fn enrol(&self, server: &str, code: &str) -> Result<NodeId> {
        #[derive(Deserialize)]
        struct Line {
            node_id: NodeId,
        }
        let output = self.command(&["enrol", server, code, "--json"]).output().await;
        let output = output.with_context(|| {
            format!("cannot run {}: give its path with --deskside", self.program.display())
        })?;
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "a real node could not enrol: {}", said.trim());
        let line = serde_json::from_slice::<Line>(&output.stdout).ok();
        Ok(line.context("--deskside does not answer like Deskside")?.node_id)
    }

    pub fn start(&mut self) -> Result<()> {
        let log = std::fs::File::create(self.folder.path().join("log"))?;
        let mut command = self.command(&["start", "--attend"]);
        self.child = Some(command.stdout(Stdio::null()).stderr(log).spawn()?);
        Ok(())
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.as_mut().is_none_or(|child| !matches!(child.try_wait(), Ok(None)))
    }

    pub fn last_words(&self) -> String {
        let log = std::fs::read_to_string(self.folder.path().join("log")).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(LAST_LINES)..].join("\n")
    }

    /// Lets it close its browsers, which would otherwise still write to the folder.
    pub async fn stop(mut self) {
        let Some(child) = &mut self.child else { return };
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process};
            if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id as i32)) {
                let _ = kill_process(pid, Signal::TERM);
                let _ = tokio::time::timeout(STOP_WITHIN, child.wait()).await;
            }
        }
        let _ = child.kill().await;
    }
}
