//! Starts commands, and types into them.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use deskside_protocol::tools::Destructive;
use deskside_protocol::tools::call::{Act, Answer, Call, ToolCode};
use deskside_protocol::tools::terminal::{ExecCommand, Lane, WriteStdin};
use tokio::time::timeout;

use super::output::{settle, wait};
use super::replay::Step;
use super::{class, lane};
use crate::terminal::{Echo, Job, MAX_RUNNING, NewJob, NotStarted};
use crate::tools::act::LEFT_OUT;
use crate::tools::{Begun, Computer, Refused, files, refused};

/// Of a command, and of what one call types.
const MAX_INPUT_BYTES: usize = 64 << 10;
const MAX_GROUP_BYTES: usize = 64;
/// Commands that are remembered to need a terminal.
const MAX_NEEDY: usize = 32;
const PROMPT_WITHIN: Duration = Duration::from_secs(5);

const RAN_AGAIN: &str = "\n[With pipes it only failed for want of a terminal, so it was run a \
                         second time, on a pty.]";
const NOT_RUN_AGAIN: &str = "\n[It needs a terminal. It was not run again, since it may have done \
                             part of its work. If that is safe, call again: it then gets a pty.]";
const ASKS: &str = "\n[It seems to wait for input. Answer with write_stdin.]";
const RUNS_ON: &str = "\n[Follow it with wait_for_output, write_stdin or end_session.]";

pub struct Run<'a> {
    pub computer: &'a Computer,
    pub call: &'a Call,
    pub(super) begun: &'a Begun,
    pub step: Step<'a>,
}

