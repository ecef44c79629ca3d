//! Tells the recorder what the person did, once it is done. Nothing here waits.

use deskside_protocol::input::{Answer, Button, Dialog, DialogKind, Input};
use deskside_redact::{Field, is_credential_name};
use futures_util::FutureExt;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use super::owners::{self, Script};
use super::{Drive, Outcome, REPLY_WITHIN};
use crate::control::recorder::{Act, Control, Note, Notes, Typed};
use crate::screen::TabStrip;

/// From `scripts/steps.js`. It has no `Debug`, since it may hold a password.
#[derive(Deserialize)]
#[serde(tag = "act", rename_all = "kebab-case")]
pub enum Seen {
    Click {
        control: Control,
        value: Option<String>,
    },
    Press {
        control: Option<Control>,
        value: String,
    },
    Scroll {
        control: Option<Control>,
        value: String,
    },
    Select {
        control: Control,
        value: String,
    },
    Attach {
        control: Control,
    },
    Tab,
    Type {
        #[serde(flatten)]
        typed: Typed,
        input: String,
        autocomplete: String,
        names: Vec<String>,
    },
}

pub struct Witness {
    pub notes: Notes,
    pub tabs: watch::Receiver<TabStrip>,
    /// The tab in view and its address, as last noted.
    place: (String, String),
    title: String,
    /// When input that can make a step was last sent. No report counts without it.
    acted_at: Option<Instant>,
}

impl Witness {
    pub fn new(notes: Notes, mut tabs: watch::Receiver<TabStrip>) -> Self {
        tabs.mark_changed();
        Self { notes, tabs, place: Default::default(), title: String::new(), acted_at: None }
    }
}

impl Drive {
    pub(super) fn note(&mut self, act: Act) {
        let at = *self.witness.acted_at.insert(Instant::now());
        self.witness.notes.send(Note::Act { at, tab: self.tab.clone(), url: None, act });
    }

    /// For input that goes to the page, which reports what came of it.
    pub(super) fn note_input(&mut self, input: &Input) {
        match input {
            Input::Move { .. } | Input::LetGo => return,
            Input::Button { button: Button::Back | Button::Forward, down: false, .. } => {
                self.note(Act::Go(None));
            }
            Input::Key { down: false, .. } | Input::Button { down: false, .. } => return,
            Input::Key { key, .. } if key == "Enter" || key == "Tab" => {}
            Input::Key { .. } | Input::Text { .. } => self.browser.note_typing(),
            _ => {}
        }
        self.witness.acted_at = Some(Instant::now());
    }

    /// Hides a whole secret from the agent, and from all that the node sends.
    pub(super) async fn keep_secret(&mut self, secret: &str) {
        self.browser.learn(|known| known.add(secret));
        self.cdp.keep_secret(secret.to_owned()).await;
    }

    pub(super) async fn note_tabs(&mut self) {
        // The click that led here comes first.
        self.catch_up().await;
        let TabStrip { tabs, current, url, .. } = self.witness.tabs.borrow_and_update().clone();
        // A tab that is between two documents has no address.
        let shown = tabs.into_iter().find(|tab| tab.id == current && !url.is_empty());
        let Some(shown) = shown else { return };
        // A page that has yet to load has its own address, and the last one's title.
        let is_stale = self.witness.place.0 == current && self.witness.title == shown.title;
        let place = (current, url);
        if self.witness.place != place {
            let (tab, url) = place.clone();
            self.witness.notes.send(Note::Arrived { tab, url, is_new_document: false });
            self.witness.place = place;
        }
        if !is_stale {
            self.witness.title.clone_from(&shown.title);
            self.witness.notes.send(Note::Titled(shown.title));
        }
    }

    /// A form can lead to a new document at the same address.
    pub(super) fn note_document(&self, tab: &str, frame: &Value) {
        let text = |name| frame[name].as_str();
        if tab == self.tab && frame["id"] == tab {
            let url = text("unreachableUrl").or(text("url")).unwrap_or_default();
            let url = [url, text("urlFragment").unwrap_or_default()].concat();
            self.witness.notes.send(Note::Arrived { tab: tab.into(), url, is_new_document: true });
        }
    }

