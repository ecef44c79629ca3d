//! A browser's tabs, in the order that they were last used.

use std::time::{Duration, Instant};

use deskside_protocol::input;
use deskside_protocol::link::Page;
use serde::Deserialize;

use super::OpenDialog;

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
    browser_context_id: Option<String>,
}

/// The tabs, as a person at the browser would see them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TabStrip {
    /// In the order that they were opened.
    pub tabs: Vec<input::Tab>,
    /// The target in view, and its address.
    pub current: String,
    pub url: String,
    /// Its browser context, unless that is the one that the profile keeps.
    pub temporary_context: Option<String>,
}

#[derive(Debug)]
pub struct Tab {
    pub target: String,
    /// The node's own session with it.
    pub session: String,
    pub page: Page,
    pub dialog: Option<OpenDialog>,
    context: Option<String>,
    number: u64,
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

#[derive(Default)]
pub struct Tabs {
    /// One entry for each tab that the browser has open. The last is the one in view.
    all: Vec<Tab>,
    opened: u64,
    /// The context of the tab that the browser starts with.
    profile: Option<String>,
}

impl Tabs {
    pub fn current(&self) -> Option<&Tab> {
        self.all.last()
    }

    pub fn strip(&self) -> TabStrip {
        let Some(current) = self.current() else { return TabStrip::default() };
        let mut tabs = Vec::from_iter(&self.all);
        tabs.sort_by_key(|tab| tab.number);
        let entry =
            |tab: &Tab| input::Tab { id: tab.target.clone(), title: tab.page.title.clone() };
        TabStrip {
            tabs: tabs.into_iter().map(entry).collect(),
            current: current.target.clone(),
            url: current.page.url.clone(),
            temporary_context: self.temporary_context(&current.session),
        }
    }

    /// Each tab's target, and the node's own session with it.
    pub fn sessions(&self) -> Vec<(String, String)> {
        self.all.iter().map(|tab| (tab.target.clone(), tab.session.clone())).collect()
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    /// The browser context of this session's tab, unless that is the one that the profile keeps.
    pub fn temporary_context(&self, session: &str) -> Option<String> {
        let tab = self.all.iter().find(|tab| tab.session == session)?;
        tab.context.clone().filter(|_| tab.context != self.profile)
    }

    pub fn with_session(&mut self, session: &str) -> Option<&mut Tab> {
        self.all.iter_mut().find(|tab| tab.session == session)
    }

    /// A new tab comes into view, as it would in a window.
    pub fn open(&mut self, session: String, info: TargetInfo) {
        if info.is_tab() {
            if self.opened == 0 {
                self.profile.clone_from(&info.browser_context_id);
            }
            self.opened += 1;
            self.all.push(Tab {
                page: info.page(),
                target: info.target_id,
                session,
                dialog: None,
                context: info.browser_context_id,
                number: self.opened,
                crashes: 0,
                crashed_at: None,
            });
        }
    }

    pub fn close(&mut self, session: &str) {
        self.all.retain(|tab| tab.session != session);
    }

    pub fn update(&mut self, info: &TargetInfo) {
        if let Some(tab) = self.all.iter_mut().find(|tab| tab.target == info.target_id) {
            tab.page = info.page();
        }
    }

    pub fn bring_forward(&mut self, target: &str) {
        if let Some(at) = self.all.iter().position(|tab| tab.target == target) {
            self.all[at..].rotate_left(1);
        }
    }
}

impl TargetInfo {
    pub fn is_tab(&self) -> bool {
        self.r#type == "page" && self.subtype.is_none()
    }

    pub fn is_frame(&self) -> bool {
        self.r#type == "iframe"
    }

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
