//! An agent's logins and files on this node: what is in them, and the reset.

mod disk;
mod record;
mod sign_ins;

use std::time::Duration;

use deskside_protocol::AgentId;
use deskside_protocol::profile::Profile;
use jiff::Timestamp;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

pub use self::disk::usage;
use self::record::Record;
use crate::Config;
use crate::cdp::Cdp;

/// How stale the figures can be after a crash.
const NOTE_EVERY: Duration = Duration::from_secs(60);
const VACATE_WITHIN: Duration = Duration::from_secs(12);
/// What is left after this is deleted in the background.
const DELETE_WITHIN: Duration = Duration::from_secs(3);

pub async fn read(config: &Config, agent: AgentId) -> Result<Profile, String> {
    let quarters = config.sandbox.tenants.of(agent);
    let browser = quarters.browser.borrow().clone();
    let live = match browser {
        Some(cdp) => sign_ins::ask(&cdp).await,
        None => None,
    };
    let (record, now) = (Record::read(config, agent), Timestamp::now());
    let folders = [config.profile_dir(agent), config.file_root(agent)];
    let kept = match folders[0].exists() {
        true => record.sign_ins.map(|until| until.iter().filter(|&&at| at > now).count()),
        false => Some(0),
    };
    let used = if quarters.is_occupied() { Some(now) } else { record.last_used };
    let text = |time: Option<Timestamp>| time.map(|time| format!("{time:.3}"));
    let disk_bytes = spawn_blocking(move || disk::usage(folders)).await;
    Ok(Profile {
        isolation: config.sandbox.isolation(),
        created_at: text(record.created),
        last_used_at: text(used),
        signed_in_sites: live.map(|sites| sites.len()).or(kept).map(|count| count as u32),
        disk_bytes: disk_bytes.map_err(|_| "The node is stopping. Try again when it is back.")?,
        last_reset_at: text(record.last_reset),
    })
}

/// Ends the agent's browser and shell, and deletes its profile and its files.
pub async fn reset(config: &Config, agent: AgentId) -> Result<Profile, String> {
    let vacancy = timeout(VACATE_WITHIN, config.sandbox.tenants.of(agent).vacate()).await;
    let vacancy = vacancy.map_err(
        |_| "The agent's browser or shell did not stop. Nothing was deleted. Try again.",
    )?;
    let failed = |error| {
        tracing::error!(%agent, %error, "cannot reset a profile");
        format!("The node cannot delete this agent's folders: {error}. Check their owner there.")
    };
    let (bin, files) = (config.agent_dir(agent).join("discarded"), config.file_root(agent));
    disk::set_aside(&[&config.profile_dir(agent), &files], &bin).map_err(failed)?;
    std::fs::create_dir_all(files).map_err(failed)?;
    Record::change(config, agent, |record| {
        *record = Record { last_reset: Some(Timestamp::now()), ..Record::default() };
    });
    if let Ok(Ok(Err(error))) = timeout(DELETE_WITHIN, tokio::spawn(disk::delete(bin))).await {
        return Err(failed(error));
    }
    let profile = read(config, agent).await;
    drop(vacancy);
    profile
}

/// Keeps the figures while a browser runs. Returns when a reset needs it to end.
pub async fn attend(config: &Config, agent: AgentId, cdp: &Cdp) {
    let quarters = config.sandbox.tenants.of(agent);
    // A handle that outlives its browser answers that it is gone.
    quarters.browser.send_replace(Some(cdp.clone()));
    let noting = async {
        loop {
            note(config, agent, cdp).await;
            sleep(NOTE_EVERY).await;
        }
    };
    tokio::select! {
        () = quarters.evicted() => {}
        () = noting => {}
    }
    quarters.browser.send_replace(None);
}

/// Writes down what only a running browser can tell.
pub async fn note(config: &Config, agent: AgentId, cdp: &Cdp) {
    let sites = sign_ins::ask(cdp).await;
    Record::change(config, agent, |record| {
        record.last_used = Some(Timestamp::now());
        if let Some(sites) = sites {
            record.sign_ins = Some(sites.into_iter().flatten().collect());
        }
    });
}

pub fn note_use(config: &Config, agent: AgentId) {
    Record::change(config, agent, |record| {
        record.last_used = Some(Timestamp::now());
        record.created = record.created.or(record.last_used);
    });
}
