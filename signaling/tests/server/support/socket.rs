use deskside_protocol::api::Problem;
use deskside_protocol::link::{Clock, FromNode};
use futures_util::{SinkExt, StreamExt};
use serde::Serialize;
use serde_json::Value;
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::{Error, Message, client::IntoClientRequest};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use super::PATIENCE;

#[derive(Debug)]
pub struct Socket(pub WebSocketStream<MaybeTlsStream<TcpStream>>);

pub async fn dial(url: &str, headers: &[(&'static str, &str)]) -> Result<Socket, Problem> {
    let mut request = url.into_client_request().unwrap();
    for (name, value) in headers {
        request.headers_mut().insert(*name, value.parse().unwrap());
    }
    match tokio_tungstenite::connect_async_with_config(request, None, true).await {
        Ok((socket, _)) => Ok(Socket(socket)),
        Err(Error::Http(refusal)) => {
            Err(serde_json::from_slice(refusal.body().as_ref().unwrap()).unwrap())
        }
        Err(error) => panic!("{error}"),
    }
}

impl Socket {
    pub async fn send(&mut self, text: &str) {
        self.0.send(Message::text(text)).await.unwrap();
    }

    pub async fn say(&mut self, message: impl Serialize) {
        self.send(&serde_json::to_string(&message).unwrap()).await;
    }

    /// The next message that is not a ping or a pong.
    pub async fn next(&mut self) -> Message {
        let reading = async {
            loop {
                match self.0.next().await.expect("the socket is open").unwrap() {
                    Message::Ping(_) | Message::Pong(_) => {}
                    message => break message,
                }
            }
        };
        tokio::time::timeout(PATIENCE, reading).await.expect("a message")
    }

    /// Skips to the next message of this type.
    pub async fn expect(&mut self, kind: &str) -> Value {
        loop {
            let message = self.next().await;
            assert!(message.is_text(), "waiting for {kind}: {message:?}");
            let message: Value = serde_json::from_slice(&message.into_data()).unwrap();
            if message["type"] == kind {
                return message;
            }
        }
    }

    pub async fn view_where(&mut self, holds: impl Fn(&Value) -> bool) -> Value {
        loop {
            let view = self.expect("view").await["view"].take();
            if holds(&view) {
                return view;
            }
        }
    }

    /// Skips to the close frame, and gives its code and reason.
    pub async fn closed(&mut self) -> (u16, String) {
        loop {
            if let Message::Close(frame) = self.next().await {
                let frame = frame.expect("a reason");
                return (frame.code.into(), frame.reason.to_string());
            }
        }
    }

    /// As a node. Once this returns, the server has handled all that was sent before it.
    pub async fn heartbeat(&mut self) {
        let clock = Clock { unix_ms: 1_000_000, utc_offset_seconds: 3600 };
        self.say(FromNode::Heartbeat { clock }).await;
        self.expect("heartbeat").await;
    }
}
