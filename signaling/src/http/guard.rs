//! Keeps other sites out: the Host and Origin checks, and the headers on every answer.

use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use deskside_protocol::ProblemCode;

use super::cors::Cors;
use super::{Addresses, ApiError, ApiResult};
use crate::app::AppState;
use crate::auth::bearer_token;

const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        // xterm.js writes its colours and sizes into style elements.
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; font-src 'self'; \
         img-src 'self' data:; media-src 'self' blob:; connect-src 'self'; \
         base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // With `no-referrer`, our own forms would send `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

pub async fn guard(app: AppState, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map(MatchedPath::as_str);
    let cors = route.and_then(|route| Cors::of(route, request.headers(), &app.cors_origins));
    // A browser never adds a token by itself, so a page that sends one was given it.
    let listed = cors.as_ref().filter(|_| bearer_token(request.headers()).is_some());
    let mut response = match check(&app.addresses, &request, listed.map(Cors::is_listed)) {
        Ok(()) if cors.is_some() && request.method() == Method::OPTIONS => {
            StatusCode::NO_CONTENT.into_response()
        }
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    if let Some(cors) = cors {
        cors.answer(response.headers_mut());
    }
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// `listed` says whether the origin is in `cors_origins`, for a request that such a site may make.
fn check(addresses: &Addresses, request: &Request, listed: Option<bool>) -> ApiResult<()> {
    // Probes use whatever name they know the machine by.
    if matches!(request.uri().path(), "/healthz" | "/readyz") {
        return Ok(());
    }
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or(""));
    let host = header("host").unwrap_or("");
    if !addresses.is_our_host(host) {
        let detail = "The server does not know the host name in this request. \
                      Use its IP address, or set public_url to the address that people use.";
        return Err(ApiError::new(ProblemCode::CrossSite, detail));
    }
    if request.method().is_safe() && !request.headers().contains_key(header::UPGRADE) {
        return Ok(());
    }
    // A browser sends at least one of these, and a page can change neither.
    let foreign = match header("origin") {
        Some(origin) => !addresses.is_our_origin(origin, host),
        None => matches!(header("sec-fetch-site"), Some("cross-site" | "same-site")),
    };
    let way_out = match (foreign, listed) {
        (false, _) | (true, Some(true)) => return Ok(()),
        (true, Some(false)) => "To allow it, add its origin to cors_origins.",
        (true, None) => {
            "Behind a proxy, set public_url to the address that people use, and pass the Host header."
        }
    };
    let detail = format!("This request came from another site's page. {way_out}");
    Err(ApiError::new(ProblemCode::CrossSite, detail))
}
