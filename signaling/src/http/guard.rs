//! Keeps other sites out: the Host and Origin checks, and the headers on every answer.

use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use deskside_protocol::ProblemCode;

use super::{Addresses, ApiError, ApiResult};
use crate::app::AppState;
use crate::auth::bearer_token;

const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; \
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

/// The routes that a WHEP player on another origin may call, with the methods of each.
const WHEP_ROUTES: [(&str, &str); 2] = [
    ("/api/v1/agents/{id}/whep", "POST, OPTIONS"),
    ("/api/v1/sessions/{id}/viewers/{viewer}", "DELETE, OPTIONS"),
];
/// With `*`, a browser lets no other site use the cookie.
const WHEP_HEADERS: [(&str, &str); 3] = [
    ("access-control-allow-origin", "*"),
    ("access-control-allow-headers", "Authorization, Content-Type"),
    ("access-control-expose-headers", "Location, Retry-After"),
];

pub async fn guard(app: AppState, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map(MatchedPath::as_str);
    let whep = WHEP_ROUTES.into_iter().find(|&(path, _)| route == Some(path));
    // A browser never adds a token by itself, so a page that sends one was given it.
    let any_origin = whep.is_some() && bearer_token(request.headers()).is_some();
    let mut response = match check(&app.addresses, &request, any_origin) {
        Ok(()) if whep.is_some() && request.method() == Method::OPTIONS => {
            StatusCode::NO_CONTENT.into_response()
        }
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    let mut headers = HEADERS.to_vec();
    if let Some((_, methods)) = whep {
        headers.extend(WHEP_HEADERS);
        headers.push(("access-control-allow-methods", methods));
        headers.extend(methods.contains("POST").then_some(("accept-post", "application/sdp")));
    }
    for (name, value) in headers {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn check(addresses: &Addresses, request: &Request, any_origin: bool) -> ApiResult<()> {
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
    if foreign && !any_origin {
        let detail = "This request came from another site's page. \
                      Behind a proxy, set public_url to the address that people use.";
        return Err(ApiError::new(ProblemCode::CrossSite, detail));
    }
    Ok(())
}
