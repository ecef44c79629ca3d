//! Lists the agent's files for a file chooser.

use std::cmp::Reverse;
use std::collections::VecDeque;

use deskside_protocol::input::{File, PromptKind};

use crate::cdp::FileRoot;

/// Files and folders looked at, nearest the root first.
const MAX_ENTRIES: usize = 20_000;

/// Reads the disk. Links are not followed, since they may lead out of the root.
pub fn list(root: &FileRoot, multiple: bool) -> PromptKind {
    let (mut found, mut seen) = (Vec::new(), 0);
    let mut folders = VecDeque::from([root.path().to_owned()]);
    while let Some(folder) = folders.pop_front().filter(|_| seen < MAX_ENTRIES) {
        for entry in folder.read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES - seen) {
            seen += 1;
            let (path, Ok(about)) = (entry.path(), entry.metadata()) else { continue };
            let is_unfinished = path.extension().is_some_and(|kind| kind == "crdownload");
            if about.is_dir() {
                folders.push_back(path);
            } else if about.is_file()
                && !is_unfinished
                && let Some(path) =
                    path.strip_prefix(root.path()).ok().and_then(|path| path.to_str())
            {
                found.push((about.modified().ok(), File { path: path.into(), bytes: about.len() }));
            }
        }
    }
    found.sort_by_cached_key(|(modified, file)| (Reverse(*modified), file.path.clone()));
    let files = found.into_iter().map(|(_, file)| file).collect();
    PromptKind::Files { files, multiple, more: seen == MAX_ENTRIES }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn files_are_listed_newest_first_and_links_are_not() {
        let folder = tempfile::tempdir().unwrap();
        let root = FileRoot::create(&folder.path().join("root")).unwrap();
        fs::create_dir(root.path().join("sub")).unwrap();
        for (name, day) in [("a.txt", 1), ("sub/b.txt", 2), ("c.crdownload", 3), ("../outside", 4)]
        {
            let file = fs::File::create(root.path().join(name)).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(day * 86_400)).unwrap();
        }
        std::os::unix::fs::symlink(folder.path(), root.path().join("up")).unwrap();
        std::os::unix::fs::symlink("../outside", root.path().join("link")).unwrap();
        let files = ["sub/b.txt", "a.txt"].map(|path| File { path: path.into(), bytes: 0 }).into();
        assert_eq!(list(&root, true), PromptKind::Files { files, multiple: true, more: false });
    }
}
