//! Starting demonstrations, and reading them.

use deskside_protocol::api::{List, Person};
use deskside_protocol::control::Epoch;
use deskside_protocol::steps::Progress;
use deskside_protocol::teach::{Demonstration, Teaching};
use deskside_protocol::{AgentId, AuditKind, DemonstrationId, OrgId, SessionId};
use jiff::Timestamp;
use sqlx::any::AnyRow;
use sqlx::{Any, Executor, Row};

use super::captures::steps_of;
use super::turn::{Turn, lesson};
use super::{Reader, Taught, TeachAct, TeachError, flag, from_json, number};
use crate::storage::row::{Columns, rfc3339, text};
use crate::storage::{Paging, Result, Store};

/// In an organization, counting those that are not adopted and whose steps are not erased. As
/// many erased ones are kept.
pub const MAX_DEMONSTRATIONS: i64 = 500;

macro_rules! select_demonstrations {
    ($rest:literal) => {
        concat!(
            "SELECT d.*, a.name AS agent_name, n.name AS node_name, u.name AS user_name
             FROM demonstrations d JOIN agents a ON a.id = d.agent_id
             JOIN nodes n ON n.id = d.node_id JOIN users u ON u.id = d.user_id
             WHERE d.organization_id = $1 AND ",
            $rest
        )
    };
}

#[derive(Debug, Clone)]
pub struct NewLesson {
    pub session: SessionId,
    pub intent: String,
}

impl Store {
    /// It exists only together with its audit row.
    pub async fn start_demonstration(
        &self,
        act: &TeachAct,
        new: NewLesson,
        epoch: Epoch,
    ) -> Taught<DemonstrationId> {
        let mut turn = self.first_turn(act, new, epoch, "recording").await?;
        turn.audit(AuditKind::DemonstrationStarted, None, serde_json::json!({})).await?;
        Ok(turn.commit().await?.id)
    }

    pub(super) async fn first_turn(
        &self,
        act: &TeachAct,
        new: NewLesson,
        epoch: Epoch,
        state: &'static str,
    ) -> Taught<Turn> {
        let (mut ledger, id) = (self.ledger(act.org).await?, DemonstrationId::generate());
        let count = bound!(
            "SELECT COUNT(*) FROM demonstrations
             WHERE organization_id = $1 AND state <> 'adopted' AND steps_state <> 'erased'",
            act.org.to_string(),
        );
        if count.fetch_one(ledger.connection()).await?.try_get::<i64, _>(0)? >= MAX_DEMONSTRATIONS {
            return Err(TeachError::TooManyDemonstrations);
        }
        bound!(
            "DELETE FROM demonstrations
             WHERE organization_id = $1 AND steps_state = 'erased' AND id <= (
                SELECT id FROM demonstrations WHERE organization_id = $1 AND steps_state = 'erased'
                ORDER BY id DESC LIMIT 1 OFFSET $2)",
            act.org.to_string(),
            MAX_DEMONSTRATIONS - 1,
        )
        .execute(ledger.connection())
        .await?;
        bound!(
            "INSERT INTO demonstrations (id, organization_id, node_id, agent_id, session_id, epoch,
                                         user_id, asker_id, intent, started_at, state)
             SELECT $3, organization_id, node_id, agent_id, id, $4, user_id, user_id, $5, $6, $7
             FROM sessions WHERE organization_id = $1 AND id = $2",
            act.org.to_string(),
            new.session.to_string(),
            id.to_string(),
            epoch.0 as i64,
            new.intent,
            act.at.as_millisecond(),
            state,
        )
        .execute(ledger.connection())
        .await?;
        let mut turn = Turn::begin(ledger, act, id).await?;
        turn.asker = act.by.as_ref().map_or(turn.asker, |person| person.id);
        Ok(turn)
    }

    /// Without its steps.
    pub async fn demonstration(
        &self,
        org: OrgId,
        id: DemonstrationId,
    ) -> Result<Option<Demonstration>> {
        select_one(org, id, &self.reader).await?.as_ref().map(demonstration).transpose()
    }

    pub async fn with_steps(&self, shown: Demonstration) -> Result<Demonstration> {
        Ok(Demonstration { steps: steps_of(shown.id, &self.reader).await?, ..shown })
    }

    pub async fn teaching(&self, org: OrgId, id: DemonstrationId) -> Result<Option<Teaching>> {
        let Some(row) = select_one(org, id, &self.reader).await? else { return Ok(None) };
        let Demonstration { intent, state, cut_short, progress, .. } = demonstration(&row)?;
        Ok(Some(Teaching { id, intent, state, paused: flag(&row, "paused")?, cut_short, progress }))
    }

    pub async fn demonstrations(
        &self,
        reader: Reader,
        agent: Option<AgentId>,
        paging: Paging<DemonstrationId>,
    ) -> Result<List<Demonstration>> {
        let rows = bound!(
            watched!(
                select_demonstrations!("$6 IN ('', d.agent_id) AND d.id < $4 AND"),
                "ORDER BY d.id DESC LIMIT $5"
            ),
            reader.org.to_string(),
            reader.user.to_string(),
            reader.role.as_str(),
            paging.before_id(),
            paging.fetch(),
            text(agent).unwrap_or_default(),
        );
        let rows = rows.fetch_all(&self.reader).await?;
        Ok(paging.list(rows.iter().map(demonstration).collect::<Result<_>>()?, |shown| shown.id))
    }

    /// Those still recording whose control has ended, as a restart leaves them.
    pub async fn stranded_demonstrations(&self) -> Result<Vec<(OrgId, DemonstrationId)>> {
        let rows = bound!(
            "SELECT d.organization_id, d.id FROM demonstrations d
             JOIN spans s ON s.node_id = d.node_id AND s.epoch = d.epoch
             WHERE d.state = 'recording' AND s.ended_at IS NOT NULL"
        );
        let rows = rows.fetch_all(&self.reader).await?;
        rows.iter().map(|row| Ok((row.parse("organization_id")?, row.parse("id")?))).collect()
    }
}

pub(super) async fn select_one(
    org: OrgId,
    id: DemonstrationId,
    database: impl Executor<'_, Database = Any>,
) -> Result<Option<AnyRow>> {
    let select = bound!(select_demonstrations!("d.id = $2"), org.to_string(), id.to_string());
    Ok(select.fetch_optional(database).await?)
}

pub(super) fn demonstration(row: &AnyRow) -> Result<Demonstration> {
    let lesson = lesson(row)?;
    let deleted_at = lesson.deleted_at().and_then(|at| Timestamp::from_millisecond(at).ok());
    Ok(Demonstration {
        id: row.parse("id")?,
        agent_id: row.parse("agent_id")?,
        agent_name: row.parse("agent_name")?,
        node_id: row.parse("node_id")?,
        node_name: row.parse("node_name")?,
        session_id: row.parse("session_id")?,
        person: Person { id: row.parse("user_id")?, name: row.parse("user_name")? },
        intent: row.parse("intent")?,
        state: lesson.state,
        cut_short: lesson.cut_short(),
        started_at: row.time("started_at")?,
        duration_ms: number(row, "duration_ms")?,
        progress: Progress {
            steps: number(row, "step_count")?,
            secrets: number(row, "secret_count")?,
        },
        steps: Vec::new(),
        omitted: from_json(row, "omitted")?,
        draft: from_json(row, "draft")?,
        decision_id: row.maybe("decision_id")?,
        skill_id: row.maybe("skill_id")?,
        run_id: row.maybe("run_id")?,
        expires_at: deleted_at.map(rfc3339),
    })
}
