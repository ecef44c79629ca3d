//! Starting and stopping.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use deskside_media::Sfu;
use deskside_protocol::agents::ScreenKind;
use deskside_protocol::api::Person;
use deskside_protocol::{AgentId, CloseReason, Limits, NodeId, ReleaseReason};
use jiff::Timestamp;
use prometheus::Registry;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};
use url::Url;

use crate::app::{self, App};
use crate::auth::{self, Credentials};
use crate::desk::{Desks, Services};
use crate::http::{self, Addresses};
use crate::metrics::Metrics;
use crate::storage::{AgentAct, AgentEdit, DatabaseUrl, Home, Names, StorageError, Store};
use crate::{Asset, KEY_FILE, VaultKey, replicas, runs};

/// In the data folder.
pub const DATABASE_FILE: &str = "deskside.db";
/// Thousands of viewers may dial at once.
const BACKLOG: u32 = 4096;
/// How long a stop waits for requests to finish and for pages to be told.
const DRAIN_WITHIN: Duration = Duration::from_secs(5);

#[derive(Debug, Clone)]
pub struct Config {
    /// An existing folder, for the database and recordings.
    pub data_dir: PathBuf,
    /// Without one, the database is SQLite's, in that folder.
    pub database_url: Option<DatabaseUrl>,
    pub s3: crate::S3Config,
    pub listen: SocketAddr,
    /// Where other replicas reach this one. By default, any free port at the address of `listen`.
    pub replica_listen: Option<SocketAddr>,
    pub media_listen: SocketAddr,
    /// Addresses that a NAT maps to this host.
    pub public_addresses: Vec<IpAddr>,
    /// The origin in links, when people reach the server by a name or through a proxy.
    pub public_url: Option<Url>,
    /// The origins whose pages may use WHIP and WHEP with a token. `*` stands for all.
    pub cors_origins: Vec<String>,
    pub front: crate::FrontConfig,
    pub turn: crate::Turn,
    pub metrics_token: Option<crate::MetricsToken>,
    pub sign_in: crate::SignInConfig,
    pub model: crate::ModelConfig,
    /// Without one, it is kept in a file in the data folder.
    pub vault_key: Option<VaultKey>,
    /// How long an approval arms a class of action.
    pub arming_seconds: u32,
    pub brand: String,
    pub limits: Limits,
    pub assets: &'static [Asset],
}

#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    #[error("cannot listen on {address}: {cause}; free the port, or choose another with --listen")]
    Listen { address: SocketAddr, cause: io::Error },
    #[error("{0}")]
    Media(deskside_media::BindError),
    #[error("{0}")]
    Tls(http::TlsError),
    #[error("the media thread stopped: the log above says why")]
    MediaStopped,
    #[error("a node's task failed: the log above says why")]
    DeskFailed,
    #[error("cannot open the database {}: {cause}", path.display())]
    Open { path: PathBuf, cause: StorageError },
    #[error("cannot open the database {database}: {cause}. Check `database_url`")]
    Connect { database: String, cause: StorageError },
    #[error("cannot open the store for recordings: {0}")]
    Blobs(crate::BlobError),
    #[error(
        "cannot use the vault's key in {}: {cause}. Restore that file, or remove it and save the logins again",
        path.display()
    )]
    VaultKey { path: PathBuf, cause: io::Error },
    #[error("the database failed: {0}")]
    Storage(StorageError),
    #[error("the database has no such owner or agent")]
    Missing,
    #[error("cannot register the server's metrics: {0}")]
    Metrics(prometheus::Error),
    #[error(transparent)]
    Join(#[from] replicas::JoinError),
}

impl From<StorageError> for ServerError {
    fn from(error: StorageError) -> Self {
        Self::Storage(error)
    }
}

/// A server whose ports are bound. It answers once [`Server::run`] is called.
pub struct Server {
    app: Arc<App>,
    listener: TcpListener,
    /// The SFU, if its TCP connections come to `listener` too.
    sharer: Option<Sfu>,
    max_connections: usize,
    media_events: mpsc::Receiver<deskside_media::Event>,
    _stop_on_drop: DropGuard,
}

