//! Watches a mountpoint of Janus's streaming plugin, through its HTTP API. Janus makes the offer.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use reqwest::RequestBuilder;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::Http;

/// Janus ends a session after a minute of silence.
const KEEP_ALIVE: Duration = Duration::from_secs(25);

#[derive(Clone)]
pub struct Janus {
    http: Http,
    url: Url,
    mountpoint: u64,
}

pub struct JanusSession {
    janus: Janus,
    session: String,
    handle: String,
    _keeping_alive: AbortOnDropHandle<()>,
}

impl Janus {
    pub fn new(http: Http, url: Url, mountpoint: u64) -> Self {
        Self { http, url, mountpoint }
    }

    /// Returns the session, and Janus's offer.
    pub async fn watch(&self) -> Result<(JanusSession, String)> {
        let session = self.make("", json!({ "janus": "create" })).await?;
        let attach = json!({ "janus": "attach", "plugin": "janus.plugin.streaming" });
        let handle = self.make(&session, attach).await?;
        let body = json!({ "request": "watch", "id": self.mountpoint });
        self.post(&handle, json!({ "janus": "message", "body": body })).await?;
        let offer = loop {
            let event = self.call(self.http.client.get(self.at(&session))).await?;
            if let Some(sdp) = event["jsep"]["sdp"].as_str() {
                break sdp.to_owned();
            }
        };
        let (janus, path) = (self.clone(), session.clone());
        let _keeping_alive = AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                tokio::time::sleep(KEEP_ALIVE).await;
                let _ = janus.post(&path, json!({ "janus": "keepalive" })).await;
            }
        }));
        Ok((JanusSession { janus: self.clone(), session, handle, _keeping_alive }, offer))
    }

    fn at(&self, path: &str) -> Url {
        self.http.url(&format!("{}{path}", self.url.path().trim_end_matches('/')))
    }

    /// Makes a session or a handle under `path`, and returns its own.
    async fn make(&self, path: &str, message: Value) -> Result<String> {
        let id = self.post(path, message).await?["data"]["id"].as_u64();
        Ok(format!("{path}/{}", id.context("the server does not answer like Janus")?))
    }

    async fn post(&self, path: &str, mut message: Value) -> Result<Value> {
        message["transaction"] = "load".into();
        self.call(self.http.client.post(self.at(path)).json(&message)).await
    }

    async fn call(&self, request: RequestBuilder) -> Result<Value> {
        let reply = self.http.send(request).await?.json::<Value>().await.ok();
        let reply = reply.context("the server does not answer like Janus")?;
        let reasons = [&reply["error"]["reason"], &reply["plugindata"]["data"]["error"]];
        if let Some(reason) = reasons.into_iter().find_map(Value::as_str) {
            bail!("Janus refused: {reason}");
        }
        Ok(reply)
    }
}

impl JanusSession {
    pub async fn start(&self, answer: String) -> Result<()> {
        let jsep = json!({ "type": "answer", "sdp": answer, "trickle": false });
        let message = json!({ "janus": "message", "body": { "request": "start" }, "jsep": jsep });
        self.janus.post(&self.handle, message).await.map(drop)
    }

    pub async fn leave(self) -> Result<()> {
        self.janus.post(&self.session, json!({ "janus": "destroy" })).await.map(drop)
    }
}
