//! The desktop at one moment: its windows, their elements and its picture.

use std::fmt::Write;

use deskside_pixels::Picture;
use deskside_redact::HIDDEN;
use serde_json::json;

use super::area::{Area, Point};
use super::bus::State;
use super::tree::Item;
use super::windows::Stack;

/// About 10,000 tokens.
const MAX_OUTLINE_BYTES: usize = 40_000;
const MAX_INDENT: usize = 16;
/// How far around a point the picture must be as it was seen.
const PATCH_PIXELS: i32 = 32;
/// A caret that blinks, or a button that lights up, changes fewer pixels, or changes them less.
const CHANGED_SHARE: usize = 20;
const CHANGED_LUMA: u8 = 48;
const MARKS: &[(State, &str)] = &[
    (State::Focused, "focused"),
    (State::Checked, "checked"),
    (State::Selected, "selected"),
    (State::Expanded, "expanded"),
    (State::Default, "default"),
];

pub struct Scene {
    pub stack: Stack,
    pub items: Vec<Item>,
    /// With nothing masked.
    pub picture: Picture,
}

pub fn screen(picture: &Picture) -> Area {
    Area::new(0, 0, picture.size().width as i32, picture.size().height as i32)
}

impl Scene {
    pub fn window_of(&self, item: &Item) -> Option<&Item> {
        self.items.iter().find(|it| it.object.is_none() && it.window == item.window)
    }

    pub fn program_of(&self, item: &Item) -> &str {
        let window = self.stack.windows.iter().find(|it| Some(it.id) == item.window);
        window.map_or("", |it| &it.program)
    }

    pub fn elements_of(&self, window: Option<u32>) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(move |it| it.object.is_some() && it.window == window)
    }

    pub fn front_has_tree(&self) -> bool {
        self.stack.front.is_some() && self.elements_of(self.stack.front).next().is_some()
    }

    /// The innermost of what a click there would reach.
    pub fn at(&self, point: Point) -> Option<&Item> {
        let window = self.stack.window_at(point);
        let is_on_top = |it: &Item| if window.is_some() { it.window == window } else { it.floats };
        self.items.iter().rfind(|it| it.area.has(point) && is_on_top(it))
    }

    /// What a key would reach.
    pub fn focused(&self) -> Option<&Item> {
        let in_front = |it: &&Item| it.window == self.stack.front;
        let chosen = self.items.iter().rfind(|it| it.floats && it.states.has(State::Selected));
        let focused = self.items.iter().filter(in_front).rfind(|it| it.states.has(State::Focused));
        chosen.or(focused).or(self.items.iter().find(in_front))
    }

    pub fn looks_the_same_at(&self, other: &Self, (x, y): Point) -> bool {
        let side = 2 * PATCH_PIXELS;
        let patch = Area::new(x - PATCH_PIXELS, y - PATCH_PIXELS, side, side);
        let [columns, rows] = patch.within(screen(&self.picture)).spans();
        let [ours, theirs] = [self, other].map(|it| &it.picture.planes[0]);
        if ours.size != theirs.size {
            return false;
        }
        let all = columns.len() * rows.len();
        let places = rows.flat_map(|row| columns.clone().map(move |it| row * ours.stride + it));
        let differs = |at: &usize| ours.samples[*at].abs_diff(theirs.samples[*at]) > CHANGED_LUMA;
        places.filter(differs).count() * CHANGED_SHARE <= all
    }

    /// A line for each item. `hide` takes the secrets out of a program's words.
    pub fn outline(&self, number: u32, hide: impl Fn(&str) -> String) -> String {
        let mut all = String::new();
        for (at, item) in self.items.iter().enumerate() {
            if all.len() > MAX_OUTLINE_BYTES {
                all.push_str("[There is more than a result can hold. Close some windows.]\n");
                break;
            }
            let (indent, role) = (item.depth.min(MAX_INDENT), item.role.escape_debug());
            let _ = write!(all, "{:indent$}{role}", "");
            if !item.name.is_empty() {
                let _ = write!(all, " {}", json!(hide(&item.name)));
            }
            if item.object.is_none() {
                let _ = write!(all, " of {}", json!(hide(self.program_of(item))));
            }
            for mark in self.marks(item) {
                let _ = write!(all, " [{mark}]");
            }
            let _ = write!(all, " [ref=d{number}e{}]", at + 1);
            match item.length {
                0 => {}
                _ if item.is_credential() => drop(write!(all, ": {HIDDEN}")),
                _ => drop(write!(all, ": {}", json!(hide(&item.text)))),
            }
            all.push('\n');
        }
        all
    }

    fn marks(&self, item: &Item) -> Vec<String> {
        let mut marks: Vec<String> = Vec::new();
        let mut mark = |is: bool, mark: &str| marks.extend(is.then(|| mark.to_owned()));
        if item.object.is_some() {
            MARKS.iter().for_each(|(state, name)| mark(item.states.has(*state), name));
            mark(item.is_disabled(), "disabled");
        } else if item.area.is_empty() {
            mark(true, "minimised");
        } else {
            mark(true, &item.area.to_string());
            mark(item.window == self.stack.front, "front");
            mark(self.elements_of(item.window).next().is_none(), "no tree");
        }
        mark(item.is_cut, "cut");
        marks
    }
}
