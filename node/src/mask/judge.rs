//! Decides what in a document is hidden.

use std::collections::{HashMap, VecDeque};

use deskside_redact::{Field, Known};

use super::area::Area;
use super::snapshot::{Document, Node};
use super::text::Text;

const MAX_REMEMBERED_FIELDS: usize = 1024;
const MAX_LABEL_BYTES: usize = 200;
/// So many small fields side by side are the boxes of a code.
const MIN_BOXES: usize = 4;
/// Any other type is drawn as a text field, even one that the browser does not know.
const NOT_TYPED_IN: [&str; 10] =
    ["button", "checkbox", "color", "file", "hidden", "image", "radio", "range", "reset", "submit"];

/// Which text fields are hidden, whatever they hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fields {
    /// Those for credentials, and the one that has the focus.
    Sensitive,
    All,
}

/// What a browser's credential fields have given away so far.
#[derive(Default)]
pub struct Learned {
    /// By frame, document and node. A field stays one when the page shows its password.
    fields: VecDeque<(String, i64, i64)>,
    values: Known,
}

/// What a document hides, in the pixels of its viewport.
pub struct Verdict {
    pub frame: String,
    pub id: i64,
    pub nodes: usize,
    pub viewport: Area,
    pub areas: Vec<Area>,
    /// The other text fields in view, which are hidden while they have the focus.
    pub open_fields: Vec<OpenField>,
    pub frames: Vec<Frame>,
}

pub struct OpenField {
    pub area: Area,
    /// The nodes that a script finds active when this has the focus: itself, or the host of a
    /// closed shadow root.
    pub active_as: Vec<i64>,
}

/// An element in view that may hold another document.
pub struct Frame {
    pub node: i64,
    pub area: Area,
    /// Its index among the verdicts, if it is in the same process.
    pub content: Option<usize>,
}

/// `known` is what people have typed as secrets.
pub fn judge(
    all: &[Document],
    fields: Fields,
    known: &Known,
    learned: &mut Learned,
) -> Vec<Verdict> {
    // Every field comes first, since one frame may repeat what another's field holds.
    let mut verdicts: Vec<_> = all.iter().map(|it| judge_fields(it, fields, learned)).collect();
    for (document, verdict) in all.iter().zip(&mut verdicts) {
        let secrets = text_of(document).secrets(&[known, &learned.values]);
        verdict.areas.extend(secrets.iter().filter_map(|area| area.within(document.viewport)));
        verdict.areas.dedup();
    }
    verdicts
}

fn judge_fields(document: &Document, fields: Fields, learned: &mut Learned) -> Verdict {
    let Document { frame, viewport, nodes } = document;
    let (id, labels) = (nodes.first().map_or(0, |root| root.id), Labels::of(nodes));
    let (mut areas, mut open_fields, mut frames) = (Vec::new(), Vec::new(), Vec::new());
    let mut rows = HashMap::<i64, usize>::new();
    for row in nodes.iter().filter_map(row_of_box) {
        *rows.entry(row).or_default() += 1;
    }
    for (at, node) in nodes.iter().enumerate() {
        let in_view = node.area.and_then(|area| area.within(*viewport));
        if ["iframe", "frame", "object", "embed", "fencedframe"].iter().any(|name| node.is(name)) {
            frames.extend(in_view.map(|area| Frame { node: node.id, area, content: node.content }));
        }
        let is_editor = node.is_editable && node.parent.is_none_or(|up| !nodes[up].is_editable);
        if !is_editor && !is_text_field(node) && !node.is("select") {
            continue;
        }
        let key = (frame.to_string(), id, node.id);
        let was_credential = learned.fields.contains(&key);
        let is_box = node.attribute("maxlength").trim().parse() == Ok(1_u32)
            || row_of_box(node).is_some_and(|row| rows[&row] >= MIN_BOXES);
        let is_credential = was_credential || is_box || labels.is_credential(at);
        if node.is("select") && !is_credential {
            continue;
        }
        if is_credential && !was_credential {
            learned.fields.truncate(MAX_REMEMBERED_FIELDS - 1);
            learned.fields.push_front(key);
        }
        if is_credential {
            learned.values.add_partial(node.value);
        }
        // An editor's text can overflow it.
        let texts = nodes[at..node.end].iter().flat_map(|inner| &inner.texts);
        let overflow = texts
            .map(|drawn| drawn.area)
            .filter(|area| node.area.is_none_or(|editor| area.within(editor) != Some(*area)));
        for area in in_view.into_iter().chain(overflow.filter_map(|area| area.within(*viewport))) {
            match is_credential || fields == Fields::All {
                true => areas.push(area),
                false => open_fields.push(OpenField { area, active_as: active_as(nodes, at) }),
            }
        }
    }
    Verdict {
        frame: frame.to_string(),
        id,
        nodes: nodes.len(),
        viewport: *viewport,
        areas,
        open_fields,
        frames,
    }
}

