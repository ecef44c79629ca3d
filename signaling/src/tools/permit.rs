//! What an agent may use. The same rule lists a tool and lets it be called.

use deskside_protocol::profile::Isolation;
use deskside_protocol::tools::{AccessLevel, Part, Tool, VaultWithheld, catalog};
use deskside_protocol::{AgentId, OrgId};

use crate::app::App;
use crate::http::{ApiError, ApiResult};
use crate::storage::Permits;

pub async fn read(app: &App, org: OrgId, agent: AgentId) -> ApiResult<Permits> {
    app.store.permits(org, agent).await?.ok_or_else(|| ApiError::not_found("agent"))
}

impl Permits {
    pub(crate) fn offered(&self) -> impl Iterator<Item = &'static Tool> {
        catalog().filter(|tool| self.allow(tool).is_ok())
    }

    /// The error says who can change that.
    pub(crate) fn allow(&self, tool: &Tool) -> Result<(), String> {
        let name = tool.name;
        if tool.needs_display() && !self.screen.is_display() {
            return Err(format!(
                "{name} works a desktop, and this agent's screen is a browser. An admin can give \
                 it one on the agent's page."
            ));
        }
        self.allow_parts(tool.level, tool.parts)?;
        match self.vault_withheld().filter(|_| name.starts_with(VAULT_PREFIX)) {
            None => Ok(()),
            Some(VaultWithheld::RawCdp) => Err(format!(
                "{name} is withheld from an agent with raw CDP, which could read a saved value \
                 back. An admin can turn that off on the agent's page."
            )),
            Some(VaultWithheld::Desktop) => Err(format!(
                "{name} is withheld from an agent that works a desktop, where it could read a \
                 saved value back. An admin can lower the agent's access on its page."
            )),
            Some(VaultWithheld::NoSandbox) => Err(format!(
                "{name} is withheld from an agent with a shell on a computer that has no \
                 sandbox. An admin can lower the agent's access on its page."
            )),
        }
    }

    pub(crate) fn allow_parts(&self, level: AccessLevel, parts: &[Part]) -> Result<(), String> {
        if self.access < level {
            return Err(format!(
                "That takes the access level `{level}`, and this agent has `{}`. An admin can \
                 raise it on the agent's page.",
                self.access
            ));
        }
        match parts.iter().find(|part| !self.switches.is_on(**part)) {
            Some(part) => Err(format!(
                "This computer's owner has turned off the {part} for agents. Ask them to turn it on."
            )),
            None => Ok(()),
        }
    }

    pub(crate) fn allow_cdp(&self) -> Result<(), String> {
        if !self.raw_cdp {
            return Err("Raw CDP is turned off for this agent. Use its MCP address.".into());
        }
        self.allow_parts(AccessLevel::None, &[Part::Browser])
    }

    pub(crate) fn vault_withheld(&self) -> Option<VaultWithheld> {
        let isolation = self.capabilities.as_ref().map(|it| it.isolation);
        let has_shell = self.allow_parts(AccessLevel::Terminal, &[Part::Terminal]).is_ok();
        if self.raw_cdp {
            Some(VaultWithheld::RawCdp)
        } else if has_shell && self.screen.is_display() {
            Some(VaultWithheld::Desktop)
        } else if has_shell && isolation.is_none_or(|it| it == Isolation::None) {
            Some(VaultWithheld::NoSandbox)
        } else {
            None
        }
    }
}

const VAULT_PREFIX: &str = "vault_";
