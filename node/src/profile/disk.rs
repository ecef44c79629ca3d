//! Measures and deletes folders whose contents an agent chose. No link is followed.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

/// A tree that takes longer is reported at the size seen so far.
const MEASURE_WITHIN: Duration = Duration::from_secs(5);

pub fn usage(folders: impl Into<Vec<PathBuf>>) -> u64 {
    let (mut folders, mut bytes, began) = (folders.into(), 0, Instant::now());
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if began.elapsed() > MEASURE_WITHIN {
                return bytes;
            }
            let Ok(file) = entry.metadata() else { continue };
            bytes += occupied(&file);
            folders.extend(file.is_dir().then(|| entry.path()));
        }
    }
    bytes
}

#[cfg(unix)]
fn occupied(file: &fs::Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::blocks(file) * 512
}

#[cfg(not(unix))]
fn occupied(file: &fs::Metadata) -> u64 {
    file.len()
}

/// Moves folders into `bin`, which takes no time however large they are.
pub fn set_aside(folders: &[&Path], bin: &Path) -> io::Result<()> {
    fs::create_dir_all(bin)?;
    for folder in folders.iter().filter(|folder| folder.exists()) {
        // A folder that its owner may not write to cannot be moved.
        #[cfg(unix)]
        fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        fs::rename(folder, bin.join(format!("{:016x}", fastrand::u64(..))))?;
    }
    Ok(())
}

/// The system's tools cope with read-only folders and with any depth. `remove_dir_all` fails on
/// the first and recurses on the second.
#[cfg(unix)]
pub async fn delete(folder: PathBuf) -> io::Result<()> {
    use crate::launcher::command;

    command("/bin/chmod").args(["-R", "u+rwX"]).arg(&folder).status().await.ok();
    match command("/bin/rm").arg("-rf").arg(&folder).status().await {
        Ok(status) if status.success() => Ok(()),
        Ok(_) => Err(io::Error::other(format!("some files remain in {}", folder.display()))),
        Err(_) => tokio::fs::remove_dir_all(folder).await,
    }
}

#[cfg(not(unix))]
pub async fn delete(folder: PathBuf) -> io::Result<()> {
    tokio::fs::remove_dir_all(folder).await
}
