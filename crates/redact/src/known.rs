//! Finds values that are known to be secret, wherever a page has put them and however it has
//! spelled them.

use std::collections::{HashSet, VecDeque};
use std::ops::Range;

use crate::HIDDEN;
use crate::secrets::{MAX_BYTES, base64_spellings, plain_spellings};
use crate::view::{View, merged};

const MAX_SECRETS: usize = 256;
/// Anything shorter is on every page.
const MIN_CHARS: usize = 3;
/// A secret with fewer letters and digits counts only as a whole word.
const MIN_ANYWHERE: usize = 6;
/// So many bytes of a secret's letters and digits in a row give it away, too.
const PIECE: usize = 12;
/// The least of a secret's start that counts, where a start does.
const MIN_START: usize = 4;
/// One value can be reported in several forms at each keystroke.
const RECENT: usize = 3;
/// The secrets of one sign-in.
const NEWEST: usize = 8;

#[derive(Clone)]
struct Secret {
    value: String,
    /// Whether it may be only the start of what is being typed.
    is_partial: bool,
    /// In lower case. The first is the value itself.
    spellings: Vec<String>,
    squeezed: String,
}

impl Secret {
    fn new(value: &str, is_partial: bool) -> Self {
        let lower = |text: &str| View::of(text).lowered(|_| true).text;
        let mut spellings = vec![value.to_owned()];
        spellings.extend(plain_spellings(value).into_iter().filter(|other| other != value));
        for encoded in base64_spellings(value) {
            spellings.extend([encoded.replace('+', "-").replace('/', "_"), encoded]);
        }
        spellings.push(value.bytes().map(|byte| format!("{byte:02x}")).collect());
        let spellings = spellings.iter().map(|text| lower(text)).filter(|text| !text.is_empty());
        let squeezed = View::of(value).squeezed().text;
        Self { value: value.to_owned(), is_partial, spellings: spellings.collect(), squeezed }
    }

    fn pieces(&self) -> impl Iterator<Item = [u8; PIECE]> {
        self.squeezed.as_bytes().array_windows().copied()
    }
}

/// The newest [`MAX_SECRETS`] secrets. It has no `Debug`, on purpose.
#[derive(Default, Clone)]
pub struct Known {
    secrets: VecDeque<Secret>,
    pieces: HashSet<[u8; PIECE]>,
    generation: u64,
}

impl Known {
    pub fn add(&mut self, value: &str) {
        self.insert(value, false);
    }

