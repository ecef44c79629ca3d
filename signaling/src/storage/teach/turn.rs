//! One change to a demonstration: its rules say what follows, and all of it is one transaction.

use deskside_arbiter::teach::{Effect, Event, Lesson, Steps};
use deskside_protocol::conversation::MessageBody;
use deskside_protocol::steps::TeachOrder;
use deskside_protocol::teach::Demonstration;
use deskside_protocol::{AuditId, AuditKind, DemonstrationId, NodeId, RunId, RunState, UserId};
use serde_json::{Value, json};
use sqlx::Row;
use sqlx::any::AnyRow;

use super::demonstrations::{demonstration, select_one};
use super::{Taught, TeachAct, TeachError, flag, number};
use crate::storage::row::{Columns, text};
use crate::storage::{AuditEntry, Ledger, Result, Store};

const STEPS_STATES: [(Steps, &str); 4] = [
    (Steps::Awaited, "awaited"),
    (Steps::Lost, "lost"),
    (Steps::Kept, "kept"),
    (Steps::Erased, "erased"),
];

/// A change that the demonstration's desk should hear of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Advanced {
    pub id: DemonstrationId,
    pub node: NodeId,
    pub order: Option<TeachOrder>,
}

pub(super) struct Turn {
    pub ledger: Ledger,
    pub act: TeachAct,
    /// As it is to be written. It has no steps.
    pub shown: Demonstration,
    pub lesson: Lesson,
    pub epoch: i64,
    pub asker: UserId,
    /// The claimed try, and when it began.
    pub attempt: Option<(RunId, i64)>,
    order: Option<TeachOrder>,
}

impl Store {
    pub(super) async fn turn(&self, act: &TeachAct, id: DemonstrationId) -> Taught<Turn> {
        Turn::begin(self.ledger(act.org).await?, act, id).await
    }

    /// For an order, or for word that recording has stopped.
    pub async fn advance(
        &self,
        act: &TeachAct,
        id: DemonstrationId,
        event: Event,
    ) -> Taught<Advanced> {
        let mut turn = self.turn(act, id).await?;
        turn.apply(event).await?;
        turn.commit().await
    }
}

impl Turn {
    pub async fn begin(mut ledger: Ledger, act: &TeachAct, id: DemonstrationId) -> Taught<Self> {
        let row = select_one(act.org, id, ledger.connection()).await?;
        let row = row.ok_or(TeachError::Missing("demonstration"))?;
        Ok(Self {
            ledger,
            act: act.clone(),
            shown: demonstration(&row)?,
            lesson: lesson(&row)?,
            epoch: row.try_get("epoch")?,
            asker: row.parse("asker_id")?,
            attempt: row.maybe("try_id")?.zip(row.try_get("tried_at")?),
            order: None,
        })
    }

    /// Carries out the effects, and gives them. [`Effect::Keep`] is left to the caller.
    pub async fn apply(&mut self, event: Event) -> Taught<Vec<Effect>> {
        let (before, id) = (self.lesson, self.shown.id);
        let effects = self.lesson.handle(event, self.now())?;
        let has_moved = (before.state, before.steps) != (self.lesson.state, self.lesson.steps);
        if has_moved || effects.contains(&Effect::Delete) {
            bound!("UPDATE messages SET settled = 1 WHERE demonstration_id = $1", id.to_string())
                .execute(self.ledger.connection())
                .await?;
        }
        for &effect in &effects {
            self.carry_out(effect).await?;
        }
        Ok(effects)
    }

