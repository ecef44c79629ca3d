//! Organizations, their people, and the ways in which those people get in.

mod accounts;
mod api_tokens;
mod invitations;
mod members;
mod organizations;

use deskside_protocol::api::{Member, Person};
use deskside_protocol::{AuditId, AuditKind, OrgId, UserId};
use jiff::Timestamp;
use sqlx::any::{AnyQueryResult, AnyRow};
use sqlx::{AnyConnection, query};

use super::row::Columns;
use super::{AuditEntry, Ledger, Result};
pub use accounts::{Login, LoginChange};
pub use api_tokens::MAX_API_TOKENS;
pub use invitations::{Invited, Joined, MAX_INVITATIONS};
pub use members::MAX_PEOPLE;
pub use organizations::FIRST_ORGANIZATION;

/// Why a change was not made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Declined {
    NoSuchPerson,
    /// The person's role is not one that the caller may act on.
    Outranked,
    LastOwner,
    TooManyPeople,
    TooManyInvitations,
    TooManyTokens,
    EmailTaken,
    IdentityTaken,
    /// The invitation is for another address.
    OtherEmail,
    CodeUnknown,
    CodeUsed,
    CodeExpired,
    CodeWithdrawn,
}

pub type Decided<T> = Result<Result<T, Declined>>;

/// Who changes something about people, and when. A change stands or falls with its audit row.
#[derive(Debug, Clone)]
pub struct PeopleChange {
    pub org: OrgId,
    /// `None` on the server's command line.
    pub by: Option<Person>,
    pub at: Timestamp,
}

impl PeopleChange {
    /// `subject` is what the change was made to, by its name at the time.
    async fn commit(
        &self,
        mut ledger: Ledger,
        kind: AuditKind,
        reason: Option<&'static str>,
        (id, subject): (impl ToString, Option<&str>),
    ) -> Result<()> {
        let detail = serde_json::json!({ "subject": subject, "subject_id": id.to_string() });
        let entry = AuditEntry {
            id: AuditId::generate(),
            kind,
            at: self.at,
            actor: self.by.clone(),
            node: None,
            agent: None,
            session: None,
            reason,
            detail: Some(detail),
        };
        ledger.append(entry).await?;
        ledger.commit().await
    }
}

async fn find_user(
    connection: &mut AnyConnection,
    org: OrgId,
    id: UserId,
) -> Result<Option<AnyRow>> {
    let select =
        query("SELECT * FROM users WHERE organization_id = $1 AND id = $2 AND removed_at IS NULL");
    Ok(select.bind(org.to_string()).bind(id.to_string()).fetch_optional(connection).await?)
}

fn member(row: &AnyRow) -> Result<Member> {
    Ok(Member {
        id: row.parse("id")?,
        name: row.parse("name")?,
        role: row.parse("role")?,
        email: row.maybe("email")?,
    })
}

/// Whether a unique index refused the write. Only an index holds across organizations.
fn is_taken(written: sqlx::Result<AnyQueryResult>) -> Result<bool> {
    match written {
        Ok(_) => Ok(false),
        Err(sqlx::Error::Database(error)) if error.is_unique_violation() => Ok(true),
        Err(error) => Err(error.into()),
    }
}
