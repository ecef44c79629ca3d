//! A command's output as plain text, for its agent to read.

use std::ops::Range;

/// At least this much of the newest output is kept, and at most twice as much.
pub const KEPT_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Text,
    /// After a carriage return, which ends the line if text follows.
    Return,
    Escape,
    Sequence,
    /// A title or the like, up to its terminator.
    String,
}

/// Positions count its bytes from the command's start.
#[derive(Default)]
pub struct Log {
    text: Vec<u8>,
    /// The position of `text`.
    start: usize,
    state: State,
    /// The parameters of the sequence that is being read, as far as they matter.
    parameters: Vec<u8>,
    /// Whether the program wants pasted text to be marked as such.
    pub takes_pastes: bool,
    pub is_full_screen: bool,
    /// Once it has ended. With no code, a signal ended it.
    pub exit: Option<Option<u32>>,
}

impl Log {
    pub fn push(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.state = match (self.state, byte) {
                (State::String, 0x07) => State::Text,
                (_, 0x1b) => State::Escape,
                // A string that is never closed must not swallow all that follows.
                (State::Text | State::Return | State::String, b'\n') => {
                    self.text.push(byte);
                    State::Text
                }
                (State::String, _) => State::String,
                (State::Escape, b'[') => {
                    self.parameters.clear();
                    State::Sequence
                }
                (State::Escape, b']' | b'P' | b'X' | b'^' | b'_') => State::String,
                (State::Escape, 0x20..=0x2f) => State::Escape,
                (State::Escape, _) => State::Text,
                (State::Sequence, 0x20..=0x3f) => {
                    self.parameters.extend((self.parameters.len() < 8).then_some(byte));
                    State::Sequence
                }
                (State::Sequence, _) => {
                    self.obey(byte);
                    State::Text
                }
                (_, b'\r') => State::Return,
                (state, ..=0x08 | 0x0b..=0x1f | 0x7f) => state,
                (state, _) => {
                    if matches!(state, State::Return) {
                        self.end_line();
                    }
                    self.text.push(byte);
                    State::Text
                }
            };
        }
        if self.text.len() > 2 * KEPT_BYTES {
            self.start += self.text.drain(..self.text.len() - KEPT_BYTES).len();
        }
    }

    fn obey(&mut self, command: u8) {
        match (&self.parameters[..], command) {
            (b"?2004", b'h' | b'l') => self.takes_pastes = command == b'h',
            (b"?1049", b'h' | b'l') => self.is_full_screen = command == b'h',
            (_, b'H') => self.end_line(),
            _ => {}
        }
    }

    fn end_line(&mut self) {
        if self.text.last().is_some_and(|last| *last != b'\n') {
            self.text.push(b'\n');
        }
    }

    /// The positions that are kept. A character that has only begun to arrive is not among them.
    pub fn kept(&self) -> Range<usize> {
        let tail = &self.text[self.text.len().saturating_sub(3)..];
        let invalid = tail.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let is_begun = str::from_utf8(invalid).is_err_and(|error| error.error_len().is_none());
        let pending = if is_begun && self.exit.is_none() { invalid.len() } else { 0 };
        self.start..self.start + self.text.len() - pending
    }

    /// As much as is kept from a position on.
    pub fn since(&self, position: usize) -> &[u8] {
        let kept = self.kept();
        &self.text[position.clamp(kept.start, kept.end) - self.start..kept.end - self.start]
    }

    /// The end of a line that has no newline yet, as a prompt has not.
    pub fn open_line(&self) -> String {
        let tail = &self.text[self.text.len().saturating_sub(200)..];
        String::from_utf8_lossy(tail.rsplit(|byte| *byte == b'\n').next().unwrap_or(tail)).into()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn colours_and_titles_go_and_lines_stay() {
        let mut log = Log::default();
        log.push(b"\x1b]0;title\x07\x1b[31mred\x1b(B\x1b[m\r\n1%\r2%\r\n\x1b[?2004h$ \xc3");
        assert_eq!(log.since(0), b"red\n1%\n2%\n$ ");
        log.push(b"\xa9");
        assert_eq!((log.open_line().as_str(), log.takes_pastes), ("$ é", true));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn how_output_is_cut_into_reads_changes_nothing(
            text in "[\\x1b\\[\\]?;0-9Hhm\r\n\\x07aé€]{0,60}", size in 1..9_usize,
        ) {
            let (mut whole, mut cut) = (Log::default(), Log::default());
            whole.push(text.as_bytes());
            text.as_bytes().chunks(size).for_each(|read| cut.push(read));
            prop_assert_eq!(whole.since(0), cut.since(0));
            prop_assert!(!whole.since(0).contains(&0x1b));
        }
    }
}
