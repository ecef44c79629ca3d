//! Pages and players, with media through the real SFU.

use deskside_protocol::ProblemCode::*;
use deskside_protocol::Quality::{Sharp, Smooth, Steady};
use deskside_protocol::channel::FromPublisher;
use reqwest::{Method, RequestBuilder};
use serde_json::json;

use crate::support::rtc::{Connected, Peer};
use crate::support::*;

async fn publish(rig: &Rig, link: &mut Socket) -> Connected {
    link.expect("watch").await;
    let peer = Peer::publisher();
    link.say(json!({ "type": "offer", "agent": rig.agent, "sdp": peer.offer })).await;
    peer.connect(text(&link.expect("answer").await["sdp"])).await
}

async fn play(page: &mut Socket) -> Connected {
    let peer = Peer::viewer();
    page.say(json!({ "type": "offer", "sdp": peer.offer })).await;
    peer.connect(text(&page.expect("answer").await["sdp"])).await
}

fn whep(rig: &Rig, query: &str, offer: &str) -> RequestBuilder {
    let request = rig.owner(Method::POST, &format!("agents/{}/whep{query}", rig.agent));
    request.header("content-type", "application/sdp").body(offer.to_owned())
}

#[tokio::test]
async fn watching_binds_to_runs_counts_bytes_and_changes_no_run() {
    let rig = Rig::new().await;
    let mut link = rig.link().await;
    let first = rig.start_run("First").await;
    let (session, mut page) = rig.watch().await;
    let mut video = play(&mut page).await;
    assert_eq!(rig.get(&session).await["runs"], json!([]));
    let _screen = publish(&rig, &mut link).await;
    page.view_where(|view| view["state"] == "live").await;
    video.receives(Sharp).await;

    let second = rig.start_run("Second").await;
    page.view_where(|view| view["brief"]["title"] == "Second").await;
    until("bytes to be counted", async || {
        link.heartbeat().await;
        page.expect("tick").await["bytes"] != 0
    })
    .await;
    ok(rig.owner(Method::DELETE, &session)).await;
    let bound = rig.get(&session).await["runs"].take();
    let bound: Vec<_> = bound.as_array().unwrap().iter().map(|run| &run["run_id"]).collect();
    assert_eq!(bound, [&first["id"], &second["id"]]);
    assert_eq!(rig.get(&format!("runs/{}", text(&first["id"]))).await, first);
}

#[tokio::test]
async fn a_choice_of_quality_moves_one_viewer_and_is_remembered() {
    let rig = Rig::new().await;
    let mut link = rig.link().await;
    let ((_, mut page), (_, mut other)) = (rig.watch().await, rig.watch().await);
    let _screen = publish(&rig, &mut link).await;
    let (mut video, mut other_video) = (play(&mut page).await, play(&mut other).await);
    video.receives(Sharp).await;
    page.say(json!({ "type": "quality", "quality": "steady" })).await;
    assert_eq!(page.view_where(|view| view["chosen"] == "steady").await["active"], "steady");
    video.receives(Steady).await;
    other_video.receives(Sharp).await;
    play(&mut page).await.receives(Steady).await;

    drop((link, page, other));
    let rig = rig.restart(None).await;
    let _link = rig.link().await;
    assert_eq!(rig.watch().await.1.expect("view").await["view"]["chosen"], "steady");
}

#[tokio::test]
async fn a_backlog_lowers_the_viewer_of_that_layer_and_tells_its_page() {
    let rig = Rig::new().await;
    let mut link = rig.link().await;
    let (_, mut page) = rig.watch().await;
    let screen = publish(&rig, &mut link).await;
    let mut video = play(&mut page).await;
    video.receives(Sharp).await;
    screen.say(FromPublisher::Backlog { layer: Sharp, frames: 4 }).await;
    until("a lower tier", async || {
        link.heartbeat().await;
        rig.metrics().await.contains("quality_changes_total{change=\"lowered\"} 1\n")
    })
    .await;
    assert_eq!(page.view_where(|view| view["active"] == "smooth").await["chosen"], "sharp");
    video.receives(Smooth).await;

    // A new offer starts on the lowered tier, and need not be lowered again.
    play(&mut page).await.receives(Smooth).await;
    assert!(rig.metrics().await.contains("quality_changes_total{change=\"lowered\"} 1\n"));
}

#[tokio::test]
async fn a_page_is_told_what_was_wrong_and_hurts_no_other() {
    let rig = Rig::with(|config| config.limits.refreshes_per_minute = 1).await;
    let mut link = rig.link().await;
    let ((_, mut page), (_, mut other)) = (rig.watch().await, rig.watch().await);
    page.say(json!({ "type": "refresh" })).await;
    for (message, code) in [
        ("{", "bad-request"),
        (r#"{"type":"quality","quality":"best"}"#, "bad-request"),
        (r#"{"type":"offer","sdp":"nonsense"}"#, "bad-offer"),
        (r#"{"type":"refresh"}"#, "rate-limited"),
    ] {
        page.send(message).await;
        assert_eq!(page.expect("problem").await["problem"]["code"], code);
    }
    for _ in 0..120 {
        page.send("{").await;
    }
    while page.expect("problem").await["problem"]["code"] != "rate-limited" {}
    page.send(&" ".repeat(65 << 10)).await;
    assert_eq!(page.closed().await, (1009, "a message was over the limit of 65536 bytes".into()));

    let _screen = publish(&rig, &mut link).await;
    play(&mut other).await.receives(Sharp).await;
}

#[tokio::test]
async fn a_whep_player_opens_a_session_plays_and_leaves() {
    let rig = Rig::with(|config| config.limits.viewers_per_session = 1).await;
    let mut link = rig.link().await;
    let peer = Peer::viewer();
    let response = whep(&rig, "?quality=smooth", &peer.offer).send().await.unwrap();
    assert_eq!(response.status(), 201);
    assert_eq!(response.headers()["content-type"], "application/sdp");
    let location = response.headers()["location"].to_str().unwrap().to_owned();
    let mut video = peer.connect(&response.text().await.unwrap()).await;
    let _screen = publish(&rig, &mut link).await;
    video.receives(Smooth).await;

    refused(whep(&rig, "", &Peer::viewer().offer), ViewerLimit).await;
    refused(rig.owner(Method::PUT, &location), MethodNotAllowed).await;
    ok(rig.owner(Method::DELETE, &location)).await;
    refused(rig.owner(Method::DELETE, &location), NotFound).await;
    rig.watch().await;
    assert_eq!(rig.audit().await, ["session.opened whep"]);
}

#[tokio::test]
async fn a_bad_whep_offer_opens_no_session() {
    let rig = Rig::new().await;
    let _link = rig.link().await;
    let offer = Peer::viewer().offer;
    refused(whep(&rig, "", "nonsense"), BadOffer).await;
    refused(whep(&rig, "", ""), BadOffer).await;
    assert!(
        refused(whep(&rig, "?quality=best", &offer), BadRequest).await.detail.contains("sharp")
    );
    let vp8 = refused(whep(&rig, "", &offer.replace("H264", "VP8")), NoH264).await;
    assert!(vp8.detail.contains("H.264"));
    assert_eq!(rig.get("sessions").await["items"], json!([]));
}
