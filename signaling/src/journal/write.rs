//! Writes each agent's actions down in the order of their answers, and delays none of them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use deskside_protocol::AgentId;
use deskside_protocol::journal::Moment;
use deskside_protocol::tools::call::{Act, Frames, MAX_IMAGE_BYTES};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::app::App;
use crate::storage::{Deed, Framed, JournalBounds};

const FRAMES_WITHIN: Duration = Duration::from_secs(10);
/// Of one agent's actions, waiting to be written.
const MAX_WAITING: usize = 256;
/// As JSON. A larger action is kept without its arguments.
const MAX_ACT_BYTES: usize = 64 << 10;
const MAX_SUMMARY_CHARS: usize = 500;

/// An agent is here only while it has actions that wait, or that were lost.
#[derive(Default)]
pub struct Queues(Mutex<HashMap<AgentId, Queue>>);

#[derive(Default)]
struct Queue {
    /// Cancelled when the newest action, and so each before it, has been dealt with.
    last: Option<CancellationToken>,
    waiting: usize,
    /// Not yet noted in a row.
    lost: u32,
}

impl Queues {
    fn lock(&self) -> MutexGuard<'_, HashMap<AgentId, Queue>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for the actions that have been answered so far, and says whether all have their rows.
    pub async fn settle(&self, agent: AgentId) -> bool {
        let last = self.lock().get(&agent).and_then(|queue| queue.last.clone());
        if let Some(last) = last {
            last.cancelled().await;
        }
        self.lock().get(&agent).is_none_or(|queue| queue.lost == 0)
    }

    fn change<T>(&self, agent: AgentId, change: impl FnOnce(&mut Queue) -> T) -> T {
        let mut queues = self.lock();
        let queue = queues.entry(agent).or_default();
        let outcome = change(queue);
        if queue.waiting == 0 && queue.lost == 0 {
            queues.remove(&agent);
        }
        outcome
    }
}

/// An action that cannot be written is logged, and counted in the next row.
pub fn record(app: &Arc<App>, mut deed: Deed, frames: oneshot::Receiver<Frames>) {
    let (agent, done) = (deed.agent, CancellationToken::new());
    let place = app.journal.change(agent, |queue| {
        if queue.waiting >= MAX_WAITING {
            queue.lost = queue.lost.saturating_add(1);
            return None;
        }
        queue.waiting += 1;
        Some(queue.last.replace(done.clone()))
    });
    let Some(previous) = place else {
        tracing::error!(%agent, "the journal is too far behind, and has lost an action");
        return;
    };
    deed.act = bounded(deed.act);
    let shared = app.clone();
    app.tasks.spawn(async move {
        let (app, _done) = (shared, done.drop_guard());
        let frames = tokio::time::timeout(FRAMES_WITHIN, frames).await;
        let Frames { before, after } = frames.ok().and_then(Result::ok).unwrap_or_default();
        let mut framed = Framed { agent, id: Uuid::now_v7(), before: None, after: None };
        (framed.before, framed.after) = tokio::join!(
            keep(&app, framed.key(Moment::Before), before),
            keep(&app, framed.key(Moment::After), after),
        );
        if let Some(previous) = previous {
            previous.cancelled().await;
        }
        let lost = app.journal.change(agent, |queue| queue.lost);
        let written = app.store.append_journal(&deed, &framed, lost, JournalBounds::USUAL).await;
        app.journal.change(agent, |queue| {
            queue.waiting -= 1;
            queue.lost =
                if written.is_ok() { queue.lost - lost } else { queue.lost.saturating_add(1) };
        });
        if let Err(error) = written {
            tracing::error!(%agent, %error, "cannot write to the journal, and have lost an action");
            let _ = app.blobs.delete(Moment::ALL.map(|it| framed.key(it)).into()).await;
        }
    });
}

fn bounded(act: Act) -> Act {
    let summary: String = act.summary.chars().take(MAX_SUMMARY_CHARS).collect();
    let fits = |act: &Act| json!(act).to_string().len() <= MAX_ACT_BYTES;
    let mut act = Act { summary, ..act };
    if !fits(&act) {
        (act.arguments, act.redacted) = (Value::Null, true);
        if !fits(&act) {
            (act.url, act.target) = (None, None);
        }
    }
    act
}

/// Gives the hash of a frame that is now in the store.
async fn keep(app: &App, key: String, frame: Option<String>) -> Option<String> {
    let jpeg =
        STANDARD.decode(frame?).ok().filter(|it| (1..=MAX_IMAGE_BYTES).contains(&it.len()))?;
    let hash = super::hash(&jpeg);
    let stored = app.blobs.put(&key, jpeg.into()).await;
    stored
        .inspect_err(|error| tracing::error!(%error, "cannot store a frame of the journal"))
        .ok()?;
    Some(hash)
}
