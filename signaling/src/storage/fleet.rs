//! Changes to nodes, and the stop switch. Each stands or falls with its audit row.

use std::sync::Arc;
use std::time::Duration;

use deskside_protocol::api::{Node, Person};
use deskside_protocol::fleet::{Capabilities, FleetStop, NodeChange, NodeState};
use deskside_protocol::{AuditId, AuditKind, NodeId, OrgId};
use jiff::Timestamp;
use serde_json::{Value, json};
use sqlx::query;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::directory::node;
use super::row::{Columns, text};
use super::{AuditEntry, Ledger, Result, Store, TokenKind};

const SIGHTINGS_AT_ONCE: usize = 2;
/// A link waits for two sightings, and a node for its link only 15 s.
const SIGHTING_WAITS: Duration = Duration::from_secs(5);

/// Turns at writing what was last seen of a node. When a whole fleet reconnects, its writes queue
/// here, and not ahead of a session's or a grant's.
#[derive(Clone)]
pub(super) struct Sightings(Arc<Semaphore>);

impl Default for Sightings {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(SIGHTINGS_AT_ONCE)))
    }
}

impl Sightings {
    pub async fn turn(&self) -> Result<SemaphorePermit<'_>> {
        let turn = tokio::time::timeout(SIGHTING_WAITS, self.0.acquire()).await;
        Ok(turn.ok().and_then(|turn| turn.ok()).ok_or(sqlx::Error::PoolTimedOut)?)
    }
}

/// Who changes the fleet, and when.
#[derive(Debug, Clone)]
pub struct FleetAct {
    pub org: OrgId,
    pub by: Person,
    pub at: Timestamp,
}

impl FleetAct {
    pub(super) fn entry(&self, kind: AuditKind, node: Option<NodeId>) -> AuditEntry {
        AuditEntry {
            id: AuditId::generate(),
            kind,
            at: self.at,
            actor: Some(self.by.clone()),
            node,
            agent: None,
            session: None,
            reason: None,
            detail: None,
        }
    }
}

impl Store {
    /// Every node, of which an organization has a bounded number.
    pub async fn all_nodes(&self, org: OrgId) -> Result<Vec<Node>> {
        let select = query(
            "SELECT * FROM nodes WHERE organization_id = $1 AND removed_at IS NULL ORDER BY id",
        );
        select.bind(org.to_string()).fetch_all(&self.reader).await?.iter().map(node).collect()
    }

    /// In the order of [`Self::all_nodes`].
    pub async fn newest_nodes(&self, org: OrgId, count: u16) -> Result<Vec<Node>> {
        let select = query(
            "SELECT * FROM nodes WHERE organization_id = $1 AND removed_at IS NULL
             ORDER BY id DESC LIMIT $2",
        );
        let select = select.bind(org.to_string()).bind(i64::from(count));
        select.fetch_all(&self.reader).await?.iter().rev().map(node).collect()
    }

    pub async fn node_reported(&self, id: NodeId, capabilities: &Capabilities) -> Result<()> {
        let _turn = self.sightings.turn().await?;
        // Most links report what the last one did, which then costs no flush to the disk.
        let update = query(
            "UPDATE nodes SET capabilities = $2 WHERE id = $1 AND COALESCE(capabilities, '') <> $2",
        );
        let update = update.bind(id.to_string()).bind(json!(capabilities).to_string());
        update.execute(&self.writer).await?;
        Ok(())
    }

    /// Whether it is the node that `deskside up` runs, whose credential that command keeps.
    pub async fn is_built_in(&self, id: NodeId) -> Result<bool> {
        let select = query("SELECT id FROM tokens WHERE subject_id = $1 AND label = 'up'");
        Ok(select.bind(id.to_string()).fetch_optional(&self.reader).await?.is_some())
    }

    /// Sets all but the policies, which the node's desk sets, and audits those too.
    pub async fn change_node(&self, act: &FleetAct, id: NodeId, change: &NodeChange) -> Result<()> {
        let mut ledger = self.ledger(act.org).await?;
        query(
            "UPDATE nodes SET name = COALESCE($3, name), state = COALESCE($4, state),
                record_watching = COALESCE($5, record_watching),
                retention_days = COALESCE($6, retention_days)
             WHERE organization_id = $1 AND id = $2",
        )
        .bind(act.org.to_string())
        .bind(id.to_string())
        .bind(change.name.clone())
        .bind(text(change.state))
        .bind(change.record_watching.map(i64::from))
        .bind(change.retention_days.map(i64::from))
        .execute(ledger.connection())
        .await?;
        let mut detail = json!(change);
        if let Value::Object(fields) = &mut detail {
            fields.retain(|_, value| !value.is_null());
        }
        let (reason, detail) = (change.state.map(NodeState::as_str), Some(detail));
        let entry = act.entry(AuditKind::NodeChanged, Some(id));
        ledger.append(AuditEntry { reason, detail, ..entry }).await?;
        ledger.commit().await
    }

