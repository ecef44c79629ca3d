//! Requests that the server makes of the services that its operator has named.

use std::time::Duration;

use reqwest::{Client, Response};
use url::{Host, Url};

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        None => false,
    }
}

/// It follows no redirect, which could take a credential elsewhere.
pub fn client(service: &Url, patience: Duration) -> Result<Client, String> {
    let client = Client::builder().redirect(reqwest::redirect::Policy::none());
    let client = if is_loopback(service) { client.no_proxy() } else { client };
    client.timeout(patience).build().map_err(describe)
}

/// `None` if it is over `max` bytes.
pub async fn body(response: &mut Response, max: usize) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > max {
            return Ok(None);
        }
    }
    Ok(Some(body))
}

/// The innermost cause, which is the one that says what to mend.
pub fn describe(error: reqwest::Error) -> String {
    let first: &dyn std::error::Error = &error;
    std::iter::successors(Some(first), |error| error.source()).last().unwrap_or(first).to_string()
}
