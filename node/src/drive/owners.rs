//! Finds the selectors of the frames around a document. Only its parent can name a frame, and that
//! may be in another process.

use deskside_protocol::steps::MAX_FRAME_DEPTH;
use serde_json::{Value, json};

use crate::cdp::Cdp;
use crate::control::recorder::Locator;

/// Where the script of one frame runs.
pub struct Script {
    pub frame: String,
    pub session: String,
    pub context: i64,
}

/// Outermost first. `scripts` are those of the tab.
pub async fn around(cdp: Cdp, scripts: Vec<Script>, frame: String) -> Option<Vec<Locator>> {
    let script_of = |frame: &str| scripts.iter().find(|script| script.frame == frame);
    let call = async |script: &Script, method, params| {
        cdp.call::<Value>(Some(&script.session), method, params).await.ok()
    };
    let (mut inner, mut found) = (script_of(&frame)?, Vec::new());
    while found.len() < MAX_FRAME_DEPTH {
        let tree = call(inner, "Page.getFrameTree", json!({})).await?;
        let Some(parent) = find(&tree["frameTree"], &inner.frame)?["parentId"].as_str() else {
            break;
        };
        let outer = script_of(parent)?;
        let owner = call(outer, "DOM.getFrameOwner", json!({ "frameId": inner.frame })).await?;
        let node =
            json!({ "backendNodeId": owner["backendNodeId"], "executionContextId": outer.context });
        let object = call(outer, "DOM.resolveNode", node).await?;
        let locate = json!({
            "objectId": object["object"]["objectId"], "returnByValue": true, "silent": true,
            "functionDeclaration": "function () { return deskside.locate(this) }",
        });
        let mut located = call(outer, "Runtime.callFunctionOn", locate).await?;
        found.insert(0, serde_json::from_value(located.pointer_mut("/result/value")?.take()).ok()?);
        inner = outer;
    }
    Some(found)
}

fn find<'a>(tree: &'a Value, frame: &str) -> Option<&'a Value> {
    if tree["frame"]["id"] == frame {
        return Some(&tree["frame"]);
    }
    tree["childFrames"].as_array()?.iter().find_map(|child| find(child, frame))
}
