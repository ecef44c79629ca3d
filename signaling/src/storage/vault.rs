//! Saved logins. Their values come and go sealed.

use deskside_protocol::api::List;
use deskside_protocol::vault::{MAX_LOGINS, SavedLogin};
use deskside_protocol::{AgentId, AuditKind, LoginId, OrgId};
use jiff::Timestamp;
use sqlx::any::AnyRow;

use super::row::Columns;
use super::teach::{from_json, json};
use super::{AgentAct, AuditEntry, Paging, Result, Store};

pub struct SealedLogin {
    pub login: SavedLogin,
    pub sealed: String,
}

/// Why something that has a name was not saved.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unsaved {
    NameTaken,
    Full,
    /// It was deleted meanwhile.
    Gone,
}

impl Store {
    pub async fn logins(
        &self,
        agent: AgentId,
        paging: Paging<LoginId>,
    ) -> Result<List<SavedLogin>> {
        let select = bound!(
            "SELECT * FROM logins WHERE agent_id = $1 AND id < $2 ORDER BY id DESC LIMIT $3",
            agent.to_string(),
            paging.before_id(),
            paging.fetch(),
        );
        let rows = select.fetch_all(&self.reader).await?;
        let logins = rows.iter().map(|row| Ok(sealed(row)?.login)).collect::<Result<_>>()?;
        Ok(paging.list(logins, |login| login.id))
    }

    pub async fn saved_login(&self, org: OrgId, id: LoginId) -> Result<Option<SealedLogin>> {
        let select = bound!(
            "SELECT * FROM logins WHERE organization_id = $1 AND id = $2",
            org.to_string(),
            id.to_string(),
        );
        select.fetch_optional(&self.reader).await?.as_ref().map(sealed).transpose()
    }

    pub async fn login_named(&self, agent: AgentId, name: &str) -> Result<Option<SealedLogin>> {
        let select = bound!(
            "SELECT * FROM logins WHERE agent_id = $1 AND name = $2",
            agent.to_string(),
            name.replace('\0', " "),
        );
        select.fetch_optional(&self.reader).await?.as_ref().map(sealed).transpose()
    }

    pub async fn put_login(
        &self,
        act: &AgentAct,
        SealedLogin { login, sealed }: &SealedLogin,
        is_new: bool,
    ) -> Result<Result<(), Unsaved>> {
        let mut ledger = self.ledger(act.org).await?;
        let all = bound!("SELECT id, name FROM logins WHERE agent_id = $1", act.agent.to_string());
        let (all, mut exists) = (all.fetch_all(ledger.connection()).await?, false);
        for row in &all {
            if row.parse::<LoginId>("id")? == login.id {
                exists = true;
            } else if row.parse::<String>("name")? == login.name {
                return Ok(Err(Unsaved::NameTaken));
            }
        }
        if is_new && all.len() >= MAX_LOGINS {
            return Ok(Err(Unsaved::Full));
        } else if !is_new && !exists {
            return Ok(Err(Unsaved::Gone));
        }
        bound!(
            "INSERT INTO logins
                (id, organization_id, agent_id, name, origin, fields, sealed, updated_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (id) DO UPDATE
             SET name = $4, origin = $5, fields = $6, sealed = $7, updated_at = $8",
            login.id.to_string(),
            act.org.to_string(),
            act.agent.to_string(),
            login.name.clone(),
            login.origin.clone(),
            json(&login.fields),
            sealed.clone(),
            act.at.as_millisecond(),
        )
        .execute(ledger.connection())
        .await?;
        let kind = if is_new { AuditKind::LoginSaved } else { AuditKind::LoginChanged };
        ledger.append(entry(act, kind, login)).await?;
        ledger.commit().await.map(Ok)
    }

    pub async fn delete_login(&self, act: &AgentAct, login: &SavedLogin) -> Result<()> {
        let mut ledger = self.ledger(act.org).await?;
        let delete = bound!("DELETE FROM logins WHERE id = $1", login.id.to_string());
        if delete.execute(ledger.connection()).await?.rows_affected() == 1 {
            ledger.append(entry(act, AuditKind::LoginDeleted, login)).await?;
        }
        ledger.commit().await
    }

    pub async fn login_used(&self, id: LoginId, now: Timestamp) -> Result<()> {
        bound!(
            "UPDATE logins SET used_at = $2 WHERE id = $1",
            id.to_string(),
            now.as_millisecond()
        )
        .execute(&self.writer)
        .await?;
        Ok(())
    }
}

fn entry(act: &AgentAct, kind: AuditKind, login: &SavedLogin) -> AuditEntry {
    let subject = format!("{} ({})", login.name, login.origin);
    let detail = serde_json::json!({ "subject": subject, "login_id": login.id });
    AuditEntry { detail: Some(detail), ..act.entry(kind, None) }
}

fn sealed(row: &AnyRow) -> Result<SealedLogin> {
    let login = SavedLogin {
        id: row.parse("id")?,
        agent_id: row.parse("agent_id")?,
        name: row.parse("name")?,
        origin: row.parse("origin")?,
        fields: from_json(row, "fields")?,
        updated_at: row.time("updated_at")?,
        used_at: row.maybe_time("used_at")?,
    };
    Ok(SealedLogin { login, sealed: row.parse("sealed")? })
}
