//! What a paused client will be told on hand-back: the shape of the browser, not what happened in
//! it.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::cdp::message::{Command, Message};

/// For events and held commands together.
const MAX_BYTES: usize = 64 << 20;
/// Charged for each entry besides its text.
const OVERHEAD: usize = 1024;

const STRUCTURAL: &[&str] = &[
    "DOM.documentUpdated",
    "Debugger.resumed",
    "Page.documentOpened",
    "Page.domContentEventFired",
    "Page.frameAttached",
    "Page.frameDetached",
    "Page.frameNavigated",
    "Page.frameStartedLoading",
    "Page.frameStoppedLoading",
    "Page.frameSubtreeWillBeDetached",
    "Page.javascriptDialogClosed",
    "Page.javascriptDialogOpening",
    "Page.lifecycleEvent",
    "Page.loadEventFired",
    "Page.navigatedWithinDocument",
    // These end requests from before the grant; those made since never get this far.
    "Network.loadingFailed",
    "Network.loadingFinished",
    "Network.responseReceived",
    "Network.responseReceivedExtraInfo",
];
const STRUCTURAL_FAMILIES: &[&str] = &["Inspector.", "Runtime.executionContext", "Target."];
/// Where an event has an address, and the id of the frame or target that is at it.
const ADDRESSES: &[(&str, &str)] = &[
    ("/frame/url", "/frame/id"),
    ("/targetInfo/url", "/targetInfo/targetId"),
    ("/url", "/frameId"),
];

pub enum Entry {
    Event { session: String, method: String, params: Value },
    Reply(String),
}

struct Kept {
    entry: Entry,
    /// What it was charged.
    bytes: usize,
    /// The lagging page or frame that it waits for.
    frame: Option<String>,
}

#[derive(Debug)]
pub struct Full;

#[derive(Default)]
pub struct Backlog {
    entries: Vec<Kept>,
    /// Commands that wait for the hand-back.
    commands: Vec<String>,
    bytes: usize,
}

impl Backlog {
    fn charge(&mut self, bytes: usize) -> Result<(), Full> {
        self.bytes += bytes + OVERHEAD;
        if self.bytes > MAX_BYTES { Err(Full) } else { Ok(()) }
    }

    fn keep(&mut self, entry: Entry, bytes: usize, frame: Option<String>) -> Result<(), Full> {
        self.charge(bytes)
            .map(|()| self.entries.push(Kept { entry, bytes: bytes + OVERHEAD, frame }))
    }

    /// Takes out these events and frees their room. Says whether there were any.
    fn discard(&mut self, which: impl Fn(&str, &str, &Value) -> bool) -> bool {
        let gone = self.entries.extract_if(.., |Kept { entry, .. }| {
            matches!(entry, Entry::Event { session, method, params } if which(session, method, params))
        });
        let freed: usize = gone.map(|kept| kept.bytes).sum();
        self.bytes -= freed;
        freed > 0
    }

    pub fn command(&mut self, text: &str) -> Result<(), Full> {
        self.charge(text.len()).map(|()| self.commands.push(text.to_owned()))
    }

    pub fn take_commands(&mut self, which: impl Fn(&Command) -> bool) -> Vec<String> {
        let is_taken = |text: &mut String| Command::parse(text).is_ok_and(|it| which(&it));
        let taken = Vec::from_iter(self.commands.extract_if(.., is_taken));
        self.bytes -= taken.iter().map(|text| text.len() + OVERHEAD).sum::<usize>();
        taken
    }

    pub fn reply(&mut self, text: String, frame: Option<String>) -> Result<(), Full> {
        let bytes = text.len();
        self.keep(Entry::Reply(text), bytes, frame)
    }

    /// Keeps an event if the client cannot do without it.
    pub fn event(
        &mut self,
        method: &str,
        event: &Message,
        frame: Option<String>,
    ) -> Result<(), Full> {
        let is_download = method == "Browser.downloadProgress";
        let is_structural = STRUCTURAL.contains(&method)
            || STRUCTURAL_FAMILIES.iter().any(|family| method.starts_with(family));
        if !is_structural && !is_download {
            return Ok(());
        }
        let session = event.session.unwrap_or_default();
        let mut params: Value = event.params().unwrap_or(Value::Object(Default::default()));
        if is_download && params["state"] == "inProgress" || self.cancels(session, method, &params)
        {
            return Ok(());
        }
        if let Some(fields) = params.as_object_mut() {
            fields.remove("stack");
            fields.entry("userInput").and_modify(|typed| *typed = "".into());
        }
        let bytes = event.params.map_or(0, |params| params.get().len());
        self.keep(
            Entry::Event { session: session.into(), method: method.into(), params },
            bytes,
            frame,
        )
    }

