//! What the shard shares with a pipe's reader: what waits for it, and what it has acknowledged.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use deskside_protocol::channel::ToViewer;
use tokio::sync::Notify;

const MAX_MESSAGES: usize = 256;

#[derive(Debug, Clone, PartialEq)]
pub enum Piped {
    Frame(PipedFrame),
    Message(ToViewer),
}

#[derive(Clone, PartialEq, Eq)]
pub struct PipedFrame {
    /// Counts from 1.
    pub number: u32,
    /// In ticks of 90 kHz since the first frame.
    pub time: u64,
    pub is_keyframe: bool,
    /// H.264 in the form of Annex B.
    pub data: Arc<[u8]>,
}

impl std::fmt::Debug for PipedFrame {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "frame {} of {} bytes", self.number, self.data.len())
    }
}

#[derive(Debug, Default)]
pub struct Mailbox {
    contents: Mutex<Contents>,
    pub(super) changed: Notify,
}

#[derive(Debug, Default)]
pub(super) struct Contents {
    messages: VecDeque<ToViewer>,
    pub unread: VecDeque<PipedFrame>,
    /// The size of each unacknowledged frame and when it was sent. The last are those in `unread`.
    pub in_flight: VecDeque<(usize, Instant)>,
    pub in_flight_bytes: usize,
    pub last_acknowledged: u32,
    pub acknowledged_bytes: u64,
    pub round_trip: Option<Duration>,
    pub closed: bool,
}

impl Mailbox {
    /// `None` once it is closed. Safe to cancel.
    pub async fn recv(&self) -> Option<Piped> {
        loop {
            let changed = self.changed.notified();
            match self.take() {
                None if !self.lock().closed => changed.await,
                taken => return taken,
            }
        }
    }

    pub fn take(&self) -> Option<Piped> {
        let mut contents = self.lock();
        if contents.closed {
            return None;
        }
        let message = contents.messages.pop_front().map(Piped::Message);
        message.or_else(|| contents.unread.pop_front().map(Piped::Frame))
    }

    /// Covers every frame up to `number`. One that has not been read cannot be acknowledged.
    pub fn acknowledge(&self, number: u32, now: Instant) {
        let mut contents = self.lock();
        while contents.last_acknowledged < number
            && contents.in_flight.len() > contents.unread.len()
            && let Some((bytes, sent)) = contents.in_flight.pop_front()
        {
            contents.last_acknowledged += 1;
            contents.in_flight_bytes -= bytes;
            contents.acknowledged_bytes += bytes as u64;
            contents.round_trip = Some(now - sent);
        }
    }

    pub fn close(&self) {
        self.lock().closed = true;
        self.changed.notify_waiters();
    }

    /// Returns false if too many are waiting. A state replaces its older one, and always fits.
    pub(super) fn tell(&self, message: ToViewer) -> bool {
        let messages = &mut self.lock().messages;
        let state = message.state_of();
        match messages.iter().position(|older| state.is_some() && older.state_of() == state) {
            Some(older) => messages[older] = message,
            None if state.is_none() && messages.len() >= MAX_MESSAGES => return false,
            None => messages.push_back(message),
        }
        self.changed.notify_waiters();
        true
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
