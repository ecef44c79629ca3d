//! Who is running in each agent's folders, so that a reset can have them to itself.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use deskside_protocol::AgentId;
use tokio::sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock, watch};

use crate::cdp::Cdp;

/// Holds an agent only while something of it runs or is being asked about.
#[derive(Clone, Default)]
pub struct Tenants(Arc<Mutex<HashMap<AgentId, Weak<Quarters>>>>);

/// One agent's folders.
#[derive(Default)]
pub struct Quarters {
    door: Arc<RwLock<()>>,
    /// How many wait to have the folders to themselves, or have them.
    notices: watch::Sender<usize>,
    pub browser: watch::Sender<Option<Cdp>>,
}

/// Held for as long as a browser or a shell runs.
pub struct Tenancy {
    quarters: Arc<Quarters>,
    _inside: OwnedRwLockReadGuard<()>,
}

/// Nothing runs, and nothing starts, until this is dropped.
pub struct Vacancy {
    // First, so that it is withdrawn before the door opens.
    _notice: Notice,
    _shut: OwnedRwLockWriteGuard<()>,
}

struct Notice(Arc<Quarters>);

impl Tenants {
    pub fn of(&self, agent: AgentId) -> Arc<Quarters> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|_, quarters| quarters.strong_count() > 0);
        all.get(&agent).and_then(Weak::upgrade).unwrap_or_else(|| {
            let quarters = Arc::default();
            all.insert(agent, Arc::downgrade(&quarters));
            quarters
        })
    }
}

impl Quarters {
    pub async fn enter(self: Arc<Self>) -> Tenancy {
        Tenancy { _inside: self.door.clone().read_owned().await, quarters: self }
    }

    pub fn is_occupied(&self) -> bool {
        *self.notices.borrow() == 0 && self.door.try_write().is_err()
    }

    /// Resolves once the tenants are asked to leave.
    pub fn evicted(self: &Arc<Self>) -> impl Future<Output = ()> + use<> {
        let quarters = self.clone();
        async move {
            let _ = quarters.notices.subscribe().wait_for(|&notices| notices > 0).await;
        }
    }

    /// Asks the tenants to leave, and waits until they have.
    pub async fn vacate(self: Arc<Self>) -> Vacancy {
        self.notices.send_modify(|notices| *notices += 1);
        let notice = Notice(self.clone());
        Vacancy { _shut: self.door.clone().write_owned().await, _notice: notice }
    }
}

impl Tenancy {
    pub fn evicted(&self) -> impl Future<Output = ()> + use<> {
        self.quarters.evicted()
    }
}

impl Drop for Notice {
    fn drop(&mut self) {
        self.0.notices.send_modify(|notices| *notices -= 1);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn vacating_evicts_one_agent_and_keeps_it_out_until_done() {
        let (tenants, one, other) = (Tenants::default(), AgentId::generate(), AgentId::generate());
        let (tenant, neighbour) = (tenants.of(one).enter().await, tenants.of(other).enter().await);
        let mut vacating = Box::pin(tenants.of(one).vacate());
        assert!((&mut vacating).now_or_never().is_none());
        assert!(tenant.evicted().now_or_never().is_some());
        assert!(neighbour.evicted().now_or_never().is_none());

        drop(tenant);
        let vacancy = vacating.await;
        assert!(tenants.of(one).enter().now_or_never().is_none());
        drop(vacancy);
        assert!(tenants.of(one).enter().await.evicted().now_or_never().is_none());
    }
}
