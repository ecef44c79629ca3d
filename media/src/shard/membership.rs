//! How publishers and viewers come and go.

use std::net::SocketAddr;
use std::time::Instant;

use deskside_protocol::{PerQuality, Quality, StreamId, ViewerId};

use super::{PeerKey, Room, Shard, Timer, guarded};
use crate::peer::{Negotiated, Peer, Rewriter, Role, Side, Viewer, negotiate};
use crate::stream::Stream;
use crate::{Event, Gone, OfferError};

pub const MAX_HANDSHAKES: usize = 1024;

impl Shard {
    /// Returns the answer. Only an accepted offer replaces the stream's last publisher.
    pub fn publish(
        &mut self,
        stream: StreamId,
        offer: &str,
        candidates: &[SocketAddr],
        now: Instant,
    ) -> Result<String, OfferError> {
        let negotiated = self.negotiate(Side::Publisher, offer, candidates, now)?;
        self.unpublish(stream, now);
        let (key, answer) = self.admit(stream, Role::Publisher(Box::default()), negotiated, now);
        self.room(stream).publisher = Some(key);
        self.wake(key, stream, now);
        Ok(answer)
    }

    /// Returns the answer. Only an accepted offer replaces the viewer's last connection.
    pub fn subscribe(
        &mut self,
        stream: StreamId,
        viewer: ViewerId,
        offer: &str,
        quality: Quality,
        candidates: &[SocketAddr],
        now: Instant,
    ) -> Result<String, OfferError> {
        // Publishers are few and are never refused, so waiting viewers cannot keep one out.
        if self.handshaking.len() >= MAX_HANDSHAKES {
            return Err(OfferError::TooManyHandshakes(MAX_HANDSHAKES));
        }
        let negotiated = self.negotiate(Side::Viewer, offer, candidates, now)?;
        if let Some(&old) = self.viewers.get(&viewer) {
            self.close(old, now);
        }
        let sequence = self.random.u16(self.first_sequences.clone());
        let rewriter = Rewriter::new(sequence, self.random.u32(..));
        let role = Role::Viewer(Box::new(Viewer::new(viewer, rewriter, now)));
        let (key, answer) = self.admit(stream, role, negotiated, now);
        self.viewers.insert(viewer, key);
        self.room(stream).stream.subscribe(key, quality);
        self.wake(key, stream, now);
        Ok(answer)
    }

    pub fn unpublish(&mut self, stream: StreamId, now: Instant) {
        if let Some(key) = self.publisher(stream) {
            self.close(key, now);
            self.settle(now);
        }
    }

    pub fn unsubscribe(&mut self, viewer: ViewerId, now: Instant) {
        if let Some(&key) = self.viewers.get(&viewer) {
            self.close(key, now);
            self.settle(now);
        }
    }

    pub fn close_all(&mut self, now: Instant) {
        for key in self.peers.keys().copied().collect::<Vec<_>>() {
            self.close(key, now);
        }
        self.settle(now);
    }

    pub fn select(&mut self, viewer: ViewerId, quality: Quality, now: Instant) {
        if let Some((key, id)) = self.find(viewer) {
            self.with_stream(id, |stream, _| stream.select(key, quality));
            self.settle(now);
        }
    }

    pub fn refresh(&mut self, viewer: ViewerId, now: Instant) {
        if let Some((key, id)) = self.find(viewer) {
            self.with_stream(id, |stream, _| stream.refresh(key));
            self.settle(now);
        }
    }

    pub fn find(&self, viewer: ViewerId) -> Option<(PeerKey, StreamId)> {
        let key = *self.viewers.get(&viewer)?;
        Some((key, self.peers.get(&key)?.stream))
    }

    pub(super) fn publisher(&self, stream: StreamId) -> Option<PeerKey> {
        self.rooms.get(&stream)?.publisher
    }

    /// Removes a peer that ended by itself, and says so.
    pub(super) fn lose(&mut self, key: PeerKey, cause: Gone) {
        let Some(peer) = self.remove(key) else { return };
        let stream = peer.stream;
        let event = match &peer.role {
            Role::Publisher(_) => Event::PublisherGone { stream, cause },
            Role::Viewer(viewer) => Event::ViewerGone { viewer: viewer.id, cause },
        };
        if cause == Gone::Panicked {
            tracing::error!(?event, "dropped a connection whose handling panicked");
        } else {
            tracing::debug!(?event, connected = peer.is_connected(), "a connection ended");
        }
        self.metrics.count_gone(cause);
        self.events.push_back(event);
    }

    fn negotiate(
        &self,
        side: Side,
        offer: &str,
        candidates: &[SocketAddr],
        now: Instant,
    ) -> Result<Negotiated, OfferError> {
        guarded(|| negotiate(side, offer, candidates, self.certificate.as_ref(), now))
            .unwrap_or_else(|| Err(OfferError::Malformed("its attributes do not fit".into())))
    }

    fn admit(
        &mut self,
        stream: StreamId,
        role: Role,
        Negotiated { rtc, answer, video }: Negotiated,
        now: Instant,
    ) -> (PeerKey, String) {
        let key = PeerKey(self.next_key);
        self.next_key += 1;
        let mut peer = Peer::new(stream, role, rtc, video, self.metrics.clone(), now);
        self.directory.insert(key, peer.username());
        self.peers.insert(key, Box::new(peer));
        self.handshaking.insert(key);
        (key, answer)
    }

    fn room(&mut self, id: StreamId) -> &mut Room {
        self.rooms.entry(id).or_insert_with(|| Room {
            stream: Stream::new(self.metrics.clone()),
            publisher: None,
            told: PerQuality::default(),
        })
    }

    fn wake(&mut self, key: PeerKey, stream: StreamId, now: Instant) {
        self.with_peer(key, now, |_| ());
        self.touched.push(stream);
        self.settle(now);
    }

    fn close(&mut self, key: PeerKey, now: Instant) {
        if let Some(mut peer) = self.remove(key) {
            guarded(|| {
                peer.close();
                peer.drain(now, &mut self.transmits, drop)
            });
        }
    }

    fn remove(&mut self, key: PeerKey) -> Option<Box<Peer>> {
        let peer = self.peers.remove(&key)?;
        self.handshaking.remove(&key);
        self.directory.remove(key);
        self.timers.cancel(Timer::Peer(key));
        self.touched.push(peer.stream);
        let room = self.room(peer.stream);
        match &peer.role {
            Role::Publisher(_) => {
                room.publisher = None;
                room.told = PerQuality::default();
                room.stream.reset_source();
            }
            Role::Viewer(viewer) => {
                room.stream.unsubscribe(key);
                self.viewers.remove(&viewer.id);
            }
        }
        Some(peer)
    }
}
