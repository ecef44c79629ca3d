//! What a terminal shows, and what has lately happened to it.

use std::collections::VecDeque;

use avt::Terminal;
use deskside_protocol::terminal::{COLS, ROWS};

use super::redraw::{redraw, redraw_screen};
use super::scan::{Question, Scanner};

/// Escaped as JSON, this much still fits in one message.
pub const MAX_TEXT_BYTES: usize = 8 << 10;
/// A viewer that is further behind than this is sent the screen instead.
pub const MAX_RECENT_BYTES: usize = 256 << 10;
const SCROLLBACK_LINES: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}

impl Size {
    pub const FIRST: Self = Self { cols: 100, rows: 30 };

    pub fn clamped(cols: u16, rows: u16) -> Self {
        Self {
            cols: cols.clamp(*COLS.start(), *COLS.end()),
            rows: rows.clamp(*ROWS.start(), *ROWS.end()),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    /// A blank terminal.
    Screen(Size),
    Text(String),
    Resize(Size),
    Exit(Option<u32>),
    /// Why no shell started.
    Failure(String),
}

impl Change {
    /// Roughly what it takes to keep or to send.
    pub fn weight(&self) -> usize {
        128 + if let Self::Text(text) = self { text.len() } else { 0 }
    }
}

pub struct Model {
    terminal: Terminal,
    size: Size,
    scanner: Scanner,
    /// The start of a character that the last read cut in two.
    partial: Vec<u8>,
    ending: Option<Change>,
    recent: VecDeque<Change>,
    recent_bytes: usize,
    /// How many changes came before `recent`.
    forgotten: u64,
}

impl Model {
    pub fn new(size: Size) -> Self {
        let terminal =
            Terminal::with_scrollback(size.cols.into(), size.rows.into(), Some(SCROLLBACK_LINES));
        Self {
            terminal: terminal.expect("a size is never zero"),
            size,
            scanner: Scanner::default(),
            partial: Vec::new(),
            ending: None,
            recent: VecDeque::new(),
            recent_bytes: 0,
            forgotten: 0,
        }
    }

    /// Forgets everything but the size. Every viewer is now too far behind.
    pub fn clear(&mut self) {
        *self = Self { forgotten: self.position() + 1, ..Self::new(self.size) };
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn ending(&self) -> Option<&Change> {
        self.ending.as_ref()
    }

    /// Takes a program's output, and returns the answers to its questions. The node answers, and
    /// no viewer does, so that each gets one answer however many watch, and whenever they come.
    pub fn print(&mut self, bytes: &[u8]) -> String {
        let (text, mut answers) = (self.decode(bytes), String::new());
        let mut rest = text.as_str();
        while let Some((question, length)) = self.scanner.next_question(rest) {
            let (asked, after) = rest.split_at(length);
            self.terminal.feed(asked);
            rest = after;
            match question {
                Question::Fixed(answer) => answers.push_str(answer),
                Question::CursorPosition => {
                    let cursor = self.terminal.cursor();
                    let col = (cursor.col + 1).min(self.size.cols.into());
                    answers.push_str(&format!("\x1b[{};{col}R", cursor.row + 1));
                }
            }
        }
        self.terminal.feed(rest);
        pieces(&text).for_each(|piece| self.remember(piece));
        answers
    }

    /// The screen as plain text, under a line that says where the cursor is.
    pub fn text(&self) -> String {
        let (Size { cols, rows }, cursor) = (self.size, self.terminal.cursor());
        let all: Vec<_> = self.terminal.screen().all_rows().collect();
        let shown = all[all.len().saturating_sub(rows.into())..].iter();
        let lines: Vec<_> = shown.map(|row| row.text().trim_end().to_owned()).collect();
        let (row, col, text) = (cursor.row + 1, cursor.col + 1, lines.join("\n"));
        format!("Screen of {cols}x{rows}, cursor at row {row}, column {col}:\n{}", text.trim_end())
    }

    pub fn resize(&mut self, size: Size) {
        if std::mem::replace(&mut self.size, size) != size {
            self.terminal.resize(size.cols.into(), size.rows.into());
            self.remember(Change::Resize(size));
        }
    }

    pub fn end(&mut self, ending: Change) {
        self.ending = Some(ending.clone());
        self.remember(ending);
    }

    /// How many changes there have been.
    pub fn position(&self) -> u64 {
        self.forgotten + self.recent.len() as u64
    }

    /// The changes from a position on, unless some of them are forgotten.
    pub fn since(&self, position: u64) -> Option<impl Iterator<Item = &Change>> {
        Some(self.recent.range(position.checked_sub(self.forgotten)? as usize..))
    }

    /// The changes that take any terminal to the present position.
    pub fn replay(&self) -> VecDeque<Change> {
        self.drawn_by(redraw)
    }

    /// The changes from a position on, or else those that draw the screen without its scrollback.
    pub fn read(&self, position: Option<u64>) -> Vec<Change> {
        match position.and_then(|position| self.since(position)) {
            Some(changes) => changes.cloned().collect(),
            None => self.drawn_by(redraw_screen).into(),
        }
    }

    fn drawn_by(&self, draw: fn(&Terminal, &mut String)) -> VecDeque<Change> {
        let mut text = String::new();
        self.scanner.restore(&mut text);
        draw(&self.terminal, &mut text);
        let blank = std::iter::once(Change::Screen(self.size));
        blank.chain(pieces(&text)).chain(self.ending.clone()).collect()
    }

    fn remember(&mut self, change: Change) {
        self.recent_bytes += change.weight();
        self.recent.push_back(change);
        while self.recent_bytes > MAX_RECENT_BYTES
            && let Some(oldest) = self.recent.pop_front()
        {
            self.recent_bytes -= oldest.weight();
            self.forgotten += 1;
        }
    }

    /// Bytes that are not UTF-8 become replacement characters.
    fn decode(&mut self, bytes: &[u8]) -> String {
        let bytes = [&std::mem::take(&mut self.partial), bytes].concat();
        let tail = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        if str::from_utf8(tail).is_err_and(|error| error.error_len().is_none()) {
            self.partial = tail.to_vec();
        }
        String::from_utf8_lossy(&bytes[..bytes.len() - self.partial.len()]).into_owned()
    }
}

fn pieces(mut text: &str) -> impl Iterator<Item = Change> {
    std::iter::from_fn(move || {
        let piece;
        (piece, text) = text.split_at(text.floor_char_boundary(MAX_TEXT_BYTES));
        (!piece.is_empty()).then(|| Change::Text(piece.into()))
    })
}
