//! Becoming a node's home, and ceasing to be.

use std::collections::HashSet;
use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use deskside_protocol::{CloseReason, NodeId};
use uuid::Uuid;

use super::{News, Replicas, announce, lock};
use crate::app::App;
use crate::server::close_left_open;
use crate::storage::{Lead, Replica, Result};

const SWEEP_AGAIN_AFTER: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Homes {
    /// The nodes that have been claimed, and cleared of what their last home left open.
    settled: Mutex<HashSet<NodeId>>,
    /// A node's moves take turns. Nodes share these, which also bounds a rush's load.
    turns: [tokio::sync::Mutex<()>; 32],
    hasher: RandomState,
}

impl Homes {
    pub fn has(&self, node: NodeId) -> bool {
        lock(&self.settled).contains(&node)
    }

    async fn turn(&self, node: NodeId) -> tokio::sync::MutexGuard<'_, ()> {
        self.turns[self.hasher.hash_one(node) as usize % self.turns.len()].lock().await
    }

    fn give_up(&self, app: &App, node: NodeId) {
        lock(&self.settled).remove(&node);
        app.desks.retire(node);
    }

    /// Says how many there were.
    pub fn give_up_all(&self, app: &App) -> usize {
        let nodes = std::mem::take(&mut *lock(&self.settled));
        nodes.iter().for_each(|&node| app.desks.retire(node));
        nodes.len()
    }
}

impl Replicas {
    /// Becomes the node's home if it has none, or has `from`. Otherwise gives the one that it has.
    pub(super) async fn settle(
        &self,
        app: &Arc<App>,
        node: NodeId,
        from: Option<Uuid>,
        reason: CloseReason,
    ) -> Result<Option<Replica>> {
        let _turn = self.homes.turn(node).await;
        loop {
            let home = app.store.home_of(Lead::Node(node)).await?.and_then(|(_, home)| home);
            match home {
                Some(home) if home.id == self.me.id && self.homes.has(node) => return Ok(None),
                Some(home) if home.id != self.me.id && Some(home.id) != from => {
                    return Ok(Some(home));
                }
                // Whatever a desk here knows is from before another replica had the node.
                _ => self.homes.give_up(app, node),
            }
            if app.store.claim_home(node, from).await? {
                break;
            }
        }
        if from.is_some() {
            let shared = app.clone();
            app.tasks.spawn(async move { announce(&shared, News::Taken { node }).await });
        }
        close_left_open(app, Some(node), reason).await?;
        lock(&self.homes.settled).insert(node);
        Ok(None)
    }

    /// Lets go of a node that another replica has taken.
    pub(super) async fn check_home(&self, app: &App, node: NodeId) -> Result<()> {
        let _turn = self.homes.turn(node).await;
        let home = app.store.home_of(Lead::Node(node)).await?.and_then(|(_, home)| home);
        if self.homes.has(node) && home.is_none_or(|home| home.id != self.me.id) {
            tracing::warn!(%node, "another replica could not reach this one, and took a node");
            self.homes.give_up(app, node);
        }
        Ok(())
    }

    /// Closes what replicas that are gone left open on nodes that have not come back.
    pub async fn close_orphans(&self, app: &Arc<App>, reason: CloseReason) -> Result<()> {
        for node in app.store.nodes_left_open().await? {
            if !self.homes.has(node) {
                self.settle(app, node, None, reason).await?;
            }
        }
        Ok(())
    }
}

/// Becomes the home of the node that runs in this process, and so has just restarted.
pub async fn adopt(app: &Arc<App>, node: NodeId) -> Result<()> {
    let Some(replicas) = &app.replicas else { return Ok(()) };
    let mut from = None;
    while let Some(home) = replicas.settle(app, node, from, CloseReason::NodeRestarted).await? {
        from = Some(home.id);
    }
    Ok(())
}

pub(super) async fn sweep(app: &Arc<App>, replicas: &Replicas) -> Infallible {
    loop {
        replicas.departure.notified().await;
        while let Err(error) = replicas.close_orphans(app, CloseReason::NodeUnavailable).await {
            tracing::error!(%error, "cannot close what a replica left open; will try again");
            tokio::time::sleep(SWEEP_AGAIN_AFTER).await;
        }
    }
}
