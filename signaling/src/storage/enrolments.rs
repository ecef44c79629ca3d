//! The one-time codes by which machines become nodes. Only their hashes are kept.

use std::time::Duration;

use deskside_protocol::fleet::Enrolment;
use deskside_protocol::{AuditKind, EnrolmentId, NodeId, OrgId, UserId};
use sqlx::{Row, query};

use super::row::{Columns, text};
use super::tokens::{insert_token, sha256_hex};
use super::{FleetAct, NewToken, Result, Store, TokenHash, TokenKind};

pub const MAX_NODES: u32 = 1000;
/// Codes that are neither used nor expired, in one organization.
pub const MAX_OPEN_CODES: u32 = 100;
pub const CODE_LIFETIME: Duration = Duration::from_secs(3600);
/// How long after its expiry a code is still told apart from a mistyped one.
const REMEMBERED_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

/// A code that was issued.
#[derive(Debug, Clone)]
pub struct IssuedCode {
    pub id: EnrolmentId,
    pub org: OrgId,
    pub by: UserId,
    pub name: Option<String>,
    /// The node that it gives a new credential to, if it adds none.
    pub node: Option<NodeId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Redeemed {
    Node(NodeId),
    AlreadyUsed,
    Expired,
    TooManyNodes,
}

impl Store {
    /// `None` if the organization has [`MAX_OPEN_CODES`].
    pub async fn add_enrolment(
        &self,
        act: &FleetAct,
        code: &str,
        name: Option<String>,
        node: Option<NodeId>,
    ) -> Result<Option<EnrolmentId>> {
        let (org, id) = (act.org.to_string(), EnrolmentId::generate());
        let mut ledger = self.ledger(act.org).await?;
        let forget = query("DELETE FROM enrolments WHERE organization_id = $1 AND expires_at < $2");
        let forget = forget.bind(org.clone()).bind((act.at - REMEMBERED_FOR).as_millisecond());
        forget.execute(ledger.connection()).await?;
        let open = query(
            "SELECT COUNT(*) FROM enrolments
             WHERE organization_id = $1 AND expires_at > $2 AND used_at IS NULL",
        );
        let open = open.bind(org.clone()).bind(act.at.as_millisecond());
        if open.fetch_one(ledger.connection()).await?.try_get::<i64, _>(0)? >= MAX_OPEN_CODES.into()
        {
            return Ok(None);
        }
        query(
            "INSERT INTO enrolments (id, organization_id, hash, user_id, name, node_id, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7)",
        )
        .bind(id.to_string())
        .bind(org)
        .bind(sha256_hex(code))
        .bind(act.by.id.to_string())
        .bind(name)
        .bind(text(node))
        .bind((act.at + CODE_LIFETIME).as_millisecond())
        .execute(ledger.connection())
        .await?;
        ledger.append(act.entry(AuditKind::NodeCodeIssued, node)).await?;
        ledger.commit().await?;
        Ok(Some(id))
    }

    pub async fn enrolment(&self, org: OrgId, id: EnrolmentId) -> Result<Option<Enrolment>> {
        let select = query("SELECT * FROM enrolments WHERE organization_id = $1 AND id = $2");
        let select = select.bind(org.to_string()).bind(id.to_string());
        let Some(row) = select.fetch_optional(&self.reader).await? else { return Ok(None) };
        let node_id = row.maybe_time("used_at")?.and(row.maybe("node_id")?);
        let expires_at = row.time("expires_at")?;
        Ok(Some(Enrolment { id, code: None, command: None, expires_at, node_id }))
    }

    pub async fn issued_code(&self, code: &str) -> Result<Option<IssuedCode>> {
        let select = query("SELECT * FROM enrolments WHERE hash = $1").bind(sha256_hex(code));
        let Some(row) = select.fetch_optional(&self.reader).await? else { return Ok(None) };
        Ok(Some(IssuedCode {
            id: row.parse("id")?,
            org: row.parse("organization_id")?,
            by: row.parse("user_id")?,
            name: row.maybe("name")?,
            node: row.maybe("node_id")?,
        }))
    }

    /// Of several callers at once, exactly one gets the node. `act` is that of the code's issuer,
    /// who owns a new node. `name` is for a node that neither has one nor got one with its code.
    pub async fn redeem_code(
        &self,
        act: &FleetAct,
        code: &IssuedCode,
        name: &str,
        token: &TokenHash,
    ) -> Result<Redeemed> {
        let (org, now) = (act.org, act.at.as_millisecond());
        let mut ledger = self.ledger(org).await?;
        let select = query("SELECT * FROM enrolments WHERE id = $1").bind(code.id.to_string());
        match select.fetch_optional(ledger.connection()).await? {
            Some(row) if row.maybe_time("used_at")?.is_some() => return Ok(Redeemed::AlreadyUsed),
            Some(row) if row.try_get::<i64, _>("expires_at")? > now => {}
            _ => return Ok(Redeemed::Expired),
        }
        if code.node.is_none() {
            let count = query(
                "SELECT COUNT(*) FROM nodes
                 WHERE organization_id = $1 AND external_agent_id IS NULL AND removed_at IS NULL",
            );
            let count = count.bind(org.to_string()).fetch_one(ledger.connection()).await?;
            if count.try_get::<i64, _>(0)? >= MAX_NODES.into() {
                return Ok(Redeemed::TooManyNodes);
            }
        }
        let node = code.node.unwrap_or_else(NodeId::generate);
        query(
            "INSERT INTO nodes (id, organization_id, owner_id, name, created_at)
             VALUES ($1, $2, $3, COALESCE($4, $5), $6)
             ON CONFLICT (id) DO UPDATE SET revoked_at = NULL, name = COALESCE($4, nodes.name)",
        )
        .bind(node.to_string())
        .bind(org.to_string())
        .bind(act.by.id.to_string())
        .bind(code.name.clone())
        .bind(name.to_owned())
        .bind(now)
        .execute(ledger.connection())
        .await?;
        let used = query("UPDATE enrolments SET used_at = $2, node_id = $3 WHERE id = $1");
        let used = used.bind(code.id.to_string()).bind(now).bind(node.to_string());
        used.execute(ledger.connection()).await?;
        let (kind, subject) = (TokenKind::Node, node.to_string());
        let new = NewToken { org, kind, subject, label: "enrolled", expires: None, keep: 1 };
        insert_token(ledger.connection(), token, new, act.at).await?;
        ledger.append(act.entry(AuditKind::NodeEnrolled, Some(node))).await?;
        ledger.commit().await?;
        Ok(Redeemed::Node(node))
    }
}
