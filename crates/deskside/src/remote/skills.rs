//! `deskside skills`.

use clap::Subcommand;
use serde_json::{Value, json};

use super::client::{Client, Failure, Outcome};
use super::output::{Column, Report, field, printable, time};

#[derive(Subcommand)]
pub enum Verb {
    /// List an agent's Skills, and those that are shared
    List { agent: String },
    /// Print one of them, given by its name, title or id, as SKILL.md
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
            let skill = by_title(&client.all(&path).await?, &skill)?.unwrap_or(skill);
            let path = format!("skills/{}", client.id_of("Skill", &path, &skill).await?);
            let text = client.markdown(&format!("{path}/SKILL.md")).await?;
            let text = text.lines().map(printable).collect::<Vec<_>>().join("\n");
            Ok(Report::said(client.get(&path).await?, text))
        }
    }
}

/// The id of the Skill with this title, unless it is some Skill's name: only names are unique.
fn by_title(skills: &[Value], given: &str) -> Outcome<Option<String>> {
    let wanted = given.trim().to_lowercase();
    let having = |key: &str| -> Vec<&Value> {
        skills.iter().filter(|skill| field(skill, key).to_lowercase() == wanted).collect()
    };
    match &having("/title")[..] {
        _ if !having("/name").is_empty() => Ok(None),
        [] => Ok(None),
        [skill] => Ok(Some(field(skill, "/id"))),
        several => {
            let names: Vec<_> = several.iter().map(|skill| field(skill, "/name")).collect();
            let names = names.join(", ");
            let detail = format!("several Skills have the title {given:?}. Give a name: {names}");
            Err(Failure::new("bad-request", detail))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_finds_a_skill_if_only_one_has_it() {
        let skills = [("pay-rent", "Pay rent"), ("file-it", "File it"), ("file-it-2", "File it")]
            .map(|(name, title)| json!({ "id": format!("id of {name}"), "name": name, "title": title }));
        assert_eq!(by_title(&skills, " pay Rent").ok(), Some(Some("id of pay-rent".into())));
        assert_eq!(by_title(&skills, "file-it").ok(), Some(None));
        assert!(by_title(&skills, "File it").is_err());
    }
}
