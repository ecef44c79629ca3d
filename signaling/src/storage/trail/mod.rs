//! Reading the audit trail, which [`super::audit`] writes.

mod verify;

use deskside_protocol::api::{AuditRow, List, Person};
use deskside_protocol::{AgentId, AuditKind, NodeId, OrgId, Role, SessionId, UserId};
use jiff::Timestamp;
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row, query};

use super::row::{Columns, rfc3339, text};
use super::{Paging, Result, Store};
pub(super) use verify::{Chain, Ends};
pub use verify::{ChainCheck, Fault};

/// The rows of one organization that meet every condition given.
#[derive(Debug, Clone)]
pub struct AuditFilter {
    pub org: OrgId,
    /// The reader, if they may see only their own rows.
    pub confined_to: Option<UserId>,
    /// Any of these. None stands for all.
    pub kinds: Vec<AuditKind>,
    pub person: Option<UserId>,
    pub agent: Option<AgentId>,
    pub node: Option<NodeId>,
    pub session: Option<SessionId>,
    pub from: Option<Timestamp>,
    /// Left out of the range.
    pub to: Option<Timestamp>,
}

impl From<OrgId> for AuditFilter {
    fn from(org: OrgId) -> Self {
        let (confined_to, kinds, person, agent, node, session, from, to) = Default::default();
        Self { org, confined_to, kinds, person, agent, node, session, from, to }
    }
}

impl AuditFilter {
    /// The conditions on text columns, and the values of their parameters, from `$first` on. Only
    /// those in use are in the statement, so that the planner can pick an index for them.
    fn conditions(&self, first: usize) -> (String, Vec<String>) {
        let one = |value: Option<String>| Vec::from_iter(value);
        let columns = [
            ("organization_id", vec![self.org.to_string()]),
            ("actor_id", one(text(self.confined_to))),
            ("actor_id", one(text(self.person))),
            ("agent_id", one(text(self.agent))),
            ("node_id", one(text(self.node))),
            ("session_id", one(text(self.session))),
            ("kind", self.kinds.iter().map(ToString::to_string).collect()),
        ];
        let (mut conditions, mut values) = (Vec::new(), Vec::new());
        for (column, allowed) in columns.into_iter().filter(|(_, allowed)| !allowed.is_empty()) {
            let places = (first + values.len()..).take(allowed.len());
            let places: Vec<_> = places.map(|place| format!("${place}")).collect();
            conditions.push(format!("a.{column} IN ({})", places.join(", ")));
            values.extend(allowed);
        }
        (conditions.join(" AND "), values)
    }
}

impl Store {
    /// All that a person may read: every row for the owner and admins, and otherwise their own.
    pub async fn audit_readable_by(&self, org: OrgId, reader: UserId) -> Result<AuditFilter> {
        let row = query("SELECT role FROM users WHERE organization_id = $1 AND id = $2")
            .bind(org.to_string())
            .bind(reader.to_string())
            .fetch_optional(&self.reader)
            .await?;
        let confined_to = match row.map(|row| row.parse("role")).transpose()? {
            Some(Role::Owner | Role::Admin) => None,
            Some(Role::Member) | None => Some(reader),
        };
        Ok(AuditFilter { confined_to, ..org.into() })
    }

    pub async fn audit(
        &self,
        filter: impl Into<AuditFilter>,
        paging: Paging<i64>,
    ) -> Result<List<AuditRow>> {
        let filter = filter.into();
        let (conditions, values) = filter.conditions(5);
        let select = query(AssertSqlSafe(format!(
            "SELECT a.*, agents.name AS agent_name, nodes.name AS node_name FROM audit a
             LEFT JOIN agents ON agents.id = a.agent_id
             LEFT JOIN nodes ON nodes.id = a.node_id
             WHERE a.seq < $1 AND a.at >= $2 AND a.at < $3 AND {conditions}
             ORDER BY a.seq DESC LIMIT $4"
        )))
        .bind(paging.before.unwrap_or(i64::MAX))
        .bind(filter.from.map_or(i64::MIN, Timestamp::as_millisecond))
        .bind(filter.to.map_or(i64::MAX, Timestamp::as_millisecond))
        .bind(paging.fetch());
        let select = values.into_iter().fold(select, |select, value| select.bind(value));
        let rows = select.fetch_all(&self.reader).await?;
        Ok(paging.list(rows.iter().map(audit_row).collect::<Result<_>>()?, |row| row.seq))
    }

    /// The people whose rows the filter's reader may see.
    pub async fn audit_people(
        &self,
        filter: &AuditFilter,
        paging: Paging<UserId>,
    ) -> Result<List<Person>> {
        let rows = query(
            "SELECT id, name FROM users WHERE organization_id = $1 AND id < $2 AND $3 IN ('', id)
             ORDER BY id DESC LIMIT $4",
        )
        .bind(filter.org.to_string())
        .bind(paging.before_id())
        .bind(text(filter.confined_to).unwrap_or_default())
        .bind(paging.fetch())
        .fetch_all(&self.reader)
        .await?;
        let person = |row: &AnyRow| Ok(Person { id: row.parse("id")?, name: row.parse("name")? });
        Ok(paging.list(rows.iter().map(person).collect::<Result<_>>()?, |person| person.id))
    }
}

fn audit_row(row: &AnyRow) -> Result<AuditRow> {
    let actor = row.maybe("actor_id")?.zip(row.maybe("actor_name")?);
    let at: i64 = row.try_get("at")?;
    let detail: Option<serde_json::Value> = row.maybe("detail")?;
    let (kind, started) = (row.parse("kind")?, detail.as_ref().and_then(started_at));
    Ok(AuditRow {
        id: row.parse("id")?,
        seq: row.try_get("seq")?,
        kind,
        at: row.time("at")?,
        actor: actor.map(|(id, name)| Person { id, name }),
        node_id: row.maybe("node_id")?,
        node_name: row.maybe("node_name")?,
        agent_id: row.maybe("agent_id")?,
        agent_name: row.maybe("agent_name")?,
        session_id: row.maybe("session_id")?,
        reason: row.maybe("reason")?,
        subject: detail.as_ref().and_then(|detail| detail["subject"].as_str().map(String::from)),
        change: (detail.filter(|_| kind == AuditKind::NodeChanged))
            .and_then(|detail| serde_json::from_value(detail).ok()),
        started_at: started.map(rfc3339),
        // The clock may have been set back during the span.
        duration_ms: started.map(|started| at.saturating_sub(started.as_millisecond()).max(0)),
    })
}

fn started_at(detail: &serde_json::Value) -> Option<Timestamp> {
    Timestamp::from_millisecond(detail["started_at"].as_i64()?).ok()
}
