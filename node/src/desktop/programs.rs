//! The processes of one desktop, which end together.

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, PoisonError};

use deskside_protocol::AgentId;
use tokio::process::Child;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::seat::Seat;
use crate::Config;
use crate::launcher::{self, Launch};
use crate::overload::Allowance;
use crate::sandbox::Family;

pub struct Programs {
    pub config: Config,
    pub agent: AgentId,
    pub seat: Seat,
    pub allowance: Arc<Allowance>,
    pub stop: CancellationToken,
    pub tasks: TaskTracker,
}

pub struct Program {
    pub child: Child,
    launch: Launch,
    stop: CancellationToken,
    _counted: Option<Arc<Family>>,
}

impl Programs {
    /// A sandbox at the seat, in which `home` is the one folder that lasts.
    pub async fn sandbox(&self, program: &Path, home: &Path) -> io::Result<Launch> {
        let mut launch = launcher::on_desktop(&self.config, self.agent, program, home).await?;
        self.seat.admit(&mut launch)?;
        Ok(launch)
    }

    pub fn spawn(
        &self,
        launch: Launch,
        args: &[String],
        [output, errors]: [Stdio; 2],
    ) -> io::Result<Program> {
        let mut command = launch.command_through(&[]);
        let child = command.args(args).stdout(output).stderr(errors).spawn()?;
        let family = child.id().map(Family::unmarked).map(Arc::new);
        let mut counted = self.allowance.desktop.lock().unwrap_or_else(PoisonError::into_inner);
        family.iter().for_each(|family| counted.add(family));
        Ok(Program { child, launch, stop: self.stop.clone(), _counted: family })
    }
}

impl Program {
    /// Says how it ended by itself. It is ended when the desktop stops, or a reset needs that.
    pub async fn ended(mut self) -> Option<ExitStatus> {
        let status = tokio::select! {
            biased;
            () = self.stop.cancelled() => None,
            () = self.launch.evicted() => None,
            status = self.child.wait() => status.ok(),
        };
        let _ = self.child.kill().await;
        status
    }
}

/// bubblewrap passes a signal on as a shell does.
pub fn describe(status: ExitStatus) -> String {
    match status.code() {
        Some(code @ 129..=192) => format!("was ended by signal {}", code - 128),
        Some(code) => format!("exited with code {code}"),
        None => format!("was ended by {status}"),
    }
}
