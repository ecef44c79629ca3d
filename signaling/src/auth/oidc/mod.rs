//! Signing in through an OpenID Connect provider: the code flow, with PKCE, state and nonce.
//!
//! A provider's account gets in only once it is tied to a person, by an invitation or from their
//! own account page. A matching email address is not enough, since nobody verifies ours.

mod provider;

use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use deskside_protocol::people::{ProviderRedirect, ProviderSignIn};
use deskside_protocol::{ProblemCode, UserId};
use jiff::Timestamp;
use jsonwebtoken::{DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};

use super::sign_in::{SetCookie, cookie_header, signed_in};
use super::{Caller, Peer, SignedIn, identify, named_cookie};
use crate::app::{App, AppState};
use crate::http::{ApiError, ApiResult, Json, Query};
use crate::people::{MAX_NAME_CHARS, end_viewers};
use crate::storage::{Bearer, Declined, LoginChange, TokenHash};
pub use provider::{OidcConfig, Provider};
use provider::{Secrets, Vouched};

const FINISH_WITHIN: Duration = Duration::from_secs(600);
const MAX_NEXT_BYTES: usize = 1024;
const ACCOUNT_PAGE: &str = "/settings/account";

/// What the key that signs attempts is derived for. One may end on another replica than it began.
const KEY_PURPOSE: &str = "sign-in attempts";

/// Kept in a signed cookie, so that strangers can fill no table of ours.
#[derive(Serialize, Deserialize)]
struct Attempt {
    secrets: Secrets,
    purpose: Purpose,
    next: String,
    exp: u64,
}

#[derive(Serialize, Deserialize)]
enum Purpose {
    SignIn,
    Accept { code: String },
    Connect { user: UserId },
}

impl Attempt {
    fn seal(&self, app: &App) -> jsonwebtoken::errors::Result<String> {
        let key = app.vault_key.derive(KEY_PURPOSE);
        jsonwebtoken::encode(&Header::default(), self, &EncodingKey::from_secret(key.as_bytes())?)
    }

    fn open(app: &App, sealed: &str) -> Option<Self> {
        let key = DecodingKey::from_secret(app.vault_key.derive(KEY_PURPOSE).as_bytes()).ok()?;
        Some(jsonwebtoken::decode(sealed, &key, &Validation::default()).ok()?.claims)
    }
}

fn cookie_name(app: &App) -> String {
    format!("{}_oidc", app.cookie_name)
}

fn way_back(app: &App) -> String {
    format!("{}/sign-in/oidc", app.addresses.origin())
}

/// `next` as an address on this server, whatever it was.
fn own_page(app: &App, next: Option<String>) -> String {
    let next = next.filter(|next| {
        next.starts_with('/')
            && next.len() <= MAX_NEXT_BYTES
            && next.bytes().all(|byte| byte.is_ascii_graphic())
    });
    format!("{}{}", app.addresses.origin(), next.as_deref().unwrap_or("/"))
}

async fn person(app: &App, headers: &HeaderMap) -> ApiResult<Option<SignedIn>> {
    Ok(match identify(app, headers).await? {
        Some(Caller { org, bearer: Bearer::Person(person) }) => Some(SignedIn { org, person }),
        _ => None,
    })
}

