//! Captures a screen's X display, on a thread of its own, while one runs and somebody watches.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use deskside_pixels::Size;
use tokio::sync::oneshot;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::Screen;
use crate::desktop::{Display, capture};
use crate::metrics::Counted;

const RETRY: Duration = Duration::from_secs(1);

impl Screen {
    pub async fn display_size(&self) -> Option<Size> {
        let display = self.display.borrow().clone()?;
        Some(capture::still(&display).await.ok()?.size())
    }

    pub async fn capture_displays(self: &Arc<Self>) -> Infallible {
        let mut displays = self.display.subscribe();
        loop {
            let display = displays.borrow_and_update().clone();
            let capture = async {
                match display {
                    Some(display) => self.keep_capturing(display).await,
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                _ = displays.changed() => {}
                never = capture => match never {},
            }
            self.display_answered.send_replace(None);
            self.changed_at.send_replace(None);
        }
    }

    async fn keep_capturing(self: &Arc<Self>, display: Arc<Display>) -> Infallible {
        let (mut wanted, mut last_failure) = (self.wanted.subscribe(), None);
        loop {
            let _ = wanted.wait_for(Option::is_some).await;
            let failure = self.capture(display.clone()).await.err();
            self.changed_at.send_replace(None);
            if let Some(why) = &failure {
                // A display that has crashed is withdrawn meanwhile, and reported as that.
                sleep(RETRY).await;
                if failure != last_failure {
                    tracing::warn!("cannot capture the display: {why}");
                }
            }
            last_failure = failure;
        }
    }

    /// Returns when no picture is wanted any more.
    async fn capture(self: &Arc<Self>, display: Arc<Display>) -> Result<(), String> {
        let (screen, stop, (done, ended)) =
            (self.clone(), CancellationToken::new(), oneshot::channel());
        let (_stop, _counted) = (stop.clone().drop_guard(), Counted::new(&self.metrics.captures));
        let span = tracing::Span::current();
        let run = move || {
            let answered = |has_changed| {
                screen.display_answered.send_replace(Some(Instant::now()));
                if has_changed {
                    screen.changed_at.send_replace(Some(Instant::now()));
                }
            };
            let watch = || capture::watch(display, screen.wanted.subscribe(), &stop, answered);
            let _ = done.send(span.in_scope(watch).map_err(|fault| fault.to_string()));
        };
        let thread = std::thread::Builder::new().name("capture".into()).spawn(run);
        thread.map_err(|error| error.to_string())?;
        ended.await.unwrap_or_else(|_| Err("its thread panicked".into()))
    }
}
