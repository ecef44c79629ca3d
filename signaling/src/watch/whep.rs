//! WHEP, for players that only watch.

use axum::Extension;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use deskside_protocol::{AgentId, Quality, SessionId, ViewerId};
use serde::Deserialize;

use super::{locate, own};
use crate::app::AppState;
use crate::auth::{SignedIn, browser};
use crate::desk::Player;
use crate::http::{ApiError, ApiResult, Path, Query, Sdp, Via};

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WhepQuery {
    /// The tier that the person last chose, by default.
    quality: Option<Quality>,
}

/// Attaches a player to the caller's session, opening one if there is none.
#[utoipa::path(
    post, path = "/api/v1/agents/{id}/whep", operation_id = "whep", params(WhepQuery),
    request_body(content = String, content_type = "application/sdp"),
    responses((
        status = 201, description = "The answer", body = String, content_type = "application/sdp",
        headers(("Location" = String, description = "DELETE this to leave")),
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
    let (desk, watcher) = locate(&app, &who, id, None).await?;
    let Player { session, viewer, answer } =
        desk.attach_player(watcher, offer, query.quality, via, browser(&app, &headers)).await?;
    // Relative, so that it is right by whichever address the player came.
    let location = format!("/api/v1/sessions/{session}/viewers/{viewer}");
    let headers = [(header::CONTENT_TYPE, "application/sdp"), (header::LOCATION, &location)];
    Ok((StatusCode::CREATED, headers, answer).into_response())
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
