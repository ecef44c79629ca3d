//! Contained computers. The node makes them and has the last word; the server keeps its answers.

use std::sync::Arc;

use axum::http::StatusCode;
use deskside_protocol::api::{Agent, List};
use deskside_protocol::containers::{
    AgentContainer, Container, ContainerOrder, ContainerState, MAX_FOLDER_BYTES,
    MAX_TIMEOUT_SECONDS, NOT_PERSONAL, NewContainer, StartContainer,
};
use deskside_protocol::request::{Reply, Request};
use deskside_protocol::{AgentId, AuditKind, NodeId, ProblemCode};
use jiff::Timestamp;
use utoipa_axum::routes;

use crate::app::{App, AppState, Routes};
use crate::auth::SignedIn;
use crate::http::{AgentQuery, ApiError, ApiResult, Json, ListQuery, Path, Query};
use crate::storage::{AgentAct, AgentEdit, AgentRefusal, Reader};
use crate::{agents, fleet, people};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_containers))
        .routes(routes!(create_container, remove_container))
        .routes(routes!(start_container))
        .routes(routes!(stop_container))
}

/// The contained computers on the nodes that the caller may watch, online or not.
#[utoipa::path(
    get, path = "/api/v1/containers", params(AgentQuery, ListQuery),
    responses((status = 200, body = List<AgentContainer>))
)]
async fn list_containers(
    app: AppState,
    who: SignedIn,
    Query(only): Query<AgentQuery>,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<AgentContainer>>> {
    let reader =
        Reader { org: who.org, user: who.person.id, role: people::role(&app, &who).await? };
    Ok(Json(app.store.containers(reader, only.agent_id, list.paging()?).await?))
}

/// Puts an agent's computer in a container, on its node. What runs for it there ends first.
#[utoipa::path(
    post, path = "/api/v1/agents/{id}/container",
    request_body = NewContainer, responses((status = 201, body = AgentContainer))
)]
async fn create_container(
    app: AppState,
    who: SignedIn,
    Path(id): Path<AgentId>,
    body: ApiResult<Json<NewContainer>>,
) -> ApiResult<(StatusCode, Json<AgentContainer>)> {
    let (agent, node) = managed(&app, &who, id).await?;
    let Json(new) = body?;
    check_timeout(new.timeout_seconds)?;
    let is_bad = |path: &str| path.len() > MAX_FOLDER_BYTES || path.contains(char::is_control);
    if new.workspace.as_ref().is_some_and(|it| it.folder.is_empty() || is_bad(&it.folder)) {
        return Err(ApiError::bad_request(format!(
            "folder must be a path of 1 to {MAX_FOLDER_BYTES} bytes, with no control characters."
        )));
    }
    if agent.archived_at.is_some() {
        return Err(AgentRefusal::Archived.into());
    }
    if agent.screen.is_personal() {
        return Err(refusal(NOT_PERSONAL));
    }
    if app.store.container_of(id).await?.is_some() {
        return Err(refusal("This agent already has a container. Remove it first."));
    }
    let host = fleet::find(&app, &who, node).await?;
    if host.online && !host.capabilities.is_some_and(|it| it.containers) {
        return Err(refusal(
            "This computer cannot make containers: they need Linux with bubblewrap, and a current \
             Deskside. Run `deskside doctor` there.",
        ));
    }
    let order = (ContainerOrder::Create { new }, AuditKind::ContainerCreated);
    let made = carry_out(&app, &who, (id, node), order).await?;
    Ok((StatusCode::CREATED, described(id, node, made)?))
}

/// Starts a container, or gives a running one its whole time again.
#[utoipa::path(
    post, path = "/api/v1/agents/{id}/container/start",
    request_body = StartContainer, responses((status = 200, body = AgentContainer))
)]
async fn start_container(
    app: AppState,
    who: SignedIn,
    Path(id): Path<AgentId>,
    body: ApiResult<Json<StartContainer>>,
) -> ApiResult<Json<AgentContainer>> {
    let (_, node) = managed(&app, &who, id).await?;
    let Json(start) = body?;
    check_timeout(start.timeout_seconds)?;
    let order = (ContainerOrder::Start { start }, AuditKind::ContainerStarted);
    described(id, node, carry_out(&app, &who, (id, node), order).await?)
}

