//! The gate: while a person has control, clients can neither act on the browser nor see it, and
//! afterwards the same clients work again.
//!
//! These are its parts. `router::pause` puts them to work.

mod backlog;
mod memory;
mod spans;
#[cfg(test)]
mod tests;

pub use backlog::{Backlog, Entry};
pub use memory::{Memory, Order};
use serde_json::json;
pub use spans::Spans;

use super::message::{self, Message, SERVER_ERROR, raw};

pub const PAUSED: &str = "Paused: a person has control of this browser. Wait until they hand it \
                          back, then carry on with the same connection";

/// What a command is, to the gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Runs a script. Clients take a protocol error here for a navigation, and hide its words.
    Script,
    /// Part of how a client sets up a new page. If one fails, the client gives that page up.
    SetUp,
    /// Answers a dialog that the client was told of.
    DialogAnswer,
    /// Frees a page that is stuck, or leaves it, and reads nothing from it.
    Rescue,
    Other,
}

impl Kind {
    pub fn of(method: &str) -> Self {
        match method {
            "Runtime.evaluate" | "Runtime.callFunctionOn" | "Runtime.awaitPromise" => Self::Script,
            "Page.close"
            | "Page.crash"
            | "Page.handleJavaScriptDialog"
            | "Page.navigate"
            | "Page.reload"
            | "Page.stopLoading"
            | "Runtime.terminateExecution" => Self::Rescue,
            "Browser.getWindowForTarget"
            | "Browser.setWindowBounds"
            | "Network.setCacheDisabled"
            | "Network.setExtraHTTPHeaders"
            | "Network.setUserAgentOverride"
            | "Page.addScriptToEvaluateOnNewDocument"
            | "Page.createIsolatedWorld"
            | "Page.getFrameTree"
            | "Page.setFontFamilies"
            | "Page.setInterceptFileChooserDialog"
            | "Page.setLifecycleEventsEnabled"
            | "Runtime.addBinding"
            | "Runtime.runIfWaitingForDebugger"
            | "Target.setAutoAttach" => Self::SetUp,
            _ if method.starts_with("Emulation.set") => Self::SetUp,
            _ if method.ends_with(".enable") || method.ends_with(".disable") => Self::SetUp,
            _ => Self::Other,
        }
    }

    /// Whether it waits for a page that has yet to catch up with the person.
    pub fn waits_for_page(self) -> bool {
        !matches!(self, Self::DialogAnswer | Self::Rescue)
    }

    /// The reply that tells a client that it is paused.
    pub fn paused(self, id: i64, session: Option<&str>) -> String {
        self.refusal(id, session, PAUSED)
    }

    /// A refusal in the form whose words a client shows.
    pub fn refusal(self, id: i64, session: Option<&str>, why: &str) -> String {
        if self != Self::Script {
            return message::failure(Some(id), session, SERVER_ERROR, why);
        }
        let error = json!({
            "type": "object", "subtype": "error", "className": "Error",
            "description": format!("Error: {why}"),
        });
        let result = raw(&json!({
            "result": error,
            "exceptionDetails": {
                "exceptionId": 0, "text": why, "lineNumber": 0, "columnNumber": 0,
                "exception": error,
            },
        }));
        Message { id: Some(id), session, result: Some(&result), ..Message::default() }.to_json()
    }
}
