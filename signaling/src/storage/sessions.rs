//! Sessions. Each opening and closing is written together with its audit row.

use deskside_protocol::UserId;
use deskside_protocol::api::{List, Person, RunBinding, Session};
use deskside_protocol::{AgentId, AuditId, AuditKind, Channel, CloseReason, NodeId, OpenReason};
use deskside_protocol::{OrgId, RunId, SessionId, SessionState};
use jiff::Timestamp;
use sqlx::any::AnyRow;
use sqlx::{Row, query};

use super::row::{Columns, text};
use super::{AuditEntry, Paging, Result, Store};

const SESSIONS_PER_RUN: i64 = 100;

macro_rules! select_sessions {
    ($rest:literal) => {
        query(concat!(
            "SELECT s.*, u.name FROM sessions s JOIN users u ON u.id = s.user_id
             WHERE s.organization_id = $1 AND ",
            $rest
        ))
    };
}

#[derive(Debug, Clone)]
pub struct NewSession {
    pub id: SessionId,
    pub org: OrgId,
    pub user: Person,
    pub agent: AgentId,
    pub node: NodeId,
    pub channel: Channel,
    pub reason: OpenReason,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Opening {
    Opened,
    OrganizationFull,
}

impl Store {
    /// The organization's limit is counted here, under its lock, because it spans nodes.
    pub async fn open_session(
        &self,
        new: NewSession,
        org_limit: u32,
        now: Timestamp,
    ) -> Result<Opening> {
        let mut ledger = self.ledger(new.org).await?;
        self.require_home(&mut ledger, new.node).await?;
        let count =
            query("SELECT COUNT(*) FROM sessions WHERE organization_id = $1 AND closed_at IS NULL");
        let count = count.bind(new.org.to_string()).fetch_one(ledger.connection()).await?;
        if count.try_get::<i64, _>(0)? >= org_limit.into() {
            return Ok(Opening::OrganizationFull);
        }
        query(
            "INSERT INTO sessions
                (id, organization_id, user_id, agent_id, node_id, channel, open_reason, opened_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
        )
        .bind(new.id.to_string())
        .bind(new.org.to_string())
        .bind(new.user.id.to_string())
        .bind(new.agent.to_string())
        .bind(new.node.to_string())
        .bind(new.channel.as_str())
        .bind(new.reason.as_str())
        .bind(now.as_millisecond())
        .execute(ledger.connection())
        .await?;
        let entry = AuditEntry {
            id: AuditId::generate(),
            kind: AuditKind::SessionOpened,
            at: now,
            actor: Some(new.user),
            node: Some(new.node),
            agent: Some(new.agent),
            session: Some(new.id),
            reason: Some(new.reason.as_str()),
            detail: None,
        };
        ledger.append(entry).await?;
        ledger.commit().await?;
        Ok(Opening::Opened)
    }

    /// Does nothing to a session that is already closed, so it can be repeated.
    pub async fn close_session(
        &self,
        org: OrgId,
        id: SessionId,
        reason: CloseReason,
        at: Timestamp,
    ) -> Result<()> {
        let mut ledger = self.ledger(org).await?;
        let row = select_sessions!("s.id = $2 AND s.closed_at IS NULL")
            .bind(org.to_string())
            .bind(id.to_string())
            .fetch_optional(ledger.connection())
            .await?;
        let Some(session) = row.as_ref().map(session).transpose()? else { return Ok(()) };
        query("UPDATE sessions SET closed_at = $2, close_reason = $3 WHERE id = $1")
            .bind(id.to_string())
            .bind(at.as_millisecond())
            .bind(reason.as_str())
            .execute(ledger.connection())
            .await?;
        let entry = AuditEntry {
            id: AuditId::generate(),
            kind: AuditKind::SessionClosed,
            at,
            actor: Some(session.user),
            node: Some(session.node_id),
            agent: Some(session.agent_id),
            session: Some(id),
            reason: Some(reason.as_str()),
            detail: None,
        };
        ledger.append(entry).await?;
        ledger.commit().await
    }

    /// Closes what a crash left open, and says how many there were.
    pub async fn close_all_sessions(&self, reason: CloseReason, now: Timestamp) -> Result<usize> {
        self.close_sessions_on(None, reason, now).await
    }

    /// With no node, on all.
    pub async fn close_sessions_on(
        &self,
        node: Option<NodeId>,
        reason: CloseReason,
        now: Timestamp,
    ) -> Result<usize> {
        let open = bound!(
            "SELECT organization_id, id FROM sessions WHERE closed_at IS NULL AND $1 IN ('', node_id)",
            text(node).unwrap_or_default(),
        );
        let rows = open.fetch_all(&self.reader).await?;
        if let (Some(node), Some(row)) = (node, rows.first()) {
            // Another replica may have taken the node meanwhile, and these may be its sessions.
            let mut ledger = self.ledger(row.parse("organization_id")?).await?;
            let is_home = self.is_home(&mut ledger, node).await?;
            ledger.commit().await?;
            if !is_home {
                return Ok(0);
            }
        }
        let count = rows.len();
        for row in rows {
            self.close_session(row.parse("organization_id")?, row.parse("id")?, reason, now)
                .await?;
        }
        Ok(count)
    }

    pub async fn session_live(&self, id: SessionId, at: Timestamp) -> Result<()> {
        query("UPDATE sessions SET live_at = $2 WHERE id = $1 AND live_at IS NULL")
            .bind(id.to_string())
            .bind(at.as_millisecond())
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    pub async fn set_session_channel(&self, id: SessionId, channel: Channel) -> Result<()> {
        query("UPDATE sessions SET channel = $2 WHERE id = $1")
            .bind(id.to_string())
            .bind(channel.as_str())
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// Adds a binding record after those that the session has.
    pub async fn bind_run(
        &self,
        org: OrgId,
        session: SessionId,
        run: RunId,
        at: Timestamp,
    ) -> Result<()> {
        query(
            "INSERT INTO run_bindings (organization_id, session_id, position, run_id, bound_at)
             VALUES ($1, $2, (SELECT COUNT(*) + 1 FROM run_bindings WHERE session_id = $2), $3, $4)",
        )
        .bind(org.to_string())
        .bind(session.to_string())
        .bind(run.to_string())
        .bind(at.as_millisecond())
        .execute(&self.writer)
        .await?;
        Ok(())
    }

    pub async fn session(&self, org: OrgId, id: SessionId) -> Result<Option<Session>> {
        let select = select_sessions!("s.id = $2").bind(org.to_string()).bind(id.to_string());
        Ok(self.with_history(select.fetch_all(&self.reader).await?).await?.pop())
    }

    /// The node of an open session, for a caller whose only credential is a ticket.
    pub async fn node_of_session(&self, id: SessionId) -> Result<Option<NodeId>> {
        let select = query("SELECT node_id FROM sessions WHERE id = $1 AND closed_at IS NULL");
        let row = select.bind(id.to_string()).fetch_optional(&self.reader).await?;
        row.map(|row| row.parse("node_id")).transpose()
    }

    pub async fn sessions(&self, org: OrgId, paging: Paging<SessionId>) -> Result<List<Session>> {
        let rows = select_sessions!("s.id < $2 ORDER BY s.id DESC LIMIT $3")
            .bind(org.to_string())
            .bind(paging.before_id())
            .bind(paging.fetch())
            .fetch_all(&self.reader)
            .await?;
        Ok(paging.list(self.with_history(rows).await?, |session| session.id))
    }

    /// A member's own sessions, and those on nodes that they may watch. With `only`, that one.
    pub async fn sessions_seen_by(
        &self,
        org: OrgId,
        member: UserId,
        only: Option<SessionId>,
        paging: Paging<SessionId>,
    ) -> Result<List<Session>> {
        let select = match only {
            Some(id) => select_sessions!(
                "s.id = $2 AND (s.user_id = $4 OR EXISTS (
                    SELECT 1 FROM nodes WHERE id = s.node_id
                        AND (owner_id = $4 OR 'members' IN (watch_policy, control_policy))))
                 LIMIT $3"
            )
            .bind(org.to_string())
            .bind(id.to_string()),
            // Each part has an index, so that nobody's page costs a walk past everybody else's rows.
            None => select_sessions!(
                "s.id IN (
                    SELECT id FROM (
                        SELECT id FROM sessions WHERE organization_id = $1 AND user_id = $4
                            AND id < $2 ORDER BY id DESC LIMIT $3) AS own
                    UNION ALL SELECT id FROM (
                        SELECT id FROM sessions WHERE node_id IN (
                            SELECT id FROM nodes WHERE organization_id = $1 AND owner_id = $4
                            UNION SELECT id FROM nodes WHERE organization_id = $1
                                AND (watch_policy = 'members' OR control_policy = 'members'))
                            AND id < $2 ORDER BY id DESC LIMIT $3) AS watchable)
                 ORDER BY s.id DESC LIMIT $3"
            )
            .bind(org.to_string())
            .bind(paging.before_id()),
        };
        let rows =
            select.bind(paging.fetch()).bind(member.to_string()).fetch_all(&self.reader).await?;
        Ok(paging.list(self.with_history(rows).await?, |session| session.id))
    }

