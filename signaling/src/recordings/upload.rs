//! A node's upload of one recording. See [`deskside_protocol::recording`].

use std::time::Duration;

use axum::body::Bytes;
use axum::extract::ws::{Message, WebSocket};
use axum::response::Response;
use deskside_protocol::RecordingId;
use deskside_protocol::recording::{FromUploader, MAX_PIECE_BYTES, NotRecorded};
use deskside_protocol::recording::{RecordingState, ToUploader};
use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use super::{end, objects};
use crate::app::{App, AppState};
use crate::auth::Caller;
use crate::blobs::BlobError;
use crate::http::socket::{self, Sizes, Upgrade};
use crate::http::{ApiError, ApiResult, Path};
use crate::storage::Reel;

const SIZES: Sizes = Sizes { message: MAX_PIECE_BYTES, read_buffer: 16 << 10 };
/// An idle terminal sends nothing, and must not look abandoned.
const TOUCH_EVERY: Duration = Duration::from_secs(3);
/// A node that answers no ping for this long is gone.
const SILENCE: Duration = Duration::from_secs(30);
/// How long after its session a recording still takes pieces.
const LAST_PIECES_WITHIN: SignedDuration = SignedDuration::from_secs(15);

enum Outcome {
    /// The node may come back and go on.
    Dropped,
    Ended(Option<NotRecorded>),
    /// Something else has ended it.
    Over,
}

/// A node's WebSocket for one recording.
#[utoipa::path(
    get, path = "/api/v1/node/recordings/{id}", operation_id = "node_recording",
    responses((status = 101, description = "A WebSocket"))
)]
pub async fn connect(
    app: AppState,
    caller: Caller,
    Path(id): Path<RecordingId>,
    upgrade: Upgrade,
) -> ApiResult<Response> {
    let node = caller.node()?;
    let reel = app.store.reel(id).await?.filter(|reel| reel.node == node);
    let reel = reel.ok_or_else(|| ApiError::not_found("recording"))?;
    let shared = app.0.clone();
    Ok(upgrade.accept(&app, SIZES, move |mut socket| async move {
        let mut upload = Upload { app: &shared, reel, duration_ms: 0, session_bytes: 0 };
        let receiving = shared.stop.run_until_cancelled(upload.receive(&mut socket));
        let outcome = match receiving.await {
            Some(Err(outcome)) => outcome,
            None => Outcome::Dropped,
        };
        if let Outcome::Ended(why) = outcome {
            end(&shared, &upload.reel, why).await;
        }
        if !matches!(outcome, Outcome::Dropped) {
            socket::send(&mut socket, socket::json(&ToUploader::Refused)).await;
        }
        socket::close(socket, None).await;
    }))
}

struct Upload<'a> {
    app: &'a App,
    reel: Reel,
    duration_ms: u32,
    session_bytes: u64,
}

impl Upload<'_> {
    async fn receive(
        &mut self,
        socket: &mut WebSocket,
    ) -> Result<std::convert::Infallible, Outcome> {
        if self.reel.state != RecordingState::Recording {
            return Err(Outcome::Over);
        }
        self.advance(0).await?;
        objects::probe(&self.app.blobs, &self.reel).await.map_err(|error| self.failed(error))?;
        self.app.desks.of(self.reel.node).recording_runs(self.reel.session, self.reel.id).await;
        self.confirm(socket).await?;
        let (mut touch, mut heard) = (socket::every(TOUCH_EVERY), Instant::now());
        loop {
            let message = tokio::select! {
                message = socket.recv() => message.and_then(Result::ok).ok_or(Outcome::Dropped)?,
                _ = touch.tick() => {
                    if heard.elapsed() > SILENCE {
                        return Err(Outcome::Dropped);
                    }
                    self.advance(0).await?;
                    socket::send(socket, Message::Ping(Bytes::new())).await.ok_or(Outcome::Dropped)?;
                    continue;
                }
            };
            heard = Instant::now();
            match message {
                Message::Binary(piece) if !piece.is_empty() => {
                    self.store(piece).await?;
                    self.confirm(socket).await?;
                }
                Message::Text(text) => match serde_json::from_str(&text) {
                    Ok(FromUploader::Reached { duration_ms }) => {
                        self.duration_ms = duration_ms;
                        self.advance(0).await?;
                    }
                    Ok(FromUploader::Ended { why }) => {
                        let known = |why| match why {
                            NotRecorded::SizeLimit | NotRecorded::TimeLimit => why,
                            _ => NotRecorded::Interrupted,
                        };
                        return Err(Outcome::Ended(why.map(known)));
                    }
                    Err(_) => tracing::debug!("ignored an uploader's message that cannot be read"),
                },
                Message::Close(_) => return Err(Outcome::Dropped),
                _ => {}
            }
        }
    }

    async fn store(&mut self, piece: Bytes) -> Result<(), Outcome> {
        let size = piece.len() as u64;
        if self.session_bytes + size > super::max_bytes(&self.app.limits) {
            return Err(Outcome::Ended(Some(NotRecorded::SizeLimit)));
        }
        let stored = objects::append(&self.app.blobs, &self.reel, piece).await;
        stored.map_err(|error| self.failed(error))?;
        self.app.metrics.recorded_bytes.inc_by(size);
        self.advance(size).await
    }

    async fn advance(&mut self, by: u64) -> Result<(), Outcome> {
        let (Reel { id, bytes, .. }, now) = (self.reel, Timestamp::now());
        let advancing =
            self.app.store.advance_recording(id, (bytes, bytes + by), self.duration_ms, now);
        // On its next socket the node is told where to go on from, or that it is over.
        let progress = advancing.await.ok().flatten().ok_or(Outcome::Dropped)?;
        self.reel.bytes += by;
        self.session_bytes = progress.session_bytes;
        match progress.closed_at {
            Some(closed) if now.duration_since(closed) > LAST_PIECES_WITHIN => {
                Err(Outcome::Ended(None))
            }
            _ => Ok(()),
        }
    }

    async fn confirm(&self, socket: &mut WebSocket) -> Result<(), Outcome> {
        let stored = ToUploader::Stored { bytes: self.reel.bytes };
        socket::send(socket, socket::json(&stored)).await.ok_or(Outcome::Dropped)
    }

    fn failed(&self, error: BlobError) -> Outcome {
        tracing::error!(recording = %self.reel.id, %error, "cannot store a recording");
        Outcome::Ended(Some(NotRecorded::StorageUnavailable))
    }
}
