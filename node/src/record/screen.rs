//! Records a screen: a frame each second, which is the last one again unless there is a newer.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::mpsc as sync;
use std::time::Duration;

use deskside_pixels::{Picture, Size};
use deskside_protocol::agents::ScreenKind;
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, sleep_until, timeout_at};

use super::Take;
use super::film::Film;
use super::spool::End;
use crate::browser::Browser;
use crate::mask::{self, Fields, Unmasked};
use crate::metrics::Metrics;
use crate::picture::Library;

const FRAME: Duration = Duration::from_secs(1);
/// The first frame waits this long for a picture, so that a video does not begin blank.
const FIRST_PICTURE_WITHIN: Duration = Duration::from_secs(10);
/// A page does nothing else while it is surveyed, so pictures of a large one are further apart.
const NODES_A_SECOND: u32 = 4000;
const LONGEST_REST: Duration = Duration::from_secs(10);
/// For the same reason, a picture waits for a pause in the person's keys and clicks.
const PAUSE: Duration = Duration::from_millis(300);
const PAUSE_WITHIN: Duration = Duration::from_secs(2);

struct Job {
    page: Option<Picture>,
    until: Duration,
    done: oneshot::Sender<Option<Vec<u8>>>,
}

pub async fn record(
    take: &Take<'_>,
    browser: &Browser,
    library: Library,
    metrics: &Metrics,
) -> End {
    let (viewport, kind) = (*browser.screen.viewport.borrow(), *browser.screen.kind.borrow());
    let size = Size::new(viewport.width as usize, viewport.height as usize);
    #[cfg(target_os = "linux")]
    let size = browser.screen.display_size().await.unwrap_or(size);
    let ((jobs, queue), watermark) = (sync::sync_channel(1), take.order.watermark.clone());
    let watermark = match kind {
        ScreenKind::Desktop => format!("Secrets outside web pages are not masked · {watermark}"),
        ScreenKind::Machine => format!("Secrets are not masked · {watermark}"),
        ScreenKind::Browser | ScreenKind::OwnBrowser => watermark,
    };
    // An encoder stays on the thread that made it.
    let encoding = std::thread::Builder::new().name("record".into()).spawn(move || {
        let mut film = Film::new(library, size, &watermark);
        for Job { page, until, done } in queue {
            let _ = done.send(film.piece(page, until));
        }
    });
    if let Err(error) = encoding {
        tracing::warn!(%error, "cannot start a recording's encoder");
        return End::INTERRUPTED;
    }
    let newest = watch::Sender::new(None);
    tokio::select! {
        never = look(browser, kind, &newest, metrics) => match never {},
        end = write(take, &newest, jobs) => end,
    }
}

async fn write(
    take: &Take<'_>,
    newest: &watch::Sender<Option<Picture>>,
    jobs: sync::SyncSender<Job>,
) -> End {
    let (mut over, mut reached) = (pin!(take.over()), Duration::ZERO);
    loop {
        let end = tokio::select! {
            biased;
            end = &mut over => Some(end),
            () = frame_due(take.began, reached, newest) => None,
        };
        // A frame lasts longer when the last was late, and never less than a second.
        let until = Duration::from_secs(take.played().as_secs()).max(reached + FRAME);
        if until <= take.length() {
            let (done, piece) = oneshot::channel();
            let _ = jobs.try_send(Job { page: newest.send_replace(None), until, done });
            let Ok(Some(piece)) = piece.await else {
                tracing::warn!("cannot encode a recording's frame");
                return End::INTERRUPTED;
            };
            if let Err(end) = take.spool.push(piece, until) {
                return end;
            }
        }
        match end {
            Some(end) => return end,
            None => reached = until,
        }
    }
}

async fn frame_due<T>(began: Instant, reached: Duration, newest: &watch::Sender<Option<T>>) {
    sleep_until(began + reached + FRAME).await;
    if reached.is_zero() {
        let mut newest = newest.subscribe();
        let _ = timeout_at(began + FIRST_PICTURE_WITHIN, newest.wait_for(Option::is_some)).await;
    }
}

