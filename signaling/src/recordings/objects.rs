//! Where a recording's bytes are. An object store cannot append, so each piece is an object, named
//! by its offset, until the recording has ended and they are joined into one file.

use std::collections::HashMap;
use std::ops::Range;

use axum::body::Bytes;
use deskside_protocol::Channel;
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::blobs::{BlobError, Blobs, Chunks};
use crate::storage::{Layout, Reel};

pub fn extension(channel: Channel) -> &'static str {
    match channel {
        Channel::Screen => "mp4",
        Channel::Terminal => "cast",
    }
}

fn file_key(reel: &Reel) -> String {
    format!("recordings/{}.{}", reel.id, extension(reel.channel))
}

fn parts_key(reel: &Reel) -> String {
    format!("recordings/{}", reel.id)
}

fn part_key(reel: &Reel, offset: u64) -> String {
    format!("{}/{offset:012}", parts_key(reel))
}

/// Where all of its bytes go as one object, so that its row still finds them.
pub fn whole_key(reel: &Reel) -> String {
    if reel.layout == Layout::Parts { part_key(reel, 0) } else { file_key(reel) }
}

/// Writes the piece that follows the reel's bytes.
pub async fn append(blobs: &Blobs, reel: &Reel, piece: Bytes) -> Result<(), BlobError> {
    blobs.put(&part_key(reel, reel.bytes), piece).await
}

/// Finds out whether the store takes writes, before there is anything to write.
pub async fn probe(blobs: &Blobs, reel: &Reel) -> Result<(), BlobError> {
    blobs.put(&format!("{}/probe", parts_key(reel)), Bytes::new()).await
}

/// Fails at once if the start of the range cannot be read.
pub async fn read(blobs: &Blobs, reel: &Reel, range: Range<u64>) -> Result<Chunks, BlobError> {
    if reel.layout == Layout::Parts {
        match read_parts(blobs, reel, range.clone()).await {
            // A restored row may be from before its parts were joined.
            Err(BlobError::Incomplete) => {}
            outcome => return outcome,
        }
    }
    blobs.read(&file_key(reel), range).await
}

async fn read_parts(blobs: &Blobs, reel: &Reel, range: Range<u64>) -> Result<Chunks, BlobError> {
    let sizes: HashMap<_, _> = blobs.list(&parts_key(reel)).await?.into_iter().collect();
    let (mut wanted, mut offset) = (Vec::new(), 0);
    while offset < range.end {
        let key = part_key(reel, offset);
        let size = sizes.get(&key).filter(|size| **size > 0).ok_or(BlobError::Incomplete)?;
        if offset + size > range.start {
            wanted.push((key, range.start.saturating_sub(offset)..(range.end - offset).min(*size)));
        }
        offset += size;
    }
    let blobs = blobs.clone();
    let parts = stream::iter(wanted).map(move |(key, range)| {
        let blobs = blobs.clone();
        async move { blobs.read(&key, range).await }
    });
    Ok(parts.buffered(4).try_flatten().boxed())
}

pub async fn join(blobs: &Blobs, reel: &Reel) -> Result<(), BlobError> {
    match read_parts(blobs, reel, 0..reel.bytes).await {
        // Already joined, if the file reaches that far.
        Err(BlobError::Incomplete) => {
            blobs.read(&file_key(reel), reel.bytes.saturating_sub(1)..reel.bytes).await.map(drop)
        }
        parts => blobs.put_all(&file_key(reel), parts?).await,
    }
}

pub async fn delete_parts(blobs: &Blobs, reel: &Reel) -> Result<(), BlobError> {
    let parts = blobs.list(&parts_key(reel)).await?;
    blobs.delete(parts.into_iter().map(|(key, _)| key).collect()).await
}

pub async fn delete(blobs: &Blobs, reel: &Reel) -> Result<(), BlobError> {
    delete_parts(blobs, reel).await?;
    blobs.delete(vec![file_key(reel)]).await
}
