//! What the binary tells a node.

use std::path::PathBuf;

use deskside_protocol::agents::BrowserOptions;
use deskside_protocol::{AgentId, Limits, WhilePaused};
use url::Url;

#[derive(Clone)]
pub struct Config {
    /// The server's `http` or `https` address.
    pub server: Url,
    pub token: String,
    /// Whether people may watch and take over.
    pub attend: bool,
    /// Whether it is one of a cluster's workers, which are never watched.
    pub cluster: bool,
    /// Each agent's profile and file root go in `agents/<id>` under this.
    pub data_dir: PathBuf,
    /// Agents whose browsers start with the node instead of on first use.
    pub warm: Vec<AgentId>,
    pub browser: BrowserConfig,
    /// The terminal's shell: a path, a name on `PATH`, or `off`.
    pub shell: Option<PathBuf>,
    pub sandbox: crate::Sandbox,
    pub desktops: crate::Desktops,
    pub own_screen: crate::OwnScreen,
    /// Cisco's OpenH264 library, to use in place of the one built in.
    pub openh264: Option<PathBuf>,
    pub limits: Limits,
    pub while_paused: WhilePaused,
}

#[derive(Debug, Clone, Default)]
pub struct BrowserConfig {
    /// A path, or a name on `PATH`. Without it the usual names and places are tried.
    pub program: Option<PathBuf>,
    /// As Chromium's `--proxy-server` takes it.
    pub proxy: Option<String>,
    /// A language tag, such as `de-DE`.
    pub locale: Option<String>,
    /// An IANA name, such as `Europe/Berlin`.
    pub time_zone: Option<String>,
    pub args: Vec<String>,
    /// Whether agents may be given tabs in the browser of the person at this machine.
    pub own: bool,
    /// That browser's user data folder. Without it Chrome's, Edge's and Chromium's are tried.
    pub own_data: Option<PathBuf>,
}

impl Config {
    /// The one folder that an agent's browser may upload from, download to and open files in.
    pub fn file_root(&self, agent: AgentId) -> PathBuf {
        self.agent_dir(agent).join("files")
    }

    /// These settings, with an agent's own options laid over them.
    pub(crate) fn with_options(&self, options: &BrowserOptions) -> Self {
        let (mut config, options) = (self.clone(), options.clone());
        let Self { browser, limits, .. } = &mut config;
        browser.proxy = options.proxy.or(browser.proxy.take());
        browser.locale = options.locale.or(browser.locale.take());
        browser.time_zone = options.time_zone.or(browser.time_zone.take());
        limits.window_width = options.width.unwrap_or(limits.window_width);
        limits.window_height = options.height.unwrap_or(limits.window_height);
        config
    }

    pub(crate) fn profile_dir(&self, agent: AgentId) -> PathBuf {
        self.agent_dir(agent).join("profile")
    }

    pub(crate) fn agent_dir(&self, agent: AgentId) -> PathBuf {
        self.data_dir.join("agents").join(agent.to_string())
    }
}