    async fn carry_out(&mut self, effect: Effect) -> Taught<()> {
        let (demonstration_id, intent) = (self.shown.id, self.shown.intent.clone());
        let (id, settled) = (demonstration_id.to_string(), false);
        match effect {
            Effect::Tell(order) => self.order = Some(order),
            Effect::Finished(reason) => {
                self.audit(AuditKind::DemonstrationFinished, Some(reason), json!({})).await?;
            }
            Effect::Keep => {}
            Effect::Erase => {
                (self.shown.progress, self.shown.omitted, self.shown.draft) = Default::default();
                let delete = bound!("DELETE FROM captures WHERE demonstration_id = $1", id);
                delete.execute(self.ledger.connection()).await?;
            }
            Effect::SayCutShort => {
                let steps = self.shown.progress.steps;
                let body = MessageBody::CutShort { demonstration_id, intent, steps, settled };
                self.say(Some(body), None).await?;
            }
            Effect::SayFailed => {
                let body = MessageBody::DraftFailed { demonstration_id, intent, settled };
                self.say(Some(body), None).await?;
            }
            Effect::Try => self.attempt = Some((RunId::generate(), self.now())),
            Effect::Abandon => {
                if let Some((run, started)) = self.attempt {
                    self.write_run(run, started, RunState::Expired, None).await?;
                }
            }
            Effect::Offer => self.offer().await?,
            Effect::Close(state) => self.close_decision(state).await?,
            Effect::Delete => {
                let delete = bound!("DELETE FROM demonstrations WHERE id = $1", id);
                delete.execute(self.ledger.connection()).await?;
            }
        }
        Ok(())
    }

    pub fn now(&self) -> i64 {
        self.act.at.as_millisecond()
    }

    /// `detail` must hold nothing of the steps.
    pub async fn audit(
        &mut self,
        kind: AuditKind,
        reason: Option<&'static str>,
        mut detail: Value,
    ) -> Result<()> {
        let shown = &self.shown;
        detail["demonstration_id"] = json!(shown.id);
        let entry = AuditEntry {
            id: AuditId::generate(),
            kind,
            at: self.act.at,
            actor: Some(self.act.by.as_ref().unwrap_or(&shown.person).clone()),
            node: Some(shown.node_id),
            agent: Some(shown.agent_id),
            session: Some(shown.session_id),
            reason,
            detail: Some(detail),
        };
        self.ledger.append(entry).await
    }

    pub async fn commit(mut self) -> Taught<Advanced> {
        let (shown, lesson) = (&self.shown, &self.lesson);
        let attempt = self.attempt.filter(|_| lesson.trying);
        let steps_state = STEPS_STATES.iter().find(|(steps, _)| *steps == lesson.steps);
        bound!(
            "UPDATE demonstrations SET state = $2, paused = $3, stopped = $4, steps_state = $5,
                failures = $6, due_at = $7, try_id = $8, tried_at = $9, duration_ms = $10,
                step_count = $11, secret_count = $12, omitted = $13, draft = $14,
                decision_id = $15, skill_id = $16, run_id = $17, asker_id = $18
             WHERE id = $1",
            shown.id.to_string(),
            lesson.state.as_str(),
            i64::from(lesson.paused),
            text(lesson.stopped),
            steps_state.map(|(_, name)| *name),
            i64::from(lesson.failures),
            lesson.due,
            text(attempt.map(|(run, _)| run)),
            attempt.map(|(_, started)| started),
            i64::from(shown.duration_ms),
            i64::from(shown.progress.steps),
            i64::from(shown.progress.secrets),
            super::json(&shown.omitted),
            shown.draft.as_ref().map(super::json),
            text(shown.decision_id),
            text(shown.skill_id),
            text(shown.run_id),
            self.asker.to_string(),
        )
        .execute(self.ledger.connection())
        .await?;
        self.ledger.commit().await?;
        Ok(Advanced { id: shown.id, node: shown.node_id, order: self.order })
    }
}

pub(super) fn lesson(row: &AnyRow) -> Result<Lesson> {
    let name: String = row.try_get("steps_state")?;
    let steps = STEPS_STATES.iter().find(|(_, known)| *known == name);
    Ok(Lesson {
        state: row.parse("state")?,
        paused: flag(row, "paused")?,
        stopped: row.maybe("stopped")?,
        steps: steps.ok_or_else(|| sqlx::Error::Decode("steps_state is unknown".into()))?.0,
        failures: number(row, "failures")?,
        trying: row.maybe::<RunId>("try_id")?.is_some(),
        due: row.try_get("due_at")?,
    })
}
