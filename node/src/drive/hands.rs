//! The person's mouse and keyboard: makes the browser's commands, and knows what is held down.

use deskside_protocol::input::{Button, Input};
use serde_json::json;

use super::Command;
use super::keys::{Key, Systems};
use crate::screen::Viewport;

/// More than a person has fingers. Past it, the oldest key is lifted.
const MAX_HELD_KEYS: usize = 16;
/// Text up to this long is typed key by key, for forms that move on after each digit.
const MAX_TYPED_CHARS: usize = 128;
/// How far a press must travel to be a drag, in CSS pixels.
const DRAG_DISTANCE: f64 = 4.0;
/// The furthest that one wheel event scrolls, in CSS pixels.
const MAX_WHEEL: f64 = 100_000.0;

pub struct Hands {
    systems: Systems,
    keys: Vec<Key>,
    buttons: Vec<Button>,
    at: (f64, f64),
    /// Where a button last went down, in CSS pixels.
    pub pressed_at: (f64, f64),
}

impl Hands {
    pub fn new(mac_node: bool) -> Self {
        let (systems, at) = (Systems { mac_viewer: mac_node, mac_node }, (0.0, 0.0));
        Self { systems, keys: Vec::new(), buttons: Vec::new(), at, pressed_at: at }
    }

    pub fn is_dragging(&self) -> bool {
        let travel = (self.at.0 - self.pressed_at.0).hypot(self.at.1 - self.pressed_at.1);
        self.buttons.contains(&Button::Left) && travel >= DRAG_DISTANCE
    }

    /// Such input is never dropped, and makes commands only for what is held.
    pub fn would_lift(&self, input: &Input) -> bool {
        matches!(
            input,
            Input::LetGo | Input::Key { down: false, .. } | Input::Button { down: false, .. }
        )
    }

    pub fn apply(&mut self, input: &Input, viewport: Viewport) -> Vec<Command> {
        match *input {
            Input::Move { x, y, modifiers } => {
                self.at = viewport.point(x, y);
                vec![self.mouse("mouseMoved", self.buttons.first().copied(), 0, modifiers)]
            }
            Input::Wheel { x, y, dx, dy, modifiers } => {
                self.at = viewport.point(x, y);
                let turn = |by: f64| by.clamp(-MAX_WHEEL, MAX_WHEEL);
                let (method, mut params) = self.mouse("mouseWheel", None, 0, modifiers);
                (params["deltaX"], params["deltaY"]) = (turn(dx).into(), turn(dy).into());
                vec![(method, params)]
            }
            Input::Button { x, y, button, down, clicks, modifiers } => {
                self.at = viewport.point(x, y);
                let mut commands = Vec::from_iter(self.release(button, clicks.max(1), modifiers));
                if down {
                    self.buttons.push(button);
                    self.pressed_at = self.at;
                    commands.push(self.mouse(
                        "mousePressed",
                        Some(button),
                        clicks.max(1),
                        modifiers,
                    ));
                }
                commands
            }
            Input::Key {
                down,
                ref key,
                ref code,
                key_code,
                location,
                repeat,
                modifiers,
                ref text,
                mac,
            } => {
                self.systems.mac_viewer = mac;
                // A Mac reports no release of a key that goes up while Command is down.
                let ends_chord = mac && !down && key == "Meta";
                let key = Key { key: key.clone(), code: code.clone(), key_code, location };
                let key = key.on_node(self.systems);
                if down {
                    return self.press(key, modifiers, text.as_deref(), repeat);
                }
                let lifts = |held: &Key| held.is_same(&key) || (ends_chord && !held.is_modifier());
                self.lift_keys(lifts, self.systems.modifiers(modifiers))
            }
            Input::Text { ref text, secret } => self.text(text, secret),
            Input::LetGo => self.let_go(),
            _ => Vec::new(),
        }
    }

    fn press(&mut self, key: Key, modifiers: u8, text: Option<&str>, repeat: bool) -> Vec<Command> {
        let mut commands = Vec::new();
        self.keys.retain(|held| !held.is_same(&key));
        if self.keys.len() == MAX_HELD_KEYS {
            commands.push(self.keys.remove(0).up(0));
        }
        commands.push(key.down(modifiers, text, repeat, self.systems));
        self.keys.push(key);
        commands
    }

    fn lift_keys(&mut self, lifts: impl Fn(&Key) -> bool, modifiers: u8) -> Vec<Command> {
        let lifted: Vec<_> = self.keys.extract_if(.., |key| lifts(key)).collect();
        lifted.iter().rev().map(|key| key.up(modifiers)).collect()
    }

    fn release(&mut self, button: Button, clicks: u8, modifiers: u8) -> Option<Command> {
        self.buttons.remove(self.buttons.iter().position(|held| *held == button)?);
        Some(self.mouse("mouseReleased", Some(button), clicks, modifiers))
    }

    /// Neither drops what is being dragged nor clicks what is pressed: the person chose neither.
    fn let_go(&mut self) -> Vec<Command> {
        let mut commands = Vec::new();
        if self.is_dragging() {
            commands.push(("Input.cancelDragging", json!({})));
        }
        while let Some(&button) = self.buttons.last() {
            commands.extend(self.release(button, 0, 0));
        }
        commands.extend(self.lift_keys(|_| true, 0));
        commands
    }

