//! One agent on a Deskside server.

use anyhow::{Context, Result, anyhow, bail};
use deskside_protocol::api::{Agent, List, OpenSession, SessionTicket};
use deskside_protocol::{AgentId, Channel, Quality};
use reqwest::header::{self, HeaderName};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::{self, client::IntoClientRequest};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};
use url::Url;

use super::http::{Http, REQUEST_TIMEOUT, explain};

pub type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

pub struct Api {
    pub http: Http,
    pub agent: AgentId,
}

impl Api {
    /// Checks the token, and finds the agent.
    pub async fn connect(http: Http, agent: Option<AgentId>) -> Result<Self> {
        let path = agent.map_or("agents".into(), |id| format!("agents/{id}"));
        let response = http.send(http.client.get(route(&http, &path))).await?;
        let foreign = |_| anyhow!("{} does not answer like a Deskside server", http.origin());
        let agent: Agent = match agent {
            Some(_) => response.json().await.map_err(foreign)?,
            None => only_agent(response.json().await.map_err(foreign)?)?,
        };
        Ok(Self { http, agent: agent.id })
    }

    /// Opens the caller's session or attaches to it, and dials its socket.
    pub async fn open_socket(&self, channel: Channel) -> Result<Socket> {
        let http = &self.http;
        let request = http.client.post(route(http, &format!("agents/{}/sessions", self.agent)));
        let open = OpenSession { channel: Some(channel), ..Default::default() };
        let response = http.send(request.json(&open)).await?;
        let opened: SessionTicket = response.json().await.context("unreadable session")?;
        let mut url = route(http, &format!("sessions/{}/socket", opened.session.id));
        url.query_pairs_mut().append_pair("ticket", &opened.ticket);
        dial(&url, Some((header::ORIGIN, http.origin()))).await
    }

    pub fn whep_url(&self, quality: Quality) -> Url {
        let mut url = route(&self.http, &format!("agents/{}/whep", self.agent));
        url.query_pairs_mut().append_pair("quality", quality.as_str());
        url
    }
}

pub fn route(http: &Http, path: &str) -> Url {
    http.url(&format!("/api/v1/{path}"))
}

/// Dials a WebSocket. Errors leave out the address's query, where its credential is.
pub async fn dial(url: &Url, header: Option<(HeaderName, String)>) -> Result<Socket> {
    let mut url = url.clone();
    let _ = url.set_scheme(if matches!(url.scheme(), "https" | "wss") { "wss" } else { "ws" });
    let mut request = url.as_str().into_client_request()?;
    if let Some((name, value)) = header {
        request.headers_mut().insert(name, value.parse()?);
    }
    // The default buffer of 128 KiB adds up over thousands of viewers.
    let config = tungstenite::protocol::WebSocketConfig::default().read_buffer_size(4 << 10);
    let dialling = tokio_tungstenite::connect_async_with_config(request, Some(config), true);
    let host = url.origin().ascii_serialization();
    match tokio::time::timeout(REQUEST_TIMEOUT, dialling).await {
        Ok(Ok((socket, _))) => Ok(socket),
        Ok(Err(tungstenite::Error::Http(response))) => {
            match serde_json::from_slice(response.body().as_deref().unwrap_or_default()) {
                Ok(problem) => Err(explain(&problem)),
                Err(_) => bail!("{host} refused the WebSocket with {}", response.status()),
            }
        }
        Ok(Err(tungstenite::Error::Url(_))) => bail!("cannot reach {host}"),
        Ok(Err(error)) => bail!("cannot reach {host} ({error})"),
        Err(_) => bail!("{host} did not answer in {} s", REQUEST_TIMEOUT.as_secs()),
    }
}

fn only_agent(mut agents: List<Agent>) -> Result<Agent> {
    if agents.items.len() > 1 {
        let lines: String =
            agents.items.iter().map(|agent| format!("\n  {}  {}", agent.id, agent.name)).collect();
        bail!("the server has several agents: choose one with --agent{lines}");
    }
    agents.items.pop().context("the server has no agent that this token can see")
}
