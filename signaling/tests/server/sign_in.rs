use deskside_protocol::ProblemCode::*;
use reqwest::{Method, Response};
use serde_json::json;

use crate::support::*;

fn cookie(response: &Response) -> Option<String> {
    let header = response.headers().get("set-cookie")?.to_str().unwrap();
    assert!(header.contains("; HttpOnly; SameSite=Lax"));
    header.split(';').next().map(String::from)
}

#[tokio::test]
async fn a_link_signs_the_owner_in_once() {
    let rig = Rig::new().await;
    let link = rig.login_url.strip_prefix(&rig.url).unwrap();
    assert_eq!(cookie(&rig.bare(Method::HEAD, link).send().await.unwrap()), None);
    let tries = (0..4).map(|_| rig.bare(Method::GET, link).send());
    let answers = futures_util::future::try_join_all(tries).await.unwrap();
    let (won, lost): (Vec<_>, Vec<_>) = answers.iter().partition(|one| cookie(one).is_some());
    assert_eq!(won.len(), 1);
    assert_eq!(won[0].headers()["location"], "/");
    assert_eq!(lost[0].headers()["location"], "/sign-in?link=expired");

    let cookies = format!("other=é; {}", cookie(won[0]).unwrap());
    let browse = |path| rig.bare(Method::GET, path).header("cookie", cookies.as_bytes());
    assert_eq!(ok(browse("me")).await["user"]["name"], "Owner");
    assert_eq!(browse("/tasks/1").send().await.unwrap().text().await.unwrap(), "app");
}

#[tokio::test]
async fn signing_out_voids_the_cookie_and_not_the_token() {
    let rig = Rig::new().await;
    let request = rig.bare(Method::POST, "sign-in").json(&json!({ "token": rig.keys.owner_token }));
    let cookie = cookie(&request.send().await.unwrap()).unwrap();
    ok(rig.bare(Method::POST, "sign-out").header("cookie", &cookie)).await;
    refused(rig.bare(Method::GET, "me").header("cookie", &cookie), Unauthenticated).await;
    rig.get("me").await;
}

#[tokio::test]
async fn tokens_outlive_a_restart_and_lost_ones_are_replaced() {
    let rig = Rig::new().await;
    let (keys, old_link) = (rig.keys.clone(), rig.login_url.replace(&rig.url, ""));
    let request = rig.bare(Method::POST, "sign-in").json(&json!({ "token": keys.owner_token }));
    let signed_in = cookie(&request.send().await.unwrap()).unwrap();
    let rig = rig.restart(Some(keys.clone())).await;
    ok(rig.bare(Method::GET, "me").header("cookie", &signed_in)).await;
    assert_eq!(rig.keys, keys);
    assert_eq!(cookie(&rig.bare(Method::GET, &old_link).send().await.unwrap()), None);

    let rig = rig.restart(None).await;
    refused(rig.bare(Method::GET, "me").header("cookie", &signed_in), Unauthenticated).await;
    assert_eq!((rig.keys.agent_id, rig.keys.node_id), (keys.agent_id, keys.node_id));
    refused(rig.bare(Method::GET, "me").bearer_auth(&keys.owner_token), Unauthenticated).await;
    rig.get("me").await;
}

#[tokio::test]
async fn the_database_holds_no_token() {
    let rig = Rig::new().await;
    let files = std::fs::read_dir(rig.data.path()).unwrap();
    let bytes = files.flat_map(|file| std::fs::read(file.unwrap().path()).unwrap());
    let stored = String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned();
    assert!(stored.contains(&rig.agent.to_string()));
    assert!(!stored.contains("dsk_"));
    assert!(!format!("{:?}", rig.keys).contains("dsk_"));
}

#[tokio::test]
async fn signing_out_ends_that_browsers_pages_and_tickets_and_no_others() {
    let rig = Rig::new().await;
    let _link = rig.link().await;
    let sign_in = async || {
        let request = rig.bare(Method::POST, "sign-in");
        let request = request.json(&json!({ "token": rig.keys.owner_token }));
        cookie(&request.send().await.unwrap()).unwrap()
    };
    let ticket = async |cookie: &str| {
        let request = rig.bare(Method::POST, &format!("agents/{}/sessions", rig.agent));
        let opened = ok(request.header("cookie", cookie)).await;
        let (id, ticket) = (text(&opened["id"]), text(&opened["ticket"]));
        rig.ws(&format!("/api/v1/sessions/{id}/socket?ticket={ticket}"))
    };
    let (leaving, staying) = (sign_in().await, sign_in().await);
    let mut page = dial(&ticket(&leaving).await, &[]).await.unwrap();
    let mut other = dial(&ticket(&staying).await, &[]).await.unwrap();
    let (void, good) = (ticket(&leaving).await, ticket(&staying).await);

    ok(rig.bare(Method::POST, "sign-out").header("cookie", &leaving)).await;
    assert_eq!(page.expect("ended").await["reason"], "access-revoked");
    assert_eq!(dial(&void, &[]).await.unwrap_err().code, Unauthenticated);
    dial(&good, &[]).await.unwrap();
    other.say(json!({ "type": "quality", "quality": "steady" })).await;
    other.view_where(|view| view["chosen"] == "steady").await;
}
