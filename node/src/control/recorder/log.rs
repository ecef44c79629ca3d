//! The steps of one capture, as they are made. They are not clean until they are sealed.

use std::time::Duration;

use deskside_protocol::steps::StepKind::{self, *};
use deskside_protocol::steps::{MAX_STEPS, MAX_THUMBNAILS, Progress, Redaction};
use tokio::time::Instant;

use super::keypad::start_of_code;
use super::note::{Act, Control, Typed};
use super::typing::Verdict;

#[derive(Clone, Default, PartialEq)]
pub struct Place {
    pub tab: String,
    pub url: String,
}

impl Place {
    /// A query changes as a search is typed, and its values are not kept anyway.
    fn is_same_page(&self, other: &Self) -> bool {
        self.tab == other.tab && self.url.split('?').next() == other.url.split('?').next()
    }
}

pub struct Entry {
    pub kind: StepKind,
    pub at: Duration,
    pub place: Place,
    pub control: Option<Control>,
    pub value: Option<String>,
    pub redacted: Option<Redaction>,
    pub thumbnail: Option<Vec<u8>>,
}

/// What the last step may still take in.
#[derive(Clone, Copy, PartialEq)]
enum Tail {
    /// Nothing: steps were left out after it, or there is none.
    Gap,
    Open,
    /// It goes to wherever the browser next arrives.
    Going,
}

pub struct Log {
    pub entries: Vec<Entry>,
    tail: Tail,
    /// When it began, moved on by each pause.
    began: Instant,
    paused_at: Option<Instant>,
    /// Counts changes to the steps, so that a thumbnail goes only to the step that it shows.
    pub revision: u64,
    /// The page shows a secret that masking may miss.
    is_exposed: bool,
}

impl Log {
    pub fn new(now: Instant) -> Self {
        let (entries, tail) = (Vec::new(), Tail::Gap);
        Self { entries, tail, began: now, paused_at: None, revision: 0, is_exposed: false }
    }

    pub fn elapsed(&self, now: Instant) -> Duration {
        self.paused_at.unwrap_or(now) - self.began
    }

    /// When it will have run for `duration`, unless it is paused.
    pub fn reaches(&self, duration: Duration) -> Option<Instant> {
        self.paused_at.is_none().then_some(self.began + duration)
    }

    pub fn is_paused(&self) -> bool {
        self.paused_at.is_some()
    }

    pub fn is_full(&self) -> bool {
        self.entries.len() == MAX_STEPS
    }

    pub fn pause(&mut self, now: Instant) {
        self.paused_at.get_or_insert(now);
        self.tail = Tail::Gap;
        self.revision += 1;
    }

    pub fn resume(&mut self, now: Instant) {
        self.began += self.paused_at.take().map_or(Duration::ZERO, |since| now - since);
    }

    pub fn progress(&self) -> Progress {
        let secrets = self.entries.iter().filter(|entry| entry.redacted.is_some()).count();
        Progress { steps: self.entries.len() as u32, secrets: secrets as u32 }
    }

    /// Says where the steps go on from, so that they can be replayed from nothing.
    pub fn set_out(&mut self, place: &Place, title: Option<String>, now: Instant) {
        if !self.entries.last().is_some_and(|last| last.place.is_same_page(place)) {
            self.push(Navigate, place, None, title, now);
            // A browser that is still starting has no page yet.
            self.tail = if place.url.is_empty() { Tail::Going } else { Tail::Open };
        }
    }

    pub fn act(&mut self, act: Act, verdict: Verdict, place: &Place, now: Instant) {
        if self.is_paused() || matches!(act, Act::Tab) {
            return;
        }
        if self.tail == Tail::Gap && !matches!(act, Act::Go(_)) {
            self.set_out(place, None, now);
        }
        self.revision += 1;
        match act {
            Act::Go(url) => {
                let is_known = url.is_some();
                let place = Place { url: url.unwrap_or(place.url.clone()), ..place.clone() };
                if self.push(Navigate, &place, None, None, now).is_some() && !is_known {
                    self.tail = Tail::Going;
                }
            }
            Act::Click(control, value) => self.click(control, value, place, now),
            Act::Type(typed) => self.typed(typed, verdict, place, now),
            Act::Press(control, key) => drop(self.push(Press, place, control, Some(key), now)),
            Act::Scroll(control, way) => {
                self.take_last(|last| {
                    last.kind == Scroll && last.value.as_ref() == Some(&way) && last.is_on(&control)
                });
                self.push(Scroll, place, control, Some(way), now);
            }
            Act::Select(control, label) => {
                let redacted = control.is_credential().then_some(Redaction::Credential);
                let control = Some(control);
                self.take_last(|last| last.kind == Select && last.is_on(&control));
                if let Some(entry) = self.push(Select, place, control, Some(label), now) {
                    entry.redact(redacted);
                }
            }
            Act::Upload(names) => {
                // What opened the chooser is part of this step.
                let opener = self.take_last(|last| matches!(last.kind, Click | Press));
                self.push(Upload, place, opener.and_then(|it| it.control), Some(names), now);
            }
            Act::Attach(mut control) => {
                if let Some(last) = self.last().filter(|last| last.kind == Upload) {
                    if let Some(opener) = last.control.take().filter(|_| control.name.is_empty()) {
                        control.name = opener.name;
                    }
                    last.control = Some(control);
                }
            }
            Act::Tab => {}
        }
    }

