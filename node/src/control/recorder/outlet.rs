//! The recorders' ways to the server, which outlive any one link.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use deskside_protocol::link::FromNode;
use deskside_protocol::steps::{CAPTURE_PATH, STORED};
use futures_util::{SinkExt, StreamExt};
use tokio::sync::{Semaphore, mpsc, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::span::Sealed;
use crate::Config;
use crate::backoff::Backoff;
use crate::link::socket::{self, SocketError};

/// Captures that wait for the server, each of at most 14 MB.
const MAX_WAITING: usize = 16;
const KEEP_TRYING: Duration = Duration::from_secs(10 * 60);
/// For each message, so that a slow uplink still gets there.
const SEND_WITHIN: Duration = Duration::from_secs(60);
/// How long a node that is stopping goes on sending.
const LAST_CHANCE: Duration = Duration::from_secs(1);
const MAX_ANSWER_BYTES: usize = 4096;

#[derive(Clone)]
pub struct Outlet {
    config: Arc<Config>,
    pub link: watch::Sender<Option<mpsc::Sender<FromNode>>>,
    pub(super) tasks: TaskTracker,
    room: Arc<Semaphore>,
    stopping: CancellationToken,
}

impl Outlet {
    pub fn new(config: Arc<Config>) -> Self {
        let (link, tasks, stopping) = Default::default();
        Self { config, link, tasks, room: Arc::new(Semaphore::new(MAX_WAITING)), stopping }
    }

    pub async fn close(&self) {
        self.stopping.cancel();
        self.tasks.close();
        let _ = timeout(LAST_CHANCE, self.tasks.wait()).await;
    }

    /// Returns false if the link is there but has no room.
    pub(super) fn tell(&self, news: FromNode) -> bool {
        self.link
            .borrow()
            .as_ref()
            .is_none_or(|link| link.try_send(news).is_ok() || link.is_closed())
    }

    pub(super) fn upload(&self, (capture, thumbnails): Sealed) {
        let agent = capture.grant.agent;
        let Ok(permit) = self.room.clone().try_acquire_owned() else {
            return tracing::warn!(%agent, "lost a take-over's steps: too many wait for the server");
        };
        let text = Message::text(serde_json::to_string(&capture).expect("wire types serialise"));
        let pictures = thumbnails.into_iter().map(|jpeg| Message::Binary(Bytes::from(jpeg)));
        let messages: Vec<_> = std::iter::once(text).chain(pictures).collect();
        let (config, stopping) = (self.config.clone(), self.stopping.clone());
        self.tasks.spawn(async move {
            let (_permit, began) = (permit, Instant::now());
            let mut backoff = Backoff::new(Duration::from_secs(8));
            while let Err(cause) = send(&config, &messages).await {
                let is_hopeless = matches!(cause, SocketError::Token) || began.elapsed() > KEEP_TRYING;
                if is_hopeless || stopping.run_until_cancelled(sleep(backoff.next_delay())).await.is_none() {
                    return tracing::warn!(%agent, %cause, "lost a take-over's steps: they could not be sent");
                }
            }
        });
    }
}

async fn send(config: &Config, messages: &[Message]) -> Result<(), SocketError> {
    let mut socket = socket::dial(config, CAPTURE_PATH, MAX_ANSWER_BYTES).await?;
    for message in messages {
        timeout(SEND_WITHIN, socket.send(message.clone()))
            .await
            .map_err(|_| SocketError::Silent)??;
    }
    let stored = async {
        while let Some(answer) = socket.next().await {
            match answer? {
                Message::Text(text) if text == STORED => return Ok(()),
                Message::Close(Some(close)) if close.code == CloseCode::Policy => {
                    // Sending it again would not help.
                    tracing::warn!(reason = %close.reason, "the server refused a take-over's steps");
                    return Ok(());
                }
                _ => {}
            }
        }
        Err(SocketError::Closed)
    };
    timeout(SEND_WITHIN, stored).await.map_err(|_| SocketError::Silent)?
}
