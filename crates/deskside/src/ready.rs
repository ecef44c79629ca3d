//! What `up` prints once it is ready: a banner for people, or one line of JSON for programs.

use std::path::{Path, PathBuf};

use deskside_protocol::agents::ScreenKind;
use deskside_protocol::{AgentId, NodeId};
use serde::Serialize;

#[derive(Serialize)]
pub struct Ready {
    pub url: String,
    pub login_url: String,
    pub token: String,
    pub agent: Agent,
    pub node: Node,
}

#[derive(Serialize)]
pub struct Agent {
    pub id: AgentId,
    pub name: String,
    pub token: String,
    pub watch_url: String,
    pub cdp_url: String,
    pub mcp_url: String,
    pub files: PathBuf,
    pub screen: ScreenKind,
}

#[derive(Serialize)]
pub struct Node {
    pub id: NodeId,
}

impl Ready {
    /// `obstacle` is why the agent's screen cannot run, if it cannot.
    pub fn banner(&self, tokens: &Path, obstacle: Option<&str>) -> String {
        let Self {
            url,
            login_url,
            agent: Agent { name, watch_url, cdp_url, mcp_url, files, screen, .. },
            ..
        } = self;
        let (version, files, tokens) =
            (env!("CARGO_PKG_VERSION"), files.display(), tokens.display());
        let watched = match screen {
            ScreenKind::Browser => "'s browser",
            ScreenKind::Desktop => "'s desktop",
            ScreenKind::Machine => " on this machine's screen",
            ScreenKind::OwnBrowser => "'s tabs in your browser",
        };
        let warning = obstacle
            .map(|cause| format!("  There is nothing to watch yet: {cause}\n\n"))
            .unwrap_or_default();
        format!(
            "
  Deskside {version} is running at {url}

  1. Sign in (this link works once):
     {login_url}

  2. Watch {name}{watched}:
     {watch_url}

  3. Drive it with Playwright's connectOverCDP or Puppeteer's connect:
     {cdp_url}

     Or give an MCP client this address, with the agent's token:
     {mcp_url}

  Its uploads and downloads: {files}
  API tokens:                {tokens}

{warning}  Press Ctrl+C to stop.
"
        )
    }
}
