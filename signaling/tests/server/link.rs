use deskside_protocol::BootId;
use deskside_protocol::link::LINK_PATH;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn pages_learn_what_the_node_reports() {
    let rig = Rig::new().await;
    let mut link = rig.link().await;
    let (_, mut page) = rig.watch().await;
    assert_eq!(page.expect("tick").await["clock"]["utc_offset_seconds"], 3600);
    link.heartbeat().await;
    assert!(page.expect("tick").await["clock"]["unix_ms"].as_i64().unwrap() < 2_000_000);

    link.say(json!({ "type": "screen-failed", "agent": rig.agent, "detail": "no memory" })).await;
    page.view_where(|view| view["failure"] == "no memory").await;
    link.say(json!({ "type": "restarted", "agent": rig.agent, "what": "browser" })).await;
    assert_eq!(page.expect("restarted").await["what"], "browser");
    let tab = json!({ "title": "Ledger", "url": "about:blank" });
    link.say(json!({ "type": "page", "agent": rig.agent, "page": tab })).await;
    assert_eq!(page.view_where(|view| view["page"] == tab).await["failure"], json!(null));
    assert_eq!(rig.watch().await.1.expect("view").await["view"]["page"], tab);
}

#[tokio::test]
async fn a_session_survives_a_new_link_and_ends_when_the_node_restarts() {
    let (rig, boot) = (Rig::new().await, BootId::generate());
    let link = rig.link_as(boot, true).await;
    let (session, mut page) = rig.watch().await;
    assert_eq!(rig.get("nodes").await["items"][0]["online"], true);
    drop(link);
    until("offline", async || rig.get("nodes").await["items"][0]["online"] == false).await;

    let mut link = rig.link_as(boot, true).await;
    assert_eq!(rig.get(&session).await["state"], "connecting");
    let _restarted = rig.link().await;
    assert_eq!(page.expect("ended").await["reason"], "node-restarted");
    assert!(link.closed().await.1.contains("replaced"));
    assert_ne!(rig.open().await.0, session);
}

#[tokio::test]
async fn a_link_outlasts_what_it_cannot_read_and_says_why_it_refuses() {
    let rig = Rig::new().await;
    let mut link = rig.link().await;
    rig.open().await;
    link.send("not JSON").await;
    link.say(json!({ "type": "from-the-future" })).await;
    link.say(json!({ "type": "offer", "agent": rig.agent, "sdp": "nonsense" })).await;
    assert!(text(&link.expect("offer-refused").await["detail"]).contains("SDP"));

    let mut newer = rig.dial_as_node(LINK_PATH).await.unwrap();
    let hello = json!({
        "type": "hello", "protocol": 99, "boot": BootId::generate(),
        "version": "9", "platform": "linux", "has_browser": true,
    });
    newer.say(hello).await;
    assert!(newer.closed().await.1.contains("protocol 99"));
    link.heartbeat().await;
}
