//! Roles and policies, and control between two people.

use deskside_protocol::Policy;
use deskside_protocol::ProblemCode::*;
use deskside_protocol::viewer::FromPage;
use reqwest::Method;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn only_the_owner_adds_people_and_sets_policies() {
    let rig = Rig::new().await;
    let admin = rig.add_person(" Admin\n", "admin").await;
    let add =
        |name, role| rig.bare(Method::POST, "people").json(&json!({ "name": name, "role": role }));
    refused(add("Member", "member").bearer_auth(&admin), Forbidden).await;
    ok(rig.bare(Method::GET, "people").bearer_auth(&admin)).await;
    refused(rig.setting(json!({ "control_policy": "admins" })).bearer_auth(&admin), Forbidden)
        .await;
    for request in [
        add("Second", "owner"),
        add(" ", "member"),
        rig.setting(json!({ "control_policy": "anyone" })),
        rig.setting(json!({ "control": "admins" })),
    ] {
        refused(request.bearer_auth(&rig.keys.owner_token), BadRequest).await;
    }
    let people = rig.get("people").await["items"].take();
    assert_eq!((text(&people[0]["name"]), text(&people[1]["role"])), ("Admin", "owner"));

    let node = rig.set(json!({ "watch_policy": "members" })).await;
    assert_eq!((text(&node["watch_policy"]), text(&node["control_policy"])), ("members", "owner"));
    assert_eq!(rig.get("nodes").await["items"][0], node);
}

#[tokio::test]
async fn a_refusal_names_the_policy_and_is_audited_but_a_flood_leaves_one_row() {
    let rig = Rig::with(|config| config.limits.control_requests_per_minute = 2).await;
    let _node = rig.link().await;
    let member = rig.add_person("Member", "member").await;
    for (method, path) in [(Method::POST, "sessions"), (Method::GET, "control")] {
        let problem = refused(rig.under_agent(method, path).bearer_auth(&member), Forbidden).await;
        assert_eq!(problem.policy, Some(Policy::Owner));
    }

    rig.set(json!({ "watch_policy": "members" })).await;
    let mut page = rig.watch_as(&member).await;
    page.view_where(|view| view["control"]["denied_by"] == "owner").await;
    let problem = page.is_refused(FromPage::TakeControl).await;
    assert_eq!((problem.code, problem.policy), (ControlPolicy, Some(Policy::Owner)));
    assert_eq!(problem.detail, "Only the owner of this computer can take control.");
    assert_eq!(page.is_refused(FromPage::DismissAsk).await.code, ControlPolicy);
    rig.set(json!({ "control_policy": "admins" })).await;
    page.view_where(|view| view["control"]["denied_by"] == "admins").await;
    assert_eq!(page.is_refused(FromPage::RequestControl).await.policy, Some(Policy::Admins));
    for _ in 0..3 {
        assert_eq!(page.is_refused(FromPage::TakeControl).await.code, RateLimited);
    }
    let rows = ["control-policy", "control-policy", "rate-limited"];
    assert_eq!(rig.control_rows().await, rows.map(|reason| format!("refused Member {reason}")));
    assert!(rig.metrics().await.contains("control_refusals_total{reason=\"rate-limited\"} 3\n"));
}

#[tokio::test]
async fn tries_for_control_are_counted_across_nodes() {
    let mut rig = Rig::with(|config| config.limits.control_requests_per_minute = 1).await;
    let _node = rig.link().await;
    let (_, mut here) = rig.watch().await;
    assert_eq!(here.is_refused(FromPage::RequestControl).await.code, NotInControl);

    let (agent, _other) = rig.link_another().await;
    rig.agent = agent;
    let (_, mut there) = rig.watch().await;
    assert_eq!(there.is_refused(FromPage::RequestControl).await.code, RateLimited);
}

#[tokio::test]
async fn losing_the_right_to_control_revokes_it_and_losing_the_right_to_watch_ends_the_session() {
    let rig = Rig::new().await;
    let mut node = rig.link().await;
    rig.set(json!({ "watch_policy": "members", "control_policy": "members" })).await;
    let mut page = rig.watch_as(&rig.add_person("Member", "member").await).await;
    page.take(&mut node).await;
    rig.set(json!({ "control_policy": "admins" })).await;
    assert_eq!(node.confirm_release().await, "revoked");
    assert_eq!(page.expect("notice").await["notice"]["reason"], "revoked");

    rig.set(json!({ "watch_policy": "owner", "control_policy": "members" })).await;
    page.take(&mut node).await;
    rig.set(json!({ "control_policy": "owner" })).await;
    assert_eq!(page.expect("ended").await["reason"], "access-revoked");
    assert_eq!(node.confirm_release().await, "revoked");
    assert_eq!(rig.control_rows().await, ["granted Member", "released Member revoked"].repeat(2));
}

#[tokio::test]
async fn signing_out_revokes_that_browsers_control() {
    let rig = Rig::new().await;
    let mut node = rig.link().await;
    let request = rig.bare(Method::POST, "sign-in").json(&json!({ "token": rig.keys.owner_token }));
    let response = request.send().await.unwrap();
    let cookie = response.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    let opened = ok(rig.under_agent(Method::POST, "sessions").header("cookie", cookie)).await;
    let (id, ticket) = (text(&opened["id"]), text(&opened["ticket"]));
    let address = rig.ws(&format!("/api/v1/sessions/{id}/socket?ticket={ticket}"));
    let mut page = dial(&address, &[]).await.unwrap();
    page.take(&mut node).await;
    ok(rig.bare(Method::POST, "sign-out").header("cookie", cookie)).await;
    assert_eq!(node.confirm_release().await, "revoked");
}

#[tokio::test]
async fn a_second_person_gets_control_only_when_the_first_hands_it_over() {
    let rig = Rig::new().await;
    let mut node = rig.link().await;
    rig.set(json!({ "control_policy": "admins" })).await;
    let (_, mut owner) = rig.watch().await;
    let mut admin = rig.watch_as(&rig.add_person("Admin", "admin").await).await;
    owner.take(&mut node).await;
    assert_eq!(admin.is_refused(FromPage::TakeControl).await.code, ControlHeld);
    for hand_over in [false, true] {
        admin.say(FromPage::RequestControl).await;
        owner.view_where(|view| view["control"]["mode"]["request"].is_object()).await;
        owner.say(FromPage::AnswerRequest { hand_over }).await;
        if !hand_over {
            assert_eq!(admin.expect("notice").await["notice"]["type"], "request-declined");
        }
    }
    assert_eq!(node.confirm_grant().await["epoch"], 2);
    admin.mode("yours").await;
    assert_eq!(owner.expect("notice").await["notice"]["reason"], "handed-over");
    let told = rig.control(0).await;
    assert_eq!((text(&told["controller"]["name"]), &told["hand_back"]), ("Admin", &json!(null)));
    assert_eq!(
        rig.control_rows().await[1..],
        ["refused Admin control-held", "released Owner handed-over", "granted Admin"]
    );
}
