//! Holds one grant: keeps the agent's gate closed, its commands frozen, and the person at the
//! wheel, even across a restart of the browser.

use std::time::Duration;

use deskside_protocol::channel::FromViewer;
use deskside_protocol::control::Grant;
use deskside_protocol::request::Actor;
use deskside_protocol::tools::Part;
use deskside_protocol::{AgentId, ReleaseReason, WhilePaused};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::Admitted;
use super::recorder::{Notes, Outlet, Recorder};
use crate::Config;
use crate::browser::{Browser, State};
use crate::drive::Drive;
use crate::metrics::{Counted, Metrics};
use crate::sandbox::{Crews, Presence};

/// Input that is still queued this long after the release is dropped, so as not to keep the agent
/// waiting.
const APPLY_WITHIN: Duration = Duration::from_secs(3);

pub struct Hold {
    pub grant: Grant,
    pub recorder: Recorder,
    browser: Browser,
    crews: Crews,
    finish: oneshot::Sender<ReleaseReason>,
    overdue: CancellationToken,
    driving: AbortOnDropHandle<()>,
    _counted: Counted,
}

impl Hold {
    /// Returns once the gate is closed and the commands have stopped.
    pub async fn start(
        grant: Grant,
        browser: Browser,
        config: &Config,
        inputs: mpsc::Receiver<Admitted>,
        outlet: &Outlet,
        metrics: &Metrics,
    ) -> Self {
        let (mode, crews) = (config.while_paused, config.sandbox.crews.clone());
        browser.paused.send_replace(Some(mode));
        if let Some(cdp) = browser.cdp() {
            cdp.close_gate(mode).await;
        }
        crews.set_frozen(grant.agent, true).await;
        let inputs = noticed(inputs, config.sandbox.presence.clone(), grant.agent);
        let ((finish, reason), overdue) = (oneshot::channel(), CancellationToken::new());
        let ending = Ending { reason, overdue: overdue.clone() };
        let recorder = Recorder::start(grant, browser.clone(), outlet);
        let notes = recorder.notes.clone();
        let kind = *browser.kind.borrow();
        let driving = match kind {
            #[cfg(target_os = "linux")]
            _ if kind.is_display() => {
                let frozen = crews.of(grant.agent).await.families();
                let driving =
                    super::desktop::drive(browser.clone(), frozen, inputs, metrics.clone());
                tokio::spawn(async move {
                    ending.overdue.run_until_cancelled(driving).await.unwrap_or(())
                })
            }
            _ => tokio::spawn(drive(browser.clone(), mode, inputs, ending, notes, metrics.clone())),
        };
        let (driving, _counted) = (AbortOnDropHandle::new(driving), Counted::new(&metrics.paused));
        Self { grant, recorder, browser, crews, finish, overdue, driving, _counted }
    }

    /// Lifts what the person still holds down. With `resume`, then thaws and opens the gate.
    pub async fn end(self, reason: ReleaseReason, resume: bool) {
        let _ = self.finish.send(reason);
        let mut driving = self.driving;
        if timeout(APPLY_WITHIN, &mut driving).await.is_err() {
            self.overdue.cancel();
            let _ = driving.await;
        }
        if resume {
            self.crews.set_frozen(self.grant.agent, false).await;
            self.browser.paused.send_replace(None);
            if let Some(cdp) = self.browser.cdp() {
                cdp.open_gate().await;
            }
        }
    }
}

/// The same input, each piece of which counts as the person acting.
fn noticed(
    mut inputs: mpsc::Receiver<Admitted>,
    presence: Presence,
    agent: AgentId,
) -> mpsc::Receiver<Admitted> {
    let (onward, noticed) = mpsc::channel(inputs.max_capacity());
    tokio::spawn(async move {
        while let Some(input) = inputs.recv().await {
            if !matches!(input.message, FromViewer::Sync) {
                presence.note(agent, Actor::Person, Part::Browser);
            }
            if onward.send(input).await.is_err() {
                return;
            }
        }
    });
    noticed
}

struct Ending {
    reason: oneshot::Receiver<ReleaseReason>,
    overdue: CancellationToken,
}

/// Finishing is never cut short, since it is what hides a lagging page from the agent.
async fn drive(
    mut browser: Browser,
    mode: WhilePaused,
    mut inputs: mpsc::Receiver<Admitted>,
    Ending { mut reason, overdue }: Ending,
    notes: Notes,
    metrics: Metrics,
) {
    loop {
        let state = browser.state.borrow_and_update().clone();
        if let State::Running(cdp) = state {
            let starting = async {
                cdp.close_gate(mode).await;
                Drive::start(cdp, &browser, notes.clone(), metrics.clone()).await
            };
            if let Some(Ok(mut drive)) = overdue.run_until_cancelled(starting).await {
                overdue.run_until_cancelled(drive.run(&mut inputs)).await;
                if inputs.is_closed() || overdue.is_cancelled() {
                    return drive.finish(reason.await.unwrap_or(ReleaseReason::SessionEnded)).await;
                }
            }
        }
        tokio::select! {
            // What was aimed at a browser that has gone must not land in the next.
            Ok(()) = browser.state.changed() => while inputs.try_recv().is_ok() {},
            _ = &mut reason => return,
        }
    }
}
