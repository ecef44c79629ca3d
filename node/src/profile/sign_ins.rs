//! Which sites a browser is signed in to, going by its cookies. Their values are never read.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;

use crate::cdp::Cdp;

const ANSWER_WITHIN: Duration = Duration::from_secs(2);
/// Parts of the names of sign-in cookies that a page's script may read.
const SIGN_IN: &[&str] = &["auth", "jwt", "login", "logged", "sess", "token"];
/// Parts of the names of cookies that every visitor is given.
const ANYBODY: &[&str] =
    &["csrf", "xsrf", "consent", "__cf", "cf_clearance", "awsalb", "ak_bmsc", "_hjsession"];

#[derive(Deserialize)]
struct Jar {
    cookies: Vec<Cookie>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cookie {
    name: String,
    domain: String,
    http_only: bool,
    /// Negative for one that ends with the browser.
    expires: Option<f64>,
}

/// For each site, when its sign-in expires; `None` for one that ends with the browser.
pub async fn ask(cdp: &Cdp) -> Option<Vec<Option<Timestamp>>> {
    let jar = cdp.call::<Jar>(None, "Storage.getCookies", json!({}));
    Some(sites(&timeout(ANSWER_WITHIN, jar).await.ok()?.ok()?.cookies))
}

fn sites(cookies: &[Cookie]) -> Vec<Option<Timestamp>> {
    let mut sites = HashMap::<&str, Option<Timestamp>>::new();
    for cookie in cookies.iter().filter(|cookie| cookie.is_sign_in()) {
        let seconds = cookie.expires.filter(|&seconds| seconds > 0.0);
        let expires = seconds.and_then(|seconds| Timestamp::from_second(seconds as i64).ok());
        let latest = sites.entry(cookie.site()).or_default();
        *latest = expires.max(*latest);
    }
    sites.into_values().collect()
}

impl Cookie {
    fn is_sign_in(&self) -> bool {
        let name = self.name.to_ascii_lowercase();
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        (self.http_only || has(SIGN_IN)) && !has(ANYBODY)
    }

    fn site(&self) -> &str {
        let host = self.domain.trim_start_matches('.');
        if host.parse::<IpAddr>().is_ok() { host } else { psl::domain_str(host).unwrap_or(host) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cookie(name: &str, domain: &str, http_only: bool, expires: f64) -> Cookie {
        Cookie { name: name.into(), domain: domain.into(), http_only, expires: Some(expires) }
    }

    #[test]
    fn a_site_counts_once_until_its_last_sign_in_cookie_expires() {
        let mut found = sites(&[
            cookie("id", ".shop.co.uk", true, 100.0),
            cookie("authToken", "www.shop.co.uk", false, 200.0),
            cookie("id", "app.shop.co.uk", true, -1.0),
            cookie("id", "bank.co.uk", true, -1.0),
            cookie("id", "127.0.0.1", true, 300.0),
            cookie("id", "10.0.0.1", true, 400.0),
            cookie("theme", "news.example", false, 100.0),
            cookie("csrftoken", "forum.example", true, 100.0),
        ]);
        found.sort();
        let seconds: Vec<_> = found.iter().map(|at| at.map(|at| at.as_second())).collect();
        assert_eq!(seconds, [None, Some(200), Some(300), Some(400)]);
    }
}
