//! The actions on a tab as a whole.

use std::time::Duration;

use deskside_protocol::input::DialogKind;
use deskside_protocol::steps::Target;
use deskside_protocol::tools::browser::{Back, HandleDialog, Navigate, TabAction, Tabs};
use deskside_protocol::tools::call::ToolCode::*;
use serde_json::{Value, json};
use tokio::time::timeout;
use url::Url;

use super::bind::named;
use super::client::gone;
use super::{Outcome, Turn, classes, refusal, unless_dialog};
use crate::screen::TabStrip;

const MAX_TABS: usize = 50;
const MAX_URL_BYTES: usize = 100_000;
/// For the node's view of the browser to catch up with a command.
const SHOWN_WITHIN: Duration = Duration::from_secs(5);

/// A script's address could read a password back, and a file's would pass by the access level.
fn web_address(text: &str) -> Outcome<Url> {
    let is_allowed = |url: &Url| {
        matches!(url.scheme(), "http" | "https" | "data") || url.as_str() == "about:blank"
    };
    let detail = format!(
        "`url` starts with http://, https:// or data:, or is about:blank, and has at most \
         {MAX_URL_BYTES} bytes."
    );
    let url = Url::parse(text).ok().filter(|url| is_allowed(url) && text.len() <= MAX_URL_BYTES);
    url.ok_or_else(|| refusal(BadArguments, detail))
}

