//! Keeps the controller's cursor, toolbar and prompt up to date, each in a message that fits.

use std::time::Duration;

use deskside_protocol::channel::ToViewer;
use deskside_protocol::input::{Hint, Prompt, PromptKind, Toolbar};
use deskside_protocol::limits::MAX_CHANNEL_MESSAGE_BYTES;
use deskside_redact::HIDDEN;
use serde::Serialize;
use tokio::time::Instant;

use super::Drive;
use crate::browser::Browser;
use crate::control::Reply;

/// What a message's list may take. The rest is for its envelope and its other fields.
const LIST_BYTES: usize = MAX_CHANNEL_MESSAGE_BYTES - 1024;
/// A page can change its title or address without end. Also the wait after a full queue.
const REST: Duration = Duration::from_millis(50);

pub const DEFAULT_CURSOR: &str = "default";
const CURSORS: &str = "none context-menu help pointer progress wait cell crosshair text \
    vertical-text alias copy move no-drop not-allowed grab grabbing all-scroll col-resize \
    row-resize n-resize e-resize s-resize w-resize ne-resize nw-resize se-resize sw-resize \
    ew-resize ns-resize nesw-resize nwse-resize zoom-in zoom-out";

/// Only a keyword passes: a cursor's image would have the viewer fetch what the page names.
pub fn cursor(shape: &str) -> &'static str {
    CURSORS.split(' ').find(|known| *known == shape).unwrap_or(DEFAULT_CURSOR)
}

pub struct Shown {
    pub cursor: &'static str,
    reply: Option<Reply>,
    sent: Sent,
}

/// What the controller has. `None` is nothing yet.
#[derive(Default)]
struct Sent {
    cursor: Option<&'static str>,
    prompt: Option<Option<u32>>,
    toolbar: Option<(Toolbar, Instant)>,
}

impl Default for Shown {
    fn default() -> Self {
        Self { cursor: DEFAULT_CURSOR, reply: None, sent: Sent::default() }
    }
}

impl Shown {
    pub fn reply_to(&mut self, reply: Reply) {
        let is_same =
            |old: &Reply| old.viewer == reply.viewer && old.channel.same_channel(&reply.channel);
        if !self.reply.as_ref().is_some_and(is_same) {
            self.reply = Some(reply);
            self.forget();
        }
    }

    /// Has everything sent again.
    pub fn forget(&mut self) {
        self.sent = Sent::default();
    }

    pub fn hint(&self, hint: Hint) {
        if let Some(reply) = &self.reply {
            reply.send(ToViewer::Hint { hint });
        }
    }

    /// What to call once the input with this `id` has been handled.
    pub fn done(&self, id: Option<u32>) -> impl FnOnce() + use<> {
        let asked = id.and_then(|id| Some((id, self.reply.clone()?)));
        move || {
            if let Some((id, reply)) = asked {
                reply.send(ToViewer::Done { id });
            }
        }
    }

    /// Sends what has changed. If something has to wait, says until when.
    fn update(
        &mut self,
        toolbar: Toolbar,
        prompt: Option<&Prompt>,
        browser: &Browser,
    ) -> Option<Instant> {
        let reply = self.reply.as_ref().filter(|reply| !reply.channel.is_closed())?;
        let (now, sent, id) = (Instant::now(), &mut self.sent, prompt.map(|prompt| prompt.id));
        if sent.cursor != Some(self.cursor) {
            sent.cursor =
                reply.send(ToViewer::Cursor { shape: self.cursor.into() }).then_some(self.cursor);
        }
        if sent.prompt != Some(id) {
            let prompt = prompt.map(|prompt| hidden_prompt(prompt.clone(), browser));
            sent.prompt = reply.send(ToViewer::Prompt { prompt }).then_some(id);
        }
        let held = browser.held_until();
        match &sent.toolbar {
            Some((same, _)) if *same == toolbar => {}
            _ if held.is_some() => return held,
            Some((_, at)) if now < *at + REST => return Some(*at + REST),
            _ => {
                let mut hidden = toolbar.clone();
                hidden.tabs.iter_mut().for_each(|tab| browser.hide_title(&mut tab.title));
                let titles = hidden.tabs.iter_mut().map(|tab| &mut tab.title);
                browser.hide_in_addresses(titles.chain([&mut hidden.url]));
                let is_sent = reply.send(ToViewer::Toolbar { toolbar: fit_toolbar(hidden) });
                sent.toolbar = is_sent.then_some((toolbar, now));
            }
        }
        (sent.cursor.is_none() || sent.prompt.is_none() || sent.toolbar.is_none())
            .then_some(now + REST)
    }
}

impl Drive {
    pub(super) fn show(&mut self) -> Option<Instant> {
        let toolbar = self.toolbar();
        self.shown.update(toolbar, self.prompts.on_show(&self.tab), &self.browser)
    }

