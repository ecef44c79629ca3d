//! Asks a tab, and each frame in it that has a process of its own, where its masks are.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use deskside_redact::Known;
use futures_util::future::{BoxFuture, FutureExt};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::timeout;

use super::area::Area;
use super::judge::{Fields, Frame, Learned, Verdict, judge};
use super::snapshot::{self, Snapshot};
use super::{Unmasked, off_runtime};
use crate::cdp::{CallError, Cdp};

/// Frames in view beyond this many are masked whole.
const MAX_FRAMES: usize = 32;
/// A frame whose process is busy for longer is masked whole, and does not hold up the rest.
const FRAME_WITHIN: Duration = Duration::from_secs(3);
/// An isolated world, which pages cannot see into.
pub const WORLD: &str = "deskside-masks";
const FIND_ACTIVE: &str = "{
    let active = Reflect.get(Document.prototype, 'activeElement', document);
    while (active?.shadowRoot?.activeElement) active = active.shadowRoot.activeElement;
    active
}";

/// What one browser's surveys keep for the next.
#[derive(Default)]
pub struct Memory {
    learned: Arc<Mutex<Learned>>,
    /// The sessions with the frames that the last survey saw, by frame.
    sessions: HashMap<String, String>,
    /// How many the last survey read.
    pub nodes: usize,
}

/// In the pixels of the tab's picture.
#[derive(PartialEq)]
pub struct Masks {
    pub areas: Vec<Area>,
    /// The picture's size, less its scroll bars.
    pub width: f64,
    pub height: f64,
    /// A picture that was taken between two documents is of neither.
    pub documents: Vec<(String, i64)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metrics {
    /// In the same pixels as a snapshot.
    visual_viewport: Visual,
    css_visual_viewport: Visual,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Visual {
    offset_x: f64,
    offset_y: f64,
    client_width: f64,
    client_height: f64,
    scale: f64,
}

pub struct Survey<'a> {
    pub cdp: &'a Cdp,
    pub session: &'a str,
    pub secrets: &'a watch::Sender<Known>,
    pub fields: Fields,
}

impl Survey<'_> {
    pub async fn run(&self, memory: &mut Memory) -> Result<Masks, Unmasked> {
        let Metrics { visual_viewport: visual, css_visual_viewport: css } =
            self.cdp.call(Some(self.session), "Page.getLayoutMetrics", json!({})).await?;
        let zoom = visual.client_width / css.client_width;
        if !zoom.is_normal() {
            return Err(Unmasked::Unreadable);
        }
        memory.nodes = 0;
        let known = Arc::new(self.secrets.borrow().clone());
        let (frames, documents) = Default::default();
        let mut walk = Walk { survey: self, memory, known, zoom, frames, documents };
        let (areas, _) = walk.target(self.session).await?;
        let Walk { frames, documents, .. } = walk;
        for (_, session) in memory.sessions.extract_if(|frame, _| !frames.contains(frame)) {
            self.cdp.tell(None, "Target.detachFromTarget", json!({ "sessionId": session }));
        }
        let (x, y, scale) = (css.offset_x * zoom, css.offset_y * zoom, visual.scale);
        Ok(Masks {
            areas: areas.into_iter().map(|area| area.moved(-x, -y).scaled(scale)).collect(),
            width: visual.client_width * scale,
            height: visual.client_height * scale,
            documents,
        })
    }
}

struct Walk<'a> {
    survey: &'a Survey<'a>,
    memory: &'a mut Memory,
    known: Arc<Known>,
    /// A snapshot's pixels to one of CSS.
    zoom: f64,
    /// Those in other processes.
    frames: Vec<String>,
    documents: Vec<(String, i64)>,
}

