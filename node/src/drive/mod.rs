//! Applies the controller's input to the browser, and shows them what the screencast leaves out.
//!
//! Input is [`check`]ed, merged by [`pace`], and turned into commands by [`hands`]. A script in
//! each of the [`frames`] reports the cursor, credentials and native popups, which become
//! [`prompts`]. Commands go out without waiting for replies, except to keep their [`order`], so no
//! page can hold up the loop for long. The [`witness`] tells the recorder what the person did.

mod apply;
pub mod check;
mod events;
mod files;
mod finish;
mod frames;
mod hands;
pub mod keys;
mod order;
mod owners;
mod pace;
mod prompts;
mod shown;
mod toolbar;
mod witness;

use std::sync::Arc;
use std::time::Duration;

use deskside_protocol::channel::FromViewer;
use deskside_protocol::input::Input;
use futures_util::future::{BoxFuture, FutureExt, OptionFuture};
use futures_util::stream::{FuturesUnordered, StreamExt};
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until, timeout};

use self::check::Refusal;
use self::frames::Frames;
use self::hands::Hands;
use self::order::Order;
use self::pace::Pace;
use self::prompts::Prompts;
use self::shown::Shown;
use self::toolbar::History;
use self::witness::Witness;
use crate::browser::Browser;
use crate::cdp::{CallError, Cdp, FileRoot, Seat};
use crate::control::Admitted;
use crate::control::recorder::Notes;
use crate::metrics::Metrics;
use crate::screen::{Screen, TabStrip};

/// How long the first input may wait for the script that keeps native popups shut.
const READY_WITHIN: Duration = Duration::from_millis(100);
/// After this a reply is no longer waited for.
const REPLY_WITHIN: Duration = Duration::from_secs(60);

