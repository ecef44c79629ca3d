//! Agents. Each change stands or falls with its audit row.

use deskside_protocol::agents::{AgentState, BrowserOptions, BrowserState, MAX_AGENTS, ScreenKind};
use deskside_protocol::api::{Agent, List, Person};
use deskside_protocol::{AgentId, AuditId, AuditKind, NodeId, OrgId};
use jiff::Timestamp;
use serde_json::json;
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, Row, query};

use super::row::{Columns, text};
use super::tokens::insert_token;
use super::{AuditEntry, Ledger, NewToken, Paging, Result, Store, TokenHash, TokenKind};

#[derive(Debug, Clone)]
pub enum AgentEdit {
    Rename(String),
    Pin(Option<NodeId>),
    Configure(BrowserOptions),
    Screen(ScreenKind),
    Pause(bool),
    /// Also revokes its tokens and cancels its Runs.
    Archive,
    Restore,
    ReplaceTokens(AgentTokens),
}

#[derive(Debug, Clone)]
pub struct AgentTokens {
    pub api: TokenHash,
    pub cdp: TokenHash,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AgentRefusal {
    Unknown,
    Archived,
    /// The organization has [`MAX_AGENTS`].
    Full,
}

/// Who acts on which agent, and when.
#[derive(Debug, Clone)]
pub struct AgentAct {
    pub org: OrgId,
    pub agent: AgentId,
    pub by: Person,
    pub at: Timestamp,
}

impl AgentAct {
    pub fn entry(&self, kind: AuditKind, node: Option<NodeId>) -> AuditEntry {
        AuditEntry {
            id: AuditId::generate(),
            kind,
            at: self.at,
            actor: Some(self.by.clone()),
            node,
            agent: Some(self.agent),
            session: None,
            reason: None,
            detail: None,
        }
    }

    /// The count holds under the organization's lock.
    async fn is_full(&self, ledger: &mut Ledger) -> Result<bool> {
        let count =
            query("SELECT COUNT(*) FROM agents WHERE organization_id = $1 AND archived_at IS NULL");
        let count = count.bind(self.org.to_string()).fetch_one(ledger.connection()).await?;
        Ok(count.try_get::<i64, _>(0)? >= MAX_AGENTS.into())
    }

    async fn set_tokens(&self, ledger: &mut Ledger, tokens: Option<AgentTokens>) -> Result<()> {
        let delete = query("DELETE FROM tokens WHERE subject_id = $1").bind(self.agent.to_string());
        delete.execute(ledger.connection()).await?;
        let Some(AgentTokens { api, cdp }) = tokens else { return Ok(()) };
        for (kind, hash) in [(TokenKind::Agent, api), (TokenKind::Cdp, cdp)] {
            let (org, subject) = (self.org, self.agent.to_string());
            let token = NewToken { org, kind, subject, label: "agent", expires: None, keep: 1 };
            insert_token(ledger.connection(), &hash, token, self.at).await?;
        }
        Ok(())
    }

    async fn set_screen(
        &self,
        ledger: &mut Ledger,
        node: Option<NodeId>,
        screen: ScreenKind,
    ) -> Result<()> {
        let update = query("UPDATE agents SET screen = $2, configured_at = $3 WHERE id = $1");
        let update = update.bind(self.agent.to_string()).bind(screen.as_str());
        update.bind(self.at.as_millisecond()).execute(ledger.connection()).await?;
        let detail = Some(json!({ "subject": screen }));
        let entry = AuditEntry { detail, ..self.entry(AuditKind::AgentScreenChanged, node) };
        ledger.append(entry).await
    }

