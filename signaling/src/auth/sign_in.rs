//! Exchanging a token or a password for a cookie.

use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, Method, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use deskside_protocol::api::SignIn;
use deskside_protocol::people::{PasswordSignIn, SignInWays};
use deskside_protocol::{OrgId, ProblemCode, UserId};
use serde::Deserialize;

use super::issue::{COOKIE_LIFETIME, issue_cookie, issue_cookie_for_token};
use super::{Caller, Peer, check, cookie, identify, normal_email};
use crate::app::{App, AppState};
use crate::http::{ApiError, ApiResult, Json, Query};
use crate::storage::{Bearer, TokenHash, TokenKind};

pub type SetCookie = [(HeaderName, String); 1];

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TokenQuery {
    #[serde(default)]
    pub token: String,
}

/// Signs in with the link that the server prints, once.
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
    let detail = "This token signs nobody in. Use an API token, or the link that \
                  the server prints.";
    let cookie = cookie.ok_or_else(|| ApiError::new(ProblemCode::Unauthenticated, detail))?;
    Ok((StatusCode::NO_CONTENT, cookie))
}

/// The ways to sign in that this server has besides tokens.
#[utoipa::path(
    get, path = "/api/v1/sign-in", operation_id = "read_sign_in_ways",
    responses((status = 200, body = SignInWays))
)]
pub async fn ways(app: AppState) -> ApiResult<Json<SignInWays>> {
    let passwords = app.store.has_passwords().await?;
    Ok(Json(SignInWays { passwords, provider: app.door.provider_name() }))
}

/// Signs a browser in, with an email address and a password.
#[utoipa::path(
    post, path = "/api/v1/sign-in/password", operation_id = "sign_in_with_password",
    request_body = PasswordSignIn, responses((status = 204, description = "The cookie is set"))
)]
pub async fn with_password(
    app: AppState,
    peer: Peer,
    Json(body): Json<PasswordSignIn>,
) -> ApiResult<(StatusCode, SetCookie)> {
    let email = normal_email(&body.email).unwrap_or_default();
    app.door.admit(peer).await?;
    app.door.admit_account(&email).await?;
    let login = app.store.login_by_email(&email).await?;
    let hash = login.as_ref().and_then(|login| login.password_hash.clone());
    let right = app.door.hasher.verify(body.password, hash).await?;
    let Some(login) = login.filter(|_| right) else {
        tracing::info!(?peer, "a password was refused");
        let detail = "The email address or the password is wrong. An owner can make a reset link.";
        return Err(ApiError::new(ProblemCode::Unauthenticated, detail));
    };
    app.door.refund(peer).await;
    app.door.refund_account(&email).await;
    Ok((StatusCode::NO_CONTENT, signed_in(&app, login.org, login.member.id).await?))
}

/// Signs this browser out, and ends what it is watching.
#[utoipa::path(
    post, path = "/api/v1/sign-out", responses((status = 204, description = "The cookie is void"))
)]
pub async fn sign_out(app: AppState, headers: HeaderMap) -> ApiResult<(StatusCode, SetCookie)> {
    if let Some(token) = cookie(&app, &headers) {
        let cookie = TokenHash::of(token);
        app.store.revoke_token(&cookie, TokenKind::Cookie).await?;
        crate::people::end_viewers(&app, vec![cookie]).await;
    }
    Ok((StatusCode::NO_CONTENT, cookie_header(&app, &app.cookie_name, "", Duration::ZERO)))
}

async fn exchange(app: &App, token: &str, kinds: &[TokenKind]) -> ApiResult<Option<SetCookie>> {
    let Some(Caller { org, bearer: Bearer::Person(person) }) = check(app, token, kinds).await?
    else {
        return Ok(None);
    };
    // Of two requests with one link, only the one that removes it gets in.
    let hash = TokenHash::of(token);
    if app.store.revoke_token(&hash, TokenKind::Link).await? {
        return signed_in(app, org, person.id).await.map(Some);
    }
    let cookie = issue_cookie_for_token(&app.store, org, person.id, &hash).await?;
    Ok(cookie.map(|cookie| welcome(app, person.id, &cookie)))
}

pub async fn signed_in(app: &App, org: OrgId, user: UserId) -> ApiResult<SetCookie> {
    Ok(welcome(app, user, &issue_cookie(&app.store, org, user).await?))
}

fn welcome(app: &App, user: UserId, cookie: &str) -> SetCookie {
    tracing::info!(%user, "signed in");
    cookie_header(app, &app.cookie_name, cookie, COOKIE_LIFETIME)
}

/// `Lax`, so that a link from another site opens signed in. The guard refuses that site's writes.
pub(super) fn cookie_header(app: &App, name: &str, value: &str, lifetime: Duration) -> SetCookie {
    let seconds = lifetime.as_secs();
    let secure = if app.addresses.is_https() { "; Secure" } else { "" };
    let cookie =
        format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
    [(header::SET_COOKIE, cookie)]
}
