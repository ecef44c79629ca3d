//! Watching: sessions, a page's socket, and WHEP.

mod piped;
pub mod socket;
pub mod turn;
mod whep;

use axum::http::{HeaderMap, StatusCode};
use deskside_protocol::api::{List, OpenSession, Session, SessionTicket};
use deskside_protocol::{AgentId, Channel, NodeId, Role, SessionId};
use jiff::Timestamp;
use utoipa_axum::routes;

use crate::app::{App, AppState, Routes};
use crate::auth::{SignedIn, browser, forbidden};
use crate::desk::{Desk, Watcher};
use crate::http::{ApiError, ApiResult, Json, ListQuery, Path, Query};
use crate::people;
use crate::storage::Paging;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(open_session))
        .routes(routes!(list_sessions))
        .routes(routes!(read_session, close_session))
        .routes(routes!(new_ticket))
        .routes(routes!(whep::join))
        .routes(routes!(whep::patch, whep::leave))
}

/// Opens the caller's session on an agent, or finds the one that is open.
#[utoipa::path(
    post, path = "/api/v1/agents/{id}/sessions", request_body = Option<OpenSession>,
    responses(
        (status = 201, description = "Opened", body = SessionTicket),
        (status = 200, description = "Already open", body = SessionTicket),
    )
)]
async fn open_session(
    app: AppState,
    who: SignedIn,
    headers: HeaderMap,
    Path(id): Path<AgentId>,
    Json(open): Json<OpenSession>,
) -> ApiResult<(StatusCode, Json<SessionTicket>)> {
    let (desk, watcher) = locate(&app, &who, id, open.node_id).await?;
    let channel = open.channel.unwrap_or(Channel::Screen);
    let (session, is_new) = desk.open(watcher, channel).await?;
    let status = if is_new { StatusCode::CREATED } else { StatusCode::OK };
    let session = Session { channel, ..find(&app, &who, session).await? };
    Ok((status, with_ticket(&app, &headers, session).await?))
}

/// Open and ended sessions. A member sees their own, and those on nodes that they may watch.
#[utoipa::path(
    get, path = "/api/v1/sessions", params(ListQuery),
    responses((status = 200, body = List<Session>))
)]
async fn list_sessions(
    app: AppState,
    who: SignedIn,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<Session>>> {
    let paging = list.paging()?;
    Ok(Json(match people::role(&app, &who).await? {
        Role::Member => app.store.sessions_seen_by(who.org, who.person.id, None, paging).await?,
        Role::Owner | Role::Admin => app.store.sessions(who.org, paging).await?,
    }))
}

/// One session, with the Runs seen in it.
#[utoipa::path(get, path = "/api/v1/sessions/{id}", responses((status = 200, body = Session)))]
async fn read_session(
    app: AppState,
    who: SignedIn,
    Path(id): Path<SessionId>,
) -> ApiResult<Json<Session>> {
    find(&app, &who, id).await.map(Json)
}

/// Ends the caller's session, for all of its viewers.
#[utoipa::path(
    delete, path = "/api/v1/sessions/{id}", responses((status = 204, description = "It has ended"))
)]
async fn close_session(
    app: AppState,
    who: SignedIn,
    Path(id): Path<SessionId>,
) -> ApiResult<StatusCode> {
    app.desks.of(own(&app, &who, id).await?.node_id).close(id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// A ticket for one more socket to the caller's session. It never opens a new session.
#[utoipa::path(
    post, path = "/api/v1/sessions/{id}/tickets", responses((status = 201, body = SessionTicket))
)]
async fn new_ticket(
    app: AppState,
    who: SignedIn,
    headers: HeaderMap,
    Path(id): Path<SessionId>,
) -> ApiResult<(StatusCode, Json<SessionTicket>)> {
    Ok((StatusCode::CREATED, with_ticket(&app, &headers, own(&app, &who, id).await?).await?))
}

async fn with_ticket(
    app: &App,
    headers: &HeaderMap,
    session: Session,
) -> ApiResult<Json<SessionTicket>> {
    if session.close_reason.is_some() {
        return Err(ApiError::session_ended(session.close_reason));
    }
    let desk = app.desks.of(session.node_id);
    let ticket = desk.ticket(session.id, browser(app, headers), session.channel).await?;
    let ice_servers = app.turn.ice_servers(session.id, &app.limits, Timestamp::now());
    Ok(Json(SessionTicket { session, ticket, ice_servers }))
}

/// The desk that has this agent's screen. It decides whether the caller may watch.
pub async fn locate(
    app: &App,
    who: &SignedIn,
    agent: AgentId,
    node: Option<NodeId>,
) -> ApiResult<(Desk, Watcher)> {
    let found =
        app.store.agent(who.org, agent).await?.ok_or_else(|| ApiError::not_found("agent"))?;
    let node = node.or(found.node_id).ok_or_else(|| {
        ApiError::bad_request("This agent has no computer of its own. Name one as node_id.")
    })?;
    app.store.node(who.org, node).await?.ok_or_else(|| ApiError::not_found("node"))?;
    let role = people::role(app, who).await?;
    Ok((app.desks.of(node), Watcher { org: who.org, person: who.person.clone(), role, agent }))
}

async fn find(app: &App, who: &SignedIn, id: SessionId) -> ApiResult<Session> {
    let session = match people::role(app, who).await? {
        Role::Member => {
            let one = Paging { before: None, limit: 1 };
            app.store.sessions_seen_by(who.org, who.person.id, Some(id), one).await?.items.pop()
        }
        Role::Owner | Role::Admin => app.store.session(who.org, id).await?,
    };
    session.ok_or_else(|| ApiError::not_found("session"))
}

async fn own(app: &App, who: &SignedIn, id: SessionId) -> ApiResult<Session> {
    let session = find(app, who, id).await?;
    if session.user.id != who.person.id {
        return Err(forbidden("This session is someone else's. Open your own."));
    }
    Ok(session)
}
