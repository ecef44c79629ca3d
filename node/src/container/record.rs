//! The file that makes an agent contained. It lies beside the agent's folders, out of its reach.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{fs, io};

use deskside_protocol::AgentId;
use deskside_protocol::containers::{Container, ContainerState};
use jiff::Timestamp;

use crate::Config;

/// Whether a workspace may be used depends on the other containers.
static CHANGING: Mutex<()> = Mutex::new(());

/// One whose time is up reads as stopped. A record that cannot be read is never taken for none.
pub fn read(config: &Config, agent: AgentId) -> Result<Option<Container>, String> {
    let unreadable = |error: io::Error| {
        format!(
            "The record of this agent's container cannot be read: {error}. Remove the container, \
             and create it again."
        )
    };
    let mut container: Container = match fs::read(file(config, agent)) {
        Ok(bytes) => serde_json::from_slice(&bytes).map_err(|error| unreadable(error.into()))?,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Err(error) => return Err(unreadable(error)),
    };
    if time_left(&container) == Some(Duration::ZERO) {
        container.state = ContainerState::Stopped;
    }
    Ok(Some(container))
}

pub fn exists(config: &Config, agent: AgentId) -> bool {
    read(config, agent) != Ok(None)
}

pub fn time_left(container: &Container) -> Option<Duration> {
    let at: Timestamp = container.stops_at.as_ref()?.parse().unwrap_or(Timestamp::UNIX_EPOCH);
    Some(Timestamp::now().duration_until(at).try_into().unwrap_or_default())
}

/// Those that can be read.
pub fn all(config: &Config) -> impl Iterator<Item = (AgentId, Container)> {
    let folders = fs::read_dir(config.data_dir.join("agents")).into_iter().flatten().flatten();
    folders.filter_map(move |folder| {
        let agent = folder.file_name().to_str()?.parse().ok()?;
        Some((agent, read(config, agent).ok()??))
    })
}

/// No record changes between `decide` and the write. With `None` this one is deleted.
pub fn change(
    config: &Config,
    agent: AgentId,
    decide: impl FnOnce() -> Result<Option<Container>, String>,
) -> Result<(), String> {
    let _turn = CHANGING.lock().unwrap_or_else(PoisonError::into_inner);
    let (decided, file) = (decide()?, file(config, agent));
    let write = || -> io::Result<()> {
        let Some(container) = decided else { return fs::remove_file(&file) };
        fs::create_dir_all(config.agent_dir(agent))?;
        let mut new = fs::File::create(file.with_extension("new"))?;
        new.write_all(&serde_json::to_vec(&container)?)?;
        new.sync_all()?;
        fs::rename(file.with_extension("new"), &file)
    };
    write().map_err(|error| {
        format!("This computer cannot write to its data folder: {error}. Check its free space.")
    })?;
    config.sandbox.containers.send_replace(());
    Ok(())
}

fn file(config: &Config, agent: AgentId) -> PathBuf {
    config.agent_dir(agent).join("container.json")
}
