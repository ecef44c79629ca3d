//! A person's browser is outside the agent's sandbox, and opens an upload only when the page reads
//! it. By then the agent could have put a symbolic link in its place, so the browser is given a hard
//! link in a folder that the agent cannot reach.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::{fs, io};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use serde_json::Value;
use tempfile::TempDir;

use crate::cdp::FileRoot;
use crate::cdp::policy::text;

/// Commands whose files a page can still read, and files in each.
const MAX_KEPT: usize = 16;
const MAX_FILES: usize = 256;

pub struct Uploads {
    root: FileRoot,
    folder: PathBuf,
    kept: VecDeque<TempDir>,
}

impl Uploads {
    /// `folder` must be on the root's file system. What a killed node left in it is deleted.
    pub fn new(root: FileRoot, folder: PathBuf) -> Self {
        let _ = fs::remove_dir_all(&folder);
        Self { root, folder, kept: VecDeque::new() }
    }

    /// Replaces each path in the parameters of `DOM.setFileInputFiles`.
    pub fn pin(&mut self, params: &mut Value) -> Result<(), String> {
        let Some(files) = params["files"].as_array_mut() else { return Ok(()) };
        if files.len() > MAX_FILES {
            return Err(format!("Upload at most {MAX_FILES} files at a time"));
        }
        self.link(files).map_err(|error| {
            format!("Cannot upload that: {error}. Name plain files in the agent's file root")
        })
    }

    fn link(&mut self, files: &mut [Value]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let batch = TempDir::new_in(self.folder.canonicalize()?)?;
        let from = Dir::open_ambient_dir(self.root.path(), ambient_authority())?;
        let to = Dir::open_ambient_dir(&batch, ambient_authority())?;
        for (number, file) in files.iter_mut().enumerate() {
            let asked = Path::new(file.as_str().unwrap_or_default());
            let inside = asked.strip_prefix(self.root.path()).map_err(io::Error::other)?;
            // A folder each, since the page sees the name and two can be alike.
            let own = PathBuf::from(number.to_string());
            let link = own.join(inside.file_name().ok_or(io::ErrorKind::IsADirectory)?);
            to.create_dir(own)?;
            from.hard_link(inside, &to, &link)?;
            if !to.symlink_metadata(&link)?.is_file() {
                return Err(io::Error::other("it is not a plain file"));
            }
            *file = text(batch.path().join(link));
        }
        self.kept.truncate(MAX_KEPT - 1);
        self.kept.push_front(batch);
        Ok(())
    }
}
