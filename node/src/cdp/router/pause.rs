//! Closes and opens the gate, and decides what passes while it is not open.

use std::time::SystemTime;

use deskside_protocol::WhilePaused;
use serde_json::{Value, json};

use super::{Call, Caller, Router};
use crate::cdp::gate::{Backlog, Entry, Kind, Memory, Order};
use crate::cdp::message::{self, Command, Message, SERVER_ERROR, raw};
use crate::cdp::outbox::Farewell;
use crate::cdp::sessions::{ClientId, Named, Owner, Session};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gate {
    Open,
    /// New commands are stopped, and those in flight have a moment to finish.
    Closing(WhilePaused),
    Closed(WhilePaused),
}

impl Router {
    pub fn start_closing(&mut self, mode: WhilePaused) {
        if self.gate == Gate::Open {
            self.gate = Gate::Closing(mode);
        }
    }

    pub(super) fn is_closed(&self) -> bool {
        matches!(self.gate, Gate::Closed(_))
    }

    pub fn has_commands_in_flight(&self) -> bool {
        self.clients.values().any(|client| client.calls > 0)
    }

    /// From here on nothing reaches a client but refusals.
    pub fn close(&mut self, now: SystemTime) {
        let Gate::Closing(mode) = self.gate else { return };
        self.gate = Gate::Closed(mode);
        self.spans.begin(now);
        if mode == WhilePaused::Fail {
            self.fail_commands_in_flight();
            // So do those that wait for a lagging page.
            let may_fail = |command: &Command| Kind::of(&command.method) != Kind::SetUp;
            for client in Vec::from_iter(self.clients.keys().copied()) {
                let waiting =
                    self.clients.get_mut(&client).map(|it| it.backlog.take_commands(may_fail));
                waiting.iter().flatten().for_each(|command| self.on_client(client, command));
            }
        }
        self.for_each_session(|_| true, Memory::suspend);
        for session in self.sessions.in_tabs(|session| session.owner == Owner::Node) {
            self.let_popup_run(&session);
        }
    }

    /// A popup waits for a word on its page's session whenever anyone auto-attaches, even a client
    /// that has only its tab's session, or was not told that it waits.
    pub(super) fn let_popup_run(&mut self, session: &str) {
        if self.is_closed() {
            self.call(Some(session), "Runtime.runIfWaitingForDebugger", &json!({}), None);
        }
    }

    /// Their replies could tell of what the person does.
    fn fail_commands_in_flight(&mut self) {
        let mut failed = Vec::new();
        for Call { session, caller } in self.calls.values_mut() {
            if let Caller::Client {
                client,
                id,
                kind: kind @ (Kind::Script | Kind::Rescue | Kind::Other),
                ..
            } = *caller
            {
                failed.push((client, id, kind, session.clone().unwrap_or_default()));
                *caller = Caller::Node(None);
            }
        }
        for (client, id, kind, session) in failed {
            self.clients.entry(client).and_modify(|client| client.calls -= 1);
            self.refuse_as_paused(client, id, kind, &session);
        }
    }

    pub fn open(&mut self, now: SystemTime) {
        let was_closed = self.is_closed();
        self.gate = Gate::Open;
        if was_closed {
            self.spans.end(now);
        }
        let lagging = Vec::from_iter(self.lagging.iter().map(|lag| lag.frame.clone()));
        let lags =
            |session: &Session| session.frame.as_ref().is_some_and(|it| lagging.contains(it));
        self.for_each_session(lags, Memory::answer_dialog);
        self.resume(|session| was_closed && !lags(session));
    }

    /// Gives these sessions back to their clients.
    pub(super) fn resume(&mut self, which: impl Fn(&Session) -> bool) {
        for session in self.sessions.in_tabs(&which) {
            self.call(Some(&session), "Runtime.discardConsoleEntries", &json!({}), None);
            self.call(Some(&session), "Log.clear", &json!({}), None);
        }
        self.for_each_session(which, Memory::restore);
        for client in Vec::from_iter(self.clients.keys().copied()) {
            self.catch_up(client);
        }
    }

    pub(super) fn catch_up(&mut self, client: ClientId) {
        let Some(paused) = self.clients.get_mut(&client) else { return };
        let (entries, commands) = paused.backlog.take();
        for entry in entries {
            match entry {
                Entry::Reply(text) => self.deliver(client, text),
                Entry::Event { session, method, params } => {
                    if method == "Page.javascriptDialogOpening"
                        && let Some(session) = self.sessions.get_mut(&session)
                    {
                        session.memory.told_of_dialog();
                    }
                    self.announce(client, &session, &method, &params);
                }
            }
        }
        let renewals = self
            .sessions
            .each_memory(|session| session.owner == Owner::Client(client), Memory::renew_contexts);
        for (session, (method, params)) in renewals {
            self.announce(client, &session, method, &params);
        }
        for command in commands {
            self.on_client(client, &command);
        }
    }

