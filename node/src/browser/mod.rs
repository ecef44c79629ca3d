//! One browser for each agent, which runs while it is in use.

mod arguments;
mod attach;
mod demand;
mod find;
mod process;
mod profile;
mod room;
mod secrets;
mod supervisor;
mod trial;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use arguments::reserved_argument;
use deskside_protocol::agents::{BrowserOptions, BrowserReport, MAX_AGENTS, ScreenKind};
use deskside_protocol::{AgentId, WhilePaused};
pub use find::{NoBrowser, find, locate};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;
pub use trial::{Trial, try_browser};

use self::demand::{Demand, Use};
use self::room::Room;
use self::supervisor::{Plan, Supervisor};
use crate::Config;
use crate::cdp::Cdp;
use crate::desktop::Display;
use crate::metrics::Metrics;
use crate::overload::Allowance;
use crate::screen::Screen;

/// Leaves room for agents that have been archived, and keeps a report within one message.
const MAX_KNOWN: usize = MAX_AGENTS as usize + 300;

#[derive(Clone)]
pub enum State {
    /// Or asleep, which it is only while nobody uses it.
    Starting,
    Running(Cdp),
    /// It did not start, for this reason, and will be tried again.
    Failed(String),
}

/// An agent's browser. The handle outlives each of its processes.
#[derive(Clone)]
pub struct Browser {
    pub state: watch::Receiver<State>,
    pub screen: Arc<Screen>,
    pub kind: watch::Receiver<ScreenKind>,
    /// Set during a take-over, so that a browser that restarts comes up with its gate closed.
    pub paused: watch::Sender<Option<WhilePaused>>,
    /// The agent's file root. It exists once the browser has run.
    pub files: PathBuf,
    /// Set while an admin has paused the agent, whose commands are then refused.
    pub halted: watch::Sender<bool>,
    /// What people have typed into it as secrets. It is kept in memory alone.
    pub secrets: watch::Sender<deskside_redact::Known>,
    typing_until: watch::Sender<Option<tokio::time::Instant>>,
    demand: Demand,
    room: Room,
    _use: Option<Arc<Use>>,
}

impl Browser {
    /// A handle that starts the browser if need be, and keeps it running while any clone is held.
    pub fn wake(&self) -> Result<Self, String> {
        Ok(Self { _use: Some(Arc::new(self.room.admit(&self.demand)?)), ..self.clone() })
    }

    /// Stops this handle from keeping the browser running.
    pub fn let_sleep(&mut self) {
        self._use = None;
    }

    pub fn cdp(&self) -> Option<Cdp> {
        match &*self.state.borrow() {
            State::Running(cdp) => Some(cdp.clone()),
            _ => None,
        }
    }

    /// Waits for the browser to start, or to fail to.
    pub async fn running(&mut self) -> Result<Cdp, String> {
        match self.state.wait_for(|state| !matches!(state, State::Starting)).await.as_deref() {
            Ok(State::Running(cdp)) => Ok(cdp.clone()),
            Ok(State::Failed(why)) => Err(why.clone()),
            _ => Err("the node is stopping".into()),
        }
    }

    /// Waits for the agent's display. It waits for the browser too, whose window would otherwise
    /// open over whatever the caller does next.
    pub async fn display(&self) -> Result<Arc<Display>, String> {
        let (mut state, mut display) = (self.state.clone(), self.screen.display.subscribe());
        loop {
            let now = (state.borrow_and_update().clone(), display.borrow_and_update().clone());
            match now {
                _ if !self.kind.borrow().is_display() => {
                    return Err("this agent's screen is not a desktop".into());
                }
                (State::Starting, _) | (State::Running(_), None) => {}
                (_, Some(display)) => return Ok(display),
                (State::Failed(why), None) => return Err(why),
            }
            tokio::select! {
                changed = state.changed() => changed.map_err(|_| "the node is stopping")?,
                _ = display.changed() => {}
            }
        }
    }
}

struct Known {
    browser: Browser,
    demand: Demand,
    plan: watch::Sender<Plan>,
}

pub struct Browsers {
    config: Arc<Config>,
    metrics: Metrics,
    known: HashMap<AgentId, Known>,
    room: Room,
    reports: watch::Sender<Vec<BrowserReport>>,
    supervisors: TaskTracker,
    stop: CancellationToken,
}

