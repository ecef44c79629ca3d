//! Cleans addresses. It works on the text, since a tab's title can be an address with no scheme.

use crate::{HIDDEN, is_credential_name};

/// Ordinary words that, in an address, carry a sign-in.
const PARAMETERS: &[&str] = &[
    "assertion",
    "auth",
    "code",
    "jwt",
    "key",
    "samlresponse",
    "session",
    "sid",
    "sig",
    "signature",
    "ticket",
];

/// Splits an address into `scheme://`, the host without a user or password, and the rest.
fn split(address: &str) -> Option<(&str, &str, &str)> {
    let scheme =
        address.find([':', '/', '?', '#']).filter(|at| address[*at..].starts_with("://"))?;
    let (scheme, rest) = address.split_at(scheme + 3);
    let (authority, rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    Some((scheme, authority.rsplit('@').next()?, rest))
}

/// The address with no user or password, and with the value of each credential parameter hidden.
pub fn url(address: &str) -> String {
    let (scheme, host, rest) = split(address).unwrap_or(("", "", address));
    let mut clean = [scheme, host].concat();
    let (path, mut rest) = rest.split_at(rest.find(['?', '#']).unwrap_or(rest.len()));
    clean.push_str(path);
    while !rest.is_empty() {
        // A `?` after the first belongs to a value, or to a route in the fragment.
        let end = rest[1..].find(['&', '#', '?']).map_or(rest.len(), |at| at + 1);
        let is_secret = |name: &str| {
            is_credential_name(name) || PARAMETERS.contains(&&*name.to_ascii_lowercase())
        };
        match rest[..end].split_once('=') {
            Some((name, _)) if is_secret(&name[1..]) => {
                clean.extend([name, "=", HIDDEN]);
                rest = &rest[rest[1..].find(['&', '#']).map_or(rest.len(), |at| at + 1)..];
            }
            _ => {
                clean.push_str(&rest[..end]);
                rest = &rest[end..];
            }
        }
    }
    clean
}

/// Only the site of an address, or a blank page if it has none.
pub fn origin(address: &str) -> String {
    split(address).map_or("about:blank".into(), |(scheme, host, _)| format!("{scheme}{host}/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_taken_out_of_an_address() {
        for (address, clean) in [
            ("https://a.test/x?tab=1#top", "https://a.test/x?tab=1#top"),
            ("https://me:p@ss@a.test/@x", "https://a.test/@x"),
            ("https://a.test/?user=me&pw=a?b&n=1", "https://a.test/?user=me&pw=*&n=1"),
            ("https://a.test/#access_token=1&code=2", "https://a.test/#access_token=*&code=*"),
            ("https://a.test/#/in?Ticket=é", "https://a.test/#/in?Ticket=*"),
            ("a.test/in?password=1&to=http://b@c", "a.test/in?password=*&to=http://b@c"),
            ("Is it? Yes", "Is it? Yes"),
        ] {
            assert_eq!(url(address), clean.replace('*', HIDDEN));
        }
    }

    #[test]
    fn an_origin_keeps_nothing_else() {
        assert_eq!(origin("https://me:pw@a.test:8443/reset/123?x#y"), "https://a.test:8443/");
        assert_eq!(origin("data:text/plain,http://a"), "about:blank");
    }
}
