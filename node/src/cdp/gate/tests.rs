use std::time::{Duration, SystemTime};

use deskside_protocol::WhilePaused::{self, Fail, Wait};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::PAUSED;
use crate::cdp::tests::{Peer, Rig, seeded};

/// One client with one page that has one context.
struct Scene {
    rig: Rig,
    peer: Peer,
    page: String,
}

fn at(seconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
}

fn methods(messages: &[Value]) -> Vec<&str> {
    messages.iter().filter_map(|message| message["method"].as_str()).collect()
}

impl Scene {
    fn new() -> Self {
        let mut rig = Rig::new();
        let peer = rig.join();
        let page = rig.attach(&peer.session, "page", "TAB");
        let mut scene = Self { rig, peer, page };
        scene.event("Runtime.executionContextCreated", json!({ "context": { "id": 1 } }));
        scene.peer.received();
        scene
    }

    fn command(&mut self, method: &str, params: Value) {
        let command =
            json!({ "id": 5, "method": method, "params": params, "sessionId": self.page });
        self.rig.say(&self.peer, command);
    }

    fn event(&mut self, method: &str, params: Value) {
        self.rig.browser(json!({ "method": method, "params": params, "sessionId": self.page }));
    }

    fn take_over(&mut self, mode: WhilePaused) -> Vec<Value> {
        self.rig.sent();
        self.rig.router.start_closing(mode);
        self.rig.router.close(at(10));
        self.rig.sent()
    }

    /// What the browser is sent, apart from clearing its console.
    fn hand_back(&mut self) -> Vec<Value> {
        self.rig.router.open(at(20));
        let mut sent = self.rig.sent();
        sent.retain(|m| {
            m["method"] != "Runtime.discardConsoleEntries" && m["method"] != "Log.clear"
        });
        sent
    }
}

#[test]
fn a_reply_in_flight_is_replaced_by_the_paused_message() {
    let mut scene = Scene::new();
    scene.command("Runtime.evaluate", json!({}));
    let id = scene.rig.sent()[0]["id"].clone();
    scene.take_over(Fail);
    assert_eq!(scene.peer.received()[0]["result"]["exceptionDetails"]["text"], PAUSED);

    scene.rig.browser(json!({ "id": id, "result": { "value": "seen" } }));
    scene.hand_back();
    let after = scene.peer.received();
    assert_eq!(
        methods(&after),
        ["Runtime.executionContextDestroyed", "Runtime.executionContextCreated"]
    );
    assert_eq!(after.len(), 2);
}

#[test]
fn an_idle_client_keeps_its_contexts() {
    let mut scene = Scene::new();
    scene.take_over(Fail);
    scene.hand_back();
    assert_eq!(scene.peer.received(), [] as [Value; 0]);
}

#[test]
fn commands_can_wait_for_the_hand_back() {
    let mut scene = Scene::new();
    scene.take_over(Wait);
    scene.command("Page.reload", json!({}));
    assert_eq!(scene.rig.sent().len() + scene.peer.received().len(), 0);
    assert_eq!(methods(&scene.hand_back()), ["Page.reload"]);
}

#[test]
fn interception_and_screencasts_are_suspended_and_restored() {
    let mut scene = Scene::new();
    let patterns = json!({ "patterns": [{ "urlPattern": "*" }] });
    scene.command("Fetch.enable", patterns.clone());
    scene.command("Page.startScreencast", json!({}));
    scene.command("Page.stopScreencast", json!({}));
    assert_eq!(methods(&scene.take_over(Fail)), ["Fetch.disable"]);
    let restored = scene.hand_back();
    assert_eq!((methods(&restored), &restored[0]["params"]), (vec!["Fetch.enable"], &patterns));
}

#[test]
fn a_trace_ends_unseen_and_starts_again() {
    let mut scene = Scene::new();
    scene.command("Tracing.start", json!({}));
    assert_eq!(methods(&scene.take_over(Fail)), ["Tracing.end"]);
    scene.peer.received();
    assert_eq!(scene.hand_back().len(), 0);
    scene.event("Tracing.dataCollected", json!({}));
    scene.event("Tracing.tracingComplete", json!({}));
    assert_eq!(methods(&scene.rig.sent()), ["Tracing.start"]);
    assert_eq!(scene.peer.received().len(), 0);
}

#[test]
fn a_popup_is_resumed_and_one_that_has_closed_is_never_mentioned() {
    let mut scene = Scene::new();
    scene.take_over(Fail);
    let root = scene.peer.session.clone();
    let info = json!({ "type": "page", "targetId": "POPUP" });
    let params = json!({ "sessionId": "P", "targetInfo": info, "waitingForDebugger": true });
    scene.rig.browser(
        json!({ "method": "Target.attachedToTarget", "sessionId": root, "params": params }),
    );
    let resumed = scene.rig.sent();
    assert_eq!(
        (methods(&resumed), &resumed[0]["sessionId"]),
        (vec!["Runtime.runIfWaitingForDebugger"], &json!("P"))
    );

    scene.rig.browser(json!({ "method": "Inspector.detached", "sessionId": "P" }));
    let params = json!({ "sessionId": "P" });
    scene.rig.browser(
        json!({ "method": "Target.detachedFromTarget", "sessionId": root, "params": params }),
    );
    scene.hand_back();
    assert_eq!(scene.peer.received().len(), 0);
}

