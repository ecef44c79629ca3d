//! A bucket on an S3-compatible store.

use std::fmt;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::prefix::PrefixStore;
use object_store::{BackoffConfig, ClientOptions, RetryConfig};
use url::Url;

use super::{ANSWER_WITHIN, BlobError};
use crate::http::outbound::is_loopback;

/// For a transfer that has stalled. One that moves may take as long as its player does.
const STALLED_AFTER: Duration = Duration::from_secs(60);
const NO_KEY: &str = "`s3_bucket` needs `s3_access_key_id` and `s3_secret_access_key`, or else \
                      `s3_credentials = \"cloud\"` to use this machine's role";

#[derive(Clone, Default)]
pub struct S3Config {
    /// A name, or `name/prefix`. Without one, objects are files in the data folder.
    pub bucket: Option<String>,
    /// Without one, it is Amazon's, for the region.
    pub endpoint: Option<Url>,
    pub region: Option<String>,
    pub access_key_id: Option<String>,
    pub secret_access_key: Option<String>,
    /// Whether credentials may come from `AWS_*` variables, and from the cloud's metadata service.
    pub cloud_credentials: bool,
}

impl fmt::Debug for S3Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} with cloud credentials: {}", self.bucket, self.cloud_credentials)
    }
}

impl S3Config {
    /// What is wrong with these settings as a whole.
    pub fn fault(&self) -> Option<&'static str> {
        let keys = [&self.access_key_id, &self.secret_access_key].map(Option::is_some);
        let is_begun = keys.contains(&true) || self.endpoint.is_some() || self.cloud_credentials;
        match (self.bucket.is_some(), keys, self.cloud_credentials) {
            (false, ..) => is_begun.then_some("the other `s3_` settings need `s3_bucket`"),
            (true, [true, true], false) | (true, [false, false], true) => None,
            (true, _, false) => Some(NO_KEY),
            (true, _, true) => Some(
                "`s3_credentials = \"cloud\"` takes the place of the two keys: remove one kind",
            ),
        }
    }

    /// Sends nothing yet.
    pub(super) fn open(&self, bucket: &str) -> Result<PrefixStore<AmazonS3>, BlobError> {
        let mut builder = match self.access_key_id.as_ref().zip(self.secret_access_key.as_ref()) {
            Some((id, key)) => {
                AmazonS3Builder::new().with_access_key_id(id).with_secret_access_key(key)
            }
            None if self.cloud_credentials => AmazonS3Builder::from_env(),
            // With no key the client would ask the metadata service, told to or not.
            None => return Err(BlobError::Settings(NO_KEY)),
        };
        let mut client =
            ClientOptions::new().with_timeout_disabled().with_read_timeout(STALLED_AFTER);
        if let Some(endpoint) = &self.endpoint {
            builder = builder.with_endpoint(endpoint.as_str());
            client = client.with_allow_http(endpoint.scheme() == "http");
            if is_loopback(endpoint) {
                // Naming a proxy is the only way to turn off the environment's.
                let here = "localhost,127.0.0.0/8,::1";
                client = client.with_proxy_url(endpoint.as_str()).with_proxy_excludes(here);
            }
        }
        if let Some(region) = &self.region {
            builder = builder.with_region(region);
        }
        let backoff = BackoffConfig { max_backoff: Duration::from_secs(2), ..Default::default() };
        let retry = RetryConfig { backoff, max_retries: 4, retry_timeout: ANSWER_WITHIN };
        let (name, prefix) = bucket.split_once('/').unwrap_or((bucket, ""));
        let builder = builder.with_bucket_name(name).with_client_options(client).with_retry(retry);
        Ok(PrefixStore::new(builder.build()?, prefix))
    }
}
