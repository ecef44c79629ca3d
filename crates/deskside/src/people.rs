//! `deskside owner` and `deskside organization`. They work on the database itself, so whoever can
//! read the data folder needs no account. The server may be running.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use clap::{Args, Subcommand};
use deskside_protocol::api::Member;
use deskside_protocol::people::Organization;
use deskside_protocol::{OrgId, UserId};
use deskside_signaling::make_link;
use deskside_signaling::storage::{Invited, PeopleChange, Store};
use jiff::Timestamp;
use serde::Serialize;

use crate::settings::Settings;

const MAX_NAME_CHARS: usize = 100;

#[derive(Subcommand)]
pub enum Command {
    /// Get back into an owner's account, on the server's machine
    #[command(subcommand)]
    Owner(OwnerCommand),
    /// Add and list organizations, on the server's machine
    #[command(subcommand)]
    Organization(OrganizationCommand),
}

#[derive(Subcommand)]
pub enum OwnerCommand {
    /// Print a link with which an owner chooses a new email address and password
    Recover {
        /// The owner's email address, name or id; needed if the server has several owners
        owner: Option<String>,
        #[command(flatten)]
        flags: DatabaseFlags,
    },
}

#[derive(Subcommand)]
pub enum OrganizationCommand {
    /// Add an organization, and print the link that lets its first owner in
    Add {
        #[arg(value_parser = name)]
        name: String,
        #[command(flatten)]
        flags: DatabaseFlags,
    },
    /// List the organizations and their owners
    List(DatabaseFlags),
}

#[derive(Args, Clone)]
pub struct DatabaseFlags {
    /// Folder that holds the database
    #[arg(long, value_name = "DIR")]
    data: Option<String>,
    /// TOML file of settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print one line of JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    organization: Organization,
    owners: Vec<Member>,
}

fn name(given: &str) -> Result<String, String> {
    let name = given.trim();
    let valid = (1..=MAX_NAME_CHARS).contains(&name.chars().count());
    (valid && !name.contains(char::is_control))
        .then(|| name.to_owned())
        .ok_or_else(|| format!("a name is 1 to {MAX_NAME_CHARS} characters on one line"))
}

/// The error lists what is wrong with the settings.
pub fn run(command: Command) -> Result<ExitCode, Vec<String>> {
    let (Command::Owner(OwnerCommand::Recover { flags, .. })
    | Command::Organization(
        OrganizationCommand::Add { flags, .. } | OrganizationCommand::List(flags),
    )) = &command;
    let flags = flags.clone();
    flags.run(&mut std::io::stdout(), |settings| carry_out(command, settings))
}

impl DatabaseFlags {
    /// Runs a command with the settings that these flags lead to, and prints its report.
    pub fn run(
        self,
        out: &mut dyn Write,
        command: impl FnOnce(&Settings) -> Result<Report>,
    ) -> Result<ExitCode, Vec<String>> {
        let Self { data, config, json } = self;
        Ok(match command(&crate::configure(config, [("data", data)])?) {
            Ok((text, value)) => {
                let _ = writeln!(out, "{}", if json { value.to_string() } else { text });
                ExitCode::SUCCESS
            }
            Err(error) => {
                eprintln!("error: {error}");
                ExitCode::FAILURE
            }
        })
    }
}

/// What to print, as text and as JSON.
pub type Report = (String, serde_json::Value);

#[tokio::main(flavor = "current_thread")]
async fn carry_out(command: Command, settings: &Settings) -> Result<Report> {
    let database = crate::stores::existing_database(settings)?;
    let store = database.open().await.map_err(|why| anyhow!("cannot open {database}: {why}"))?;
    let report = match command {
        Command::Owner(OwnerCommand::Recover { owner, .. }) => {
            recover(&store, settings, owner.as_deref()).await
        }
        Command::Organization(OrganizationCommand::Add { name, .. }) => {
            add(&store, settings, &name).await
        }
        Command::Organization(OrganizationCommand::List(_)) => {
            list(&store).await.map(|all| (table(&all), serde_json::json!({ "items": all })))
        }
    };
    store.close().await;
    report
}

async fn list(store: &Store) -> Result<Vec<Listed>> {
    let mut all = Vec::new();
    for organization in store.organizations().await? {
        all.push(Listed { owners: store.owners(organization.id).await?, organization });
    }
    Ok(all)
}

fn table(all: &[Listed]) -> String {
    let mut lines = Vec::new();
    for Listed { organization, owners } in all {
        lines.push(format!("{}  {}", organization.id, organization.name));
        for Member { id, name, email, .. } in owners {
            let email = email.as_deref().unwrap_or("no email address");
            lines.push(format!("  owner {id}  {name} ({email})"));
        }
    }
    lines.join("\n")
}

async fn add(store: &Store, settings: &Settings, name: &str) -> Result<Report> {
    let all = store.organizations().await?;
    if all.iter().any(|other| other.name.to_lowercase() == name.to_lowercase()) {
        bail!("there is already an organization of that name: choose another");
    }
    let (org, owner) = store.found_organization(name, "Owner", Timestamp::now()).await?;
    link(store, settings, org, owner, &format!("Added {name}. Give its first owner this link."))
        .await
}

async fn recover(store: &Store, settings: &Settings, wanted: Option<&str>) -> Result<Report> {
    let all = list(store).await?;
    let wanted = wanted.map(|wanted| wanted.trim().to_lowercase());
    let is_wanted = |owner: &Member| {
        let names =
            [Some(owner.id.to_string()), Some(owner.name.to_lowercase()), owner.email.clone()];
        wanted.is_none() || names.contains(&wanted)
    };
    let found: Vec<_> = (all.iter())
        .flat_map(|listed| listed.owners.iter().map(|owner| (listed.organization.id, owner)))
        .filter(|(_, owner)| is_wanted(owner))
        .collect();
    let [(org, owner)] = found[..] else {
        let fault = if found.is_empty() { "there is no such owner" } else { "several owners fit" };
        bail!("{fault}: name one of these by email address or id\n{}", table(&all));
    };
    let lead = format!("With this link, {} chooses a new email address and password.", owner.name);
    link(store, settings, org, owner.id, &lead).await
}

async fn link(
    store: &Store,
    settings: &Settings,
    org: OrgId,
    owner: UserId,
    lead: &str,
) -> Result<Report> {
    let origin = match &settings.public_url {
        Some(url) => url.origin().ascii_serialization(),
        None => store.origin().await?.unwrap_or_else(|| format!("http://{}", settings.listen)),
    };
    let change = PeopleChange { org, by: None, at: Timestamp::now() };
    let made = make_link(store, &origin, &change, Invited::Person(owner)).await?.ok();
    let link = made.and_then(|made| made.link).context("that owner was just removed")?;
    let code = link.rsplit('=').next();
    let value = serde_json::json!({ "id": org, "owner_id": owner, "link": link, "code": code });
    Ok((format!("{lead} It works once, within a day.\n\n  {link}"), value))
}
