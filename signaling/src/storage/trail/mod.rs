//! Reading the audit trail, which [`super::audit`] writes.

mod verify;

use std::collections::BTreeSet;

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
    /// Selects the `seq` of the first `$4` rows of the organization `$6` that lie between `$5` and
    /// `$1`, and from the time `$2` to `$3`. Also gives the values of its parameters from `$7` on.
    ///
    /// SQLite has no statistics to choose an index by, so it is told that of the narrowest condition.
    fn select(&self, is_sqlite: bool) -> (String, Vec<String>) {
        let ids = [
            ("session", text(self.session)),
            ("agent", text(self.agent)),
            ("node", text(self.node)),
            ("actor", text(self.confined_to)),
            ("actor", text(self.person)),
        ];
        let ids = ids.into_iter().filter_map(|(subject, id)| Some((subject, id?)));
        let (subjects, mut values): (Vec<_>, Vec<_>) = ids.unzip();
        // The index of times does not give rows in order, and `+ 0` keeps it from being chosen.
        let mut shared = "organization_id = $6 AND seq < $1 AND seq > $5
                          AND at + 0 >= $2 AND at + 0 < $3"
            .to_owned();
        for (subject, place) in subjects.iter().zip(7..) {
            shared += &format!(" AND {subject}_id = ${place}");
        }
        let kinds: BTreeSet<_> = self.kinds.iter().map(ToString::to_string).collect();
        let places: Vec<_> =
            (7 + values.len()..).take(kinds.len()).map(|n| format!("${n}")).collect();
        values.extend(kinds);
        // An index gives one kind in order, so each is read on its own.
        let each_kind = || places.iter().map(|place| format!("AND kind = {place}")).collect();
        let (index, parts) = match subjects.first().copied() {
            subject if places.is_empty() => (subject, vec![String::new()]),
            None => (Some("kind"), each_kind()),
            Some("actor") => (Some("actor_and_kind"), each_kind()),
            subject => (subject, vec![format!("AND kind IN ({})", places.join(", "))]),
        };
        let hint = index.filter(|_| is_sqlite).map(|index| format!("INDEXED BY audit_by_{index}"));
        let hint = hint.unwrap_or_default();
        let parts = parts.iter().map(|part| {
            format!(
                "SELECT seq FROM (SELECT seq FROM audit {hint} WHERE {shared} {part}
                                  ORDER BY seq DESC LIMIT $4) AS part"
            )
        });
        (parts.collect::<Vec<_>>().join(" UNION ALL "), values)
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
        let [from, to] = [(filter.from, Timestamp::MIN), (filter.to, Timestamp::MAX)]
            .map(|(given, end)| given.unwrap_or(end).as_millisecond());
        let (after, before) = match filter.from.or(filter.to) {
            Some(_) => self.rows_around(filter.org, from, to).await?,
            None => (None, None),
        };
        let is_sqlite = self.reader.connect_options().database_url.scheme() == "sqlite";
        let (found, values) = filter.select(is_sqlite);
        let select = query(AssertSqlSafe(format!(
            "SELECT a.*, agents.name AS agent_name, nodes.name AS node_name FROM audit a
             LEFT JOIN agents ON agents.id = a.agent_id
             LEFT JOIN nodes ON nodes.id = a.node_id
             WHERE a.organization_id = $6 AND a.seq IN ({found})
             ORDER BY a.seq DESC LIMIT $4"
        )))
        .bind(before.into_iter().chain(paging.before).min().unwrap_or(i64::MAX))
        .bind(from)
        .bind(to)
        .bind(paging.fetch())
        .bind(after.unwrap_or(i64::MIN))
        .bind(filter.org.to_string());
        let select = values.into_iter().fold(select, |select, value| select.bind(value));
        let rows = select.fetch_all(&self.reader).await?;
        Ok(paging.list(rows.iter().map(audit_row).collect::<Result<_>>()?, |row| row.seq))
    }

    /// A row that comes before all of those in a range of times, and one that comes after. No row
    /// is out of order by more than the chain's `lateness`.
    async fn rows_around(
        &self,
        org: OrgId,
        from: i64,
        to: i64,
    ) -> Result<(Option<i64>, Option<i64>)> {
        let select = bound!(
            "SELECT (SELECT seq FROM audit WHERE organization_id = $1 AND at < $2 - h.lateness
                     ORDER BY at DESC, seq DESC LIMIT 1) AS earlier,
                    (SELECT seq FROM audit WHERE organization_id = $1 AND at >= $3 + h.lateness
                     ORDER BY at, seq LIMIT 1) AS later
             FROM audit_heads h WHERE h.organization_id = $1",
            org.to_string(),
            from,
            to,
        );
        let Some(row) = select.fetch_optional(&self.reader).await? else { return Ok((None, None)) };
        Ok((row.try_get("earlier")?, row.try_get("later")?))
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
