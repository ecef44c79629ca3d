//! Makes a person's own browser look like one that holds only the agent's tabs.
//!
//! It stands between the router and the browser, so it binds the node and a person in control as
//! well as clients. The browser's own discovery and auto-attach would reach every tab, so both are
//! imitated here. No other tab is attached to, and nothing about one is kept or passed on.

mod commands;
mod rules;
mod stand_in;
#[cfg(test)]
mod tests;
mod uploads;

use std::collections::{BTreeMap, HashMap, VecDeque};

use serde_json::{Value, json};

pub use self::uploads::Uploads;
use super::message::{self, Message, raw};
use super::router::Router;

/// Stands for the connection itself, whose messages name no session.
const ROOT: &str = "";
/// The id of a command whose reply nobody reads. The router's ids are positive, and ours negative.
const UNREAD: i64 = -1;

/// What a browser-level session has asked to be attached to.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
enum Attaches {
    #[default]
    Nothing,
    Pages,
    Tabs,
}

#[derive(Default)]
struct Session {
    parent: String,
    /// `None` for one with the browser as a whole.
    target: Option<String>,
    discovers: bool,
    hears_downloads: bool,
    attaches: Attaches,
    /// The pages whose stand-ins it has yet to be told of.
    awaits: VecDeque<String>,
    /// The page whose tab it stands in for.
    stands_for: Option<String>,
    /// The node's session with a tab, or one under it. They learn which frames are the agent's.
    watches: bool,
}

struct Page {
    id: String,
    info: Value,
    /// A command has asked it to close.
    is_closing: bool,
}

/// A command of the router's that has yet to be answered.
struct Asker {
    id: i64,
    session: String,
}

/// What to do with the reply to a command of our own.
enum Then {
    List,
    Describe,
    Adopt,
    Leave,
    Answer(Value),
}

pub struct Partition {
    pages: Vec<Page>,
    sessions: BTreeMap<String, Session>,
    /// At most one for each command that the router awaits.
    waiting: HashMap<i64, (Asker, Then)>,
    last_id: i64,
    uploads: Uploads,
    to_browser: Vec<u8>,
    to_router: VecDeque<String>,
    /// The browser's owner has closed the agent's last tab, or taken it.
    pub is_dismissed: bool,
}

impl Partition {
    pub fn new(uploads: Uploads) -> Self {
        let mut partition = Self {
            pages: Vec::new(),
            sessions: BTreeMap::from([(ROOT.to_owned(), Session::default())]),
            waiting: HashMap::new(),
            last_id: UNREAD,
            uploads,
            to_browser: Vec::new(),
            to_router: VecDeque::new(),
            is_dismissed: false,
        };
        let filter = json!([{ "type": "page" }, { "type": "iframe" }]);
        let discover = json!({ "discover": true, "filter": filter });
        partition.send(UNREAD, ROOT, "Target.setDiscoverTargets", &discover);
        partition
    }

    /// Replaces what the router has for the browser with what the browser may be sent.
    pub fn sift(&mut self, router: &mut Router) {
        // An answer from here can set off further commands.
        while !router.to_browser.is_empty() {
            let commands = std::mem::take(&mut router.to_browser);
            for text in String::from_utf8_lossy(&commands).split_terminator('\0') {
                self.on_command(text);
            }
            self.to_router.drain(..).for_each(|text| router.on_browser(&text));
        }
        std::mem::swap(&mut router.to_browser, &mut self.to_browser);
    }

    pub fn on_browser(&mut self, text: &str, router: &mut Router) {
        let passes = match serde_json::from_str::<Message>(text) {
            Ok(Message { id: Some(1..), .. }) => true,
            Ok(reply @ Message { id: Some(id), .. }) => {
                self.on_reply(id, reply);
                false
            }
            Ok(event @ Message { method: Some(method), .. }) => self.on_event(method, event),
            _ => false,
        };
        if passes {
            router.on_browser(text);
        }
        self.to_router.drain(..).for_each(|text| router.on_browser(&text));
    }

