//! Demonstrations, from a page's socket and a node's capture to a Skill.

use deskside_protocol::BootId;
use deskside_protocol::ProblemCode::*;
use deskside_protocol::steps::{MAX_STEPS, MAX_THUMBNAIL_BYTES, TeachOrder};
use deskside_protocol::viewer::FromPage;
use reqwest::Method;
use serde_json::{Value, json};

use crate::recordings::say_hello;
use crate::support::teach::*;
use crate::support::*;

fn demonstrate(intent: &str) -> FromPage {
    FromPage::Demonstrate { intent: intent.into() }
}

async fn teaching_rows(rig: &Rig) -> Vec<String> {
    let is_ours = |row: &String| row.starts_with("demonstration.") || row.starts_with("skill.");
    rig.audit().await.into_iter().rev().filter(is_ours).collect()
}

#[tokio::test]
async fn a_finished_demonstration_is_drafted_offered_and_adopted() {
    let rig = Rig::new().await;
    let mut class = rig.class().await;
    let id = class.start().await;
    assert_eq!(class.sees("state", json!("recording")).await["intent"], "File an invoice");
    let progress = json!({ "steps": 2, "secrets": 1 });
    let taught =
        json!({ "type": "taught", "demonstration": id, "progress": progress, "full": false });
    class.node.say(taught).await;
    class.sees("progress", progress.clone()).await;
    for (order, paused) in [(TeachOrder::Pause, true), (TeachOrder::Resume, false)] {
        class.order(order).await;
        assert_eq!(class.sees("paused", json!(paused)).await["progress"], progress);
    }
    class.order(TeachOrder::Finish).await;
    for _ in 0..2 {
        rig.upload(&class.capture(Some(&id), "Save")).await;
    }
    assert_eq!(class.sees("state", json!("drafted")).await["progress"]["steps"], 3);

    let lesson = rig.lesson(&id, "drafted").await;
    assert_eq!(lesson["steps"], steps("Save"));
    assert_eq!(lesson["draft"]["secrets"], json!([{ "name": "password", "label": "Password" }]));
    let thumbnail =
        |step| rig.owner(Method::GET, &format!("demonstrations/{id}/thumbnails/{step}"));
    assert_eq!(thumbnail(2).send().await.unwrap().bytes().await.unwrap(), JPEG);
    refused(thumbnail(0), NotFound).await;
    let run = rig.get(&format!("runs/{}", text(&lesson["run_id"]))).await;
    assert_eq!((&run["state"], &run["cost"]["input_tokens"]), (&json!("succeeded"), &json!(0)));
    let pending = rig.get("decisions?state=pending").await["items"].take();
    assert_eq!(rig.said().await, [json!({ "type": "draft", "decision": pending[0] })]);

    let decision = format!("decisions/{}", text(&lesson["decision_id"]));
    let approved = ok(rig.post(&format!("{decision}/approve"), json!({}))).await;
    assert_eq!(approved["decided_by"]["name"], "Owner");
    assert_eq!(rig.said().await[0]["decision"], approved);
    refused(rig.post(&format!("{decision}/reject"), json!({})), AlreadyDecided).await;
    refused(rig.post(&format!("demonstrations/{id}/draft"), json!({})), DemonstrationState).await;
    class.sees("state", json!("adopted")).await;
    let skills = rig.under_agent(Method::GET, "skills").bearer_auth(&rig.keys.agent_token);
    let skill = ok(skills).await["items"][0].take();
    assert_eq!(skill["instructions"], lesson["draft"]["instructions"]);

    ok(rig.owner(Method::DELETE, &format!("skills/{}", text(&skill["id"])))).await;
    assert!(rig.lesson(&id, "discarded").await["expires_at"].is_string());
    let rows = ["demonstration.started", "demonstration.finished finished", "skill.adopted"];
    assert_eq!(teaching_rows(&rig).await, [&rows[..], &["skill.deleted"]].concat());
    let trail = rig.owner(Method::GET, "audit/export").send().await.unwrap().text().await.unwrap();
    assert!(trail.contains("file-an-invoice") && !trail.contains(TYPED));
}

