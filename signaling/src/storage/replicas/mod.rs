//! What replicas share: the homes of nodes, their mail and their rates. These run on Postgres alone.

mod roll;

use std::time::Duration;

use deskside_arbiter::rate::TooOften;
use deskside_protocol::{AgentId, NodeId, RunId, ScriptId, SessionId};
pub use roll::{Replica, Roll, listen_for_mail};
use sqlx::{Any, Row, Transaction, query};
use tokio::time::timeout;
use uuid::Uuid;

use super::row::{Columns, text};
use super::{Ledger, Result, StorageError, Store};

const MAIL_AT_ONCE: i64 = 256;
/// After this a rate goes by the replica's own count.
const COUNT_WITHIN: Duration = Duration::from_secs(1);

/// Postgres undoes the transaction of a replica that hangs, a little before it is struck off.
const BEGIN_BRIEFLY: &str = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '5s'";

/// What names a node.
#[derive(Debug, Clone, Copy)]
pub enum Lead {
    Node(NodeId),
    Agent(AgentId),
    Session(SessionId),
    Run(RunId),
    Script(ScriptId),
}

macro_rules! home_of {
    ($node:literal) => {
        concat!(
            "SELECT n.id AS node_id, r.* FROM nodes n LEFT JOIN node_homes h ON h.node_id = n.id
             LEFT JOIN replicas r ON r.id = h.replica_id WHERE n.id = ",
            $node
        )
    };
}

impl Store {
    /// From now on, it writes sessions and grants only for the nodes that this replica is home to.
    pub fn for_replica(self, id: Uuid) -> Self {
        Self { replica: Some(id), ..self }
    }

