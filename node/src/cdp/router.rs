//! Routes CDP messages between one browser, the node and the clients, without I/O of its own.
//!
//! Each client has a browser-level session that it takes for the connection itself. Its command
//! ids are replaced on the way in and restored on the way out.

use std::collections::{BTreeMap, HashMap, VecDeque};

use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::FileRoot;
use super::downloads::Behaviour;
use super::hub::CallError;
use super::message::{self, Command, Event, Message, SERVER_ERROR, SESSION_NOT_FOUND, raw};
use super::outbox::{Farewell, Outbox};
use super::policy::{self, Verdict};
use super::sessions::{ClientId, Named, Owner, Sessions};

/// For each client: commands awaiting a reply, sessions, and contexts with a download behaviour.
const MAX_CALLS: usize = 10_000;
const MAX_SESSIONS: usize = 4_096;
const MAX_DOWNLOAD_CONTEXTS: usize = 256;

/// What the rest of the node needs to know of the traffic.
#[derive(Debug)]
pub enum Notice {
    Event(Event),
    /// A client is acting on this tab.
    Used(String),
    /// A client has changed the size of a page.
    Resized,
}

pub type Reply = oneshot::Sender<Result<String, CallError>>;
pub type Joined = oneshot::Sender<Result<ClientId, Farewell>>;

struct Client {
    session: String,
    outbox: Outbox,
    calls: usize,
    downloads: VecDeque<Behaviour>,
}

struct Call {
    session: Option<String>,
    caller: Caller,
}

enum Caller {
    Node(Option<Reply>),
    Joining(Outbox, Joined),
    Client { client: ClientId, id: i64, resizes: bool },
}

pub struct Router {
    root: FileRoot,
    max_clients: usize,
    clients: BTreeMap<ClientId, Client>,
    sessions: Sessions,
    calls: HashMap<i64, Call>,
    last_call: i64,
    last_client: u64,
    guarding_files: bool,
    /// Messages for the pipe, each ended by a zero byte.
    pub to_browser: Vec<u8>,
    pub notices: VecDeque<Notice>,
}

impl Router {
    pub fn new(root: FileRoot, max_clients: usize) -> Self {
        Self {
            root,
            max_clients,
            clients: BTreeMap::new(),
            sessions: Sessions::default(),
            calls: HashMap::new(),
            last_call: 0,
            last_client: 0,
            guarding_files: false,
            to_browser: Vec::new(),
            notices: VecDeque::new(),
        }
    }

    /// Sends a command of the node's own.
    pub fn call(&mut self, session: Option<&str>, method: &str, params: &Value, to: Option<Reply>) {
        // The browser's answer to an unknown session could not be told from a late one.
        if self.sessions.owner(session).is_some() {
            self.send(session, method, Some(&raw(params)), Caller::Node(to));
        }
    }

    pub fn join(&mut self, outbox: Outbox, joined: Joined) {
        let joining = self.calls.values().filter(|c| matches!(c.caller, Caller::Joining(..)));
        if self.clients.len() + joining.count() >= self.max_clients {
            let _ = joined.send(Err(Farewell::TooMany));
        } else {
            self.send(None, "Target.attachToBrowserTarget", None, Caller::Joining(outbox, joined));
        }
    }

    pub fn leave(&mut self, client: ClientId, why: Farewell) {
        let Some(gone) = self.clients.remove(&client) else { return };
        self.call(None, "Target.detachFromTarget", &json!({ "sessionId": gone.session }), None);
        self.forget(&gone.session);
        gone.outbox.end(why);
        // Detaching resets the download behaviour that the others set for the same contexts.
        let theirs =
            |kept: &&Behaviour| gone.downloads.iter().any(|b| b.context() == kept.context());
        let again: Vec<_> = (self.clients.values())
            .flat_map(|c| c.downloads.iter().filter(theirs).map(|b| (c.session.clone(), b.clone())))
            .collect();
        for (session, behaviour) in again {
            self.call(Some(&session), "Browser.setDownloadBehavior", &behaviour.params, None);
        }
    }

