//! Everything that crosses a wire in Deskside, and the limits that both ends share.
//!
//! - [`api`]: bodies of the HTTP API.
//! - [`viewer`]: the socket between a page and the server.
//! - [`piped`]: the picture and input on that socket, where WebRTC finds no path.
//! - [`link`]: the socket between a node and the server.
//! - [`channel`]: WebRTC data channels, from a viewer through the SFU to a node.
//! - [`control`] and [`input`]: who may drive a screen, and what they do to it.
//!
//! The web page's types are generated from these; see `tests/typescript.rs`.

pub mod api;
pub mod channel;
pub mod control;
mod id;
pub mod input;
pub mod limits;
pub mod link;
pub mod piped;
mod quality;
mod reason;
pub mod viewer;

pub use id::*;
pub use limits::Limits;
pub use quality::*;
pub use reason::*;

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
macro_rules! closed_set {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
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
