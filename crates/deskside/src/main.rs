//! The `deskside` binary: the command line, the [`settings`], and the wiring of a server and a node.

mod assets;
mod data;
mod logging;
mod ready;
mod settings;
mod signals;
mod up;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

use crate::settings::{Loaded, LogFormat, Sources};

/// Watch an AI agent's browser live, over WebRTC.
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
    Up(ServerFlags),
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
    /// When ready, print one line of JSON instead of the banner
    #[arg(long)]
    json: bool,
}

/// As clap exits for a bad command line.
const BAD_SETTINGS: u8 = 2;

fn main() -> ExitCode {
    let Command::Up(flags) = Cli::parse().command;
    let sources = Sources {
        file: flags.config,
        environment: std::env::vars_os().collect(),
        flags: [("data", flags.data), ("listen", flags.listen)]
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .collect(),
    };
    let Loaded { settings, warnings } = match settings::load(sources) {
        Ok(loaded) => loaded,
        Err(errors) => {
            errors.iter().for_each(|error| eprintln!("error: {error}"));
            return ExitCode::from(BAD_SETTINGS);
        }
    };
    logging::start(settings.log_level, settings.log_format);
    warnings.iter().for_each(|warning| tracing::warn!("{warning}"));

    let log_format = settings.log_format;
    let Err(error) = up::run(settings, flags.json) else { return ExitCode::SUCCESS };
    match log_format {
        LogFormat::Text => eprintln!("error: {error}"),
        LogFormat::Json => tracing::error!("{error}"),
    }
    ExitCode::FAILURE
}
