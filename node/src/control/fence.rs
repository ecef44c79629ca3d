//! The one check that all input passes, whatever carried it: only the current epoch gets by.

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
type Opening = (Grant, mpsc::Sender<Admitted>);

#[derive(Clone)]
pub struct Fence {
    open_to: Arc<watch::Sender<Option<Opening>>>,
    metrics: Metrics,
}

impl Fence {
    pub fn new(metrics: Metrics) -> Self {
        Self { open_to: Arc::new(watch::Sender::new(None)), metrics }
    }

    pub fn pass(&self, agent: AgentId, epoch: Option<Epoch>, message: FromViewer, reply: Reply) {
        let why = match &*self.open_to.borrow() {
            Some((grant, inputs)) if grant.agent == agent && Some(grant.epoch) == epoch => {
                if inputs.try_send(Admitted { message, reply }).is_ok() {
                    return self.metrics.inputs.inc();
                }
                "flood"
            }
            _ => "epoch",
        };
        self.metrics.dropped_inputs.with_label_values(&[why]).inc();
    }

    /// The receiver ends when the fence is shut, or opened to another grant.
    pub(super) fn open(&self, grant: Grant) -> mpsc::Receiver<Admitted> {
        let (sender, inputs) = mpsc::channel(QUEUE);
        self.open_to.send_replace(Some((grant, sender)));
        inputs
    }

    pub(super) fn shut(&self) {
        self.open_to.send_replace(None);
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
        fence.shut();
        pass(agent, Some(2));
        assert_eq!(inputs.len(), 1);
        assert_eq!(metrics.dropped_inputs.with_label_values(&["epoch"]).get(), 6);
    }
}
