//! Reads the windows' accessibility trees into one list, within bounds that hold for any program.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt, join_all};
use tokio::time::Instant;

use super::area::Area;
use super::bus::{Bus, Object, State, States};
use super::windows::{Stack, Window, is_browser};

const MAX_PROGRAMS: i32 = 64;
const MAX_CHILDREN: i32 = 300;
const MAX_VISITS: usize = 3000;
const MAX_NESTING: usize = 48;
const MAX_NAME_CHARS: usize = 300;
const MAX_TEXT_CHARS: i32 = 4000;
const READ_WITHIN: Duration = Duration::from_secs(8);
/// Toolkits differ on whether a window includes its frame and its shadow.
const FRAME_PIXELS: i32 = 64;
/// These say nothing unless they have a name.
const LAYOUT: &[&str] = &[
    "filler",
    "panel",
    "scroll pane",
    "scroll bar",
    "separator",
    "split pane",
    "layered pane",
    "viewport",
    "section",
    "label",
    "icon",
    "table cell",
    "page tab",
    "page tab list",
];

/// A window, or an element of one.
#[derive(Clone, Default)]
pub struct Item {
    /// A window has none.
    pub object: Option<Object>,
    /// A context menu has none.
    pub window: Option<u32>,
    pub depth: usize,
    pub role: String,
    pub name: String,
    pub states: States,
    /// What is in view of it.
    pub area: Area,
    /// It is in an open menu or list, which lies over the windows.
    pub floats: bool,
    /// The end of a field's text, and the length of all of it.
    pub text: String,
    pub length: i32,
    /// Some of what it contains was not read.
    pub is_cut: bool,
}

impl Item {
    pub fn is(&self, other: &Self) -> bool {
        (&self.object, self.window) == (&other.object, other.window)
    }

    pub fn is_field(&self) -> bool {
        self.states.has(State::Editable) && self.role != "table cell"
    }

    /// GTK never says that a tab is sensitive.
    pub fn is_disabled(&self) -> bool {
        self.object.is_some() && !self.states.has(State::Sensitive) && self.role != "page tab"
    }

    pub fn is_credential(&self) -> bool {
        self.role == "password text"
            || (self.is_field() && deskside_redact::is_credential_name(&self.name))
    }
}

/// A window, as its program describes it.
struct Top {
    object: Object,
    role: String,
    name: String,
    area: Area,
}

impl Top {
    /// How far it is from describing `window`, if it can. Each program has its own process numbers,
    /// so only the place and the title tell, and an alert is not named by its title.
    fn misfit(&self, window: &Window, stack: &Stack) -> Option<(bool, i32)> {
        let (is_named, distance) =
            (self.name == short(&window.title), self.area.distance(window.area));
        let is_anothers = !is_named && stack.windows.iter().any(|it| short(&it.title) == self.name);
        (!is_anothers && distance <= FRAME_PIXELS && self.role != "window")
            .then_some((!is_named, distance))
    }
}

/// What an element takes from those around it.
#[derive(Clone, Copy)]
struct Around {
    window: Option<u32>,
    depth: usize,
    nesting: usize,
    view: Area,
    floats: bool,
}

struct Walk<'a> {
    bus: &'a Bus,
    screen: Area,
    visits: AtomicUsize,
    until: Instant,
}

/// Each window is followed by its elements, the topmost first. Context menus come last.
pub async fn read(bus: Option<&Bus>, stack: &Stack, screen: Area) -> Vec<Item> {
    let until = Instant::now() + READ_WITHIN;
    let walk = bus.map(|bus| Walk { bus, screen, visits: AtomicUsize::new(0), until });
    let mut tops = match &walk {
        Some(walk) => walk.tops().await,
        None => Vec::new(),
    };
    let mut items = Vec::new();
    for window in &stack.windows {
        let (id, view) = (Some(window.id), window.area.within(screen));
        let (role, name) = ("window".to_owned(), short(&window.title));
        let mut item = Item { window: id, role, name, area: view, ..Item::default() };
        let fitting =
            tops.iter().zip(0..).filter_map(|(it, at)| Some((it.misfit(window, stack)?, at)));
        // Asking a browser would slow all its pages, and the browser tools read them better.
        let top = fitting.min().map(|(_, at)| tops.remove(at));
        let top = top.filter(|_| !is_browser(&window.program));
        let mut elements = Vec::new();
        if let Some((walk, top)) = walk.as_ref().zip(top) {
            let around = Around { window: id, depth: 1, nesting: 0, view, floats: false };
            (elements, item.is_cut) = walk.children(&top.object, around).await;
            if top.role != "frame" {
                item.role = top.role;
            }
        }
        items.push(item);
        items.extend(elements);
    }
    if let Some(walk) = &walk {
        let around = Around { window: None, depth: 0, nesting: 0, view: screen, floats: true };
        for top in tops.iter().filter(|top| matches!(&*top.role, "window" | "popup menu")) {
            items.extend(walk.children(&top.object, around).await.0);
        }
    }
    // A menu bar's open menu is also a window of its own.
    let mut seen = HashSet::new();
    items.retain(|item| item.object.clone().is_none_or(|object| seen.insert(object)));
    items
}

