//! Extractors whose refusals are problem documents.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::{header, request::Parts};
use axum::response::{IntoResponse, Response};
use deskside_protocol::limits::MAX_MESSAGE_BYTES;
use deskside_protocol::{AgentId, ProblemCode};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{ApiError, ApiResult};
use crate::storage::Paging;

const BODY_WITHIN: Duration = Duration::from_secs(30);
/// So much of an oversized body is read and dropped, because closing on unread bytes resets the
/// connection and its sender would never see the refusal.
const DRAIN_BYTES: usize = 16 << 20;
const DRAIN_WITHIN: Duration = Duration::from_secs(2);
const MAX_CAUSE_CHARS: usize = 300;
const DEFAULT_PAGE: u32 = 50;
const MAX_PAGE: u32 = 1000;

/// A JSON body. An empty one reads as `{}`.
pub struct Json<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Json<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> ApiResult<Self> {
        let body = read_body(request, "application/json").await?;
        let body = if body.is_empty() { b"{}".as_slice() } else { &body };
        serde_json::from_slice(body).map(Self).map_err(|error| {
            let cause = without_values(error);
            ApiError::bad_request(format!(
                "The body is not the JSON that this route takes: {cause}."
            ))
        })
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        axum::Json(self.0).into_response()
    }
}

pub struct Sdp(pub String);

impl<S: Sync> FromRequest<S> for Sdp {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> ApiResult<Self> {
        let text = String::from_utf8(read_body(request, "application/sdp").await?);
        let detail = "The offer is not valid SDP: it is not UTF-8 text.";
        text.map(Self).map_err(|_| ApiError::new(ProblemCode::BadOffer, detail))
    }
}

pub async fn read_body(request: Request, media_type: &str) -> ApiResult<Vec<u8>> {
    let given = request.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let given = given.and_then(|value| value.split(';').next());
    let right_type = given.is_some_and(|given| given.trim().eq_ignore_ascii_case(media_type));

    let announced = request.body().size_hint().lower();
    let (mut chunks, mut body) = (request.into_body().into_data_stream(), Vec::new());
    let is_over = |body: &[u8]| announced.max(body.len() as u64) > MAX_MESSAGE_BYTES as u64;
    let reading = async {
        while !is_over(&body)
            && let Some(chunk) = chunks.next().await
        {
            body.extend_from_slice(&chunk.ok()?);
        }
        Some(())
    };
    let whole = matches!(tokio::time::timeout(BODY_WITHIN, reading).await, Ok(Some(())));
    if is_over(&body) {
        let draining = async {
            let mut drained = 0;
            while drained <= DRAIN_BYTES
                && let Some(Ok(chunk)) = chunks.next().await
            {
                drained += chunk.len();
            }
        };
        let _ = tokio::time::timeout(DRAIN_WITHIN, draining).await;
        let detail = format!("The body is over {} KiB. Send less.", MAX_MESSAGE_BYTES >> 10);
        Err(ApiError::new(ProblemCode::TooLarge, detail))
    } else if !whole {
        Err(ApiError::bad_request("The body did not arrive in full. Send it again."))
    } else if !right_type && !body.is_empty() {
        let detail = format!("Send this body with Content-Type: {media_type}.");
        Err(ApiError::new(ProblemCode::UnsupportedMediaType, detail))
    } else {
        Ok(body)
    }
}

/// A parser's complaint, less the strings that it quotes, since one may be a token.
pub fn without_values(error: impl Display) -> String {
    let text = error.to_string();
    let text = match text.split_once('"').zip(text.rsplit_once('"')) {
        Some(((before, _), (_, after))) => format!("{}{after}", before.trim_end()),
        None => text,
    };
    let text = match text.split_once("expected struct ") {
        Some((before, name)) => {
            format!("{before}expected an object{}", name.trim_start_matches(char::is_alphanumeric))
        }
        None => text,
    };
    text.chars().take(MAX_CAUSE_CHARS).collect()
}

/// The ids in a route's path.
pub struct Path<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> ApiResult<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        let detail = "The id in this address is not a UUID. Check the address.";
        path.map(|path| Self(path.0)).map_err(|_| ApiError::new(ProblemCode::NotFound, detail))
    }
}

pub struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> ApiResult<Self> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query
            .map(|query| Self(query.0))
            .map_err(|error| ApiError::bad_request(without_values(error)))
    }
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AgentQuery {
    /// Only this agent's.
    pub agent_id: Option<AgentId>,
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ListQuery {
    /// The `next` of the page before.
    cursor: Option<String>,
    /// 50 by default, and at most 1,000.
    limit: Option<u32>,
}

impl ListQuery {
    pub fn paging<C: FromStr>(self) -> ApiResult<Paging<C>> {
        let before = self.cursor.map(|cursor| cursor.parse()).transpose().map_err(|_| {
            ApiError::bad_request("The cursor is not from this list. Pass the last page's `next`.")
        })?;
        Ok(Paging { before, limit: self.limit.unwrap_or(DEFAULT_PAGE).clamp(1, MAX_PAGE) })
    }
}
