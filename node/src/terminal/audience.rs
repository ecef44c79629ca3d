//! What each viewer of a terminal is sent next. None waits for another, and the shell for none.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use deskside_protocol::ViewerId;
use deskside_protocol::terminal::{FromTerminal, TerminalError};

use super::model::{Change, MAX_TEXT_BYTES, Model, Size};

pub const MAX_VIEWERS: usize = 256;
/// Sent to one viewer and not yet acknowledged. Both fit in the queues on the way.
pub const WINDOW_BYTES: usize = 32 << 10;
const WINDOW_FRAMES: usize = 64;
const HEARTBEAT_EVERY: Duration = Duration::from_secs(1);
const REPLAY_AT_MOST_EVERY: Duration = Duration::from_millis(250);
const FORGET_AFTER: Duration = Duration::from_secs(15);

struct Viewer {
    id: ViewerId,
    /// In the model's changes, once `replay` has been sent. `None` until it has one.
    position: Option<u64>,
    replay: VecDeque<Change>,
    replayed: Option<Instant>,
    seq: u32,
    /// The weights of the frames up to `seq` that it has yet to acknowledge.
    unacknowledged: VecDeque<usize>,
    sent: Instant,
    heard: Instant,
}

/// In the order of their turns.
#[derive(Default)]
pub struct Audience(VecDeque<Viewer>);

impl Audience {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns false if there is no room.
    pub fn attach(&mut self, id: ViewerId, now: Instant) -> bool {
        let known = self.0.iter().position(|viewer| viewer.id == id);
        let before = known.and_then(|index| self.0.remove(index));
        let (seq, replayed) = before.map_or((0, None), |viewer| (viewer.seq, viewer.replayed));
        if self.0.len() >= MAX_VIEWERS {
            return false;
        }
        let (position, replay, unacknowledged) = Default::default();
        let (sent, heard) = (now, now);
        self.0.push_back(Viewer {
            id,
            position,
            replay,
            replayed,
            seq,
            unacknowledged,
            sent,
            heard,
        });
        true
    }

    pub fn acknowledge(&mut self, id: ViewerId, seq: u32, now: Instant) {
        let Some(viewer) = self.0.iter_mut().find(|viewer| viewer.id == id) else { return };
        viewer.heard = now;
        let later = viewer.seq.wrapping_sub(seq) as usize;
        viewer.unacknowledged.drain(..viewer.unacknowledged.len().saturating_sub(later));
    }

    pub fn forget_the_silent(&mut self, now: Instant) {
        self.0.retain(|viewer| now < viewer.heard + FORGET_AFTER);
    }

    /// Call it again after any change, and a few times a second.
    pub fn next(&mut self, model: &Model, now: Instant) -> Option<(ViewerId, FromTerminal)> {
        (0..self.0.len()).find_map(|_| {
            self.0.rotate_left(1);
            let viewer = self.0.back_mut()?;
            Some((viewer.id, viewer.next(model, now)?))
        })
    }
}

impl Viewer {
    fn next(&mut self, model: &Model, now: Instant) -> Option<FromTerminal> {
        if self.unacknowledged.len() >= WINDOW_FRAMES
            || self.unacknowledged.iter().sum::<usize>() >= WINDOW_BYTES
        {
            return None;
        }
        let change = self.replay.pop_front().or_else(|| self.follow(model, now))?;
        self.unacknowledged.push_back(change.weight());
        self.sent = now;
        self.seq = self.seq.wrapping_add(1);
        let seq = self.seq;
        Some(match change {
            Change::Screen(Size { cols, rows }) => FromTerminal::Screen { seq, cols, rows },
            Change::Text(data) => FromTerminal::Stdout { seq, data },
            Change::Resize(Size { cols, rows }) => FromTerminal::Resize { seq, cols, rows },
            Change::Exit(code) => FromTerminal::Exit { seq, code },
            Change::Failure(detail) => {
                FromTerminal::Error { seq, code: TerminalError::NoShell, detail }
            }
        })
    }

    fn follow(&mut self, model: &Model, now: Instant) -> Option<Change> {
        let Some((position, mut changes)) =
            self.position.and_then(|at| Some((at, model.since(at)?)))
        else {
            return self.start_again(model, now);
        };
        let Some(mut first) = changes.next().cloned() else {
            return (now >= self.sent + HEARTBEAT_EVERY).then(|| Change::Text(String::new()));
        };
        let mut taken = 1;
        if let Change::Text(text) = &mut first {
            while let Some(Change::Text(more)) = changes.next()
                && text.len() + more.len() <= MAX_TEXT_BYTES
            {
                text.push_str(more);
                taken += 1;
            }
        }
        self.position = Some(position + taken);
        Some(first)
    }

    fn start_again(&mut self, model: &Model, now: Instant) -> Option<Change> {
        if self.replayed.is_some_and(|at| now < at + REPLAY_AT_MOST_EVERY) {
            return None;
        }
        self.replayed = Some(now);
        self.position = Some(model.position());
        self.replay = model.replay();
        self.replay.pop_front()
    }
}
