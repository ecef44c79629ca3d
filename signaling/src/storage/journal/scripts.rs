//! Scripts, and how far their replays have come.

use deskside_protocol::api::List;
use deskside_protocol::journal::{JournalEntry, MAX_SCRIPT_STEPS, MAX_SCRIPTS, Script};
use deskside_protocol::journal::{Replay, ReplayState, ReplayStop};
use deskside_protocol::{AgentId, AuditKind, NodeId, OrgId, RunId, RunState, ScriptId};
use sqlx::any::AnyRow;

use crate::storage::row::Columns;
use crate::storage::teach::{from_json, json, number};
use crate::storage::{AgentAct, AuditEntry, Paging, Reader, Result, Store, Unsaved};

impl Store {
    /// The actions of a Run that succeeded, each with its node: up to one more than a script holds.
    pub async fn done_in_run(&self, run: RunId) -> Result<Vec<(JournalEntry, NodeId)>> {
        let select =
            "SELECT * FROM journal WHERE run_id = $1 AND code IS NULL ORDER BY seq LIMIT $2";
        let select = bound!(select, run.to_string(), MAX_SCRIPT_STEPS as i64 + 1);
        let rows = select.fetch_all(&self.reader).await?;
        rows.iter().map(|row| Ok((super::entry(row)?, row.parse("node_id")?))).collect()
    }

    /// Whether an action of the Run may be missing: lost beside its rows, dropped for its age, or
    /// cut off when it had begun.
    pub async fn run_has_gaps(&self, agent: AgentId, run: RunId) -> Result<bool> {
        let select = bound!(
            "SELECT COUNT(*) AS gaps FROM journal j
             JOIN journal_heads h ON h.agent_id = j.agent_id
             JOIN (SELECT MIN(seq) AS low, MAX(seq) AS high FROM journal WHERE run_id = $2) r
                ON j.seq BETWEEN r.low AND r.high + 1
             WHERE j.agent_id = $1
                AND (j.lost IS NOT NULL OR (h.base_seq > 0 AND j.seq = h.base_seq + 1)
                    OR (j.run_id = $2 AND j.code IN ('PAUSED', 'STOPPED', 'TIMEOUT', 'UNAVAILABLE')))",
            agent.to_string(),
            run.to_string(),
        );
        Ok(number(&select.fetch_one(&self.reader).await?, "gaps")? > 0)
    }

