//! The journal: one chain of hashes for each agent. And the armings and scripts that go with it.

mod arming;
mod scripts;

use deskside_protocol::api::List;
use deskside_protocol::journal::{JournalEntry, Moment};
use deskside_protocol::tools::call::{Act, ToolCode};
use deskside_protocol::{AgentId, NodeId, OrgId, RunId};
use jiff::Timestamp;
use sqlx::Row;
use sqlx::any::AnyRow;
use uuid::Uuid;

use super::audit::chain;
use super::row::{Columns, text};
use super::teach::{from_json, json};
use super::trail::{Chain, Ends};
use super::{ChainCheck, Fault, Paging, Reader, Result, Store};
pub use arming::{Asked, Refusal as ArmingRefusal, Ruling};

const DAY_MS: i64 = 24 * 60 * 60 * 1000;
/// Rows read at a time, by a sweep or a check.
const BATCH: i64 = 500;
/// The text columns that a row's hash covers, in order.
const HASHED: [&str; 11] = [
    "id",
    "organization_id",
    "node_id",
    "run_id",
    "tool",
    "intent",
    "act",
    "code",
    "before_hash",
    "after_hash",
    "lost",
];

/// How many of an agent's newest rows are kept, and how many of those keep their frames.
#[derive(Debug, Clone, Copy)]
pub struct JournalBounds {
    pub rows: i64,
    pub framed: i64,
}

impl JournalBounds {
    /// A check allows no more to be missing than these say, so raising one needs a migration.
    pub const USUAL: Self = Self { rows: 100_000, framed: 10_000 };
}

/// An action, on its way into the journal.
#[derive(Debug, Clone)]
pub struct Deed {
    pub org: OrgId,
    pub agent: AgentId,
    pub node: NodeId,
    /// When it was called for.
    pub at: Timestamp,
    /// Without one, it belongs to the agent's newest Run that was in flight then.
    pub replay: Option<RunId>,
    pub tool: &'static str,
    pub intent: Option<String>,
    pub act: Act,
    pub code: Option<ToolCode>,
}

