//! The command line, and the server that it names.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Args, Parser, Subcommand, ValueEnum};
use deskside_protocol::{AgentId, Quality, limits::MAX_MESSAGE_BYTES};
use serde::{Deserialize, Serialize};
use url::Url;

/// Connects real WebRTC viewers to a Deskside server, and reports what they saw.
#[derive(Parser)]
#[command(name = "deskside-load", version, after_help = EXAMPLES)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Options {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// The server's address, such as http://127.0.0.1:8080
    #[arg(required_unless_present_any = ["up", "whep", "janus"])]
    pub url: Option<String>,
    #[command(flatten)]
    pub access: Access,
    /// Play this WHEP address, on any server, in place of an agent
    #[arg(long, value_name = "URL", conflicts_with_all = ONLY_FOR_AGENTS)]
    pub whep: Option<String>,
    /// Play a mountpoint of Janus's streaming plugin, such as http://127.0.0.1:8088/janus
    #[arg(long, value_name = "URL", conflicts_with_all = ONLY_FOR_AGENTS, conflicts_with = "whep")]
    pub janus: Option<String>,
    /// The mountpoint, with --janus
    #[arg(long, default_value_t = 1, value_name = "ID")]
    pub mountpoint: u64,
    /// Leave the agent's browser alone, even when its CDP address is known
    #[arg(long)]
    pub no_time_code: bool,
    /// How fast the text under the time code scrolls; 0 keeps it still
    #[arg(long, default_value_t = 480, value_name = "PIXELS_A_SECOND")]
    pub scroll: u16,
    /// How many viewers to connect
    #[arg(short = 'n', long, default_value_t = 4, value_parser = 1..=50_000)]
    pub viewers: i64,
    /// How many of them decode [default: one for each quality]
    #[arg(long, value_name = "VIEWERS", value_parser = 0..=64)]
    pub decoders: Option<i64>,
    /// sharp, smooth or steady; a list is dealt out to the viewers in turn
    #[arg(short, long, default_value = "sharp", value_delimiter = ',')]
    pub quality: Vec<Quality>,
    /// How viewers connect
    #[arg(long, value_enum, default_value_t = Route::Page)]
    pub via: Route,
    /// The first viewer takes control, which pauses the agent, and times its input
    #[arg(long)]
    pub control: bool,
    /// How long to watch, once every viewer has a picture or has failed
    #[arg(short, long, default_value_t = 10, value_name = "SECONDS", value_parser = 1..=86_400)]
    pub duration: i64,
    /// Watch this much longer before and after, which keeps joining and leaving out of `steady`
    #[arg(long, default_value_t = 0, value_name = "SECONDS", value_parser = 0..=600)]
    pub margin: i64,
    /// How many viewers join each second
    #[arg(long, default_value_t = 20, value_name = "VIEWERS", value_parser = 1..=10_000)]
    pub join_rate: i64,
    /// A viewer fails after this long with no picture
    #[arg(long, default_value_t = 15, value_name = "SECONDS", value_parser = 2..=600)]
    pub timeout: i64,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Access {
    /// An API token of someone who may watch the agent
    #[arg(long, env = "DESKSIDE_LOAD_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    /// The agent to watch; not needed when there is only one
    #[arg(long, value_name = "ID")]
    pub agent: Option<AgentId>,
    /// The agent's CDP address, to show the time-code page in a new tab of its browser
    #[arg(long, env = "DESKSIDE_LOAD_CDP_URL", hide_env_values = true, value_name = "URL")]
    pub cdp_url: Option<String>,
    /// Take all of the above from the line that `deskside up --json` prints; - is standard input
    #[arg(long, value_name = "FILE")]
    pub up: Option<PathBuf>,
}

const ONLY_FOR_AGENTS: [&str; 6] = ["url", "up", "agent", "control", "via", "quality"];

#[derive(Subcommand)]
pub enum Command {
    /// Publish an H.264 file in a loop, until interrupted
    Publish(Publish),
    /// Run a scenario file: nodes, agents, viewers, take-overs and terminals, in stages
    Run(Run),
}

