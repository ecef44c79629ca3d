//! Text in a normal form, with the way back to where each part of it came from.

use std::ops::Range;

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

/// The zeros of the scripts whose digits no normal form turns into ASCII.
const ZEROS: [u32; 6] = [0x660, 0x6f0, 0x966, 0x9e6, 0xe50, 0x1040];

#[derive(Default)]
pub struct View {
    pub text: String,
    /// For each byte of `text`, its character in the original. Empty if the two are the same.
    sources: Vec<Range<usize>>,
}

impl View {
    /// NFKD, without marks or invisible characters, and with one kind of dash and of digit.
    pub fn of(text: &str) -> Self {
        if text.is_ascii() {
            return Self { text: text.to_owned(), sources: Vec::new() };
        }
        let mut view = Self::default();
        for (at, letter) in text.char_indices() {
            view.push_normal(letter, at..at + letter.len_utf8());
        }
        view
    }

    /// The same, after undoing percent-encoding. `None` if there is none.
    pub fn decoded(text: &str) -> Option<Self> {
        let byte_at = |at: usize| {
            let hex = text.get(at..at + 3)?.strip_prefix('%')?;
            u8::from_str_radix(hex, 16).ok().filter(|_| !hex.starts_with('+'))
        };
        text.match_indices('%').find(|(at, _)| byte_at(*at).is_some())?;
        let (mut view, mut at) = (Self::default(), 0);
        while let Some(letter) = text[at..].chars().next() {
            let bytes: Vec<u8> = (0..4).map_while(|n| byte_at(at + 3 * n)).collect();
            let escaped = bytes.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
            let length = escaped.map_or(letter.len_utf8(), |letter| 3 * letter.len_utf8());
            view.push_normal(escaped.unwrap_or(letter), at..at + length);
            at += length;
        }
        Some(view)
    }

    /// As written, and decoded if that differs.
    pub fn both(text: &str) -> impl Iterator<Item = Self> {
        [Self::of(text)].into_iter().chain(Self::decoded(text))
    }

    /// Only its letters and digits, in lower case.
    pub fn squeezed(&self) -> Self {
        self.lowered(char::is_alphanumeric)
    }

    pub fn lowered(&self, keep: impl Fn(char) -> bool) -> Self {
        let mut view = Self::default();
        for (at, letter) in self.text.char_indices().filter(|(_, letter)| keep(*letter)) {
            let source = self.source(at..at + letter.len_utf8());
            letter.to_lowercase().for_each(|lower| view.push(lower, source.clone()));
        }
        view
    }

    /// Where a part that is not empty came from.
    pub fn source(&self, part: Range<usize>) -> Range<usize> {
        match self.sources.is_empty() {
            true => part,
            false => self.sources[part.start].start..self.sources[part.end - 1].end,
        }
    }

    fn push_normal(&mut self, letter: char, source: Range<usize>) {
        decompose_compatible(letter, |part| {
            let digit = ZEROS
                .iter()
                .find_map(|zero| char::from_digit(u32::from(part).checked_sub(*zero)?, 10));
            let normal = match part {
                '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' => return,
                '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}' => return,
                '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
                _ if is_combining_mark(part) => return,
                _ => digit.unwrap_or(part),
            };
            self.push(normal, source.clone());
        });
    }

    fn push(&mut self, letter: char, source: Range<usize>) {
        self.text.push(letter);
        self.sources.resize(self.text.len(), source);
    }
}

/// In order, with those that touch joined.
pub fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    ranges
}
