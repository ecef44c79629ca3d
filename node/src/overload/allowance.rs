//! One agent's limits on tabs, memory and disk. The last two are measured, not reserved.

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use deskside_protocol::AgentId;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use crate::Config;
use crate::metrics::Metrics;
use crate::profile::usage;
use crate::sandbox::{Crew, Family};

const MEASURE_EVERY: Duration = Duration::from_secs(1);
/// A measurement that is slow is followed by this many times as much rest.
const REST: u32 = 50;

pub struct Allowance {
    config: Arc<Config>,
    agent: AgentId,
    metrics: Metrics,
    /// While it runs.
    pub browser: watch::Sender<Option<Arc<Family>>>,
    /// The programs of its desktop.
    pub desktop: Mutex<Crew>,
    disk_is_full: AtomicBool,
}

impl Allowance {
    pub fn new(config: Arc<Config>, agent: AgentId, metrics: Metrics) -> Self {
        let (browser, desktop, disk_is_full) = Default::default();
        Self { config, agent, metrics, browser, desktop, disk_is_full }
    }

    /// Whether a browser that has this many may keep one more.
    pub fn allows_tab(&self, open: usize) -> bool {
        let limit = self.config.limits.tabs_per_agent as usize;
        let allows = limit == 0 || open < limit;
        if !allows {
            self.metrics.hit_limit("tabs");
        }
        allows
    }

    pub fn allows_download(&self) -> bool {
        let is_full = self.disk_is_full.load(Relaxed);
        if is_full {
            self.metrics.hit_limit("disk");
        }
        !is_full
    }

    pub async fn enforce(&self) -> Infallible {
        let (never, _) = tokio::join!(self.hold_memory(), self.hold_disk());
        never
    }

    /// Ends the largest process, as the kernel would, but of this agent alone.
    async fn hold_memory(&self) -> Infallible {
        let limit = u64::from(self.config.limits.agent_memory_mib) << 20;
        loop {
            let began = Instant::now();
            let mut families = self.commands(limit).await;
            families.extend(self.browser.borrow().clone());
            families.extend(self.desktop.lock().unwrap_or_else(PoisonError::into_inner).families());
            let killed = spawn_blocking(move || Family::kill_largest_over(&families, limit)).await;
            if let Ok(Some(used)) = killed {
                self.metrics.hit_limit("memory");
                tracing::warn!(
                    mib = used >> 20,
                    "over agent_memory_mib: ended the largest process"
                );
            }
            rest(began).await;
        }
    }

    /// Commands end only while the files grow, so that one which deletes them can run.
    async fn hold_disk(&self) -> Infallible {
        let limit = u64::from(self.config.limits.agent_disk_mib) << 20;
        let mut before = u64::MAX;
        loop {
            let (began, commands) = (Instant::now(), self.commands(limit).await);
            if commands.is_empty() && self.browser.borrow().is_none() {
                before = u64::MAX;
            } else {
                let [profile, files] = measure(&self.config, self.agent).await;
                let is_full = profile + files >= limit;
                self.disk_is_full.store(is_full, Relaxed);
                if std::mem::replace(&mut before, files) < files && is_full && !commands.is_empty()
                {
                    self.metrics.hit_limit("disk");
                    tracing::warn!("over agent_disk_mib and still writing: ended the commands");
                    let _ = spawn_blocking(move || commands.iter().for_each(|it| it.kill())).await;
                }
            }
            rest(began).await;
        }
    }

    /// With no limit, never answers.
    async fn commands(&self, limit: u64) -> Vec<Arc<Family>> {
        if limit == 0 {
            return std::future::pending().await;
        }
        self.config.sandbox.crews.of(self.agent).await.families()
    }
}

async fn rest(began: Instant) {
    sleep((began.elapsed() * REST).clamp(MEASURE_EVERY, 30 * MEASURE_EVERY)).await;
}

async fn measure(config: &Config, agent: AgentId) -> [u64; 2] {
    let folders = [config.profile_dir(agent), config.file_root(agent)];
    spawn_blocking(|| folders.map(|folder| usage([folder]))).await.unwrap_or_default()
}

/// The bytes that the agent may still write.
pub async fn disk_left(config: &Config, agent: AgentId) -> u64 {
    match u64::from(config.limits.agent_disk_mib) << 20 {
        0 => u64::MAX,
        limit => limit.saturating_sub(measure(config, agent).await.iter().sum()),
    }
}

pub fn disk_refusal(config: &Config) -> String {
    format!(
        "That would take this agent over its {} MiB of disk. Delete some of its files, or raise \
         agent_disk_mib.",
        config.limits.agent_disk_mib
    )
}
