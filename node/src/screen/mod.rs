//! What viewers see: a browser's tab in use, or a whole display, captured while somebody watches.

mod capture;
mod dialog;
#[cfg(target_os = "linux")]
mod display;
mod follower;
mod screencast;
mod tabs;
mod viewport;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use deskside_protocol::Restarted;
use deskside_protocol::agents::ScreenKind;
use deskside_protocol::input::Input;
use deskside_protocol::link::Page;
pub use dialog::OpenDialog;
pub use follower::Follower;
pub use tabs::TabStrip;
use tokio::sync::{Mutex, Notify, broadcast, watch};
pub use viewport::Viewport;

use crate::metrics::Metrics;
use crate::picture::source::{Sink, Source, Want};

const UNRESPONSIVE_AFTER: Duration = Duration::from_secs(4);

/// A browser or a display as a source of pictures. It outlives their processes, and each browser's
/// [`Follower`] does what it says.
pub struct Screen {
    metrics: Metrics,
    wanted: watch::Sender<Option<(Want, Sink)>>,
    start_again: Notify,
    /// Whether the browser answers, and when the display last did.
    responsive: AtomicBool,
    display_answered: watch::Sender<Option<Instant>>,
    selected: watch::Sender<String>,
    last_question: AtomicU32,
    pub kind: watch::Sender<ScreenKind>,
    /// While a desktop runs, or this machine's own screen is in use.
    pub display: watch::Sender<Option<Arc<crate::desktop::Display>>>,
    pub page: watch::Sender<Page>,
    pub tabs: watch::Sender<TabStrip>,
    /// The dialog of the tab in view.
    pub dialog: watch::Sender<Option<OpenDialog>>,
    /// What the newest picture covers.
    pub viewport: watch::Sender<Viewport>,
    pub restarts: broadcast::Sender<Restarted>,
    /// The node's own session with the tab in view.
    pub session: watch::Sender<Option<String>>,
    /// Every tab's target, and the node's own session with it.
    pub sessions: watch::Sender<Vec<(String, String)>>,
    /// When the picture last changed. `None` while it is not captured, and so nobody knows.
    pub changed_at: watch::Sender<Option<Instant>>,
    /// When a person in control of a tab last did more than move the pointer.
    pub touched_at: watch::Sender<Option<tokio::time::Instant>>,
    /// Held while a masked picture is taken.
    pub masks: Mutex<crate::mask::Memory>,
}

impl Screen {
    pub fn new(metrics: Metrics) -> Self {
        Self {
            metrics,
            wanted: watch::Sender::new(None),
            start_again: Notify::new(),
            responsive: AtomicBool::new(false),
            display_answered: watch::Sender::default(),
            selected: watch::Sender::default(),
            last_question: AtomicU32::new(0),
            kind: watch::Sender::default(),
            display: watch::Sender::default(),
            page: watch::Sender::default(),
            tabs: watch::Sender::default(),
            dialog: watch::Sender::default(),
            viewport: watch::Sender::default(),
            restarts: broadcast::Sender::new(4),
            session: watch::Sender::default(),
            sessions: watch::Sender::default(),
            changed_at: watch::Sender::default(),
            touched_at: watch::Sender::default(),
            masks: Mutex::default(),
        }
    }

    fn is_display(&self) -> bool {
        self.kind.borrow().is_display()
    }

    /// Brings a tab into view.
    pub fn select(&self, target: String) {
        self.selected.send_replace(target);
    }

    /// An id for a dialog or a prompt. They share one series, since one message answers both.
    pub fn next_question(&self) -> u32 {
        self.last_question.fetch_add(1, Relaxed).wrapping_add(1)
    }

    pub fn note_input(&self, input: &Input) {
        if !matches!(input, Input::Move { .. }) {
            self.touched_at.send_replace(Some(tokio::time::Instant::now()));
        }
    }

    pub fn restarted(&self, what: Restarted) {
        self.metrics.restarts.with_label_values(&[what.as_str()]).inc();
        let _ = self.restarts.send(what);
    }
}

impl Source for Screen {
    fn start(&self, want: Want, sink: Sink) {
        self.wanted.send_replace(Some((want, sink)));
    }

    fn stop(&self) {
        self.wanted.send_replace(None);
    }

    fn restart(&self) {
        if !self.is_display() {
            return self.start_again.notify_one();
        }
        self.wanted.send_modify(|_| {});
        self.restarted(Restarted::Capture);
    }

    fn is_responsive(&self) -> bool {
        match self.is_display() {
            true => {
                self.display_answered.borrow().is_some_and(|at| at.elapsed() < UNRESPONSIVE_AFTER)
            }
            false => self.responsive.load(Relaxed),
        }
    }
}
