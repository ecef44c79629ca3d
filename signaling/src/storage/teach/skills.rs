//! Adopted Skills.

use std::collections::HashSet;

use deskside_arbiter::teach::Event;
use deskside_protocol::api::{List, Person};
use deskside_protocol::conversation::Adopted;
use deskside_protocol::teach::Skill;
use deskside_protocol::{AgentId, AuditKind, OrgId, SkillId};
use serde_json::json;
use sqlx::any::AnyRow;

use super::turn::Turn;
use super::{Advanced, Taught, TeachAct, TeachError, flag, from_json};
use crate::storage::row::Columns;
use crate::storage::{Paging, Result, Store};
use crate::teach::draft::slug;

/// In an organization.
pub const MAX_SKILLS: usize = 1000;

macro_rules! select_skills {
    ($rest:literal) => {
        concat!(
            "SELECT s.*, a.name AS agent_name, u.name AS approver_name FROM skills s
             JOIN agents a ON a.id = s.agent_id JOIN users u ON u.id = s.approved_by
             WHERE s.organization_id = $1 AND ",
            $rest
        )
    };
}

impl Store {
    pub async fn skill(&self, org: OrgId, id: SkillId) -> Result<Option<Skill>> {
        let select = bound!(select_skills!("s.id = $2"), org.to_string(), id.to_string());
        select.fetch_optional(&self.reader).await?.as_ref().map(skill).transpose()
    }

    /// The agent's own, and those that are shared.
    pub async fn skills(
        &self,
        org: OrgId,
        agent: AgentId,
        paging: Paging<SkillId>,
    ) -> Result<List<Skill>> {
        let rows = bound!(
            select_skills!(
                "(s.agent_id = $2 OR s.shared = 1) AND s.id < $3 ORDER BY s.id DESC LIMIT $4"
            ),
            org.to_string(),
            agent.to_string(),
            paging.before_id(),
            paging.fetch(),
        );
        let rows = rows.fetch_all(&self.reader).await?;
        Ok(paging.list(rows.iter().map(skill).collect::<Result<_>>()?, |skill| skill.id))
    }

    pub async fn share_skill(&self, act: &TeachAct, id: SkillId, shared: bool) -> Taught<()> {
        let (mut turn, name) = self.turn_of_skill(act, id).await?;
        let update = "UPDATE skills SET shared = $2 WHERE id = $1 AND shared <> $2";
        let update = bound!(update, id.to_string(), i64::from(shared));
        if update.execute(turn.ledger.connection()).await?.rows_affected() == 1 {
            let reason = if shared { "shared" } else { "unshared" };
            turn.audit(AuditKind::SkillChanged, Some(reason), json!({ "subject": name })).await?;
        }
        turn.commit().await.map(drop)
    }

    /// Its demonstration is then kept like one whose draft was rejected.
    pub async fn delete_skill(&self, act: &TeachAct, id: SkillId) -> Taught<Advanced> {
        let (mut turn, name) = self.turn_of_skill(act, id).await?;
        let delete = bound!("DELETE FROM skills WHERE id = $1", id.to_string());
        delete.execute(turn.ledger.connection()).await?;
        turn.shown.skill_id = None;
        turn.apply(Event::SkillDeleted).await?;
        turn.audit(AuditKind::SkillDeleted, None, json!({ "subject": name })).await?;
        turn.commit().await
    }

    /// With the Skill's name.
    async fn turn_of_skill(&self, act: &TeachAct, id: SkillId) -> Taught<(Turn, String)> {
        let mut ledger = self.ledger(act.org).await?;
        let select = bound!(select_skills!("s.id = $2"), act.org.to_string(), id.to_string());
        let row = select.fetch_optional(ledger.connection()).await?;
        let row = row.ok_or(TeachError::Missing("Skill"))?;
        Ok((Turn::begin(ledger, act, row.parse("demonstration_id")?).await?, row.parse("name")?))
    }
}

impl Turn {
    pub async fn adopt(&mut self) -> Taught<Adopted> {
        let org = self.act.org.to_string();
        let names = bound!("SELECT name FROM skills WHERE organization_id = $1", org.clone());
        let names = names.fetch_all(self.ledger.connection()).await?;
        let taken: HashSet<String> =
            names.iter().map(|row| row.parse("name")).collect::<Result<_>>()?;
        if taken.len() >= MAX_SKILLS {
            return Err(TeachError::TooManySkills);
        }
        let draft = self.shown.draft.as_ref().ok_or(TeachError::Missing("draft"))?;
        let (skill_id, plain) = (SkillId::generate(), slug(&draft.title));
        let mut names = [plain.clone()].into_iter().chain((2..).map(|n| format!("{plain}-{n}")));
        let name = names.find(|name| !taken.contains(name)).expect("the numbers never end");
        bound!(
            "INSERT INTO skills (id, organization_id, agent_id, demonstration_id, name, approved_by,
                                 created_at, draft)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
            skill_id.to_string(),
            org,
            self.shown.agent_id.to_string(),
            self.shown.id.to_string(),
            name.clone(),
            self.act.by.as_ref().map_or(self.asker, |person| person.id).to_string(),
            self.now(),
            super::json(draft),
        )
        .execute(self.ledger.connection())
        .await?;
        self.shown.skill_id = Some(skill_id);
        Ok(Adopted { skill_id, suffixed: name != plain, name })
    }
}

fn skill(row: &AnyRow) -> Result<Skill> {
    Ok(Skill {
        id: row.parse("id")?,
        name: row.parse("name")?,
        agent_id: row.parse("agent_id")?,
        agent_name: row.parse("agent_name")?,
        shared: flag(row, "shared")?,
        approved_by: Person { id: row.parse("approved_by")?, name: row.parse("approver_name")? },
        created_at: row.time("created_at")?,
        draft: from_json(row, "draft")?,
    })
}