/// The top of a field that looks made for one character.
fn row_of_box(node: &Node) -> Option<i64> {
    let area = node.area.filter(|_| is_text_field(node) && node.value.chars().count() <= 1)?;
    (area.right - area.left <= 2.0 * area.height()).then_some(area.top.round() as i64)
}

fn is_text_field(node: &Node) -> bool {
    let kind = node.attribute("type");
    node.is("textarea")
        || node.is("input") && !NOT_TYPED_IN.iter().any(|it| kind.eq_ignore_ascii_case(it))
}

fn ancestors<'a>(nodes: &'a [Node], at: usize) -> impl Iterator<Item = usize> + 'a {
    std::iter::successors(Some(at), |at| nodes[*at].parent)
}

fn active_as(nodes: &[Node], at: usize) -> Vec<i64> {
    let hosts = ancestors(nodes, at).filter(|at| nodes[*at].is_in_closed_root);
    let hosts = hosts.filter_map(|at| nodes[at].parent);
    // When a whole document is edited, its root is the editor and its body is active.
    let body =
        (at..nodes[at].end).filter(|_| nodes[at].is("html")).find(|at| nodes[*at].is("body"));
    hosts.chain([at]).chain(body).map(|at| nodes[at].id).collect()
}

/// What is in view or near it. A key whose first line has scrolled away is still a key.
fn text_of<'a>(Document { viewport, nodes, .. }: &'a Document) -> Text<'a> {
    let near = Area { top: -viewport.height(), bottom: 2.0 * viewport.height(), ..*viewport };
    let is_near = |area: &Area| area.within(near).is_some();
    let mut text = Text::default();
    for (at, node) in nodes.iter().enumerate() {
        for drawn in node.texts.iter().filter(|drawn| is_near(&drawn.area)) {
            // Lines are counted in the node's own text.
            let is_own =
                drawn.text == node.value && !node.value.contains(char::REPLACEMENT_CHARACTER);
            text.push(drawn.text, drawn.area, if is_own { &drawn.lines } else { &[] });
        }
        // The browser draws these itself, and does not say where in the element.
        let drawn_by = match node.is_selected {
            true => ancestors(nodes, at).find_map(|at| nodes[at].area),
            false => node.area,
        };
        let Some(area) = drawn_by.filter(is_near) else { continue };
        if node.is("option") {
            text.push(node.attribute("label"), area, &[]);
            text.push(&words(nodes, at, usize::MAX), area, &[]);
        } else if is_text_field(node) && node.value.is_empty() {
            text.push(node.attribute("placeholder"), area, &[]);
        } else if is_text_field(node) || node.is("input") && is_button(node) {
            text.push(node.value, area, &[]);
        } else if node.is("img") {
            text.push(node.attribute("alt"), area, &[]);
        }
    }
    text
}

fn is_button(input: &Node) -> bool {
    ["button", "reset", "submit"].iter().any(|it| input.attribute("type").eq_ignore_ascii_case(it))
}

/// The start of the text under a node. A list's options are no part of the label around it.
fn words(nodes: &[Node], at: usize, max_bytes: usize) -> String {
    let mut words = String::new();
    let is_own = |node: &Node| node.parent.is_none_or(|up| up == at || !nodes[up].is("option"));
    for text in nodes[at..nodes[at].end].iter().filter(|node| node.is("#text") && is_own(node)) {
        let value = text.value.trim();
        words.push_str(&value[..value.floor_char_boundary(max_bytes - words.len())]);
        if words.len() + 1 >= max_bytes {
            break;
        }
        words.push(' ');
    }
    words
}

