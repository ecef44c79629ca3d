use std::collections::HashMap;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::oneshot;

use super::message::{self, Command};
use super::outbox::{self, Delivery, Farewell, Inbox};
use super::router::{Notice, Router};
use super::sessions::ClientId;
use super::splitter::{Piece, Splitter};
use super::*;
use crate::metrics::Metrics;

pub struct Rig {
    pub router: Router,
    pub root: FileRoot,
    _folder: TempDir,
    sessions: u32,
}

pub struct Peer {
    pub id: ClientId,
    pub session: String,
    pub inbox: Inbox,
}

impl Peer {
    pub fn received(&mut self) -> Vec<Value> {
        let next = || match self.inbox.ready()? {
            Delivery::Message(text) => Some(serde_json::from_str(&text).unwrap()),
            Delivery::End(why) => Some(json!({ "end": format!("{why:?}") })),
        };
        std::iter::from_fn(next).collect()
    }
}

impl Rig {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let root = FileRoot::create(&folder.path().join("files")).unwrap();
        Self {
            router: Router::new(
                root.clone(),
                3,
                Metrics::new(&prometheus::Registry::new()).unwrap(),
            ),
            root,
            _folder: folder,
            sessions: 0,
        }
    }

    /// What has been written to the browser since the last look.
    pub fn sent(&mut self) -> Vec<Value> {
        let bytes = std::mem::take(&mut self.router.to_browser);
        let messages = bytes.split(|byte| *byte == 0).filter(|message| !message.is_empty());
        messages.map(|message| serde_json::from_slice(message).unwrap()).collect()
    }

    pub fn browser(&mut self, message: Value) {
        self.router.on_browser(&message.to_string());
    }

    pub fn say(&mut self, peer: &Peer, message: Value) {
        self.router.on_client(peer.id, &message.to_string());
    }

    pub fn join(&mut self) -> Peer {
        let ((outbox, inbox), (joined, mut outcome)) = (outbox::channel(), oneshot::channel());
        self.router.join(outbox, joined);
        let (id, session) = (self.sent()[0]["id"].clone(), self.session());
        self.browser(json!({ "id": id, "result": { "sessionId": session } }));
        Peer { id: outcome.try_recv().unwrap().unwrap(), session, inbox }
    }

    pub fn attach(&mut self, parent: &str, kind: &str, target: &str) -> String {
        let (session, info) = (self.session(), json!({ "type": kind, "targetId": target }));
        let params = json!({ "sessionId": session, "targetInfo": info });
        self.browser(
            json!({ "method": "Target.attachedToTarget", "sessionId": parent, "params": params }),
        );
        session
    }

    fn session(&mut self) -> String {
        self.sessions += 1;
        format!("S{}", self.sessions)
    }

    /// The parameters that reach the browser, or the words of the refusal.
    fn ask(&mut self, peer: &mut Peer, method: &str, params: Value) -> Result<Value, String> {
        self.say(peer, json!({ "id": 1, "method": method, "params": params }));
        match (self.sent().pop(), peer.received().pop()) {
            (Some(sent), None) => Ok(sent["params"].clone()),
            (None, Some(reply)) => Err(reply["error"]["message"].as_str().unwrap().into()),
            both => panic!("{both:?}"),
        }
    }
}

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() }
}

#[test]
fn a_client_cannot_use_another_clients_session() {
    let mut rig = Rig::new();
    let (first, mut second) = (rig.join(), rig.join());
    let page = rig.attach(&first.session, "page", "T");
    for session in [&page, &first.session, "unknown"] {
        rig.say(&second, json!({ "id": 4, "method": "Page.reload", "sessionId": session }));
        assert_eq!(second.received()[0]["error"]["code"], -32001);
    }
    assert!(rig.sent().is_empty());
}

#[test]
fn closing_the_browser_only_ends_that_client() {
    let mut rig = Rig::new();
    let mut peer = rig.join();
    rig.say(&peer, json!({ "id": 9, "method": "Browser.close" }));
    assert_eq!(peer.received(), [json!({ "id": 9, "result": {} }), json!({ "end": "Asked" })]);
    let methods: Vec<_> = rig.sent().iter().map(|sent| sent["method"].clone()).collect();
    assert_eq!(methods, ["Target.detachFromTarget"]);
}