impl Turn<'_> {
    fn keep_address(&mut self, verb: &str, url: &str) {
        self.keep_arguments(if deskside_redact::url(url) == url { &[] } else { &["url"] });
        self.act.summary = format!("{verb} {}", self.brief(&deskside_redact::address(url)));
    }

    pub(super) async fn navigate(
        &mut self,
        Navigate { url, observation }: Navigate,
    ) -> Outcome<()> {
        let address = web_address(&url)?;
        self.keep_address("Open", &url);
        self.check_cited(observation.as_deref()).await?;
        self.open(address).await
    }

    async fn open(&mut self, url: Url) -> Outcome<()> {
        let session = self.commit().await?;
        let went = self
            .client
            .call(Some(&session), "Page.navigate", json!({ "url": url.as_str() }))
            .await?;
        self.expects_download = went["isDownload"] == true;
        match went["errorText"].as_str() {
            None | Some("" | "net::ERR_ABORTED" | "net::ERR_HTTP_RESPONSE_CODE_FAILURE") => Ok(()),
            Some(why) => {
                Err(refusal(Failed, format!("The page did not load: {why}. Check the address.")))
            }
        }
    }

    pub(super) async fn back(&mut self, Back { observation }: Back) -> Outcome<()> {
        self.act.summary = "Go back".into();
        self.keep_arguments(&[]);
        self.check_page(observation.as_deref()).await?;
        let session = self.client.attach(&self.tab).await?;
        let history =
            self.client.call(Some(&session), "Page.getNavigationHistory", json!({})).await?;
        let earlier = history["currentIndex"].as_u64().and_then(|now| now.checked_sub(1));
        let earlier = earlier.ok_or_else(|| refusal(Failed, "This tab has no earlier page."))?;
        let entry = json!({ "entryId": history["entries"][earlier as usize]["id"] });
        self.commit().await?;
        self.client.call(Some(&session), "Page.navigateToHistoryEntry", entry).await?;
        self.hear(SHOWN_WITHIN, |it| it.since.has_navigated).await;
        Ok(())
    }

    pub(super) async fn tabs(
        &mut self,
        Tabs { action, index, url, observation }: Tabs,
    ) -> Outcome<()> {
        self.keep_arguments(&["url"]);
        self.check_cited(observation.as_deref()).await?;
        let index =
            index.map(|it| it as usize).or(self.tabs.iter().position(|it| it.id == self.tab));
        let chosen = index.and_then(|index| Some((index, self.tabs.get(index)?.clone())));
        let (verb, method) = match action.unwrap_or_default() {
            TabAction::List => {
                self.act.summary = "List the tabs".into();
                return Ok(());
            }
            TabAction::New => return self.new_tab(url.as_deref().unwrap_or("about:blank")).await,
            TabAction::Select => ("Select", "Target.activateTarget"),
            TabAction::Close => ("Close", "Target.closeTarget"),
        };
        let missing = || refusal(NotFound, format!("There is no such tab. {}", self.tab_list()));
        let (index, tab) = chosen.ok_or_else(missing)?;
        self.act.summary = format!("{verb} tab {index}");
        self.commit().await?;
        self.client.call(None, method, json!({ "targetId": tab.id })).await?;
        match action {
            Some(TabAction::Close) => {
                self.shown(|it| it.tabs.iter().all(|it| it.id != tab.id)).await
            }
            _ => self.shown(|it| it.current == tab.id).await,
        }
    }

    async fn new_tab(&mut self, url: &str) -> Outcome<()> {
        let address = web_address(url)?;
        self.keep_address("Open a tab at", url);
        if self.tabs.len() >= MAX_TABS {
            return Err(refusal(Busy, format!("{MAX_TABS} tabs are open. Close one first.")));
        }
        let made =
            self.client.call(None, "Target.createTarget", json!({ "url": "about:blank" })).await?;
        let tab = made["targetId"].as_str().ok_or_else(gone)?;
        self.shown(|it| it.current == tab).await?;
        self.dialog_left(None).await;
        self.tab = tab.to_owned();
        self.commit().await?;
        // Its blank page is itself a load, which would be mistaken for this one, or abort it.
        self.new_tab_loaded(true).await;
        let browser = self.browser.clone();
        unless_dialog(&browser, self.open(address)).await.unwrap_or(Ok(()))
    }

    async fn shown(&self, wanted: impl FnMut(&TabStrip) -> bool) -> Outcome<()> {
        let mut tabs = self.browser.screen.tabs.subscribe();
        let shown = timeout(SHOWN_WITHIN, async { tabs.wait_for(wanted).await.is_ok() }).await;
        shown.map(drop).map_err(|_| gone())
    }

    /// Waits until this dialog is no longer in view or, without one, until none is.
    async fn dialog_left(&self, id: Option<u32>) {
        let mut dialog = self.browser.screen.dialog.subscribe();
        let left = dialog.wait_for(|open| {
            open.as_ref().is_none_or(|open| id.is_some_and(|id| id != open.dialog.id))
        });
        let _ = timeout(SHOWN_WITHIN, async { left.await.is_ok() }).await;
    }

    pub(super) async fn handle_dialog(&mut self, answer: HandleDialog) -> Outcome<()> {
        let HandleDialog { accept, text, observation } = answer;
        let verb = if accept { "Accept" } else { "Dismiss" };
        self.act.summary = format!("{verb} a dialog");
        self.keep_arguments(&["text"]);
        let open = self.browser.screen.dialog.borrow().clone();
        let open = open.ok_or_else(|| refusal(NotFound, "No dialog is open. Take a snapshot."))?;
        let message = &open.dialog.message;
        let (role, name) = ("dialog".to_owned(), self.brief(message));
        self.act.target = Some(Target { role, name, selector: String::new(), frames: Vec::new() });
        self.act.summary = format!("{verb} {}", named(self.act.target.as_ref()));
        match text.as_ref().filter(|_| deskside_redact::is_credential_name(message)) {
            Some(secret) => self.browser.learn(|known| known.add(secret)),
            None => self.keep_arguments(&[]),
        }
        self.check_page(observation.as_deref()).await?;
        self.check_same_target()?;
        if accept && open.dialog.kind != DialogKind::Alert {
            self.check_armed(&classes::of_text(message))?;
        }
        self.commit().await?;
        // Only a session that saw the dialog open can answer it, and the node's own always has.
        let reply =
            json!({ "accept": accept, "promptText": text.unwrap_or(open.dialog.default_text) });
        let cdp = self.browser.cdp().ok_or_else(gone)?;
        let answered = cdp.call::<Value>(Some(&open.session), "Page.handleJavaScriptDialog", reply);
        answered.await.map_err(|_| refusal(NotFound, "The dialog has closed. Take a snapshot."))?;
        self.dialog_left(Some(open.dialog.id)).await;
        Ok(())
    }
}
