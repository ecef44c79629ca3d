//! The node: runs each agent's browser, publishes its picture, and serves its CDP endpoint.
//!
//! [`run`] keeps a `link` to the server and a `browser` for each agent. `cdp` shares a browser's
//! pipe between agents' clients and the `screen`, which follows the tab in use and captures it.
//! [`picture`] encodes what is captured, and [`publish`] sends it to the SFU. During a take-over,
//! `control` closes the agent's gate and `drive` applies the person's input. `record` makes
//! recordings, of pictures in which `mask` has hidden the secrets.

mod backoff;
mod browser;
mod cdp;
pub mod config;
mod container;
mod control;
mod desktop;
mod drive;
mod files;
mod launcher;
mod link;
mod mask;
mod metrics;
mod overload;
pub mod picture;
pub mod platform;
mod profile;
pub mod publish;
mod record;
pub mod sandbox;
mod screen;
mod terminal;
mod tools;

pub use browser::{NoBrowser, Trial, find as find_browser, try_browser};
pub use config::{BrowserConfig, Config};
pub use desktop::{App, Desktops, OwnScreen, lacks as desktop_lacks};
use prometheus::Registry;
pub use sandbox::{Sandbox, SandboxConfig};
pub use terminal::find_shell;
use tokio_util::sync::CancellationToken;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Publish(#[from] publish::Error),
    #[error("cannot register the node's metrics: {0}")]
    Metrics(#[from] prometheus::Error),
    #[error(
        "browser_args may not hold {0}: the node gives each agent a profile of its own and reaches \
         the browser through a pipe, so that there is no debug port. Remove it"
    )]
    ReservedArgument(&'static str),
    #[error(
        "the server does not accept this node's credential: it was revoked, or the computer was \
         removed. Get a code under Settings, Computers, and run `deskside node enrol` with --replace"
    )]
    Revoked,
}

/// Runs a node until `stop`, then closes its browsers.
pub async fn run(
    config: Config,
    registry: &Registry,
    stop: CancellationToken,
) -> Result<(), Error> {
    if let Some(argument) = browser::reserved_argument(&config.browser) {
        return Err(Error::ReservedArgument(argument));
    }
    if let Some(why) = config.sandbox.shortfall() {
        let isolation = config.sandbox.isolation();
        tracing::warn!(%isolation, "agents are not fully kept apart: {why}. See docs/isolation.md");
    }
    config.own_screen.reach().await;
    let metrics = metrics::Metrics::new(registry)?;
    let fence = control::Fence::new(metrics.clone());
    let publishing = publish::Context::new(&config, fence.clone(), registry)?;
    let config = std::sync::Arc::new(config);
    let (control, orders) = control::Control::new(fence, &config, metrics.clone());
    let mut browsers = browser::Browsers::new(config.clone(), metrics.clone());
    for agent in &config.warm {
        let _ = browsers.of(*agent);
    }
    let library = match &config.openh264 {
        Some(path) => picture::Library::load(path)
            .map_err(|reason| publish::Error::Library { path: path.clone(), reason })?,
        None => picture::Library::built_in(),
    };
    let terminals = publishing.terminals.clone();
    let mut recordings =
        record::Recordings::new(config.clone(), library, terminals, metrics.clone());
    let linked = link::keep(&config, &mut browsers, &mut recordings, &publishing, orders, &metrics);
    let linked = async {
        tokio::select! {
            error = linked => error,
            never = container::keep_time(&config) => match never {},
            never = config.own_screen.keep() => match never {},
            never = overload::pressure::follow(&config, &publishing.pressure, &metrics.pressure) => match never {},
        }
    };
    let (refused, _) = tokio::join!(stop.run_until_cancelled(linked), control.run());
    tokio::join!(recordings.close(), browsers.close());
    refused.map_or(Ok(()), Err)
}
