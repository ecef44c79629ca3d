//! Timers, and tries at a draft. Each try is claimed here, and ends as a Run.

use deskside_arbiter::teach::{Effect, Event, Outcome};
use deskside_protocol::recording::Cost;
use deskside_protocol::steps::Step;
use deskside_protocol::teach::Draft;
use deskside_protocol::{DemonstrationId, OrgId, RunId, RunState, TaskId};
use jiff::Timestamp;

use super::captures::steps_of;
use super::turn::Turn;
use super::{Advanced, Taught, TeachAct, json};
use crate::storage::row::Columns;
use crate::storage::{Result, Store};

/// Everyone in the organization sees Runs, so this says nothing of what was shown.
const TASK_TITLE: &str = "Draft a Skill from a demonstration";
const MAX_DUE_AT_ONCE: i64 = 100;

/// A try that this server has claimed.
#[derive(Debug, Clone)]
pub struct Attempt {
    pub demonstration: DemonstrationId,
    pub run: RunId,
    pub started: Timestamp,
    pub intent: String,
    /// Without those that are omitted.
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone)]
pub struct Tried {
    pub draft: Result<Draft, Outcome>,
    pub cost: Cost,
}

impl Store {
    /// The demonstrations whose timers have run out, longest ago first. Those that wait for a try
    /// are listed only `with_tries`.
    pub async fn due_demonstrations(
        &self,
        now: Timestamp,
        with_tries: bool,
    ) -> Result<Vec<(OrgId, DemonstrationId)>> {
        let rows = bound!(
            "SELECT organization_id, id FROM demonstrations
             WHERE due_at <= $1 AND (state <> $2 OR try_id IS NOT NULL) ORDER BY due_at LIMIT $3",
            now.as_millisecond(),
            if with_tries { "" } else { "synthesising" },
            MAX_DUE_AT_ONCE,
        );
        let rows = rows.fetch_all(&self.reader).await?;
        rows.iter().map(|row| Ok((row.parse("organization_id")?, row.parse("id")?))).collect()
    }

    /// Does what is due, if it still is. A try is the caller's for `claim_ms`.
    pub async fn run_timer(
        &self,
        act: &TeachAct,
        id: DemonstrationId,
        claim_ms: i64,
    ) -> Taught<(Advanced, Option<Attempt>)> {
        let mut turn = self.turn(act, id).await?;
        let is_claimed = turn.apply(Event::Due { claim_ms }).await?.contains(&Effect::Try);
        let mut attempt = None;
        if let Some((run, _)) = turn.attempt.filter(|_| is_claimed) {
            let all = (0..).zip(steps_of(id, turn.ledger.connection()).await?);
            let wanted = all.filter(|(position, _)| !turn.shown.omitted.contains(position));
            let (steps, intent) =
                (wanted.map(|(_, step)| step).collect(), turn.shown.intent.clone());
            attempt = Some(Attempt { demonstration: id, run, started: act.at, intent, steps });
        }
        Ok((turn.commit().await?, attempt))
    }

    /// A try whose claim has lapsed still gets its Run, but changes nothing else.
    pub async fn end_attempt(
        &self,
        act: &TeachAct,
        attempt: &Attempt,
        tried: Tried,
    ) -> Taught<Advanced> {
        let mut turn = self.turn(act, attempt.demonstration).await?;
        let outcome = tried.draft.as_ref().map_or_else(|outcome| *outcome, |_| Outcome::Drafted);
        let state = match outcome {
            Outcome::Drafted => RunState::Succeeded,
            Outcome::Failed | Outcome::Hopeless => RunState::Failed,
            Outcome::Interrupted => RunState::Cancelled,
        };
        let started = attempt.started.as_millisecond();
        turn.write_run(attempt.run, started, state, Some(&tried.cost)).await?;
        if turn.attempt.is_some_and(|(run, _)| run == attempt.run) {
            turn.shown.draft = tried.draft.ok();
            turn.apply(Event::Tried(outcome)).await?;
        }
        turn.commit().await
    }

    /// The draft, or the word that there is none, goes to the person who asks.
    pub async fn ask_for_draft(
        &self,
        act: &TeachAct,
        id: DemonstrationId,
        omit: Option<Vec<u32>>,
    ) -> Taught<Advanced> {
        let mut turn = self.turn(act, id).await?;
        turn.apply(Event::Draft).await?;
        turn.shown.draft = None;
        turn.shown.omitted = omit.unwrap_or(turn.shown.omitted);
        turn.asker = act.by.as_ref().map_or(turn.asker, |person| person.id);
        turn.commit().await
    }
}

impl Turn {
    /// The Run is written when it is over. In flight, it would pass for the agent's own work.
    pub async fn write_run(
        &mut self,
        run: RunId,
        started: i64,
        state: RunState,
        cost: Option<&Cost>,
    ) -> Result<()> {
        let (org, agent) = (self.act.org.to_string(), self.shown.agent_id.to_string());
        let known = "SELECT id FROM tasks WHERE agent_id = $1 AND title = $2 AND url IS NULL";
        let known = bound!(known, agent.clone(), TASK_TITLE);
        let known = known.fetch_optional(self.ledger.connection()).await?;
        let task = known.map_or_else(|| Ok(TaskId::generate()), |row| row.parse("id"))?;
        bound!(
            "INSERT INTO tasks (id, organization_id, agent_id, title, created_at)
             VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO NOTHING",
            task.to_string(),
            org.clone(),
            agent.clone(),
            TASK_TITLE,
            started,
        )
        .execute(self.ledger.connection())
        .await?;
        bound!(
            "INSERT INTO runs (id, organization_id, agent_id, task_id, state, started_at,
                               renewed_at, finished_at, cost)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $7, $8)
             ON CONFLICT (id) DO UPDATE SET cost = excluded.cost",
            run.to_string(),
            org,
            agent,
            task.to_string(),
            state.as_str(),
            started,
            self.now(),
            cost.map(json),
        )
        .execute(self.ledger.connection())
        .await?;
        self.shown.run_id = self.shown.run_id.max(Some(run));
        Ok(())
    }
}
