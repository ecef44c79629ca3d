//! Reads a stream into an empty database. All that is written is read back and compared, and the
//! rows are committed only after the stream's last sum.

use std::io::{self, Write};
use std::path::Path;

use aws_lc_rs::digest::{Context, SHA256, digest};
use axum::body::Bytes;
use futures_util::{TryStreamExt, stream};
use tokio::io::AsyncRead;

use super::format::{Entry, Head, Reader};
use super::{Error, Installation, Result, SECRETS, Summary};
use crate::storage::transfer::{Cell, Filling, Target};
use crate::vault::KEY_FILE;
use crate::{BlobError, Blobs};

/// One statement inserts rows until it has this many cells, or bytes.
const BATCH: (usize, usize) = (4000, 4 << 20);
/// An object up to this size takes one request, where a larger one takes three or more.
const SMALL_BYTES: usize = 1 << 20;

fn summary(head: Head) -> Summary {
    Summary { schema: head.schema, taken_at: head.taken_at, ..Summary::default() }
}

/// Reads a whole stream and its sums, and writes nothing.
pub async fn check(from: impl AsyncRead + Unpin) -> Result<Summary> {
    let (mut reader, head) = Reader::begin(from).await?;
    let (mut summary, mut key, mut bytes) = (summary(head), String::new(), 0);
    loop {
        match reader.next().await? {
            Entry::Table { .. } => {}
            Entry::Row(_) => summary.rows += 1,
            Entry::Object(next) => (key, bytes) = (next, 0),
            Entry::Bytes(count) => bytes += count as u64,
            Entry::Sum(_) => summary.count(&key, bytes),
            Entry::Missing => summary.missing += 1,
            Entry::Secret { name, .. } => summary.secrets.push(name),
            Entry::End(_) => return Ok(summary),
        }
    }
}

/// What to do about a store that already holds recordings or frames.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UsedStore {
    Refuse,
    Adopt,
}

pub async fn restore(
    to: &Installation,
    used: UsedStore,
    from: impl AsyncRead + Unpin,
) -> Result<Summary> {
    let (mut reader, head) = Reader::begin(from).await?;
    let mut target = Target::open(&to.database).await?;
    let mut written = Vec::new();
    let filled = async {
        let filling = target.begin(head.schema).await?;
        let filling = filling.ok_or_else(|| Error::Occupied(to.database.to_string()))?;
        if used == UsedStore::Refuse && to.blobs.is_in_use().await? {
            return Err(Error::StoreInUse);
        }
        fill(to, filling, &mut reader, summary(head), &mut written).await
    };
    let outcome = filled.await;
    target.close().await;
    // They would stand in the way of the next try. In an adopted store they may be the only copy.
    if outcome.is_err() && used == UsedStore::Refuse {
        let _ = to.blobs.delete(written).await;
    }
    // The row may have been damaged, which only the next sum can show.
    if let Err(Error::Row { .. }) = outcome {
        while !matches!(reader.next().await?, Entry::Sum(_) | Entry::End(_)) {}
    }
    outcome
}

async fn fill(
    to: &Installation,
    mut filling: Filling<'_>,
    reader: &mut Reader<impl AsyncRead + Unpin>,
    mut summary: Summary,
    written: &mut Vec<String>,
) -> Result<Summary> {
    let (mut secrets, mut entry) = (Vec::new(), reader.next().await?);
    loop {
        match entry {
            Entry::Secret { name, text } if SECRETS.contains(&name.as_str()) => {
                let path = to.folder.join(&name);
                let kept = std::fs::read_to_string(&path);
                if name == KEY_FILE && kept.is_ok_and(|kept| kept.trim() != text.trim()) {
                    return Err(Error::OtherKey(path));
                }
                summary.secrets.push(name);
                secrets.push((path, text));
            }
            Entry::Table { name, columns } => {
                entry = table(&mut filling, reader, name, &columns, &mut summary).await?;
                continue;
            }
            Entry::Object(key) if is_ours(&key) => {
                written.push(key.clone());
                match object(&to.blobs, reader, &key).await? {
                    Some(bytes) => summary.count(&key, bytes),
                    None => summary.missing += 1,
                }
            }
            Entry::End(_) => break,
            _ => return Err(Error::Damaged),
        }
        entry = reader.next().await?;
    }
    for (path, text) in secrets {
        write_secret(&path, &text).map_err(|cause| Error::File { path, cause })?;
    }
    filling.commit().await?;
    Ok(summary)
}

