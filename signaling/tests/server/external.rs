//! External screens, their tokens, and the HTTP side of WHIP and WHEP.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use deskside_protocol::AuditKind::{ScreenAdded, ScreenRemoved, ScreenTokenReplaced};
use deskside_protocol::ProblemCode::*;
use deskside_protocol::api::{ExternalScreen, Person};
use deskside_signaling::Turn;
use deskside_signaling::storage::{Home, MAX_EXTERNAL_SCREENS, ScreenChange, TokenHash};
use jiff::Timestamp;
use reqwest::{Method, RequestBuilder, Response};
use serde_json::json;

use crate::storage::{at, first, on_both};
use crate::support::rtc::Peer;
use crate::support::*;

/// In the shape of OBS's and FFmpeg's: audio first, no header extensions, and no resend stream.
fn encoder_offer() -> String {
    let fingerprint = ["AB"; 32].join(":");
    format!(
        "v=0\no=rtc 17 0 IN IP4 127.0.0.1\ns=-\nt=0 0\na=group:BUNDLE 0 1\na=group:LS 0 1\n\
         a=setup:actpass\na=ice-ufrag:user\na=ice-pwd:passwordpasswordpassword\n\
         a=fingerprint:sha-256 {fingerprint}\n\
         m=audio 9 UDP/TLS/RTP/SAVPF 111\nc=IN IP4 0.0.0.0\na=mid:0\na=sendonly\n\
         a=ssrc:1 cname:a\na=rtcp-mux\na=rtpmap:111 OPUS/48000/2\n\
         m=video 9 UDP/TLS/RTP/SAVPF 96\nc=IN IP4 0.0.0.0\nb=AS:2500\nb=TIAS:2500000\na=mid:1\n\
         a=sendonly\na=ssrc:2 cname:a\na=rtcp-mux\na=rtpmap:96 H264/90000\na=rtcp-fb:96 nack\n\
         a=fmtp:96 profile-level-id=64001f;packetization-mode=1;sprop-parameter-sets=Z0I=,aM4=\n"
    )
}

fn adding(rig: &Rig) -> RequestBuilder {
    let path = format!("agents/{}/external-screens", rig.agent);
    rig.bare(Method::POST, &path).json(&json!({ "name": "Studio" }))
}

async fn add(rig: &Rig) -> (ExternalScreen, String) {
    let added = ok(adding(rig).bearer_auth(&rig.keys.owner_token)).await;
    let screen: ExternalScreen = serde_json::from_value(added).unwrap();
    let token = screen.token.clone().unwrap();
    (screen, token)
}

fn post(rig: &Rig, url: &str, token: &str, offer: &str) -> RequestBuilder {
    let request = rig.bare(Method::POST, url.strip_prefix(&rig.url).unwrap()).bearer_auth(token);
    request.header("content-type", "application/sdp").body(offer.to_owned())
}

fn header(response: &Response, name: &str) -> String {
    response.headers()[name].to_str().unwrap().to_owned()
}

async fn created(request: RequestBuilder) -> Response {
    let response = request.send().await.unwrap();
    assert_eq!(response.status(), 201, "{}", response.text().await.unwrap());
    response
}

#[tokio::test]
async fn a_publish_token_is_the_owners_to_give_and_opens_one_screen_alone() {
    let rig = Rig::new().await;
    let ((screen, token), (other, _), offer) = (add(&rig).await, add(&rig).await, encoder_offer());
    let admin = json!({ "name": "Ada", "role": "admin" });
    let admin = ok(rig.owner(Method::POST, "people").json(&admin)).await;
    for caller in [text(&admin["token"]), &token] {
        refused(adding(&rig).bearer_auth(caller), Forbidden).await;
        refused(rig.bare(Method::GET, "external-screens").bearer_auth(caller), Forbidden).await;
        refused(post(&rig, &screen.whep_url, caller, &offer), Forbidden).await;
        refused(post(&rig, &other.whip_url, caller, &offer), Forbidden).await;
    }
    refused(post(&rig, &screen.whip_url, &rig.keys.owner_token, &offer), Forbidden).await;
    let node = format!("external-screens/{}", rig.keys.node_id);
    refused(post(&rig, &format!("{}/api/v1/{node}/whip", rig.url), &token, &offer), Forbidden)
        .await;
    refused(rig.owner(Method::POST, &format!("{node}/token")), NotFound).await;
    refused(rig.owner(Method::DELETE, &node), NotFound).await;
    let link =
        dial(&rig.ws("/api/v1/node/link"), &[("authorization", &format!("Bearer {token}"))]).await;
    assert_eq!(link.unwrap_err().code, Forbidden);
    for path in ["/metrics", "openapi.json"] {
        refused(rig.bare(Method::GET, path).bearer_auth(&token), Forbidden).await;
    }
    assert!(!rig.get("external-screens").await.to_string().contains("dsk_"));
}

