//! The data folder: private to its user, and used by one process at a time.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The layout of the folder's files. The database has a version of its own.
const FORMAT: u32 = 1;
const FORMAT_FILE: &str = "format";
pub const LOCK_FILE: &str = "lock";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "cannot write to the data folder {}: {source}. Make it writable, or choose another with --data",
        .path.display()
    )]
    Unwritable { path: PathBuf, source: io::Error },
    #[error(
        "the data folder {} is already in use by another deskside{holder}. Stop that one, or choose another folder with --data",
        .path.display()
    )]
    InUse { path: PathBuf, holder: String },
    #[error(
        "cannot read the tokens in {}: {cause}. Restore that file, or remove it to be given new tokens",
        .path.display()
    )]
    Tokens { path: PathBuf, cause: String },
    #[error(
        "the data folder {} has format {found}, from a newer Deskside; this one reads up to {FORMAT}. Upgrade, or restore a backup from before into another folder",
        .path.display()
    )]
    TooNew { path: PathBuf, found: u32 },
}

/// Refuses a newer folder, and says whether this one has its mark. One without is of the first format.
pub fn check_format(path: &Path) -> Result<bool, Error> {
    match fs::read_to_string(path.join(FORMAT_FILE)).map(|text| text.trim().parse()) {
        Ok(Ok(found)) if found > FORMAT => Err(Error::TooNew { path: path.to_owned(), found }),
        marked => Ok(marked.is_ok_and(|found| found == Ok(FORMAT))),
    }
}

pub struct DataFolder {
    path: PathBuf,
    tokens: &'static str,
    /// The system lets go of it when the process ends, however it ends.
    _lock: File,
}

impl DataFolder {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let unwritable = |source| Error::Unwritable { path: path.to_owned(), source };
        let path = std::path::absolute(path).map_err(unwritable)?;
        if path.is_file() {
            return Err(unwritable(io::Error::other("it is a file")));
        }
        let is_marked = check_format(&path)?;
        fs::create_dir_all(&path).map_err(unwritable)?;
        #[cfg(unix)]
        make_private(&path).map_err(unwritable)?;

        let mut lock = private_file().open(path.join(LOCK_FILE)).map_err(unwritable)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(unwritable(error)),
            Err(TryLockError::WouldBlock) => {
                let holder = holder(&path).map(|pid| format!(" (process {pid})"));
                let holder = holder.unwrap_or_default();
                return Err(Error::InUse { path, holder });
            }
        }
        lock.set_len(0)
            .and_then(|()| write!(lock, "{}", std::process::id()))
            .map_err(unwritable)?;
        // The folder may have other uses, and a file of that name.
        if !is_marked && let Ok(mut mark) = File::create_new(path.join(FORMAT_FILE)) {
            writeln!(mark, "{FORMAT}").map_err(unwritable)?;
        }
        Ok(Self { path, tokens: "tokens.json", _lock: lock })
    }

    /// The folder of a node on its own, whose tokens file holds its one credential.
    pub fn open_for_node(path: &Path) -> Result<Self, Error> {
        Ok(Self { tokens: "node.json", ..Self::open(path)? })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn tokens_path(&self) -> PathBuf {
        self.path.join(self.tokens)
    }

    pub fn read_tokens<T: DeserializeOwned>(&self) -> Result<Option<T>, Error> {
        let unreadable = |cause| Error::Tokens { path: self.tokens_path(), cause };
        match fs::read(self.tokens_path()) {
            // Only the place: serde's own message can quote a token.
            Ok(bytes) => serde_json::from_slice(&bytes)
                .map(Some)
                .map_err(|error| unreadable(format!("it is damaged at line {}", error.line()))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(unreadable(error.to_string())),
        }
    }

    /// A crash leaves either the old file or the new one.
    pub fn write_tokens(&self, tokens: &impl Serialize) -> Result<(), Error> {
        let write = || {
            let draft = self.tokens_path().with_extension("new");
            let mut file = private_file().truncate(true).open(&draft)?;
            writeln!(file, "{}", serde_json::to_string_pretty(tokens)?)?;
            file.sync_all()?;
            fs::rename(draft, self.tokens_path())
        };
        write().map_err(|source| Error::Unwritable { path: self.path.clone(), source })
    }
}

/// The process that last took a folder's lock.
pub fn holder(folder: &Path) -> io::Result<u32> {
    fs::read_to_string(folder.join(LOCK_FILE))?.parse().map_err(io::Error::other)
}

pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).create(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Closes a new or empty folder to other users. One that has other uses, such as a home folder or
/// `/tmp`, is not ours to change.
#[cfg(unix)]
fn make_private(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;

    const STICKY: u32 = 0o1000;
    let mode = fs::metadata(path)?.permissions().mode();
    if mode & 0o077 == 0 {
        return Ok(());
    }
    let ours = mode & STICKY == 0 && fs::read_dir(path)?.next().is_none();
    if !ours || fs::set_permissions(path, fs::Permissions::from_mode(mode & 0o700)).is_err() {
        tracing::warn!("other users can open the data folder: run `chmod 700 {}`", path.display());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_held_until_its_holder_lets_go() {
        let dir = tempfile::tempdir().unwrap();
        let first = DataFolder::open(dir.path()).unwrap();
        assert!(matches!(DataFolder::open(dir.path()), Err(Error::InUse { .. })));
        drop(first);
        DataFolder::open(dir.path()).unwrap();
    }

    #[test]
    fn a_damaged_token_file_is_named_without_quoting_it() {
        let dir = tempfile::tempdir().unwrap();
        let data = DataFolder::open(dir.path()).unwrap();
        assert_eq!(data.read_tokens::<Vec<u8>>().unwrap(), None);
        data.write_tokens(&["hunter2"]).unwrap();
        assert_eq!(data.read_tokens().unwrap(), Some(["hunter2".to_owned()]));

        let message = data.read_tokens::<Vec<u8>>().unwrap_err().to_string();
        assert!(message.contains("tokens.json") && !message.contains("hunter2"), "{message}");
    }

    #[cfg(unix)]
    #[test]
    fn only_a_folder_with_no_other_use_is_closed_to_other_users() {
        use std::os::unix::fs::PermissionsExt;

        for (in_use, expected) in [(false, 0o700), (true, 0o755)] {
            let dir = tempfile::tempdir().unwrap();
            fs::set_permissions(&dir, fs::Permissions::from_mode(0o755)).unwrap();
            if in_use {
                fs::write(dir.path().join("notes.txt"), "").unwrap();
            }
            DataFolder::open(dir.path()).unwrap();
            assert_eq!(fs::metadata(&dir).unwrap().permissions().mode() & 0o777, expected);
        }
    }
}
