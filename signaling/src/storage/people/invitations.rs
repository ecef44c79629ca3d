//! One-time links. An invitation makes an account; a reset link gives one a new way to sign in.

use std::time::Duration;

use deskside_protocol::api::{List, Person};
use deskside_protocol::people::{Invitation, InvitationOffer};
use deskside_protocol::{AuditKind, InvitationId, OrgId, Role, UserId};
use jiff::Timestamp;
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, Row, query};

use super::accounts::sign_out;
use super::members::insert_person;
use super::{Decided, Declined, LoginChange, PeopleChange, find_user, member};
use crate::storage::row::{Columns, text};
use crate::storage::{Paging, Result, Store, TokenHash};

/// Open at once in one organization.
pub const MAX_INVITATIONS: u32 = 200;
/// So many spent links are remembered, to tell whoever opens one what became of it.
const SPENT_KEPT: i64 = 1000;
const INVITATION_LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);
const RESET_LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// Whom a link is for.
#[derive(Debug, Clone)]
pub enum Invited {
    Newcomer { role: Role, email: Option<String> },
    Person(UserId),
}

#[derive(Debug)]
pub struct Joined {
    pub org: OrgId,
    pub user: UserId,
    /// The cookies from before a reset.
    pub voided: Vec<TokenHash>,
}

/// Withdraws the open links that a person made, or that are for them.
pub(super) async fn withdraw_links_of(connection: &mut AnyConnection, id: UserId) -> Result<()> {
    let update = query(
        "UPDATE invitations SET state = 'withdrawn'
         WHERE state = 'open' AND (created_by = $1 OR user_id = $1)",
    );
    update.bind(id.to_string()).execute(connection).await?;
    Ok(())
}

/// Forgets old links, and says whether one more may be open.
async fn make_room(connection: &mut AnyConnection, org: OrgId, now: Timestamp) -> Result<bool> {
    query(
        "DELETE FROM invitations
         WHERE organization_id = $1 AND (state <> 'open' OR expires_at <= $2) AND id NOT IN (
            SELECT id FROM invitations WHERE organization_id = $1 ORDER BY id DESC LIMIT $3)",
    )
    .bind(org.to_string())
    .bind(now.as_millisecond())
    .bind(SPENT_KEPT)
    .execute(&mut *connection)
    .await?;
    let count = query(
        "SELECT COUNT(*) FROM invitations
         WHERE organization_id = $1 AND user_id IS NULL AND state = 'open' AND expires_at > $2",
    );
    let count = count.bind(org.to_string()).bind(now.as_millisecond());
    Ok(count.fetch_one(connection).await?.try_get::<i64, _>(0)? < MAX_INVITATIONS.into())
}

async fn read_offer(
    connection: &mut AnyConnection,
    hash: &TokenHash,
    now: Timestamp,
) -> Decided<(OrgId, InvitationOffer)> {
    let select = query(
        "SELECT i.*, o.name FROM invitations i JOIN organizations o ON o.id = i.organization_id
         WHERE i.hash = $1",
    );
    let Some(row) = select.bind(hash.text()).fetch_optional(&mut *connection).await? else {
        return Ok(Err(Declined::CodeUnknown));
    };
    let expired = row.try_get::<i64, _>("expires_at")? <= now.as_millisecond();
    match &*row.parse::<String>("state")? {
        "used" => return Ok(Err(Declined::CodeUsed)),
        "open" if expired => return Ok(Err(Declined::CodeExpired)),
        "open" => {}
        _ => return Ok(Err(Declined::CodeWithdrawn)),
    }
    let org = row.parse("organization_id")?;
    let mut offer = InvitationOffer {
        organization: row.parse("name")?,
        role: row.parse("role")?,
        email: row.maybe("email")?,
        person: None,
    };
    if let Some(id) = row.maybe("user_id")? {
        let Some(user) = find_user(connection, org, id).await? else {
            return Ok(Err(Declined::CodeWithdrawn));
        };
        offer.person = Some(member(&user)?);
    }
    Ok(Ok((org, offer)))
}

