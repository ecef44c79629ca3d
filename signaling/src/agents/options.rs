//! Checks an agent's browser options, which end up on a command line on its node.

use std::ops::RangeInclusive;

use deskside_protocol::Limits;
use deskside_protocol::agents::BrowserOptions;
use url::Url;

use crate::http::{ApiError, ApiResult};
use crate::runs::line;

const MAX_CHARS: usize = 255;

/// The options in their usual spelling. A blank one counts as absent.
pub fn checked(options: BrowserOptions) -> ApiResult<BrowserOptions> {
    let BrowserOptions { proxy: given, locale: tag, time_zone: zone, width, height } = options;
    let address = "an address such as http://proxy.example:3128 or socks5://proxy.example:1080, \
                   with no name or password";
    Ok(BrowserOptions {
        proxy: text("proxy", given, proxy, address)?,
        locale: text("locale", tag, locale, "a language tag such as de-DE")?,
        time_zone: text("time_zone", zone, time_zone, "an IANA name such as Europe/Berlin")?,
        width: pixels("width", width)?,
        height: pixels("height", height)?,
    })
}

fn text(
    field: &str,
    given: Option<String>,
    read: fn(&str) -> Option<String>,
    wanted: &str,
) -> ApiResult<Option<String>> {
    let refusal = || ApiError::bad_request(format!("{field} is not valid. Give {wanted}."));
    line(field, given, MAX_CHARS)?.map(|given| read(&given).ok_or_else(refusal)).transpose()
}

fn proxy(given: &str) -> Option<String> {
    let url = Url::parse(given).ok()?;
    let (scheme, host) = (url.scheme(), url.host_str()?);
    let port = url.port_or_known_default().unwrap_or(1080);
    let plain = host.chars().all(|c| c.is_ascii_alphanumeric() || "-._[]:".contains(c));
    let bare = !given.contains(['@', '?', '#']) && matches!(url.path(), "" | "/");
    (plain && bare && ["http", "https", "socks4", "socks5"].contains(&scheme))
        .then(|| format!("{scheme}://{host}:{port}"))
}

fn locale(given: &str) -> Option<String> {
    let tag = given.replace('_', "-");
    let (language, rest) = tag.split_once('-').unwrap_or((&tag, "0"));
    let is_word = |word: &str, sizes: RangeInclusive<usize>, letter: fn(&u8) -> bool| {
        sizes.contains(&word.len()) && word.as_bytes().iter().all(letter)
    };
    let valid = is_word(language, 2..=3, u8::is_ascii_alphabetic)
        && rest.split('-').all(|part| is_word(part, 1..=8, u8::is_ascii_alphanumeric));
    valid.then_some(tag)
}

/// A server with no zone database cannot vouch for any name.
fn time_zone(given: &str) -> Option<String> {
    jiff::tz::db().get(given).ok()?.iana_name().map(String::from)
}

/// Within the range of the node's setting that it replaces.
fn pixels(field: &str, given: Option<u32>) -> ApiResult<Option<u32>> {
    let limit = Limits::ALL.iter().find(|limit| limit.name.strip_prefix("window_") == Some(field));
    match (given, limit) {
        (Some(given), Some(limit)) if !(limit.min..=limit.max).contains(&given) => {
            let (min, max) = (limit.min, limit.max);
            Err(ApiError::bad_request(format!("{field} is out of range. Give {min} to {max}.")))
        }
        _ => Ok(given),
    }
}
