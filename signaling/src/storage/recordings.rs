//! What is known of each recording. Its bytes are in the object store.

use deskside_protocol::agents::ScreenKind;
use deskside_protocol::api::{List, Person};
use deskside_protocol::recording::{NotRecorded, Recording, RecordingState};
use deskside_protocol::{AgentId, AuditId, AuditKind, Channel, NodeId, OrgId, RecordingId};
use deskside_protocol::{Role, SessionId, UserId};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use sqlx::any::AnyRow;
use sqlx::{Row, query};

use super::row::{Columns, rfc3339, text};
use super::{AuditEntry, Paging, Result, Store};

const DAY_MS: i64 = 86_400_000;
/// Rows that one pass of a sweep takes on.
const SWEPT_AT_ONCE: i64 = 200;

/// What the object store holds of a recording.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// One object for each piece that the node sent.
    Parts,
    /// Those, and the file that they were joined into.
    Both,
    File,
    Nothing,
}

impl Layout {
    fn as_str(self) -> &'static str {
        match self {
            Self::Parts => "parts",
            Self::Both => "both",
            Self::File => "file",
            Self::Nothing => "nothing",
        }
    }
}

/// What it takes to find a recording's bytes, or to add to them.
#[derive(Debug, Clone, Copy)]
pub struct Reel {
    pub id: RecordingId,
    pub org: OrgId,
    pub node: NodeId,
    pub session: SessionId,
    pub channel: Channel,
    pub state: RecordingState,
    pub layout: Layout,
    pub bytes: u64,
}

/// Whose recordings, and which of them.
#[derive(Debug, Clone, Copy)]
pub struct RecordingFilter {
    pub org: OrgId,
    /// Only those of nodes that this person may watch.
    pub reader: (UserId, Role),
    pub agent: Option<AgentId>,
    pub session: Option<SessionId>,
}

/// How the session of a recording in progress stands.
#[derive(Debug, Clone, Copy)]
pub struct Progress {
    /// Of all of the session's recordings.
    pub session_bytes: u64,
    pub closed_at: Option<Timestamp>,
}

macro_rules! select_recordings {
    ($($rest:expr),+) => {
        query(concat!(
            "SELECT r.*, a.name AS agent_name, n.name AS node_name, n.retention_days
             FROM recordings r JOIN agents a ON a.id = r.agent_id JOIN nodes n ON n.id = r.node_id
             WHERE r.organization_id = $1 AND ",
            $($rest),+
        ))
    };
}

/// Whether person `$2` may watch node `n`. `$3` is the narrowest policy that their role is in.
macro_rules! watchable {
    () => {
        "(n.owner_id = $2 OR n.watch_policy IN ('members', $3) OR n.control_policy IN ('members', $3))"
    };
}

fn narrowest_policy(role: Role) -> &'static str {
    if role == Role::Member { "members" } else { "admins" }
}

