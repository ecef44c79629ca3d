//! Contained computers, as their nodes last described them.

use deskside_protocol::api::List;
use deskside_protocol::containers::{AgentContainer, Container, ContainerState};
use deskside_protocol::{AgentId, AuditKind, NodeId};
use jiff::Timestamp;
use serde_json::json;
use sqlx::any::AnyRow;

use super::row::{Columns, text};
use super::{AgentAct, AuditEntry, Paging, Reader, Result, Store};

macro_rules! select_containers {
    ($rest:literal) => {
        concat!(
            "SELECT c.* FROM containers c JOIN nodes n ON n.id = c.node_id
             JOIN agents a ON a.id = c.agent_id AND a.node_id = c.node_id WHERE ",
            $rest
        )
    };
}

impl Store {
    /// Those on nodes that the reader may watch.
    pub async fn containers(
        &self,
        reader: Reader,
        agent: Option<AgentId>,
        paging: Paging<AgentId>,
    ) -> Result<List<AgentContainer>> {
        let select = bound!(
            watched!(
                select_containers!("a.organization_id = $1 AND $6 IN ('', a.id) AND a.id < $4 AND"),
                "ORDER BY a.id DESC LIMIT $5"
            ),
            reader.org.to_string(),
            reader.user.to_string(),
            reader.role.as_str(),
            paging.before_id(),
            paging.fetch(),
            text(agent).unwrap_or_default(),
        );
        let rows = select.fetch_all(&self.reader).await?;
        Ok(paging.list(rows.iter().map(container).collect::<Result<_>>()?, |it| it.agent_id))
    }

    pub async fn container_of(&self, agent: AgentId) -> Result<Option<AgentContainer>> {
        let select = bound!(select_containers!("a.id = $1"), agent.to_string());
        select.fetch_optional(&self.reader).await?.as_ref().map(container).transpose()
    }

    pub async fn containers_on(&self, node: NodeId) -> Result<Vec<AgentContainer>> {
        let select = bound!(select_containers!("c.node_id = $1"), node.to_string());
        select.fetch_all(&self.reader).await?.iter().map(container).collect()
    }

    /// Writes down what a node has done, with its audit row. `None` is a removal.
    pub async fn note_container(
        &self,
        act: &AgentAct,
        (kind, node): (AuditKind, NodeId),
        container: Option<&Container>,
    ) -> Result<()> {
        let (mut ledger, agent) = (self.ledger(act.org).await?, act.agent.to_string());
        let detail = container.map(|container| json!(container));
        let write = match &detail {
            Some(detail) => bound!(
                "INSERT INTO containers (agent_id, node_id, container) VALUES ($1, $2, $3)
                 ON CONFLICT (agent_id) DO UPDATE SET node_id = $2, container = $3",
                agent,
                node.to_string(),
                detail.to_string(),
            ),
            None => bound!("DELETE FROM containers WHERE agent_id = $1", agent),
        };
        write.execute(ledger.connection()).await?;
        ledger.append(AuditEntry { detail, ..act.entry(kind, Some(node)) }).await?;
        ledger.commit().await
    }
}

fn container(row: &AnyRow) -> Result<AgentContainer> {
    let mut container: Container = serde_json::from_value(row.parse("container")?)
        .map_err(|error| sqlx::Error::Decode(error.into()))?;
    // A node stops it on time without a word.
    let stops_at = container.stops_at.as_ref().and_then(|at| at.parse::<Timestamp>().ok());
    if stops_at.is_some_and(|at| at <= Timestamp::now()) {
        container.state = ContainerState::Stopped;
    }
    Ok(AgentContainer {
        agent_id: row.parse("agent_id")?,
        node_id: row.parse("node_id")?,
        container,
    })
}
