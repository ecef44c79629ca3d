//! Everything that crosses a wire in Deskside, and the limits that both ends share.
//!
//! - [`api`]: bodies of the HTTP API.
//! - [`viewer`]: the socket between a page and the server.
//! - [`piped`]: the picture and input on that socket, where WebRTC finds no path.
//! - [`link`]: the socket between a node and the server.
//! - [`request`] and [`fleet`]: what is asked of a node on it, and what a node can do.
//! - [`channel`]: WebRTC data channels, from a viewer through the SFU to a node.
//! - [`terminal`]: the frames of a shell, on those channels.
//! - [`control`] and [`input`]: who may drive a screen, and what they do to it.
//! - [`recording`], [`steps`], [`teach`] and [`conversation`]: what is kept of that, and learned.
//! - [`figures`]: what pages and nodes report of how the picture fares.
//! - [`tools`]: what an agent calls over MCP.
//! - [`vault`] and [`journal`]: the logins that it may type, and what is kept of its actions.
//!
//! The web page's types are generated from these; see `tests/typescript.rs`.

pub mod agents;
pub mod api;
pub mod channel;
pub mod containers;
pub mod control;
pub mod conversation;
pub mod figures;
pub mod files;
pub mod fleet;
mod id;
pub mod input;
pub mod journal;
pub mod limits;
pub mod link;
pub mod people;
pub mod piped;
pub mod profile;
mod quality;
mod reason;
pub mod recording;
pub mod request;
mod scope;
pub mod steps;
pub mod teach;
pub mod terminal;
pub mod tools;
pub mod vault;
pub mod viewer;

pub use id::*;
pub use limits::Limits;
pub use quality::*;
pub use reason::*;
pub use scope::*;

/// Declares wire types with the derives that all of them need.
macro_rules! wire {
    ($($item:item)*) => {$(
        #[derive(Debug, Clone, PartialEq)]
        #[derive(serde::Serialize, serde::Deserialize, ts_rs::TS, utoipa::ToSchema)]
        $item
    )*};
}
pub(crate) use wire;

/// Declares a closed set of names, spelled alike on the wire, in the database and in metrics.
// `$text` is a `tt`: utoipa does not see a `literal`, and would document the Rust names.
macro_rules! closed_set {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:tt,)* }) => {
        $crate::wire! {
            $(#[$meta])*
            #[derive(Copy, Eq, Hash, PartialOrd, Ord)]
            pub enum $name { $($(#[$doc])* #[serde(rename = $text)] $variant,)* }
        }

        impl $name {
            pub const ALL: [Self; [$($text),*].len()] = [$(Self::$variant),*];

            pub const fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::UnknownName;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                match text {
                    $($text => Ok(Self::$variant),)*
                    _ => Err($crate::UnknownName { expected: &[$($text),*] }),
                }
            }
        }
    };
}
pub(crate) use closed_set;

/// A name outside a closed set.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnknownName {
    pub expected: &'static [&'static str],
}

impl std::fmt::Display for UnknownName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "expected one of: {}", self.expected.join(", "))
    }
}

impl std::error::Error for UnknownName {}
