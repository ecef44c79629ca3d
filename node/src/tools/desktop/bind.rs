//! Binds an action to what the agent saw, or a replay's step to what it acted on.

use std::sync::Arc;
use std::time::Duration;

use deskside_protocol::steps::Target;
use deskside_protocol::tools::call::ToolCode::{self, *};
use tokio::time::{Instant, sleep};

use super::area::Point;
use super::scene::Scene;
use super::tree::Item;
use super::{LOOK_EVERY, Observation, Outcome, Refused, Turn, refused};
use crate::tools::browser::named;

/// A replay is quicker than an agent, and a program may still be opening the target.
const APPEARS_WITHIN: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub enum Aim<'a> {
    Ref(&'a str),
    At(Point),
    Focus,
}

/// The desktop as it is now, and what the action reaches on it. That is nothing on the bare
/// desktop, and on a screen with no window manager.
pub struct Bound {
    pub scene: Arc<Scene>,
    pub item: Option<Item>,
}

pub fn look_again(code: ToolCode, why: &str) -> Refused {
    refused(code, format!("{why} Nothing was done. Call see, and decide from that."))
}

/// The number in `d3`.
fn number(name: &str) -> Option<u32> {
    name.strip_prefix('d')?.parse().ok()
}

/// The two in `d3e12`.
fn numbers(cited: &str) -> Outcome<(u32, usize)> {
    let read = cited.split_once('e').and_then(|(a, b)| Some((number(a)?, b.parse().ok()?)));
    read.ok_or_else(|| refused(BadArguments, "`ref` comes from see, and looks like d3e12."))
}

impl Turn<'_> {
    pub(super) async fn bind(&mut self, aim: Aim<'_>, cited: Option<&str>) -> Outcome<Bound> {
        if let Some(then) = &self.call.repeat {
            return self.find_again(aim, then.target.as_ref()).await;
        }
        if let Some(cited) = cited {
            let detail = "`observation` is the name of one, such as d3.";
            self.newest(Some(number(cited).ok_or_else(|| refused(BadArguments, detail))?))?;
        }
        let cited = if let Aim::Ref(cited) = aim { Some(numbers(cited)?) } else { None };
        let seen = self.newest(cited.map(|it| it.0))?.scene.clone();
        let scene = self.scene().await?;
        self.before = Some(scene.clone());
        let (was, is) = match (aim, cited) {
            (_, Some((number, at))) => {
                let was = at.checked_sub(1).and_then(|at| seen.items.get(at)).ok_or_else(|| {
                    refused(BadArguments, format!("Observation d{number} has no such ref."))
                })?;
                let is = scene.items.iter().find(|it| it.is(was));
                let is = is.ok_or_else(|| look_again(ElementGone, "That has left the screen."))?;
                if (&is.role, &is.name) != (&was.role, &was.name) {
                    let now = named(Some(&self.target(&scene, is, aim)));
                    return Err(look_again(ElementMismatch, &format!("That is now {now}.")));
                }
                (Some(was), Some(is))
            }
            (Aim::At(point), _) if !scene.looks_the_same_at(&seen, point) => {
                return Err(look_again(FrameStale, "The picture has changed around that point."));
            }
            (Aim::At(point), _) => (seen.at(point), scene.at(point)),
            _ => (seen.focused(), scene.focused()),
        };
        let is_same = match (was, is, aim) {
            (Some(was), Some(is), Aim::At(_)) => was.is(is) && was.area == is.area,
            (Some(was), Some(is), _) => was.is(is),
            _ => was.is_none() && is.is_none(),
        };
        match aim {
            _ if is_same => Ok(Bound { item: is.cloned(), scene }),
            Aim::Focus => Err(look_again(FrameStale, "The focus has moved.")),
            _ => Err(look_again(FrameStale, "What was at that point has moved.")),
        }
    }

    /// The newest observation, if that is the one cited and no person has been here since.
    fn newest(&self, cited: Option<u32>) -> Outcome<&Observation> {
        let is_here = |it: &&Observation| it.display.as_ptr() == Arc::as_ptr(&self.display);
        let Some(newest) = self.state.observation.as_ref().filter(is_here) else {
            return Err(look_again(FrameStale, "You have not seen this desktop since it started."));
        };
        let at_machine = self.display.hands.person_acted().is_some_and(|at| at > newest.at);
        if at_machine || newest.control.has_changed().unwrap_or(true) {
            return Err(look_again(PersonActed, "A person has used the desktop since you saw it."));
        }
        match cited.filter(|cited| *cited != self.state.observations) {
            Some(cited) => {
                let newest = self.state.observations;
                let why =
                    format!("That is from observation d{cited}, and the newest is d{newest}.");
                Err(look_again(FrameStale, &why))
            }
            None => Ok(newest),
        }
    }

    async fn find_again(&mut self, aim: Aim<'_>, then: Option<&Target>) -> Outcome<Bound> {
        let until = Instant::now() + APPEARS_WITHIN;
        loop {
            let scene = self.scene().await?;
            self.before = Some(scene.clone());
            let fits = |it: &&Item| {
                then.is_some_and(|then| {
                    then.role == it.role && *then == self.target(&scene, it, aim)
                })
            };
            let item = match aim {
                Aim::Ref(_) => scene.items.iter().find(fits),
                Aim::At(point) => scene.at(point),
                Aim::Focus => scene.focused(),
            };
            let now = item.map(|it| self.target(&scene, it, aim));
            if now.as_ref() == then {
                return Ok(Bound { item: item.cloned(), scene });
            }
            if Instant::now() > until {
                let (was, is) = (placed(then), placed(now.as_ref()));
                return Err(match now {
                    Some(_) => {
                        refused(ElementMismatch, format!("The target is {is}, and was {was}."))
                    }
                    None => refused(ElementGone, format!("The desktop has no {was}.")),
                });
            }
            sleep(LOOK_EVERY).await;
        }
    }

    /// What tells it from all else, in a later session too.
    pub(super) fn target(&self, scene: &Scene, item: &Item, aim: Aim<'_>) -> Target {
        let line = |text: &str| self.computer.one_line(text);
        let is_twin =
            |it: &&Item| (it.window, &it.role, &it.name) == (item.window, &item.role, &item.name);
        let place = match aim {
            Aim::At(_) => item.area.to_string(),
            _ => format!(
                "#{}",
                scene.items.iter().filter(is_twin).take_while(|it| !it.is(item)).count() + 1
            ),
        };
        let window = scene.window_of(item).filter(|_| item.object.is_some());
        Target {
            role: line(&item.role),
            name: line(&item.name),
            selector: line(&format!("{} {place}", scene.program_of(item))),
            frames: window.iter().map(|it| line(&it.name)).collect(),
        }
    }
}

fn placed(target: Option<&Target>) -> String {
    let Some(Target { selector, frames, .. }) = target else { return "the bare desktop".into() };
    let window = frames.first().map(|title| format!(" in “{title}”")).unwrap_or_default();
    format!("{}{window} ({selector})", named(target))
}
