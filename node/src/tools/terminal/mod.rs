//! The terminal tools. Each session is a [`Job`], which outlives the call that started it.

mod class;
mod lane;
mod output;
mod replay;
mod run;
mod words;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use deskside_protocol::tools::call::{Answer, Call, ToolCode};
use deskside_protocol::tools::terminal::{
    EXEC_COMMAND, EndSession, LIST_SESSIONS, READ_SCREEN, ReadScreen, WAIT_FOR_OUTPUT, WRITE_STDIN,
    WaitForOutput,
};
use futures_util::future::join_all;

use self::replay::{OUTCOME, Replays, Step};
use self::run::Run;
use super::{Begun, Computer, Refused, refused};
use crate::terminal::Job;

#[derive(Default)]
pub struct Memory(Mutex<Remembered>);

#[derive(Default)]
struct Remembered {
    /// Commands that have shown on pipes that they need a terminal.
    needy: VecDeque<String>,
    replays: Replays,
}

impl Memory {
    fn lock(&self) -> MutexGuard<'_, Remembered> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) async fn call(
    computer: &Computer,
    call: &Call,
    begun: &Begun,
) -> Result<Answer, Refused> {
    match call.tool.as_str() {
        LIST_SESSIONS => Ok(list(computer)),
        READ_SCREEN => {
            let job = session(computer, call.arguments::<ReadScreen>()?.session)?;
            let screen = job.screen().await;
            Ok(Answer::text(format!("{}\n{screen}", status(&job))))
        }
        WAIT_FOR_OUTPUT => {
            let asked: WaitForOutput = call.arguments()?;
            output::wait_for(&*session(computer, asked.session)?, &asked).await
        }
        tool => {
            let mut call = call.clone();
            if let Some(arguments) =
                call.arguments.as_object_mut().filter(|_| call.repeat.is_some())
            {
                arguments.remove(OUTCOME);
            }
            let run = Run { computer, call: &call, begun, step: Step::new(computer, &call).await? };
            match tool {
                EXEC_COMMAND => run.exec(call.arguments()?).await,
                WRITE_STDIN => run.write(call.arguments()?).await,
                _ => end(&run, call.arguments()?).await,
            }
        }
    }
}

fn session(computer: &Computer, id: u32) -> Result<Arc<Job>, Refused> {
    let job = computer.terminals.jobs(computer.agent).into_iter().find(|job| job.id.0 == id);
    let detail = format!("There is no session {id}, or it ended long ago. See list_sessions.");
    job.ok_or_else(|| refused(ToolCode::NotFound, detail))
}

fn status(job: &Job) -> String {
    output::status(job, &job.log.borrow())
}

fn list(computer: &Computer) -> Answer {
    let line = |job: &Arc<Job>| {
        let group = job.group.as_ref().map(|it| format!(", in group {it}")).unwrap_or_default();
        let age = job.started.elapsed().as_secs();
        format!("{} Started {age} s ago{group}: {}", status(job), job.title)
    };
    let lines: Vec<_> = computer.terminals.jobs(computer.agent).iter().map(line).collect();
    Answer::text(if lines.is_empty() { "There are no sessions.".into() } else { lines.join("\n") })
}

async fn end(run: &Run<'_>, asked: EndSession) -> Result<Answer, Refused> {
    let Run { computer, call, begun, step } = run;
    let (mut jobs, summary) = match (asked.session, &asked.group) {
        (Some(id), None) => (vec![step.session(id)?], format!("End session {id}")),
        (None, Some(group)) => {
            let mut jobs = computer.terminals.jobs(computer.agent);
            jobs.retain(|job| job.group == asked.group);
            (jobs, format!("End the sessions of group {group}"))
        }
        _ => return Err(refused(ToolCode::BadArguments, "Give either `session` or `group`.")),
    };
    begun.begin(call, computer.describe(call, &summary, &[]))?;
    jobs.retain(|job| job.is_running());
    join_all(jobs.iter().map(|job| job.end())).await;
    let mut text = format!("Stopped {}.", jobs.len());
    for job in &jobs {
        let report = if jobs.len() == 1 { output::report(job).await } else { status(job) };
        text.extend(["\n", &report]);
    }
    Ok(Answer::text(text))
}
