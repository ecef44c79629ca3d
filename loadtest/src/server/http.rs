//! Requests to one server, with its refusals put in words.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use deskside_protocol::ProblemCode;
use deskside_protocol::api::Problem;
use reqwest::{Client, RequestBuilder, Response, header};
use tokio::net::TcpStream;
use url::Url;

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Http {
    pub client: Client,
    base: Url,
    token: Option<String>,
}

impl Http {
    pub fn new(base: Url, token: Option<String>) -> Result<Self> {
        // Media cannot follow an HTTP proxy, so the rest does not either.
        let client = Client::builder().no_proxy().timeout(REQUEST_TIMEOUT).build()?;
        Ok(Self { client, base, token })
    }

    pub fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    pub fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(path);
        url.set_query(None);
        url
    }

    /// The address of this machine that reaches the server.
    pub async fn local_ip(&self) -> Result<IpAddr> {
        let connecting = async {
            let addresses = self.base.socket_addrs(|| None)?;
            let connecting = TcpStream::connect(&addresses[..]);
            tokio::time::timeout(REQUEST_TIMEOUT, connecting).await??.local_addr()
        };
        Ok(connecting.await.map_err(|error| self.unreachable(error.into()))?.ip())
    }

    /// Posts a WHIP or WHEP offer. Returns the answer, and the address to [`Self::delete`].
    pub async fn offer(&self, url: Url, sdp: String) -> Result<(String, Url)> {
        let request = self.client.post(url).header(header::CONTENT_TYPE, "application/sdp");
        let response = self.send(request.body(sdp)).await?;
        let location = (response.headers().get(header::LOCATION))
            .and_then(|value| response.url().join(value.to_str().ok()?).ok())
            .context("the answer has no Location: is this a WHIP or WHEP address?")?;
        // Only the path is taken, so that the token goes to no host but the one that was named.
        let mut resource = self.url(location.path());
        resource.set_query(location.query());
        Ok((response.text().await.context("unreadable answer")?, resource))
    }

    pub async fn delete(&self, resource: Url) -> Result<()> {
        self.send(self.client.delete(resource)).await.map(drop)
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        self.accepted(self.exchange(request).await?).await
    }

    /// For setting up and clearing away, which are not measured: waits as long as `Retry-After` says.
    pub async fn send_patiently(&self, request: RequestBuilder) -> Result<Response> {
        let mut left = PATIENCE;
        loop {
            let response = self.exchange(request.try_clone().context("unrepeatable")?).await?;
            let wait = response.headers().get(header::RETRY_AFTER);
            let wait = wait.and_then(|value| value.to_str().ok()?.parse::<u64>().ok());
            let wait = wait.map(|seconds| Duration::from_secs(seconds.max(1)));
            match wait.filter(|wait| !response.status().is_success() && *wait <= left) {
                Some(wait) => {
                    left -= wait;
                    tokio::time::sleep(wait).await;
                }
                None => return self.accepted(response).await,
            }
        }
    }

    async fn exchange(&self, mut request: RequestBuilder) -> Result<Response> {
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        request.send().await.map_err(|error| self.unreachable(error.without_url().into()))
    }

    async fn accepted(&self, response: Response) -> Result<Response> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        match response.json().await {
            Ok(problem) => Err(explain(&problem)),
            Err(_) => bail!("{} answered {status}: check the address and the token", self.origin()),
        }
    }

    fn unreachable(&self, error: anyhow::Error) -> anyhow::Error {
        let cause = error.root_cause();
        anyhow!("cannot reach {} ({cause}): check the address and the server", self.origin())
    }
}

/// A refusal, with the way out for someone who is running a load test.
pub fn explain(problem: &Problem) -> anyhow::Error {
    let detail = &problem.detail;
    match problem.code {
        ProblemCode::Unauthenticated | ProblemCode::Forbidden => anyhow!(
            "the server does not accept the token. {detail} Watching takes a person's token, as \
             `deskside up --json` prints it, making nodes takes an admin's, and publishing takes the \
             external screen's own."
        ),
        ProblemCode::ViewerLimit => anyhow!(
            "the session is full: raise the server's viewers_per_session setting \
             (DESKSIDE_VIEWERS_PER_SESSION)"
        ),
        ProblemCode::NodeSessionLimit | ProblemCode::OrgSessionLimit => anyhow!(
            "each watched agent takes a session, and none is left: raise the server's \
             sessions_per_node and sessions_per_organization settings, or use fewer agents"
        ),
        ProblemCode::RateLimited => anyhow!(
            "the server limits this person's rate: raise its session_opens_per_minute and \
             control_requests_per_minute settings"
        ),
        code => anyhow!("the server refused ({code}): {detail}"),
    }
}
