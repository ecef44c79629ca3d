//! The `deskside` binary: the command line, the [`settings`], and the wiring of a server and a node.

mod assets;
mod audit;
mod background;
mod backup;
mod data;
mod doctor;
mod exposure;
mod journal;
mod logging;
mod node;
mod people;
mod ready;
mod remote;
mod running;
mod serve;
mod settings;
mod signals;
mod stores;
mod up;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

use crate::background::Launch;
use crate::settings::{Loaded, LogFormat, Settings, Sources};

/// Watch an AI agent's browser or desktop live, over WebRTC.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a server and one node, with an owner and one agent made on first start
    #[command(
        after_help = "Every other setting is a key in the --config file, or DESKSIDE_<NAME> \
                            in the environment: see docs/settings.md."
    )]
    Up(UpFlags),
    /// Run the server alone, for nodes on other machines to join
    #[command(after_help = "See docs/fleet.md, and docs/settings.md for every other setting.")]
    Serve(StartFlags),
    #[command(flatten)]
    Background(background::Command),
    /// Make this machine a node of a server
    #[command(subcommand)]
    Node(node::Command),
    /// Serve an agent's MCP address on standard input and output
    #[command(after_help = "Set DESKSIDE_AGENT_TOKEN to the agent's token. See docs/mcp.md.")]
    Mcp {
        /// The agent's MCP address
        url: String,
    },
    /// Check that this machine is ready for `up`, and say what to change
    #[command(after_help = "Exits with 1 if a check fails. See docs/operating.md.")]
    Doctor(ServerFlags),
    /// Work with the audit trail
    #[command(subcommand)]
    Audit(AuditCommand),
    /// Work with the journal of agents' actions
    #[command(subcommand)]
    Journal(JournalCommand),
    #[command(flatten)]
    Backup(backup::Command),
    #[command(flatten)]
    People(people::Command),
    #[command(flatten)]
    Remote(remote::Command),
}

#[derive(Subcommand)]
enum AuditCommand {
    /// Check that no audit row was changed, removed or reordered. The server may be running
    #[command(
        after_help = "Exits with 0 if the trail is intact, 1 if it was altered, and 2 if it \
                            could not be checked. See docs/audit.md."
    )]
    Verify(VerifyFlags),
}

#[derive(Subcommand)]
enum JournalCommand {
    /// Check that no action or frame was changed, removed or reordered. The server may be running
    #[command(
        after_help = "Exits with 0 if the journal is intact, 1 if it was altered, and 2 if it \
                            could not be checked. See docs/journal.md."
    )]
    Verify(VerifyFlags),
}

#[derive(Args)]
struct VerifyFlags {
    /// Folder that holds the database
    #[arg(long, value_name = "DIR")]
    data: Option<String>,
    /// TOML file of settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A head that an earlier check printed; fail unless the chain still holds it
    #[arg(long, value_name = "HASH", value_parser = audit::parse_hash)]
    head: Option<String>,
    /// Print one line of JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
struct ServerFlags {
    /// Folder for the database, the tokens and the browser's profile
    #[arg(long, value_name = "DIR")]
    data: Option<String>,
    /// Address and port to listen on; port 0 picks a free one [default: 127.0.0.1:7420]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// TOML file of settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print one line of JSON instead of text
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
struct StartFlags {
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    launch: Launch,
}

#[derive(Args)]
struct UpFlags {
    #[command(flatten)]
    start: StartFlags,
    /// What the agent works on: browser, desktop, machine or own-browser. It is remembered
    #[arg(long, value_name = "KIND")]
    screen: Option<String>,
    /// Let agents be given this machine's own screen, mouse and keyboard
    #[arg(long)]
    own_screen: bool,
    /// Let agents be given tabs in your own Chrome or Edge
    #[arg(long)]
    own_browser: bool,
}

/// As clap exits for a bad command line.
const BAD_SETTINGS: u8 = 2;
/// Not 1, so that a script can tell a check that failed from one that was never made.
const NOT_VERIFIED: u8 = 2;

fn main() -> ExitCode {
    deskside_node::sandbox::enter_if_asked();
    let ran = match Cli::parse().command {
        Command::Remote(command) => {
            return remote::run(command, <Cli as clap::CommandFactory>::command());
        }
        Command::Up(flags) => {
            let shared = [("own_screen", flags.own_screen), ("own_browser", flags.own_browser)];
            let mut more = Vec::from(shared.map(|(name, on)| (name, on.then(|| on.to_string()))));
            more.push(("screen", flags.screen));
            start(flags.start, more, up::run)
        }
        Command::Serve(flags) => start(flags, Vec::new(), serve::run),
        Command::Background(command) => background::run(command),
        Command::Mcp { url } => return remote::bridge::run(&url),
        Command::Node(command) => node::run(command),
        Command::Doctor(ServerFlags { data, listen, config, json }) => {
            configure(config, [("data", data), ("listen", listen)])
                .map(|settings| ExitCode::from(u8::from(!doctor::run(&settings, json))))
                .inspect_err(|errors| doctor::bad_settings(errors, json))
        }
        Command::Backup(command) => backup::run(command),
        Command::People(command) => people::run(command),
        Command::Audit(AuditCommand::Verify(VerifyFlags { data, config, head, json })) => {
            configure(config, [("data", data)])
                .map(|settings| verdict(audit::verify(&settings, head.as_deref(), json)))
        }
        Command::Journal(JournalCommand::Verify(VerifyFlags { data, config, head, json })) => {
            configure(config, [("data", data)])
                .map(|settings| verdict(journal::verify(&settings, head.as_deref(), json)))
        }
    };
    ran.unwrap_or_else(|errors| {
        errors.iter().for_each(|error| eprintln!("error: {error}"));
        ExitCode::from(BAD_SETTINGS)
    })
}

fn start(
    StartFlags { server: ServerFlags { data, listen, config, json }, launch }: StartFlags,
    more: Vec<(&'static str, Option<String>)>,
    run: fn(Settings, bool, Launch) -> anyhow::Result<()>,
) -> Result<ExitCode, Vec<String>> {
    let settings = configure(config, [("data", data), ("listen", listen)].into_iter().chain(more))?;
    Ok(launch.start(settings, |settings| {
        if let Some(warning) = exposure::warning(&settings) {
            tracing::warn!("{warning}. {}", exposure::WAY_OUT);
        }
        run(settings, json, launch)
    }))
}

/// Loads the settings, and starts the log as they say.
fn configure(
    file: Option<PathBuf>,
    flags: impl IntoIterator<Item = (&'static str, Option<String>)>,
) -> Result<Settings, Vec<String>> {
    let Loaded { settings, warnings } = settings::load(Sources {
        file,
        environment: std::env::vars_os().collect(),
        flags: flags.into_iter().filter_map(|(name, value)| Some((name, value?))).collect(),
    })?;
    logging::start(settings.log_level, settings.log_format);
    warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    Ok(settings)
}

fn verdict(is_intact: anyhow::Result<bool>) -> ExitCode {
    match is_intact {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(NOT_VERIFIED)
        }
    }
}

/// Runs a command whose failure belongs in its log.
fn to_exit_code(settings: Settings, run: impl FnOnce(Settings) -> anyhow::Result<()>) -> ExitCode {
    let log_format = settings.log_format;
    let Err(error) = run(settings) else { return ExitCode::SUCCESS };
    match log_format {
        LogFormat::Text => eprintln!("error: {error}"),
        LogFormat::Json => tracing::error!("{error}"),
    }
    ExitCode::FAILURE
}
