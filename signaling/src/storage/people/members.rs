//! Who is in an organization, in which role, and the policies that tell the roles apart.

use deskside_protocol::api::{List, Member, Policies};
use deskside_protocol::{AuditKind, NodeId, OrgId, Role, UserId};
use jiff::Timestamp;
use sqlx::{AnyConnection, Row, query};

use super::invitations::withdraw_links_of;
use super::{Decided, Declined, PeopleChange, find_user, member};
use crate::storage::row::{Columns, text};
use crate::storage::{Paging, Result, Store};

pub const MAX_PEOPLE: u32 = 1000;

/// Call it under the organization's lock, so that the count holds.
pub(super) async fn insert_person(
    connection: &mut AnyConnection,
    org: OrgId,
    name: &str,
    role: Role,
    now: Timestamp,
) -> Decided<Member> {
    let count =
        query("SELECT COUNT(*) FROM users WHERE organization_id = $1 AND removed_at IS NULL");
    let count = count.bind(org.to_string()).fetch_one(&mut *connection).await?;
    if count.try_get::<i64, _>(0)? >= MAX_PEOPLE.into() {
        return Ok(Err(Declined::TooManyPeople));
    }
    let id = UserId::generate();
    query(
        "INSERT INTO users (id, organization_id, name, role, created_at)
         VALUES ($1, $2, $3, $4, $5)",
    )
    .bind(id.to_string())
    .bind(org.to_string())
    .bind(name.to_owned())
    .bind(role.as_str())
    .bind(now.as_millisecond())
    .execute(connection)
    .await?;
    Ok(Ok(Member { id, name: name.to_owned(), role, email: None }))
}

/// The longest-standing owner besides `leaving`, who takes their place as the first start's owner.
async fn successor(
    connection: &mut AnyConnection,
    org: OrgId,
    leaving: UserId,
) -> Result<Option<UserId>> {
    let select = query(
        "SELECT id FROM users
         WHERE organization_id = $1 AND id <> $2 AND role = 'owner' AND removed_at IS NULL
         ORDER BY id LIMIT 1",
    );
    let select = select.bind(org.to_string()).bind(leaving.to_string());
    let Some(row) = select.fetch_optional(&mut *connection).await? else { return Ok(None) };
    let heir: UserId = row.parse("id")?;
    let update = query("UPDATE home SET owner_id = $2 WHERE owner_id = $1");
    update.bind(leaving.to_string()).bind(heir.to_string()).execute(connection).await?;
    Ok(Some(heir))
}

impl Store {
    pub async fn add_person(
        &self,
        change: &PeopleChange,
        name: &str,
        role: Role,
    ) -> Decided<Member> {
        let mut ledger = self.ledger(change.org).await?;
        let added = insert_person(ledger.connection(), change.org, name, role, change.at).await?;
        if let Ok(added) = &added {
            let subject = (added.id, Some(name));
            change.commit(ledger, AuditKind::PersonAdded, Some(role.as_str()), subject).await?;
        }
        Ok(added)
    }

    /// `None` for a person who was removed, too.
    pub async fn person(&self, org: OrgId, id: UserId) -> Result<Option<Member>> {
        let row = find_user(&mut *self.reader.acquire().await?, org, id).await?;
        row.as_ref().map(member).transpose()
    }

    pub async fn people(&self, org: OrgId, paging: Paging<UserId>) -> Result<List<Member>> {
        let rows = query(
            "SELECT * FROM users WHERE organization_id = $1 AND id < $2 AND removed_at IS NULL
             ORDER BY id DESC LIMIT $3",
        )
        .bind(org.to_string())
        .bind(paging.before_id())
        .bind(paging.fetch())
        .fetch_all(&self.reader)
        .await?;
        Ok(paging.list(rows.iter().map(member).collect::<Result<_>>()?, |member| member.id))
    }

    /// Links that were made by or for the person in their old role stop working.
    pub async fn set_role(&self, change: &PeopleChange, id: UserId, role: Role) -> Decided<Member> {
        let mut ledger = self.ledger(change.org).await?;
        let connection = ledger.connection();
        let Some(row) = find_user(connection, change.org, id).await? else {
            return Ok(Err(Declined::NoSuchPerson));
        };
        let person = member(&row)?;
        if person.role == role {
            return Ok(Ok(person));
        }
        if successor(connection, change.org, id).await?.is_none() {
            return Ok(Err(Declined::LastOwner));
        }
        let update = query("UPDATE users SET role = $2 WHERE id = $1");
        update.bind(id.to_string()).bind(role.as_str()).execute(&mut *connection).await?;
        withdraw_links_of(connection, id).await?;
        let subject = (id, Some(&*person.name));
        change.commit(ledger, AuditKind::RoleChanged, Some(role.as_str()), subject).await?;
        Ok(Ok(Member { role, ..person }))
    }

    /// Removes a person whose role is one of `roles`, with every way in that they had. Their
    /// nodes pass to the longest-standing owner.
    pub async fn remove_person(
        &self,
        change: &PeopleChange,
        id: UserId,
        roles: &[Role],
    ) -> Decided<()> {
        let mut ledger = self.ledger(change.org).await?;
        let connection = ledger.connection();
        let Some(row) = find_user(connection, change.org, id).await? else {
            return Ok(Err(Declined::NoSuchPerson));
        };
        let person = member(&row)?;
        if !roles.contains(&person.role) {
            return Ok(Err(Declined::Outranked));
        }
        let Some(heir) = successor(connection, change.org, id).await? else {
            return Ok(Err(Declined::LastOwner));
        };
        query(
            "UPDATE users SET removed_at = $2, email = NULL, password_hash = NULL, identity = NULL
             WHERE id = $1",
        )
        .bind(id.to_string())
        .bind(change.at.as_millisecond())
        .execute(&mut *connection)
        .await?;
        let delete = query("DELETE FROM tokens WHERE subject_id = $1");
        delete.bind(id.to_string()).execute(&mut *connection).await?;
        withdraw_links_of(connection, id).await?;
        let nodes = query("UPDATE nodes SET owner_id = $2 WHERE owner_id = $1");
        nodes.bind(id.to_string()).bind(heir.to_string()).execute(connection).await?;
        change.commit(ledger, AuditKind::PersonRemoved, None, (id, Some(&*person.name))).await?;
        Ok(Ok(()))
    }

    /// A policy that is not given stays as it is.
    pub async fn set_policies(&self, org: OrgId, node: NodeId, policies: &Policies) -> Result<()> {
        query(
            "UPDATE nodes SET watch_policy = COALESCE($3, watch_policy),
                              control_policy = COALESCE($4, control_policy)
             WHERE organization_id = $1 AND id = $2",
        )
        .bind(org.to_string())
        .bind(node.to_string())
        .bind(text(policies.watch_policy))
        .bind(text(policies.control_policy))
        .execute(&self.writer)
        .await?;
        Ok(())
    }
}
