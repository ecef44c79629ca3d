//! The lists, pickers, file choosers and sign-ins that wait for the controller's answer.

use std::path::Path;

use deskside_protocol::input::{Answer, Prompt, PromptKind, Rect};
use serde_json::{Value, json};

use super::check::Refusal;
use super::frames::call_script;
use super::{Command, shown};
use crate::cdp::{Cdp, FileRoot};

/// Past this the oldest is cancelled. Only sign-ins pile up, one for each request.
const MAX_OPEN: usize = 32;

pub enum Asker {
    Script { context: i64 },
    FileInput { node: i64, frame: String },
    Request { request: String, frame: String },
}

pub struct Open {
    prompt: Prompt,
    pub session: String,
    pub tab: String,
    asker: Asker,
}

impl Open {
    pub fn new(
        id: u32,
        session: String,
        tab: String,
        asker: Asker,
        anchor: Option<Rect>,
        mut kind: PromptKind,
    ) -> Self {
        shown::fit_prompt(&mut kind);
        Self { prompt: Prompt { id, anchor, kind }, session, tab, asker }
    }

    pub fn is_sign_in(&self) -> bool {
        matches!(self.asker, Asker::Request { .. })
    }

    pub fn is_from_script(&self, session: &str, id: i64) -> bool {
        self.session == session && matches!(self.asker, Asker::Script { context } if context == id)
    }

    pub fn frame(&self) -> Option<&str> {
        match &self.asker {
            Asker::FileInput { frame, .. } | Asker::Request { frame, .. } => Some(frame),
            Asker::Script { .. } => None,
        }
    }

    /// What lets the page go on with no answer, if it is waiting for one.
    fn cancellation(&self) -> Option<Command> {
        let Asker::Request { request, .. } = &self.asker else { return None };
        Some(sign_in(request, json!({ "response": "CancelAuth" })))
    }

    fn command(&self, answer: &Answer, root: &FileRoot) -> Result<Option<Command>, Refusal> {
        let command = match (&self.asker, &self.prompt.kind, answer) {
            (Asker::Script { context }, _, Answer::Cancel) => {
                call_script(*context, "answer", &Value::Null)
            }
            (.., Answer::Cancel) => return Ok(self.cancellation()),
            (
                Asker::Script { context },
                PromptKind::List { choices, .. },
                Answer::Choose { index },
            ) if choices.get(*index as usize).is_some_and(|choice| !choice.disabled) => {
                call_script(*context, "answer", &json!(index))
            }
            (Asker::Script { context }, PromptKind::Picker { .. }, Answer::Accept { text }) => {
                call_script(*context, "answer", &json!(text.as_deref().unwrap_or_default()))
            }
            (
                Asker::FileInput { node, .. },
                PromptKind::Files { files, multiple, .. },
                Answer::Files { paths },
            ) if paths.len() == 1 || (*multiple && (1..=files.len()).contains(&paths.len())) => {
                // The file may have become a link since it was listed.
                let real = |path: &String| {
                    let is_listed = files.iter().any(|file| file.path == *path);
                    let real =
                        root.resolve(Path::new(path)).filter(|real| is_listed && real.is_file());
                    real?.into_os_string().into_string().ok()
                };
                let files =
                    paths.iter().map(real).collect::<Option<Vec<_>>>().ok_or(Refusal::Answer)?;
                ("DOM.setFileInputFiles", json!({ "backendNodeId": node, "files": files }))
            }
            (Asker::Request { request, .. }, _, Answer::SignIn { username, password }) => sign_in(
                request,
                json!({ "response": "ProvideCredentials", "username": username, "password": password }),
            ),
            _ => return Err(Refusal::Answer),
        };
        Ok(Some(command))
    }
}

fn sign_in(request: &str, response: Value) -> Command {
    ("Fetch.continueWithAuth", json!({ "requestId": request, "authChallengeResponse": response }))
}

pub struct Prompts {
    cdp: Cdp,
    /// Oldest first.
    open: Vec<Open>,
}

impl Prompts {
    pub fn new(cdp: Cdp) -> Self {
        Self { cdp, open: Vec::new() }
    }

    /// The oldest, so that a later request does not take away a sign-in that is being typed.
    pub fn on_show(&self, tab: &str) -> Option<&Prompt> {
        self.open.iter().find(|open| open.tab == tab).map(|open| &open.prompt)
    }

