//! Checks the arguments of `act`, before anything is looked at.

use std::time::Duration;

use deskside_protocol::input::{Button, MAX_TEXT_BYTES};
use deskside_protocol::tools::browser::Direction;
use deskside_protocol::tools::call::{Call, ToolCode};
use deskside_protocol::tools::desktop::{Action, Perform};

use super::area::Point;
use super::bind::Aim;
use super::{Outcome, Refused, refused};
use crate::desktop::input::{Chord, Gesture};

const MAX_NOTCHES: u32 = 50;
/// Programs start a drag only after the pointer has moved a few times.
const DRAG_STEPS: i32 = 8;
const DRAG_REST: Duration = Duration::from_millis(20);

pub fn bad(detail: impl std::fmt::Display) -> Refused {
    refused(ToolCode::BadArguments, detail)
}

/// How a summary of it begins, and the arguments that it takes.
pub fn grammar(action: Action) -> (&'static str, &'static [&'static str]) {
    const AIMED: &[&str] = &["ref", "x", "y"];
    match action {
        Action::Click => ("Click", AIMED),
        Action::DoubleClick => ("Double-click", AIMED),
        Action::RightClick => ("Right-click", AIMED),
        Action::Hover => ("Hover over", AIMED),
        Action::Drag => ("Drag", &["ref", "x", "y", "to_x", "to_y"]),
        Action::Scroll => ("Scroll", &["ref", "x", "y", "direction", "notches"]),
        Action::Type => ("Type into", &["ref", "text", "replace"]),
        Action::Key => ("Press a key in", &["key"]),
        Action::Focus => ("Bring forward", &["ref"]),
        Action::Close => ("Close", &["ref"]),
    }
}

pub fn check<'a>(call: &Call, asked: &'a Perform) -> Outcome<Aim<'a>> {
    let (action, takes) = (&call.arguments["action"], grammar(asked.action).1);
    let is_known = |name: &str| takes.contains(&name) || matches!(name, "action" | "observation");
    let mut given = call.arguments.as_object().into_iter().flatten();
    if let Some((name, _)) = given.find(|(name, value)| !value.is_null() && !is_known(name)) {
        return Err(bad(format!("{action} takes {}, and no `{name}`.", takes.join(", "))));
    }
    match asked.action {
        Action::Type => check_text(asked)?,
        Action::Key => drop(chord(asked.key.as_deref().ok_or_else(|| bad("Give a `key`."))?)?),
        Action::Drag if asked.to_x.is_none() || asked.to_y.is_none() => {
            return Err(bad("Give `to_x` and `to_y`, where the drag ends."));
        }
        _ if asked.notches.is_some_and(|it| !(1..=MAX_NOTCHES).contains(&it)) => {
            return Err(bad(format!("`notches` is from 1 to {MAX_NOTCHES}.")));
        }
        _ => {}
    }
    match (asked.element.as_deref(), asked.x, asked.y, asked.action) {
        (Some(cited), None, None, _) => Ok(Aim::Ref(cited)),
        (None, Some(x), Some(y), _) => Ok(Aim::At((x, y))),
        (.., Action::Type | Action::Key) => Ok(Aim::Focus),
        (.., Action::Focus | Action::Close) => Err(bad("Give a window's `ref`.")),
        _ => Err(bad("Give either a `ref`, or both `x` and `y`.")),
    }
}

fn check_text(asked: &Perform) -> Outcome<()> {
    match asked.text.as_deref() {
        None => Err(bad("Give a `text`.")),
        Some(text) if text.len() > MAX_TEXT_BYTES => {
            let detail = format!("`text` is at most {MAX_TEXT_BYTES} bytes. Type it in parts.");
            Err(refused(ToolCode::TooLarge, detail))
        }
        Some(text) if text.chars().any(|it| it.is_control() && !matches!(it, '\n' | '\t')) => {
            Err(bad("`text` has a control character other than \\n and \\t. Press it as a key."))
        }
        Some(_) => Ok(()),
    }
}

pub fn chord(name: &str) -> Outcome<Gesture> {
    Chord::parse(name).map(Gesture::Chord).map_err(bad)
}

/// The points are on the screen.
pub fn pointer(asked: &Perform, from: Point, to: Point) -> Vec<Gesture> {
    let go = |(x, y): Point| Gesture::Move { x: x as i16, y: y as i16 };
    let click = |button: Button| [Gesture::Down(button), Gesture::Up(button)];
    let mut all = vec![go(from)];
    match asked.action {
        Action::Click => all.extend(click(Button::Left)),
        Action::DoubleClick => all.extend([Button::Left; 2].into_iter().flat_map(click)),
        Action::RightClick => all.extend(click(Button::Right)),
        Action::Drag => {
            all.push(Gesture::Down(Button::Left));
            for step in 1..=DRAG_STEPS {
                let along = |from: i32, to: i32| from + (to - from) * step / DRAG_STEPS;
                all.extend([
                    Gesture::Rest(DRAG_REST),
                    go((along(from.0, to.0), along(from.1, to.1))),
                ]);
            }
            all.extend([Gesture::Rest(DRAG_REST), Gesture::Up(Button::Left)]);
        }
        Action::Scroll => {
            let notches = asked.notches.unwrap_or(5) as i32;
            let (dx, dy) = match asked.direction.unwrap_or(Direction::Down) {
                Direction::Up => (0, -notches),
                Direction::Down => (0, notches),
                Direction::Left => (-notches, 0),
                Direction::Right => (notches, 0),
            };
            all.push(Gesture::Scroll { dx, dy });
        }
        _ => {}
    }
    all
}