    pub fn on_client(&mut self, client: ClientId, text: &str) {
        let refusal = match Command::parse(text) {
            Ok(command) => self.admit(client, &command).err(),
            Err(reply) => Some(reply),
        };
        if let Some(reply) = refusal {
            self.deliver(client, reply);
        }
    }

    /// Forwards a command, or returns the reply that refuses it.
    fn admit(&mut self, client: ClientId, command: &Command) -> Result<(), String> {
        let Some(sender) = self.clients.get_mut(&client) else { return Ok(()) };
        let (owner, method) = (Owner::Client(client), &*command.method);
        let refuse = |why: &str| command.failure(SERVER_ERROR, why);
        let session_id = command.session().unwrap_or(&sender.session).to_owned();
        let Some(session) = self.sessions.get(&session_id).filter(|s| s.owner == owner) else {
            return Err(command.failure(SESSION_NOT_FOUND, "Session with given id not found."));
        };
        if sender.calls >= MAX_CALLS {
            return Err(refuse(&format!("{MAX_CALLS} commands await a reply: wait for some")));
        }
        if method.starts_with("Target.attachTo") && self.sessions.count(owner) >= MAX_SESSIONS {
            return Err(refuse(&format!("{MAX_SESSIONS} sessions are attached: detach some")));
        }
        let mut may_reach_files = false;
        let checked = match policy::judge(command, &self.root).map_err(|why| refuse(&why))? {
            Verdict::Forward => None,
            Verdict::Checked(params) => {
                may_reach_files = policy::may_reach_files(&params);
                Some(raw(&params))
            }
            Verdict::Downloads(behaviour) => {
                let params = raw(&behaviour.params);
                if method.starts_with("Browser.") {
                    sender.downloads.retain(|kept| kept.context() != behaviour.context());
                    sender.downloads.truncate(MAX_DOWNLOAD_CONTEXTS - 1);
                    sender.downloads.push_front(behaviour);
                }
                Some(params)
            }
            Verdict::Disconnect => {
                self.deliver(client, command.success(&json!({})));
                self.leave(client, Farewell::Asked);
                return Ok(());
            }
        };
        sender.calls += 1;
        self.notices.extend(used_tab(command, session.tab.as_deref()).map(Notice::Used));
        if may_reach_files {
            self.guard_files();
        }
        let resizes = method.ends_with("DeviceMetricsOverride")
            || matches!(method, "Browser.setWindowBounds" | "Browser.setContentsSize");
        let caller = Caller::Client { client, id: command.id, resizes };
        self.send(Some(&session_id), method, checked.as_deref().or(command.params), caller);
        Ok(())
    }

    /// Has the browser ask the node before it opens any file. That slows every request of every
    /// page, so it starts only when it could matter.
    fn guard_files(&mut self) {
        if !std::mem::replace(&mut self.guarding_files, true) {
            let files = json!({ "patterns": [{ "urlPattern": "file:*" }] });
            self.call(None, "Fetch.enable", &files, None);
        }
    }

    fn send(&mut self, session: Option<&str>, method: &str, params: Option<&RawValue>, by: Caller) {
        let id = loop {
            // Chromium's ids have 32 bits.
            self.last_call = self.last_call % i64::from(i32::MAX) + 1;
            if !self.calls.contains_key(&self.last_call) {
                break self.last_call;
            }
        };
        self.calls.insert(id, Call { session: session.map(str::to_owned), caller: by });
        let message =
            Message { id: Some(id), method: Some(method), params, session, ..Message::default() };
        serde_json::to_writer(&mut self.to_browser, &message).expect("a Vec takes every write");
        self.to_browser.push(0);
    }

    pub fn on_browser(&mut self, text: &str) {
        match serde_json::from_str::<Message>(text) {
            Ok(reply @ Message { id: Some(id), .. }) => self.on_reply(id, reply),
            Ok(event @ Message { method: Some(method), .. }) => self.on_event(method, event, text),
            _ => tracing::debug!("the browser sent a message that is neither a reply nor an event"),
        }
    }

