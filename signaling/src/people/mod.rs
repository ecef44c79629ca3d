//! People: their roles, their invitations, and their own accounts.

mod account;
pub mod invitations;
mod members;
mod tokens;

use std::sync::Arc;

use deskside_protocol::{ProblemCode, Role};
use jiff::Timestamp;

use crate::app::{App, Routes};
use crate::auth::{SignedIn, forbidden};
use crate::http::{ApiError, ApiResult};
use crate::replicas::{News, announce};
use crate::runs::line;
use crate::storage::{
    Declined, MAX_API_TOKENS, MAX_INVITATIONS, MAX_PEOPLE, PeopleChange, TokenHash,
};

pub const MAX_NAME_CHARS: usize = 100;

pub fn routes() -> Routes {
    account::routes().merge(invitations::routes()).merge(members::routes()).merge(tokens::routes())
}

pub async fn role(app: &App, who: &SignedIn) -> ApiResult<Role> {
    let person = app.store.person(who.org, who.person.id).await?;
    Ok(person.ok_or_else(|| ApiError::not_found("person"))?.role)
}

pub async fn require_owner(app: &App, who: &SignedIn) -> ApiResult<()> {
    match role(app, who).await? {
        Role::Owner => Ok(()),
        _ => Err(forbidden("Only an owner of the organization may do this. Ask one of them.")),
    }
}

/// An owner is one too.
pub async fn require_admin(app: &App, who: &SignedIn) -> ApiResult<Role> {
    match role(app, who).await? {
        Role::Member => Err(forbidden("Only an owner or an admin may do this. Ask one of them.")),
        role => Ok(role),
    }
}

/// The roles that the caller may invite and remove.
async fn managed_roles(app: &App, who: &SignedIn) -> ApiResult<&'static [Role]> {
    Ok(match require_admin(app, who).await? {
        Role::Owner => &Role::ALL,
        _ => &[Role::Member],
    })
}

/// Ends what was being watched with credentials that are now void. It runs on a task of its own,
/// so that a caller who hangs up leaves nobody watching.
pub async fn end_viewers(app: &Arc<App>, voided: Vec<TokenHash>) {
    if !voided.is_empty() {
        let (shared, news) = (app.clone(), News::SignedOut { credentials: voided });
        let _ = app.tasks.spawn(async move { announce(&shared, news).await }).await;
    }
}

fn valid_name(given: String) -> ApiResult<String> {
    let name = line("name", Some(given), MAX_NAME_CHARS)?;
    name.ok_or_else(|| ApiError::bad_request("name is empty. Give it at least one character."))
}

impl SignedIn {
    pub(crate) fn change(&self) -> PeopleChange {
        PeopleChange { org: self.org, by: Some(self.person.clone()), at: Timestamp::now() }
    }
}

impl From<Declined> for ApiError {
    fn from(declined: Declined) -> Self {
        use ProblemCode::*;
        let full = |limit, what| {
            Self::bad_request(format!("The limit of {limit} {what} is reached. Remove one first."))
        };
        let (code, detail) = match declined {
            Declined::NoSuchPerson => return Self::not_found("person"),
            Declined::TooManyPeople => return full(MAX_PEOPLE, "people"),
            Declined::TooManyInvitations => return full(MAX_INVITATIONS, "open invitations"),
            Declined::TooManyTokens => return full(MAX_API_TOKENS, "API tokens"),
            Declined::Outranked => {
                (Forbidden, "An admin may invite and remove only members. Ask an owner.")
            }
            Declined::LastOwner => {
                (LastOwner, "This is the organization's last owner. Make someone else one first.")
            }
            Declined::EmailTaken | Declined::IdentityTaken => {
                (EmailTaken, "Another account has this address. Sign in to it, or use another.")
            }
            Declined::OtherEmail => {
                (BadRequest, "This invitation is for another address. Use the one that it names.")
            }
            Declined::CodeUnknown => {
                (CodeUnknown, "This link is not known. Check that all of it was copied.")
            }
            Declined::CodeUsed => {
                (CodeUsed, "This link was already used. Sign in, or ask for a new one.")
            }
            Declined::CodeExpired => (CodeExpired, "This link has expired. Ask for a new one."),
            Declined::CodeWithdrawn => {
                (CodeWithdrawn, "This link was withdrawn or replaced. Ask for a new one.")
            }
        };
        Self::new(code, detail)
    }
}
