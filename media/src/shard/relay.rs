//! Carries what peers say to their streams, and what streams need to their peers.

use std::time::Instant;

use deskside_protocol::channel::{FromPublisher, FromViewer, ToPublisher, ToViewer};
use deskside_protocol::{Health, StreamId};
use deskside_rtc_io::Waits;

use super::{Member, OWN, Order, PeerKey, Post, Report, Shard, Timer};
use crate::Event;
use crate::peer::Signal;

impl Shard {
    /// Takes a report from another thread's crew.
    pub fn handle_report(&mut self, report: Report, now: Instant) {
        self.follow(report, now);
        self.settle(now);
    }

    /// Follows everything that the last call set off to its end.
    pub(super) fn settle(&mut self, now: Instant) {
        loop {
            if !self.deliveries.is_empty() {
                self.hand_out(now);
            } else if let Some(report) = self.own.reports.pop_front() {
                self.follow(report, now);
            } else if let Some(stream) = self.touched.pop() {
                self.update_publisher(stream, now);
            } else {
                return;
            }
        }
    }

    fn follow(&mut self, report: Report, now: Instant) {
        match report {
            Report::Signal(key, signal) => self.handle_signal(key, signal, now),
            Report::Proved(key, route) => self.directory.learn(key, route),
            Report::Connected(key, peer) => self.seat(key, peer, now),
            Report::Missed(key, order) if self.crew_of(key) != Some(self.lobby()) => {
                self.order(key, order, now);
            }
            Report::Restarted(key, local, reply) if self.members.contains_key(&key) => {
                self.directory.name(key, local.ufrag.clone());
                let _ = reply.send(local);
            }
            Report::Missed(..) | Report::Restarted(..) => {}
            Report::Gone(key, cause) => self.lose(key, cause),
        }
    }

    fn hand_out(&mut self, now: Instant) {
        let mut batches: Vec<Vec<_>> = Vec::new();
        while let Some(delivery) = self.deliveries.pop_front() {
            match self.crew_of(delivery.to) {
                Some(OWN) => self.own.queue(delivery),
                Some(crew) => {
                    batches.resize_with(self.loads.len(), Vec::new);
                    batches[crew].push(delivery);
                }
                None => self.pipe_frame(&delivery, now),
            }
        }
        let batches = batches.into_iter().enumerate().filter(|(_, batch)| !batch.is_empty());
        self.posts.extend(batches.map(|(crew, batch)| (crew, Post::Frames(batch))));
    }

    pub(super) fn handle_signal(&mut self, key: PeerKey, signal: Signal, now: Instant) {
        let Some(&Member { stream: id, viewer, .. }) = self.members.get(&key) else { return };
        match signal {
            Signal::Packet(layer, packet) => {
                self.with_stream(id, |stream, out| stream.handle_packet(layer, packet, now, out));
            }
            Signal::Connected => match viewer {
                Some(viewer) => {
                    self.events.push_back(Event::ViewerConnected { viewer });
                    self.with_stream(id, |stream, out| stream.start(key, out));
                }
                None => self.events.push_back(Event::PublisherConnected { stream: id }),
            },
            Signal::ChannelOpen => self.resume(id, key, now),
            Signal::KeyframeWanted => self.with_stream(id, |stream, _| stream.refresh(key)),
            Signal::Health(viewer, health, bytes) => {
                let backlog = self.rooms.get(&id).map(|room| room.stream.backlog_of(key));
                let health = Health { backlog_frames: backlog.unwrap_or(0), ..health };
                self.events.push_back(Event::Health { viewer, health, bytes });
            }
            // An outside encoder has no channel, so the path ends here.
            Signal::FromViewer(_, FromViewer::Ping { id: ping })
                if self.rooms.get(&id).is_some_and(|room| room.stream.is_external()) =>
            {
                self.tell_viewer(Some(key), ToViewer::Pong { id: ping }, now);
            }
            Signal::FromViewer(viewer, message @ FromViewer::Ping { .. }) => {
                let ping = ToPublisher::Viewer { viewer, epoch: None, message };
                self.relay(self.publisher(id), Waits::AsSpare, serde_json::to_vec(&ping), now);
            }
            Signal::FromViewer(viewer, FromViewer::Terminal { terminal, frame }) => {
                self.relay_to_terminal(id, viewer, (terminal, frame), now);
            }
            Signal::FromPublisher(FromPublisher::Viewer {
                viewer,
                message: ToViewer::Terminal { .. },
            }) if !self.on_terminal.contains_key(&viewer) => {
                self.metrics.dropped.terminal_message.inc();
            }
            Signal::FromViewer(viewer, message) => self.fence(id, viewer, message, now),
            Signal::FromPublisher(FromPublisher::Viewer { viewer, message }) => {
                // A publisher reaches only its own viewers.
                let to = self.find(viewer).filter(|&(_, stream)| stream == id);
                self.tell_viewer(to.map(|(key, _)| key), message, now);
            }
            Signal::FromPublisher(FromPublisher::Backlog { layer, frames }) => {
                self.with_stream(id, |stream, _| stream.set_backlog(layer, frames));
            }
        }
    }

    fn tell_viewer(&mut self, to: Option<PeerKey>, message: ToViewer, now: Instant) {
        if let Some(pipe) = to.and_then(|key| self.pipes.get(&key)) {
            if !pipe.tell(message) {
                self.metrics.dropped.undeliverable_message.inc();
            }
            return;
        }
        let waits = match message {
            ToViewer::Pong { .. } => Waits::AsSpare,
            _ => message.state_of().map_or(Waits::InOrder, Waits::AsLatest),
        };
        self.relay(to, waits, serde_json::to_vec(&message), now);
    }

    /// Nothing is sent to the lobby, where a later message could overtake it.
    pub(super) fn relay(
        &mut self,
        to: Option<PeerKey>,
        waits: Waits,
        json: serde_json::Result<Vec<u8>>,
        now: Instant,
    ) {
        match to.filter(|&key| self.crew_of(key) != Some(self.lobby())).zip(json.ok()) {
            Some((key, json)) => self.order(key, Order::Message(waits, json), now),
            None => self.metrics.dropped.undeliverable_message.inc(),
        }
    }

    /// Tells a stream's publisher what is wanted of it, and sets the stream's timer.
    fn update_publisher(&mut self, id: StreamId, now: Instant) {
        let is_connected = self.publisher(id).is_some_and(|key| self.crew_of(key) == Some(OWN));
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
        if is_connected && demand != room.told && !room.stream.is_external() {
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
            self.own.with_peer(publisher, now, |peer| peer.request_keyframe(layer));
        }
    }
}
