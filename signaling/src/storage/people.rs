//! An organization's people and their roles, and the policies that tell them apart.

use deskside_protocol::api::{List, Member, Policies};
use deskside_protocol::{NodeId, OrgId, Role, UserId};
use jiff::Timestamp;
use sqlx::any::AnyRow;
use sqlx::{Row, query};

use super::row::{Columns, text};
use super::{Paging, Result, Store};

pub const MAX_PEOPLE: u32 = 1000;

impl Store {
    /// `None` if the organization has [`MAX_PEOPLE`].
    pub async fn add_person(
        &self,
        org: OrgId,
        name: &str,
        role: Role,
        now: Timestamp,
    ) -> Result<Option<Member>> {
        // For the organization's lock, under which the count holds.
        let mut ledger = self.ledger(org).await?;
        let count = query("SELECT COUNT(*) FROM users WHERE organization_id = $1");
        let count = count.bind(org.to_string()).fetch_one(ledger.connection()).await?;
        if count.try_get::<i64, _>(0)? >= MAX_PEOPLE.into() {
            return Ok(None);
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
        .execute(ledger.connection())
        .await?;
        ledger.commit().await?;
        Ok(Some(Member { id, name: name.to_owned(), role }))
    }

    pub async fn person(&self, org: OrgId, id: UserId) -> Result<Option<Member>> {
        let row = query("SELECT * FROM users WHERE organization_id = $1 AND id = $2")
            .bind(org.to_string())
            .bind(id.to_string())
            .fetch_optional(&self.reader)
            .await?;
        row.as_ref().map(member).transpose()
    }

    pub async fn people(&self, org: OrgId, paging: Paging<UserId>) -> Result<List<Member>> {
        let rows = query(
            "SELECT * FROM users WHERE organization_id = $1 AND id < $2 ORDER BY id DESC LIMIT $3",
        )
        .bind(org.to_string())
        .bind(paging.before_id())
        .bind(paging.fetch())
        .fetch_all(&self.reader)
        .await?;
        Ok(paging.list(rows.iter().map(member).collect::<Result<_>>()?, |member| member.id))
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

fn member(row: &AnyRow) -> Result<Member> {
    Ok(Member { id: row.parse("id")?, name: row.parse("name")?, role: row.parse("role")? })
}
