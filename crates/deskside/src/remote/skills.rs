//! `deskside skills`.

use clap::Subcommand;
use serde_json::json;

use super::client::{Client, Outcome};
use super::output::{Column, Report, field, printable, time};

#[derive(Subcommand)]
pub enum Verb {
    /// List an agent's Skills, and those that are shared
    List { agent: String },
    /// Print one of them as SKILL.md
    Export { agent: String, skill: String },
}

const COLUMNS: [Column; 5] = [
    ("Name", |skill| field(skill, "/name")),
    ("Title", |skill| field(skill, "/title")),
    ("Agent", |skill| field(skill, "/agent_name")),
    ("Shared", |skill| field(skill, "/shared")),
    ("Adopted", |skill| time(skill, "/created_at")),
];

pub async fn run(client: &Client, verb: Verb) -> Outcome<Report> {
    let (Verb::List { agent } | Verb::Export { agent, .. }) = &verb;
    let path = format!("agents/{}/skills", client.id_of("agent", "agents", agent).await?);
    match verb {
        Verb::List { .. } => {
            let list = json!({ "items": client.all(&path).await? });
            Ok(Report::table(list, &COLUMNS, "This agent has no Skills."))
        }
        Verb::Export { skill, .. } => {
            let path = format!("skills/{}", client.id_of("Skill", &path, &skill).await?);
            let text = client.markdown(&format!("{path}/SKILL.md")).await?;
            let text = text.lines().map(printable).collect::<Vec<_>>().join("\n");
            Ok(Report::said(client.get(&path).await?, text))
        }
    }
}
