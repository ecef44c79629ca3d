//! The tools' script in one document, and the elements that it knows.

use std::sync::Arc;

use deskside_protocol::tools::call::ToolCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::client::{Client, gone};
use super::{Outcome, refusal};

/// An isolated world, which pages cannot see into.
const WORLD: &str = "deskside-tools";
const SCRIPT: &str = concat!(
    "globalThis[Symbol.for('tools')] ??= (() => {",
    include_str!("../../drive/scripts/describe.js"),
    include_str!("scripts/outline.js"),
    include_str!("scripts/handle.js"),
    "return tools })()",
);

pub struct Document {
    pub client: Client,
    pub session: String,
    /// The script's object, which goes with the document.
    tools: Value,
    /// The frame that holds it.
    pub owner: Option<Element>,
}

#[derive(Clone)]
pub struct Element {
    pub document: Arc<Document>,
    pub index: u32,
}

#[derive(Deserialize)]
pub struct Place {
    pub url: String,
    pub title: String,
}

/// An element as it is now.
#[derive(Default, Deserialize)]
pub struct Look {
    pub role: String,
    pub name: String,
    pub selector: String,
    /// A selector that holds none of the page's words.
    pub path: String,
    /// Whether its role and name are those in the snapshot.
    pub is_same: bool,
    pub is_frame: bool,
    pub is_disabled: bool,
    pub is_editable: bool,
    pub is_submit: bool,
    pub is_download: bool,
    pub has_selection: bool,
    /// Its id and the like.
    pub marks: String,
    pub field: Option<Field>,
    pub form: Option<Form>,
}

#[derive(Default, Deserialize)]
pub struct Field {
    is_masked: bool,
    autocomplete: String,
    names: Vec<String>,
    pub value: String,
}

/// What submitting from an element would do.
#[derive(Default, Deserialize)]
pub struct Form {
    pub button: String,
    pub action: String,
    pub posts: bool,
}

impl Field {
    pub fn is_credential(&self) -> bool {
        let (autocomplete, names) = (&self.autocomplete, &self.names);
        self.is_masked
            || deskside_redact::Field { input_type: "", autocomplete, names }.is_credential()
    }
}

impl Look {
    pub fn is_credential(&self) -> bool {
        self.field.as_ref().is_some_and(Field::is_credential)
    }
}

impl Document {
    pub async fn of_tab(client: &Client, tab: &str) -> Outcome<Arc<Self>> {
        Self::open(client, client.attach(tab).await?, tab, None).await
    }

    async fn open(
        client: &Client,
        session: String,
        frame: &str,
        owner: Option<Element>,
    ) -> Outcome<Arc<Self>> {
        let world = json!({ "frameId": frame, "worldName": WORLD });
        let world = client.call(Some(&session), "Page.createIsolatedWorld", world).await?;
        let script = json!({ "expression": SCRIPT, "contextId": world["executionContextId"] });
        let made = client.call(Some(&session), "Runtime.evaluate", script).await?;
        let tools = returned(made)?["objectId"].take();
        Ok(Arc::new(Self { client: client.clone(), session, tools, owner }))
    }

    pub async fn ask<T: DeserializeOwned>(&self, method: &str, arguments: Value) -> Outcome<T> {
        // Not as one JSON text: the gate would hide a PIN wherever a number in it has those digits.
        let function = format!("function (all) {{ return this.{method}(...all) }}");
        let mut result = self.run(function, arguments, true).await?;
        serde_json::from_value(result["value"].take()).map_err(|_| unreadable())
    }

    async fn run(&self, function: String, arguments: Value, by_value: bool) -> Outcome<Value> {
        let call = json!({
            "objectId": self.tools, "functionDeclaration": function, "awaitPromise": true,
            "arguments": [{ "value": arguments }], "silent": true, "returnByValue": by_value,
        });
        returned(self.client.call(Some(&self.session), "Runtime.callFunctionOn", call).await?)
    }

    /// The element that has the focus, in whichever frame.
    pub async fn focused(self: &Arc<Self>) -> Outcome<Option<(Element, Look)>> {
        let mut document = self.clone();
        loop {
            let Some(index) = document.ask("focused", json!([])).await? else { return Ok(None) };
            let element = Element { document, index };
            match element.look().await? {
                Some(look) if look.is_frame => document = element.content().await?,
                look => return Ok(look.map(|look| (element, look))),
            }
        }
    }
}

impl Element {
    /// `None` if it has left its document.
    pub async fn look(&self) -> Outcome<Option<Look>> {
        self.document.ask("look", json!([self.index])).await
    }

    /// The browser's description of the node that `method` gives for this element, if it gives one.
    pub async fn node(&self, method: &str) -> Outcome<Option<Value>> {
        let Document { client, session, .. } = &*self.document;
        let function = format!("function (index) {{ return this.{method}(index) }}");
        let found = self.document.run(function, self.index.into(), false).await?;
        let Some(id) = found.get("objectId") else { return Ok(None) };
        let described = client.call(Some(session), "DOM.describeNode", json!({ "objectId": id }));
        client.tell(session, "Runtime.releaseObject", json!({ "objectId": id }));
        Ok(Some(described.await?["node"].take()))
    }

    /// The document in this frame.
    pub async fn content(&self) -> Outcome<Arc<Document>> {
        let Document { client, session, .. } = &*self.document;
        let node = self.node("element").await?.unwrap_or_default();
        let frame = node["frameId"].as_str().ok_or_else(gone)?;
        let session = match node.get("contentDocument") {
            Some(_) => session.clone(),
            None => client.attach(frame).await?,
        };
        Document::open(client, session, frame, Some(self.clone())).await
    }

    /// The frames around it, from the inside out.
    pub fn frames(&self) -> Vec<&Element> {
        std::iter::successors(self.document.owner.as_ref(), |it| it.document.owner.as_ref())
            .collect()
    }

    /// Brings it into view, and gives a point of the tab at which a click reaches it.
    pub async fn aim(&self) -> Outcome<[f64; 2]> {
        let frames = self.frames();
        for block in ["nearest", "center", "end"] {
            let aim = || self.document.ask::<Option<[f64; 2]>>("aim", json!([self.index, block]));
            let mut point = aim().await?;
            if let Some(outermost) = frames.last() {
                // Scrolling crosses processes late, and clicks are routed by what was last painted.
                for _ in 0..2 {
                    outermost.document.ask::<()>("painted", json!([])).await?;
                }
                point = aim().await?;
            }
            for frame in &frames {
                let Some(inner) = point else { break };
                point = frame.document.ask("through", json!([frame.index, inner])).await?;
            }
            if let Some(point) = point {
                return Ok(point);
            }
        }
        let detail = "The element is covered by another, or out of sight. Take a new snapshot, and \
                      deal with what covers it.";
        Err(refusal(ToolCode::ElementMismatch, detail))
    }
}

fn returned(mut reply: Value) -> Outcome<Value> {
    match reply.get("exceptionDetails") {
        Some(_) => Err(unreadable()),
        None => Ok(reply["result"].take()),
    }
}

fn unreadable() -> super::Refusal {
    refusal(ToolCode::Failed, "The page could not be read. Take a new snapshot, or a screenshot.")
}
