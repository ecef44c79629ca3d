//! Looks at the tab, and says what has happened.

use std::path::Path;
use std::time::Duration;

use deskside_protocol::agents::ScreenKind;
use deskside_protocol::input::DialogKind;
use deskside_protocol::tools::browser::{Snapshot, WaitFor};
use deskside_protocol::tools::call::{Answer, Content, ToolCode};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::heard::Download;
use super::pictures::Shot;
use super::snapshot::Observation;
use super::{Outcome, Refusal, Turn, in_view, refusal};

/// A page can be left while it is read.
const READ_TRIES: usize = 5;
const LOOK_EVERY: Duration = Duration::from_millis(150);
const DEFAULT_WAIT_SECONDS: f64 = 10.0;
const MAX_WAIT_SECONDS: f64 = 60.0;

impl Turn<'_> {
    /// Replaces the observation, and so the refs of the one before.
    pub(super) async fn read(&mut self) -> Outcome<&Observation> {
        let (number, mut tries) = (self.state.observations + 1, 1..READ_TRIES);
        self.state.observation = None;
        let seen = loop {
            let tab = in_view(&self.browser).await?;
            match Observation::take(&self.browser, &self.client, &tab, number).await {
                Err(why) if why.code != Some(ToolCode::Timeout) && tries.next().is_some() => {
                    sleep(LOOK_EVERY).await;
                }
                seen => break seen?,
            }
        };
        self.state.observations = number;
        Ok(self.state.observation.insert(seen))
    }

    /// The first part of a new snapshot.
    pub(super) async fn observe(&mut self) -> Outcome<String> {
        let text = self.read().await?.part(1);
        self.state.shot = Some(Shot::take(&self.browser));
        text
    }

    pub(super) async fn snapshot(&mut self, Snapshot { part }: Snapshot) -> Outcome<Answer> {
        let text = match part.filter(|part| *part != 1) {
            Some(part) => self.newest(self.state.observations)?.part(part as usize)?,
            None => self.observe().await?,
        };
        Ok(self.report(Some(Ok(text))))
    }

    pub(super) async fn wait_for(&mut self, wanted: WaitFor) -> Outcome<Answer> {
        let WaitFor { text, text_gone, seconds } = wanted;
        let has_text = text.is_some() || text_gone.is_some();
        let seconds = seconds.or(has_text.then_some(DEFAULT_WAIT_SECONDS));
        let Some(seconds) = seconds.filter(|it| (0.0..=MAX_WAIT_SECONDS).contains(it)) else {
            let detail = format!("Give text, text_gone, or seconds from 0 to {MAX_WAIT_SECONDS}.");
            return Err(refusal(ToolCode::BadArguments, detail));
        };
        let until = Instant::now() + Duration::from_secs_f64(seconds);
        if !has_text {
            tokio::time::sleep_until(until).await;
        }
        loop {
            // In the snapshot and not the page, or waiting would be a way to guess at a secret.
            let seen = self.read().await?;
            let shows = |text: &String| {
                let quoted = json!(Vec::from_iter(text.split_whitespace()).join(" ")).to_string();
                seen.text.contains(text) || seen.text.contains(&quoted[1..quoted.len() - 1])
            };
            if text.as_ref().is_none_or(shows) && !text_gone.as_ref().is_some_and(shows) {
                let text = seen.part(1);
                self.state.shot = Some(Shot::take(&self.browser));
                return Ok(self.report(Some(text)));
            }
            if Instant::now() >= until {
                let detail = format!("That did not happen in {seconds} s. Take a new snapshot.");
                return Err(refusal(ToolCode::Timeout, detail));
            }
            sleep(LOOK_EVERY).await;
        }
    }

    /// With no `observed`, a dialog has come between.
    pub(super) fn report(&mut self, observed: Option<Outcome<String>>) -> Answer {
        let mut lines =
            Vec::from_iter(self.has_acted.then(|| format!("Done: {}.", self.act.summary)));
        if self.has_acted && self.client.heard.borrow().since.has_navigated {
            let seen = self.state.observation.as_ref().filter(|seen| seen.url != self.url);
            lines.extend(seen.map(|seen| format!("Navigated to {}", seen.place.url)));
        }
        lines.append(&mut self.news);
        let tabs = self.browser.screen.tabs.borrow().tabs.clone();
        let is_new = tabs.iter().any(|tab| self.tabs.iter().all(|old| old.id != tab.id));
        if is_new {
            lines.push("A new tab opened.".into());
        }
        if is_new || tabs.len() != self.tabs.len() {
            lines.push(self.tab_list());
        }
        lines.extend(self.downloads());
        match &observed {
            Some(Ok(_)) => {}
            Some(Err(_)) => lines.push("The page could not be read. Take a new snapshot.".into()),
            None => lines.push(self.dialog()),
        }
        lines.iter_mut().for_each(|line| self.hide(line));
        lines.extend(observed.and_then(Result::ok));
        Answer::text(lines.join("\n"))
    }

    fn downloads(&self) -> Vec<String> {
        let mut lines = Vec::new();
        self.client.heard.send_modify(|heard| {
            lines.extend(heard.downloaded.drain(..).map(|download| match download {
                Download::Saved { .. } if *self.browser.kind.borrow() == ScreenKind::OwnBrowser => {
                    "Downloaded to the browser owner's downloads folder, not your file root.".into()
                }
                Download::Saved { path } => {
                    let root = self.browser.files.canonicalize().unwrap_or_default();
                    let path = Path::new(&path);
                    let path = path.strip_prefix(root).unwrap_or(path);
                    format!("Downloaded to your file root: {}", path.display())
                }
                Download::Failed { name } => format!("The download of {name:?} failed."),
            }));
            lines.extend(heard.downloading.values().map(|name| {
                format!("Still downloading {name:?}. A later result will say where it is.")
            }));
        });
        lines
    }

    pub(super) fn tab_list(&self) -> String {
        let strip = self.browser.screen.tabs.borrow().clone();
        let lines = strip.tabs.iter().enumerate().map(|(index, tab)| {
            let current = if tab.id == strip.current { " [current]" } else { "" };
            format!("\n {index}: {:?}{current}", deskside_redact::url(&tab.title))
        });
        format!("Tabs:{}", String::from_iter(lines))
    }

    fn dialog(&self) -> String {
        let Some(open) = self.browser.screen.dialog.borrow().clone() else {
            return "A dialog came and went. Take a new snapshot.".into();
        };
        let kind = match open.dialog.kind {
            DialogKind::Alert => "An alert",
            DialogKind::Confirm => "A confirm",
            DialogKind::Prompt => "A prompt",
            DialogKind::BeforeUnload => "A leave-this-page",
        };
        let message = json!(open.dialog.message);
        format!("{kind} dialog is open: {message}. Answer it with browser_handle_dialog.")
    }

    pub(super) fn dialog_open(&self) -> Refusal {
        refusal(ToolCode::DialogOpen, self.dialog())
    }

    /// For all that a result says beside the snapshot, which has hidden its own secrets.
    pub(super) fn hide(&self, text: &mut String) {
        self.browser.hide([&mut *text]);
        let seen = self.state.observation.as_ref();
        if let Some(hidden) = seen.and_then(|seen| seen.credentials.hide(text)) {
            *text = hidden;
        }
    }

    pub(super) fn hide_in(&self, mut refusal: Refusal) -> Answer {
        for content in &mut refusal.content {
            if let Content::Text { text } = content {
                self.hide(text);
            }
        }
        *refusal
    }
}
