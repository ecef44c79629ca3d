//! Viewers without WebRTC, which take whole frames from a queue.

mod mailbox;
mod outlet;

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use deskside_protocol::channel::FromViewer;
use deskside_protocol::{Quality, StreamId, ViewerId};

pub use self::mailbox::{Mailbox, Piped, PipedFrame};
pub use self::outlet::Outlet;
use super::{Member, PeerKey, Shard, Timer};
use crate::frame::{Frame, annex_b};
use crate::peer::Signal;
use crate::stream::{Delivery, Timing};
use crate::{Gone, OfferError};

const TICK: Duration = Duration::from_secs(1);

/// The last frame that a pipe was given, so that the next pipe shares its bytes.
#[derive(Default)]
pub struct Unpacked(Option<(Weak<Frame>, Weak<[u8]>)>);

impl Unpacked {
    fn of(&mut self, frame: &Arc<Frame>) -> Arc<[u8]> {
        let same = self.0.as_ref().filter(|(last, _)| last.as_ptr() == Arc::as_ptr(frame));
        same.and_then(|(_, data)| data.upgrade()).unwrap_or_else(|| {
            let data: Arc<[u8]> = annex_b(frame).into();
            self.0 = Some((Arc::downgrade(frame), Arc::downgrade(&data)));
            data
        })
    }
}

impl Shard {
    /// Replaces the viewer's last connection, unless it is refused.
    pub fn admit_pipe(
        &mut self,
        stream: StreamId,
        viewer: ViewerId,
        quality: Quality,
        mailbox: Arc<Mailbox>,
        now: Instant,
    ) -> Result<PeerKey, OfferError> {
        self.make_room_for(viewer, now)?;
        let key = self.enrol(Member { stream, viewer: Some(viewer), crew: None });
        self.pipes.insert(key, Outlet::new(mailbox));
        self.timers.wake_by(Timer::Pipe(key), now + TICK);
        self.subscribe(stream, viewer, key, quality);
        // The layer must be demanded before the viewer starts on it.
        self.settle(now);
        self.handle_signal(key, Signal::Connected, now);
        self.handle_signal(key, Signal::ChannelOpen, now);
        self.settle(now);
        Ok(key)
    }

    pub fn handle_piped(&mut self, key: PeerKey, message: FromViewer, now: Instant) {
        let viewer = self.members.get(&key).and_then(|member| member.viewer);
        let Some((viewer, pipe)) = viewer.zip(self.pipes.get_mut(&key)) else { return };
        if matches!(message, FromViewer::Ping { .. }) && !pipe.allow_ping() {
            return self.metrics.dropped.ping_over_rate.inc();
        }
        self.handle_signal(key, Signal::FromViewer(viewer, message), now);
        self.settle(now);
    }

    pub(super) fn pipe_frame(&mut self, delivery: &Delivery<PeerKey>, now: Instant) {
        let &Delivery { to, layer, ref frame, timing } = delivery;
        let Some(pipe) = self.pipes.get_mut(&to) else { return };
        if pipe.offer(frame, self.unpacked.of(frame), timing, now) {
            let waited = (timing != Timing::Replayed).then(|| now - frame.completed);
            return self.metrics.count_forwarded(layer, frame, waited);
        }
        self.metrics.dropped.unread_frame.inc();
        if pipe.take_keyframe_request() {
            self.handle_signal(to, Signal::KeyframeWanted, now);
        }
    }

    pub fn tick_pipe(&mut self, key: PeerKey, now: Instant) {
        let viewer = self.members.get(&key).and_then(|member| member.viewer);
        let Some((viewer, pipe)) = viewer.zip(self.pipes.get_mut(&key)) else { return };
        if pipe.is_closed() {
            self.lose(key, Gone::Closed);
            return self.settle(now);
        }
        let (health, bytes) = pipe.tick(now);
        if pipe.take_keyframe_request() {
            self.handle_signal(key, Signal::KeyframeWanted, now);
        }
        self.handle_signal(key, Signal::Health(viewer, health, bytes), now);
        self.timers.wake_by(Timer::Pipe(key), now + TICK);
    }
}
