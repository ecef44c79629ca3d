//! Settings. [`table`] names each one once; [`load`] fills them from a file, the environment and
//! flags, in that order.

mod file;
mod load;
mod parse;
#[cfg(test)]
mod reference;
mod table;
#[cfg(test)]
mod tests;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::Command;

use anyhow::Context;
use deskside_node::BrowserConfig;
use deskside_protocol::agents::ScreenKind;
use deskside_protocol::{Limits, WhilePaused};
use tracing::Level;
use url::Url;

pub use load::{Loaded, Sources, load};

#[derive(Debug, Clone)]
pub struct Settings {
    pub listen: SocketAddr,
    pub media_listen: Option<SocketAddr>,
    pub replica_listen: Option<SocketAddr>,
    pub public_addresses: Vec<IpAddr>,
    pub public_url: Option<Url>,
    pub cors_origins: Vec<String>,
    pub front: deskside_signaling::FrontConfig,
    pub turn: deskside_signaling::Turn,
    pub sign_in: deskside_signaling::SignInConfig,
    pub model: deskside_signaling::ModelConfig,
    pub database_url: Option<deskside_signaling::storage::DatabaseUrl>,
    pub s3: deskside_signaling::S3Config,
    pub vault_key: Option<deskside_signaling::VaultKey>,
    pub arming_seconds: u32,
    data: Option<PathBuf>,
    pub brand: String,
    pub owner_name: String,
    pub agent_name: String,
    pub screen: Option<ScreenKind>,
    node_name: Option<String>,
    pub browser: BrowserConfig,
    pub shell: Option<PathBuf>,
    pub desktop_apps: Vec<deskside_node::App>,
    pub own_screen: bool,
    sandbox: deskside_node::SandboxConfig,
    pub openh264_library: Option<PathBuf>,
    pub while_paused: WhilePaused,
    pub metrics_token: Option<deskside_signaling::MetricsToken>,
    pub log_level: Level,
    pub log_format: LogFormat,
    pub limits: Limits,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogFormat {
    Text,
    Json,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 7420).into(),
            media_listen: None,
            replica_listen: None,
            public_addresses: Vec::new(),
            public_url: None,
            cors_origins: vec!["*".into()],
            front: Default::default(),
            turn: Default::default(),
            sign_in: Default::default(),
            model: Default::default(),
            database_url: None,
            s3: Default::default(),
            vault_key: None,
            arming_seconds: 300,
            data: None,
            brand: "DESKSIDE".into(),
            owner_name: "Owner".into(),
            agent_name: "Agent".into(),
            screen: None,
            node_name: None,
            browser: BrowserConfig::default(),
            shell: None,
            desktop_apps: deskside_node::App::list(&["mousepad"]).unwrap_or_default(),
            own_screen: false,
            sandbox: Default::default(),
            openh264_library: None,
            while_paused: WhilePaused::Fail,
            metrics_token: None,
            log_level: Level::INFO,
            log_format: LogFormat::Text,
            limits: Limits::default(),
        }
    }
}

impl Settings {
    pub fn data_folder(&self) -> anyhow::Result<PathBuf> {
        self.data_or("deskside")
    }

    /// Its default is not the server's, so that one machine can run both.
    pub fn node_folder(&self) -> anyhow::Result<PathBuf> {
        self.data_or("deskside-node")
    }

    fn data_or(&self, name: &str) -> anyhow::Result<PathBuf> {
        self.data
            .clone()
            .or_else(|| Some(user_data_folder()?.join(name)))
            .context("this user has no home folder to keep data in: choose a folder with --data")
    }

    /// Finds this machine's sandbox, which also hides where any other Deskside keeps its data.
    pub fn sandbox(&self) -> deskside_node::Sandbox {
        let mut config = self.sandbox.clone();
        config.hidden.extend(self.data_folder().ok());
        config.hidden.extend(self.front.tls.key.clone());
        config.hidden.extend(user_data_folder().map(|folder| folder.join("deskside")));
        config.hidden.extend(user_data_folder().map(|folder| folder.join("deskside-node")));
        deskside_node::Sandbox::find(config)
    }

    /// Hides the file of settings from agents, and all of `/etc/deskside` if it is there:
    /// an editor that replaces the file would uncover it.
    fn hide_file(&mut self, file: PathBuf) {
        const FOLDER: &str = "/etc/deskside";
        self.sandbox.hidden.push(if file.starts_with(FOLDER) { FOLDER.into() } else { file });
    }

    pub fn node_name(&self) -> String {
        self.node_name.clone().or_else(host_name).unwrap_or_else(|| "This computer".into())
    }
}

fn user_data_folder() -> Option<PathBuf> {
    (deskside_node::platform::current().data_folder)()
}

fn host_name() -> Option<String> {
    let output = Command::new("hostname").output().ok()?;
    let name = String::from_utf8(output.stdout).ok()?;
    parse::name(&name.split('.').next()?.into())
}
