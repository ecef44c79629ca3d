//! Spans of control. Each grant and release is written together with its audit row.

use deskside_protocol::api::{ControlSpan, Person, Session};
use deskside_protocol::control::Epoch;
use deskside_protocol::{AgentId, AuditId, AuditKind, NodeId, OrgId, Policy, ProblemCode};
use deskside_protocol::{ReleaseReason, Scope, SessionId};
use jiff::Timestamp;
use serde_json::{Value, json};
use sqlx::any::AnyRow;
use sqlx::{Row, query};

use super::row::{Columns, text};
use super::{AuditEntry, Ledger, Result, Store};

/// How many of its spans a session is read with.
const SPANS_READ: i64 = 100;

/// Who has, or wants, control of what.
#[derive(Debug, Clone)]
pub struct Claim {
    pub org: OrgId,
    pub node: NodeId,
    pub agent: AgentId,
    pub session: SessionId,
    pub person: Person,
    pub scope: Scope,
}

impl Claim {
    fn entry(
        self,
        kind: AuditKind,
        reason: Option<&'static str>,
        detail: Option<Value>,
        at: Timestamp,
    ) -> AuditEntry {
        AuditEntry {
            id: AuditId::generate(),
            kind,
            at,
            actor: Some(self.person),
            node: Some(self.node),
            agent: Some(self.agent),
            session: Some(self.session),
            reason,
            detail,
        }
    }
}

/// The end of the open span that has this agent in its scope, if its epoch is `from` or later.
#[derive(Debug, Clone, Copy)]
pub struct Release {
    pub org: OrgId,
    pub node: NodeId,
    pub agent: AgentId,
    pub from: Epoch,
    pub reason: ReleaseReason,
    pub at: Timestamp,
}

impl Store {
    /// Opens a span with the node's next epoch, and ends the one that it `replaces` as handed over.
    /// It fails, and writes nothing, if there is any other open span in its scope.
    pub async fn grant_control(
        &self,
        claim: Claim,
        replaces: Option<Epoch>,
        at: Timestamp,
    ) -> Result<Epoch> {
        let Claim { org, node, agent, scope, .. } = claim;
        let mut ledger = self.ledger(org).await?;
        self.require_home(&mut ledger, node).await?;
        if let Some(from) = replaces {
            let reason = ReleaseReason::HandedOver;
            end_span(&mut ledger, Release { org, node, agent, from, reason, at }).await?;
        }
        let next = query(
            "UPDATE nodes SET last_epoch = last_epoch + 1 WHERE id = $1 RETURNING last_epoch",
        );
        let next = next.bind(node.to_string()).fetch_one(ledger.connection()).await?;
        let epoch: i64 = next.try_get(0)?;
        query(
            "INSERT INTO spans
                (organization_id, node_id, epoch, session_id, user_id, agent_id, started_at, scope)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
        )
        .bind(org.to_string())
        .bind(node.to_string())
        .bind(epoch)
        .bind(claim.session.to_string())
        .bind(claim.person.id.to_string())
        .bind(agent.to_string())
        .bind(at.as_millisecond())
        .bind(scope.as_str())
        .execute(ledger.connection())
        .await?;
        let detail = Some(json!({ "epoch": epoch }));
        ledger.append(claim.entry(AuditKind::ControlGranted, None, detail, at)).await?;
        ledger.commit().await?;
        Ok(Epoch(epoch as u64))
    }

    /// Does nothing if there is no such open span, so it can be repeated.
    pub async fn release_control(&self, release: Release) -> Result<()> {
        let mut ledger = self.ledger(release.org).await?;
        // The node's next home ends what this one left, and its own spans are not this one's to end.
        if self.is_home(&mut ledger, release.node).await? {
            end_span(&mut ledger, release).await?;
        }
        ledger.commit().await
    }

    /// Ends the spans that a crash left open, and says how many there were.
    pub async fn release_all_control(&self, reason: ReleaseReason, at: Timestamp) -> Result<usize> {
        self.release_control_on(None, reason, at).await
    }

    /// With no node, on all.
    pub async fn release_control_on(
        &self,
        node: Option<NodeId>,
        reason: ReleaseReason,
        at: Timestamp,
    ) -> Result<usize> {
        let open = bound!(
            "SELECT organization_id, node_id, agent_id FROM spans
             WHERE ended_at IS NULL AND $1 IN ('', node_id)",
            text(node).unwrap_or_default(),
        );
        let rows = open.fetch_all(&self.reader).await?;
        let count = rows.len();
        for row in rows {
            let (org, node) = (row.parse("organization_id")?, row.parse("node_id")?);
            let (agent, from) = (row.parse("agent_id")?, Epoch(0));
            self.release_control(Release { org, node, agent, from, reason, at }).await?;
        }
        Ok(count)
    }

    /// The newest [`SPANS_READ`], oldest first.
    pub(super) async fn spans_of(&self, session: &Session) -> Result<Vec<ControlSpan>> {
        let rows = query("SELECT * FROM spans WHERE session_id = $1 ORDER BY epoch DESC LIMIT $2")
            .bind(session.id.to_string())
            .bind(SPANS_READ)
            .fetch_all(&self.reader)
            .await?;
        let span = |row: &AnyRow| {
            Ok(ControlSpan {
                person: session.user.clone(),
                started_at: row.time("started_at")?,
                ended_at: row.maybe_time("ended_at")?,
                release_reason: row.maybe("release_reason")?,
            })
        };
        rows.iter().rev().map(span).collect()
    }

    pub async fn refuse_control(
        &self,
        claim: Claim,
        code: ProblemCode,
        policy: Option<Policy>,
        at: Timestamp,
    ) -> Result<()> {
        let mut ledger = self.ledger(claim.org).await?;
        let (kind, detail) = (AuditKind::ControlRefused, policy.map(|by| json!({ "policy": by })));
        ledger.append(claim.entry(kind, Some(code.as_str()), detail, at)).await?;
        ledger.commit().await
    }
}

async fn end_span(ledger: &mut Ledger, release: Release) -> Result<()> {
    let Release { org, node, agent, from, reason, at } = release;
    let row = query(
        "SELECT s.*, u.name FROM spans s JOIN users u ON u.id = s.user_id
         WHERE s.organization_id = $1 AND s.node_id = $2 AND s.epoch >= $3 AND s.ended_at IS NULL
            AND (s.scope = 'node' OR s.agent_id = $4)",
    )
    .bind(org.to_string())
    .bind(node.to_string())
    .bind(from.0 as i64)
    .bind(agent.to_string())
    .fetch_optional(ledger.connection())
    .await?;
    let Some(row) = row else { return Ok(()) };
    let (agent, session) = (row.parse("agent_id")?, row.parse("session_id")?);
    let person = Person { id: row.parse("user_id")?, name: row.parse("name")? };
    let (epoch, started): (i64, i64) = (row.try_get("epoch")?, row.try_get("started_at")?);
    let detail = Some(json!({ "epoch": epoch, "started_at": started }));
    query("UPDATE spans SET ended_at = $3, release_reason = $4 WHERE node_id = $1 AND epoch = $2")
        .bind(node.to_string())
        .bind(epoch)
        .bind(at.as_millisecond())
        .bind(reason.as_str())
        .execute(ledger.connection())
        .await?;
    let claim = Claim { org, node, agent, session, person, scope: row.parse("scope")? };
    ledger.append(claim.entry(AuditKind::ControlReleased, Some(reason.as_str()), detail, at)).await
}
