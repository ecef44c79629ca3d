//! Leaves the browser as the agent should find it.
//!
//! Each page and cross-origin frame is left at its own pace. One in a tab that was typed in stays
//! hidden from the agent until it has reported its fields, however long after the hand-back that is.

use std::time::Duration;

use deskside_protocol::ReleaseReason;
use deskside_protocol::input::Input;
use futures_util::future::{BoxFuture, FutureExt, join_all};
use futures_util::stream::{FuturesUnordered, StreamExt};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until};

use super::frames::{call_script, empty_script};
use super::{Command, Drive};

/// How long the hand-back waits for pages to handle their input. Their scripts get twice that.
const STEP: Duration = Duration::from_millis(800);
/// A page with a dialog open will not answer, however long it is given.
const STEP_WITH_DIALOG: Duration = Duration::from_millis(100);

/// Yields a target's session once it has answered all that it was last sent.
type Answered = BoxFuture<'static, String>;

struct Leaving {
    drive: Drive,
    /// Whether credential fields are emptied.
    clears: bool,
    waits: FuturesUnordered<Answered>,
}

impl Drive {
    /// Lifts every key and button, and takes the scripts out. The gate may open when this returns.
    pub async fn finish(mut self, reason: ReleaseReason) {
        let step = if self.awaits_answer() { STEP_WITH_DIALOG } else { STEP };
        self.act(&Input::LetGo, None);
        let is_idle = |drive: &Self| drive.frames.targets.iter().all(|page| page.unanswered() == 0);
        self.work_until(step, is_idle).await;
        self.catch_up().await;
        self.is_finishing = true;

        // Should the seat linger, it must not touch what the agent does next.
        self.prompts.cancel(|_| true);
        let sessions = Vec::from_iter(self.frames.targets.iter().map(|it| it.session.clone()));
        for session in sessions.iter().chain([&self.seat.session]) {
            self.cdp.tell(Some(session), "Fetch.disable", json!({}));
        }
        let mut leaving =
            Leaving { drive: self, clears: reason.is_automatic(), waits: FuturesUnordered::new() };
        for session in sessions {
            leaving.begin(session).await;
        }
        leaving.go_on(Some(Instant::now() + 2 * step)).await;
        // Otherwise the seat is dropped here, which puts its detachment ahead of the agent's commands.
        if !leaving.waits.is_empty() {
            leaving.drive.browser.let_sleep();
            tokio::spawn(async move { leaving.go_on(None).await });
        }
    }
}

impl Leaving {
    /// A page runs a script after the input that it has been sent, and answers after its reports.
    async fn begin(&mut self, session: String) {
        let frames = &mut self.drive.frames;
        let is_typed_in = frames.is_typed_in(&session);
        let documents = frames.with_session(&session).into_iter().flat_map(|it| &it.documents);
        let flushes = documents.map(|(context, _)| call_script(*context, "answer", &Value::Null));
        let mut commands: Vec<_> = flushes.chain([empty_script()]).collect();
        if is_typed_in {
            self.drive.cdp.hide_page(&session).await;
        } else {
            // The agent will not be kept waiting, so this has to be ahead of its commands.
            commands.extend(self.stops(&session));
        }
        self.send(session, commands);
    }

    /// Until every target is left, or until `deadline`.
    async fn go_on(&mut self, deadline: Option<Instant>) {
        while !self.waits.is_empty() {
            let drive = &mut self.drive;
            tokio::select! {
                Some(event) = drive.seat.events.recv() => drive.on_event(&event).await,
                Some(outcome) = drive.pending.next() => drive.on_outcome(outcome),
                Some(session) = self.waits.next() => self.on_answered(session).await,
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => break,
            }
        }
    }

    async fn on_answered(&mut self, session: String) {
        self.drive.catch_up().await;
        // A document may have come meanwhile.
        let stops = self.stops(&session);
        if stops.is_empty() {
            self.drive.frames.targets.retain(|target| target.session != session);
            self.drive.cdp.show_page(&session).await;
        } else {
            self.send(session, stops);
        }
    }

    /// What takes the scripts out of a target, or nothing once that has been sent.
    fn stops(&mut self, session: &str) -> Vec<Command> {
        let Some(target) = self.drive.frames.with_session(session) else { return Vec::new() };
        let mut commands = Vec::new();
        if !std::mem::replace(&mut target.is_stopped, true) {
            commands.push(("Page.disable", json!({})));
        }
        for (context, script) in &mut target.documents {
            if !std::mem::replace(&mut script.is_stopped, true) {
                let ids = Vec::from_iter(script.credentials.iter().filter(|_| self.clears));
                let order = json!({ "seat": self.drive.seat.session, "ids": ids });
                commands.push(call_script(*context, "stop", &order));
            }
        }
        commands
    }

    fn send(&mut self, session: String, commands: Vec<Command>) {
        let replies = commands.into_iter().map(|command| self.drive.send(Some(&session), command));
        let replies = join_all(replies);
        self.waits.push(replies.map(|_| session).boxed());
    }
}
