//! Which commands, addresses and kinds of target stay within one tab.

use serde_json::{Value, json};
use url::Url;

/// The targets that belong to one tab. Shared and service workers serve the person's tabs too.
pub const PARTS: &[&str] = &["iframe", "worker"];

const DOMAINS: &[&str] = &[
    "Accessibility",
    "Animation",
    "Audits",
    "CSS",
    "Console",
    "DOM",
    "DOMSnapshot",
    "Emulation",
    "Fetch",
    "IO",
    "Input",
    "Inspector",
    "Log",
    "Overlay",
    "Page",
    "Performance",
    "Runtime",
];
/// In those domains, but they reach the profile, the window or the process, which tabs can share.
const WIDER: &[&str] = &[
    "DOM.getFileInfo",
    "Emulation.addScreen",
    "Emulation.removeScreen",
    "Emulation.setCPUThrottlingRate",
    "Emulation.setLocaleOverride",
    "Emulation.setTimezoneOverride",
    "Emulation.setVirtualTimePolicy",
    "Input.dispatchDragEvent",
    "Page.crash",
    "Page.deleteCookie",
    "Page.getCookies",
    "Page.setDownloadBehavior",
    "Page.setRPHRegistrationMode",
    "Page.setSPCTransactionMode",
    "Runtime.terminateExecution",
];
/// In those domains, but their parameters or their effect need a look.
const CHECKED: &[&str] = &[
    "DOM.setFileInputFiles",
    "Fetch.continueRequest",
    "Input.dispatchKeyEvent",
    "Page.bringToFront",
    "Page.close",
    "Page.navigate",
];
/// Most of this domain is about the profile's cookies and cache.
const NETWORK: &[&str] = &[
    "disable",
    "emulateNetworkConditions",
    "enable",
    "getRequestPostData",
    "getResponseBody",
    "setBlockedURLs",
    "setBypassServiceWorker",
    "setCacheDisabled",
    "setExtraHTTPHeaders",
    "setUserAgentOverride",
];

/// Whether a command on a tab's session can go on unread.
pub fn stays_in_tab(method: &str) -> bool {
    match method.split_once('.') {
        Some(("Network", name)) => NETWORK.contains(&name),
        Some((domain, _)) => {
            DOMAINS.contains(&domain) && !WIDER.contains(&method) && !CHECKED.contains(&method)
        }
        None => false,
    }
}

/// A target that has yet to load anything has an empty address.
pub fn is_web(address: &Value) -> bool {
    let Some(text) = address.as_str().filter(|text| !text.is_empty()) else { return true };
    // The browser takes some hosts that this parser does not.
    if text.starts_with("http://") || text.starts_with("https://") {
        return true;
    }
    Url::parse(text).is_ok_and(|url| match url.scheme() {
        "http" | "https" | "data" | "javascript" | "chrome-error" => true,
        "about" => matches!(url.path(), "blank" | "srcdoc"),
        "blob" => ["http:", "https:", "null/"].iter().any(|from| url.path().starts_with(from)),
        _ => false,
    })
}

pub fn check_address(params: &Value) -> Result<(), &'static str> {
    is_web(&params["url"]).then_some(()).ok_or(
        "In a person's own browser, Deskside opens only http, https, data and about:blank addresses",
    )
}

/// Whether a client's filter lets a kind of target through. The first entry that fits decides.
pub fn admits(filter: &Value, kind: &str) -> bool {
    let Some(entries) = filter.as_array() else { return !matches!(kind, "browser" | "tab") };
    let fits = |entry: &&Value| entry.get("type").is_none_or(|named| named == kind);
    entries.iter().find(fits).is_some_and(|entry| entry["exclude"] != true)
}

/// Narrows a tab's `Target.setAutoAttach` to that tab's own parts.
pub fn only_parts(params: &mut Value) {
    if params["autoAttach"] == true {
        let wanted = PARTS.iter().filter(|kind| admits(&params["filter"], kind));
        let filter: Value = wanted.map(|kind| json!({ "type": kind })).collect();
        params["filter"] = filter;
    }
}
