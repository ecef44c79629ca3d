//! Checks an agent's rows, and then the frames that they name.

use deskside_protocol::AgentId;
use deskside_protocol::journal::Moment;
use jiff::Timestamp;

use crate::blobs::Blobs;
use crate::storage::{ChainCheck, Fault, JournalBounds, Result, Store};

/// Only the first fault is named.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum JournalCheck {
    Intact { rows: i64, frames: u64, head: String },
    Row { seq: i64, fault: Fault },
    Frame { seq: i64, moment: Moment, fault: FrameFault, key: String },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FrameFault {
    Changed,
    Missing,
    Unreadable,
}

pub async fn check_journal(
    store: &Store,
    blobs: &Blobs,
    agent: AgentId,
    now: Timestamp,
    bounds: JournalBounds,
) -> Result<JournalCheck> {
    let (rows, head) = match store.check_journal(agent, bounds).await? {
        (ChainCheck::Intact { rows }, head) => (rows, head),
        (ChainCheck::Broken { seq, fault }, _) => return Ok(JournalCheck::Row { seq, fault }),
    };
    let (mut frames, mut after) = (0, 0);
    while after < rows {
        let batch = store.frames_due(agent, after, now, bounds).await?;
        after = batch.last().map_or(rows, |(seq, _)| *seq);
        for (seq, framed) in batch {
            for moment in Moment::ALL {
                let Some(hash) = framed.hash(moment) else { continue };
                let key = framed.key(moment);
                let fault = match super::load(blobs, &key).await {
                    Ok(jpeg) if super::hash(&jpeg) == hash => {
                        frames += 1;
                        continue;
                    }
                    Ok(_) => FrameFault::Changed,
                    Err(error) if error.is_missing() => FrameFault::Missing,
                    Err(_) => FrameFault::Unreadable,
                };
                // A running server may have expired it since.
                let due =
                    store.frames_due(agent, seq - 1, now.max(Timestamp::now()), bounds).await?;
                if due.first().is_some_and(|(first, _)| *first == seq) {
                    return Ok(JournalCheck::Frame { seq, moment, fault, key });
                }
            }
        }
    }
    Ok(JournalCheck::Intact { rows, frames, head })
}
