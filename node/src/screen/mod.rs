//! What viewers see of a browser: the tab in use, captured while somebody watches.

mod capture;
mod follower;
mod screencast;
mod tabs;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use deskside_protocol::Restarted;
use deskside_protocol::link::Page;
pub use follower::Follower;
use tokio::sync::{Notify, broadcast, watch};

use crate::metrics::Metrics;
use crate::picture::source::{Sink, Source, Want};

/// A browser as a source of pictures. It outlives the browser's process, and each process's
/// [`Follower`] does what it says.
pub struct Screen {
    metrics: Metrics,
    wanted: watch::Sender<Option<(Want, Sink)>>,
    start_again: Notify,
    responsive: AtomicBool,
    pub page: watch::Sender<Page>,
    pub restarts: broadcast::Sender<Restarted>,
}

impl Screen {
    pub fn new(metrics: Metrics) -> Self {
        Self {
            metrics,
            wanted: watch::Sender::new(None),
            start_again: Notify::new(),
            responsive: AtomicBool::new(false),
            page: watch::Sender::default(),
            restarts: broadcast::Sender::new(4),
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
        self.start_again.notify_one();
    }

    fn is_responsive(&self) -> bool {
        self.responsive.load(Relaxed)
    }
}