/// On disk a key is a path in the data folder, which holds other things too.
fn is_ours(key: &str) -> bool {
    let mut parts = key.split('/');
    matches!(parts.next(), Some("recordings" | "journal")) && parts.all(|it| !it.starts_with('.'))
}

fn write_secret(path: &Path, text: &str) -> io::Result<()> {
    let (draft, mut options) = (path.with_extension("new"), std::fs::OpenOptions::new());
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create(true).truncate(true).open(&draft)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()?;
    std::fs::rename(draft, path)
}

/// A table's rows in any order.
#[derive(Default, PartialEq)]
struct Tally {
    rows: u64,
    sum: u128,
}

impl Tally {
    fn add(&mut self, row: &[Cell]) {
        let hash = digest(&SHA256, &serde_json::to_vec(row).expect("cells serialise"));
        let hash = hash.as_ref();
        self.sum = self.sum.wrapping_add(u128::from_le_bytes(std::array::from_fn(|at| hash[at])));
        self.rows += 1;
    }
}

/// Gives the entry that follows the table's rows.
async fn table(
    filling: &mut Filling<'_>,
    reader: &mut Reader<impl AsyncRead + Unpin>,
    name: String,
    columns: &[String],
    summary: &mut Summary,
) -> Result<Entry> {
    let (mut sent, mut stored) = (Tally::default(), Tally::default());
    let mut following = None;
    let following = loop {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while following.is_none() && batch.len() * columns.len() < BATCH.0 && bytes < BATCH.1 {
            match reader.next().await? {
                Entry::Row(row) => {
                    sent.add(&row);
                    batch.push(row);
                    bytes += reader.length;
                }
                other => following = Some(other),
            }
        }
        if !batch.is_empty() {
            let inserted = filling.insert(&name, columns, batch).await;
            inserted.map_err(|cause| Error::Row { table: name.clone(), cause })?;
        }
        if let Some(entry) = following.take() {
            break entry;
        }
    };
    let mut rows = filling.rows(&name, columns);
    while let Some(row) = rows.try_next().await? {
        stored.add(&row.cells()?);
    }
    summary.rows += stored.rows;
    if stored == sent { Ok(following) } else { Err(Error::Differs(name)) }
}

/// One object's bytes, as they come.
struct Incoming<'a, R> {
    reader: &'a mut Reader<R>,
    hash: Context,
    bytes: u64,
}

impl<R: AsyncRead + Unpin> Incoming<'_, R> {
    /// Ends only after a good sum, so that damage never takes the place of a stored object.
    async fn next(&mut self) -> Result<Option<Bytes>> {
        match self.reader.next().await? {
            Entry::Bytes(count) => {
                self.hash.update(&self.reader.bytes);
                self.bytes += count as u64;
                Ok(Some(std::mem::take(&mut self.reader.bytes).into()))
            }
            Entry::Sum(_) => Ok(None),
            Entry::Missing => Err(BlobError::Incomplete.into()),
            _ => Err(Error::Damaged),
        }
    }

    async fn store(&mut self, blobs: &Blobs, key: &str) -> Result<()> {
        let mut start = Vec::new();
        while start.len() <= SMALL_BYTES {
            match self.next().await? {
                Some(chunk) => start.extend(chunk),
                None => return Ok(blobs.put(key, start.into()).await?),
            }
        }
        let chunks = stream::try_unfold((self, Some(start)), async |(incoming, start)| {
            let chunk = match start {
                Some(start) => Some(start.into()),
                None => incoming.next().await?,
            };
            Ok::<_, Error>(chunk.map(|chunk| (chunk, (incoming, None))))
        });
        blobs.put_all(key, chunks).await
    }
}

/// Gives its size, or `None` if the backup lacks it.
async fn object(
    blobs: &Blobs,
    reader: &mut Reader<impl AsyncRead + Unpin>,
    key: &str,
) -> Result<Option<u64>> {
    let mut incoming = Incoming { reader, hash: Context::new(&SHA256), bytes: 0 };
    match incoming.store(blobs, key).await {
        Err(Error::Blobs(BlobError::Incomplete)) => return Ok(None),
        stored => stored?,
    }
    let (mut stored, mut chunks) =
        (Context::new(&SHA256), blobs.read(key, 0..incoming.bytes + 1).await?);
    while let Some(chunk) = chunks.try_next().await? {
        stored.update(&chunk);
    }
    match stored.finish().as_ref() == incoming.hash.finish().as_ref() {
        true => Ok(Some(incoming.bytes)),
        false => Err(Error::Differs(key.into())),
    }
}
