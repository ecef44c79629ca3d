//! The tools that the server answers itself, or begins.

use serde::Deserialize;
use utoipa::ToSchema;

use super::{AccessLevel, Part, Tool, arguments};
use crate::vault::LoginField;

pub const REQUEST_TAKEOVER: &str = "request_takeover";
pub const VAULT_LIST: &str = "vault_list";
pub const VAULT_FILL: &str = "vault_fill";

pub const TOOLS: &[Tool] = &[
    Tool {
        name: REQUEST_TAKEOVER,
        description: "Ask a person to take over your computer, for a password, a code, a CAPTCHA or a \
                  payment. Waits up to 10 minutes for them to hand it back, and returns their note.",
        level: AccessLevel::None,
        parts: &[],
        acts: false,
        arguments: arguments::<RequestTakeover>,
    },
    Tool {
        name: VAULT_LIST,
        description: "List the logins that are saved for you, and the site that each is for.",
        level: AccessLevel::None,
        parts: &[Part::Browser],
        acts: false,
        arguments: arguments::<VaultList>,
    },
    Tool {
        name: VAULT_FILL,
        description: "Type a saved login's username, password or one-time code into a field on its own \
                  site. You never see the value.",
        level: AccessLevel::None,
        parts: &[Part::Browser],
        acts: true,
        arguments: arguments::<VaultFill>,
    },
];

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct VaultList {}

/// The node reads the rest of a [`VaultFill`].
#[derive(Deserialize)]
pub struct VaultValue {
    pub name: String,
    pub field: LoginField,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct VaultFill {
    /// From vault_list
    pub name: String,
    #[schema(inline)]
    pub field: LoginField,
    /// The field, from the snapshot
    #[serde(rename = "ref")]
    pub element: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RequestTakeover {
    /// What the person should do
    pub reason: String,
}
