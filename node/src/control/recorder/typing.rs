//! Judges each keystroke: whether it is part of a secret, and of the same value as the last one.

use std::collections::VecDeque;

use deskside_protocol::input::MAX_TEXT_BYTES;
use deskside_protocol::steps::Redaction;
use deskside_redact::{Known, is_secret, scan};

use super::note::{Act, Control, Typed};

/// Fields that are remembered to have held a secret.
const MAX_TAINTED: usize = 256;
/// Fields in a row that may be parts of one value.
const MAX_PARTS: usize = 32;
/// The longest part of a code or a card number that is split over fields.
const MAX_PART_CHARS: usize = 6;

#[derive(Clone, Copy, Default)]
pub struct Verdict {
    /// It goes on with the last keystroke's value, though in another field.
    pub joins: bool,
    pub redacted: Option<Redaction>,
    /// The page may show it in a way that masking would not recognise.
    pub is_scattered: bool,
}

struct Part {
    control: Control,
    value: String,
    /// What was typed, which the page may not have left in the field.
    keys: String,
    is_box: bool,
    is_field: bool,
    is_credential: bool,
    /// It is one code with the part before.
    is_joined: bool,
}

#[derive(Default)]
pub struct Typing {
    /// The fields last typed in, oldest first.
    parts: VecDeque<Part>,
    /// The person has moved the focus since the last keystroke.
    has_moved: bool,
    tainted: VecDeque<(Control, Redaction)>,
    /// What is still to come of "Type text…".
    pasting: String,
}

impl Typing {
    pub fn expect_paste(&mut self, text: String) {
        self.pasting = text;
    }

    /// With `is_private`, what is typed is kept out of later steps in the same field.
    pub fn judge(&mut self, act: &Act, is_private: bool, known: &mut Known) -> Verdict {
        match act {
            Act::Type(typed) => return self.judge_key(typed, is_private, known),
            Act::Scroll(..) => {}
            Act::Click(..) | Act::Tab => self.has_moved = true,
            _ => self.parts.clear(),
        }
        Verdict::default()
    }

    fn judge_key(&mut self, typed: &Typed, is_private: bool, known: &mut Known) -> Verdict {
        let is_pasted = self.takes_paste(&typed.data) || typed.pasted.is_some();
        let earlier = self.parts.back().and_then(|last| self.taint_of(&last.control));
        let joins = self.follow(typed);
        let part = self.parts.back().expect("a keystroke leaves a part");
        let is_dotted = part.value.starts_with(['•', '●']) || part.value.starts_with("**");
        // One key outside a field is a shortcut. More are typing that cannot be judged.
        let is_blind = !part.is_field && part.keys.chars().count() > 1;
        let is_credential =
            typed.is_credential || typed.is_box || is_dotted || is_blind || part.is_joined;
        let tainted = self.taint_of(&typed.control).or(earlier.filter(|_| joins));
        let mut redacted = (is_credential.then_some(Redaction::Credential))
            .or(tainted)
            .or(is_pasted.then_some(Redaction::Pasted));

        if let Some(pasted) = &typed.pasted {
            known.add(pasted);
        }
        if part.is_joined {
            let first = self.parts.iter().rposition(|part| !part.is_joined).unwrap_or(0);
            known.add_partial(&joined(self.parts.range(first..)));
        } else if redacted == Some(Redaction::Credential) {
            known.add_partial(if is_dotted { &part.keys } else { &part.value });
            if !part.value.contains(&part.keys) {
                known.add_partial(&part.keys);
            }
        } else {
            let found = scan(&part.value);
            found.iter().for_each(|range| known.add_partial(&part.value[range.clone()]));
            if self.finds_split_card(known) || !found.is_empty() || known.is_in(&part.value) {
                redacted.get_or_insert(Redaction::Scanner);
            }
        }

        let is_scattered = part.is_joined || is_blind || is_dotted;
        // What only the scanner objects to may be deleted again.
        let lasting = redacted.filter(|why| *why != Redaction::Scanner && part.is_field);
        if let Some(why) = lasting.or(is_private.then_some(Redaction::Scanner)) {
            self.taint(&typed.control, why);
        }
        Verdict { joins, redacted, is_scattered }
    }

    /// Puts the keystroke in the last part or a new one. Says if it goes on from the last.
    fn follow(&mut self, typed: &Typed) -> bool {
        let has_moved = std::mem::take(&mut self.has_moved);
        let mut part = Part {
            control: typed.control.clone(),
            value: typed.value.clone().unwrap_or_default(),
            keys: String::new(),
            is_box: typed.is_box,
            is_field: typed.value.is_some(),
            is_credential: typed.is_credential,
            is_joined: false,
        };
        let mut joins = false;
        if let Some(last) = self.parts.pop_back() {
            let is_near = last.control.document.is(&part.control.document);
            let follows_on = is_near && !has_moved;
            let is_replaced = follows_on && !last.value.is_empty() && {
                part.value.strip_prefix(&last.value).is_some_and(|rest| !rest.is_empty())
            };
            let is_blind = !last.is_field && !part.is_field;
            if last.control.is(&part.control) || is_replaced || is_blind {
                (part.keys, part.is_joined, joins) = (last.keys, last.is_joined, true);
            } else {
                let length = last.value.chars().count();
                let are_credentials = last.is_credential && part.is_credential;
                joins = (is_near && last.is_box && part.is_box)
                    || (follows_on && (length == 1 || are_credentials && length <= MAX_PART_CHARS));
                part.is_joined = joins;
                self.parts.push_back(last);
            }
        }
        if typed.data.is_empty() {
            part.keys.pop();
        } else if part.keys.len() < MAX_TEXT_BYTES {
            part.keys.push_str(&typed.data);
        }
        if !part.is_field {
            part.value.clone_from(&part.keys);
        }
        if self.parts.len() == MAX_PARTS {
            self.parts.pop_front();
        }
        self.parts.push_back(part);
        joins
    }

    /// Learns a card number that is spread over the last few fields.
    fn finds_split_card(&self, known: &mut Known) -> bool {
        let is_group = |part: &&Part| {
            (3..=MAX_PART_CHARS).contains(&part.value.len())
                && part.value.bytes().all(|byte| byte.is_ascii_digit())
        };
        let (count, end) = (self.parts.iter().rev().take_while(is_group).count(), self.parts.len());
        let mut tails = (3..=count.min(5)).map(|count| self.parts.range(end - count..));
        let Some(card) = tails.find(|parts| is_secret(&joined(parts.clone()))) else {
            return false;
        };
        known.add(&joined(card.clone()));
        card.for_each(|part| known.add(&part.value));
        true
    }

    /// Short text comes key by key, and long text at once.
    fn takes_paste(&mut self, data: &str) -> bool {
        if let Some(rest) = self.pasting.strip_prefix(data).filter(|_| !data.is_empty()) {
            self.pasting = rest.to_owned();
            return true;
        }
        data.chars().count() > 1 && !std::mem::take(&mut self.pasting).is_empty()
    }

    fn taint_of(&self, control: &Control) -> Option<Redaction> {
        self.tainted.iter().find(|(field, _)| field.is(control)).map(|(_, why)| *why)
    }

    fn taint(&mut self, control: &Control, why: Redaction) {
        self.tainted.retain(|(field, _)| !field.is(control));
        self.tainted.truncate(MAX_TAINTED - 1);
        self.tainted.push_front((control.clone(), why));
    }
}

fn joined<'a>(parts: impl Iterator<Item = &'a Part>) -> String {
    parts.map(|part| &*part.value).collect()
}