    fn announce(&mut self, client: ClientId, session: &str, method: &str, params: &Value) {
        let (session, params) = (self.as_seen_by(client, session), raw(params));
        let event =
            Message { method: Some(method), params: Some(&params), session, ..Message::default() };
        self.deliver(client, event.to_json());
    }

    fn for_each_session(
        &mut self,
        which: impl Fn(&Session) -> bool,
        orders: impl FnMut(&mut Memory) -> Vec<Order>,
    ) {
        let of_client = |it: &Session| matches!(it.owner, Owner::Client(_)) && which(it);
        for (session, (method, params)) in self.sessions.each_memory(of_client, orders) {
            self.call(Some(&session), method, &params, None);
        }
    }

    /// Returns the kind of a command that may go on to the browser, and deals with any other.
    pub(super) fn pass_command(
        &mut self,
        client: ClientId,
        session_id: &str,
        command: &Command,
        text: &str,
    ) -> Option<Kind> {
        let session = self.sessions.get_mut(session_id)?;
        let mut kind = Kind::of(&command.method);
        if command.method == "Page.handleJavaScriptDialog" && session.memory.owes_answer {
            kind = Kind::DialogAnswer;
            session.memory.owes_answer = false;
            if self.gate != Gate::Open || !session.memory.may_answer {
                // It stands if the person leaves the dialog unanswered.
                let answer = command.params.filter(|_| session.memory.may_answer);
                session.memory.answer = answer.and_then(|answer| message::read(answer.get()));
                self.deliver(client, command.success(&json!({})));
                return None;
            }
        }
        let is_setting_up = kind == Kind::SetUp && session.is_new();
        match self.gate {
            Gate::Open if self.spans.hides_command(command) => {
                let why = "That request was made while a person had control, and stays hidden";
                self.deliver(client, command.failure(SERVER_ERROR, why));
            }
            Gate::Open => match self.lagging_frame(session_id) {
                Some(_) if kind.waits_for_page() => {
                    self.hold(client, |backlog| backlog.command(text).is_ok());
                }
                Some(frame) if matches!(&*command.method, "Page.navigate" | "Page.reload") => {
                    self.drop_input_for(&frame);
                    return Some(kind);
                }
                _ => return Some(kind),
            },
            Gate::Closing(mode) | Gate::Closed(mode)
                if mode == WhilePaused::Wait || is_setting_up =>
            {
                self.hold(client, |backlog| backlog.command(text).is_ok());
            }
            _ => self.refuse_as_paused(client, command.id, kind, session_id),
        }
        None
    }

    fn refuse_as_paused(&mut self, client: ClientId, id: i64, kind: Kind, session: &str) {
        if let (Kind::Script, Some(session)) = (kind, self.sessions.get_mut(session)) {
            session.memory.script_refused();
        }
        self.metrics.refused.inc();
        self.deliver(client, kind.paused(id, self.as_seen_by(client, session)));
    }

    /// `frame` is the lagging one that it must wait for, if any.
    pub(super) fn pass_reply(&mut self, client: ClientId, text: String, frame: Option<String>) {
        if frame.is_some() || self.is_closed() {
            self.hold(client, |backlog| backlog.reply(text, frame).is_ok());
        } else {
            self.deliver(client, text);
        }
    }

    /// Says whether an event may go on to its client, and deals with it if not.
    pub(super) fn pass_event(&mut self, client: ClientId, method: &str, event: &Message) -> bool {
        let session_id = event.session.unwrap_or_default();
        let frame = self.lagging_subject(method, event);
        let is_hidden = self.is_closed() || frame.is_some();
        let Some(session) = self.sessions.get_mut(session_id) else { return false };
        session.memory.heard(method, event, !is_hidden);
        if let Some(orders) = session.memory.ended_trace(method) {
            for (method, params) in orders {
                self.call(Some(session_id), method, &params, None);
            }
            return false;
        }
        if self.spans.hides_event(method, event, is_hidden) {
            return false;
        }
        if is_hidden {
            self.let_run(method, event);
            self.hold(client, |backlog| backlog.event(method, event, frame.clone()).is_ok());
            if let (Some(frame), "Inspector.targetCrashed" | "Page.javascriptDialogOpening") =
                (frame, method)
            {
                self.ask_seats(&frame);
            }
        }
        !is_hidden
    }

    /// Resumes a target that has stopped for a client which is not told of it.
    fn let_run(&mut self, method: &str, event: &Message) {
        let stopped = match method {
            "Target.attachedToTarget" => event.params().map(|Named { session_id }| session_id),
            "Debugger.paused" => event.session.map(str::to_owned),
            _ => None,
        };
        let Some(stopped) = stopped else { return };
        let orders = self.sessions.get_mut(&stopped).map(|session| session.memory.unblock());
        for (method, params) in orders.into_iter().flatten() {
            self.call(Some(&stopped), method, &params, None);
        }
    }

    fn hold(&mut self, client: ClientId, fits: impl FnOnce(&mut Backlog) -> bool) {
        if self.clients.get_mut(&client).is_some_and(|paused| !fits(&mut paused.backlog)) {
            self.leave(client, Farewell::FellBehind);
        }
    }
}
