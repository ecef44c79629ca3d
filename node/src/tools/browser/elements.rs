//! The actions on an element.

use std::path::Path;
use std::time::Duration;

use deskside_protocol::tools::Destructive;
use deskside_protocol::tools::browser::*;
use deskside_protocol::tools::call::Login;
use deskside_protocol::tools::call::ToolCode::*;
use serde_json::{Value, json};

use super::bind::named;
use super::client::gone;
use super::document::{Document, Element, Look};
use super::keys::Chord;
use super::{Outcome, Turn, classes, refusal};
use crate::cdp::FileRoot;

const MAX_TEXT_BYTES: usize = 100_000;
const MAX_FILES: usize = 100;
const CHOOSER_WITHIN: Duration = Duration::from_secs(3);

type Command = (&'static str, Value);

fn mouse(kind: &str, [x, y]: [f64; 2], button: &str, count: u32) -> Command {
    let event = json!({ "type": kind, "x": x, "y": y, "button": button, "clickCount": count });
    ("Input.dispatchMouseEvent", event)
}

fn clicks(point: [f64; 2], button: &str, count: u32) -> Vec<Command> {
    let each = |count| ["mousePressed", "mouseReleased"].map(|it| mouse(it, point, button, count));
    [mouse("mouseMoved", point, "none", 0)].into_iter().chain((1..=count).flat_map(each)).collect()
}

fn key(name: &str) -> Vec<Command> {
    Chord::read(name).iter().flat_map(Chord::commands).collect()
}

fn check_enabled(look: &Look) -> Outcome<()> {
    match look.is_disabled {
        true => {
            Err(refusal(Failed, "That element is disabled. The page may want something first."))
        }
        false => Ok(()),
    }
}

impl Turn<'_> {
    /// All at once, so that a call that is dropped leaves no key or button down.
    async fn dispatch(&self, session: &str, commands: Vec<Command>) -> Outcome<()> {
        let send = |(method, params)| self.client.call(Some(session), method, params);
        for reply in Vec::from_iter(commands.into_iter().map(send)) {
            match reply.await {
                // A tab may close at a click.
                Err(why) if why.code != Some(Unavailable) || !self.client.is_open() => {
                    return Err(why);
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) async fn click(&mut self, Click { element, double, right }: Click) -> Outcome<()> {
        self.keep_arguments(&[]);
        let (verb, button, count) = match (right, double) {
            (Some(true), _) => ("Right-click", "right", 1),
            (_, Some(true)) => ("Double-click", "left", 2),
            _ => ("Click", "left", 1),
        };
        let (element, look) = self.element(verb, &element).await?;
        check_enabled(&look)?;
        let point = element.aim().await?;
        self.check_armed(&classes::of_click(&look))?;
        self.expects_download = look.is_download && button == "left";
        let session = self.commit().await?;
        self.dispatch(&session, clicks(point, button, count)).await
    }

    pub(super) async fn hover(&mut self, Hover { element }: Hover) -> Outcome<()> {
        self.keep_arguments(&[]);
        let point = self.element("Hover over", &element).await?.0.aim().await?;
        let session = self.commit().await?;
        self.dispatch(&session, vec![mouse("mouseMoved", point, "none", 0)]).await
    }

    pub(super) async fn type_text(&mut self, typing: Type) -> Outcome<()> {
        let Type { element, text, submit, replace } = typing;
        let (submit, replace) = (submit == Some(true), replace == Some(true));
        // Until the field is known, the text may be a credential.
        self.keep_arguments(&["text"]);
        if text.len() > MAX_TEXT_BYTES {
            return Err(refusal(TooLarge, format!("Type at most {MAX_TEXT_BYTES} bytes at once.")));
        }
        let (element, look) = self.element("Type into", &element).await?;
        check_enabled(&look)?;
        if !look.is_editable {
            let detail =
                "That element takes no text. Use the ref of a textbox that is not read-only.";
            return Err(refusal(BadArguments, detail));
        }
        if !look.is_credential() {
            self.keep_arguments(&[]);
        }
        element.aim().await?;
        // A line break that is inserted into a one-line field can send its form, too.
        let enters = submit || matches!(&*text, "\n" | "\r" | "\r\n");
        let mut classes = if enters { classes::of_enter(&look) } else { Vec::new() };
        let is_filled = look.field.as_ref().is_some_and(|field| !field.value.is_empty());
        classes.extend((replace && is_filled).then_some(Destructive::Overwrite));
        self.check_armed(&classes)?;
        if look.is_credential() {
            self.browser.learn(|known| known.add(&text));
        }
        let session = self.commit().await?;
        let begun: String =
            element.document.ask("begin", json!([element.index, text, replace])).await?;
        let lost_focus = || refusal(Failed, "The page moved the focus away. Take a new snapshot.");
        let typed = match &*begun {
            "unfocused" => return Err(lost_focus()),
            "malformed" => {
                let detail =
                    "That field takes a standard form, such as 12.5, 2030-12-31, 23:59 or #ff0000.";
                return Err(refusal(BadArguments, detail));
            }
            "set" => Vec::new(),
            _ if text.is_empty() && replace => key("Delete"),
            _ => vec![("Input.insertText", json!({ "text": text }))],
        };
        self.dispatch(&session, typed).await?;
        if submit {
            // Enter elsewhere would be another action than the one that was checked.
            if !element
                .document
                .ask::<bool>("hasFocus", json!([element.index]))
                .await
                .unwrap_or(false)
            {
                self.news.push("The focus left the field, so Enter was not pressed.".into());
                return Ok(());
            }
            self.dispatch(&session, key("Enter")).await?;
        }
        Ok(())
    }

    pub(super) async fn select(&mut self, choice: SelectOption) -> Outcome<()> {
        self.keep_arguments(&["values"]);
        let (element, look) = self.element("Choose from", &choice.element).await?;
        check_enabled(&look)?;
        if !look.is_credential() {
            self.keep_arguments(&[]);
        }
        element.aim().await?;
        self.check_armed(&classes::of_text(&choice.values.join(" ")))?;
        self.commit().await?;
        let went: String =
            element.document.ask("select", json!([element.index, choice.values])).await?;
        let detail = match &*went {
            "no-list" => "That is not a native list. Click it, and then click the option.",
            "single" => "That list takes exactly one value.",
            "missing" => "The list has no such option. The snapshot names those that it has.",
            _ => return Ok(()),
        };
        Err(refusal(BadArguments, detail))
    }

    pub(super) async fn press_key(
        &mut self,
        PressKey { key, observation }: PressKey,
    ) -> Outcome<()> {
        self.act.summary = "Press a key".into();
        self.keep_arguments(&["key"]);
        let detail = "`key` is one character, or a name such as Enter, Tab, Escape, ArrowDown or \
                      Control+a. browser_type types text.";
        let chord = Chord::read(&key).ok_or_else(|| refusal(BadArguments, detail))?;
        if chord.uses_clipboard() {
            let detail =
                "Agents have no clipboard. Read text from a snapshot, and use browser_type.";
            return Err(refusal(NotAllowed, detail));
        }
        self.check_page(observation.as_deref()).await?;
        let focused = Document::of_tab(&self.client, &self.tab).await?.focused().await?;
        if let Some((element, look)) = &focused {
            self.act.target = Some(self.target(element, look).await?);
        }
        let look = focused.map(|(_, look)| look).unwrap_or_default();
        let is_secret = look.is_credential() && chord.is_character() && !chord.is_shortcut();
        if !is_secret {
            self.keep_arguments(&[]);
        }
        let key = if is_secret { "a key" } else { &key };
        self.act.summary = format!("Press {key} in {}", named(self.act.target.as_ref()));
        self.check_same_target()?;
        let mut classes = match chord.name() {
            "Enter" if chord.is_shortcut() && look.is_editable && look.form.is_none() => {
                vec![Destructive::Send]
            }
            "Enter" => classes::of_enter(&look),
            " " => classes::of_click(&look),
            "Delete" if !look.is_editable => vec![Destructive::Delete],
            _ => Vec::new(),
        };
        classes.extend((look.has_selection && chord.edits()).then_some(Destructive::Overwrite));
        self.check_armed(&classes)?;
        let session = self.commit().await?;
        self.dispatch(&session, chord.commands().into()).await
    }

    pub(super) async fn scroll(&mut self, scroll: Scroll) -> Outcome<()> {
        self.keep_arguments(&[]);
        let (verb, way) = match scroll.direction {
            None if scroll.element.is_some() => ("Scroll to", [0, 0]),
            None | Some(Direction::Down) => ("Scroll down in", [0, 1]),
            Some(Direction::Up) => ("Scroll up in", [0, -1]),
            Some(Direction::Left) => ("Scroll left in", [-1, 0]),
            Some(Direction::Right) => ("Scroll right in", [1, 0]),
        };
        let (document, index) = match &scroll.element {
            Some(cited) => match self.element(verb, cited).await? {
                (frame, look) if look.is_frame && way != [0, 0] => (frame.content().await?, None),
                (Element { document, index }, _) => (document, Some(index)),
            },
            None => {
                self.act.summary = format!("{verb} the page");
                self.check_page(scroll.observation.as_deref()).await?;
                (Document::of_tab(&self.client, &self.tab).await?, None)
            }
        };
        self.commit().await?;
        if !document.ask::<bool>("scroll", json!([index, way, scroll.pixels])).await? {
            self.news.push("It scrolls no further that way.".into());
        }
        Ok(())
    }

    pub(super) async fn upload(
        &mut self,
        FileUpload { element, paths }: FileUpload,
    ) -> Outcome<()> {
        self.keep_arguments(&[]);
        let (element, look) = self.element("Upload to", &element).await?;
        let files = self.files(&paths)?;
        check_enabled(&look)?;
        let Document { client, session: frame, .. } = &*element.document;
        let field = match element.node("fileField").await? {
            Some(field) => {
                self.check_armed(&[Destructive::Send])?;
                self.commit().await?;
                field["backendNodeId"].as_i64()
            }
            None => {
                let point = element.aim().await?;
                self.check_armed(&[classes::of_click(&look), vec![Destructive::Send]].concat())?;
                let (session, intercept) =
                    (self.commit().await?, "Page.setInterceptFileChooserDialog");
                client.call(Some(frame), intercept, json!({ "enabled": true })).await?;
                self.dispatch(&session, clicks(point, "left", 1)).await?;
                self.hear(CHOOSER_WITHIN, |it| it.since.chooser.is_some()).await;
                client.tell(frame, intercept, json!({ "enabled": false }));
                client.heard.borrow().since.chooser
            }
        };
        let detail = "That element was clicked, and asked for no files. Take a new snapshot.";
        let field = field.ok_or_else(|| refusal(Failed, detail))?;
        let files = json!({ "files": files, "backendNodeId": field });
        client.call(Some(frame), "DOM.setFileInputFiles", files).await.map(drop)
    }

    fn files(&self, paths: &[String]) -> Outcome<Vec<String>> {
        if !(1..=MAX_FILES).contains(&paths.len()) {
            return Err(refusal(BadArguments, format!("Give 1 to {MAX_FILES} paths.")));
        }
        let root = FileRoot::create(&self.browser.files).map_err(|_| gone())?;
        let file = |path: &String| match root.resolve(Path::new(path)) {
            Some(file) if file.is_file() => Ok(file.to_string_lossy().into_owned()),
            Some(_) => Err(refusal(NotFound, format!("Your file root has no file {path:?}."))),
            None => Err(refusal(OutsideRoot, "Only a file in your file root can be uploaded.")),
        };
        paths.iter().map(file).collect()
    }

    /// `vault_fill`. The server has read the other arguments.
    pub(super) async fn fill(&mut self, login: &Login) -> Outcome<()> {
        let arguments = &self.call.arguments;
        let given = |name: &str| arguments[name].as_str().unwrap_or_default().to_owned();
        let (name, field, cited) = (given("name"), given("field"), given("ref"));
        // The name of a login may well be its user's, which is hidden once it has been filled in.
        self.act.arguments = json!({ "name": name, "field": field, "ref": cited });
        self.act.redacted = false;
        let (element, look) = self.element(&format!("Fill a saved {field} into"), &cited).await?;
        let Login { origin, value, is_password } = login;
        let fill = async |value: Option<&str>| {
            let arguments = json!([element.index, origin, is_password, value]);
            Err(match element.document.ask::<u8>("fill", arguments).await? {
                0 => return Ok(()),
                1 => refusal(
                    OriginMismatch,
                    format!(
                        "This login is for {origin} alone, and the field or its tab is elsewhere."
                    ),
                ),
                2 => {
                    refusal(ElementMismatch, "A saved login goes only into a one-line text field.")
                }
                _ => refusal(ElementMismatch, "A password goes only into a password field."),
            })
        };
        fill(None).await?;
        check_enabled(&look)?;
        element.aim().await?;
        self.browser.learn(|known| known.add(&value.0));
        let cdp = self.browser.cdp().ok_or_else(gone)?;
        cdp.keep_secret(value.0.clone()).await;
        // The hub takes the node's messages in order, so by this reply it knows the secret.
        cdp.call::<Value>(None, "Browser.getVersion", json!({})).await.map_err(|_| gone())?;
        self.commit().await?;
        fill(Some(&value.0)).await
    }
}
