//! Who and what is kept out.

use deskside_protocol::ProblemCode::*;
use deskside_signaling::storage::{NewToken, TokenHash, TokenKind};
use jiff::Timestamp;
use reqwest::Method;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn only_health_checks_and_the_ways_in_answer_without_credentials() {
    let rig = Rig::new().await;
    let open = ["/healthz", "/readyz", "/sign-in", "/sign-in/assets/style.css"];
    for path in open {
        assert_eq!(rig.bare(Method::GET, path).send().await.unwrap().status(), 200, "{path}");
    }
    let ways_in = [
        "get /sign-in/link",
        "get /sign-in/oidc",
        "get /api/v1/sign-in",
        "post /api/v1/sign-in/password",
        "post /api/v1/sign-in/invitation",
        "post /api/v1/sign-in/accept",
        "post /api/v1/sign-in/oidc",
        "post /api/v1/node/enrol",
    ];
    for (path, methods) in rig.get("openapi.json").await["paths"].as_object().unwrap() {
        if open.contains(&path.as_str()) {
            continue;
        }
        let id = rig.agent.to_string();
        let path = path.replace("{id}", &id).replace("{viewer}", &id).replace("{node}", &id);
        for method in methods.as_object().unwrap().keys() {
            if ways_in.contains(&&*format!("{method} {path}")) {
                continue;
            }
            let request = || rig.bare(method.to_uppercase().parse().unwrap(), &path);
            refused(request().json(&json!({ "token": "wrong" })), Unauthenticated).await;
            let wrong = request().bearer_auth(&rig.keys.cdp_token);
            refused(wrong.json(&json!({ "token": rig.keys.agent_token })), Unauthenticated).await;
        }
    }
    for path in ["/assets/app.js", "/index.html", "/nothing"] {
        refused(rig.bare(Method::GET, path), Unauthenticated).await;
    }
    refused(rig.bare(Method::GET, "/sign-in/..%2Findex.html"), NotFound).await;
    let page = rig.bare(Method::GET, "/agents/1/computer?node=2").send().await.unwrap();
    assert_eq!(page.headers()["location"], "/sign-in?next=%2Fagents%2F1%2Fcomputer%3Fnode%3D2");
}

#[tokio::test]
async fn an_agent_or_a_node_cannot_watch_or_read() {
    let rig = Rig::new().await;
    for token in [&rig.keys.agent_token, &rig.keys.node_token] {
        for path in ["me", "agents", "nodes", "audit", "sessions", "/metrics", "/assets/app.js"] {
            refused(rig.bare(Method::GET, path).bearer_auth(token), Forbidden).await;
        }
        for way in ["sessions", "whep"] {
            let request = rig.bare(Method::POST, &format!("agents/{}/{way}", rig.agent));
            refused(request.bearer_auth(token), Forbidden).await;
        }
    }
    let token = format!("Bearer {}", rig.keys.agent_token);
    let link = dial(&rig.ws("/api/v1/node/link"), &[("authorization", &token)]).await;
    assert_eq!(link.unwrap_err().code, Forbidden);
}

#[tokio::test]
async fn another_organization_sees_nothing_of_ours() {
    let rig = Rig::new().await;
    let _link = rig.link().await;
    let ((session, _), run) = (rig.open().await, rig.start_run("Ours").await);
    let store = rig.store().await;
    let other = store.add_organization(&names(), Timestamp::now()).await.unwrap();
    let (org, subject) = (other.org, other.owner.to_string());
    let token = NewToken { org, kind: TokenKind::Api, subject, label: "", expires: None, keep: 1 };
    store.add_token(&TokenHash::of("theirs"), token, Timestamp::now()).await.unwrap();

    let theirs = |method, path: &str| rig.bare(method, path).bearer_auth("theirs");
    for (method, path) in [
        (Method::GET, format!("agents/{}", rig.agent)),
        (Method::POST, format!("agents/{}/sessions", rig.agent)),
        (Method::POST, format!("{session}/tickets")),
        (Method::DELETE, session),
        (Method::PATCH, format!("runs/{}", text(&run["id"]))),
        (Method::GET, format!("tasks/{}", text(&run["task"]["id"]))),
    ] {
        refused(theirs(method, &path), NotFound).await;
    }
    let on_our_node = theirs(Method::POST, &format!("agents/{}/sessions", other.agent));
    refused(on_our_node.json(&json!({ "node_id": rig.keys.node_id })), NotFound).await;
    assert_eq!(ok(theirs(Method::GET, "audit")).await["items"], json!([]));
}

