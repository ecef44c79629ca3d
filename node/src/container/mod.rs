//! Contained computers: an agent's programs, with less of the host in sight, a workspace and a
//! time-out. The record on this node decides, so it holds with no server and across restarts.

mod copy;
mod record;
mod workspace;

use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use deskside_protocol::AgentId;
use deskside_protocol::agents::ScreenKind;
use deskside_protocol::containers::{
    Container, ContainerOrder, ContainerState, NOT_PERSONAL, NewContainer, WORKSPACE, WorkspaceMode,
};
use deskside_protocol::profile::Isolation;
use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

pub use self::record::read;
pub use self::workspace::mounted;
use crate::Config;
use crate::overload::disk_left;
use crate::sandbox::Walls;

const VACATE_WITHIN: Duration = Duration::from_secs(12);
/// A timer does not count the time for which the machine was suspended.
const LOOK_EVERY: Duration = Duration::from_secs(30);
pub const STOPPED: &str = "This agent's container is stopped. An owner or an admin can start it on \
                       the agent's Capabilities tab.";
const NONE: &str = "This agent has no container on its computer. Create one.";

pub fn is_offered(config: &Config) -> bool {
    config.sandbox.isolation() == Isolation::Full
}

/// The agent's container, if it has one, or why nothing of the agent's may run.
pub fn admit(config: &Config, agent: AgentId) -> Result<Option<Container>, String> {
    let Some(container) = read(config, agent)? else { return Ok(None) };
    if container.state == ContainerState::Stopped {
        return Err(STOPPED.into());
    }
    check_sandbox(config)?;
    mounted(config, &container)?;
    Ok(Some(container))
}

/// The same for its screen, which must not be one that shows the host.
pub fn admit_screen(config: &Config, agent: AgentId, kind: ScreenKind) -> Result<(), String> {
    match admit(config, agent)? {
        Some(_) if kind.is_personal() => Err(NOT_PERSONAL.into()),
        _ => Ok(()),
    }
}

/// Waits until nothing of the agent's may run, and says why.
pub async fn refused(config: &Config, agent: AgentId) -> String {
    let mut changes = config.sandbox.containers.subscribe();
    loop {
        if let Err(why) = admit(config, agent) {
            return why;
        }
        let _ = changes.changed().await;
    }
}

/// Waits until an agent that is refused now has had its container started or removed.
pub async fn admitted_again(config: &Config, agent: AgentId) {
    let mut changes = config.sandbox.containers.subscribe();
    refused(config, agent).await;
    while admit(config, agent).is_err() {
        let _ = changes.changed().await;
    }
}

/// What goes around a program that may write to `own`, if its agent is contained.
pub fn walls(config: &Config, agent: AgentId, own: &[&Path]) -> io::Result<Option<Walls>> {
    let Some(container) = admit(config, agent).map_err(io::Error::other)? else { return Ok(None) };
    let (home, profile) = (config.file_root(agent), config.profile_dir(agent));
    let is_browser = own.contains(&profile.as_path());
    // The node checks where a browser's paths lead, and cannot follow a link through a mount.
    let works_here = own.contains(&home.as_path()) && !is_browser;
    let mount = mounted(config, &container).map_err(io::Error::other)?.filter(|_| works_here);
    let workspace = match mount {
        Some(mount) => Some((mount, home.canonicalize()?.join(WORKSPACE))),
        None => None,
    };
    let settings = config.agent_dir(agent).join("etc");
    Ok(Some(Walls { agent, home, settings, is_browser, workspace }))
}

/// Answers with the container as it is afterwards.
pub fn obey(
    config: Arc<Config>,
    agent: AgentId,
    order: ContainerOrder,
) -> impl Future<Output = Result<Option<Container>, String>> {
    // At once, since the link's next message may start a program.
    let restored = match &order {
        ContainerOrder::Keep { container } if !record::exists(&config, agent) => {
            Some(restore(&config, agent, container.clone()))
        }
        _ => None,
    };
    async move {
        if restored.transpose()?.is_some() {
            vacate(&config, agent).await?;
        }
        carry_out(&config, agent, order).await
    }
}

/// Still contained, though without a folder that has gone to another since.
fn restore(config: &Config, agent: AgentId, container: Container) -> Result<(), String> {
    record::change(config, agent, || {
        let is_free = |it: &_| workspace::check_nesting(config, Some(it)).is_ok();
        Ok(Some(Container { workspace: container.workspace.filter(is_free), ..container }))
    })
}

