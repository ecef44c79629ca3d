//! Recognises credentials, and takes them out of text.
//!
//! [`is_credential_name`] and [`Field`] judge by a name or a form field, and [`scan`] by a value's
//! shape. [`Known`] finds values that are known to be secret, and [`clean`] hides both kinds.
//! [`url`] and [`address`] clean an address, and [`Secrets`] cleans the JSON that agents are sent.

mod address;
mod known;
mod names;
mod scan;
mod secrets;
mod view;

pub use address::{address, credentials, origin, url};
pub use known::Known;
pub use names::{Field, is_credential_name};
pub use scan::{is_secret, scan};
pub use secrets::Secrets;

/// Stands where a secret was.
pub const HIDDEN: &str = "hidden-by-deskside";

/// `text` with [`HIDDEN`] in place of each secret, or `None` if it has none.
pub fn clean(text: &str, known: &Known) -> Option<String> {
    hide(text, view::merged([scan(text), known.find(text)].concat()))
}

fn hide(text: &str, found: Vec<std::ops::Range<usize>>) -> Option<String> {
    let (mut clean, mut from) = (String::new(), 0);
    for range in &found {
        clean.extend([&text[from..range.start], HIDDEN]);
        from = range.end;
    }
    (!found.is_empty()).then(|| clean + &text[from..])
}