    pub async fn add_script(
        &self,
        act: &AgentAct,
        node: NodeId,
        script: &Script,
    ) -> Result<Result<(), Unsaved>> {
        let mut ledger = self.ledger(act.org).await?;
        let all = bound!("SELECT name FROM scripts WHERE agent_id = $1", act.agent.to_string());
        let all = all.fetch_all(ledger.connection()).await?;
        let names = all.iter().map(|row| row.parse("name")).collect::<Result<Vec<String>>>()?;
        if names.contains(&script.name) {
            return Ok(Err(Unsaved::NameTaken));
        } else if names.len() >= MAX_SCRIPTS {
            return Ok(Err(Unsaved::Full));
        }
        bound!(
            "INSERT INTO scripts (id, organization_id, agent_id, node_id, run_id, name, created_at,
                                  step_count, steps)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
            script.id.to_string(),
            act.org.to_string(),
            act.agent.to_string(),
            node.to_string(),
            script.run_id.to_string(),
            script.name.clone(),
            act.at.as_millisecond(),
            i64::from(script.step_count),
            json(&script.steps),
        )
        .execute(ledger.connection())
        .await?;
        ledger.append(entry(act, AuditKind::ScriptSaved, node, script)).await?;
        ledger.commit().await.map(Ok)
    }

    pub async fn scripts(
        &self,
        reader: Reader,
        agent: AgentId,
        paging: Paging<ScriptId>,
    ) -> Result<List<Script>> {
        let select = bound!(
            watched!(
                "SELECT s.id, s.agent_id, s.name, s.run_id, s.created_at, s.step_count,
                    '[]' AS steps
                 FROM scripts s JOIN nodes n ON n.id = s.node_id
                 WHERE s.organization_id = $1 AND s.agent_id = $4 AND s.id < $5 AND",
                "ORDER BY s.id DESC LIMIT $6"
            ),
            reader.org.to_string(),
            reader.user.to_string(),
            reader.role.as_str(),
            agent.to_string(),
            paging.before_id(),
            paging.fetch(),
        );
        let rows = select.fetch_all(&self.reader).await?;
        Ok(paging.list(rows.iter().map(script).collect::<Result<_>>()?, |script| script.id))
    }

    /// With the node that its actions were done on.
    pub async fn script(&self, org: OrgId, id: ScriptId) -> Result<Option<(Script, NodeId)>> {
        let select = "SELECT * FROM scripts WHERE organization_id = $1 AND id = $2";
        let select = bound!(select, org.to_string(), id.to_string());
        let row = select.fetch_optional(&self.reader).await?;
        row.map(|row| Ok((script(&row)?, row.parse("node_id")?))).transpose()
    }

    pub async fn delete_script(&self, act: &AgentAct, node: NodeId, script: &Script) -> Result<()> {
        let mut ledger = self.ledger(act.org).await?;
        let delete = bound!("DELETE FROM scripts WHERE id = $1", script.id.to_string());
        if delete.execute(ledger.connection()).await?.rows_affected() == 1 {
            ledger.append(entry(act, AuditKind::ScriptDeleted, node, script)).await?;
        }
        ledger.commit().await
    }

    pub async fn begin_replay(
        &self,
        act: &AgentAct,
        node: NodeId,
        script: &Script,
        run: RunId,
    ) -> Result<()> {
        let mut ledger = self.ledger(act.org).await?;
        bound!(
            "INSERT INTO replays (run_id, node_id, script_id, step_count, done)
             VALUES ($1, $2, $3, $4, 0)",
            run.to_string(),
            node.to_string(),
            script.id.to_string(),
            i64::from(script.step_count),
        )
        .execute(ledger.connection())
        .await?;
        ledger.append(entry(act, AuditKind::ScriptReplayed, node, script)).await?;
        ledger.commit().await
    }

    pub async fn note_replay(
        &self,
        run: RunId,
        done: u32,
        stop: Option<&ReplayStop>,
    ) -> Result<()> {
        let update = "UPDATE replays SET done = $2, stop = $3 WHERE run_id = $1";
        bound!(update, run.to_string(), i64::from(done), stop.map(json))
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    pub async fn replay(&self, org: OrgId, run: RunId) -> Result<Option<(Replay, NodeId)>> {
        let select = "SELECT p.*, r.state FROM replays p JOIN runs r ON r.id = p.run_id
                      WHERE r.organization_id = $1 AND r.id = $2";
        let select = bound!(select, org.to_string(), run.to_string());
        let Some(row) = select.fetch_optional(&self.reader).await? else { return Ok(None) };
        let (steps, done) = (number(&row, "step_count")?, number(&row, "done")?);
        // The agent can finish this Run too, so its word for how it ended is not taken.
        let state = match row.parse("state")? {
            RunState::Running => ReplayState::Running,
            _ if done == steps => ReplayState::Succeeded,
            _ => ReplayState::Stopped,
        };
        let (script_id, stop) = (row.parse("script_id")?, from_json(&row, "stop")?);
        let replay = Replay { run_id: run, script_id, state, steps, done, stop };
        Ok(Some((replay, row.parse("node_id")?)))
    }
}

fn entry(act: &AgentAct, kind: AuditKind, node: NodeId, script: &Script) -> AuditEntry {
    let detail = serde_json::json!({ "subject": script.name, "script_id": script.id });
    AuditEntry { detail: Some(detail), ..act.entry(kind, Some(node)) }
}

fn script(row: &AnyRow) -> Result<Script> {
    Ok(Script {
        id: row.parse("id")?,
        agent_id: row.parse("agent_id")?,
        name: row.parse("name")?,
        run_id: row.parse("run_id")?,
        created_at: row.time("created_at")?,
        step_count: number(row, "step_count")?,
        steps: from_json(row, "steps")?,
    })
}
