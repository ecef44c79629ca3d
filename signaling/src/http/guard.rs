//! Keeps other sites out: the Host and Origin checks, and the headers on every answer.

use axum::extract::Request;
use axum::http::{HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use deskside_protocol::ProblemCode;

use super::{Addresses, ApiError, ApiResult};
use crate::app::AppState;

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

pub async fn guard(app: AppState, request: Request, next: Next) -> Response {
    let mut response = match check(&app.addresses, &request) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn check(addresses: &Addresses, request: &Request) -> ApiResult<()> {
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
    if foreign {
        let detail = "This request came from another site's page. \
                      Behind a proxy, set public_url to the address that people use.";
        return Err(ApiError::new(ProblemCode::CrossSite, detail));
    }
    Ok(())
}
