//! Carries what peers say to their streams, and what streams need to their publishers.

use std::time::Instant;

use deskside_protocol::channel::{FromPublisher, FromViewer, ToPublisher, ToViewer};
use deskside_protocol::{Health, StreamId};
use deskside_rtc_io::Waits;

use super::{PeerKey, Shard, Timer};
use crate::Event;
use crate::peer::{Role, Signal};

impl Shard {
    /// Follows everything that the last call set off to its end.
    pub(super) fn settle(&mut self, now: Instant) {
        loop {
            if let Some((key, stream, signal)) = self.signals.pop_front() {
                if self.peers.contains_key(&key) {
                    self.handle_signal(key, stream, signal, now);
                }
            } else if let Some(stream) = self.touched.pop() {
                self.update_publisher(stream, now);
            } else {
                return;
            }
        }
    }

    fn handle_signal(&mut self, key: PeerKey, id: StreamId, signal: Signal, now: Instant) {
        match signal {
            Signal::Packet(layer, packet) => {
                self.with_stream(id, |stream, out| stream.handle_packet(layer, packet, now, out));
            }
            Signal::Connected => {
                self.handshaking.remove(&key);
                if let Role::Viewer(viewer) = &self.peers[&key].role {
                    self.events.push_back(Event::ViewerConnected { viewer: viewer.id });
                    self.with_stream(id, |stream, out| stream.start(key, out));
                }
            }
            Signal::ChannelOpen => self.resume(id, key, now),
            Signal::KeyframeWanted => self.with_stream(id, |stream, _| stream.refresh(key)),
            Signal::Health(viewer, health, bytes) => {
                let backlog = self.rooms.get(&id).map(|room| room.stream.backlog_of(key));
                let health = Health { backlog_frames: backlog.unwrap_or(0), ..health };
                self.events.push_back(Event::Health { viewer, health, bytes });
            }
            Signal::FromViewer(viewer, message @ FromViewer::Ping { .. }) => {
                let ping = ToPublisher::Viewer { viewer, epoch: None, message };
                self.relay(self.publisher(id), Waits::AsSpare, serde_json::to_vec(&ping), now);
            }
            Signal::FromViewer(viewer, message) => self.fence(id, viewer, message, now),
            Signal::FromPublisher(FromPublisher::Viewer { viewer, message }) => {
                // A publisher reaches only its own viewers.
                let to = self.find(viewer).filter(|&(_, stream)| stream == id);
                let waits = match message {
                    ToViewer::Pong { .. } => Waits::AsSpare,
                    _ => message.state_of().map_or(Waits::InOrder, Waits::AsLatest),
                };
                self.relay(to.map(|(key, _)| key), waits, serde_json::to_vec(&message), now);
            }
            Signal::FromPublisher(FromPublisher::Backlog { layer, frames }) => {
                self.with_stream(id, |stream, _| stream.set_backlog(layer, frames));
            }
        }
    }

    fn relay(
        &mut self,
        to: Option<PeerKey>,
        waits: Waits,
        json: serde_json::Result<Vec<u8>>,
        now: Instant,
    ) {
        let send = |(to, json)| self.with_peer(to, now, |peer| peer.send_message(waits, json));
        if to.zip(json.ok()).and_then(send) != Some(true) {
            self.metrics.dropped.undeliverable_message.inc();
        }
    }

    /// Tells a stream's publisher what is wanted of it, and sets the stream's timer.
    fn update_publisher(&mut self, id: StreamId, now: Instant) {
        let Some(room) = self.rooms.get_mut(&id) else { return };
        let demand = room.stream.demand(now);
        let Some(publisher) = room.publisher else {
            self.timers.cancel(Timer::Stream(id));
            if !room.stream.has_subscribers() {
                self.rooms.remove(&id);
            }
            return;
        };
        if room.stream.take_announcement() {
            self.events.push_back(Event::Frames { stream: id });
        }
        if demand != room.told {
            let layers = demand.iter().filter(|(_, on)| **on).map(|(layer, _)| layer).collect();
            room.told = demand;
            let json = serde_json::to_vec(&ToPublisher::Demand { layers });
            self.relay(Some(publisher), Waits::AsLatest("demand"), json, now);
        }
        while let Some(stream) = self.rooms.get_mut(&id).map(|room| &mut room.stream) {
            let Some(layer) = stream.poll_keyframe_request(now) else {
                if let Some(at) = stream.deadline(now) {
                    self.timers.wake_by(Timer::Stream(id), at);
                }
                return;
            };
            self.with_peer(publisher, now, |peer| peer.request_keyframe(layer));
        }
    }
}
