//! Credentials for an operator's TURN server, in the scheme of coturn's `use-auth-secret`.

use std::fmt;

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use deskside_protocol::viewer::IceServer;
use deskside_protocol::{Limits, SessionId};
use jiff::Timestamp;

/// The default is no TURN server.
#[derive(Clone, Default)]
pub struct Turn {
    pub urls: Vec<String>,
    /// Shared with the TURN server, and never given to a viewer.
    pub secret: Option<String>,
}

impl fmt::Debug for Turn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Turn").field("urls", &self.urls).finish_non_exhaustive()
    }
}

impl Turn {
    /// They last as long as a session can, so that an ICE restart needs no new ones.
    pub fn ice_servers(
        &self,
        session: SessionId,
        limits: &Limits,
        now: Timestamp,
    ) -> Vec<IceServer> {
        let Some(secret) = self.secret.as_ref().filter(|_| !self.urls.is_empty()) else {
            return Vec::new();
        };
        let expiry = now.as_second() + i64::from(limits.session_max_minutes) * 60;
        let username = format!("{expiry}:{session}");
        let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, secret.as_bytes());
        let credential = STANDARD.encode(hmac::sign(&key, username.as_bytes()));
        vec![IceServer { urls: self.urls.clone(), username, credential }]
    }
}
