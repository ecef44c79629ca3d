//! Carries out the server's grants: closes the agent's gate, lets the person's input in, and undoes
//! both. It outlives each link, so that a grant ends even when the server is gone.
//!
//! Each computer in the server's scope has a keeper, on a task of its own, so that one agent's hung
//! page delays no other agent's take-over.

#[cfg(target_os = "linux")]
mod desktop;
mod fence;
mod hold;
mod keeper;
mod lease;
pub mod recorder;

use std::collections::HashMap;
use std::sync::Arc;

use deskside_protocol::control::{Epoch, Grant};
use deskside_protocol::link::FromNode;
use deskside_protocol::steps::TeachOrder;
use deskside_protocol::{AgentId, Computer, DemonstrationId, ReleaseReason, Scope};
pub use fence::{Admitted, Fence, Reply};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use self::keeper::Keeper;
use self::recorder::Outlet;
use crate::Config;
use crate::browser::Browser;
use crate::metrics::Metrics;

/// Orders waiting their turn. Past this the link starts over.
const QUEUE: usize = 256;

#[derive(Clone)]
pub enum Order {
    Linked(mpsc::Sender<FromNode>),
    /// A heartbeat from the server.
    Heard,
    Grant(Grant, Scope, Box<Browser>),
    Release(AgentId, Epoch, ReleaseReason),
    ReleaseNoted(Epoch),
    Demonstrate(Grant, DemonstrationId),
    Teach(Grant, DemonstrationId, TeachOrder),
}

pub struct Control {
    orders: mpsc::Receiver<Order>,
    /// That of the last grant, and so of every grant that holds.
    scope: Scope,
    /// At most one for each agent that has been under control here.
    keepers: HashMap<Computer, mpsc::Sender<Order>>,
    keeping: JoinSet<()>,
    outlet: Outlet,
    fence: Fence,
    config: Arc<Config>,
    metrics: Metrics,
}

impl Control {
    pub fn new(
        fence: Fence,
        config: &Arc<Config>,
        metrics: Metrics,
    ) -> (Self, mpsc::Sender<Order>) {
        let (config, outlet) = (config.clone(), Outlet::new(config.clone()));
        let (sender, orders) = mpsc::channel(QUEUE);
        let (scope, keepers, keeping) = Default::default();
        (Self { orders, scope, keepers, keeping, outlet, fence, config, metrics }, sender)
    }

    /// Runs until the last sender of orders is dropped, and then ends the grants that hold.
    pub async fn run(mut self) {
        while let Some(order) = self.orders.recv().await {
            let keepers = match &order {
                Order::Grant(grant, scope, _) => {
                    // The server has restarted with another setting, and its old grants are void.
                    if std::mem::replace(&mut self.scope, *scope) != *scope {
                        self.dismiss_keepers().await;
                    }
                    vec![self.keeper_of(grant.agent)]
                }
                Order::Release(agent, ..) => vec![self.keeper_of(*agent)],
                Order::Demonstrate(grant, _) | Order::Teach(grant, ..) => {
                    vec![self.keeper_of(grant.agent)]
                }
                Order::Linked(to_server) => {
                    self.outlet.link.send_replace(Some(to_server.clone()));
                    self.keepers.values().cloned().collect()
                }
                Order::Heard | Order::ReleaseNoted(_) => self.keepers.values().cloned().collect(),
            };
            for keeper in keepers {
                keeper.send(order.clone()).await.expect("a keeper runs until it is dismissed");
            }
        }
        self.dismiss_keepers().await;
        self.outlet.close().await;
    }

    fn keeper_of(&mut self, agent: AgentId) -> mpsc::Sender<Order> {
        let start = || {
            let (sender, orders) = mpsc::channel(QUEUE);
            let (outlet, fence) = (self.outlet.clone(), self.fence.clone());
            let keeper = Keeper::new(outlet, fence, self.config.clone(), self.metrics.clone());
            self.keeping.spawn(keeper.run(orders));
            sender
        };
        self.keepers.entry(self.scope.computer_of(agent)).or_insert_with(start).clone()
    }

    /// Returns once every gate is open.
    async fn dismiss_keepers(&mut self) {
        self.keepers.clear();
        std::mem::take(&mut self.keeping).join_all().await;
    }
}