    fn text(&self, text: &str, as_typing: bool) -> Vec<Command> {
        if !as_typing || text.chars().count() > MAX_TYPED_CHARS || text.contains(char::is_control) {
            return vec![("Input.insertText", json!({ "text": text }))];
        }
        let stroke = |key: Key| [key.down(0, Some(&key.key), false, self.systems), key.up(0)];
        text.chars().map(Key::typing).flat_map(stroke).collect()
    }

    fn mouse(&self, kind: &str, button: Option<Button>, clicks: u8, modifiers: u8) -> Command {
        let bit = |button: &Button| match button {
            Button::Left => 1,
            Button::Right => 2,
            Button::Middle => 4,
            Button::Back => 8,
            Button::Forward => 16,
        };
        let params = json!({
            "type": kind,
            "x": self.at.0,
            "y": self.at.1,
            "button": button.map_or(json!("none"), |button| json!(button)),
            "buttons": self.buttons.iter().map(bit).sum::<u8>(),
            "clickCount": clicks,
            "modifiers": self.systems.modifiers(modifiers),
            "force": if self.buttons.is_empty() { 0.0 } else { 0.5 },
        });
        ("Input.dispatchMouseEvent", params)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const VIEWPORT: Viewport = Viewport { width: 1000.0, height: 500.0 };

    fn key(name: &str, down: bool, mac: bool) -> Input {
        let (key, code) = (name.to_owned(), format!("{name}Left"));
        let (key_code, location, repeat, modifiers, text) = (0, 0, false, 0, None);
        Input::Key { down, key, code, key_code, location, repeat, modifiers, text, mac }
    }

    #[test]
    fn releasing_command_lifts_the_keys_that_a_mac_keeps_quiet_about() {
        let mut hands = Hands::new(false);
        for name in ["Shift", "Meta", "z"] {
            hands.apply(&key(name, true, true), VIEWPORT);
        }
        let lifted = hands.apply(&key("Meta", false, true), VIEWPORT);
        assert_eq!(Vec::from_iter(lifted.iter().map(|(_, up)| &up["key"])), ["z", "Control"]);
    }

    #[test]
    fn short_secret_text_is_typed_key_by_key_and_any_other_is_inserted() {
        let methods = |text: &str, secret| {
            let input = Input::Text { text: text.into(), secret };
            let commands = Hands::new(false).apply(&input, VIEWPORT);
            Vec::from_iter(commands.into_iter().map(|(method, _)| method))
        };
        assert_eq!(methods("4é", true), ["Input.dispatchKeyEvent"; 4]);
        let long = "x".repeat(MAX_TYPED_CHARS + 1);
        for (text, secret) in [("日本", false), ("a\nb", true), (long.as_str(), true)] {
            assert_eq!(methods(text, secret), ["Input.insertText"]);
        }
    }

    #[test]
    fn letting_go_of_a_drag_neither_drops_nor_clicks() {
        let (mut hands, button) = (Hands::new(false), Button::Left);
        let press = Input::Button { x: 0.1, y: 0.1, button, down: true, clicks: 1, modifiers: 0 };
        hands.apply(&press, VIEWPORT);
        hands.apply(&Input::Move { x: 0.5, y: 0.5, modifiers: 0 }, VIEWPORT);
        let commands = hands.apply(&Input::LetGo, VIEWPORT);
        assert_eq!(commands[0].0, "Input.cancelDragging");
        assert_eq!(commands[1].1["clickCount"], 0);
    }

    fn any_input() -> impl Strategy<Value = Input> {
        let buttons = prop::sample::select(&[Button::Left, Button::Right, Button::Back][..]);
        prop_oneof![
            8 => ("[a-z]|Meta|Control|Shift", prop::bool::weighted(0.8), any::<bool>())
                .prop_map(|(name, down, mac)| key(&name, down, mac)),
            2 => (buttons, any::<bool>(), 0.0..1.0).prop_map(|(button, down, x)| {
                Input::Button { x, y: 0.5, button, down, clicks: 1, modifiers: 0 }
            }),
            1 => (0.0..1.0).prop_map(|x| Input::Move { x, y: 0.5, modifiers: 0 }),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn only_what_is_down_goes_up_and_letting_go_leaves_nothing_down(
            inputs in prop::collection::vec(any_input(), 0..80), mac_node: bool,
        ) {
            let (mut hands, mut down) = (Hands::new(mac_node), HashSet::new());
            for input in inputs.iter().chain([&Input::LetGo]) {
                for (_, event) in hands.apply(input, VIEWPORT) {
                    let what = format!("{}{}", event["code"], event["button"]);
                    match event["type"].as_str() {
                        Some("keyDown" | "rawKeyDown") => drop(down.insert(what)),
                        Some("mousePressed") => prop_assert!(down.insert(what)),
                        Some("keyUp" | "mouseReleased") => prop_assert!(down.remove(&what)),
                        _ => {}
                    }
                }
                prop_assert!(hands.keys.len() <= MAX_HELD_KEYS);
            }
            prop_assert!(down.is_empty());
        }
    }
}
