//! What passes between a layer's thread and the rest of the node. Only the newest picture waits.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use deskside_pixels::{Picture, Unusable, decode};
use deskside_protocol::limits::MAX_FRAME_BYTES;
use prometheus::Histogram;

use super::source::{Captured, Pixels};

/// A layer stops encoding while this many of its frames, or a full frame's bytes, are unsent.
pub const MAX_UNSENT_FRAMES: u32 = 8;

/// A captured picture, decoded once by the first layer that needs it.
pub struct Shot {
    pub captured: Captured,
    decoded: OnceLock<Result<Arc<Picture>, Unusable>>,
}

impl Shot {
    pub fn new(captured: Captured) -> Self {
        Self { captured, decoded: OnceLock::new() }
    }

    pub fn picture(&self, timer: &Histogram) -> Result<Arc<Picture>, Unusable> {
        let text = match &self.captured.pixels {
            Pixels::Base64Jpeg(text) => text,
            Pixels::Planes(picture) => return Ok(picture.clone()),
        };
        let decode = || decode(text).map(Arc::new);
        self.decoded.get_or_init(|| timer.observe_closure_duration(decode)).clone()
    }
}

/// What has happened since the layer last looked.
#[derive(Default)]
pub struct Mail {
    pub shot: Option<Arc<Shot>>,
    pub keyframe: bool,
    /// The layer's share of a weak uplink, for as long as it is less than its ceiling.
    pub share_kbps: Option<u32>,
}

#[derive(Default)]
struct State {
    mail: Mail,
    unsent_frames: u32,
    unsent_bytes: usize,
    closed: bool,
}

impl State {
    fn is_full(&self) -> bool {
        // On a weak uplink a frame that waits would be stale by the time that it left.
        let room = if self.mail.share_kbps.is_some() { 1 } else { MAX_UNSENT_FRAMES };
        self.unsent_frames >= room || self.unsent_bytes >= MAX_FRAME_BYTES
    }
}

#[derive(Default)]
pub struct Mailbox {
    state: Mutex<State>,
    changed: Condvar,
}

impl Mailbox {
    /// Returns whether it replaced a picture that the layer never took.
    pub fn post(&self, shot: Arc<Shot>) -> bool {
        self.update(|state| state.mail.shot.replace(shot)).is_some()
    }

    pub fn request_keyframe(&self) {
        self.update(|state| state.mail.keyframe = true);
    }

    pub fn limit(&self, share_kbps: Option<u32>) {
        self.update(|state| state.mail.share_kbps = share_kbps);
    }

    pub fn close(&self) {
        self.update(|state| state.closed = true);
    }

    pub fn is_closed(&self) -> bool {
        self.lock().closed
    }

    pub fn unsent_frames(&self) -> u32 {
        self.lock().unsent_frames
    }

    /// Waits for mail or the deadline, and then for room to send. `None` means stop.
    pub fn take(&self, deadline: Instant) -> Option<Mail> {
        let timeout = deadline.saturating_duration_since(Instant::now());
        let idle =
            |state: &mut State| !(state.closed || state.mail.keyframe || state.mail.shot.is_some());
        let (state, _) = self.changed.wait_timeout_while(self.lock(), timeout, idle).ok()?;
        let full = |state: &mut State| !state.closed && state.is_full();
        let mut state = self.changed.wait_while(state, full).ok()?;
        let standing = Mail { share_kbps: state.mail.share_kbps, ..Mail::default() };
        (!state.closed).then(|| std::mem::replace(&mut state.mail, standing))
    }

    pub fn hold(self: &Arc<Self>, bytes: usize) -> Unsent {
        let mut state = self.lock();
        state.unsent_frames += 1;
        state.unsent_bytes += bytes;
        Unsent { mailbox: self.clone(), bytes }
    }

    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.lock());
        self.changed.notify_one();
        result
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Counts a frame towards its layer's backlog until dropped.
pub struct Unsent {
    pub mailbox: Arc<Mailbox>,
    bytes: usize,
}

impl Drop for Unsent {
    fn drop(&mut self) {
        self.mailbox.update(|state| {
            state.unsent_frames -= 1;
            state.unsent_bytes -= self.bytes;
        });
    }
}
