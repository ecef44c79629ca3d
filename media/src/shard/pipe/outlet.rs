//! The shard's end of a pipe: which frames it takes, and how its link is doing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use deskside_protocol::Health;
use deskside_protocol::channel::ToViewer;

use super::{Mailbox, PipedFrame};
use crate::frame::Frame;
use crate::peer::Rewriter;
use crate::stream::Timing;

const MAX_WAIT: Duration = Duration::from_secs(2);
/// Room for the longest replay. The bytes are shared with other pipes.
const MAX_IN_FLIGHT_FRAMES: usize = 512;
const MAX_IN_FLIGHT_BYTES: usize = 4 << 20;
/// How much longer than its quickest an acknowledgement takes on a full link.
const FULL_AT_QUEUE: Duration = Duration::from_millis(400);
const PINGS_PER_TICK: u32 = 20;

pub struct Outlet {
    mailbox: Arc<Mailbox>,
    rewriter: Rewriter,
    time: u64,
    /// While it skips: whether a keyframe has been asked for.
    skipping: Option<bool>,
    shortest_round_trip: Option<Duration>,
    pings_left: u32,
    /// Since the last tick.
    offered_bytes: u64,
    sent_bytes: u64,
}

impl Drop for Outlet {
    fn drop(&mut self) {
        self.mailbox.close();
    }
}

impl Outlet {
    pub fn new(mailbox: Arc<Mailbox>) -> Self {
        Self {
            mailbox,
            rewriter: Rewriter::new(0, 0),
            time: 0,
            skipping: None,
            shortest_round_trip: None,
            pings_left: PINGS_PER_TICK,
            offered_bytes: 0,
            sent_bytes: 0,
        }
    }

    pub fn is_closed(&self) -> bool {
        self.mailbox.lock().closed
    }

    pub fn tell(&self, message: ToViewer) -> bool {
        self.mailbox.tell(message)
    }

    pub fn allow_ping(&mut self) -> bool {
        self.pings_left.checked_sub(1).map(|left| self.pings_left = left).is_some()
    }

    /// Returns false if the frame is skipped.
    pub fn offer(&mut self, frame: &Frame, data: Arc<[u8]>, timing: Timing, now: Instant) -> bool {
        self.offered_bytes += data.len() as u64;
        let mut contents = self.mailbox.lock();
        if contents.in_flight.front().is_some_and(|&(_, sent)| now > sent + MAX_WAIT)
            || contents.in_flight.len() >= MAX_IN_FLIGHT_FRAMES
            || contents.in_flight_bytes >= MAX_IN_FLIGHT_BYTES
        {
            self.skipping = Some(false);
            // One stays, so that no keyframe is asked for until the reader is back.
            while contents.unread.len() > 1 {
                contents.unread.pop_back();
                let bytes = contents.in_flight.pop_back().map_or(0, |(bytes, _)| bytes);
                contents.in_flight_bytes -= bytes;
            }
            return false;
        }
        if self.skipping.is_some() && !frame.is_keyframe {
            return false;
        }
        let timing = if self.skipping.take().is_some() { Timing::Restarts } else { timing };
        let timestamp = self.rewriter.timestamp(frame.timestamp, timing, now);
        self.time += u64::from(timestamp.wrapping_sub(self.time as u32));
        self.sent_bytes += data.len() as u64;
        contents.in_flight.push_back((data.len(), now));
        contents.in_flight_bytes += data.len();
        let number = contents.last_acknowledged + contents.in_flight.len() as u32;
        let is_keyframe = frame.is_keyframe;
        contents.unread.push_back(PipedFrame { number, time: self.time, is_keyframe, data });
        drop(contents);
        self.mailbox.changed.notify_waiters();
        true
    }

    /// Whether it has just caught up after skipping.
    pub fn take_keyframe_request(&mut self) -> bool {
        let due = self.skipping == Some(false) && self.mailbox.lock().in_flight.is_empty();
        if due {
            self.skipping = Some(true);
        }
        due
    }

    /// Call once a second. Returns the link's health, and the bytes sent since the last call.
    pub fn tick(&mut self, now: Instant) -> (Health, u64) {
        let kbps = |bytes: &mut u64| (std::mem::take(bytes) * 8).div_ceil(1000) as u32;
        self.pings_left = PINGS_PER_TICK;
        let mut contents = self.mailbox.lock();
        let waiting = contents.in_flight.front().map(|&(_, sent)| now - sent);
        let round_trip = contents.round_trip.max(waiting);
        self.shortest_round_trip =
            self.shortest_round_trip.into_iter().chain(contents.round_trip).min();
        let full_at = self.shortest_round_trip.unwrap_or_default() + FULL_AT_QUEUE;
        let is_full = self.skipping.is_some() || round_trip > Some(full_at);
        let needed_kbps = kbps(&mut self.offered_bytes);
        let carried = kbps(&mut contents.acknowledged_bytes).min(needed_kbps.saturating_sub(1));
        let estimate_kbps = is_full.then_some(carried);
        let health = Health { round_trip, needed_kbps, estimate_kbps, ..Health::default() };
        (health, std::mem::take(&mut self.sent_bytes))
    }
}
