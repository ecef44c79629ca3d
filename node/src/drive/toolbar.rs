//! The address bar, back, forward, reload and the tabs.

use std::sync::Arc;

use deskside_protocol::input::Toolbar;
use futures_util::FutureExt;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use url::{Host, Url};

use super::check::Refusal;
use super::{Command, Drive, Outcome};
use crate::control::recorder::Act;

/// With this many open, the person can open no more.
const MAX_TABS: usize = 100;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct History {
    current_index: usize,
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    id: i64,
}

impl History {
    fn entry(&self, step: isize) -> Option<i64> {
        Some(self.entries.get(self.current_index.checked_add_signed(step)?)?.id)
    }
}

/// Reads what was typed. With no scheme it is https, or http for a machine with no public name.
fn address(typed: &str) -> Option<Url> {
    let typed = typed.trim();
    let has_port = |(_, rest): (&str, &str)| rest.starts_with(|c: char| c.is_ascii_digit());
    let url = match Url::parse(typed) {
        Ok(url) if !typed.split_once(':').is_some_and(has_port) => url,
        _ if typed.starts_with(['/', '\\']) || typed.contains("://") && !typed.contains('?') => {
            return None;
        }
        _ => {
            let plain = Url::parse(&format!("http://{typed}")).ok()?;
            match plain.host()? {
                Host::Domain(name) if name.contains('.') && !name.ends_with(".localhost") => {
                    Url::parse(&format!("https://{typed}")).ok()?
                }
                _ => plain,
            }
        }
    };
    (matches!(url.scheme(), "http" | "https") || url.as_str() == "about:blank").then_some(url)
}

impl Drive {
    pub(super) fn toolbar(&self) -> Toolbar {
        let strip = self.tabs.borrow();
        let page = self.frames.page(&strip.current);
        let can_go = |step| page.is_some_and(|page| page.history.entry(step).is_some());
        Toolbar {
            tabs: strip.tabs.clone(),
            current: strip.current.clone(),
            url: strip.url.clone(),
            can_go_back: can_go(-1),
            can_go_forward: can_go(1),
            loading: page.is_some_and(|page| page.loading),
            temporary: strip.temporary_context.is_some(),
        }
    }

    pub(super) fn ask_history(&mut self, tab: &str) {
        let Some(page) = self.frames.page_mut(tab) else { return };
        let is_reading = page.reading_history.is_some();
        page.reading_history = Some(is_reading);
        if !is_reading {
            let reply = self.cdp.call(Some(&page.session), "Page.getNavigationHistory", json!({}));
            let tab = tab.to_owned();
            self.pending
                .push(reply.map(|reply| Outcome::History { tab, history: reply.ok() }).boxed());
        }
    }

    pub(super) fn on_history(&mut self, tab: &str, history: Option<History>) {
        let Some(page) = self.frames.page_mut(tab) else { return };
        if let Some(history) = history {
            page.history = history;
        }
        if page.reading_history.take() == Some(true) {
            self.ask_history(tab);
        }
    }

    pub(super) async fn navigate(&mut self, typed: &str, id: Option<u32>) {
        let Some(url) = address(typed) else { return self.refuse(Refusal::Address) };
        for secret in deskside_redact::credentials(url.as_str()) {
            self.keep_secret(&secret).await;
        }
        self.load(("Page.navigate", json!({ "url": url.as_str() })), id);
        self.note(Act::Go(Some(url.into())));
    }

    /// Sends a command that takes the tab in view away from its document.
    pub(super) fn load(&mut self, command: Command, id: Option<u32>) {
        let Some(session) = self.leave_document() else { return };
        let reply = self.send(Some(&session), command);
        self.track(id, reply);
    }

    pub(super) fn go(&mut self, step: isize, id: Option<u32>) {
        let Some(session) = self.leave_document() else { return };
        // What the toolbar shows may be a step behind.
        let history =
            self.cdp.call::<History>(Some(&session), "Page.getNavigationHistory", json!({}));
        let cdp = self.cdp.clone();
        self.note(Act::Go(None));
        self.track(id, async move {
            let Some(entry) = history.await.ok().and_then(|history| history.entry(step)) else {
                return true;
            };
            let entry = json!({ "entryId": entry });
            cdp.call::<IgnoredAny>(Some(&session), "Page.navigateToHistoryEntry", entry)
                .await
                .is_ok()
        });
    }