impl Server {
    /// Raises the process's limit on open files, binds both ports, opens the database, and closes
    /// the spans of control and the sessions that a crash left open.
    pub async fn bind(config: Config, registry: &Registry) -> Result<Self, ServerError> {
        // A node lives in this process, so it has restarted too.
        Self::open(config, registry, CloseReason::NodeRestarted).await
    }

    /// The same, for a server whose nodes are all elsewhere, and may have run on meanwhile.
    pub async fn bind_alone(config: Config, registry: &Registry) -> Result<Self, ServerError> {
        Self::open(config, registry, CloseReason::NodeUnavailable).await
    }

    async fn open(
        config: Config,
        registry: &Registry,
        left_open: CloseReason,
    ) -> Result<Self, ServerError> {
        let max_connections = http::open_files::make_room();
        let public_url = config.public_url.as_ref();
        let front = http::Front::open(config.front.clone(), public_url, &config.data_dir, registry)
            .map_err(ServerError::Tls)?;
        let (listener, bound) = listen(config.listen)
            .map_err(|cause| ServerError::Listen { address: config.listen, cause })?;
        let media = deskside_media::Config {
            listen: config.media_listen,
            http: Some(bound),
            public_addresses: config.public_addresses.clone(),
            threads: NonZero::new(config.limits.media_threads as usize),
            max_viewers: config.limits.viewers_per_server as usize,
        };
        let (sfu, media_events) = Sfu::bind(media, registry).map_err(ServerError::Media)?;
        let sharer = (sfu.local_addr().port() == bound.port()).then(|| sfu.clone());

        let (store, vault_key, replicas) = open_store(&config, registry).await?;

        tracing::info!(http = %bound, media = %sfu.local_addr(), "listening");
        let metrics = Metrics::register(registry).map_err(ServerError::Metrics)?;
        let figures = metrics.figures.clone();
        store.on_audited(move |org, lag| figures.audited(org, lag));
        store.register_reach(registry).map_err(ServerError::Metrics)?;
        let (brand, limits) = (config.brand.clone(), config.limits);
        let services = Arc::new(Services::new(store.clone(), sfu, brand, limits, metrics.clone()));
        let app = App {
            cookie_name: auth::cookie_name(store.installation().await?),
            blobs: (crate::Blobs::open(&config.data_dir, &config.s3)
                .map_err(ServerError::Blobs)?)
            .measured(&config.data_dir, registry)
            .map_err(ServerError::Metrics)?,
            addresses: Addresses::new(bound, config.public_url, front.has_tls()),
            front,
            pings: Default::default(),
            cors_origins: config.cors_origins,
            door: auth::Door::new(config.sign_in, &store, &vault_key),
            turn: config.turn,
            metrics_token: config.metrics_token,
            model: crate::teach::draft::Model::new(
                config.model,
                Duration::from_secs(config.limits.model_timeout_seconds.into()),
            ),
            teach: Default::default(),
            brand: config.brand,
            limits: config.limits,
            assets: config.assets,
            registry: registry.clone(),
            stop: services.stop.clone(),
            tasks: services.tasks.clone(),
            waits: Default::default(),
            journal: Default::default(),
            replaying: Default::default(),
            vault_key,
            arming_seconds: config.arming_seconds,
            agent_changes: Default::default(),
            desks: Desks::new(services),
            replicas,
            metrics,
            store,
        };
        let app = Arc::new(app);
        match &app.replicas {
            Some(replicas) => replicas.close_orphans(&app, left_open).await?,
            None => close_left_open(&app, None, left_open).await?,
        }
        app.store.set_origin(app.addresses.origin()).await?;
        let _stop_on_drop = app.stop.clone().drop_guard();
        Ok(Self { app, listener, sharer, max_connections, media_events, _stop_on_drop })
    }

