//! The object store, which holds what is too large for the database. No call waits on it for long.

mod s3;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{GetOptions, ObjectStore, ObjectStoreExt, WriteMultipart};
use prometheus::{IntCounterVec, Opts, PullingGauge, Registry};
pub use s3::S3Config;

/// For one small request. A store that is slower counts as away.
const ANSWER_WITHIN: Duration = Duration::from_secs(10);
/// For writing or deleting a whole recording.
const BULK_WITHIN: Duration = Duration::from_secs(600);
const MAX_CAUSE_CHARS: usize = 200;
const OPERATIONS: [&str; 4] = ["read", "write", "list", "delete"];

#[derive(Debug, thiserror::Error)]
pub enum BlobError {
    #[error("{}", cause(.0))]
    Store(#[from] object_store::Error),
    #[error("the object store did not answer in time")]
    Silent,
    #[error("a part of it is missing from the object store")]
    Incomplete,
    #[error("{0}")]
    Settings(&'static str),
}

impl BlobError {
    /// Whether the store answered, and does not have it.
    pub fn is_missing(&self) -> bool {
        matches!(self, Self::Incomplete | Self::Store(object_store::Error::NotFound { .. }))
    }
}

/// The innermost cause. Of an S3 answer only the code is given: the rest can quote a session token.
fn cause(error: &object_store::Error) -> String {
    let whole = error.to_string();
    if let Some((code, _)) = whole.split_once("<Code>").and_then(|(_, it)| it.split_once('<')) {
        return format!("the store answered {code:.MAX_CAUSE_CHARS$}");
    }
    let first: &dyn std::error::Error = error;
    let last = std::iter::successors(Some(first), |error| error.source()).last().unwrap_or(first);
    last.to_string().replace(char::is_control, " ").chars().take(MAX_CAUSE_CHARS).collect()
}

pub type Chunks = BoxStream<'static, Result<Bytes, BlobError>>;

#[derive(Clone)]
pub struct Blobs {
    store: Arc<dyn ObjectStore>,
    failures: IntCounterVec,
}

impl Blobs {
    /// The bucket if one is set, and otherwise the folder.
    pub fn open(folder: &std::path::Path, s3: &S3Config) -> Result<Self, BlobError> {
        match &s3.bucket {
            Some(bucket) => s3.open(bucket).map(Self::new),
            None => Self::on_disk(folder),
        }
    }

    /// Keys are paths under this folder.
    pub fn on_disk(folder: &std::path::Path) -> Result<Self, BlobError> {
        let disk = LocalFileSystem::new_with_prefix(folder)?;
        Ok(Self::new(disk.with_automatic_cleanup(true).with_fsync(true)))
    }

    fn new(store: impl ObjectStore) -> Self {
        let help = "Failed requests to the bucket or the disk that holds recordings and frames";
        let about = Opts::new("deskside_object_store_failures_total", help);
        let failures = IntCounterVec::new(about, &["operation"]).expect("the names are valid");
        OPERATIONS.iter().for_each(|operation| failures.with_label_values(&[operation]).reset());
        Self { store: Arc::new(store), failures }
    }

    /// Registers its failures, and the room left in the data folder.
    pub(crate) fn measured(
        self,
        folder: &std::path::Path,
        registry: &Registry,
    ) -> prometheus::Result<Self> {
        registry.register(Box::new(self.failures.clone()))?;
        let folder = folder.to_owned();
        let free = Box::new(move || free_bytes(&folder).map_or(f64::NAN, |bytes| bytes as f64));
        let help = "Free space on the data folder's disk";
        registry.register(Box::new(PullingGauge::new("deskside_data_free_bytes", help, free)?))?;
        Ok(self)
    }

    async fn within<T, E: Into<BlobError>>(
        &self,
        limit: Duration,
        operation: &str,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, BlobError> {
        let outcome = match tokio::time::timeout(limit, work).await {
            Ok(outcome) => outcome.map_err(Into::into),
            Err(_) => Err(BlobError::Silent),
        };
        // A write finds nothing when the bucket itself is missing.
        if outcome.as_ref().is_err_and(|error| operation != "read" || !error.is_missing()) {
            self.failures.with_label_values(&[operation]).inc();
        }
        outcome
    }

    /// Finds out whether the store answers, without changing it.
    pub async fn reach(&self) -> Result<(), BlobError> {
        self.list("probe").await.map(drop)
    }

    /// Whether it has any recording or frame.
    pub async fn is_in_use(&self) -> Result<bool, BlobError> {
        let [recordings, frames] =
            ["recordings", "journal"].map(|it| self.store.list(Some(&it.into())));
        Ok(self.within(ANSWER_WITHIN, "list", recordings.chain(frames).try_next()).await?.is_some())
    }

    /// Finds out whether the store allows all that is asked of it, and leaves nothing there.
    pub async fn try_out(&self) -> Result<(), BlobError> {
        let key = format!("probe/{}", uuid::Uuid::new_v4());
        self.put(&key, Bytes::from_static(b"probe")).await?;
        let read = async { self.read(&key, 0..5).await?.try_next().await }.await;
        self.delete(vec![key]).await?;
        read.and(self.reach().await)
    }

    pub async fn put(&self, key: &str, bytes: Bytes) -> Result<(), BlobError> {
        let key = key.into();
        self.within(ANSWER_WITHIN, "write", self.store.put(&key, bytes.into())).await.map(drop)
    }

    /// The object appears whole or not at all.
    pub async fn put_all<E: From<BlobError>>(
        &self,
        key: &str,
        chunks: impl Stream<Item = Result<Bytes, E>>,
    ) -> Result<(), E> {
        let key = key.into();
        let upload = self.within(ANSWER_WITHIN, "write", self.store.put_multipart(&key)).await?;
        let (mut writer, mut chunks) = (WriteMultipart::new(upload), std::pin::pin!(chunks));
        let writing = async {
            while let Some(chunk) = chunks.try_next().await? {
                self.within(BULK_WITHIN, "write", writer.wait_for_capacity(2)).await?;
                writer.put(chunk);
            }
            Ok::<_, E>(())
        };
        if let Err(error) = writing.await {
            let _ = tokio::time::timeout(ANSWER_WITHIN, writer.abort()).await;
            return Err(error);
        }
        Ok(self.within(BULK_WITHIN, "write", writer.finish()).await.map(drop)?)
    }

    pub async fn read(&self, key: &str, range: Range<u64>) -> Result<Chunks, BlobError> {
        let (key, options) =
            (key.into(), GetOptions { range: Some(range.into()), ..Default::default() });
        let found = self.within(ANSWER_WITHIN, "read", self.store.get_opts(&key, options)).await?;
        let failures = self.failures.with_label_values(&["read"]);
        Ok(found.into_stream().inspect_err(move |_| failures.inc()).err_into().boxed())
    }

    /// The key and size of each object under `prefix`, in no order.
    pub async fn list(&self, prefix: &str) -> Result<Vec<(String, u64)>, BlobError> {
        let listing = self.store.list(Some(&prefix.into()));
        let listing = listing.map_ok(|it| (it.location.into(), it.size)).try_collect();
        self.within(ANSWER_WITHIN, "list", listing).await
    }

    /// One that is not there counts as deleted.
    pub async fn delete(&self, keys: Vec<String>) -> Result<(), BlobError> {
        let keys = futures_util::stream::iter(keys).map(|key| Ok(Path::from(key)));
        let mut outcomes = self.store.delete_stream(keys.boxed());
        let deleting = async {
            while let Some(outcome) = outcomes.next().await {
                match outcome {
                    Ok(_) | Err(object_store::Error::NotFound { .. }) => {}
                    Err(error) => return Err(error),
                }
            }
            Ok(())
        };
        self.within(BULK_WITHIN, "delete", deleting).await
    }
}

/// What this user may still write to the disk that holds `path`, where the system tells.
#[cfg(unix)]
pub fn free_bytes(path: &std::path::Path) -> Option<u64> {
    rustix::fs::statvfs(path).ok().map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

#[cfg(not(unix))]
pub fn free_bytes(_: &std::path::Path) -> Option<u64> {
    None
}