    fn click(&mut self, control: Control, value: Option<String>, place: &Place, now: Instant) {
        if value.is_none()
            && let Some(start) = start_of_code(&self.entries, &control, place)
        {
            // A later key's address may name the key before it.
            let (at, place) = (self.entries[start].at, self.entries[start].place.clone());
            self.entries.truncate(start);
            if let Some(entry) = self.push(Type, &place, None, None, now) {
                entry.at = at;
                entry.redact(Some(Redaction::Credential));
            }
            self.is_exposed = true;
            return;
        }
        self.push(Click, place, Some(control), value, now);
    }

    fn typed(&mut self, typed: Typed, verdict: Verdict, place: &Place, now: Instant) {
        self.is_exposed |= verdict.is_scattered;
        let is_shortcut = typed.value.is_none() && verdict.redacted.is_none();
        if is_shortcut {
            self.push(Press, place, Some(typed.control), Some(typed.data), now);
            return;
        }
        let (is_field, mut control) = (typed.value.is_some(), Some(typed.control));
        // That click only put the caret there.
        let click = self.take_last(|last| last.kind == Click && last.is_on(&control));
        let earlier = self.take_last(|last| match last.kind {
            Type => verdict.joins || last.is_on(&control),
            kind => kind == Press && verdict.joins && !is_field,
        });
        let at = earlier.as_ref().or(click.as_ref()).map(|first| first.at);
        if let Some(earlier) = earlier {
            control = earlier.control;
        }
        if let Some(entry) = self.push(Type, place, control, typed.value, now) {
            entry.at = at.unwrap_or(entry.at);
            entry.redact(verdict.redacted);
        }
    }

    pub fn arrive(&mut self, place: &Place, is_new_document: bool, now: Instant) {
        // What seemed a redirect has led to the address that was asked for after all.
        if let [.., asked, _] = &self.entries[..]
            && asked.kind == Navigate
            && asked.place.is_same_page(place)
        {
            self.take_last(|last| last.kind == Wait);
        }
        let tail = self.tail;
        let Some(last) = self.last() else { return };
        let has_moved = !last.place.is_same_page(place);
        match last.kind {
            Navigate if tail == Tail::Going => {
                (last.place, self.tail) = (place.clone(), Tail::Open)
            }
            Wait => last.place = place.clone(),
            Navigate if !has_moved => {}
            // Some pages rewrite their address as they scroll, or at each key.
            Type | Scroll if !is_new_document && last.place.tab == place.tab => return,
            _ if has_moved || is_new_document => drop(self.push(Wait, place, None, None, now)),
            _ => return,
        }
        self.is_exposed &= !is_new_document;
        self.revision += 1;
    }

    pub fn title(&mut self, place: &Place, title: &str) {
        let is_there = |last: &&mut Entry| last.place.is_same_page(place);
        if let Some(last) =
            self.last().filter(is_there).filter(|it| matches!(it.kind, Navigate | Wait))
        {
            last.value = Some(title.to_owned());
        }
    }

    pub fn wants_thumbnail(&self) -> bool {
        let Some((last, earlier)) = self.entries.split_last() else { return false };
        let kept = earlier.iter().filter(|entry| entry.thumbnail.is_some()).count();
        self.tail != Tail::Gap
            && !self.is_exposed
            && last.redacted.is_none()
            && kept < MAX_THUMBNAILS
    }

    pub fn set_thumbnail(&mut self, revision: u64, jpeg: Vec<u8>) {
        if revision == self.revision
            && self.wants_thumbnail()
            && let Some(last) = self.last()
        {
            last.thumbnail = Some(jpeg);
        }
    }

    /// For when a new secret is known, which any of them may show.
    pub fn drop_thumbnails(&mut self) {
        self.entries.iter_mut().for_each(|entry| entry.thumbnail = None);
        self.revision += 1;
    }

    fn last(&mut self) -> Option<&mut Entry> {
        self.entries.last_mut().filter(|_| self.tail != Tail::Gap)
    }

    fn take_last(&mut self, which: impl Fn(&Entry) -> bool) -> Option<Entry> {
        self.entries.pop_if(|last| self.tail != Tail::Gap && which(last))
    }

    fn push(
        &mut self,
        kind: StepKind,
        place: &Place,
        control: Option<Control>,
        value: Option<String>,
        now: Instant,
    ) -> Option<&mut Entry> {
        if self.is_full() {
            self.tail = Tail::Gap;
            return None;
        }
        let (at, place) = (self.elapsed(now), place.clone());
        self.entries.push(Entry {
            kind,
            at,
            place,
            control,
            value,
            redacted: None,
            thumbnail: None,
        });
        self.tail = Tail::Open;
        self.entries.last_mut()
    }
}

impl Entry {
    fn is_on(&self, control: &Option<Control>) -> bool {
        match (&self.control, control) {
            (Some(own), Some(other)) => own.is(other),
            (own, other) => own.is_none() && other.is_none(),
        }
    }

    fn redact(&mut self, why: Option<Redaction>) {
        self.redacted = why;
        self.value.take_if(|_| why.is_some());
    }
}
