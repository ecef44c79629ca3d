//! `deskside serve`: the server alone. Nodes join it from other machines.

use anyhow::Result;
use deskside_signaling::{Config, Server};
use prometheus::Registry;
use serde_json::{Map, Value, json};

use crate::assets::ASSETS;
use crate::background::{Launch, hand_over};
use crate::data::DataFolder;
use crate::running::Parts;
use crate::settings::Settings;

#[tokio::main]
pub async fn run(settings: Settings, json: bool, launch: Launch) -> Result<()> {
    let mut parts = Parts::new()?;
    let data = crate::stores::hold_folder(&settings)?;
    let server = Server::bind_alone(config(&settings, &data), &Registry::new()).await?;
    let _address = crate::remote::announce(data.path(), server.loopback_url().as_str())?;
    let token = owner_token(&server, &settings, &data).await?;
    let (url, login_url) = (server.url(), server.login_url().await?);
    let announcement = match json {
        true => json!({ "url": url, "login_url": login_url, "token": token }).to_string(),
        false => banner(&url, &login_url, &settings, &data),
    };
    parts.start(|stop| async move { Ok(server.run(stop).await?) });
    parts.run(async { Ok(hand_over(launch, announcement)) }).await
}

pub fn config(settings: &Settings, data: &DataFolder) -> Config {
    Config {
        data_dir: data.path().to_owned(),
        database_url: settings.database_url.clone(),
        s3: settings.s3.clone(),
        listen: settings.listen,
        media_listen: settings.media_listen.unwrap_or(settings.listen),
        replica_listen: settings.replica_listen,
        public_addresses: settings.public_addresses.clone(),
        public_url: settings.public_url.clone(),
        cors_origins: settings.cors_origins.clone(),
        model: settings.model.clone(),
        front: settings.front.clone(),
        turn: settings.turn.clone(),
        metrics_token: settings.metrics_token.clone(),
        sign_in: settings.sign_in.clone(),
        vault_key: settings.vault_key.clone(),
        arming_seconds: settings.arming_seconds,
        brand: settings.brand.clone(),
        limits: settings.limits,
        assets: ASSETS,
    }
}

/// Makes the owner on first start. Tokens that `up` left in the file stay there.
async fn owner_token(server: &Server, settings: &Settings, data: &DataFolder) -> Result<String> {
    let mut tokens: Map<String, Value> = data.read_tokens()?.unwrap_or_default();
    let kept = tokens.get("owner_token").and_then(Value::as_str);
    let token = server.bootstrap_owner(&settings.owner_name, kept).await?;
    if kept != Some(token.as_str()) {
        tokens.insert("owner_token".into(), token.as_str().into());
        data.write_tokens(&tokens)?;
    }
    Ok(token)
}

fn banner(url: &str, login_url: &str, settings: &Settings, data: &DataFolder) -> String {
    let (version, tokens) = (env!("CARGO_PKG_VERSION"), data.tokens_path());
    let tokens = tokens.display();
    let reach = match settings.listen.ip().is_loopback() && settings.public_url.is_none() {
        true => "  Only this machine can reach it. For others, use --listen 0.0.0.0:7420.\n\n",
        false => "",
    };
    format!(
        "
  Deskside {version} is serving at {url}

  1. Sign in (this link works once), and set your email and password under Settings:
     {login_url}

  2. Add computers for your agents to work on:
     {url}/settings/nodes

  The owner's API token: {tokens}

{reach}  Press Ctrl+C to stop.
"
    )
}