#[tokio::test]
async fn teaching_takes_control_a_browser_and_an_intent_and_one_at_a_time() {
    let rig = Rig::new().await;
    let mut class = rig.class().await;
    let (_, mut watching) = rig.watch().await;
    assert_eq!(watching.is_refused(demonstrate("File it")).await.code, NotInControl);
    for intent in ["ab", "  a  ", &"é".repeat(121)] {
        assert_eq!(class.page.is_refused(demonstrate(intent)).await.code, BadRequest);
    }
    let finish = FromPage::Teach { order: TeachOrder::Finish };
    assert_eq!(class.page.is_refused(finish).await.code, DemonstrationState);
    assert!(teaching_rows(&rig).await.is_empty());
    class.start().await;
    assert_eq!(class.page.is_refused(demonstrate("File it")).await.code, DemonstrationState);

    let mut capabilities =
        rig.get(&format!("nodes/{}", rig.keys.node_id)).await["capabilities"].take();
    capabilities["browser"] = false.into();
    class.node.say(json!({ "type": "capabilities", "capabilities": capabilities })).await;
    class.node.heartbeat().await;
    assert_eq!(class.page.is_refused(demonstrate("File it")).await.code, NoBrowser);
}

#[tokio::test]
async fn a_demonstration_that_is_cut_short_waits_to_be_used_or_discarded() {
    let rig = Rig::new().await;
    let mut class = rig.class().await;
    let full = class.start().await;
    let progress = json!({ "steps": 3, "secrets": 1 });
    let taught =
        json!({ "type": "taught", "demonstration": full, "progress": progress, "full": true });
    class.node.say(taught).await;
    class.sees("cut_short", json!("limit")).await;
    rig.upload(&class.capture(Some(&full), "Save")).await;
    let offer = |settled| {
        json!({
            "type": "cut-short", "demonstration_id": full, "intent": "File an invoice",
            "steps": 3, "settled": settled,
        })
    };
    assert_eq!(rig.said().await, [offer(false)]);
    ok(rig.post(&format!("demonstrations/{full}/draft"), json!({}))).await;
    rig.lesson(&full, "drafted").await;
    assert_eq!(rig.said().await[1], offer(true));

    let discarded = class.start().await;
    class.order(TeachOrder::Discard).await;
    rig.upload(&class.capture(Some(&discarded), "Save")).await;
    assert_eq!(rig.lesson(&discarded, "discarded").await["steps"], json!([]));

    let left = class.start().await;
    class.page.say(FromPage::GiveBack { note: None }).await;
    class.sees("cut_short", json!("control-ended")).await;
    rig.upload(&class.capture(Some(&left), "Save")).await;
    let gone = ok(rig.post(&format!("demonstrations/{left}/discard"), json!({}))).await;
    assert_eq!((&gone["state"], &gone["steps"]), (&json!("discarded"), &json!([])));
    refused(rig.owner(Method::GET, &format!("demonstrations/{left}/thumbnails/2")), NotFound).await;
    refused(rig.post(&format!("demonstrations/{left}/draft"), json!({})), NoSteps).await;
    let rows = teaching_rows(&rig).await;
    let ends: Vec<_> = rows.iter().filter_map(|row| Some(row.split_once(' ')?.1)).collect();
    assert_eq!(ends, ["limit", "discarded", "control-ended"]);
}

#[tokio::test]
async fn a_restart_cuts_a_demonstration_short_and_its_steps_are_still_taken() {
    let rig = Rig::new().await;
    let mut class = rig.class().await;
    let id = class.start().await;
    let (capture, keys) = (class.capture(Some(&id), "Save"), rig.keys.clone());
    drop(class);
    let rig = rig.restart(Some(keys)).await;
    assert_eq!(rig.lesson(&id, "captured").await["cut_short"], "control-ended");
    rig.upload(&capture).await;
    ok(rig.post(&format!("demonstrations/{id}/draft"), json!({}))).await;
    rig.lesson(&id, "drafted").await;
}

#[tokio::test]
async fn a_new_draft_leaves_steps_out_and_supersedes_the_last() {
    let rig = Rig::new().await;
    let id = rig.class().await.show(&rig, "Save").await;
    let first = format!("decisions/{}", text(&rig.lesson(&id, "drafted").await["decision_id"]));
    let redraft =
        |omit: Value| rig.post(&format!("demonstrations/{id}/draft"), json!({ "omit": omit }));
    refused(redraft(json!([3])), BadRequest).await;
    refused(redraft(json!([0, 1, 2])), NoSteps).await;
    assert_eq!(rig.get(&first).await["state"], "pending");

    ok(redraft(json!([1, 1]))).await;
    let lesson = rig.lesson(&id, "drafted").await;
    assert_eq!((&lesson["omitted"], &lesson["draft"]["secrets"]), (&json!([1]), &json!([])));
    assert_eq!(rig.get(&first).await["state"], "superseded");
    refused(rig.post(&format!("{first}/approve"), json!({})), AlreadyDecided).await;

    let reject = format!("decisions/{}/reject", text(&lesson["decision_id"]));
    assert_eq!(ok(rig.post(&reject, json!({}))).await["state"], "rejected");
    assert_eq!(rig.get(&format!("agents/{}/skills", rig.agent)).await["items"], json!([]));
    ok(redraft(json!([]))).await;
    assert_eq!(rig.lesson(&id, "drafted").await["draft"]["secrets"][0]["label"], "Password");
}

