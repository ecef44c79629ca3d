//! Reads tidy output as a person would, and finds the secrets in it.

use std::ops::Range;

use deskside_redact::Known;

use super::escapes::tokens;

/// A line of a key has at least this many of base64's letters in a row, unless it is the last.
const KEY_RUN: usize = 16;

/// How to take a move of the cursor, which may be between two words or inside one.
#[derive(Clone, Copy, PartialEq)]
pub enum Moves {
    Separate,
    Join,
}

/// Output without its escape sequences.
pub struct Plain {
    pub text: String,
    /// For each byte of `text`, where its character is in the output.
    sources: Vec<usize>,
    output_bytes: usize,
}

impl Plain {
    pub fn of(output: &str, moves: Moves) -> Self {
        let (mut text, mut sources) = (String::new(), Vec::new());
        for (at, token) in tokens(output) {
            let is_pen = token.starts_with('\x1b') && token.ends_with('m');
            match (token.as_bytes()[0], moves) {
                (b'\n' | b'\t' | b' '.., _) => text.push_str(token),
                (b'\x07', _) => {}
                _ if is_pen || output[at..].starts_with("\r\n") => {}
                (_, Moves::Separate) => text.push(' '),
                (b'\x08', Moves::Join) if !text.ends_with('\n') => drop(text.pop()),
                // How a line editor makes the cursor wrap.
                (b'\r', Moves::Join) if output[..at].ends_with(' ') => drop(text.pop()),
                (_, Moves::Join) => {}
            }
            sources.resize(text.len(), at);
        }
        Self { text, sources, output_bytes: output.len() }
    }

    /// Where in the output the character at this byte is.
    pub fn source(&self, at: usize) -> usize {
        self.sources.get(at).copied().unwrap_or(self.output_bytes)
    }

    /// The output from a part's first character to its last, with what was erased between them.
    pub fn source_of(&self, part: &Range<usize>) -> Range<usize> {
        self.source(part.start)..self.source(part.end - 1) + 1
    }

    pub fn secrets(&self, known: &[&Known]) -> Vec<Range<usize>> {
        let text = &self.text;
        let mut found = Vec::from_iter(known.iter().flat_map(|known| known.find(text)));
        // The scanner takes a private key that never ends to run on for ever. In a terminal it
        // ends where its lines do, so each key is scanned apart from what follows it.
        let mut from = 0;
        for key in keys(text).into_iter().chain(std::iter::once(text.len()..text.len())) {
            let start = key.start.max(from);
            let before = deskside_redact::scan(&text[from..start]);
            found.extend(before.into_iter().map(|part| part.start + from..part.end + from));
            from = key.end.max(from);
            found.push(key);
        }
        found.retain(|part| !part.is_empty());
        found
    }
}

/// The lines of each private key, of which only the first or the last may be in `text`.
fn keys(text: &str) -> Vec<Range<usize>> {
    if !text.contains("PRIVATE KEY") && !text.contains("PuTTY-User-Key-File-") {
        return Vec::new();
    }
    let lines = Vec::from_iter(text.split_inclusive('\n').scan(0, |at, line| {
        *at += line.len();
        Some((*at - line.len(), line))
    }));
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let is_body = |at: usize| {
        lines[at].1.as_bytes().split(|it| !is_base64(it)).any(|run| run.len() >= KEY_RUN)
    };
    let marker = |at: usize, edge: &str| {
        lines[at].1.find(edge).filter(|from| lines[at].1[*from..].contains("PRIVATE KEY"))
    };
    let is_header = |at: usize| {
        let line = lines[at].1.trim();
        let name = line.split_once(": ").map(|(name, _)| name);
        line.is_empty()
            || name.is_some_and(|it| it.chars().all(|c| c.is_alphanumeric() || c == '-'))
    };
    let (mut keys, mut at) = (Vec::<Range<usize>>::new(), 0);
    while at < lines.len() {
        let begins = marker(at, "-----BEGIN").or(lines[at].1.find("PuTTY-User-Key-File-"));
        let mut start = lines[at].0 + begins.unwrap_or_default();
        if begins.is_some() {
            // The last line of its body can be short.
            let goes_on = |next: usize| {
                is_body(next)
                    || is_body(next - 1)
                    || is_header(next)
                    || marker(next, "-----END").is_some()
            };
            while marker(at, "-----END").is_none() && at + 1 < lines.len() && goes_on(at + 1) {
                at += 1;
            }
        } else if marker(at, "-----END").is_some() {
            let last = at.saturating_sub(1);
            start = lines[(0..last).rev().take_while(|at| is_body(*at)).last().unwrap_or(last)].0;
        } else {
            at += 1;
            continue;
        }
        keys.push(start..lines[at].0 + lines[at].1.len());
        at += 1;
    }
    keys
}
