//! What the gate must know of a client's session, noted as the traffic goes by.

use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::cdp::message::{self, Message};

/// More than a page has frames and worlds. Past it, a context is not announced again.
const MAX_CONTEXTS: usize = 4096;

/// Something that a client can leave switched on, which would watch or hinder the person.
struct Switch {
    on: &'static str,
    /// How a client switches it off, if not by sending `on` with other parameters.
    off: Option<&'static str>,
    /// The command and parameters with which the gate suspends it.
    suspend: (&'static str, &'static str),
}

const fn pair(on: &'static str, off: &'static str) -> Switch {
    Switch { on, off: Some(off), suspend: (off, "{}") }
}

const fn setting(on: &'static str, suspended: &'static str) -> Switch {
    Switch { on, off: None, suspend: (on, suspended) }
}

const TRACE: &str = "Tracing.start";
const SWITCHES: &[Switch] = &[
    // Disabling it also lets go the requests that it has paused.
    pair("Fetch.enable", "Fetch.disable"),
    pair("Page.startScreencast", "Page.stopScreencast"),
    pair(TRACE, "Tracing.end"),
    setting("Network.setRequestInterception", r#"{"patterns":[]}"#),
    setting("Input.setIgnoreInputEvents", r#"{"ignore":false}"#),
    setting("Input.setInterceptDrags", r#"{"enabled":false}"#),
    setting("Emulation.setEmitTouchEventsForMouse", r#"{"enabled":false}"#),
    setting("Overlay.setInspectMode", r#"{"mode":"none","highlightConfig":{}}"#),
];

pub type Order = (&'static str, Value);

struct Context {
    created: Value,
    /// Whether the client has been told of it.
    told: bool,
    /// Whether the client may have cached a failure for it.
    spoiled: bool,
}

#[derive(Default)]
pub struct Memory {
    contexts: Vec<Context>,
    switched_on: Vec<(&'static Switch, Value)>,
    is_suspended: bool,
    /// The target does not run until its debugger, the client, says so.
    pub waiting: bool,
    at_breakpoint: bool,
    /// A trace that the gate ended is still coming out.
    trace_ending: bool,
    trace_to_restart: bool,
    /// The client was told of a dialog, and has not answered.
    pub owes_answer: bool,
    /// That dialog is still open.
    pub may_answer: bool,
    /// Its answer, given while it was paused.
    pub answer: Option<Value>,
}

impl Memory {
    /// Notes a command on its way to the browser.
    pub fn sent(&mut self, method: &str, params: Option<&RawValue>) {
        self.waiting &= method != "Runtime.runIfWaitingForDebugger";
        let Some(switch) = SWITCHES.iter().find(|s| s.on == method || s.off == Some(method)) else {
            return;
        };
        self.switched_on.retain(|(known, _)| known.on != switch.on);
        if method == switch.on {
            let params = params.and_then(|params| message::read(params.get()));
            self.switched_on.push((switch, params.unwrap_or(json!({}))));
        }
    }

    /// Notes an event from the browser. `told` is whether the client gets it now.
    pub fn heard(&mut self, method: &str, event: &Message, told: bool) {
        match method {
            "Runtime.executionContextCreated" if self.contexts.len() < MAX_CONTEXTS => {
                let created =
                    event.params().map(|created| Context { created, told, spoiled: false });
                self.contexts.extend(created);
            }
            "Runtime.executionContextDestroyed" => {
                let gone: Value = event.params().unwrap_or_default();
                self.contexts.retain(|c| c.created["context"]["id"] != gone["executionContextId"]);
            }
            "Runtime.executionContextsCleared" => self.contexts.clear(),
            "Debugger.paused" => self.at_breakpoint = true,
            "Debugger.resumed" => self.at_breakpoint = false,
            "Page.javascriptDialogOpening" if told => self.told_of_dialog(),
            "Page.javascriptDialogClosed" => (self.may_answer, self.answer) = (false, None),
            _ => {}
        }
    }

    pub fn told_of_dialog(&mut self) {
        (self.owes_answer, self.may_answer) = (true, true);
    }

    pub fn script_refused(&mut self) {
        self.contexts.iter_mut().for_each(|context| context.spoiled |= context.told);
    }

    /// Commands that keep the page running while its client cannot.
    pub fn unblock(&mut self) -> Vec<Order> {
        let waiting =
            std::mem::take(&mut self.waiting).then_some("Runtime.runIfWaitingForDebugger");
        let stopped = std::mem::take(&mut self.at_breakpoint).then_some("Debugger.resume");
        waiting.into_iter().chain(stopped).map(|method| (method, json!({}))).collect()
    }

    pub fn suspend(&mut self) -> Vec<Order> {
        let mut orders = self.unblock();
        // A page can lag from one take-over until the next.
        if std::mem::replace(&mut self.is_suspended, true) {
            return orders;
        }
        for (switch, _) in &self.switched_on {
            let (method, params) = switch.suspend;
            orders.push((method, message::read(params).unwrap_or_default()));
            self.trace_ending |= switch.on == TRACE;
        }
        self.trace_to_restart = false;
        orders
    }

    pub fn restore(&mut self) -> Vec<Order> {
        if !std::mem::take(&mut self.is_suspended) {
            return Vec::new();
        }
        // The browser runs one trace at a time.
        self.trace_to_restart = self.trace_ending;
        let ready = self.switched_on.iter().filter(|(s, _)| s.on != TRACE || !self.trace_ending);
        let mut orders: Vec<_> = ready.map(|(s, params)| (s.on, params.clone())).collect();
        orders.extend(self.answer_dialog());
        orders
    }

    pub fn answer_dialog(&mut self) -> Vec<Order> {
        Vec::from_iter(self.answer.take().map(|answer| ("Page.handleJavaScriptDialog", answer)))
    }

    /// Whether this event is part of a trace that the gate ended, and what to do now if so.
    pub fn ended_trace(&mut self, method: &str) -> Option<Vec<Order>> {
        if !self.trace_ending || !method.starts_with("Tracing.") {
            return None;
        }
        self.trace_ending = method != "Tracing.tracingComplete";
        let restart = !self.trace_ending && std::mem::take(&mut self.trace_to_restart);
        let trace = self.switched_on.iter().filter(|(switch, _)| restart && switch.on == TRACE);
        Some(trace.map(|(_, params)| (TRACE, params.clone())).collect())
    }

    /// Events that make the client forget the failures that it has cached.
    pub fn renew_contexts(&mut self) -> Vec<Order> {
        let mut events = Vec::new();
        for context in &mut self.contexts {
            context.told = true;
            if std::mem::take(&mut context.spoiled) {
                let about = &context.created["context"];
                let gone = json!({
                    "executionContextId": about["id"], "executionContextUniqueId": about["uniqueId"],
                });
                events.push(("Runtime.executionContextDestroyed", gone));
                events.push(("Runtime.executionContextCreated", context.created.clone()));
            }
        }
        events
    }
}
