//! Recordings, with the node played by the test.

use deskside_protocol::BootId;
use deskside_protocol::ProblemCode::*;
use deskside_protocol::link::{FromNode, LINK_PATH, PROTOCOL_VERSION};
use deskside_protocol::viewer::FromPage;
use deskside_signaling::{Blobs, tidy_recordings};
use futures_util::SinkExt;
use jiff::{SignedDuration, Timestamp};
use reqwest::Method;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use crate::support::*;

/// Dials the recording's upload, and gives how much of it is stored.
async fn upload(rig: &Rig, order: &Value) -> (Socket, Value) {
    let path = format!("/api/v1/node/recordings/{}", text(&order["id"]));
    let mut socket = rig.dial_as_node(&path).await.unwrap();
    let first = serde_json::from_slice(&socket.next().await.into_data()).unwrap();
    (socket, first)
}

async fn send(socket: &mut Socket, piece: impl Into<Vec<u8>>) -> Value {
    socket.0.send(Message::binary(piece.into())).await.unwrap();
    serde_json::from_slice(&socket.next().await.into_data()).unwrap()
}

/// Links, and leaves unread what the server says first.
pub async fn say_hello(rig: &Rig, boot: BootId) -> Socket {
    let mut link = rig.dial_as_node(LINK_PATH).await.unwrap();
    let (protocol, version, platform) = (PROTOCOL_VERSION, "0".into(), "linux".into());
    let (has_browser, capabilities) = (true, None);
    link.say(FromNode::Hello { protocol, boot, version, platform, has_browser, capabilities })
        .await;
    link
}

async fn take(page: &mut Socket, node: &mut Socket) -> Value {
    page.take(node).await;
    node.expect("record").await["order"].take()
}

