//! What each agent may use of its computer.

use deskside_protocol::agents::ScreenKind;
use deskside_protocol::fleet::{Capabilities, NodeState};
use deskside_protocol::tools::{AccessLevel, AgentToolsChange, Destructive};
use deskside_protocol::tools::{Switches, SwitchesChange};
use deskside_protocol::{AgentId, AuditKind, NodeId, OrgId};
use serde_json::{Value, json};
use sqlx::any::AnyRow;
use sqlx::{Row, query};

use super::row::{Columns, text};
use super::{AgentAct, AuditEntry, FleetAct, Result, Store};

/// All that decides an agent's call, but for the stop switch and a take-over.
#[derive(Debug, Clone)]
pub struct Permits {
    pub access: AccessLevel,
    pub raw_cdp: bool,
    pub needs_approval: Vec<Destructive>,
    pub paused: bool,
    pub screen: ScreenKind,
    pub node: Option<NodeId>,
    pub node_state: NodeState,
    /// All on, for an agent with no node.
    pub switches: Switches,
    /// As its node last reported them.
    pub capabilities: Option<Capabilities>,
}

impl Store {
    /// `None` if there is no such agent, or it is archived.
    pub async fn permits(&self, org: OrgId, agent: AgentId) -> Result<Option<Permits>> {
        let select = query(
            "SELECT a.access, a.raw_cdp, a.needs_approval, a.paused_at, a.node_id, a.screen,
                n.state, n.capabilities, n.browser_on, n.files_on, n.terminal_on
             FROM agents a LEFT JOIN nodes n ON n.id = a.node_id
             WHERE a.organization_id = $1 AND a.id = $2 AND a.archived_at IS NULL",
        );
        let select = select.bind(org.to_string()).bind(agent.to_string());
        let Some(row) = select.fetch_optional(&self.reader).await? else { return Ok(None) };
        let classes: Vec<String> =
            serde_json::from_str(&row.parse::<String>("needs_approval")?).unwrap_or_default();
        Ok(Some(Permits {
            access: row.maybe("access")?.unwrap_or(AccessLevel::Terminal),
            raw_cdp: row.try_get::<i64, _>("raw_cdp")? != 0,
            needs_approval: classes.iter().filter_map(|class| class.parse().ok()).collect(),
            paused: row.maybe_time("paused_at")?.is_some(),
            screen: row.maybe("screen")?.unwrap_or_default(),
            node: row.maybe("node_id")?,
            node_state: row.maybe("state")?.unwrap_or(NodeState::Active),
            switches: switches(&row)?,
            capabilities: (row.maybe::<String>("capabilities")?)
                .and_then(|json| serde_json::from_str(&json).ok()),
        }))
    }

    pub async fn change_agent_tools(
        &self,
        act: &AgentAct,
        change: &AgentToolsChange,
    ) -> Result<()> {
        let mut ledger = self.ledger(act.org).await?;
        query(
            "UPDATE agents SET access = COALESCE($3, access), raw_cdp = COALESCE($4, raw_cdp),
                needs_approval = COALESCE($5, needs_approval)
             WHERE organization_id = $1 AND id = $2",
        )
        .bind(act.org.to_string())
        .bind(act.agent.to_string())
        .bind(text(change.access))
        .bind(change.raw_cdp.map(i64::from))
        .bind(change.needs_approval.as_ref().map(|classes| json!(classes).to_string()))
        .execute(ledger.connection())
        .await?;
        let entry = act.entry(AuditKind::AgentToolsChanged, None);
        ledger.append(AuditEntry { detail: Some(given(json!(change))), ..entry }).await?;
        ledger.commit().await
    }

    pub async fn switches(&self, node: NodeId) -> Result<Switches> {
        let select = query("SELECT * FROM nodes WHERE id = $1").bind(node.to_string());
        switches(&select.fetch_one(&self.reader).await?)
    }

    pub async fn change_switches(
        &self,
        act: &FleetAct,
        node: NodeId,
        change: &SwitchesChange,
    ) -> Result<()> {
        let mut ledger = self.ledger(act.org).await?;
        query(
            "UPDATE nodes SET browser_on = COALESCE($3, browser_on),
                files_on = COALESCE($4, files_on), terminal_on = COALESCE($5, terminal_on)
             WHERE organization_id = $1 AND id = $2",
        )
        .bind(act.org.to_string())
        .bind(node.to_string())
        .bind(change.browser.map(i64::from))
        .bind(change.files.map(i64::from))
        .bind(change.terminal.map(i64::from))
        .execute(ledger.connection())
        .await?;
        let entry = act.entry(AuditKind::NodeChanged, Some(node));
        ledger.append(AuditEntry { detail: Some(given(json!(change))), ..entry }).await?;
        ledger.commit().await
    }
}

fn switches(row: &AnyRow) -> Result<Switches> {
    let is_on = |column| row.try_get::<Option<i64>, _>(column).map(|on| on != Some(0));
    Ok(Switches {
        browser: is_on("browser_on")?,
        files: is_on("files_on")?,
        terminal: is_on("terminal_on")?,
    })
}

/// What a change sets, as an audit row's subject.
fn given(change: Value) -> Value {
    let fields = change.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    let said =
        fields.map(|(name, value)| format!("{name}: {}", value.to_string().replace('"', "")));
    json!({ "subject": said.collect::<Vec<_>>().join(", ") })
}
