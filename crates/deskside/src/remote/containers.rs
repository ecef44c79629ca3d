//! `deskside containers`.

use clap::Subcommand;
use jiff::{Span, SpanRelativeTo, Unit};
use reqwest::Method;
use serde_json::{Value, json};

use super::client::{Client, Outcome};
use super::output::{Column, Report, field, time};

#[derive(Subcommand)]
pub enum Verb {
    /// List the contained computers
    List,
    /// Put an agent's computer in a container
    #[command(after_help = "DIR is a folder on the agent's node, within its workspace_folders \
                            setting. See docs/containers.md.")]
    Create {
        agent: String,
        /// Mount this folder as ~/workspace
        #[arg(long, value_name = "DIR")]
        workspace: Option<String>,
        /// Mount it read-only
        #[arg(long, requires = "workspace", conflicts_with = "copy_from")]
        read_only: bool,
        /// Start ~/workspace as a copy of this folder instead
        #[arg(long, value_name = "DIR", conflicts_with = "workspace")]
        copy_from: Option<String>,
        /// Stop it this long after each start, as in 90s, 30m or 8h
        #[arg(long, value_name = "TIME", value_parser = seconds)]
        timeout: Option<u32>,
    },
    /// End what runs in a container. Its home is kept
    Stop { agent: String },
    /// Start a container, or give a running one its whole time again
    Start {
        agent: String,
        /// Replace its time-out. 0 is none
        #[arg(long, value_name = "TIME", value_parser = seconds)]
        timeout: Option<u32>,
    },
    /// Remove a container. A mounted workspace is never deleted
    Remove {
        agent: String,
        /// Delete the agent's logins and home too, with any copied workspace
        #[arg(long)]
        delete_home: bool,
    },
}

const COLUMNS: [Column; 6] = [
    ("Agent", |it| field(it, "/agent_id")),
    ("Node", |it| field(it, "/node_id")),
    ("State", |it| field(it, "/state")),
    ("Workspace", |it| field(it, "/workspace/folder")),
    ("Mode", |it| field(it, "/workspace/mode")),
    ("Time-out at", |it| time(it, "/stops_at")),
];

pub async fn run(client: &Client, verb: Verb) -> Outcome<Report> {
    let known = [client.all("agents").await?, client.all("nodes").await?].concat();
    let post = async |agent: &str, tail: &str, body: Option<Value>| {
        let id = client.id_of("agent", "agents", agent).await?;
        client.send(Method::POST, &format!("agents/{id}/container{tail}"), body).await
    };
    let container = match verb {
        Verb::List => {
            let list = json!({ "items": client.all("containers").await? });
            let draw = |list| Report::table(list, &COLUMNS, "No agent has a container.");
            return Ok(Report::named(list, &known, draw));
        }
        Verb::Remove { agent, delete_home } => return remove(client, &agent, delete_home).await,
        Verb::Create { agent, workspace, read_only, copy_from, timeout } => {
            let mode = if read_only { "read-only" } else { "mounted" };
            let workspace = (workspace.map(|folder| (folder, mode)))
                .or(copy_from.map(|folder| (folder, "copied")))
                .map(|(folder, mode)| json!({ "folder": folder, "mode": mode }));
            let new = json!({ "workspace": workspace, "timeout_seconds": timeout });
            post(&agent, "", Some(new)).await?
        }
        Verb::Stop { agent } => post(&agent, "/stop", None).await?,
        Verb::Start { agent, timeout } => {
            post(&agent, "/start", Some(json!({ "timeout_seconds": timeout }))).await?
        }
    };
    Ok(Report::named(container, &known, |container| Report::facts(container, &[&COLUMNS])))
}

async fn remove(client: &Client, agent: &str, delete_home: bool) -> Outcome<Report> {
    let path = format!("agents/{}", client.id_of("agent", "agents", agent).await?);
    // First, so that a reset that is refused leaves all as it was.
    if delete_home {
        let list = client.get(&path.replace("agents/", "containers?agent_id=")).await?;
        let Some(node) = list["items"][0]["node_id"].as_str() else {
            return Ok(Report::said(json!({}), "It has no container. Nothing was deleted."));
        };
        let name = json!({ "name": client.get(&path).await?["name"] });
        client.send(Method::POST, &format!("{path}/profiles/{node}/reset"), Some(name)).await?;
    }
    let answer = client.send(Method::DELETE, &format!("{path}/container"), None).await?;
    let home = if delete_home { "deleted" } else { "kept" };
    Ok(Report::said(answer, format!("It has no container now. Its logins and home were {home}.")))
}

/// A bare number is of seconds.
fn seconds(text: &str) -> Result<u32, &'static str> {
    let in_words = || {
        let span: Span = text.trim().to_lowercase().parse().ok()?;
        let total = span.total((Unit::Second, SpanRelativeTo::days_are_24_hours())).ok()?;
        u32::try_from(total.ceil() as i64).ok()
    };
    text.trim().parse().ok().or_else(in_words).ok_or("give a time such as 90s, 30m, 8h or 2d")
}
