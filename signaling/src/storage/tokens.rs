//! Credentials, of which only hashes are kept.

use deskside_protocol::api::Person;
use deskside_protocol::{AgentId, NodeId, OrgId, UserId};
use jiff::Timestamp;
use sha2::{Digest, Sha256};
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, query};
use uuid::Uuid;

use super::row::Columns;
use super::{Result, Store};

pub(super) fn sha256_hex(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Tokens are 256 random bits, so a fast hash without salt is enough.
#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct TokenHash(String);

impl TokenHash {
    pub fn of(token: &str) -> Self {
        Self(sha256_hex(token))
    }

    pub(super) fn text(&self) -> String {
        self.0.clone()
    }
}

pub(super) fn hashes(rows: &[AnyRow]) -> Result<Vec<TokenHash>> {
    rows.iter().map(|row| row.parse("hash").map(TokenHash)).collect()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    /// A person's, for programs.
    Api,
    /// A person's, exchanged once for a cookie.
    Link,
    Cookie,
    Agent,
    /// Opens one agent's CDP address and nothing else, since it travels in a URL.
    Cdp,
    Node,
    /// Publishes to one external screen, and does nothing else.
    Publish,
}

impl TokenKind {
    const ALL: [Self; 7] =
        [Self::Api, Self::Link, Self::Cookie, Self::Agent, Self::Cdp, Self::Node, Self::Publish];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Api => "api",
            Self::Link => "link",
            Self::Cookie => "cookie",
            Self::Agent => "agent",
            Self::Cdp => "cdp",
            Self::Node => "node",
            Self::Publish => "publish",
        }
    }
}

#[derive(Debug, Clone)]
pub struct NewToken {
    pub org: OrgId,
    pub kind: TokenKind,
    /// The id of the person, agent or node.
    pub subject: String,
    /// What it was issued for.
    pub label: &'static str,
    pub expires: Option<Timestamp>,
    /// How many tokens of this subject, kind and label stay valid. The oldest go first.
    pub keep: u32,
}

/// Whom a token stands for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Bearer {
    Person(Person),
    Agent(AgentId),
    Node(NodeId),
    /// The encoder of this external screen.
    Publisher(NodeId),
}

/// Call it within a transaction: it also deletes the tokens that this one replaces.
pub(super) async fn insert_token(
    connection: &mut AnyConnection,
    hash: &TokenHash,
    token: NewToken,
    now: Timestamp,
) -> Result<()> {
    query(
        "DELETE FROM tokens WHERE subject_id = $1 AND kind = $2 AND label = $3 AND id NOT IN (
            SELECT id FROM tokens WHERE subject_id = $1 AND kind = $2 AND label = $3
            ORDER BY id DESC LIMIT $4)",
    )
    .bind(token.subject.clone())
    .bind(token.kind.as_str())
    .bind(token.label)
    .bind(i64::from(token.keep.saturating_sub(1)))
    .execute(&mut *connection)
    .await?;
    query(
        "INSERT INTO tokens
            (id, organization_id, hash, kind, subject_id, label, created_at, expires_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
    )
    .bind(Uuid::now_v7().to_string())
    .bind(token.org.to_string())
    .bind(hash.0.clone())
    .bind(token.kind.as_str())
    .bind(token.subject)
    .bind(token.label)
    .bind(now.as_millisecond())
    .bind(token.expires.map(Timestamp::as_millisecond))
    .execute(&mut *connection)
    .await?;
    Ok(())
}

impl Store {
    pub async fn add_token(&self, hash: &TokenHash, token: NewToken, now: Timestamp) -> Result<()> {
        let mut tx = self.begin_briefly().await?;
        insert_token(&mut tx, hash, token, now).await?;
        Ok(tx.commit().await?)
    }

    /// `None` if the token is unknown or has expired.
    pub async fn token(
        &self,
        hash: &TokenHash,
        now: Timestamp,
    ) -> Result<Option<(OrgId, TokenKind, Bearer)>> {
        let row = query(
            "SELECT t.organization_id, t.kind, t.subject_id, u.name
             FROM tokens t LEFT JOIN users u ON u.id = t.subject_id AND u.removed_at IS NULL
             WHERE t.hash = $1 AND (t.expires_at IS NULL OR t.expires_at > $2)",
        )
        .bind(hash.0.clone())
        .bind(now.as_millisecond())
        .fetch_optional(&self.reader)
        .await?;
        let Some(row) = row else { return Ok(None) };
        let name: String = row.parse("kind")?;
        let Some(kind) = TokenKind::ALL.into_iter().find(|kind| kind.as_str() == name) else {
            return Ok(None);
        };
        let bearer = match kind {
            TokenKind::Api | TokenKind::Link | TokenKind::Cookie => {
                let Some(name) = row.maybe("name")? else { return Ok(None) };
                Bearer::Person(Person { id: row.parse("subject_id")?, name })
            }
            TokenKind::Agent | TokenKind::Cdp => Bearer::Agent(row.parse("subject_id")?),
            TokenKind::Node => Bearer::Node(row.parse("subject_id")?),
            TokenKind::Publish => Bearer::Publisher(row.parse("subject_id")?),
        };
        Ok(Some((row.parse("organization_id")?, kind, bearer)))
    }

    pub async fn sign_out_everywhere(&self, user: UserId) -> Result<()> {
        let delete = query("DELETE FROM tokens WHERE subject_id = $1 AND kind = $2");
        delete
            .bind(user.to_string())
            .bind(TokenKind::Cookie.as_str())
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// Of several callers at once, exactly one is told `true`.
    pub async fn revoke_token(&self, hash: &TokenHash, kind: TokenKind) -> Result<bool> {
        let delete = query("DELETE FROM tokens WHERE hash = $1 AND kind = $2");
        let done = delete.bind(hash.0.clone()).bind(kind.as_str()).execute(&self.writer).await?;
        Ok(done.rows_affected() == 1)
    }
}
