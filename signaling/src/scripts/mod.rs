//! Scripts: what a Run did, kept so that it can be [replayed](replay) without its agent.

mod replay;

use axum::http::StatusCode;
use deskside_protocol::api::List;
use deskside_protocol::journal::{JournalEntry, NewScript, Script, ScriptStep};
use deskside_protocol::journal::{MAX_SCRIPT_NAME_CHARS, MAX_SCRIPT_STEPS, MAX_SCRIPTS};
use deskside_protocol::{AgentId, NodeId, ProblemCode, RunId, RunState, ScriptId};
use jiff::Timestamp;
pub use replay::Replaying;
use utoipa_axum::routes;

use crate::agents::Need;
use crate::app::{App, AppState, Routes};
use crate::auth::SignedIn;
use crate::http::{ApiError, ApiResult, Json, ListQuery, Path, Query};
use crate::journal::arming;
use crate::runs;
use crate::storage::{AgentAct, Unsaved, rfc3339};
use crate::teach::{reader, require};

/// All of its steps, as JSON.
const MAX_SCRIPT_BYTES: usize = 1 << 20;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(save_script))
        .routes(routes!(list_scripts))
        .routes(routes!(read_script, delete_script))
        .routes(routes!(replay::start_replay))
        .routes(routes!(replay::read_replay))
}

/// Saves the actions that worked in a Run that succeeded.
#[utoipa::path(
    post, path = "/api/v1/runs/{id}/script",
    request_body = NewScript, responses((status = 201, body = Script))
)]
async fn save_script(
    app: AppState,
    who: SignedIn,
    Path(id): Path<RunId>,
    body: ApiResult<Json<NewScript>>,
) -> ApiResult<(StatusCode, Json<Script>)> {
    let run = app.store.run(who.org, id).await?.ok_or_else(|| ApiError::not_found("Run"))?;
    let is_whole = app.journal.settle(run.agent_id).await;
    let done = app.store.done_in_run(id).await?;
    let node = match done.first() {
        Some((_, node)) => require(&app, &who, *node, Need::Control).await.map(|()| *node)?,
        None => arming::node_of(&app, &who, run.agent_id).await?,
    };
    let name = runs::line("name", Some(body?.0.name), MAX_SCRIPT_NAME_CHARS)?
        .ok_or_else(|| ApiError::bad_request("name is empty. Say what the script does."))?;
    if run.state != RunState::Succeeded {
        return Err(ApiError::bad_request(format!(
            "This Run's state is {}. Save a script from one that has succeeded.",
            run.state
        )));
    } else if !is_whole || app.store.run_has_gaps(run.agent_id, id).await? {
        let detail = "The journal may lack some of this Run's actions. Have the agent do it again.";
        return Err(ApiError::bad_request(detail));
    }
    let (act, steps) = (act(&who, run.agent_id), steps(done, node)?);
    let script = Script {
        id: ScriptId::generate(),
        agent_id: run.agent_id,
        name,
        run_id: id,
        created_at: rfc3339(act.at),
        step_count: steps.len() as u32,
        steps,
    };
    app.store.add_script(&act, node, &script).await?.map_err(|unsaved| match unsaved {
        Unsaved::NameTaken => {
            ApiError::bad_request("Another script has that name. Choose a new one.")
        }
        _ => {
            let detail = format!("This agent has {MAX_SCRIPTS} scripts. Delete one first.");
            ApiError::new(ProblemCode::RateLimited, detail)
        }
    })?;
    Ok((StatusCode::CREATED, Json(script)))
}

fn steps(done: Vec<(JournalEntry, NodeId)>, node: NodeId) -> ApiResult<Vec<ScriptStep>> {
    if done.is_empty() {
        let detail =
            "This Run has no action that worked. Only what is done over MCP is journalled.";
        return Err(ApiError::new(ProblemCode::NoSteps, detail));
    } else if done.iter().any(|(_, other)| *other != node) {
        let detail = "The agent was moved to another computer during this Run. Save another Run.";
        return Err(ApiError::bad_request(detail));
    }
    let step = |(JournalEntry { tool, intent, act, .. }, _)| ScriptStep { tool, intent, act };
    let steps: Vec<_> = done.into_iter().map(step).collect();
    if let Some(at) = steps.iter().position(|step| step.act.redacted) {
        return Err(ApiError::bad_request(format!(
            "Step {} ({}) cannot be repeated: a secret or a very long value was left out of the \
             journal. Have the agent do it again with vault_fill, or without that value.",
            at + 1,
            steps[at].act.summary
        )));
    }
    if steps.len() > MAX_SCRIPT_STEPS
        || serde_json::json!(steps).to_string().len() > MAX_SCRIPT_BYTES
    {
        let detail = format!(
            "A script holds {MAX_SCRIPT_STEPS} actions and {} MiB at most. Save a shorter Run.",
            MAX_SCRIPT_BYTES >> 20
        );
        return Err(ApiError::new(ProblemCode::TooLarge, detail));
    }
    Ok(steps)
}

/// An agent's scripts, without their steps, from the nodes that the caller may watch.
#[utoipa::path(
    get, path = "/api/v1/agents/{id}/scripts", params(ListQuery),
    responses((status = 200, body = List<Script>))
)]
async fn list_scripts(
    app: AppState,
    who: SignedIn,
    Path(id): Path<AgentId>,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<Script>>> {
    app.store.any_agent(who.org, id).await?.ok_or_else(|| ApiError::not_found("agent"))?;
    Ok(Json(app.store.scripts(reader(&app, &who).await?, id, list.paging()?).await?))
}

/// One script, with its steps.
#[utoipa::path(get, path = "/api/v1/scripts/{id}", responses((status = 200, body = Script)))]
async fn read_script(
    app: AppState,
    who: SignedIn,
    Path(id): Path<ScriptId>,
) -> ApiResult<Json<Script>> {
    Ok(Json(find(&app, &who, id, Need::Watch).await?.0))
}

/// Deletes a script. The Runs that replayed it stay.
#[utoipa::path(delete, path = "/api/v1/scripts/{id}", responses((status = 204, description = "Deleted")))]
async fn delete_script(
    app: AppState,
    who: SignedIn,
    Path(id): Path<ScriptId>,
) -> ApiResult<StatusCode> {
    let (script, node) = find(&app, &who, id, Need::Control).await?;
    app.store.delete_script(&act(&who, script.agent_id), node, &script).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn find(app: &App, who: &SignedIn, id: ScriptId, need: Need) -> ApiResult<(Script, NodeId)> {
    let found =
        app.store.script(who.org, id).await?.ok_or_else(|| ApiError::not_found("script"))?;
    require(app, who, found.1, need).await.map(|()| found)
}

fn act(who: &SignedIn, agent: AgentId) -> AgentAct {
    AgentAct { org: who.org, agent, by: who.person.clone(), at: Timestamp::now() }
}
