//! The pages and frames that have yet to catch up with a person.
//!
//! The node learns from a page what was typed into it, so until then the gate stays closed for that
//! page alone.

use serde_json::Value;

use super::Router;
use crate::cdp::message::{Command, Event, Message, SERVER_ERROR};
use crate::cdp::sessions::Owner;

/// The router's own event to a seat: the hidden page of this session has a dialog, or has crashed.
pub const PAGE_WAITS: &str = "Deskside.pageWaits";

/// One seat's wait for one page or frame.
pub(super) struct Lag {
    /// The seat's session with it.
    session: String,
    pub frame: String,
    /// The [`PAGE_WAITS`] that the seat has yet to answer.
    asked: usize,
}

impl Router {
    /// Hides the page or frame of a seat's session from clients, until it has caught up or gone.
    pub fn hide_page(&mut self, session: String) {
        if let Some(frame) = self.sessions.get(&session).and_then(|it| it.frame.clone()) {
            self.lagging.push(Lag { session, frame, asked: 0 });
        }
    }

    pub fn show_page(&mut self, session: &str) {
        let lag = self.lagging.extract_if(.., |lag| lag.session == session).next();
        let Some(Lag { frame, asked, .. }) = lag else { return };
        if asked > 0 || !self.frame_lags(&frame) {
            self.release(&frame);
        }
    }

    /// A page that waits for its client cannot catch up. What it has said so far may pass once its
    /// seats have read its reports up to here, and so know its secrets.
    pub(super) fn ask_seats(&mut self, frame: &str) {
        let mut lagging = std::mem::take(&mut self.lagging);
        for lag in lagging.iter_mut().filter(|lag| lag.frame == frame) {
            if let Some(Owner::Seat(seat)) = self.sessions.owner(Some(&lag.session)) {
                let session = Some(lag.session.clone());
                let event = Event { session, method: PAGE_WAITS.into(), params: "{}".into() };
                lag.asked += usize::from(self.tell_seat(seat, event));
            }
        }
        self.lagging = lagging;
        self.release(frame);
    }

    /// A seat's answer to [`PAGE_WAITS`].
    pub fn let_page_ask(&mut self, session: &str) {
        let Some(lag) = self.lagging.iter_mut().find(|lag| lag.session == session) else { return };
        lag.asked = lag.asked.saturating_sub(1);
        let frame = lag.frame.clone();
        self.release(&frame);
    }

    /// Lets through what has been kept of a frame, unless a seat has yet to answer for it.
    fn release(&mut self, frame: &str) {
        if self.lagging.iter().any(|lag| lag.frame == frame && lag.asked > 0) {
            return;
        }
        self.clients.values_mut().for_each(|client| client.backlog.release(frame));
        if !self.is_closed() {
            let is_shown = !self.frame_lags(frame);
            self.resume(|session| is_shown && session.frame.as_deref() == Some(frame));
        }
    }

    /// Input that still waits for a page must not land on the one that replaces it.
    pub(super) fn drop_input_for(&mut self, frame: &str) {
        let is_input = |command: &Command| {
            let session = command.session().and_then(|session| self.sessions.get(session));
            command.method.starts_with("Input.")
                && session.is_some_and(|session| session.frame.as_deref() == Some(frame))
        };
        let dropped =
            self.clients.iter_mut().map(|(id, it)| (*id, it.backlog.take_commands(is_input)));
        for (client, commands) in Vec::from_iter(dropped) {
            for command in commands.iter().flat_map(|text| Command::parse(text)) {
                let why = "The page was left before it could take this input. Nothing was done";
                self.deliver(client, command.failure(SERVER_ERROR, why));
            }
        }
    }

    fn frame_lags(&self, frame: &str) -> bool {
        self.lagging.iter().any(|lag| lag.frame == frame)
    }

    /// The page or frame of a session, if it lags.
    pub(super) fn lagging_frame(&self, session: &str) -> Option<String> {
        let frame = self.sessions.get(session)?.frame.as_ref();
        frame.filter(|frame| self.frame_lags(frame)).cloned()
    }

    /// The lagging page or frame that an event may tell of.
    pub(super) fn lagging_subject(&self, method: &str, event: &Message) -> Option<String> {
        if self.lagging.is_empty() {
            return None;
        }
        let tab_of = |session: &str| self.sessions.get(session)?.tab.as_deref();
        let find = |is_it: &dyn Fn(&Lag) -> bool| {
            self.lagging.iter().find(|lag| is_it(lag)).map(|lag| lag.frame.clone())
        };
        let session = event.session?;
        self.lagging_frame(session).or_else(|| match method {
            "Target.targetInfoChanged" => {
                let params: Value = event.params()?;
                find(&|lag| params["targetInfo"]["targetId"] == *lag.frame)
            }
            // A frame's dialog comes on its tab's session.
            "Page.javascriptDialogOpening" => find(&|lag| tab_of(&lag.session) == tab_of(session)),
            _ => None,
        })
    }
}
