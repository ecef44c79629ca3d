//! Reads the browser's snapshot of the documents in one process: their trees as they are drawn,
//! with closed shadow roots, and where each node is.

use std::collections::HashMap;
use std::ops::Range;

use serde::Deserialize;
use serde::de::{Deserializer, Visitor};
use serde_json::{Value, json};

use super::area::Area;

/// The styles are read by their place in this list.
pub fn request() -> Value {
    json!({ "computedStyles": ["visibility", "-webkit-text-security", "-webkit-user-modify"] })
}

#[derive(Deserialize)]
pub struct Snapshot {
    documents: Vec<RawDocument>,
    strings: Vec<Lossy>,
}

/// A page's text may hold half of a surrogate pair, which a `String` would refuse.
struct Lossy(String);

impl<'de> Deserialize<'de> for Lossy {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bytes;
        impl Visitor<'_> for Bytes {
            type Value = Lossy;
            fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str("a string")
            }
            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Lossy, E> {
                Ok(Lossy(String::from_utf8_lossy(bytes).into_owned()))
            }
        }
        deserializer.deserialize_bytes(Bytes)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawDocument {
    frame_id: i64,
    nodes: RawNodes,
    layout: Layout,
    text_boxes: TextBoxes,
    #[serde(default)]
    scroll_offset_x: f64,
    #[serde(default)]
    scroll_offset_y: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RawNodes {
    parent_index: Vec<i64>,
    node_name: Vec<i64>,
    node_value: Vec<i64>,
    backend_node_id: Vec<i64>,
    attributes: Vec<Vec<i64>>,
    shadow_root_type: Rare,
    input_value: Rare,
    text_value: Rare,
    option_selected: Rare,
    content_document_index: Rare,
}

/// A property that few nodes have.
#[derive(Deserialize)]
struct Rare {
    index: Vec<usize>,
    #[serde(default)]
    value: Vec<i64>,
}

impl Rare {
    fn of(&self, node: usize) -> Option<i64> {
        let at = self.index.binary_search(&node).ok()?;
        Some(self.value.get(at).copied().unwrap_or_default())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layout {
    node_index: Vec<usize>,
    bounds: Vec<[f64; 4]>,
    text: Vec<i64>,
    styles: Vec<Vec<i64>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TextBoxes {
    layout_index: Vec<usize>,
    bounds: Vec<[f64; 4]>,
    start: Vec<usize>,
    length: Vec<usize>,
}

/// Every area is in the pixels of the document's viewport.
pub struct Document<'a> {
    pub frame: &'a str,
    pub viewport: Area,
    /// Each is followed by those under it.
    pub nodes: Vec<Node<'a>>,
}

#[derive(Default)]
pub struct Node<'a> {
    pub id: i64,
    pub parent: Option<usize>,
    /// The index of the first node after it that is not under it.
    pub end: usize,
    name: &'a str,
    /// A text node's text, or a field's value.
    pub value: &'a str,
    attributes: Vec<(&'a str, &'a str)>,
    pub is_in_closed_root: bool,
    pub is_selected: bool,
    pub is_dotted: bool,
    pub is_editable: bool,
    /// The document of a frame in the same process.
    pub content: Option<usize>,
    /// `None` unless it is drawn.
    pub area: Option<Area>,
    pub texts: Vec<Drawn<'a>>,
}

/// Text as it is drawn, which a style may have changed or made.
pub struct Drawn<'a> {
    pub text: &'a str,
    pub area: Area,
    /// Each line, with its part of the text in UTF-16 units.
    pub lines: Vec<(Range<usize>, Area)>,
}

impl<'a> Node<'a> {
    pub fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    pub fn attribute(&self, name: &str) -> &'a str {
        self.attributes.iter().find(|(key, _)| *key == name).map_or("", |(_, value)| value)
    }
}

impl Snapshot {
    /// The first is the one that holds the others. `None` if the snapshot contradicts itself.
    pub fn documents(&self) -> Option<Vec<Document<'_>>> {
        self.documents.iter().map(|raw| self.document(raw)).collect()
    }

    fn string(&self, index: i64) -> &str {
        usize::try_from(index).ok().and_then(|at| self.strings.get(at)).map_or("", |text| &text.0)
    }

    fn node(&self, raw: &RawNodes, at: usize) -> Option<Node<'_>> {
        let value = raw.input_value.of(at).or(raw.text_value.of(at));
        let pairs = raw.attributes.get(at)?.as_chunks().0.iter();
        let root = raw.shadow_root_type.of(at).map(|kind| self.string(kind));
        Some(Node {
            id: *raw.backend_node_id.get(at)?,
            parent: usize::try_from(*raw.parent_index.get(at)?).ok().filter(|parent| *parent < at),
            end: at + 1,
            name: self.string(*raw.node_name.get(at)?),
            value: self.string(value.unwrap_or(*raw.node_value.get(at)?)),
            attributes: pairs
                .map(|[key, value]| (self.string(*key), self.string(*value)))
                .collect(),
            is_in_closed_root: root == Some("closed"),
            is_selected: raw.option_selected.of(at).is_some(),
            content: raw.content_document_index.of(at).and_then(|index| index.try_into().ok()),
            ..Node::default()
        })
    }

    fn document(&self, raw: &RawDocument) -> Option<Document<'_>> {
        let all = (0..raw.nodes.parent_index.len()).map(|at| self.node(&raw.nodes, at));
        let mut nodes: Vec<_> = all.collect::<Option<_>>()?;
        for at in (0..nodes.len()).rev() {
            if let Some(parent) = nodes[at].parent {
                nodes[parent].end = nodes[parent].end.max(nodes[at].end);
            }
        }
        let place = |bounds| Area::new(bounds).moved(-raw.scroll_offset_x, -raw.scroll_offset_y);
        let (boxes, mut lines) = (&raw.text_boxes, HashMap::<usize, Vec<_>>::new());
        for (at, layout) in boxes.layout_index.iter().enumerate() {
            let (start, length) = (*boxes.start.get(at)?, *boxes.length.get(at)?);
            let line = (start..start + length, place(*boxes.bounds.get(at)?));
            lines.entry(*layout).or_default().push(line);
        }
        let mut viewport = Area::default();
        for (at, index) in raw.layout.node_index.iter().enumerate() {
            let (node, bounds) = (nodes.get_mut(*index)?, *raw.layout.bounds.get(at)?);
            let styles = raw.layout.styles.get(at)?;
            let style = |which: usize| styles.get(which).map_or("", |value| self.string(*value));
            if *index == 0 {
                viewport = Area::new([0.0, 0.0, bounds[2], bounds[3]]);
            } else if !matches!(style(0), "hidden" | "collapse") {
                node.is_dotted |= !matches!(style(1), "none" | "");
                node.is_editable |= style(2).starts_with("read-write");
                node.area.get_or_insert(place(bounds));
                let text = self.string(*raw.layout.text.get(at)?);
                if !text.is_empty() {
                    let lines = lines.remove(&at).unwrap_or_default();
                    node.texts.push(Drawn { text, area: place(bounds), lines });
                }
            }
        }
        Some(Document { frame: self.string(raw.frame_id), viewport, nodes })
    }
}
