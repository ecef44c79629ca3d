mod control;
pub mod rtc;
mod socket;
pub mod teach;

use std::sync::Arc;
use std::time::Duration;

use deskside_protocol::api::Problem;
use deskside_protocol::link::{FromNode, LINK_PATH, PROTOCOL_VERSION};
use deskside_protocol::{AgentId, BootId, Limits, NodeId, ProblemCode};
use deskside_signaling::storage::{NewToken, Store, TokenHash, TokenKind};
use deskside_signaling::{Asset, Config, Credentials, Names, Server, ServerError};
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
pub use socket::{Socket, dial};
use tempfile::TempDir;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

pub const PATIENCE: Duration = Duration::from_secs(60);

const ASSETS: &[Asset] = &[
    Asset { path: "index.html", bytes: b"app" },
    Asset { path: "assets/app.js", bytes: b"script" },
    Asset { path: "sign-in/index.html", bytes: b"sign in" },
    Asset { path: "sign-in/assets/style.css", bytes: b"style" },
];

pub fn names() -> Names {
    Names { owner: "Owner".into(), agent: "Agent".into(), node: "Node".into() }
}

pub fn config(data: &TempDir) -> Config {
    let listen = "127.0.0.1:0".parse().unwrap();
    Config {
        data_dir: data.path().into(),
        database_url: None,
        s3: Default::default(),
        listen,
        media_listen: listen,
        replica_listen: None,
        public_addresses: Vec::new(),
        public_url: None,
        cors_origins: vec!["*".into()],
        model: Default::default(),
        metrics_token: None,
        front: Default::default(),
        turn: Default::default(),
        sign_in: Default::default(),
        vault_key: None,
        arming_seconds: 300,
        brand: "DESKSIDE".into(),
        limits: Limits::default(),
        assets: ASSETS,
    }
}

pub struct Rig {
    pub url: String,
    pub login_url: String,
    pub cdp_url: String,
    pub keys: Credentials,
    pub agent: AgentId,
    pub data: Arc<TempDir>,
    client: Client,
    stop: CancellationToken,
    running: JoinHandle<Result<(), ServerError>>,
}

impl Rig {
    pub async fn new() -> Self {
        Self::with(|_| ()).await
    }

    pub async fn with(change: impl FnOnce(&mut Config)) -> Self {
        let data = Arc::new(TempDir::new().unwrap());
        let mut config = config(&data);
        change(&mut config);
        Self::start(config, data, None).await
    }

    pub async fn start(config: Config, data: Arc<TempDir>, kept: Option<Credentials>) -> Self {
        let server = Server::bind(config, &prometheus::Registry::new()).await.unwrap();
        let keys = server.bootstrap(&names(), kept).await.unwrap();
        let client = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        let stop = CancellationToken::new();
        Self {
            url: server.loopback_url().origin().ascii_serialization(),
            login_url: server.login_url().await.unwrap(),
            cdp_url: server.cdp_url(&keys),
            agent: keys.agent_id,
            client: client.tls_certs_only([]).timeout(PATIENCE).build().unwrap(),
            running: tokio::spawn(server.run(stop.clone())),
            keys,
            data,
            stop,
        }
    }

    /// Stops cleanly, and starts again on the same data.
    pub async fn restart(self, kept: Option<Credentials>) -> Self {
        self.stop.cancel();
        self.running.await.unwrap().unwrap();
        Self::start(config(&self.data), self.data, kept).await
    }

    /// The server's database, for what the API cannot make.
    pub async fn store(&self) -> Store {
        Store::sqlite(&self.data.path().join("deskside.db")).await.unwrap()
    }

    pub async fn add_agent(&self) -> AgentId {
        let store = self.store().await;
        let home = store.home().await.unwrap().unwrap();
        store.add_agent(home.org, home.node, "Other", jiff::Timestamp::now()).await.unwrap()
    }

    /// With no credentials. A relative path is under `/api/v1/`.
    pub fn bare(&self, method: Method, path: &str) -> RequestBuilder {
        let prefix = if path.starts_with('/') { "" } else { "/api/v1/" };
        self.client.request(method, format!("{}{prefix}{path}", self.url))
    }

    pub fn owner(&self, method: Method, path: &str) -> RequestBuilder {
        self.bare(method, path).bearer_auth(&self.keys.owner_token)
    }

    pub async fn get(&self, path: &str) -> Value {
        ok(self.owner(Method::GET, path)).await
    }

    pub fn opening(&self, agent: AgentId) -> RequestBuilder {
        self.owner(Method::POST, &format!("agents/{agent}/sessions"))
    }

