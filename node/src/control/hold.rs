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
use tokio_util::task::AbortOnDropHandle;

use super::Admitted;
use super::recorder::{Notes, Outlet, Recorder};
use crate::Config;
use crate::browser::{Browser, State};
use crate::drive::Drive;
use crate::metrics::{Counted, Metrics};
use crate::sandbox::{Crews, Presence};

/// A page that hangs must not keep the agent waiting.
const FINISH_WITHIN: Duration = Duration::from_secs(3);

pub struct Hold {
    pub grant: Grant,
    pub recorder: Recorder,
    browser: Browser,
    crews: Crews,
    finish: oneshot::Sender<ReleaseReason>,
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
        let (finish, finishing) = oneshot::channel();
        let recorder = Recorder::start(grant, browser.clone(), outlet);
        let notes = recorder.notes.clone();
        let kind = *browser.kind.borrow();
        let driving = match kind {
            #[cfg(target_os = "linux")]
            _ if kind.is_display() => {
                let frozen = crews.of(grant.agent).await.families();
                tokio::spawn(super::desktop::drive(
                    browser.clone(),
                    frozen,
                    inputs,
                    metrics.clone(),
                ))
            }
            _ => tokio::spawn(drive(
                browser.clone(),
                mode,
                inputs,
                finishing,
                notes,
                metrics.clone(),
            )),
        };
        let (driving, _counted) = (AbortOnDropHandle::new(driving), Counted::new(&metrics.paused));
        Self { grant, recorder, browser, crews, finish, driving, _counted }
    }

    /// Lifts what the person still holds down. With `resume`, then thaws and opens the gate.
    pub async fn end(self, reason: ReleaseReason, resume: bool) {
        let _ = self.finish.send(reason);
        let mut driving = self.driving;
        if timeout(FINISH_WITHIN, &mut driving).await.is_err() {
            driving.abort();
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

async fn drive(
    mut browser: Browser,
    mode: WhilePaused,
    mut inputs: mpsc::Receiver<Admitted>,
    mut finishing: oneshot::Receiver<ReleaseReason>,
    notes: Notes,
    metrics: Metrics,
) {
    loop {
        let state = browser.state.borrow_and_update().clone();
        if let State::Running(cdp) = state {
            cdp.close_gate(mode).await;
            if let Ok(mut drive) = Drive::start(cdp, &browser, notes.clone(), metrics.clone()).await
            {
                drive.run(&mut inputs).await;
                if inputs.is_closed() {
                    let reason = finishing.await.unwrap_or(ReleaseReason::SessionEnded);
                    return drive.finish(reason).await;
                }
            }
        }
        tokio::select! {
            // What was aimed at a browser that has gone must not land in the next.
            Ok(()) = browser.state.changed() => while inputs.try_recv().is_ok() {},
            _ = &mut finishing => return,
        }
    }
}
