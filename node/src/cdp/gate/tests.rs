use std::time::{Duration, SystemTime};

use deskside_protocol::WhilePaused::{self, Fail, Wait};
use proptest::prelude::*;
use serde_json::{Value, json};

use tokio::sync::{mpsc, oneshot};

use super::PAUSED;
use crate::cdp::tests::{Peer, Rig, seeded};
use crate::cdp::{Event, PAGE_WAITS};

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

    /// A seat's session with the page, and the seat's events.
    fn take_seat(&mut self) -> (String, mpsc::Receiver<Event>) {
        let ((sender, events), (seated, _kept)) = (mpsc::channel(8), oneshot::channel());
        self.rig.router.take_seat(sender, seated);
        let id = self.rig.sent().pop().unwrap()["id"].clone();
        let seat = format!("seat{id}");
        self.rig.browser(json!({ "id": id, "result": { "sessionId": seat } }));
        (self.rig.attach(&seat, "page", "TAB"), events)
    }

    /// A take-over that the page has yet to catch up with. Returns the seat's session with it.
    fn lag(&mut self) -> String {
        self.take_over(Fail);
        let (session, _) = self.take_seat();
        self.rig.router.hide_page(session.clone());
        session
    }

    fn catch_up(&mut self, session: &str) -> Vec<Value> {
        self.rig.router.show_page(session);
        self.sent()
    }

    fn hand_back(&mut self) -> Vec<Value> {
        self.rig.router.open(at(20));
        self.sent()
    }

    /// What the browser is sent, apart from clearing its console.
    fn sent(&mut self) -> Vec<Value> {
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

#[test]
fn a_lagging_page_gets_its_commands_and_its_interception_once_it_has_caught_up() {
    let mut scene = Scene::new();
    scene.command("Fetch.enable", json!({}));
    let seat = scene.lag();
    assert_eq!(scene.hand_back().len(), 0);
    for method in ["DOM.getDocument", "Page.reload"] {
        scene.command(method, json!({}));
    }
    assert_eq!(methods(&scene.sent()), ["Page.reload"]);
    assert_eq!(methods(&scene.catch_up(&seat)), ["Fetch.enable", "DOM.getDocument"]);
}

#[test]
fn a_lagging_page_hides_its_workers_and_its_address_but_no_other_target() {
    let mut scene = Scene::new();
    let (root, page) = (scene.peer.session.clone(), scene.page.clone());
    let others = [(&page, "worker"), (&page, "iframe"), (&root, "page")];
    let others = others.map(|(parent, kind)| scene.rig.attach(parent, kind, kind));
    let seat = scene.lag();
    scene.hand_back();
    scene.peer.received();
    for session in &others {
        let params = json!({ "requestId": session });
        let method = "Network.requestWillBeSent";
        scene.rig.browser(json!({ "method": method, "params": params, "sessionId": session }));
    }
    let params = json!({ "targetInfo": { "targetId": "TAB", "url": "https://a.test/" } });
    let method = "Target.targetInfoChanged";
    scene.rig.browser(json!({ "method": method, "params": params, "sessionId": root }));
    let heard = scene.peer.received();
    assert_eq!(Vec::from_iter(heard.iter().filter_map(|m| m["sessionId"].as_str())), others[1..]);
    assert_eq!(heard.len(), 2);
    scene.catch_up(&seat);
    assert_eq!(methods(&scene.peer.received()), [method]);
}

#[test]
fn a_command_that_waits_for_a_lagging_page_fails_at_the_next_grant() {
    let mut scene = Scene::new();
    let seat = scene.lag();
    scene.hand_back();
    scene.command("Input.dispatchMouseEvent", json!({}));
    scene.take_over(Fail);
    assert_eq!(scene.peer.received()[0]["error"]["message"], PAUSED);
    assert_eq!(scene.catch_up(&seat).len() + scene.hand_back().len(), 0);
}

#[test]
fn setting_up_a_lagging_page_outlasts_the_next_grant() {
    let mut scene = Scene::new();
    let seat = scene.lag();
    scene.hand_back();
    scene.command("Page.enable", json!({}));
    scene.take_over(Fail);
    scene.catch_up(&seat);
    assert_eq!(methods(&scene.hand_back()), ["Page.enable"]);
}

#[test]
fn input_for_a_lagging_page_does_not_land_on_the_next() {
    let mut scene = Scene::new();
    let seat = scene.lag();
    scene.hand_back();
    for method in ["Input.dispatchKeyEvent", "DOM.getDocument", "Page.navigate"] {
        scene.command(method, json!({}));
    }
    let refusal = scene.peer.received().pop().unwrap();
    assert!(refusal["error"]["message"].as_str().unwrap().contains("Nothing was done"));
    assert_eq!(methods(&scene.catch_up(&seat)), ["Page.navigate", "DOM.getDocument"]);
}

#[test]
fn a_lagging_pages_dialog_waits_until_the_seat_has_learnt_its_secrets() {
    let mut scene = Scene::new();
    scene.take_over(Fail);
    let (seat, mut events) = scene.take_seat();
    scene.rig.router.hide_page(seat.clone());
    scene.event("Page.javascriptDialogOpening", json!({ "message": "Is it hunter22?" }));
    scene.hand_back();
    assert_eq!(scene.peer.received().len(), 0);

    let asked = std::iter::from_fn(|| events.try_recv().ok()).last().unwrap();
    assert_eq!((&*asked.method, asked.session.as_ref()), (PAGE_WAITS, Some(&seat)));
    scene.rig.router.secrets.add("hunter22");
    scene.rig.router.let_page_ask(&seat);
    assert_eq!(scene.peer.received()[0]["params"]["message"], "Is it hidden-by-deskside?");
    scene.command("Page.handleJavaScriptDialog", json!({}));
    assert_eq!(methods(&scene.sent()), ["Page.handleJavaScriptDialog"]);
}

#[test]
fn a_lagging_frames_dialog_waits_for_each_of_its_seats() {
    let mut scene = Scene::new();
    let seats = [(); 2].map(|()| {
        let (page, events) = scene.take_seat();
        let frame = scene.rig.attach(&page, "iframe", "FRAME");
        scene.rig.router.hide_page(frame.clone());
        (frame, events)
    });
    scene.event("Page.javascriptDialogOpening", json!({}));
    scene.rig.router.let_page_ask(&seats[0].0);
    assert_eq!(scene.peer.received().len(), 0);
    scene.rig.router.show_page(&seats[1].0);
    assert_eq!(methods(&scene.peer.received()), ["Page.javascriptDialogOpening"]);
}

#[test]
fn a_dialog_is_not_lost_with_a_seat_that_cannot_be_asked() {
    let mut scene = Scene::new();
    scene.lag();
    scene.hand_back();
    scene.event("Page.javascriptDialogOpening", json!({}));
    assert_eq!(methods(&scene.peer.received()), ["Page.javascriptDialogOpening"]);
}

#[test]
fn an_address_that_a_lagging_page_has_left_is_only_its_site() {
    let mut scene = Scene::new();
    let arrival = |url| json!({ "frame": { "id": "TAB", "url": url } });
    scene.take_over(Fail);
    scene.event("Page.frameNavigated", arrival("https://a.test/reset/abc"));
    scene.lag();
    scene.event("Page.frameNavigated", arrival("https://a.test/home"));
    scene.hand_back();
    let heard = Vec::from_iter(scene.peer.received().into_iter().map(|m| m["params"].clone()));
    assert_eq!(heard, [arrival("https://a.test/")]);
}

#[test]
fn each_seat_hears_its_own_pages_until_it_is_one_too_many() {
    let mut scene = Scene::new();
    let (first, mut events) = scene.take_seat();
    scene.rig.router.hide_page(first.clone());
    scene.command("DOM.getDocument", json!({}));
    let _later = [(); 7].map(|()| scene.take_seat());
    scene.rig.browser(json!({ "method": "Runtime.bindingCalled", "sessionId": first }));
    let heard = std::iter::from_fn(|| Some(events.try_recv().ok()?.method));
    assert_eq!(Vec::from_iter(heard), ["Target.attachedToTarget", "Runtime.bindingCalled"]);
    assert_eq!(scene.sent().len(), 0);

    scene.take_seat();
    assert_eq!(methods(&scene.sent()), ["Target.detachFromTarget", "DOM.getDocument"]);
    assert!(events.is_closed());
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

    #[test]
    fn nothing_of_a_lagging_page_passes_and_no_command_is_lost(
        steps in prop::collection::vec((0..7_u8, any::<prop::sample::Index>()), 0..60),
    ) {
        let mut scene = Scene::new();
        let (mut closed, mut seats, mut asked, mut received) = (false, Vec::new(), 0, Vec::new());
        let (mut taken, mut lag) = (0, 0);
        // The last steps end every take-over.
        let ends = [(5, None)].into_iter().chain([(6, None); 8]);
        for (step, pick) in steps.into_iter().map(|(step, pick)| (step, Some(pick))).chain(ends) {
            let pick = |among: usize| pick.map_or(0, |pick| pick.index(among));
            let origin = if closed || !seats.is_empty() { "take-over" } else { "agent" };
            match step {
                0 | 1 => {
                    scene.command(COMMANDS[pick(COMMANDS.len())], json!({}));
                    asked += 1;
                }
                2 => scene.event(EVENTS[pick(EVENTS.len())], json!({ "origin": origin })),
                3 if !seats.is_empty() => scene.event("Page.loadEventFired", json!({ "lag": lag })),
                4 if taken < 8 => {
                    taken += 1;
                    seats.push(scene.lag());
                    closed = true;
                }
                5 => {
                    scene.rig.router.open(at(20));
                    closed = false;
                }
                6 if !seats.is_empty() => {
                    let seat = seats.remove(pick(seats.len()));
                    scene.rig.router.show_page(&seat);
                    lag += usize::from(seats.is_empty());
                }
                _ => {}
            }
            for command in scene.sent() {
                let is_hidden = closed || !seats.is_empty();
                prop_assert!(!is_hidden || command["method"] == "Page.handleJavaScriptDialog");
                scene.rig.browser(json!({ "id": command["id"], "result": {} }));
            }
            let heard = scene.peer.received();
            prop_assert!(heard.iter().all(|message| message["params"]["lag"] != lag));
            received.extend(heard);
        }
        let leaked = json!(received).to_string().contains("take-over");
        prop_assert!(!leaked);
        prop_assert_eq!(received.iter().filter(|message| message["id"] == 5).count(), asked);
    }
}
