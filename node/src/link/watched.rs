//! A screen that somebody has a session on: it is published, and its news goes to the server.

use deskside_protocol::AgentId;
use deskside_protocol::link::FromNode;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::browser::{Browser, State};
use crate::publish::{Context, Publisher};

pub struct Watched {
    pub publisher: Publisher,
    _reporter: AbortOnDropHandle<()>,
}

impl Watched {
    pub fn start(
        context: &Context,
        agent: AgentId,
        browser: Browser,
        to: mpsc::Sender<FromNode>,
    ) -> Self {
        let publisher = Publisher::start(context, agent, browser.screen.clone(), to.clone());
        let reporter = tokio::spawn(report(agent, browser, to));
        Self { publisher, _reporter: AbortOnDropHandle::new(reporter) }
    }
}

async fn report(
    agent: AgentId,
    Browser { mut state, screen, .. }: Browser,
    to: mpsc::Sender<FromNode>,
) {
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
            Ok(()) = page.changed() => FromNode::Page { agent, page: page.borrow().clone() },
            Ok(()) = dialog.changed() => {
                FromNode::Dialog { agent, dialog: dialog.borrow().clone().map(|open| open.dialog) }
            }
            Ok(what) = restarts.recv() => FromNode::Restarted { agent, what },
            else => return,
        };
        if to.send(news).await.is_err() {
            return;
        }
    }
}