impl Store {
    pub async fn begin_recording(
        &self,
        id: RecordingId,
        session: SessionId,
        channel: Channel,
        screen: ScreenKind,
        now: Timestamp,
    ) -> Result<()> {
        query(
            "INSERT INTO recordings (id, organization_id, session_id, node_id, agent_id, channel,
                screen, state, layout, bytes, duration_ms, started_at, touched_at)
             SELECT $1, organization_id, id, node_id, agent_id, $3,
                $5, 'recording', 'parts', 0, 0, $4, $4
             FROM sessions WHERE id = $2",
        )
        .bind(id.to_string())
        .bind(session.to_string())
        .bind(channel.as_str())
        .bind(now.as_millisecond())
        .bind(screen.as_str())
        .execute(&self.writer)
        .await?;
        Ok(())
    }

    pub async fn reel(&self, id: RecordingId) -> Result<Option<Reel>> {
        let select = query("SELECT * FROM recordings WHERE id = $1").bind(id.to_string());
        select.fetch_optional(&self.reader).await?.as_ref().map(reel).transpose()
    }

    /// Notes that the node is still there, and that the file has grown from `from` bytes to `to`.
    /// `None` if the recording has ended, or another upload has moved it on.
    pub async fn advance_recording(
        &self,
        id: RecordingId,
        (from, to): (u64, u64),
        duration_ms: u32,
        now: Timestamp,
    ) -> Result<Option<Progress>> {
        let advanced = query(
            "UPDATE recordings SET bytes = $3, touched_at = $5,
                duration_ms = CASE WHEN duration_ms > $4 THEN duration_ms ELSE $4 END
             WHERE id = $1 AND bytes = $2 AND state = 'recording' RETURNING session_id",
        )
        .bind(id.to_string())
        .bind(from as i64)
        .bind(to as i64)
        .bind(i64::from(duration_ms))
        .bind(now.as_millisecond())
        .fetch_all(&self.writer)
        .await?;
        let Some(advanced) = advanced.first() else { return Ok(None) };
        let row = query(
            "SELECT closed_at,
                (SELECT CAST(SUM(bytes) AS BIGINT) FROM recordings WHERE session_id = $1) AS bytes
             FROM sessions WHERE id = $1",
        );
        let row = row.bind(advanced.parse::<String>("session_id")?).fetch_one(&self.reader).await?;
        let closed_at: Option<i64> = row.try_get("closed_at")?;
        Ok(Some(Progress {
            session_bytes: row.try_get::<i64, _>("bytes")? as u64,
            closed_at: closed_at.and_then(|ms| Timestamp::from_millisecond(ms).ok()),
        }))
    }

    /// Ends a recording, and audits it if it is empty or storage failed it. `why` is `None` if its
    /// session ended. Says what became of it, or `None` if it had already ended.
    pub async fn end_recording(
        &self,
        org: OrgId,
        id: RecordingId,
        why: Option<NotRecorded>,
        at: Timestamp,
    ) -> Result<Option<RecordingState>> {
        let mut ledger = self.ledger(org).await?;
        let row = query(
            "SELECT r.*, s.user_id, u.name FROM recordings r
             JOIN sessions s ON s.id = r.session_id JOIN users u ON u.id = s.user_id
             WHERE r.id = $1 AND r.state = 'recording'",
        );
        let row = row.bind(id.to_string()).fetch_optional(ledger.connection()).await?;
        let Some(row) = row else { return Ok(None) };
        let Reel { node, session, channel, bytes, .. } = reel(&row)?;
        let (state, why) = match bytes {
            0 => (RecordingState::Failed, why.or(Some(NotRecorded::Interrupted))),
            _ => (RecordingState::Saved, why),
        };
        query("UPDATE recordings SET state = $2, why = $3, touched_at = $4 WHERE id = $1")
            .bind(id.to_string())
            .bind(state.as_str())
            .bind(text(why))
            .bind(at.as_millisecond())
            .execute(ledger.connection())
            .await?;
        if bytes == 0 || why == Some(NotRecorded::StorageUnavailable) {
            let entry = AuditEntry {
                id: AuditId::generate(),
                kind: AuditKind::SessionUnrecorded,
                at,
                actor: Some(Person { id: row.parse("user_id")?, name: row.parse("name")? }),
                node: Some(node),
                agent: Some(row.parse("agent_id")?),
                session: Some(session),
                reason: why.map(NotRecorded::as_str),
                detail: Some(json!({ "subject": channel })),
            };
            ledger.append(entry).await?;
        }
        ledger.commit().await?;
        Ok(Some(state))
    }

    /// Those in progress whose node has been silent for `long`, or for `short` after the session.
    pub async fn abandoned_recordings(
        &self,
        (short, long): (SignedDuration, SignedDuration),
        now: Timestamp,
    ) -> Result<Vec<Reel>> {
        let select = query(
            "SELECT r.* FROM recordings r JOIN sessions s ON s.id = r.session_id
             WHERE r.state = 'recording'
                AND (r.touched_at < $2 OR (r.touched_at < $1 AND s.closed_at < $1)) LIMIT $3",
        );
        let select =
            select.bind((now - short).as_millisecond()).bind((now - long).as_millisecond());
        select.bind(SWEPT_AT_ONCE).fetch_all(&self.reader).await?.iter().map(reel).collect()
    }

    /// Marks as expired those that are older than their node keeps them, and says how many.
    pub async fn expire_recordings(&self, now: Timestamp) -> Result<u64> {
        let update = query(
            "UPDATE recordings SET state = 'expired' WHERE state = 'saved' AND started_at < $1 - $2
                AND started_at < $1 - $2 * (SELECT retention_days FROM nodes WHERE id = node_id)",
        );
        let update = update.bind(now.as_millisecond()).bind(DAY_MS);
        Ok(update.execute(&self.writer).await?.rows_affected())
    }

    /// Those that ended before `cutoff`, and have objects to be joined or deleted.
    pub async fn untidy_recordings(&self, cutoff: Timestamp) -> Result<Vec<Reel>> {
        let select = query(
            "SELECT * FROM recordings WHERE touched_at < $1 AND (
                (state = 'saved' AND layout IN ('parts', 'both'))
                OR (state IN ('failed', 'expired') AND layout IN ('parts', 'both', 'file')))
             ORDER BY touched_at LIMIT $2",
        );
        let select = select.bind(cutoff.as_millisecond()).bind(SWEPT_AT_ONCE);
        select.fetch_all(&self.reader).await?.iter().map(reel).collect()
    }

    pub async fn set_layout(&self, id: RecordingId, layout: Layout, now: Timestamp) -> Result<()> {
        query("UPDATE recordings SET layout = $2, touched_at = $3 WHERE id = $1")
            .bind(id.to_string())
            .bind(layout.as_str())
            .bind(now.as_millisecond())
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// The node's name, if the person may watch it. A removed node keeps its last policies.
    pub async fn watchable_node(
        &self,
        org: OrgId,
        (user, role): (UserId, Role),
        node: NodeId,
    ) -> Result<Option<String>> {
        let select = query(concat!(
            "SELECT name FROM nodes n WHERE organization_id = $1 AND id = $4 AND ",
            watchable!()
        ));
        let select = select.bind(org.to_string()).bind(user.to_string());
        let select = select.bind(narrowest_policy(role)).bind(node.to_string());
        select.fetch_optional(&self.reader).await?.map(|row| row.parse("name")).transpose()
    }

    pub async fn recording(&self, org: OrgId, id: RecordingId) -> Result<Option<Recording>> {
        let select = select_recordings!("r.id = $2").bind(org.to_string()).bind(id.to_string());
        Ok(self.with_sessions(org, select.fetch_all(&self.reader).await?).await?.pop())
    }

    pub async fn recordings(
        &self,
        filter: RecordingFilter,
        paging: Paging<RecordingId>,
    ) -> Result<List<Recording>> {
        let RecordingFilter { org, reader: (user, role), agent, session } = filter;
        // Each has an index of its own, which one statement for all three would not use.
        macro_rules! page_of {
            ($which:literal) => {
                select_recordings!(
                    watchable!(),
                    " AND r.id < $4 AND ",
                    $which,
                    " ORDER BY r.id DESC LIMIT $5"
                )
            };
        }
        let select = match (agent, session) {
            (_, Some(_)) => page_of!("$6 IN ('', r.agent_id) AND r.session_id = $7"),
            (Some(_), None) => page_of!("r.agent_id = $6 AND $7 = ''"),
            (None, None) => page_of!("$6 = '' AND $7 = ''"),
        };
        let rows = select
            .bind(org.to_string())
            .bind(user.to_string())
            .bind(narrowest_policy(role))
            .bind(paging.before_id())
            .bind(paging.fetch())
            .bind(text(agent).unwrap_or_default())
            .bind(text(session).unwrap_or_default())
            .fetch_all(&self.reader)
            .await?;
        Ok(paging.list(self.with_sessions(org, rows).await?, |recording| recording.id))
    }

    async fn with_sessions(&self, org: OrgId, rows: Vec<AnyRow>) -> Result<Vec<Recording>> {
        let mut recordings = rows.iter().map(recording).collect::<Result<Vec<_>>>()?;
        for recording in &mut recordings {
            let session = self.session(org, recording.session_id).await?;
            recording.spans = session.map(|session| session.spans).unwrap_or_default();
            recording.steps = self.steps_of_session(recording.session_id).await?;
        }
        Ok(recordings)
    }
}

