//! `deskside scripts`.

use std::time::Duration;

use clap::Subcommand;
use deskside_protocol::RunId;
use reqwest::Method;
use serde_json::{Value, json};

use super::client::{Client, Failure, Outcome};
use super::output::{Column, Report, field, time};

const LOOK_EVERY: Duration = Duration::from_millis(250);

#[derive(Subcommand)]
pub enum Verb {
    /// List an agent's scripts
    List { agent: String },
    /// Save the actions of a Run that succeeded
    Save { run: RunId, name: String },
    /// List a script's steps
    Show { agent: String, script: String },
    /// Replay a script as a new Run, and wait. Exits with 1 if it stops at a step
    Replay { agent: String, script: String },
    /// Delete a script
    Delete { agent: String, script: String },
}

const COLUMNS: [Column; 4] = [
    ("Name", |script| field(script, "/name")),
    ("Steps", |script| field(script, "/step_count")),
    ("Saved", |script| time(script, "/created_at")),
    ("Id", |script| field(script, "/id")),
];

pub async fn run(client: &Client, verb: Verb) -> Outcome<Report> {
    let list_of = async |agent: &str| -> Outcome<String> {
        Ok(format!("agents/{}/scripts", client.id_of("agent", "agents", agent).await?))
    };
    let path_of = async |agent: &str, script: &str| -> Outcome<String> {
        Ok(format!("scripts/{}", client.id_of("script", &list_of(agent).await?, script).await?))
    };
    match verb {
        Verb::List { agent } => {
            let list = json!({ "items": client.all(&list_of(&agent).await?).await? });
            Ok(Report::table(list, &COLUMNS, "This agent has no scripts."))
        }
        Verb::Save { run, name } => {
            let (path, body) = (format!("runs/{run}/script"), json!({ "name": name }));
            Ok(Report::facts(client.send(Method::POST, &path, Some(body)).await?, &[&COLUMNS]))
        }
        Verb::Show { agent, script } => {
            let script = client.get(&path_of(&agent, &script).await?).await?;
            let steps = (1..).zip(script["steps"].as_array().into_iter().flatten());
            let lines = steps.map(|(at, step)| format!("{at}. {}", field(step, "/act/summary")));
            let text = lines.collect::<Vec<_>>().join("\n");
            Ok(Report::said(script, text))
        }
        Verb::Replay { agent, script } => {
            let path = format!("{}/replays", path_of(&agent, &script).await?);
            follow(client, client.send(Method::POST, &path, None).await?).await
        }
        Verb::Delete { agent, script } => {
            let answer =
                client.send(Method::DELETE, &path_of(&agent, &script).await?, None).await?;
            Ok(Report::said(answer, "The script is deleted."))
        }
    }
}

async fn follow(client: &Client, mut replay: Value) -> Outcome<Report> {
    let run = field(&replay, "/run_id");
    while replay["state"] == "running" {
        tokio::time::sleep(LOOK_EVERY).await;
        replay = client.get(&format!("runs/{run}/replay")).await?;
    }
    let [steps, done, step, summary, code, detail] =
        ["/steps", "/done", "/stop/step", "/stop/summary", "/stop/code", "/stop/detail"]
            .map(|pointer| field(&replay, pointer));
    if replay["state"] == "succeeded" {
        return Ok(Report::said(replay, format!("Run {run} did {done} of {steps} steps.")));
    }
    let detail = match replay["stop"].is_object() {
        true => {
            format!("Run {run} stopped at step {step} of {steps} ({summary}). {code}: {detail}")
        }
        false => format!("Run {run} was ended after {done} of {steps} steps."),
    };
    Err(Failure::new("replay-stopped", detail))
}
