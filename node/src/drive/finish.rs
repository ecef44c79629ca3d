//! Leaves the browser as the agent should find it.

use std::time::Duration;

use deskside_protocol::ReleaseReason;
use deskside_protocol::input::Input;
use futures_util::future::{FutureExt, join_all};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::frames::call_script;
use super::{Drive, Outcome};

/// For each of the three steps, which together must end before the gate gives up on them.
const STEP: Duration = Duration::from_millis(800);
/// A page with a dialog open will not answer, however long it is given.
const STEP_WITH_DIALOG: Duration = Duration::from_millis(100);
/// How long the seat is kept for a page that has yet to take the script out.
const LINGER: Duration = Duration::from_secs(600);

impl Drive {
    /// Lifts every key and button. The gate opens when this returns, or after three seconds.
    pub async fn finish(self, reason: ReleaseReason) {
        let (finished, waiting) = oneshot::channel();
        tokio::spawn(self.wind_down(reason.is_automatic(), finished));
        let _ = waiting.await;
    }

    async fn wind_down(mut self, clears: bool, finished: oneshot::Sender<()>) {
        let step = if self.screen.dialog.borrow().is_some() { STEP_WITH_DIALOG } else { STEP };
        self.is_finishing = true;
        self.act(&Input::LetGo, None);
        let is_idle = |drive: &Self| drive.frames.targets.iter().all(|page| page.unanswered() == 0);
        self.work_until(step, is_idle).await;

        // A document's reply comes after all that it has reported, the last keystroke included.
        self.call_everywhere("answer", |_| Value::Null);
        self.settle(step).await;

        self.prompts.cancel(|_| true);
        self.call_everywhere("stop", |fields| json!(if clears { fields } else { Vec::new() }));
        self.cdp.tell(Some(&self.seat.session), "Fetch.disable", json!({}));
        for target in &self.frames.targets {
            // Should the seat linger, it must not touch what the agent does next.
            self.cdp.tell(Some(&target.session), "Fetch.disable", json!({}));
            self.cdp.tell(Some(&target.session), "Page.disable", json!({}));
        }
        self.settle(step).await;
        if self.pending.is_empty() {
            // Dropping the seat first puts its detachment ahead of the agent's commands.
            return drop(self);
        }
        let _ = finished.send(());
        self.settle(LINGER).await;
    }

    /// Makes one call to each document's script the only pending work. `argument` is given the
    /// document's credential fields.
    fn call_everywhere(&mut self, method: &str, argument: impl Fn(Vec<u32>) -> Value) {
        let mut replies = Vec::new();
        for target in &self.frames.targets {
            for (context, script) in &target.documents {
                let call = call_script(
                    *context,
                    method,
                    &argument(script.credentials.iter().copied().collect()),
                );
                replies.push(self.send(Some(&target.session), call));
            }
        }
        self.pending.clear();
        self.pending.push(join_all(replies).map(|_| Outcome::Nothing).boxed());
    }

    async fn settle(&mut self, patience: Duration) {
        self.work_until(patience, |drive| drive.pending.is_empty()).await;
        self.catch_up().await;
    }
}
