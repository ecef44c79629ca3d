//! A browser's tabs, in the order that they were last used.

use std::time::{Duration, Instant};

use deskside_protocol::link::Page;
use serde::Deserialize;

const CRASH_LOOP: Duration = Duration::from_secs(60);
const MAX_TITLE_CHARS: usize = 256;
const MAX_URL_CHARS: usize = 2048;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TargetInfo {
    pub target_id: String,
    r#type: String,
    /// Set for a page that is not shown, such as a prerendered one.
    subtype: Option<String>,
    title: String,
    url: String,
}

#[derive(Debug)]
pub struct Tab {
    pub target: String,
    /// The node's own session with it.
    pub session: String,
    pub page: Page,
    crashes: u32,
    crashed_at: Option<Instant>,
}

impl Tab {
    /// Notes a crash, and says how many have come in quick succession.
    pub fn crashed(&mut self, now: Instant) -> u32 {
        let soon = self.crashed_at.replace(now).is_some_and(|last| now - last < CRASH_LOOP);
        self.crashes = if soon { self.crashes + 1 } else { 1 };
        self.crashes
    }
}

/// Holds one entry for each tab that the browser has open. The last is the one in view.
#[derive(Default)]
pub struct Tabs(Vec<Tab>);

impl Tabs {
    pub fn current(&self) -> Option<&Tab> {
        self.0.last()
    }

    pub fn with_session(&mut self, session: &str) -> Option<&mut Tab> {
        self.0.iter_mut().find(|tab| tab.session == session)
    }

    /// A new tab comes into view, as it would in a window.
    pub fn open(&mut self, session: String, info: TargetInfo) {
        if info.r#type == "page" && info.subtype.is_none() {
            let (page, target) = (info.page(), info.target_id);
            self.0.push(Tab { page, target, session, crashes: 0, crashed_at: None });
        }
    }

    pub fn close(&mut self, session: &str) {
        self.0.retain(|tab| tab.session != session);
    }

    pub fn update(&mut self, info: &TargetInfo) {
        if let Some(tab) = self.0.iter_mut().find(|tab| tab.target == info.target_id) {
            tab.page = info.page();
        }
    }

    pub fn bring_forward(&mut self, target: &str) {
        if let Some(at) = self.0.iter().position(|tab| tab.target == target) {
            self.0[at..].rotate_left(1);
        }
    }
}

impl TargetInfo {
    fn page(&self) -> Page {
        // A viewer has no need of the password in an address.
        let url = match url::Url::parse(&self.url) {
            Ok(mut url) if url.password().is_some() || !url.username().is_empty() => {
                let _ = (url.set_password(None), url.set_username(""));
                url.into()
            }
            _ => self.url.clone(),
        };
        let cut = |text: &str, chars| text.chars().take(chars).collect();
        Page { title: cut(&self.title, MAX_TITLE_CHARS), url: cut(&url, MAX_URL_CHARS) }
    }
}
