//! An agent's routes for control: whether it is paused, and asking for a person.

use std::convert::Infallible;
use std::time::Duration;

use axum::http::HeaderMap;
use deskside_protocol::AgentId;
use deskside_protocol::control::{AgentControl, MAX_NOTE_CHARS, NewAsk};
use serde::Deserialize;
use utoipa_axum::routes;

use crate::app::{App, AppState, Routes};
use crate::auth::{Caller, SignedIn, forbidden, identify, unauthenticated};
use crate::desk::{Desk, Watcher};
use crate::http::{ApiError, ApiResult, Json, Path, Query};
use crate::runs::{self, line};
use crate::storage::Bearer;
use crate::{fleet, watch};

const MAX_WAIT_SECONDS: u64 = 300;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(read_control)).routes(routes!(ask, withdraw_ask))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct WaitQuery {
    /// Seconds to wait until the agent is neither paused nor asking: 0 by default, at most 300.
    wait: Option<u64>,
}

/// Whether the agent is paused, and how its last take-over ended.
#[utoipa::path(
    get, path = "/api/v1/agents/{id}/control", params(WaitQuery),
    responses((status = 200, body = AgentControl))
)]
async fn read_control(
    app: AppState,
    caller: Caller,
    headers: HeaderMap,
    Path(id): Path<AgentId>,
    Query(query): Query<WaitQuery>,
) -> ApiResult<Json<AgentControl>> {
    let person = as_person(&app, &caller, id).await?;
    let is_agent = person.is_none();
    let desk = match person {
        Some((desk, _)) => desk,
        None => own_desk(&app, &caller, id).await?,
    };
    let mut control = desk.control_of(id).await?;
    let wait = Duration::from_secs(query.wait.unwrap_or(0).min(MAX_WAIT_SECONDS));
    let free = async { control.wait_for(|now| !now.paused && now.ask.is_none()).await.is_ok() };
    tokio::select! {
        // The desk drops its end when the server stops.
        outcome = tokio::time::timeout(wait, free) => if outcome == Ok(false) {
            return Err(ApiError::stopping());
        },
        never = renew_runs(&app, id), if is_agent => match never {},
    }
    // The answer may hold a note, and the caller's access may have ended during the wait.
    if !wait.is_zero() {
        let caller = identify(&app, &headers).await?.ok_or_else(unauthenticated)?;
        as_person(&app, &caller, id).await?;
    }
    let current = control.borrow().clone();
    Ok(Json(current))
}

/// Asks for a person. The reason is shown to everyone who watches the agent.
#[utoipa::path(
    post, path = "/api/v1/agents/{id}/ask",
    request_body = NewAsk, responses((status = 200, body = AgentControl))
)]
async fn ask(
    app: AppState,
    caller: Caller,
    Path(id): Path<AgentId>,
    Json(new): Json<NewAsk>,
) -> ApiResult<Json<AgentControl>> {
    let desk = own_desk(&app, &caller, id).await?;
    fleet::admit_agent(&app, caller.org, None).await?;
    let reason = line("reason", Some(new.reason), MAX_NOTE_CHARS)?
        .ok_or_else(|| ApiError::bad_request("reason is empty. Say what the person should do."))?;
    let control = desk.ask(id, Some(reason.clone())).await?;
    crate::webhook::asked(&app, caller.org, id, &reason).await;
    Ok(Json(control))
}

/// Ends the agent's request for a person: the agent withdraws it, or a person dismisses it.
#[utoipa::path(
    delete, path = "/api/v1/agents/{id}/ask", responses((status = 200, body = AgentControl))
)]
async fn withdraw_ask(
    app: AppState,
    caller: Caller,
    Path(id): Path<AgentId>,
) -> ApiResult<Json<AgentControl>> {
    match as_person(&app, &caller, id).await? {
        Some((desk, watcher)) => desk.dismiss_ask(watcher).await.map(Json),
        None => own_desk(&app, &caller, id).await?.ask(id, None).await.map(Json),
    }
}

/// An agent that is waiting for a person is not silent.
async fn renew_runs(app: &App, agent: AgentId) -> Infallible {
    loop {
        runs::renew_soon(app, agent);
        tokio::time::sleep(runs::expiry(&app.limits) / 10).await;
    }
}

/// `None` if the caller is no person. A person must be one who may watch.
async fn as_person(app: &App, caller: &Caller, id: AgentId) -> ApiResult<Option<(Desk, Watcher)>> {
    let Bearer::Person(person) = caller.bearer.clone() else { return Ok(None) };
    let (desk, watcher) =
        watch::locate(app, &SignedIn { org: caller.org, person }, id, None).await?;
    desk.may_watch(watcher.clone()).await?;
    Ok(Some((desk, watcher)))
}

async fn own_desk(app: &App, caller: &Caller, id: AgentId) -> ApiResult<Desk> {
    if caller.bearer != Bearer::Agent(id) {
        return Err(forbidden("This token is not that agent's. Use its own."));
    }
    let agent = app.store.agent(caller.org, id).await?;
    let node = agent.ok_or_else(|| ApiError::not_found("agent"))?.node_id;
    let node = node.ok_or_else(|| ApiError::bad_request("This agent has no computer."))?;
    Ok(app.desks.of(node))
}