/// A CDP method and its parameters.
type Command = (&'static str, Value);

/// What comes of work that the loop did not wait for.
enum Outcome {
    Nothing,
    History { tab: String, history: Option<History> },
    Files(Box<prompts::Open>),
}

pub struct Drive {
    cdp: Cdp,
    seat: Seat,
    browser: Browser,
    screen: Arc<Screen>,
    root: FileRoot,
    metrics: Metrics,
    tabs: watch::Receiver<TabStrip>,
    /// The tab that input goes to.
    tab: String,
    frames: Frames,
    pace: Pace,
    order: Order,
    hands: Hands,
    prompts: Prompts,
    shown: Shown,
    witness: Witness,
    pending: FuturesUnordered<BoxFuture<'static, Outcome>>,
    /// Has a clone for each tab that was asked for and has yet to open.
    opening_tabs: Arc<()>,
    answered_dialog: Option<u32>,
    has_typed: bool,
    /// The newest text from "Type text…". A field that takes it holds a credential.
    secret: Option<String>,
    is_finishing: bool,
}

impl Drive {
    /// The gate is closed by now.
    pub async fn start(
        cdp: Cdp,
        browser: &Browser,
        notes: Notes,
        metrics: Metrics,
    ) -> Result<Self, CallError> {
        let root = FileRoot::create(&browser.files).map_err(|error| {
            tracing::error!(%error, "cannot take control: the agent's file root is unusable");
            CallError::Gone
        })?;
        let seat = cdp.take_seat().await?;
        frames::attach(&cdp, &seat.session).await?;
        let mut drive = Self {
            frames: Frames::new(cdp.clone(), seat.session.clone()),
            prompts: Prompts::new(cdp.clone()),
            cdp,
            seat,
            browser: browser.clone(),
            screen: browser.screen.clone(),
            root,
            metrics,
            tabs: browser.screen.tabs.subscribe(),
            tab: String::new(),
            pace: Pace::default(),
            order: Order::default(),
            hands: Hands::new(cfg!(target_os = "macos")),
            shown: Shown::default(),
            witness: Witness::new(notes, browser.screen.tabs.subscribe()),
            pending: FuturesUnordered::new(),
            opening_tabs: Arc::new(()),
            answered_dialog: None,
            has_typed: false,
            secret: None,
            is_finishing: false,
        };
        drive.catch_up().await;
        drive.follow_tab();
        drive.work_until(READY_WITHIN, |drive| drive.frames.has_script(&drive.tab)).await;
        Ok(drive)
    }

    /// Returns when `inputs` has ended and all of it is applied, or when the browser is gone.
    pub async fn run(&mut self, inputs: &mut mpsc::Receiver<Admitted>) {
        loop {
            let due = self.pace.deadline().into_iter().chain(self.show()).min();
            tokio::select! {
                admitted = inputs.recv() => match admitted {
                    Some(admitted) => self.on_admitted(admitted, inputs).await,
                    None => return self.flush_motion(),
                },
                event = self.seat.events.recv() => match event {
                    Some(event) => self.on_event(&event).await,
                    None => return,
                },
                Some(outcome) = self.pending.next() => self.on_outcome(outcome),
                Ok(()) = self.tabs.changed(), if self.order.may_change_tab() => self.follow_tab(),
                Ok(()) = self.witness.tabs.changed() => self.note_tabs().await,
                Some(()) = OptionFuture::from(due.map(sleep_until)) => {
                    if self.pace.deadline().is_some_and(|at| at <= Instant::now()) {
                        self.flush_motion();
                    }
                }
            }
        }
    }

    async fn on_admitted(&mut self, admitted: Admitted, queue: &mpsc::Receiver<Admitted>) {
        let Admitted { message, reply } = admitted;
        let may_change_tab = self.order.may_change_tab();
        self.order.dequeue(&message);
        self.shown.reply_to(reply);
        let FromViewer::Input { input, id } = message else { return self.shown.forget() };
        if let Err(why) = check::check(&input) {
            return self.refuse(why);
        }
        self.screen.note_input(&input);
        if may_change_tab && self.tabs.has_changed().unwrap_or(false) {
            self.follow_tab();
        }
        let merges = id.is_none() && matches!(input, Input::Move { .. } | Input::Wheel { .. });
        if !merges {
            self.flush_motion();
        }
        self.prepare_for(&input, queue).await;
        if merges {
            for motion in self.pace.offer(input, Instant::now()) {
                self.act(&motion, None);
            }
        } else {
            self.apply(input, id).await;
        }
    }

    fn flush_motion(&mut self) {
        for motion in self.pace.flush(Instant::now()) {
            self.act(&motion, None);
        }
    }

    fn refuse(&self, why: Refusal) {
        self.metrics.dropped_inputs.with_label_values(&[why.label()]).inc();
        if let Some(hint) = why.hint() {
            self.shown.hint(hint);
        }
    }

    fn follow_tab(&mut self) {
        let current = self.tabs.borrow_and_update().current.clone();
        if current != self.tab {
            // What was aimed at one tab must neither stay down there nor land in the next.
            self.pace = Pace::default();
            self.act(&Input::LetGo, None);
            self.tab = current;
            self.shown.cursor = shown::DEFAULT_CURSOR;
            self.ask_history(&self.tab.clone());
        }
    }

    fn on_outcome(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Nothing => {}
            Outcome::History { tab, history } => self.on_history(&tab, history),
            Outcome::Files(open) => self.prompts.open(*open),
        }
    }

    /// Runs `work` beside the loop. If it yields `true`, the input with this `id` is done.
    fn track(&mut self, id: Option<u32>, work: impl Future<Output = bool> + Send + 'static) {
        let done = self.shown.done(id);
        let tracked = async move {
            if timeout(REPLY_WITHIN, work).await == Ok(true) {
                done();
            }
            Outcome::Nothing
        };
        self.pending.push(tracked.boxed());
    }

    /// Sends a command at once. The future says whether the browser carried it out.
    fn send(
        &self,
        session: Option<&str>,
        (method, params): Command,
    ) -> impl Future<Output = bool> + use<> {
        self.cdp.call::<IgnoredAny>(session, method, params).map(|reply| reply.is_ok())
    }

    /// Handles the events that have already come.
    async fn catch_up(&mut self) {
        for _ in 0..self.seat.events.len() {
            let Ok(event) = self.seat.events.try_recv() else { break };
            self.on_event(&event).await;
        }
    }

    /// Handles events and replies, but no input, until `is_done` or for `patience`.
    async fn work_until(&mut self, patience: Duration, is_done: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + patience;
        while !is_done(self) {
            tokio::select! {
                Some(event) = self.seat.events.recv() => self.on_event(&event).await,
                Some(outcome) = self.pending.next() => self.on_outcome(outcome),
                () = sleep_until(deadline) => break,
            }
        }
    }
}
