//! Picks out of a program's output what the screen's model passes over: its questions to the
//! terminal, and the modes that change what the keypad and the mouse send.

use std::collections::BTreeSet;
use std::fmt::Write;

const MAX_PARAMETER_BYTES: usize = 64;
const MOUSE_TRACKING: [u16; 4] = [9, 1000, 1002, 1003];
const MOUSE_ENCODING: u16 = 1006;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Question {
    CursorPosition,
    /// One whose answer never changes.
    Fixed(&'static str),
}

#[derive(Default)]
enum State {
    #[default]
    Text,
    Escape,
    Parameters(String),
}

#[derive(Default)]
pub struct Scanner {
    state: State,
    mouse: BTreeSet<u16>,
    application_keypad: bool,
}

impl Scanner {
    /// Reads up to the end of the next question, and returns it with the number of bytes read.
    pub fn next_question(&mut self, text: &str) -> Option<(Question, usize)> {
        let (bytes, mut at) = (text.as_bytes(), 0);
        loop {
            if matches!(self.state, State::Text) {
                at += memchr::memchr(0x1b, &bytes[at..])?;
            }
            let byte = *bytes.get(at)?;
            at += 1;
            if let Some(question) = self.step(byte) {
                return Some((question, at));
            }
        }
    }

    /// Sets the same modes in a terminal that has just been reset.
    pub fn restore(&self, out: &mut String) {
        for mode in &self.mouse {
            let _ = write!(out, "\x1b[?{mode}h");
        }
        if self.application_keypad {
            out.push_str("\x1b=");
        }
    }

    fn step(&mut self, byte: u8) -> Option<Question> {
        match (std::mem::take(&mut self.state), byte) {
            (_, 0x1b) => self.state = State::Escape,
            (State::Escape, b'[') => self.state = State::Parameters(String::new()),
            (State::Escape, b'=' | b'>') => self.application_keypad = byte == b'=',
            (State::Escape, b'c') => *self = Self::default(),
            (State::Parameters(mut so_far), 0x20..=0x3f) if so_far.len() < MAX_PARAMETER_BYTES => {
                so_far.push(byte.into());
                self.state = State::Parameters(so_far);
            }
            (State::Parameters(parameters), _) => return self.finish(&parameters, byte),
            _ => {}
        }
        None
    }

    /// The fixed answers are those of xterm.js, which draws the terminal.
    fn finish(&mut self, parameters: &str, last: u8) -> Option<Question> {
        match (parameters, last) {
            ("6", b'n') => return Some(Question::CursorPosition),
            ("5", b'n') => return Some(Question::Fixed("\x1b[0n")),
            ("" | "0", b'c') => return Some(Question::Fixed("\x1b[?1;2c")),
            (">" | ">0", b'c') => return Some(Question::Fixed("\x1b[>0;276;0c")),
            // A repeat can add thousands of rows, and the model sheds rows only where it stops.
            (_, b'b') => return Some(Question::Fixed("")),
            (_, b'h' | b'l') => {}
            _ => return None,
        }
        for mode in parameters.strip_prefix('?')?.split(';').filter_map(|n| n.parse().ok()) {
            if MOUSE_TRACKING.contains(&mode) {
                self.mouse.retain(|&other| other == MOUSE_ENCODING);
            } else if mode != MOUSE_ENCODING {
                continue;
            }
            if last == b'h' {
                self.mouse.insert(mode);
            } else {
                self.mouse.remove(&mode);
            }
        }
        None
    }
}
