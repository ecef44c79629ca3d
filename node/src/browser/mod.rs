//! One browser for each agent, kept running.

mod arguments;
mod find;
mod process;
mod profile;
mod supervisor;
mod trial;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

pub use arguments::reserved_argument;
use deskside_protocol::{AgentId, WhilePaused};
pub use find::{NoBrowser, find};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;
pub use trial::{Trial, try_browser};

use self::supervisor::Supervisor;
use crate::Config;
use crate::cdp::Cdp;
use crate::metrics::Metrics;
use crate::screen::Screen;

const MAX_BROWSERS: usize = 64;

#[derive(Clone)]
pub enum State {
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
    /// Set during a take-over, so that a browser that restarts comes up with its gate closed.
    pub paused: watch::Sender<Option<WhilePaused>>,
    /// The agent's file root. It exists once the browser has run.
    pub files: PathBuf,
}

impl Browser {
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
}

pub struct Browsers {
    config: Arc<Config>,
    metrics: Metrics,
    browsers: HashMap<AgentId, Browser>,
    supervisors: TaskTracker,
    stop: CancellationToken,
}

impl Browsers {
    pub fn new(config: Arc<Config>, metrics: Metrics) -> Self {
        let (supervisors, stop) = (TaskTracker::new(), CancellationToken::new());
        Self { config, metrics, browsers: HashMap::new(), supervisors, stop }
    }

    /// The agent's browser, which is started if need be.
    pub fn of(&mut self, agent: AgentId) -> Result<Browser, String> {
        if let Some(browser) = self.browsers.get(&agent) {
            return Ok(browser.clone());
        }
        if self.browsers.len() >= MAX_BROWSERS {
            return Err(format!("this node already runs {MAX_BROWSERS} browsers: use another"));
        }
        let (state, watched) = watch::channel(State::Starting);
        let screen = Arc::new(Screen::new(self.metrics.clone()));
        let ((paused, is_paused), files) = (watch::channel(None), self.config.file_root(agent));
        let browser = Browser { state: watched, screen: screen.clone(), paused, files };
        let (config, metrics, stop) =
            (self.config.clone(), self.metrics.clone(), self.stop.clone());
        let supervisor =
            Supervisor { config, metrics, agent, state, screen, paused: is_paused, stop };
        self.supervisors.spawn(supervisor.run().instrument(tracing::info_span!("browser", %agent)));
        self.browsers.insert(agent, browser.clone());
        Ok(browser)
    }

    /// Lets each browser save its profile and exit.
    pub async fn close(self) {
        self.stop.cancel();
        self.supervisors.close();
        self.supervisors.wait().await;
    }
}