    /// Makes the owner, the agent and the node on first start. Each `kept` token that is still
    /// valid is returned as it is, and the others are replaced.
    pub async fn bootstrap(
        &self,
        names: &Names,
        kept: Option<Credentials>,
    ) -> Result<Credentials, ServerError> {
        let store = &self.app.store;
        let credentials = store.in_turn(auth::bootstrap(store, names, kept.as_ref())).await?;
        replicas::adopt(&self.app, credentials.node_id).await?;
        Ok(credentials)
    }

    /// Makes the first organization and its owner, if there is none, and returns that owner's API
    /// token: `kept`, if it is still valid.
    pub async fn bootstrap_owner(
        &self,
        name: &str,
        kept: Option<&str>,
    ) -> Result<String, ServerError> {
        let store = &self.app.store;
        Ok(store.in_turn(auth::bootstrap_owner(store, name, kept)).await?)
    }

    /// The origin that people are given, with no trailing slash.
    pub fn url(&self) -> String {
        self.app.addresses.origin().to_owned()
    }

    /// The address for a node on this machine.
    pub fn loopback_url(&self) -> Url {
        self.app.addresses.local()
    }

    /// A new link that signs the owner in, once. It replaces the last one.
    pub async fn login_url(&self) -> Result<String, ServerError> {
        let (org, owner) = self.app.store.first_owner().await?.ok_or(ServerError::Missing)?;
        let token = auth::issue_link(&self.app.store, org, owner).await?;
        Ok(format!("{}/sign-in/link?token={token}", self.url()))
    }

    pub fn watch_url(&self, agent: AgentId) -> String {
        self.app.addresses.watch_url(agent)
    }

    pub fn mcp_url(&self, agent: AgentId) -> String {
        self.app.addresses.mcp_url(agent)
    }

    pub fn cdp_url(&self, credentials: &Credentials) -> String {
        self.app.addresses.cdp_url(credentials.agent_id, &credentials.cdp_token)
    }

    pub async fn agent_name(&self, agent: AgentId) -> Result<String, ServerError> {
        let agent = self.app.store.any_agent(self.home().await?.org, agent).await?;
        Ok(agent.ok_or(ServerError::Missing)?.name)
    }

    /// Gives the first agent the `chosen` screen, in the owner's name, and says which it now has.
    /// For before its node links.
    pub async fn settle_screen(
        &self,
        chosen: Option<ScreenKind>,
    ) -> Result<ScreenKind, ServerError> {
        let (store, Home { org, agent, node, .. }) = (&self.app.store, self.home().await?);
        if let Some(screen) = chosen {
            let owner = store.owners(org).await?.into_iter().next().ok_or(ServerError::Missing)?;
            let by = Person { id: owner.id, name: owner.name };
            let act = AgentAct { org, agent, by, at: Timestamp::now() };
            if store.edit_agent(&act, vec![AgentEdit::Screen(screen)]).await?.is_err() {
                tracing::warn!("the screen setting was not applied: its agent is archived");
            }
        }
        Ok(store.screen_on(agent, node).await?)
    }

    /// Resolves once the node's link is up.
    pub fn node_linked(&self, node: NodeId) -> impl Future<Output = ()> + Send + use<> {
        let desk = self.app.desks.of(node);
        async move { desk.linked().await }
    }