impl Store {
    /// A person has one reset link at a time: a new one withdraws the last.
    pub async fn invite(
        &self,
        change: &PeopleChange,
        invited: Invited,
        hash: &TokenHash,
    ) -> Decided<Invitation> {
        let mut ledger = self.ledger(change.org).await?;
        let connection = ledger.connection();
        let has_room = make_room(connection, change.org, change.at).await?;
        let (role, email, person) = match invited {
            Invited::Newcomer { .. } if !has_room => return Ok(Err(Declined::TooManyInvitations)),
            Invited::Newcomer { role, email } => (role, email, None),
            Invited::Person(id) => {
                let Some(row) = find_user(connection, change.org, id).await? else {
                    return Ok(Err(Declined::NoSuchPerson));
                };
                let update = query(
                    "UPDATE invitations SET state = 'withdrawn' WHERE state = 'open' AND user_id = $1",
                );
                update.bind(id.to_string()).execute(&mut *connection).await?;
                let person = member(&row)?;
                (person.role, None, Some(person))
            }
        };
        let lifetime = if person.is_some() { RESET_LIFETIME } else { INVITATION_LIFETIME };
        let row = query(
            "INSERT INTO invitations (id, organization_id, hash, role, email, user_id, created_by,
                                      state, created_at, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, 'open', $8, $9) RETURNING *",
        )
        .bind(InvitationId::generate().to_string())
        .bind(change.org.to_string())
        .bind(hash.text())
        .bind(role.as_str())
        .bind(email)
        .bind(text(person.as_ref().map(|person| person.id)))
        .bind(text(change.by.as_ref().map(|by| by.id)))
        .bind(change.at.as_millisecond())
        .bind((change.at + lifetime).as_millisecond())
        .fetch_one(connection)
        .await?;
        let made = invitation(&row)?;
        if let Some(person) = person {
            let subject = (person.id, Some(&*person.name));
            change.commit(ledger, AuditKind::ResetLinkMade, None, subject).await?;
        } else {
            let subject = (made.id, made.email.as_deref());
            change.commit(ledger, AuditKind::PersonInvited, Some(role.as_str()), subject).await?;
        }
        Ok(Ok(made))
    }

    /// The invitations that can still be accepted.
    pub async fn invitations(
        &self,
        org: OrgId,
        paging: Paging<InvitationId>,
        now: Timestamp,
    ) -> Result<List<Invitation>> {
        let rows = query(
            "SELECT * FROM invitations
             WHERE organization_id = $1 AND user_id IS NULL AND state = 'open' AND expires_at > $2
                 AND id < $3
             ORDER BY id DESC LIMIT $4",
        )
        .bind(org.to_string())
        .bind(now.as_millisecond())
        .bind(paging.before_id())
        .bind(paging.fetch())
        .fetch_all(&self.reader)
        .await?;
        Ok(paging.list(rows.iter().map(invitation).collect::<Result<_>>()?, |one| one.id))
    }

    /// Withdraws an open link whose role is one of `roles`. `false` if there is no such open link.
    pub async fn withdraw_invitation(
        &self,
        change: &PeopleChange,
        id: InvitationId,
        roles: &[Role],
    ) -> Decided<bool> {
        let mut ledger = self.ledger(change.org).await?;
        let update = query(
            "UPDATE invitations SET state = 'withdrawn'
             WHERE organization_id = $1 AND id = $2 AND state = 'open' RETURNING *",
        );
        let update = update.bind(change.org.to_string()).bind(id.to_string());
        let Some(row) = update.fetch_optional(ledger.connection()).await? else {
            return Ok(Ok(false));
        };
        let Invitation { role, email, .. } = invitation(&row)?;
        if !roles.contains(&role) {
            return Ok(Err(Declined::Outranked));
        }
        change.commit(ledger, AuditKind::InvitationWithdrawn, None, (id, email.as_deref())).await?;
        Ok(Ok(true))
    }

    pub async fn invitation_offer(
        &self,
        hash: &TokenHash,
        now: Timestamp,
    ) -> Decided<(OrgId, InvitationOffer)> {
        read_offer(&mut *self.reader.acquire().await?, hash, now).await
    }

    /// Spends a link. After a reset, `login` is the only way in besides the person's API tokens.
    /// A link that is declined stays as it was.
    pub async fn accept_invitation(
        &self,
        hash: &TokenHash,
        login: &LoginChange,
        at: Timestamp,
    ) -> Decided<Joined> {
        let org = match self.invitation_offer(hash, at).await? {
            Ok((org, _)) => org,
            Err(declined) => return Ok(Err(declined)),
        };
        // Again under the organization's lock, so that of two who accept at once one gets in.
        let mut ledger = self.ledger(org).await?;
        let connection = ledger.connection();
        let offer = match read_offer(connection, hash, at).await? {
            Ok((_, offer)) if offer.email.is_none() || offer.email == login.email => offer,
            Ok(_) => return Ok(Err(Declined::OtherEmail)),
            Err(declined) => return Ok(Err(declined)),
        };
        let name = login.name.as_deref();
        let (person, kind, reason) = match offer.person {
            Some(person) => (person, AuditKind::AccountChanged, "reset"),
            None => {
                let name = name.unwrap_or_default();
                match insert_person(connection, org, name, offer.role, at).await? {
                    Ok(person) => (person, AuditKind::PersonJoined, offer.role.as_str()),
                    Err(declined) => return Ok(Err(declined)),
                }
            }
        };
        let user = person.id;
        let clear = query("UPDATE users SET password_hash = NULL, identity = NULL WHERE id = $1");
        clear.bind(user.to_string()).execute(&mut *connection).await?;
        if let Err(declined) = login.apply(connection, user).await? {
            return Ok(Err(declined));
        }
        let voided = sign_out(connection, user, None).await?;
        let spend = query("UPDATE invitations SET state = 'used' WHERE hash = $1");
        spend.bind(hash.text()).execute(connection).await?;
        let by = Some(Person { id: user, name: name.map_or(person.name, str::to_owned) });
        PeopleChange { org, by, at }.commit(ledger, kind, Some(reason), (user, None)).await?;
        Ok(Ok(Joined { org, user, voided }))
    }
}

fn invitation(row: &AnyRow) -> Result<Invitation> {
    Ok(Invitation {
        id: row.parse("id")?,
        role: row.parse("role")?,
        email: row.maybe("email")?,
        expires_at: row.time("expires_at")?,
        link: None,
    })
}
