//! Lets only a stream's controller reach its node, and stamps what it sends with its grant.

use std::time::{Duration, Instant};

use deskside_protocol::channel::FromViewer;
use deskside_protocol::control::Epoch;
use deskside_protocol::input::Input;
use deskside_protocol::{StreamId, ViewerId};

use super::{PeerKey, Shard};
use crate::Event;
use crate::peer::{Peer, Stamp};

const ANNOUNCE_EVERY: Duration = Duration::from_secs(1);

pub struct Controller {
    stamp: Stamp,
    /// When the owner was last told of its input.
    announced: Option<Instant>,
}

impl Shard {
    /// Replaces any other grant on the stream. Neither the viewer nor a publisher need be there.
    pub fn grant(&mut self, stream: StreamId, viewer: ViewerId, epoch: Epoch, now: Instant) {
        let stamp = Stamp { viewer, epoch };
        if self.controllers.get(&stream).is_none_or(|controller| controller.stamp != stamp) {
            self.revoke(stream, now);
            self.controllers.insert(stream, Controller { stamp, announced: None });
        }
    }

    pub fn revoke(&mut self, stream: StreamId, now: Instant) {
        if self.controllers.remove(&stream).is_some()
            && let Some(publisher) = self.publisher(stream)
        {
            let unsent = self.own.with_peer(publisher, now, Peer::discard_inputs).unwrap_or(0);
            self.metrics.inputs.no_grant.inc_by(unsent as u64);
            self.settle(now);
        }
    }

    /// The one way from a viewer's input to a node.
    pub(super) fn fence(
        &mut self,
        stream: StreamId,
        viewer: ViewerId,
        message: FromViewer,
        now: Instant,
    ) {
        let controller = self.controllers.get_mut(&stream).filter(|c| c.stamp.viewer == viewer);
        let Some(controller) = controller else { return self.metrics.inputs.no_grant.inc() };
        if message.is_activity() && controller.announced.is_none_or(|at| now >= at + ANNOUNCE_EVERY)
        {
            controller.announced = Some(now);
            self.events.push_back(Event::Input { viewer });
        }
        let stamp = controller.stamp;
        if !self.forward(stream, stamp, message, now) {
            self.metrics.inputs.no_node.inc();
        }
    }

    /// A channel has opened. If it replaces one between the controller and the node, a key-up or a
    /// prompt may have been lost with the old one.
    pub(super) fn resume(&mut self, stream: StreamId, opened: PeerKey, now: Instant) {
        let Some(stamp) = self.controllers.get(&stream).map(|c| c.stamp) else { return };
        if [self.publisher(stream), self.viewers.get(&stamp.viewer).copied()]
            .contains(&Some(opened))
        {
            for message in [FromViewer::Input { input: Input::LetGo, id: None }, FromViewer::Sync] {
                self.forward(stream, stamp, message, now);
            }
        }
    }

    fn forward(&mut self, id: StreamId, stamp: Stamp, message: FromViewer, now: Instant) -> bool {
        let Some(publisher) = self.publisher(id) else { return false };
        self.own.with_peer(publisher, now, |peer| peer.send_input(stamp, message)) == Some(true)
    }
}
