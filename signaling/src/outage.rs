//! What the API does while the database is away.

use axum::extract::Request;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use deskside_protocol::SessionId;

use crate::app::AppState;
use crate::auth;

/// Lets a person end their session, and so give back control, when their token cannot be looked
/// up. The desk knows the credential that each of its viewers came with.
pub async fn let_go(app: AppState, request: Request, next: Next) -> Response {
    let session = (request.uri().path().strip_prefix("/api/v1/sessions/"))
        .filter(|_| request.method() == Method::DELETE)
        .and_then(|id| id.parse::<SessionId>().ok());
    let ending = session.and_then(|id| Some((id, auth::browser(&app, request.headers())?)));
    let response = next.run(request).await;
    if let Some((session, credential)) = ending
        && response.status() == StatusCode::SERVICE_UNAVAILABLE
        && crate::replicas::close_as_viewer(&app, session, credential).await
    {
        return StatusCode::NO_CONTENT.into_response();
    }
    response
}
