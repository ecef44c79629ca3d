//! The display's windows, as the X server and the window manager have them.

use std::sync::Arc;
use std::time::Duration;

use deskside_protocol::tools::call::ToolCode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{
    AtomEnum, ClientMessageEvent, ConnectionExt, EventMask, GetPropertyReply, MapState, WindowClass,
};
use x11rb::rust_connection::RustConnection;

use super::area::{Area, Point};
use super::{Outcome, refused};
use crate::desktop::Display;

const ANSWER_WITHIN: Duration = Duration::from_secs(8);
const MAX_WINDOWS: usize = 64;
/// Of the root's children, most of which are never shown.
const MAX_LAYERS: usize = 1024;
/// How deep a window manager may nest a window in its frame.
const MAX_NESTING: usize = 4;
/// Of a property, in units of four bytes.
const MAX_WORDS: u32 = 256;
/// A request that is marked as a pager's is taken for the person's own.
const FROM_PAGER: u32 = 2;

x11rb::atom_manager! {
    Atoms: AtomsCookie {
        _NET_ACTIVE_WINDOW,
        _NET_CLIENT_LIST,
        _NET_CLOSE_WINDOW,
        _NET_WM_NAME,
    }
}

#[derive(Clone)]
pub struct Window {
    pub id: u32,
    pub title: String,
    /// Its `WM_CLASS`.
    pub program: String,
    /// With its frame. It is empty while the window is minimised.
    pub area: Area,
}

pub fn is_browser(program: &str) -> bool {
    let program = program.to_lowercase();
    ["chrom", "microsoft-edge", "firefox"].iter().any(|browser| program.contains(browser))
}

/// What is on the screen, topmost first.
#[derive(Default)]
pub struct Stack {
    /// Those that are minimised come last.
    pub windows: Vec<Window>,
    /// Those windows, and the menus and bars that belong to none.
    pub layers: Vec<(Option<u32>, Area)>,
    /// The window that gets the keys.
    pub front: Option<u32>,
}

impl Stack {
    pub fn window_at(&self, point: Point) -> Option<u32> {
        self.layers.iter().find(|(_, area)| area.has(point))?.0
    }
}

pub struct Windows(Arc<Link>);

struct Link {
    x: RustConnection,
    root: u32,
    atoms: Atoms,
    _room: OwnedSemaphorePermit,
}

/// A program that grabs the server stalls the thread for as long as it likes.
async fn in_time<T>(work: impl Future<Output = Option<T>>) -> Outcome<T> {
    let detail = "The display did not answer: it has stopped, or a program has grabbed it. Try \
                  again, or end that program.";
    let done = timeout(ANSWER_WITHIN, work).await.ok().flatten();
    done.ok_or_else(|| refused(ToolCode::Unavailable, detail))
}

impl Windows {
    /// `room` bounds the threads that a stalled display can hold.
    pub async fn connect(display: Arc<Display>, room: Arc<Semaphore>) -> Outcome<Self> {
        in_time(async {
            let _room = room.acquire_owned().await.ok()?;
            let connecting = spawn_blocking(move || {
                let (x, screen) = display.connect().ok()?;
                let root = x.setup().roots.get(screen)?.root;
                let atoms = Atoms::new(&x).ok()?.reply().ok()?;
                Some(Self(Arc::new(Link { x, root, atoms, _room })))
            });
            connecting.await.ok()?
        })
        .await
    }

