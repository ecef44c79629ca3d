//! The object store, which holds what is too large for the database. No call waits on it for long.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{GetOptions, ObjectStore, ObjectStoreExt, WriteMultipart};

/// For one small request. A store that is slower counts as away.
const ANSWER_WITHIN: Duration = Duration::from_secs(10);
/// For writing or deleting a whole recording.
const BULK_WITHIN: Duration = Duration::from_secs(600);

#[derive(Debug, thiserror::Error)]
pub enum BlobError {
    #[error("{0}")]
    Store(#[from] object_store::Error),
    #[error("the object store did not answer in time")]
    Silent,
    #[error("a part of it is missing from the object store")]
    Incomplete,
}

pub type Chunks = BoxStream<'static, Result<Bytes, BlobError>>;

#[derive(Clone)]
pub struct Blobs(Arc<dyn ObjectStore>);

async fn within<T, E: Into<BlobError>>(
    limit: Duration,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, BlobError> {
    tokio::time::timeout(limit, work).await.map_err(|_| BlobError::Silent)?.map_err(Into::into)
}

impl Blobs {
    /// Keys are paths under this folder.
    pub fn on_disk(folder: &std::path::Path) -> Result<Self, BlobError> {
        let disk = LocalFileSystem::new_with_prefix(folder)?;
        Ok(Self(Arc::new(disk.with_automatic_cleanup(true).with_fsync(true))))
    }

    pub async fn put(&self, key: &str, bytes: Bytes) -> Result<(), BlobError> {
        within(ANSWER_WITHIN, self.0.put(&key.into(), bytes.into())).await.map(drop)
    }

    /// The object appears whole or not at all.
    pub async fn put_all(
        &self,
        key: &str,
        chunks: impl Stream<Item = Result<Bytes, BlobError>>,
    ) -> Result<(), BlobError> {
        let upload = within(ANSWER_WITHIN, self.0.put_multipart(&key.into())).await?;
        let (mut writer, mut chunks) = (WriteMultipart::new(upload), std::pin::pin!(chunks));
        let writing = async {
            while let Some(chunk) = chunks.try_next().await? {
                writer.wait_for_capacity(2).await?;
                writer.put(chunk);
            }
            Ok::<_, BlobError>(())
        };
        if let Err(error) = within(BULK_WITHIN, writing).await {
            let _ = within(ANSWER_WITHIN, writer.abort()).await;
            return Err(error);
        }
        within(BULK_WITHIN, writer.finish()).await.map(drop)
    }

    pub async fn read(&self, key: &str, range: Range<u64>) -> Result<Chunks, BlobError> {
        let options = GetOptions { range: Some(range.into()), ..Default::default() };
        let found = within(ANSWER_WITHIN, self.0.get_opts(&key.into(), options)).await?;
        Ok(found.into_stream().err_into().boxed())
    }

    /// The key and size of each object under `prefix`, in no order.
    pub async fn list(&self, prefix: &str) -> Result<Vec<(String, u64)>, BlobError> {
        let listing = self.0.list(Some(&prefix.into()));
        within(ANSWER_WITHIN, listing.map_ok(|it| (it.location.into(), it.size)).try_collect())
            .await
    }

    /// One that is not there counts as deleted.
    pub async fn delete(&self, keys: Vec<String>) -> Result<(), BlobError> {
        let keys = futures_util::stream::iter(keys).map(|key| Ok(Path::from(key)));
        let mut outcomes = self.0.delete_stream(keys.boxed());
        let deleting = async {
            while let Some(outcome) = outcomes.next().await {
                match outcome {
                    Ok(_) | Err(object_store::Error::NotFound { .. }) => {}
                    Err(error) => return Err(error),
                }
            }
            Ok(())
        };
        within(BULK_WITHIN, deleting).await
    }
}
