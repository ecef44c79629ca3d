//! What the browser, and the script in each document, tell the seat.

use deskside_protocol::input::{Choice, Hint, PromptKind, Rect};
use deskside_redact::Field;
use futures_util::FutureExt;
use serde::Deserialize;
use serde_json::{Value, json};

use super::frames::{Scripted, WORLD};
use super::prompts::{Asker, Open};
use super::witness::Seen;
use super::{Drive, Outcome, files, shown};
use crate::cdp::{Event, PAGE_WAITS};
use crate::control::recorder::Note;

const MAX_REALM_CHARS: usize = 256;

/// From `scripts/isolated.js`. It has no `Debug`, since it may hold a password.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
enum Report {
    Cursor {
        shape: String,
    },
    /// `found` is set for a value that was there before the script.
    Field {
        id: u32,
        input: String,
        autocomplete: String,
        names: Vec<String>,
        value: String,
        found: bool,
    },
    List {
        place: Place,
        choices: Vec<Choice>,
        selected: Option<u32>,
        suggestions: bool,
    },
    Picker {
        place: Place,
        input: String,
        value: String,
        min: String,
        max: String,
        step: String,
    },
    /// `url` is the document's, unless it is in a frame.
    Step {
        url: Option<String>,
        #[serde(flatten)]
        seen: Seen,
    },
    Closed,
    Passkey,
}

/// Where a control is, in CSS pixels. A frame knows only where it is from the pointer.
#[derive(Deserialize)]
#[serde(tag = "from", rename_all = "kebab-case")]
enum Place {
    Viewport { rect: Rect },
    Pointer { rect: Rect },
    Unknown,
}

impl Drive {
    pub(super) async fn on_event(&mut self, event: &Event) {
        let session = event.session.as_deref().unwrap_or_default();
        let tab = match self.frames.with_session(session) {
            Some(target) => target.tab.clone(),
            None if session == self.seat.session => String::new(),
            // From a target that has been left.
            None => return,
        };
        // The page's console is of no interest, and may be large.
        if matches!(&*event.method, "Runtime.consoleAPICalled" | "Runtime.exceptionThrown") {
            return;
        }
        let params: Value = event.params().unwrap_or_default();
        let text = |pointer| params.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        match &*event.method {
            "Target.attachedToTarget" if !self.is_finishing => {
                let target = text("/targetInfo/targetId");
                self.frames.attached(session, text("/sessionId"), target);
                self.ask_history(target);
            }
            "Target.detachedFromTarget" => {
                let gone = self.frames.detached(text("/sessionId"));
                self.prompts.cancel(|open| gone.contains(&open.session));
            }
            PAGE_WAITS => self.cdp.let_page_ask(session).await,
            "Runtime.bindingCalled" => {
                if let (Some(context), Ok(report)) =
                    (params["executionContextId"].as_i64(), serde_json::from_str(text("/payload")))
                {
                    self.on_report(session, tab, context, report).await;
                }
            }
            "Fetch.requestPaused" => {
                let request = json!({ "requestId": params["requestId"] });
                self.cdp.tell(Some(session), "Fetch.continueRequest", request);
            }
            "Fetch.authRequired" => {
                let (request, frame) = (text("/requestId").to_owned(), text("/frameId").to_owned());
                // A tab's id is that of its main frame.
                let known = [&tab, &frame].into_iter().find(|tab| self.frames.page(tab).is_some());
                let tab = known.unwrap_or(&self.tab).clone();
                let kind = PromptKind::SignIn {
                    origin: text("/authChallenge/origin").to_owned(),
                    realm: text("/authChallenge/realm").chars().take(MAX_REALM_CHARS).collect(),
                };
                self.prompt(session, tab, Asker::Request { request, frame }, None, kind);
            }
            "Page.fileChooserOpened" => {
                let Some(node) = params["backendNodeId"].as_i64() else { return };
                let asker = Asker::FileInput { node, frame: text("/frameId").to_owned() };
                let (id, session) = (self.screen.next_question(), session.to_owned());
                let (root, multiple) = (self.root.clone(), params["mode"] == "selectMultiple");
                let listing = tokio::task::spawn_blocking(move || {
                    Box::new(Open::new(id, session, tab, asker, None, files::list(&root, multiple)))
                });
                self.pending.push(
                    listing.map(|open| open.map_or(Outcome::Nothing, Outcome::Files)).boxed(),
                );
            }
            method => self.on_document_event(session, &tab, method, &params),
        }
    }

