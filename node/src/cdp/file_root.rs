//! The one folder that an agent's browser may read and write files in.

use std::io;
use std::path::{Component, Path, PathBuf};

use url::Url;

#[derive(Debug, Clone)]
pub struct FileRoot(PathBuf);

impl FileRoot {
    pub fn create(path: &Path) -> io::Result<Self> {
        std::fs::create_dir_all(path)?;
        path.canonicalize().map(Self)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Where `path` really leads, if that is inside the root. A relative path starts at the root,
    /// and the last parts need not exist yet.
    pub fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let path = self.0.join(path);
        // A dangling link counts as existing, so that it fails to resolve instead of passing.
        let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok())?;
        let missing = path.strip_prefix(existing).ok()?;
        let mut real = existing.canonicalize().ok()?;
        for part in missing.components() {
            let Component::Normal(name) = part else { return None };
            real.push(name);
        }
        real.starts_with(&self.0).then_some(real)
    }

    pub fn holds(&self, url: &Url) -> bool {
        url.to_file_path().is_ok_and(|path| self.resolve(&path).is_some())
    }

    /// Says why `what` was refused, and where to go instead.
    pub fn refusal(&self, what: &str) -> String {
        format!(
            "{what} is outside this agent's file root. Use a path under {}, or one relative to it",
            self.0.display()
        )
    }
}
