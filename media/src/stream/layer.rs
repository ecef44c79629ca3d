//! One simulcast layer: its recent frames, and its requests for keyframes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::assembler::Assembler;
use crate::frame::Frame;

const MAX_REPLAY_BYTES: usize = 256 << 10;
/// A still page's frames are tiny, but a joiner must decode each of them.
const MAX_REPLAY_FRAMES: usize = 120;
/// An outside encoder may ignore requests, so its replay is a joiner's only quick picture.
const MAX_EXTERNAL_REPLAY: (usize, usize) = (2 << 20, 300);
const KEYFRAME_SPACING: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub struct Layer {
    pub assembler: Assembler,
    /// Frames that the publisher has encoded but not sent.
    pub backlog: u32,
    /// When its last frame came.
    pub seen: Option<Instant>,
    is_external: bool,
    demanded: bool,
    /// The last keyframe and all since, or nothing.
    replay: Vec<Arc<Frame>>,
    replay_bytes: usize,
    /// Whether the replay was dropped for its size.
    overflowed: bool,
    keyframe_wanted: bool,
    asked: Option<Instant>,
}

impl Layer {
    pub fn external(parameter_sets: &[Vec<u8>]) -> Self {
        Self { assembler: Assembler::mending(parameter_sets), is_external: true, ..Self::default() }
    }

    pub fn is_demanded(&self) -> bool {
        self.demanded
    }

    pub fn set_demanded(&mut self, demanded: bool, now: Instant) {
        if demanded != self.demanded {
            self.demanded = demanded;
            self.backlog = 0;
            self.forget();
            // A layer starts with a keyframe, so asking is only the fallback.
            self.keyframe_wanted = demanded;
            self.asked = Some(now);
        }
    }

    pub fn remember(&mut self, frame: &Arc<Frame>) {
        if frame.is_keyframe {
            self.keyframe_wanted = false;
            self.forget();
        } else if self.replay.is_empty() {
            return;
        }
        self.replay_bytes += frame.bytes;
        self.replay.push(frame.clone());
        let (max_bytes, max_frames) = if self.is_external {
            MAX_EXTERNAL_REPLAY
        } else {
            (MAX_REPLAY_BYTES, MAX_REPLAY_FRAMES)
        };
        // A keyframe alone is kept at any size: asking for another would gain nothing.
        let too_much = self.replay_bytes > max_bytes && !frame.is_keyframe;
        if too_much || self.replay.len() > max_frames || !self.demanded {
            self.forget();
            self.overflowed = true;
        }
    }

    /// Wants a keyframe at once if the replay has overflowed: a joiner has no picture at all, so it
    /// does not wait its turn. That happens at most once for each overflow.
    pub fn hurry(&mut self) {
        if std::mem::take(&mut self.overflowed) {
            self.asked = None;
            self.want_keyframe();
        }
    }

    /// The frames that bring a new decoder up to date, if they are held.
    pub fn replay(&self) -> &[Arc<Frame>] {
        &self.replay
    }

    /// The wish stands, and is repeated, until a keyframe comes.
    pub fn want_keyframe(&mut self) {
        self.keyframe_wanted = self.demanded;
    }

    /// Whether to ask the publisher for a keyframe now.
    pub fn take_request(&mut self, now: Instant) -> bool {
        let due = self.request_at(now).is_some_and(|at| at <= now);
        if due {
            self.asked = Some(now);
        }
        due
    }

    pub fn deadline(&self, now: Instant) -> Option<Instant> {
        self.request_at(now).into_iter().chain(self.assembler.deadline()).min()
    }

    fn request_at(&self, now: Instant) -> Option<Instant> {
        let wanted = self.demanded && (self.keyframe_wanted || self.assembler.needs_keyframe());
        wanted.then(|| self.asked.map_or(now, |asked| asked + KEYFRAME_SPACING))
    }

    fn forget(&mut self) {
        self.replay.clear();
        self.replay_bytes = 0;
        self.overflowed = false;
    }
}
