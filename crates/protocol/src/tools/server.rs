//! The tools that the server answers itself, or begins.

use serde::Deserialize;
use utoipa::ToSchema;

use super::{AccessLevel, Tool, arguments};

pub const REQUEST_TAKEOVER: &str = "request_takeover";
pub const VAULT_FILL: &str = "vault_fill";

pub const TOOLS: &[Tool] = &[Tool {
    name: REQUEST_TAKEOVER,
    description: "Ask a person to take over your computer, for a password, a code, a CAPTCHA or a \
                  payment. Waits up to 10 minutes for them to hand it back, and returns their note.",
    level: AccessLevel::None,
    parts: &[],
    acts: false,
    arguments: arguments::<RequestTakeover>,
}];

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RequestTakeover {
    /// What the person should do
    pub reason: String,
}
