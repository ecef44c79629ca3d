use deskside_protocol::BootId;
use deskside_protocol::ProblemCode::*;
use deskside_protocol::link::TUNNEL_PATH;
use futures_util::SinkExt;
use sqlx::Row;
use tokio::io::AsyncWriteExt;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::CloseFrame;

use crate::support::*;

/// The agent's end and the node's.
async fn connect(rig: &Rig, link: &mut Socket) -> (Socket, Socket) {
    let (client, node) = tokio::join!(dial(&rig.cdp_url, &[]), async {
        let path = format!("{TUNNEL_PATH}/{}", text(&link.expect("open-tunnel").await["tunnel"]));
        let node = rig.dial_as_node(&path).await;
        assert_eq!(rig.dial_as_node(&path).await.unwrap_err().code, NotFound);
        node
    });
    (client.unwrap(), node.unwrap())
}

#[tokio::test]
async fn messages_pass_both_ways_unchanged_and_in_order_up_to_the_close() {
    let rig = Rig::new().await;
    let mut link = rig.link().await;
    for from_node in [false, true] {
        let (mut from, mut to) = connect(&rig, &mut link).await;
        if from_node {
            std::mem::swap(&mut from, &mut to);
        }
        let mut messages = vec![Message::text("é".repeat(1 << 20)), Message::binary(vec![0, 255])];
        messages.extend((0..500).map(|number| Message::text(format!("not JSON {number}"))));
        messages.push(Message::Close(Some(CloseFrame { code: 4000.into(), reason: "why".into() })));
        let sending = async {
            for message in &messages {
                from.0.feed(message.clone()).await.unwrap();
            }
            from.0.flush().await.unwrap();
        };
        tokio::join!(sending, async {
            for message in &messages {
                assert!(to.next().await == *message);
            }
        });
        assert_eq!(from.closed().await.0, 4000);
    }
}

#[tokio::test]
async fn an_agent_is_told_why_it_cannot_connect() {
    let rig = Rig::with(|config| config.limits.cdp_clients_per_agent = 1).await;
    let code = async |url: &str| dial(url, &[]).await.unwrap_err().code;
    let with_agent_token = rig.cdp_url.replace(&rig.keys.cdp_token, &rig.keys.agent_token);
    assert_eq!(code(&with_agent_token).await, Unauthenticated);
    let to_other = rig.cdp_url.replace(&rig.agent.to_string(), &rig.add_agent().await.to_string());
    assert_eq!(code(&to_other).await, Unauthenticated);
    assert_eq!(code(&rig.cdp_url).await, NodeOffline);
    let _link = rig.link_as(BootId::generate(), false).await;
    assert_eq!(code(&rig.cdp_url).await, NoBrowser);

    let mut link = rig.link().await;
    let (mut client, node) = connect(&rig, &mut link).await;
    assert_eq!(code(&rig.cdp_url).await, ClientLimit);
    drop(node);
    assert!(client.closed().await.1.contains("computer was lost"));
    connect(&rig, &mut link).await;
}

#[tokio::test]
async fn an_oversized_message_closes_only_its_own_tunnel() {
    let rig = Rig::new().await;
    let mut link = rig.link().await;
    let (mut client, _node) = connect(&rig, &mut link).await;
    let (mut other, mut other_node) = connect(&rig, &mut link).await;
    let header = [[0x81, 0xff].as_slice(), &(129u64 << 20).to_be_bytes(), &[0; 4]].concat();
    client.0.get_mut().write_all(&header).await.unwrap();
    assert_eq!(client.closed().await.0, 1009);
    other.send("{}").await;
    assert_eq!(other_node.next().await, Message::text("{}"));
}

#[tokio::test]
async fn driving_the_browser_renews_the_agents_runs() {
    let rig = Rig::new().await;
    rig.start_run("Long").await;
    let url = format!("sqlite://{}", rig.data.path().join("deskside.db").display());
    let database = sqlx::AnyPool::connect(&url).await.unwrap();
    let mut link = rig.link().await;
    let (mut client, _node) = connect(&rig, &mut link).await;
    client.send("{}").await;
    until("a renewal", async || {
        let age = sqlx::query("SELECT renewed_at - started_at FROM runs").fetch_one(&database);
        age.await.unwrap().get::<i64, _>(0) > 0
    })
    .await;
}
