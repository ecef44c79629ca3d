//! An agent's file root, as the API shows it and as a node serves it.
//!
//! Each request has a tunnel of its own, on which the node's first text frame is a [`FileReply`].
//! A file's bytes follow in binary frames. The server ends an upload with an empty text frame, and
//! the node then replies once more.

use crate::ProblemCode;

/// The most that one binary frame carries.
pub const CHUNK_BYTES: usize = 256 << 10;
pub const MAX_PATH_BYTES: usize = 1024;
/// Either end gives up a transfer that has not moved for this long.
pub const STALL: std::time::Duration = std::time::Duration::from_secs(60);

crate::closed_set! {
    FileKind {
        File = "file",
        Folder = "folder",
        /// A link, a socket or the like.
        Other = "other",
    }
}

crate::wire! {
    pub struct FileEntry {
        /// From the file root, with forward slashes.
        pub path: String,
        pub kind: FileKind,
        /// In bytes; 0 unless it is a file.
        #[ts(type = "number")]
        pub size: u64,
        pub modified_at: String,
    }

    /// One page of a folder, newest first.
    pub struct FileList {
        pub items: Vec<FileEntry>,
        /// Pass as `?cursor=` for the next page.
        pub next: Option<String>,
        /// Where the file root is on the node, for a CDP client that needs a whole path.
        pub root: String,
    }

    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum FileRequest {
        List { path: String, cursor: Option<String>, limit: u32 },
        Get { path: String },
        Put { path: String },
        Delete { path: String },
    }

    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum FileReply {
        Listed { list: FileList },
        /// Exactly this many bytes follow.
        Sending {
            #[ts(type = "number")]
            size: u64,
        },
        /// The upload may start.
        Ready,
        Stored { entry: FileEntry },
        Deleted,
        Refused { code: ProblemCode, detail: String },
    }
}

/// The names in a path from the file root. The error says what is wrong with it.
pub fn names(path: &str) -> Result<Vec<&str>, &'static str> {
    let names: Vec<&str> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    if path.len() > MAX_PATH_BYTES || names.iter().any(|name| name.len() > 255) {
        Err("path is too long. Keep it within 1,024 bytes, and each name within 255.")
    } else if path.starts_with('/') || names.contains(&"..") {
        Err("path starts with / or holds `..`. Give it from the file root, as in downloads/a.pdf.")
    } else if path.contains('\0') {
        Err("path holds a NUL character. Remove it.")
    } else {
        Ok(names)
    }
}