    pub fn open(&mut self, new: Open) {
        self.cancel(|open| open.tab == new.tab && !open.is_sign_in());
        if self.open.len() == MAX_OPEN {
            let oldest = self.open[0].prompt.id;
            self.cancel(|open| open.prompt.id == oldest);
        }
        self.open.push(new);
    }

    pub fn cancel(&mut self, which: impl Fn(&Open) -> bool) {
        for open in self.open.extract_if(.., |open| which(open)) {
            if let Some((method, params)) = open.cancellation() {
                self.cdp.tell(Some(&open.session), method, params);
            }
        }
    }

    /// Returns the commands that give the answer, each with its session. A late answer has none.
    pub fn answer(
        &mut self,
        id: u32,
        answer: &Answer,
        root: &FileRoot,
    ) -> Result<Vec<(String, Command)>, Refusal> {
        let Some(asked) = self.open.iter().find(|open| open.prompt.id == id) else {
            return Ok(Vec::new());
        };
        // One sign-in serves every request that waits on the same site and realm.
        let realm = asked.is_sign_in().then(|| asked.prompt.kind.clone());
        let is_answered =
            |open: &Open| open.prompt.id == id || realm.as_ref() == Some(&open.prompt.kind);
        let mut commands = Vec::new();
        for open in self.open.iter().filter(|open| is_answered(open)) {
            commands
                .extend(open.command(answer, root)?.map(|command| (open.session.clone(), command)));
        }
        self.open.retain(|open| !is_answered(open));
        Ok(commands)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use deskside_protocol::input::Choice;

    use super::*;
    use crate::drive::files;

    fn open(asker: Asker, kind: PromptKind) -> Open {
        Open::new(1, "session".into(), "tab".into(), asker, None, kind)
    }

    #[test]
    fn only_an_answer_that_the_prompt_offers_is_taken() {
        let folder = tempfile::tempdir().unwrap();
        let root = FileRoot::create(folder.path()).unwrap();
        let choice = |disabled| Choice { label: "Plum".into(), group: None, disabled };
        let choices = vec![choice(false), choice(true)];
        let kind = PromptKind::List { choices, selected: None, suggestions: false };
        let list = open(Asker::Script { context: 7 }, kind);
        let chosen = list.command(&Answer::Choose { index: 0 }, &root);
        assert_eq!(chosen, Ok(Some(call_script(7, "answer", &json!(0)))));
        for answer in [
            Answer::Choose { index: 1 },
            Answer::Choose { index: 2 },
            Answer::Accept { text: None },
            Answer::SignIn { username: "ada".into(), password: "word".into() },
        ] {
            assert_eq!(list.command(&answer, &root), Err(Refusal::Answer));
        }

        let asker = Asker::Request { request: "request".into(), frame: "frame".into() };
        let kind = PromptKind::SignIn { origin: String::new(), realm: String::new() };
        let (_, params) = open(asker, kind).command(&Answer::Cancel, &root).unwrap().unwrap();
        assert_eq!(params["authChallengeResponse"]["response"], "CancelAuth");
    }

    #[test]
    fn a_chooser_takes_only_files_that_it_listed_and_that_are_still_there() {
        let folder = tempfile::tempdir().unwrap();
        let root = FileRoot::create(&folder.path().join("root")).unwrap();
        for name in ["a", "b", "gone", "../outside"] {
            fs::write(root.path().join(name), "").unwrap();
        }
        let [one, many] = [false, true].map(|multiple| {
            open(Asker::FileInput { node: 1, frame: "frame".into() }, files::list(&root, multiple))
        });
        fs::remove_file(root.path().join("gone")).unwrap();
        fs::write(root.path().join("late"), "").unwrap();
        let takes = |chooser: &Open, paths: &[&str]| {
            let paths = paths.iter().map(|&path| path.to_owned()).collect();
            chooser.command(&Answer::Files { paths }, &root).is_ok()
        };
        assert!(takes(&one, &["a"]) && takes(&many, &["a", "b"]));
        assert!(!takes(&one, &["a", "b"]) && !takes(&many, &[]));
        for path in ["gone", "late", "../outside"] {
            assert!(!takes(&many, &["a", path]), "{path}");
        }
    }
}
