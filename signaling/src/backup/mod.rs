//! An installation as one stream, which is written while servers run and read into either database.
//! [`format`] is the stream; [`save`] writes it and [`restore`] reads it.

mod format;
mod restore;
mod save;

use std::io;
use std::path::PathBuf;

pub use restore::{UsedStore, check, restore};
pub use save::{Contents, save};
use serde::Serialize;

use crate::storage::{Database, StorageError};
use crate::{BlobError, Blobs};

/// The files of the data folder that a backup can hold.
const SECRETS: [&str; 2] = [crate::vault::KEY_FILE, "tokens.json"];

/// Where an installation keeps things.
pub struct Installation {
    pub folder: PathBuf,
    pub database: Database,
    pub blobs: Blobs,
}

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    pub taken_at: String,
    pub schema: i64,
    pub rows: u64,
    pub recordings: u64,
    pub frames: u64,
    /// Of recordings and frames.
    pub bytes: u64,
    /// Recordings and frames that rows name, but the store did not have.
    pub missing: u64,
    pub secrets: Vec<String>,
}

impl Summary {
    fn count(&mut self, key: &str, bytes: u64) {
        *if key.starts_with("journal/") { &mut self.frames } else { &mut self.recordings } += 1;
        self.bytes += bytes;
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("cannot use the database: {0}")]
    Storage(#[from] StorageError),
    #[error("the database does not take a row of `{table}`: {cause}")]
    Row { table: String, cause: StorageError },
    #[error("cannot use the store for recordings and frames: {0}")]
    Blobs(#[from] BlobError),
    #[error("this is not a Deskside backup. If it is compressed, unpack it first")]
    Foreign,
    #[error("it was made by Deskside {0}, which is newer than this one. Upgrade first")]
    TooNew(String),
    #[error("the backup is cut short")]
    CutShort,
    #[error("the backup is damaged")]
    Damaged,
    #[error("{0} is not empty. Give a new data folder, or a new database")]
    Occupied(String),
    #[error(
        "the bucket or folder already holds recordings or frames, which a restored server would \
         rewrite and delete as its own. Give another `s3_bucket` prefix or --data. If the server \
         that made them is gone for good, add --adopt-recordings"
    )]
    StoreInUse,
    #[error("{} holds another key. Move it away, or give a new data folder", .0.display())]
    OtherKey(PathBuf),
    #[error("`{0}` did not read back as it was written")]
    Differs(String),
}

type Result<T> = std::result::Result<T, Error>;

/// Copies the rows, and the objects if asked, with every check of a restore.
pub async fn copy(from: &Installation, to: &Installation, objects: bool) -> Result<Summary> {
    let (writer, reader) = tokio::io::duplex(1 << 20);
    let contents = Contents { objects, secrets: false };
    match tokio::join!(save(from, contents, writer), restore(to, UsedStore::Adopt, reader)) {
        // Each side's failure breaks the pipe for the other.
        (Err(error), Err(Error::CutShort | Error::Foreign)) | (_, Err(error)) => Err(error),
        (_, Ok(summary)) => Ok(summary),
    }
}
