//! Starts an agent's browser, and starts it again when it exits or hangs.

use std::sync::Arc;
use std::time::Duration;

use deskside_protocol::{AgentId, Restarted, WhilePaused};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::process::{self, Process};
use super::{State, arguments, find, profile};
use crate::Config;
use crate::backoff::Backoff;
use crate::cdp::{Cdp, FileRoot, Hub};
use crate::metrics::{Counted, Metrics};
use crate::screen::{Follower, Screen};

const START_WITHIN: Duration = Duration::from_secs(60);
const EXIT_WITHIN: Duration = Duration::from_secs(5);

pub struct Supervisor {
    pub config: Arc<Config>,
    pub metrics: Metrics,
    pub agent: AgentId,
    pub state: watch::Sender<State>,
    pub screen: Arc<Screen>,
    pub paused: watch::Receiver<Option<WhilePaused>>,
    pub stop: CancellationToken,
}

struct Running {
    process: Process,
    cdp: Cdp,
    follower: Follower,
    _hub: AbortOnDropHandle<std::io::Result<()>>,
}

impl Supervisor {
    pub async fn run(self) {
        let mut backoff = Backoff::new(Duration::from_secs(15));
        let (mut has_run, mut last_failure) = (false, None);
        loop {
            let start = self.start(last_failure.is_some());
            match self.stop.run_until_cancelled(start).await {
                None => return,
                Some(Ok(running)) => {
                    if std::mem::replace(&mut has_run, true) {
                        self.screen.restarted(Restarted::Browser);
                    }
                    last_failure = None;
                    self.attend(running).await;
                }
                Some(Err(why)) => {
                    if last_failure.replace(why.clone()).as_ref() != Some(&why) {
                        tracing::error!("{why}");
                    }
                    self.state.send_replace(State::Failed(why));
                }
            }
            if self.stop.run_until_cancelled(sleep(backoff.next_delay())).await.is_none() {
                return;
            }
        }
    }

    async fn start(&self, failed_before: bool) -> Result<Running, String> {
        let config = &*self.config;
        let program = find(&config.browser).map_err(|why| why.to_string())?;
        let folder = config.agent_dir(self.agent);
        let unwritable = |error| {
            format!("cannot write to {}: {error}. Check its owner and free space", folder.display())
        };
        let root = FileRoot::create(&config.file_root(self.agent)).map_err(unwritable)?;
        let profile = folder.join("profile");
        profile::prepare(&profile, &root).map_err(unwritable)?;
        if failed_before {
            profile::unlock(&profile);
        }

        let did_not_start = |why: String| {
            format!(
                "the browser {} did not start: {why}. Check the browser and browser_args settings",
                program.display()
            )
        };
        let as_root = process::running_as_root();
        if as_root && !failed_before {
            tracing::warn!(
                "as root, the browser runs without its sandbox: run Deskside as another user"
            );
        }
        let version = process::version(&program).await;
        let arguments =
            arguments::arguments(&config.browser, &config.limits, &profile, &version, as_root);
        let (process, reader, writer) = Process::start(&program, arguments, &config.browser)
            .map_err(|error| did_not_start(error.to_string()))?;
        let (hub, cdp, notices) =
            Hub::new(root.clone(), config.limits.cdp_clients_per_agent as _, self.metrics.clone());
        let hub = AbortOnDropHandle::new(tokio::spawn(hub.run(reader, writer).in_current_span()));
        let mut follower = Follower::new(self.screen.clone(), cdp.clone(), notices, root);
        match timeout(START_WITHIN, follower.set_up(&config.limits)).await {
            Ok(Ok(())) => {
                tracing::info!(pid = process.child.id(), version = version.trim(), "started");
                Ok(Running { process, cdp, follower, _hub: hub })
            }
            _ => Err(did_not_start(process.post_mortem().await)),
        }
    }

    async fn attend(&self, Running { mut process, cdp, follower, _hub }: Running) {
        let _counted = Counted::new(&self.metrics.browsers);
        // The take-over may begin or end while this waits.
        let mut applied = None;
        loop {
            {
                // Held until the browser is known to run, so that no change falls in between.
                let paused = self.paused.borrow();
                if *paused == applied {
                    self.state.send_replace(State::Running(cdp.clone()));
                    break;
                }
                applied = *paused;
            }
            match applied {
                Some(mode) => cdp.close_gate(mode).await,
                None => cdp.open_gate().await,
            }
        }
        tokio::select! {
            why = follower.run() => tracing::warn!("{why}; starting it again"),
            _ = process.child.wait() => tracing::warn!("the browser exited; starting it again"),
            () = self.stop.cancelled() => {
                cdp.tell(None, "Browser.close", json!({}));
                let _ = timeout(EXIT_WITHIN, process.child.wait()).await;
            }
        }
        self.state.send_replace(State::Starting);
        let _ = process.child.kill().await;
    }
}
