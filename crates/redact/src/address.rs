//! Cleans addresses. It works on the text, since a tab's title can be an address with no scheme.

use crate::{HIDDEN, Known, is_credential_name};

/// A longer name in a query is taken for a value.
const MAX_NAME_BYTES: usize = 40;

/// The shortest value that is safe to look for elsewhere, under a name such as `token`.
const MIN_NAMED_CHARS: usize = 6;
/// The same under a name such as `key`, which often holds an ordinary word.
const MIN_DOUBTFUL_CHARS: usize = 12;
/// One address must not push out the secrets that are already known.
const MAX_CREDENTIALS: usize = 8;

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

/// The credentials in an address, decoded: its password, and the values of credential parameters
/// that are too long to turn up by chance.
pub fn credentials(address: &str) -> Vec<String> {
    let Some((scheme, host, rest)) = split(address) else { return Vec::new() };
    let user = &address[scheme.len()..address.len() - rest.len() - host.len()];
    let user = user.trim_end_matches('@');
    // A user with no password is often a token.
    let mut given = vec![match user.split_once(':') {
        Some((_, password)) if !password.is_empty() => (decoded(password), 1),
        _ => (decoded(user.trim_end_matches(':')), MIN_DOUBTFUL_CHARS),
    }];
    for (name, value) in rest.split(['?', '&', '#', ';']).filter_map(|pair| pair.split_once('=')) {
        let name = decoded(name.rsplit('/').next().unwrap_or(name));
        let least = if is_credential_name(&name) {
            MIN_NAMED_CHARS
        } else if PARAMETERS.contains(&&*name.to_ascii_lowercase()) {
            MIN_DOUBTFUL_CHARS
        } else {
            continue;
        };
        // A form means a space by `+`, and base64 does not.
        given.extend([value, &value.replace('+', " ")].map(|value| (decoded(value), least)));
    }
    given.dedup();
    given.retain(|(value, least)| value.chars().count() >= *least && !value.contains("://"));
    given.into_iter().map(|(value, _)| value).take(MAX_CREDENTIALS).collect()
}

fn decoded(text: &str) -> String {
    let (mut bytes, mut at) = (Vec::new(), 0);
    while let Some(&plain) = text.as_bytes().get(at) {
        let hex = text.get(at + 1..at + 3).filter(|hex| plain == b'%' && !hex.starts_with('+'));
        let escaped = hex.and_then(|hex| u8::from_str_radix(hex, 16).ok());
        bytes.push(escaped.unwrap_or(plain));
        at += if escaped.is_some() { 3 } else { 1 };
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The address with no user or password, no value in its query or fragment, and nothing that the
/// scanner finds.
pub fn address(address: &str) -> String {
    let (scheme, host, rest) = split(address).unwrap_or(("", "", address));
    // These hold a document or a script, not the name of one.
    if let Some((kind, _)) = rest.split_once(':').filter(|_| scheme.is_empty())
        && ["blob", "data", "javascript"].contains(&&*kind.trim().to_ascii_lowercase())
    {
        return format!("{kind}:{HIDDEN}");
    }
    let mut clean = [scheme, host].concat();
    let (before, fragment) = rest.split_once('#').map_or((rest, None), |(a, b)| (a, Some(b)));
    push_without_values(&mut clean, before);
    if let Some(fragment) = fragment {
        clean.push('#');
        // A fragment is a route, or else a list of values.
        if fragment.starts_with(['/', '!']) || !fragment.contains('=') {
            push_without_values(&mut clean, fragment);
        } else {
            push_names(&mut clean, fragment);
        }
    }
    crate::clean(&clean, &Known::default()).unwrap_or(clean)
}

fn push_without_values(clean: &mut String, route: &str) {
    let (path, query) = route.split_once('?').map_or((route, None), |(a, b)| (a, Some(b)));
    for (index, part) in path.split('/').enumerate() {
        clean.push_str(if index > 0 { "/" } else { "" });
        // As in `/cart;jsessionid=…`.
        match part.split_once('=') {
            Some((name, _)) => clean.extend([name, "=", HIDDEN]),
            None => clean.push_str(part),
        }
    }
    if let Some(query) = query {
        clean.push('?');
        push_names(clean, query);
    }
}

fn push_names(clean: &mut String, query: &str) {
    for (index, pair) in query.split('&').enumerate() {
        clean.push_str(if index > 0 { "&" } else { "" });
        match pair.split_once('=') {
            // Nothing after the sign may be base64's padding, and no name at all is a value.
            Some((name, value)) if name.len() <= MAX_NAME_BYTES && !value.starts_with('=') => {
                clean.extend([name, "=", if value.is_empty() { "" } else { HIDDEN }]);
            }
            _ if pair.is_empty() => {}
            _ => clean.push_str(HIDDEN),
        }
    }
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
    fn the_credentials_in_an_address_are_found_and_decoded() {
        for (address, found) in [
            ("https://me:p%40ss+w%C3%B6rd%@a.test/", "p@ss+wörd%"),
            ("https://a-token-as-a-user@a.test/", "a-token-as-a-user"),
            ("https://a.test/?q=teapots&access_token=ab%2Fcd+ef", "ab/cd+ef|ab/cd ef"),
            ("https://a.test/#/in?otp=739184&code=one-long-grant", "739184|one-long-grant"),
            ("https://me@a.test/reset-password/a=b?key=settings&show_password=false", ""),
            ("https://a.test/?token_url=https%3A%2F%2Fb.test", ""),
            ("about:blank", ""),
        ] {
            assert_eq!(credentials(address).join("|"), found, "{address}");
        }
        let many: String = (0..50).map(|n| format!("&token=secret-{n}")).collect();
        assert_eq!(credentials(&format!("https://a.test/?{many}")).len(), MAX_CREDENTIALS);
    }

    #[test]
    fn a_recorded_address_keeps_names_and_no_values() {
        for (whole, clean) in [
            ("https://a.test/x/1?q=tea&page=2&e=#top", "https://a.test/x/1?q=*&page=*&e=#top"),
            ("https://me:pw@a.test/?magic", "https://a.test/?*"),
            ("https://a.test/#id_token=1&state=2", "https://a.test/#id_token=*&state=*"),
            ("https://a.test/#/in/2?to=/a?b=c", "https://a.test/#/in/2?to=*"),
            ("https://a.test/cart;jsessionid=1/x", "https://a.test/cart;jsessionid=*/x"),
            ("https://a.test/reset/0f3a9c1d5b7e42a8960d1c3b5a7f9e20/", "https://a.test/reset/*/"),
            ("data:text/html,<p>1234", "data:*"),
            ("about:blank", "about:blank"),
        ] {
            let clean = clean.replace('*', HIDDEN);
            assert_eq!((address(whole), address(&clean)), (clean.clone(), clean));
        }
    }

    #[test]
    fn an_origin_keeps_nothing_else() {
        assert_eq!(origin("https://me:pw@a.test:8443/reset/123?x#y"), "https://a.test:8443/");
        assert_eq!(origin("data:text/plain,http://a"), "about:blank");
    }
}
