//! Joining the roll, beating, and striking off the replicas that have stopped.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use prometheus::{IntCounterVec, IntGauge, Opts, Registry};
use tokio::time::sleep;
use uuid::Uuid;

use super::{Replicas, lock, wire};
use crate::VaultKey;
use crate::app::App;
use crate::auth::new_secret;
use crate::http::reachable;
use crate::storage::{DatabaseUrl, Replica, Roll, StorageError, Store};

const BEAT_EVERY: Duration = Duration::from_secs(1);
/// A replica is dead once another has made this many beats in a row while it made none. So no
/// clocks are compared, and a database that was away makes nobody look dead.
const DEAD_AFTER_BEATS: u32 = 6;
/// In the data folder: the id of the last run there, which cannot still be running.
const ID_FILE: &str = "replica.id";

#[derive(Debug, thiserror::Error)]
pub enum JoinError {
    #[error("cannot listen for other replicas on {0}: {1}; free the port, or set `replica_listen`")]
    Listen(SocketAddr, io::Error),
    #[error("cannot write {}: {}", .0.display(), .1)]
    IdFile(PathBuf, io::Error),
    #[error(
        "the replica at {0} uses this database with another vault key. Set `vault_key` to the same \
         64 digits on every replica: those in that one's `vault_key`, or in its vault.key file"
    )]
    VaultKey(SocketAddr),
    #[error("the database failed: {0}")]
    Storage(#[from] StorageError),
    #[error("cannot register the server's metrics: {0}")]
    Metrics(#[from] prometheus::Error),
}

/// Also gives the store that the replica is to use.
pub async fn join(
    (store, database): (Store, DatabaseUrl),
    listen: SocketAddr,
    data_dir: &Path,
    key: &VaultKey,
    registry: &Registry,
) -> Result<(Store, Replicas), JoinError> {
    let (listener, bound) =
        crate::server::listen(listen).map_err(|cause| JoinError::Listen(listen, cause))?;
    let me = Replica {
        id: Uuid::now_v7(),
        address: SocketAddr::new(reachable(bound.ip()), bound.port()),
        secret: new_secret("replica"),
        key_mark: key.derive("replicas"),
        beat: 0,
    };
    let (store, mut roll) = (store.for_replica(me.id), Roll::new(database.clone()));
    let path = data_dir.join(ID_FILE);
    if let Some(last) = fs::read_to_string(&path).ok().and_then(|id| id.trim().parse().ok()) {
        roll.strike(last, None).await?;
    }
    fs::write(&path, format!("{}\n", me.id)).map_err(|cause| JoinError::IdFile(path, cause))?;
    if let Some(stranger) = store.in_turn(enter(&mut roll, &me)).await? {
        return Err(JoinError::VaultKey(stranger));
    }
    tracing::info!(replica = %me.id, address = %me.address, "joined the replicas");

    let alive = IntGauge::new("deskside_replicas", "Live replicas, as this one sees them")?;
    let forwards =
        Opts::new("deskside_replica_forwards_total", "Requests sent on to a node's home");
    let forwards = IntCounterVec::new(forwards, &["outcome"])?;
    for outcome in ["ok", "unreachable"] {
        forwards.with_label_values(&[outcome]);
    }
    registry.register(Box::new(alive.clone()))?;
    registry.register(Box::new(forwards.clone()))?;
    let (homes, peers, others, leads, departure, untold, draining) = Default::default();
    let client = wire::client();
    let replicas = Replicas {
        me,
        database,
        listener: Some(listener).into(),
        client,
        homes,
        peers,
        others,
        leads,
        departure,
        untold,
        draining,
        alive,
        forwards,
    };
    Ok((store, replicas))
}

/// Enters nobody if a live replica has another vault key, and gives its address.
async fn enter(roll: &mut Roll, me: &Replica) -> Result<Option<SocketAddr>, StorageError> {
    let mut watch = Watch::default();
    loop {
        let mut strangers = roll.call().await?;
        strangers.retain(|other| other.key_mark != me.key_mark);
        if strangers.is_empty() {
            return roll.enter(me).await.map(|()| None);
        }
        if let Some(live) = strangers.iter().find(|other| watch.has_beaten(other)) {
            return Ok(Some(live.address));
        }
        for dead in watch.dead(&strangers) {
            roll.strike(dead.id, Some(dead.beat)).await?;
        }
        sleep(BEAT_EVERY).await;
    }
}

/// Each replica's last beat, and how many looks have found it unchanged.
#[derive(Default)]
struct Watch(HashMap<Uuid, (i64, u32)>);

impl Watch {
    fn has_beaten(&self, other: &Replica) -> bool {
        self.0.get(&other.id).is_some_and(|&(beat, _)| beat != other.beat)
    }

    /// Takes one more look.
    fn dead<'a>(&mut self, roll: &'a [Replica]) -> Vec<&'a Replica> {
        let look = |other: &Replica| {
            let same = self.0.get(&other.id).filter(|(beat, _)| *beat == other.beat);
            (other.id, (other.beat, same.map_or(0, |(_, looks)| looks + 1)))
        };
        self.0 = roll.iter().map(look).collect();
        roll.iter().filter(|other| self.0[&other.id].1 >= DEAD_AFTER_BEATS).collect()
    }
}

