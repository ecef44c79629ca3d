//! A command of the agent's, which is a terminal like the shell.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use deskside_protocol::AgentId;
use deskside_protocol::terminal::TerminalId;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::Instant;

use super::log::Log;
use super::shell::{Echo, Shell};
use super::task::{Order, Task};
use super::{QUEUE, Terminals, find_shell};
use crate::launcher;

/// Of one agent.
pub const MAX_RUNNING: usize = 16;
const MAX_ENDED: usize = 16;

pub struct NewJob {
    /// With none, it is a shell that waits for commands.
    pub script: Option<String>,
    /// What people are shown, which holds no secret.
    pub title: String,
    pub folder: PathBuf,
    pub group: Option<String>,
    pub has_pty: bool,
}

pub enum NotStarted {
    Frozen,
    TooMany,
    Failed(String),
}

pub struct Job {
    pub id: TerminalId,
    pub title: String,
    pub folder: PathBuf,
    pub group: Option<String>,
    pub has_pty: bool,
    pub started: Instant,
    pub log: watch::Receiver<Log>,
    place: Mutex<Place>,
    pub(super) orders: mpsc::Sender<Order>,
}

/// How far the agent has come.
#[derive(Default)]
pub struct Place {
    /// It has been given the log up to here.
    pub read: usize,
    /// Patterns are sought from here on.
    pub sought: usize,
    /// What it has typed since its last Enter.
    pub line: String,
}

impl Terminals {
    /// Safe to cancel: the command has then not started.
    pub async fn start(&self, agent: AgentId, new: NewJob) -> Result<Arc<Job>, NotStarted> {
        let program = find_shell(self.config.shell.as_deref()).map_err(NotStarted::Failed)?;
        let failed =
            |error| NotStarted::Failed(format!("{} did not start: {error}.", program.display()));
        let mut launch = launcher::shell(&self.config, agent, &program).await.map_err(failed)?;
        launch.cwd.clone_from(&new.folder);
        let mut crew = self.config.sandbox.crews.of(agent).await;
        if crew.is_frozen {
            return Err(NotStarted::Frozen);
        }
        if self.jobs(agent).iter().filter(|job| job.is_running()).count() >= MAX_RUNNING {
            return Err(NotStarted::TooMany);
        }
        let shell = Shell::for_job(&program, launch, &new, &mut crew).map_err(failed)?;
        let mut rooms = self.rooms();
        let room = rooms.entry(agent).or_default();
        room.started += 1;
        let (id, (writer, log)) = (TerminalId(room.started), watch::channel(Log::default()));
        let (orders, inbox) = mpsc::channel(QUEUE);
        let task = Task::new(self.config.clone(), agent, self.failed_at.clone());
        tokio::spawn(task.for_job(id, &new, shell, writer).run(inbox));
        let NewJob { title, folder, group, has_pty, .. } = new;
        let (started, place) = (Instant::now(), Mutex::default());
        let job = Arc::new(Job { id, title, folder, group, has_pty, started, log, place, orders });
        // An end that the agent has yet to hear of is forgotten last.
        while room.jobs.iter().filter(|job| !job.is_running()).count() > MAX_ENDED {
            let ended = room.jobs.iter().enumerate().filter(|(_, job)| !job.is_running());
            let Some((oldest, _)) = ended.min_by_key(|(_, job)| job.has_unread()) else { break };
            room.jobs.remove(oldest);
        }
        room.jobs.push(job.clone());
        Ok(job)
    }

    /// The oldest first.
    pub fn jobs(&self, agent: AgentId) -> Vec<Arc<Job>> {
        self.rooms().get(&agent).map(|room| room.jobs.clone()).unwrap_or_default()
    }

    /// Ends the agent's commands, and forgets what they printed.
    pub fn forget_jobs(&self, agent: AgentId) {
        let jobs = self.rooms().get_mut(&agent).map(|room| std::mem::take(&mut room.jobs));
        jobs.into_iter().flatten().for_each(|job| drop(job.orders.try_send(Order::End)));
    }
}

impl Job {
    pub fn is_running(&self) -> bool {
        self.log.borrow().exit.is_none()
    }

    fn has_unread(&self) -> bool {
        let end = self.log.borrow().kept().end;
        self.place().read < end
    }

    pub fn place(&self) -> MutexGuard<'_, Place> {
        self.place.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns how the terminal was set, unless it takes no input.
    pub async fn type_in(&self, text: String) -> Option<Echo> {
        let (to, answer) = oneshot::channel();
        self.orders.send(Order::Type { text, to }).await.ok()?;
        answer.await.ok()
    }

    pub async fn screen(&self) -> String {
        let (to, answer) = oneshot::channel();
        let _ = self.orders.send(Order::Screen(to)).await;
        answer.await.unwrap_or_default()
    }

    /// Returns once it has ended.
    pub async fn end(&self) {
        let _ = self.orders.send(Order::End).await;
        let _ = self.log.clone().wait_for(|log| log.exit.is_some()).await.is_ok();
    }
}
