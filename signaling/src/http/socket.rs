//! What the three kinds of WebSocket have in common.

use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::http::request::Parts;
use axum::response::Response;
use futures_util::SinkExt;
use serde::Serialize;
use tokio::time::{Instant, Interval, MissedTickBehavior, timeout};
use tokio_tungstenite::tungstenite;

use super::{ApiError, ApiResult};
use crate::app::App;

/// A peer that takes no message for this long is dropped.
const SEND_WITHIN: Duration = Duration::from_secs(10);
const CLOSE_WITHIN: Duration = Duration::from_secs(1);

/// A socket's bounds.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub message: usize,
    /// Cleared before every read, so a large one is paid for by each small message.
    pub read_buffer: usize,
}

pub struct Upgrade(WebSocketUpgrade);

impl<S: Send + Sync> FromRequestParts<S> for Upgrade {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> ApiResult<Self> {
        WebSocketUpgrade::from_request_parts(parts, state).await.map(Self).map_err(|_| {
            ApiError::bad_request(
                "This address takes only a WebSocket. \
                 A proxy must pass on the Upgrade and Connection headers.",
            )
        })
    }
}

impl Upgrade {
    /// Runs `serve` as a task that a stop waits for.
    pub fn accept<F>(
        self,
        app: &App,
        sizes: Sizes,
        serve: impl FnOnce(WebSocket) -> F + Send + 'static,
    ) -> Response
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let running = app.tasks.token();
        let upgrade = self.0.max_message_size(sizes.message).max_frame_size(sizes.message);
        upgrade.read_buffer_size(sizes.read_buffer).on_upgrade(move |socket| async move {
            serve(socket).await;
            drop(running);
        })
    }
}

/// `None` if the peer is gone or does not read.
pub async fn send(socket: &mut WebSocket, message: Message) -> Option<()> {
    timeout(SEND_WITHIN, socket.send(message)).await.ok()?.ok()
}

pub fn json(message: &impl Serialize) -> Message {
    Message::text(serde_json::to_string(message).expect("wire types serialize"))
}

/// `reason` must fit in 123 bytes.
pub fn farewell(code: u16, reason: &str) -> CloseFrame {
    CloseFrame { code, reason: reason.into() }
}

/// What to tell a peer whose message could not be read. `None` if it has simply gone.
pub fn blame(error: axum::Error, sizes: Sizes) -> Option<CloseFrame> {
    use tungstenite::error::{Error, ProtocolError};
    match *error.into_inner().downcast().ok()? {
        Error::Capacity(_) => {
            let reason = format!("a message was over the limit of {} bytes", sizes.message);
            Some(farewell(close_code::SIZE, &reason))
        }
        Error::Utf8(_) => Some(farewell(close_code::INVALID, "a text message was not UTF-8")),
        Error::Protocol(ProtocolError::ResetWithoutClosingHandshake) => None,
        Error::Protocol(_) => Some(farewell(close_code::PROTOCOL, "a frame was malformed")),
        _ => None,
    }
}

/// Closes, and waits a moment for the peer's close so that it has read ours.
pub async fn close(mut socket: WebSocket, frame: Option<CloseFrame>) {
    let closing = async {
        // This fails if the peer closed first; the flush then sends the reply to that.
        let _ = socket.send(Message::Close(frame)).await;
        let _ = socket.flush().await;
        while let Some(Ok(_)) = socket.recv().await {}
    };
    let _ = timeout(CLOSE_WITHIN, closing).await;
}

/// Ticks after each `period`, and does not catch up.
pub fn every(period: Duration) -> Interval {
    let mut interval = tokio::time::interval_at(Instant::now() + period, period);
    interval.set_missed_tick_behavior(MissedTickBehavior::Delay);
    interval
}