    /// Gives the kind of audit row that the edit still needs, if any.
    async fn apply(
        &self,
        ledger: &mut Ledger,
        agent: &mut Agent,
        edit: AgentEdit,
    ) -> Result<Option<AuditKind>> {
        let now = self.at.as_millisecond();
        let set = |sql: &'static str| query(sql).bind(self.agent.to_string());
        let (kind, update) = match edit {
            AgentEdit::Rename(name) if name != agent.name => (
                AuditKind::AgentRenamed,
                set("UPDATE agents SET name = $2 WHERE id = $1").bind(name),
            ),
            AgentEdit::Pin(node) if node != agent.node_id => {
                agent.node_id = node;
                let update = set("UPDATE agents SET node_id = $2 WHERE id = $1");
                (AuditKind::AgentPinned, update.bind(text(node)))
            }
            AgentEdit::Configure(options) if options != agent.browser => {
                let update =
                    set("UPDATE agents SET browser = $2, configured_at = $3 WHERE id = $1");
                (AuditKind::AgentConfigured, update.bind(json!(options).to_string()).bind(now))
            }
            AgentEdit::Screen(screen) if screen != agent.screen => {
                self.set_screen(ledger, agent.node_id, screen).await?;
                return Ok(None);
            }
            AgentEdit::Pause(paused) if paused != agent.paused => {
                let kind = if paused { AuditKind::AgentPaused } else { AuditKind::AgentResumed };
                let update =
                    set("UPDATE agents SET paused_at = $2, configured_at = $3 WHERE id = $1");
                (kind, update.bind(paused.then_some(now)).bind(now))
            }
            AgentEdit::Archive if agent.archived_at.is_none() => {
                self.set_tokens(ledger, None).await?;
                let cancel = set("UPDATE runs SET state = 'cancelled', finished_at = $2
                                  WHERE agent_id = $1 AND finished_at IS NULL");
                cancel.bind(now).execute(ledger.connection()).await?;
                let update = set("UPDATE agents SET archived_at = $2 WHERE id = $1");
                (AuditKind::AgentArchived, update.bind(now))
            }
            AgentEdit::Restore if agent.archived_at.is_some() => (
                AuditKind::AgentRestored,
                set("UPDATE agents SET archived_at = NULL WHERE id = $1"),
            ),
            AgentEdit::ReplaceTokens(tokens) => {
                self.set_tokens(ledger, Some(tokens)).await?;
                return Ok(Some(AuditKind::AgentTokensReplaced));
            }
            _ => return Ok(None),
        };
        update.execute(ledger.connection()).await?;
        Ok(Some(kind))
    }
}

impl Store {
    pub async fn add_agent(
        &self,
        org: OrgId,
        node: NodeId,
        name: &str,
        now: Timestamp,
    ) -> Result<AgentId> {
        insert_agent(&mut *self.writer.acquire().await?, org, node, name, now).await
    }

    pub async fn create_agent(
        &self,
        act: &AgentAct,
        name: &str,
        node: Option<NodeId>,
        options: &BrowserOptions,
        screen: ScreenKind,
        tokens: AgentTokens,
    ) -> Result<Result<(), AgentRefusal>> {
        let mut ledger = self.ledger(act.org).await?;
        if act.is_full(&mut ledger).await? {
            return Ok(Err(AgentRefusal::Full));
        }
        insert(ledger.connection(), (act.org, act.agent), node, name, options, act.at).await?;
        act.set_tokens(&mut ledger, Some(tokens)).await?;
        ledger.append(act.entry(AuditKind::AgentCreated, node)).await?;
        if screen != ScreenKind::Browser {
            act.set_screen(&mut ledger, node, screen).await?;
        }
        ledger.commit().await.map(Ok)
    }

    /// Makes all of the edits, or none. An archived agent can only be restored.
    pub async fn edit_agent(
        &self,
        act: &AgentAct,
        edits: Vec<AgentEdit>,
    ) -> Result<Result<(), AgentRefusal>> {
        let mut ledger = self.ledger(act.org).await?;
        let Some(mut agent) = select(ledger.connection(), act.org, act.agent).await? else {
            return Ok(Err(AgentRefusal::Unknown));
        };
        for edit in edits {
            if agent.archived_at.is_some() && !matches!(edit, AgentEdit::Archive) {
                if !matches!(edit, AgentEdit::Restore) {
                    return Ok(Err(AgentRefusal::Archived));
                } else if act.is_full(&mut ledger).await? {
                    return Ok(Err(AgentRefusal::Full));
                }
            }
            if let Some(kind) = act.apply(&mut ledger, &mut agent, edit).await? {
                ledger.append(act.entry(kind, agent.node_id)).await?;
            }
        }
        ledger.commit().await.map(Ok)
    }

    /// `None` for an archived agent too. What only a desk knows is left at its default.
    pub async fn agent(&self, org: OrgId, id: AgentId) -> Result<Option<Agent>> {
        Ok(self.any_agent(org, id).await?.filter(|agent| agent.archived_at.is_none()))
    }

    /// Whether it is archived or not.
    pub async fn any_agent(&self, org: OrgId, id: AgentId) -> Result<Option<Agent>> {
        let found = select(&mut *self.reader.acquire().await?, org, id).await?;
        let Some(agent) = found else { return Ok(None) };
        Ok(Some(Agent { brief: self.brief(org, id).await?, ..agent }))
    }

    pub async fn agents(&self, org: OrgId, paging: Paging<AgentId>) -> Result<List<Agent>> {
        self.list_agents(org, false, paging).await
    }

