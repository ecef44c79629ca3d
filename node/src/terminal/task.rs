//! Owns one terminal: joins its shell, its model and its viewers.

use std::sync::Arc;
use std::time::Duration;

use deskside_protocol::AgentId;
use deskside_protocol::channel::{FromPublisher, ToViewer};
use deskside_protocol::terminal::{
    FromTerminal, MAX_STDIN_BYTES, SHELL, TerminalError, TerminalId, ToTerminal,
};
use futures_util::future::OptionFuture;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{Instant, MissedTickBehavior, interval, sleep_until};

use super::audience::Audience;
use super::job::NewJob;
use super::log::Log;
use super::model::{Change, Model, Size};
use super::shell::{Echo, News, Shell};
use crate::Config;
use crate::control::Reply;

const TICK: Duration = Duration::from_millis(250);
/// A shell that fails this soon, with nothing typed, never started.
const STARTED_AFTER: Duration = Duration::from_secs(3);
/// After this much work on output the task rests as long, so a flood takes at most half a core.
const REST_AFTER: Duration = Duration::from_millis(4);
/// A command with no PTY and no viewer is modelled only when somebody looks, from this much.
const UNSHOWN_BYTES: usize = 32 << 10;

pub enum Order {
    Viewer {
        frame: ToTerminal,
        reply: Reply,
    },
    /// Asks for the changes from a position on, and the position after them.
    Read {
        since: Option<u64>,
        to: oneshot::Sender<(Vec<Change>, u64)>,
    },
    /// The agent's typing. There is no answer if it was not taken.
    Type {
        text: String,
        to: oneshot::Sender<Echo>,
    },
    Screen(oneshot::Sender<String>),
    End,
}

pub struct Task {
    config: Arc<Config>,
    agent: AgentId,
    id: TerminalId,
    /// Of a job.
    log: Option<watch::Sender<Log>>,
    unshown: Vec<u8>,
    /// It follows what is unshown.
    untold_exit: Option<Option<u32>>,
    failed_at: watch::Sender<Option<Instant>>,
    shell: Option<Shell>,
    /// When the shell started, until somebody types.
    untouched_since: Option<Instant>,
    model: Model,
    audience: Audience,
    /// To the newest publisher, which takes a frame only when its connection has room.
    out: Option<mpsc::Sender<FromPublisher>>,
    worked: Duration,
    rests_until: Option<Instant>,
}

impl Task {
    pub fn new(
        config: Arc<Config>,
        agent: AgentId,
        failed_at: watch::Sender<Option<Instant>>,
    ) -> Self {
        let model = Model::new(Size::FIRST);
        let (shell, untouched_since, audience, out, worked, rests_until) = Default::default();
        Self {
            config,
            agent,
            id: SHELL,
            log: None,
            unshown: Vec::new(),
            untold_exit: None,
            failed_at,
            shell,
            untouched_since,
            model,
            audience,
            out,
            worked,
            rests_until,
        }
    }

    pub fn for_job(
        mut self,
        id: TerminalId,
        job: &NewJob,
        shell: Shell,
        log: watch::Sender<Log>,
    ) -> Self {
        if job.script.is_some() {
            self.model.print(format!("\x1b[1m$ {}\x1b[m\r\n", job.title).as_bytes());
        }
        Self { id, shell: Some(shell), log: Some(log), ..self }
    }

    /// Runs until there is no way left to reach it, or it has no shell, job or viewer.
    pub async fn run(mut self, mut orders: mpsc::Receiver<Order>) {
        let mut tick = interval(TICK);
        tick.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut may_send = false;
        loop {
            let room = self.out.clone().filter(|_| may_send).map(mpsc::Sender::reserve_owned);
            let news = self.shell.as_mut().filter(|_| self.rests_until.is_none()).map(Shell::next);
            may_send = true;
            tokio::select! {
                order = orders.recv() => match order {
                    Some(order) => self.take(order).await,
                    None => return,
                },
                Some(news) = OptionFuture::from(news) => self.follow(news).await,
                Some(room) = OptionFuture::from(room) => {
                    may_send = room.is_ok_and(|room| self.send(room));
                }
                Some(()) = OptionFuture::from(self.rests_until.map(sleep_until)) => {
                    self.rests_until = None;
                }
                now = tick.tick(), if !self.audience.is_empty() => {
                    self.audience.forget_the_silent(now.into_std());
                }
            }
            if self.log.is_none() && self.shell.is_none() && self.audience.is_empty() {
                return;
            }
        }
    }

    /// Returns whether there was anything to send.
    fn send(&mut self, room: mpsc::OwnedPermit<FromPublisher>) -> bool {
        let next = self.audience.next(&self.model, Instant::now().into_std());
        let Some((viewer, frame)) = next else { return false };
        let message = ToViewer::Terminal { terminal: self.id, frame };
        room.send(FromPublisher::Viewer { viewer, message });
        true
    }

