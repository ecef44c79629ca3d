//! Servers that share a Postgres database. See `docs/replicas.md`.
//!
//! Each node has one home, the replica whose desk holds its live state. [`route`] takes a request
//! to that home, [`announce`] takes a change to every replica, and [`Elsewhere`] reads what lists
//! show of the others' nodes. A server on SQLite is no replica, and each of those is then local.

mod homes;
mod mail;
mod members;
mod questions;
mod route;
mod sight;
mod wire;

use std::collections::HashMap;
use std::convert::Infallible;
use std::future::pending;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::Router;
use deskside_protocol::NodeId;
pub use homes::adopt;
pub use mail::{News, announce};
pub use members::{JoinError, join};
use prometheus::{IntCounterVec, IntGauge};
pub use questions::{close_as_viewer, last_hour};
pub use route::route;
pub use sight::Elsewhere;
use tokio::net::TcpListener;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;
pub use wire::PassedOn;

use crate::app::App;
use crate::storage::{DatabaseUrl, Replica, Roll};

/// For how long `/readyz` fails before the nodes go, so that a load balancer can notice.
const WARN_FOR: Duration = Duration::from_secs(2);

pub struct Replicas {
    me: Replica,
    database: DatabaseUrl,
    /// Until it is served.
    listener: Mutex<Option<TcpListener>>,
    client: wire::Client,
    homes: homes::Homes,
    /// As of the last beat, for when the database is away.
    others: Mutex<Vec<Replica>>,
    /// Each is cancelled when its replica leaves the roll, which ends what was sent to it.
    peers: Mutex<HashMap<Uuid, CancellationToken>>,
    /// Whether this is the oldest replica, which runs the jobs that only one may.
    leads: watch::Sender<bool>,
    /// Rung when a replica has gone, and may have left sessions open.
    departure: Notify,
    /// The same, for the changes that it may have written and not told.
    untold: Notify,
    draining: AtomicBool,
    alive: IntGauge,
    forwards: IntCounterVec,
}

fn lock<T>(table: &Mutex<T>) -> MutexGuard<'_, T> {
    table.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether this server's desk is the one that counts for the node.
pub fn is_here(app: &App, node: NodeId) -> bool {
    app.replicas.as_ref().is_none_or(|replicas| replicas.homes.has(node))
}

pub fn is_draining(app: &App) -> bool {
    app.replicas.as_ref().is_some_and(|replicas| replicas.draining.load(Ordering::Relaxed))
}

/// Keeps this replica's place among the others.
pub async fn run(app: &Arc<App>, router: Router, max_connections: usize) -> Infallible {
    let Some(replicas) = &app.replicas else { return pending().await };
    let beating = tokio::spawn(members::beat(app.clone()));
    let _beating = tokio_util::task::AbortOnDropHandle::new(beating);
    tokio::select! {
        never = wire::serve(app, replicas, router, max_connections) => never,
        never = mail::read(app, replicas) => never,
        never = mail::catch_up(app, replicas) => never,
        never = homes::sweep(app, replicas) => never,
    }
}

/// Runs a job on one replica at a time. It may be cut short anywhere, as by a crash.
pub async fn on_one<Job>(app: &App, job: impl Fn() -> Job) -> Infallible
where
    Job: Future<Output = Infallible>,
{
    let Some(replicas) = &app.replicas else { return job().await };
    let mut leads = replicas.leads.subscribe();
    loop {
        let _ = leads.wait_for(|leads| *leads).await;
        tokio::select! {
            never = job() => return never,
            _ = leads.wait_for(|leads| !leads) => {}
        }
    }
}

/// Before a stop: if another replica can take the nodes, sends them and their viewers on.
pub async fn drain(app: &App) {
    let Some(replicas) = app.replicas.as_ref() else { return };
    replicas.draining.store(true, Ordering::Relaxed);
    let peers = tokio::time::timeout(WARN_FOR, app.store.peers()).await;
    if matches!(peers, Ok(Ok(peers)) if !peers.is_empty()) {
        tokio::time::sleep(WARN_FOR).await;
        let nodes = replicas.homes.give_up_all(app);
        tracing::info!(nodes, "handing the nodes over to the other replicas");
    }
}

/// After a stop. If this fails, the others strike the replica off themselves.
pub async fn leave(app: &App) {
    let Some(Replicas { me, database, .. }) = &app.replicas else { return };
    if let Err(error) = Roll::new(database.clone()).strike(me.id, None).await {
        tracing::warn!(%error, "cannot leave the roll of replicas");
    }
}