    async fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Link) -> Option<T> + Send + 'static,
    ) -> Outcome<T> {
        let link = self.0.clone();
        in_time(async { spawn_blocking(move || work(&link)).await.ok()? }).await
    }

    pub async fn stack(&self) -> Outcome<Stack> {
        self.ask(Link::stack).await
    }

    pub async fn raise(&self, window: u32) -> Outcome<()> {
        self.ask(move |it| it.request(window, it.atoms._NET_ACTIVE_WINDOW, [FROM_PAGER, 0])).await
    }

    /// As its close button does, so that the program can ask about unsaved work.
    pub async fn close(&self, window: u32) -> Outcome<()> {
        self.ask(move |it| it.request(window, it.atoms._NET_CLOSE_WINDOW, [0, FROM_PAGER])).await
    }

    /// Whether the window's program offers selected text to others.
    pub async fn has_selection(&self, window: u32) -> Outcome<bool> {
        self.ask(move |Link { x, .. }| {
            let owner = x.get_selection_owner(AtomEnum::PRIMARY.into()).ok()?.reply().ok()?.owner;
            Some((owner ^ window) & !x.setup().resource_id_mask == 0)
        })
        .await
    }
}

impl Link {
    fn stack(&self) -> Option<Stack> {
        let listed = self.ids(self.atoms._NET_CLIENT_LIST);
        let mut framed: Vec<(u32, Window)> =
            listed.iter().rev().take(MAX_WINDOWS).filter_map(|id| self.window(*id)).collect();
        let mut stack = Stack::default();
        let children = self.x.query_tree(self.root).ok()?.reply().ok()?.children;
        for child in children.into_iter().rev().take(MAX_LAYERS) {
            let Some(area) = self.shown(child) else { continue };
            let window = framed.iter().position(|(frame, _)| *frame == child);
            let window = window.map(|at| Window { area, ..framed.remove(at).1 });
            stack.layers.push((window.as_ref().map(|it| it.id), area));
            stack.windows.extend(window);
        }
        stack.windows.extend(framed.into_iter().map(|(_, window)| window));
        let active = self.ids(self.atoms._NET_ACTIVE_WINDOW);
        stack.front = active.first().copied().filter(|id| listed.contains(id));
        Some(stack)
    }

    /// With the root's child that holds it.
    fn window(&self, id: u32) -> Option<(u32, Window)> {
        let text = |name: u32| {
            let value = self.property(id, name)?.value;
            (!value.is_empty()).then(|| String::from_utf8_lossy(&value).into_owned())
        };
        let title = text(self.atoms._NET_WM_NAME).or_else(|| text(AtomEnum::WM_NAME.into()));
        let class = text(AtomEnum::WM_CLASS.into()).unwrap_or_default();
        let program = class.split('\0').nth(1).unwrap_or_default().to_owned();
        let window =
            Window { id, title: title.unwrap_or_default(), program, area: Area::default() };
        let mut frame = id;
        for _ in 0..MAX_NESTING {
            match self.x.query_tree(frame).ok()?.reply().ok()?.parent {
                parent if parent == self.root => return Some((frame, window)),
                parent => frame = parent,
            }
        }
        None
    }

    fn shown(&self, id: u32) -> Option<Area> {
        let it = self.x.get_window_attributes(id).ok()?.reply().ok()?;
        if it.map_state != MapState::VIEWABLE || it.class != WindowClass::INPUT_OUTPUT {
            return None;
        }
        let it = self.x.get_geometry(id).ok()?.reply().ok()?;
        Some(Area::new(it.x.into(), it.y.into(), it.width.into(), it.height.into()))
    }

    fn property(&self, window: u32, name: u32) -> Option<GetPropertyReply> {
        self.x.get_property(false, window, name, AtomEnum::ANY, 0, MAX_WORDS).ok()?.reply().ok()
    }

    fn ids(&self, name: u32) -> Vec<u32> {
        let ids = self.property(self.root, name).and_then(|it| Some(it.value32()?.collect()));
        ids.unwrap_or_default()
    }

    fn request(&self, window: u32, what: u32, [first, second]: [u32; 2]) -> Option<()> {
        let event = ClientMessageEvent::new(32, window, what, [first, second, 0, 0, 0]);
        let to_manager = EventMask::SUBSTRUCTURE_REDIRECT | EventMask::SUBSTRUCTURE_NOTIFY;
        self.x.send_event(false, self.root, to_manager, event).ok()?.check().ok()
    }
}
