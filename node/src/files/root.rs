//! Reads and writes under one folder. The node is outside the agent's sandbox, so every path is
//! resolved from the folder's handle: a link that is swapped in meanwhile cannot lead out either.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata, OpenOptions};
use deskside_protocol::files::{FileEntry, FileKind, FileList, names};
use deskside_protocol::{AgentId, ProblemCode};
use jiff::Timestamp;

use super::tree::Tree;
use crate::sandbox::Mount;
use crate::{Config, container};

/// Starts the name of an upload that is still arriving.
pub const DRAFT: &str = ".deskside-upload-";

#[derive(Debug)]
pub struct Refusal {
    pub code: ProblemCode,
    pub detail: String,
    /// Whether the path led out of the root.
    pub is_escape: bool,
}

impl Refusal {
    pub fn new(code: ProblemCode, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into(), is_escape: false }
    }
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        let conflict = |detail: &str| Self::new(ProblemCode::FileConflict, detail);
        match error.kind() {
            ErrorKind::NotFound => Self::new(
                ProblemCode::NotFound,
                "There is no such file or folder. List the folder to see what it holds.",
            ),
            ErrorKind::PermissionDenied => Self {
                code: ProblemCode::Forbidden,
                detail: "That path leads out of the file root, or its permissions forbid this. \
                         Use another."
                    .into(),
                // The system's own refusals have a number.
                is_escape: error.raw_os_error().is_none(),
            },
            ErrorKind::IsADirectory => conflict("That is a folder. Name a file in it."),
            ErrorKind::NotADirectory | ErrorKind::AlreadyExists => {
                conflict("Part of that path is not a folder. Delete it, or use another path.")
            }
            ErrorKind::DirectoryNotEmpty => {
                conflict("That folder is not empty. Delete what it holds first.")
            }
            ErrorKind::ReadOnlyFilesystem => {
                conflict("That is in a read-only folder. Use a path outside it.")
            }
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                conflict("The computer's disk is full. Delete some files, then try again.")
            }
            _ => conflict(&format!("The computer cannot use that path: {error}. Use another.")),
        }
    }
}

pub struct Root {
    pub dir: Tree,
    pub path: PathBuf,
}

impl Root {
    /// The agent's file root, with its container's workspace.
    pub fn of(config: &Config, agent: AgentId) -> Result<Self, Refusal> {
        let mount = container::read(config, agent)
            .and_then(|found| found.map_or(Ok(None), |it| container::mounted(config, &it)))
            .map_err(|why| Refusal::new(ProblemCode::ContainerConflict, why))?;
        Self::open(&config.file_root(agent), mount)
    }

    pub fn open(path: &Path, mount: Option<Mount>) -> Result<Self, Refusal> {
        std::fs::create_dir_all(path)?;
        Ok(Self { dir: Tree::open(path, mount)?, path: path.canonicalize()? })
    }

    /// Holds one page in memory, however large the folder. Names that are not UTF-8 are left out.
    pub fn list(&self, path: &str, cursor: Option<&str>, limit: u32) -> Result<FileList, Refusal> {
        let folder = checked(path)?;
        let before = cursor.map(read_cursor).transpose()?;
        let (mut newest, mut more) = (BTreeMap::new(), false);
        for found in self.dir.read_dir(Path::new(".").join(folder.join("/")))? {
            let found = found?;
            let (Ok(name), Ok(metadata)) = (found.file_name().into_string(), found.metadata())
            else {
                continue;
            };
            let key = (modified(&metadata).as_millisecond(), name);
            if !key.1.starts_with(DRAFT) && before.as_ref().is_none_or(|before| key < *before) {
                newest.insert(key, metadata);
                if newest.len() > limit as usize {
                    newest.pop_first();
                    more = true;
                }
            }
        }
        let next = newest.keys().next().filter(|_| more).map(|(at, name)| format!("{at}/{name}"));
        let items = newest.iter().rev().map(|((_, name), metadata)| {
            entry([folder.as_slice(), &[name.as_str()]].concat().join("/"), metadata)
        });
        Ok(FileList { items: items.collect(), next, root: self.path.to_string_lossy().into() })
    }