impl Run<'_> {
    pub async fn exec(&self, asked: ExecCommand) -> Result<Answer, Refused> {
        let Self { computer, call, begun, step } = self;
        check(&asked)?;
        let (cmd, within) = (&asked.cmd, wait(asked.yield_ms, 10_000));
        if let Some(id) = asked.session {
            let job = step.session(id)?;
            if !job.has_pty {
                return Err(bad("That session has no terminal. Use write_stdin, or leave it out."));
            }
            return self.type_in(&job, as_typed(&job, cmd), "cmd", within).await;
        }
        let workdir = asked.workdir.clone().unwrap_or_default();
        let folder = files::in_root(computer, move |root| files::folder(root, &workdir)).await?;
        let classes = self.classes(cmd.clone(), folder.clone()).await?;
        begun.begin(call, computer.describe(call, &format!("Run {cmd}"), &classes))?;

        let (is_auto, stays) =
            (asked.lane.is_none_or(|it| it == Lane::Auto), asked.persistent == Some(true));
        let is_needy = || computer.memory.terminal.lock().needy.contains(cmd);
        let has_pty = stays
            || asked.lane == Some(Lane::Pty)
            || step.first.as_ref().is_some_and(|first| first.has_pty)
            || (is_auto && (lane::is_interactive(cmd) || is_needy()));
        let job = self.start(&asked, &folder, has_pty).await?;
        let mut since = 0;
        if stays {
            // What is typed ahead of the prompt would show twice.
            let mut log = job.log.clone();
            let prompted = log.wait_for(|log| !log.open_line().is_empty() || log.exit.is_some());
            let _ = timeout(PROMPT_WITHIN, prompted).await.is_ok();
            since = job.log.borrow().kept().end;
            job.type_in(as_typed(&job, cmd)).await;
        }
        settle(&job, since, within).await;

        let (exit, asks, output) = {
            let log = job.log.borrow();
            let last = log.since(log.kept().end.saturating_sub(4096));
            (
                log.exit,
                lane::is_question(&log.open_line()),
                String::from_utf8_lossy(last).into_owned(),
            )
        };
        let misses = lane::misses_a_terminal(&output);
        if is_auto && !has_pty && exit != Some(Some(0)) && (misses || asks) {
            {
                let needy = &mut computer.memory.terminal.lock().needy;
                needy.push_back(cmd.clone());
                needy.drain(..needy.len().saturating_sub(MAX_NEEDY));
            }
            if exit.is_some() && misses && classes.is_empty() && lane::did_nothing(cmd, &output) {
                step.note(&job, begun);
                let job = self.start(&asked, &folder, true).await?;
                settle(&job, 0, within).await;
                return step.finish(&job, begun, RAN_AGAIN).await;
            } else if exit.is_some() || misses {
                return step.finish(&job, begun, NOT_RUN_AGAIN).await;
            }
        }
        let remark = match exit {
            None if asks => ASKS,
            None if !stays => RUNS_ON,
            _ => "",
        };
        step.finish(&job, begun, remark).await
    }

    pub async fn write(&self, asked: WriteStdin) -> Result<Answer, Refused> {
        if asked.chars.len() > MAX_INPUT_BYTES {
            return Err(refused(ToolCode::TooLarge, "chars is over 64 KiB. Type it in parts."));
        }
        let job = self.step.session(asked.session)?;
        // Enter is a carriage return, and a program that reads each key knows no other.
        let keys = asked.chars.replace("\r\n", "\r").replace('\n', "\r");
        self.type_in(&job, keys, "chars", wait(asked.yield_ms, 3000)).await
    }

    async fn start(
        &self,
        asked: &ExecCommand,
        folder: &std::path::Path,
        has_pty: bool,
    ) -> Result<Arc<Job>, Refused> {
        let new = NewJob {
            script: Some(asked.cmd.clone()).filter(|_| asked.persistent != Some(true)),
            title: self.computer.one_line(&asked.cmd),
            folder: folder.to_owned(),
            group: asked.group.clone(),
            has_pty,
        };
        let started = self.computer.terminals.start(self.computer.agent, new).await;
        let job = started.map_err(|why| match why {
            NotStarted::Frozen => Box::new(Answer::paused()),
            NotStarted::TooMany => refused(
                ToolCode::Busy,
                format!("{MAX_RUNNING} commands run already. See list_sessions, and end one."),
            ),
            NotStarted::Failed(why) => refused(ToolCode::Unavailable, why),
        })?;
        self.step.note(&job, self.begun);
        Ok(job)
    }

    /// `argument` names where the call has the keys. The journal gets them only once it is clear
    /// that they are no secret.
    async fn type_in(
        &self,
        job: &Arc<Job>,
        keys: String,
        argument: &str,
        within: Duration,
    ) -> Result<Answer, Refused> {
        let Self { computer, call, begun, step } = self;
        let plain = keys.replace(PASTE[0], "").replace(PASTE[1], "");
        // A line may be typed in pieces, and may be a shell's.
        let line = job.place().line.clone() + &plain;
        let classes = self.classes(line.clone(), job.folder.clone()).await?;
        let summary = |what: &str| format!("Type {what} into session {}", job.id.0);
        let shown = computer.describe(call, &summary(&format!("“{}”", plain.trim_end())), &classes);
        let mut hidden = Act { summary: summary("unseen text"), redacted: true, ..shown.clone() };
        hidden.arguments[argument] = LEFT_OUT.into();
        let (since, is_asked_for_secret) = {
            let log = job.log.borrow();
            (log.kept().end, lane::asks_for_a_secret(&log.open_line()))
        };
        // A person who is asked to approve a command must see it.
        let is_refused = shown.class.is_some_and(|class| call.unarmed.contains(&class));
        begun
            .begin(call, if is_refused && !is_asked_for_secret { shown.clone() } else { hidden })?;

        let Some(echo) = job.type_in(keys).await else {
            let why = match job.is_running() {
                true => "It takes no input now: that is closed, or it has yet to read the last.",
                false => "It has ended, so nothing was typed. Start another with exec_command.",
            };
            let report = super::output::report(job).await;
            return Err(refused(ToolCode::Failed, format!("{why}\n{report}")));
        };
        {
            let mut place = job.place();
            let open = line.rsplit(['\r', '\x03']).next().unwrap_or_default();
            place.line = open[..open.floor_char_boundary(MAX_INPUT_BYTES)].to_owned();
            place.sought = if plain.is_empty() { place.sought } else { since };
        }
        step.note(job, begun);
        settle(job, since, within).await;
        let printed = String::from_utf8_lossy(job.log.borrow().since(since)).into_owned();
        let is_open = match echo {
            _ if plain.chars().all(char::is_control) => true,
            _ if is_asked_for_secret => false,
            Echo::On | Echo::Pipe => true,
            Echo::Off => false,
            Echo::UpToProgram => was_echoed(&plain, &printed),
        };
        if is_open {
            begun.set(Some(shown));
        }
        step.finish(job, begun, "").await
    }

    async fn classes(&self, script: String, folder: PathBuf) -> Result<Vec<Destructive>, Refused> {
        files::in_root(self.computer, move |root| {
            let is_apart = |letter: char| letter.is_whitespace() || ";&|(){}\"'".contains(letter);
            let moves = script.split(is_apart).any(|word| matches!(word, "cd" | "pushd"));
            let exists = |path: &str| {
                // Where it will be by then is not known.
                if moves && !path.starts_with(['/', '~']) {
                    return true;
                }
                let whole = if path.starts_with('~') { path.into() } else { folder.join(path) };
                match files::inside(root, &whole.to_string_lossy()) {
                    Ok(path) => root.dir.symlink_metadata(path).is_ok_and(|it| !it.is_dir()),
                    // The node does not look outside the root for an agent.
                    Err(_) => !path.starts_with("/tmp/"),
                }
            };
            Ok(class::classes(&script, &exists))
        })
        .await
    }
}

