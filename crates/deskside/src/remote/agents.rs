//! `deskside agents`.

use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use deskside_protocol::agents::ScreenKind;
use reqwest::Method;
use serde_json::{Value, json};

use super::client::{Client, Outcome};
use super::output::{Column, Report, field};
use super::{fleet, nodes};

const ARCHIVED: &str = "agents?archived=true";

#[derive(Subcommand)]
pub enum Verb {
    /// List the agents, with their states and who is watching
    List {
        /// List the archived ones instead
        #[arg(long)]
        archived: bool,
    },
    /// Show one agent, given its name or id
    Show { agent: String },
    /// Add an agent, and print its token and CDP address
    Add {
        name: String,
        /// The node to pin it to [default: the only one that you may control]
        #[arg(long)]
        node: Option<String>,
        /// What it works on [default: browser]
        #[arg(long, value_name = "KIND", ignore_case = true, value_parser = screens())]
        screen: Option<ScreenKind>,
    },
    /// Change what an agent works on. This closes what it has open
    Set {
        agent: String,
        #[arg(long, value_name = "KIND", ignore_case = true, value_parser = screens())]
        screen: ScreenKind,
    },
    /// Give an agent another name
    Rename { agent: String, name: String },
    /// Choose the node that an agent works on
    Pin { agent: String, node: String },
    /// Leave an agent with no node
    Unpin { agent: String },
    /// Refuse an agent's calls until it is resumed
    Pause { agent: String },
    /// Let a paused agent work again
    Resume { agent: String },
    /// Start an agent's browser or desktop
    Wake { agent: String },
    /// Stop an agent's browser or desktop and start it again, once nobody has control
    Restart { agent: String },
    /// Stop an agent's browser once nobody uses it. Its profile is kept
    Sleep { agent: String },
    /// Replace an agent's token and CDP address, and print the new ones
    Rotate { agent: String },
    /// Put an agent away, and end its sessions
    Archive { agent: String },
    /// Bring an archived agent back
    Restore { agent: String },
}

fn screens() -> impl TypedValueParser<Value = ScreenKind> {
    PossibleValuesParser::new(ScreenKind::ALL.map(ScreenKind::as_str))
        .try_map(|name| name.to_ascii_lowercase().parse::<ScreenKind>())
}

const COLUMNS: [Column; 6] = [
    ("Id", |agent| field(agent, "/id")),
    ("Name", |agent| field(agent, "/name")),
    ("State", |agent| field(agent, "/state")),
    ("Node", |agent| field(agent, "/node_id")),
    ("Watching", |agent| field(agent, "/watchers")),
    ("Task", |agent| field(agent, "/brief/title")),
];
const DETAILS: [Column; 4] = [
    ("Screen", |agent| field(agent, "/screen")),
    ("In control", |agent| field(agent, "/controller/name")),
    ("Asks", |agent| field(agent, "/ask/reason")),
    ("Browser", |agent| field(agent, "/browser_state")),
];
const CREDENTIALS: [Column; 4] = [
    ("Watch at", |agent| field(agent, "/watch_url")),
    ("Token", |agent| field(agent, "/token")),
    ("CDP address", |agent| field(agent, "/cdp_url")),
    ("MCP address", |agent| field(agent, "/mcp_url")),
];

pub async fn run(client: &Client, verb: Verb) -> Outcome<Report> {
    // Read first: a failure after the change would lose a token that is shown once.
    let known = client.all("nodes").await?;
    let on = async |agent: &str, method: Method, tail: &str, body: Option<Value>| {
        let id = client.id_of("agent", "agents", agent).await?;
        client.send(method, &format!("agents/{id}{tail}"), body).await
    };
    let change = async |agent: &str, body: Value| on(agent, Method::PATCH, "", Some(body)).await;
    let pin = async |agent: &str, node: Option<String>| {
        on(agent, Method::PUT, "/node", Some(json!({ "node_id": node }))).await
    };
    let agent = match verb {
        Verb::List { archived } => {
            let items = client.all(if archived { ARCHIVED } else { "agents" }).await?;
            let draw = |list| Report::table(list, &COLUMNS, "There are no such agents.");
            let table = Report::named(json!({ "items": items }), &known, draw);
            return fleet::with_stop(client, table).await;
        }
        Verb::Wake { agent } => {
            let answer = on(&agent, Method::POST, "/wake", None).await?;
            return Ok(Report::said(answer, "It is waking. `agents show` says when it runs."));
        }
        Verb::Restart { agent } => {
            let answer = on(&agent, Method::POST, "/restart", None).await?;
            return Ok(Report::said(
                answer,
                "If it is awake, it restarts now, or when a take-over ends.",
            ));
        }
        Verb::Sleep { agent } => {
            let answer = on(&agent, Method::POST, "/sleep", None).await?;
            return Ok(Report::said(answer, "Its browser stops once nobody uses it."));
        }
        Verb::Add { name, node, screen } => {
            let mut new = json!({ "name": name });
            if let Some(screen) = screen {
                new["screen"] = json!(screen);
            }
            if let Some(node) = node {
                new["node_id"] = nodes::id_of(client, &node).await?.into();
            }
            client.send(Method::POST, "agents", Some(new)).await?
        }
        Verb::Restore { agent } => {
            let id = client.id_of("archived agent", ARCHIVED, &agent).await?;
            client.send(Method::POST, &format!("agents/{id}/restore"), None).await?
        }
        Verb::Show { agent } => on(&agent, Method::GET, "", None).await?,
        Verb::Rename { agent, name } => change(&agent, json!({ "name": name })).await?,
        Verb::Set { agent, screen } => change(&agent, json!({ "screen": screen })).await?,
        Verb::Pause { agent } => change(&agent, json!({ "paused": true })).await?,
        Verb::Resume { agent } => change(&agent, json!({ "paused": false })).await?,
        Verb::Pin { agent, node } => pin(&agent, Some(nodes::id_of(client, &node).await?)).await?,
        Verb::Unpin { agent } => pin(&agent, None).await?,
        Verb::Rotate { agent } => on(&agent, Method::POST, "/tokens", None).await?,
        Verb::Archive { agent } => on(&agent, Method::DELETE, "", None).await?,
    };
    Ok(Report::named(agent, &known, |agent| {
        if agent["token"].is_string() {
            Report::facts(agent, &[&COLUMNS[..4], &CREDENTIALS])
                .with_note("Keep the token and the CDP address: they are not shown again.")
        } else {
            Report::facts(agent, &[&COLUMNS, &DETAILS])
        }
    }))
}