    /// Follows documents as they come, load and go.
    fn on_document_event(&mut self, session: &str, tab: &str, method: &str, params: &Value) {
        let Some(target) = self.frames.with_session(session) else { return };
        let is_main_frame = params["frameId"] == tab || params["frame"]["id"] == tab;
        match method {
            "Runtime.executionContextCreated" if params["context"]["name"] == WORLD => {
                let frame = params["context"]["auxData"]["frameId"].as_str().unwrap_or_default();
                let script = Scripted { frame: frame.into(), ..Scripted::default() };
                target.documents.extend(params["context"]["id"].as_i64().map(|id| (id, script)));
            }
            "Runtime.executionContextDestroyed" => {
                let Some(context) = params["executionContextId"].as_i64() else { return };
                target.documents.remove(&context);
                self.prompts.cancel(|open| open.is_from_script(session, context));
            }
            "Runtime.executionContextsCleared" => {
                target.documents.clear();
                self.prompts.cancel(|open| open.session == session && !open.is_sign_in());
            }
            "Page.frameStartedLoading" if is_main_frame => target.loading = true,
            "Page.frameStoppedLoading" if is_main_frame => {
                target.loading = false;
                self.ask_history(tab);
            }
            "Page.frameNavigated" => {
                self.note_document(tab, &params["frame"]);
                self.prompts
                    .cancel(|open| open.frame().is_some_and(|id| params["frame"]["id"] == id));
                self.ask_history(tab);
            }
            "Page.navigatedWithinDocument" => self.ask_history(tab),
            "Page.javascriptDialogOpening" => target.is_closing = false,
            _ => {}
        }
    }

    async fn on_report(&mut self, session: &str, tab: String, context: i64, report: Report) {
        self.locate_frame(session, context);
        let (place, kind) = match report {
            Report::Step { url, seen } => return self.note_seen(session, context, url, seen),
            Report::Field { id, input, autocomplete, names, value, found } => {
                // Until the person types, what a field holds is the agent's own.
                let is_theirs = self.has_typed || !found;
                let field =
                    Field { input_type: &input, autocomplete: &autocomplete, names: &names };
                // A long message is worth more than the one secret in it, which is hidden anyway.
                let is_pasted = |secret: &str| match &*input {
                    "textarea" => value.trim() == secret,
                    _ => value.contains(secret),
                };
                let is_credential =
                    field.is_credential() || self.secret.as_deref().is_some_and(is_pasted);
                let target = self.frames.with_session(session).filter(|_| is_theirs);
                if target.is_some_and(|target| target.judge(context, id, is_credential)) {
                    if self.is_finishing {
                        // The recorder may have gone.
                        self.browser.learn(|known| known.add_partial(&value));
                    } else {
                        self.witness.notes.send(Note::Secret(value.clone()));
                    }
                    self.cdp.keep_partial_secret(value).await;
                }
                return;
            }
            Report::Closed => {
                return self.prompts.cancel(|open| open.is_from_script(session, context));
            }
            _ if tab != self.tab => return,
            Report::Cursor { shape } => return self.shown.cursor = shown::cursor(&shape),
            Report::Passkey => return self.shown.hint(Hint::Passkey),
            Report::List { place, choices, selected, suggestions } => {
                (place, PromptKind::List { choices, selected, suggestions })
            }
            Report::Picker { place, input, value, min, max, step } => {
                (place, PromptKind::Picker { input, value, min, max, step })
            }
        };
        let (left, top) = self.hands.pressed_at;
        let rect = match place {
            Place::Viewport { rect } => Some(rect),
            Place::Pointer { rect } => Some(Rect { x: rect.x + left, y: rect.y + top, ..rect }),
            Place::Unknown => None,
        };
        let anchor = rect.map(|rect| self.screen.viewport.borrow().fractions(rect));
        self.prompt(session, tab, Asker::Script { context }, anchor, kind);
    }

    fn prompt(
        &mut self,
        session: &str,
        tab: String,
        by: Asker,
        at: Option<Rect>,
        kind: PromptKind,
    ) {
        self.prompts.open(Open::new(
            self.screen.next_question(),
            session.to_owned(),
            tab,
            by,
            at,
            kind,
        ));
    }
}
