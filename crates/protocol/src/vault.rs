//! An agent's saved logins. Their values go in, and come out only into a page of their origin.

use crate::tools::call::Hidden;
use crate::{AgentId, LoginId};

/// Of one agent.
pub const MAX_LOGINS: usize = 100;
pub const MAX_LOGIN_NAME_CHARS: usize = 80;
pub const MAX_LOGIN_VALUE_CHARS: usize = 1024;

crate::closed_set! {
    LoginField {
        Username = "username",
        Password = "password",
        /// The time-based code of the moment.
        Code = "code",
    }
}

crate::wire! {
    pub struct SavedLogin {
        pub id: LoginId,
        pub agent_id: AgentId,
        pub name: String,
        /// The only one whose pages get its values, such as `https://example.com`.
        pub origin: String,
        /// What it has a value for.
        pub fields: Vec<LoginField>,
        pub updated_at: String,
        pub used_at: Option<String>,
    }

    /// It needs at least one value.
    #[serde(deny_unknown_fields)]
    pub struct NewLogin {
        pub name: String,
        /// Any http or https address. Only its origin is kept.
        pub origin: String,
        #[ts(optional)]
        pub username: Option<Hidden>,
        #[ts(optional)]
        pub password: Option<Hidden>,
        /// A base32 seed, or an `otpauth://totp/` address.
        #[ts(optional)]
        pub totp: Option<Hidden>,
    }

    /// What is left out stays as it is, and an empty value is removed. A new origin keeps no value
    /// but those that come with it.
    #[serde(deny_unknown_fields)]
    pub struct SavedLoginChange {
        #[ts(optional)]
        pub name: Option<String>,
        #[ts(optional)]
        pub origin: Option<String>,
        #[ts(optional)]
        pub username: Option<Hidden>,
        #[ts(optional)]
        pub password: Option<Hidden>,
        #[ts(optional)]
        pub totp: Option<Hidden>,
    }
}