/// A replica that cannot beat keeps its nodes, and their video goes on.
pub async fn beat(app: Arc<App>) {
    let Some(replicas) = &app.replicas else { return };
    let (mut roll, mut watch) = (Roll::new(replicas.database.clone()), Watch::default());
    let mut failing = false;
    loop {
        let outcome = beat_once(&app, replicas, &mut roll, &mut watch).await;
        if let Err(error) = &outcome {
            if !failing && !error.is_away() {
                tracing::error!(%error, "cannot tell the other replicas that this one is alive");
            }
            watch = Watch::default();
            replicas.leads.send_replace(false);
        }
        failing = outcome.is_err();
        sleep(BEAT_EVERY).await;
    }
}

async fn beat_once(
    app: &Arc<App>,
    replicas: &Replicas,
    roll: &mut Roll,
    watch: &mut Watch,
) -> Result<(), StorageError> {
    let me = &replicas.me;
    if !roll.beat(me.id).await? {
        let nodes = replicas.homes.give_up_all(app);
        tracing::warn!(nodes, "the others took this replica for dead; joining again");
        roll.enter(me).await?;
    }
    // Read first: one that is reached later may have joined after the roll is called.
    let reached: Vec<Uuid> = lock(&replicas.peers).keys().copied().collect();
    let called = roll.call().await?;
    let is_gone = |id: &Uuid| called.iter().all(|other| other.id != *id);
    for id in reached.into_iter().filter(is_gone) {
        lock(&replicas.peers).remove(&id).inspect(|presence| presence.cancel());
    }
    let others = called.iter().filter(|other| other.id != me.id).cloned().collect();
    let before = std::mem::replace(&mut *lock(&replicas.others), others);
    let any_left = before.iter().any(|other| is_gone(&other.id));
    if any_left {
        replicas.untold.notify_one();
    }
    if any_left || watch.0.is_empty() {
        replicas.departure.notify_one();
    }
    replicas.alive.set(called.len() as i64);
    replicas.leads.send_replace(called.first().is_some_and(|oldest| oldest.id == me.id));
    for dead in watch.dead(&called) {
        if roll.strike(dead.id, Some(dead.beat)).await? {
            tracing::warn!(replica = %dead.id, address = %dead.address, "a replica is dead");
            tokio::spawn(wire::tell_struck(app.clone(), dead.clone()));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replica_is_dead_only_after_so_many_looks_in_a_row_without_a_beat() {
        let (id, address) = (Uuid::now_v7(), ([127, 0, 0, 1], 1).into());
        let at = |beat| [Replica { id, address, secret: "".into(), key_mark: "".into(), beat }];
        let mut watch = Watch::default();
        for beat in [1, 2] {
            for _ in 0..DEAD_AFTER_BEATS {
                assert!(watch.dead(&at(beat)).is_empty());
            }
        }
        assert!(watch.has_beaten(&at(3)[0]) && !watch.has_beaten(&at(2)[0]));
        assert_eq!(watch.dead(&at(2)).len(), 1);
    }
}
