//! Runs, and the Tasks that they belong to.

use deskside_protocol::api::{Brief, List, Run, StartRun, Task, TaskDetail};
use deskside_protocol::{AgentId, OrgId, RunId, RunState, TaskId};
use jiff::Timestamp;
use sqlx::any::AnyRow;
use sqlx::{Row, query};

use super::row::{Columns, rfc3339};
use super::{Paging, Result, Store};

/// For each agent.
pub const MAX_RUNS_IN_FLIGHT: i64 = 256;
/// The newest Runs that are listed with a Task.
const RUNS_PER_TASK: i64 = 100;

macro_rules! select_runs {
    ($rest:literal) => {
        query(concat!(
            "SELECT r.*, t.title, t.url,
                (SELECT COUNT(*) FROM run_bindings b JOIN recordings c ON c.session_id = b.session_id
                 WHERE b.run_id = r.id AND c.bytes > 0 AND c.state <> 'expired') AS recordings
             FROM runs r JOIN tasks t ON t.id = r.task_id
             WHERE r.organization_id = $1 AND ",
            $rest
        ))
    };
}

impl Store {
    /// A Run with the title and address of one of the agent's earlier Tasks joins that Task.
    /// `None` if the agent has [`MAX_RUNS_IN_FLIGHT`] already.
    pub async fn start_run(
        &self,
        org: OrgId,
        agent: AgentId,
        start: StartRun,
        now: Timestamp,
    ) -> Result<Option<Run>> {
        let mut tx = self.begin_briefly().await?;
        // Locks the agent, so that two starts at once share one Task and one count.
        let lock = query("UPDATE agents SET name = name WHERE id = $1");
        lock.bind(agent.to_string()).execute(&mut *tx).await?;
        let count = query("SELECT COUNT(*) FROM runs WHERE agent_id = $1 AND finished_at IS NULL");
        let count = count.bind(agent.to_string()).fetch_one(&mut *tx).await?;
        if count.try_get::<i64, _>(0)? >= MAX_RUNS_IN_FLIGHT {
            return Ok(None);
        }
        let known = query(
            "SELECT id FROM tasks WHERE agent_id = $1 AND title = $2 AND url IS NOT DISTINCT FROM $3",
        )
        .bind(agent.to_string())
        .bind(start.task.title.clone())
        .bind(start.task.url.clone())
        .fetch_optional(&mut *tx)
        .await?;
        let task = known.map_or_else(|| Ok(TaskId::generate()), |row| row.parse("id"))?;
        query(
            "INSERT INTO tasks (id, organization_id, agent_id, title, url, created_at)
             VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO NOTHING",
        )
        .bind(task.to_string())
        .bind(org.to_string())
        .bind(agent.to_string())
        .bind(start.task.title.clone())
        .bind(start.task.url.clone())
        .bind(now.as_millisecond())
        .execute(&mut *tx)
        .await?;
        let id = RunId::generate();
        query(
            "INSERT INTO runs
                (id, organization_id, agent_id, task_id, mission, state, started_at, renewed_at)
             VALUES ($1, $2, $3, $4, $5, 'running', $6, $6)",
        )
        .bind(id.to_string())
        .bind(org.to_string())
        .bind(agent.to_string())
        .bind(task.to_string())
        .bind(start.mission.clone())
        .bind(now.as_millisecond())
        .execute(&mut *tx)
        .await?;
        tx.commit().await?;
        Ok(Some(Run {
            id,
            agent_id: agent,
            task: Task { id: task, title: start.task.title, url: start.task.url },
            mission: start.mission,
            state: RunState::Running,
            started_at: rfc3339(now),
            finished_at: None,
            cost: None,
            recorded: false,
        }))
    }

    /// Renews a Run, or finishes it in `state`. `false` if it had already finished.
    pub async fn update_run(
        &self,
        org: OrgId,
        id: RunId,
        state: RunState,
        now: Timestamp,
    ) -> Result<bool> {
        let done = query(
            "UPDATE runs SET state = $3, renewed_at = $4, finished_at = $5
             WHERE organization_id = $1 AND id = $2 AND finished_at IS NULL",
        )
        .bind(org.to_string())
        .bind(id.to_string())
        .bind(state.as_str())
        .bind(now.as_millisecond())
        .bind((state != RunState::Running).then(|| now.as_millisecond()))
        .execute(&self.writer)
        .await?;
        Ok(done.rows_affected() == 1)
    }

