//! The seat's sessions with each tab and cross-origin frame, and the script that runs in them.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::Command;
use super::toolbar::History;
use crate::cdp::{CallError, Cdp};
use crate::control::recorder::Document;

/// The isolated world, which pages cannot see into.
pub const WORLD: &str = "deskside";
const BINDING: &str = "desksideReport";
/// A function of the seat's session.
const ISOLATED: &str = concat!(
    "((SEAT) => {",
    include_str!("scripts/describe.js"),
    include_str!("scripts/steps.js"),
    include_str!("scripts/isolated.js"),
    "})",
);
/// Credential fields remembered for one document.
const MAX_CREDENTIALS: usize = 256;

/// The browser asks for a password only on behalf of a request that it was told to pause.
fn watch_for_sign_in() -> Value {
    let patterns = ["Document", "XHR", "Fetch"].map(|kind| json!({ "resourceType": kind }));
    json!({ "handleAuthRequests": true, "patterns": patterns })
}

fn auto_attach(kind: &str) -> Value {
    json!({
        "autoAttach": true, "waitForDebuggerOnStart": false, "flatten": true,
        "filter": [{ "type": kind }],
    })
}

/// By the time that this returns, every open tab is among the seat's events.
pub async fn attach(cdp: &Cdp, seat: &str) -> Result<IgnoredAny, CallError> {
    // A popup's first request may come before its own session is set up.
    cdp.tell(Some(seat), "Fetch.enable", watch_for_sign_in());
    cdp.call(Some(seat), "Target.setAutoAttach", auto_attach("page")).await
}

/// Calls a method of the script in one document.
pub fn call_script(context: i64, method: &str, argument: &Value) -> Command {
    let expression = format!("globalThis.deskside?.{method}({argument})");
    ("Runtime.evaluate", json!({ "expression": expression, "contextId": context, "silent": true }))
}

/// Is answered once the page has sent all that it had to say.
pub fn empty_script() -> Command {
    ("Runtime.evaluate", json!({ "expression": "" }))
}

/// A document that has the script.
#[derive(Default)]
pub struct Scripted {
    pub frame: String,
    /// The fields that took a credential.
    pub credentials: BTreeSet<u32>,
    pub document: Document,
    /// Whether the frames around it have been looked for.
    pub is_located: bool,
    pub is_stopped: bool,
}

/// A tab, or a frame in it that has a process of its own.
pub struct Target {
    pub session: String,
    parent: String,
    pub tab: String,
    /// By the script's context.
    pub documents: HashMap<i64, Scripted>,
    pub loading: bool,
    pub history: History,
    /// Set while the history is being read, and `true` if it has changed again since.
    pub reading_history: Option<bool>,
    /// It was asked to close, and has neither done so nor asked the person.
    pub is_closing: bool,
    /// Set on a tab's own target once it has been sent a key or text.
    pub is_typed_in: bool,
    /// Its new documents no longer get the scripts.
    pub is_stopped: bool,
    tickets: Arc<()>,
}

impl Target {
    /// Stands for one unanswered input, for as long as it is kept.
    pub fn ticket(&self) -> Arc<()> {
        self.tickets.clone()
    }

    pub fn unanswered(&self) -> usize {
        Arc::strong_count(&self.tickets) - 1
    }

    /// Says whether a field holds a credential. It stays one when the page shows its password.
    pub fn judge(&mut self, context: i64, field: u32, looks_like_one: bool) -> bool {
        let known = &mut self.documents.entry(context).or_default().credentials;
        if looks_like_one && known.len() < MAX_CREDENTIALS {
            known.insert(field);
        }
        looks_like_one || known.contains(&field)
    }
}

/// Holds one entry for each tab and cross-origin frame that the browser has.
pub struct Frames {
    cdp: Cdp,
    seat: String,
    pub targets: Vec<Target>,
}

impl Frames {
    pub fn new(cdp: Cdp, seat: String) -> Self {
        Self { cdp, seat, targets: Vec::new() }
    }

    pub fn page(&self, tab: &str) -> Option<&Target> {
        self.targets.iter().find(|target| target.tab == tab && target.parent == self.seat)
    }

    pub fn page_mut(&mut self, tab: &str) -> Option<&mut Target> {
        self.targets.iter_mut().find(|target| target.tab == tab && target.parent == self.seat)
    }

    pub fn with_session(&mut self, session: &str) -> Option<&mut Target> {
        self.targets.iter_mut().find(|target| target.session == session)
    }

    /// Whether a frame of the tab has a process of its own.
    pub fn is_split(&self, tab: &str) -> bool {
        self.targets.iter().any(|target| target.tab == tab && target.parent != self.seat)
    }

    /// Whether keys may have gone to this target. Only the browser knows which frame got them.
    pub fn is_typed_in(&self, session: &str) -> bool {
        let target = self.targets.iter().find(|target| target.session == session);
        target.and_then(|target| self.page(&target.tab)).is_some_and(|page| page.is_typed_in)
    }

    pub fn has_script(&self, tab: &str) -> bool {
        self.page(tab).is_some_and(|page| !page.documents.is_empty())
    }

    pub fn attached(&mut self, parent: &str, session: &str, target_id: &str) {
        let tab = self.with_session(parent).map_or(target_id, |parent| &parent.tab).to_owned();
        let isolated = format!("{ISOLATED}({})", json!(self.seat));
        for (method, params) in [
            ("Page.enable", json!({})),
            ("Runtime.enable", json!({})),
            ("Runtime.addBinding", json!({ "name": BINDING, "executionContextName": WORLD })),
            (
                "Page.addScriptToEvaluateOnNewDocument",
                json!({ "source": isolated, "worldName": WORLD, "runImmediately": true }),
            ),
            (
                "Page.addScriptToEvaluateOnNewDocument",
                json!({ "source": include_str!("scripts/main.js"), "runImmediately": true }),
            ),
            ("Page.setInterceptFileChooserDialog", json!({ "enabled": true })),
            ("Fetch.enable", watch_for_sign_in()),
            ("Target.setAutoAttach", auto_attach("iframe")),
        ] {
            self.cdp.tell(Some(session), method, params);
        }
        self.targets.push(Target {
            session: session.to_owned(),
            parent: parent.to_owned(),
            tab,
            documents: HashMap::new(),
            loading: false,
            history: History::default(),
            reading_history: None,
            is_closing: false,
            is_typed_in: false,
            is_stopped: false,
            tickets: Arc::new(()),
        });
    }

    /// Forgets a session and those under it, and returns them.
    pub fn detached(&mut self, session: &str) -> Vec<String> {
        let mut gone = vec![session.to_owned()];
        // A frame always comes after its parent.
        self.targets.retain(|target| {
            if gone.contains(&target.parent) {
                gone.push(target.session.clone());
            }
            !gone.contains(&target.session)
        });
        gone
    }
}
