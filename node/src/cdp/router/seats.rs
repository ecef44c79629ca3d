//! The sessions through which people drive, and the pages that have yet to catch up with them.
//!
//! A seat outlives its grant for as long as a page lags. The node learns from the page what was
//! typed into it, so until then the gate stays closed for that page alone.

use tokio::sync::{mpsc, oneshot};

use super::{Caller, Router};
use crate::cdp::message::Event;
use crate::cdp::sessions::{Owner, SeatId};

/// Past this the oldest is detached, and its pages are no longer waited for.
const MAX_SEATS: usize = 8;

pub(super) struct Seat {
    pub session: String,
    events: mpsc::Sender<Event>,
}

impl Router {
    /// Attaches a browser-level session for a person to drive through, past the gate.
    pub fn take_seat(&mut self, events: mpsc::Sender<Event>, seated: oneshot::Sender<String>) {
        self.send(None, "Target.attachToBrowserTarget", None, Caller::Seating(events, seated));
    }

    pub(super) fn on_seated(
        &mut self,
        session: String,
        events: mpsc::Sender<Event>,
        seated: oneshot::Sender<String>,
    ) {
        let id = SeatId(self.seats.last_key_value().map_or(0, |(last, _)| last.0 + 1));
        self.sessions.give(session.clone(), Owner::Seat(id));
        self.seats.insert(id, Seat { session: session.clone(), events });
        if let Err(session) = seated.send(session) {
            self.detach(&session);
        } else if self.seats.len() > MAX_SEATS
            && let Some((_, oldest)) = self.seats.pop_first()
        {
            self.detach(&oldest.session);
        }
    }

    pub(super) fn tell_seat(&self, seat: SeatId, event: Event) {
        let sent = self.seats.get(&seat).map(|seat| seat.events.try_send(event));
        if let Some(Err(mpsc::error::TrySendError::Full(Event { method, .. }))) = sent {
            tracing::warn!(method, "dropped an event: the controller's queue is full");
        }
    }

    /// Hides the page or frame of a seat's session from clients, until it has caught up or gone.
    pub fn hide_page(&mut self, session: String) {
        if let Some(frame) = self.sessions.get(&session).and_then(|it| it.frame.clone()) {
            self.lagging.insert(session, frame);
        }
    }

    pub fn show_page(&mut self, session: &str) {
        let Some(frame) = self.lagging.remove(session) else { return };
        if !self.is_closed() && !self.frame_lags(&frame) {
            self.resume(|session| session.frame.as_ref() == Some(&frame));
        }
    }

    pub(super) fn frame_lags(&self, frame: &str) -> bool {
        self.lagging.values().any(|lagging| lagging == frame)
    }

    pub(super) fn lags(&self, session: &str) -> bool {
        let frame = || self.sessions.get(session)?.frame.as_deref();
        !self.lagging.is_empty() && frame().is_some_and(|frame| self.frame_lags(frame))
    }
}
