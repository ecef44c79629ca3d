//! WHEP, for players that only watch.

use axum::Extension;
use axum::http::{HeaderMap, HeaderValue, header};
use axum::response::Response;
use deskside_protocol::viewer::IceServer;
use deskside_protocol::{AgentId, NodeId, Quality, SessionId, ViewerId};
use jiff::Timestamp;
use serde::Deserialize;

use super::{locate, own};
use crate::app::AppState;
use crate::auth::{SignedIn, browser};
use crate::desk::Player;
use crate::http::{ApiError, ApiResult, Path, Query, Sdp, Via};
use crate::ingest::resource::{Patch, Patched, created};

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WhepQuery {
    /// The tier that the person last chose, by default.
    quality: Option<Quality>,
    /// A node or an external screen. The agent's own node by default.
    #[param(value_type = Option<String>, format = Uuid)]
    node: Option<NodeId>,
}

/// Attaches a player to the caller's session, opening one if there is none.
#[utoipa::path(
    post, path = "/api/v1/agents/{id}/whep", operation_id = "whep", params(WhepQuery),
    request_body(content = String, content_type = "application/sdp"),
    responses((
        status = 201, description = "The answer", body = String, content_type = "application/sdp",
        headers(
            ("Location" = String, description = "DELETE this to leave"),
            ("ETag" = String, description = "For If-Match, in a PATCH"),
            ("Link" = String, description = "Each of the operator's TURN servers"),
        ),
    ))
)]
pub async fn join(
    app: AppState,
    who: SignedIn,
    headers: HeaderMap,
    Extension(Via(via)): Extension<Via>,
    Path(id): Path<AgentId>,
    Query(query): Query<WhepQuery>,
    Sdp(offer): Sdp,
) -> ApiResult<Response> {
    let (desk, watcher) = locate(&app, &who, id, query.node).await?;
    let (Player { session, viewer, answer }, tag) =
        desk.attach_player(watcher, offer, query.quality, via, browser(&app, &headers)).await?;
    let location = format!("/api/v1/sessions/{session}/viewers/{viewer}");
    let mut response = created(&location, &tag, answer);
    let servers = app.turn.ice_servers(session, &app.limits, Timestamp::now());
    for link in servers.iter().flat_map(links) {
        response.headers_mut().append(header::LINK, link);
    }
    Ok(response)
}

fn links(server: &IceServer) -> impl Iterator<Item = HeaderValue> {
    let IceServer { urls, username, credential } = server;
    urls.iter().filter_map(move |url| {
        let who = format!(r#"username="{username}"; credential="{credential}""#);
        format!(r#"<{url}>; rel="ice-server"; {who}"#).try_into().ok()
    })
}

/// Takes a player's trickled candidates, or restarts its ICE.
#[utoipa::path(
    patch, path = "/api/v1/sessions/{id}/viewers/{viewer}", operation_id = "patch_whep",
    request_body(content = String, content_type = "application/trickle-ice-sdpfrag"),
    responses(
        (status = 200, description = "The server's new credentials and candidates", body = String),
        (status = 204, description = "It was no restart"),
    )
)]
pub async fn patch(
    app: AppState,
    who: SignedIn,
    Extension(Via(via)): Extension<Via>,
    Path((id, viewer)): Path<(SessionId, ViewerId)>,
    patch: Patch,
) -> ApiResult<Patched> {
    app.desks.of(own(&app, &who, id).await?.node_id).patch_player(id, viewer, patch, via).await
}

/// Detaches a player.
#[utoipa::path(
    delete, path = "/api/v1/sessions/{id}/viewers/{viewer}", operation_id = "leave_whep",
    responses((status = 200, description = "It has left"))
)]
pub async fn leave(
    app: AppState,
    who: SignedIn,
    Path((id, viewer)): Path<(SessionId, ViewerId)>,
) -> ApiResult<()> {
    let desk = app.desks.of(own(&app, &who, id).await?.node_id);
    if desk.detach(id, viewer).await? { Ok(()) } else { Err(ApiError::not_found("viewer")) }
}
