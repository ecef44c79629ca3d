//! The routes for saved logins. None of them gives a value back.

use axum::http::StatusCode;
use deskside_protocol::api::List;
use deskside_protocol::tools::call::Hidden;
use deskside_protocol::vault::{MAX_LOGIN_NAME_CHARS, MAX_LOGIN_VALUE_CHARS, MAX_LOGINS};
use deskside_protocol::vault::{NewLogin, SavedLogin, SavedLoginChange};
use deskside_protocol::{AgentId, LoginId, ProblemCode};
use jiff::Timestamp;
use url::Url;
use utoipa_axum::routes;

use super::{Totp, Values};
use crate::app::{App, AppState, Routes};
use crate::auth::SignedIn;
use crate::http::{ApiError, ApiResult, Json, ListQuery, Path, Query};
use crate::storage::{AgentAct, SealedLogin, Unsaved, rfc3339};
use crate::{agents, people, runs};

const MAX_ORIGIN_CHARS: usize = 300;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_logins, save_login))
        .routes(routes!(change_login, delete_login))
}

/// An agent's saved logins, without their values.
#[utoipa::path(
    get, path = "/api/v1/agents/{id}/logins", params(ListQuery),
    responses((status = 200, body = List<SavedLogin>))
)]
async fn list_logins(
    app: AppState,
    who: SignedIn,
    Path(id): Path<AgentId>,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<SavedLogin>>> {
    keeper(&app, &who, id).await?;
    Ok(Json(app.store.logins(id, list.paging()?).await?))
}

/// Saves a login that the agent can have typed into pages of one origin.
#[utoipa::path(
    post, path = "/api/v1/agents/{id}/logins",
    request_body = NewLogin, responses((status = 201, body = SavedLogin))
)]
async fn save_login(
    app: AppState,
    who: SignedIn,
    Path(id): Path<AgentId>,
    body: ApiResult<Json<NewLogin>>,
) -> ApiResult<(StatusCode, Json<SavedLogin>)> {
    let act = keeper(&app, &who, id).await?;
    let Json(new) = body?;
    let login = SavedLogin {
        id: LoginId::generate(),
        agent_id: id,
        name: name(new.name)?,
        origin: origin(&new.origin)?,
        fields: Vec::new(),
        updated_at: rfc3339(act.at),
        used_at: None,
    };
    let values = Values::default().with([new.username, new.password, new.totp])?;
    let none = "Give a username, a password or a totp seed.";
    Ok((StatusCode::CREATED, put(&app, &act, login, values, none, true).await?))
}

/// Changes a saved login. With a new origin, its values must be given again.
#[utoipa::path(
    patch, path = "/api/v1/logins/{id}",
    request_body = SavedLoginChange, responses((status = 200, body = SavedLogin))
)]
async fn change_login(
    app: AppState,
    who: SignedIn,
    Path(id): Path<LoginId>,
    body: ApiResult<Json<SavedLoginChange>>,
) -> ApiResult<Json<SavedLogin>> {
    let (act, old) = find(&app, &who, id).await?;
    let Json(change) = body?;
    let mut login = SavedLogin { updated_at: rfc3339(act.at), ..old.login.clone() };
    login.name = change.name.map(name).transpose()?.unwrap_or(login.name);
    login.origin = change.origin.as_deref().map(origin).transpose()?.unwrap_or(login.origin);
    let (kept, none) = if login.origin == old.login.origin {
        (Values::open(&app.vault_key, &old)?, "That leaves no value. Delete the login instead.")
    } else {
        (Values::default(), "Values do not follow a login to another origin. Give them again.")
    };
    let values = kept.with([change.username, change.password, change.totp])?;
    put(&app, &act, login, values, none, false).await
}

/// Deletes a saved login.
#[utoipa::path(delete, path = "/api/v1/logins/{id}", responses((status = 204, description = "Deleted")))]
async fn delete_login(
    app: AppState,
    who: SignedIn,
    Path(id): Path<LoginId>,
) -> ApiResult<StatusCode> {
    let (act, found) = find(&app, &who, id).await?;
    app.store.delete_login(&act, &found.login).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Lets in those who may control the agent's node or, while it has none, admins.
async fn keeper(app: &App, who: &SignedIn, id: AgentId) -> ApiResult<AgentAct> {
    let agent = app.store.any_agent(who.org, id).await?;
    match agent.ok_or_else(|| ApiError::not_found("agent"))?.node_id {
        Some(node) => drop(agents::controlled(app, who, node).await?),
        None => people::require_admin(app, who).await.map(drop)?,
    }
    Ok(AgentAct { org: who.org, agent: id, by: who.person.clone(), at: Timestamp::now() })
}

async fn find(app: &App, who: &SignedIn, id: LoginId) -> ApiResult<(AgentAct, SealedLogin)> {
    let found = app.store.saved_login(who.org, id).await?;
    let found = found.ok_or_else(|| ApiError::not_found("login"))?;
    Ok((keeper(app, who, found.login.agent_id).await?, found))
}

/// `none` is what to say if there is no value.
async fn put(
    app: &App,
    act: &AgentAct,
    login: SavedLogin,
    values: Values,
    none: &str,
    is_new: bool,
) -> ApiResult<Json<SavedLogin>> {
    let sealed = values.seal(&app.vault_key, login)?;
    if sealed.login.fields.is_empty() {
        return Err(ApiError::bad_request(none));
    }
    app.store.put_login(act, &sealed, is_new).await?.map_err(|unsaved| match unsaved {
        Unsaved::NameTaken => {
            ApiError::bad_request("Another login has that name. Choose a new one.")
        }
        Unsaved::Gone => ApiError::not_found("login"),
        Unsaved::Full => {
            let detail = format!("This agent has {MAX_LOGINS} logins. Delete one first.");
            ApiError::new(ProblemCode::RateLimited, detail)
        }
    })?;
    Ok(Json(sealed.login))
}

impl Values {
    fn with(mut self, given: [Option<Hidden>; 3]) -> ApiResult<Self> {
        let slots = [&mut self.username, &mut self.password, &mut self.totp];
        for ((field, slot), value) in ["username", "password", "totp"].iter().zip(slots).zip(given)
        {
            let Some(Hidden(value)) = value else { continue };
            if value.chars().count() > MAX_LOGIN_VALUE_CHARS || value.contains(char::is_control) {
                return Err(ApiError::bad_request(format!(
                    "{field} must be one line of at most {MAX_LOGIN_VALUE_CHARS} characters."
                )));
            }
            *slot = Some(value).filter(|value| !value.is_empty());
        }
        if self.totp.as_deref().is_some_and(|seed| Totp::parse(seed).is_none()) {
            return Err(ApiError::bad_request(
                "totp is not a seed. Give the base32 key that the site shows beside its QR code, \
                 or that code's otpauth://totp/ address.",
            ));
        }
        Ok(self)
    }
}

fn name(text: String) -> ApiResult<String> {
    runs::line("name", Some(text), MAX_LOGIN_NAME_CHARS)?
        .ok_or_else(|| ApiError::bad_request("name is empty. Say what the agent should call it."))
}

fn origin(text: &str) -> ApiResult<String> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let origin = url.map(|url| url.origin().ascii_serialization());
    origin.filter(|it| it.len() <= MAX_ORIGIN_CHARS && !it.contains('*')).ok_or_else(|| {
        ApiError::bad_request("origin must be one site's address, such as https://example.com.")
    })
}