#[tokio::test]
async fn replacing_a_token_or_removing_a_screen_cuts_its_publisher_off() {
    let rig = Rig::new().await;
    let ((screen, old), offer) = (add(&rig).await, encoder_offer());
    let path = format!("external-screens/{}", screen.id);
    let play = || post(&rig, &screen.whep_url, &rig.keys.owner_token, &Peer::viewer().offer);
    assert!(refused(play(), NodeOffline).await.detail.contains("encoder"));
    created(post(&rig, &screen.whip_url, &old, &offer)).await;
    assert_eq!(rig.get("external-screens").await["items"][0]["online"], true);
    created(play()).await;
    let through_another = rig.opening(rig.add_agent().await).json(&json!({ "node_id": screen.id }));
    refused(through_another, NotFound).await;

    let new = ok(rig.owner(Method::POST, &format!("{path}/token"))).await;
    assert_eq!(rig.get("external-screens").await["items"][0]["online"], false);
    let refusal = refused(post(&rig, &screen.whip_url, &old, &offer), Unauthenticated).await;
    assert!(refusal.detail.contains("publish token"));
    created(post(&rig, &screen.whip_url, text(&new["token"]), &offer)).await;

    ok(rig.owner(Method::DELETE, &path)).await;
    refused(post(&rig, &screen.whip_url, text(&new["token"]), &offer), Unauthenticated).await;
    refused(play(), NotFound).await;
    let trail = [
        "session.closed access-revoked",
        "external-screen.removed",
        "external-screen.token-replaced",
        "session.opened whep",
        "external-screen.added",
    ];
    assert_eq!(rig.audit().await, trail);
    assert_eq!(rig.get("nodes").await["items"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn an_encoders_offer_is_answered_or_refused_in_words() {
    let rig = Rig::new().await;
    let ((screen, token), good) = (add(&rig).await, encoder_offer());
    let whip = |offer: &str| post(&rig, &screen.whip_url, &token, offer);
    let mut place = String::new();
    for (from, to) in [("mode=1", "mode=0"), ("64001f", "42c01e"), ("actpass", "passive"), ("", "")]
    {
        let response = created(whip(&good.replace(from, to))).await;
        place = header(&response, "location");
        let answer = response.text().await.unwrap();
        let parts = ["a=group:BUNDLE 0 1", "a=inactive", "a=recvonly", "a=rtpmap:96 H264/90000"];
        assert!(parts.iter().all(|part| answer.contains(part)), "{answer}");
    }
    for (from, to, code, cause) in [
        ("H264", "VP8", NoH264, "lists VP8"),
        ("64001f", "f4001f", NoH264, "another profile"),
        ("mode=1", "mode=2", NoH264, "another profile or mode"),
        ("sendonly", "recvonly", BadOffer, "able to send"),
        ("v=0", "", BadOffer, "v=0"),
    ] {
        let problem = refused(whip(&good.replace(from, to)), code).await;
        assert!(problem.detail.contains(cause), "{problem:?}");
    }
    // None of those replaced the publisher.
    ok(rig.bare(Method::DELETE, &place).bearer_auth(&token)).await;
    refused(rig.bare(Method::DELETE, &place).bearer_auth(&token), NotFound).await;
}

#[tokio::test]
async fn publishers_and_players_trickle_and_restart_ice_by_entity_tag() {
    let rig = Rig::new().await;
    let (screen, token) = add(&rig).await;
    let restart = "a=ice-ufrag:next\r\na=ice-pwd:nextnextnextnextnextnext\r\n";
    let candidate =
        "m=video 9 RTP/AVP 0\r\na=mid:0\r\na=candidate:1 1 udp 1 127.0.0.1 9 typ host\r\n";
    for (url, token, offer) in [
        (&screen.whip_url, &token, encoder_offer()),
        (&screen.whep_url, &rig.keys.owner_token, Peer::viewer().offer),
    ] {
        let response = created(post(&rig, url, token, &offer)).await;
        let (place, tag) = (header(&response, "location"), header(&response, "etag"));
        let answer = response.text().await.unwrap();
        let untyped =
            |body: &str| rig.bare(Method::PATCH, &place).bearer_auth(token).body(body.to_owned());
        let bare =
            |body: &str| untyped(body).header("content-type", "application/trickle-ice-sdpfrag");
        let patch = |tag: &str, body: &str| bare(body).header("if-match", tag);

        assert_eq!(patch(&tag, candidate).send().await.unwrap().status(), 204);
        refused(untyped(candidate), UnsupportedMediaType).await;
        refused(bare(candidate), PreconditionRequired).await;
        refused(patch(&tag, "nonsense"), BadRequest).await;
        refused(patch(&tag, restart), BadRequest).await;
        refused(patch("*", "a=ice-ufrag:next\na=ice-pwd:short"), BadRequest).await;

        let response = patch("\"*\"", restart).send().await.unwrap();
        let (next, fragment) = (header(&response, "etag"), response.text().await.unwrap());
        let line = |start| fragment.lines().find(|line| line.starts_with(start)).unwrap();
        assert!(!answer.contains(line("a=ice-pwd:")), "{fragment}");
        assert!(
            ["m=", "a=mid:", "a=candidate:"].iter().all(|start| answer.contains(line(start))),
            "{fragment}"
        );
        refused(patch(&tag, candidate), PreconditionFailed).await;
        let trickled = patch(&next, &format!("{restart}{candidate}")).send().await.unwrap();
        assert_eq!(trickled.status(), 204);
    }
}

#[tokio::test]
async fn with_a_list_of_origins_only_those_may_publish_or_play() {
    let rig = Rig::with(|config| config.cors_origins = vec!["https://listed.test".into()]).await;
    let (screen, token) = add(&rig).await;
    for (url, token, offer) in [
        (&screen.whip_url, &token, encoder_offer()),
        (&screen.whep_url, &rig.keys.owner_token, Peer::viewer().offer),
    ] {
        let from = |origin| post(&rig, url, token, &offer).header("origin", origin);
        assert!(
            refused(from("https://other.test"), CrossSite).await.detail.contains("cors_origins")
        );
        let response = created(from("https://listed.test")).await;
        assert_eq!(header(&response, "access-control-allow-origin"), "https://listed.test");
        assert!(header(&response, "access-control-expose-headers").contains("ETag"));
        for (origin, allowed) in [("https://listed.test", true), ("https://other.test", false)] {
            let ask = rig.bare(Method::OPTIONS, &header(&response, "location"));
            let asked = ask.header("origin", origin).send().await.unwrap();
            assert_eq!(asked.headers().contains_key("access-control-allow-origin"), allowed);
            assert_eq!(header(&asked, "vary"), "Origin");
        }
    }
}

#[tokio::test]
async fn a_player_is_told_of_each_turn_server_but_never_the_secret() {
    let urls = ["turn:127.0.0.1:3478", "turns:127.0.0.1:5349?transport=tcp"];
    let turn = Turn { urls: urls.map(String::from).into(), secret: Some("shared-secret".into()) };
    for (turn, urls) in [(turn, &urls[..]), (Turn::default(), &[][..])] {
        let rig = Rig::with(|config| config.turn = turn).await;
        let (screen, token) = add(&rig).await;
        created(post(&rig, &screen.whip_url, &token, &encoder_offer())).await;
        let play = post(&rig, &screen.whep_url, &rig.keys.owner_token, &Peer::viewer().offer);
        let response = created(play).await;
        let place = header(&response, "location");
        let session = place.split('/').nth(4).unwrap();
        let links: Vec<_> = response.headers().get_all("link").iter().collect();
        assert_eq!(links.len(), urls.len());
        for (link, url) in links.into_iter().zip(urls) {
            let start = format!(r#"<{url}>; rel="ice-server"; username=""#);
            let rest = link.to_str().unwrap().strip_prefix(&start).unwrap();
            let (username, credential) = rest.split_once(r#""; credential=""#).unwrap();
            let (expiry, holder) = username.split_once(':').unwrap();
            assert_eq!(holder, session);
            assert!(expiry.parse::<i64>().unwrap() > Timestamp::now().as_second());
            let signature = STANDARD.decode(credential.strip_suffix('"').unwrap()).unwrap();
            let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, b"shared-secret");
            hmac::verify(&key, username.as_bytes(), &signature).unwrap();
        }
    }
}

#[tokio::test]
async fn external_screens_are_bounded_and_each_change_is_audited() {
    on_both(async |db| {
        let Home { org, owner, agent, node } = db.home;
        let change =
            ScreenChange { org, by: Person { id: owner, name: "Owner".into() }, at: at(0) };
        let hash = |number: u32| TokenHash::of(&number.to_string());
        let add = async |number| {
            db.store.add_external_screen(&change, agent, "S", &hash(number)).await.unwrap()
        };
        let is_valid = async |number| db.store.token(&hash(number), at(0)).await.unwrap().is_some();
        let oldest = add(0).await.unwrap();
        for number in 1..MAX_EXTERNAL_SCREENS {
            add(number).await.unwrap();
        }
        assert_eq!(add(1000).await, None);
        for (id, found) in [(node, false), (oldest, true), (oldest, false)] {
            let replaced = db.store.replace_publish_token(&change, id, &hash(1001)).await;
            assert_eq!((replaced.unwrap(), is_valid(1001).await), (found, found));
            assert_eq!(is_valid(0).await, id == node);
            assert_eq!(db.store.remove_external_screen(&change, id).await.unwrap(), found);
        }
        let newest = add(1000).await.unwrap();
        let listed = db.store.external_screens(org, first(1000)).await.unwrap().items;
        assert_eq!(listed.len(), MAX_EXTERNAL_SCREENS as usize);
        assert_eq!((listed[0].id, listed[0].external_agent_id), (newest, Some(agent)));

        let rows = db.store.audit(org, first(1000)).await.unwrap().items;
        assert_eq!(rows.len(), listed.len() + 3);
        let latest =
            [(ScreenAdded, newest), (ScreenRemoved, oldest), (ScreenTokenReplaced, oldest)];
        for (row, (kind, id)) in rows.iter().zip(latest) {
            assert_eq!((row.kind, row.node_id, row.agent_id), (kind, Some(id), Some(agent)));
            assert_eq!(row.actor.as_ref(), Some(&change.by));
        }
    })
    .await;
}
