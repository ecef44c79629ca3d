//! Carries out `act`. The tree finds the target, and real input acts on it: a program that opens a
//! modal dialog from an AT-SPI action answers nothing more until that closes.

use std::time::Duration;

use deskside_protocol::tools::Destructive;
use deskside_protocol::tools::call::ToolCode::{self, *};
use deskside_protocol::tools::desktop::{Action, Perform};
use tokio::time::{Instant, sleep};

use super::area::Point;
use super::bind::{Aim, Bound, look_again};
use super::bus::State;
use super::plan::{self, bad};
use super::tree::Item;
use super::{Outcome, Refused, Turn, classes, refused, scene};
use crate::desktop::input::{Fault, Gesture};
use crate::tools::act::LEFT_OUT;
use crate::tools::browser::named;

const FOCUS_WITHIN: Duration = Duration::from_secs(3);
const ASK_EVERY: Duration = Duration::from_millis(25);
/// These take typing, and have no field for it.
const CANVASES: &[&str] = &["terminal", "drawing area", "canvas", "table", "tree table"];

pub fn fault(fault: Fault) -> Refused {
    refused(fault.code(), fault)
}

fn not_done(code: ToolCode, why: &str) -> Refused {
    refused(code, format!("{why} Nothing was done."))
}

impl Turn<'_> {
    pub(super) async fn perform(&mut self, asked: Perform) -> Outcome<()> {
        let (aim, verb) = (plan::check(self.call, &asked)?, plan::grammar(asked.action).0);
        self.begun.amend(|act| act.summary = format!("{verb} something on the desktop"));
        self.display.hands.may_act().await.map_err(fault)?;
        let points = [asked.x.zip(asked.y), asked.to_x.zip(asked.to_y)];
        if points.iter().flatten().any(|&(x, y)| x.max(y) > i32::from(i16::MAX) || x.min(y) < 0) {
            return Err(bad("That point is off the screen."));
        }
        let bound = self.bind(aim, asked.observation.as_deref()).await?;
        let screen = scene::screen(&bound.scene.picture);
        if points.iter().flatten().any(|point| !screen.has(*point)) {
            return Err(bad(format!("That point is off the screen, which is {screen}.")));
        }
        let item = bound.item.as_ref();
        if matches!(aim, Aim::Ref(_)) && item.is_some_and(Item::is_disabled) {
            return Err(not_done(Failed, "That element is disabled."));
        }
        match asked.action {
            Action::Type => self.type_text(&asked, aim, &bound).await,
            Action::Key => self.press(&asked, &bound).await,
            Action::Focus | Action::Close => {
                let window = item.filter(|it| it.object.is_none()).and_then(|it| it.window);
                let window = window.ok_or_else(|| bad("That ref is not a window's."))?;
                self.begin(verb, aim, &bound, &[], None)?;
                match asked.action {
                    Action::Close => self.windows.close(window).await,
                    _ => self.bring_forward(window).await,
                }
            }
            _ => self.point(&asked, aim, &bound, points[1]).await,
        }
    }

    /// Describes the action for the journal, without the argument `private`, and refuses it if a
    /// class of it lacks an approval.
    fn begin(
        &self,
        verb: &str,
        aim: Aim<'_>,
        Bound { scene, item }: &Bound,
        classes: &[Destructive],
        private: Option<&str>,
    ) -> Outcome<()> {
        let target = item.as_ref().map(|item| self.target(scene, item, aim));
        let what = if target.is_some() { named(target.as_ref()) } else { "the desktop".into() };
        let place = if let Aim::At((x, y)) = aim { format!(" at {x},{y}") } else { String::new() };
        let mut act = self.computer.describe(self.call, &format!("{verb} {what}{place}"), classes);
        if let Some(name) = private {
            (act.arguments[name], act.redacted) = (LEFT_OUT.into(), true);
        }
        act.target = target;
        self.begun.begin(self.call, act)
    }

    async fn send(&self, gestures: Vec<Gesture>) -> Outcome<()> {
        self.display.hands.act(gestures).await.map_err(fault)
    }

    async fn bring_forward(&self, window: u32) -> Outcome<()> {
        let until = Instant::now() + FOCUS_WITHIN;
        self.windows.raise(window).await?;
        while self.windows.stack().await?.front != Some(window) {
            if Instant::now() > until {
                let why = "Its window does not come to the front: a dialog may be waiting.";
                return Err(look_again(ElementMismatch, why));
            }
            sleep(ASK_EVERY).await;
        }
        Ok(())
    }

    async fn point(
        &self,
        asked: &Perform,
        aim: Aim<'_>,
        bound: &Bound,
        to: Option<Point>,
    ) -> Outcome<()> {
        let (scene, item) = (&bound.scene, bound.item.as_ref());
        let from = match (aim, item.filter(|it| !it.area.is_empty())) {
            (Aim::At(point), _) => point,
            (_, Some(item)) => item.area.centre(),
            _ => return Err(not_done(Failed, "That is out of view. Scroll to it, or focus it.")),
        };
        // The middle of a window or a bar may be a button.
        let reached = match item {
            Some(item) if !item.floats => {
                scene.elements_of(item.window).filter(|it| !it.floats && it.area.has(from)).last()
            }
            _ => None,
        };
        let clicks = matches!(asked.action, Action::Click | Action::DoubleClick | Action::Drag);
        let clicked = [item, reached].into_iter().flatten().filter(|_| clicks);
        let classes: Vec<_> = clicked.flat_map(|it| classes::of_click(scene, it)).collect();
        self.begin(plan::grammar(asked.action).0, aim, bound, &classes, None)?;
        let window = item.filter(|it| !it.floats).and_then(|it| it.window);
        if let (Aim::Ref(_), Some(window)) = (aim, window)
            && scene.stack.window_at(from) != Some(window)
        {
            self.bring_forward(window).await?;
            if self.windows.stack().await?.window_at(from) != Some(window) {
                return Err(look_again(ElementMismatch, "A menu or another window covers that."));
            }
        }
        self.send(plan::pointer(asked, from, to.unwrap_or(from))).await
    }

    /// Where there is no tree, whether its program has any selection must do.
    async fn has_selection(&self, item: &Item) -> Outcome<bool> {
        Ok(match (&item.object, &self.bus, item.window) {
            (Some(object), Some(bus), _) => {
                item.is_field() && bus.has_selection(object).await == Some(true)
            }
            (_, _, Some(window)) => self.windows.has_selection(window).await?,
            _ => false,
        })
    }

    async fn press(&self, asked: &Perform, bound: &Bound) -> Outcome<()> {
        let (key, item) = (asked.key.as_deref().unwrap_or_default(), bound.item.as_ref());
        let classes = match item {
            Some(it) => classes::of_key(&bound.scene, it, key, self.has_selection(it).await?),
            None => Vec::new(),
        };
        // Letter by letter, the journal would spell a password.
        let private = (classes::is_typed(key) && may_be_secret(item)).then_some("key");
        let verb = format!("Press {} in", if private.is_some() { "a key" } else { key });
        self.begin(&verb, Aim::Focus, bound, &classes, private)?;
        self.send(vec![plan::chord(key)?]).await
    }

    async fn type_text(&self, asked: &Perform, aim: Aim<'_>, bound: &Bound) -> Outcome<()> {
        let (text, item) = (asked.text.clone().unwrap_or_default(), bound.item.as_ref());
        let (replaces, field) =
            (asked.replace == Some(true), item.filter(|it| it.is_field() && it.role != "terminal"));
        // Elsewhere letters and spaces would press things.
        let takes_keys = |it: &Item| it.object.is_none() || CANVASES.contains(&&*it.role);
        let is_in_menu = bound.scene.items.iter().any(|it| it.floats && it.role == "menu item");
        if is_in_menu {
            return Err(not_done(Failed, "A menu is open. Press Escape first."));
        }
        if field.is_none() && !item.is_none_or(takes_keys) {
            return Err(not_done(
                Failed,
                "That takes no text. Give a field's `ref`, or press a key.",
            ));
        }
        // These would press the dialog's button, or go on in the next field.
        if field.is_some_and(|it| !it.states.has(State::MultiLine)) && text.contains(['\n', '\t']) {
            return Err(bad("That field takes one line. Press Enter or Tab as a key afterwards."));
        }
        if item.is_some_and(Item::is_credential) {
            self.browser.learn(|known| known.add(&text));
        }
        let loses = replaces && field.is_none_or(|it| it.length > 0);
        let classes: &[_] = if loses { &[Destructive::Overwrite] } else { &[] };
        let verb = if replaces { "Replace the text of" } else { "Type into" };
        self.begin(verb, aim, bound, classes, may_be_secret(item).then_some("text"))?;
        let mut gestures = Vec::new();
        if let Some(item) = item {
            if let Some(window) = item.window.filter(|it| Some(*it) != bound.scene.stack.front) {
                self.bring_forward(window).await?;
            }
            self.focus(item).await?;
            if field.is_some() && !replaces {
                self.place_caret(item, matches!(aim, Aim::Ref(_))).await?;
            } else if !replaces && item.object.is_none() && self.has_selection(item).await? {
                gestures.push(plan::chord("End")?);
            }
        }
        if replaces {
            gestures.extend([plan::chord("Control+a")?, plan::chord("Backspace")?]);
        }
        gestures.push(Gesture::Text(text));
        self.send(gestures).await
    }

    async fn focus(&self, item: &Item) -> Outcome<()> {
        let Some((object, bus)) = item.object.as_ref().zip(self.bus.as_ref()) else {
            return Ok(());
        };
        let until = Instant::now() + FOCUS_WITHIN;
        while !bus.states(object).await.has(State::Focused) {
            if bus.focus(object).await != Some(true) || Instant::now() > until {
                return Err(not_done(Failed, "That does not take the focus. Click it first."));
            }
            sleep(ASK_EVERY).await;
        }
        Ok(())
    }

    /// Many fields select all their text when they get the focus, and typing would replace it.
    async fn place_caret(&self, field: &Item, at_end: bool) -> Outcome<()> {
        let placing = async {
            let (object, bus) = field.object.as_ref().zip(self.bus.as_ref())?;
            let to = if at_end { bus.length(object).await? } else { bus.caret(object).await? };
            bus.move_caret(object, to).await?;
            (!bus.has_selection(object).await?).then_some(())
        };
        let why = "Typing could replace text that is selected there. Press End, or give `replace`.";
        placing.await.ok_or_else(|| not_done(Failed, why))
    }
}

/// Nothing says what a terminal, or a window with no tree, is asking for.
fn may_be_secret(item: Option<&Item>) -> bool {
    item.is_none_or(|it| it.is_credential() || !it.is_field() || it.role == "terminal")
}
