//! One span of control: shares its steps between its demonstrations and itself.

use std::time::Duration;

use deskside_protocol::DemonstrationId;
use deskside_protocol::control::Grant;
use deskside_protocol::link::FromNode;
use deskside_protocol::steps::{Capture, MAX_DURATION, Progress, TeachOrder};
use deskside_redact::Known;
use tokio::time::Instant;

use super::log::{Log, Place};
use super::note::{Act, Note};
use super::seal::{millis, seal};
use super::typing::Typing;

/// An order can overtake the page's report of the last act, and the page that it leads to.
pub const GRACE: Duration = Duration::from_millis(600);

/// A capture, and its thumbnails.
pub type Sealed = (Capture, Vec<Vec<u8>>);

struct Lesson {
    id: DemonstrationId,
    log: Log,
    /// Input from before this is not its own.
    since: Instant,
    finished_at: Option<Instant>,
    closes_at: Option<Instant>,
}

pub struct Span {
    grant: Grant,
    own: Log,
    lesson: Option<Lesson>,
    typing: Typing,
    place: Place,
    title: Option<String>,
    /// The newest demonstration, how far it came, and whether it reached a limit.
    news: Option<(DemonstrationId, Progress, bool)>,
    /// Ready to be sent.
    pub sealed: Vec<Sealed>,
}

impl Span {
    pub fn new(grant: Grant, place: Place, now: Instant) -> Self {
        let (lesson, typing, title, news, sealed) = Default::default();
        Self { grant, own: Log::new(now), lesson, typing, place, title, news, sealed }
    }

    pub fn demonstrate(&mut self, id: DemonstrationId, known: &Known, now: Instant) {
        if self.news.is_some_and(|(newest, ..)| newest == id) {
            return;
        }
        self.close(known, now);
        self.own.pause(now);
        let mut log = Log::new(now);
        log.set_out(&self.place, self.title.clone(), now);
        self.news = Some((id, log.progress(), false));
        self.lesson = Some(Lesson { id, log, since: now, finished_at: None, closes_at: None });
    }

    pub fn order(&mut self, id: DemonstrationId, order: TeachOrder, now: Instant) {
        let Some(lesson) = self.lesson.as_mut().filter(|lesson| lesson.id == id) else { return };
        match order {
            TeachOrder::Discard => {
                self.lesson = None;
                self.own.resume(now);
            }
            _ if lesson.finished_at.is_some() => {}
            TeachOrder::Pause => lesson.log.pause(now),
            TeachOrder::Resume if lesson.log.is_paused() => {
                lesson.log.resume(now);
                lesson.since = now;
            }
            TeachOrder::Resume => {}
            TeachOrder::Finish => {
                (lesson.finished_at, lesson.closes_at) = (Some(now), Some(now + GRACE));
            }
        }
    }

    /// Secrets are learnt even while nothing is recorded.
    pub fn note(&mut self, note: Note, known: &mut Known, now: Instant) {
        match note {
            Note::Secret(value) => known.add_partial(&value),
            Note::Pasting(text) => self.typing.expect_paste(text),
            Note::Titled(title) => {
                let log = self.lesson.as_mut().map_or(&mut self.own, |lesson| &mut lesson.log);
                log.title(&self.place, self.title.insert(title));
            }
            Note::Arrived { tab, url, is_new_document } => {
                self.place = Place { tab, url };
                let log = self.lesson.as_mut().map_or(&mut self.own, |lesson| &mut lesson.log);
                log.arrive(&self.place, is_new_document, now);
            }
            Note::Act { at, tab, url, act } => {
                let place = Place { tab, url: url.unwrap_or_else(|| self.place.url.clone()) };
                self.act(act, at, &place, known, now);
            }
        }
        if let Some(lesson) = &mut self.lesson {
            let is_full = lesson.log.is_full();
            self.news = Some((lesson.id, lesson.log.progress(), is_full));
            if is_full {
                lesson.closes_at.get_or_insert(now + GRACE);
            }
        }
    }

    fn act(&mut self, act: Act, at: Instant, place: &Place, known: &mut Known, now: Instant) {
        let is_private = self.lesson.as_ref().is_some_and(|it| it.log.is_paused() || at < it.since);
        let verdict = self.typing.judge(&act, is_private, known);
        if self.lesson.as_ref().is_some_and(|it| it.finished_at.is_some_and(|end| at > end)) {
            self.close(known, now);
        }
        match &mut self.lesson {
            Some(_) if is_private => {}
            Some(lesson) => {
                // The last step that fits may be typing, which is let come to its end.
                if lesson.finished_at.is_none() && verdict.joins {
                    lesson.closes_at = None;
                }
                lesson.log.act(act, verdict, place, now);
            }
            None => self.own.act(act, verdict, place, now),
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        let lesson = self.lesson.as_ref()?;
        lesson.closes_at.into_iter().chain(lesson.log.reaches(MAX_DURATION)).min()
    }

    pub fn is_finished(&self) -> bool {
        self.lesson.as_ref().is_some_and(|lesson| lesson.finished_at.is_some())
    }

    pub fn on_time(&mut self, known: &Known, now: Instant) {
        if self.deadline().is_some_and(|at| at <= now) {
            let is_finished = self.is_finished();
            if let Some((.., is_full)) = &mut self.news {
                *is_full |= !is_finished;
            }
            self.close(known, now);
        }
    }

    pub fn news(&self) -> Option<FromNode> {
        self.news.map(|(demonstration, progress, full)| FromNode::Taught {
            demonstration,
            progress,
            full,
        })
    }

    /// Only a demonstration has thumbnails: taking one costs the page time.
    pub fn pictured(&mut self) -> Option<(DemonstrationId, &mut Log)> {
        self.lesson.as_mut().map(|lesson| (lesson.id, &mut lesson.log))
    }

    pub fn end(mut self, known: &Known, now: Instant) -> Vec<Sealed> {
        self.close(known, now);
        if !self.own.entries.is_empty() {
            self.sealed.push(capture(self.grant, None, self.own, known, now));
        }
        self.sealed
    }

    fn close(&mut self, known: &Known, now: Instant) {
        if let Some(Lesson { id, log, finished_at, .. }) = self.lesson.take() {
            self.sealed.push(capture(self.grant, Some(id), log, known, finished_at.unwrap_or(now)));
            self.own.resume(now);
        }
    }
}

fn capture(
    grant: Grant,
    demonstration: Option<DemonstrationId>,
    log: Log,
    known: &Known,
    end: Instant,
) -> Sealed {
    let duration_ms = millis(log.elapsed(end));
    let (steps, thumbnails) = seal(log.entries, known);
    (Capture { grant, demonstration, steps, duration_ms }, thumbnails)
}
