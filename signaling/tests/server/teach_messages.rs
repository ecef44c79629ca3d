use deskside_protocol::ProblemCode::*;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn an_agent_reads_and_answers_each_person_in_a_conversation_of_their_own() {
    let rig = Rig::new().await;
    let (owner, agent) = (&rig.keys.owner_token, &rig.keys.agent_token);
    let member = &rig.add_person("Member", "member").await;
    let send = |token, body: Value| {
        rig.under_agent(Method::POST, "messages").bearer_auth(token).json(&body)
    };
    let read = async |token, query: &str| {
        let request = rig.under_agent(Method::GET, &format!("messages?{query}"));
        ok(request.bearer_auth(token)).await["items"].take()
    };
    for (token, body) in [
        (agent, json!({ "text": "To nobody" })),
        (owner, json!({ "text": " \n" })),
        (owner, json!({ "text": "x".repeat(4001) })),
    ] {
        refused(send(token, body), BadRequest).await;
    }

    let first = ok(send(owner, json!({ "text": "Two\nlines\u{0}" }))).await;
    assert_eq!((&first["body"]["text"], &first["read_at"]), (&json!("Two\nlines"), &Value::Null));
    let waiting = format!("after={}&wait=50", text(&first["id"]));
    let (news, _) = tokio::join!(read(agent, &waiting), ok(send(member, json!({ "nudge": true }))));
    assert_eq!((&news[0]["body"]["type"], &news[1]), (&json!("nudge"), &Value::Null));
    assert!(read(member, "").await[0]["read_at"].is_string());
    assert_eq!(read(owner, "").await, json!([first]));

    ok(send(agent, json!({ "text": "Nearly done" }))).await;
    ok(send(agent, json!({ "text": "Will do", "to": first["person"]["id"] }))).await;
    assert_eq!(read(member, "").await[0]["body"]["text"], "Nearly done");
    assert_eq!(read(owner, "").await[0]["body"]["text"], "Will do");

    let id = rig.class().await.show(&rig, "Save").await;
    rig.lesson(&id, "drafted").await;
    assert_eq!(read(owner, "").await[0]["body"]["type"], "draft");
    assert_eq!(read(agent, "").await[0]["body"]["text"], "Will do");
}