    pub(super) fn note_dialog(&mut self, dialog: &Dialog, answer: &Answer) {
        let control = Control::question(&dialog.message);
        if let (DialogKind::Prompt, Answer::Accept { text: Some(text) }) = (dialog.kind, answer) {
            let is_credential = is_credential_name(&dialog.message);
            if is_credential {
                self.browser.learn(|known| known.add(text));
            }
            self.note(Act::Type(Typed::whole(control.clone(), text, is_credential)));
        }
        let button = if matches!(answer, Answer::Accept { .. }) { "OK" } else { "Cancel" };
        self.note(Act::Click(control, Some(button.into())));
    }

    /// The script reports the answers that it is given itself.
    pub(super) fn note_answer(&mut self, answer: &Answer) {
        match answer {
            Answer::Files { paths } => {
                let names = paths.iter().filter_map(|path| path.rsplit(['/', '\\']).next());
                self.note(Act::Upload(names.collect::<Vec<_>>().join(", ")));
            }
            Answer::SignIn { username, password } => {
                self.note(Act::Type(Typed::whole(Control::question("User name"), username, false)));
                self.note(Act::Type(Typed::whole(Control::question("Password"), password, true)));
                self.note(Act::Click(Control::question("Sign in"), Some("OK".into())));
            }
            _ => self.witness.acted_at = Some(Instant::now()),
        }
    }

    pub(super) fn note_seen(
        &mut self,
        session: &str,
        context: i64,
        url: Option<String>,
        seen: Seen,
    ) {
        let Some(at) = self.witness.acted_at.filter(|at| at.elapsed() < REPLY_WITHIN) else {
            return;
        };
        let Some(target) = self.frames.with_session(session) else { return };
        let Some(script) = target.documents.get(&context) else { return };
        let placed = |control| Control { document: script.document.clone(), ..control };
        let act = match seen {
            Seen::Click { control, value } => Act::Click(placed(control), value),
            Seen::Press { control, value } => Act::Press(control.map(placed), value),
            Seen::Scroll { control, value } => Act::Scroll(control.map(placed), value),
            Seen::Select { control, value } => Act::Select(placed(control), value),
            Seen::Attach { control } => Act::Attach(placed(control)),
            Seen::Tab => Act::Tab,
            Seen::Type { typed, input, autocomplete, mut names } => {
                names.push(typed.control.name.clone());
                let field =
                    Field { input_type: &input, autocomplete: &autocomplete, names: &names };
                let is_credential = field.is_credential();
                Act::Type(Typed { control: placed(typed.control), is_credential, ..typed })
            }
        };
        self.witness.notes.send(Note::Act { at, tab: target.tab.clone(), url, act });
    }

    /// Done at a frame's first report, such as of the cursor, since a click may remove the frame.
    pub(super) fn locate_frame(&mut self, session: &str, context: i64) {
        let Some(target) = self.frames.with_session(session) else { return };
        let Some(script) = target.documents.get_mut(&context) else { return };
        if std::mem::replace(&mut script.is_located, true) {
            return;
        }
        let (tab, frame) = (target.tab.clone(), script.frame.clone());
        let document = script.document.clone();
        if frame == tab {
            return document.set_frames(Vec::new());
        }
        let targets = self.frames.targets.iter().filter(|target| target.tab == tab);
        let scripts = targets.flat_map(|target| {
            target.documents.iter().map(|(context, script)| Script {
                frame: script.frame.clone(),
                session: target.session.clone(),
                context: *context,
            })
        });
        let finding = owners::around(self.cdp.clone(), scripts.collect(), frame);
        let found = timeout(REPLY_WITHIN, finding).map(move |frames| {
            if let Ok(Some(frames)) = frames {
                document.set_frames(frames);
            }
            Outcome::Nothing
        });
        self.pending.push(found.boxed());
    }
}