    /// Renews all that an agent has in flight.
    pub async fn renew_runs(&self, agent: AgentId, now: Timestamp) -> Result<()> {
        query("UPDATE runs SET renewed_at = $2 WHERE agent_id = $1 AND finished_at IS NULL")
            .bind(agent.to_string())
            .bind(now.as_millisecond())
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// Expires the Runs last renewed before `cutoff`, and returns the agent of each.
    pub async fn expire_runs(&self, cutoff: Timestamp, now: Timestamp) -> Result<Vec<AgentId>> {
        let rows = query(
            "UPDATE runs SET state = 'expired', finished_at = $2
             WHERE finished_at IS NULL AND renewed_at < $1 RETURNING agent_id",
        )
        .bind(cutoff.as_millisecond())
        .bind(now.as_millisecond())
        .fetch_all(&self.writer)
        .await?;
        rows.iter().map(|row| row.parse("agent_id")).collect()
    }

    pub async fn run(&self, org: OrgId, id: RunId) -> Result<Option<Run>> {
        let select = select_runs!("r.id = $2").bind(org.to_string()).bind(id.to_string());
        select.fetch_optional(&self.reader).await?.as_ref().map(run).transpose()
    }

    pub async fn runs(
        &self,
        org: OrgId,
        agent: Option<AgentId>,
        paging: Paging<RunId>,
    ) -> Result<List<Run>> {
        let select = match agent {
            Some(_) => select_runs!("r.agent_id = $2 AND r.id < $3 ORDER BY r.id DESC LIMIT $4"),
            None => select_runs!("$2 = '' AND r.id < $3 ORDER BY r.id DESC LIMIT $4"),
        };
        let rows = select
            .bind(org.to_string())
            .bind(agent.map(|agent| agent.to_string()).unwrap_or_default())
            .bind(paging.before_id())
            .bind(paging.fetch())
            .fetch_all(&self.reader)
            .await?;
        Ok(paging.list(rows.iter().map(run).collect::<Result<_>>()?, |run| run.id))
    }

    /// The agent's newest Run in flight.
    pub async fn brief(&self, org: OrgId, agent: AgentId) -> Result<Option<Brief>> {
        let row =
            select_runs!("r.agent_id = $2 AND r.finished_at IS NULL ORDER BY r.id DESC LIMIT 1")
                .bind(org.to_string())
                .bind(agent.to_string())
                .fetch_optional(&self.reader)
                .await?;
        Ok(row.as_ref().map(run).transpose()?.map(|run| Brief {
            run_id: run.id,
            task_id: run.task.id,
            title: run.task.title,
            mission: run.mission,
        }))
    }

    pub async fn task(&self, org: OrgId, id: TaskId) -> Result<Option<TaskDetail>> {
        let rows = select_runs!("r.task_id = $2 ORDER BY r.id DESC LIMIT $3")
            .bind(org.to_string())
            .bind(id.to_string())
            .bind(RUNS_PER_TASK)
            .fetch_all(&self.reader)
            .await?;
        let runs = rows.iter().map(run).collect::<Result<Vec<_>>>()?;
        // A Task is made together with its first Run.
        let task = runs.first().map(|run| (run.task.clone(), run.agent_id));
        Ok(task.map(|(task, agent_id)| TaskDetail { task, agent_id, runs }))
    }
}

fn run(row: &AnyRow) -> Result<Run> {
    Ok(Run {
        id: row.parse("id")?,
        agent_id: row.parse("agent_id")?,
        task: Task {
            id: row.parse("task_id")?,
            title: row.parse("title")?,
            url: row.maybe("url")?,
        },
        mission: row.maybe("mission")?,
        state: row.parse("state")?,
        started_at: row.time("started_at")?,
        finished_at: row.maybe_time("finished_at")?,
        cost: row.maybe("cost")?.and_then(|cost| serde_json::from_value(cost).ok()),
        recorded: row.try_get::<i64, _>("recordings")? > 0,
    })
}
