//! The limit on requests that carry no valid credential.
//!
//! An address that is over it may be a whole office's, so its valid credentials still work. They
//! are checked a few at a time, which bounds what a flood of made-up ones costs the database.

use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use deskside_protocol::fleet::ENROL_PATH;
use tokio::sync::Semaphore;

use super::client::Ends;
use super::guard::is_probe;
use super::{ApiError, ApiResult, Remote, Slots, Via, network_of};
use crate::app::{App, AppState};

const METRICS_PATH: &str = "/metrics";
/// These check a credential of their own, and a fleet may send many from one address.
const JUDGE_THEMSELVES: [&str; 2] = [ENROL_PATH, METRICS_PATH];
const BUCKETS: usize = 1 << 16;
const MINUTE: u32 = 60;
const CHECKS_AT_ONCE: usize = 4;
/// Checks that are under way or waiting. One address cannot fill the queue.
const MAX_CHECKS: usize = 256;
const MAX_CHECKS_PER_ADDRESS: usize = 16;
const CHECK_WITHIN: Duration = Duration::from_millis(250);

/// On the answer to a request whose credential was accepted.
#[derive(Clone, Copy)]
struct Known;

/// A minute that starts with an address's first request, in seconds since the server's start.
#[derive(Clone, Copy, Default)]
struct Window {
    ends: u32,
    requests: u32,
}

/// Addresses share a fixed number of buckets, so a flood of new ones cannot grow the table.
pub struct Strangers {
    start: Instant,
    hasher: RandomState,
    windows: Mutex<Vec<Window>>,
    checks: Semaphore,
    queue: Arc<Slots>,
}

impl Strangers {
    pub(super) fn new() -> Self {
        Self {
            start: Instant::now(),
            hasher: RandomState::new(),
            windows: Mutex::new(vec![Window::default(); BUCKETS]),
            checks: Semaphore::new(CHECKS_AT_ONCE),
            queue: Slots::new(MAX_CHECKS, MAX_CHECKS_PER_ADDRESS),
        }
    }

    /// Adds `more` to the address's requests. Gives their number, and the time until it is reset.
    fn count(&self, address: IpAddr, more: u32, now: Instant) -> (u32, Duration) {
        let second = now.duration_since(self.start).as_secs() as u32;
        let mut windows = self.windows.lock().unwrap_or_else(PoisonError::into_inner);
        let window = &mut windows[self.hasher.hash_one(network_of(address)) as usize % BUCKETS];
        if window.ends <= second || window.requests == 0 {
            *window = Window { ends: second + MINUTE, requests: 0 };
        }
        window.requests = window.requests.saturating_add(more);
        (window.requests, Duration::from_secs((window.ends - second).into()))
    }
}

/// Stands just inside the check of credentials.
pub async fn vouch(mut response: Response) -> Response {
    response.extensions_mut().insert(Known);
    response
}

pub async fn limit(app: AppState, request: Request, next: Next) -> ApiResult<Response> {
    let Some(address) = limited_address(&request) else { return Ok(next.run(request).await) };
    let strangers = &app.front.strangers;
    let (requests, wait) = strangers.count(address, 0, Instant::now());
    if requests >= app.limits.anonymous_requests_per_minute {
        let refusal = || ApiError::too_often("requests without a valid credential", wait);
        return if_known(&app, address, request, next).await?.ok_or_else(refusal);
    }
    let (response, was_stranger) = run(request, next).await;
    if was_stranger {
        strangers.count(address, 1, Instant::now());
    }
    Ok(response)
}

/// The answer, and whether it shows that the request had no valid credential.
async fn run(request: Request, next: Next) -> (Response, bool) {
    let judges_itself = JUDGE_THEMSELVES.contains(&request.uri().path());
    let response = next.run(request).await;
    let status = response.status();
    let is_excused = response.extensions().get::<Known>().is_some()
        // No socket opens without a credential.
        || status == StatusCode::SWITCHING_PROTOCOLS
        // With the database away, a fleet that dials again cannot show its credentials to be good.
        || status == StatusCode::SERVICE_UNAVAILABLE
        || judges_itself && status.is_success();
    (response, !is_excused)
}

fn limited_address(request: &Request) -> Option<IpAddr> {
    let (&Remote(peer), &Via(local)) = (request.extensions().get()?, request.extensions().get()?);
    (!is_probe(request) && !Ends { local, peer }.is_within_machine()).then_some(peer)
}

async fn if_known(
    app: &App,
    address: IpAddr,
    request: Request,
    next: Next,
) -> ApiResult<Option<Response>> {
    let headers = request.headers();
    let has = |name| headers.contains_key(name);
    // A socket's credential may be in its address, where only its route can judge it.
    let is_socket = has(header::UPGRADE) && request.method().is_safe();
    if !(is_socket || has(header::AUTHORIZATION) || has(header::COOKIE)) {
        return Ok(None);
    }
    let Ok(place) = app.front.strangers.queue.take(Some(network_of(address))) else {
        return Ok(None);
    };
    let turn = tokio::time::timeout(CHECK_WITHIN, app.front.strangers.checks.acquire()).await;
    let Ok(Ok(turn)) = turn else { return Ok(None) };
    if is_socket || request.uri().path() == METRICS_PATH {
        let (response, was_stranger) = run(request, next).await;
        return Ok((!was_stranger).then_some(response));
    }
    if crate::auth::identify(app, headers).await?.is_none() {
        return Ok(None);
    }
    drop((turn, place));
    Ok(Some(next.run(request).await))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_counted_for_a_minute_from_its_first_request() {
        let (strangers, address) = (Strangers::new(), IpAddr::from([192, 0, 2, 1]));
        let at = |second| strangers.start + Duration::from_secs(second);
        strangers.count(address, 0, at(0));
        strangers.count(address, 1, at(10));
        assert_eq!(strangers.count(address, 1, at(69)), (2, Duration::from_secs(1)));
        assert_eq!(strangers.count(address, 0, at(70)).0, 0);
    }
}
