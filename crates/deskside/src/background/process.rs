//! Stops the process that holds a lock file, and no other.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};
use tokio::net::unix::pipe::Receiver;

/// Longer than a server gives itself.
const STOP_WITHIN: Duration = Duration::from_secs(60);

#[tokio::main(flavor = "current_thread")]
pub async fn stop(pid: u32, lock: &Path) -> Result<()> {
    // Taken before the check, so that a process which gets the number later is never signalled.
    let handle = Pid::from_raw(pid.try_into()?).map(|pid| pidfd_open(pid, PidfdFlags::empty()));
    let Some(Ok(handle)) = handle.filter(|_| has_locked(pid, lock)) else {
        bail!(
            "a server holds {}, but process {pid} could not be shown to be that server, so nothing \
             was stopped. If a container runs it, stop it there",
            lock.display()
        );
    };
    pidfd_send_signal(&handle, Signal::TERM)
        .with_context(|| format!("cannot signal process {pid}"))?;
    // It becomes readable when the process ends, and is never read.
    let handle = Receiver::from_owned_fd_unchecked(handle)?;
    let Ok(ended) = tokio::time::timeout(STOP_WITHIN, handle.readable()).await else {
        bail!("process {pid} has not stopped in {STOP_WITHIN:?}. Run this again to insist");
    };
    Ok(ended?)
}

/// The number in the file may be from another container, where it means another process.
///
/// Not by its open files, which are hidden once it has the capability to bind port 443.
fn has_locked(pid: u32, file: &Path) -> bool {
    let Ok(file) = fs::metadata(file) else { return false };
    // Not the device, which btrfs and overlays report differently here.
    let (pid, inode) = (pid.to_string(), format!(":{}", file.ino()));
    fs::read_to_string("/proc/locks").unwrap_or_default().lines().any(|lock| {
        let fields: Vec<_> = lock.split_whitespace().collect();
        matches!(fields[..], [_, "FLOCK", _, _, by, of, ..] if by == pid && of.ends_with(&inode))
    })
}
