//! WHIP (RFC 9725), for encoders that feed an external screen.

use axum::Extension;
use axum::http::HeaderMap;
use axum::response::Response;
use deskside_protocol::NodeId;
use uuid::Uuid;

use super::resource::{Patch, Patched, created};
use crate::app::{App, AppState};
use crate::auth::{Caller, bearer_token, forbidden};
use crate::desk::{Desk, Published};
use crate::http::{ApiResult, Path, Sdp, Via};
use crate::storage::{Bearer, TokenHash};

/// Publishes H.264 to an external screen, in place of its last publisher.
#[utoipa::path(
    post, path = "/api/v1/external-screens/{id}/whip", operation_id = "whip",
    request_body(content = String, content_type = "application/sdp"),
    responses((
        status = 201, description = "The answer", body = String, content_type = "application/sdp",
        headers(
            ("Location" = String, description = "DELETE this to stop"),
            ("ETag" = String, description = "Names the ICE session"),
        ),
    ))
)]
pub async fn publish(
    app: AppState,
    caller: Caller,
    headers: HeaderMap,
    Extension(Via(via)): Extension<Via>,
    Path(id): Path<NodeId>,
    Sdp(offer): Sdp,
) -> ApiResult<Response> {
    let token = TokenHash::of(bearer_token(&headers).unwrap_or_default());
    let Published { publisher, tag, answer } =
        desk(&app, &caller, id)?.publish_external(token, offer, via).await?;
    Ok(created(&format!("/api/v1/external-screens/{id}/whip/{publisher}"), &tag, answer))
}

/// Takes a publisher's trickled candidates, or restarts its ICE.
#[utoipa::path(
    patch, path = "/api/v1/external-screens/{id}/whip/{publisher}", operation_id = "patch_whip",
    request_body(content = String, content_type = "application/trickle-ice-sdpfrag"),
    responses(
        (status = 204, description = "The candidates were taken"),
        (
            status = 200, description = "Restarted", body = String,
            content_type = "application/trickle-ice-sdpfrag",
        ),
    )
)]
pub async fn patch(
    app: AppState,
    caller: Caller,
    Extension(Via(via)): Extension<Via>,
    Path((id, publisher)): Path<(NodeId, Uuid)>,
    patch: Patch,
) -> ApiResult<Patched> {
    desk(&app, &caller, id)?.patch_publisher(publisher, patch, via).await
}

/// Stops publishing.
#[utoipa::path(
    delete, path = "/api/v1/external-screens/{id}/whip/{publisher}", operation_id = "stop_whip",
    responses((status = 200, description = "It has stopped"))
)]
pub async fn stop(
    app: AppState,
    caller: Caller,
    Path((id, publisher)): Path<(NodeId, Uuid)>,
) -> ApiResult<()> {
    desk(&app, &caller, id)?.stop_publisher(publisher).await
}

fn desk(app: &App, caller: &Caller, id: NodeId) -> ApiResult<Desk> {
    if caller.bearer != Bearer::Publisher(id) {
        return Err(forbidden(
            "This is not that external screen's publish token. Use the one that it was made with.",
        ));
    }
    Ok(app.desks.of(id))
}
