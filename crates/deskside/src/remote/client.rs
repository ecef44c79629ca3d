//! Calls to the API. Bodies stay plain JSON, so that a newer server's fields are passed on.

use std::time::Duration;

use deskside_protocol::AgentId;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Method, StatusCode, redirect};
use serde_json::Value;
use url::{Host, Url};

use super::output::field;

const CONNECT_WITHIN: Duration = Duration::from_secs(10);
const ANSWER_WITHIN: Duration = Duration::from_secs(60);
const MAX_ANSWER_BYTES: usize = 64 << 20;
const PAGE: usize = 1000;

pub type Outcome<T> = Result<T, Failure>;

/// The server's problem, or one of ours in the same shape.
#[derive(Debug)]
pub struct Failure {
    pub code: String,
    pub detail: String,
}

impl Failure {
    pub fn new(code: &str, detail: impl Into<String>) -> Self {
        Self { code: code.to_owned(), detail: detail.into() }
    }
}

/// What to do about a connection that failed for this `cause`.
pub fn way_to_reach(cause: &str) -> &'static str {
    if cause.contains("UnknownIssuer") {
        "If a private authority signed its certificate, add that authority to the system's, or \
         name its file in SSL_CERT_FILE"
    } else if cause.contains("CaUsedAsEndEntity") {
        "The server shows an authority's own certificate. Give it one with CA:FALSE"
    } else {
        "Check the address, and that the server is running"
    }
}

pub struct Client {
    http: reqwest::Client,
    origin: String,
}

impl Client {
    pub fn new(url: &str, token: &str) -> Outcome<Self> {
        let bad = |detail| Failure::new("bad-request", detail);
        let url = (Url::parse(url.trim()).ok())
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| bad("the address must look like https://deskside.example.com"))?;
        let mut bearer = HeaderValue::try_from(format!("Bearer {}", token.trim()))
            .map_err(|_| bad("the token holds a character that no token has. Copy it again."))?;
        bearer.set_sensitive(true);

        let mut http = reqwest::Client::builder()
            .default_headers(HeaderMap::from_iter([(AUTHORIZATION, bearer)]))
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_WITHIN)
            .timeout(ANSWER_WITHIN);
        if is_loopback(&url) {
            http = http.no_proxy();
        }
        if url.scheme() == "http" {
            // The system may have no certificates to load.
            http = http.tls_certs_only([]);
        }
        let http = http.build().map_err(|error| Failure::new("internal", root_cause(&error)))?;
        Ok(Self { http, origin: url.origin().ascii_serialization() })
    }

    pub async fn get(&self, path: &str) -> Outcome<Value> {
        self.send(Method::GET, path, None).await
    }

    /// An answer with no body is `{}`.
    pub async fn send(&self, method: Method, path: &str, body: Option<Value>) -> Outcome<Value> {
        let (status, bytes) = self.fetch(method, path, body).await?;
        if bytes.is_empty() && matches!(status, StatusCode::ACCEPTED | StatusCode::NO_CONTENT) {
            return Ok(Value::Object(Default::default()));
        }
        let answer: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if status.is_success() && answer.is_object() {
            return Ok(answer);
        }
        Err(self.refusal(status, &answer))
    }

    /// A document that starts with front matter.
    pub async fn markdown(&self, path: &str) -> Outcome<String> {
        let (status, bytes) = self.fetch(Method::GET, path, None).await?;
        if status.is_success() && bytes.starts_with(b"---\n") {
            return Ok(String::from_utf8_lossy(&bytes).into_owned());
        }
        Err(self.refusal(status, &serde_json::from_slice(&bytes).unwrap_or_default()))
    }

    async fn fetch(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Outcome<(StatusCode, Vec<u8>)> {
        let mut request = self.http.request(method, format!("{}/api/v1/{path}", self.origin));
        if let Some(body) = body {
            request = request.json(&body);
        }
        let mut response = request.send().await.map_err(|error| self.unreachable(&error))?;
        let (status, mut bytes) = (response.status(), Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(|error| self.unreachable(&error))? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_ANSWER_BYTES {
                return Err(self.stranger(status));
            }
        }
        Ok((status, bytes))
    }

    fn refusal(&self, status: StatusCode, answer: &Value) -> Failure {
        match answer["code"].as_str().zip(answer["detail"].as_str()) {
            Some((code @ "unauthenticated", _)) => Failure::new(
                code,
                "the token is wrong or revoked. Make one under Settings, and set DESKSIDE_TOKEN.",
            ),
            Some((code, detail)) => Failure::new(code, detail),
            None => self.stranger(status),
        }
    }

    pub async fn all(&self, path: &str) -> Outcome<Vec<Value>> {
        self.newest(path, usize::MAX, |_| true).await
    }

    /// Follows a list's pages until it has `most` items that are `wanted`.
    pub async fn newest(
        &self,
        path: &str,
        most: usize,
        wanted: impl Fn(&Value) -> bool,
    ) -> Outcome<Vec<Value>> {
        let first = format!("{path}{}limit={PAGE}", if path.contains('?') { '&' } else { '?' });
        let (mut found, mut address) = (Vec::new(), first.clone());
        loop {
            let page = self.get(&address).await?;
            let items = page["items"].as_array().ok_or_else(|| self.stranger(StatusCode::OK))?;
            found.extend(items.iter().filter(|item| wanted(item)).cloned());
            match page["next"].as_str() {
                Some(cursor) if found.len() < most => address = format!("{first}&cursor={cursor}"),
                _ => break,
            }
        }
        found.truncate(most);
        Ok(found)
    }

    /// The id of the `noun` in the list at `path` that has `given` as its id or its name.
    pub async fn id_of(&self, noun: &str, path: &str, given: &str) -> Outcome<String> {
        // Every kind of id is spelled alike.
        match given.trim().parse::<AgentId>() {
            Ok(id) => Ok(id.to_string()),
            Err(_) => named(noun, &self.all(path).await?, given),
        }
    }

    fn unreachable(&self, error: &reqwest::Error) -> Failure {
        let (origin, cause) = (&self.origin, root_cause(error));
        let detail = if error.is_connect() {
            format!("cannot reach {origin}: {cause}. {}.", way_to_reach(&cause))
        } else {
            format!("{origin} did not answer: {cause}. It may have acted: look before you retry.")
        };
        Failure::new("unreachable", detail)
    }

    fn stranger(&self, status: StatusCode) -> Failure {
        let detail = format!(
            "{} answered {status}, and not as Deskside does. Check the address, its scheme, and \
             any proxy before it.",
            self.origin
        );
        Failure::new("unreachable", detail)
    }
}

/// An exact name wins over one that differs in case.
fn named(noun: &str, items: &[Value], given: &str) -> Outcome<String> {
    let given = given.trim();
    let ids = |fold: fn(&str) -> String| -> Vec<String> {
        (items.iter())
            .filter(|item| item["name"].as_str().map(fold) == Some(fold(given)))
            .map(|item| field(item, "/id"))
            .collect()
    };
    let mut found = ids(str::to_owned);
    if found.is_empty() {
        found = ids(str::to_lowercase);
    }
    match found.as_slice() {
        [id] => Ok(id.clone()),
        [] => Err(Failure::new(
            "not-found",
            format!("no {noun} is called {given:?}. List the {noun}s to see their names and ids."),
        )),
        ids => Err(Failure::new(
            "bad-request",
            format!("several {noun}s are called {given:?}. Give an id: {}", ids.join(", ")),
        )),
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

pub fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
