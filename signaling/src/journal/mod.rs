//! The journal of agents' actions: [`write`] keeps it, [`read`] serves it, and [`verify`] checks it.
//! [`arming`] lets destructive actions through.

pub mod arming;
mod read;
mod verify;
mod write;

use std::convert::Infallible;
use std::time::Duration;

use deskside_protocol::journal::Moment;
use deskside_protocol::tools::call::MAX_IMAGE_BYTES;
use deskside_redact::Known;
use futures_util::TryStreamExt;
use jiff::Timestamp;
use sha2::{Digest, Sha256};
pub use verify::{FrameFault, JournalCheck, check_journal};
pub use write::{Queues, record};

use crate::app::{App, Routes};
use crate::blobs::{BlobError, Blobs};
use crate::storage::{Result, Store};

const TIDY_EVERY: Duration = Duration::from_secs(60);
/// How far past its end a text is scanned, so that cutting it does not disguise a secret.
const SCANNED_BEYOND: usize = 4096;

pub fn routes() -> Routes {
    read::routes().merge(arming::routes())
}

/// One line of at most `max` characters, without what looks like a secret.
pub fn line(text: &str, max: usize) -> String {
    let text: String = text.chars().take(max + SCANNED_BEYOND).collect();
    let text = deskside_redact::clean(&text, &Known::default()).unwrap_or(text);
    text.replace(char::is_control, " ").trim().chars().take(max).collect()
}

fn hash(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

pub async fn load(blobs: &Blobs, key: &str) -> Result<Vec<u8>, BlobError> {
    // One byte more than a frame can have, so that an addition shows in the hash.
    let chunks = blobs.read(key, 0..MAX_IMAGE_BYTES as u64 + 1).await?;
    Ok(chunks.try_collect::<Vec<_>>().await?.concat())
}

pub async fn sweep(app: &App) -> Infallible {
    loop {
        if let Err(error) = tidy(&app.store, &app.blobs, Timestamp::now()).await {
            tracing::error!(%error, "cannot sweep the journal");
        }
        tokio::time::sleep(TIDY_EVERY).await;
    }
}

/// One pass. A frame is not served from the moment it expires, whether or not the store answers.
pub async fn tidy(store: &Store, blobs: &Blobs, now: Timestamp) -> Result<()> {
    store.expire_armings(now).await?;
    loop {
        let rows = store.expire_frames(now).await?;
        if rows.is_empty() {
            return Ok(());
        }
        let keys = rows.iter().flat_map(|(_, frames)| Moment::ALL.map(|it| frames.key(it)));
        let keys: Vec<_> = keys.collect();
        if let Err(error) = blobs.delete(keys).await {
            tracing::warn!(%error, "cannot delete the journal's old frames; will try again");
            return Ok(());
        }
        store.frames_deleted(&rows).await?;
    }
}
