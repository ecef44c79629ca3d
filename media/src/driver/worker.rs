//! A thread that runs one crew.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tokio::sync::mpsc::UnboundedSender;

use super::{BYTES_PER_TURN, FRAMES_PER_TURN, IDLE_WAKE, Port};
use crate::shard::{Crew, Post, Report};

/// Beyond this, datagrams are dropped. Other posts are bounded by the number of peers, and frames
/// by their age.
const MAX_WAITING_POSTS: usize = 4096;
const POSTS_PER_TURN: usize = 256;

/// A crew reports only what its datagrams and timers cause, and the shard reads reports before it
/// passes on more datagrams, so this queue needs no bound of its own.
pub type Reports = UnboundedSender<VecDeque<Report>>;

pub struct Worker {
    posts: mpsc::Sender<Post>,
    waiting: Arc<AtomicUsize>,
    thread: JoinHandle<()>,
}

impl Worker {
    pub fn start(name: String, crew: Crew, port: Arc<Port>, reports: Reports) -> io::Result<Self> {
        let (posts, inbound) = mpsc::channel();
        let waiting = Arc::<AtomicUsize>::default();
        let shift = Shift { crew, port, reports, waiting: waiting.clone() };
        let thread = std::thread::Builder::new().name(name).spawn(move || shift.run(&inbound))?;
        Ok(Self { posts, waiting, thread })
    }

    pub fn is_swamped(&self) -> bool {
        self.waiting.load(Ordering::Relaxed) >= MAX_WAITING_POSTS
    }

    /// Returns false if the thread has died.
    pub fn post(&self, post: Post) -> bool {
        self.waiting.fetch_add(1, Ordering::Relaxed);
        self.posts.send(post).is_ok()
    }

    /// Waits for it to do all that it was sent.
    pub fn finish(self) {
        drop(self.posts);
        let _ = self.thread.join();
    }
}

struct Shift {
    crew: Crew,
    port: Arc<Port>,
    reports: Reports,
    waiting: Arc<AtomicUsize>,
}

impl Shift {
    fn run(mut self, posts: &mpsc::Receiver<Post>) {
        loop {
            let wait = match self.crew.deadline() {
                _ if self.crew.has_frames() => Duration::ZERO,
                deadline => deadline.map_or(IDLE_WAKE, |at| at - Instant::now()),
            };
            let first = match posts.recv_timeout(wait) {
                Err(RecvTimeoutError::Disconnected) => return,
                received => received.ok(),
            };
            for post in first.into_iter().chain(posts.try_iter().take(POSTS_PER_TURN)) {
                self.waiting.fetch_sub(1, Ordering::Relaxed);
                post.hand_to(&mut self.crew, Instant::now());
                self.send();
            }
            let mut bytes = 0;
            for _ in 0..FRAMES_PER_TURN {
                if !self.crew.has_frames() || bytes >= BYTES_PER_TURN {
                    break;
                }
                self.crew.send_next_frame(Instant::now());
                bytes += self.crew.burst.len();
                self.port.send(&mut self.crew.burst);
            }
            let now = Instant::now();
            while self.crew.run_next_timer(now) {}
            self.send();
        }
    }

    fn send(&mut self) {
        // The handshake's last datagram must leave before another thread starts the video.
        if self.crew.reports.iter().any(|report| matches!(report, Report::Connected(..))) {
            self.port.send(&mut self.crew.burst);
        }
        if !self.crew.reports.is_empty() {
            let _ = self.reports.send(std::mem::take(&mut self.crew.reports));
        }
        self.port.send(&mut self.crew.burst);
    }
}
