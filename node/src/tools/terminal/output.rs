//! Waits for a session's output, and reports it.

use std::fmt::Write;
use std::time::Duration;

use deskside_protocol::tools::call::{Answer, ToolCode};
use deskside_protocol::tools::terminal::WaitForOutput;
use regex::bytes::RegexBuilder;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::lane::is_question;
use crate::terminal::{Job, Log};
use crate::tools::files::bad_pattern;
use crate::tools::{Refused, refused};

/// Of longer output, a result has this much of its start and of its end.
const HEAD_BYTES: usize = 8 << 10;
const TAIL_BYTES: usize = 16 << 10;
const PAGE_BYTES: usize = 48 << 10;
/// A program that has left a line open for this long is taken to wait for an answer.
const QUIET: Duration = Duration::from_millis(300);
/// However fast output comes, it is searched no more often than this.
const SEARCH_EVERY: Duration = Duration::from_millis(20);
pub const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub fn wait(asked_ms: Option<u64>, default_ms: u64) -> Duration {
    Duration::from_millis(asked_ms.unwrap_or(default_ms)).min(LONGEST_WAIT)
}

/// Until it exits or seems to wait for input, having printed something after `since`.
pub async fn settle(job: &Job, since: usize, within: Duration) {
    let mut log = job.log.clone();
    let settled = async {
        while log.borrow_and_update().exit.is_none() {
            let prompts = {
                let (log, has_pty) = (log.borrow(), job.has_pty);
                let line = log.open_line();
                (has_pty && log.is_full_screen)
                    || (log.kept().end > since
                        && if has_pty { !line.is_empty() } else { is_question(&line) })
            };
            let quiet = if prompts { QUIET } else { LONGEST_WAIT };
            if !matches!(timeout(quiet, log.changed()).await, Ok(Ok(()))) {
                return;
            }
        }
    };
    let _ = timeout(within, settled).await;
}

pub async fn exit(job: &Job, within: Duration) {
    let _ = timeout(within, job.log.clone().wait_for(|log| log.exit.is_some())).await.is_ok();
}

pub async fn wait_for(job: &Job, asked: &WaitForOutput) -> Result<Answer, Refused> {
    let within = wait(asked.timeout_ms, 30_000);
    let Some(pattern) = &asked.pattern else {
        if let Some(from) = asked.from {
            return Ok(Answer::text(page(job, from)));
        }
        exit(job, within).await;
        return Ok(Answer::text(report(job).await));
    };
    let pattern = RegexBuilder::new(pattern).multi_line(true).build().map_err(bad_pattern)?;
    let (mut log, until) = (job.log.clone(), Instant::now() + within);
    let from = asked.from.unwrap_or_else(|| job.place().sought);
    let (code, why) = loop {
        let (found, has_ended) = {
            let log = log.borrow_and_update();
            let start = from.max(log.kept().start);
            (pattern.find(log.since(start)).map(|it| start + it.end()), log.exit.is_some())
        };
        if let Some(end) = found {
            job.place().sought = end;
            return Ok(Answer::text(report(job).await));
        }
        if has_ended {
            break (ToolCode::Failed, "It ended without printing that.");
        }
        if Instant::now() >= until || !matches!(timeout_at(until, log.changed()).await, Ok(Ok(())))
        {
            break (ToolCode::Timeout, "It has not printed that yet. Wait again, or end it.");
        }
        sleep(SEARCH_EVERY).await;
    };
    Err(refused(code, format!("{why}\n{}", report(job).await)))
}

pub fn status(job: &Job, log: &Log) -> String {
    let state = match log.exit {
        None => "is running".to_owned(),
        Some(Some(code)) => format!("exited with code {code}"),
        Some(None) => "was ended by a signal".to_owned(),
    };
    format!("Session {} ({}) {state}.", job.id.0, if job.has_pty { "pty" } else { "exec" })
}

/// Its state, and the output that the agent has not been given. Of a full-screen program, the screen.
pub async fn report(job: &Job) -> String {
    let is_full_screen = {
        let log = job.log.borrow();
        job.has_pty && log.is_full_screen && log.exit.is_none()
    };
    let screen = if is_full_screen { Some(job.screen().await) } else { None };
    let log = job.log.borrow();
    let (mut text, kept) = (status(job, &log) + "\n", log.kept());
    let from = std::mem::replace(&mut job.place().read, kept.end);
    if let Some(screen) = screen {
        return text + &screen;
    }
    let (start, new) = (from.max(kept.start), log.since(from));
    text.push_str(&lost(from, &log));
    if new.len() <= HEAD_BYTES + TAIL_BYTES {
        text.push_str(&String::from_utf8_lossy(new));
    } else {
        let (head, tail) = (boundary(new, HEAD_BYTES), boundary(new, new.len() - TAIL_BYTES));
        let _ = write!(
            text,
            "{}\n[Cut: {} bytes. Get them with wait_for_output {{session: {}, from: {}}}.]\n{}",
            String::from_utf8_lossy(&new[..head]),
            tail - head,
            job.id.0,
            start + head,
            String::from_utf8_lossy(&new[tail..]),
        );
    }
    text.strip_suffix('\n').unwrap_or(&text).to_owned()
}

fn page(job: &Job, from: usize) -> String {
    let log = job.log.borrow();
    let rest = log.since(from);
    let length = boundary(rest, PAGE_BYTES);
    let output = String::from_utf8_lossy(&rest[..length]);
    let mut text = format!("{}\n{}{output}", status(job, &log), lost(from, &log));
    if length < rest.len() {
        let next = from.max(log.kept().start) + length;
        let _ = write!(text, "\n[Cut: there is more. Read on with from {next}.]");
    }
    text
}

fn lost(from: usize, log: &Log) -> String {
    match log.kept().start.saturating_sub(from) {
        0 => String::new(),
        bytes => format!("[Cut: {bytes} older bytes are not kept. Send such output to a file.]\n"),
    }
}

/// At or just before `at`, between two characters.
fn boundary(bytes: &[u8], at: usize) -> usize {
    let at = at.min(bytes.len());
    let starts = |at: &usize| bytes.get(*at).is_none_or(|byte| byte & 0xc0 != 0x80);
    (at.saturating_sub(3)..=at).rev().find(starts).unwrap_or(at)
}
