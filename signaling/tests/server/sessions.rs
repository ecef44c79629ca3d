use deskside_protocol::ProblemCode::*;
use deskside_protocol::fleet::Capabilities;
use deskside_protocol::link::FromNode;
use deskside_protocol::viewer::FromPage;
use deskside_protocol::{BootId, Channel, CloseReason};
use deskside_signaling::storage::{TokenHash, TokenKind};
use reqwest::Method;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_session_is_recorded_from_its_opening_to_its_end() {
    let rig = Rig::new().await;
    let mut link = rig.link().await;
    let (session, mut page) = rig.watch().await;
    assert_eq!(link.expect("watch").await["agent"], json!(rig.agent));
    assert_eq!(page.expect("view").await["view"]["state"], "connecting");
    assert_eq!(rig.open().await.0, session, "a second page joins the same session");

    ok(rig.owner(Method::DELETE, &session)).await;
    assert_eq!(page.expect("ended").await["reason"], "closed-by-user");
    link.expect("unwatch").await;
    ok(rig.owner(Method::DELETE, &session)).await;
    let late = refused(rig.owner(Method::POST, &format!("{session}/tickets")), SessionEnded).await;
    assert_eq!(late.reason, Some(CloseReason::ClosedByUser));

    let record = rig.get(&session).await;
    let fields =
        ["state", "channel", "open_reason", "close_reason"].map(|name| text(&record[name]));
    assert_eq!(fields, ["ended", "screen", "watch", "closed-by-user"]);
    assert_eq!(rig.audit().await, ["session.closed closed-by-user", "session.opened watch"]);
    let row = &rig.get("audit").await["items"][0];
    assert_eq!((&row["session_id"], &row["actor"]), (&record["id"], &record["user"]));
    assert_eq!((&row["node_id"], &row["agent_id"]), (&json!(rig.keys.node_id), &json!(rig.agent)));
}

#[tokio::test]
async fn a_node_that_cannot_serve_refuses_and_no_session_opens() {
    let rig = Rig::new().await;
    refused(rig.opening(rig.agent), NodeOffline).await;
    let _link = rig.link_as(BootId::generate(), false).await;
    refused(rig.opening(rig.agent), NoBrowser).await;
    refused(rig.opening(rig.agent).json(&json!({ "channel": "terminal" })), NoTerminal).await;
    assert_eq!(rig.get("sessions").await["items"], json!([]));
}

#[tokio::test]
async fn a_third_session_on_a_node_is_refused_with_the_two_that_are_open() {
    let rig = Rig::new().await;
    let agents = [rig.agent, rig.add_agent().await, rig.add_agent().await];
    let _link = rig.link().await;
    for agent in &agents[..2] {
        ok(rig.opening(*agent)).await;
    }
    let problem = refused(rig.opening(agents[2]), NodeSessionLimit).await;
    assert_eq!(
        problem.detail,
        "This computer already has 2 live views. Close one to open another."
    );
    let open = problem.sessions.unwrap();
    let holders: Vec<_> = open.iter().map(|open| (open.agent_id, &*open.user.name)).collect();
    assert_eq!(holders, [(agents[0], "Owner"), (agents[1], "Owner")]);
}

#[tokio::test]
async fn a_full_organization_refuses_without_using_up_the_rate() {
    let rig = Rig::with(|config| {
        config.limits.sessions_per_organization = 1;
        config.limits.session_opens_per_minute = 2;
    })
    .await;
    let other = rig.add_agent().await;
    let _link = rig.link().await;
    let (session, _) = rig.open().await;
    for _ in 0..2 {
        assert_eq!(refused(rig.opening(other), OrgSessionLimit).await.sessions.unwrap().len(), 1);
    }
    ok(rig.owner(Method::DELETE, &session)).await;
    ok(rig.opening(other)).await;
}

#[tokio::test]
async fn the_organizations_limit_spans_nodes_and_lists_only_what_the_caller_may_see() {
    let rig = Rig::with(|config| config.limits.sessions_per_organization = 1).await;
    let (_link, (other, _other_link)) = (rig.link().await, rig.link_another().await);
    rig.set(json!({ "watch_policy": "members" })).await;
    let member = rig.add_person("Member", "member").await;
    ok(rig.opening(other)).await;
    assert_eq!(refused(rig.opening(rig.agent), OrgSessionLimit).await.sessions.unwrap().len(), 1);
    let opening = rig.under_agent(Method::POST, "sessions").bearer_auth(member);
    assert_eq!(refused(opening, OrgSessionLimit).await.sessions.unwrap(), []);
}