#[test]
fn a_title_that_keeps_changing_never_fills_the_backlog() {
    let mut scene = Scene::new();
    scene.take_over(Fail);
    let change = |title| json!({ "targetInfo": { "targetId": "TAB", "url": "about:blank", "title": title } });
    for tick in 0..70_000 {
        scene.event("Target.targetInfoChanged", change(tick.to_string()));
    }
    scene.hand_back();
    let after = scene.peer.received();
    assert_eq!(methods(&after), ["Target.targetInfoChanged"]);
    assert_eq!(after[0]["params"], change("69999".into()));
}

#[test]
fn addresses_of_the_take_over_lose_their_secrets() {
    let mut scene = Scene::new();
    scene.take_over(Fail);
    for url in ["https://id.test/magic/abc?x=1", "https://a.test/home?tab=2&code=abc"] {
        scene.event("Page.frameNavigated", json!({ "frame": { "id": "F", "url": url } }));
    }
    scene.hand_back();
    let urls: Vec<_> =
        scene.peer.received().iter().map(|m| m["params"]["frame"]["url"].clone()).collect();
    assert_eq!(urls, ["https://id.test/", "https://a.test/home?tab=2&code=hidden-by-deskside"]);
}

#[test]
fn requests_and_console_messages_of_the_take_over_stay_hidden() {
    let mut scene = Scene::new();
    scene.take_over(Fail);
    scene.event("Network.requestWillBeSent", json!({ "requestId": "during" }));
    for id in ["before", "during"] {
        scene.event("Network.loadingFinished", json!({ "requestId": id }));
    }
    scene.hand_back();
    for timestamp in [15_000, 25_000] {
        scene.event("Runtime.consoleAPICalled", json!({ "timestamp": timestamp }));
        scene.event("Log.entryAdded", json!({ "entry": { "timestamp": timestamp } }));
    }
    let seen: Vec<_> = scene.peer.received().iter().map(|m| m["params"].clone()).collect();
    let later = json!({ "timestamp": 25_000 });
    assert_eq!(seen, [json!({ "requestId": "before" }), later.clone(), json!({ "entry": later })]);

    for id in ["before", "during"] {
        scene.command("Network.getRequestPostData", json!({ "requestId": id }));
    }
    assert_eq!((scene.rig.sent().len(), scene.peer.received().len()), (1, 1));
}

#[test]
fn a_dialog_is_answered_once_and_nobody_gets_an_error() {
    for person_answers in [true, false] {
        let mut scene = Scene::new();
        scene.event("Page.javascriptDialogOpening", json!({}));
        scene.peer.received();
        scene.take_over(Fail);
        scene.command("Page.handleJavaScriptDialog", json!({ "accept": true }));
        assert_eq!(scene.peer.received()[0]["result"], json!({}));
        if person_answers {
            scene.event("Page.javascriptDialogClosed", json!({ "userInput": "typed" }));
        }
        assert_eq!(scene.hand_back().len(), usize::from(!person_answers));
        assert!(!json!(scene.peer.received()).to_string().contains("typed"));
    }
}

const COMMANDS: &[&str] = &[
    "Runtime.evaluate",
    "Page.captureScreenshot",
    "Input.dispatchKeyEvent",
    "Network.enable",
    "Target.createTarget",
    "Page.handleJavaScriptDialog",
    "Newer.thanWeKnow",
];
const EVENTS: &[&str] = &[
    "Network.requestWillBeSent",
    "Runtime.bindingCalled",
    "Runtime.consoleAPICalled",
    "Page.screencastFrame",
    "Fetch.requestPaused",
    "Newer.thanWeKnow",
];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn nothing_passes_a_closed_gate_and_every_command_is_answered_once(
        steps in prop::collection::vec((0..6_u8, any::<prop::sample::Index>()), 0..60),
    ) {
        let mut scene = Scene::new();
        let (mut closed, mut asked, mut received, mut in_flight) = (false, 0, Vec::new(), Vec::new());
        for (step, pick) in steps {
            let origin = if closed { "take-over" } else { "agent" };
            match step {
                0 | 1 => {
                    scene.command(COMMANDS[pick.index(COMMANDS.len())], json!({}));
                    asked += 1;
                    let sent = scene.rig.sent();
                    prop_assert_eq!(sent.len(), usize::from(!closed));
                    in_flight.extend(sent);
                }
                2 => scene.event(EVENTS[pick.index(EVENTS.len())], json!({ "origin": origin })),
                3 if !in_flight.is_empty() => {
                    let command: Value = in_flight.remove(pick.index(in_flight.len()));
                    let result = if command["method"] == "Network.enable" { json!({}) } else { json!({ "origin": origin }) };
                    scene.rig.browser(json!({ "id": command["id"], "result": result }));
                }
                4 => {
                    scene.take_over(Fail);
                    closed = true;
                }
                _ => {
                    scene.hand_back();
                    closed = false;
                }
            }
            received.extend(scene.peer.received());
        }
        scene.hand_back();
        for command in in_flight {
            scene.rig.browser(json!({ "id": command["id"], "result": {} }));
        }
        received.extend(scene.peer.received());
        let leaked = json!(received).to_string().contains("take-over");
        prop_assert!(!leaked);
        prop_assert_eq!(received.iter().filter(|message| message["id"] == 5).count(), asked);
    }
}
