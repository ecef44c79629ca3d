//! Reads one value. A variable or a flag arrives as a string, whatever its type.

use std::net::{IpAddr, SocketAddr};
use std::num::IntErrorKind;
use std::path::PathBuf;

use deskside_protocol::WhilePaused;
use deskside_signaling::ModelApi;
use ipnet::IpNet;
use toml::Value;
use tracing::Level;
use url::Url;

use super::LogFormat;

fn text(value: &Value) -> Option<&str> {
    Some(value.as_str()?.trim()).filter(|text| !text.is_empty() && !text.contains(char::is_control))
}

/// A list, a list written out in a string, or entries separated by commas or spaces.
pub fn list(value: &Value) -> Option<Vec<String>> {
    match value.as_str().map(str::trim) {
        Some(list) if list.starts_with('[') => list.parse::<Value>().ok()?.try_into().ok(),
        Some(list) => {
            Some(list.split([',', ' ']).filter(|entry| !entry.is_empty()).map(Into::into).collect())
        }
        None => value.clone().try_into().ok(),
    }
}

/// Saturates, since the caller clamps it anyway.
pub fn number(value: &Value) -> Option<i64> {
    value.as_integer().or_else(|| match text(value)?.parse::<i64>() {
        Ok(number) => Some(number),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => Some(i64::MAX),
        Err(_) => None,
    })
}

pub fn address(value: &Value) -> Option<SocketAddr> {
    text(value)?.replacen("localhost:", "127.0.0.1:", 1).parse().ok()
}

pub fn hosts(value: &Value) -> Option<Vec<IpAddr>> {
    let host = |entry: &String| {
        let ip = entry.parse::<IpAddr>().ok()?.to_canonical();
        (!ip.is_unspecified() && !ip.is_multicast()).then_some(ip)
    };
    list(value).filter(|list| list.len() <= 8)?.iter().map(host).collect()
}

/// An address stands for itself alone. With `/0`, any client could choose its own address.
pub fn networks(value: &Value) -> Option<Vec<IpNet>> {
    let network = |entry: &String| match entry.parse::<IpAddr>() {
        Ok(ip) => (!ip.is_unspecified()).then(|| ip.to_canonical().into()),
        Err(_) => entry.parse().ok().filter(|network: &IpNet| network.prefix_len() > 0),
    };
    list(value).filter(|list| list.len() <= 64)?.iter().map(network).collect()
}

pub fn directory(value: &Value) -> Option<Url> {
    endpoint(value).filter(|url| url.scheme() == "https")
}

pub fn email(value: &Value) -> Option<String> {
    let email = text(value).filter(|email| !email.contains([' ', ',', ':']))?;
    let (name, host) = email.split_once('@')?;
    (!name.is_empty() && !host.is_empty()).then(|| email.to_owned())
}

pub fn origin(value: &Value) -> Option<Url> {
    let url = Url::parse(text(value)?).ok()?;
    let bare = url.as_str() == format!("{}/", url.origin().ascii_serialization());
    (bare && matches!(url.scheme(), "http" | "https")).then_some(url)
}

/// As browsers spell them in `Origin`.
pub fn origins(value: &Value) -> Option<Vec<String>> {
    let spell = |entry: String| match &*entry {
        "*" => Some(entry),
        _ => Some(origin(&entry.into())?.origin().ascii_serialization()),
    };
    list(value)?.into_iter().map(spell).collect()
}

/// A browser refuses the whole connection for one address that it cannot read (RFC 7065).
pub fn turn_urls(value: &Value) -> Option<Vec<String>> {
    let is_valid = |url: &String| {
        let Some(("turn" | "turns", rest)) = url.split_once(':') else { return false };
        let (place, query) = rest.split_once('?').unwrap_or((rest, "transport=udp"));
        matches!(query, "transport=udp" | "transport=tcp")
            && place.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_:[]".contains(&byte))
            && !place.ends_with(':')
            && Url::parse(&format!("http://{place}")).is_ok_and(|url| url.port() != Some(0))
    };
    let urls = list(value)?;
    (urls.len() <= 8 && urls.iter().all(is_valid)).then_some(urls)
}

/// Every viewer is given something signed with it, against which a short one could be guessed.
pub fn secret(value: &Value) -> Option<String> {
    text(value).filter(|secret| secret.chars().count() >= 16).map(String::from)
}

/// It has to fit in a header.
pub fn token(value: &Value) -> Option<deskside_signaling::MetricsToken> {
    let token = secret(value).filter(|token| token.bytes().all(|byte| byte.is_ascii_graphic()))?;
    Some(deskside_signaling::MetricsToken::new(&token))
}

pub fn key(value: &Value) -> Option<deskside_signaling::VaultKey> {
    deskside_signaling::VaultKey::parse(text(value)?)
}

pub fn database(value: &Value) -> Option<deskside_signaling::storage::DatabaseUrl> {
    deskside_signaling::storage::DatabaseUrl::parse(text(value)?)
}

fn is_plain(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
}

/// Also takes it as other tools write it, `s3://name/prefix/`.
pub fn bucket(value: &Value) -> Option<String> {
    let place = text(value)?.trim_start_matches("s3://").trim_end_matches('/');
    place.split('/').all(is_plain).then(|| place.into())
}

pub fn region(value: &Value) -> Option<String> {
    text(value).filter(|name| is_plain(name)).map(String::from)
}

/// It goes into a header.
pub fn word(value: &Value) -> Option<String> {
    line(value).filter(|word| word.bytes().all(|byte| byte.is_ascii_graphic()))
}