#[tokio::test]
async fn a_page_keeps_its_session_and_control_when_it_changes_channel() {
    let rig = Rig::new().await;
    let mut link = rig.link().await;
    let (session, mut page) = rig.watch().await;
    let switch = FromPage::Channel { channel: Channel::Terminal };
    assert_eq!(page.is_refused(switch).await.code, NoTerminal);
    let without = Capabilities::assumed(true, "Linux".into(), "0".into());
    let capabilities = Capabilities { terminal: true, ..without };
    link.say(FromNode::Capabilities { capabilities }).await;
    page.take(&mut link).await;
    for (channel, other) in [("terminal", "screen"), ("screen", "terminal")] {
        page.say(json!({ "type": "channel", "channel": channel })).await;
        let view = page.view_where(|view| view["channel"] == channel).await;
        assert_eq!(view["control"]["mode"]["type"], "yours");
        let asked = link.expect("channels").await;
        assert_eq!((&asked[channel], &asked[other]), (&json!(true), &json!(false)));
        assert_eq!(rig.get(&session).await["channel"], channel);
    }
    assert_eq!(rig.audit().await, ["control.granted", "session.opened watch"]);
}

#[tokio::test]
async fn opening_is_rate_limited_and_joining_is_not() {
    let rig = Rig::with(|config| config.limits.session_opens_per_minute = 1).await;
    let _link = rig.link().await;
    rig.open().await;
    let (session, _) = rig.open().await;
    ok(rig.owner(Method::DELETE, &session)).await;
    let response = rig.opening(rig.agent).send().await.unwrap();
    assert_eq!(response.status(), 429);
    assert!(response.headers().contains_key("retry-after"));
}

#[tokio::test]
async fn a_ticket_opens_one_socket_to_its_own_session() {
    let rig = Rig::new().await;
    let other = rig.add_agent().await;
    let _link = rig.link().await;
    let other = format!("sessions/{}", text(&ok(rig.opening(other)).await["id"]));
    let (session, socket) = rig.open().await;
    let elsewhere = dial(&socket.replace(&session, &other), &[]).await;
    assert_eq!(elsewhere.unwrap_err().code, Unauthenticated);
    let _page = dial(&socket, &[]).await.unwrap();
    assert_eq!(dial(&socket, &[]).await.unwrap_err().code, Unauthenticated);
}

#[tokio::test]
async fn a_ticket_dies_with_its_token_even_before_the_desk_is_told() {
    let rig = Rig::new().await;
    let _link = rig.link().await;
    let (_, socket) = rig.open().await;
    let token = TokenHash::of(&rig.keys.owner_token);
    assert!(rig.store().await.revoke_token(&token, TokenKind::Api).await.unwrap());
    assert_eq!(dial(&socket, &[]).await.unwrap_err().code, Unauthenticated);
}

#[tokio::test]
async fn a_full_session_has_room_again_once_a_page_leaves() {
    let rig = Rig::with(|config| config.limits.viewers_per_session = 1).await;
    let _link = rig.link().await;
    let (_, spare) = rig.open().await;
    let (_, page) = rig.watch().await;
    refused(rig.opening(rig.agent), ViewerLimit).await;
    assert_eq!(dial(&spare, &[]).await.unwrap_err().code, ViewerLimit);
    drop(page);
    until("room", async || rig.opening(rig.agent).send().await.unwrap().status() == 200).await;
}

#[tokio::test]
async fn a_stop_ends_sessions_and_tells_their_pages() {
    let rig = Rig::new().await;
    let mut link = rig.link().await;
    let (_, mut page) = rig.watch().await;
    let rig = rig.restart(None).await;
    assert_eq!(page.expect("ended").await["reason"], "node-unavailable");
    assert_eq!(link.closed().await, (1001, "the server is stopping".into()));
    assert_eq!(rig.audit().await, ["session.closed node-unavailable", "session.opened watch"]);
}

#[tokio::test]
async fn sessions_left_open_by_a_crash_are_closed_at_the_next_start() {
    let crashed = Rig::new().await;
    let _link = crashed.link().await;
    let (session, _) = crashed.open().await;
    // The files of a running server are what a crash leaves.
    let data = tempfile::tempdir().unwrap();
    for file in ["deskside.db", "deskside.db-wal"] {
        std::fs::copy(crashed.data.path().join(file), data.path().join(file)).unwrap();
    }
    let rig = Rig::start(config(&data), data.into(), None).await;
    assert_eq!(rig.get(&session).await["state"], "ended");
    assert_eq!(rig.audit().await, ["session.closed node-restarted", "session.opened watch"]);
}

#[tokio::test]
async fn nothing_opens_unaudited_and_an_end_is_written_once_it_can_be() {
    let rig = Rig::new().await;
    let _link = rig.link().await;
    let (session, mut page) = rig.watch().await;
    let url = format!("sqlite://{}", rig.data.path().join("deskside.db").display());
    let database = sqlx::AnyPool::connect(&url).await.unwrap();
    let fault = "CREATE TRIGGER fault BEFORE INSERT ON audit BEGIN SELECT RAISE(FAIL, 'full'); END";
    sqlx::query(fault).execute(&database).await.unwrap();

    ok(rig.owner(Method::DELETE, &session)).await;
    page.expect("ended").await;
    refused(rig.opening(rig.agent), Unavailable).await;
    sqlx::query("DROP TRIGGER fault").execute(&database).await.unwrap();
    until("the end to be written", async || rig.get(&session).await["state"] == "ended").await;
    assert_eq!(rig.audit().await, ["session.closed closed-by-user", "session.opened watch"]);
}
