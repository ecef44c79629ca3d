//! Demonstrations, their steps, decisions, Skills and conversations.
//!
//! A demonstration changes only in a [`turn::Turn`], under its organization's lock, so that servers
//! which share a database never both act on one.

mod captures;
pub(super) mod decisions;
mod demonstrations;
mod drafting;
mod messages;
mod skills;
mod turn;

use deskside_arbiter::access::Access;
use deskside_arbiter::teach::Refusal;
use deskside_protocol::api::Person;
use deskside_protocol::conversation::DecisionState;
use deskside_protocol::{NodeId, OrgId, Role, UserId};
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::Row;
use sqlx::any::AnyRow;

use super::row::Columns;
use super::{Result, StorageError, Store};
pub use demonstrations::{MAX_DEMONSTRATIONS, NewLesson};
pub use drafting::{Attempt, Tried};
pub use messages::{MAX_MESSAGES_A_MINUTE, Said};
pub use skills::MAX_SKILLS;
pub use turn::Advanced;

/// Who changes something, and when. The server's own changes are by nobody.
#[derive(Debug, Clone)]
pub struct TeachAct {
    pub org: OrgId,
    pub by: Option<Person>,
    pub at: Timestamp,
}

/// A person who is shown only what comes from the nodes that they may watch.
#[derive(Debug, Clone, Copy)]
pub struct Reader {
    pub org: OrgId,
    pub user: UserId,
    pub role: Role,
}

#[derive(Debug, thiserror::Error)]
pub enum TeachError {
    #[error("there is no such {0}")]
    Missing(&'static str),
    #[error("refused: {0:?}")]
    Refused(Refusal),
    #[error("the decision is {0}")]
    Decided(DecisionState),
    #[error("too many demonstrations")]
    TooManyDemonstrations,
    #[error("too many Skills")]
    TooManySkills,
    #[error("too many messages")]
    TooManyMessages,
    #[error("{0}")]
    Storage(#[from] StorageError),
}

impl From<sqlx::Error> for TeachError {
    fn from(error: sqlx::Error) -> Self {
        Self::Storage(error.into())
    }
}

impl From<Refusal> for TeachError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

type Taught<T> = Result<T, TeachError>;

impl Store {
    /// Of a removed node too: its last policies still guard what was taught on it.
    pub async fn last_access(&self, node: NodeId) -> Result<Access> {
        let select = bound!("SELECT * FROM nodes WHERE id = $1", node.to_string());
        let row = select.fetch_one(&self.reader).await?;
        let (watch, control) = (row.parse("watch_policy")?, row.parse("control_policy")?);
        Ok(Access { owner: row.parse("owner_id")?, watch, control })
    }
}

pub(super) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("wire types serialise")
}

/// The error names only the column, as a parser's could quote a typed value.
pub(super) fn from_json<T: DeserializeOwned>(row: &AnyRow, column: &str) -> Result<T> {
    let text: Option<String> = row.try_get(column)?;
    let unreadable = |_| sqlx::Error::Decode(format!("{column} is not the JSON expected").into());
    Ok(serde_json::from_str(text.as_deref().unwrap_or("null")).map_err(unreadable)?)
}

pub(super) fn number(row: &AnyRow, column: &str) -> Result<u32> {
    Ok(u32::try_from(row.try_get::<i64, _>(column)?).unwrap_or(u32::MAX))
}

fn flag(row: &AnyRow, column: &str) -> Result<bool> {
    Ok(number(row, column)? != 0)
}
