//! Runs, as agents report them. They feed the brief.

use std::convert::Infallible;
use std::time::Duration;

use axum::http::StatusCode;
use deskside_protocol::api::{List, Run, StartRun, TaskDetail, UpdateRun};
use deskside_protocol::{AgentId, Limits, ProblemCode, RunId, RunState, TaskId};
use jiff::Timestamp;
use unicode_width::UnicodeWidthChar;
use utoipa_axum::routes;

use crate::app::{App, AppState, Routes};
use crate::auth::{Caller, SignedIn, forbidden};
use crate::http::{AgentQuery, ApiError, ApiResult, Json, ListQuery, Path, Query};
use crate::people::require_admin;
use crate::replicas::{News, announce};
use crate::storage::{Bearer, MAX_RUNS_IN_FLIGHT};

const MAX_NAME_CHARS: usize = 500;
const MAX_URL_CHARS: usize = 2048;
const SWEEP_AT_LEAST_EVERY: Duration = Duration::from_secs(5);

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(start_run))
        .routes(routes!(list_runs))
        .routes(routes!(read_run, update_run))
        .routes(routes!(read_task))
}

/// Starts a Run. One with the title and address of an earlier Task joins that Task.
#[utoipa::path(
    post, path = "/api/v1/agents/{id}/runs",
    request_body = StartRun, responses((status = 201, body = Run))
)]
async fn start_run(
    app: AppState,
    caller: Caller,
    Path(id): Path<AgentId>,
    Json(mut start): Json<StartRun>,
) -> ApiResult<(StatusCode, Json<Run>)> {
    caller.may_read_runs_of(id)?;
    may_report(&app, &caller).await?;
    let agent =
        app.store.agent(caller.org, id).await?.ok_or_else(|| ApiError::not_found("agent"))?;
    crate::agents::refuse_paused(&agent)?;
    crate::fleet::admit_agent(&app, caller.org, agent.node_id).await?;
    start.task.title = line("task.title", Some(start.task.title), MAX_NAME_CHARS)?
        .ok_or_else(|| ApiError::bad_request("task.title is empty. Say what the Task is."))?;
    start.task.url = line("task.url", start.task.url, MAX_URL_CHARS)?;
    start.mission = line("mission", start.mission, MAX_NAME_CHARS)?;

    let Some(run) = app.store.start_run(caller.org, id, start, Timestamp::now()).await? else {
        let detail =
            format!("This agent has {MAX_RUNS_IN_FLIGHT} Runs in flight. Finish one first.");
        return Err(ApiError::new(ProblemCode::RateLimited, detail));
    };
    changed(&app, id).await;
    Ok((StatusCode::CREATED, Json(run)))
}

/// The organization's Runs or, for an agent, its own.
#[utoipa::path(
    get, path = "/api/v1/runs", params(AgentQuery, ListQuery),
    responses((status = 200, body = List<Run>))
)]
async fn list_runs(
    app: AppState,
    caller: Caller,
    Query(only): Query<AgentQuery>,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<Run>>> {
    let agent = match caller.bearer {
        Bearer::Person(_) => only.agent_id,
        Bearer::Agent(own) => Some(only.agent_id.unwrap_or(own)),
        _ => return Err(forbidden("Runs are for people and agents. Use one of their tokens.")),
    };
    agent.map(|agent| caller.may_read_runs_of(agent)).transpose()?;
    Ok(Json(app.store.runs(caller.org, agent, list.paging()?).await?))
}

/// One Run.
#[utoipa::path(get, path = "/api/v1/runs/{id}", responses((status = 200, body = Run)))]
async fn read_run(app: AppState, caller: Caller, Path(id): Path<RunId>) -> ApiResult<Json<Run>> {
    find(&app, &caller, id).await.map(Json)
}

/// Renews or finishes a Run.
#[utoipa::path(
    patch, path = "/api/v1/runs/{id}",
    request_body = Option<UpdateRun>, responses((status = 200, body = Run))
)]
async fn update_run(
    app: AppState,
    caller: Caller,
    Path(id): Path<RunId>,
    Json(update): Json<UpdateRun>,
) -> ApiResult<Json<Run>> {
    let agent = find(&app, &caller, id).await?.agent_id;
    may_report(&app, &caller).await?;
    let state = update.state.unwrap_or(RunState::Running);
    if state == RunState::Expired {
        let detail = "Only the server expires a Run. Send succeeded, failed or cancelled.";
        return Err(ApiError::bad_request(detail));
    }
    let changed = app.store.update_run(caller.org, id, state, Timestamp::now()).await?;
    if changed && state != RunState::Running {
        self::changed(&app, agent).await;
    }
    let run = find(&app, &caller, id).await?;
    // Finishing twice in the same way is a harmless retry.
    if !changed && run.state != state {
        let detail = format!("This Run has already finished ({}). Start a new one.", run.state);
        return Err(ApiError::new(ProblemCode::RunFinished, detail));
    }
    Ok(Json(run))
}