    /// Cancels the prompts of the tab in view, and returns its session.
    fn leave_document(&mut self) -> Option<String> {
        self.prompts.cancel(|open| open.tab == self.tab);
        let session = self.frames.page(&self.tab).map(|page| page.session.clone());
        if session.is_none() {
            self.refuse(Refusal::Tab);
        }
        session
    }

    /// Opens it beside the tab in view, with the same cookies.
    pub(super) fn new_tab(&mut self, id: Option<u32>) {
        let strip = self.tabs.borrow().clone();
        if strip.tabs.len() + Arc::strong_count(&self.opening_tabs) > MAX_TABS {
            return self.refuse(Refusal::Tab);
        }
        let mut params = json!({ "url": "about:blank" });
        if let Some(context) = strip.temporary_context {
            params["browserContextId"] = context.into();
        }
        let reply = self.send(None, ("Target.createTarget", params));
        self.note(Act::Go(None));
        let ticket = self.opening_tabs.clone();
        self.track(id, reply.inspect(|_| drop(ticket)));
    }

    pub(super) fn select_tab(&mut self, tab: String, id: Option<u32>) {
        if self.frames.page(&tab).is_none() {
            return self.refuse(Refusal::Tab);
        }
        if tab != self.tab {
            self.note(Act::Go(None));
        }
        self.screen.select(tab.clone());
        let mut tabs = self.screen.tabs.subscribe();
        self.track(id, async move { tabs.wait_for(|strip| strip.current == tab).await.is_ok() });
    }

    /// The page may ask before it unloads. One that hangs instead is closed by a second try.
    pub(super) fn close_tab(&mut self, tab: &str, id: Option<u32>) {
        let has_dialog = tab == self.tab && self.screen.dialog.borrow().is_some();
        let Some(page) = self.frames.page_mut(tab) else { return self.refuse(Refusal::Tab) };
        let (session, command) = if std::mem::replace(&mut page.is_closing, true) || has_dialog {
            (None, ("Target.closeTarget", json!({ "targetId": tab })))
        } else {
            (Some(page.session.clone()), ("Page.close", json!({})))
        };
        // The session may end before it replies.
        let reply = self.send(session.as_deref(), command);
        if tab == self.tab {
            self.note(Act::Go(None));
        }
        self.track(id, reply.map(|_| true));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn an_address_gets_the_scheme_that_it_lacks() {
        for (typed, meant) in [
            (" example.test/a?b=http://c ", "https://example.test/a?b=http://c"),
            ("example.test:8443", "https://example.test:8443/"),
            ("localhost:3000/x", "http://localhost:3000/x"),
            ("127.0.0.1:8080", "http://127.0.0.1:8080/"),
            ("[::1]:8080", "http://[::1]:8080/"),
            ("HTTP://Example.test", "http://example.test/"),
            ("about:blank", "about:blank"),
        ] {
            assert_eq!(address(typed).map(String::from).as_deref(), Some(meant));
        }
    }

    #[test]
    fn only_the_web_can_be_opened() {
        for typed in [
            "",
            "two words",
            "/tmp/a.txt",
            "file:///tmp/a.txt",
            "javascript:alert(1)",
            "chrome://settings",
            "about:settings",
            "data:text/html,hi",
            "view-source:https://example.test",
            "http://",
        ] {
            assert_eq!(address(typed), None, "{typed}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn an_address_that_is_taken_is_on_the_web_and_reads_the_same_again(
            typed in "(|file:|https?:|javascript:|about:)/{0,3}[a-z.]{0,6}[a-z0-9:/?@# é]{0,8}",
        ) {
            if let Some(url) = address(&typed) {
                prop_assert!(url.as_str().starts_with("http") || url.as_str() == "about:blank");
                prop_assert_eq!(address(url.as_str()), Some(url));
            }
        }
    }
}