#[derive(Args)]
pub struct Run {
    /// The scenario, in TOML
    pub file: PathBuf,
    /// The server's address, such as http://127.0.0.1:8080
    #[arg(required_unless_present_any = ["up", "check"])]
    pub url: Option<String>,
    #[command(flatten)]
    pub access: Access,
    /// The program that runs real nodes [default: the deskside beside this one, or on PATH]
    #[arg(long, value_name = "FILE")]
    pub deskside: Option<PathBuf>,
    /// Only read the file, and say what it would do
    #[arg(long)]
    pub check: bool,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Publish {
    /// Raw H.264 (Annex B) with no B-frames, which starts with a keyframe
    pub file: PathBuf,
    /// A WHIP address, or rtp://HOST:PORT for plain RTP
    #[arg(value_name = "URL")]
    pub to: String,
    /// The publish token
    #[arg(long, env = "DESKSIDE_LOAD_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
    /// Frames a second
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u32).range(1..=240))]
    pub fps: u32,
}

const EXAMPLES: &str = "Examples:
  deskside up --json > up.json &
  deskside-load --up up.json -n 6 -q sharp,smooth,steady

  DESKSIDE_LOAD_TOKEN=... deskside-load https://desk.example.com -n 100 --via whep

  deskside-load run loadtest/scenarios/ramp.toml --up up.json

  deskside-load publish screen.h264 http://127.0.0.1:8889/screen/whip &
  deskside-load --whep http://127.0.0.1:8889/screen/whep -n 100";

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Route {
    /// As the web page does: a session, its socket and a data channel
    Page,
    /// As a watch-only player does
    Whep,
    #[value(skip)]
    #[serde(skip_deserializing)]
    Janus,
}

/// Where to connect, and with what. It has no `Debug`, because it holds tokens.
pub struct Target {
    pub url: Url,
    pub token: Option<String>,
    /// Whether `url` is a WHEP address.
    pub whep: bool,
    /// Set when `url` is Janus's.
    pub mountpoint: Option<u64>,
    pub agent: Option<AgentId>,
    cdp_url: Option<String>,
}

#[derive(Deserialize)]
struct UpLine {
    url: String,
    token: String,
    /// `deskside serve` has none.
    agent: Option<UpAgent>,
}

#[derive(Deserialize)]
struct UpAgent {
    id: AgentId,
    cdp_url: String,
}

impl Access {
    fn up_line(&self) -> Result<Option<UpLine>> {
        self.up.as_deref().map(read_up_line).transpose()
    }

    /// Flags win over the line from `up`. The token may be missing.
    fn target(&self, url: Option<&String>, up: Option<UpLine>) -> Result<Target> {
        let up = up.as_ref();
        let url = url.or(up.map(|up| &up.url)).context("no address was given")?;
        let url = parse_url(url, ["http", "https"])
            .context("the server's address must start with http:// or https://")?;
        let token = self.token.as_ref().or(up.map(|up| &up.token));
        let token = token.map(|token| checked_token(token)).transpose()?;
        // The line's CDP address is its own agent's, and no use for watching another.
        let up_agent = up.and_then(|up| up.agent.as_ref());
        let up_agent = up_agent.filter(|up| self.agent.is_none_or(|id| id == up.id));
        let agent = self.agent.or(up_agent.map(|agent| agent.id));
        let cdp_url = self.cdp_url.as_ref().or(up_agent.map(|agent| &agent.cdp_url)).cloned();
        Ok(Target { url, token, whep: false, mountpoint: None, agent, cdp_url })
    }
}

impl Target {
    pub fn cdp_url(&self) -> Result<Option<Url>> {
        let parse = |text| {
            parse_url(text, ["ws", "wss"])
                .context("the CDP address must start with ws:// or wss://")
        };
        self.cdp_url.as_deref().map(parse).transpose()
    }
}

const NO_TOKEN: &str = "no API token was given: pass --token, set DESKSIDE_LOAD_TOKEN, or use --up";

