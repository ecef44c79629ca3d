//! `deskside node enrol`: trades a one-time code for this machine's credential.

use std::io::Write;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use deskside_protocol::fleet::{ENROL_PATH, Enrol, Enrolled};
use reqwest::redirect::Policy;
use serde_json::{Value, json};
use url::{Host, Url};

use super::{Membership, Place};
use crate::data::DataFolder;
use crate::settings::Settings;

const ANSWER_WITHIN: Duration = Duration::from_secs(30);

/// Takes any address on the server, since one is likely to be copied from a browser.
pub fn parse_address(text: &str) -> Result<Url, String> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.and_then(|url| url.origin().ascii_serialization().parse().ok())
        .ok_or_else(|| "must be an http or https address, such as https://desk.example.com".into())
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(settings: &Settings, url: &Url, code: String, replace: bool) -> Result<Enrolled> {
    // Whatever can fail here does so before the code is spent.
    let data = DataFolder::open_for_node(&settings.node_folder()?)?;
    if !replace && let Some(Membership { server, .. }) = data.read_tokens()? {
        bail!(
            "this machine is already enrolled with {server}. Add --replace to give that up, or \
             use --data for a second node"
        );
    }
    if url.scheme() == "http" && !is_loopback(url) {
        tracing::warn!("over http, anyone on the way can read this node's credential: use https");
    }
    let enrolled = trade(url, Enrol { code, name: settings.node_name() }).await?;
    let (server, token) = (url.origin().ascii_serialization(), enrolled.token.clone());
    data.write_tokens(&Membership { server, node_id: enrolled.node_id, token })?;
    Ok(enrolled)
}

async fn trade(url: &Url, enrol: Enrol) -> Result<Enrolled> {
    let client = reqwest::Client::builder().timeout(ANSWER_WITHIN).redirect(Policy::none());
    let client = if is_loopback(url) { client.no_proxy() } else { client }.build()?;
    let unreached = |error: reqwest::Error| {
        let cause = anyhow!(error).root_cause().to_string();
        anyhow!("cannot reach {url}: {cause}. {}", crate::remote::way_to_reach(&cause))
    };
    let response =
        client.post(url.join(ENROL_PATH)?).json(&enrol).send().await.map_err(unreached)?;
    let status = response.status();
    let body: Value = response.json().await.unwrap_or_default();
    if let Some(detail) = body["detail"].as_str() {
        bail!("{}", printable(detail));
    }
    serde_json::from_value(body).map_err(|_| {
        anyhow!(
            "{url} answered {status}, which is not how a Deskside server answers. \
             Use the address that its Settings page shows"
        )
    })
}

pub fn report(Enrolled { node_id, name, .. }: &Enrolled, url: &Url, place: &Place, json: bool) {
    let server = url.origin().ascii_serialization();
    let flag = |name: &str, value: Option<String>| {
        value.map(|value| format!(" --{name} {value:?}")).unwrap_or_default()
    };
    let config = place.config.as_ref().map(|path| path.display().to_string());
    let flags = flag("data", place.data.clone()) + &flag("config", config);
    let text = match json {
        true => json!({ "node_id": node_id, "name": name, "server": server }).to_string(),
        false => format!(
            "{} is enrolled with {server}. Start it with:\n\n  deskside node start --attend{flags}\n",
            printable(name)
        ),
    };
    // Nobody may be reading, and the credential is already kept.
    let _ = writeln!(std::io::stdout(), "{text}");
}

/// A server's words must not drive the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}