    /// Serves until `stop`, then ends every session and closes the database.
    pub async fn run(self, stop: CancellationToken) -> Result<(), ServerError> {
        let Self { app, listener, sharer, max_connections, media_events, _stop_on_drop } = self;
        let router = app::router(&app);
        let drained = async {
            stop.cancelled().await;
            replicas::drain(&app).await;
        };
        let outcome = tokio::select! {
            () = drained => Ok(()),
            () = app.stop.cancelled() => Err(ServerError::DeskFailed),
            () = app.desks.route(media_events) => Err(ServerError::MediaStopped),
            never = crate::webhook::deliver(&app) => match never {},
            never = http::serve(listener, sharer, max_connections, router.clone(), &app) => match never {},
            never = replicas::run(&app, router.clone(), max_connections) => match never {},
            never = replicas::on_one(&app, || crate::recordings::sweep(&app)) => match never {},
            never = replicas::on_one(&app, || crate::journal::sweep(&app)) => match never {},
            never = runs::expire(&app) => match never {},
            never = app.metrics.figures.keep() => match never {},
            never = crate::teach::run(&app) => match never {},
        };
        app.stop.cancel();
        app.tasks.close();
        if timeout(DRAIN_WITHIN, app.tasks.wait()).await.is_err() {
            tracing::warn!(connections = app.tasks.len(), "stopped with connections still open");
        }
        replicas::leave(&app).await;
        app.store.close().await;
        outcome
    }

    async fn home(&self) -> Result<Home, ServerError> {
        self.app.store.home().await?.ok_or(ServerError::Missing)
    }
}

/// Opens the database and the vault's key. On Postgres, this also joins the other replicas.
async fn open_store(
    config: &Config,
    registry: &Registry,
) -> Result<(Store, VaultKey, Option<replicas::Replicas>), ServerError> {
    let store = if let Some(url) = &config.database_url {
        let opened = Store::postgres(url.with_password()).await;
        opened.map_err(|cause| ServerError::Connect { database: url.to_string(), cause })?
    } else {
        let path = config.data_dir.join(DATABASE_FILE);
        Store::sqlite(&path).await.map_err(|cause| ServerError::Open { path, cause })?
    };
    let path = config.data_dir.join(KEY_FILE);
    let new_key = (config.vault_key.is_none() && !path.exists()).then(|| path.clone());
    let vault_key = config.vault_key.clone().map_or_else(|| VaultKey::from_file(&path), Ok);
    let vault_key = vault_key.map_err(|cause| ServerError::VaultKey { path, cause })?;
    let (store, replicas) = match config.database_url.clone() {
        Some(url) => {
            let listen = config.replica_listen.unwrap_or((config.listen.ip(), 0).into());
            let joined =
                replicas::join((store, url), listen, &config.data_dir, &vault_key, registry);
            let (store, replicas) = joined.await.inspect_err(|_| {
                // It has sealed nothing, and a later start or backup would take it for the key.
                let _ = new_key.as_ref().map(std::fs::remove_file);
            })?;
            if new_key.is_some() && store.first_owner().await?.is_some() {
                tracing::warn!(
                    "made a new vault.key for a database that is in use, so its saved logins \
                         will not open. To keep them, remove the file and set `vault_key`"
                );
            }
            if config.s3.bucket.is_none() && !store.peers().await?.is_empty() {
                tracing::warn!(
                    "other replicas cannot read the recordings and journal pictures on this \
                         one's disk, nor it theirs: set `s3_bucket` on all"
                );
            }
            (store, Some(replicas))
        }
        None => (store, None),
    };
    Ok((store, vault_key, replicas))
}

/// Closes the spans of control and the sessions that an earlier server left open: on a node, or on all.
pub(crate) async fn close_left_open(
    app: &App,
    node: Option<NodeId>,
    reason: CloseReason,
) -> Result<(), StorageError> {
    let ended = ReleaseReason::SessionEnded;
    let spans = app.store.release_control_on(node, ended, Timestamp::now()).await?;
    app.metrics.control_releases.with_label_values(&[ended.as_str()]).inc_by(spans as u64);
    let sessions = app.store.close_sessions_on(node, reason, Timestamp::now()).await?;
    if sessions > 0 {
        tracing::warn!(sessions, spans, "closed the sessions that the last run left open");
    }
    Ok(())
}

pub(crate) fn listen(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // Lets a restart have the port at once. On Windows it would let two servers share it.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    let bound = socket.local_addr()?;
    Ok((socket.listen(BACKLOG)?, bound))
}