impl Walk<'_> {
    /// The masks of all that one session shows, and the viewport that they are in.
    fn target<'a>(
        &'a mut self,
        session: &'a str,
    ) -> BoxFuture<'a, Result<(Vec<Area>, Area), Unmasked>> {
        async move {
            let verdicts = self.verdicts(session).await?;
            self.memory.nodes += verdicts.iter().map(|verdict| verdict.nodes).sum::<usize>();
            let root = verdicts.first().ok_or(Unmasked::Unreadable)?;
            let mut areas = self.own_areas(session, root).await;
            let mut frames = Vec::from_iter(root.frames.iter().map(|frame| (frame, true)));
            while let Some((frame, is_in_root)) = frames.pop() {
                let inside = match frame.content.and_then(|index| verdicts.get(index)) {
                    _ if self.documents.len() > MAX_FRAMES => Err(Unmasked::Unreadable),
                    Some(inner) => {
                        frames.extend(inner.frames.iter().map(|frame| (frame, false)));
                        Ok((self.own_areas(session, inner).await, inner.viewport))
                    }
                    None => self.elsewhere(session, frame).await,
                };
                let whole = Area::new([0.0, 0.0, 1.0, 1.0]);
                let (inside, viewport) = inside.unwrap_or((vec![whole], whole));
                if inside.is_empty() {
                    continue;
                }
                match self.corners(session, frame).await {
                    Ok(corners) => {
                        areas.extend(inside.iter().map(|it| it.placed(viewport, corners)))
                    }
                    Err(_) if is_in_root => areas.push(frame.area),
                    Err(error) => return Err(error),
                }
            }
            areas = areas.into_iter().filter_map(|area| area.within(root.viewport)).collect();
            Ok((areas, root.viewport))
        }
        .boxed()
    }

    async fn verdicts(&self, session: &str) -> Result<Vec<Verdict>, Unmasked> {
        let Survey { cdp, fields, .. } = *self.survey;
        let text: Box<RawValue> =
            cdp.call(Some(session), "DOMSnapshot.captureSnapshot", snapshot::request()).await?;
        let (known, learned) = (self.known.clone(), self.memory.learned.clone());
        off_runtime(move || {
            let snapshot: Option<Snapshot> = serde_json::from_str(text.get()).ok();
            let documents = snapshot.as_ref().and_then(Snapshot::documents);
            let mut learned = learned.lock().unwrap_or_else(PoisonError::into_inner);
            Ok(judge(&documents.ok_or(Unmasked::Unreadable)?, fields, &known, &mut learned))
        })
        .await
    }

    async fn own_areas(&mut self, session: &str, verdict: &Verdict) -> Vec<Area> {
        self.documents.push((verdict.frame.clone(), verdict.id));
        let mut areas = verdict.areas.clone();
        if !verdict.open_fields.is_empty() {
            let active = self.active_node(session, &verdict.frame).await;
            let may_have_focus = |nodes: &[i64]| match active {
                Ok(active) => active.is_some_and(|node| nodes.contains(&node)),
                Err(_) => true,
            };
            let fields = verdict.open_fields.iter().filter(|it| may_have_focus(&it.active_as));
            areas.extend(fields.map(|field| field.area));
        }
        areas
    }

    async fn active_node(&self, session: &str, frame: &str) -> Result<Option<i64>, CallError> {
        let world = json!({ "frameId": frame, "worldName": WORLD });
        let context =
            &self.ask(session, "Page.createIsolatedWorld", world).await?["executionContextId"];
        let script = json!({ "expression": FIND_ACTIVE, "contextId": context, "silent": true });
        let found = self.ask(session, "Runtime.evaluate", script).await?;
        if found["result"]["subtype"] == "null" {
            return Ok(None);
        }
        let object = json!({ "objectId": found["result"]["objectId"] });
        let described = self.ask(session, "DOM.describeNode", object.clone());
        self.survey.cdp.tell(Some(session), "Runtime.releaseObject", object);
        described.await?["node"]["backendNodeId"].as_i64().map(Some).ok_or(CallError::Unreadable)
    }

    /// The masks of a frame in another process.
    async fn elsewhere(
        &mut self,
        session: &str,
        frame: &Frame,
    ) -> Result<(Vec<Area>, Area), Unmasked> {
        let owner = json!({ "backendNodeId": frame.node });
        let described = self.ask(session, "DOM.describeNode", owner).await?;
        // An object that shows a picture has no frame.
        let Some(id) = described["node"]["frameId"].as_str() else { return Ok(Default::default()) };
        self.frames.push(id.to_owned());
        let inner = match self.memory.sessions.get(id) {
            Some(inner) => inner.clone(),
            None => {
                let target = json!({ "targetId": id, "flatten": true });
                let attached: Value =
                    self.survey.cdp.call(None, "Target.attachToTarget", target).await?;
                let inner = attached["sessionId"].as_str().ok_or(Unmasked::Unreadable)?;
                self.memory.sessions.insert(id.to_owned(), inner.to_owned());
                inner.to_owned()
            }
        };
        // A session that has failed is let go, and the next survey makes another.
        let masks = timeout(FRAME_WITHIN, self.target(&inner)).await;
        masks
            .unwrap_or(Err(Unmasked::Unreadable))
            .inspect_err(|_| self.frames.retain(|frame| frame != id))
    }

    /// Where a frame's viewport is in that of its session.
    async fn corners(&self, session: &str, frame: &Frame) -> Result<[[f64; 2]; 4], Unmasked> {
        let owner = json!({ "backendNodeId": frame.node });
        let mut model = self.ask(session, "DOM.getBoxModel", owner).await?;
        let quad: [f64; 8] = serde_json::from_value(model["model"]["content"].take())
            .map_err(|_| Unmasked::Unreadable)?;
        Ok([0, 2, 4, 6].map(|at| [quad[at] * self.zoom, quad[at + 1] * self.zoom]))
    }

    fn ask(
        &self,
        session: &str,
        method: &'static str,
        params: Value,
    ) -> impl Future<Output = Result<Value, CallError>> + use<> {
        self.survey.cdp.call(Some(session), method, params)
    }
}
