//! A person's own API tokens.

use axum::http::StatusCode;
use deskside_protocol::TokenId;
use deskside_protocol::api::List;
use deskside_protocol::people::{ApiToken, NewApiToken};
use utoipa_axum::routes;

use super::{end_viewers, valid_name};
use crate::app::{AppState, Routes};
use crate::auth::{SignedIn, new_secret};
use crate::http::{ApiError, ApiResult, Json, ListQuery, Path, Query};
use crate::storage::{TokenHash, TokenKind};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_api_token, list_api_tokens))
        .routes(routes!(revoke_api_token))
}

/// Makes an API token that can do whatever the caller can. It is shown only here.
#[utoipa::path(
    post, path = "/api/v1/tokens",
    request_body = NewApiToken, responses((status = 201, body = ApiToken))
)]
async fn create_api_token(
    app: AppState,
    who: SignedIn,
    Json(new): Json<NewApiToken>,
) -> ApiResult<(StatusCode, Json<ApiToken>)> {
    let (name, secret) = (valid_name(new.name)?, new_secret(TokenKind::Api.as_str()));
    let hash = TokenHash::of(&secret);
    let made = app.store.add_api_token(&who.change(), who.person.id, &name, &hash).await??;
    Ok((StatusCode::CREATED, Json(ApiToken { token: Some(secret), ..made })))
}

/// The caller's API tokens.
#[utoipa::path(
    get, path = "/api/v1/tokens", params(ListQuery), responses((status = 200, body = List<ApiToken>))
)]
async fn list_api_tokens(
    app: AppState,
    who: SignedIn,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<ApiToken>>> {
    Ok(Json(app.store.api_tokens(who.person.id, list.paging()?).await?))
}

/// Revokes one of the caller's API tokens, and ends what is watched or signed in with it.
#[utoipa::path(
    delete, path = "/api/v1/tokens/{id}", responses((status = 204, description = "It is void"))
)]
async fn revoke_api_token(
    app: AppState,
    who: SignedIn,
    Path(id): Path<TokenId>,
) -> ApiResult<StatusCode> {
    let voided = app.store.revoke_api_token(&who.change(), who.person.id, id).await?;
    if voided.is_empty() {
        return Err(ApiError::not_found("token"));
    }
    end_viewers(&app, voided).await;
    Ok(StatusCode::NO_CONTENT)
}