#[test]
fn one_client_too_many_is_turned_away() {
    let mut rig = Rig::new();
    let _peers = [rig.join(), rig.join(), rig.join()];
    let (joined, mut outcome) = oneshot::channel();
    rig.router.join(outbox::channel().0, joined);
    assert_eq!(outcome.try_recv().unwrap(), Err(Farewell::TooMany));
}

#[test]
fn a_client_that_reads_nothing_is_dropped() {
    let (outbox, inbox) = outbox::channel();
    let accepted = (0..).take_while(|_| outbox.send(String::new()).is_ok()).count();
    assert_eq!(accepted, 1 << 20);
    outbox.end(Farewell::Slow);
    assert!(inbox.ended.is_cancelled());
}

#[test]
fn malformed_commands_get_an_error_that_does_not_quote_them() {
    let deep = format!(
        r#"{{"id":1,"method":"A.b","params":{{"a":{}{}}}}}"#,
        "[".repeat(400),
        "]".repeat(400)
    );
    for (text, code, id) in [
        ("hunter2", -32700, None),
        ("", -32700, None),
        (r#"[1,"hunter2",null,null]"#, -32600, None),
        (r#"{"id":"hunter2","method":"A.b"}"#, -32600, None),
        (r#"{"id":3}"#, -32600, Some(3)),
        (r#"{"id":3,"method":"A.b","params":"hunter2"}"#, -32600, Some(3)),
        (r#"{"id":3,"method":"A.b","method":"Browser.crash"}"#, -32600, Some(3)),
        (&deep, -32600, Some(1)),
    ] {
        let reply = Command::parse(text).unwrap_err();
        assert!(!reply.contains("hunter2"));
        let reply: Value = serde_json::from_str(&reply).unwrap();
        assert_eq!((reply["error"]["code"].as_i64(), reply["id"].as_i64()), (Some(code), id));
    }
    let brackets = json!({ "id": 1, "method": "A.b", "params": { "a": "\\\"[".repeat(400) } });
    assert!(Command::parse(&brackets.to_string()).is_ok());
}

#[test]
fn half_a_surrogate_pair_is_read_as_a_replacement_character() {
    let read = message::read::<String>(r#""a\ud83d \\ud83d \ud83d\ude00 \ude00""#);
    assert_eq!(read.unwrap(), "a\u{fffd} \\ud83d 😀 \u{fffd}");
}

#[test]
fn ways_round_the_node_are_refused() {
    let mut rig = Rig::new();
    let mut peer = rig.join();
    for (method, params) in [
        ("Target.exposeDevToolsProtocol", json!({})),
        ("Extensions.loadUnpacked", json!({})),
        ("Target.attachToTarget", json!({ "targetId": "T" })),
        ("Target.setAutoAttach", json!({ "autoAttach": true })),
        ("Page.navigate", json!({ "url": "chrome://version" })),
        ("Page.navigate", json!({ "url": "about:flags" })),
        ("Page.navigate", json!({ "url": "view-source:file:///etc/hostname" })),
        ("Target.createTarget", json!({ "url": " FILE:///etc/hostname" })),
    ] {
        assert!(rig.ask(&mut peer, method, params.clone()).is_err(), "{method} {params}");
    }
}

#[test]
fn files_are_confined_to_the_root() {
    let mut rig = Rig::new();
    let (mut peer, root) = (rig.join(), rig.root.path().to_owned());
    std::os::unix::fs::symlink(root.parent().unwrap(), root.join("out")).unwrap();
    std::os::unix::fs::symlink("/no/such/place", root.join("dangling")).unwrap();
    let mut upload =
        |file: &str| rig.ask(&mut peer, "DOM.setFileInputFiles", json!({ "files": [file] }));
    assert_eq!(upload("new/a.txt"), Ok(json!({ "files": [root.join("new/a.txt")] })));
    let sibling = format!("{}-other/a", root.display());
    for outside in ["/etc/hostname", "../a", "new/../../a", "out/a", "dangling", &sibling] {
        assert!(upload(outside).unwrap_err().contains(root.to_str().unwrap()), "{outside}");
    }
}

#[test]
fn a_leaving_client_does_not_take_the_others_download_folder() {
    let mut rig = Rig::new();
    let (mut first, mut second) = (rig.join(), rig.join());
    let asked =
        json!({ "behavior": "allowAndName", "downloadPath": "/tmp/playwright-artifacts-1" });
    let sent = rig.ask(&mut first, "Browser.setDownloadBehavior", asked.clone()).unwrap();
    assert_eq!(Path::new(sent["downloadPath"].as_str().unwrap()), rig.root.path().join(DOWNLOADS));
    rig.ask(&mut second, "Browser.setDownloadBehavior", asked).unwrap();
    rig.router.leave(second.id, Farewell::Asked);
    let again = rig.sent().pop().unwrap();
    assert_eq!((&again["sessionId"], &again["params"]), (&json!(first.session), &sent));
}

#[test]
fn input_in_a_frame_counts_as_using_its_tab_and_a_script_does_not() {
    let mut rig = Rig::new();
    let peer = rig.join();
    let page = rig.attach(&peer.session, "page", "TAB");
    let frame = rig.attach(&page, "iframe", "FRAME");
    for method in ["Runtime.evaluate", "Input.insertText"] {
        rig.say(&peer, json!({ "id": 1, "method": method, "sessionId": frame }));
    }
    assert!(matches!(rig.router.notices.make_contiguous(), [Notice::Used(tab)] if tab == "TAB"));
}

#[test]
fn an_oversized_reply_becomes_an_error() {
    let mut rig = Rig::new();
    let mut peer = rig.join();
    rig.say(&peer, json!({ "id": 77, "method": "IO.read" }));
    let id = rig.sent()[0]["id"].clone();
    rig.router.on_oversized(&format!(r#"{{"id":{id},"result":{{"da"#));
    let reply = &peer.received()[0];
    assert_eq!(reply["id"], 77);
    assert!(reply["error"]["message"].as_str().unwrap().contains("128 MiB"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn each_reply_reaches_its_own_client_with_its_own_id(
        commands in prop::collection::vec((0..3_usize, -2..4_i64, any::<bool>(), any::<u8>()), 0..40),
    ) {
        let mut rig = Rig::new();
        let mut peers = [rig.join(), rig.join(), rig.join()];
        let pages = [0, 1, 2].map(|n| rig.attach(&peers[n].session, "page", "T"));
        peers.iter_mut().for_each(|peer| drop(peer.received()));
        let mut expected = HashMap::new();
        for (tag, &(n, id, on_page, _)) in commands.iter().enumerate() {
            let (mut command, mut reply) =
                (json!({ "id": id, "method": "A.b", "params": { "tag": tag } }), json!({ "id": id }));
            reply["result"] = command["params"].clone();
            if on_page {
                (command["sessionId"], reply["sessionId"]) = (json!(pages[n]), json!(pages[n]));
            }
            rig.say(&peers[n], command);
            expected.insert(tag, (n, reply));
        }
        let mut sent: Vec<_> = rig.sent().into_iter().enumerate().collect();
        sent.sort_by_key(|(tag, _)| commands[*tag].3);
        for (tag, sent) in sent {
            rig.browser(json!({ "id": sent["id"], "result": sent["params"], "sessionId": sent["sessionId"] }));
            let (to, reply) = expected.remove(&tag).unwrap();
            for (n, peer) in peers.iter_mut().enumerate() {
                prop_assert_eq!(peer.received(), Vec::from_iter((n == to).then(|| reply.clone())));
            }
        }
        prop_assert!(expected.is_empty());
    }

    #[test]
    fn any_text_is_forwarded_or_answered(text in r#"[{}\[\]":,0-9a-z\\ ]{0,30}|\{"id":1,"method":"[a-zA-Z.\\]{0,9}"\}"#) {
        let mut rig = Rig::new();
        let mut peer = rig.join();
        rig.router.on_client(peer.id, &text);
        prop_assert_eq!(rig.sent().len() + peer.received().len(), 1);
    }

    #[test]
    fn messages_survive_any_cutting_of_the_pipe(
        messages in prop::collection::vec("[a-zé]{0,60}", 0..10),
        chunk in 1..200_usize,
    ) {
        let bytes: Vec<u8> = messages.iter().flat_map(|m| m.bytes().chain([0])).collect();
        let (mut splitter, mut seen) = (Splitter::new(40), Vec::new());
        for chunk in bytes.chunks(chunk) {
            splitter.space().extend_from_slice(chunk);
            splitter.drain(|piece| seen.push(match piece {
                Piece::Whole(text) => Some(text.to_owned()),
                Piece::Oversized(_) => None,
            }));
        }
        let expected: Vec<_> = messages.into_iter().map(|m| (m.len() <= 40).then_some(m)).collect();
        prop_assert_eq!(seen, expected);
    }
}