/// Takes a masked picture whenever the page, or what is known to be secret, has changed.
async fn look(
    browser: &Browser,
    kind: ScreenKind,
    newest: &watch::Sender<Option<Picture>>,
    metrics: &Metrics,
) -> Infallible {
    let mut secrets = browser.secrets.subscribe();
    // What the newest picture is known to be as new as.
    let mut shown = None;
    loop {
        let began = Instant::now();
        let changed_at = *browser.screen.changed_at.borrow();
        // With no viewer receiving it, nothing tells of changes.
        let glance = match changed_at {
            None if !kind.is_display() => mask::glance(browser).await.ok(),
            _ => None,
        };
        let now = Some((changed_at, glance));
        let is_unknown = changed_at.is_none() && kind.is_display();
        if is_unknown || shown != now || secrets.has_changed().unwrap_or_default() {
            secrets.mark_unchanged();
            let picture = match kind {
                #[cfg(target_os = "linux")]
                ScreenKind::Desktop | ScreenKind::Machine => mask::desktop::picture(browser).await,
                _ => mask::picture(browser, Fields::Sensitive).await.map(|it| (it, false)),
            };
            let outcome = match picture {
                Ok(_) => "masked",
                Err(Unmasked::Moved) => "moved",
                Err(Unmasked::Unreadable) => "unreadable",
            };
            metrics.recorded_pictures.with_label_values(&[outcome]).inc();
            // Or a window that was covered in doubt would stay so until the screen changes.
            shown = now.filter(|_| matches!(picture, Ok((_, false))));
            if let Ok((picture, _)) = picture {
                newest.send_replace(Some(picture));
            }
        }
        let nodes = u32::try_from(browser.screen.masks.lock().await.nodes).unwrap_or(u32::MAX);
        // On a busy machine, at most half of the time goes on this.
        let apart = (FRAME * nodes / NODES_A_SECOND).max(began.elapsed() * 2);
        sleep_until(began + apart.clamp(FRAME, LONGEST_REST)).await;
        // Last, so that the first picture shows the page as the person found it.
        pause(kind, &browser.screen.touched_at).await;
    }
}

async fn pause(kind: ScreenKind, touched_at: &watch::Sender<Option<Instant>>) {
    // On a display, only a picture's survey can learn that what is being typed is secret.
    if kind.is_display() {
        return;
    }
    let latest = Instant::now() + PAUSE_WITHIN;
    let due = || touched_at.borrow().map(|at| latest.min(at + PAUSE));
    while let Some(at) = due().filter(|at| *at > Instant::now()) {
        sleep_until(at).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_the_first_frame_waits_for_a_picture_and_not_for_ever() {
        for (reached, picture_at, due_at) in [(0, 0, 1), (0, 3, 3), (0, 99, 10), (1, 99, 2)] {
            let (newest, began) = (watch::Sender::new(None), Instant::now());
            let looking = async {
                sleep_until(began + FRAME * picture_at).await;
                newest.send_replace(Some(()));
                std::future::pending().await
            };
            tokio::select! {
                () = looking => {}
                () = frame_due(began, FRAME * reached, &newest) => {}
            }
            assert_eq!(began.elapsed(), FRAME * due_at);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn only_a_tabs_picture_waits_for_a_pause_in_the_input_and_not_for_ever() {
        let tab = [(0, 0), (1, 300), (5, 1100), (50, 2000)].map(|it| (ScreenKind::Browser, it));
        for (kind, (keys, waited_ms)) in tab.into_iter().chain([(ScreenKind::Desktop, (50, 0))]) {
            let (touched_at, began) = (watch::Sender::default(), Instant::now());
            let typing = async {
                for _ in 0..keys {
                    touched_at.send_replace(Some(Instant::now()));
                    tokio::time::sleep(Duration::from_millis(200)).await;
                }
                std::future::pending().await
            };
            tokio::select! {
                biased;
                () = typing => {}
                () = pause(kind, &touched_at) => {}
            }
            assert_eq!(began.elapsed().as_millis(), waited_ms);
        }
    }
}
