//! Grants and releases, with pages and the node played by the test.

use deskside_protocol::BootId;
use deskside_protocol::ProblemCode::*;
use deskside_protocol::viewer::FromPage;
use reqwest::Method;
use serde_json::json;

use crate::support::*;

fn give_back(note: &str) -> FromPage {
    FromPage::GiveBack { note: Some(note.into()) }
}

#[tokio::test]
async fn a_grant_and_its_release_each_wait_for_the_node_and_leave_one_row() {
    let rig = Rig::new().await;
    let mut node = rig.link().await;
    let ((session, mut page), (_, mut other)) = (rig.watch().await, rig.watch().await);
    page.say(FromPage::TakeControl).await;
    let grant = node.expect("grant").await["grant"].take();
    assert_eq!(grant, json!({ "agent": rig.agent, "epoch": 1 }));
    assert_eq!(rig.control_rows().await, ["granted Owner"]);
    page.mode("taking").await;
    node.say(json!({ "type": "granted", "grant": grant })).await;
    let since = page.mode("yours").await["since"].take();
    assert_eq!(other.mode("other").await["since"], since);
    assert_eq!(other.is_refused(give_back("")).await.code, NotInControl);
    page.say(FromPage::Extend).await;
    assert_eq!(page.is_refused(FromPage::Extend).await.code, AlreadyExtended);
    assert!(page.is_refused(give_back(&"é".repeat(2001))).await.detail.contains("2000"));

    page.say(give_back(" planted note ")).await;
    assert_eq!(node.expect("release").await["reason"], "given-back");
    assert_eq!(rig.control(0).await["paused"], true);
    assert_eq!(rig.control_rows().await.len(), 1);
    let released = json!({ "type": "released", "epoch": 1, "reason": "given-back" });
    let (told, ()) = tokio::join!(rig.control(60), node.say(&released));
    assert_eq!(
        (&told["paused"], text(&told["hand_back"]["note"])),
        (&json!(false), "planted note")
    );
    for (page, yours) in [(&mut page, true), (&mut other, false)] {
        let notice = json!({ "type": "released", "reason": "given-back", "yours": yours });
        assert_eq!(page.expect("notice").await["notice"], notice);
    }
    node.say(released).await;
    node.heartbeat().await;
    assert_eq!(rig.control_rows().await, ["granted Owner", "released Owner given-back"]);
    let row = rig.get("audit").await["items"][0].take();
    assert_eq!(row["started_at"], since);
    assert_eq!(format!("sessions/{}", text(&row["session_id"])), session);

    let metrics = rig.metrics().await;
    assert!(metrics.contains("deskside_control_grants_total 1\n"));
    assert!(metrics.contains("deskside_control_releases_total{reason=\"given-back\"} 1\n"));
    for file in std::fs::read_dir(rig.data.path()).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains("planted note"));
    }
}

#[tokio::test]
async fn a_grant_that_cannot_be_written_is_not_given_and_a_release_is_written_later() {
    let rig = Rig::new().await;
    let mut node = rig.link().await;
    let (_, mut page) = rig.watch().await;
    let file = rig.data.path().join("deskside.db");
    let database = sqlx::AnyPool::connect(&format!("sqlite://{}", file.display())).await.unwrap();
    let run = async |sql: &'static str| sqlx::query(sql).execute(&database).await.unwrap();
    let fault = "CREATE TRIGGER fault BEFORE INSERT ON audit BEGIN SELECT RAISE(FAIL, 'full'); END";

    run(fault).await;
    assert_eq!(page.is_refused(FromPage::TakeControl).await.code, Unavailable);
    assert_eq!(rig.control(0).await["paused"], false);
    run("DROP TRIGGER fault").await;
    assert_eq!(page.take(&mut node).await["epoch"], 1);

    run(fault).await;
    page.say(give_back("")).await;
    node.confirm_release().await;
    assert_eq!(rig.control(0).await["paused"], false);
    assert_eq!(page.is_refused(FromPage::TakeControl).await.code, Unavailable);
    run("DROP TRIGGER fault").await;
    until("the release's row", async || rig.control_rows().await.len() == 2).await;
    assert_eq!(rig.control_rows().await, ["granted Owner", "released Owner given-back"]);
}

#[tokio::test]
async fn a_killed_server_closes_the_span_at_its_next_start_and_has_the_node_release() {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let runtime = runtime.unwrap();
    let (rig, boot) = (runtime.spawn(Rig::new()).await.unwrap(), BootId::generate());
    let mut node = rig.link_as(boot, true).await;
    let (_, mut page) = rig.watch().await;
    let grant = page.take(&mut node).await;
    // None of its tasks takes another step.
    tokio::task::spawn_blocking(|| drop(runtime)).await.unwrap();

    let rig = Rig::start(config(&rig.data), rig.data.clone(), Some(rig.keys.clone())).await;
    let rows = ["session.closed node-restarted", "control.released session-ended"];
    let trail = rig.get("audit").await;
    for (row, expected) in trail["items"].as_array().unwrap().iter().zip(rows) {
        assert_eq!(format!("{} {}", text(&row["kind"]), text(&row["reason"])), expected);
    }
    let mut node = rig.link_as(boot, true).await;
    node.say(json!({ "type": "granted", "grant": grant })).await;
    assert_eq!(node.confirm_release().await, "session-ended");
    assert_eq!(rig.control_rows().await, ["granted Owner", "released Owner session-ended"]);
    assert_eq!(rig.watch().await.1.take(&mut node).await["epoch"], 2);

    let keys = rig.keys.clone();
    let rows = rig.restart(Some(keys)).await.control_rows().await;
    assert_eq!(rows[2..], ["granted Owner", "released Owner session-ended"]);
}

