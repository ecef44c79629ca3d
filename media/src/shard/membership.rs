//! How publishers and viewers come and go.

use std::time::Instant;

use deskside_protocol::{PerQuality, Quality, StreamId, ViewerId};
use str0m::Rtc;

use super::{Member, OWN, Order, PeerKey, Restart, Room, Shard, Timer};
use crate::peer::{Negotiated, Peer, Rewriter, Role, Side, Video, Viewer};
use crate::stream::Stream;
use crate::{Event, Gone, OfferError};

const MAX_HANDSHAKES: usize = 1024;

/// Names a connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Party {
    Viewer(ViewerId),
    Publisher(StreamId),
}

impl Shard {
    /// Replaces the stream's last publisher, and returns the answer. Publishers are few and are
    /// never refused, so waiting viewers cannot keep one out.
    pub fn admit_publisher(
        &mut self,
        stream: StreamId,
        side: Side,
        negotiated: Negotiated,
        now: Instant,
    ) -> String {
        let Negotiated { rtc, answer, video, publisher, parameter_sets, .. } = negotiated;
        self.unpublish(stream, now);
        let key = self.admit(stream, Role::Publisher(Box::new(publisher)), rtc, video, now);
        let room = self.room(stream);
        room.publisher = Some(key);
        if side == Side::External {
            room.stream.expect_external(&parameter_sets);
        }
        self.settle(now);
        answer
    }

    /// Replaces the viewer's last connection, unless it is refused. Returns the answer.
    pub fn admit_viewer(
        &mut self,
        stream: StreamId,
        viewer: ViewerId,
        Negotiated { rtc, answer, video, .. }: Negotiated,
        quality: Quality,
        now: Instant,
    ) -> Result<String, OfferError> {
        if self.loads[self.lobby()] >= MAX_HANDSHAKES {
            self.metrics.refused.handshake_limit.inc();
            return Err(OfferError::TooManyHandshakes(MAX_HANDSHAKES));
        }
        self.make_room_for(viewer, now)?;
        let sequence = self.random.u16(self.first_sequences.clone());
        let rewriter = Rewriter::new(sequence, self.random.u32(..));
        let role = Role::Viewer(Box::new(Viewer::new(viewer, rewriter, now)));
        let key = self.admit(stream, role, rtc, video, now);
        self.subscribe(stream, viewer, key, quality);
        self.settle(now);
        Ok(answer)
    }

    pub fn unpublish(&mut self, stream: StreamId, now: Instant) {
        if let Some(key) = self.publisher(stream) {
            self.close(key, now);
            self.settle(now);
        }
    }

    pub fn unsubscribe(&mut self, viewer: ViewerId, now: Instant) {
        self.on_terminal.remove(&viewer);
        if let Some(&key) = self.viewers.get(&viewer) {
            self.close(key, now);
            self.settle(now);
        }
    }

