//! Turns a key on the viewer's keyboard, whatever its layout and system, into one on the node's.

use deskside_protocol::input::{ALT, CONTROL, META, SHIFT};
use serde_json::json;

use super::Command;

/// The keys with names, besides F1 to F24, that mean something to a page.
const NAMED: &str = "Alt AltGraph CapsLock Control Fn Meta NumLock ScrollLock Shift Super \
    Enter Tab ArrowDown ArrowLeft ArrowRight ArrowUp End Home PageDown PageUp \
    Backspace Clear Copy Cut Delete Insert Paste Redo Undo \
    Cancel ContextMenu Escape Find Help Pause PrintScreen Select \
    Alphanumeric Compose Convert Dead Eisu HangulMode HanjaMode Hankaku Hiragana HiraganaKatakana \
    KanaMode KanjiMode Katakana ModeChange NonConvert Process Romaji Zenkaku ZenkakuHankaku \
    AudioVolumeDown AudioVolumeMute AudioVolumeUp MediaPlayPause MediaStop MediaTrackNext \
    MediaTrackPrevious";
const MAX_CODE_BYTES: usize = 32;
/// The browser's bound on one key's text, in UTF-16 units.
const MAX_KEYSTROKE_UNITS: usize = 3;

/// What a Mac's text system does with a key, which the browser leaves to it.
const MAC_EDITING: &[(u8, &str, &str)] = &[
    (META, "ArrowLeft", "moveToBeginningOfLine"),
    (META, "ArrowRight", "moveToEndOfLine"),
    (META, "ArrowUp", "moveToBeginningOfDocument"),
    (META, "ArrowDown", "moveToEndOfDocument"),
    (META, "Backspace", "deleteToBeginningOfLine"),
    (ALT, "ArrowLeft", "moveWordLeft"),
    (ALT, "ArrowRight", "moveWordRight"),
    (ALT, "Backspace", "deleteWordBackward"),
    (ALT, "Delete", "deleteWordForward"),
];

pub fn is_key(key: &str) -> bool {
    let is_function = key.strip_prefix('F').is_some_and(|n| matches!(n.parse(), Ok(1..=24u8)));
    let is_character = is_keystroke(key) && (key.len() == 1 || !key.is_ascii());
    is_character || is_function || NAMED.split(' ').any(|name| name == key)
}