    /// For a transaction whose locks other replicas wait for.
    pub(super) async fn begin_briefly(&self) -> Result<Transaction<'static, Any>> {
        Ok(match self.replica {
            Some(_) => self.promptly(self.writer.begin_with(BEGIN_BRIEFLY)).await?,
            None => self.writer.begin().await?,
        })
    }

    /// Runs `work` while no other replica runs any.
    pub async fn in_turn<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        if self.replica.is_none() {
            return work.await;
        }
        let mut turn = self.writer.begin().await?;
        let lock = query("SELECT 1 FROM pg_advisory_xact_lock(hashtext('deskside start'))");
        lock.execute(&mut *turn).await?;
        let outcome = work.await;
        turn.rollback().await?;
        outcome
    }

    /// The other replicas. A server on SQLite has none.
    pub(crate) async fn peers(&self) -> Result<Vec<Replica>> {
        let Some(me) = text(self.replica) else { return Ok(Vec::new()) };
        let rows = bound!("SELECT * FROM replicas WHERE id <> $1", me).fetch_all(&self.reader);
        rows.await?.iter().map(Replica::of).collect()
    }

    /// `None` if the lead names no node.
    pub(crate) async fn home_of(&self, lead: Lead) -> Result<Option<(NodeId, Option<Replica>)>> {
        let (sql, id) = match lead {
            Lead::Node(id) => (home_of!("$1"), id.to_string()),
            Lead::Agent(id) => {
                (home_of!("(SELECT node_id FROM agents WHERE id = $1)"), id.to_string())
            }
            Lead::Session(id) => (
                home_of!("(SELECT node_id FROM sessions WHERE id = $1 AND closed_at IS NULL)"),
                id.to_string(),
            ),
            Lead::Run(id) => (
                home_of!(
                    "(SELECT a.node_id FROM runs x JOIN agents a ON a.id = x.agent_id WHERE x.id = $1)"
                ),
                id.to_string(),
            ),
            Lead::Script(id) => (
                home_of!(
                    "(SELECT a.node_id FROM scripts x JOIN agents a ON a.id = x.agent_id WHERE x.id = $1)"
                ),
                id.to_string(),
            ),
        };
        let Some(row) = bound!(sql, id).fetch_optional(&self.reader).await? else {
            return Ok(None);
        };
        let home = row.maybe::<Uuid>("id")?.map(|_| Replica::of(&row)).transpose()?;
        Ok(Some((row.parse("node_id")?, home)))
    }

    /// Makes this replica the node's home, if it has none or has `from`. Says whether it now is.
    pub async fn claim_home(&self, node: NodeId, from: Option<Uuid>) -> Result<bool> {
        let claim = bound!(
            "INSERT INTO node_homes (node_id, replica_id) VALUES ($1, $2) ON CONFLICT (node_id)
             DO UPDATE SET replica_id = $2 WHERE node_homes.replica_id IN ($2, $3)",
            node.to_string(),
            text(self.replica),
            text(from).unwrap_or_default(),
        );
        Ok(claim.execute(&self.writer).await?.rows_affected() == 1)
    }

    /// The nodes with open sessions or spans that no other replica is home to.
    pub async fn nodes_left_open(&self) -> Result<Vec<NodeId>> {
        let select = bound!(
            "SELECT node_id FROM sessions WHERE closed_at IS NULL
             UNION SELECT node_id FROM spans WHERE ended_at IS NULL
             EXCEPT SELECT node_id FROM node_homes WHERE replica_id <> $1",
            text(self.replica),
        );
        select.fetch_all(&self.reader).await?.iter().map(|row| row.parse("node_id")).collect()
    }

    /// Whether this server may write the node's sessions and spans. A replica that has lost the
    /// node may not know it yet. The lock holds a new home back until the ledger ends.
    pub(super) async fn is_home(&self, ledger: &mut Ledger, node: NodeId) -> Result<bool> {
        let Some(me) = text(self.replica) else { return Ok(true) };
        let select = bound!(
            "SELECT node_id FROM node_homes WHERE node_id = $1 AND replica_id = $2 FOR SHARE",
            node.to_string(),
            me,
        );
        Ok(select.fetch_optional(ledger.connection()).await?.is_some())
    }

    pub(super) async fn require_home(&self, ledger: &mut Ledger, node: NodeId) -> Result<()> {
        self.is_home(ledger, node).await?.then_some(()).ok_or(StorageError::Moved)
    }

    /// Leaves a letter for every other replica, and says whether there is any. It can be repeated.
    pub async fn post_mail(&self, id: Uuid, body: &str) -> Result<bool> {
        let insert = bound!(
            "INSERT INTO replica_mail (replica_id, id, body)
             SELECT id, $2, $3 FROM replicas WHERE id <> $1 FOR KEY SHARE ON CONFLICT DO NOTHING",
            text(self.replica),
            id.to_string(),
            body.to_owned(),
        );
        let any = insert.execute(&self.writer).await?.rows_affected() > 0;
        if any {
            query("NOTIFY deskside_mail").execute(&self.writer).await?;
        }
        Ok(any)
    }

    pub async fn is_unread(&self, id: Uuid) -> Result<bool> {
        let select = bound!("SELECT id FROM replica_mail WHERE id = $1 LIMIT 1", id.to_string());
        Ok(select.fetch_optional(&self.reader).await?.is_some())
    }

    /// This replica's oldest letters.
    pub async fn mail(&self) -> Result<Vec<(Uuid, String)>> {
        let select = bound!(
            "SELECT id, body FROM replica_mail WHERE replica_id = $1 ORDER BY id LIMIT $2",
            text(self.replica),
            MAIL_AT_ONCE,
        );
        let rows = select.fetch_all(&self.reader).await?;
        rows.iter().map(|row| Ok((row.parse("id")?, row.parse("body")?))).collect()
    }

    pub async fn delete_mail(&self, id: Uuid) -> Result<()> {
        let delete = "DELETE FROM replica_mail WHERE replica_id = $1 AND id = $2";
        bound!(delete, text(self.replica), id.to_string()).execute(&self.writer).await?;
        Ok(())
    }

    /// Counts an act among all replicas, unless the last minute is full. Callers keep a count of
    /// their own too, which is all that there is on SQLite or while the database is away.
    pub async fn admit_act(&self, bucket: String, per_minute: u32) -> Result<(), TooOften> {
        if self.replica.is_none() {
            return Ok(());
        }
        match timeout(COUNT_WITHIN, self.count_act(bucket, per_minute)).await {
            Ok(Ok(Some(retry_after))) => Err(TooOften { retry_after }),
            _ => Ok(()),
        }
    }

    /// Gives how long to wait, if the act is refused. Times are the database's, in seconds.
    async fn count_act(&self, bucket: String, per_minute: u32) -> Result<Option<Duration>> {
        let count = bound!(
            "INSERT INTO rates (bucket, acts) VALUES ($1, ARRAY[extract(epoch FROM now())]::text)
             ON CONFLICT (bucket) DO UPDATE SET acts = ARRAY(
                SELECT act FROM unnest(rates.acts::numeric[] || excluded.acts::numeric[]) act
                WHERE act > extract(epoch FROM now()) - 60)::text
             WHERE $2 > (SELECT COUNT(*) FROM unnest(rates.acts::numeric[]) act
                WHERE act > extract(epoch FROM now()) - 60)",
            bucket.clone(),
            i64::from(per_minute),
        );
        if count.execute(&self.writer).await?.rows_affected() == 1 {
            return Ok(None);
        }
        let wait = bound!(
            "SELECT GREATEST(1, ceil(MIN(act) + 60 - extract(epoch FROM now())))::bigint
             FROM rates, unnest(acts::numeric[]) act
             WHERE bucket = $1 AND act > extract(epoch FROM now()) - 60",
            bucket,
        );
        let seconds: i64 = wait.fetch_one(&self.reader).await?.try_get(0)?;
        Ok(Some(Duration::from_secs(seconds.unsigned_abs())))
    }

    /// Takes back the last act, which came to nothing.
    pub async fn refund_act(&self, bucket: String) {
        if self.replica.is_some() {
            let refund = bound!(
                "UPDATE rates SET acts = ((acts::numeric[])[:cardinality(acts::numeric[]) - 1])::text
                 WHERE bucket = $1",
                bucket,
            );
            let _ = timeout(COUNT_WITHIN, refund.execute(&self.writer)).await;
        }
    }
}
