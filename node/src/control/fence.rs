//! The one check that all input passes, whatever carried it: only an agent's current epoch gets by.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;

use deskside_protocol::channel::{FromPublisher, FromViewer, ToViewer};
use deskside_protocol::control::{Epoch, Grant};
use deskside_protocol::{AgentId, ViewerId};
use tokio::sync::{mpsc, watch};

use crate::metrics::Metrics;

/// Input that waits to be applied. Its reader takes all at once, and merges moves.
const QUEUE: usize = 2048;

/// The way back to the viewer that a message came from.
#[derive(Clone)]
pub struct Reply {
    pub viewer: ViewerId,
    pub channel: mpsc::Sender<FromPublisher>,
}

impl Reply {
    /// Returns false if there was no room, or the connection is gone.
    pub fn send(&self, message: ToViewer) -> bool {
        self.channel.try_send(FromPublisher::Viewer { viewer: self.viewer, message }).is_ok()
    }
}

pub struct Admitted {
    pub message: FromViewer,
    pub reply: Reply,
}

/// Whose input passes, and where it goes.
type Opening = (Epoch, mpsc::Sender<Admitted>);

#[derive(Clone)]
pub struct Fence {
    open_to: Arc<watch::Sender<HashMap<AgentId, Opening>>>,
    metrics: Metrics,
}

impl Fence {
    pub fn new(metrics: Metrics) -> Self {
        Self { open_to: Arc::new(watch::Sender::default()), metrics }
    }

    pub fn pass(&self, agent: AgentId, epoch: Option<Epoch>, message: FromViewer, reply: Reply) {
        let why = match self.open_to.borrow().get(&agent) {
            Some((current, inputs)) if Some(*current) == epoch => {
                if inputs.try_send(Admitted { message, reply }).is_ok() {
                    return self.metrics.inputs.inc();
                }
                "flood"
            }
            _ => "epoch",
        };
        self.metrics.dropped_inputs.with_label_values(&[why]).inc();
    }

    /// For input that goes to the agent's terminal, and not to its browser.
    pub fn admits(&self, agent: AgentId, epoch: Option<Epoch>) -> bool {
        let open_to = self.open_to.borrow();
        let admitted = open_to.get(&agent).is_some_and(|(current, _)| Some(*current) == epoch);
        if admitted {
            self.metrics.inputs.inc();
        } else {
            self.metrics.dropped_inputs.with_label_values(&["epoch"]).inc();
        }
        admitted
    }

    /// Gives `follow` whether the agent is under control: now, and after each change.
    pub async fn follow(&self, agent: AgentId, follow: impl Fn(bool)) -> Infallible {
        let mut open_to = self.open_to.subscribe();
        loop {
            let is_controlled = open_to.borrow_and_update().contains_key(&agent);
            follow(is_controlled);
            let _ = open_to.changed().await;
        }
    }

    /// The receiver ends when the agent's fence is shut, or opened to another grant.
    pub(crate) fn open(&self, grant: Grant) -> mpsc::Receiver<Admitted> {
        let (sender, inputs) = mpsc::channel(QUEUE);
        self.open_to.send_modify(|open| drop(open.insert(grant.agent, (grant.epoch, sender))));
        inputs
    }

    pub(super) fn shut(&self, agent: AgentId) {
        self.open_to.send_modify(|open| drop(open.remove(&agent)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_current_epoch_passes_and_the_rest_is_counted() {
        let metrics = Metrics::new(&prometheus::Registry::new()).unwrap();
        let (fence, agent) = (Fence::new(metrics.clone()), AgentId::generate());
        let pass = |agent, epoch: Option<u64>| {
            let reply = Reply { viewer: ViewerId::generate(), channel: mpsc::channel(1).0 };
            fence.pass(agent, epoch.map(Epoch), FromViewer::Sync, reply);
        };
        pass(agent, Some(2));
        let inputs = fence.open(Grant { agent, epoch: Epoch(2) });
        for epoch in [None, Some(1), Some(2), Some(3)] {
            pass(agent, epoch);
        }
        pass(AgentId::generate(), Some(2));
        fence.shut(agent);
        pass(agent, Some(2));
        assert_eq!(inputs.len(), 1);
        assert_eq!(metrics.dropped_inputs.with_label_values(&["epoch"]).get(), 6);
    }

    #[test]
    fn one_agents_grant_neither_opens_nor_shuts_the_fence_of_another() {
        let fence = Fence::new(Metrics::new(&prometheus::Registry::new()).unwrap());
        let [one, two] =
            [1, 2].map(|epoch| Grant { agent: AgentId::generate(), epoch: Epoch(epoch) });
        let [first, second] = [one, two].map(|grant| fence.open(grant));
        assert!(fence.admits(one.agent, Some(one.epoch)));
        assert!(!fence.admits(one.agent, Some(two.epoch)) && !fence.admits(one.agent, None));
        fence.shut(one.agent);
        assert!(first.is_closed() && !fence.admits(one.agent, Some(one.epoch)));
        assert!(!second.is_closed() && fence.admits(two.agent, Some(two.epoch)));
    }
}