    /// The newest [`SESSIONS_PER_RUN`] that were open during a Run, oldest first.
    pub async fn sessions_of_run(&self, org: OrgId, run: RunId) -> Result<Vec<Session>> {
        let select = select_sessions!(
            "s.id IN (SELECT session_id FROM run_bindings WHERE run_id = $2)
             ORDER BY s.id DESC LIMIT $3"
        );
        let select = select.bind(org.to_string()).bind(run.to_string()).bind(SESSIONS_PER_RUN);
        let mut rows = select.fetch_all(&self.reader).await?;
        rows.reverse();
        self.with_history(rows).await
    }

    /// Oldest first.
    pub async fn open_sessions(&self, org: OrgId) -> Result<Vec<Session>> {
        let select = select_sessions!("s.closed_at IS NULL").bind(org.to_string());
        // Sorted here, or SQLite would walk every session there has been, for the sake of the order.
        let mut open = self.with_history(select.fetch_all(&self.reader).await?).await?;
        open.sort_by_key(|session| session.id);
        Ok(open)
    }

    async fn with_history(&self, rows: Vec<AnyRow>) -> Result<Vec<Session>> {
        let mut sessions = rows.iter().map(session).collect::<Result<Vec<_>>>()?;
        for session in &mut sessions {
            let rows = query("SELECT * FROM run_bindings WHERE session_id = $1 ORDER BY position")
                .bind(session.id.to_string())
                .fetch_all(&self.reader)
                .await?;
            for row in rows {
                let (run_id, bound_at) = (row.parse("run_id")?, row.time("bound_at")?);
                session.runs.push(RunBinding { run_id, bound_at });
            }
            session.spans = self.spans_of(session).await?;
        }
        Ok(sessions)
    }
}

fn session(row: &AnyRow) -> Result<Session> {
    let closed_at = row.maybe_time("closed_at")?;
    Ok(Session {
        id: row.parse("id")?,
        agent_id: row.parse("agent_id")?,
        node_id: row.parse("node_id")?,
        user: Person { id: row.parse("user_id")?, name: row.parse("name")? },
        channel: row.parse("channel")?,
        state: match (row.maybe_time("live_at")?, &closed_at) {
            (_, Some(_)) => SessionState::Ended,
            (Some(_), None) => SessionState::Live,
            (None, None) => SessionState::Connecting,
        },
        open_reason: row.parse("open_reason")?,
        opened_at: row.time("opened_at")?,
        closed_at,
        close_reason: row.maybe("close_reason")?,
        runs: Vec::new(),
        spans: Vec::new(),
    })
}