    fn on_reply(&mut self, id: i64, reply: Message) {
        let Some((asker, then)) = self.waiting.remove(&id) else { return };
        let result = reply.result.and_then(|result| message::read::<Value>(result.get()));
        let Some(mut result) = result else {
            let (id, session) = (Some(asker.id), named(&asker.session));
            return self.to_router.push_back(Message { id, session, ..reply }.to_json());
        };
        match then {
            Then::Answer(result) => self.answer(&asker, &result),
            Then::List => {
                let all = result["targetInfos"].as_array().into_iter().flatten();
                let own: Vec<_> = all.filter(|info| self.owns(text(&info["targetId"]))).collect();
                self.answer(&asker, &json!({ "targetInfos": own }));
            }
            Then::Describe => self.ask("Target.getTargetInfo", &result, asker, Then::Adopt),
            Then::Adopt => {
                let made = json!({ "targetId": result["targetInfo"]["targetId"] });
                self.adopt(result["targetInfo"].take());
                self.answer_in_turn(asker, made);
            }
            Then::Leave => {
                let mut all = result["targetInfos"].as_array().into_iter().flatten();
                if all.all(|info| self.owns(text(&info["targetId"]))) {
                    // A browser exits with its last tab.
                    let blank = json!({ "url": "about:blank" });
                    self.send(UNREAD, ROOT, "Target.createTarget", &blank);
                }
                for Page { id, .. } in std::mem::take(&mut self.pages) {
                    self.send(UNREAD, ROOT, "Target.closeTarget", &json!({ "targetId": id }));
                }
                self.answer_in_turn(asker, json!({}));
            }
        }
    }

    /// Says whether the event goes on as it is.
    fn on_event(&mut self, method: &str, event: Message) -> bool {
        let on = event.session.unwrap_or(ROOT);
        let Some(session) = self.sessions.get(on) else { return false };
        if !method.starts_with("Target.") {
            let is_in_tab = session.target.is_some();
            if session.watches && session.parent == ROOT && method.starts_with("Page.download") {
                self.on_download(method, event.params().unwrap_or_default());
            }
            return is_in_tab;
        }
        let mut params: Value = event.params().unwrap_or_default();
        let info = params.get_mut("targetInfo").map(Value::take).unwrap_or_default();
        match method {
            "Target.attachedToTarget" => {
                return self.attached(on, text(&params["sessionId"]), &info);
            }
            "Target.detachedFromTarget" => {
                let was_known = self.forget(text(&params["sessionId"]));
                // The node leaves a tab only when that closes, and hears of it this way first.
                if on == ROOT {
                    self.gone(text(&params["targetId"]));
                }
                return was_known;
            }
            _ if on != ROOT => {}
            "Target.targetCreated"
                if info["type"] == "page" && self.owns(text(&info["openerId"])) =>
            {
                self.adopt(info)
            }
            "Target.targetInfoChanged" => self.changed(info),
            "Target.targetDestroyed" => self.gone(text(&params["targetId"])),
            _ => {}
        }
        false
    }

    /// The browser's own events would tell of the person's downloads too, so a tab's are used.
    fn on_download(&mut self, method: &str, params: Value) {
        for session in self.sessions_where(|session| session.hears_downloads) {
            self.tell(&session, &method.replacen("Page.", "Browser.", 1), &params);
        }
    }

    fn attached(&mut self, parent: &str, id: &str, info: &Value) -> bool {
        let Some(above) = self.sessions.get(parent) else { return false };
        let (target, kind) = (text(&info["targetId"]), text(&info["type"]));
        let is_part = above.target.is_some() && rules::PARTS.contains(&kind);
        if kind != "browser" && !((is_part || self.owns(target)) && rules::is_web(&info["url"])) {
            self.send(UNREAD, parent, "Target.detachFromTarget", &json!({ "sessionId": id }));
            return false;
        }
        let watches = above.watches || (parent == ROOT && kind == "page");
        let target = (kind != "browser").then(|| target.to_owned());
        let session = Session { parent: parent.to_owned(), target, watches, ..Session::default() };
        self.sessions.insert(id.to_owned(), session);
        if watches {
            let frames = json!({
                "autoAttach": true, "waitForDebuggerOnStart": false, "flatten": true,
                "filter": [{ "type": "iframe" }],
            });
            self.send(UNREAD, id, "Target.setAutoAttach", &frames);
        }
        kind != "browser" || !self.stand_in(parent, id)
    }

    /// Drops a session and all under it. Says whether it was known.
    fn forget(&mut self, id: &str) -> bool {
        let was_known = id != ROOT && self.sessions.remove(id).is_some();
        if was_known {
            for child in self.sessions_where(|session| session.parent == id) {
                self.forget(&child);
            }
        }
        was_known
    }

    fn adopt(&mut self, info: Value) {
        let id = text(&info["targetId"]).to_owned();
        if self.owns(&id) || !rules::is_web(&info["url"]) {
            return;
        }
        self.announce("Target.targetCreated", &json!({ "targetInfo": info }));
        for session in self.sessions_where(|it| it.attaches != Attaches::Nothing && it.covers(&id))
        {
            self.attach(&session, &id);
        }
        self.pages.push(Page { id, info, is_closing: false });
    }