/// What names a row's frames, and their hashes.
#[derive(Debug, Clone)]
pub struct Framed {
    pub agent: AgentId,
    pub id: Uuid,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Framed {
    pub fn hash(&self, moment: Moment) -> Option<&str> {
        match moment {
            Moment::Before => self.before.as_deref(),
            Moment::After => self.after.as_deref(),
        }
    }

    /// In the object store.
    pub fn key(&self, moment: Moment) -> String {
        format!("journal/{}/{}.{moment}.jpg", self.agent, self.id)
    }
}

impl Store {
    /// `lost` counts the actions since the last row that have none.
    pub async fn append_journal(
        &self,
        deed: &Deed,
        frames: &Framed,
        lost: u32,
        bounds: JournalBounds,
    ) -> Result<()> {
        let (agent, at) = (deed.agent.to_string(), deed.at.as_millisecond());
        let run = match deed.replay {
            None => self.run_at(deed.agent, at).await?,
            replay => replay,
        };
        let columns: [_; HASHED.len()] = [
            text(Some(frames.id)),
            text(Some(deed.org)),
            text(Some(deed.node)),
            text(run),
            text(Some(deed.tool)),
            deed.intent.clone(),
            Some(json(&deed.act)),
            text(deed.code),
            frames.before.clone(),
            frames.after.clone(),
            text((lost > 0).then_some(lost)),
        ];
        let mut tx = self.begin_briefly().await?;
        // A write, because that takes the lock on both databases.
        let head = bound!(
            "INSERT INTO journal_heads (agent_id, seq, hash, base_seq, base_hash)
             VALUES ($1, 1, '', 0, '')
             ON CONFLICT (agent_id) DO UPDATE SET seq = journal_heads.seq + 1 RETURNING seq, hash",
            agent.clone(),
        );
        let head = head.fetch_one(&mut *tx).await?;
        let seq: i64 = head.try_get("seq")?;
        let hash = chain(&head.parse::<String>("hash")?, &agent, seq, at, &columns);
        let insert = bound!(
            "INSERT INTO journal (agent_id, seq, at, hash, frames, id, organization_id, node_id,
                                  run_id, tool, intent, act, code, before_hash, after_hash, lost)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)",
            agent.clone(),
            seq,
            at,
            hash.clone(),
            if frames.before.is_some() || frames.after.is_some() { "kept" } else { "none" },
        );
        let insert = columns.into_iter().fold(insert, |insert, column| insert.bind(column));
        insert.execute(&mut *tx).await?;
        bound!("UPDATE journal_heads SET hash = $2 WHERE agent_id = $1", agent.clone(), hash)
            .execute(&mut *tx)
            .await?;
        if seq > bounds.framed {
            let expire = "UPDATE journal SET frames = 'expired'
                          WHERE agent_id = $1 AND seq = $2 AND frames = 'kept'";
            bound!(expire, agent.clone(), seq - bounds.framed).execute(&mut *tx).await?;
        }
        if seq > bounds.rows {
            let rebase = "UPDATE journal_heads SET base_seq = $2, base_hash =
                            COALESCE((SELECT hash FROM journal WHERE agent_id = $1 AND seq = $2), '')
                          WHERE agent_id = $1";
            for statement in [rebase, "DELETE FROM journal WHERE agent_id = $1 AND seq <= $2"] {
                bound!(statement, agent.clone(), seq - bounds.rows).execute(&mut *tx).await?;
            }
        }
        Ok(tx.commit().await?)
    }

    /// Of the Runs that the agent reported itself.
    async fn run_at(&self, agent: AgentId, at: i64) -> Result<Option<RunId>> {
        let select = bound!(
            "SELECT MAX(r.id) AS id FROM (
                SELECT id, started_at FROM runs WHERE agent_id = $1 AND finished_at IS NULL UNION ALL
                SELECT id, started_at FROM runs WHERE agent_id = $1 AND finished_at > $2) r
             WHERE r.started_at <= $2
                AND NOT EXISTS (SELECT 1 FROM replays WHERE run_id = r.id)
                AND NOT EXISTS (SELECT 1 FROM demonstrations WHERE agent_id = $1 AND run_id = r.id)",
            agent.to_string(),
            at,
        );
        select.fetch_one(&self.reader).await?.maybe("id")
    }

    /// Oldest first.
    pub async fn journal_of_run(
        &self,
        reader: Reader,
        run: RunId,
        paging: Paging<i64>,
    ) -> Result<List<JournalEntry>> {
        let select = watched!(
            "SELECT j.* FROM journal j JOIN nodes n ON n.id = j.node_id
             WHERE j.organization_id = $1 AND j.run_id = $4 AND j.seq > $5 AND",
            "ORDER BY j.seq LIMIT $6"
        );
        self.entries(select, reader, run.to_string(), paging.before.unwrap_or(0), paging).await
    }

    /// Newest first.
    pub async fn journal_of_agent(
        &self,
        reader: Reader,
        agent: AgentId,
        paging: Paging<i64>,
    ) -> Result<List<JournalEntry>> {
        let select = watched!(
            "SELECT j.* FROM journal j JOIN nodes n ON n.id = j.node_id
             WHERE j.organization_id = $1 AND j.agent_id = $4 AND j.seq < $5 AND",
            "ORDER BY j.seq DESC LIMIT $6"
        );
        let before = paging.before.unwrap_or(i64::MAX);
        self.entries(select, reader, agent.to_string(), before, paging).await
    }

    async fn entries(
        &self,
        select: &'static str,
        Reader { org, user, role }: Reader,
        of: String,
        cursor: i64,
        paging: Paging<i64>,
    ) -> Result<List<JournalEntry>> {
        let (org, user) = (org.to_string(), user.to_string());
        let select = bound!(select, org, user, role.as_str(), of, cursor, paging.fetch());
        let rows = select.fetch_all(&self.reader).await?;
        Ok(paging.list(rows.iter().map(entry).collect::<Result<_>>()?, |entry| entry.seq))
    }

    /// A row's frames and its node, unless they have expired.
    pub async fn journal_frames(
        &self,
        agent: AgentId,
        seq: i64,
    ) -> Result<Option<(Framed, NodeId)>> {
        let select = "SELECT * FROM journal WHERE agent_id = $1 AND seq = $2 AND frames = 'kept'";
        let row = bound!(select, agent.to_string(), seq).fetch_optional(&self.reader).await?;
        row.map(|row| Ok((framed(&row)?, row.parse("node_id")?))).transpose()
    }

    /// Expires the frames that are past their node's retention, and gives some that are yet to be
    /// deleted, with their rows' numbers.
    pub async fn expire_frames(&self, now: Timestamp) -> Result<Vec<(i64, Framed)>> {
        bound!(
            "UPDATE journal SET frames = 'expired' WHERE frames = 'kept' AND at < $1 - $2
                AND at < $1 - $2 * (SELECT retention_days FROM nodes WHERE nodes.id = node_id)",
            now.as_millisecond(),
            DAY_MS,
        )
        .execute(&self.writer)
        .await?;
        let select = bound!("SELECT * FROM journal WHERE frames = 'expired' LIMIT $1", BATCH);
        select.fetch_all(&self.reader).await?.iter().map(numbered).collect()
    }

    pub async fn frames_deleted(&self, rows: &[(i64, Framed)]) -> Result<()> {
        let mut tx = self.begin_briefly().await?;
        for (seq, frames) in rows {
            let update = "UPDATE journal SET frames = 'gone' WHERE agent_id = $1 AND seq = $2";
            bound!(update, frames.agent.to_string(), *seq).execute(&mut *tx).await?;
        }
        Ok(tx.commit().await?)
    }

    pub async fn journal_chains(&self) -> Result<Vec<AgentId>> {
        let select = "SELECT agent_id FROM journal_heads UNION SELECT agent_id FROM journal
                      ORDER BY agent_id";
        let rows = bound!(select).fetch_all(&self.reader).await?;
        rows.iter().map(|row| row.parse("agent_id")).collect()
    }

    /// Checks an agent's rows, and gives its head's hash too.
    pub async fn check_journal(
        &self,
        agent: AgentId,
        bounds: JournalBounds,
    ) -> Result<(ChainCheck, String)> {
        let chain = Chain {
            key: agent.to_string(),
            select: "SELECT * FROM journal WHERE agent_id = $1 AND seq > $2 AND seq <= $3
                     ORDER BY seq LIMIT $4",
            hashed: &HASHED,
        };
        let mut ends = self.journal_ends(agent).await?;
        loop {
            let droppable = (ends.head - bounds.rows).max(0);
            let check = match ends.base > droppable {
                true => ChainCheck::Broken { seq: droppable + 1, fault: Fault::Missing },
                false => self.check_chain(&chain, &ends).await?,
            };
            // A running server may have dropped the oldest row meanwhile.
            let now = self.journal_ends(agent).await?;
            match check {
                ChainCheck::Broken { seq, .. } if ends.base < seq && seq <= now.base => ends = now,
                check => return Ok((check, ends.hash)),
            }
        }
    }

    async fn journal_ends(&self, agent: AgentId) -> Result<Ends> {
        let select = bound!(
            "SELECT COALESCE(h.seq, 0) AS head, COALESCE(h.hash, '') AS hash,
                COALESCE(h.base_seq, 0) AS base, COALESCE(h.base_hash, '') AS base_hash,
                COALESCE((SELECT MAX(seq) FROM journal WHERE agent_id = $1), 0) AS newest
             FROM (SELECT 1 AS one) one LEFT JOIN journal_heads h ON h.agent_id = $1",
            agent.to_string(),
        );
        let row = select.fetch_one(&self.reader).await?;
        let (base, base_hash) = (row.try_get("base")?, row.parse("base_hash")?);
        let (head, hash, newest) =
            (row.try_get("head")?, row.parse("hash")?, row.try_get("newest")?);
        Ok(Ends { base, base_hash, head, hash, newest })
    }

    /// The next rows after `after` whose frames must be there. One that is marked as expired is
    /// among them if it cannot be so yet: no retention is shorter than a day.
    pub async fn frames_due(
        &self,
        agent: AgentId,
        after: i64,
        now: Timestamp,
        bounds: JournalBounds,
    ) -> Result<Vec<(i64, Framed)>> {
        let select = bound!(
            "SELECT * FROM journal WHERE agent_id = $1 AND seq > $2 AND (frames = 'kept'
                OR (at >= $3 AND seq > (SELECT seq FROM journal_heads WHERE agent_id = $1) - $4))
             ORDER BY seq LIMIT $5",
            agent.to_string(),
            after,
            now.as_millisecond() - DAY_MS,
            bounds.framed,
            BATCH,
        );
        select.fetch_all(&self.reader).await?.iter().map(numbered).collect()
    }

    /// The agent and the number of the row that has this hash.
    pub async fn journal_row_with(&self, hash: &str) -> Result<Option<(AgentId, i64)>> {
        let select = bound!("SELECT agent_id, seq FROM journal WHERE hash = $1", hash.to_owned());
        let row = select.fetch_optional(&self.reader).await?;
        row.map(|row| Ok((row.parse("agent_id")?, row.try_get("seq")?))).transpose()
    }
}

pub(super) fn framed(row: &AnyRow) -> Result<Framed> {
    let (before, after) = (row.maybe("before_hash")?, row.maybe("after_hash")?);
    Ok(Framed { agent: row.parse("agent_id")?, id: row.parse("id")?, before, after })
}

fn numbered(row: &AnyRow) -> Result<(i64, Framed)> {
    Ok((row.try_get("seq")?, framed(row)?))
}

fn entry(row: &AnyRow) -> Result<JournalEntry> {
    Ok(JournalEntry {
        agent_id: row.parse("agent_id")?,
        seq: row.try_get("seq")?,
        at: row.time("at")?,
        run_id: row.maybe("run_id")?,
        tool: row.parse("tool")?,
        intent: row.maybe("intent")?,
        act: from_json(row, "act")?,
        code: row.maybe("code")?,
        before: row.maybe("before_hash")?,
        after: row.maybe("after_hash")?,
        frames_expired: matches!(row.parse::<String>("frames")?.as_str(), "expired" | "gone"),
        lost: row.maybe("lost")?.unwrap_or(0),
        hash: row.parse("hash")?,
    })
}
