//! Refuses input that no mouse or keyboard could have made.

use deskside_protocol::input::{ALT, Answer, CONTROL, Hint, Input, MAX_TEXT_BYTES, META, SHIFT};

use super::keys;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    Range,
    Key,
    Text,
    Address,
    /// It is not one of the answers that the prompt offers.
    Answer,
    /// There is no such tab, or no room for another.
    Tab,
    /// The page has a dialog open.
    Dialog,
    /// The page is not taking input as fast as it comes.
    Busy,
}

impl Refusal {
    pub fn label(self) -> &'static str {
        match self {
            Self::Range => "range",
            Self::Key => "key",
            Self::Text => "text",
            Self::Address => "address",
            Self::Answer => "answer",
            Self::Tab => "tab",
            Self::Dialog => "dialog",
            Self::Busy => "busy",
        }
    }

    pub fn hint(self) -> Option<Hint> {
        match self {
            Self::Text => Some(Hint::TextTooLong),
            Self::Address => Some(Hint::AddressRefused),
            _ => None,
        }
    }
}

pub fn check(input: &Input) -> Result<(), Refusal> {
    let require = |holds: bool, why| if holds { Ok(()) } else { Err(why) };
    let are_known = |modifiers: u8| modifiers & !(ALT | CONTROL | META | SHIFT) == 0;
    let place = |x: &f64, y: &f64, modifiers: &u8| {
        let is_inside = (0.0..=1.0).contains(x) && (0.0..=1.0).contains(y);
        require(is_inside && are_known(*modifiers), Refusal::Range)
    };
    let fits = |text: &str| require(text.len() <= MAX_TEXT_BYTES, Refusal::Text);
    match input {
        Input::Move { x, y, modifiers } | Input::Button { x, y, modifiers, .. } => {
            place(x, y, modifiers)
        }
        Input::Wheel { x, y, dx, dy, modifiers } => {
            require(dx.is_finite() && dy.is_finite(), Refusal::Range)?;
            place(x, y, modifiers)
        }
        Input::Key { key, code, key_code, location, modifiers, text, .. } => {
            let is_known = keys::is_key(key)
                && keys::is_code(code)
                && text.as_deref().is_none_or(keys::is_keystroke);
            let is_in_range = *key_code <= 255 && *location <= 3 && are_known(*modifiers);
            require(is_known && is_in_range, Refusal::Key)
        }
        Input::Text { text, .. } | Input::Navigate { url: text } => fits(text),
        Input::Answer { answer: Answer::Accept { text: Some(text) }, .. } => fits(text),
        Input::Answer { answer: Answer::SignIn { username, password }, .. } => {
            fits(username).and(fits(password))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::drive::keys::tests::press;

    #[test]
    fn what_no_device_makes_is_refused_with_its_reason() {
        let to = |x, y| Input::Move { x, y, modifiers: 0 };
        let wheel = |dy| Input::Wheel { x: 0.5, y: 0.5, dx: 0.0, dy, modifiers: 0 };
        let text = |bytes| Input::Text { text: "x".repeat(bytes), secret: false };
        for (input, verdict) in [
            (to(0.0, 1.0), Ok(())),
            (to(-0.01, 0.5), Err(Refusal::Range)),
            (to(0.5, f64::NAN), Err(Refusal::Range)),
            (wheel(-120.0), Ok(())),
            (wheel(f64::INFINITY), Err(Refusal::Range)),
            (text(MAX_TEXT_BYTES), Ok(())),
            (text(MAX_TEXT_BYTES + 1), Err(Refusal::Text)),
            (press("ж", "Semicolon", 0), Ok(())),
            (press("क्ष", "Digit7", SHIFT), Ok(())),
            (press("F12", "F12", 0), Ok(())),
            (press("F99", "F99", 0), Err(Refusal::Key)),
            (press("SelfDestruct", "KeyA", 0), Err(Refusal::Key)),
            (press("", "KeyA", 0), Err(Refusal::Key)),
            (press("a", "Key A", 0), Err(Refusal::Key)),
            (press("a", "KeyA", 16), Err(Refusal::Key)),
        ] {
            assert_eq!(check(&input), verdict, "{input:?}");
        }
    }
}
