//! The part of a recording that the server has not yet stored.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use deskside_protocol::recording::{MAX_PIECE_BYTES, NotRecorded};
use tokio::sync::watch;

/// A recording that is this far ahead of the server ends.
const MAX_WAITING_BYTES: u64 = 16 << 20;

/// Why a recording ended, unless the server asked it to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct End(pub Option<NotRecorded>);

impl End {
    pub const ASKED: Self = Self(None);
    pub const INTERRUPTED: Self = Self(Some(NotRecorded::Interrupted));
}

#[derive(Clone)]
pub struct Piece {
    pub bytes: Bytes,
    /// How long the file plays, up to its end.
    pub reaches: Duration,
    start: u64,
}

impl Piece {
    pub fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

pub enum Next {
    Piece(Piece),
    End(End),
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Piece>,
    written: u64,
    end: Option<End>,
}

impl State {
    fn stored(&self) -> u64 {
        self.waiting.front().map_or(self.written, |piece| piece.start)
    }

    fn at(&self, offset: u64) -> Option<&Piece> {
        self.waiting.get(self.waiting.binary_search_by_key(&offset, |piece| piece.start).ok()?)
    }
}

pub struct Spool {
    max_bytes: u64,
    state: watch::Sender<State>,
}

impl Spool {
    pub fn new(max_bytes: u64) -> Self {
        Self { max_bytes, state: watch::Sender::default() }
    }

    /// Takes the whole piece, or none of it.
    pub fn push(&self, bytes: Vec<u8>, reaches: Duration) -> Result<(), End> {
        let (stored, start) = {
            let state = self.state.borrow();
            (state.stored(), state.written)
        };
        let piece = Piece { bytes: bytes.into(), reaches, start };
        if piece.end() > self.max_bytes {
            return Err(End(Some(NotRecorded::SizeLimit)));
        }
        if piece.end() - stored > MAX_WAITING_BYTES || piece.bytes.len() > MAX_PIECE_BYTES {
            return Err(End::INTERRUPTED);
        }
        if !piece.bytes.is_empty() {
            self.state.send_modify(|state| {
                state.written = piece.end();
                state.waiting.push_back(piece);
            });
        }
        Ok(())
    }

    pub fn end(&self, end: End) {
        self.state.send_modify(|state| state.end = Some(end));
    }

    /// Whether a source that can wait should.
    pub fn is_half_full(&self) -> bool {
        let state = self.state.borrow();
        state.written - state.stored() > MAX_WAITING_BYTES / 2
    }

    pub fn stored(&self) -> u64 {
        self.state.borrow().stored()
    }

    /// Forgets the file up to `offset`. Returns whether it can be sent on from there.
    pub fn forget(&self, offset: u64) -> bool {
        self.state.send_if_modified(|state| {
            while state.waiting.pop_front_if(|piece| piece.end() <= offset).is_some() {}
            false
        });
        self.stored() == offset
    }

    /// Waits for what comes after `offset`.
    pub async fn next(&self, offset: u64) -> Next {
        let mut state = self.state.subscribe();
        let state = state.wait_for(|state| state.written > offset || state.end.is_some()).await;
        let state = state.expect("the sender is in this spool");
        match state.at(offset) {
            Some(piece) => Next::Piece(piece.clone()),
            None => Next::End(state.end.unwrap_or(End::INTERRUPTED)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piece_past_the_size_limit_or_too_far_ahead_of_the_server_ends_the_recording() {
        let push = |spool: &Spool, bytes| spool.push(vec![0; bytes], Duration::ZERO);
        let small = Spool::new(10);
        assert_eq!(push(&small, 6), Ok(()));
        assert_eq!(push(&small, 5), Err(End(Some(NotRecorded::SizeLimit))));

        let large = Spool::new(u64::MAX);
        assert!((0..16).all(|_| push(&large, MAX_PIECE_BYTES).is_ok()));
        assert_eq!(push(&large, 1), Err(End::INTERRUPTED));
        assert!(large.forget(MAX_PIECE_BYTES as u64));
        assert_eq!(push(&large, 1), Ok(()));
        assert!(!large.forget(0) && !large.forget(MAX_PIECE_BYTES as u64 + 1));
    }
}
