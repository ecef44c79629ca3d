//! `deskside nodes`. What runs on a node itself is `deskside node`.

use clap::Subcommand;
use clap::builder::PossibleValuesParser;
use deskside_protocol::Policy;
use reqwest::Method;
use serde_json::{Value, json};

use super::client::{Client, Outcome};
use super::fleet;
use super::output::{Column, Report, field, time};

#[derive(Subcommand)]
pub enum Verb {
    /// List the nodes, and why any cannot be watched
    List,
    /// Show one node, given its name or id
    Show { node: String },
    /// Make a one-time code, and print the command that enrols a machine with it
    Add {
        /// [default: the machine's own]
        name: Option<String>,
        /// Enrol this node again, instead of a new one
        #[arg(long, value_name = "NODE")]
        again: Option<String>,
    },
    /// Give a node another name
    Rename { node: String, name: String },
    /// Choose who may watch and control a node, besides its owner
    #[command(group(clap::ArgGroup::new("policy").required(true).multiple(true)))]
    Allow {
        node: String,
        /// Who may watch it
        #[arg(long, group = "policy", value_name = "WHO", value_parser = policies())]
        watch: Option<String>,
        /// Who may control it, and so also watch it
        #[arg(long, group = "policy", value_name = "WHO", value_parser = policies())]
        control: Option<String>,
    },
    /// End a node's sessions and refuse new work, for now
    Pause { node: String },
    /// Refuse new work on a node, and let what it has finish
    Drain { node: String },
    /// Take a node out of service
    Disable { node: String },
    /// Put a paused, draining or disabled node back to work
    Resume { node: String },
    /// Revoke a node's credential. It must be enrolled again
    Revoke { node: String },
    /// Remove a node, and unpin its agents
    Remove { node: String },
}

fn policies() -> PossibleValuesParser {
    PossibleValuesParser::new(Policy::ALL.map(Policy::as_str))
}

const COLUMNS: [Column; 6] = [
    ("Id", |node| field(node, "/id")),
    ("Name", |node| field(node, "/name")),
    ("State", state),
    ("Screen", |node| channel(node, "screen")),
    ("Terminal", |node| channel(node, "terminal")),
    ("Last seen", |node| time(node, "/last_seen_at")),
];
const DETAILS: [Column; 7] = [
    ("Online", |node| field(node, "/online")),
    ("Enrolled", |node| field(node, "/enrolled")),
    ("Platform", |node| field(node, "/platform")),
    ("Version", |node| field(node, "/capabilities/version")),
    ("Isolation", |node| field(node, "/capabilities/isolation")),
    ("May watch", watchers),
    ("May control", |node| field(node, "/control_policy")),
];

fn state(node: &Value) -> String {
    let is_revoked = node["enrolled"] == false && node["external_agent_id"].is_null();
    if is_revoked { "revoked".to_owned() } else { field(node, "/state") }
}

/// Whoever may control may watch, so the wider policy counts.
fn watchers(node: &Value) -> String {
    let is_set = |who: &&str| node["watch_policy"] == *who || node["control_policy"] == *who;
    ["members", "admins"].into_iter().find(is_set).unwrap_or("owner").to_owned()
}

fn channel(node: &Value, name: &str) -> String {
    if node[name].is_null() { "ready".to_owned() } else { field(&node[name], "") }
}

pub async fn id_of(client: &Client, given: &str) -> Outcome<String> {
    client.id_of("node", "nodes", given).await
}

pub async fn run(client: &Client, verb: Verb) -> Outcome<Report> {
    let on = async |node: &str, method: Method, tail: &str, body: Option<Value>| {
        let id = id_of(client, node).await?;
        client.send(method, &format!("nodes/{id}{tail}"), body).await
    };
    let change = async |node: &str, body: Value| on(node, Method::PATCH, "", Some(body)).await;
    let node = match verb {
        Verb::List => {
            let list = json!({ "items": client.all("nodes").await? });
            let table = Report::table(list, &COLUMNS, "There are no nodes that you may see.");
            return fleet::with_stop(client, table).await;
        }
        Verb::Add { name, again } => return add(client, name, again).await,
        Verb::Revoke { node } => {
            let answer = on(&node, Method::DELETE, "/token", None).await?;
            return Ok(Report::said(answer, "Revoked. `nodes add --again` enrols it again."));
        }
        Verb::Remove { node } => {
            return Ok(Report::said(on(&node, Method::DELETE, "", None).await?, "Removed."));
        }
        Verb::Show { node } => on(&node, Method::GET, "", None).await?,
        Verb::Rename { node, name } => change(&node, json!({ "name": name })).await?,
        Verb::Allow { node, watch, control } => {
            change(&node, json!({ "watch_policy": watch, "control_policy": control })).await?
        }
        Verb::Pause { node } => change(&node, json!({ "state": "paused" })).await?,
        Verb::Drain { node } => change(&node, json!({ "state": "draining" })).await?,
        Verb::Disable { node } => change(&node, json!({ "state": "disabled" })).await?,
        Verb::Resume { node } => change(&node, json!({ "state": "active" })).await?,
    };
    Ok(Report::facts(node, &[&COLUMNS, &DETAILS]))
}

async fn add(client: &Client, name: Option<String>, again: Option<String>) -> Outcome<Report> {
    let node = match again {
        Some(node) => Some(id_of(client, &node).await?),
        None => None,
    };
    let new = json!({ "name": name, "node_id": node });
    let enrolment = client.send(Method::POST, "node-enrolments", Some(new)).await?;
    let text = format!(
        "On that machine, before {}, run:\n\n  {}\n  deskside node start --attend",
        time(&enrolment, "/expires_at"),
        field(&enrolment, "/command"),
    );
    Ok(Report::said(enrolment, text))
}
