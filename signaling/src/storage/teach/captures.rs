//! The steps and thumbnails that nodes send.

use deskside_arbiter::teach::{Effect, Event, Refusal};
use deskside_protocol::control::Epoch;
use deskside_protocol::steps::{Capture, MAX_STEPS, MAX_THUMBNAILS, Progress, Step};
use deskside_protocol::teach::CutShort;
use deskside_protocol::{DemonstrationId, NodeId, SessionId};
use jiff::Timestamp;
use sqlx::{Any, AnyConnection, Executor, Row};
use uuid::Uuid;

use super::turn::Turn;
use super::{Advanced, NewLesson, Taught, TeachAct, TeachError, from_json, json, number};
use crate::storage::row::{Columns, text};
use crate::storage::{Result, Store};

/// A capture's row.
struct Kept<'a> {
    session: SessionId,
    epoch: i64,
    demonstration: Option<DemonstrationId>,
    steps: &'a [Step],
    duration_ms: u32,
}

impl Store {
    /// `thumbnails` are those of the steps that have one, in order. A capture that is already
    /// there, or no longer wanted, is dropped. Only a demonstration's gives a change.
    pub async fn keep_capture(
        &self,
        act: &TeachAct,
        node: NodeId,
        capture: &Capture,
        thumbnails: Vec<Vec<u8>>,
    ) -> Taught<Option<Advanced>> {
        let Capture { grant, demonstration, ref steps, duration_ms } = *capture;
        let epoch = i64::try_from(grant.epoch.0).unwrap_or(-1);
        let span = bound!(
            "SELECT session_id FROM spans WHERE node_id = $1 AND epoch = $2 AND agent_id = $3",
            node.to_string(),
            epoch,
            grant.agent.to_string(),
        );
        let span = span.fetch_optional(&self.reader).await?;
        let session = span.ok_or(TeachError::Missing("grant"))?.parse("session_id")?;
        let kept = Kept { session, epoch, demonstration, steps, duration_ms };
        let Some(id) = demonstration else {
            if !steps.is_empty() {
                let mut tx = self.writer.begin().await?;
                kept.insert(&mut tx, thumbnails, act.at).await?;
                tx.commit().await?;
            }
            return Ok(None);
        };
        let turn = match self.turn(act, id).await {
            Err(TeachError::Missing(_)) => return Ok(None),
            turn => turn?,
        };
        if (turn.shown.node_id, turn.epoch) != (node, epoch) {
            return Err(TeachError::Missing("grant"));
        }
        turn.receive(kept, thumbnails).await
    }

    /// Makes a demonstration of the steps of a session's take-overs, as many as one may have.
    pub async fn demonstrate_again(&self, act: &TeachAct, new: NewLesson) -> Taught<Advanced> {
        let session = new.session;
        let mut turn = self.first_turn(act, new, Epoch(0), "captured").await?;
        let (mut steps, mut thumbnails, mut duration_ms) = (Vec::new(), Vec::new(), 0u32);
        let mut epoch = 0i64;
        loop {
            let next = bound!(
                "SELECT * FROM captures
                 WHERE session_id = $1 AND demonstration_id IS NULL AND epoch > $2
                 ORDER BY epoch LIMIT 1",
                session.to_string(),
                epoch,
            );
            let Some(row) = next.fetch_optional(turn.ledger.connection()).await? else { break };
            let held = from_json::<Vec<Step>>(&row, "steps")?;
            // The node kept no more, whatever else was done.
            if held.len() >= MAX_STEPS {
                turn.lesson.stopped = Some(CutShort::Limit);
            }
            for (position, mut step) in (0i64..).zip(held) {
                if steps.len() == MAX_STEPS {
                    turn.lesson.stopped = Some(CutShort::Limit);
                    break;
                }
                step.at_ms = step.at_ms.saturating_add(duration_ms);
                step.thumbnail &= thumbnails.len() < MAX_THUMBNAILS;
                if step.thumbnail {
                    let select = "SELECT jpeg FROM thumbnails WHERE capture_id = $1 AND step = $2";
                    let select = bound!(select, row.try_get::<String, _>("id")?, position);
                    thumbnails.push(select.fetch_one(turn.ledger.connection()).await?.try_get(0)?);
                }
                steps.push(step);
            }
            duration_ms = duration_ms.saturating_add(number(&row, "duration_ms")?);
            epoch = row.try_get("epoch")?;
            if turn.lesson.stopped.is_some() {
                break;
            }
        }
        if steps.is_empty() {
            return Err(Refusal::NoSteps.into());
        }
        let demonstration = Some(turn.shown.id);
        let kept = Kept { session, epoch: 0, demonstration, steps: &steps, duration_ms };
        turn.receive(kept, thumbnails).await?.ok_or(Refusal::NoSteps.into())
    }