const PASTE: [&str; 2] = ["\x1b[200~", "\x1b[201~"];

/// As a paste where that is understood, so that a tab in it completes nothing.
fn as_typed(job: &Job, cmd: &str) -> String {
    let is_paste = cmd.contains(['\t', '\n']) && job.log.borrow().takes_pastes;
    let [open, close] = if is_paste { PASTE } else { ["", ""] };
    format!("{open}{}{close}\r", cmd.trim_end().replace('\n', "\r"))
}

/// Whether each word showed. A line editor breaks long lines where it likes.
fn was_echoed(keys: &str, printed: &str) -> bool {
    let printed: String = printed.split_whitespace().collect();
    let mut parts = keys.split(char::is_control).flat_map(str::split_whitespace);
    // An arrow is `[` and a letter after an escape, and one letter alone is a command.
    parts.all(|part| part.trim_start_matches('[').len() <= 1 || printed.contains(part))
}

fn check(asked: &ExecCommand) -> Result<(), Refused> {
    let wants_pty = asked.session.is_some() || asked.persistent == Some(true);
    if asked.cmd.len() > MAX_INPUT_BYTES {
        Err(refused(ToolCode::TooLarge, "cmd is over 64 KiB. Write it to a file, and run that."))
    } else if asked.cmd.trim().is_empty() || asked.cmd.contains('\0') {
        Err(bad("cmd is empty, or holds a NUL character. Give a shell command."))
    } else if asked.group.as_ref().is_some_and(|it| it.is_empty() || it.len() > MAX_GROUP_BYTES) {
        Err(bad("group is a word of 1 to 64 bytes."))
    } else if wants_pty && asked.lane == Some(Lane::Exec) {
        Err(bad("`session` and `persistent` need a pty. Leave `lane` out."))
    } else if asked.session.is_some() && (asked.workdir.is_some() || asked.group.is_some()) {
        Err(bad("An open session keeps its folder and group. Leave them out, and use cd."))
    } else {
        Ok(())
    }
}

fn bad(detail: &str) -> Refused {
    refused(ToolCode::BadArguments, detail)
}