impl Browsers {
    pub fn new(config: Arc<Config>, metrics: Metrics) -> Self {
        let (known, reports, supervisors, stop) = Default::default();
        let room = Room::new(config.limits.browsers_per_node, metrics.clone());
        Self { config, metrics, known, room, reports, supervisors, stop }
    }

    /// The agent's browser, which is started if need be. It runs while any clone of this is held.
    pub fn of(&mut self, agent: AgentId) -> Result<Browser, String> {
        self.know(agent)?.browser.wake()
    }

    /// The same handle, but one that neither wakes the browser nor keeps it awake.
    pub fn peek(&mut self, agent: AgentId) -> Result<Browser, String> {
        Ok(self.know(agent)?.browser.clone())
    }

    /// A browser that runs with other options starts again, once nobody has control of it.
    pub fn configure(
        &mut self,
        agent: AgentId,
        options: BrowserOptions,
        halted: bool,
        kind: ScreenKind,
    ) -> Result<(), String> {
        let known = self.know(agent)?;
        known.plan.send_modify(|plan| {
            plan.options = options;
            if std::mem::replace(&mut plan.kind, kind) != kind {
                plan.restarts += 1;
                // At once, so that nothing takes the old display for one of the new kind.
                known.browser.screen.display.send_replace(None);
                known.browser.screen.kind.send_replace(kind);
            }
        });
        known.browser.halted.send_replace(halted);
        Ok(())
    }

    /// Starts the browser and any desktop afresh, once nobody has control of them.
    pub fn restart(&mut self, agent: AgentId) -> Result<(), String> {
        let known = self.know(agent)?;
        known.plan.send_modify(|plan| plan.restarts += 1);
        known.browser.wake().map(drop)
    }

    /// Stops the browser as soon as nobody uses it.
    pub fn dismiss(&self, agent: AgentId) {
        if let Some(known) = self.known.get(&agent) {
            known.demand.dismiss();
        }
    }

    /// Starts out as changed if there is anything to tell.
    pub fn reports(&self) -> watch::Receiver<Vec<BrowserReport>> {
        let mut reports = self.reports.subscribe();
        if !reports.borrow().is_empty() {
            reports.mark_changed();
        }
        reports
    }

    fn know(&mut self, agent: AgentId) -> Result<&Known, String> {
        if !self.known.contains_key(&agent) {
            if self.known.len() >= MAX_KNOWN {
                return Err(format!("this node has served {MAX_KNOWN} agents: restart it"));
            }
            let known = self.supervise(agent);
            self.known.insert(agent, known);
        }
        Ok(&self.known[&agent])
    }

    fn supervise(&self, agent: AgentId) -> Known {
        let (state, watched) = watch::channel(State::Starting);
        let screen = Arc::new(Screen::new(self.metrics.clone()));
        let (paused, plan) = (watch::Sender::new(None), watch::Sender::default());
        let demand = Demand::new(Duration::from_secs(60) * self.config.limits.browser_idle_minutes);
        let supervisor = Supervisor {
            config: self.config.clone(),
            metrics: self.metrics.clone(),
            agent,
            allowance: Arc::new(Allowance::new(self.config.clone(), agent, self.metrics.clone())),
            state,
            screen: screen.clone(),
            paused: paused.subscribe(),
            demand: demand.clone(),
            plan: plan.subscribe(),
            reports: self.reports.clone(),
            stop: self.stop.clone(),
        };
        self.supervisors.spawn(supervisor.run().instrument(tracing::info_span!("browser", %agent)));
        let (files, halted) = (self.config.file_root(agent), watch::Sender::new(false));
        let (secrets, typing_until) = Default::default();
        let browser = Browser {
            state: watched,
            kind: screen.kind.subscribe(),
            screen,
            paused,
            files,
            halted,
            secrets,
            typing_until,
            demand: demand.clone(),
            room: self.room.clone(),
            _use: None,
        };
        self.config.desktops.enrol(agent, browser.clone());
        Known { browser, demand, plan }
    }

    /// Lets each browser save its profile and exit.
    pub async fn close(self) {
        self.stop.cancel();
        self.supervisors.close();
        self.supervisors.wait().await;
    }
}
