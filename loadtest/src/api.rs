//! The server's HTTP API, with its refusals put in words.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use deskside_protocol::api::{Agent, List, OpenSession, Problem, SessionTicket};
use deskside_protocol::{ProblemCode, Quality};
use reqwest::{Client, RequestBuilder, Response, header};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::{self, client::IntoClientRequest};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};
use url::Url;

use crate::options::Target;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

pub type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// One agent on one server.
pub struct Api {
    http: Http,
    pub agent: Agent,
    /// The address of this machine that reaches the server. Viewers bind no other.
    pub local_ip: IpAddr,
}

struct Http {
    client: Client,
    base: Url,
    token: String,
}

impl Api {
    /// Checks the address and the token, and finds the agent.
    pub async fn connect(target: &Target) -> Result<Self> {
        // Media cannot follow an HTTP proxy, so the rest does not either.
        let client = Client::builder().no_proxy().timeout(REQUEST_TIMEOUT).build()?;
        let http = Http { client, base: target.url.clone(), token: target.token.clone() };
        let path = target.agent.map_or("agents".into(), |id| format!("agents/{id}"));
        let response = http.send(http.client.get(http.url(&path))).await?;
        let server = response.remote_addr().context("the server's address is unknown")?;
        let foreign = |_| anyhow!("{} does not answer like a Deskside server", http.origin());
        let agent = match target.agent {
            Some(_) => response.json().await.map_err(foreign)?,
            None => only_agent(response.json().await.map_err(foreign)?)?,
        };
        let local_ip = local_ip_towards(server).context("no local address reaches the server")?;
        Ok(Self { http, agent, local_ip })
    }

    /// Opens the caller's session or attaches to it, and dials its socket.
    pub async fn open_socket(&self) -> Result<Socket> {
        let http = &self.http;
        let request = http.client.post(http.url(&format!("agents/{}/sessions", self.agent.id)));
        let response = http.send(request.json(&OpenSession::default())).await?;
        let opened: SessionTicket = response.json().await.context("unreadable session")?;
        let mut url = http.url(&format!("sessions/{}/socket", opened.session.id));
        url.query_pairs_mut().append_pair("ticket", &opened.ticket);
        let _ = url.set_scheme(if url.scheme() == "https" { "wss" } else { "ws" });
        dial(&url, Some(&http.origin())).await
    }

    /// Returns the answer, and the address to pass to [`Self::leave_whep`].
    pub async fn join_whep(&self, offer: String, quality: Quality) -> Result<(String, Url)> {
        let http = &self.http;
        let url = http.url(&format!("agents/{}/whep", self.agent.id));
        let request = http.client.post(url).query(&[("quality", quality.as_str())]);
        let request = request.header(header::CONTENT_TYPE, "application/sdp").body(offer);
        let response = http.send(request).await?;
        let location = (response.headers().get(header::LOCATION))
            .and_then(|value| http.base.join(value.to_str().ok()?).ok())
            .context("the WHEP answer has no Location")?;
        // Only the path is taken, so that the token goes to no host but the one that was named.
        let mut resource = http.base.clone();
        resource.set_path(location.path());
        resource.set_query(location.query());
        Ok((response.text().await.context("unreadable WHEP answer")?, resource))
    }

    pub async fn leave_whep(&self, resource: Url) -> Result<()> {
        self.http.send(self.http.client.delete(resource)).await.map(drop)
    }
}

impl Http {
    fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("/api/v1/{path}"));
        url.set_query(None);
        url
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.bearer_auth(&self.token).send().await.map_err(|error| {
            let cause = anyhow::Error::new(error.without_url()).root_cause().to_string();
            anyhow!("cannot reach {} ({cause}): check the address and the server", self.origin())
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        match response.json().await {
            Ok(problem) => Err(explain(&problem)),
            Err(_) => bail!("{} answered {status}: is it a Deskside server?", self.origin()),
        }
    }
}

/// Dials a WebSocket. Errors leave out the address's query, where its credential is.
pub async fn dial(url: &Url, origin: Option<&str>) -> Result<Socket> {
    let mut request = url.as_str().into_client_request()?;
    if let Some(origin) = origin {
        request.headers_mut().insert(header::ORIGIN, origin.parse()?);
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

/// A refusal, with the way out for someone who is running a load test.
pub fn explain(problem: &Problem) -> anyhow::Error {
    let detail = &problem.detail;
    match problem.code {
        ProblemCode::Unauthenticated => {
            anyhow!("the server does not accept the token: `deskside up --json` prints valid ones")
        }
        ProblemCode::Forbidden => {
            anyhow!("the token may not watch: use a person's API token, not an agent's")
        }
        ProblemCode::ViewerLimit => anyhow!(
            "the session is full: raise the server's viewers_per_session setting \
             (DESKSIDE_VIEWERS_PER_SESSION)"
        ),
        code => anyhow!("the server refused ({code}): {detail}"),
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

/// Asks the routing table. Connecting a UDP socket sends nothing.
fn local_ip_towards(server: SocketAddr) -> std::io::Result<IpAddr> {
    let any: IpAddr =
        if server.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0))?;
    socket.connect(server)?;
    Ok(socket.local_addr()?.ip())
}