    async fn take(&mut self, order: Order) {
        self.show();
        match order {
            Order::Viewer { frame, reply } => self.obey(frame, reply).await,
            Order::Read { since, to } => {
                drop(to.send((self.model.read(since), self.model.position())))
            }
            Order::Type { text, to } => {
                if let Some(shell) = &mut self.shell {
                    let echo = shell.echo();
                    if shell.type_in(text).await {
                        let _ = to.send(echo);
                    }
                }
            }
            Order::Screen(to) => drop(to.send(self.model.text())),
            Order::End => {
                if let Some(shell) = &mut self.shell {
                    shell.end().await;
                }
            }
        }
    }

    async fn obey(&mut self, frame: ToTerminal, reply: Reply) {
        let now = Instant::now().into_std();
        match frame {
            ToTerminal::Attach if !self.audience.attach(reply.viewer, now) => {
                turn_away(&reply, self.id, TerminalError::TooManyViewers);
            }
            ToTerminal::Attach | ToTerminal::Restart if self.log.is_some() => {}
            ToTerminal::Attach if self.model.ending().is_some() => {}
            ToTerminal::Attach | ToTerminal::Restart => self.start().await,
            ToTerminal::Ack { seq } => self.audience.acknowledge(reply.viewer, seq, now),
            ToTerminal::Stdin { data } => {
                if let Some(shell) = self.shell.as_mut().filter(|_| data.len() <= MAX_STDIN_BYTES) {
                    self.untouched_since = None;
                    shell.thaw();
                    shell.type_in(data).await;
                }
            }
            ToTerminal::Resize { cols, rows } => {
                let size = Size::clamped(cols, rows);
                self.model.resize(size);
                if let Some(shell) = &self.shell {
                    shell.resize(size);
                }
            }
        }
        self.out = Some(reply.channel);
    }

    async fn start(&mut self) {
        if self.shell.is_some() {
            return;
        }
        self.model.clear();
        match Shell::start(&self.config, self.agent, self.model.size()).await {
            Ok(shell) => {
                tracing::info!(agent = %self.agent, "a shell has started");
                self.failed_at.send_replace(None);
                (self.shell, self.untouched_since) = (Some(shell), Some(Instant::now()));
            }
            Err(detail) => match crate::container::admit(&self.config, self.agent) {
                // No fault of the node's, which still serves other agents' terminals.
                Err(why) => self.model.end(Change::Failure(why)),
                Ok(_) => self.fail(detail),
            },
        }
    }

    fn fail(&mut self, detail: String) {
        tracing::warn!(agent = %self.agent, detail, "cannot serve a terminal");
        self.failed_at.send_replace(Some(Instant::now()));
        self.model.end(Change::Failure(detail));
    }

    async fn follow(&mut self, news: News) {
        if let Some(log) = &self.log {
            let code = match news {
                News::Output(bytes) => {
                    log.send_modify(|log| log.push(&bytes));
                    return self.print_for_job(&bytes);
                }
                News::Exit(code) => code,
                News::Evicted => None,
            };
            self.shell = None;
            log.send_modify(|log| log.exit = Some(code));
            self.untold_exit = Some(code);
            if !self.audience.is_empty() {
                self.show();
            }
            return;
        }
        match news {
            News::Output(bytes) => self.print(&bytes),
            News::Exit(code) => {
                self.shell = None;
                let at_once = self.untouched_since.is_some_and(|at| at.elapsed() < STARTED_AFTER);
                match code.filter(|&code| at_once && code != 0) {
                    Some(code) => self.fail(format!("The shell ended at once, with code {code}.")),
                    None => self.model.end(Change::Exit(code)),
                }
            }
            News::Evicted => {
                self.shell = None;
                if !self.audience.is_empty() {
                    self.start().await;
                }
            }
        }
    }

    fn print_for_job(&mut self, bytes: &[u8]) {
        if self.shell.as_ref().is_some_and(Shell::has_pty) {
            return self.print(bytes);
        }
        self.unshown.extend(bytes);
        if !self.audience.is_empty() {
            self.show();
        } else if self.unshown.len() > 2 * UNSHOWN_BYTES {
            self.unshown.drain(..UNSHOWN_BYTES);
        }
    }

    /// Models what came down a pipe, where a newline brings no carriage return.
    fn show(&mut self) {
        let unshown = std::mem::take(&mut self.unshown);
        if !unshown.is_empty() {
            let lines: Vec<_> = unshown.split(|byte| *byte == b'\n').collect();
            self.print(&lines.join(&b"\r\n"[..]));
        }
        if let Some(code) = self.untold_exit.take() {
            self.model.end(Change::Exit(code));
        }
    }

    fn print(&mut self, bytes: &[u8]) {
        let began = Instant::now();
        let answers = self.model.print(bytes);
        if let Some(shell) = self.shell.as_ref().filter(|shell| shell.has_pty()) {
            shell.write(answers);
        }
        self.worked += began.elapsed();
        if self.worked >= REST_AFTER {
            self.rests_until = Some(Instant::now() + std::mem::take(&mut self.worked));
        }
    }
}

pub fn turn_away(reply: &Reply, terminal: TerminalId, code: TerminalError) {
    let frame = FromTerminal::Error { seq: 0, code, detail: String::new() };
    reply.send(ToViewer::Terminal { terminal, frame });
}
