//! Runs an agent's browser and display while they are wanted, and starts them again when they fail.

use std::sync::Arc;
use std::time::Duration;

use deskside_protocol::agents::{BrowserOptions, BrowserReport, BrowserState, ScreenKind};
use deskside_protocol::{AgentId, Restarted, WhilePaused};
use futures_util::FutureExt;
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
use crate::desktop::Session;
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
    pub plan: watch::Receiver<Plan>,
    pub reports: watch::Sender<Vec<BrowserReport>>,
    pub stop: CancellationToken,
}

/// What to run. Any change to it starts the browser again.
#[derive(Clone, Default, PartialEq)]
pub struct Plan {
    pub options: BrowserOptions,
    pub kind: ScreenKind,
    /// Goes up when the display, too, is to start again.
    pub restarts: u64,
}

/// A running display, and what it was started for.
struct Stage {
    session: Session,
    plan: Plan,
}

impl Stage {
    fn suits(&self, plan: &Plan) -> bool {
        let shape = |plan: &Plan| (plan.restarts, plan.options.width, plan.options.height);
        shape(&self.plan) == shape(plan) && self.session.ended().now_or_never().is_none()
    }

    /// For while a person has control, whose unsaved work a new display would cost.
    fn put_off_change(&self, plan: &mut Plan) {
        if plan.kind == self.plan.kind {
            plan.restarts = self.plan.restarts;
            plan.options.width = self.plan.options.width;
            plan.options.height = self.plan.options.height;
        }
    }

    async fn ended(stage: Option<&Self>) {
        match stage {
            Some(stage) => stage.session.ended().await,
            None => std::future::pending().await,
        }
    }
}

struct Running {
    process: Process,
    cdp: Cdp,
    follower: Follower,
    _hub: AbortOnDropHandle<std::io::Result<()>>,
}

impl Supervisor {
    pub async fn run(self) {
        #[cfg(target_os = "linux")]
        let capture = self.screen.capture_displays();
        #[cfg(not(target_os = "linux"))]
        let capture = std::future::pending::<std::convert::Infallible>();
        tokio::select! {
            () = self.serve() => {}
            never = capture => match never {},
            never = self.allowance.enforce() => match never {},
        }
    }

    async fn serve(&self) {
        while self.stop.run_until_cancelled(self.demand.wanted()).await.is_some() {
            self.set(State::Starting);
            let mut stage = None;
            self.keep_running(&mut stage).await;
            if let Some(stage) = stage {
                self.strike(stage).await;
            }
            // The next user must wait for a new start, and not be given an old failure.
            self.state.send_replace(State::Starting);
            self.report(BrowserState::Asleep);
        }
    }

    /// A display outlasts its browser, so that closing that window costs no other program its work.
    async fn keep_running(&self, stage: &mut Option<Stage>) {
        let mut backoff = Backoff::new(Duration::from_secs(15));
        let (mut has_run, mut last_failure) = (false, None);
        let mut restarted = Restarted::Browser;
        while self.demand.is_wanted() {
            let mut plan = self.plan.borrow().clone();
            if let Some(stage) = stage.as_ref().filter(|_| self.paused.borrow().is_some()) {
                stage.put_off_change(&mut plan);
            }
            if let Some(old) = stage.take_if(|stage| !stage.suits(&plan)) {
                restarted = Restarted::Desktop;
                self.strike(old).await;
            }
            if self.attaches(&plan) {
                self.stay_attached(&plan).await;
                if self.stop.is_cancelled() {
                    return;
                }
                continue;
            }
            let start = async {
                crate::container::admit_screen(&self.config, self.agent, plan.kind)?;
                if stage.is_none() && plan.kind.is_display() {
                    *stage = Some(self.set_stage(&plan).await?);
                }
                tokio::select! {
                    biased;
                    () = Stage::ended(stage.as_ref()) => Err("the display ended as the browser started".into()),
                    started = self.start(&plan, last_failure.is_some()) => started,
                }
            };
            match self.stop.run_until_cancelled(start).await {
                None => return,
                Some(Ok(running)) => {
                    let what = std::mem::replace(&mut restarted, Restarted::Browser);
                    if std::mem::replace(&mut has_run, true) {
                        self.screen.restarted(what);
                    }
                    last_failure = None;
                    self.attend(running, &plan, stage.as_ref()).await;
                }
                Some(Err(why)) => {
                    let is_new = last_failure.replace(why.clone()).as_ref() != Some(&why);
                    // Somebody meant that one.
                    if is_new && why != crate::container::STOPPED {
                        tracing::error!("{why}");
                    }
                    self.set(State::Failed(why));
                }
            }
            let rest = sleep(backoff.next_delay());
            tokio::pin!(rest);
            loop {
                tokio::select! {
                    biased;
                    () = self.stop.cancelled() => return,
                    () = self.demand.unwanted() => return,
                    () = Stage::ended(stage.as_ref()) => {}
                    () = self.reconfigured(&plan) => break,
                    () = crate::container::admitted_again(&self.config, self.agent) => {
                        break self.set(State::Starting);
                    }
                    () = &mut rest => break,
                }
                if let Some(old) = stage.take() {
                    restarted = Restarted::Desktop;
                    self.strike(old).await;
                }
            }
        }
    }

    async fn set_stage(&self, plan: &Plan) -> Result<Stage, String> {
        let config = self.config.with_options(&plan.options);
        let session =
            Session::start(&config, self.agent, plan.kind, self.allowance.clone()).await?;
        // Held, so that the kind cannot change in between.
        let latest = self.plan.borrow();
        if latest.kind == plan.kind {
            self.screen.display.send_replace(Some(session.display.clone()));
        }
        Ok(Stage { session, plan: plan.clone() })
    }

    async fn strike(&self, stage: Stage) {
        self.screen.display.send_replace(None);
        stage.session.close().await;
    }

    pub(super) fn set(&self, state: State) {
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

    /// Waits for another plan, and then for any take-over to end.
    pub(super) async fn reconfigured(&self, old: &Plan) {
        let (mut plan, mut paused) = (self.plan.clone(), self.paused.clone());
        if plan.wait_for(|new| new != old).await.is_err() {
            return std::future::pending().await;
        }
        let _ = paused.wait_for(Option::is_none).await;
    }

    async fn start(&self, plan: &Plan, failed_before: bool) -> Result<Running, String> {
        let config = &self.config.with_options(&plan.options);
        let program = find(&config.browser).map_err(|why| why.to_string())?;
        let folder = config.agent_dir(self.agent);
        let unwritable = |error| {
            format!("cannot write to {}: {error}. Check its owner and free space", folder.display())
        };
        let launch = launcher::browser(config, self.agent, &program).await.map_err(unwritable)?;
        let root = FileRoot::create(&config.file_root(self.agent)).map_err(unwritable)?;
        let profile = config.profile_dir(self.agent);
        let in_a_window = plan.kind == ScreenKind::Desktop;
        profile::prepare(&profile, &root, in_a_window).map_err(unwritable)?;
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
        let browser = &config.browser;
        let arguments =
            arguments::arguments(browser, &config.limits, &profile, &version, as_root, in_a_window);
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
    pub(super) async fn open(&self, cdp: &Cdp) {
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

    async fn attend(&self, running: Running, plan: &Plan, stage: Option<&Stage>) {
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
            () = self.reconfigured(plan) => None,
            () = Stage::ended(stage) => {
                // Its picture must stop now, not once the browser has closed.
                self.screen.display.send_replace(None);
                None
            }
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
