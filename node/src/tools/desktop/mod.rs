//! The desktop tools.
//!
//! Calls take turns. Each reads a [`scene`]: the X server's [`windows`], their accessibility
//! [`tree`] from the [`bus`], and a picture. An action is checked against the scene that the agent
//! last saw ([`bind`]) and the [`classes`] that need approval, carried out ([`actions`]), and
//! answered with the scene that it settles into.

mod actions;
mod apps;
mod area;
mod bind;
mod bus;
mod classes;
mod pictures;
mod plan;
mod scene;
mod tree;
mod windows;

use std::sync::{Arc, Weak};
use std::time::Duration;

use deskside_protocol::WhilePaused;
use deskside_protocol::tools::call::{Act, Answer, Call, Frames, ToolCode};
use deskside_protocol::tools::desktop::{ACT, APPS, Apps, See};
use futures_util::FutureExt;
use tokio::sync::{Mutex, Semaphore, watch};
use tokio::time::{Instant, sleep, timeout};

use self::bus::Bus;
use self::scene::Scene;
use self::windows::Windows;
use super::{Begun, Computer, Done, Refused, refused};
use crate::browser::Browser;
use crate::desktop::{Display, capture};

/// A call that waited longer could outlive the approval or the access that let it in.
const TURN_WITHIN: Duration = Duration::from_secs(15);
const START_WITHIN: Duration = Duration::from_secs(30);
const SETTLE_WITHIN: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(120);
const MAX_WAIT_SECONDS: f64 = 60.0;
const MAX_CONNECTIONS: usize = 4;

type Outcome<T> = Result<T, Refused>;

pub struct Memory {
    state: Mutex<State>,
    connections: Arc<Semaphore>,
}

impl Default for Memory {
    fn default() -> Self {
        Self { state: Mutex::default(), connections: Arc::new(Semaphore::new(MAX_CONNECTIONS)) }
    }
}

#[derive(Default)]
struct State {
    /// The number of the newest observation.
    observations: u32,
    observation: Option<Observation>,
}

/// A scene that the agent was shown.
struct Observation {
    scene: Arc<Scene>,
    display: Weak<Display>,
    at: std::time::Instant,
    /// It has changed if a person has taken over since.
    control: watch::Receiver<Option<WhilePaused>>,
}

/// One call, while it has the desktop.
struct Turn<'a> {
    computer: &'a Computer,
    call: &'a Call,
    begun: &'a Begun,
    state: &'a mut State,
    /// It keeps the desktop awake.
    browser: Browser,
    display: Arc<Display>,
    windows: Windows,
    /// Without it there are only pixels.
    bus: Option<Bus>,
    before: Option<Arc<Scene>>,
    after: Option<Arc<Scene>>,
}

pub async fn call(computer: &Computer, call: &Call, begun: &Begun) -> Done {
    let Ok(mut state) = timeout(TURN_WITHIN, computer.memory.desktop.state.lock()).await else {
        let detail = "Another call has the desktop. Wait for its result, then try again.";
        return Answer::refusal(ToolCode::Busy, detail).into();
    };
    if call.tool == ACT || (call.tool == APPS && !call.arguments["launch"].is_null()) {
        let summary = if call.tool == ACT { "Act on the desktop" } else { "Launch a program" };
        begun.set(Some(Act { summary: summary.into(), redacted: true, ..Act::default() }));
    }
    let mut turn = match Turn::open(computer, call, begun, &mut state).await {
        Ok(turn) => turn,
        Err(refusal) => return (*refusal).into(),
    };
    let answer = turn.answer().await.unwrap_or_else(|refusal| *refusal);
    let (before, after, known) = (turn.before, turn.after, turn.browser.secrets.borrow().clone());
    let frames = async move {
        let before = pictures::for_journal(before, known.clone()).await;
        Frames { before, after: pictures::for_journal(after, known).await }
    };
    Done { answer, frames: Some(frames.boxed()) }
}

impl<'a> Turn<'a> {
    async fn open(
        computer: &'a Computer,
        call: &'a Call,
        begun: &'a Begun,
        state: &'a mut State,
    ) -> Outcome<Self> {
        let browser = computer.browser.wake().map_err(|why| Box::new(Answer::no_room(why)))?;
        let started = timeout(START_WITHIN, browser.display()).await;
        let display = started.unwrap_or_else(|_| Err("it is still starting".into()));
        let display = display
            .map_err(|why| refused(ToolCode::Unavailable, format!("There is no desktop: {why}")))?;
        let connections = computer.memory.desktop.connections.clone();
        let windows = Windows::connect(display.clone(), connections).await?;
        let bus = Bus::connect(&display).await;
        let (before, after) = Default::default();
        Ok(Self { computer, call, begun, state, browser, display, windows, bus, before, after })
    }

