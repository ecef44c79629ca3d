//! Replays a script as a new Run, step by step, until one does not go as it did.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::http::StatusCode;
use deskside_protocol::api::{NewTask, StartRun};
use deskside_protocol::journal::{Replay, ReplayState, ReplayStop, Script, ScriptStep};
use deskside_protocol::tools::call::{Content, ToolCode};
use deskside_protocol::{AgentId, NodeId, ProblemCode, RunId, RunState, ScriptId};
use jiff::Timestamp;
use tokio::sync::watch;

use super::{act, find};
use crate::agents::{self, Need};
use crate::app::{App, AppState};
use crate::auth::SignedIn;
use crate::fleet;
use crate::http::{ApiError, ApiResult, Json, Path};
use crate::journal::{self, arming};
use crate::teach::require;
use crate::tools::Caller;

const MAX_DETAIL_CHARS: usize = 500;

/// The agents on which a replay is under way.
#[derive(Default)]
pub struct Replaying(Mutex<HashSet<AgentId>>);

impl Replaying {
    fn lock(&self) -> MutexGuard<'_, HashSet<AgentId>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An agent's one replay.
struct Turn(Arc<App>, AgentId);

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.replaying.lock().remove(&self.1);
    }
}

struct Player {
    caller: Caller,
    who: SignedIn,
    node: NodeId,
    run: RunId,
}

/// Starts a replay, which goes on after the answer. Finishing its Run stops it.
#[utoipa::path(post, path = "/api/v1/scripts/{id}/replays", responses((status = 201, body = Replay)))]
pub async fn start_replay(
    app: AppState,
    who: SignedIn,
    Path(id): Path<ScriptId>,
) -> ApiResult<(StatusCode, Json<Replay>)> {
    let (script, _) = find(&app, &who, id, Need::Control).await?;
    let agent = app.store.agent(who.org, script.agent_id).await?;
    let agent = agent.ok_or_else(|| ApiError::not_found("agent"))?;
    let node = arming::node_of(&app, &who, agent.id).await?;
    agents::refuse_paused(&agent)?;
    fleet::admit_agent(&app, who.org, node).await?;
    if !app.replaying.lock().insert(agent.id) {
        let detail = "A replay is under way on this agent. Wait for it, or cancel its Run.";
        return Err(ApiError::new(ProblemCode::RunLive, detail));
    }
    let turn = Turn(app.0.clone(), agent.id);
    let replay = fleet::to_the_end(&app, begin(turn, who, node, script)).await?;
    Ok((StatusCode::CREATED, Json(replay)))
}

async fn begin(turn: Turn, who: SignedIn, node: NodeId, script: Script) -> ApiResult<Replay> {
    let (app, agent, org) = (turn.0.clone(), turn.1, who.org);
    let task = NewTask { title: format!("Replay: {}", script.name), url: None };
    let run = app.store.start_run(org, agent, StartRun { task, mission: None }, Timestamp::now());
    let run = run.await?.map(|run| run.id).ok_or_else(|| {
        let detail = "This agent has too many Runs in flight. Finish one first.";
        ApiError::new(ProblemCode::RateLimited, detail)
    })?;
    if let Err(error) = app.store.begin_replay(&act(&who, agent), node, &script, run).await {
        let _ = app.store.update_run(org, run, RunState::Failed, Timestamp::now()).await;
        return Err(error.into());
    }
    crate::runs::changed(&app, agent).await;
    let (state, steps) = (ReplayState::Running, script.step_count);
    let replay = Replay { run_id: run, script_id: script.id, state, steps, done: 0, stop: None };
    let (given_up, progress) = (app.stop.child_token(), watch::Sender::default());
    let caller = Caller { app: app.clone(), org, agent, given_up, progress };
    app.tasks.spawn(Player { caller, who, node, run }.play(script.steps, turn));
    Ok(replay)
}

impl Player {
    async fn play(self, steps: Vec<ScriptStep>, turn: Turn) {
        let (Caller { app, org, agent, .. }, run) = (&self.caller, self.run);
        let state = self.follow(&steps).await.unwrap_or(RunState::Failed);
        drop(turn);
        if let Err(error) = app.store.update_run(*org, run, state, Timestamp::now()).await {
            tracing::error!(%run, %error, "cannot finish a replay's Run; it will expire");
        }
        crate::runs::changed(app, *agent).await;
    }

    async fn follow(&self, steps: &[ScriptStep]) -> ApiResult<RunState> {
        let store = &self.caller.app.store;
        for (number, step) in (1_u32..).zip(steps) {
            let Some((code, detail)) = self.take(step).await? else {
                store.note_replay(self.run, number, None).await?;
                continue;
            };
            let detail = journal::line(&detail, MAX_DETAIL_CHARS);
            let stop = ReplayStop { step: number, summary: step.act.summary.clone(), code, detail };
            store.note_replay(self.run, number - 1, Some(&stop)).await?;
            return Ok(RunState::Failed);
        }
        Ok(RunState::Succeeded)
    }

    /// Gives why the step stops the replay, if it does.
    async fn take(&self, step: &ScriptStep) -> ApiResult<Option<(ToolCode, String)>> {
        let Caller { app, org, agent, .. } = &self.caller;
        if !app.store.update_run(*org, self.run, RunState::Running, Timestamp::now()).await? {
            return Ok(Some((ToolCode::Stopped, "Its Run was ended before this step.".into())));
        }
        if arming::node_of(app, &self.who, *agent).await.ok() != Some(self.node) {
            let detail = "The agent was moved, or whoever began this may no longer control it.";
            return Ok(Some((ToolCode::NotAllowed, detail.into())));
        }
        let answer = self.caller.repeat(self.run, step).await;
        Ok(answer.code.map(|code| match (code, answer.content.first()) {
            (ToolCode::ClassUnarmed, _) => {
                let class = answer.act.as_ref().and_then(|act| act.class);
                let class = class.map_or("its class", |class| class.as_str());
                (code, format!("A replay never asks for approval. Arm {class}, and replay again."))
            }
            (_, Some(Content::Text { text })) => {
                (code, text.strip_prefix(&format!("{code}: ")).unwrap_or(text).to_owned())
            }
            _ => (code, String::new()),
        }))
    }
}

/// How far the replay that this Run is has come.
#[utoipa::path(get, path = "/api/v1/runs/{id}/replay", responses((status = 200, body = Replay)))]
pub async fn read_replay(
    app: AppState,
    who: SignedIn,
    Path(id): Path<RunId>,
) -> ApiResult<Json<Replay>> {
    let found = app.store.replay(who.org, id).await?;
    let (replay, node) = found.ok_or_else(|| ApiError::not_found("replay"))?;
    require(&app, &who, node, Need::Watch).await.map(|()| Json(replay))
}