    /// Gives back their real names to files that were listed with a secret hidden.
    pub(super) fn unhide(&self, paths: &mut [String]) {
        let kind = self.prompts.on_show(&self.tab).map(|prompt| &prompt.kind);
        let Some(PromptKind::Files { files, .. }) = kind else { return };
        let known = self.browser.secrets.borrow();
        for path in paths.iter_mut().filter(|path| path.contains(HIDDEN)) {
            if let Some(file) = files.iter().find(|it| known.hide(&it.path).as_ref() == Some(path))
            {
                path.clone_from(&file.path);
            }
        }
    }
}

fn hidden_prompt(mut prompt: Prompt, browser: &Browser) -> Prompt {
    match &mut prompt.kind {
        PromptKind::List { choices, .. } => {
            browser
                .hide(choices.iter_mut().flat_map(|it| it.group.iter_mut().chain([&mut it.label])));
        }
        PromptKind::Picker { value, min, max, step, .. } => browser.hide([value, min, max, step]),
        PromptKind::Files { files, .. } => browser.hide(files.iter_mut().map(|it| &mut it.path)),
        PromptKind::SignIn { origin, realm } => browser.hide([origin, realm]),
    }
    fit_prompt(&mut prompt.kind);
    prompt
}

fn bytes(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).expect("wire types serialise").len()
}

/// How many of the first `items` fit in `room` bytes.
fn fitting<T: Serialize>(items: &[T], room: usize) -> usize {
    let mut used = 0;
    let fits = |item: &&T| {
        used += bytes(item) + 1;
        used <= room
    };
    items.iter().take_while(fits).count()
}

pub fn fit_prompt(kind: &mut PromptKind) {
    match kind {
        PromptKind::List { choices, selected, .. } => {
            choices.truncate(fitting(choices, LIST_BYTES));
            selected.take_if(|index| *index as usize >= choices.len());
        }
        PromptKind::Files { files, more, .. } => {
            let count = fitting(files, LIST_BYTES);
            *more |= count < files.len();
            files.truncate(count);
        }
        // Their texts are cut where they are read.
        PromptKind::Picker { .. } | PromptKind::SignIn { .. } => {}
    }
}

/// Leaves out the newest tabs, but never the one in view.
fn fit_toolbar(mut toolbar: Toolbar) -> Toolbar {
    let current = toolbar.tabs.iter().find(|tab| tab.id == toolbar.current).cloned();
    let room = LIST_BYTES.saturating_sub(bytes(&toolbar.url) + bytes(&current));
    toolbar.tabs.truncate(fitting(&toolbar.tabs, room));
    let left_out = current.filter(|current| !toolbar.tabs.contains(current));
    toolbar.tabs.extend(left_out);
    toolbar
}

#[cfg(test)]
mod tests {
    use deskside_protocol::ViewerId;
    use deskside_protocol::channel::FromPublisher;
    use deskside_protocol::input::{Choice, Rect, Tab};

    use super::*;

    fn fits(message: ToViewer) -> bool {
        let sent = FromPublisher::Viewer { viewer: ViewerId::generate(), message };
        bytes(&sent) <= MAX_CHANNEL_MESSAGE_BYTES
    }

    #[test]
    fn every_country_fits_and_an_endless_list_is_cut() {
        for (count, is_whole) in [(250, true), (5000, false)] {
            let label = "South Georgia and the South Sandwich Islands".into();
            let choices =
                vec![Choice { label, group: Some("Americas".into()), disabled: false }; count];
            let whole = PromptKind::List { choices, selected: Some(249), suggestions: false };
            let mut kind = whole.clone();
            fit_prompt(&mut kind);
            assert_eq!(kind == whole, is_whole);
            let anchor =
                Some(Rect { x: 0.1 / 3.0, y: 0.1 / 3.0, width: 0.1 / 3.0, height: 0.1 / 3.0 });
            assert!(fits(ToViewer::Prompt { prompt: Some(Prompt { id: u32::MAX, anchor, kind }) }));
        }
    }

    #[test]
    fn too_many_tabs_still_fit_with_the_one_in_view() {
        let tabs = (0..500).map(|n| Tab { id: n.to_string(), title: "語".repeat(256) }).collect();
        let (current, url) = ("499".into(), "\"".repeat(2048));
        let toolbar = fit_toolbar(Toolbar { tabs, current, url, ..Toolbar::default() });
        assert_eq!(toolbar.tabs.last().unwrap().id, "499");
        assert!(fits(ToViewer::Toolbar { toolbar }));
    }

    #[test]
    fn only_a_cursor_keyword_passes() {
        assert_eq!(cursor("col-resize"), "col-resize");
        assert_eq!(cursor("url(https://site.test/a.png), pointer"), "default");
    }
}
