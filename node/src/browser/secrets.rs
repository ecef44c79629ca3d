//! Keeps what people typed as secrets out of the titles, addresses and questions that a node sends.

use std::time::Duration;

use deskside_redact::Known;
use tokio::time::{Instant, sleep_until};

use super::Browser;

/// A page can echo each keystroke, and half a secret is not recognised. So its words wait until
/// typing has rested for this long.
const REST: Duration = Duration::from_millis(700);

impl Browser {
    /// Wakes those who watch the secrets only if `add` tells them something new.
    pub fn learn(&self, add: impl FnOnce(&mut Known)) {
        self.secrets.send_if_modified(|known| {
            let before = known.generation();
            add(known);
            known.generation() != before
        });
    }

    pub fn hide<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) {
        let known = self.secrets.borrow();
        for text in texts {
            if let Some(hidden) = known.hide(text) {
                *text = hidden;
            }
        }
    }

    /// For addresses, and for titles, which are addresses until a page sets one. These can hold a
    /// secret that nobody typed into a field.
    pub fn hide_in_addresses<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) {
        let known = self.secrets.borrow();
        for text in texts {
            let plain = deskside_redact::url(text);
            *text = deskside_redact::clean(&plain, &known).unwrap_or(plain);
        }
    }

    /// A title is read once a second, so it can still hold what was half a secret.
    pub fn hide_title(&self, title: &mut String) {
        if let Some(hidden) = self.secrets.borrow().hide_with_starts(title) {
            *title = hidden;
        }
    }

    pub fn note_typing(&self) {
        self.typing_until.send_replace(Some(Instant::now() + REST));
    }

    /// When the page's words may next be sent, if not now.
    pub fn held_until(&self) -> Option<Instant> {
        self.typing_until.borrow().filter(|until| *until > Instant::now())
    }

    pub async fn typing_rests(&self) {
        while let Some(until) = self.held_until() {
            sleep_until(until).await;
        }
    }
}
