//! The stream: a line of JSON for each entry, of which `bytes` is followed by that many raw bytes.
//! Each `sum` is the SHA-256 of all that comes before its line.

use aws_lc_rs::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::io::{BufReader, BufWriter};

use super::{Error, Result};
use crate::storage::Database;
use crate::storage::transfer::Cell;

const FORMAT: u32 = 1;
const MAX_HEAD_BYTES: u64 = 4096;
const MAX_LINE_BYTES: u64 = 256 << 20;
const MAX_CHUNK_BYTES: usize = 1 << 20;

/// The first line. Every later format must keep these fields.
#[derive(Serialize, Deserialize)]
pub struct Head {
    deskside_backup: u32,
    version: String,
    pub schema: i64,
    pub taken_at: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Entry {
    /// Its rows follow. An empty table is left out.
    Table {
        name: String,
        columns: Vec<String>,
    },
    Row(Vec<Cell>),
    /// Its key. `Bytes` follow, and then `Sum` or `Missing`.
    Object(String),
    Bytes(usize),
    Sum(String),
    /// The store did not have all of it.
    Missing,
    Secret {
        name: String,
        text: String,
    },
    /// With the last sum.
    End(String),
}

fn hex(hash: &Context) -> String {
    hash.clone().finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

pub struct Writer<W> {
    to: BufWriter<W>,
    hash: Context,
}

impl<W: AsyncWrite + Unpin> Writer<W> {
    pub async fn begin(to: W, schema: i64, taken_at: String) -> Result<Self> {
        let to = BufWriter::with_capacity(MAX_CHUNK_BYTES, to);
        let (mut writer, version) =
            (Self { to, hash: Context::new(&SHA256) }, env!("CARGO_PKG_VERSION").into());
        writer.put(&Head { deskside_backup: FORMAT, version, schema, taken_at }).await?;
        Ok(writer)
    }

    pub async fn put(&mut self, entry: &impl Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(entry).map_err(std::io::Error::from)?;
        line.push(b'\n');
        self.raw(&line).await
    }

    pub async fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        for chunk in bytes.chunks(MAX_CHUNK_BYTES) {
            self.put(&Entry::Bytes(chunk.len())).await?;
            self.raw(chunk).await?;
        }
        Ok(())
    }

    pub async fn sum(&mut self) -> Result<()> {
        self.put(&Entry::Sum(hex(&self.hash))).await
    }

    pub async fn end(mut self) -> Result<()> {
        self.put(&Entry::End(hex(&self.hash))).await?;
        Ok(self.to.flush().await?)
    }

    async fn raw(&mut self, bytes: &[u8]) -> Result<()> {
        self.hash.update(bytes);
        Ok(self.to.write_all(bytes).await?)
    }
}

pub struct Reader<R> {
    from: BufReader<R>,
    hash: Context,
    /// Those of the last [`Entry::Bytes`].
    pub bytes: Vec<u8>,
    /// The length of the last entry's line.
    pub length: usize,
}

impl<R: AsyncRead + Unpin> Reader<R> {
    pub async fn begin(from: R) -> Result<(Self, Head)> {
        let from = BufReader::with_capacity(MAX_CHUNK_BYTES, from);
        let mut reader = Self { from, hash: Context::new(&SHA256), bytes: Vec::new(), length: 0 };
        let line = reader.line(MAX_HEAD_BYTES).await?;
        let head: Head = serde_json::from_slice(&line).map_err(|_| Error::Foreign)?;
        if head.deskside_backup > FORMAT || head.schema > Database::NEWEST {
            return Err(Error::TooNew(head.version.escape_debug().to_string()));
        }
        reader.hash.update(&line);
        Ok((reader, head))
    }

    /// A sum is given only if it is right.
    pub async fn next(&mut self) -> Result<Entry> {
        let line = self.line(MAX_LINE_BYTES).await?;
        if line.last() != Some(&b'\n') {
            return Err(Error::CutShort);
        }
        let entry = serde_json::from_slice(&line).map_err(|_| Error::Damaged)?;
        if matches!(&entry, Entry::Sum(sum) | Entry::End(sum) if *sum != hex(&self.hash)) {
            return Err(Error::Damaged);
        }
        self.length = line.len();
        self.hash.update(&line);
        if let Entry::Bytes(count) = entry {
            if count > MAX_CHUNK_BYTES {
                return Err(Error::Damaged);
            }
            self.bytes = Vec::with_capacity(count);
            if (&mut self.from).take(count as u64).read_to_end(&mut self.bytes).await? < count {
                return Err(Error::CutShort);
            }
            self.hash.update(&self.bytes);
        }
        Ok(entry)
    }

    async fn line(&mut self, max: u64) -> Result<Vec<u8>> {
        let mut line = Vec::new();
        (&mut self.from).take(max).read_until(b'\n', &mut line).await?;
        Ok(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backup::check;

    #[tokio::test]
    async fn a_stream_that_is_cut_or_changed_anywhere_is_refused() {
        let mut stream = Vec::new();
        let mut writer = Writer::begin(&mut stream, 1, "now".into()).await.unwrap();
        let table = Entry::Table { name: "t".into(), columns: vec!["a".into(), "b".into()] };
        let row = Entry::Row(vec![Cell::Null, Cell::Text("two\nlines".into())]);
        for entry in [table, row, Entry::Object("recordings/one.cast".into())] {
            writer.put(&entry).await.unwrap();
        }
        writer.bytes(b"\n\0\xff").await.unwrap();
        writer.sum().await.unwrap();
        writer.end().await.unwrap();

        let whole = check(&stream[..]).await.unwrap();
        assert_eq!((whole.rows, whole.recordings, whole.bytes), (1, 1, 3));
        for at in 0..stream.len() {
            assert!(check(&stream[..at]).await.is_err(), "cut at {at}");
            let mut changed = stream.clone();
            changed[at] ^= 1;
            assert!(check(&changed[..]).await.is_err(), "changed at {at}");
        }
    }
}