    /// Stands in for a message that was too large to keep, of which `start` is the first part.
    pub fn on_oversized(&mut self, start: &str) {
        let id = start.strip_prefix("{\"id\":").and_then(|rest| rest.split(',').next());
        let Some(id) = id.and_then(|id| id.parse().ok()) else {
            return tracing::warn!("dropped a CDP event that was over the size limit");
        };
        let why = format!(
            "The reply is larger than {} MiB. Ask for less at a time",
            deskside_protocol::limits::MAX_CDP_MESSAGE_BYTES >> 20
        );
        self.on_browser(&message::failure(Some(id), None, SERVER_ERROR, &why));
    }

    fn on_reply(&mut self, id: i64, reply: Message) {
        let Some(Call { session, caller }) = self.calls.remove(&id) else { return };
        match caller {
            Caller::Node(None) => {}
            Caller::Node(Some(to)) => {
                let result = reply.result.map(|result| result.get().to_owned());
                let _ = to.send(result.ok_or(CallError::Refused));
            }
            Caller::Joining(outbox, joined) => self.on_joined(reply, outbox, joined),
            Caller::Client { client, id, resizes } => {
                let Some(to) = self.clients.get_mut(&client) else { return };
                to.calls -= 1;
                let session = session.as_deref().filter(|session| *session != to.session);
                self.deliver(client, Message { id: Some(id), session, ..reply }.to_json());
                self.notices.extend(resizes.then_some(Notice::Resized));
            }
        }
    }

    fn on_joined(&mut self, reply: Message, outbox: Outbox, joined: Joined) {
        let Some(Named { session_id }) = reply.result.and_then(|r| message::read(r.get())) else {
            return;
        };
        self.last_client += 1;
        let id = ClientId(self.last_client);
        self.sessions.give(session_id.clone(), id);
        let client = Client { session: session_id, outbox, calls: 0, downloads: VecDeque::new() };
        self.clients.insert(id, client);
        if joined.send(Ok(id)).is_err() {
            self.leave(id, Farewell::Asked);
        }
    }

    fn on_event(&mut self, method: &str, event: Message, text: &str) {
        let Some(owner) = self.sessions.owner(event.session) else { return };
        match method {
            "Target.attachedToTarget" => {
                if let Some(attached) = event.params() {
                    self.sessions.attach(event.session, owner, attached);
                }
            }
            "Target.detachedFromTarget" => {
                if let Some(Named { session_id }) = event.params() {
                    self.forget(&session_id);
                }
            }
            _ => {}
        }
        let Owner::Client(client) = owner else {
            return self.notices.push_back(Notice::Event(Event {
                session: event.session.map(str::to_owned),
                method: method.to_owned(),
                params: event.params.map_or("{}", RawValue::get).to_owned(),
            }));
        };
        let Some(to) = self.clients.get(&client) else { return };
        if method == "Browser.downloadProgress"
            && let Some(progress) = event.params()
        {
            to.downloads.iter().for_each(|behaviour| behaviour.hand_over(&progress, &self.root));
        }
        let text = if event.session == Some(&to.session) {
            Message { session: None, ..event }.to_json()
        } else {
            text.to_owned()
        };
        self.deliver(client, text);
    }

    /// Drops a session, those under it, and their commands, which will never be answered.
    fn forget(&mut self, session: &str) {
        let gone = self.sessions.detach(session);
        let on_gone = |call: &Call| call.session.as_ref().is_some_and(|id| gone.contains(id));
        for (_, call) in self.calls.extract_if(|_, call| on_gone(call)) {
            if let Caller::Client { client, .. } = call.caller
                && let Some(client) = self.clients.get_mut(&client)
            {
                client.calls -= 1;
            }
        }
    }

    fn deliver(&mut self, client: ClientId, text: String) {
        if let Some(Err(why)) = self.clients.get(&client).map(|to| to.outbox.send(text)) {
            self.leave(client, why);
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
