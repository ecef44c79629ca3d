use deskside_protocol::ProblemCode::*;
use reqwest::Method;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn an_agents_run_feeds_the_brief_until_it_finishes() {
    let rig = Rig::new().await;
    let _link = rig.link().await;
    let (_, mut page) = rig.watch().await;
    assert_eq!(page.expect("view").await["view"]["brief"], json!(null));
    let run = rig.start_run(" File\nthe invoice ").await;
    let brief = json!({
        "run_id": run["id"], "task_id": run["task"]["id"],
        "title": "File the invoice", "mission": "Books",
    });
    assert_eq!(page.expect("view").await["view"]["brief"], brief);
    assert_eq!(rig.get(&format!("agents/{}", rig.agent)).await["brief"], brief);

    let path = format!("runs/{}", text(&run["id"]));
    let patch = || rig.bare(Method::PATCH, &path).bearer_auth(&rig.keys.agent_token);
    assert_eq!(ok(patch()).await["state"], "running");
    refused(patch().json(&json!({ "state": "expired" })), BadRequest).await;
    refused(patch().json(&json!({ "status": "failed" })), BadRequest).await;
    for _ in 0..2 {
        assert_eq!(ok(patch().json(&json!({ "state": "failed" }))).await["state"], "failed");
    }
    refused(patch(), RunFinished).await;
    assert_eq!(page.expect("view").await["view"]["brief"], json!(null));

    let again = rig.start_run("File the invoice").await;
    let task = rig.get(&format!("tasks/{}", text(&run["task"]["id"]))).await;
    assert_eq!((&task["runs"][0]["id"], &task["runs"][1]["id"]), (&again["id"], &run["id"]));
}

#[tokio::test]
async fn an_agent_reports_only_its_own_runs_and_within_bounds() {
    let rig = Rig::new().await;
    let start = |agent, title: &str| {
        let request = rig.bare(Method::POST, &format!("agents/{agent}/runs"));
        request.json(&json!({ "task": { "title": title } }))
    };
    let (other, token) = (rig.add_agent().await, &rig.keys.agent_token);
    refused(start(other, "Theirs").bearer_auth(token), Forbidden).await;
    let theirs = ok(start(other, "Theirs").bearer_auth(&rig.keys.owner_token)).await;
    let patch = rig.bare(Method::PATCH, &format!("runs/{}", text(&theirs["id"])));
    refused(patch.bearer_auth(token), Forbidden).await;
    for title in [" ", &"x".repeat(501)] {
        let problem = refused(start(rig.agent, title).bearer_auth(token), BadRequest).await;
        assert!(problem.detail.starts_with("task.title"));
    }
}

#[tokio::test]
async fn a_run_that_nobody_renews_expires_and_leaves_the_brief() {
    let rig = Rig::with(|config| config.limits.run_expiry_seconds = 1).await;
    let run = format!("runs/{}", text(&rig.start_run("Forgotten").await["id"]));
    let _link = rig.link().await;
    let (_, mut page) = rig.watch().await;
    page.view_where(|view| view["brief"].is_null()).await;
    assert_eq!(rig.get(&run).await["state"], "expired");
}
