//! What signs a person in: an email address with a password, or a provider's identity.

use deskside_protocol::api::Member;
use deskside_protocol::{AuditKind, OrgId, UserId};
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, query};

use super::{Decided, Declined, PeopleChange, find_user, is_taken, member};
use crate::storage::row::Columns;
use crate::storage::tokens::hashes;
use crate::storage::{Result, Store, TokenHash, TokenKind};

#[derive(Clone)]
pub struct Login {
    pub org: OrgId,
    pub member: Member,
    pub password_hash: Option<String>,
    pub identity: Option<String>,
}

/// What is `None` stays as it is.
#[derive(Clone, Default)]
pub struct LoginChange {
    pub name: Option<String>,
    /// Trimmed, and in lower case.
    pub email: Option<String>,
    pub password_hash: Option<String>,
    /// `Some(None)` disconnects the provider.
    pub identity: Option<Option<String>>,
}

impl LoginChange {
    pub(super) async fn apply(&self, connection: &mut AnyConnection, id: UserId) -> Decided<()> {
        if let Some(identity) = self.identity.clone() {
            let update = query("UPDATE users SET identity = $2 WHERE id = $1");
            let update = update.bind(id.to_string()).bind(identity);
            if is_taken(update.execute(&mut *connection).await)? {
                return Ok(Err(Declined::IdentityTaken));
            }
        }
        let update = query(
            "UPDATE users SET name = COALESCE($2, name), email = COALESCE($3, email),
                              password_hash = COALESCE($4, password_hash)
             WHERE id = $1",
        )
        .bind(id.to_string())
        .bind(self.name.clone())
        .bind(self.email.clone())
        .bind(self.password_hash.clone());
        let taken = is_taken(update.execute(connection).await)?;
        Ok(if taken { Err(Declined::EmailTaken) } else { Ok(()) })
    }

    /// The weightiest part of it, for the audit row.
    fn reason(&self) -> &'static str {
        match self {
            Self { password_hash: Some(_), .. } => "password",
            Self { identity: Some(Some(_)), .. } => "provider-connected",
            Self { identity: Some(None), .. } => "provider-disconnected",
            Self { email: Some(_), .. } => "email",
            _ => "name",
        }
    }
}

/// Voids a person's cookies and sign-in links but for `spared`, and returns them.
pub(super) async fn sign_out(
    connection: &mut AnyConnection,
    id: UserId,
    spared: Option<&TokenHash>,
) -> Result<Vec<TokenHash>> {
    let delete = query(
        "DELETE FROM tokens WHERE subject_id = $1 AND kind <> $2 AND hash <> $3 RETURNING hash",
    );
    let delete = delete.bind(id.to_string()).bind(TokenKind::Api.as_str());
    let delete = delete.bind(spared.map(TokenHash::text).unwrap_or_default());
    hashes(&delete.fetch_all(connection).await?)
}

impl Store {
    pub async fn login(&self, org: OrgId, id: UserId) -> Result<Option<Login>> {
        login(find_user(&mut *self.reader.acquire().await?, org, id).await?)
    }

    pub async fn login_by_email(&self, email: &str) -> Result<Option<Login>> {
        let select = query("SELECT * FROM users WHERE email = $1").bind(email.to_owned());
        login(select.fetch_optional(&self.reader).await?)
    }

    pub async fn login_by_identity(&self, identity: &str) -> Result<Option<Login>> {
        let select = query("SELECT * FROM users WHERE identity = $1").bind(identity.to_owned());
        login(select.fetch_optional(&self.reader).await?)
    }

    pub async fn has_passwords(&self) -> Result<bool> {
        let select = query("SELECT id FROM users WHERE password_hash IS NOT NULL LIMIT 1");
        Ok(select.fetch_optional(&self.reader).await?.is_some())
    }

    /// A new password signs out every browser but `spared`. Returns their cookies.
    pub async fn change_login(
        &self,
        change: &PeopleChange,
        id: UserId,
        new: &LoginChange,
        spared: Option<&TokenHash>,
    ) -> Decided<Vec<TokenHash>> {
        let mut ledger = self.ledger(change.org).await?;
        let connection = ledger.connection();
        if find_user(connection, change.org, id).await?.is_none() {
            return Ok(Err(Declined::NoSuchPerson));
        }
        if let Err(declined) = new.apply(connection, id).await? {
            return Ok(Err(declined));
        }
        let voided = match new.password_hash {
            Some(_) => sign_out(connection, id, spared).await?,
            None => Vec::new(),
        };
        let subject = (id, new.name.as_deref());
        change.commit(ledger, AuditKind::AccountChanged, Some(new.reason()), subject).await?;
        Ok(Ok(voided))
    }
}

fn login(row: Option<AnyRow>) -> Result<Option<Login>> {
    let Some(row) = row else { return Ok(None) };
    Ok(Some(Login {
        org: row.parse("organization_id")?,
        member: member(&row)?,
        password_hash: row.maybe("password_hash")?,
        identity: row.maybe("identity")?,
    }))
}