    fn changed(&mut self, info: Value) {
        let id = text(&info["targetId"]).to_owned();
        if !rules::is_web(&info["url"]) {
            return self.give_up(&id);
        }
        if let Some(page) = self.page(&id) {
            page.info = info.clone();
            self.announce("Target.targetInfoChanged", &json!({ "targetInfo": info }));
        }
    }

    /// A page of the browser's own, of an extension or from a file could reach every other tab.
    fn give_up(&mut self, target: &str) {
        for id in self.sessions_where(|session| session.target.as_deref() == Some(target)) {
            self.detach(&id, target);
        }
        self.gone(target);
    }

    fn detach(&mut self, id: &str, target: &str) {
        let Some(parent) = self.sessions.get(id).map(|it| it.parent.clone()) else { return };
        self.forget(id);
        self.send(UNREAD, &parent, "Target.detachFromTarget", &json!({ "sessionId": id }));
        let params = json!({ "sessionId": id, "targetId": target });
        self.tell(&parent, "Target.detachedFromTarget", &params);
    }

    fn gone(&mut self, target: &str) {
        let Some(at) = self.pages.iter().position(|page| page.id == target) else { return };
        let page = self.pages.remove(at);
        self.is_dismissed |= self.pages.is_empty() && !page.is_closing;
        self.end_stand_ins(target);
        self.announce("Target.targetDestroyed", &json!({ "targetId": target }));
    }

    fn page(&mut self, id: &str) -> Option<&mut Page> {
        self.pages.iter_mut().find(|page| page.id == id)
    }

    /// Whether it is one of the agent's tabs, or a frame or worker in one.
    fn owns(&self, target: &str) -> bool {
        self.pages.iter().any(|page| page.id == target)
            || self.sessions.values().any(|session| session.target.as_deref() == Some(target))
    }

    fn sessions_where(&self, wanted: impl Fn(&Session) -> bool) -> Vec<String> {
        self.sessions.iter().filter(|(_, it)| wanted(it)).map(|(id, _)| id.clone()).collect()
    }

    fn attach(&mut self, session: &str, target: &str) {
        if self.sessions.get(session).is_some_and(|it| it.attaches == Attaches::Tabs) {
            return self.ask_for_stand_in(session, target);
        }
        let flat = json!({ "targetId": target, "flatten": true });
        self.send(UNREAD, session, "Target.attachToTarget", &flat);
    }

    fn send(&mut self, id: i64, session: &str, method: &str, params: &Value) {
        let (id, session, params) = (Some(id), named(session), raw(params));
        let command = Message {
            id,
            method: Some(method),
            params: Some(&params),
            session,
            ..Message::default()
        };
        self.forward(&command.to_json());
    }

    fn forward(&mut self, text: &str) {
        self.to_browser.extend(text.as_bytes());
        self.to_browser.push(0);
    }

    fn ask(&mut self, method: &str, params: &Value, asker: Asker, then: Then) {
        // Chromium's ids have 32 bits.
        self.last_id =
            if self.last_id > i64::from(i32::MIN) { self.last_id - 1 } else { UNREAD - 1 };
        self.waiting.insert(self.last_id, (asker, then));
        self.send(self.last_id, ROOT, method, params);
    }

    fn answer(&mut self, asker: &Asker, result: &Value) {
        let (id, session, result) = (Some(asker.id), named(&asker.session), raw(result));
        let reply = Message { id, session, result: Some(&result), ..Message::default() };
        self.to_router.push_back(reply.to_json());
    }

    /// Answers once the browser has carried out what it was sent before. Clients count on hearing
    /// of a session ahead of the reply to the command that brought it about.
    fn answer_in_turn(&mut self, asker: Asker, result: Value) {
        self.ask("Browser.getVersion", &json!({}), asker, Then::Answer(result));
    }

    fn tell(&mut self, session: &str, method: &str, params: &Value) {
        let (session, params) = (named(session), raw(params));
        let event =
            Message { method: Some(method), params: Some(&params), session, ..Message::default() };
        self.to_router.push_back(event.to_json());
    }

    fn announce(&mut self, method: &str, params: &Value) {
        for session in self.sessions_where(|session| session.discovers) {
            self.tell(&session, method, params);
        }
    }
}

fn named(session: &str) -> Option<&str> {
    Some(session).filter(|session| *session != ROOT)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