    pub fn close_all(&mut self, now: Instant) {
        for key in self.members.keys().copied().collect::<Vec<_>>() {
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

    /// With no such connection, the reply is dropped.
    pub fn restart_ice(&mut self, party: Party, restart: Restart, now: Instant) {
        let key = match party {
            Party::Viewer(viewer) => self.viewers.get(&viewer).copied(),
            Party::Publisher(stream) => self.publisher(stream),
        };
        if let Some(key) = key {
            self.order(key, Order::Restart(restart), now);
            self.settle(now);
        }
    }

    pub fn find(&self, viewer: ViewerId) -> Option<(PeerKey, StreamId)> {
        let key = *self.viewers.get(&viewer)?;
        Some((key, self.members.get(&key)?.stream))
    }

    pub(super) fn publisher(&self, stream: StreamId) -> Option<PeerKey> {
        self.rooms.get(&stream)?.publisher
    }

    /// Gives a peer that has left the lobby to the crew that will keep it.
    pub(super) fn seat(&mut self, key: PeerKey, peer: Box<Peer>, now: Instant) {
        let lobby = self.lobby();
        let Some(member) = self.members.get_mut(&key) else {
            // It was closed on its way here.
            self.own.obey(key, Order::Admit(peer), now);
            return self.own.obey(key, Order::Close, now);
        };
        let stays = member.viewer.is_none() || self.loads[OWN] < self.kept_together;
        let lightest = (0..lobby).min_by_key(|&crew| self.loads[crew]);
        let crew = lightest.filter(|_| !stays).unwrap_or(OWN);
        member.crew = Some(crew);
        self.touched.push(member.stream);
        self.loads[lobby] -= 1;
        self.loads[crew] += 1;
        self.order(key, Order::Admit(peer), now);
    }

    /// Removes a peer that ended by itself, and says so.
    pub(super) fn lose(&mut self, key: PeerKey, cause: Gone) {
        let Some(Member { stream, viewer, .. }) = self.remove(key) else { return };
        let event = match viewer {
            None => Event::PublisherGone { stream, cause },
            Some(viewer) => Event::ViewerGone { viewer, cause },
        };
        if cause == Gone::Panicked {
            tracing::error!(?event, "dropped a connection whose handling panicked");
        } else {
            tracing::debug!(?event, "a connection ended");
        }
        self.metrics.count_gone(cause);
        self.events.push_back(event);
    }

    /// A viewer that is here already gives up its own place, so the limit never ends its watch.
    pub(super) fn make_room_for(
        &mut self,
        viewer: ViewerId,
        now: Instant,
    ) -> Result<(), OfferError> {
        if let Some(&old) = self.viewers.get(&viewer) {
            self.close(old, now);
        } else if self.viewers.len() >= self.max_viewers {
            self.metrics.refused.viewer_limit.inc();
            return Err(OfferError::TooManyViewers(self.max_viewers));
        }
        Ok(())
    }

    pub(super) fn enrol(&mut self, member: Member) -> PeerKey {
        let key = PeerKey(self.next_key);
        self.next_key += 1;
        self.members.insert(key, member);
        self.viewers.extend(member.viewer.map(|viewer| (viewer, key)));
        self.touched.push(member.stream);
        key
    }

    pub(super) fn room(&mut self, id: StreamId) -> &mut Room {
        self.rooms.entry(id).or_insert_with(|| Room {
            stream: Stream::new(self.metrics.clone()),
            publisher: None,
            told: PerQuality::default(),
        })
    }

    fn admit(
        &mut self,
        stream: StreamId,
        role: Role,
        rtc: Rtc,
        video: Video,
        now: Instant,
    ) -> PeerKey {
        let viewer = match &role {
            Role::Viewer(viewer) => Some(viewer.id),
            Role::Publisher(_) => None,
        };
        let lobby = self.lobby();
        let key = self.enrol(Member { stream, viewer, crew: Some(lobby) });
        self.loads[lobby] += 1;
        let mut peer = Box::new(Peer::new(role, rtc, video, self.metrics.clone(), now));
        self.directory.name(key, peer.username());
        self.order(key, Order::Admit(peer), now);
        key
    }

    fn close(&mut self, key: PeerKey, now: Instant) {
        self.order(key, Order::Close, now);
        self.remove(key);
    }

    fn remove(&mut self, key: PeerKey) -> Option<Member> {
        let member = self.members.remove(&key)?;
        if let Some(crew) = member.crew {
            self.loads[crew] -= 1;
        }
        self.directory.remove(key);
        self.pipes.remove(&key);
        self.timers.cancel(Timer::Pipe(key));
        self.touched.push(member.stream);
        let room = self.room(member.stream);
        match member.viewer {
            None => {
                room.publisher = None;
                room.told = PerQuality::default();
                room.stream.reset_source();
            }
            Some(viewer) => {
                room.stream.unsubscribe(key);
                self.viewers.remove(&viewer);
            }
        }
        Some(member)
    }
}
