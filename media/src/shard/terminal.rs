//! Viewers on the terminal channel: they get a node's terminal frames in place of its video.

use std::time::{Duration, Instant};

use deskside_protocol::channel::{FromViewer, ToPublisher};
use deskside_protocol::terminal::{TerminalId, ToTerminal};
use deskside_protocol::{Channel, Quality, StreamId, ViewerId};
use deskside_rtc_io::Waits;

use super::{PeerKey, Shard};

/// Attachments and acknowledgements. A page sends half as many.
const PER_SECOND: u32 = 40;

pub struct Allowance {
    left: u32,
    since: Instant,
}

impl Allowance {
    fn new(now: Instant) -> Self {
        Self { left: PER_SECOND, since: now }
    }

    fn spend(&mut self, now: Instant) -> bool {
        if now >= self.since + Duration::from_secs(1) {
            *self = Self::new(now);
        }
        self.left.checked_sub(1).map(|left| self.left = left).is_some()
    }
}

impl Shard {
    /// Holds across the viewer's connections, until it unsubscribes.
    pub fn set_channel(&mut self, viewer: ViewerId, channel: Channel, now: Instant) {
        let paused = channel == Channel::Terminal;
        if paused {
            self.on_terminal.entry(viewer).or_insert_with(|| Allowance::new(now));
        } else {
            self.on_terminal.remove(&viewer);
        }
        let Some((key, id)) = self.find(viewer) else { return };
        self.with_stream(id, |stream, _| stream.pause(key, paused));
        // The layer must be demanded before the viewer starts on it.
        self.settle(now);
        self.with_stream(id, |stream, out| stream.catch_up(key, out));
        self.settle(now);
    }

    pub(super) fn subscribe(&mut self, id: StreamId, viewer: ViewerId, key: PeerKey, to: Quality) {
        let paused = self.on_terminal.contains_key(&viewer);
        let stream = &mut self.room(id).stream;
        stream.subscribe(key, to);
        stream.pause(key, paused);
    }

    /// What acts on the shell passes the fence, like any input.
    pub(super) fn relay_to_terminal(
        &mut self,
        stream: StreamId,
        viewer: ViewerId,
        (terminal, frame): (TerminalId, ToTerminal),
        now: Instant,
    ) {
        let needs_control = frame.needs_control();
        let message = FromViewer::Terminal { terminal, frame };
        let Some(allowance) = self.on_terminal.get_mut(&viewer) else {
            return self.metrics.dropped.terminal_message.inc();
        };
        if needs_control {
            return self.fence(stream, viewer, message, now);
        }
        if !allowance.spend(now) {
            return self.metrics.dropped.terminal_message.inc();
        }
        let json = serde_json::to_vec(&ToPublisher::Viewer { viewer, epoch: None, message });
        self.relay(self.publisher(stream), Waits::AsSpare, json, now);
    }
}