#[tokio::test]
async fn a_capture_is_bounded_and_only_for_the_nodes_own_grant() {
    let rig = Rig::new().await;
    let class = rig.class().await;
    let session = rig.get("sessions").await["items"][0]["id"].take();
    let again =
        || rig.post("demonstrations", json!({ "session_id": session, "intent": "File it" }));
    let good = class.capture(None, "Save");
    let with = |pointer: &str, value: Value| {
        let mut capture = good.clone();
        *capture.pointer_mut(pointer).unwrap() = value;
        capture
    };
    let large = [JPEG, &vec![0; MAX_THUMBNAIL_BYTES]].concat();
    for (capture, thumbnail, why) in [
        (with("/grant/epoch", json!(2)), JPEG, "no such grant"),
        (with("/grant/agent", json!(rig.add_agent().await)), JPEG, "no such grant"),
        (with("/steps", json!(vec![&good["steps"][0]; 201])), JPEG, "at most 200 steps"),
        (with("/steps", json!(vec![&good["steps"][2]; 61])), JPEG, "60 thumbnails"),
        (with("/steps", json!(TYPED)), JPEG, "must be a capture"),
        (good.clone(), b"<svg/>", "a JPEG"),
        (good.clone(), &large, "a JPEG"),
    ] {
        let (code, reason) = rig.offer_capture(&capture, thumbnail).await.closed().await;
        assert!(code == 1008 && reason.contains(why), "{code} {reason}");
    }
    let _other = rig.link_another().await;
    let address = rig.ws("/api/v1/node/captures");
    let mut other = dial(&address, &[("authorization", "Bearer other")]).await.unwrap();
    other.say(with("/steps", json!([good["steps"][0]]))).await;
    assert_eq!(other.closed().await.0, 1008);
    refused(again(), NoSteps).await;

    for _ in 0..2 {
        rig.upload(&with("/steps/1/value", json!("hunter2"))).await;
    }
    let made = ok(again()).await;
    assert_eq!(rig.lesson(text(&made["id"]), "drafted").await["steps"], good["steps"]);
}

#[tokio::test]
async fn a_new_link_is_told_again_of_a_demonstration_and_then_of_its_pause() {
    let (rig, boot) = (Rig::new().await, BootId::generate());
    let mut node = rig.link_as(boot, true).await;
    let (_, mut page) = rig.watch().await;
    let mut class = Class { grant: page.take(&mut node).await, page, node };
    let id = class.start().await;
    class.order(TeachOrder::Pause).await;
    let mut node = say_hello(&rig, boot).await;
    assert_eq!(node.confirm_grant().await, class.grant);
    assert_eq!(node.expect("demonstrate").await["demonstration"], id);
    assert_eq!(node.expect("teach").await["order"], "pause");
}

#[tokio::test]
async fn a_take_over_that_filled_its_capture_is_offered_as_cut_short() {
    let rig = Rig::new().await;
    let class = rig.class().await;
    let mut capture = class.capture(None, "Save");
    let mut all = vec![capture["steps"][0].clone(); MAX_STEPS - 1];
    all.push(capture["steps"][2].clone());
    capture["steps"] = all.into();
    rig.upload(&capture).await;
    let session = rig.get("sessions").await["items"][0]["id"].take();
    let again = rig.post("demonstrations", json!({ "session_id": session, "intent": "File it" }));
    let made = ok(again).await;
    assert_eq!((text(&made["state"]), text(&made["cut_short"])), ("captured", "limit"));
}

#[tokio::test]
async fn an_agent_that_has_read_nothing_yet_may_leave_after_empty() {
    let rig = Rig::new().await;
    let read = |query: &str| {
        let request = rig.under_agent(Method::GET, &format!("messages?{query}"));
        request.bearer_auth(&rig.keys.agent_token)
    };
    let said =
        ok(rig.post(&format!("agents/{}/messages", rig.agent), json!({ "text": "Hi" }))).await;
    for query in ["after=&wait=300", "after=&wait="] {
        assert_eq!(ok(read(query)).await["items"][0]["id"], said["id"]);
    }
    refused(read("after=yesterday"), BadRequest).await;
}
