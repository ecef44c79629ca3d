//! `deskside sessions`.

use clap::Subcommand;
use deskside_protocol::SessionId;
use reqwest::Method;
use serde_json::{Value, json};

use super::client::{Client, Outcome};
use super::output::{Column, Report, field, time};

#[derive(Subcommand)]
pub enum Verb {
    /// List sessions, newest first
    List {
        /// Leave out those that have ended
        #[arg(long)]
        open: bool,
        /// List at most this many
        #[arg(long, value_name = "N", default_value = "50")]
        limit: std::num::NonZeroUsize,
    },
    /// Show one session
    Show {
        #[arg(value_parser = session_id)]
        id: SessionId,
    },
    /// End a session of yours, for all of its viewers
    Close {
        #[arg(value_parser = session_id)]
        id: SessionId,
    },
}

fn session_id(given: &str) -> Result<SessionId, &'static str> {
    given.trim().parse().map_err(|_| "give the whole id, as `deskside sessions list` shows it")
}

const COLUMNS: [Column; 7] = [
    ("Id", |session| field(session, "/id")),
    ("Person", |session| field(session, "/user/name")),
    ("Agent", |session| field(session, "/agent_id")),
    ("Node", |session| field(session, "/node_id")),
    ("Channel", |session| field(session, "/channel")),
    ("State", |session| field(session, "/state")),
    ("Opened", |session| time(session, "/opened_at")),
];
const DETAILS: [Column; 3] = [
    ("Closed", |session| time(session, "/closed_at")),
    ("Because", |session| field(session, "/close_reason")),
    ("Take-overs", |session| session["spans"].as_array().map_or(0, Vec::len).to_string()),
];

pub async fn run(client: &Client, verb: Verb) -> Outcome<Report> {
    let known = [client.all("agents").await?, client.all("nodes").await?].concat();
    let id = match verb {
        Verb::List { open, limit } => {
            let wanted = |session: &Value| !open || session["state"] != "ended";
            let items = client.newest("sessions", limit.get(), wanted).await?;
            let draw = |list| Report::table(list, &COLUMNS, "There are no such sessions.");
            return Ok(Report::named(json!({ "items": items }), &known, draw));
        }
        Verb::Show { id } => id,
        Verb::Close { id } => {
            client.send(Method::DELETE, &format!("sessions/{id}"), None).await?;
            id
        }
    };
    let session = client.get(&format!("sessions/{id}")).await?;
    Ok(Report::named(session, &known, |session| Report::facts(session, &[&COLUMNS, &DETAILS])))
}
