//! The commands that each agent has running, so that a grant can freeze them all.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use deskside_protocol::AgentId;
use tokio::sync::OwnedMutexGuard;
use tokio::task::spawn_blocking;

use super::Family;

/// One entry for each agent that has run a command here, or been under control.
#[derive(Clone, Default)]
pub struct Crews(Arc<Mutex<HashMap<AgentId, Arc<tokio::sync::Mutex<Crew>>>>>);

/// A command starts only while this is held, so none slips past a freeze.
#[derive(Default)]
pub struct Crew {
    pub is_frozen: bool,
    families: Vec<Weak<Family>>,
}

impl Crews {
    pub async fn of(&self, agent: AgentId) -> OwnedMutexGuard<Crew> {
        let crew =
            self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(agent).or_default().clone();
        crew.lock_owned().await
    }

    /// Returns once every process has stopped, or has been let go on.
    pub async fn set_frozen(&self, agent: AgentId, is_frozen: bool) {
        let mut crew = self.of(agent).await;
        crew.is_frozen = is_frozen;
        let families = crew.families();
        if !families.is_empty() {
            let change = if is_frozen { Family::freeze } else { Family::thaw };
            let _ = spawn_blocking(move || families.iter().for_each(|it| change(it))).await;
        }
    }
}

impl Crew {
    pub fn families(&self) -> Vec<Arc<Family>> {
        self.families.iter().filter_map(Weak::upgrade).collect()
    }

    pub fn add(&mut self, family: &Arc<Family>) {
        self.families.retain(|family| family.strong_count() > 0);
        self.families.push(Arc::downgrade(family));
    }
}
