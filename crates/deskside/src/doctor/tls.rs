//! The certificate, or the lack of one.

use jiff::{SignedDuration, Timestamp};

use super::Check;
use crate::exposure;
use crate::settings::Settings;

const SOON: SignedDuration = SignedDuration::from_hours(7 * 24);
const RENEW: &str = "Replace the files. A running server takes the new ones by itself.";

pub fn check(settings: &Settings) -> Option<Check> {
    let tls = &settings.front.tls;
    let until = match tls.expiry_of_files() {
        Ok(Some(until)) => until,
        Ok(None) => {
            let asked = tls.acme_directory.as_ref().map(|directory| {
                Check::ok("tls", format!("The certificate comes from {directory}."))
            });
            let warn = |found| Check::warn("tls", format!("It is {found}."), exposure::WAY_OUT);
            return asked.or_else(|| exposure::warning(settings).map(warn));
        }
        Err(error) => {
            let advice = "Give the chain, with the server's certificate first, and its key.";
            return Some(Check::fail("tls", error.to_string(), advice));
        }
    };
    let found = format!("The certificate's last moment is {until}.");
    Some(match until.duration_since(Timestamp::now()) {
        left if left.is_negative() => Check::fail("tls", found, RENEW),
        left if left < SOON => Check::warn("tls", found, RENEW),
        _ => Check::ok("tls", found),
    })
}
