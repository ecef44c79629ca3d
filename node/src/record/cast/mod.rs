//! Writes a terminal's changes as an asciicast (version 2), with a `*` for each character of a
//! secret.
//!
//! A secret is known only once enough of it has been printed, so an unfinished line is held back.
//! It keeps its times, and plays as it was printed.

mod escapes;
mod plain;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use deskside_redact::Known;
use serde_json::{Value, json};

use self::escapes::{Escapes, tokens};
use self::plain::{Moves, Plain};
use crate::terminal::{Change, Size};

/// After this long, an unfinished line is written up to its last word.
const HOLD: Duration = Duration::from_secs(5);
const MAX_HELD_BYTES: usize = 64 << 10;
const MAX_HELD_EVENTS: usize = 4096;
/// Written output that is scanned again with what follows it. A private key fits.
const CONTEXT_BYTES: usize = 16 << 10;
/// A line editor may print a part of a secret again, which the scanner would not know.
const MAX_SEEN: usize = 8;
const SEEN_BYTES: Range<usize> = 16..256;
const RESET: &str = "\x1bc";

enum Event {
    /// This many bytes of the output.
    Output(usize),
    Resize(Size),
}

pub struct Cast {
    /// Until it is written, which is once the terminal's size is known.
    header: Option<Value>,
    escapes: Escapes,
    /// The context, and then what is held.
    output: String,
    written: usize,
    held: VecDeque<(Duration, Event)>,
    /// Whether all that is held would be held however long it waited.
    is_settled: bool,
    seen: VecDeque<String>,
}

impl Cast {
    pub fn new(title: &str, unix_seconds: i64) -> Self {
        let Size { cols, rows } = Size::FIRST;
        let header = json!({
            "version": 2, "width": cols, "height": rows, "timestamp": unix_seconds, "title": title,
        });
        let (escapes, output, written, held, is_settled, seen) = Default::default();
        Self { header: Some(header), escapes, output, written, held, is_settled, seen }
    }

    pub fn push(&mut self, at: Duration, change: Change) {
        self.is_settled = false;
        match change {
            Change::Screen(size) => {
                self.escapes = Escapes::default();
                match self.header.as_mut().filter(|_| self.held.is_empty()) {
                    Some(header) => {
                        (header["width"], header["height"]) = (size.cols.into(), size.rows.into())
                    }
                    None => {
                        self.print(at, &format!("\r\n{RESET}"));
                        self.held.push_back((at, Event::Resize(size)));
                    }
                }
            }
            Change::Text(text) => self.print(at, &text),
            Change::Resize(size) => self.held.push_back((at, Event::Resize(size))),
            Change::Exit(_) | Change::Failure(_) => self.print(at, "\r\n"),
        }
    }

    fn print(&mut self, at: Duration, text: &str) {
        let tidy = self.escapes.tidy(text);
        self.output.push_str(&tidy);
        self.held.push_back((at, Event::Output(tidy.len())));
    }

    /// Whether there may be lines to write, though nothing more was pushed.
    pub fn has_news(&self, now: Duration) -> bool {
        self.header.is_some() || !self.is_settled && self.has_waited(now)
    }

    fn has_waited(&self, now: Duration) -> bool {
        self.held.front().is_some_and(|(at, _)| now - *at >= HOLD)
    }

    /// The lines that can be written now, each with its time.
    pub fn lines(
        &mut self,
        now: Duration,
        known: &Known,
        is_last: bool,
    ) -> Vec<(Duration, String)> {
        let mut lines =
            Vec::from_iter(self.header.take().map(|it| (Duration::ZERO, format!("{it}\n"))));
        let mut write = |at: Duration, kind: &str, data: &str| {
            lines.push((at, format!("{}\n", json!([at.as_millis() as f64 / 1e3, kind, data]))));
        };
        let joined = Plain::of(&self.output, Moves::Join);
        self.is_settled = self.has_waited(now);
        let end = if is_last { self.output.len() } else { self.safe_end(&joined) };
        let hidden = self.hidden(&joined, known);
        while let Some((at, event)) = self.held.front_mut() {
            match event {
                Event::Resize(Size { cols, rows }) => write(*at, "r", &format!("{cols}x{rows}")),
                Event::Output(left) => {
                    let part = self.written..end.min(self.written + *left);
                    (self.written, *left) = (part.end, *left - part.len());
                    if !part.is_empty() {
                        write(*at, "o", &starred(&self.output[part.clone()], &hidden[part]));
                    }
                    if *left > 0 {
                        break;
                    }
                }
            }
            self.held.pop_front();
        }
        if is_last {
            // So that it plays for as long as it was recorded.
            write(now, "o", "");
        }
        let forgotten = self.output.floor_char_boundary(self.written.saturating_sub(CONTEXT_BYTES));
        self.output.drain(..forgotten);
        self.written -= forgotten;
        lines
    }

    /// How far the output can be written without giving away the start of a secret.
    fn safe_end(&self, plain: &Plain) -> usize {
        let text = plain.text.as_str();
        let mut end = text.rfind('\n').map_or(0, |at| at + 1);
        let is_full = |end: usize| {
            self.output.len().saturating_sub(plain.source(end).max(self.written)) > MAX_HELD_BYTES
                || self.held.len() > MAX_HELD_EVENTS
        };
        if self.is_settled || is_full(end) {
            // A card's number has spaces in it.
            let words = text.trim_end_matches(|letter: char| !letter.is_whitespace());
            let words = words.trim_end_matches(|it: char| it.is_numeric() || " -.".contains(it));
            end = end.max(text[words.len()..].find(' ').map_or(0, |space| words.len() + space + 1));
        }
        match is_full(end) {
            true => self.output.len(),
            false => plain.source(end).max(self.written),
        }
    }

    /// For each byte of the output, whether it is part of a secret.
    fn hidden(&mut self, joined: &Plain, known: &Known) -> Vec<bool> {
        let mut hidden = vec![false; self.output.len()];
        let mut seen = Known::default();
        self.seen.iter().for_each(|secret| seen.add(secret));
        for plain in [joined, &Plain::of(&self.output, Moves::Separate)] {
            for secret in plain.secrets(&[known, &seen]) {
                let source = plain.source_of(&secret);
                let (text, is_new) = (&plain.text[secret], source.end > self.written);
                hidden[source].fill(true);
                if is_new
                    && SEEN_BYTES.contains(&text.len())
                    && !self.seen.iter().any(|it| it.contains(text))
                {
                    self.seen.truncate(MAX_SEEN - 1);
                    self.seen.push_front(text.to_owned());
                }
            }
        }
        hidden
    }
}

fn starred(output: &str, hidden: &[bool]) -> String {
    let is_drawn = |token: &str| !token.starts_with(char::is_control);
    tokens(output)
        .map(|(at, token)| if hidden[at] && is_drawn(token) { "*" } else { token })
        .collect()
}
