//! Carries out one checked input.

use deskside_protocol::input::{Answer, Input};
use futures_util::future::join_all;
use serde_json::json;

use super::check::Refusal;
use super::{Command, Drive};
use crate::control::recorder::{Act, Note};

/// Commands that a tab may leave unanswered before more of each kind are dropped.
const MAX_UNANSWERED_MOTION: usize = 256;
const MAX_UNANSWERED: usize = 2048;
/// Work beside the loop, past which the toolbar and answers are dropped too.
const MAX_PENDING: usize = 4096;

impl Drive {
    pub(super) async fn apply(&mut self, input: Input, id: Option<u32>) {
        if self.pending.len() >= MAX_PENDING && !self.hands.would_lift(&input) {
            return self.refuse(Refusal::Busy);
        }
        if self.frames.page(&self.tab).is_none() {
            self.catch_up().await;
        }
        match input {
            Input::Navigate { url } => self.navigate(&url, id).await,
            Input::Back => self.go(-1, id),
            Input::Forward => self.go(1, id),
            Input::Reload => {
                self.load(("Page.reload", json!({})), id);
                self.note(Act::Go(None));
            }
            Input::NewTab => self.new_tab(id),
            Input::SelectTab { id: tab } => self.select_tab(tab, id),
            Input::CloseTab { id: tab } => self.close_tab(&tab, id),
            Input::Answer { id: question, answer } => self.answer(question, answer, id).await,
            Input::Text { ref text, secret: true } => {
                self.keep_secret(text.trim()).await;
                self.witness.notes.send(Note::Pasting(text.clone()));
                self.secret = Some(text.trim().to_owned()).filter(|text| !text.is_empty());
                self.act(&input, id);
            }
            _ => self.act(&input, id),
        }
    }

    /// Sends the pointer, a key or text to the tab in view.
    pub(super) fn act(&mut self, input: &Input, id: Option<u32>) {
        if !self.hands.would_lift(input)
            && let Err(why) = self.has_room_for(input)
        {
            return self.refuse(why);
        }
        if let (Input::Key { .. } | Input::Text { .. }, Some(page)) =
            (input, self.frames.page_mut(&self.tab))
        {
            (self.has_typed, page.is_typed_in) = (true, true);
        }
        self.note_input(input);
        let commands = self.hands.apply(input, *self.screen.viewport.borrow());
        self.send_to_tab(commands, id);
    }

    /// The commands count as the tab's unanswered input until their replies come.
    pub(super) fn send_to_tab(&mut self, commands: Vec<Command>, id: Option<u32>) {
        let mut replies = Vec::new();
        if let Some(page) = self.frames.page(&self.tab) {
            for command in commands {
                let (reply, ticket) = (self.send(Some(&page.session), command), page.ticket());
                replies.push(async move {
                    let _ticket = ticket;
                    reply.await
                });
            }
        }
        if replies.is_empty() {
            return self.shown.done(id)();
        }
        self.track(id, async { join_all(replies).await.into_iter().all(|is_done| is_done) });
    }

    fn has_room_for(&self, input: &Input) -> Result<(), Refusal> {
        let limit = match input {
            Input::Move { .. } | Input::Wheel { .. } => MAX_UNANSWERED_MOTION,
            _ => MAX_UNANSWERED,
        };
        match self.frames.page(&self.tab) {
            _ if self.awaits_answer() => Err(Refusal::Dialog),
            Some(page) if page.unanswered() < limit => Ok(()),
            _ => Err(Refusal::Busy),
        }
    }

    /// Whether the tab has a dialog open. One that was answered has closed, for what is sent next.
    pub(super) fn awaits_answer(&self) -> bool {
        let open = self.screen.dialog.borrow();
        open.as_ref().is_some_and(|open| self.answered_dialog != Some(open.dialog.id))
    }

    async fn answer(&mut self, question: u32, mut answer: Answer, id: Option<u32>) {
        if let Answer::SignIn { password, .. } = &answer {
            self.keep_secret(password).await;
        }
        if let Answer::Files { paths } = &mut answer {
            self.unhide(paths);
        }
        let dialog = self.screen.dialog.borrow().clone().filter(|open| open.dialog.id == question);
        let commands = match dialog {
            // A second answer could land on the page's next dialog.
            Some(_) if self.answered_dialog == Some(question) => Vec::new(),
            Some(open) => {
                self.answered_dialog = Some(question);
                self.note_dialog(&open.dialog, &answer);
                let params = match answer {
                    Answer::Accept { text } => {
                        let text = text.unwrap_or(open.dialog.default_text);
                        json!({ "accept": true, "promptText": text })
                    }
                    _ => json!({ "accept": false }),
                };
                vec![(open.session, ("Page.handleJavaScriptDialog", params))]
            }
            None => match self.prompts.answer(question, &answer, &self.root) {
                Ok(commands) if commands.is_empty() => commands,
                Ok(commands) => {
                    self.note_answer(&answer);
                    commands
                }
                Err(why) => {
                    // The page has taken its prompt away, but the question still stands.
                    self.shown.forget();
                    return self.refuse(why);
                }
            },
        };
        let send = |(session, command): (String, _)| self.send(Some(&session), command);
        let replies = join_all(commands.into_iter().map(send).collect::<Vec<_>>());
        // An answer that came too late is done with, too.
        self.track(id, async {
            replies.await;
            true
        });
    }
}
