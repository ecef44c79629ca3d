//! Takes a client's command through every check on its way to the browser.

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Caller, Notice, Router};
use crate::cdp::message::{self, Command, SERVER_ERROR, SESSION_NOT_FOUND, raw};
use crate::cdp::outbox::Farewell;
use crate::cdp::policy::{self, Verdict};
use crate::cdp::sessions::{ClientId, Owner};

/// For each client: commands awaiting a reply, sessions, and contexts with a download behaviour.
const MAX_CALLS: usize = 10_000;
const MAX_SESSIONS: usize = 4_096;
const MAX_DOWNLOAD_CONTEXTS: usize = 256;

impl Router {
    pub fn on_client(&mut self, client: ClientId, text: &str) {
        let outcome = Command::parse(text).and_then(|command| self.admit(client, &command, text));
        if let Err(reply) = outcome {
            self.deliver(client, reply);
        }
    }

    /// The error is the reply that refuses the command.
    fn admit(&mut self, client: ClientId, command: &Command, text: &str) -> Result<(), String> {
        let Some(sender) = self.clients.get(&client) else { return Ok(()) };
        let (owner, method) = (Owner::Client(client), &*command.method);
        let refuse = |why: &str| command.failure(SERVER_ERROR, why);
        let session_id = command.session().unwrap_or(&sender.session).to_owned();
        if self.sessions.owner(Some(&session_id)) != Some(owner) {
            return Err(command.failure(SESSION_NOT_FOUND, "Session with given id not found."));
        }
        if sender.calls >= MAX_CALLS {
            return Err(refuse(&format!("{MAX_CALLS} commands await a reply: wait for some")));
        }
        if method.starts_with("Target.attachTo") && self.sessions.count(owner) >= MAX_SESSIONS {
            return Err(refuse(&format!("{MAX_SESSIONS} sessions are attached: detach some")));
        }
        if let Some(refusal) = self.refuse_if_halted(client, &session_id, command) {
            return Err(refusal);
        }
        let Some(kind) = self.pass_command(client, &session_id, command, text) else {
            return Ok(());
        };
        if method == "Target.createTarget" && (1..=self.sessions.tabs()).contains(&self.max_tabs) {
            self.metrics.hit_limit("tabs");
            let limit = self.max_tabs;
            return Err(refuse(&format!(
                "This agent is at its limit of tabs ({limit}). Close one, or raise tabs_per_agent"
            )));
        }
        let verdict = policy::judge(command, &self.root).map_err(|why| refuse(&why))?;
        if verdict == Verdict::Disconnect {
            self.deliver(client, command.success(&json!({})));
            self.leave(client, Farewell::Asked);
            return Ok(());
        }
        let checked = self.carry_out(client, method, verdict);

        self.clients.entry(client).and_modify(|sender| sender.calls += 1);
        if let Some(session) = self.sessions.get_mut(&session_id) {
            session.memory.sent(method, command.params);
            self.notices.extend(used_tab(command, session.tab.as_deref()).map(Notice::Used));
        }
        let resizes = method.ends_with("DeviceMetricsOverride")
            || matches!(method, "Browser.setWindowBounds" | "Browser.setContentsSize");
        let caller = Caller::Client { client, id: command.id, kind, resizes };
        self.send(Some(&session_id), method, checked.as_deref().or(command.params), caller);
        Ok(())
    }

    /// Returns the parameters to send in place of the client's.
    fn carry_out(
        &mut self,
        client: ClientId,
        method: &str,
        verdict: Verdict,
    ) -> Option<Box<RawValue>> {
        match verdict {
            Verdict::Forward | Verdict::Disconnect => None,
            Verdict::Checked(params) => {
                if policy::may_reach_files(&params) {
                    self.guard_files();
                }
                Some(raw(&params))
            }
            Verdict::Downloads(behaviour) => {
                let params = raw(&behaviour.params);
                if method.starts_with("Browser.") {
                    let downloads = &mut self.clients.get_mut(&client)?.downloads;
                    downloads.retain(|kept| kept.context() != behaviour.context());
                    downloads.truncate(MAX_DOWNLOAD_CONTEXTS - 1);
                    downloads.push_front(behaviour);
                }
                Some(params)
            }
        }
    }

    /// Has the browser ask the node before it opens any file. That slows every request of every
    /// page, so it starts only when it could matter.
    fn guard_files(&mut self) {
        if !std::mem::replace(&mut self.guarding_files, true) {
            let files = json!({ "patterns": [{ "urlPattern": "file:*" }] });
            self.call(None, "Fetch.enable", &files, None);
        }
    }
}

/// The tab that a command acts on. Scripts do not count: clients run them in every tab just to
/// list titles, and the view would flicker between them.
fn used_tab(command: &Command, tab: Option<&str>) -> Option<String> {
    match &*command.method {
        "Target.activateTarget" => {
            let params: Value = message::read(command.params?.get())?;
            params["targetId"].as_str().map(str::to_owned)
        }
        "DOM.setFileInputFiles"
        | "Page.bringToFront"
        | "Page.captureScreenshot"
        | "Page.navigate"
        | "Page.navigateToHistoryEntry"
        | "Page.reload"
        | "Page.setDocumentContent"
        | "Input.insertText" => tab.map(str::to_owned),
        method if method.starts_with("Input.dispatch") => tab.map(str::to_owned),
        _ => None,
    }
}