async fn bytes(rig: &Rig, path: &str, range: &str) -> (u16, String) {
    let request = rig.owner(Method::GET, &format!("{path}/file")).header("range", range);
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

/// A session is bound at its first frame, and this node sends none.
async fn start_run_in(rig: &Rig, session: &str) -> String {
    let (store, run) = (rig.store().await, rig.start_run("Invoices").await["id"].take());
    let org = store.home().await.unwrap().unwrap().org;
    let session = session.trim_start_matches("sessions/").parse().unwrap();
    store.bind_run(org, session, text(&run).parse().unwrap(), Timestamp::now()).await.unwrap();
    format!("runs/{}", text(&run))
}

fn objects(rig: &Rig) -> usize {
    std::fs::read_dir(rig.data.path().join("recordings")).map_or(0, Iterator::count)
}

#[tokio::test]
async fn a_take_over_is_recorded_resumed_served_by_range_and_swept_when_its_time_is_up() {
    let rig = Rig::new().await;
    let mut node = rig.link().await;
    let (session, mut page) = rig.watch().await;
    let run = start_run_in(&rig, &session).await;
    let receipt = async || rig.get(&format!("{run}/receipt")).await["sessions"][0].take();
    assert_eq!(receipt().await["not_recorded"], "watching");

    let order = take(&mut page, &mut node).await;
    assert_eq!(order["watermark"], "DESKSIDE · LIVE VIEW · Agent @ Node");
    assert_eq!((&order["max_bytes"], &order["max_seconds"]), (&json!(200_000_000), &json!(14_400)));
    let path = format!("recordings/{}", text(&order["id"]));
    refused(rig.owner(Method::GET, &format!("{path}/file")), NotRecorded).await;
    let (mut socket, stored) = upload(&rig, &order).await;
    assert_eq!(stored["bytes"], 0);
    page.view_where(|view| view["recording"]["type"] == "on").await;
    assert_eq!(send(&mut socket, "0123").await["bytes"], 4);
    drop(socket);
    let (mut socket, stored) = upload(&rig, &order).await;
    assert_eq!(stored["bytes"], 4);
    send(&mut socket, "456789").await;
    socket.say(json!({ "type": "reached", "duration_ms": 2000 })).await;
    assert_eq!(rig.get("runs").await["items"][0]["recorded"], true);

    ok(rig.owner(Method::DELETE, &session)).await;
    assert_eq!(node.expect("stop-recording").await["recording"], order["id"]);
    socket.say(json!({ "type": "ended", "why": null })).await;
    socket.expect("refused").await;
    let saved = receipt().await["recordings"][0].take();
    assert_eq!((text(&saved["state"]), &saved["duration_ms"]), ("saved", &json!(2000)));
    assert_eq!(saved["spans"][0]["person"]["name"], "Owner");
    assert_eq!(saved, rig.get(&path).await);

    let member = rig.add_person("Member", "member").await;
    let as_member = |path: &str| rig.bare(Method::GET, path).bearer_auth(&member);
    refused(as_member(&format!("{path}/file")), Forbidden).await;
    assert_eq!(ok(as_member("recordings")).await["items"], json!([]));
    assert_eq!(ok(as_member(&format!("{run}/receipt"))).await["sessions"], json!([]));
    rig.set(json!({ "watch_policy": "members" })).await;
    assert_eq!(ok(as_member("recordings")).await["items"][0], saved);

    // In parts, in both forms, and as one file.
    let (store, blobs) = (rig.store().await, Blobs::on_disk(rig.data.path()).unwrap());
    let after = |hours| Timestamp::now() + SignedDuration::from_hours(hours);
    for (hours, held) in [(0, 1), (1, 2), (2, 1), (14 * 24 - 1, 1)] {
        tidy_recordings(&store, &blobs, after(hours)).await.unwrap();
        assert_eq!(objects(&rig), held);
        assert_eq!(bytes(&rig, &path, "all").await, (200, "0123456789".into()));
        assert_eq!(bytes(&rig, &path, "bytes=3-5").await, (206, "345".into()));
        assert_eq!(bytes(&rig, &path, "bytes=10-").await.0, 416);
    }
    assert_eq!(rig.set(json!({ "retention_days": 400 })).await["retention_days"], 90);
    tidy_recordings(&store, &blobs, after(89 * 24)).await.unwrap();
    assert_eq!(objects(&rig), 1);
    tidy_recordings(&store, &blobs, after(90 * 24 + 1)).await.unwrap();
    assert_eq!(objects(&rig), 0);
    refused(rig.owner(Method::GET, &format!("{path}/file")), NotRecorded).await;
    assert_eq!(receipt().await["not_recorded"], "expired");
    assert_eq!(rig.get(&run).await["recorded"], false);
}

#[tokio::test]
async fn a_new_link_is_asked_again_for_each_recording_that_still_runs() {
    let (rig, boot) = (Rig::new().await, BootId::generate());
    let relink = async |boot| {
        let (mut node, mut asked) = (say_hello(&rig, boot).await, Vec::new());
        let clock = json!({ "unix_ms": 1, "utc_offset_seconds": 0 });
        node.say(json!({ "type": "heartbeat", "clock": clock })).await;
        loop {
            let message: Value = serde_json::from_slice(&node.next().await.into_data()).unwrap();
            match text(&message["type"]) {
                "record" => asked.push(message["order"]["id"].clone()),
                "heartbeat" => return (node, Value::from(asked)),
                _ => {}
            }
        }
    };
    let mut node = rig.link_as(boot, true).await;
    let (_, mut page) = rig.watch().await;
    let order = take(&mut page, &mut node).await;
    let (_node, asked) = relink(boot).await;
    assert_eq!(asked, json!([order["id"]]));
    let (mut socket, _) = upload(&rig, &order).await;
    let (_node, asked) = relink(boot).await;
    assert_eq!(asked, json!([order["id"]]));

    socket.say(json!({ "type": "ended", "why": "interrupted" })).await;
    page.view_where(|view| view["recording"]["type"] == "stopped").await;
    let (mut node, asked) = relink(boot).await;
    assert_eq!(asked, json!([]));

    page.say(FromPage::GiveBack { note: None }).await;
    node.confirm_release().await;
    take(&mut page, &mut node).await;
    assert_eq!(relink(BootId::generate()).await.1, json!([]));
}

#[tokio::test]
async fn storage_that_is_away_blocks_no_take_over_and_the_page_audit_and_receipt_say_so() {
    let rig = Rig::new().await;
    let obstacle = rig.data.path().join("recordings");
    std::fs::write(&obstacle, "").unwrap();
    let mut node = rig.link().await;
    let (session, mut page) = rig.watch().await;
    let run = start_run_in(&rig, &session).await;
    let order = take(&mut page, &mut node).await;
    assert_eq!(upload(&rig, &order).await.1["type"], "refused");
    let view = page.view_where(|view| view["recording"]["type"] == "stopped").await;
    assert_eq!(view["recording"]["why"], "storage-unavailable");
    assert_eq!(view["control"]["mode"]["type"], "yours");
    assert_eq!(rig.audit().await[0], "session.unrecorded storage-unavailable");
    let receipt = rig.get(&format!("{run}/receipt")).await;
    assert_eq!(receipt["sessions"][0]["not_recorded"], "storage-unavailable");
    let counted = "deskside_recordings_ended_total{reason=\"storage-unavailable\"} 1\n";
    assert!(rig.metrics().await.contains(counted));
    assert!(
        rig.metrics().await.contains(&counted.replace("recordings_ended", "recording_failures"))
    );

    std::fs::remove_file(obstacle).unwrap();
    page.say(FromPage::GiveBack { note: None }).await;
    node.confirm_release().await;
    let again = take(&mut page, &mut node).await;
    assert_eq!(upload(&rig, &again).await.1["type"], "stored");
}

#[tokio::test]
async fn watching_is_recorded_only_by_the_owners_choice_and_stops_at_the_size_limit() {
    let rig = Rig::with(|config| config.limits.recording_max_mb = 1).await;
    let mut node = rig.link().await;
    let (session, _page) = rig.watch().await;
    assert_eq!(rig.get("recordings").await["items"], json!([]));
    ok(rig.owner(Method::DELETE, &session)).await;

    let (admin, opt_in) =
        (rig.add_person("Admin", "admin").await, json!({ "record_watching": true }));
    refused(rig.setting(opt_in.clone()).bearer_auth(admin), Forbidden).await;
    rig.set(opt_in).await;
    let (_, mut page) = rig.watch().await;
    let order = node.expect("record").await["order"].take();
    let (mut socket, _) = upload(&rig, &order).await;
    assert_eq!(send(&mut socket, vec![0; 600_000]).await["bytes"], 600_000);
    assert_eq!(send(&mut socket, vec![0; 600_000]).await["type"], "refused");
    page.view_where(|view| view["recording"]["why"] == "size-limit").await;
    let kept = rig.get(&format!("recordings?agent_id={}", rig.agent)).await["items"][0].take();
    assert_eq!((text(&kept["state"]), text(&kept["why"])), ("saved", "size-limit"));

    let _other = rig.link_another().await;
    let path = rig.ws(&format!("/api/v1/node/recordings/{}", text(&order["id"])));
    let refusal = dial(&path, &[("authorization", "Bearer other")]).await.unwrap_err();
    assert_eq!(refusal.code, NotFound);
}
