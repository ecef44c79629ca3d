//! Records screens and terminals, and uploads each file as it grows.
//!
//! [`screen`] and [`terminal`] write a file's pieces to a [`spool`], where they stay until
//! [`upload`] hears that the server has stored them. A recording outlives the link.

mod cast;
mod film;
mod mp4;
mod screen;
mod spool;
mod terminal;
mod upload;
mod watermark;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use deskside_protocol::recording::{NotRecorded, RecordOrder};
use deskside_protocol::{Channel, RecordingId};
use futures_util::future::OptionFuture;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use self::spool::{End, Spool};
use crate::Config;
use crate::browser::Browser;
use crate::metrics::{Counted, Metrics};
use crate::picture::Library;
use crate::terminal::Terminals;

const MAX_RECORDINGS: usize = 128;
/// A recording ends if the server has not asked for it again this long after the link dropped.
const ORPHANED_FOR: Duration = Duration::from_secs(60);
/// How long a node that is stopping goes on uploading.
const CLOSE_WITHIN: Duration = Duration::from_secs(2);

/// What the server wants of a recording.
#[derive(Clone, Copy)]
enum Wish {
    Record,
    /// It has not been heard from since then.
    Unknown(Instant),
    End(End),
}

pub struct Recordings {
    config: Arc<Config>,
    library: Library,
    terminals: Terminals,
    metrics: Metrics,
    running: HashMap<RecordingId, watch::Sender<Wish>>,
    tasks: TaskTracker,
}

impl Recordings {
    pub fn new(
        config: Arc<Config>,
        library: Library,
        terminals: Terminals,
        metrics: Metrics,
    ) -> Self {
        let (running, tasks) = Default::default();
        Self { config, library, terminals, metrics, running, tasks }
    }

    /// Does not start one again that is running. `browser` is `None` if the node has no room for
    /// the agent.
    pub fn start(&mut self, order: RecordOrder, browser: Option<Browser>) {
        self.running.retain(|_, wish| !wish.is_closed());
        if let Some(wish) = self.running.get(&order.id) {
            return change(wish, Wish::Record);
        }
        // As many again may be telling the server that they are not recorded.
        if self.running.len() >= 2 * MAX_RECORDINGS {
            return tracing::warn!("ignored the server: it asks for too many recordings");
        }
        let browser = browser.filter(|_| self.running.len() < MAX_RECORDINGS);
        let (wish, wishes) = watch::channel(Wish::Record);
        self.running.insert(order.id, wish);
        let (config, metrics) = (self.config.clone(), self.metrics.clone());
        let (library, terminals) = (self.library.clone(), self.terminals.clone());
        let span = tracing::info_span!("recording", id = %order.id, agent = %order.agent);
        let recording = async move {
            let _counted = Counted::new(&metrics.recordings);
            let spool = Spool::new(order.max_bytes);
            let take = Take { order: &order, began: Instant::now(), spool: &spool, wishes };
            let recorded = async {
                spool.end(match (&browser, order.channel) {
                    (None, _) => End::INTERRUPTED,
                    (Some(it), Channel::Screen) => {
                        screen::record(&take, it, library, &metrics).await
                    }
                    (Some(it), Channel::Terminal) => {
                        terminal::record(&take, &terminals, &it.secrets).await
                    }
                });
                std::future::pending().await
            };
            tokio::select! {
                () = recorded => {}
                () = upload::upload(&config, order.id, &spool) => {}
            }
        };
        self.tasks.spawn(recording.instrument(span));
    }

    pub fn stop(&mut self, id: RecordingId) {
        if let Some(wish) = self.running.get(&id) {
            change(wish, Wish::End(End::ASKED));
        }
    }

    pub fn link_dropped(&mut self) {
        self.running.values().for_each(|wish| change(wish, Wish::Unknown(Instant::now())));
    }

    pub async fn close(self) {
        self.running.values().for_each(|wish| change(wish, Wish::End(End::INTERRUPTED)));
        self.tasks.close();
        let _ = timeout(CLOSE_WITHIN, self.tasks.wait()).await;
    }
}

fn change(wish: &watch::Sender<Wish>, to: Wish) {
    wish.send_modify(|wish| match (*wish, to) {
        (Wish::End(_), _) | (Wish::Unknown(_), Wish::Unknown(_)) => {}
        _ => *wish = to,
    });
}

/// One recording, as its source sees it.
struct Take<'a> {
    order: &'a RecordOrder,
    began: Instant,
    spool: &'a Spool,
    wishes: watch::Receiver<Wish>,
}

impl Take<'_> {
    fn length(&self) -> Duration {
        Duration::from_secs(self.order.max_seconds.into())
    }

    fn played(&self) -> Duration {
        self.began.elapsed().min(self.length())
    }

    /// Returns when the source should write its last piece.
    async fn over(&self) -> End {
        let mut wishes = self.wishes.clone();
        loop {
            let given_up = match *wishes.borrow_and_update() {
                Wish::Record => None,
                Wish::Unknown(since) => Some(sleep_until(since + ORPHANED_FOR)),
                Wish::End(end) => return end,
            };
            tokio::select! {
                Ok(()) = wishes.changed() => {}
                Some(()) = OptionFuture::from(given_up) => return End::INTERRUPTED,
                () = sleep_until(self.began + self.length()) => return End(Some(NotRecorded::TimeLimit)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use deskside_protocol::AgentId;
    use tokio::time::sleep;

    use super::*;

    type Told = (u64, fn() -> Wish);

    /// How a recording of ten minutes ends, and when, if the server's wishes come at these seconds.
    async fn ending(told: &[Told]) -> (Option<NotRecorded>, u64) {
        let order = RecordOrder {
            id: RecordingId::generate(),
            agent: AgentId::generate(),
            channel: Channel::Screen,
            watermark: String::new(),
            max_bytes: 1,
            max_seconds: 600,
        };
        let ((wish, wishes), began) = (watch::channel(Wish::Record), Instant::now());
        let take = Take { order: &order, began, spool: &Spool::new(1), wishes };
        let server = async {
            for (at, to) in told {
                sleep(Duration::from_secs(*at) - began.elapsed()).await;
                change(&wish, to());
            }
        };
        tokio::join!(server, async { (take.over().await.0, began.elapsed().as_secs()) }).1
    }

    #[tokio::test(start_paused = true)]
    async fn a_recording_outlives_a_dropped_link_but_not_the_server_or_its_time() {
        let dropped = || Wish::Unknown(Instant::now());
        let back = ending(&[(10, dropped), (69, || Wish::Record)]).await;
        assert_eq!(back, (Some(NotRecorded::TimeLimit), 600));
        let away = ending(&[(10, dropped), (40, dropped)]).await;
        assert_eq!(away, (Some(NotRecorded::Interrupted), 70));
        assert_eq!(ending(&[(5, || Wish::End(End::ASKED)), (5, || Wish::Record)]).await, (None, 5));
    }
}
