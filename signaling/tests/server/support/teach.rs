use deskside_protocol::steps::{CAPTURE_PATH, STORED, TeachOrder};
use deskside_protocol::viewer::FromPage;
use futures_util::SinkExt;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use super::{Rig, Socket, text, until};

pub const TYPED: &str = "Northwind Supplies";
pub const JPEG: &[u8] = &[0xff, 0xd8, 0, 0xff, 0xd9];

/// A value, a secret, and a click on `button`, which has the thumbnail.
pub fn steps(button: &str) -> Value {
    let step = |kind, role, name, value: Option<&str>, redacted: Option<&str>| {
        json!({
            "kind": kind, "at_ms": 5, "url": "https://portal.example/new", "tab": 0,
            "target": { "role": role, "name": name, "selector": role, "frames": [] },
            "value": value, "redacted": redacted, "scrubbed": false, "thumbnail": kind == "click",
        })
    };
    json!([
        step("type", "textbox", "Supplier", Some(TYPED), None),
        step("type", "textbox", "Password", None, Some("credential")),
        step("click", "button", button, None, None),
    ])
}

/// The owner in control, and the node's link.
pub struct Class {
    pub page: Socket,
    pub node: Socket,
    pub grant: Value,
}

impl Class {
    /// Gives the demonstration's id.
    pub async fn start(&mut self) -> String {
        self.page.say(FromPage::Demonstrate { intent: " File an\ninvoice ".into() }).await;
        let order = self.node.expect("demonstrate").await;
        assert_eq!(order["grant"], self.grant);
        text(&order["demonstration"]).to_owned()
    }

    pub async fn order(&mut self, order: TeachOrder) {
        self.page.say(FromPage::Teach { order }).await;
        assert_eq!(self.node.expect("teach").await["order"], order.as_str());
    }

    /// Skips to a view of a demonstration whose `field` is `value`.
    pub async fn sees(&mut self, field: &str, value: Value) -> Value {
        self.page.view_where(|view| view["teaching"][field] == value).await["teaching"].take()
    }

    pub fn capture(&self, demonstration: Option<&str>, button: &str) -> Value {
        let (grant, steps) = (&self.grant, steps(button));
        json!({ "grant": grant, "demonstration": demonstration, "steps": steps, "duration_ms": 9 })
    }

    /// Records and finishes a demonstration, and gives its id.
    pub async fn show(&mut self, rig: &Rig, button: &str) -> String {
        let id = self.start().await;
        self.order(TeachOrder::Finish).await;
        rig.upload(&self.capture(Some(&id), button)).await;
        id
    }
}

impl Rig {
    pub async fn class(&self) -> Class {
        let mut node = self.link().await;
        let (_, mut page) = self.watch().await;
        Class { grant: page.take(&mut node).await, page, node }
    }

    pub async fn offer_capture(&self, capture: &Value, thumbnail: &[u8]) -> Socket {
        let mut socket = self.dial_as_node(CAPTURE_PATH).await.unwrap();
        socket.say(capture).await;
        socket.0.send(Message::binary(thumbnail.to_vec())).await.unwrap();
        socket
    }

    pub async fn upload(&self, capture: &Value) {
        assert_eq!(self.offer_capture(capture, JPEG).await.next().await, Message::text(STORED));
    }

    pub fn post(&self, path: &str, body: Value) -> RequestBuilder {
        self.owner(Method::POST, path).json(&body)
    }

    /// The demonstration, once it is in this state.
    pub async fn lesson(&self, id: &str, state: &str) -> Value {
        let path = format!("demonstrations/{id}");
        until(state, async || self.get(&path).await["state"] == state).await;
        self.get(&path).await
    }

    /// The bodies of the owner's conversation, newest first.
    pub async fn said(&self) -> Vec<Value> {
        let page = self.get(&format!("agents/{}/messages", self.agent)).await;
        page["items"].as_array().unwrap().iter().map(|it| it["body"].clone()).collect()
    }
}
