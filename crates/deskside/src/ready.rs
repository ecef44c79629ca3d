//! What `up` prints once it is ready: a banner for people, or one line of JSON for programs.

use std::path::{Path, PathBuf};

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
}

#[derive(Serialize)]
pub struct Node {
    pub id: NodeId,
}

impl Ready {
    /// `no_browser` is why there is no browser to run, if there is none.
    pub fn banner(&self, tokens: &Path, no_browser: Option<&str>) -> String {
        let Self {
            url,
            login_url,
            agent: Agent { name, watch_url, cdp_url, mcp_url, files, .. },
            ..
        } = self;
        let (version, files, tokens) =
            (env!("CARGO_PKG_VERSION"), files.display(), tokens.display());
        let warning = no_browser
            .map(|cause| format!("  There is nothing to watch yet: {cause}\n\n"))
            .unwrap_or_default();
        format!(
            "
  Deskside {version} is running at {url}

  1. Sign in (this link works once):
     {login_url}

  2. Watch {name}'s browser:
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
