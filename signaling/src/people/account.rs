//! A person's own account.

use axum::http::HeaderMap;
use deskside_protocol::ProblemCode;
use deskside_protocol::people::{Account, AccountChange};
use utoipa_axum::routes;

use super::{end_viewers, valid_name};
use crate::app::{App, AppState, Routes};
use crate::auth::{SignedIn, browser, valid_email};
use crate::http::{ApiError, ApiResult, Json};
use crate::storage::{Login, LoginChange};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(read_account, change_account)).routes(routes!(disconnect_provider))
}

async fn login(app: &App, who: &SignedIn) -> ApiResult<Login> {
    app.store.login(who.org, who.person.id).await?.ok_or_else(|| ApiError::not_found("person"))
}

/// The caller's account, and how it signs in.
#[utoipa::path(get, path = "/api/v1/account", responses((status = 200, body = Account)))]
async fn read_account(app: AppState, who: SignedIn) -> ApiResult<Json<Account>> {
    let Login { member, password_hash, identity, .. } = login(&app, &who).await?;
    Ok(Json(Account {
        member,
        has_password: password_hash.is_some(),
        provider: app.door.provider_name(),
        connected: identity.is_some(),
    }))
}

/// Changes the caller's name, email address or password. A new password signs other browsers out.
#[utoipa::path(
    patch, path = "/api/v1/account",
    request_body = AccountChange, responses((status = 200, body = Account))
)]
async fn change_account(
    app: AppState,
    who: SignedIn,
    headers: HeaderMap,
    Json(asked): Json<AccountChange>,
) -> ApiResult<Json<Account>> {
    let Login { member, password_hash, .. } = login(&app, &who).await?;
    let name = asked.name.map(valid_name).transpose()?.filter(|name| *name != member.name);
    let email = asked.email.as_deref().map(valid_email).transpose()?;
    let email = email.filter(|email| Some(email) != member.email.as_ref());
    if asked.password.is_some() && email.is_none() && member.email.is_none() {
        return Err(ApiError::bad_request("A password needs an email address. Send both."));
    }
    let mut new = LoginChange { name, email, ..Default::default() };
    let account = member.id.to_string();
    let guarded = new.email.is_some() || asked.password.is_some();
    if guarded {
        // Also slows whoever would learn from `email-taken` who has an account.
        app.door.admit_account(&account).await?;
        let current = asked.current_password.unwrap_or_default();
        if password_hash.is_some() && !app.door.hasher.verify(current, password_hash).await? {
            let detail = "current_password is missing or wrong. An owner can make a reset link.";
            return Err(ApiError::new(ProblemCode::WrongPassword, detail));
        }
    }
    if let Some(password) = asked.password {
        new.password_hash = Some(app.door.hasher.hash(password).await?);
    }
    if guarded || new.name.is_some() {
        let spared = browser(&app, &headers);
        let voided =
            app.store.change_login(&who.change(), member.id, &new, spared.as_ref()).await??;
        end_viewers(&app, voided).await;
    }
    if guarded {
        app.door.refund_account(&account).await;
    }
    read_account(app, who).await
}

/// Stops the OpenID Connect provider's account from signing the caller in.
#[utoipa::path(
    delete, path = "/api/v1/account/provider", responses((status = 200, body = Account))
)]
async fn disconnect_provider(app: AppState, who: SignedIn) -> ApiResult<Json<Account>> {
    let login = login(&app, &who).await?;
    if login.identity.is_some() {
        if login.password_hash.is_none() {
            let detail = "The provider is your only way to sign in. Set a password first.";
            return Err(ApiError::bad_request(detail));
        }
        let new = LoginChange { identity: Some(None), ..Default::default() };
        app.store.change_login(&who.change(), who.person.id, &new, None).await??;
    }
    read_account(app, who).await
}
