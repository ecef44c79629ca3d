//! Decisions that let an agent do one class of destructive action on one node, for a time.

use deskside_protocol::conversation::{Decision, DecisionState, Subject};
use deskside_protocol::tools::Destructive;
use deskside_protocol::{AgentId, AuditKind, DecisionId, NodeId, OrgId};
use jiff::{SignedDuration, Timestamp};

use crate::storage::row::{Columns, rfc3339};
use crate::storage::teach::decisions::{decision, select_one};
use crate::storage::teach::json;
use crate::storage::{AgentAct, AuditEntry, Ledger, Result, Store};

/// How long a request waits for a person.
const WAITS: SignedDuration = SignedDuration::from_hours(1);
/// After a no, the agent cannot ask for that class again for this long.
const QUIET: SignedDuration = SignedDuration::from_mins(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Asked {
    /// Just now, or before.
    Pending,
    /// It was approved meanwhile.
    Armed,
    Declined,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ruling {
    Approve,
    Reject,
    Revoke,
}

/// The state that does not allow a ruling.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Refusal(pub DecisionState);

/// What is armed, and for whom.
type Key = (AgentId, NodeId, Destructive);

impl Store {
    pub async fn armed(
        &self,
        agent: AgentId,
        node: NodeId,
        now: Timestamp,
    ) -> Result<Vec<Destructive>> {
        let select = bound!(
            "SELECT class FROM decisions WHERE agent_id = $1 AND node_id = $2 AND armed_until > $3",
            agent.to_string(),
            node.to_string(),
            now.as_millisecond(),
        );
        select.fetch_all(&self.reader).await?.iter().map(|row| row.parse("class")).collect()
    }

    /// Those that are pending or armed: at most one for each class.
    pub async fn armings(
        &self,
        org: OrgId,
        agent: AgentId,
        node: NodeId,
        now: Timestamp,
    ) -> Result<Vec<Decision>> {
        let select = bound!(
            select_decisions!(
                "d.agent_id = $2 AND d.node_id = $3 AND d.class IS NOT NULL
                 AND (d.armed_until > $4 OR (d.state = 'pending' AND d.expires_at > $4))
                 ORDER BY d.id DESC"
            ),
            org.to_string(),
            agent.to_string(),
            node.to_string(),
            now.as_millisecond(),
        );
        select.fetch_all(&self.reader).await?.iter().map(decision).collect()
    }

    /// Opens a decision, unless one stands for that class.
    pub async fn ask_to_arm(
        &self,
        org: OrgId,
        key: Key,
        subject: &Subject,
        now: Timestamp,
    ) -> Result<Asked> {
        let mut ledger = self.ledger(org).await?;
        let asked = match standing(&mut ledger, key, now).await? {
            Some((_, asked)) => asked,
            None => open(&mut ledger, org, key, subject, now).await.map(|_| Asked::Pending)?,
        };
        ledger.commit().await.map(|()| asked)
    }

    /// Arms a class unasked, or approves the request that waits. One that is armed stays as it is.
    pub async fn arm(&self, act: &AgentAct, key: Key, subject: &Subject) -> Result<DecisionId> {
        let mut ledger = self.ledger(act.org).await?;
        let id = match standing(&mut ledger, key, act.at).await? {
            Some((id, Asked::Pending | Asked::Armed)) => id,
            _ => open(&mut ledger, act.org, key, subject, act.at).await?,
        };
        rule(ledger, act, id, Ruling::Approve).await.map(|_| id)
    }

    /// Ruling the same way again changes nothing, and never makes an arming last longer.
    pub async fn rule_on_arming(
        &self,
        act: &AgentAct,
        id: DecisionId,
        ruling: Ruling,
    ) -> Result<Result<(), Refusal>> {
        rule(self.ledger(act.org).await?, act, id, ruling).await
    }

    pub async fn expire_armings(&self, now: Timestamp) -> Result<()> {
        let update = "UPDATE decisions SET state = 'expired', decided_at = $1
                      WHERE class IS NOT NULL AND state = 'pending' AND expires_at <= $1";
        bound!(update, now.as_millisecond()).execute(&self.writer).await?;
        Ok(())
    }
}

async fn standing(
    ledger: &mut Ledger,
    (agent, node, class): Key,
    now: Timestamp,
) -> Result<Option<(DecisionId, Asked)>> {
    let select = bound!(
        "SELECT id, state FROM decisions WHERE agent_id = $1 AND node_id = $2 AND class = $3
            AND (armed_until > $4 OR (state = 'pending' AND expires_at > $4)
                 OR (state = 'rejected' AND decided_at > $5))
         ORDER BY id DESC LIMIT 1",
        agent.to_string(),
        node.to_string(),
        class.as_str(),
        now.as_millisecond(),
        (now - QUIET).as_millisecond(),
    );
    let Some(row) = select.fetch_optional(ledger.connection()).await? else { return Ok(None) };
    let asked = match row.parse("state")? {
        DecisionState::Pending => Asked::Pending,
        DecisionState::Approved => Asked::Armed,
        _ => Asked::Declined,
    };
    Ok(Some((row.parse("id")?, asked)))
}

async fn open(
    ledger: &mut Ledger,
    org: OrgId,
    (agent, node, class): Key,
    subject: &Subject,
    now: Timestamp,
) -> Result<DecisionId> {
    let id = DecisionId::generate();
    bound!(
        "INSERT INTO decisions (id, organization_id, node_id, agent_id, user_id, state, subject,
                                created_at, expires_at, class)
         VALUES ($1, $2, $3, $4, (SELECT owner_id FROM nodes WHERE id = $3), 'pending', $5,
                 $6, $7, $8)",
        id.to_string(),
        org.to_string(),
        node.to_string(),
        agent.to_string(),
        json(subject),
        now.as_millisecond(),
        (now + WAITS).as_millisecond(),
        class.as_str(),
    )
    .execute(ledger.connection())
    .await?;
    Ok(id)
}

async fn rule(
    mut ledger: Ledger,
    act: &AgentAct,
    id: DecisionId,
    ruling: Ruling,
) -> Result<Result<(), Refusal>> {
    use DecisionState::*;
    let found = select_one(act.org, id, ledger.connection()).await?;
    let Some((mut found, node)) = found else { return Ok(Err(Refusal(Expired))) };
    let Subject::Arm { class, seconds, armed_until, revoked, .. } = &mut found.subject else {
        return Ok(Err(Refusal(found.state)));
    };
    let is_past = |time: &str| time.parse().is_ok_and(|time: Timestamp| time <= act.at);
    let is_late = found.state == Pending && is_past(&found.expires_at);
    let is_armed = armed_until.as_deref().is_some_and(|until| !is_past(until));
    let (state, until, kind) = match (if is_late { Expired } else { found.state }, ruling) {
        (Pending, Ruling::Approve) => {
            let until = act.at + SignedDuration::from_secs((*seconds).into());
            (Approved, Some(until), AuditKind::ArmingApproved)
        }
        (Pending, Ruling::Reject) => (Rejected, None, AuditKind::ArmingRejected),
        (Approved, Ruling::Revoke) if is_armed => {
            (Approved, Some(act.at), AuditKind::ArmingRevoked)
        }
        (Approved, Ruling::Approve | Ruling::Revoke) | (Rejected, Ruling::Reject) => {
            return Ok(Ok(()));
        }
        (state, _) => return Ok(Err(Refusal(state))),
    };
    (*armed_until, *revoked) = (until.map(rfc3339), ruling == Ruling::Revoke);
    let detail = serde_json::json!({ "subject": class, "decision_id": id, "until": armed_until });
    bound!(
        "UPDATE decisions SET state = $2, subject = $3, armed_until = $4,
            decided_by = COALESCE(decided_by, $5), decided_at = COALESCE(decided_at, $6)
         WHERE id = $1",
        id.to_string(),
        state.as_str(),
        json(&found.subject),
        // A revocation holds on a server whose clock is behind too.
        until.filter(|_| ruling == Ruling::Approve).map_or(0, Timestamp::as_millisecond),
        act.by.id.to_string(),
        act.at.as_millisecond(),
    )
    .execute(ledger.connection())
    .await?;
    ledger.append(AuditEntry { detail: Some(detail), ..act.entry(kind, Some(node)) }).await?;
    ledger.commit().await.map(Ok)
}
