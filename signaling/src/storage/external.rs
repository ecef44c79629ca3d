//! External screens: nodes that an outside encoder feeds, each with one publish token.

use deskside_protocol::api::{List, Node};
use deskside_protocol::{AgentId, NodeId, OrgId, UserId};
use jiff::Timestamp;
use sqlx::{Row, query};

use super::directory::node;
use super::{Paging, Result, Store, TokenKind};

pub const MAX_EXTERNAL_SCREENS: u32 = 100;

impl Store {
    /// `None` if the organization has [`MAX_EXTERNAL_SCREENS`].
    pub async fn add_external_screen(
        &self,
        org: OrgId,
        owner: UserId,
        agent: AgentId,
        name: &str,
        now: Timestamp,
    ) -> Result<Option<NodeId>> {
        // For the organization's lock, under which the count holds.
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
        .bind(owner.to_string())
        .bind(agent.to_string())
        .bind(name.to_owned())
        .bind(now.as_millisecond())
        .execute(ledger.connection())
        .await?;
        ledger.commit().await?;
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

    /// Its token goes with it. `false` if the organization has no such external screen.
    pub async fn remove_external_screen(
        &self,
        org: OrgId,
        id: NodeId,
        now: Timestamp,
    ) -> Result<bool> {
        let mut tx = self.writer.begin().await?;
        let update = query(
            "UPDATE nodes SET removed_at = $3
             WHERE organization_id = $1 AND id = $2
                 AND external_agent_id IS NOT NULL AND removed_at IS NULL",
        );
        let update = update.bind(org.to_string()).bind(id.to_string()).bind(now.as_millisecond());
        if update.execute(&mut *tx).await?.rows_affected() == 0 {
            return Ok(false);
        }
        let delete = query("DELETE FROM tokens WHERE subject_id = $1 AND kind = $2");
        delete.bind(id.to_string()).bind(TokenKind::Publish.as_str()).execute(&mut *tx).await?;
        tx.commit().await?;
        Ok(true)
    }
}
