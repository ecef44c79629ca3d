//! Each agent's shell, and the people who watch it or type in it.
//!
//! A [`task`] for each terminal runs the [`shell`] and keeps a [`model`] of its screen. The
//! [`audience`] decides what each viewer is sent next. A shell outlives its viewers and the link.

mod audience;
mod model;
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
use deskside_protocol::terminal::{SHELL, TerminalError, TerminalId, ToTerminal};
use tokio::sync::{mpsc, watch};
use tokio::time::Instant;

pub use self::model::{Change, Size};
pub use self::reader::Reader;
pub use self::shell::find as find_shell;
use self::task::{Order, Task, turn_away};
use crate::Config;
use crate::control::Reply;

/// Frames from viewers that wait for a terminal's task.
const QUEUE: usize = 2048;
/// How long the capability is withdrawn after a shell failed to start.
const WITHDRAWN_FOR: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Terminals {
    config: Arc<Config>,
    running: Arc<Mutex<HashMap<AgentId, mpsc::Sender<Order>>>>,
    failed_at: watch::Sender<Option<Instant>>,
}

impl Terminals {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config, running: Arc::default(), failed_at: watch::Sender::new(None) }
    }

    /// Whether the node may say that it has a terminal.
    pub fn can_serve(&self) -> bool {
        self.failed_at.borrow().is_none_or(|at| at.elapsed() >= WITHDRAWN_FOR)
            && find_shell(self.config.shell.as_deref()).is_ok()
    }

    /// Takes a viewer's frame. If it needs control, it has passed the fence.
    pub fn hear(&self, agent: AgentId, terminal: TerminalId, frame: ToTerminal, reply: Reply) {
        if terminal != SHELL {
            return turn_away(&reply, terminal, TerminalError::UnknownTerminal);
        }
        let mut running = self.running();
        if frame == ToTerminal::Attach {
            running.retain(|_, orders| !orders.is_closed());
            running.entry(agent).or_insert_with(|| {
                let (sender, orders) = mpsc::channel(QUEUE);
                let task = Task::new(self.config.clone(), agent, self.failed_at.clone());
                tokio::spawn(task.run(orders));
                sender
            });
        }
        let sent =
            running.get(&agent).map(|orders| orders.try_send(Order::Viewer { frame, reply }));
        if let Some(Err(mpsc::error::TrySendError::Full(_))) = sent {
            tracing::debug!(%agent, "a terminal is too far behind to take a frame");
        }
    }

    /// Ends the agent's shell, and forgets what it showed.
    pub fn close(&self, agent: AgentId) {
        self.running().remove(&agent);
    }

    fn running(&self) -> MutexGuard<'_, HashMap<AgentId, mpsc::Sender<Order>>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
