//! Liveness and readiness, for supervisors and load balancers.

use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::Mutex;

use crate::app::AppState;
use crate::http::{ApiError, ApiResult};

/// Answers while the process runs.
#[utoipa::path(get, path = "/healthz", responses((status = 200, body = String)))]
pub async fn live() -> &'static str {
    "ok\n"
}

/// Answers while the database does, until the server begins to stop.
#[utoipa::path(get, path = "/readyz", responses((status = 200, body = String)))]
pub async fn ready(app: AppState) -> ApiResult<&'static str> {
    if app.stop.is_cancelled() || crate::replicas::is_draining(&app) {
        return Err(ApiError::stopping());
    }
    app.pings.share(app.store.ping()).await?;
    Ok("ok\n")
}

/// Anyone may ask for readiness, at any rate, so those who wait together share one question.
#[derive(Default)]
pub struct Pings {
    callers: AtomicU64,
    /// The callers who had come before the last good ping began.
    answered: Mutex<u64>,
}

impl Pings {
    async fn share<E>(&self, ping: impl Future<Output = Result<(), E>>) -> Result<(), E> {
        let before_me = self.callers.fetch_add(1, Ordering::Relaxed);
        let mut answered = self.answered.lock().await;
        if *answered <= before_me {
            let callers = self.callers.load(Ordering::Relaxed);
            ping.await?;
            *answered = callers;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_crowd_shares_a_ping_but_never_one_from_before_it_came() {
        let (pings, sent) = (Pings::default(), AtomicU64::new(0));
        let ping = async |outcome: Result<(), ()>| {
            sent.fetch_add(1, Ordering::Relaxed);
            tokio::task::yield_now().await;
            outcome
        };
        futures_util::future::join_all((0..20).map(|_| pings.share(ping(Ok(()))))).await;
        assert_eq!(sent.load(Ordering::Relaxed), 2);
        assert_eq!(pings.share(ping(Err(()))).await, Err(()));
    }
}
