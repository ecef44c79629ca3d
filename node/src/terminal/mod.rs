//! Each agent's shell and [`job`]s, and the people who watch them or type in them.
//!
//! A [`task`] for each terminal runs the [`shell`] and keeps a [`model`] of its screen. The
//! [`audience`] decides what each viewer is sent next. A shell outlives its viewers and the link.

mod audience;
mod job;
mod log;
mod model;
mod pipes;
mod pty;
mod reader;
mod redraw;
mod scan;
mod shell;
mod task;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use deskside_protocol::AgentId;
use deskside_protocol::request::Actor;
use deskside_protocol::terminal::{SHELL, TerminalError, TerminalId, ToTerminal};
use deskside_protocol::tools::Part;
use tokio::sync::{mpsc, watch};
use tokio::time::Instant;

pub use self::job::{Job, MAX_RUNNING, NewJob, NotStarted};
pub use self::log::Log;
pub use self::model::{Change, Size};
pub use self::reader::Reader;
pub use self::shell::{Echo, find as find_shell};
use self::task::{Order, Task, turn_away};
use crate::Config;
use crate::control::Reply;

/// Frames from viewers that wait for a terminal's task.
const QUEUE: usize = 2048;
/// How long the capability is withdrawn after a shell failed to start.
const WITHDRAWN_FOR: Duration = Duration::from_secs(60);
/// For this long after a person drove a terminal, a watcher who opens another is not followed.
const DRIVEN_FOR: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Terminals {
    config: Arc<Config>,
    rooms: Arc<Mutex<HashMap<AgentId, Room>>>,
    failed_at: watch::Sender<Option<Instant>>,
}

impl Terminals {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config, rooms: Arc::default(), failed_at: watch::Sender::new(None) }
    }

    /// Whether the node may say that it has a terminal.
    pub fn can_serve(&self) -> bool {
        self.failed_at.borrow().is_none_or(|at| at.elapsed() >= WITHDRAWN_FOR)
            && find_shell(self.config.shell.as_deref()).is_ok()
    }

    /// Takes a viewer's frame. If it needs control, it has passed the fence.
    pub fn hear(&self, agent: AgentId, terminal: TerminalId, frame: ToTerminal, reply: Reply) {
        let mut rooms = self.rooms();
        let room = rooms.entry(agent).or_default();
        let is_attach = frame == ToTerminal::Attach;
        if is_attach && terminal == SHELL && room.orders(SHELL).is_none() {
            let (sender, orders) = mpsc::channel(QUEUE);
            let task = Task::new(self.config.clone(), agent, self.failed_at.clone());
            tokio::spawn(task.run(orders));
            room.shell = Some(sender);
        }
        let Some(orders) = room.orders(terminal) else {
            if terminal != SHELL {
                turn_away(&reply, terminal, TerminalError::UnknownTerminal);
            }
            return;
        };
        if frame.needs_control() {
            (room.followed, room.driven_at) = (Some(terminal), Some(Instant::now()));
        } else if is_attach && room.driven_at.is_none_or(|at| at.elapsed() >= DRIVEN_FOR) {
            room.followed = Some(terminal);
        }
        if matches!(frame, ToTerminal::Stdin { .. }) {
            self.config.sandbox.presence.note(agent, Actor::Person, Part::Terminal);
        }
        if orders.try_send(Order::Viewer { frame, reply }).is_err() {
            tracing::debug!(%agent, "a terminal is too far behind to take a frame");
        }
    }

    /// Ends the agent's shell and commands, and forgets what they showed.
    pub fn close(&self, agent: AgentId) {
        self.forget_jobs(agent);
        self.rooms().remove(&agent);
    }

    /// The terminal that a recording shows.
    fn followed(&self, agent: AgentId) -> Option<mpsc::Sender<Order>> {
        let rooms = self.rooms();
        let room = rooms.get(&agent)?;
        room.orders(room.followed?).or_else(|| room.orders(SHELL))
    }

    fn rooms(&self) -> MutexGuard<'_, HashMap<AgentId, Room>> {
        self.rooms.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One agent's terminals.
#[derive(Default)]
struct Room {
    shell: Option<mpsc::Sender<Order>>,
    jobs: Vec<Arc<Job>>,
    /// How many jobs there have been.
    started: u32,
    /// The one that a person drives, or else the last that somebody opened.
    followed: Option<TerminalId>,
    driven_at: Option<Instant>,
}

impl Room {
    fn orders(&self, terminal: TerminalId) -> Option<mpsc::Sender<Order>> {
        let orders = match terminal {
            SHELL => self.shell.as_ref(),
            _ => self.jobs.iter().find(|job| job.id == terminal).map(|job| &job.orders),
        };
        orders.filter(|orders| !orders.is_closed()).cloned()
    }
}
