//! Who reads the figures: an organization's admins, and Prometheus with a token of its own.

use axum::extract::Request;
use axum::http::Method;
use axum::middleware::Next;
use axum::response::Response;
use deskside_protocol::figures::LastHour;
use utoipa_axum::routes;

use crate::app::{AppState, Routes};
use crate::auth::{SignedIn, bearer_token};
use crate::http::{ApiResult, Json};
use crate::storage::TokenHash;
use crate::{metrics, people};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(read_figures))
}

/// The last hour of the organization's main figures, minute by minute.
#[utoipa::path(get, path = "/api/v1/figures", responses((status = 200, body = LastHour)))]
async fn read_figures(app: AppState, who: SignedIn) -> ApiResult<Json<LastHour>> {
    people::require_admin(&app, &who).await?;
    Ok(Json(crate::replicas::last_hour(&app, who.org).await))
}

/// It opens `/metrics` and nothing else. Only its hash is kept.
#[derive(Clone, PartialEq, Eq)]
pub struct MetricsToken(TokenHash);

impl MetricsToken {
    pub fn new(token: &str) -> Self {
        Self(TokenHash::of(token))
    }
}

impl std::fmt::Debug for MetricsToken {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("MetricsToken(..)")
    }
}

/// Stands before the check of other tokens, which needs the database: a scrape must not.
pub async fn admit_scraper(app: AppState, request: Request, next: Next) -> ApiResult<Response> {
    let is_scrape = request.method() == Method::GET && request.uri().path() == "/metrics";
    let given = bearer_token(request.headers()).filter(|_| is_scrape).map(MetricsToken::new);
    if given.is_some() && given == app.metrics_token {
        return metrics::all(&app);
    }
    Ok(next.run(request).await)
}