    /// Either the archived agents, or the others.
    pub async fn list_agents(
        &self,
        org: OrgId,
        archived: bool,
        paging: Paging<AgentId>,
    ) -> Result<List<Agent>> {
        let select = query(
            "SELECT * FROM agents
             WHERE organization_id = $1 AND id < $2 AND (archived_at IS NOT NULL) = ($4 > 0)
             ORDER BY id DESC LIMIT $3",
        );
        let select = select.bind(org.to_string()).bind(paging.before_id()).bind(paging.fetch());
        let mut agents = Vec::new();
        for row in select.bind(i64::from(archived)).fetch_all(&self.reader).await? {
            let agent = agent(&row)?;
            agents.push(Agent { brief: self.brief(org, agent.id).await?, ..agent });
        }
        Ok(paging.list(agents, |agent| agent.id))
    }

    /// The kind of screen that the agent has on that node.
    pub async fn screen_on(&self, agent: AgentId, node: NodeId) -> Result<ScreenKind> {
        let select = query("SELECT screen, node_id FROM agents WHERE id = $1");
        let row = select.bind(agent.to_string()).fetch_optional(&self.reader).await?;
        let Some(row) = row else { return Ok(ScreenKind::Browser) };
        Ok(row.parse::<ScreenKind>("screen")?.on(node, row.maybe("node_id")?))
    }

    /// Whether nodes must be told about it.
    pub async fn is_configured(&self, agent: AgentId) -> Result<bool> {
        let select = query("SELECT id FROM agents WHERE id = $1 AND configured_at IS NOT NULL");
        Ok(select.bind(agent.to_string()).fetch_optional(&self.reader).await?.is_some())
    }

    /// The agents that a node must be told about, or just one of them. Any agent of its
    /// organization can be watched on it, not only those that are pinned there.
    pub async fn configured_agents(
        &self,
        node: NodeId,
        only: Option<AgentId>,
    ) -> Result<Vec<Agent>> {
        let select = query(
            "SELECT a.* FROM agents a JOIN nodes n ON n.organization_id = a.organization_id
             WHERE n.id = $1 AND a.id = COALESCE($2, a.id)
                 AND a.configured_at IS NOT NULL AND a.archived_at IS NULL",
        );
        let rows = select.bind(node.to_string()).bind(text(only)).fetch_all(&self.reader).await?;
        rows.iter().map(agent).collect()
    }
}

pub(super) async fn insert_agent(
    connection: &mut AnyConnection,
    org: OrgId,
    node: NodeId,
    name: &str,
    now: Timestamp,
) -> Result<AgentId> {
    let id = AgentId::generate();
    insert(connection, (org, id), Some(node), name, &BrowserOptions::default(), now).await?;
    Ok(id)
}

async fn insert(
    connection: &mut AnyConnection,
    (org, id): (OrgId, AgentId),
    node: Option<NodeId>,
    name: &str,
    options: &BrowserOptions,
    now: Timestamp,
) -> Result<()> {
    query(
        "INSERT INTO agents (id, organization_id, node_id, name, browser, configured_at, created_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7)",
    )
    .bind(id.to_string())
    .bind(org.to_string())
    .bind(text(node))
    .bind(name.to_owned())
    .bind(json!(options).to_string())
    .bind((*options != BrowserOptions::default()).then_some(now.as_millisecond()))
    .bind(now.as_millisecond())
    .execute(connection)
    .await?;
    Ok(())
}

async fn select(connection: &mut AnyConnection, org: OrgId, id: AgentId) -> Result<Option<Agent>> {
    let select = query("SELECT * FROM agents WHERE organization_id = $1 AND id = $2");
    let row = select.bind(org.to_string()).bind(id.to_string()).fetch_optional(connection).await?;
    row.as_ref().map(agent).transpose()
}

fn agent(row: &AnyRow) -> Result<Agent> {
    let browser = serde_json::from_value(row.parse("browser")?);
    Ok(Agent {
        id: row.parse("id")?,
        name: row.parse("name")?,
        node_id: row.maybe("node_id")?,
        brief: None,
        state: AgentState::default(),
        paused: row.maybe_time("paused_at")?.is_some(),
        archived_at: row.maybe_time("archived_at")?,
        browser: browser.map_err(|error| sqlx::Error::Decode(error.into()))?,
        screen: row.parse("screen")?,
        browser_state: BrowserState::default(),
        ask: None,
        watchers: Vec::new(),
        controller: None,
    })
}
