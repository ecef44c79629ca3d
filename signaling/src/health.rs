//! Liveness and readiness, for supervisors and load balancers.

use crate::app::AppState;
use crate::http::{ApiError, ApiResult};

/// Answers while the process runs.
#[utoipa::path(get, path = "/healthz", responses((status = 200, body = String)))]
pub async fn live() -> &'static str {
    "ok\n"
}

/// Answers while the database does, until the server begins to stop.
#[utoipa::path(get, path = "/readyz", responses((status = 200, body = String)))]
pub async fn ready(app: AppState) -> ApiResult<&'static str> {
    if app.stop.is_cancelled() || crate::replicas::is_draining(&app) {
        return Err(ApiError::stopping());
    }
    app.store.ping().await?;
    Ok("ok\n")
}