    /// Takes out what an event makes pointless, and says whether the event is pointless too: the
    /// client need never know of a target or a dialog that came and went.
    fn cancels(&mut self, on: &str, method: &str, new: &Value) -> bool {
        let mut remove = |earlier: &str, field: &str, id: &Value| {
            self.discard(|session, method, params| {
                session == on
                    && method == earlier
                    && params.pointer(field).unwrap_or(&Value::Null) == id
            })
        };
        let target = "/targetInfo/targetId";
        match method {
            "Target.targetInfoChanged" => {
                remove(method, target, &new["targetInfo"]["targetId"]);
                false
            }
            "Target.targetDestroyed" => {
                remove("Target.targetInfoChanged", target, &new["targetId"]);
                remove("Target.targetCreated", target, &new["targetId"])
            }
            "Target.detachedFromTarget" => {
                let unknown = remove("Target.attachedToTarget", "/sessionId", &new["sessionId"]);
                self.discard(|session, _, _| unknown && new["sessionId"] == session);
                unknown
            }
            "Page.javascriptDialogClosed" => {
                remove("Page.javascriptDialogOpening", "/sessionId", &Value::Null)
            }
            _ => false,
        }
    }

    /// Ends the wait of what has been kept so far for a lagging page or frame.
    pub fn release(&mut self, frame: &str) {
        for kept in &mut self.entries {
            kept.frame.take_if(|it| it == frame);
        }
    }

    /// Takes out the entries to deliver, and the commands to run after them.
    pub fn take(&mut self) -> (Vec<Entry>, Vec<String>) {
        let open = self.open_pages();
        let mut due = std::mem::take(self);
        self.entries.extend(due.entries.extract_if(.., |kept| kept.frame.is_some()));
        self.bytes = self.entries.iter().map(|kept| kept.bytes).sum();
        due.finish(&open)
    }

    /// Where each frame and target was last.
    fn open_pages(&mut self) -> HashSet<String> {
        let mut last = HashMap::new();
        for params in self.events() {
            if let Some((url, id)) = address(params) {
                last.insert(params.pointer(id).map(Value::to_string), page_at(params, url));
            }
        }
        last.into_values().collect()
    }

    /// A page that the person has left is named only by its site, and one that is still open loses
    /// any credential in its address.
    fn finish(mut self, open: &HashSet<String>) -> (Vec<Entry>, Vec<String>) {
        self.bring_targets_up_to_date();
        for params in self.events() {
            let Some((url, _)) = address(params) else { continue };
            let is_open = open.contains(&page_at(params, url));
            for field in [url, "/frame/unreachableUrl", "/frame/urlFragment", "/targetInfo/title"] {
                let Some(Value::String(text)) = params.pointer_mut(field) else { continue };
                *text = match is_open {
                    true => deskside_redact::url(text),
                    false if text.is_empty() || !field.to_lowercase().ends_with("url") => {
                        String::new()
                    }
                    false => deskside_redact::origin(text),
                };
            }
        }
        (self.entries.into_iter().map(|kept| kept.entry).collect(), self.commands)
    }

    /// A client that is still taking in a new target would miss a change that comes right behind.
    fn bring_targets_up_to_date(&mut self) {
        let mut newest = HashMap::new();
        for info in self.events().rev().filter_map(|params| params.get_mut("targetInfo")) {
            let id = info["targetId"].to_string();
            *info = newest.entry(id).or_insert_with(|| info.clone()).clone();
        }
    }

    fn events(&mut self) -> impl DoubleEndedIterator<Item = &mut Value> {
        self.entries.iter_mut().filter_map(|kept| match &mut kept.entry {
            Entry::Event { params, .. } => Some(params),
            Entry::Reply(_) => None,
        })
    }
}

/// A frame's address comes without its fragment, and its tab's with it.
fn page_at(params: &Value, field: &str) -> String {
    let url = params.pointer(field).and_then(Value::as_str).unwrap_or_default();
    url.split('#').next().unwrap_or_default().to_owned()
}

fn address(params: &Value) -> Option<(&'static str, &'static str)> {
    ADDRESSES.iter().copied().find(|(url, _)| params.pointer(url).is_some())
}
