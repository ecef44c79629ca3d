//! Ends the recordings that their nodes have left, joins those that have ended, and deletes old ones.

use std::convert::Infallible;
use std::time::Duration;

use deskside_protocol::recording::{NotRecorded, RecordingState};
use jiff::{SignedDuration, Timestamp};

use super::{end, objects};
use crate::app::App;
use crate::blobs::{BlobError, Blobs};
use crate::storage::{Layout, Reel, Result, Store};

const LOOK_EVERY: Duration = Duration::from_secs(2);
const TIDY_EVERY: Duration = Duration::from_secs(60);
/// For how long a node may be silent: once the session is over, and while it is open.
const SILENCES: (SignedDuration, SignedDuration) =
    (SignedDuration::from_secs(8), SignedDuration::from_secs(45));
/// Parts outlast their joining by this much, for the players that are reading them.
const SETTLED_AFTER: SignedDuration = SignedDuration::from_secs(50);

pub async fn sweep(app: &App) -> Infallible {
    let looking = async {
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let abandoned = app.store.abandoned_recordings(SILENCES, Timestamp::now()).await;
            for reel in abandoned.unwrap_or_default() {
                end(app, &reel, Some(NotRecorded::Interrupted)).await;
            }
        }
    };
    let tidying = async {
        if let Err(error) = app.blobs.try_out().await {
            tracing::error!(%error, "recordings and frames cannot be stored: run `deskside doctor`");
        }
        loop {
            if let Err(error) = tidy(&app.store, &app.blobs, Timestamp::now()).await {
                tracing::error!(%error, "cannot sweep recordings");
            }
            tokio::time::sleep(TIDY_EVERY).await;
        }
    };
    tokio::select! { never = looking => never, never = tidying => never }
}

/// One pass. A recording is unplayable from the moment it expires, whether or not the store answers.
pub async fn tidy(store: &Store, blobs: &Blobs, now: Timestamp) -> Result<()> {
    let expired = store.expire_recordings(now).await?;
    if expired > 0 {
        tracing::info!(recordings = expired, "recordings have expired");
    }
    for reel in store.untidy_recordings(now - SETTLED_AFTER).await? {
        let layout = step(blobs, &reel).await.unwrap_or_else(|error| {
            tracing::warn!(recording = %reel.id, %error, "cannot tidy a recording; will try again");
            reel.layout
        });
        // One that failed goes to the back of the queue.
        store.set_layout(reel.id, layout, now).await?;
    }
    Ok(())
}

async fn step(blobs: &Blobs, reel: &Reel) -> Result<Layout, BlobError> {
    match (reel.state, reel.layout) {
        (RecordingState::Saved, Layout::Parts) => {
            objects::join(blobs, reel).await.map(|()| Layout::Both)
        }
        (RecordingState::Saved, _) => {
            objects::delete_parts(blobs, reel).await.map(|()| Layout::File)
        }
        _ => objects::delete(blobs, reel).await.map(|()| Layout::Nothing),
    }
}