impl Run {
    pub fn target(&self) -> Result<Target> {
        let target = self.access.target(self.url.as_ref(), self.access.up_line()?)?;
        ensure!(target.token.is_some(), NO_TOKEN);
        Ok(target)
    }
}

impl Options {
    pub fn target(&self) -> Result<Target> {
        self.target_over(self.access.up_line()?)
    }

    fn target_over(&self, up: Option<UpLine>) -> Result<Target> {
        ensure!(
            !(self.control && self.via == Route::Whep),
            "a WHEP player cannot take control: leave out --control or --via whep"
        );
        let other = self.whep.as_ref().or(self.janus.as_ref());
        let target = self.access.target(other.or(self.url.as_ref()), up)?;
        ensure!(target.token.is_some() || other.is_some(), NO_TOKEN);
        Ok(Target {
            whep: self.whep.is_some(),
            mountpoint: self.janus.as_ref().map(|_| self.mountpoint),
            cdp_url: target.cdp_url.filter(|_| !self.no_time_code && other.is_none()),
            ..target
        })
    }

    pub fn route(&self) -> Route {
        match (&self.whep, &self.janus) {
            (Some(_), _) => Route::Whep,
            (_, Some(_)) => Route::Janus,
            _ => self.via,
        }
    }

    pub fn decoders(&self) -> usize {
        self.decoders.map_or(self.quality.len(), |count| count as usize)
    }
}

pub fn checked_token(token: &str) -> Result<String> {
    let token = token.trim();
    ensure!(
        !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()),
        "the token is empty or holds characters that no token has: copy it again"
    );
    Ok(token.to_owned())
}

fn parse_url(text: &str, schemes: [&str; 2]) -> Option<Url> {
    Url::parse(text).ok().filter(|url| schemes.contains(&url.scheme()))
}

/// Reads one line only, so that the other end of a pipe may keep running.
fn read_up_line(path: &Path) -> Result<UpLine> {
    let unreadable = || format!("cannot read {}", path.display());
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(path).with_context(unreadable)?)
    };
    let mut line = String::new();
    let mut source = BufReader::new(source.take(MAX_MESSAGE_BYTES as u64));
    source.read_line(&mut line).with_context(unreadable)?;
    // The parser's own error can quote the line, and with it a token.
    serde_json::from_str(line.trim_start_matches('\u{feff}')).map_err(|_| {
        anyhow!("{} does not start with the line that `deskside up --json` prints", path.display())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(args: &[&str]) -> Result<Target> {
        let options = Options::try_parse_from([&["deskside-load", "--up", "-"], args].concat())?;
        options.target_over(Some(UpLine {
            url: "http://127.0.0.1:1".into(),
            token: "from-line".into(),
            agent: Some(UpAgent {
                id: AgentId::generate(),
                cdp_url: "ws://127.0.0.1:1/cdp".into(),
            }),
        }))
    }

    #[test]
    fn flags_win_over_the_line_from_up() {
        let target = target(&["http://127.0.0.1:2", "--token", "from-flag"]).unwrap();
        assert_eq!((target.url.port(), target.token.as_deref()), (Some(2), Some("from-flag")));
        assert!(target.cdp_url.is_some());
    }

    #[test]
    fn no_tab_opens_when_refused_or_in_the_browser_of_an_agent_that_is_not_watched() {
        assert!(target(&["--no-time-code"]).unwrap().cdp_url.is_none());
        let other = AgentId::generate().to_string();
        assert!(target(&["--agent", &other]).unwrap().cdp_url.is_none());
    }

    #[test]
    fn control_over_whep_is_refused() {
        let error = target(&["--control", "--via", "whep"]).err().unwrap();
        assert!(error.to_string().contains("cannot take control"));
    }

    #[test]
    fn an_address_without_its_scheme_is_explained() {
        let error = target(&["localhost:8080"]).err().unwrap();
        assert!(error.to_string().contains("must start with http://"));
    }
}
