//! Who is asking.

mod door;
mod issue;
pub mod oidc;
mod password;
pub mod sign_in;

use axum::extract::{FromRequestParts, Request};
use axum::http::{HeaderMap, header, request::Parts};
use axum::middleware::Next;
use axum::response::Response;
use deskside_protocol::api::Person;
use deskside_protocol::{AgentId, NodeId, OrgId, ProblemCode};
use jiff::Timestamp;
use uuid::Uuid;

use crate::app::{App, AppState};
use crate::http::{ApiError, ApiResult};
use crate::storage::{Bearer, TokenHash, TokenKind};
pub use door::{Door, Peer, SignInConfig};
pub use issue::{Credentials, bootstrap, bootstrap_owner, issue_api_token, issue_link, new_secret};
pub use password::{normal_email, valid_email};

#[derive(Debug, Clone)]
pub struct Caller {
    pub org: OrgId,
    pub bearer: Bearer,
}

impl Caller {
    /// An agent reads its own Runs, and a person anyone's.
    pub fn may_read_runs_of(&self, agent: AgentId) -> ApiResult<()> {
        match self.bearer {
            Bearer::Person(_) => Ok(()),
            Bearer::Agent(own) if own == agent => Ok(()),
            _ => Err(forbidden("This token is not that agent's. Use its own, or a person's.")),
        }
    }

    pub fn node(&self) -> ApiResult<NodeId> {
        match self.bearer {
            Bearer::Node(node) => Ok(node),
            _ => Err(forbidden("This route is for nodes. Use a node's token.")),
        }
    }
}

/// A caller who is a person.
#[derive(Debug, Clone)]
pub struct SignedIn {
    pub org: OrgId,
    pub person: Person,
}

/// The cookie or API token that a ticket or a viewer was got with, and ends with.
pub type Browser = Option<TokenHash>;

/// Cookies ignore the port, so two servers on one machine need different names.
pub fn cookie_name(installation: Uuid) -> String {
    format!("deskside_{:08x}", installation.as_fields().0)
}

/// Whom `token` stands for, if it is of one of these kinds.
pub async fn check(app: &App, token: &str, kinds: &[TokenKind]) -> ApiResult<Option<Caller>> {
    let found = app.store.token(&TokenHash::of(token), Timestamp::now()).await?;
    let found = found.filter(|(_, kind, _)| kinds.contains(kind));
    Ok(found.map(|(org, _, bearer)| Caller { org, bearer }))
}

/// Reads the bearer token, or else the cookie. Another scheme may be a proxy's own, and is ignored.
pub async fn identify(app: &App, headers: &HeaderMap) -> ApiResult<Option<Caller>> {
    if let Some(token) = bearer_token(headers) {
        let kinds = [TokenKind::Api, TokenKind::Agent, TokenKind::Node, TokenKind::Publish];
        return check(app, token, &kinds).await;
    }
    match cookie(app, headers) {
        Some(token) => check(app, token, &[TokenKind::Cookie]).await,
        None => Ok(None),
    }
}

/// When there is one, the cookie counts for nothing.
pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// The credential that authenticates a request.
pub fn browser(app: &App, headers: &HeaderMap) -> Browser {
    bearer_token(headers).or_else(|| cookie(app, headers)).map(TokenHash::of)
}

fn cookie<'a>(app: &App, headers: &'a HeaderMap) -> Option<&'a str> {
    named_cookie(headers, &app.cookie_name)
}

fn named_cookie<'a>(headers: &'a HeaderMap, wanted: &str) -> Option<&'a str> {
    // As bytes, because another program on this host may have set a cookie that is not ASCII.
    (headers.get_all(header::COOKIE).iter())
        .flat_map(|value| value.as_bytes().split(|&byte| byte == b';'))
        .filter_map(|pair| str::from_utf8(pair).ok()?.trim().split_once('='))
        .find_map(|(name, value)| (name == wanted).then_some(value))
}

/// Stands before every route that is not listed as open, unknown ones included.
pub async fn require(app: AppState, mut request: Request, next: Next) -> ApiResult<Response> {
    let is_whip = request.uri().path().split('/').any(|part| part == "whip");
    let refusal = if is_whip { no_publish_token } else { unauthenticated };
    let caller = identify(&app, request.headers()).await?.ok_or_else(refusal)?;
    // Some routes take any caller, and this token is given to outsiders.
    if !is_whip && matches!(caller.bearer, Bearer::Publisher(_)) {
        return Err(forbidden("A publish token only publishes over WHIP. Use a person's token."));
    }
    request.extensions_mut().insert(caller);
    Ok(next.run(request).await)
}

pub fn no_publish_token() -> ApiError {
    let detail = "The publish token is missing, wrong or revoked. Send the external screen's own \
                  as Authorization: Bearer, or ask the owner for a new one.";
    ApiError::new(ProblemCode::Unauthenticated, detail)
}

pub fn unauthenticated() -> ApiError {
    let detail = "The token is missing or wrong. Sign in, or send an API token or an \
                  agent's token as Authorization: Bearer.";
    ApiError::new(ProblemCode::Unauthenticated, detail)
}

pub fn forbidden(detail: &str) -> ApiError {
    ApiError::new(ProblemCode::Forbidden, detail)
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> ApiResult<Self> {
        parts.extensions.get().cloned().ok_or_else(unauthenticated)
    }
}

impl<S: Sync> FromRequestParts<S> for SignedIn {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> ApiResult<Self> {
        match Caller::from_request_parts(parts, state).await? {
            Caller { org, bearer: Bearer::Person(person) } => Ok(Self { org, person }),
            _ => Err(forbidden("Only a person may do this. Use a person's API token.")),
        }
    }
}
