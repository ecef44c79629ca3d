//! What all routes share: errors, lists, the OpenAPI document, metrics, starting up.

use deskside_protocol::ProblemCode::*;
use deskside_signaling::Server;
use reqwest::Method;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn every_kind_of_bad_request_gets_a_problem_that_names_its_cause() {
    let rig = Rig::new().await;
    let get = |path: &str| rig.owner(Method::GET, path);
    let post = || rig.owner(Method::POST, &format!("agents/{}/runs", rig.agent));
    let body = |body: String| post().header("content-type", "application/json").body(body);
    for (request, code, cause) in [
        (get("nothing"), NotFound, "route"),
        (get("/assets/nothing.js"), NotFound, "file"),
        (get("agents/seven"), NotFound, "UUID"),
        (get(&format!("agents/{}", rig.keys.node_id)), NotFound, "agent"),
        (get("audit?limit=many"), BadRequest, "limit"),
        (get("audit?cursor=x"), BadRequest, "cursor"),
        (rig.owner(Method::PUT, "me"), MethodNotAllowed, "method"),
        (rig.bare(Method::POST, "/healthz"), MethodNotAllowed, "method"),
        (rig.bare(Method::GET, "node/link").bearer_auth(&rig.keys.node_token), BadRequest, "proxy"),
        (post(), BadRequest, "task"),
        (post().body("{}"), UnsupportedMediaType, "application/json"),
        (body("{\"task\":".into()), BadRequest, "line 1"),
        (body(json!(rig.keys.owner_token).to_string()), BadRequest, "invalid type"),
        (body(" ".repeat(4 << 20)), TooLarge, "64 KiB"),
    ] {
        let problem = refused(request, code).await;
        assert!(problem.detail.contains(cause), "{problem:?}");
    }
    let response = rig.owner(Method::PUT, "me").send().await.unwrap();
    assert_eq!(response.headers()["allow"], "GET,HEAD");
    assert!(rig.metrics().await.contains("deskside_http_problems_total{code=\"too-large\"} 1\n"));
}

#[tokio::test]
async fn a_list_comes_in_pages_newest_first() {
    let rig = Rig::new().await;
    let newer = rig.add_agent().await;
    let first = rig.get("agents?limit=1").await;
    assert_eq!(first["items"][0]["id"], json!(newer));
    let last = rig.get(&format!("agents?limit=1&cursor={}", text(&first["next"]))).await;
    assert_eq!((&last["items"][0]["id"], &last["next"]), (&json!(rig.agent), &json!(null)));
}

#[tokio::test]
async fn the_openapi_document_is_whole_and_the_manual_lists_each_of_its_routes() {
    let document = Rig::new().await.get("openapi.json").await;
    for after in document.to_string().split("\"$ref\":\"#").skip(1) {
        let target = after.split('"').next().unwrap();
        assert!(document.pointer(target).is_some(), "{target} is missing");
    }
    let manual = include_str!("../../../docs/api.md");
    let mut routes = 0;
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let row = format!("| `{} {}`", method.to_uppercase(), path.replace("/api/v1/", ""));
            assert!(manual.contains(&row), "docs/api.md lacks {row}");
            let parameters = operation["parameters"].as_array().into_iter().flatten();
            let in_path = parameters.filter(|parameter| parameter["in"] == "path");
            assert_eq!(in_path.count(), path.matches('{').count(), "{path}");
            routes += 1;
        }
    }
    assert!(routes > 20);
    for code in deskside_protocol::ProblemCode::ALL {
        assert!(manual.contains(&format!("`{code}`")), "docs/api.md lacks {code}");
    }
}

#[tokio::test]
async fn metrics_name_routes_by_their_pattern() {
    let rig = Rig::new().await;
    rig.get(&format!("agents/{}", rig.agent)).await;
    refused(rig.owner(Method::GET, "made-up"), NotFound).await;
    let metrics = rig.metrics().await;
    assert!(metrics.contains("request_seconds_count{route=\"/api/v1/agents/{id}\"} 1\n"));
    assert!(!metrics.contains("made-up") && !metrics.contains(&rig.agent.to_string()));
    assert!(metrics.lines().all(|line| line.starts_with('#') || line.starts_with("deskside_")));
}

#[tokio::test]
async fn a_busy_port_and_a_damaged_database_are_named() {
    let data = tempfile::tempdir().unwrap();
    let failure = async |config| {
        Server::bind(config, &prometheus::Registry::new()).await.err().unwrap().to_string()
    };
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut busy = config(&data);
    busy.listen = taken.local_addr().unwrap();
    assert!(failure(busy.clone()).await.starts_with(&format!("cannot listen on {}", busy.listen)));

    std::fs::write(data.path().join("deskside.db"), [7; 8192]).unwrap();
    let message = failure(config(&data)).await;
    assert!(message.contains("deskside.db") && message.contains("not a database"), "{message}");
}
