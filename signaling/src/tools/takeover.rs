//! `request_takeover`: the agent asks for a person, and waits for their note.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use deskside_arbiter::ask::ASK_FOR;
use deskside_protocol::control::{HandBack, MAX_NOTE_CHARS};
use deskside_protocol::tools::call::{Answer, ToolCode};
use deskside_protocol::tools::server::RequestTakeover;
use deskside_protocol::{AgentId, ReleaseReason};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::call::{Caller, Refused, refused};
use crate::desk::Desk;
use crate::http::ApiError;
use crate::runs::{self, line};

/// Clients that give up on a silent call do so after 30 s or more.
const PROGRESS_EVERY: Duration = Duration::from_secs(5);

/// The calls under way, by agent and request id. A client cancels one in a request of its own.
#[derive(Default)]
pub struct Waits(Mutex<HashMap<(AgentId, String), CancellationToken>>);

/// Forgets its call when it is dropped.
pub struct Waiting<'a>(&'a Waits, (AgentId, String));

impl Waits {
    pub fn begin(&self, agent: AgentId, id: String, given_up: CancellationToken) -> Waiting<'_> {
        self.lock().insert((agent, id.clone()), given_up);
        Waiting(self, (agent, id))
    }

    pub fn give_up(&self, agent: AgentId, id: String) {
        self.lock().remove(&(agent, id)).inspect(CancellationToken::cancel);
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<(AgentId, String), CancellationToken>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.lock().remove(&self.1);
    }
}

/// The request stands even if the client stops waiting.
pub async fn request(
    caller: &Caller,
    desk: &Desk,
    RequestTakeover { reason }: RequestTakeover,
) -> Result<Answer, Refused> {
    let reason = line("reason", Some(reason), MAX_NOTE_CHARS)?
        .ok_or_else(|| ApiError::bad_request("reason is empty. Say what the person should do."))?;
    // It may be asking again for what has been done while it was not waiting.
    if let Some(hand_back) = desk.take_hand_back(caller.agent).await {
        let again = "Nobody has been asked this time. Ask again if you still need a person.";
        return Ok(Answer::text(format!("{} {again}", told(&hand_back))));
    }
    let mut control = desk.control_of(caller.agent).await?;
    desk.ask(caller.agent, Some(reason.clone())).await?;
    crate::webhook::asked(&caller.app, caller.org, caller.agent, &reason).await;
    let deadline = Instant::now() + ASK_FOR;
    loop {
        let now = control.borrow_and_update().clone();
        let is_late = Instant::now() >= deadline;
        let waits_for = match (now.controller, now.ask) {
            (Some(person), _) if is_late => {
                let detail =
                    format!("{} still has control. Ask again to go on waiting.", person.name);
                return Err(refused(ToolCode::Timeout, detail));
            }
            (Some(person), _) => format!("{} has control", person.name),
            (None, _) if is_late => {
                let detail = "Nobody took over within 10 minutes. Do other work, or ask again.";
                return Err(refused(ToolCode::Timeout, detail));
            }
            (None, Some(_)) => "Waiting for a person to take over".to_owned(),
            (None, None) if now.ask_dismissed => {
                let detail =
                    "A person dismissed your request. Go on without them, or stop and say why.";
                return Err(refused(ToolCode::Failed, detail));
            }
            (None, None) => {
                desk.take_hand_back(caller.agent).await;
                let withdrawn = || refused(ToolCode::Failed, "Your request was withdrawn.");
                return now.hand_back.map(|it| Answer::text(told(&it))).ok_or_else(withdrawn);
            }
        };
        caller.progress.send_replace(waits_for);
        runs::renew_soon(&caller.app, caller.agent);
        let changed = timeout(PROGRESS_EVERY, control.changed());
        match caller.given_up.run_until_cancelled(changed).await {
            Some(Ok(Err(_))) => return Err(ApiError::stopping().into()),
            Some(_) if !caller.given_up.is_cancelled() => {}
            _ => return Err(refused(ToolCode::Failed, "The client stopped waiting.")),
        }
    }
}

pub fn told(HandBack { person, reason, note, .. }: &HandBack) -> String {
    let what = match reason {
        ReleaseReason::GivenBack => {
            format!("{} took over your computer and handed it back.", person.name)
        }
        reason => {
            format!("{} took over your computer. Their control ended as `{reason}`.", person.name)
        }
    };
    let note = note.as_ref().map(|note| format!(" Their note: {note}\n")).unwrap_or(" ".into());
    format!("{what}{note}Look at what has changed before you go on.")
}
