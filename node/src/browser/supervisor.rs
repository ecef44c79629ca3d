//! Runs an agent's browser while it is wanted, and starts it again when it exits or hangs.

use std::sync::Arc;
use std::time::Duration;

use deskside_protocol::agents::{BrowserOptions, BrowserReport, BrowserState};
use deskside_protocol::{AgentId, Restarted, WhilePaused};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::demand::Demand;
use super::process::{self, Process};
use super::{State, arguments, find, profile};
use crate::backoff::Backoff;
use crate::cdp::{Cdp, FileRoot, Hub};
use crate::metrics::{Counted, Metrics};
use crate::overload::Allowance;
use crate::sandbox::Family;
use crate::screen::{Follower, Screen};
use crate::{Config, launcher};

const START_WITHIN: Duration = Duration::from_secs(60);
const EXIT_WITHIN: Duration = Duration::from_secs(5);

pub struct Supervisor {
    pub config: Arc<Config>,
    pub metrics: Metrics,
    pub agent: AgentId,
    pub allowance: Arc<Allowance>,
    pub state: watch::Sender<State>,
    pub screen: Arc<Screen>,
    pub paused: watch::Receiver<Option<WhilePaused>>,
    pub demand: Demand,
    pub options: watch::Receiver<BrowserOptions>,
    pub reports: watch::Sender<Vec<BrowserReport>>,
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
        tokio::select! {
            () = self.serve() => {}
            never = self.allowance.enforce() => match never {},
        }
    }

    async fn serve(&self) {
        while self.stop.run_until_cancelled(self.demand.wanted()).await.is_some() {
            self.set(State::Starting);
            self.keep_running().await;
            // The next user must wait for a new start, and not be given an old failure.
            self.state.send_replace(State::Starting);
            self.report(BrowserState::Asleep);
        }
    }

    async fn keep_running(&self) {
        let mut backoff = Backoff::new(Duration::from_secs(15));
        let (mut has_run, mut last_failure) = (false, None);
        while self.demand.is_wanted() {
            let options = self.options.borrow().clone();
            let start = self.start(&options, last_failure.is_some());
            match self.stop.run_until_cancelled(start).await {
                None => return,
                Some(Ok(running)) => {
                    if std::mem::replace(&mut has_run, true) {
                        self.screen.restarted(Restarted::Browser);
                    }
                    last_failure = None;
                    self.attend(running, &options).await;
                }
                Some(Err(why)) => {
                    if last_failure.replace(why.clone()).as_ref() != Some(&why) {
                        tracing::error!("{why}");
                    }
                    self.set(State::Failed(why));
                }
            }
            tokio::select! {
                () = self.stop.cancelled() => return,
                () = self.demand.unwanted() => return,
                () = self.reconfigured(&options) => {}
                () = sleep(backoff.next_delay()) => {}
            }
        }
    }

    fn set(&self, state: State) {
        self.report(match state {
            State::Starting => BrowserState::Starting,
            State::Running(_) => BrowserState::Running,
            State::Failed(_) => BrowserState::Failed,
        });
        self.state.send_replace(state);
    }

    fn report(&self, state: BrowserState) {
        self.reports.send_modify(|reports| {
            reports.retain(|report| report.agent != self.agent);
            reports.push(BrowserReport { agent: self.agent, state });
        });
    }

    /// Waits for other options, and then for any take-over to end.
    async fn reconfigured(&self, old: &BrowserOptions) {
        let (mut options, mut paused) = (self.options.clone(), self.paused.clone());
        if options.wait_for(|new| new != old).await.is_err() {
            return std::future::pending().await;
        }
        let _ = paused.wait_for(Option::is_none).await;
    }

    async fn start(
        &self,
        options: &BrowserOptions,
        failed_before: bool,
    ) -> Result<Running, String> {
        let config = &self.config.with_options(options);
        let program = find(&config.browser).map_err(|why| why.to_string())?;
        let folder = config.agent_dir(self.agent);
        let unwritable = |error| {
            format!("cannot write to {}: {error}. Check its owner and free space", folder.display())
        };
        let launch = launcher::browser(config, self.agent, &program).await.map_err(unwritable)?;
        let root = FileRoot::create(&config.file_root(self.agent)).map_err(unwritable)?;
        let profile = config.profile_dir(self.agent);
        profile::prepare(&profile, &root).map_err(unwritable)?;
        if failed_before {
            profile::unlock(&profile);
        }

        let did_not_start = |why: String| {
            format!(
                "the browser {} did not start: {why}. Check the browser, browser_args and sandbox \
                 settings",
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
        let (process, reader, writer) = Process::start(launch, arguments, &config.browser)
            .map_err(|error| did_not_start(error.to_string()))?;
        let (hub, cdp, notices) =
            Hub::new(root.clone(), config.limits.cdp_clients_per_agent as _, self.metrics.clone());
        let hub = hub.with_tab_limit(config.limits.tabs_per_agent);
        let hub = AbortOnDropHandle::new(tokio::spawn(hub.run(reader, writer).in_current_span()));
        let mut follower =
            Follower::new(self.screen.clone(), cdp.clone(), notices, root, self.allowance.clone());
        match timeout(START_WITHIN, follower.set_up(&config.limits)).await {
            Ok(Ok(())) => {
                tracing::info!(pid = process.child.id(), version = version.trim(), "started");
                Ok(Running { process, cdp, follower, _hub: hub })
            }
            _ => Err(did_not_start(process.post_mortem().await)),
        }
    }

    /// Lets clients in, behind a gate that is closed if a person has control.
    async fn open(&self, cdp: &Cdp) {
        // The take-over may begin or end while this waits.
        let mut applied = None;
        loop {
            {
                // Held until the browser is known to run, so that no change falls in between.
                let paused = self.paused.borrow();
                if *paused == applied {
                    return self.set(State::Running(cdp.clone()));
                }
                applied = *paused;
            }
            match applied {
                Some(mode) => cdp.close_gate(mode).await,
                None => cdp.open_gate().await,
            }
        }
    }

    async fn attend(&self, running: Running, options: &BrowserOptions) {
        let Running { mut process, cdp, follower, _hub } = running;
        let _counted = Counted::new(&self.metrics.browsers);
        self.allowance.browser.send_replace(process.child.id().map(Family::unmarked).map(Arc::new));
        let follow = async {
            self.open(&cdp).await;
            follower.run().await
        };
        let lost = tokio::select! {
            biased;
            () = self.stop.cancelled() => None,
            () = self.demand.unwanted() => None,
            () = self.reconfigured(options) => None,
            () = crate::profile::attend(&self.config, self.agent, &cdp) => None,
            why = follow => Some(why.to_string()),
            _ = process.child.wait() => Some("the browser exited".into()),
        };
        self.allowance.browser.send_replace(None);
        self.set(State::Starting);
        match lost {
            Some(why) => tracing::warn!("{why}; starting it again"),
            None => {
                crate::profile::note(&self.config, self.agent, &cdp).await;
                // A browser that is killed can lose its newest cookies.
                cdp.tell(None, "Browser.close", json!({}));
                let _ = timeout(EXIT_WITHIN, process.child.wait()).await;
                tracing::info!("stopped");
            }
        }
        let _ = process.child.kill().await;
    }
}
