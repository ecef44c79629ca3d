//! Writes the rows of one moment, and the recordings and frames as far as those rows know them.

use std::io::ErrorKind;

use deskside_protocol::journal::Moment;
use futures_util::TryStreamExt;
use jiff::Timestamp;
use tokio::io::AsyncWrite;

use super::format::{Entry, Writer};
use super::{Error, Installation, Result, SECRETS, Summary};
use crate::recordings::objects;
use crate::storage::transfer::Snapshot;
use crate::storage::{Layout, Reel, rfc3339};
use crate::{BlobError, Blobs, journal};

/// What goes in besides the rows.
#[derive(Debug, Clone, Copy)]
pub struct Contents {
    pub objects: bool,
    pub secrets: bool,
}

pub async fn save(
    from: &Installation,
    contents: Contents,
    to: impl AsyncWrite + Unpin,
) -> Result<Summary> {
    if contents.objects {
        // Or a bucket that is not there would pass for one that has lost everything.
        from.blobs.reach().await?;
    }
    let mut snapshot = Snapshot::take(&from.database).await?;
    let (schema, taken_at) = (snapshot.schema, rfc3339(Timestamp::now()));
    let writer = Writer::begin(to, schema, taken_at.clone()).await?;
    let summary = Summary { schema, taken_at, ..Summary::default() };
    let mut saving = Saving { writer, summary, blobs: &from.blobs };
    if contents.secrets {
        saving.secrets(from).await?;
    }
    saving.rows(&mut snapshot).await?;
    if contents.objects {
        saving.frames(&mut snapshot).await?;
        let mut reels = snapshot.reels();
        while let Some(reel) = reels.try_next().await? {
            saving.recording(reel).await?;
        }
    }
    snapshot.end().await?;
    saving.writer.end().await?;
    Ok(saving.summary)
}

struct Saving<'a, W> {
    writer: Writer<W>,
    summary: Summary,
    blobs: &'a Blobs,
}

impl<W: AsyncWrite + Unpin> Saving<'_, W> {
    async fn secrets(&mut self, from: &Installation) -> Result<()> {
        for name in SECRETS {
            let path = from.folder.join(name);
            let text = match tokio::fs::read_to_string(&path).await {
                Err(cause) if cause.kind() == ErrorKind::NotFound => continue,
                read => read.map_err(|cause| Error::File { path, cause })?,
            };
            self.writer.put(&Entry::Secret { name: name.into(), text }).await?;
            self.summary.secrets.push(name.into());
        }
        Ok(())
    }

    async fn rows(&mut self, snapshot: &mut Snapshot) -> Result<()> {
        for table in snapshot.tables.clone() {
            let mut rows = snapshot.rows(&table);
            let mut unsaid = Some(table);
            while let Some(row) = rows.try_next().await? {
                if let Some(name) = unsaid.take() {
                    self.writer.put(&Entry::Table { name, columns: row.columns() }).await?;
                }
                self.writer.put(&Entry::Row(row.cells()?)).await?;
                self.summary.rows += 1;
            }
        }
        Ok(())
    }

    async fn frames(&mut self, snapshot: &mut Snapshot) -> Result<()> {
        let mut rows = snapshot.frames();
        while let Some(framed) = rows.try_next().await? {
            for moment in Moment::ALL.into_iter().filter(|it| framed.hash(*it).is_some()) {
                let key = framed.key(moment);
                self.writer.put(&Entry::Object(key.clone())).await?;
                let jpeg = unless_missing(journal::load(self.blobs, &key).await)?;
                if let Some(jpeg) = &jpeg {
                    self.writer.bytes(jpeg).await?;
                }
                self.end_object(&key, jpeg.map(|jpeg| jpeg.len() as u64)).await?;
            }
        }
        Ok(())
    }

    /// A server may join its parts and delete them meanwhile. It then goes on from the joined file.
    async fn recording(&mut self, reel: Reel) -> Result<()> {
        let (key, mut done) = (objects::whole_key(&reel), 0);
        self.writer.put(&Entry::Object(key.clone())).await?;
        for layout in [reel.layout, Layout::File] {
            if done == reel.bytes {
                break;
            }
            let read = objects::read(self.blobs, &Reel { layout, ..reel }, done..reel.bytes).await;
            let Some(mut chunks) = unless_missing(read)? else { continue };
            while let Some(chunk) = unless_missing(chunks.try_next().await)?.flatten() {
                self.writer.bytes(&chunk).await?;
                done += chunk.len() as u64;
            }
        }
        self.end_object(&key, (done == reel.bytes).then_some(done)).await
    }

    async fn end_object(&mut self, key: &str, bytes: Option<u64>) -> Result<()> {
        let Some(bytes) = bytes else {
            tracing::warn!(key, "not copied: it is not there");
            self.summary.missing += 1;
            return self.writer.put(&Entry::Missing).await;
        };
        self.summary.count(key, bytes);
        self.writer.sum().await
    }
}

fn unless_missing<T>(outcome: std::result::Result<T, BlobError>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.is_missing() => Ok(None),
        outcome => Ok(Some(outcome?)),
    }
}
