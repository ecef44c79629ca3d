//! Starts the browser once, as for an agent, to see that it can.

use std::path::Path;
use std::time::Duration;

use deskside_protocol::Limits;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use super::arguments::{arguments, reserved_argument};
use super::process::{self, Process};
use crate::{BrowserConfig, Sandbox, launcher};

const ANSWER_WITHIN: Duration = Duration::from_secs(30);
const EXIT_WITHIN: Duration = Duration::from_secs(5);

pub struct Trial {
    pub version: String,
    pub sandboxed: bool,
}

/// Uses a profile of its own, so a node may be running. The error says why it did not start.
pub async fn try_browser(
    program: &Path,
    config: &BrowserConfig,
    limits: &Limits,
    sandbox: &Sandbox,
) -> Result<Trial, String> {
    if let Some(argument) = reserved_argument(config) {
        return Err(crate::Error::ReservedArgument(argument).to_string());
    }
    let profile = tempfile::tempdir().map_err(|error| format!("no temporary folder: {error}"))?;
    let (version, as_root) = (process::version(program).await, process::running_as_root());
    let arguments = arguments(config, limits, profile.path(), &version, as_root, false);
    let sandboxed = !arguments.iter().any(|argument| argument == "--no-sandbox");
    let (mut process, mut reader, mut writer) = launcher::trial(sandbox, program, profile.path())
        .and_then(|launch| Process::start(launch, arguments, config))
        .map_err(|error| error.to_string())?;
    let answer = async {
        writer.write_all(b"{\"id\":1,\"method\":\"Browser.getVersion\"}\0").await?;
        reader.read_u8().await
    };
    if !matches!(timeout(ANSWER_WITHIN, answer).await, Ok(Ok(b'{'))) {
        return Err(process.post_mortem().await);
    }
    drop((reader, writer));
    if timeout(EXIT_WITHIN, process.child.wait()).await.is_err() {
        let _ = process.child.kill().await;
    }
    Ok(Trial { version: version.trim().to_owned(), sandboxed })
}
