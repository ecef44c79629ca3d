//! The web page's files.

use axum::http::{HeaderMap, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use url::form_urlencoded::byte_serialize;

use crate::app::{App, AppState, Routes};
use crate::auth::{self, SignedIn};
use crate::http::{ApiError, ApiResult};
use crate::storage::Bearer;

/// One built file. Those under `sign-in/` are public.
#[derive(Debug, Clone, Copy)]
pub struct Asset {
    /// Relative, with forward slashes.
    pub path: &'static str,
    pub bytes: &'static [u8],
}

const PAGES: &[&str] = &[
    "/",
    "/activity",
    "/agents/{id}",
    "/agents/{id}/{tab}",
    "/decisions",
    "/demonstrations/{id}",
    "/recordings",
    "/recordings/{id}",
    "/runs",
    "/runs/{id}",
    "/settings/{tab}",
    "/tasks/{id}",
];

pub fn open_routes() -> Routes {
    let sign_in = |app: AppState| async move { file(&app, "sign-in/index.html") };
    let public = |app: AppState, uri: Uri| async move { file(&app, uri.path()) };
    let routes =
        Routes::new().route("/sign-in", get(sign_in)).route("/sign-in/{*file}", get(public));
    PAGES.iter().fold(routes, |routes, path| routes.route(path, get(page)))
}

pub fn private_routes() -> Routes {
    let asset = |app: AppState, _: SignedIn, uri: Uri| async move { file(&app, uri.path()) };
    Routes::new().route("/assets/{*file}", get(asset))
}

async fn page(app: AppState, uri: Uri, headers: HeaderMap) -> ApiResult<Response> {
    let caller = auth::identify(&app, &headers).await?;
    if caller.is_some_and(|caller| matches!(caller.bearer, Bearer::Person(_))) {
        return file(&app, "index.html");
    }
    let to = match uri.path_and_query().map(|wanted| wanted.as_str()) {
        None | Some("/") => "/sign-in".to_owned(),
        Some(wanted) => {
            format!("/sign-in?next={}", String::from_iter(byte_serialize(wanted.as_bytes())))
        }
    };
    Ok(Redirect::to(&to).into_response())
}

fn file(app: &App, path: &str) -> ApiResult<Response> {
    let path = path.trim_start_matches('/');
    let asset = app.assets.iter().find(|asset| asset.path == path);
    let asset = asset.ok_or_else(|| ApiError::not_found("file"))?;
    let media_type = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("json" | "map") => "application/json",
        Some("svg") => "image/svg+xml",
        Some("png") => "image/png",
        Some("woff2") => "font/woff2",
        _ => "application/octet-stream",
    };
    // The build puts a hash of the content in these names.
    let cache = if path.starts_with("assets/") {
        "private, max-age=31536000, immutable"
    } else {
        "no-store"
    };
    let headers = [(header::CONTENT_TYPE, media_type), (header::CACHE_CONTROL, cache)];
    Ok((headers, asset.bytes).into_response())
}
