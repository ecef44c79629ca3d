//! Recognises a code that is clicked on an on-screen keypad.

use deskside_protocol::steps::StepKind::*;

use super::log::{Entry, Place};
use super::note::Control;

/// So many keys in a row are a code.
const MIN_KEYS: usize = 4;
const DIGITS: &str = "zero one two three four five six seven eight nine";
/// What a key's name may have beside its digit: a telephone's letters, or a word for a key.
const BESIDE_A_DIGIT: &str = "abc def ghi jkl mno pqrs tuv wxyz button digit enter key keypad num
    number numberkey pin or ziffer taste zahl chiffre touche ou dígito número tecla cifra tasto cijfer";
/// Words in the names of keys that correct a code, or change the keys on show.
const EDITS: &str = "back backspace cancel caps clear correct del delete erase remove reset shift
    space undo korrektur löschen zurück corriger effacer supprimer apagar borrar cancella wissen";

#[derive(Clone, Copy, PartialEq)]
enum Key {
    /// A letter or a digit.
    Character(char),
    /// Part of a code among characters. Without them it is a button, such as `+` by a quantity.
    Sign,
    /// No part of a code, but the code goes on after it.
    Edit,
}

fn is_among(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|it| it == word)
}

fn key(control: &Control) -> Option<Key> {
    let name = control.name.to_lowercase();
    let letters: Vec<_> = name.chars().collect();
    match letters[..] {
        [only] if only.is_alphanumeric() => return Some(Key::Character(only)),
        [only] if only.is_ascii_punctuation() => return Some(Key::Sign),
        // An icon.
        [] | [_] => return Some(Key::Edit),
        _ => {}
    }
    let words: Vec<_> =
        name.split(|letter: char| !letter.is_alphabetic()).filter(|it| !it.is_empty()).collect();
    let spelt = |word: &str| DIGITS.split(' ').zip('0'..).find(|(it, _)| *it == word);
    let digit = (letters.iter().copied().find(|letter| letter.is_numeric()))
        .or(words.iter().find_map(|word| Some(spelt(word)?.1)));
    let is_number = letters.windows(2).any(|pair| pair.iter().all(|letter| letter.is_numeric()));
    let rest: Vec<_> = words.iter().copied().filter(|word| spelt(word).is_none()).collect();
    let is_plain = is_among(BESIDE_A_DIGIT, &rest.concat())
        || rest.iter().all(|word| is_among(BESIDE_A_DIGIT, word));
    match digit {
        Some(digit) if is_plain && !is_number => Some(Key::Character(digit)),
        _ => words.iter().any(|word| is_among(EDITS, word)).then_some(Key::Edit),
    }
}

/// Without a fragment that is no route, which a key made as `<a href="#">` adds.
fn address(place: &Place) -> (&str, &str) {
    let page = place.url.split_once('#').filter(|(_, rest)| !rest.starts_with(['/', '!']));
    (&place.tab, page.map_or(place.url.as_str(), |(page, _)| page))
}

/// If a click on `control` completes a code or adds to one, the first of the entries that it is in.
pub fn start_of_code(entries: &[Entry], control: &Control, place: &Place) -> Option<usize> {
    let mut keys = vec![key(control).filter(|key| *key != Key::Edit)?];
    let mut start = entries.len();
    for (at, entry) in entries.iter().enumerate().rev() {
        let is_here = address(&entry.place) == address(place);
        let found = match (entry.kind, &entry.control, entry.value.as_deref()) {
            // The step that stands for a code so far.
            (Type, None, None) if is_here || control.role != "link" => return Some(at),
            // Links to a list's pages are numbered too, but each has an address of its own.
            (Click, Some(control), None) if is_here || control.role != "link" => key(control),
            (Wait | Scroll, ..) | (Press, _, Some("Backspace" | "Delete")) if is_here => {
                Some(Key::Edit)
            }
            _ => None,
        };
        let Some(found) = found else { break };
        if found != Key::Edit {
            keys.push(found);
            start = at;
        }
    }
    let characters: Vec<_> = keys.iter().filter(|key| **key != Key::Sign).collect();
    // One letter again and again is a button, such as an `x` that closes.
    let is_code =
        |key: &&Key| *key != characters[0] || matches!(key, Key::Character(it) if it.is_numeric());
    (keys.len() >= MIN_KEYS && characters.len() > 1 && characters.iter().any(is_code))
        .then_some(start)
}
