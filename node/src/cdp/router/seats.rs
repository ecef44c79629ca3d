//! The sessions through which people drive, and the pages that have yet to catch up with them.
//!
//! A seat outlives its grant for as long as a page lags. The node learns from the page what was
//! typed into it, so until then the gate stays closed for that page alone.

use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::{Caller, Router};
use crate::cdp::message::{Command, Event, Message, SERVER_ERROR};
use crate::cdp::sessions::{ClientId, Owner, SeatId};

/// The router's own event to a seat: the hidden page of this session has a dialog, or has crashed.
pub const PAGE_WAITS: &str = "Deskside.pageWaits";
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
        let Some(frame) = self.lagging.remove(session).filter(|it| !self.frame_lags(it)) else {
            return;
        };
        self.clients.values_mut().for_each(|client| client.backlog.release(&frame));
        if !self.is_closed() {
            self.resume(|session| session.frame.as_ref() == Some(&frame));
        }
    }

    /// A page that waits for its client cannot catch up. What it has said so far may pass once a
    /// seat has read its reports up to here, and so knows its secrets.
    pub(super) fn ask_seat(&mut self, frame: &str) {
        let session = self.lagging.iter().find(|(_, it)| *it == frame).map(|(id, _)| id.clone());
        let Some(Owner::Seat(seat)) = self.sessions.owner(session.as_deref()) else { return };
        self.tell_seat(seat, Event { session, method: PAGE_WAITS.into(), params: "{}".into() });
    }

    /// The seat's answer to [`PAGE_WAITS`].
    pub fn let_page_ask(&mut self, session: &str) {
        let Some(frame) = self.lagging.get(session) else { return };
        self.clients.values_mut().for_each(|client| client.backlog.release(frame));
        if !self.is_closed() {
            self.resume(|_| false);
        }
    }

    /// Input that still waits for a page must not land on the one that replaces it.
    pub(super) fn drop_input_for(&mut self, client: ClientId, frame: &str) {
        let is_input = |command: &Command| {
            let session = command.session().and_then(|session| self.sessions.get(session));
            command.method.starts_with("Input.")
                && session.is_some_and(|session| session.frame.as_deref() == Some(frame))
        };
        let dropped = self.clients.get_mut(&client).map(|it| it.backlog.take_commands(is_input));
        for command in dropped.iter().flatten().flat_map(|text| Command::parse(text)) {
            let why = "The page was left before it could take this input. Nothing was done";
            self.deliver(client, command.failure(SERVER_ERROR, why));
        }
    }

    fn frame_lags(&self, frame: &str) -> bool {
        self.lagging.values().any(|lagging| lagging == frame)
    }

    /// The page or frame of a session, if it lags.
    pub(super) fn lagging_frame(&self, session: &str) -> Option<String> {
        let frame = self.sessions.get(session)?.frame.as_ref();
        frame.filter(|frame| self.frame_lags(frame)).cloned()
    }

    /// The lagging page or frame that an event comes from, or gives the address and title of.
    pub(super) fn lagging_subject(&self, method: &str, event: &Message) -> Option<String> {
        if self.lagging.is_empty() {
            return None;
        }
        let changed = (method == "Target.targetInfoChanged").then(|| event.params::<Value>());
        let named = changed.flatten().and_then(|params| {
            let id = params["targetInfo"]["targetId"].as_str();
            id.filter(|id| self.frame_lags(id)).map(str::to_owned)
        });
        named.or_else(|| self.lagging_frame(event.session?))
    }
}
