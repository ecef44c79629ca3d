//! Whether other machines reach the server with nothing to keep their traffic private.

use crate::settings::Settings;

pub const WAY_OUT: &str = "Set `tls_certificate` and `tls_key`, or `acme_directory`, or list your \
                           proxy in `trusted_proxies`: see docs/production.md";

/// What breaks, if they do.
pub fn warning(settings: &Settings) -> Option<String> {
    let Settings { listen, front, .. } = settings;
    let is_covered = front.tls.is_on() || !front.trusted_proxies.is_empty();
    (!listen.ip().to_canonical().is_loopback() && !is_covered).then(|| {
        format!(
            "listening on {listen} with no TLS and no trusted proxy. Over plain HTTP, anyone on \
             the way can read passwords, tokens, cookies and agents' traffic, and browsers turn \
             off notifications, the Copy buttons and the quicker decoder for video by WebSocket. \
             Behind a proxy that is not listed, all clients share one address's limits"
        )
    })
}
