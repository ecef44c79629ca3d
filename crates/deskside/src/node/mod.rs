//! `deskside node`: this machine as a node of a server that runs elsewhere.

mod enrol;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use deskside_protocol::NodeId;
use prometheus::Registry;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::data::DataFolder;
use crate::running::Parts;
use crate::settings::Settings;

#[derive(Subcommand)]
pub enum Command {
    /// Join a server, with a one-time code from its Settings page
    Enrol {
        /// The server's address, such as https://desk.example.com
        #[arg(value_parser = enrol::parse_address)]
        url: Url,
        /// The code, in capitals or not
        code: String,
        /// Give up the credential that this folder already holds
        #[arg(long)]
        replace: bool,
        /// Print one line of JSON instead of text
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        place: Place,
    },
    /// Run agents' browsers for the server that this machine has joined
    Start {
        /// Let people watch and take over. Without it, agents work here unseen
        #[arg(long)]
        attend: bool,
        /// Run as a cluster's worker, which is listed but never watched
        #[arg(long, conflicts_with = "attend")]
        cluster: bool,
        /// Let agents be given this machine's own screen, mouse and keyboard
        #[arg(long)]
        own_screen: bool,
        /// Let agents be given tabs in your own Chrome or Edge
        #[arg(long)]
        own_browser: bool,
        #[command(flatten)]
        place: Place,
    },
}

#[derive(Args)]
pub struct Place {
    /// Folder for the node's credential, and for its agents' profiles and files
    #[arg(long, value_name = "DIR")]
    data: Option<String>,
    /// TOML file of settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

/// What enrolment leaves in the data folder.
#[derive(Serialize, Deserialize)]
struct Membership {
    server: String,
    node_id: NodeId,
    token: String,
}

pub fn run(command: Command) -> Result<ExitCode, Vec<String>> {
    let (Command::Enrol { place, .. } | Command::Start { place, .. }) = &command;
    let mut settings = crate::configure(place.config.clone(), [("data", place.data.clone())])?;
    settings.own_screen |= matches!(command, Command::Start { own_screen: true, .. });
    settings.browser.own |= matches!(command, Command::Start { own_browser: true, .. });
    Ok(crate::to_exit_code(settings, |settings| match command {
        Command::Enrol { url, code, replace, json, place } => {
            enrol::run(&settings, &url, code, replace).map(|enrolled| {
                enrol::report(&enrolled, &url, &place, json);
            })
        }
        Command::Start { attend, cluster, .. } => start(settings, attend, cluster),
    }))
}

#[tokio::main]
async fn start(settings: Settings, attend: bool, cluster: bool) -> Result<()> {
    let mut parts = Parts::new()?;
    let data = DataFolder::open_for_node(&settings.node_folder()?)?;
    let Membership { server, token, .. } = data.read_tokens()?.with_context(|| {
        format!(
            "{} holds no node's credential. Get a code under Settings, Computers, and run \
             `deskside node enrol URL CODE` first, with the same --data",
            data.path().display()
        )
    })?;
    let url = enrol::parse_address(&server)
        .map_err(|why| anyhow::anyhow!("the server in {} {why}", data.tokens_path().display()))?;
    let node = deskside_node::Config { attend, cluster, ..config(settings, &data, url, token) };
    if let Err(why) = deskside_node::find_browser(&node.browser) {
        tracing::warn!("{why}");
    }
    let viewing = match (attend, cluster) {
        (true, _) => "Live view is on.",
        (_, true) => "It is a cluster node, so nobody can watch it.",
        _ => "Live view is off: add --attend to let people watch.",
    };
    let announcement = format!("This node works for {server}. {viewing} Press Ctrl+C to stop.");
    parts.start(|stop| async move { Ok(deskside_node::run(node, &Registry::new(), stop).await?) });
    parts.run(async { Ok(announcement) }).await
}

/// An unattended node, with no browser started ahead of use.
pub fn config(
    settings: Settings,
    data: &DataFolder,
    server: Url,
    token: String,
) -> deskside_node::Config {
    deskside_node::Config {
        server,
        token,
        attend: false,
        cluster: false,
        data_dir: data.path().to_owned(),
        warm: Vec::new(),
        sandbox: settings.sandbox(),
        browser: settings.browser,
        shell: settings.shell,
        desktops: deskside_node::Desktops::new(settings.desktop_apps),
        own_screen: deskside_node::OwnScreen::new(settings.own_screen, data.path()),
        openh264: settings.openh264_library,
        limits: settings.limits,
        while_paused: settings.while_paused,
    }
}
