//! Saved logins: sealed at rest, and opened only on their way to a page of their origin.

mod key;
mod manage;
mod totp;

use deskside_protocol::tools::call::{Hidden, Login};
use deskside_protocol::vault::{LoginField, MAX_LOGINS, SavedLogin};
use deskside_protocol::{AgentId, LoginId, ProblemCode};
use jiff::Timestamp;
pub use key::{KEY_FILE, VaultKey};
pub use manage::routes;
use serde::{Deserialize, Serialize};
use totp::Totp;

use crate::app::App;
use crate::http::{ApiError, ApiResult};
use crate::storage::{Paging, SealedLogin};

#[derive(Default, Serialize, Deserialize)]
struct Values {
    username: Option<String>,
    password: Option<String>,
    totp: Option<String>,
}

/// Whoever can write to the database cannot aim a value at another agent or origin.
fn place(login: &SavedLogin) -> String {
    format!("{} {} {}", login.agent_id, login.id, login.origin)
}

impl Values {
    fn seal(&self, key: &VaultKey, login: SavedLogin) -> ApiResult<SealedLogin> {
        let values = [&self.username, &self.password, &self.totp];
        let fields = LoginField::ALL.into_iter().zip(values).filter(|(_, value)| value.is_some());
        let login = SavedLogin { fields: fields.map(|(field, _)| field).collect(), ..login };
        let sealed =
            serde_json::to_vec(self).ok().and_then(|plain| key.seal(&place(&login), plain));
        Ok(SealedLogin { sealed: sealed.ok_or_else(|| ApiError::internal("cannot seal"))?, login })
    }

    fn open(key: &VaultKey, SealedLogin { login, sealed }: &SealedLogin) -> ApiResult<Self> {
        let plain = key.open(&place(login), sealed);
        plain.and_then(|plain| serde_json::from_slice(&plain).ok()).ok_or_else(|| {
            let detail = "This login cannot be opened: the vault's key is another, or its row was \
                          changed. Restore the key, or delete the login and save it again.";
            ApiError::new(ProblemCode::Unavailable, detail)
        })
    }
}

/// What `vault_list` says.
pub async fn describe(app: &App, agent: AgentId) -> ApiResult<String> {
    let all = app.store.logins(agent, Paging { before: None, limit: MAX_LOGINS as u32 }).await?;
    if all.items.is_empty() {
        return Ok("No logins are saved. A person can add one on this agent's page, or sign in \
                   for you after request_takeover."
            .into());
    }
    let lines = all.items.iter().rev().map(|SavedLogin { name, origin, fields, .. }| {
        let fields: Vec<_> = fields.iter().map(|field| field.as_str()).collect();
        format!("{} for {origin}: {}", serde_json::json!(name), fields.join(", "))
    });
    Ok(lines.collect::<Vec<_>>().join("\n"))
}

/// The value that `vault_fill` sends to the node.
pub async fn fetch(
    app: &App,
    agent: AgentId,
    name: &str,
    field: LoginField,
) -> ApiResult<(LoginId, Login)> {
    let missing = |what: &str| {
        ApiError::new(ProblemCode::NotFound, format!("{what}. vault_list shows what is saved."))
    };
    let found = app.store.login_named(agent, name.trim()).await?;
    let found = found.ok_or_else(|| missing("No login has that name"))?;
    let values = Values::open(&app.vault_key, &found)?;
    let now = Timestamp::now().as_second().unsigned_abs();
    let value = match field {
        LoginField::Username => values.username,
        LoginField::Password => values.password,
        LoginField::Code => values.totp.as_deref().and_then(Totp::parse).map(|it| it.code(now)),
    };
    let value = Hidden(value.ok_or_else(|| missing(&format!("That login has no {field}")))?);
    let SavedLogin { id, origin, .. } = found.login;
    Ok((id, Login { origin, value, is_password: field == LoginField::Password }))
}

pub fn note_use(app: &App, id: LoginId) {
    let store = app.store.clone();
    app.tasks.spawn(async move {
        if let Err(error) = store.login_used(id, Timestamp::now()).await {
            tracing::warn!(login = %id, %error, "cannot note that a login was used");
        }
    });
}
