//! Publishes a screen's layers, and its agent's terminal, to the SFU.

mod backlog;
mod connection;
mod figures;
mod pacer;
mod packets;
mod peer;
mod route;
#[cfg(test)]
mod tests;
mod uplink;
mod video;

use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::time::{Duration, Instant};

use deskside_protocol::AgentId;
use deskside_protocol::link::FromNode;
use futures_util::FutureExt;
use prometheus::{HistogramOpts, HistogramVec, IntCounter, IntGauge, IntGaugeVec, Opts, Registry};
use tokio::sync::{mpsc, watch};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;
use url::Host;

use self::connection::{Lost, Reply, Screen};
pub use self::figures::Reporter;
use self::route::Way;
use crate::Config;
use crate::backoff::Backoff;
use crate::control::Fence;
use crate::overload::pressure::Pressure;
use crate::picture::metrics::{SECONDS, by_layer, register};
use crate::picture::source::Source;
use crate::picture::{Library, Metrics, Pipeline, Settings};
use crate::terminal::Terminals;

const MAX_BACKOFF: Duration = Duration::from_secs(8);
/// Messages for the controller that the connection has yet to take: an answer to every input that
/// can be waiting, and as many again.
const VIEWER_QUEUE: usize = 4096;
/// A terminal waits while this is full, so it is short.
const TERMINAL_QUEUE: usize = 4;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "cannot load OpenH264 from {}: {reason}. Point openh264_library at Cisco's unpacked 2.6.0 \
         library for this platform, or remove the setting to use the encoder that is built in",
        path.display()
    )]
    Library { path: PathBuf, reason: String },
    #[error("cannot register the picture's metrics: {0}")]
    Metrics(#[from] prometheus::Error),
}

/// What all of a node's publishers share.
#[derive(Clone)]
pub struct Context {
    config: Arc<Config>,
    picture: Settings,
    fence: Fence,
    pub(crate) terminals: Terminals,
    pub(crate) pressure: watch::Sender<Pressure>,
    server_is_local: bool,
    /// When UDP was last found to be blocked.
    carried_at: watch::Sender<Option<Instant>>,
    routes: IntGaugeVec,
    limited: IntGauge,
    offers: IntCounter,
    send: HistogramVec,
    /// Of any layer of any screen, since the last report to the server.
    worst_backlog: Arc<AtomicU32>,
}

impl Context {
    pub fn new(config: &Config, fence: Fence, registry: &Registry) -> Result<Self, Error> {
        let library = match &config.openh264 {
            Some(path) => Library::load(path)
                .map_err(|reason| Error::Library { path: path.clone(), reason })?,
            None => Library::built_in(),
        };
        let layers = config.limits.layers();
        let offers =
            IntCounter::new("deskside_publish_offers_total", "Offers to publish a screen.");
        let send = HistogramOpts::new(
            "deskside_send_seconds",
            "From an encoded frame to its last packet.",
        );
        let routes = Opts::new("deskside_publishers", "Screens that are published, by route.");
        let routes = register(registry, IntGaugeVec::new(routes, &["route"]))?;
        for name in Way::NAMES {
            routes.get_metric_with_label_values(&[name])?;
        }
        let limited =
            IntGauge::new("deskside_publishers_limited", "Screens held to a weak uplink's rate.");
        let shared = Arc::new(config.clone());
        Ok(Self {
            terminals: Terminals::new(shared.clone()),
            config: shared,
            pressure: watch::Sender::default(),
            carried_at: watch::Sender::new(None),
            routes,
            worst_backlog: Arc::default(),
            limited: register(registry, limited)?,
            picture: Settings { layers, library, metrics: Metrics::new(registry)? },
            fence,
            server_is_local: match config.server.host() {
                Some(Host::Ipv4(ip)) => ip.is_loopback(),
                Some(Host::Ipv6(ip)) => ip.is_loopback(),
                host => host == Some(Host::Domain("localhost")),
            },
            offers: register(registry, offers)?,
            send: by_layer(
                registry,
                HistogramVec::new(send.buckets(SECONDS.to_vec()), &["layer"]),
                &[],
            )?,
        })
    }
}

/// Keeps one screen published. Dropping it stops everything, capture included.
pub struct Publisher {
    replies: mpsc::Sender<Reply>,
    pipeline: Arc<Pipeline>,
    _task: AbortOnDropHandle<()>,
}

impl Publisher {
    /// Sends [`FromNode::Offer`], and again whenever it is refused or the connection fails.
    pub fn start(
        context: &Context,
        agent: AgentId,
        source: Arc<dyn Source>,
        to_server: mpsc::Sender<FromNode>,
    ) -> Self {
        let (sender, replies) = mpsc::channel(1);
        let pipeline = Arc::new(Pipeline::new(context.picture.clone(), source));
        let (to_viewers, for_viewers) = mpsc::channel(VIEWER_QUEUE);
        let (terminal_out, from_terminal) = mpsc::channel(TERMINAL_QUEUE);
        let screen = Screen {
            context: context.clone(),
            agent,
            to_server,
            replies,
            to_viewers,
            for_viewers,
            terminal_out,
            from_terminal,
            dead_ends: 0,
        };
        let span = tracing::info_span!("publish", %agent);
        let pacing = keep_pace(context.clone(), agent, pipeline.clone());
        let publishing = keep_publishing(screen, pipeline.clone());
        let both = async {
            tokio::select! {
                () = pacing => {}
                () = publishing => {}
            }
        };
        let task = tokio::spawn(both.instrument(span));
        Self { replies: sender, pipeline, _task: AbortOnDropHandle::new(task) }
    }

    pub fn answer(&self, sdp: String) {
        self.reply(Ok(sdp));
    }

    pub fn refused(&self, detail: String) {
        self.reply(Err(detail));
    }

    fn reply(&self, reply: Reply) {
        if self.replies.try_send(reply).is_err() {
            tracing::debug!("ignoring a second reply to one offer");
        }
    }
}

impl Drop for Publisher {
    /// The task ends a moment later, when a successor may already have started the same source.
    fn drop(&mut self) {
        self.pipeline.close();
    }
}

async fn keep_pace(context: Context, agent: AgentId, pipeline: Arc<Pipeline>) {
    let mut pressure = context.pressure.subscribe();
    loop {
        let now = *pressure.borrow_and_update();
        tokio::select! {
            _ = pressure.changed() => {}
            _ = context.fence.follow(agent, |held| pipeline.pace(now.pace(held))) => {}
        }
    }
}

async fn keep_publishing(mut screen: Screen, pipeline: Arc<Pipeline>) {
    let mut backoff = Backoff::new(MAX_BACKOFF);
    loop {
        let attempt = AssertUnwindSafe(screen.publish(&pipeline)).catch_unwind();
        let Err(cause) = attempt.await.unwrap_or(Err(Lost::Panic));
        pipeline.demand(&[]);
        pipeline.limit(None);
        if screen.to_server.is_closed() {
            return;
        }
        let delay = backoff.next_delay();
        tracing::warn!(%cause, ?delay, "the screen is not published; offering it again");
        sleep(delay).await;
    }
}
