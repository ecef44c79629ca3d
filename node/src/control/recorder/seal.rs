//! Cleans steps with every secret known by the end, and cuts them to size. Text is cut only after it
//! is cleaned, since half a secret is not recognised.

use std::time::Duration;

use deskside_protocol::steps::{
    MAX_ADDRESS_CHARS, MAX_CAPTURE_BYTES, MAX_VALUE_CHARS, Redaction, Step, StepKind, Target,
};
use deskside_redact::{Known, address, clean};

use super::log::Entry;
use super::note::{Control, Locator};

/// What a capture's other fields may take.
const ENVELOPE_BYTES: usize = 1024;

/// The steps, and the thumbnails of those that have one.
pub fn seal(entries: Vec<Entry>, known: &Known) -> (Vec<Step>, Vec<Vec<u8>>) {
    let (mut steps, mut thumbnails, mut tabs) = (Vec::new(), Vec::new(), Vec::new());
    let (mut room, mut is_doubtful) = (MAX_CAPTURE_BYTES - ENVELOPE_BYTES, false);
    for Entry { kind, at, place, control, mut value, mut redacted, thumbnail } in entries {
        let mut cleaner = Cleaner { known, scrubbed: false };
        match (kind, &value) {
            (StepKind::Type | StepKind::Select | StepKind::Upload, Some(text))
                if clean(text, known).is_some() || known.has_start(text) =>
            {
                // It was on the screen, and was not masked.
                is_doubtful |= !known.is_in(text);
                (value, redacted) = (None, Some(Redaction::Scanner));
            }
            // A page with no title is called by its address.
            (StepKind::Navigate | StepKind::Wait, Some(title)) if is_address(title, &place.url) => {
                value = None;
            }
            (StepKind::Navigate | StepKind::Wait, Some(title)) => {
                let hidden = known.hide_with_starts(title);
                cleaner.scrubbed |= hidden.is_some();
                value = Some(cleaner.text(hidden.as_deref().unwrap_or(title)));
            }
            _ => {}
        }
        let tab = tabs.iter().position(|tab| *tab == place.tab).unwrap_or_else(|| {
            tabs.push(place.tab);
            tabs.len() - 1
        });
        let (url, target) = (cleaner.address(&place.url), control.map(|it| cleaner.target(it)));
        let thumbnail = thumbnail.filter(|_| !is_doubtful && redacted.is_none());
        let step = Step {
            kind,
            at_ms: millis(at),
            url,
            tab: tab as u32,
            target,
            value: value.map(|value| cut(&value, MAX_VALUE_CHARS)),
            redacted,
            scrubbed: cleaner.scrubbed,
            thumbnail: thumbnail.is_some(),
        };
        let bytes = serde_json::to_vec(&step).expect("wire types serialise").len() + 1;
        let Some(left) = room.checked_sub(bytes) else { break };
        room = left;
        steps.push(step);
        thumbnails.extend(thumbnail);
    }
    (steps, thumbnails)
}

pub fn millis(duration: Duration) -> u32 {
    duration.as_millis().try_into().unwrap_or(u32::MAX)
}

fn cut(text: &str, chars: usize) -> String {
    text.chars().take(chars).collect()
}

fn is_address(title: &str, url: &str) -> bool {
    let page = title.split(['?', '#', '/']).next().unwrap_or(title);
    title.is_empty() || (url.contains(page) && title.contains(['/', ':', '.']))
}

struct Cleaner<'a> {
    known: &'a Known,
    scrubbed: bool,
}

impl Cleaner<'_> {
    fn text(&mut self, text: &str) -> String {
        let cleaned = clean(text, self.known);
        self.scrubbed |= cleaned.is_some();
        cleaned.unwrap_or_else(|| text.to_owned())
    }

    fn address(&mut self, url: &str) -> String {
        self.scrubbed |= clean(url, self.known).is_some();
        // A secret may hold the signs that an address is split at.
        let hidden = self.known.hide(url);
        let url = address(hidden.as_deref().unwrap_or(url));
        if url.is_empty() { "about:blank".into() } else { cut(&url, MAX_ADDRESS_CHARS) }
    }

    fn selector(&mut self, Locator { selector, path }: Locator) -> String {
        let is_secret = clean(&selector, self.known).is_some();
        self.scrubbed |= is_secret;
        cut(&if is_secret { self.text(&path) } else { selector }, MAX_ADDRESS_CHARS)
    }

    fn target(&mut self, control: Control) -> Target {
        Target {
            role: self.text(&control.role),
            name: cut(&self.text(&control.name), MAX_VALUE_CHARS),
            selector: self.selector(control.locator),
            frames: control.document.frames().into_iter().map(|it| self.selector(it)).collect(),
        }
    }
}