pub fn cloud(value: &Value) -> Option<bool> {
    match &*text(value)?.to_ascii_lowercase() {
        "settings" => Some(false),
        "cloud" => Some(true),
        _ => None,
    }
}

pub fn seconds(value: &Value) -> Option<u32> {
    u32::try_from(number(value)?).ok().filter(|seconds| (1..=3600).contains(seconds))
}

pub fn issuer(value: &Value) -> Option<Url> {
    let url = Url::parse(text(value)?).ok().filter(deskside_signaling::OidcConfig::is_private)?;
    (url.query().is_none() && url.fragment().is_none() && url.password().is_none()).then_some(url)
}

pub fn endpoint(value: &Value) -> Option<Url> {
    let url = Url::parse(text(value)?).ok()?;
    let is_bare = url.username().is_empty() && url.password().is_none();
    (is_bare && matches!(url.scheme(), "http" | "https")).then_some(url)
}

pub fn model_api(value: &Value) -> Option<ModelApi> {
    match &*text(value)?.to_ascii_lowercase() {
        "openai" => Some(ModelApi::OpenAi),
        "anthropic" => Some(ModelApi::Anthropic),
        _ => None,
    }
}

pub fn price(value: &Value) -> Option<f64> {
    let written = || text(value)?.trim_start_matches('$').parse().ok();
    let price = value.as_float().or(value.as_integer().map(|whole| whole as f64)).or_else(written);
    price.filter(|price| (0.0..=1e6).contains(price))
}

/// A number counts, since some providers' client ids are all digits.
pub fn line(value: &Value) -> Option<String> {
    value.as_integer().map(|number| number.to_string()).or_else(|| text(value).map(String::from))
}

/// No shell has seen a path in a file, so `~/` is expanded here.
pub fn path(value: &Value) -> Option<PathBuf> {
    let text = text(value)?;
    match text.strip_prefix("~/") {
        Some(rest) => Some(std::env::home_dir()?.join(rest)),
        None => Some(text.into()),
    }
}

pub fn name(value: &Value) -> Option<String> {
    text(value).filter(|name| name.chars().count() <= 80).map(String::from)
}

/// Chromium cannot use credentials given this way, and fails every request without saying why.
pub fn proxy(value: &Value) -> Option<String> {
    text(value).filter(|proxy| !proxy.contains(['@', ' '])).map(String::from)
}

/// Also takes the POSIX spelling, `de_DE.UTF-8`.
pub fn locale(value: &Value) -> Option<String> {
    let tag = text(value)?.split('.').next()?.replace('_', "-");
    let mut parts = tag.split('-');
    let language = parts.next()?;
    let valid = matches!(language.len(), 2..=3)
        && language.chars().all(|c| c.is_ascii_alphabetic())
        && parts.all(|part| {
            matches!(part.len(), 1..=8) && part.chars().all(|c| c.is_ascii_alphanumeric())
        });
    valid.then_some(tag)
}

/// In the database's own spelling, because Chromium silently ignores any other.
pub fn time_zone(value: &Value) -> Option<String> {
    let (name, zones) = (text(value)?, jiff::tz::db());
    if zones.is_definitively_empty() {
        return Some(name.into());
    }
    zones.get(name).ok()?.iana_name().map(String::from)
}

/// A list, a list written out in a string, or words separated by spaces.
pub fn switches(value: &Value) -> Option<Vec<String>> {
    let list: Vec<String> = match value.as_str().map(str::trim) {
        Some(list) if list.starts_with('[') => list.parse::<Value>().ok()?.try_into().ok()?,
        Some(words) => words.split_whitespace().map(String::from).collect(),
        None => value.clone().try_into().ok()?,
    };
    list.iter().all(|switch| switch.starts_with('-')).then_some(list)
}

pub fn apps(value: &Value) -> Option<Vec<deskside_node::App>> {
    match value.as_str().map(str::trim).filter(|text| !text.starts_with('[')) {
        // Only commas separate these, since a space comes before an argument.
        Some(text) => {
            let lines = text.split(',').filter(|line| !line.trim().is_empty());
            deskside_node::App::list(&Vec::from_iter(lines))
        }
        None => deskside_node::App::list(&list(value)?),
    }
}

pub fn yes_no(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| match text(value)?.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    })
}

pub fn scope(value: &Value) -> Option<deskside_protocol::Scope> {
    text(value)?.to_ascii_lowercase().parse().ok()
}

pub fn screen(value: &Value) -> Option<deskside_protocol::agents::ScreenKind> {
    text(value)?.to_ascii_lowercase().replace(['_', ' '], "-").parse().ok()
}

pub fn sandbox(value: &Value) -> Option<deskside_node::sandbox::Mode> {
    use deskside_node::sandbox::Mode;
    match text(value)?.to_ascii_lowercase().as_str() {
        "auto" => Some(Mode::Auto),
        "landlock" => Some(Mode::Landlock),
        "off" => Some(Mode::Off),
        _ => None,
    }
}

pub fn places(value: &Value) -> Option<Vec<PathBuf>> {
    let place = |entry: String| {
        path(&entry.into()).filter(|path| path.is_absolute() && path.parent().is_some())
    };
    list(value)?.into_iter().map(place).collect()
}

pub fn while_paused(value: &Value) -> Option<WhilePaused> {
    text(value)?.to_ascii_lowercase().parse().ok()
}

pub fn level(value: &Value) -> Option<Level> {
    text(value)?.parse().ok()
}

pub fn log_format(value: &Value) -> Option<LogFormat> {
    match text(value)?.to_ascii_lowercase().as_str() {
        "text" => Some(LogFormat::Text),
        "json" => Some(LogFormat::Json),
        _ => None,
    }
}
