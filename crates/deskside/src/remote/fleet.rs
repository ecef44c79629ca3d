//! `deskside fleet`: the stop switch.

use clap::Subcommand;
use reqwest::Method;
use serde_json::{Value, json};

use super::client::{Client, Outcome};
use super::output::{Report, field, time};

#[derive(Subcommand)]
pub enum Verb {
    /// Say whether the stop switch is on
    Status,
    /// End every session, and refuse new ones and agents' calls
    Stop {
        /// Why. Everyone in the organization sees it
        #[arg(required = true)]
        reason: Vec<String>,
    },
    /// Lift the stop switch
    Resume,
}

pub async fn run(client: &Client, verb: Verb) -> Outcome<Report> {
    let fleet = match verb {
        Verb::Status => client.get("fleet").await?,
        Verb::Stop { reason } => {
            let body = json!({ "reason": reason.join(" ") });
            client.send(Method::PUT, "fleet/stop", Some(body)).await?
        }
        Verb::Resume => {
            client.send(Method::DELETE, "fleet/stop", None).await?;
            client.get("fleet").await?
        }
    };
    let text = stop(&fleet).unwrap_or_else(|| "The fleet is running.".to_owned());
    Ok(Report::said(fleet, text))
}

/// Says under a list that the fleet is stopped, which its rows do not show.
pub async fn with_stop(client: &Client, report: Report) -> Outcome<Report> {
    Ok(match stop(&client.get("fleet").await?) {
        Some(note) => report.with_note(&note),
        None => report,
    })
}

fn stop(fleet: &Value) -> Option<String> {
    (!fleet["stop"].is_null()).then(|| {
        format!(
            "{} stopped the fleet at {}: {}\n`deskside fleet resume` lifts the stop.",
            field(fleet, "/stop/by/name"),
            time(fleet, "/stop/since"),
            field(fleet, "/stop/reason"),
        )
    })
}
