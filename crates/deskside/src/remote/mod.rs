//! The verbs that act on a running server, through its HTTP API.

mod address;
mod agents;
pub mod bridge;
mod client;
mod containers;
mod fleet;
mod nodes;
mod output;
mod scripts;
mod sessions;
mod skills;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand};
use clap_complete::Shell;
use serde_json::json;

pub use address::{announce, announced};
pub use client::way_to_reach;
use client::{Client, Failure, Outcome};
use output::Report;

#[derive(Subcommand)]
pub enum Command {
    /// List, add and change a server's agents
    Agents(Verbs<agents::Verb>),
    /// Create, list, stop, start and remove agents' contained computers
    Containers(Verbs<containers::Verb>),
    /// List, add and change a server's nodes
    Nodes(Verbs<nodes::Verb>),
    /// See who is watching, and close your own sessions
    Sessions(Verbs<sessions::Verb>),
    /// List and export the Skills that agents were taught
    Skills(Verbs<skills::Verb>),
    /// Save what a Run did, and replay it
    Scripts(Verbs<scripts::Verb>),
    /// Read, throw and lift the stop switch
    Fleet(Verbs<fleet::Verb>),
    /// Print a shell's completions
    #[command(after_help = "For example, in ~/.bashrc: source <(deskside completions bash)")]
    Completions { shell: Shell },
}

#[derive(Args)]
pub struct Verbs<V: Subcommand> {
    #[command(subcommand)]
    verb: V,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Args)]
struct Flags {
    /// The server's address [default: the one that runs on this machine's data folder]
    #[arg(long, global = true, env = "DESKSIDE_URL", hide_env_values = true)]
    url: Option<String>,
    /// An API token. Prefer the variable: other users can see a flag
    #[arg(long, global = true, env = "DESKSIDE_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// The data folder of a server on this machine, to act there as its first owner
    #[arg(long, global = true, value_name = "DIR")]
    data: Option<String>,
    /// TOML file of settings that names that folder
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print one line of JSON instead of text
    #[arg(long, global = true)]
    json: bool,
}

/// `whole` is the whole command line, which completions describe.
pub fn run(command: Command, mut whole: clap::Command) -> ExitCode {
    match command {
        Command::Agents(verbs) => perform(verbs, agents::run),
        Command::Containers(verbs) => perform(verbs, containers::run),
        Command::Nodes(verbs) => perform(verbs, nodes::run),
        Command::Sessions(verbs) => perform(verbs, sessions::run),
        Command::Skills(verbs) => perform(verbs, skills::run),
        Command::Scripts(verbs) => perform(verbs, scripts::run),
        Command::Fleet(verbs) => perform(verbs, fleet::run),
        Command::Completions { shell } => {
            // The generator panics if it cannot write.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut whole, "deskside", &mut script);
            print(String::from_utf8_lossy(&script).trim_end())
        }
    }
}

fn perform<V: Subcommand>(
    Verbs { verb, flags }: Verbs<V>,
    run: impl AsyncFnOnce(&Client, V) -> Outcome<Report>,
) -> ExitCode {
    let json = flags.json;
    let outcome = address::connect(flags).and_then(|client| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Failure::new("internal", error.to_string()))?;
        runtime.block_on(run(&client, verb))
    });
    match outcome {
        Ok(report) if json => print(&report.json.to_string()),
        Ok(report) => print(&report.text),
        Err(Failure { code, detail }) => {
            eprintln!("error: {}", output::printable(&detail));
            if json {
                print(&json!({ "code": code, "detail": detail }).to_string());
            }
            ExitCode::FAILURE
        }
    }
}

fn print(text: &str) -> ExitCode {
    match writeln!(std::io::stdout(), "{text}") {
        // A reader such as `head` may leave early.
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            eprintln!("error: it was done, but the answer could not be printed: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
