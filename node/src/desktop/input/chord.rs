//! Keys by their names on the web, as X knows them.

use deskside_protocol::input::{ALT, CONTROL, META, SHIFT};
use x11rb::protocol::xproto::Keysym;

pub const ENTER: Keysym = 0xff0d;
pub const ESCAPE: Keysym = 0xff1b;
pub const CAPS_LOCK: Keysym = 0xffe5;
const TAB: Keysym = 0xff09;
const F1: Keysym = 0xffbe;

/// Each one's bit, its names, and its left and right keys.
pub const MODIFIERS: [(u8, &str, [Keysym; 2]); 4] = [
    (CONTROL, "Control Ctrl", [0xffe3, 0xffe4]),
    (ALT, "Alt Option", [0xffe9, 0xffea]),
    (META, "Meta Super Command Cmd Win", [0xffeb, 0xffec]),
    (SHIFT, "Shift", [0xffe1, 0xffe2]),
];

const NAMED: &[(&str, Keysym)] = &[
    ("Enter Return", ENTER),
    ("Escape Esc", ESCAPE),
    ("Tab", TAB),
    ("Space", 0x20),
    ("Backspace", 0xff08),
    ("Delete Del", 0xffff),
    ("Insert", 0xff63),
    ("Home", 0xff50),
    ("ArrowLeft Left", 0xff51),
    ("ArrowUp Up", 0xff52),
    ("ArrowRight Right", 0xff53),
    ("ArrowDown Down", 0xff54),
    ("PageUp", 0xff55),
    ("PageDown", 0xff56),
    ("End", 0xff57),
    ("ContextMenu Menu", 0xff67),
    ("PrintScreen", 0xff61),
    ("Pause", 0xff13),
    ("Undo", 0xff65),
    ("Redo", 0xff66),
    ("Find", 0xff68),
    ("Help", 0xff6a),
];

/// One key, pressed and released while these modifiers are down.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Chord {
    pub(super) modifiers: u8,
    pub(super) keysym: Keysym,
}

impl Chord {
    /// Takes `Enter`, `Control+s` or `Control++`, in any case.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (mut modifiers, mut key) = (0, text);
        while let Some((name, rest)) = key.split_once('+').filter(|(name, _)| !name.is_empty()) {
            modifiers |= modifier(name.trim()).ok_or(
                "Only Control, Alt, Shift and Meta can come before a `+`, as in Control+s.",
            )?;
            key = rest;
        }
        let key = if key == " " { key } else { key.trim() };
        // `Control+S` is how a menu writes it, and means no Shift.
        let key = if modifiers == 0 { key.to_owned() } else { key.to_ascii_lowercase() };
        let alone = || MODIFIERS.iter().find(|it| is_among(it.1, &key)).map(|it| it.2[0]);
        let keysym = of_key(&key).or_else(alone).ok_or(
            "There is no such key. Give one character, or a name such as Enter, Tab, Escape, \
             ArrowDown, PageUp or F5.",
        )?;
        Ok(Self { modifiers, keysym })
    }
}

pub fn modifier(name: &str) -> Option<u8> {
    MODIFIERS.iter().find(|(_, names, _)| is_among(names, name)).map(|(bit, ..)| *bit)
}

/// Of one character, or of a key's name.
pub fn of_key(key: &str) -> Option<Keysym> {
    if let Ok(letter) = key.parse() {
        return of_letter(letter);
    }
    if let Some(Ok(number @ 1..=24)) = key.strip_prefix(['F', 'f']).map(str::parse::<Keysym>) {
        return Some(F1 + number - 1);
    }
    NAMED.iter().find(|(names, _)| is_among(names, key)).map(|(_, keysym)| *keysym)
}

/// The keys that type `text`. Control characters have none, but for tabs and ends of lines.
pub fn of_text(text: &str) -> Vec<Keysym> {
    text.replace("\r\n", "\n").chars().filter_map(of_letter).collect()
}

fn of_letter(letter: char) -> Option<Keysym> {
    match letter {
        '\n' | '\r' => Some(ENTER),
        '\t' => Some(TAB),
        _ if letter.is_control() => None,
        ..='ÿ' => Some(letter.into()),
        _ => Some(0x0100_0000 | Keysym::from(letter)),
    }
}

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chords_are_read_as_people_write_them() {
        let read = |text| Chord::parse(text).ok().map(|it| (it.modifiers, it.keysym));
        for (text, chord) in [
            ("Control+s", Some((CONTROL, 0x73))),
            ("ctrl + S", Some((CONTROL, 0x73))),
            ("Control+Shift+Tab", Some((CONTROL | SHIFT, TAB))),
            ("Control++", Some((CONTROL, 0x2b))),
            ("+", Some((0, 0x2b))),
            ("S", Some((0, 0x53))),
            ("Alt+F4", Some((ALT, 0xffc1))),
            ("Meta", Some((0, 0xffeb))),
            ("語", Some((0, 0x0100_8a9e))),
            ("", None),
            ("Control+", None),
            ("s+Control", None),
            ("F25", None),
        ] {
            assert_eq!(read(text), chord, "{text}");
        }
        assert_eq!(of_text("é\r\n\u{1b}"), [0xe9, ENTER]);
    }
}