    pub async fn revoke_node(&self, act: &FleetAct, id: NodeId) -> Result<()> {
        let mut ledger = self.ledger(act.org).await?;
        revoke(&mut ledger, act, id).await?;
        ledger.append(act.entry(AuditKind::NodeRevoked, Some(id))).await?;
        ledger.commit().await
    }

    /// Its row stays, because sessions name it. Its agents are left with no node.
    pub async fn remove_node(&self, act: &FleetAct, id: NodeId) -> Result<()> {
        let mut ledger = self.ledger(act.org).await?;
        revoke(&mut ledger, act, id).await?;
        for statement in [
            "UPDATE nodes SET removed_at = revoked_at WHERE organization_id = $1 AND id = $2",
            "UPDATE agents SET node_id = NULL WHERE organization_id = $1 AND node_id = $2",
        ] {
            let update = query(statement).bind(act.org.to_string()).bind(id.to_string());
            update.execute(ledger.connection()).await?;
        }
        ledger.append(act.entry(AuditKind::NodeRemoved, Some(id))).await?;
        ledger.commit().await
    }

    pub async fn fleet_stop(&self, org: OrgId) -> Result<Option<FleetStop>> {
        let select = query(
            "SELECT s.*, u.name FROM fleet_stops s JOIN users u ON u.id = s.user_id
             WHERE s.organization_id = $1",
        );
        let row = select.bind(org.to_string()).fetch_optional(&self.reader).await?;
        let Some(row) = row else { return Ok(None) };
        let by = Person { id: row.parse("user_id")?, name: row.parse("name")? };
        Ok(Some(FleetStop { reason: row.parse("reason")?, since: row.time("since")?, by }))
    }

    /// A stop that is already on keeps its time, and takes the new reason.
    pub async fn stop_fleet(&self, act: &FleetAct, reason: &str) -> Result<()> {
        let mut ledger = self.ledger(act.org).await?;
        query(
            "INSERT INTO fleet_stops (organization_id, user_id, reason, since)
             VALUES ($1, $2, $3, $4)
             ON CONFLICT (organization_id) DO UPDATE SET user_id = $2, reason = $3",
        )
        .bind(act.org.to_string())
        .bind(act.by.id.to_string())
        .bind(reason.to_owned())
        .bind(act.at.as_millisecond())
        .execute(ledger.connection())
        .await?;
        let detail = Some(json!({ "subject": reason }));
        ledger.append(AuditEntry { detail, ..act.entry(AuditKind::FleetStopped, None) }).await?;
        ledger.commit().await
    }

    pub async fn resume_fleet(&self, act: &FleetAct) -> Result<()> {
        let mut ledger = self.ledger(act.org).await?;
        let delete = query("DELETE FROM fleet_stops WHERE organization_id = $1");
        if delete.bind(act.org.to_string()).execute(ledger.connection()).await?.rows_affected() > 0
        {
            ledger.append(act.entry(AuditKind::FleetResumed, None)).await?;
        }
        ledger.commit().await
    }
}

/// Takes away the node's credential, and the codes that would give it another.
async fn revoke(ledger: &mut Ledger, act: &FleetAct, id: NodeId) -> Result<()> {
    let (org, id) = (act.org.to_string(), id.to_string());
    let update = query("UPDATE nodes SET revoked_at = $3 WHERE organization_id = $1 AND id = $2");
    let update = update.bind(org.clone()).bind(id.clone()).bind(act.at.as_millisecond());
    update.execute(ledger.connection()).await?;
    let tokens =
        query("DELETE FROM tokens WHERE organization_id = $1 AND subject_id = $2 AND kind = $3");
    let tokens = tokens.bind(org.clone()).bind(id.clone()).bind(TokenKind::Node.as_str());
    tokens.execute(ledger.connection()).await?;
    let codes = query(
        "DELETE FROM enrolments WHERE organization_id = $1 AND node_id = $2 AND used_at IS NULL",
    );
    codes.bind(org).bind(id).execute(ledger.connection()).await?;
    Ok(())
}