/// Ends everything that runs in a container, and refuses the agent's calls until it is started.
#[utoipa::path(
    post, path = "/api/v1/agents/{id}/container/stop",
    responses((status = 200, body = AgentContainer))
)]
async fn stop_container(
    app: AppState,
    who: SignedIn,
    Path(id): Path<AgentId>,
) -> ApiResult<Json<AgentContainer>> {
    let (_, node) = managed(&app, &who, id).await?;
    let order = (ContainerOrder::Stop, AuditKind::ContainerStopped);
    described(id, node, carry_out(&app, &who, (id, node), order).await?)
}

/// Removes a container, and deletes no file. The agent goes on in its node's ordinary sandbox.
#[utoipa::path(
    delete, path = "/api/v1/agents/{id}/container",
    responses((status = 204, description = "The agent has no container"))
)]
async fn remove_container(
    app: AppState,
    who: SignedIn,
    Path(id): Path<AgentId>,
) -> ApiResult<StatusCode> {
    let (_, node) = managed(&app, &who, id).await?;
    let order = (ContainerOrder::Remove, AuditKind::ContainerRemoved);
    carry_out(&app, &who, (id, node), order).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Refuses a change that would let a contained agent out.
pub async fn allow(app: &App, agent: &Agent, edits: &[AgentEdit]) -> ApiResult<()> {
    let why = edits.iter().find_map(|edit| match edit {
        AgentEdit::Pin(node) if *node != agent.node_id => {
            Some("This agent has a container on its computer. Remove that before you move it.")
        }
        AgentEdit::Screen(kind) if kind.is_personal() => Some(NOT_PERSONAL),
        _ => None,
    });
    match why {
        Some(why) if app.store.container_of(agent.id).await?.is_some() => Err(refusal(why)),
        _ => Ok(()),
    }
}

pub async fn require_not_stopped(app: &App, agent: AgentId) -> ApiResult<()> {
    match app.store.container_of(agent).await? {
        Some(known) if known.container.state == ContainerState::Stopped => {
            Err(refusal("This agent's container is stopped. Start it first."))
        }
        _ => Ok(()),
    }
}

async fn managed(app: &App, who: &SignedIn, id: AgentId) -> ApiResult<(Agent, NodeId)> {
    let agent = agents::find(app, who, id).await?;
    people::require_admin(app, who).await?;
    let nowhere = || refusal("This agent has no computer. Pin it to one on its Capabilities tab.");
    let node = agent.node_id.ok_or_else(nowhere)?;
    agents::controlled(app, who, node).await?;
    Ok((agent, node))
}

/// On a task of its own, so that a caller who hangs up leaves no change without its row.
async fn carry_out(
    app: &Arc<App>,
    who: &SignedIn,
    (agent, node): (AgentId, NodeId),
    (order, kind): (ContainerOrder, AuditKind),
) -> ApiResult<Option<Container>> {
    let (shared, org, by) = (app.clone(), who.org, who.person.clone());
    fleet::to_the_end(app, async move {
        let answer = shared.desks.of(node).ask_node(Request::Container { agent, order }).await?;
        let Reply::Container { container } = answer else {
            return Err(ApiError::internal("a node did not answer with a container"));
        };
        if container.is_some() || shared.store.container_of(agent).await?.is_some() {
            let act = AgentAct { org, agent, by, at: Timestamp::now() };
            shared.store.note_container(&act, (kind, node), container.as_ref()).await?;
        }
        Ok(container)
    })
    .await
}

fn described(
    agent_id: AgentId,
    node_id: NodeId,
    container: Option<Container>,
) -> ApiResult<Json<AgentContainer>> {
    let container = container.ok_or_else(|| refusal("The container was removed meanwhile."))?;
    Ok(Json(AgentContainer { agent_id, node_id, container }))
}

fn check_timeout(seconds: Option<u32>) -> ApiResult<()> {
    if seconds.is_some_and(|seconds| seconds > MAX_TIMEOUT_SECONDS) {
        return Err(ApiError::bad_request(format!(
            "timeout_seconds may be up to {MAX_TIMEOUT_SECONDS}, which is 30 days. 0 is none."
        )));
    }
    Ok(())
}

fn refusal(detail: &str) -> ApiError {
    ApiError::new(ProblemCode::ContainerConflict, detail)
}