    /// For a field that is reported at each keystroke: the next value replaces this one if it
    /// continues it, and is not kept if it only shortens it.
    pub fn add_partial(&mut self, value: &str) {
        self.insert(value, true);
    }

    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty()
    }

    /// Rises whenever a secret is added.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// Whether a secret begins with all of `text`, as when it was begun in the wrong field.
    pub fn has_start(&self, text: &str) -> bool {
        text.chars().count() >= MIN_START
            && self.secrets.iter().any(|it| it.value.starts_with(text))
    }

    /// `text` with [`HIDDEN`] in place of each of them, or `None` if it has none.
    pub fn hide(&self, text: &str) -> Option<String> {
        crate::hide(text, self.find(text))
    }

    /// The same, for text that may have been read while one of the newest was only half typed.
    pub fn hide_with_starts(&self, text: &str) -> Option<String> {
        let mut found = self.find(text);
        for Secret { value, .. } in self.secrets.iter().take(NEWEST) {
            let Some((end, _)) = value.char_indices().nth(MIN_START) else { continue };
            found.extend(places(text, &value[..end]).map(|place| {
                let pairs = text[place.start..].chars().zip(value.chars());
                let same = pairs.take_while(|(one, other)| one == other);
                place.start..place.start + same.map(|(letter, _)| letter.len_utf8()).sum::<usize>()
            }));
        }
        crate::hide(text, merged(found))
    }

    pub fn is_in(&self, text: &str) -> bool {
        !self.find(text).is_empty()
    }

    /// Where they are in `text`, in order.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        if self.is_empty() {
            return Vec::new();
        }
        let mut found = Vec::new();
        for view in View::both(text) {
            let (lower, squeezed) = (view.lowered(|_| true), view.squeezed());
            for secret in &self.secrets {
                let is_long = secret.squeezed.chars().count() >= MIN_ANYWHERE;
                for spelling in &secret.spellings {
                    let places = places(&lower.text, spelling);
                    let counts = |place: &Range<usize>| is_long || is_word(&lower.text, place);
                    found.extend(places.filter(counts).map(|place| lower.source(place)));
                }
                if is_long {
                    let places = places(&squeezed.text, &secret.squeezed);
                    found.extend(places.map(|place| squeezed.source(place)));
                }
            }
            let windows = squeezed.text.as_bytes().array_windows().enumerate();
            let pieces = windows.filter(|(_, piece)| self.pieces.contains(*piece));
            found.extend(pieces.map(|(at, _)| squeezed.source(at..at + PIECE)));
        }
        // Or a password such as "hidden" would be found in its own stand-in, again and again.
        let stand_ins: Vec<_> = places(text, HIDDEN).collect();
        found.retain(|it| !stand_ins.iter().any(|at| at.start <= it.start && it.end <= at.end));
        merged(found)
    }

    fn insert(&mut self, value: &str, is_partial: bool) {
        let value = value[..value.floor_char_boundary(MAX_BYTES)].trim();
        if let Some(known) = self.secrets.iter_mut().find(|known| known.value == value) {
            known.is_partial &= is_partial;
            return;
        }
        let mut recent = self.secrets.iter().take(RECENT);
        let only_shortens = is_partial && recent.any(|last| last.value.starts_with(value));
        // A short start of a long secret is an ordinary word. A shortened PIN is still a secret.
        if value.chars().count() < MIN_CHARS || only_shortens && !is_digits(value) {
            return;
        }
        let is_start = |last: &Secret| last.is_partial && value.starts_with(&last.value);
        if let Some(start) = self.secrets.iter().take(RECENT).position(is_start) {
            self.secrets.remove(start);
        }
        self.generation += 1;
        if self.secrets.len() == MAX_SECRETS {
            self.secrets.pop_back();
            self.pieces = self.secrets.iter().flat_map(Secret::pieces).collect();
        }
        let secret = Secret::new(value, is_partial);
        self.pieces.extend(secret.pieces());
        self.secrets.push_front(secret);
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn places(text: &str, needle: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices(needle).map(|(at, found)| at..at + found.len())
}

fn is_word(text: &str, place: &Range<usize>) -> bool {
    let is_letter = |letter: char| letter.is_ascii_alphanumeric();
    !text[..place.start].ends_with(is_letter) && !text[place.end..].starts_with(is_letter)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clean;

    fn knowing(values: &[&str]) -> Known {
        let mut known = Known::default();
        values.iter().for_each(|value| known.add(value));
        known
    }

    #[test]
    fn a_known_secret_is_found_however_the_page_spells_it() {
        let known = knowing(&["Pä&ss w0rd-of-the-day", "493817", "7301"]);
        for (text, hidden) in [
            ("Hello Pä&ss w0rd-of-the-day!", "Hello *!"),
            ("PÄ&SS W0RD-OF-THE-DAY", "*"),
            ("/in/P%C3%A4%26ss%20w0rd-of-the-day/", "/in/*/"),
            ("Pä&amp;ss w0rd-of-the-day", "*"),
            ("It ends in w0rd-of-the-day", "It ends in *"),
            ("t.NDkzODE3.t 343933383137", "t.*.t *"),
            ("Code 493 817 is used", "Code * is used"),
            ("PIN 7301, order 173015", "PIN *, order 173015"),
        ] {
            assert_eq!(clean(text, &known), Some(hidden.replace('*', HIDDEN)), "{text}");
        }
        assert_eq!(clean("Word of the day", &known), None);
    }

    #[test]
    fn the_starts_of_a_typed_secret_are_not_secrets() {
        let mut known = Known::default();
        for typed in ["s", "sav", "save", "save-m", "save-me9", "save-me", "save", "sav"] {
            known.add_partial(typed);
        }
        assert!(known.is_in("save-me9") && !known.is_in("Save"));
    }

    #[test]
    fn a_start_is_hidden_only_when_asked_for() {
        let known = knowing(&["plüm-crumble"]);
        assert_eq!(known.hide("Go plüm-c!"), None);
        assert_eq!(known.hide_with_starts("Go plüm-c! plü"), Some(format!("Go {HIDDEN}! plü")));
    }

    #[test]
    fn a_stand_in_is_no_secret() {
        assert!(!knowing(&["hidden", "deskside"]).is_in(HIDDEN));
    }

    #[test]
    fn only_the_newest_are_kept() {
        let mut known = knowing(&["the-first-of-them-all"]);
        (0..MAX_SECRETS).for_each(|n| known.add(&format!("secret-{n}-x")));
        assert!(!known.is_in("the-first-of-them-all") && known.is_in("secret-0-x"));
    }
}
