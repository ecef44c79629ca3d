//! Exchanging a token for a cookie.

use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, Method, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use deskside_protocol::ProblemCode;
use deskside_protocol::api::SignIn;
use serde::Deserialize;

use super::issue::{COOKIE_LIFETIME, issue_cookie};
use super::{Caller, check, cookie, identify};
use crate::app::{App, AppState};
use crate::http::{ApiError, ApiResult, Json, Query};
use crate::storage::{Bearer, TokenHash, TokenKind};

type SetCookie = [(HeaderName, String); 1];

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TokenQuery {
    #[serde(default)]
    pub token: String,
}

/// Signs in with the link that `deskside up` prints, once.
#[utoipa::path(
    get, path = "/sign-in/link", operation_id = "sign_in_with_link", params(TokenQuery),
    responses((status = 303, description = "To the first page, or to the sign-in page"))
)]
pub async fn with_link(
    app: AppState,
    method: Method,
    headers: HeaderMap,
    Query(query): Query<TokenQuery>,
) -> ApiResult<Response> {
    // A link checker's HEAD must not use the link up.
    if method == Method::GET
        && let Some(cookie) = exchange(&app, &query.token, &[TokenKind::Link]).await?
    {
        return Ok((cookie, Redirect::to("/")).into_response());
    }
    let signed_in = identify(&app, &headers).await?.is_some();
    Ok(Redirect::to(if signed_in { "/" } else { "/sign-in?link=expired" }).into_response())
}

/// Signs a browser in, with a person's API token or the token of a link.
#[utoipa::path(
    post, path = "/api/v1/sign-in", operation_id = "sign_in", request_body = SignIn,
    responses((status = 204, description = "The cookie is set"))
)]
pub async fn with_token(
    app: AppState,
    Json(body): Json<SignIn>,
) -> ApiResult<(StatusCode, SetCookie)> {
    let cookie = exchange(&app, body.token.trim(), &[TokenKind::Api, TokenKind::Link]).await?;
    let detail = "This token signs nobody in. Use the owner's token, or the link that \
                  `deskside up` prints.";
    let cookie = cookie.ok_or_else(|| ApiError::new(ProblemCode::Unauthenticated, detail))?;
    Ok((StatusCode::NO_CONTENT, cookie))
}

/// Signs this browser out, and ends what it is watching.
#[utoipa::path(
    post, path = "/api/v1/sign-out", responses((status = 204, description = "The cookie is void"))
)]
pub async fn sign_out(app: AppState, headers: HeaderMap) -> ApiResult<(StatusCode, SetCookie)> {
    if let Some(token) = cookie(&app, &headers) {
        let cookie = TokenHash::of(token);
        app.store.revoke_token(&cookie, TokenKind::Cookie).await?;
        app.desks.signed_out(&cookie).await;
    }
    Ok((StatusCode::NO_CONTENT, set_cookie(&app, "", Duration::ZERO)))
}

async fn exchange(app: &App, token: &str, kinds: &[TokenKind]) -> ApiResult<Option<SetCookie>> {
    let Some(Caller { org, bearer: Bearer::Person(person) }) = check(app, token, kinds).await?
    else {
        return Ok(None);
    };
    // Of two requests with one link, only the one that removes it gets in.
    let admitted = app.store.revoke_token(&TokenHash::of(token), TokenKind::Link).await?
        || check(app, token, &[TokenKind::Api]).await?.is_some();
    if !admitted {
        return Ok(None);
    }
    let cookie = issue_cookie(&app.store, org, person.id).await?;
    tracing::info!(user = %person.id, "signed in");
    Ok(Some(set_cookie(app, &cookie, COOKIE_LIFETIME)))
}

/// `Lax`, so that a link from another site opens signed in. The guard refuses that site's writes.
fn set_cookie(app: &App, value: &str, lifetime: Duration) -> SetCookie {
    let (name, seconds) = (&app.cookie_name, lifetime.as_secs());
    let secure = if app.addresses.is_https() { "; Secure" } else { "" };
    let cookie =
        format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
    [(header::SET_COOKIE, cookie)]
}