    /// The file, and its size.
    pub fn read(&self, path: &str) -> Result<(File, u64), Refusal> {
        let mut options = OpenOptions::new();
        options.read(true);
        // Opening a named pipe would otherwise wait for its writer.
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
        let (dir, path) = self.dir.at(file_path(path)?);
        let file = dir.open_with(path, &options)?.into_std();
        match file.metadata()? {
            metadata if metadata.is_file() => Ok((file, metadata.len())),
            _ => Err(Refusal::new(
                ProblemCode::FileConflict,
                "That is a folder or a special file. Name an ordinary file.",
            )),
        }
    }

    /// Starts an upload, and makes the folders on its path.
    pub fn draft(&self, path: &str) -> Result<(Draft, File), Refusal> {
        let path = file_path(path)?;
        let (folder, name) = path.rsplit_once('/').unwrap_or((".", &path));
        self.dir.to_change(&path)?;
        let (above, folder) = self.dir.at(folder);
        if folder != Path::new(".") {
            above.create_dir_all(&folder)?;
        }
        let (dir, name) = (above.open_dir(folder)?, name.to_owned());
        if dir.symlink_metadata(&name).is_ok_and(|found| found.is_dir()) {
            return Err(io::Error::from(ErrorKind::IsADirectory).into());
        }
        let temporary = format!("{DRAFT}{:032x}", fastrand::u128(..));
        let file = dir.open_with(&temporary, OpenOptions::new().write(true).create_new(true))?;
        Ok((Draft { dir, temporary, name, path }, file.into_std()))
    }

    /// Deletes a file, a link or an empty folder.
    pub fn delete(&self, path: &str) -> Result<(), Refusal> {
        let (dir, path) = self.dir.to_change(&file_path(path.trim_end_matches('/'))?)?;
        if dir.symlink_metadata(&path)?.is_dir() {
            Ok(dir.remove_dir(&path)?)
        } else {
            Ok(dir.remove_file(&path)?)
        }
    }
}

/// An upload. Until it is committed, the file that it replaces stays as it is.
pub struct Draft {
    dir: Dir,
    temporary: String,
    name: String,
    path: String,
}

impl Draft {
    pub fn commit(self) -> Result<FileEntry, Refusal> {
        let metadata = self.dir.symlink_metadata(&self.temporary)?;
        self.dir.rename(&self.temporary, &self.dir, &self.name)?;
        Ok(entry(self.path.clone(), &metadata))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = self.dir.remove_file(&self.temporary);
    }
}

fn checked(path: &str) -> Result<Vec<&str>, Refusal> {
    names(path).map_err(|why| Refusal::new(ProblemCode::BadRequest, why))
}

fn file_path(path: &str) -> Result<String, Refusal> {
    if path.ends_with('/') {
        return Err(Refusal::new(ProblemCode::BadRequest, "path ends in /. Name a file."));
    }
    let empty = || Refusal::new(ProblemCode::BadRequest, "path is empty. Name a file.");
    Some(checked(path)?.join("/")).filter(|path| !path.is_empty()).ok_or_else(empty)
}

fn read_cursor(cursor: &str) -> Result<(i64, String), Refusal> {
    let key = cursor.split_once('/').and_then(|(at, name)| Some((at.parse().ok()?, name.into())));
    let detail = "The cursor is not from this list. Pass the last page's `next`.";
    key.ok_or_else(|| Refusal::new(ProblemCode::BadRequest, detail))
}

fn modified(metadata: &Metadata) -> Timestamp {
    let at = metadata.modified().ok().and_then(|at| Timestamp::try_from(at.into_std()).ok());
    at.unwrap_or(Timestamp::UNIX_EPOCH)
}

fn entry(path: String, metadata: &Metadata) -> FileEntry {
    let (kind, size) = match metadata {
        file if file.is_file() => (FileKind::File, file.len()),
        folder if folder.is_dir() => (FileKind::Folder, 0),
        _ => (FileKind::Other, 0),
    };
    FileEntry { path, kind, size, modified_at: format!("{:.3}", modified(metadata)) }
}
