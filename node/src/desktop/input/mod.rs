//! A display's mouse and keyboard, for the agent's `act` and for a person's take-over.
//!
//! [`Hands`] queues work for one thread, which sends it with XTEST, so a hung display holds up no
//! task. The [`keyboard`] finds or makes a key for any character.

mod chord;
pub mod grabs;
mod keyboard;
mod owner;
mod relay;
mod worker;

use std::io;
use std::sync::mpsc::{SyncSender, TrySendError, sync_channel};
use std::time::{Duration, Instant};

pub use chord::Chord;
use deskside_protocol::input::Button;
use deskside_protocol::tools::call::ToolCode;
pub use owner::{RESUME_KEYS, STOP_KEYS, Switch};
pub use relay::Relay;
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;
use x11rb::errors::{ConnectionError, ReplyError};
use x11rb::rust_connection::RustConnection;

use self::owner::Owner;
use self::worker::Worker;

/// Each caller waits for its job, so only those that gave up on a hung display fill this.
const QUEUE: usize = 64;
const DONE_WITHIN: Duration = Duration::from_secs(60);

/// It may hold what a person typed, so it has no `Debug`.
#[derive(Clone, PartialEq)]
pub enum Gesture {
    /// In the display's pixels.
    Move {
        x: i16,
        y: i16,
    },
    /// In fractions of the display, whose size can change.
    Aim {
        x: f64,
        y: f64,
    },
    Down(Button),
    Up(Button),
    /// In notches of a wheel, to the right and down.
    Scroll {
        dx: i32,
        dy: i32,
    },
    /// Keeps just these modifiers down.
    Hold(u8),
    Chord(Chord),
    Text(String),
    Rest(Duration),
    /// Lifts all that these hands hold down.
    LetGo,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error(
        "The person at this machine is using it, so the action stopped there. Wait a few \
         seconds, and look again."
    )]
    PersonActive,
    #[error("The person at this machine has stopped the agent. They resume it with {RESUME_KEYS}.")]
    Stopped,
    #[error("The display takes no input now. If that lasts, have the desktop restarted.")]
    Stuck,
    #[error("The display has gone. Look again.")]
    Lost,
    #[error("The display's keyboard lacks one of those characters, and has no spare key for it.")]
    NoSpareKey,
}

impl Fault {
    pub fn code(self) -> ToolCode {
        match self {
            Self::PersonActive => ToolCode::PersonActed,
            Self::Stopped => ToolCode::Stopped,
            Self::Stuck => ToolCode::Timeout,
            Self::Lost => ToolCode::Unavailable,
            Self::NoSpareKey => ToolCode::Failed,
        }
    }
}

impl From<ConnectionError> for Fault {
    fn from(_: ConnectionError) -> Self {
        Self::Lost
    }
}

impl From<ReplyError> for Fault {
    fn from(_: ReplyError) -> Self {
        Self::Lost
    }
}

type Job = Box<dyn FnOnce(&mut Worker) + Send>;

/// The thread ends with the last clone, or with the display.
#[derive(Clone)]
pub struct Hands {
    jobs: SyncSender<Job>,
    person_acted: watch::Receiver<Option<Instant>>,
}

impl Hands {
    /// For a display that nobody sits at. It blocks for a few round trips.
    pub fn start(connection: RustConnection, screen: usize) -> io::Result<Self> {
        Self::spawn(connection, screen, None)
    }

    /// For a display that somebody sits at, who comes first, and works the `switch`.
    pub fn beside_owner(
        connection: RustConnection,
        screen: usize,
        switch: Switch,
    ) -> io::Result<Self> {
        let owner = Owner::watch(&connection, screen, switch)?;
        Self::spawn(connection, screen, Some(owner))
    }

    fn spawn(connection: RustConnection, screen: usize, owner: Option<Owner>) -> io::Result<Self> {
        let ((jobs, queued), (acted, person_acted)) = (sync_channel(QUEUE), watch::channel(None));
        let worker = Worker::new(connection, screen, owner, acted)?;
        std::thread::Builder::new().name("hands".into()).spawn(move || worker.run(&queued))?;
        Ok(Self { jobs, person_acted })
    }

    /// The agent's input. It stops at the next key if the future is dropped, or the person at the
    /// machine acts. Nothing is left down.
    pub async fn act(&self, gestures: Vec<Gesture>) -> Result<(), Fault> {
        self.run(move |worker, is_given_up| {
            let done = worker.perform(&gestures, true, is_given_up);
            done.and(worker.let_go())
        })
        .await
    }

    /// Whether the agent may act now, for actions that are not input.
    pub async fn may_act(&self) -> Result<(), Fault> {
        self.run(|worker, _| worker.may_act()).await
    }

    /// When the person at the machine last used its mouse or keyboard.
    pub fn person_acted(&self) -> Option<Instant> {
        *self.person_acted.borrow()
    }

    /// Resolves once the thread has found the display gone.
    pub async fn lost(&self) {
        let mut alive = self.person_acted.clone();
        while alive.changed().await.is_ok() {}
    }

    /// `work` can ask whether its caller has stopped waiting.
    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Worker, &dyn Fn() -> bool) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let (done, outcome) = oneshot::channel();
        self.queue(Box::new(move |worker| {
            let outcome = work(worker, &|| done.is_closed());
            let _ = done.send(outcome);
        }))?;
        timeout(DONE_WITHIN, outcome).await.map_err(|_| Fault::Stuck)?.map_err(|_| Fault::Lost)?
    }

    fn queue(&self, job: Job) -> Result<(), Fault> {
        self.jobs.try_send(job).map_err(|error| match error {
            TrySendError::Full(_) => Fault::Stuck,
            TrySendError::Disconnected(_) => Fault::Lost,
        })
    }
}
