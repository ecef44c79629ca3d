//! What an action in a terminal came to, so that a replay can find its sessions and notice a change.

use std::collections::VecDeque;
use std::sync::Arc;

use deskside_protocol::tools::call::{Answer, Call, ToolCode};
use serde::{Deserialize, Serialize};

use super::output::{self, LONGEST_WAIT};
use super::session;
use crate::terminal::Job;
use crate::tools::{Begun, Computer, Refused, refused};

/// Its key among an act's arguments.
pub const OUTCOME: &str = "outcome";
const MAX_REMEMBERED: usize = 64;

#[derive(Default)]
pub struct Replays {
    /// Sessions that were running when an action last reported on them.
    open: Vec<Arc<Job>>,
    /// The journal's number of a session, and the number that it has in the replay.
    sessions: VecDeque<(u32, u32)>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    session: Option<u32>,
    pub has_pty: bool,
    /// Once it has exited. A signal counts as 128.
    exit_code: Option<u32>,
    /// Sessions that had exited since the action before, with their codes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    after: Vec<(u32, u32)>,
}

/// One action.
pub struct Step<'a> {
    computer: &'a Computer,
    /// In a replay, what it came to the first time.
    pub first: Option<Outcome>,
    after: Vec<(u32, u32)>,
}

impl<'a> Step<'a> {
    /// In a replay, waits for the sessions that had ended by now the first time.
    pub async fn new(computer: &'a Computer, call: &Call) -> Result<Self, Refused> {
        let first = (call.repeat.as_ref())
            .map(|act| Outcome::deserialize(&act.arguments[OUTCOME]).unwrap_or_default());
        let mut step = Self { computer, first, after: Vec::new() };
        for (id, code) in step.first.iter().flat_map(|first| &first.after) {
            if let Ok(job) = step.session(*id) {
                output::exit(&job, LONGEST_WAIT).await;
                if let Some(why) = differs(&job, Some(*code)) {
                    let detail = format!("{why}\n{}", output::report(&job).await);
                    return Err(refused(ToolCode::Failed, detail));
                }
            }
        }
        let ended = |job: &Arc<Job>| Some((job.id.0, exit_code(job)?));
        step.after =
            computer.memory.terminal.lock().replays.open.iter().filter_map(ended).collect();
        Ok(step)
    }

    /// A replay reaches only the sessions that a replay started.
    pub fn session(&self, id: u32) -> Result<Arc<Job>, Refused> {
        if self.first.is_none() {
            return session(self.computer, id);
        }
        let memory = self.computer.memory.terminal.lock();
        let now = memory.replays.sessions.iter().rfind(|(then, _)| *then == id).map(|it| it.1);
        drop(memory);
        let detail = "No earlier step of the script started that session. Record the Run again.";
        session(self.computer, now.ok_or_else(|| refused(ToolCode::NotFound, detail))?)
    }

    /// Notes how far the action has come, in its act too.
    pub(super) fn note(&self, job: &Arc<Job>, begun: &Begun) {
        let (exit_code, after) = (exit_code(job), self.after.clone());
        let mut memory = self.computer.memory.terminal.lock();
        let Replays { open, sessions } = &mut memory.replays;
        open.retain(|it| it.id != job.id && after.iter().all(|(id, _)| *id != it.id.0));
        open.extend(exit_code.is_none().then(|| job.clone()));
        if let Some(then) = self.first.as_ref().and_then(|first| first.session) {
            sessions.retain(|(known, _)| *known != then);
            sessions.push_back((then, job.id.0));
            sessions.drain(..sessions.len().saturating_sub(MAX_REMEMBERED));
        }
        let outcome = Outcome { session: Some(job.id.0), has_pty: job.has_pty, exit_code, after };
        begun.amend(|act| act.arguments[OUTCOME] = serde_json::json!(outcome));
    }

    /// `remark` follows the output.
    pub(super) async fn finish(
        &self,
        job: &Arc<Job>,
        begun: &Begun,
        remark: &str,
    ) -> Result<Answer, Refused> {
        if self.first.as_ref().is_some_and(|first| first.exit_code.is_some()) {
            output::exit(job, LONGEST_WAIT).await;
        }
        self.note(job, begun);
        let report = output::report(job).await + remark;
        match self.first.as_ref().and_then(|first| differs(job, first.exit_code)) {
            Some(why) => Err(refused(ToolCode::Failed, format!("{why}\n{report}"))),
            None => Ok(Answer::text(report)),
        }
    }
}

fn exit_code(job: &Job) -> Option<u32> {
    job.log.borrow().exit.map(|code| code.unwrap_or(128))
}

fn differs(job: &Job, first: Option<u32>) -> Option<&'static str> {
    match (first, exit_code(job)) {
        (None | Some(0), Some(1..)) => Some("The command failed, which it did not the first time."),
        (Some(_), None) => Some("The command still runs, and had ended the first time."),
        _ => None,
    }
}
