//! The organizations on one server.

use deskside_protocol::api::Member;
use deskside_protocol::people::Organization;
use deskside_protocol::{AuditKind, OrgId, UserId};
use jiff::Timestamp;
use sqlx::any::AnyRow;
use sqlx::query;

use super::{PeopleChange, member};
use crate::storage::row::Columns;
use crate::storage::{Result, Store};

/// What the first start calls its organization.
pub const FIRST_ORGANIZATION: &str = "Organization";

impl Store {
    /// Makes an organization that has an owner and nothing else.
    pub async fn found_organization(
        &self,
        name: &str,
        owner_name: &str,
        now: Timestamp,
    ) -> Result<(OrgId, UserId)> {
        let (org, owner) = (OrgId::generate(), UserId::generate());
        let mut tx = self.writer.begin().await?;
        query("INSERT INTO organizations (id, name, created_at) VALUES ($1, $2, $3)")
            .bind(org.to_string())
            .bind(name.to_owned())
            .bind(now.as_millisecond())
            .execute(&mut *tx)
            .await?;
        query(
            "INSERT INTO users (id, organization_id, name, role, created_at)
             VALUES ($1, $2, $3, 'owner', $4)",
        )
        .bind(owner.to_string())
        .bind(org.to_string())
        .bind(owner_name.to_owned())
        .bind(now.as_millisecond())
        .execute(&mut *tx)
        .await?;
        tx.commit().await?;
        Ok((org, owner))
    }

    /// Oldest first. Only the server's command line adds one.
    pub async fn organizations(&self) -> Result<Vec<Organization>> {
        let rows = query("SELECT * FROM organizations ORDER BY id").fetch_all(&self.reader).await?;
        rows.iter().map(organization).collect()
    }

    pub async fn organization(&self, id: OrgId) -> Result<Organization> {
        let select = query("SELECT * FROM organizations WHERE id = $1").bind(id.to_string());
        organization(&select.fetch_one(&self.reader).await?)
    }

    /// The longest-standing first.
    pub async fn owners(&self, org: OrgId) -> Result<Vec<Member>> {
        let select = query(
            "SELECT * FROM users
             WHERE organization_id = $1 AND role = 'owner' AND removed_at IS NULL ORDER BY id",
        );
        select.bind(org.to_string()).fetch_all(&self.reader).await?.iter().map(member).collect()
    }

    /// The first organization, which is the operator's own, and the owner whose token the server
    /// prints: the first start's, or else the longest-standing.
    pub async fn first_owner(&self) -> Result<Option<(OrgId, UserId)>> {
        let select = query(
            "SELECT u.organization_id, u.id FROM users u LEFT JOIN home h ON h.owner_id = u.id
             WHERE u.role = 'owner' AND u.removed_at IS NULL
             ORDER BY h.owner_id IS NULL, u.organization_id, u.id LIMIT 1",
        );
        let Some(row) = select.fetch_optional(&self.reader).await? else { return Ok(None) };
        Ok(Some((row.parse("organization_id")?, row.parse("id")?)))
    }

    pub async fn rename_organization(&self, change: &PeopleChange, name: &str) -> Result<()> {
        let mut ledger = self.ledger(change.org).await?;
        let update = query("UPDATE organizations SET name = $2 WHERE id = $1");
        let update = update.bind(change.org.to_string()).bind(name.to_owned());
        update.execute(ledger.connection()).await?;
        change.commit(ledger, AuditKind::OrganizationRenamed, None, (change.org, Some(name))).await
    }

    /// Call it after [`Store::installation`].
    pub async fn set_origin(&self, origin: &str) -> Result<()> {
        let update = query("UPDATE installation SET origin = $1").bind(origin.to_owned());
        update.execute(&self.writer).await?;
        Ok(())
    }

    /// The address that the server handed out when it last ran.
    pub async fn origin(&self) -> Result<Option<String>> {
        let row = query("SELECT origin FROM installation").fetch_optional(&self.reader).await?;
        row.map_or(Ok(None), |row| row.maybe("origin"))
    }
}

fn organization(row: &AnyRow) -> Result<Organization> {
    Ok(Organization { id: row.parse("id")?, name: row.parse("name")? })
}