/// Begins a sign-in at the OpenID Connect provider.
#[utoipa::path(
    post, path = "/api/v1/sign-in/oidc", operation_id = "begin_provider_sign_in",
    request_body = ProviderSignIn, responses((status = 200, body = ProviderRedirect))
)]
pub async fn begin(
    app: AppState,
    peer: Peer,
    headers: HeaderMap,
    Json(body): Json<ProviderSignIn>,
) -> ApiResult<(SetCookie, Json<ProviderRedirect>)> {
    let detail = "This server has no sign-in provider. Its operator can set oidc_issuer.";
    let provider = app.door.provider.as_ref();
    let provider = provider.ok_or_else(|| ApiError::new(ProblemCode::NotFound, detail))?;
    app.door.admit(peer).await?;
    let purpose = if body.connect == Some(true) {
        let who = person(&app, &headers).await?.ok_or_else(super::unauthenticated)?;
        Purpose::Connect { user: who.person.id }
    } else if let Some(code) = body.code {
        let code = code.trim().to_owned();
        app.store.invitation_offer(&TokenHash::of(&code), Timestamp::now()).await??;
        Purpose::Accept { code }
    } else {
        Purpose::SignIn
    };
    let secrets = Secrets::generate();
    let url = provider.authorization_url(&secrets, &way_back(&app)).await.map_err(|why| {
        tracing::warn!(?why, "cannot use the sign-in provider");
        let detail = "The sign-in provider cannot be used. The server's log says why.";
        ApiError::new(ProblemCode::Unavailable, detail)
    })?;
    let exp = jsonwebtoken::get_current_timestamp() + FINISH_WITHIN.as_secs();
    let attempt = Attempt { secrets, purpose, next: own_page(&app, body.next), exp };
    let sealed = attempt.seal(&app).map_err(ApiError::internal)?;
    let cookie = cookie_header(&app, &cookie_name(&app), &sealed, FINISH_WITHIN);
    Ok((cookie, Json(ProviderRedirect { url: url.into() })))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ProviderAnswer {
    code: Option<String>,
    state: Option<String>,
}

/// Where the OpenID Connect provider sends the browser back to.
#[utoipa::path(
    get, path = "/sign-in/oidc", operation_id = "finish_provider_sign_in", params(ProviderAnswer),
    responses((status = 303, description = "To the page that was wanted, or to one that says why not"))
)]
pub async fn finish(
    app: AppState,
    peer: Peer,
    headers: HeaderMap,
    Query(answer): Query<ProviderAnswer>,
) -> ApiResult<Response> {
    let attempt = named_cookie(&headers, &cookie_name(&app)).and_then(|it| Attempt::open(&app, it));
    let attempt = attempt.filter(|attempt| answer.state.as_ref() == Some(&attempt.secrets.state));
    let Some((provider, attempt)) = app.door.provider.as_ref().zip(attempt) else {
        return Ok(Redirect::to("/sign-in?provider=stale").into_response());
    };
    app.door.admit(peer).await?;
    let outcome = match answer.code {
        None => Err("denied"),
        Some(code) => match provider.redeem(&code, &attempt.secrets, &way_back(&app)).await {
            Ok(vouched) => let_in(&app, &headers, &attempt.purpose, vouched).await?,
            Err(why) => {
                tracing::warn!(?why, "a sign-in at the provider failed");
                Err("failed")
            }
        },
    };
    let mut cookies = Vec::from(cookie_header(&app, &cookie_name(&app), "", Duration::ZERO));
    let to = match (outcome, attempt.purpose) {
        (Ok(cookie), _) => {
            // Both halves of it were counted.
            for _ in 0..2 {
                app.door.refund(peer).await;
            }
            cookies.extend(cookie.into_iter().flatten());
            attempt.next
        }
        (Err(why), Purpose::SignIn) => format!("/sign-in?provider={why}"),
        (Err(why), Purpose::Accept { code }) => format!("/sign-in?provider={why}#code={code}"),
        (Err(why), Purpose::Connect { .. }) => format!("{ACCOUNT_PAGE}?provider={why}"),
    };
    Ok((AppendHeaders(cookies), Redirect::to(&to)).into_response())
}

/// The inner error is a word that the page explains.
async fn let_in(
    app: &Arc<App>,
    headers: &HeaderMap,
    purpose: &Purpose,
    Vouched { identity, name, email }: Vouched,
) -> ApiResult<Result<Option<SetCookie>, &'static str>> {
    let (org, user) = match purpose {
        Purpose::SignIn => match app.store.login_by_identity(&identity).await? {
            Some(login) => (login.org, login.member.id),
            None => return Ok(Err("stranger")),
        },
        Purpose::Accept { code } => {
            let name = name.filter(|name| !name.trim().is_empty()).or_else(|| email.clone());
            let name = name.unwrap_or_else(|| identity.rsplit(' ').take(1).collect());
            let name = name.trim().replace(char::is_control, " ");
            let name = Some(name.chars().take(MAX_NAME_CHARS).collect());
            let identity = Some(Some(identity));
            let login = LoginChange { name, email, password_hash: None, identity };
            let hash = TokenHash::of(code);
            match app.store.accept_invitation(&hash, &login, Timestamp::now()).await? {
                Ok(joined) => {
                    end_viewers(app, joined.voided).await;
                    (joined.org, joined.user)
                }
                Err(declined) => return Ok(Err(word(declined))),
            }
        }
        Purpose::Connect { user } => {
            let Some(who) = person(app, headers).await?.filter(|who| who.person.id == *user) else {
                return Ok(Err("stale"));
            };
            let new = LoginChange { identity: Some(Some(identity)), ..Default::default() };
            let changed = app.store.change_login(&who.change(), *user, &new, None).await?;
            return Ok(changed.map(|_| None).map_err(word));
        }
    };
    Ok(Ok(Some(signed_in(app, org, user).await?)))
}

fn word(declined: Declined) -> &'static str {
    match declined {
        Declined::EmailTaken | Declined::IdentityTaken => "taken",
        Declined::OtherEmail => "other-email",
        Declined::TooManyPeople => "full",
        _ => "stale",
    }
}
