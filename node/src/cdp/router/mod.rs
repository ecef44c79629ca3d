//! Routes CDP messages between one browser, the node and the clients, without I/O of its own.
//!
//! Each client has a browser-level session that it takes for the connection itself. Its command
//! ids are replaced on the way in and restored on the way out.

mod admit;
mod halt;
mod lag;
mod pause;
mod seats;

use std::collections::{BTreeMap, HashMap, VecDeque};

use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use self::lag::Lag;
pub use self::lag::PAGE_WAITS;
use self::pause::Gate;
use self::seats::Seat;
use crate::cdp::CallError;
use crate::cdp::FileRoot;
use crate::cdp::downloads::Behaviour;
use crate::cdp::gate::{Backlog, Kind, Spans};
use crate::cdp::message::{self, Event, Message, SERVER_ERROR, raw};
use crate::cdp::outbox::{Farewell, Outbox};
use crate::cdp::sessions::{ClientId, Named, Owner, SeatId, Sessions};
use crate::metrics::Metrics;
use deskside_redact::Secrets;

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
    backlog: Backlog,
    /// Why its commands are refused, while they are.
    halt: Option<String>,
}

struct Call {
    session: Option<String>,
    caller: Caller,
}

enum Caller {
    Node(Option<Reply>),
    Joining(Outbox, Joined),
    Seating(mpsc::Sender<Event>, oneshot::Sender<String>),
    Client { client: ClientId, id: i64, kind: Kind, resizes: bool },
}

pub struct Router {
    root: FileRoot,
    max_clients: usize,
    pub max_tabs: usize,
    clients: BTreeMap<ClientId, Client>,
    sessions: Sessions,
    calls: HashMap<i64, Call>,
    last_call: i64,
    last_client: u64,
    guarding_files: bool,
    gate: Gate,
    spans: Spans,
    /// What people have typed into credential fields. No client is ever sent one.
    pub secrets: Secrets,
    seats: BTreeMap<SeatId, Seat>,
    lagging: Vec<Lag>,
    metrics: Metrics,
    /// Messages for the pipe, each ended by a zero byte.
    pub to_browser: Vec<u8>,
    pub notices: VecDeque<Notice>,
}

impl Router {
    pub fn new(root: FileRoot, max_clients: usize, metrics: Metrics) -> Self {
        Self {
            root,
            max_clients,
            max_tabs: 0,
            clients: BTreeMap::new(),
            sessions: Sessions::default(),
            calls: HashMap::new(),
            last_call: 0,
            last_client: 0,
            guarding_files: false,
            gate: Gate::Open,
            spans: Spans::default(),
            secrets: Secrets::default(),
            seats: BTreeMap::new(),
            lagging: Vec::new(),
            metrics,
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
        self.detach(&gone.session);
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

    fn detach(&mut self, session: &str) {
        self.call(None, "Target.detachFromTarget", &json!({ "sessionId": session }), None);
        self.forget(session);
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
            Caller::Seating(events, seated) => {
                if let Some(session) = attached_session(&reply) {
                    self.on_seated(session, events, seated);
                }
            }
            Caller::Client { client, id, kind, resizes } => {
                let Some(to) = self.clients.get_mut(&client) else { return };
                to.calls -= 1;
                let session = session.as_deref().filter(|session| *session != to.session);
                let frame = session.filter(|_| kind.waits_for_page());
                let frame = frame.and_then(|session| self.lagging_frame(session));
                let mut reply = Message { id: Some(id), session, ..reply };
                // A dialog that somebody else answered first is answered all the same.
                let done = (kind == Kind::DialogAnswer).then(|| raw(&json!({})));
                if done.is_some() {
                    (reply.result, reply.error) = (done.as_deref(), None);
                }
                self.pass_reply(client, reply.to_json(), frame);
                self.notices.extend(resizes.then_some(Notice::Resized));
            }
        }
    }

    fn on_joined(&mut self, reply: Message, outbox: Outbox, joined: Joined) {
        let Some(session_id) = attached_session(&reply) else { return };
        self.last_client += 1;
        let id = ClientId(self.last_client);
        self.sessions.give(session_id.clone(), Owner::Client(id));
        let (downloads, backlog) = Default::default();
        let client =
            Client { session: session_id, outbox, calls: 0, downloads, backlog, halt: None };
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
                if let (Owner::Node, Some(Named { session_id })) = (owner, event.params()) {
                    self.let_popup_run(&session_id);
                }
            }
            "Target.detachedFromTarget" => {
                if let Some(Named { session_id }) = event.params() {
                    self.forget(&session_id);
                }
            }
            _ => {}
        }
        let own = || Event {
            session: event.session.map(str::to_owned),
            method: method.to_owned(),
            params: event.params.map_or("{}", RawValue::get).to_owned(),
        };
        match owner {
            Owner::Node => self.notices.push_back(Notice::Event(own())),
            Owner::Seat(seat) => drop(self.tell_seat(seat, own())),
            Owner::Client(client) => self.on_client_event(client, method, event, text),
        }
    }

    fn on_client_event(&mut self, client: ClientId, method: &str, event: Message, text: &str) {
        if method == "Browser.downloadProgress"
            && let (Some(to), Some(progress)) = (self.clients.get(&client), event.params())
        {
            to.downloads.iter().for_each(|behaviour| behaviour.hand_over(&progress, &self.root));
        }
        if self.pass_event(client, method, &event) {
            let text = match event.session.and_then(|session| self.as_seen_by(client, session)) {
                Some(_) => text.to_owned(),
                None => Message { session: None, ..event }.to_json(),
            };
            self.deliver(client, text);
        }
    }

    /// A client takes its browser-level session for no session at all.
    fn as_seen_by<'a>(&self, client: ClientId, session: &'a str) -> Option<&'a str> {
        (self.clients.get(&client)?.session != session).then_some(session)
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
        self.seats.retain(|_, seat| seat.session != session);
        gone.iter().for_each(|session| self.show_page(session));
    }

    /// The one way out to a client.
    fn deliver(&mut self, client: ClientId, text: String) {
        let text = self.secrets.scrub(text);
        if let Some(Err(why)) = self.clients.get(&client).map(|to| to.outbox.send(text)) {
            self.leave(client, why);
        }
    }
}

fn attached_session(reply: &Message) -> Option<String> {
    message::read(reply.result?.get()).map(|Named { session_id }| session_id)
}
