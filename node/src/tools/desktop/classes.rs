//! Works out what an action on a desktop could do that is hard to undo, from the program's words.

use deskside_protocol::tools::Destructive::{self, Delete, Overwrite};

use super::bus::State;
use super::scene::Scene;
use super::tree::Item;
use crate::tools::browser::classes_of_text;

/// A button of this name does what its dialog asks.
const ASSENT: &[&str] = &["yes", "ok", "continue", "ja", "fortfahren"];
/// These are named after what they show, not what they do.
const PASSIVE: &[&str] = &["table cell", "page tab", "list item", "menu"];

pub fn of_click(scene: &Scene, item: &Item) -> Vec<Destructive> {
    if item.object.is_none() || item.is_field() || PASSIVE.contains(&&*item.role) {
        return Vec::new();
    }
    if !ASSENT.contains(&&*item.name.to_lowercase()) {
        return classes_of_text(&item.name);
    }
    let labels = scene.elements_of(item.window).filter(|it| it.role == "label");
    labels.flat_map(|label| classes_of_text(&label.name)).collect()
}

/// The modifiers and the key, each in one spelling.
fn parts(chord: &str) -> (String, String) {
    let chord = chord.to_lowercase().replace(' ', "").replace("option", "alt");
    let (held, key) = match chord.strip_suffix('+') {
        Some(held) => (held.trim_end_matches('+'), "+"),
        None => chord.rsplit_once('+').unwrap_or(("", &chord)),
    };
    let key = match key {
        "" | "space" => " ",
        "del" => "delete",
        key => key,
    };
    (held.into(), key.into())
}

/// Whether it types a character.
pub fn is_typed(chord: &str) -> bool {
    let (held, key) = parts(chord);
    key.chars().count() == 1 && matches!(&*held, "" | "shift")
}

/// `chord` is such as `Control+s`, and `focused` is what gets it.
pub fn of_key(scene: &Scene, focused: &Item, chord: &str, has_selection: bool) -> Vec<Destructive> {
    let (held, key) = parts(chord);
    let (held, key, is_typed) = (&*held, &*key, is_typed(chord));
    let is_enter = matches!(key, "enter" | "return");
    let others = || scene.elements_of(focused.window);
    let mut classes = Vec::new();
    if focused.is_field() || focused.object.is_none() {
        let edits =
            is_typed || is_enter || matches!(key, "backspace" | "delete" | "insert" | "x" | "v");
        classes.extend((edits && has_selection).then_some(Overwrite));
    } else if key == "delete" {
        classes.push(Delete);
    } else if is_enter || key == " " {
        classes = of_click(scene, focused);
    }
    if is_enter && !focused.states.has(State::MultiLine) && !focused.role.ends_with("button") {
        let default = others().filter(|it| it.states.has(State::Default));
        classes.extend(default.flat_map(|it| of_click(scene, it)));
    }
    // A letter may be the mnemonic of any button, or item of an open menu, that has it.
    let answers = |it: &&Item| match it.floats {
        true => is_typed || held == "alt",
        false => held == "alt" && it.role.ends_with("button"),
    };
    if key.chars().count() == 1 {
        let named = scene.items.iter().filter(|it| it.floats || it.window == focused.window);
        let named = named.filter(answers).filter(|it| it.name.to_lowercase().contains(key));
        classes.extend(named.flat_map(|it| of_click(scene, it)));
    }
    classes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_known_however_it_is_spelled() {
        assert_eq!(parts("Shift + Del"), ("shift".into(), "delete".into()));
        assert_eq!(parts("Option+D"), ("alt".into(), "d".into()));
        assert!(["a", " a ", " ", "Space", "+", "Shift++", "shift + 語"].into_iter().all(is_typed));
        assert!(!["Control+a", "Control++", "Enter"].into_iter().any(is_typed));
    }
}