#[tokio::test]
async fn a_killed_node_ends_the_span_when_it_comes_back_and_so_does_a_lapsed_lease() {
    let (rig, boot) = (Rig::new().await, BootId::generate());
    let mut node = rig.link_as(boot, true).await;
    let (_, mut page) = rig.watch().await;
    page.take(&mut node).await;
    drop(node);
    let mut node = rig.link_as(boot, true).await;
    assert_eq!(rig.control(0).await["paused"], true);
    node.say(json!({ "type": "released", "epoch": 1, "reason": "disconnected" })).await;
    node.expect("release-noted").await;
    assert_eq!(rig.control(0).await["hand_back"]["reason"], "disconnected");

    page.take(&mut node).await;
    drop(node);
    let _restarted = rig.link().await;
    assert_eq!(page.expect("ended").await["reason"], "node-restarted");
    assert_eq!(rig.control(60).await["hand_back"]["reason"], "session-ended");
    assert_eq!(
        rig.control_rows().await[1..],
        ["released Owner disconnected", "granted Owner", "released Owner session-ended"]
    );
}

#[tokio::test]
async fn a_person_retakes_control_from_a_new_page_and_closing_the_session_releases_it() {
    let rig = Rig::new().await;
    let mut node = rig.link().await;
    let (session, mut lost) = rig.watch().await;
    lost.take(&mut node).await;
    drop(lost);
    assert_eq!(rig.watch().await.1.take(&mut node).await["epoch"], 2);
    assert_eq!(rig.control(0).await["hand_back"], json!(null));

    ok(rig.owner(Method::DELETE, &session)).await;
    assert_eq!(node.confirm_release().await, "session-ended");
    assert_eq!(
        rig.control_rows().await[1..],
        ["released Owner handed-over", "granted Owner", "released Owner session-ended"]
    );
    assert_eq!(rig.get("audit").await["items"][0]["kind"], "session.closed");
}

#[tokio::test]
async fn an_agent_asks_for_a_person_and_learns_what_came_of_it() {
    let rig = Rig::new().await;
    let mut node = rig.link().await;
    let (_, mut page) = rig.watch().await;
    let asking = |method| rig.under_agent(method, "ask").bearer_auth(&rig.keys.agent_token);
    let ask = |reason: &str| asking(Method::POST).json(&json!({ "reason": reason }));
    for reason in [" ", &"x".repeat(2001)] {
        assert!(refused(ask(reason), BadRequest).await.detail.starts_with("reason"));
    }
    let theirs = rig.bare(Method::GET, &format!("agents/{}/control", rig.add_agent().await));
    refused(theirs.bearer_auth(&rig.keys.agent_token), Forbidden).await;

    ok(ask("Sign in")).await;
    page.view_where(|view| view["control"]["ask"]["reason"] == "Sign in").await;
    let (told, ()) = tokio::join!(rig.control(60), page.say(FromPage::DismissAsk));
    assert_eq!((&told["ask"], &told["ask_dismissed"]), (&json!(null), &json!(true)));
    ok(ask("Again")).await;
    let dismissal = rig.under_agent(Method::DELETE, "ask").bearer_auth(&rig.keys.owner_token);
    assert_eq!(ok(dismissal).await["ask_dismissed"], true);
    ok(ask("Never mind")).await;
    let told = ok(asking(Method::DELETE)).await;
    assert_eq!((&told["ask"], &told["ask_dismissed"]), (&json!(null), &json!(false)));

    page.take(&mut node).await;
    assert_eq!(ok(ask("And the code")).await["controller"]["name"], "Owner");
    page.say(give_back("Both done")).await;
    let (told, _) = tokio::join!(rig.control(60), node.confirm_release());
    assert_eq!((&told["ask"], text(&told["hand_back"]["note"])), (&json!(null), "Both done"));
}

#[tokio::test]
async fn every_page_sees_the_screens_dialog_for_as_long_as_it_can_be_answered() {
    let rig = Rig::new().await;
    let mut node = rig.link().await;
    let (_, mut page) = rig.watch().await;
    let dialog =
        json!({ "id": 1, "kind": "confirm", "origin": "", "message": "Pay?", "default_text": "" });
    node.say(json!({ "type": "dialog", "agent": rig.agent, "dialog": dialog })).await;
    page.view_where(|view| view["dialog"] == dialog).await;
    assert_eq!(rig.watch().await.1.expect("view").await["view"]["dialog"], dialog);
    drop(node);
    page.view_where(|view| view["dialog"].is_null()).await;
}

#[tokio::test]
async fn an_agent_that_waits_for_a_person_keeps_its_run() {
    let rig = Rig::new().await;
    rig.start_run("Waiting").await;
    let file = rig.data.path().join("deskside.db");
    let database = sqlx::AnyPool::connect(&format!("sqlite://{}", file.display())).await.unwrap();
    let backdate = "UPDATE runs SET started_at = started_at - 1000, renewed_at = started_at - 1000";
    sqlx::query(backdate).execute(&database).await.unwrap();
    let ask = rig.under_agent(Method::POST, "ask").json(&json!({ "reason": "Sign in" }));
    ok(ask.bearer_auth(&rig.keys.agent_token)).await;
    let renewed = until("a renewal", async || {
        let query = sqlx::query("SELECT id FROM runs WHERE renewed_at > started_at");
        query.fetch_optional(&database).await.unwrap().is_some()
    });
    tokio::select! {
        told = rig.control(300) => panic!("the wait ended: {told}"),
        () = renewed => {}
    }
}