fn short(text: &str) -> String {
    text.trim().chars().take(MAX_NAME_CHARS).collect()
}

impl Walk<'_> {
    async fn tops(&self) -> Vec<Top> {
        let (bus, programs) = (self.bus, self.bus.programs(MAX_PROGRAMS).await);
        let lists = join_all(programs.iter().map(|it| bus.children(it, MAX_PROGRAMS))).await;
        let objects: Vec<Object> = lists.into_iter().flat_map(|(objects, _)| objects).collect();
        let tops = join_all(objects.into_iter().map(|object| self.top(object))).await;
        tops.into_iter().flatten().collect()
    }

    async fn top(&self, object: Object) -> Option<Top> {
        let bus = self.bus;
        bus.states(&object).await.has(State::Showing).then_some(())?;
        let (role, name, area) =
            tokio::join!(bus.role(&object), bus.name(&object), bus.area(&object));
        Some(Top { role: short(&role?), name: short(&name?), area: area?, object })
    }

    /// Also says whether any were left out.
    fn children<'a>(&'a self, of: &'a Object, around: Around) -> BoxFuture<'a, (Vec<Item>, bool)> {
        async move {
            let is_spent = self.visits.load(Relaxed) >= MAX_VISITS || Instant::now() > self.until;
            if is_spent || around.nesting >= MAX_NESTING {
                return (Vec::new(), true);
            }
            let (mut children, mut is_cut) = self.bus.children(of, MAX_CHILDREN).await;
            let room = MAX_VISITS.saturating_sub(self.visits.fetch_add(children.len(), Relaxed));
            is_cut |= children.len() > room;
            children.truncate(room);
            let read = join_all(children.into_iter().map(|it| self.element(it, around))).await;
            (read.into_iter().flatten().flatten().collect(), is_cut)
        }
        .boxed()
    }

    /// It, and all that it contains.
    async fn element(&self, object: Object, around: Around) -> Option<Vec<Item>> {
        let (bus, states) = (self.bus, self.bus.states(&object).await);
        states.has(State::Showing).then_some(())?;
        let (role, name, area) =
            tokio::join!(bus.role(&object), bus.name(&object), bus.area(&object));
        let (role, name) = (short(&role?), short(&name.unwrap_or_default()));
        let Around { window, depth, nesting, view, floats } = around;
        let area = area.unwrap_or_default().within(view);
        let mut item = Item { window, depth, role, name, states, area, floats, ..Item::default() };
        if item.is_field() || matches!(&*item.role, "text" | "entry" | "terminal" | "paragraph") {
            self.read_text(&object, &mut item).await;
        }
        let is_layout = (item.name.is_empty() && LAYOUT.contains(&&*item.role))
            || (item.role == "table cell" && area.is_empty());
        let opens = matches!(&*item.role, "menu" | "menu item");
        let view = match &*item.role {
            _ if opens => self.screen,
            "scroll pane" => area,
            _ => view,
        };
        let (depth, nesting) = (depth + usize::from(!is_layout), nesting + 1);
        let around = Around { window, depth, nesting, view, floats: floats || opens };
        let (mut items, is_cut) = self.children(&object, around).await;
        if !is_layout || is_cut {
            items.insert(0, Item { object: Some(object), is_cut: is_cut || item.is_cut, ..item });
        }
        Some(items)
    }

    async fn read_text(&self, object: &Object, item: &mut Item) {
        if item.name.is_empty() {
            item.name = short(&self.bus.label(object).await.unwrap_or_default());
        }
        item.length = self.bus.length(object).await.unwrap_or(0).max(0);
        if item.length > 0 && !item.is_credential() {
            let text = self.bus.text(object, (item.length - MAX_TEXT_CHARS).max(0), item.length);
            let text = text.await.unwrap_or_default();
            item.text = text.chars().take(MAX_TEXT_CHARS as usize).collect();
            item.is_cut = item.length > MAX_TEXT_CHARS;
        }
    }
}
