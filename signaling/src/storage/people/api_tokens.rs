//! A person's API tokens, and the cookies that were got with them.

use deskside_protocol::api::List;
use deskside_protocol::people::ApiToken;
use deskside_protocol::{AuditKind, TokenId, UserId};
use jiff::Timestamp;
use sqlx::any::AnyRow;
use sqlx::{Row, query};

use super::{Decided, Declined, PeopleChange};
use crate::storage::row::Columns;
use crate::storage::tokens::{hashes, insert_token};
use crate::storage::{NewToken, Paging, Result, Store, TokenHash, TokenKind};

pub const MAX_API_TOKENS: u32 = 50;

impl Store {
    pub async fn add_api_token(
        &self,
        change: &PeopleChange,
        user: UserId,
        name: &str,
        hash: &TokenHash,
    ) -> Decided<ApiToken> {
        let (org, kind, subject) = (change.org, TokenKind::Api, user.to_string());
        let mut ledger = self.ledger(org).await?;
        let count = query("SELECT COUNT(*) FROM tokens WHERE subject_id = $1 AND kind = $2");
        let count = count.bind(subject.clone()).bind(kind.as_str());
        if count.fetch_one(ledger.connection()).await?.try_get::<i64, _>(0)?
            >= MAX_API_TOKENS.into()
        {
            return Ok(Err(Declined::TooManyTokens));
        }
        let new = NewToken { org, kind, subject, label: "own", expires: None, keep: u32::MAX };
        insert_token(ledger.connection(), hash, new, change.at).await?;
        let named = query("UPDATE tokens SET name = $2 WHERE hash = $1 RETURNING *");
        let named = named.bind(hash.text()).bind(name.to_owned());
        let token = api_token(&named.fetch_one(ledger.connection()).await?)?;
        change.commit(ledger, AuditKind::TokenCreated, None, (token.id, Some(name))).await?;
        Ok(Ok(token))
    }

    pub async fn api_tokens(
        &self,
        user: UserId,
        paging: Paging<TokenId>,
    ) -> Result<List<ApiToken>> {
        let rows = query(
            "SELECT * FROM tokens WHERE subject_id = $1 AND kind = $2 AND id < $3
             ORDER BY id DESC LIMIT $4",
        )
        .bind(user.to_string())
        .bind(TokenKind::Api.as_str())
        .bind(paging.before_id())
        .bind(paging.fetch())
        .fetch_all(&self.reader)
        .await?;
        Ok(paging.list(rows.iter().map(api_token).collect::<Result<_>>()?, |token| token.id))
    }

    /// Returns the token and the cookies that went with it: none, if the person has no such token.
    pub async fn revoke_api_token(
        &self,
        change: &PeopleChange,
        user: UserId,
        id: TokenId,
    ) -> Result<Vec<TokenHash>> {
        let mut ledger = self.ledger(change.org).await?;
        let delete =
            query("DELETE FROM tokens WHERE id = $1 AND subject_id = $2 AND kind = $3 RETURNING *");
        let delete = delete.bind(id.to_string()).bind(user.to_string());
        let mut rows = delete.bind(TokenKind::Api.as_str()).fetch_all(ledger.connection()).await?;
        let Some(row) = rows.first() else { return Ok(Vec::new()) };
        let (name, hash) = (api_token(row)?.name, row.parse::<String>("hash")?);
        let cookies =
            query("DELETE FROM tokens WHERE subject_id = $1 AND parent_hash = $2 RETURNING hash");
        let cookies = cookies.bind(user.to_string()).bind(hash);
        rows.extend(cookies.fetch_all(ledger.connection()).await?);
        let voided = hashes(&rows)?;
        change.commit(ledger, AuditKind::TokenRevoked, None, (id, Some(&*name))).await?;
        Ok(voided)
    }

    /// Adds a cookie that goes when `parent` does. `false` if that has gone already.
    pub async fn add_cookie_for_token(
        &self,
        hash: &TokenHash,
        cookie: NewToken,
        parent: &TokenHash,
        now: Timestamp,
    ) -> Result<bool> {
        let mut ledger = self.ledger(cookie.org).await?;
        insert_token(ledger.connection(), hash, cookie, now).await?;
        let tie = query(
            "UPDATE tokens SET parent_hash = $2
             WHERE hash = $1 AND EXISTS (SELECT 1 FROM tokens WHERE hash = $2)",
        );
        let tied = tie.bind(hash.text()).bind(parent.text()).execute(ledger.connection()).await?;
        if tied.rows_affected() == 0 {
            return Ok(false);
        }
        ledger.commit().await?;
        Ok(true)
    }
}

fn api_token(row: &AnyRow) -> Result<ApiToken> {
    let name = match row.maybe("name")? {
        Some(name) => name,
        None if row.parse::<String>("label")? == "up" => "owner_token".to_owned(),
        None => "token".to_owned(),
    };
    Ok(ApiToken { id: row.parse("id")?, name, created_at: row.time("created_at")?, token: None })
}
