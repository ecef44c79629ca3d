//! Copies a workspace. Every path is resolved from the folder's handle, so no link leads out.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use cap_std::fs::{Dir, OpenOptions};
use deskside_protocol::containers::WORKSPACE;
use tempfile::TempDir;

/// The server waits 30 s for the whole request.
const COPY_WITHIN: Duration = Duration::from_secs(15);
const STEP_BYTES: u64 = 8 << 20;

struct Copy {
    from: Dir,
    to: PathBuf,
    /// The bytes that the agent may still have.
    room: u64,
    began: Instant,
    folders: Vec<PathBuf>,
}

/// A new folder in `beside`, with the copy in it as [`WORKSPACE`].
pub fn of(folder: &Path, beside: &Path, room: u64) -> Result<TempDir, String> {
    let failed = |path: &Path, error: io::Error| {
        format!("{} was not copied: {error}. Mount the folder, or name another.", path.display())
    };
    let begin = || -> io::Result<_> {
        fs::create_dir_all(beside)?;
        let holder = tempfile::Builder::new().prefix("copy-").tempdir_in(beside)?;
        Ok((holder, Dir::open_ambient_dir(folder, cap_std::ambient_authority())?))
    };
    let (holder, from) = begin().map_err(|error| failed(folder, error))?;
    let (to, folders) = (holder.path().join(WORKSPACE), vec![PathBuf::new()]);
    let mut copy = Copy { from, to, room, began: Instant::now(), folders };
    while let Some(inner) = copy.folders.pop() {
        let entries = fs::create_dir(copy.to.join(&inner))
            .and_then(|()| copy.from.read_dir(Path::new(".").join(&inner)));
        for entry in entries.map_err(|error| failed(&folder.join(&inner), error))? {
            let path = inner.join(entry.map_err(|error| failed(folder, error))?.file_name());
            copy.one(&path).map_err(|error| failed(&folder.join(&path), error))?;
        }
    }
    Ok(holder)
}

impl Copy {
    /// Sockets, pipes and devices are left out.
    fn one(&mut self, path: &Path) -> io::Result<()> {
        self.spend(0)?;
        let found = self.from.symlink_metadata(path)?;
        if found.is_dir() {
            self.folders.push(path.to_owned());
        } else if found.is_file() {
            self.file(path)?;
        }
        #[cfg(unix)]
        if found.is_symlink() {
            std::os::unix::fs::symlink(self.from.read_link_contents(path)?, self.to.join(path))?;
        }
        Ok(())
    }

    fn file(&mut self, path: &Path) -> io::Result<()> {
        let mut options = OpenOptions::new();
        // It may have become a named pipe since.
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
        let source = self.from.open_with(path, options.read(true))?.into_std();
        let (found, mut target) = (source.metadata()?, fs::File::create_new(self.to.join(path))?);
        while let bytes @ 1.. = io::copy(&mut (&source).take(STEP_BYTES), &mut target)? {
            self.spend(bytes)?;
        }
        #[cfg(unix)]
        {
            use std::os::unix::fs::PermissionsExt;
            target
                .set_permissions(PermissionsExt::from_mode(found.permissions().mode() & 0o777))?;
        }
        target.set_modified(found.modified()?)
    }

    fn spend(&mut self, bytes: u64) -> io::Result<()> {
        if self.began.elapsed() > COPY_WITHIN {
            let seconds = COPY_WITHIN.as_secs();
            return Err(io::Error::other(format!("the folder takes over {seconds} s to copy")));
        }
        let full = || io::Error::other("the agent would be over agent_disk_mib");
        self.room = self.room.checked_sub(bytes).ok_or_else(full)?;
        Ok(())
    }
}
