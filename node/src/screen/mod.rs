//! What viewers see of a browser: the tab in use, captured while somebody watches.

mod capture;
mod dialog;
mod follower;
mod screencast;
mod tabs;
mod viewport;

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Instant;

use deskside_protocol::Restarted;
use deskside_protocol::link::Page;
pub use dialog::OpenDialog;
pub use follower::Follower;
pub use tabs::TabStrip;
use tokio::sync::{Mutex, Notify, broadcast, watch};
pub use viewport::Viewport;

use crate::metrics::Metrics;
use crate::picture::source::{Sink, Source, Want};

/// A browser as a source of pictures. It outlives the browser's process, and each process's
/// [`Follower`] does what it says.
pub struct Screen {
    metrics: Metrics,
    wanted: watch::Sender<Option<(Want, Sink)>>,
    start_again: Notify,
    responsive: AtomicBool,
    selected: watch::Sender<String>,
    last_question: AtomicU32,
    pub page: watch::Sender<Page>,
    pub tabs: watch::Sender<TabStrip>,
    /// The dialog of the tab in view.
    pub dialog: watch::Sender<Option<OpenDialog>>,
    /// What the newest picture covers.
    pub viewport: watch::Sender<Viewport>,
    pub restarts: broadcast::Sender<Restarted>,
    /// The node's own session with the tab in view.
    pub session: watch::Sender<Option<String>>,
    /// When the picture last changed. `None` while it is not captured, and so nobody knows.
    pub changed_at: watch::Sender<Option<Instant>>,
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
            selected: watch::Sender::default(),
            last_question: AtomicU32::new(0),
            page: watch::Sender::default(),
            tabs: watch::Sender::default(),
            dialog: watch::Sender::default(),
            viewport: watch::Sender::default(),
            restarts: broadcast::Sender::new(4),
            session: watch::Sender::default(),
            changed_at: watch::Sender::default(),
            masks: Mutex::default(),
        }
    }

    /// Brings a tab into view.
    pub fn select(&self, target: String) {
        self.selected.send_replace(target);
    }

    /// An id for a dialog or a prompt. They share one series, since one message answers both.
    pub fn next_question(&self) -> u32 {
        self.last_question.fetch_add(1, Relaxed).wrapping_add(1)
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
        self.start_again.notify_one();
    }

    fn is_responsive(&self) -> bool {
        self.responsive.load(Relaxed)
    }
}