    async fn answer(&mut self) -> Outcome<Answer> {
        let call = self.call;
        match &*call.tool {
            ACT => self.perform(call.arguments()?).await?,
            APPS => match call.arguments()? {
                Apps { launch: Some(name) } => self.launch(&name).await?,
                Apps { launch: None } => return Ok(Answer::text(apps::list(&self.display))),
            },
            _ => return self.see(call.arguments()?).await,
        }
        let at = std::time::Instant::now();
        // An error now would say that the action was not done.
        let Ok(scene) = self.settled().await else {
            self.state.observation = None;
            return Ok(Answer::text("Done, but the desktop could not be read after it. Call see."));
        };
        self.after = Some(scene.clone());
        Ok(self.show(scene, at, false).await)
    }

    async fn scene(&self) -> Outcome<Arc<Scene>> {
        let picture = capture::still(&self.display).await.map_err(|error| {
            refused(ToolCode::Unavailable, format!("The display gave no picture: {error}."))
        })?;
        let stack = self.windows.stack().await?;
        let items = tree::read(self.bus.as_ref(), &stack, scene::screen(&picture)).await;
        Ok(Arc::new(Scene { stack, items, picture }))
    }

    /// The first scene that is like the one before it.
    async fn settled(&self) -> Outcome<Arc<Scene>> {
        let (until, mut last) = (Instant::now() + SETTLE_WITHIN, None::<Arc<Scene>>);
        loop {
            sleep(LOOK_EVERY).await;
            let scene = self.scene().await?;
            let is_same = |last: Arc<Scene>| {
                let [ours, theirs] = [&last, &scene].map(|it| &it.picture.planes[0].samples);
                (scene.front_has_tree() || ours == theirs)
                    && self.outline(&last, 0) == self.outline(&scene, 0)
            };
            if last.is_some_and(is_same) || Instant::now() > until {
                return Ok(scene);
            }
            last = Some(scene);
        }
    }

    async fn see(&mut self, See { pixels, wait_for, seconds }: See) -> Outcome<Answer> {
        let seconds = seconds.unwrap_or(10.0);
        if !(0.0..=MAX_WAIT_SECONDS).contains(&seconds) {
            return Err(plan::bad(format!("`seconds` is from 0 to {MAX_WAIT_SECONDS}.")));
        }
        let until = Instant::now() + Duration::from_secs_f64(seconds);
        loop {
            let (at, scene) = (std::time::Instant::now(), self.scene().await?);
            // Only in what the agent is shown, or it could guess a secret piece by piece.
            let is_there = |text: &String| {
                let (outline, quoted) =
                    (self.outline(&scene, 0), serde_json::json!(text).to_string());
                outline.contains(text) || outline.contains(&quoted[1..quoted.len() - 1])
            };
            if wait_for.as_ref().is_none_or(is_there) {
                return Ok(self.show(scene, at, pixels == Some(true)).await);
            }
            if Instant::now() > until {
                let detail =
                    format!("That text did not appear in {seconds} s. Call see without it.");
                return Err(refused(ToolCode::Timeout, detail));
            }
            sleep(LOOK_EVERY).await;
        }
    }

    fn outline(&self, scene: &Scene, number: u32) -> String {
        let known = self.browser.secrets.borrow();
        scene.outline(number, |text| known.hide(text).unwrap_or_else(|| text.to_owned()))
    }

    /// Makes it the newest observation. `at` is when its reading began.
    async fn show(&mut self, scene: Arc<Scene>, at: std::time::Instant, pixels: bool) -> Answer {
        let (number, size) = (self.state.observations.wrapping_add(1), scene.picture.size());
        let mut answer = Answer::text(format!(
            "Observation d{number}: a screen of {}x{}\n{}{}",
            size.width,
            size.height,
            self.outline(&scene, number),
            apps::failures(&self.display),
        ));
        if pixels || !scene.front_has_tree() {
            let known = self.browser.secrets.borrow().clone();
            answer.content.extend(pictures::for_agent(scene.clone(), known).await);
        }
        let (display, control) = (Arc::downgrade(&self.display), self.browser.paused.subscribe());
        let observation = Some(Observation { scene, display, at, control });
        *self.state = State { observations: number, observation };
        answer
    }
}
