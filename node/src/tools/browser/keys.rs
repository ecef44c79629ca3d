//! Reads a key's name, such as `Control+a`.

use deskside_protocol::input::{ALT, CONTROL, META, SHIFT};
use serde_json::Value;

use crate::drive::keys::{Key, Systems};

const NAMED: &[(&str, u16)] = &[
    ("Backspace", 8),
    ("Tab", 9),
    ("Enter", 13),
    ("Escape", 27),
    ("PageUp", 33),
    ("PageDown", 34),
    ("End", 35),
    ("Home", 36),
    ("ArrowLeft", 37),
    ("ArrowUp", 38),
    ("ArrowRight", 39),
    ("ArrowDown", 40),
    ("Insert", 45),
    ("Delete", 46),
];
/// An agent's shortcuts are on Control, whatever the node is.
const SYSTEMS: Systems = Systems { mac_viewer: false, mac_node: cfg!(target_os = "macos") };

pub struct Chord {
    key: Key,
    held: u8,
}

impl Chord {
    pub fn read(mut text: &str) -> Option<Self> {
        let mut held = 0;
        while let Some((modifier, rest)) = text.split_once('+').filter(|_| text != "+") {
            held |= match &*modifier.to_ascii_lowercase() {
                "alt" => ALT,
                "control" | "ctrl" | "controlormeta" => CONTROL,
                "meta" | "cmd" => META,
                "shift" => SHIFT,
                _ => return None,
            };
            text = rest;
        }
        let named = |name: &str, key_code| Key {
            key: name.into(),
            code: name.into(),
            key_code,
            location: 0,
        };
        let key = match (text.parse::<char>(), text.strip_prefix('F').map(str::parse::<u16>)) {
            (Ok(letter), _) if !letter.is_control() => Key::typing(letter),
            (_, Some(Ok(number @ 1..=12))) => named(text, 111 + number),
            _ if text.eq_ignore_ascii_case("Space") => Key::typing(' '),
            _ => {
                let (name, code) =
                    NAMED.iter().find(|(name, _)| name.eq_ignore_ascii_case(text))?;
                named(name, *code)
            }
        };
        Some(Self { key, held })
    }

    pub fn name(&self) -> &str {
        &self.key.key
    }

    pub fn is_shortcut(&self) -> bool {
        self.held & !SHIFT != 0
    }

    pub fn is_character(&self) -> bool {
        self.name().chars().count() == 1
    }

    /// The clipboard would carry a credential out of its field, to a page that spells it otherwise.
    pub fn uses_clipboard(&self) -> bool {
        match &*self.name().to_ascii_lowercase() {
            "c" | "v" | "x" => self.held & (CONTROL | META) != 0,
            "insert" => self.held != 0,
            "delete" => self.held & SHIFT != 0,
            _ => false,
        }
    }

    /// Whether it takes the place of selected text.
    pub fn edits(&self) -> bool {
        matches!(self.name(), "Backspace" | "Delete" | "Enter" | "Insert" | "x" | "X" | "v" | "V")
            || (self.is_character() && !self.is_shortcut())
    }

    pub fn commands(&self) -> [(&'static str, Value); 2] {
        let text = self.is_character().then(|| self.name());
        [self.key.down(self.held, text, false, SYSTEMS), self.key.up(SYSTEMS.modifiers(self.held))]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_copy_cut_or_paste_is_known() {
        let uses = |text: &str| Chord::read(text).unwrap().uses_clipboard();
        let ways = "Control+c Meta+X Control+Shift+v Control+Insert Shift+Insert Shift+Delete";
        assert!(ways.split(' ').all(uses));
        assert!(!["c", "Shift+v", "Control+a", "Delete", "Insert"].into_iter().any(uses));
    }

    #[test]
    fn a_key_is_read_with_its_modifiers() {
        let read = |text| Chord::read(text).map(|it| (it.key.key, it.key.key_code, it.held));
        assert_eq!(read("Control+Shift+a"), Some(("a".into(), 65, CONTROL | SHIFT)));
        assert_eq!(read("Control++"), Some(("+".into(), 0, CONTROL)));
        assert_eq!(read("enter"), Some(("Enter".into(), 13, 0)));
        assert_eq!(read("F5"), Some(("F5".into(), 116, 0)));
        assert!(
            ["", "hello", "Hyper+a", "Control+", "F13", "\n"].iter().all(|it| read(it).is_none())
        );
    }
}
