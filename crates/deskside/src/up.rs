//! `deskside up`: a server and one node in one process, joined over loopback like any other pair.

use std::io::Write;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use deskside_signaling::{Credentials, Names, Server};
use prometheus::Registry;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::assets::ASSETS;
use crate::data::DataFolder;
use crate::ready::{self, Ready};
use crate::settings::Settings;
use crate::signals::StopSignals;

const LINK_WITHIN: Duration = Duration::from_secs(30);
const STOP_WITHIN: Duration = Duration::from_secs(15);

#[tokio::main]
pub async fn run(settings: Settings, json: bool) -> Result<()> {
    let mut signals = StopSignals::catch()?;
    let data = DataFolder::open(&settings.data_folder()?)?;
    let registry = Registry::new();

    let server = Server::bind(server_config(&settings, &data), &registry).await?;
    let credentials = bootstrap(&server, &settings, &data).await?;
    let node = node_config(settings, &server, &credentials, &data);

    let no_browser = deskside_node::find_browser(&node.browser).err().map(|why| why.to_string());
    let ready = describe(&server, &node, &credentials).await?;
    let announcement = if json {
        no_browser.inspect(|why| tracing::warn!("{why}"));
        serde_json::to_string(&ready)?
    } else {
        ready.banner(&data.tokens_path(), no_browser.as_deref())
    };
    let linked = server.node_linked(credentials.node_id);
    let announce = async {
        if timeout(LINK_WITHIN, linked).await.is_err() {
            return anyhow!("the node did not reach the server: the log above says why");
        }
        // Nobody may be reading, and that is no reason to stop.
        let _ = writeln!(std::io::stdout(), "{announcement}");
        std::future::pending().await
    };

    let stop = CancellationToken::new();
    let mut parts = JoinSet::<Result<()>>::new();
    let (stop_server, stop_node) = (stop.clone(), stop.clone());
    parts.spawn(async move { Ok(server.run(stop_server).await?) });
    parts.spawn(async move { Ok(deskside_node::run(node, &registry, stop_node).await?) });

    let outcome = tokio::select! {
        () = signals.next() => Ok(()),
        error = announce => Err(error),
        Some(ended) = parts.join_next() => ended.unwrap_or_else(|panic| Err(panic.into())),
    };
    tracing::info!("stopping");
    stop.cancel();
    outcome.and(wind_down(parts, signals).await)
}

/// Waits for sessions to close and for the browser to save its profile.
async fn wind_down(mut parts: JoinSet<Result<()>>, mut signals: StopSignals) -> Result<()> {
    let all_stopped = async {
        let mut outcome = Ok(());
        while let Some(ended) = parts.join_next().await {
            outcome = outcome.and(ended.unwrap_or_else(|panic| Err(panic.into())));
        }
        outcome
    };
    // Ctrl+C under `make` or a service manager can arrive twice at once; only a later one insists.
    let insisted = async {
        let _ = timeout(Duration::from_secs(1), async {
            loop {
                signals.next().await;
            }
        })
        .await;
        signals.next().await;
    };
    tokio::select! {
        stopped = timeout(STOP_WITHIN, all_stopped) => match stopped {
            Ok(outcome) => outcome,
            Err(_) => bail!("gave up waiting for a clean stop after {STOP_WITHIN:?}"),
        },
        () = insisted => bail!("stopped at once, on a second signal"),
    }
}

fn server_config(settings: &Settings, data: &DataFolder) -> deskside_signaling::Config {
    deskside_signaling::Config {
        data_dir: data.path().to_owned(),
        listen: settings.listen,
        media_listen: settings.media_listen.unwrap_or(settings.listen),
        public_addresses: settings.public_addresses.clone(),
        public_url: settings.public_url.clone(),
        cors_origins: settings.cors_origins.clone(),
        turn: settings.turn.clone(),
        brand: settings.brand.clone(),
        limits: settings.limits,
        assets: ASSETS,
    }
}

/// Makes the owner, the agent and the node on first start, and keeps their tokens.
async fn bootstrap(server: &Server, settings: &Settings, data: &DataFolder) -> Result<Credentials> {
    let names = Names {
        owner: settings.owner_name.clone(),
        agent: settings.agent_name.clone(),
        node: settings.node_name(),
    };
    let kept: Option<Credentials> = data.read_tokens()?;
    let credentials = server.bootstrap(&names, kept.clone()).await?;
    if kept.as_ref() != Some(&credentials) {
        data.write_tokens(&credentials)?;
    }
    Ok(credentials)
}

fn node_config(
    settings: Settings,
    server: &Server,
    credentials: &Credentials,
    data: &DataFolder,
) -> deskside_node::Config {
    deskside_node::Config {
        server: server.loopback_url(),
        token: credentials.node_token.clone(),
        data_dir: data.path().to_owned(),
        warm: vec![credentials.agent_id],
        browser: settings.browser,
        openh264: settings.openh264_library,
        limits: settings.limits,
        while_paused: settings.while_paused,
    }
}

async fn describe(
    server: &Server,
    node: &deskside_node::Config,
    credentials: &Credentials,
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
            files: node.file_root(id),
        },
        node: ready::Node { id: credentials.node_id },
    })
}
