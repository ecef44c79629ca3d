//! The browser's command line.

use std::ffi::OsString;
use std::path::Path;

use deskside_protocol::Limits;

use crate::BrowserConfig;

/// The height of the toolbar that a headless window reserves but does not draw.
const TOOLBAR: u32 = 87;

const ALWAYS: &[&str] = &[
    "--remote-debugging-pipe",
    // Sign-in pages refuse a browser that announces automation.
    "--disable-blink-features=AutomationControlled",
    // Nothing goes out that a page did not ask for.
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-component-extensions-with-background-pages",
    "--disable-sync",
    "--no-pings",
    // Nobody is there to answer a prompt of the browser's own.
    "--disable-infobars",
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-search-engine-choice-screen",
    "--hide-crash-restore-bubble",
    "--disable-hang-monitor",
    "--disable-prompt-on-repost",
    "--password-store=basic",
    "--use-mock-keychain",
    // Playwright and Puppeteer count on these.
    "--disable-back-forward-cache",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-ipc-flooding-protection",
    "--disable-popup-blocking",
    "--allow-pre-commit-input",
    "--force-color-profile=srgb",
    "--mute-audio",
];
const IN_A_WINDOW: &[&str] = &[
    "--ozone-platform=x11",
    "--start-maximized",
    // The desktop's tools read pages as they read any other window.
    "--force-renderer-accessibility",
    // Or a bar that warns of the other switches would stay above every page.
    "--test-type",
];
const FEATURES_OFF: &str = "AutofillServerCommunication,MediaRouter,NetworkTimeServiceQuerying,\
                            OptimizationHints,Translate,WebUIOmniboxAimPopup,WebUIOmniboxPopup";
const RESERVED: &[&str] =
    &["--remote-debugging-port", "--remote-debugging-address", "--user-data-dir"];

pub fn reserved_argument(config: &BrowserConfig) -> Option<&'static str> {
    // Chromium takes one dash as well as two.
    let given = |name: &str| {
        config.args.iter().any(|argument| argument.trim_start_matches('-').starts_with(&name[2..]))
    };
    RESERVED.iter().copied().find(|name| given(name))
}

/// `version` is what the browser printed for `--version`.
pub fn arguments(
    browser: &BrowserConfig,
    limits: &Limits,
    profile: &Path,
    version: &str,
    as_root: bool,
    in_a_window: bool,
) -> Vec<OsString> {
    let (width, height) = (limits.window_width, limits.window_height + TOOLBAR);
    let mut all: Vec<String> = ALWAYS.iter().map(|&argument| argument.into()).collect();
    if in_a_window {
        all.extend(IN_A_WINDOW.iter().map(|&argument| argument.into()));
    } else {
        all.extend(["--headless".into(), format!("--window-size={width},{height}")]);
        all.push(format!("--screen-info={{{}x{}}}", width.max(1920), height.max(1080)));
    }
    if limits.agent_disk_mib > 0 {
        // The cache counts towards the limit, and an agent cannot delete it.
        let bytes = (u64::from(limits.agent_disk_mib) << 20) / 8;
        all.push(format!("--disk-cache-size={}", bytes.min(256 << 20)));
    }
    // Chromium's sandbox cannot start as root.
    all.extend(as_root.then(|| "--no-sandbox".into()));
    all.extend(user_agent(version).map(|agent| format!("--user-agent={agent}")));
    all.extend(browser.proxy.iter().map(|proxy| format!("--proxy-server={proxy}")));
    if let Some(locale) = &browser.locale {
        all.extend([format!("--lang={locale}"), format!("--accept-lang={locale}")]);
    }
    // Of two lists of features, Chromium would keep only the last.
    let mut features_off = format!("--disable-features={FEATURES_OFF}");
    for argument in &browser.args {
        match argument.strip_prefix("--disable-features=") {
            Some(more) => features_off.extend([",", more]),
            None => all.push(argument.clone()),
        }
    }
    let mut profile_argument = OsString::from("--user-data-dir=");
    profile_argument.push(profile);
    let last = [features_off.into(), profile_argument, "about:blank".into()];
    all.into_iter().map(OsString::from).chain(last).collect()
}

/// The user agent that this browser sends when it has a window.
fn user_agent(version: &str) -> Option<String> {
    let major = |word: &str| word.split_once('.')?.0.parse::<u32>().ok();
    let major = version.split_whitespace().find_map(major)?;
    let system = match std::env::consts::OS {
        "macos" => "Macintosh; Intel Mac OS X 10_15_7",
        "windows" => "Windows NT 10.0; Win64; x64",
        _ => "X11; Linux x86_64",
    };
    let edge = if version.contains("Edge") { format!(" Edg/{major}.0.0.0") } else { String::new() };
    Some(format!(
        "Mozilla/5.0 ({system}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{major}.0.0.0 \
         Safari/537.36{edge}"
    ))
}
