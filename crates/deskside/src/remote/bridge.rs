//! `deskside mcp`: joins a client that speaks MCP on standard input and output to an agent's address.

use std::process::ExitCode;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::{RequestBuilder, redirect};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::task::JoinSet;
use url::Url;

use super::client::{is_loopback, root_cause};

const TOKEN: &str = "DESKSIDE_AGENT_TOKEN";
/// Messages under way. The next is read when one is answered.
const AT_ONCE: usize = 64;
const MAX_ANSWER_BYTES: usize = 16 << 20;
const CONNECT_WITHIN: Duration = Duration::from_secs(10);
/// How long answers are still passed on once the input has ended.
const LAST_ANSWERS_WITHIN: Duration = Duration::from_secs(5);

struct Bridge {
    http: reqwest::Client,
    url: Url,
    token: String,
    /// What `initialize` agreed on.
    version: OnceLock<String>,
}

pub fn run(url: &str) -> ExitCode {
    let running = Bridge::new(url).and_then(|bridge| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        runtime.map_err(|error| error.to_string())?.block_on(Arc::new(bridge).relay());
        Ok(())
    });
    running.map_or_else(
        |why| {
            eprintln!("error: {why}");
            ExitCode::from(2)
        },
        |()| ExitCode::SUCCESS,
    )
}

impl Bridge {
    fn new(url: &str) -> Result<Self, String> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("that is no MCP address. Copy it from the agent's page.")?;
        let token =
            std::env::var(TOKEN).map_err(|_| format!("set {TOKEN} to the agent's token."))?;
        let http = reqwest::Client::builder().redirect(redirect::Policy::none());
        let http = if is_loopback(&url) { http.no_proxy() } else { http };
        let http = if url.scheme() == "http" { http.tls_certs_only([]) } else { http };
        let http = http.connect_timeout(CONNECT_WITHIN).build().map_err(|it| root_cause(&it))?;
        Ok(Self { http, url, token: token.trim().to_owned(), version: OnceLock::new() })
    }

    async fn relay(self: Arc<Self>) {
        let (mut lines, mut under_way) =
            (BufReader::new(tokio::io::stdin()).lines(), JoinSet::new());
        while let Ok(Some(line)) = lines.next_line().await {
            while under_way.try_join_next().is_some() {}
            if under_way.len() >= AT_ONCE {
                under_way.join_next().await;
            }
            match serde_json::from_str(&line) {
                Ok(message) => drop(under_way.spawn(self.clone().pass(message))),
                Err(_) if line.trim().is_empty() => {}
                Err(_) => fail(&Value::Null, -32700, "That line is not JSON."),
            }
        }
        let _ = tokio::time::timeout(LAST_ANSWERS_WITHIN, under_way.join_all()).await;
    }

    async fn pass(self: Arc<Self>, message: Value) {
        match (self.exchange(&message).await, message.get("id")) {
            (Ok(true), _) | (Ok(false), None) => {}
            (Ok(false), Some(id)) => fail(id, -32603, "Deskside gave no answer. Try again."),
            (Err(why), Some(id)) => fail(id, -32603, &why),
            (Err(why), None) => eprintln!("error: {why}"),
        }
    }

    fn request(&self, message: &Value) -> RequestBuilder {
        let params = &message["params"];
        let own = params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str();
        let headers = [
            ("accept", Some("application/json, text/event-stream")),
            ("mcp-protocol-version", own.or(self.version.get().map(String::as_str))),
            ("mcp-method", message["method"].as_str()),
            ("mcp-name", params["name"].as_str().or(params["uri"].as_str())),
        ];
        let request = self.http.post(self.url.clone()).bearer_auth(&self.token).json(message);
        let given = headers.into_iter().filter_map(|(name, value)| Some((name, value?)));
        given.fold(request, |request, (name, value)| request.header(name, value))
    }

    /// Says whether the message was answered.
    async fn exchange(&self, message: &Value) -> Result<bool, String> {
        let lost = |error| format!("Cannot reach Deskside: {}. Is it running?", root_cause(&error));
        let mut response = self.request(message).send().await.map_err(lost)?;
        let (mut held, mut is_answered) = (Vec::new(), false);
        while let Some(chunk) = response.chunk().await.map_err(lost)? {
            held.extend_from_slice(&chunk);
            if held.len() > MAX_ANSWER_BYTES {
                return Err("The answer is too large. Check the address.".into());
            }
            // The server puts each event's JSON on one line.
            while let Some(end) = held.iter().position(|byte| *byte == b'\n') {
                let line: Vec<_> = held.drain(..=end).collect();
                is_answered |= line.strip_prefix(b"data:").is_some_and(|data| self.tell(data));
            }
        }
        is_answered |= self.tell(&held);
        if is_answered || response.status().is_success() {
            return Ok(is_answered);
        }
        let problem: Value = serde_json::from_slice(&held).unwrap_or_default();
        let detail = problem["detail"].as_str().unwrap_or("Check the address.");
        Err(format!("Deskside answered {}. {detail}", response.status()))
    }

    /// Passes on a JSON-RPC message, and says whether it is an answer.
    fn tell(&self, json: &[u8]) -> bool {
        let message: Value = serde_json::from_slice(json).unwrap_or_default();
        if message["jsonrpc"].is_null() {
            return false;
        }
        if let Some(version) = message["result"]["protocolVersion"].as_str() {
            let _ = self.version.set(version.to_owned());
        }
        say(&message);
        message["method"].is_null()
    }
}

fn fail(id: &Value, code: i32, why: &str) {
    say(&json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": why } }));
}

/// A client that has gone closes the input too, which ends the bridge.
fn say(message: &Value) {
    use std::io::Write;
    let _ = writeln!(std::io::stdout().lock(), "{message}");
}