pub(super) fn reel(row: &AnyRow) -> Result<Reel> {
    let stored: String = row.try_get("layout")?;
    let layouts = [Layout::Parts, Layout::Both, Layout::File];
    Ok(Reel {
        id: row.parse("id")?,
        org: row.parse("organization_id")?,
        node: row.parse("node_id")?,
        session: row.parse("session_id")?,
        channel: row.parse("channel")?,
        state: row.parse("state")?,
        layout: layouts.into_iter().find(|it| it.as_str() == stored).unwrap_or(Layout::Nothing),
        bytes: row.try_get::<i64, _>("bytes")? as u64,
    })
}

fn recording(row: &AnyRow) -> Result<Recording> {
    let Reel { id, node, session, channel, state, bytes, .. } = reel(row)?;
    let (started, days): (i64, i64) = (row.try_get("started_at")?, row.try_get("retention_days")?);
    let expires = Timestamp::from_millisecond(started + days * DAY_MS).unwrap_or(Timestamp::MAX);
    Ok(Recording {
        id,
        session_id: session,
        agent_id: row.parse("agent_id")?,
        agent_name: row.parse("agent_name")?,
        node_id: node,
        node_name: row.parse("node_name")?,
        channel,
        screen: row.parse("screen")?,
        state,
        why: match state {
            RecordingState::Expired => Some(NotRecorded::Expired),
            _ => row.maybe("why")?,
        },
        started_at: row.time("started_at")?,
        duration_ms: row.try_get::<i64, _>("duration_ms")? as u32,
        bytes,
        expires_at: rfc3339(expires),
        spans: Vec::new(),
        steps: 0,
    })
}
