//! Decisions, and those on drafts in particular.

use deskside_arbiter::teach::Event;
use deskside_protocol::api::{List, Person};
use deskside_protocol::conversation::{Adopted, Decision, DecisionState, Subject};
use deskside_protocol::steps::Progress;
use deskside_protocol::{AuditKind, DecisionId, NodeId, OrgId};
use jiff::{SignedDuration, Timestamp};
use sqlx::any::AnyRow;
use sqlx::{Any, Executor};

use super::turn::Turn;
use super::{Advanced, Reader, Taught, TeachAct, TeachError, from_json, json};
use crate::storage::row::{Columns, text};
use crate::storage::{Paging, Result, Store};

/// After it was made, a decision is kept this long with its card. Its audit row stays.
const KEPT: SignedDuration = SignedDuration::from_hours(365 * 24);

impl Store {
    /// With the node that it is about.
    pub async fn decision(&self, org: OrgId, id: DecisionId) -> Result<Option<(Decision, NodeId)>> {
        select_one(org, id, &self.reader).await
    }

    /// Those that were put to this person, and the armings on the nodes that they may control.
    pub async fn decisions(
        &self,
        reader: Reader,
        state: Option<DecisionState>,
        paging: Paging<DecisionId>,
    ) -> Result<List<Decision>> {
        let rows = bound!(
            watched!(
                select_decisions!(
                    "CASE WHEN d.class IS NULL THEN d.user_id = $2
                        ELSE n.owner_id = $2 OR n.control_policy = 'members'
                            OR ($3 <> 'member' AND n.control_policy = 'admins') END
                     AND $4 IN ('', d.state) AND d.id < $5 AND"
                ),
                "ORDER BY d.id DESC LIMIT $6"
            ),
            reader.org.to_string(),
            reader.user.to_string(),
            reader.role.as_str(),
            state.map_or("", DecisionState::as_str),
            paging.before_id(),
            paging.fetch(),
        );
        let rows = rows.fetch_all(&self.reader).await?;
        Ok(paging.list(rows.iter().map(decision).collect::<Result<_>>()?, |decision| decision.id))
    }

    /// `None` if it was already decided that way.
    pub async fn decide(
        &self,
        act: &TeachAct,
        id: DecisionId,
        approve: bool,
    ) -> Taught<Option<Advanced>> {
        let (event, wanted) = match approve {
            true => (Event::Approve, DecisionState::Approved),
            false => (Event::Reject, DecisionState::Rejected),
        };
        let mut ledger = self.ledger(act.org).await?;
        let found = select_one(act.org, id, ledger.connection()).await?;
        let (Decision { state, subject, .. }, _) = found.ok_or(TeachError::Missing("decision"))?;
        match state {
            DecisionState::Pending => {}
            state if state == wanted => return Ok(None),
            state => return Err(TeachError::Decided(state)),
        }
        let Subject::AdoptSkill { demonstration_id, .. } = subject else {
            return Err(TeachError::Missing("draft"));
        };
        let mut turn = Turn::begin(ledger, act, demonstration_id).await?;
        turn.apply(event).await?;
        turn.commit().await.map(Some)
    }

    pub async fn forget_decisions(&self, now: Timestamp) -> Result<u64> {
        let cutoff = (now - KEPT).as_millisecond();
        let delete = bound!("DELETE FROM decisions WHERE decided_at <= $1", cutoff);
        Ok(delete.execute(&self.writer).await?.rows_affected())
    }
}

impl Turn {
    fn subject(&self, adopted: Option<Adopted>) -> Taught<String> {
        let (demonstration_id, intent) = (self.shown.id, self.shown.intent.clone());
        let draft = self.shown.draft.clone().ok_or(TeachError::Missing("draft"))?;
        let Progress { steps, secrets } = self.shown.progress;
        Ok(json(&Subject::AdoptSkill { demonstration_id, intent, draft, steps, secrets, adopted }))
    }

    pub async fn offer(&mut self) -> Taught<()> {
        let id = DecisionId::generate();
        bound!(
            "INSERT INTO decisions (id, organization_id, node_id, agent_id, user_id, state, subject,
                                    created_at, expires_at)
             VALUES ($1, $2, $3, $4, $5, 'pending', $6, $7, $8)",
            id.to_string(),
            self.act.org.to_string(),
            self.shown.node_id.to_string(),
            self.shown.agent_id.to_string(),
            self.asker.to_string(),
            self.subject(None)?,
            self.now(),
            self.lesson.due,
        )
        .execute(self.ledger.connection())
        .await?;
        self.shown.decision_id = Some(id);
        Ok(self.say(None, Some(id)).await?)
    }

    pub async fn close_decision(&mut self, state: DecisionState) -> Taught<()> {
        let mut detail = serde_json::json!({ "decision_id": self.shown.decision_id });
        let mut adopted = None;
        if state == DecisionState::Approved {
            let skill = adopted.insert(self.adopt().await?);
            detail["subject"] = skill.name.clone().into();
            self.audit(AuditKind::SkillAdopted, None, detail).await?;
        } else if state == DecisionState::Rejected {
            self.audit(AuditKind::SkillRejected, None, detail).await?;
        }
        bound!(
            "UPDATE decisions SET state = $2, subject = $3, decided_by = $4, decided_at = $5
             WHERE id = $1",
            text(self.shown.decision_id),
            state.as_str(),
            self.subject(adopted)?,
            text(self.act.by.as_ref().map(|person| person.id)),
            self.now(),
        )
        .execute(self.ledger.connection())
        .await?;
        Ok(())
    }
}

pub async fn select_one(
    org: OrgId,
    id: DecisionId,
    database: impl Executor<'_, Database = Any>,
) -> Result<Option<(Decision, NodeId)>> {
    let select = bound!(select_decisions!("d.id = $2"), org.to_string(), id.to_string());
    let row = select.fetch_optional(database).await?;
    row.map(|row| Ok((decision(&row)?, row.parse("node_id")?))).transpose()
}

pub fn decision(row: &AnyRow) -> Result<Decision> {
    let decider = row.maybe("decided_by")?.zip(row.maybe("decider_name")?);
    Ok(Decision {
        id: row.parse("id")?,
        agent_id: row.parse("agent_id")?,
        agent_name: row.parse("agent_name")?,
        state: row.parse("state")?,
        created_at: row.time("created_at")?,
        expires_at: row.time("expires_at")?,
        decided_by: decider.map(|(id, name)| Person { id, name }),
        decided_at: row.maybe_time("decided_at")?,
        subject: from_json(row, "subject")?,
    })
}