/// Ids are not told apart by shadow root, which can only hide more.
struct Labels<'a> {
    nodes: &'a [Node<'a>],
    by_id: HashMap<&'a str, Vec<usize>>,
    by_target: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Labels<'a> {
    fn of(nodes: &'a [Node]) -> Self {
        let mut labels = Self { nodes, by_id: HashMap::new(), by_target: HashMap::new() };
        for (at, node) in nodes.iter().enumerate() {
            for (name, index) in [("id", &mut labels.by_id), ("for", &mut labels.by_target)] {
                if !node.attribute(name).is_empty() {
                    index.entry(node.attribute(name)).or_default().push(at);
                }
            }
        }
        labels
    }

    fn is_credential(&self, at: usize) -> bool {
        let (nodes, field) = (self.nodes, &self.nodes[at]);
        let pointed_at = field.attribute("aria-labelledby").split_whitespace();
        let labels = (pointed_at.filter_map(|id| self.by_id.get(id)))
            .chain(self.by_target.get(field.attribute("id")))
            .flatten()
            .copied()
            .chain(ancestors(nodes, at).filter(|at| nodes[*at].is("label")));
        let own = ["name", "id", "placeholder", "aria-label", "title"];
        let mut names = Vec::from(own.map(|name| field.attribute(name).to_owned()));
        names.extend(labels.map(|label| words(nodes, label, MAX_LABEL_BYTES)));
        names.retain(|name| !name.is_empty());
        let (input_type, autocomplete) = (field.attribute("type"), field.attribute("autocomplete"));
        field.is_dotted || Field { input_type, autocomplete, names: &names }.is_credential()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::snapshot::Snapshot;
    use super::*;

    /// How many of these are hidden, when they stand in a row. Each is a tag and its attributes.
    fn hidden(elements: &[&str], width: usize) -> usize {
        let mut strings = vec![""];
        let (mut names, mut attributes) = (vec![0], vec![Vec::new()]);
        let mut bounds = vec![[0, 0, 2000, 500]];
        for (at, element) in elements.iter().enumerate() {
            let first = strings.len();
            strings.extend(element.split([' ', '=']));
            names.push(first);
            attributes.push((first + 1..strings.len()).collect());
            bounds.push([at * (width + 5), 10, width, 30]);
        }
        let (count, none) = (names.len(), json!({ "index": [] }));
        let (all, blank): (Vec<_>, _) = ((0..count).collect(), vec![0; count]);
        let document = json!({
            "frameId": 0,
            "nodes": {
                "parentIndex": blank, "nodeName": names, "nodeValue": blank, "backendNodeId": all,
                "attributes": attributes, "shadowRootType": none, "inputValue": none,
                "textValue": none, "optionSelected": none, "contentDocumentIndex": none,
            },
            "layout": {
                "nodeIndex": all, "bounds": bounds, "text": blank,
                "styles": vec![Value::Array(Vec::new()); count],
            },
            "textBoxes": { "layoutIndex": [], "bounds": [], "start": [], "length": [] },
        });
        let snapshot = json!({ "documents": [document], "strings": strings }).to_string();
        let snapshot: Snapshot = serde_json::from_str(&snapshot).unwrap();
        let (documents, mut learned) = (snapshot.documents().unwrap(), Learned::default());
        judge(&documents, Fields::Sensitive, &Known::default(), &mut learned)[0].areas.len()
    }

    #[test]
    fn the_boxes_of_a_code_are_hidden() {
        assert_eq!(hidden(&["input maxlength=1", "input maxlength=10"], 200), 1);
        assert_eq!(hidden(&["input"; 4], 40), 4);
        assert_eq!((hidden(&["input"; 3], 40), hidden(&["input"; 4], 200)), (0, 0));
    }

    #[test]
    fn a_list_is_hidden_only_if_it_is_for_a_credential() {
        assert_eq!(hidden(&["select name=pin2 aria-label=Second"], 200), 1);
        assert_eq!(hidden(&["select name=size"], 200), 0);
    }
}
