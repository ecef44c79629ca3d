//! What stands between a stranger and an account: throttles, and the cost of a password's hash.

use std::hash::{BuildHasher, Hash, RandomState};
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use deskside_arbiter::rate::{RateLimiter, TooOften};
use sha2::{Digest, Sha256};

use super::oidc::{OidcConfig, Provider};
use super::password::Hasher;
use crate::VaultKey;
use crate::app::App;
use crate::http::{ApiError, ApiResult, Remote, network_of};
use crate::storage::Store;

const FAILURES_PER_ACCOUNT: u32 = 5;
const FAILURES_PER_ADDRESS: u32 = 30;
const BUCKETS: usize = 1 << 14;

#[derive(Debug, Clone, Default)]
pub struct SignInConfig {
    pub oidc: OidcConfig,
}

/// Tries in the last minute, in a fixed number of buckets. A flood of new names can neither grow
/// the table nor push a name out of it, and nobody can tell which names share a bucket.
struct Throttle {
    hasher: RandomState,
    buckets: Mutex<Vec<RateLimiter>>,
}

impl Throttle {
    fn per_minute(limit: u32) -> Self {
        let buckets = Mutex::new(vec![RateLimiter::per_minute(limit); BUCKETS]);
        Self { hasher: RandomState::new(), buckets }
    }

    fn find(&self, key: impl Hash) -> (MutexGuard<'_, Vec<RateLimiter>>, usize) {
        let index = self.hasher.hash_one(key) as usize % BUCKETS;
        (self.buckets.lock().unwrap_or_else(PoisonError::into_inner), index)
    }

    fn admit(&self, key: impl Hash, now: Instant) -> Result<(), TooOften> {
        let (mut buckets, index) = self.find(key);
        buckets[index].admit(now)
    }

    fn refund(&self, key: impl Hash) {
        let (mut buckets, index) = self.find(key);
        buckets[index].refund();
    }
}

/// Counts among all replicas what this one's own count has let through.
struct SharedThrottle {
    own: Throttle,
    store: Store,
    salt: String,
    name: &'static str,
    limit: u32,
}

impl SharedThrottle {
    fn bucket(&self, key: &str) -> String {
        let hash = Sha256::new().chain_update(&self.salt).chain_update(key).finalize();
        format!("{} {}", self.name, usize::from(u16::from_be_bytes([hash[0], hash[1]])) % BUCKETS)
    }

    async fn admit(&self, key: &str) -> Result<(), TooOften> {
        self.own.admit(key, Instant::now())?;
        self.store
            .admit_act(self.bucket(key), self.limit)
            .await
            .inspect_err(|_| self.own.refund(key))
    }

    async fn refund(&self, key: &str) {
        self.own.refund(key);
        self.store.refund_act(self.bucket(key)).await;
    }
}

/// A try counts before it is judged, so that many at once gain nothing. One that succeeds is
/// refunded.
pub struct Door {
    addresses: SharedThrottle,
    accounts: SharedThrottle,
    pub hasher: Hasher,
    pub provider: Option<Provider>,
}

impl Door {
    pub fn new(config: SignInConfig, store: &Store, key: &VaultKey) -> Self {
        let throttle = |name, limit| SharedThrottle {
            own: Throttle::per_minute(limit),
            store: store.clone(),
            salt: key.derive(name),
            name,
            limit,
        };
        Self {
            addresses: throttle("address", FAILURES_PER_ADDRESS),
            accounts: throttle("account", FAILURES_PER_ACCOUNT),
            hasher: Hasher::new(),
            provider: Provider::new(config.oidc),
        }
    }

    pub async fn admit(&self, peer: Peer) -> ApiResult<()> {
        let refuse =
            |too: TooOften| ApiError::too_often("tries from this address", too.retry_after);
        self.addresses.admit(&peer.0.to_string()).await.map_err(refuse)
    }

    pub async fn refund(&self, peer: Peer) {
        self.addresses.refund(&peer.0.to_string()).await;
    }

    /// An account that does not exist is throttled like one that does.
    pub async fn admit_account(&self, account: &str) -> ApiResult<()> {
        let refuse = |too: TooOften| ApiError::too_often("tries for this account", too.retry_after);
        self.accounts.admit(account).await.map_err(refuse)
    }

    pub async fn refund_account(&self, account: &str) {
        self.accounts.refund(account).await;
    }

    pub fn provider_name(&self) -> Option<String> {
        self.provider.as_ref().map(|provider| provider.name.clone())
    }
}

/// Where a request is from: an IPv4 address, or an IPv6 network, since one host has a whole /64.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Peer(IpAddr);

impl FromRequestParts<Arc<App>> for Peer {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &Arc<App>) -> ApiResult<Self> {
        let remote = parts.extensions.get::<Remote>();
        let remote = remote.ok_or_else(|| ApiError::internal("the request has no address"))?;
        Ok(Self(network_of(remote.0)))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_flood_of_other_names_frees_nobody_and_a_minute_does() {
        let (throttle, now) = (Throttle::per_minute(1), Instant::now());
        throttle.admit("ada", now).unwrap();
        for other in 0..3 * BUCKETS {
            let _ = throttle.admit(other, now);
        }
        assert!(throttle.admit("ada", now + Duration::from_secs(59)).is_err());
        assert!(throttle.admit("ada", now + Duration::from_secs(60)).is_ok());
    }
}