    /// The path of the owner's session, and the address of a socket to it.
    pub async fn open(&self) -> (String, String) {
        let opened = ok(self.opening(self.agent)).await;
        let path = format!("sessions/{}", text(&opened["id"]));
        let socket = self.ws(&format!("/api/v1/{path}/socket?ticket={}", text(&opened["ticket"])));
        (path, socket)
    }

    pub async fn watch(&self) -> (String, Socket) {
        let (path, socket) = self.open().await;
        (path, dial(&socket, &[("origin", &self.url)]).await.unwrap())
    }

    pub async fn start_run(&self, title: &str) -> Value {
        let request = self.bare(Method::POST, &format!("agents/{}/runs", self.agent));
        let body = json!({ "task": { "title": title }, "mission": "Books" });
        ok(request.bearer_auth(&self.keys.agent_token).json(&body)).await
    }

    pub fn ws(&self, path: &str) -> String {
        format!("{}{path}", self.url.replacen("http", "ws", 1))
    }

    pub async fn dial_as_node(&self, path: &str) -> Result<Socket, Problem> {
        let token = format!("Bearer {}", self.keys.node_token);
        dial(&self.ws(path), &[("authorization", &token)]).await
    }

    pub async fn link(&self) -> Socket {
        self.link_as(BootId::generate(), true).await
    }

    pub async fn link_as(&self, boot: BootId, has_browser: bool) -> Socket {
        greet(self.dial_as_node(LINK_PATH).await.unwrap(), boot, has_browser).await
    }

    /// Adds a second node of the owner's, with an agent, and links it.
    pub async fn link_another(&self) -> (AgentId, Socket) {
        let (store, node, now) = (self.store().await, NodeId::generate(), jiff::Timestamp::now());
        let org = store.home().await.unwrap().unwrap().org;
        let url = format!("sqlite://{}", self.data.path().join("deskside.db").display());
        let copy = "INSERT INTO nodes (id, organization_id, owner_id, name, created_at)
                    SELECT $1, organization_id, owner_id, 'Other', created_at FROM nodes LIMIT 1";
        let database = sqlx::AnyPool::connect(&url).await.unwrap();
        sqlx::query(copy).bind(node.to_string()).execute(&database).await.unwrap();
        let (kind, subject) = (TokenKind::Node, node.to_string());
        let token = NewToken { org, kind, subject, label: "test", expires: None, keep: 1 };
        store.add_token(&TokenHash::of("other"), token, now).await.unwrap();
        let link = dial(&self.ws(LINK_PATH), &[("authorization", "Bearer other")]).await.unwrap();
        let agent = store.add_agent(org, node, "Other", now).await.unwrap();
        (agent, greet(link, BootId::generate(), true).await)
    }

    /// Each row's kind and reason, newest first.
    pub async fn audit(&self) -> Vec<String> {
        let rows = self.get("audit").await;
        let describe = |row: &Value| match row["reason"].as_str() {
            Some(reason) => format!("{} {reason}", text(&row["kind"])),
            None => text(&row["kind"]).to_owned(),
        };
        rows["items"].as_array().unwrap().iter().map(describe).collect()
    }

    pub async fn metrics(&self) -> String {
        self.owner(Method::GET, "/metrics").send().await.unwrap().text().await.unwrap()
    }
}

async fn greet(mut link: Socket, boot: BootId, has_browser: bool) -> Socket {
    let (protocol, version, platform) = (PROTOCOL_VERSION, "0".into(), "linux".into());
    let capabilities = None;
    link.say(FromNode::Hello { protocol, boot, version, platform, has_browser, capabilities })
        .await;
    link.heartbeat().await;
    link
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

pub async fn ok(request: RequestBuilder) -> Value {
    let response = request.send().await.unwrap();
    let (status, body) = (response.status(), response.text().await.unwrap());
    assert!(status.is_success(), "{status}: {body}");
    if body.is_empty() { Value::Null } else { serde_json::from_str(&body).unwrap() }
}

/// Checks that the answer is a whole problem document with this code.
pub async fn refused(request: RequestBuilder, code: ProblemCode) -> Problem {
    let response = request.send().await.unwrap();
    let (status, path) = (response.status(), response.url().path().to_owned());
    let media_type = response.headers().get("content-type").map(|value| value.as_bytes());
    assert_eq!(media_type, Some(b"application/problem+json".as_slice()), "{path}: {status}");
    let problem: Problem = response.json().await.unwrap();
    assert_eq!((problem.code, problem.status), (code, status.as_u16()), "{path}: {problem:?}");
    assert!(!problem.detail.is_empty() && !problem.detail.contains("dsk_"), "{problem:?}");
    problem
}

pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let waiting = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    assert!(tokio::time::timeout(PATIENCE, waiting).await.is_ok(), "gave up waiting for {what}");
}