/// An on-screen keyboard's code is empty.
pub fn is_code(code: &str) -> bool {
    code.len() <= MAX_CODE_BYTES && code.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

pub fn is_keystroke(text: &str) -> bool {
    text.encode_utf16().count() <= MAX_KEYSTROKE_UNITS
}

/// Which of the two ends have their shortcuts on Command.
#[derive(Clone, Copy)]
pub struct Systems {
    pub mac_viewer: bool,
    pub mac_node: bool,
}

impl Systems {
    /// The viewer's shortcut modifier and the node's, if they differ.
    fn swap(self) -> Option<(u8, u8)> {
        match (self.mac_viewer, self.mac_node) {
            (true, false) => Some((META, CONTROL)),
            (false, true) => Some((CONTROL, META)),
            _ => None,
        }
    }

    pub fn modifiers(self, held: u8) -> u8 {
        match self.swap() {
            Some((from, to)) if held & from != 0 => held & !from | to,
            _ => held,
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct Key {
    pub key: String,
    pub code: String,
    pub key_code: u16,
    pub location: u8,
}

impl Key {
    /// The key that types `letter`, as far as that can be said with no layout.
    pub fn typing(letter: char) -> Self {
        let upper = letter.to_ascii_uppercase();
        let code = match upper {
            'A'..='Z' => format!("Key{upper}"),
            '0'..='9' => format!("Digit{upper}"),
            ' ' => "Space".into(),
            _ => String::new(),
        };
        let key_code = if code.is_empty() { 0 } else { upper as u16 };
        Self { key: letter.into(), code, key_code, location: 0 }
    }

    pub fn is_modifier(&self) -> bool {
        matches!(&*self.key, "Alt" | "AltGraph" | "Control" | "Meta" | "Shift")
    }

    /// Shift may change a key's name between its press and its release, but not its place.
    pub fn is_same(&self, other: &Self) -> bool {
        self.code == other.code && (!self.code.is_empty() || self.key == other.key)
    }

    pub fn on_node(mut self, systems: Systems) -> Self {
        let rename = match (systems.swap(), &*self.key) {
            (Some((META, _)), "Meta") => Some(("Control", 17)),
            (Some((CONTROL, _)), "Control") => Some(("Meta", 91)),
            _ => None,
        };
        if let Some((name, key_code)) = rename {
            let side = if self.location == 2 { "Right" } else { "Left" };
            (self.key, self.code, self.key_code) = (name.into(), [name, side].concat(), key_code);
        }
        // Shortcuts go by key code, which some browsers leave out on a layout that is not Latin.
        if let (0, Some(&[letter])) =
            (self.key_code, self.code.strip_prefix("Key").map(str::as_bytes))
        {
            self.key_code = letter.into();
        }
        self
    }

    /// `held` is the viewer's modifiers, and `text` what it says that the press types.
    pub fn down(&self, held: u8, text: Option<&str>, repeat: bool, systems: Systems) -> Command {
        let chord = held & !SHIFT;
        // Windows reports AltGr as Control and Alt; on a Mac, Option does that job.
        let picks_character = chord == CONTROL | ALT || (chord == ALT && systems.mac_viewer);
        let printable = text.filter(|text| !text.is_empty() && !text.contains(char::is_control));
        let (text, modifiers) = match printable {
            Some(text) if chord == 0 || picks_character => (text, held & SHIFT),
            _ if self.key == "Enter" && chord == 0 => ("\r", held),
            _ => ("", systems.modifiers(held)),
        };
        let (method, mut params) = self.event("keyDown", modifiers);
        if text.is_empty() {
            params["type"] = "rawKeyDown".into();
            params["commands"] = json!(Vec::from_iter(self.editing_command(held, systems)));
        } else {
            (params["text"], params["unmodifiedText"]) = (text.into(), text.into());
        }
        params["autoRepeat"] = repeat.into();
        (method, params)
    }

    pub fn up(&self, modifiers: u8) -> Command {
        self.event("keyUp", modifiers)
    }

    fn event(&self, kind: &str, modifiers: u8) -> Command {
        let params = json!({
            "type": kind,
            "modifiers": modifiers,
            "key": self.key,
            "code": self.code,
            "windowsVirtualKeyCode": self.key_code,
            "location": if self.location == 3 { 0 } else { self.location },
            "isKeypad": self.location == 3,
        });
        ("Input.dispatchKeyEvent", params)
    }

    fn editing_command(&self, held: u8, systems: Systems) -> Option<String> {
        let is_shifted = held & SHIFT != 0;
        let is_it =
            |(chord, key, _): &&(u8, &str, &str)| held & !SHIFT == *chord && self.key == *key;
        if let Some((.., command)) = MAC_EDITING.iter().find(is_it).filter(|_| systems.mac_viewer) {
            let selects = is_shifted && command.starts_with("move");
            return Some([*command, if selects { "AndModifySelection" } else { "" }].concat());
        }
        // On a Mac these belong to the menu bar, which a headless browser lacks.
        if !systems.mac_node || systems.modifiers(held) & !SHIFT != META {
            return None;
        }
        let command = match (u8::try_from(self.key_code).ok()?, is_shifted) {
            (b'A', false) => "selectAll",
            (b'C', false) => "copy",
            (b'X', false) => "cut",
            (b'V', _) => "paste",
            (b'Z', false) => "undo",
            (b'Z', true) | (b'Y', false) => "redo",
            _ => return None,
        };
        Some(command.into())
    }
}

#[cfg(test)]
pub mod tests {
    use deskside_protocol::input::Input;
    use serde_json::Value;

    use super::*;

    pub fn press(key: &str, code: &str, modifiers: u8) -> Input {
        let (key, code) = (key.into(), code.into());
        let (down, key_code, location, repeat, text, mac) = (true, 0, 0, false, None, false);
        Input::Key { down, key, code, key_code, location, repeat, modifiers, text, mac }
    }

    fn down(key: &str, code: &str, held: u8, (mac_viewer, mac_node): (bool, bool)) -> Value {
        let systems = Systems { mac_viewer, mac_node };
        let text = Some(key).filter(|key| key.chars().count() == 1);
        let key = Key { key: key.into(), code: code.into(), key_code: 0, location: 0 };
        key.on_node(systems).down(held, text, false, systems).1
    }

    #[test]
    fn altgr_and_option_type_their_character_with_no_modifier() {
        for (held, systems) in [(CONTROL | ALT, (false, false)), (ALT, (true, false))] {
            let event = down("@", "KeyQ", held, systems);
            assert_eq!((&event["text"], &event["modifiers"]), (&json!("@"), &json!(0)));
        }
    }

    #[test]
    fn a_shortcut_types_nothing_and_works_on_any_layout() {
        let event = down("ф", "KeyA", CONTROL, (false, false));
        assert_eq!((&event["text"], &event["windowsVirtualKeyCode"]), (&Value::Null, &json!(65)));
    }

    #[test]
    fn the_viewers_shortcut_key_becomes_the_nodes() {
        assert_eq!(down("a", "KeyA", META, (true, false))["modifiers"], CONTROL);
        assert_eq!(down("Meta", "MetaLeft", META, (true, false))["code"], "ControlLeft");
        assert_eq!(down("a", "KeyA", META, (false, false))["modifiers"], META);
        let event = down("a", "KeyA", CONTROL, (false, true));
        assert_eq!(
            (&event["modifiers"], &event["commands"]),
            (&json!(META), &json!(["selectAll"]))
        );
        let event = down("ArrowLeft", "ArrowLeft", ALT | SHIFT, (true, false));
        assert_eq!(event["commands"], json!(["moveWordLeftAndModifySelection"]));
    }
}