#[tokio::test]
async fn another_site_cannot_write_open_a_socket_or_borrow_our_address() {
    let rig = Rig::new().await;
    let _link = rig.link().await;
    for (name, value) in [
        ("origin", "https://other.test"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
        ("sec-fetch-site", "same-site"),
        ("host", "other.test"),
    ] {
        refused(rig.opening(rig.agent).header(name, value), CrossSite).await;
    }
    refused(rig.bare(Method::GET, "/sign-in").header("host", "other.test"), CrossSite).await;
    let probe = rig.bare(Method::GET, "/readyz").header("host", "other.test");
    assert_eq!(probe.send().await.unwrap().status(), 200);

    let (_, socket) = rig.open().await;
    for url in [&socket, &rig.cdp_url] {
        let problem = dial(url, &[("origin", "https://other.test")]).await.unwrap_err();
        assert_eq!(problem.code, CrossSite);
    }
    dial(&socket, &[("origin", &rig.url)]).await.unwrap();
}

#[tokio::test]
async fn behind_a_proxy_links_and_checks_use_the_public_address() {
    let public = "https://desk.test";
    let rig = Rig::with(|config| config.public_url = public.parse().ok()).await;
    assert!(rig.login_url.starts_with("https://desk.test/sign-in/link?token="));
    assert!(rig.cdp_url.starts_with("wss://desk.test/api/v1/agents/"));
    // Proxies differ in whether they pass the Host on.
    for host in ["desk.test", "127.0.0.1:7420"] {
        let request =
            rig.bare(Method::POST, "sign-in").header("host", host).header("origin", public);
        let response =
            request.json(&json!({ "token": rig.keys.owner_token })).send().await.unwrap();
        assert!(response.headers()["set-cookie"].to_str().unwrap().ends_with("; Secure"));
    }
}

#[tokio::test]
async fn every_answer_carries_a_strict_content_security_policy() {
    let rig = Rig::new().await;
    for path in ["/", "/sign-in", "/assets/app.js", "me", "nothing"] {
        let response = rig.owner(Method::GET, path).send().await.unwrap();
        let policy = response.headers()["content-security-policy"].to_str().unwrap();
        // The terminal's renderer writes style elements.
        let but_styles = policy.replace("style-src 'self' 'unsafe-inline';", "");
        assert!(policy.starts_with("default-src 'none'") && !but_styles.contains("unsafe"));
        assert!(policy.contains("frame-ancestors 'none'"));
        assert_eq!(response.headers()["x-content-type-options"], "nosniff");
    }
}

#[tokio::test]
async fn only_whep_with_a_token_is_open_to_other_origins() {
    let rig = Rig::new().await;
    let foreign =
        |method, path: &str| rig.bare(method, path).header("origin", "https://other.test");
    let join = format!("agents/{}/whep", rig.agent);
    let leave = format!("sessions/{0}/viewers/{0}", rig.agent);
    for (method, path) in [(Method::POST, &join), (Method::DELETE, &leave)] {
        let asked = foreign(Method::OPTIONS, path).send().await.unwrap();
        assert_eq!(asked.status(), 204);
        assert_eq!(asked.headers()["access-control-allow-origin"], "*");
        assert_eq!(asked.headers().contains_key("accept-post"), method == Method::POST);
        assert!(!asked.headers().contains_key("access-control-allow-credentials"));
        refused(foreign(method.clone(), path), CrossSite).await;
        refused(foreign(method.clone(), path).basic_auth("proxy", Some("x")), CrossSite).await;
        refused(foreign(method, path).bearer_auth("wrong"), Unauthenticated).await;
    }
    refused(foreign(Method::DELETE, &leave).bearer_auth(&rig.keys.owner_token), NotFound).await;
    let other = foreign(Method::OPTIONS, "me").send().await.unwrap();
    assert!(!other.headers().contains_key("access-control-allow-origin"));
}
