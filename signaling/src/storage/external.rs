//! External screens: nodes that an outside encoder feeds, each with one publish token.

use deskside_protocol::api::{List, Node, Person};
use deskside_protocol::{AgentId, AuditId, AuditKind, NodeId, OrgId};
use jiff::Timestamp;
use sqlx::{Row, query};

use super::directory::node;
use super::row::Columns;
use super::tokens::insert_token;
use super::{AuditEntry, Ledger, NewToken, Paging, Result, Store, TokenHash, TokenKind};

pub const MAX_EXTERNAL_SCREENS: u32 = 100;

/// Who changes an external screen, and when. A change stands or falls with its audit row.
#[derive(Debug, Clone)]
pub struct ScreenChange {
    pub org: OrgId,
    pub by: Person,
    pub at: Timestamp,
}

impl ScreenChange {
    async fn set_token(&self, ledger: &mut Ledger, id: NodeId, hash: &TokenHash) -> Result<()> {
        let (org, kind, subject) = (self.org, TokenKind::Publish, id.to_string());
        let token = NewToken { org, kind, subject, label: "whip", expires: None, keep: 1 };
        insert_token(ledger.connection(), hash, token, self.at).await
    }

    /// The screen's agent, if the organization has that screen.
    async fn agent_of(&self, ledger: &mut Ledger, id: NodeId) -> Result<Option<AgentId>> {
        let select = query(
            "SELECT external_agent_id FROM nodes
             WHERE organization_id = $1 AND id = $2
                 AND external_agent_id IS NOT NULL AND removed_at IS NULL",
        );
        let select = select.bind(self.org.to_string()).bind(id.to_string());
        let row = select.fetch_optional(ledger.connection()).await?;
        row.map(|row| row.parse("external_agent_id")).transpose()
    }

    async fn commit(
        &self,
        mut ledger: Ledger,
        kind: AuditKind,
        id: NodeId,
        agent: AgentId,
    ) -> Result<()> {
        let entry = AuditEntry {
            id: AuditId::generate(),
            kind,
            at: self.at,
            actor: Some(self.by.clone()),
            node: Some(id),
            agent: Some(agent),
            session: None,
            reason: None,
            detail: None,
        };
        ledger.append(entry).await?;
        ledger.commit().await
    }
}

impl Store {
    /// `None` if the organization has [`MAX_EXTERNAL_SCREENS`].
    pub async fn add_external_screen(
        &self,
        change: &ScreenChange,
        agent: AgentId,
        name: &str,
        token: &TokenHash,
    ) -> Result<Option<NodeId>> {
        let org = change.org;
        // The count holds under the organization's lock.
        let mut ledger = self.ledger(org).await?;
        let count = query(
            "SELECT COUNT(*) FROM nodes
             WHERE organization_id = $1 AND external_agent_id IS NOT NULL AND removed_at IS NULL",
        );
        let count = count.bind(org.to_string()).fetch_one(ledger.connection()).await?;
        if count.try_get::<i64, _>(0)? >= MAX_EXTERNAL_SCREENS.into() {
            return Ok(None);
        }
        let id = NodeId::generate();
        query(
            "INSERT INTO nodes (id, organization_id, owner_id, external_agent_id, name, created_at)
             VALUES ($1, $2, $3, $4, $5, $6)",
        )
        .bind(id.to_string())
        .bind(org.to_string())
        .bind(change.by.id.to_string())
        .bind(agent.to_string())
        .bind(name.to_owned())
        .bind(change.at.as_millisecond())
        .execute(ledger.connection())
        .await?;
        change.set_token(&mut ledger, id, token).await?;
        change.commit(ledger, AuditKind::ScreenAdded, id, agent).await?;
        Ok(Some(id))
    }

    pub async fn external_screens(&self, org: OrgId, paging: Paging<NodeId>) -> Result<List<Node>> {
        let select = query(
            "SELECT * FROM nodes
             WHERE organization_id = $1 AND external_agent_id IS NOT NULL AND removed_at IS NULL
                 AND id < $2
             ORDER BY id DESC LIMIT $3",
        );
        let select = select.bind(org.to_string()).bind(paging.before_id()).bind(paging.fetch());
        let screens = select.fetch_all(&self.reader).await?;
        Ok(paging.list(screens.iter().map(node).collect::<Result<_>>()?, |screen| screen.id))
    }

    /// `false` if the organization has no such external screen.
    pub async fn replace_publish_token(
        &self,
        change: &ScreenChange,
        id: NodeId,
        token: &TokenHash,
    ) -> Result<bool> {
        let mut ledger = self.ledger(change.org).await?;
        let Some(agent) = change.agent_of(&mut ledger, id).await? else { return Ok(false) };
        change.set_token(&mut ledger, id, token).await?;
        change.commit(ledger, AuditKind::ScreenTokenReplaced, id, agent).await?;
        Ok(true)
    }

    /// Its token goes with it. `false` if the organization has no such external screen.
    pub async fn remove_external_screen(&self, change: &ScreenChange, id: NodeId) -> Result<bool> {
        let mut ledger = self.ledger(change.org).await?;
        let Some(agent) = change.agent_of(&mut ledger, id).await? else { return Ok(false) };
        let update = query("UPDATE nodes SET removed_at = $2 WHERE id = $1");
        let update = update.bind(id.to_string()).bind(change.at.as_millisecond());
        update.execute(ledger.connection()).await?;
        let delete = query("DELETE FROM tokens WHERE subject_id = $1 AND kind = $2");
        let delete = delete.bind(id.to_string()).bind(TokenKind::Publish.as_str());
        delete.execute(ledger.connection()).await?;
        change.commit(ledger, AuditKind::ScreenRemoved, id, agent).await?;
        Ok(true)
    }
}
