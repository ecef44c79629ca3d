//! Recognises credentials, and takes them out of text.
//!
//! [`is_credential_name`] and [`Field`] judge by a name or a form field, [`url`] cleans an address,
//! and [`Secrets`] removes values that are known to be secret from JSON.

mod address;
mod names;
mod secrets;

pub use address::{origin, url};
pub use names::{Field, is_credential_name};
pub use secrets::Secrets;

/// Stands where a secret was.
pub const HIDDEN: &str = "hidden-by-deskside";
