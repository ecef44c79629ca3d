//! One task for each node, its desk, which owns all that is live there: the arbiters, the link,
//! sessions, viewers and waiting tunnels.
//!
//! [`Desk`] is the handle that others hold. A desk never waits for a page or a node, so a slow one
//! holds up nobody else.

mod channels;
mod control;
mod ending;
mod external;
mod handle;
mod hosted;
mod ice;
mod link;
mod presence;
mod recheck;
mod recording;
mod requests;
mod routes;
mod sessions;
mod standing;
mod task;
mod teaching;
mod tickets;
mod tools;
mod viewers;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use deskside_arbiter::control::Tries;
use deskside_arbiter::rate::RateLimiter;
use deskside_media::{Event, Sfu};
use deskside_protocol::{AgentId, Limits, NodeId, StreamId, UserId, ViewerId};
use futures_util::future::join_all;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::metrics::Metrics;
use crate::storage::Store;
pub use ending::Whose;
pub use external::Published;
pub use handle::Desk;
pub use link::{Hello, LinkId, Tunnel};
pub use presence::Presence;
pub use routes::Routed;
pub use sessions::Watcher;
pub use standing::Report;
pub use viewers::{Attached, Player};

/// What every desk uses.
pub struct Services {
    store: Store,
    sfu: Sfu,
    /// The first words of a watermark.
    brand: String,
    limits: Limits,
    metrics: Metrics,
    pub stop: CancellationToken,
    pub tasks: TaskTracker,
    /// Where the SFU's events go.
    routes: Mutex<HashMap<Peer, mpsc::Sender<Event>>>,
    /// A person's rate of opening sessions spans nodes.
    opens: Mutex<HashMap<UserId, RateLimiter>>,
    /// So does their rate of trying for control.
    tries: Mutex<Tries>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Peer {
    Stream(StreamId),
    Viewer(ViewerId),
}

impl Services {
    pub fn new(store: Store, sfu: Sfu, brand: String, limits: Limits, metrics: Metrics) -> Self {
        let (stop, tasks, routes, opens) = Default::default();
        let tries = Mutex::new(Tries::new(&limits));
        Self { store, sfu, brand, limits, metrics, stop, tasks, routes, opens, tries }
    }
}

/// No lock here is held across a step that can leave its table half changed.
fn lock<T>(table: &Mutex<T>) -> MutexGuard<'_, T> {
    table.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Desks {
    services: Arc<Services>,
    desks: Mutex<HashMap<NodeId, Desk>>,
    pub carried: crate::node::media::Slots,
}

impl Desks {
    pub fn new(services: Arc<Services>) -> Self {
        Self { services, desks: Mutex::default(), carried: Default::default() }
    }

    /// A way to the SFU for a node's datagrams.
    pub fn carry(&self) -> deskside_media::Carrier {
        self.services.sfu.carry()
    }

    /// The desk of a node that is in the database, started on first use.
    pub fn of(&self, node: NodeId) -> Desk {
        let start = || task::start(node, self.services.clone());
        lock(&self.desks).entry(node).or_insert_with(start).clone()
    }

    /// Ends the node's desk, if it has one here. The node and its pages then call again.
    pub fn retire(&self, node: NodeId) {
        lock(&self.desks).remove(&node).inspect(|desk| desk.retired.cancel());
    }

    /// The desks that have started, of every organization.
    pub fn all(&self) -> Vec<Desk> {
        lock(&self.desks).values().cloned().collect()
    }

    /// Has every desk that shows this agent read its brief again.
    pub async fn runs_changed(&self, agent: AgentId) {
        join_all(self.occupied().iter().map(|desk| desk.runs_changed(agent))).await;
    }

    /// Hands each of the SFU's events to its desk, until the SFU stops.
    pub async fn route(&self, mut events: mpsc::Receiver<Event>) {
        while let Some(event) = events.recv().await {
            let (peer, repeats) = match event {
                Event::Frames { stream } => (Peer::Stream(stream), true),
                Event::PublisherConnected { stream } | Event::PublisherGone { stream, .. } => {
                    (Peer::Stream(stream), false)
                }
                Event::Health { viewer, .. } | Event::Input { viewer } => {
                    (Peer::Viewer(viewer), true)
                }
                Event::ViewerConnected { viewer } | Event::ViewerGone { viewer, .. } => {
                    (Peer::Viewer(viewer), false)
                }
            };
            let Some(desk) = lock(&self.services.routes).get(&peer).cloned() else { continue };
            if repeats {
                // A desk that is behind can do without this one.
                let _ = desk.try_send(event);
            } else {
                let _ = desk.send(event).await;
            }
        }
    }
}
