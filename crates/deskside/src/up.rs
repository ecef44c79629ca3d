//! `deskside up`: a server and one node in one process, joined over loopback like any other pair.

use std::time::Duration;

use anyhow::{Context, Result};
use deskside_protocol::agents::ScreenKind;
use deskside_protocol::{AgentId, NodeId};
use deskside_signaling::{Credentials, Names, Server};
use prometheus::Registry;
use serde::Deserialize;
use tokio::time::timeout;

use crate::background::{Launch, hand_over};
use crate::data::DataFolder;
use crate::ready::{self, Ready};
use crate::running::Parts;
use crate::settings::Settings;
use crate::{node, serve};

const LINK_WITHIN: Duration = Duration::from_secs(30);

#[tokio::main]
pub async fn run(mut settings: Settings, json: bool, launch: Launch) -> Result<()> {
    // Whoever names one of these at this start is the machine's owner, and so consents.
    settings.own_screen |= settings.screen == Some(ScreenKind::Machine);
    settings.browser.own |= settings.screen == Some(ScreenKind::OwnBrowser);
    let mut parts = Parts::new()?;
    let data = crate::stores::hold_folder(&settings)?;
    let registry = Registry::new();

    let server = Server::bind(serve::config(&settings, &data), &registry).await?;
    let _address = crate::remote::announce(data.path(), server.loopback_url().as_str())?;
    let credentials = bootstrap(&server, &settings, &data).await?;
    let screen = server.settle_screen(settings.screen).await?;
    let is_shared = if screen.is_display() { settings.own_screen } else { settings.browser.own };
    let node = deskside_node::Config {
        attend: true,
        // The node learns of any other screen only once it has linked.
        warm: Vec::from_iter((screen == ScreenKind::Browser).then_some(credentials.agent_id)),
        ..node::config(settings, &data, server.loopback_url(), credentials.node_token.clone())
    };

    let obstacle = obstacle(&node, screen, is_shared);
    let ready = describe(&server, &node, &credentials, screen).await?;
    let announcement = if json {
        obstacle.inspect(|why| tracing::warn!("{why}"));
        serde_json::to_string(&ready)?
    } else {
        ready.banner(&data.tokens_path(), obstacle.as_deref())
    };
    let linked = server.node_linked(credentials.node_id);
    parts.start(|stop| async move { Ok(server.run(stop).await?) });
    parts.start(|stop| async move { Ok(deskside_node::run(node, &registry, stop).await?) });
    let ready = async {
        let linked = timeout(LINK_WITHIN, linked).await;
        linked.context("the node did not reach the server: the log above says why")?;
        Ok(hand_over(launch, announcement))
    };
    parts.run(ready).await
}

/// Why the agent's screen cannot run here, as far as is known before it is tried.
fn obstacle(node: &deskside_node::Config, screen: ScreenKind, is_shared: bool) -> Option<String> {
    let no_browser = || deskside_node::find_browser(&node.browser).err().map(|why| why.to_string());
    match screen {
        ScreenKind::Browser => no_browser(),
        ScreenKind::Desktop => deskside_node::desktop_lacks(&node.sandbox).or_else(no_browser),
        ScreenKind::Machine | ScreenKind::OwnBrowser => (!is_shared).then(|| {
            format!(
                "the agent's screen is `{screen}`, which this start does not share. \
                 Start with --screen {screen}, or with --screen browser"
            )
        }),
    }
}

/// The tokens file, as `up` or `serve` left it.
#[derive(Deserialize)]
#[serde(untagged)]
enum Kept {
    All(Credentials),
    Owner { owner_token: String },
}

impl From<Kept> for Credentials {
    fn from(kept: Kept) -> Self {
        match kept {
            Kept::All(credentials) => credentials,
            // What stands for nothing is replaced.
            Kept::Owner { owner_token } => Self {
                owner_token,
                agent_id: AgentId::generate(),
                node_id: NodeId::generate(),
                agent_token: String::new(),
                cdp_token: String::new(),
                node_token: String::new(),
            },
        }
    }
}

/// Makes the owner, the agent and the node on first start, and keeps their tokens.
async fn bootstrap(server: &Server, settings: &Settings, data: &DataFolder) -> Result<Credentials> {
    let names = Names {
        owner: settings.owner_name.clone(),
        agent: settings.agent_name.clone(),
        node: settings.node_name(),
    };
    let kept = data.read_tokens::<Kept>()?.map(Credentials::from);
    let credentials = server.bootstrap(&names, kept.clone()).await?;
    if kept.as_ref() != Some(&credentials) {
        data.write_tokens(&credentials)?;
    }
    Ok(credentials)
}

async fn describe(
    server: &Server,
    node: &deskside_node::Config,
    credentials: &Credentials,
    screen: ScreenKind,
) -> Result<Ready> {
    let id = credentials.agent_id;
    Ok(Ready {
        url: server.url(),
        login_url: server.login_url().await?,
        token: credentials.owner_token.clone(),
        agent: ready::Agent {
            id,
            name: server.agent_name(id).await?,
            token: credentials.agent_token.clone(),
            watch_url: server.watch_url(id),
            cdp_url: server.cdp_url(credentials),
            mcp_url: server.mcp_url(id),
            files: node.file_root(id),
            screen,
        },
        node: ready::Node { id: credentials.node_id },
    })
}
