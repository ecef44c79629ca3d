//! Runs demonstrations' timers, and drafts Skills in the background.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use deskside_arbiter::teach::{Event, Outcome};
use deskside_protocol::OrgId;
use deskside_protocol::recording::Cost;
use deskside_protocol::teach::CutShort;
use jiff::Timestamp;
use tokio::sync::Semaphore;
use tokio::time::{interval, timeout};

use super::draft::by_rules;
use super::{announce, own_act};
use crate::app::App;
use crate::storage::{Attempt, StorageError, TeachError, Tried};

const LOOK_EVERY: Duration = Duration::from_secs(1);
const SWEEP_EVERY: Duration = Duration::from_secs(3600);
/// On one server.
const MAX_TRIES_AT_ONCE: usize = 4;
/// Beyond the model's time, before a claim lapses.
const CLAIM_MARGIN_MS: i64 = 30_000;

pub async fn run(app: &Arc<App>) -> Infallible {
    tokio::select! {
        never = follow_timers(app) => never,
        never = crate::replicas::on_one(app, || sweep(app)) => never,
    }
}

async fn follow_timers(app: &Arc<App>) -> Infallible {
    let mut changes = app.teach.changes.subscribe();
    let tries = Arc::new(Semaphore::new(MAX_TRIES_AT_ONCE));
    loop {
        if let Err(error) = run_timers(app, &tries).await
            && !error.is_away()
        {
            tracing::error!(%error, "cannot read which demonstrations are due");
        }
        let _ = timeout(LOOK_EVERY, changes.changed()).await;
    }
}

async fn run_timers(app: &Arc<App>, tries: &Arc<Semaphore>) -> Result<(), StorageError> {
    let complain = |id, error: TeachError| {
        tracing::error!(demonstration = %id, %error, "cannot advance a demonstration");
    };
    for (org, id) in app.store.stranded_demonstrations().await? {
        match app.store.advance(&own_act(org), id, Event::Stopped(CutShort::ControlEnded)).await {
            Ok(advanced) => announce(app, advanced).await,
            Err(error) => complain(id, error),
        }
    }
    // A model may be asked twice in one try.
    let claim_ms = 2000 * i64::from(app.limits.model_timeout_seconds) + CLAIM_MARGIN_MS;
    let has_room = tries.available_permits() > 0;
    for (org, id) in app.store.due_demonstrations(Timestamp::now(), has_room).await? {
        let slot = tries.clone().try_acquire_owned().ok();
        if has_room && slot.is_none() {
            break;
        }
        match app.store.run_timer(&own_act(org), id, claim_ms).await {
            Ok((_, Some(attempt))) => {
                let shared = app.clone();
                app.tasks.spawn(async move {
                    carry_out(&shared, org, attempt).await;
                    drop(slot);
                });
            }
            Ok((advanced, None)) => announce(app, advanced).await,
            // Another server has deleted it.
            Err(TeachError::Missing(_)) => {}
            Err(error) => complain(id, error),
        }
    }
    Ok(())
}

async fn carry_out(app: &App, org: OrgId, attempt: Attempt) {
    let demonstration = attempt.demonstration;
    let tried = match (by_rules(&attempt.intent, &attempt.steps), &app.model) {
        (None, _) => Tried { draft: Err(Outcome::Hopeless), cost: Cost::default() },
        (Some(draft), None) => Tried { draft: Ok(draft), cost: Cost::default() },
        (Some(draft), Some(model)) => tokio::select! {
            () = app.stop.cancelled() => {
                let cost = Cost { model: Some(model.name.clone()), ..Cost::default() };
                Tried { draft: Err(Outcome::Interrupted), cost }
            }
            (cost, better) = model.improve(&draft) => {
                let draft = better.map_err(|error| {
                    tracing::warn!(%demonstration, %error, "a try at a draft failed");
                    Outcome::Failed
                });
                Tried { draft, cost }
            }
        },
    };
    match app.store.end_attempt(&own_act(org), &attempt, tried).await {
        Ok(advanced) => announce(app, advanced).await,
        Err(error) => {
            tracing::error!(%demonstration, %error, "cannot store a draft; its claim will lapse");
        }
    }
}

async fn sweep(app: &App) -> Infallible {
    let mut ticks = interval(SWEEP_EVERY);
    loop {
        ticks.tick().await;
        let now = Timestamp::now();
        let swept = app.store.expire_captures(now).await.and(app.store.forget_decisions(now).await);
        if let Err(error) = swept {
            tracing::error!(%error, "cannot delete old steps and decisions");
        }
    }
}