async fn carry_out(
    config: &Arc<Config>,
    agent: AgentId,
    order: ContainerOrder,
) -> Result<Option<Container>, String> {
    match order {
        ContainerOrder::Create { new } => create(config, agent, new).await?,
        ContainerOrder::Start { start } => record::change(config, agent, || {
            let mut container = read(config, agent)?.ok_or(NONE)?;
            check_sandbox(config)?;
            mounted(config, &container)?;
            container.timeout_seconds = start.timeout_seconds.or(container.timeout_seconds);
            Ok(Some(started(container)))
        })?,
        ContainerOrder::Stop => {
            record::change(config, agent, || {
                let container = read(config, agent)?.ok_or(NONE)?;
                Ok(Some(Container { state: ContainerState::Stopped, stops_at: None, ..container }))
            })?;
            vacate(config, agent).await?;
        }
        ContainerOrder::Remove if record::exists(config, agent) => {
            let _vacancy = vacate(config, agent).await?;
            record::change(config, agent, || Ok(None))?;
            // Only an empty folder goes: the mount existed in the sandbox alone.
            let _ = fs::remove_dir(config.file_root(agent).join(WORKSPACE));
        }
        ContainerOrder::Remove | ContainerOrder::Keep { .. } => {}
    }
    read(config, agent)
}

async fn create(config: &Arc<Config>, agent: AgentId, new: NewContainer) -> Result<(), String> {
    check_sandbox(config)?;
    let workspace = new.workspace.map(|asked| workspace::allowed(config, &asked)).transpose()?;
    let (timeout_seconds, state) = (new.timeout_seconds, ContainerState::Running);
    let container = Container { state, workspace, timeout_seconds, stops_at: None };
    // The server asks again if it did not hear the first answer.
    if read(config, agent)?.is_some_and(|made| made.workspace == container.workspace) {
        return record::change(config, agent, || Ok(Some(started(container))));
    }
    let place = config.file_root(agent).join(WORKSPACE);
    let check = || {
        if record::exists(config, agent) {
            return Err("This agent already has a container. Remove it first, with \
                        `deskside containers remove`."
                .to_owned());
        }
        let is_free = place.symlink_metadata().map_or(true, |found| {
            found.is_dir() && fs::read_dir(&place).is_ok_and(|mut all| all.next().is_none())
        });
        if container.workspace.is_some() && !is_free {
            return Err(format!(
                "This agent's home already has `{WORKSPACE}` in it. Rename or delete that first."
            ));
        }
        workspace::check_nesting(config, container.workspace.as_ref())
    };
    check()?;
    let mut copied = None;
    if let Some(from) = container.workspace.clone().filter(|it| it.mode == WorkspaceMode::Copied) {
        let (beside, room) = (config.agent_dir(agent), disk_left(config, agent).await);
        let copying = spawn_blocking(move || copy::of(Path::new(&from.folder), &beside, room));
        copied = Some(copying.await.map_err(|_| "The copy broke off. Try again.")??);
    }
    let _vacancy = vacate(config, agent).await?;
    record::change(config, agent, || {
        check()?;
        if let Some(copied) = &copied {
            fs::create_dir_all(config.file_root(agent))
                .and_then(|()| fs::rename(copied.path().join(WORKSPACE), &place))
                .map_err(|error| format!("The copy cannot be put in the home: {error}."))?;
        }
        Ok(Some(started(container.clone())))
    })
}

fn started(container: Container) -> Container {
    let timeout_seconds = container.timeout_seconds.filter(|&seconds| seconds > 0);
    let stops_at = timeout_seconds.map(|seconds| {
        format!("{:.3}", Timestamp::now() + SignedDuration::from_secs(seconds.into()))
    });
    Container { state: ContainerState::Running, timeout_seconds, stops_at, ..container }
}

fn check_sandbox(config: &Config) -> Result<(), String> {
    if is_offered(config) {
        return Ok(());
    }
    let why = config.sandbox.shortfall().unwrap_or("it has no sandbox");
    Err(format!(
        "A container needs bubblewrap, but on this computer {why}. See docs/containers.md."
    ))
}

/// Ends the agent's programs. None starts while the answer is held.
async fn vacate(config: &Config, agent: AgentId) -> Result<impl Sized + use<>, String> {
    let vacancy = timeout(VACATE_WITHIN, config.sandbox.tenants.of(agent).vacate()).await;
    vacancy.map_err(|_| "The agent's programs did not end in time. Try again.".into())
}

/// Ends what runs in each container whose time is up.
pub async fn keep_time(config: &Config) -> Infallible {
    let mut changes = config.sandbox.containers.subscribe();
    loop {
        let (mut next, mut ending) = (LOOK_EVERY, Vec::new());
        for (agent, container) in record::all(config) {
            if container.state == ContainerState::Running {
                next = next.min(record::time_left(&container).unwrap_or(next));
            } else if config.sandbox.tenants.of(agent).is_occupied() {
                ending.push(async move { drop(vacate(config, agent).await) });
            }
        }
        if ending.is_empty() {
            let _ = timeout(next, changes.changed()).await;
        } else {
            config.sandbox.containers.send_replace(());
            join_all(ending).await;
        }
    }
}
