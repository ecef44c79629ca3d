//! The audit trail: one chain of hashes for each organization.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use deskside_protocol::api::Person;
use deskside_protocol::{AgentId, AuditId, AuditKind, NodeId, OrgId, SessionId};
use jiff::Timestamp;
use sqlx::{Any, AnyConnection, Row, Transaction, query};

use super::row::text;
use super::tokens::sha256_hex;
use super::{Result, Store};

#[derive(Debug, Clone)]
pub struct AuditEntry {
    /// Chosen by the caller, so that a write whose outcome is unknown can be repeated.
    pub id: AuditId,
    pub kind: AuditKind,
    pub at: Timestamp,
    pub actor: Option<Person>,
    pub node: Option<NodeId>,
    pub agent: Option<AgentId>,
    pub session: Option<SessionId>,
    pub reason: Option<&'static str>,
    pub detail: Option<serde_json::Value>,
}

/// The text columns that a row's hash covers, in order.
pub(super) const HASHED: [&str; 9] = [
    "id",
    "kind",
    "actor_id",
    "actor_name",
    "node_id",
    "agent_id",
    "session_id",
    "reason",
    "detail",
];

/// A stored format: changing it breaks every existing chain.
pub(super) fn chain(
    previous: &str,
    owner: impl serde::Serialize,
    seq: i64,
    at: i64,
    columns: &[Option<String>],
) -> String {
    sha256_hex(&serde_json::json!([previous, owner, seq, at, columns]).to_string())
}

/// Is told of each committed row, and how long after its event that was.
pub(super) type Audited = Arc<OnceLock<Box<dyn Fn(OrgId, Duration) + Send + Sync>>>;

/// A transaction that holds an organization's turn to append. Whatever else is written in it
/// stands or falls with its audit rows.
pub struct Ledger {
    tx: Transaction<'static, Any>,
    org: OrgId,
    seq: i64,
    hash: String,
    /// When the event of each appended row happened.
    events: Vec<Timestamp>,
    audited: Audited,
}

impl Ledger {
    pub(super) fn connection(&mut self) -> &mut AnyConnection {
        &mut self.tx
    }

    /// Does nothing if a row with this id is already there.
    pub async fn append(&mut self, entry: AuditEntry) -> Result<()> {
        let (seq, at) = (self.seq + 1, entry.at.as_millisecond());
        let columns: [_; HASHED.len()] = [
            text(Some(entry.id)),
            text(Some(entry.kind)),
            text(entry.actor.as_ref().map(|actor| actor.id)),
            entry.actor.map(|actor| actor.name),
            text(entry.node),
            text(entry.agent),
            text(entry.session),
            text(entry.reason),
            text(entry.detail),
        ];
        let hash = chain(&self.hash, self.org, seq, at, &columns);
        let insert = query(
            "INSERT INTO audit (organization_id, seq, at, hash, id, kind, actor_id, actor_name,
                                node_id, agent_id, session_id, reason, detail)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
             ON CONFLICT (id) DO NOTHING",
        );
        let insert = insert.bind(self.org.to_string()).bind(seq).bind(at).bind(hash.clone());
        let insert = columns.into_iter().fold(insert, |insert, column| insert.bind(column));
        if insert.execute(&mut *self.tx).await?.rows_affected() == 1 {
            query(
                "UPDATE audit_heads SET seq = $2, hash = $3,
                    newest_at = CASE WHEN $4 > newest_at THEN $4 ELSE newest_at END,
                    lateness = CASE WHEN newest_at - $4 > lateness THEN newest_at - $4 ELSE lateness END
                 WHERE organization_id = $1",
            )
                .bind(self.org.to_string())
                .bind(seq)
                .bind(hash.clone())
                .bind(at)
                .execute(&mut *self.tx)
                .await?;
            (self.seq, self.hash) = (seq, hash);
            self.events.push(entry.at);
        }
        Ok(())
    }

    pub async fn commit(self) -> Result<()> {
        self.tx.commit().await?;
        if let Some(tell) = self.audited.get() {
            for at in self.events {
                tell(self.org, Timestamp::now().duration_since(at).try_into().unwrap_or_default());
            }
        }
        Ok(())
    }
}

impl Store {
    /// Only the first listener is kept.
    pub fn on_audited(&self, tell: impl Fn(OrgId, Duration) + Send + Sync + 'static) {
        let _ = self.audited.set(Box::new(tell));
    }

    /// Waits for the organization's turn. Dropping the ledger undoes everything written in it.
    pub async fn ledger(&self, org: OrgId) -> Result<Ledger> {
        let mut tx = self.begin_briefly().await?;
        // A write, because that takes the lock on both databases.
        let head = query(
            "INSERT INTO audit_heads (organization_id, seq, hash) VALUES ($1, 0, '')
             ON CONFLICT (organization_id) DO UPDATE SET seq = audit_heads.seq
             RETURNING seq, hash",
        );
        let head = head.bind(org.to_string()).fetch_one(&mut *tx).await?;
        let (seq, hash) = (head.try_get("seq")?, head.try_get("hash")?);
        Ok(Ledger { tx, org, seq, hash, events: Vec::new(), audited: self.audited.clone() })
    }
}
