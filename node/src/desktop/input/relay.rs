//! Passes a viewer's mouse and keyboard on to a display.
//!
//! A key goes by what it types, so the two layouts need not match. All but the modifiers go up at
//! once, since a release that the network delays would make the display repeat the key.

use deskside_protocol::input::{ALT, CONTROL, Input, META, SHIFT};

use super::chord::{self, Chord};
use super::{Fault, Gesture, Hands};
use crate::drive::keys::Systems;

/// What browsers report for one notch of a wheel, in CSS pixels.
const NOTCH: f64 = 100.0;

/// Dropping it lifts whatever the person still holds down.
pub struct Relay {
    hands: Hands,
    viewer: Viewer,
}

impl Relay {
    pub fn new(hands: Hands) -> Self {
        Self { hands, viewer: Viewer::default() }
    }

    /// Returns once the display has handled it.
    pub async fn apply(&mut self, input: &Input) -> Result<(), Fault> {
        let gestures = self.viewer.gestures(input);
        self.hands
            .run(move |worker, is_given_up| worker.perform(&gestures, false, is_given_up))
            .await
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        let _ = self.hands.queue(Box::new(|worker| _ = worker.let_go()));
    }
}

#[derive(Default)]
struct Viewer {
    is_mac: bool,
    held: u8,
    /// What the wheel has turned that makes no whole notch yet.
    turned: [f64; 2],
}

impl Viewer {
    fn gestures(&mut self, input: &Input) -> Vec<Gesture> {
        match *input {
            Input::Move { x, y, modifiers } => vec![self.keep(modifiers), Gesture::Aim { x, y }],
            Input::Button { x, y, button, down, modifiers, .. } => match down {
                true => vec![self.hold(modifiers), Gesture::Aim { x, y }, Gesture::Down(button)],
                false => vec![Gesture::Aim { x, y }, Gesture::Up(button), self.keep(modifiers)],
            },
            Input::Wheel { x, y, dx, dy, modifiers } => {
                let (dx, dy) = (notches(&mut self.turned[0], dx), notches(&mut self.turned[1], dy));
                vec![self.hold(modifiers), Gesture::Aim { x, y }, Gesture::Scroll { dx, dy }]
            }
            Input::Key { down, ref key, ref code, modifiers, ref text, mac, .. } => {
                self.is_mac = mac;
                match down {
                    true => Vec::from_iter(self.press(key, code, modifiers, text.as_deref())),
                    false => vec![self.keep(modifiers)],
                }
            }
            Input::Text { ref text, .. } => vec![Gesture::Text(text.clone())],
            Input::LetGo => {
                self.held = 0;
                vec![Gesture::LetGo]
            }
            // The toolbar and the prompts are the browser's own here, in its window.
            _ => Vec::new(),
        }
    }

    fn press(&mut self, key: &str, code: &str, held: u8, text: Option<&str>) -> Option<Gesture> {
        // These pick characters. Alt down and up with no key between would open a menu.
        if key == "AltGraph" || (key == "Alt" && self.is_mac) {
            return Some(self.keep(held & (SHIFT | META)));
        }
        if chord::modifier(key).is_some() {
            return Some(self.hold(held));
        }
        if let Some(text) = text.filter(|text| !["", " ", "\r"].contains(text)) {
            return Some(Gesture::Text(text.into()));
        }
        // A shortcut goes by the key's place where the layout is not Latin.
        let is_shortcut = held & (CONTROL | ALT | META) != 0;
        let key = match code.strip_prefix("Key") {
            Some(letter) if is_shortcut && !key.is_ascii() => letter,
            _ => key,
        };
        let key = if is_shortcut { key.to_ascii_lowercase() } else { key.to_owned() };
        let keysym = chord::of_key(&key)?;
        Some(Gesture::Chord(Chord { modifiers: self.on_node(held), keysym }))
    }

    fn hold(&mut self, modifiers: u8) -> Gesture {
        self.held = self.on_node(modifiers);
        Gesture::Hold(self.held)
    }

    /// Lifts the others, and presses none.
    fn keep(&mut self, modifiers: u8) -> Gesture {
        self.held &= self.on_node(modifiers);
        Gesture::Hold(self.held)
    }

    fn on_node(&self, modifiers: u8) -> u8 {
        Systems { mac_viewer: self.is_mac, mac_node: false }.modifiers(modifiers)
    }
}

fn notches(turned: &mut f64, by: f64) -> i32 {
    let whole = if *turned * by < 0.0 { by } else { *turned + by };
    *turned = whole % NOTCH;
    (whole / NOTCH) as i32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_goes_by_what_it_means_on_the_viewers_keyboard() {
        let chord = |text| Some(Gesture::Chord(Chord::parse(text).unwrap()));
        for (is_mac, key, code, held, text, gesture) in [
            (false, "z", "KeyY", 0, Some("z"), Some(Gesture::Text("z".into()))),
            (false, "ы", "KeyS", CONTROL, None, chord("Control+s")),
            (false, "S", "KeyS", CONTROL | SHIFT, None, chord("Control+Shift+s")),
            (true, "s", "KeyS", META, None, chord("Control+s")),
            (false, "Enter", "Enter", SHIFT, Some("\r"), chord("Shift+Enter")),
            (false, "Alt", "AltLeft", ALT, None, Some(Gesture::Hold(ALT))),
            (true, "Alt", "AltLeft", ALT, None, Some(Gesture::Hold(0))),
            (false, "AltGraph", "AltRight", CONTROL | ALT, None, Some(Gesture::Hold(0))),
            (false, "CapsLock", "CapsLock", 0, None, None),
        ] {
            let mut viewer = Viewer { is_mac, ..Viewer::default() };
            assert!(viewer.press(key, code, held, text) == gesture, "{key}");
        }
    }

    #[test]
    fn a_touchpads_small_steps_add_up_to_notches() {
        let mut turned = 0.0;
        let steps = [40.0, 40.0, 40.0, -90.0, -120.0].map(|by| notches(&mut turned, by));
        assert_eq!(steps, [0, 0, 1, 0, -2]);
    }
}
