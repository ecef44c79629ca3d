//! Organizations, and the people, agents and nodes in them.

use deskside_protocol::api::{List, Node};
use deskside_protocol::{AgentId, NodeId, OrgId, Quality, UserId};
use jiff::Timestamp;
use sqlx::any::AnyRow;
use sqlx::{Row, query};
use uuid::Uuid;

use super::agents::insert_agent;
use super::row::Columns;
use super::{FIRST_ORGANIZATION, Paging, Result, Store};

/// What the first start calls the owner, the agent and the node. Later starts keep the first names.
#[derive(Debug, Clone)]
pub struct Names {
    pub owner: String,
    pub agent: String,
    pub node: String,
}

/// What the first start made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Home {
    pub org: OrgId,
    pub owner: UserId,
    pub agent: AgentId,
    pub node: NodeId,
}

#[derive(Debug, Clone)]
pub struct NodeRecord {
    pub org: OrgId,
    pub owner: UserId,
    /// Storage does not know whether it is online, and says that it is not.
    pub node: Node,
}

impl Store {
    /// A random id that stays the same for the life of the database.
    pub async fn installation(&self) -> Result<Uuid> {
        let upsert = query(
            "INSERT INTO installation (singleton, id) VALUES (1, $1)
             ON CONFLICT (singleton) DO UPDATE SET id = installation.id RETURNING id",
        );
        upsert.bind(Uuid::new_v4().to_string()).fetch_one(&self.writer).await?.parse("id")
    }

    pub async fn home(&self) -> Result<Option<Home>> {
        let row = query("SELECT * FROM home").fetch_optional(&self.reader).await?;
        let Some(row) = row else { return Ok(None) };
        Ok(Some(Home {
            org: row.parse("organization_id")?,
            owner: row.parse("owner_id")?,
            agent: row.parse("agent_id")?,
            node: row.parse("node_id")?,
        }))
    }

    /// Makes an organization with an owner, a node and an agent. The first one is [`Store::home`].
    pub async fn add_organization(&self, names: &Names, now: Timestamp) -> Result<Home> {
        let first = self.found_organization(FIRST_ORGANIZATION, &names.owner, now).await?;
        self.furnish_organization(first, names, now).await
    }

    /// Gives an organization and its owner a node and an agent.
    pub async fn furnish_organization(
        &self,
        (org, owner): (OrgId, UserId),
        names: &Names,
        now: Timestamp,
    ) -> Result<Home> {
        let node = NodeId::generate();
        let mut tx = self.writer.begin().await?;
        query(
            "INSERT INTO nodes (id, organization_id, owner_id, name, created_at)
             VALUES ($1, $2, $3, $4, $5)",
        )
        .bind(node.to_string())
        .bind(org.to_string())
        .bind(owner.to_string())
        .bind(names.node.clone())
        .bind(now.as_millisecond())
        .execute(&mut *tx)
        .await?;
        let agent = insert_agent(&mut tx, org, node, &names.agent, now).await?;
        query(
            "INSERT INTO home (singleton, organization_id, owner_id, agent_id, node_id)
             VALUES (1, $1, $2, $3, $4) ON CONFLICT (singleton) DO NOTHING",
        )
        .bind(org.to_string())
        .bind(owner.to_string())
        .bind(agent.to_string())
        .bind(node.to_string())
        .execute(&mut *tx)
        .await?;
        tx.commit().await?;
        Ok(Home { org, owner, agent, node })
    }

    pub async fn node(&self, org: OrgId, id: NodeId) -> Result<Option<NodeRecord>> {
        let row = query(
            "SELECT * FROM nodes WHERE organization_id = $1 AND id = $2 AND removed_at IS NULL",
        )
        .bind(org.to_string())
        .bind(id.to_string())
        .fetch_optional(&self.reader)
        .await?;
        let Some(row) = row else { return Ok(None) };
        Ok(Some(NodeRecord { org, owner: row.parse("owner_id")?, node: node(&row)? }))
    }

    pub async fn nodes(&self, org: OrgId, paging: Paging<NodeId>) -> Result<List<Node>> {
        let rows = query(
            "SELECT * FROM nodes WHERE organization_id = $1 AND id < $2 AND removed_at IS NULL
             ORDER BY id DESC LIMIT $3",
        )
        .bind(org.to_string())
        .bind(paging.before_id())
        .bind(paging.fetch())
        .fetch_all(&self.reader)
        .await?;
        Ok(paging.list(rows.iter().map(node).collect::<Result<_>>()?, |node| node.id))
    }

    pub async fn node_seen(&self, id: NodeId, platform: &str, at: Timestamp) -> Result<()> {
        let _turn = self.sightings.turn().await?;
        query("UPDATE nodes SET platform = $2, last_seen_at = $3 WHERE id = $1")
            .bind(id.to_string())
            .bind(platform.to_owned())
            .bind(at.as_millisecond())
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// The tier that a person last chose on a node.
    pub async fn quality(&self, user: UserId, node: NodeId) -> Result<Option<Quality>> {
        let row = query("SELECT quality FROM quality_choices WHERE user_id = $1 AND node_id = $2")
            .bind(user.to_string())
            .bind(node.to_string())
            .fetch_optional(&self.reader)
            .await?;
        row.map(|row| row.parse("quality")).transpose()
    }

    pub async fn choose_quality(
        &self,
        org: OrgId,
        user: UserId,
        node: NodeId,
        quality: Quality,
    ) -> Result<()> {
        query(
            "INSERT INTO quality_choices (organization_id, user_id, node_id, quality)
             VALUES ($1, $2, $3, $4) ON CONFLICT (user_id, node_id) DO UPDATE SET quality = $4",
        )
        .bind(org.to_string())
        .bind(user.to_string())
        .bind(node.to_string())
        .bind(quality.as_str())
        .execute(&self.writer)
        .await?;
        Ok(())
    }
}

pub(super) fn node(row: &AnyRow) -> Result<Node> {
    Ok(Node {
        id: row.parse("id")?,
        name: row.parse("name")?,
        online: false,
        platform: row.maybe("platform")?,
        last_seen_at: row.maybe_time("last_seen_at")?,
        external_agent_id: row.maybe("external_agent_id")?,
        watch_policy: row.parse("watch_policy")?,
        control_policy: row.parse("control_policy")?,
        owner_id: row.parse("owner_id")?,
        state: row.parse("state")?,
        enrolled: row.maybe_time("revoked_at")?.is_none(),
        // What another release wrote may not fit, and the node's next link replaces it.
        capabilities: (row.maybe::<String>("capabilities")?)
            .and_then(|json| serde_json::from_str(&json).ok()),
        clock: None,
        screen: None,
        terminal: None,
        may_watch: false,
        may_control: false,
        may_manage: false,
        record_watching: row.try_get::<i64, _>("record_watching")? != 0,
        retention_days: row.try_get::<i64, _>("retention_days")? as u32,
    })
}
