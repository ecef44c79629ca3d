//! A screen that somebody has a session on: it is published, and its news goes to the server.

use deskside_protocol::AgentId;
use deskside_protocol::input::Dialog;
use deskside_protocol::link::FromNode;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::Link;
use crate::browser::{Browser, State};
use crate::publish::Publisher;

pub struct Watched {
    pub publisher: Publisher,
    /// While somebody is on the screen channel. It keeps the browser awake.
    reporter: Option<AbortOnDropHandle<()>>,
}

impl Link<'_> {
    /// Publishes the connection that both channels use.
    pub(super) fn watch(&mut self, agent: AgentId) -> Result<(), String> {
        // The old publisher must let go of the screen before the new one takes it.
        self.watched.remove(&agent);
        let screen = self.browsers.peek(agent)?.screen;
        let publisher = Publisher::start(self.publishing, agent, screen, self.to_server.clone());
        self.watched.insert(agent, Watched { publisher, reporter: None });
        self.want_screen(agent, !self.screenless.contains(&agent))
    }

    /// The terminal alone needs no browser.
    pub(super) fn want_screen(&mut self, agent: AgentId, is_wanted: bool) -> Result<(), String> {
        if is_wanted {
            self.screenless.remove(&agent);
        } else {
            self.screenless.insert(agent);
        }
        let Some(Watched { reporter, .. }) = self.watched.get_mut(&agent) else { return Ok(()) };
        if !is_wanted {
            *reporter = None;
        } else if reporter.is_none() {
            let reporting = report(agent, self.browsers.of(agent)?, self.to_server.clone());
            *reporter = Some(AbortOnDropHandle::new(tokio::spawn(reporting)));
        }
        Ok(())
    }
}

/// Tells the server if the screen cannot be shown.
pub fn failure(agent: AgentId, outcome: Result<(), String>) -> Option<FromNode> {
    outcome.err().map(|detail| FromNode::ScreenFailed { agent, detail })
}

async fn report(agent: AgentId, browser: Browser, to: mpsc::Sender<FromNode>) {
    let (mut state, screen) = (browser.state.clone(), &browser.screen);
    let (mut page, mut restarts) = (screen.page.subscribe(), screen.restarts.subscribe());
    let mut dialog = screen.dialog.subscribe();
    state.mark_changed();
    loop {
        let news = tokio::select! {
            Ok(()) = state.changed() => match &*state.borrow_and_update() {
                State::Failed(why) => FromNode::ScreenFailed { agent, detail: why.clone() },
                State::Running(_) => {
                    page.mark_changed();
                    dialog.mark_changed();
                    continue;
                }
                State::Starting => continue,
            },
            Ok(()) = page.changed() => {
                browser.typing_rests().await;
                let mut page = page.borrow_and_update().clone();
                browser.hide_title(&mut page.title);
                browser.hide_in_addresses([&mut page.title, &mut page.url]);
                FromNode::Page { agent, page }
            }
            Ok(()) = dialog.changed() => {
                browser.typing_rests().await;
                let mut dialog = dialog.borrow_and_update().clone().map(|open| open.dialog);
                if let Some(Dialog { origin, message, default_text, .. }) = &mut dialog {
                    browser.hide([origin, message, default_text]);
                }
                FromNode::Dialog { agent, dialog }
            }
            Ok(what) = restarts.recv() => FromNode::Restarted { agent, what },
            else => return,
        };
        if to.send(news).await.is_err() {
            return;
        }
    }
}
