//! What every request must pass: room for its connection, TLS if the server has it, and the Host
//! and Origin checks. Also the headers on every answer.

use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use deskside_protocol::ProblemCode;

use super::client::Https;
use super::cors::Cors;
use super::slots::Crowded;
use super::{Addresses, ApiError, ApiResult, Secure};
use crate::app::{App, AppState};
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

/// Half a year.
const KEEP_TO_HTTPS: &str = "max-age=15552000";

pub async fn guard(app: AppState, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map(MatchedPath::as_str);
    let cors = route.and_then(|route| Cors::of(route, request.headers(), &app.cors_origins));
    // A browser never adds a token by itself, so a page that sends one was given it.
    let listed = cors.as_ref().filter(|_| bearer_token(request.headers()).is_some());
    let is_https = request.extensions().get::<Https>().is_some();
    let checked = check(&app.addresses, &request, listed.map(Cors::is_listed));
    let refusal = turn_away(&app, &request).or_else(|| Some(checked.err()?.into_response()));
    let mut response = match refusal {
        Some(refusal) => refusal,
        None if cors.is_some() && request.method() == Method::OPTIONS => {
            StatusCode::NO_CONTENT.into_response()
        }
        None => next.run(request).await,
    };
    if is_https {
        keep_to_https(&app, response.headers_mut());
    }
    if let Some(cors) = cors {
        cors.answer(response.headers_mut());
    }
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

pub fn is_probe(request: &Request) -> bool {
    matches!(request.uri().path(), "/healthz" | "/readyz")
}

/// The answer to a request that came by a connection which may not be used.
fn turn_away(app: &App, request: &Request) -> Option<Response> {
    if is_probe(request) {
        return None;
    }
    if let Some(&crowded) = request.extensions().get::<Crowded>() {
        return Some(ApiError::from(crowded).into_response());
    }
    let is_secure = matches!(request.extensions().get(), Some(Secure(true)));
    // Prometheus finds a server by its address, which no certificate names.
    if !app.front.has_tls() || is_secure || request.uri().path() == "/metrics" {
        return None;
    }
    let (origin, has) = (app.addresses.origin(), |name| request.headers().contains_key(name));
    // A program that followed a redirect would go on sending its token in the clear.
    Some(if request.method().is_safe() && !has(header::AUTHORIZATION) && !has(header::UPGRADE) {
        let path = request.uri().path_and_query().map(|path| path.as_str());
        let path = path.filter(|path| path.starts_with('/')).unwrap_or("/");
        Redirect::temporary(&format!("{origin}{path}")).into_response()
    } else {
        ApiError::bad_request(format!("This server takes only HTTPS. Use {origin}."))
            .into_response()
    })
}

fn keep_to_https(app: &App, headers: &mut HeaderMap) {
    // A proxy that ends TLS decides this for itself.
    if app.front.has_tls() && app.addresses.owns_its_name() {
        headers.insert(header::STRICT_TRANSPORT_SECURITY, HeaderValue::from_static(KEEP_TO_HTTPS));
    }
    // With an https origin, cookies are made so from the start.
    if !app.addresses.is_https()
        && let header::Entry::Occupied(mut cookies) = headers.entry(header::SET_COOKIE)
    {
        for cookie in cookies.iter_mut() {
            if let Ok(secure) = HeaderValue::from_bytes(&[cookie.as_bytes(), b"; Secure"].concat())
            {
                *cookie = secure;
            }
        }
    }
}

/// `listed` says whether the origin is in `cors_origins`, for a request that such a site may make.
fn check(addresses: &Addresses, request: &Request, listed: Option<bool>) -> ApiResult<()> {
    // Probes use whatever name they know the machine by.
    if is_probe(request) {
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
