//! Bodies of the routes for accounts, invitations and signing in.

use crate::*;

pub const MIN_PASSWORD_CHARS: usize = 12;
pub const MAX_PASSWORD_CHARS: usize = 256;

wire! {
    /// The ways in besides a token.
    pub struct SignInWays {
        /// Whether anybody on this server has a password.
        pub passwords: bool,
        /// What the OpenID Connect provider is called, if there is one.
        pub provider: Option<String>,
    }

    pub struct PasswordSignIn {
        pub email: String,
        pub password: String,
    }

    pub struct ProviderSignIn {
        /// The code of an invitation, to accept it with the provider's account.
        #[ts(optional)]
        pub code: Option<String>,
        /// Connects the provider's account to the person who is signed in.
        #[ts(optional)]
        pub connect: Option<bool>,
        /// The page to open afterwards.
        #[ts(optional)]
        pub next: Option<String>,
    }

    pub struct ProviderRedirect {
        /// Where to send the browser.
        pub url: String,
    }

    pub struct Account {
        #[serde(flatten)]
        pub member: api::Member,
        pub has_password: bool,
        /// What the OpenID Connect provider is called, if there is one.
        pub provider: Option<String>,
        /// Whether an account of that provider signs this person in.
        pub connected: bool,
    }

    /// What is left out stays as it is.
    #[serde(deny_unknown_fields)]
    pub struct AccountChange {
        #[ts(optional)]
        pub name: Option<String>,
        #[ts(optional)]
        pub email: Option<String>,
        #[ts(optional)]
        pub password: Option<String>,
        /// Needed to change the email address or the password, once there is a password.
        #[ts(optional)]
        pub current_password: Option<String>,
    }

    #[serde(deny_unknown_fields)]
    pub struct RoleChange {
        pub role: Role,
    }

    pub struct Organization {
        pub id: OrgId,
        pub name: String,
    }

    #[serde(deny_unknown_fields)]
    pub struct OrganizationChange {
        pub name: String,
    }

    #[serde(deny_unknown_fields)]
    pub struct NewInvitation {
        pub role: Role,
        /// Only an account with this address can be made from it.
        #[ts(optional)]
        pub email: Option<String>,
    }

    pub struct Invitation {
        pub id: InvitationId,
        pub role: Role,
        pub email: Option<String>,
        pub expires_at: String,
        /// It works once, and is shown only when it is made.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        pub link: Option<String>,
    }

    pub struct InvitationCode {
        /// What follows `#code=` in the link.
        pub code: String,
    }

    /// What a link offers.
    pub struct InvitationOffer {
        pub organization: String,
        pub role: Role,
        /// The address that the account must have.
        pub email: Option<String>,
        /// The person whose way in it replaces. Without one, it makes a new account.
        pub person: Option<api::Member>,
    }

    pub struct Acceptance {
        pub code: String,
        pub name: String,
        pub email: String,
        pub password: String,
    }

    #[serde(deny_unknown_fields)]
    pub struct NewApiToken {
        pub name: String,
    }

    pub struct ApiToken {
        pub id: TokenId,
        pub name: String,
        pub created_at: String,
        /// It is shown only when it is made.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        pub token: Option<String>,
    }
}
