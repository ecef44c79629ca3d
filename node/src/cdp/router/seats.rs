//! The sessions through which people drive. A seat outlives its grant for as long as a page lags.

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

    /// Returns whether the seat will get it.
    pub(super) fn tell_seat(&self, seat: SeatId, event: Event) -> bool {
        let sent = self.seats.get(&seat).map(|seat| seat.events.try_send(event));
        if let Some(Err(mpsc::error::TrySendError::Full(Event { method, .. }))) = &sent {
            tracing::warn!(method, "dropped an event: the controller's queue is full");
        }
        matches!(sent, Some(Ok(())))
    }
}