    /// How many its take-overs have left, outside demonstrations.
    pub async fn steps_of_session(&self, session: SessionId) -> Result<u32> {
        let select = bound!(
            "SELECT CAST(COALESCE(SUM(step_count), 0) AS BIGINT) AS steps FROM captures
             WHERE session_id = $1 AND demonstration_id IS NULL",
            session.to_string(),
        );
        number(&select.fetch_one(&self.reader).await?, "steps")
    }

    pub async fn thumbnail(&self, id: DemonstrationId, step: u32) -> Result<Option<Vec<u8>>> {
        let select = bound!(
            "SELECT t.jpeg FROM thumbnails t JOIN captures c ON c.id = t.capture_id
             WHERE c.demonstration_id = $1 AND t.step = $2",
            id.to_string(),
            i64::from(step),
        );
        Ok(select.fetch_optional(&self.reader).await?.map(|row| row.try_get(0)).transpose()?)
    }

    /// Deletes the steps of take-overs that are older than their node keeps recordings.
    pub async fn expire_captures(&self, now: Timestamp) -> Result<u64> {
        let delete = bound!(
            "DELETE FROM captures WHERE demonstration_id IS NULL AND created_at <= $1 - 86400000 *
                (SELECT retention_days FROM nodes WHERE nodes.id = captures.node_id)",
            now.as_millisecond(),
        );
        Ok(delete.execute(&self.writer).await?.rows_affected())
    }
}

impl Turn {
    /// `None` if the steps are not wanted.
    async fn receive(
        mut self,
        kept: Kept<'_>,
        thumbnails: Vec<Vec<u8>>,
    ) -> Taught<Option<Advanced>> {
        let (count, duration_ms) = (kept.steps.len(), kept.duration_ms);
        let secrets = kept.steps.iter().filter(|step| step.redacted.is_some()).count() as u32;
        self.shown.progress = Progress { steps: count as u32, secrets };
        self.shown.duration_ms = duration_ms;
        if !self.apply(Event::Steps { count, duration_ms }).await?.contains(&Effect::Keep) {
            return Ok(None);
        }
        kept.insert(self.ledger.connection(), thumbnails, self.act.at).await?;
        self.commit().await.map(Some)
    }
}

impl Kept<'_> {
    async fn insert(
        &self,
        database: &mut AnyConnection,
        thumbnails: Vec<Vec<u8>>,
        at: Timestamp,
    ) -> Result<()> {
        let id = Uuid::now_v7().to_string();
        let insert = bound!(
            "INSERT INTO captures (id, organization_id, node_id, epoch, session_id,
                                   demonstration_id, step_count, duration_ms, created_at, steps)
             SELECT $2, organization_id, node_id, $3, id, $4, $5, $6, $7, $8
             FROM sessions WHERE id = $1 ON CONFLICT DO NOTHING",
            self.session.to_string(),
            id.clone(),
            self.epoch,
            text(self.demonstration),
            self.steps.len() as i64,
            i64::from(self.duration_ms),
            at.as_millisecond(),
            json(&self.steps),
        );
        if insert.execute(&mut *database).await?.rows_affected() == 0 {
            return Ok(());
        }
        let pictured = (0i64..).zip(self.steps).filter(|(_, step)| step.thumbnail);
        let positions: Vec<_> = pictured.map(|(position, _)| position).collect();
        for (position, jpeg) in positions.into_iter().zip(thumbnails) {
            let insert = "INSERT INTO thumbnails (capture_id, step, jpeg) VALUES ($1, $2, $3)";
            bound!(insert, id.clone(), position, jpeg).execute(&mut *database).await?;
        }
        Ok(())
    }
}

pub(super) async fn steps_of(
    id: DemonstrationId,
    database: impl Executor<'_, Database = Any>,
) -> Result<Vec<Step>> {
    let select = bound!("SELECT steps FROM captures WHERE demonstration_id = $1", id.to_string());
    select.fetch_optional(database).await?.map_or(Ok(Vec::new()), |row| from_json(&row, "steps"))
}
