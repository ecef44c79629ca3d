use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::{Partition, Uploads};
use crate::cdp::router::Notice;
use crate::cdp::tests::{Rig, seeded};

/// The id, title and address of the person's tab all hold this word.
const PERSONAL: &str = "personal";

struct Parted {
    rig: Rig,
    partition: Partition,
}

fn page(id: &str) -> Value {
    json!({ "targetId": id, "type": "page", "title": id, "url": format!("https://{id}.example/") })
}

impl Parted {
    /// The node discovers, and has the session `S` with the agent's one tab, `mine`.
    fn new() -> Self {
        let rig = Rig::new();
        let uploads = Uploads::new(rig.root.clone(), rig.root.path().with_file_name("uploads"));
        let mut it = Self { rig, partition: Partition::new(uploads) };
        it.ask(None, "Target.setDiscoverTargets", json!({ "discover": true }));
        let made = it.ask(None, "Target.createTarget", json!({ "url": "about:blank" }));
        let described = it.reply(&made, json!({ "targetId": "mine" }));
        it.reply(&described, json!({ "targetInfo": page("mine") }));
        it.event(
            "Target.attachedToTarget",
            json!({ "sessionId": "S", "targetInfo": page("mine") }),
        );
        it.heard();
        it
    }

    fn sent(&mut self) -> Vec<Value> {
        self.partition.sift(&mut self.rig.router);
        self.rig.sent()
    }

    fn ask(&mut self, session: Option<&str>, method: &str, params: Value) -> Vec<Value> {
        self.rig.router.call(session, method, &params, None);
        self.sent()
    }

    fn browser(&mut self, message: Value) -> Vec<Value> {
        self.partition.on_browser(&message.to_string(), &mut self.rig.router);
        self.sent()
    }

    fn reply(&mut self, to: &[Value], result: Value) -> Vec<Value> {
        self.browser(json!({ "id": to[0]["id"], "result": result }))
    }

    fn event(&mut self, method: &str, params: Value) -> Vec<Value> {
        self.browser(json!({ "method": method, "params": params }))
    }

    fn heard(&mut self) -> Vec<String> {
        let words = |notice| match notice {
            Notice::Event(event) => Some(format!("{} {}", event.method, event.params)),
            _ => None,
        };
        self.rig.router.notices.drain(..).filter_map(words).collect()
    }
}

fn methods(sent: &[Value]) -> Vec<&str> {
    sent.iter().filter_map(|command| command["method"].as_str()).collect()
}

#[test]
fn a_tab_that_leaves_the_web_is_no_longer_the_agents() {
    for url in ["chrome://settings/", "file:///etc/hostname", "chrome-extension://a/b.html"] {
        let (mut it, mut info) = (Parted::new(), page("mine"));
        info["url"] = url.into();
        let sent = it.event("Target.targetInfoChanged", json!({ "targetInfo": info }));
        assert_eq!(methods(&sent), ["Target.detachFromTarget"]);
        assert!(!it.heard().concat().contains(url));
        assert!(it.ask(None, "Target.attachToTarget", json!({ "targetId": "mine" })).is_empty());
        assert!(it.partition.is_dismissed);
    }
}

#[test]
fn the_agent_closing_its_last_tab_is_not_the_owner_sending_it_away() {
    let mut it = Parted::new();
    it.ask(Some("S"), "Page.close", json!({}));
    it.event("Target.targetDestroyed", json!({ "targetId": "mine" }));
    assert!(!it.partition.is_dismissed);
}

#[test]
fn leaving_never_closes_the_browsers_last_tab() {
    for (open, expected) in [
        (vec![page("mine"), page(PERSONAL)], vec!["Target.closeTarget"]),
        (vec![page("mine")], vec!["Target.createTarget", "Target.closeTarget"]),
    ] {
        let mut it = Parted::new();
        let listed = it.ask(None, "Browser.close", json!({}));
        let sent = it.reply(&listed, json!({ "targetInfos": open }));
        assert_eq!(methods(&sent[..sent.len() - 1]), expected);
    }
}

#[test]
fn a_tabs_session_reaches_neither_shared_workers_nor_the_browsers_shortcuts() {
    let mut it = Parted::new();
    let sent = it.ask(Some("S"), "Target.setAutoAttach", json!({ "autoAttach": true }));
    assert_eq!(sent[0]["params"]["filter"], json!([{ "type": "iframe" }, { "type": "worker" }]));
    let key = json!({ "key": "w", "nativeVirtualKeyCode": 25 });
    assert_eq!(
        it.ask(Some("S"), "Input.dispatchKeyEvent", key)[0]["params"],
        json!({ "key": "w" })
    );
}

#[test]
fn an_upload_stays_the_file_that_was_checked() {
    let mut it = Parted::new();
    let (file, outside) = (it.rig.root.path().join("a"), it.rig.root.path().with_file_name("b"));
    std::fs::write(&file, "checked").unwrap();
    std::fs::write(&outside, PERSONAL).unwrap();
    let sent = it.ask(Some("S"), "DOM.setFileInputFiles", json!({ "files": [file] }));
    std::fs::remove_file(&file).unwrap();
    std::os::unix::fs::symlink(outside, &file).unwrap();
    let given = sent[0]["params"]["files"][0].as_str().unwrap();
    assert_eq!(std::fs::read_to_string(given).unwrap(), "checked");
    assert!(it.ask(Some("S"), "DOM.setFileInputFiles", json!({ "files": [file] })).is_empty());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_persons_tab_is_named_in_neither_direction(
        steps in prop::collection::vec((
            select(vec![
                "Target.targetCreated", "Target.targetInfoChanged", "Target.targetDestroyed",
                "Target.targetCrashed", "Target.attachedToTarget", "Browser.downloadWillBegin",
            ]),
            select(vec![
                "Target.attachToTarget", "Target.closeTarget", "Target.getTargetInfo",
                "Target.activateTarget", "Target.autoAttachRelated", "Target.setAutoAttach",
                "Target.setDiscoverTargets", "Browser.getWindowForTarget", "Newer.thanWeKnow",
            ]),
            select(vec![None, Some("S")]),
            select(vec!["", PERSONAL, "popup"]),
        ), 1..30),
    ) {
        let mut it = Parted::new();
        for (event, command, session, opener) in steps {
            let mut info = page(PERSONAL);
            info["openerId"] = opener.into();
            let about = json!({ "targetInfo": info, "targetId": PERSONAL, "sessionId": "P" });
            let mut sent = it.event(event, about);
            sent.extend(it.ask(session, command, json!({ "targetId": PERSONAL })));
            prop_assert!(!json!(sent).to_string().contains(PERSONAL));
            prop_assert_eq!(it.heard(), Vec::<String>::new());
        }
    }
}