/// One Task, with its newest Runs.
#[utoipa::path(get, path = "/api/v1/tasks/{id}", responses((status = 200, body = TaskDetail)))]
async fn read_task(
    app: AppState,
    who: SignedIn,
    Path(id): Path<TaskId>,
) -> ApiResult<Json<TaskDetail>> {
    app.store.task(who.org, id).await?.map(Json).ok_or_else(|| ApiError::not_found("Task"))
}

/// A Run's title and link are shown to everyone as the agent's word, and a live one bars a reset.
async fn may_report(app: &App, caller: &Caller) -> ApiResult<()> {
    let Bearer::Person(person) = caller.bearer.clone() else { return Ok(()) };
    require_admin(app, &SignedIn { org: caller.org, person }).await.map(drop)
}

async fn find(app: &App, caller: &Caller, id: RunId) -> ApiResult<Run> {
    let run = app.store.run(caller.org, id).await?.ok_or_else(|| ApiError::not_found("Run"))?;
    caller.may_read_runs_of(run.agent_id)?;
    Ok(run)
}

/// Makes one line of a caller's text. One that shows nothing counts as absent.
pub fn line(field: &str, text: Option<String>, max: usize) -> ApiResult<Option<String>> {
    let text = text.unwrap_or_default().replace(char::is_control, " ");
    if text.trim().chars().count() > max {
        return Err(ApiError::bad_request(format!(
            "{field} is over {max} characters. Shorten it."
        )));
    }
    let shows = |letter: char| !letter.is_whitespace() && letter.width() != Some(0);
    Ok(text.contains(shows).then(|| text.trim().to_owned()))
}

/// Has the pages that show this agent read its brief again.
pub async fn changed(app: &App, agent: AgentId) {
    let _ = announce(app, News::RunsChanged { agent }).await;
}

pub fn expiry(limits: &Limits) -> Duration {
    Duration::from_secs(limits.run_expiry_seconds.into())
}

/// Renews an agent's Runs on a task of its own, so that the caller's end does not cancel it.
pub fn renew_soon(app: &App, agent: AgentId) {
    let store = app.store.clone();
    app.tasks.spawn(async move {
        if let Err(error) = store.renew_runs(agent, Timestamp::now()).await {
            tracing::error!(%agent, %error, "cannot renew an agent's Runs");
        }
    });
}

/// Expires the Runs that nobody renews.
pub async fn expire(app: &App) -> Infallible {
    let expiry = expiry(&app.limits);
    loop {
        let now = Timestamp::now();
        match app.store.expire_runs(now - expiry, now).await {
            Ok(agents) => {
                for agent in agents {
                    tracing::info!(%agent, "a Run expired");
                    changed(app, agent).await;
                }
            }
            Err(error) if error.is_away() => {}
            Err(error) => tracing::error!(%error, "cannot expire Runs"),
        }
        tokio::time::sleep(SWEEP_AT_LEAST_EVERY.min(expiry / 10)).await;
    }
}
