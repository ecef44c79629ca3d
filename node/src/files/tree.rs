//! An agent's folder as its programs see it: with its container's workspace mounted inside.

use std::io;
use std::path::{Component, Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata, ReadDir};
use deskside_protocol::containers::WORKSPACE;

use crate::sandbox::Mount;

pub struct Tree {
    home: Dir,
    /// And whether it may be changed.
    workspace: Option<(Dir, bool)>,
}

impl Tree {
    pub fn open(home: &Path, mount: Option<Mount>) -> io::Result<Self> {
        let (home, mut workspace) = (Dir::open_ambient_dir(home, ambient_authority())?, None);
        if let Some(Mount { folder, is_writable }) = mount {
            // So that the home lists it.
            let _ = home.create_dir(WORKSPACE);
            workspace = Some((Dir::open_ambient_dir(folder, ambient_authority())?, is_writable));
        }
        Ok(Self { home, workspace })
    }

    /// The handle that `path` is resolved from, and the rest of the path.
    pub fn at(&self, path: impl AsRef<Path>) -> (&Dir, PathBuf) {
        match self.in_workspace(path.as_ref()) {
            Some(((dir, _), rest)) => (dir, rest),
            None => (&self.home, path.as_ref().to_owned()),
        }
    }

    /// The same, for a change.
    pub fn to_change(&self, path: &str) -> io::Result<(&Dir, PathBuf)> {
        match self.in_workspace(Path::new(path)) {
            Some(((_, false), _)) => Err(io::ErrorKind::ReadOnlyFilesystem.into()),
            Some((_, rest)) if rest == Path::new(".") => Err(io::ErrorKind::IsADirectory.into()),
            _ => Ok(self.at(path)),
        }
    }

    pub fn metadata(&self, path: impl AsRef<Path>) -> io::Result<Metadata> {
        let (dir, path) = self.at(path);
        dir.metadata(path)
    }

    pub fn symlink_metadata(&self, path: impl AsRef<Path>) -> io::Result<Metadata> {
        let (dir, path) = self.at(path);
        dir.symlink_metadata(path)
    }

    pub fn read_dir(&self, path: impl AsRef<Path>) -> io::Result<ReadDir> {
        let (dir, path) = self.at(path);
        dir.read_dir(path)
    }

    pub fn canonicalize(&self, path: &str) -> io::Result<PathBuf> {
        match self.in_workspace(Path::new(path)) {
            Some(((dir, _), rest)) => Ok(Path::new(WORKSPACE).join(dir.canonicalize(rest)?)),
            None => self.home.canonicalize(path),
        }
    }

    fn in_workspace(&self, path: &Path) -> Option<(&(Dir, bool), PathBuf)> {
        let workspace = self.workspace.as_ref()?;
        let mut parts = path.components().filter(|part| *part != Component::CurDir);
        parts.next().filter(|first| first.as_os_str() == WORKSPACE)?;
        Some((workspace, [Component::CurDir].into_iter().chain(parts).collect()))
    }
}
