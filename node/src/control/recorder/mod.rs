//! Records what a person does during a span of control, as steps with no secret in them.
//!
//! The drive sends [`note`]s and never waits. [`typing`] finds the secrets in them, and a [`log`]
//! merges them into steps. Those stay here until their demonstration or [`span`] is over, when they
//! are [`seal`]ed and go to the [`outlet`].

mod keypad;
mod log;
mod note;
mod outlet;
mod seal;
mod span;
#[cfg(test)]
mod tests;
mod typing;

use std::time::Duration;

use deskside_protocol::DemonstrationId;
use deskside_protocol::control::Grant;
use deskside_protocol::steps::{MAX_THUMBNAIL_BYTES, TeachOrder};
use futures_util::future::OptionFuture;
pub use note::{Act, Control, Document, Locator, Note, Typed};
pub use outlet::Outlet;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::{CancellationToken, DropGuard};

use self::log::Place;
use self::span::Span;
use crate::browser::Browser;

/// More than the fence lets through at once.
const QUEUE: usize = 4096;
/// How long a step is left alone before its thumbnail is taken.
const SETTLE: Duration = Duration::from_millis(300);
/// How long a finished demonstration waits for its last thumbnail, which shows the job done.
const LAST_SHOT: Duration = Duration::from_secs(5);
/// The wait after a full link.
const TELL_AGAIN: Duration = Duration::from_millis(100);

enum Message {
    Note(Box<Note>),
    Demonstrate(DemonstrationId),
    Teach(DemonstrationId, TeachOrder),
}

#[derive(Clone)]
pub struct Notes(mpsc::Sender<Message>);

impl Notes {
    pub fn send(&self, note: Note) {
        let sent = self.0.try_send(Message::Note(Box::new(note)));
        if let Err(mpsc::error::TrySendError::Full(_)) = sent {
            tracing::warn!("dropped a step: the recorder is behind");
        }
    }
}

/// Dropping it ends the span, and sends what it holds.
pub struct Recorder {
    pub notes: Notes,
    _ending: DropGuard,
}

impl Recorder {
    pub fn start(grant: Grant, browser: Browser, outlet: &Outlet) -> Self {
        let ((sender, messages), ended) = (mpsc::channel(QUEUE), CancellationToken::new());
        outlet.tasks.spawn(run(grant, browser, outlet.clone(), messages, ended.clone()));
        Self { notes: Notes(sender), _ending: ended.drop_guard() }
    }

    pub async fn demonstrate(&self, id: DemonstrationId) {
        let _ = self.notes.0.send(Message::Demonstrate(id)).await;
    }

    pub async fn teach(&self, id: DemonstrationId, order: TeachOrder) {
        let _ = self.notes.0.send(Message::Teach(id, order)).await;
    }
}

async fn run(
    grant: Grant,
    browser: Browser,
    outlet: Outlet,
    mut messages: mpsc::Receiver<Message>,
    ended: CancellationToken,
) {
    let strip = browser.screen.tabs.borrow().clone();
    let mut span = Span::new(grant, Place { tab: strip.current, url: strip.url }, Instant::now());
    let (mut link, mut secrets) = (outlet.link.subscribe(), browser.secrets.subscribe());
    let (mut told, mut tell_at) = (None, None);
    let (mut shots, mut wanted, mut shoot_at) = (JoinSet::new(), None, None);
    loop {
        let lingers = span.is_finished() && (shoot_at.is_some() || !shots.is_empty());
        let closes_at = span.deadline().map(|at| if lingers { at + LAST_SHOT } else { at });
        let due = [closes_at, tell_at, shoot_at.filter(|_| shots.is_empty())];
        tokio::select! {
            biased;
            Ok(()) = secrets.changed() => span.pictured().into_iter().for_each(|(_, log)| log.drop_thumbnails()),
            Some(message) = messages.recv() => obey(&mut span, message, &browser),
            () = ended.cancelled() => break,
            Ok(()) = link.changed() => told = None,
            Some(Ok((of, revision, jpeg))) = shots.join_next() => {
                if let (Some((_, log)), Some(jpeg)) = (span.pictured().filter(|(id, _)| *id == of), jpeg) {
                    log.set_thumbnail(revision, jpeg);
                }
            }
            Some(()) = OptionFuture::from(due.into_iter().flatten().min().map(sleep_until)) => {
                if closes_at.is_some_and(|at| at <= Instant::now()) {
                    span.on_time(&browser.secrets.borrow(), Instant::now());
                }
            }
        }
        let now = Instant::now();
        if let Some(news) = span.news().filter(|news| told.as_ref() != Some(news)) {
            told = outlet.tell(news.clone()).then_some(news);
        }
        tell_at = (told != span.news()).then_some(now + TELL_AGAIN);
        span.sealed.drain(..).for_each(|sealed| outlet.upload(sealed));

        let pictured = span.pictured().filter(|(_, log)| log.wants_thumbnail());
        let newest = pictured.map(|(id, log)| (id, log.revision));
        if std::mem::replace(&mut wanted, newest) != newest {
            shoot_at = newest.map(|_| now + SETTLE);
        }
        if let Some((id, revision)) = wanted
            && shots.is_empty()
            && shoot_at.take_if(|at| *at <= now).is_some()
        {
            let browser = browser.clone();
            shots.spawn(async move {
                let jpeg = crate::mask::thumbnail(&browser).await;
                (id, revision, jpeg.filter(|jpeg| jpeg.len() <= MAX_THUMBNAIL_BYTES))
            });
        }
    }
    let sealed = span.end(&browser.secrets.borrow(), Instant::now());
    sealed.into_iter().for_each(|sealed| outlet.upload(sealed));
}

fn obey(span: &mut Span, message: Message, browser: &Browser) {
    let now = Instant::now();
    match message {
        Message::Note(note) => browser.learn(|known| span.note(*note, known, now)),
        Message::Teach(id, order) => span.order(id, order, now),
        Message::Demonstrate(id) => {
            span.demonstrate(id, &browser.secrets.borrow(), now);
            if let Some(cdp) = browser.cdp() {
                let tab = browser.screen.tabs.borrow().current.clone();
                cdp.tell(None, "Target.activateTarget", json!({ "targetId": tab }));
            }
        }
    }
}
