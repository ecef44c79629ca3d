//! Sends a recording to the server, and goes on from what it has stored when the socket drops.

use std::time::Duration;

use deskside_protocol::RecordingId;
use deskside_protocol::link::LINK_TIMEOUT;
use deskside_protocol::recording::{FromUploader, ToUploader, UPLOAD_PATH};
use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::http::StatusCode;

use super::spool::{End, Next, Spool};
use crate::Config;
use crate::backoff::Backoff;
use crate::link::socket::{self, SocketError};

const MAX_ANSWER_BYTES: usize = 4 << 10;
/// A socket on which the server owes an answer for this long is dialled again.
const ANSWER_WITHIN: Duration = Duration::from_secs(30);
/// What is unsent is given up when the server has taken nothing for this long.
const GIVE_UP_AFTER: Duration = Duration::from_secs(180);

/// Returns when the server has all of the recording that it will get.
pub async fn upload(config: &Config, id: RecordingId, spool: &Spool) {
    let path = format!("{UPLOAD_PATH}/{id}");
    keep_sending(spool, || socket::dial(config, &path, MAX_ANSWER_BYTES)).await;
}

async fn keep_sending<S, F>(spool: &Spool, mut dial: impl FnMut() -> F)
where
    S: AsyncRead + AsyncWrite + Unpin,
    F: Future<Output = Result<WebSocketStream<S>, SocketError>>,
{
    let mut upload = Upload { spool, furthest: 0, in_step_at: Instant::now() };
    let mut backoff = Backoff::new(Duration::from_secs(8));
    loop {
        let sent = async { upload.send(dial().await?).await };
        let Err(cause) = sent.await else { return };
        let is_final = match cause {
            SocketError::Token => true,
            SocketError::Status(
                StatusCode::FORBIDDEN | StatusCode::NOT_FOUND | StatusCode::GONE,
            ) => true,
            _ => upload.in_step_at.elapsed() >= GIVE_UP_AFTER,
        };
        if is_final {
            return tracing::warn!(%cause, "gave up uploading a recording");
        }
        tracing::debug!(%cause, "a recording's socket is down; dialling again");
        sleep(backoff.next_delay()).await;
    }
}

struct Upload<'a> {
    spool: &'a Spool,
    /// The most that any socket was sent. A server that has more has it from an earlier run.
    furthest: u64,
    /// When the server last stored more, or lacked nothing.
    in_step_at: Instant,
}

impl Upload<'_> {
    async fn send<S>(&mut self, mut socket: WebSocketStream<S>) -> Result<(), SocketError>
    where
        S: AsyncRead + AsyncWrite + Unpin,
    {
        // `None` until the server has said where to go on from.
        let mut sent = None;
        let (mut has_ended, mut heard) = (false, Instant::now());
        loop {
            let is_owed = sent != Some(self.spool.stored());
            if has_ended && !is_owed {
                break;
            }
            let (spool, from) = (self.spool, sent.filter(|_| !has_ended));
            let outgoing = tokio::select! {
                biased;
                received = socket.next() => {
                    if !is_owed {
                        self.in_step_at = Instant::now();
                    }
                    let Message::Text(text) = received.ok_or(SocketError::Closed)?? else { continue };
                    heard = Instant::now();
                    match serde_json::from_str(&text) {
                        Ok(ToUploader::Stored { bytes }) if self.accept(bytes, sent) => {
                            sent = sent.or(Some(bytes));
                            continue;
                        }
                        Ok(ToUploader::Stored { .. }) => {
                            tracing::warn!("the server holds another file than this recording's");
                            say(&mut socket, [ended(End::INTERRUPTED)]).await?;
                            break;
                        }
                        Ok(ToUploader::Refused) => break,
                        Err(_) => continue,
                    }
                }
                next = spool.next(from.unwrap_or_default()), if from.is_some() => next,
                () = sleep_until(heard + ANSWER_WITHIN), if is_owed => return Err(SocketError::Silent),
            };
            if !is_owed {
                (heard, self.in_step_at) = (Instant::now(), Instant::now());
            }
            match outgoing {
                Next::Piece(piece) => {
                    (sent, self.furthest) = (Some(piece.end()), self.furthest.max(piece.end()));
                    let duration_ms = piece.reaches.as_millis().try_into().unwrap_or(u32::MAX);
                    let reached = text(&FromUploader::Reached { duration_ms });
                    say(&mut socket, [Message::Binary(piece.bytes), reached]).await?;
                }
                Next::End(end) => {
                    say(&mut socket, [ended(end)]).await?;
                    has_ended = true;
                }
            }
        }
        // Hanging up on unread answers would reset the connection, and could lose the last message.
        let closed = async {
            let _ = socket.close(None).await;
            while let Some(Ok(_)) = socket.next().await {}
        };
        let _ = timeout(LINK_TIMEOUT, closed).await;
        Ok(())
    }

    /// Returns whether the upload can go on, now that the server says that it has this much.
    fn accept(&mut self, stored: u64, sent: Option<u64>) -> bool {
        if stored > self.spool.stored() {
            self.in_step_at = Instant::now();
        }
        stored <= sent.unwrap_or(self.furthest) && (self.spool.forget(stored) || sent.is_some())
    }
}

fn ended(End(why): End) -> Message {
    text(&FromUploader::Ended { why })
}

fn text(message: &FromUploader) -> Message {
    Message::text(serde_json::to_string(message).expect("wire types serialise"))
}

async fn say<S, const N: usize>(
    socket: &mut WebSocketStream<S>,
    all: [Message; N],
) -> Result<(), SocketError>
where
    S: AsyncRead + AsyncWrite + Unpin,
{
    let mut all = futures_util::stream::iter(all.map(Ok));
    Ok(timeout(ANSWER_WITHIN, socket.send_all(&mut all))
        .await
        .map_err(|_| SocketError::Silent)??)
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use deskside_protocol::recording::NotRecorded;
    use tokio::io::{DuplexStream, duplex};
    use tokio_tungstenite::tungstenite::protocol::Role;

    use super::*;

    #[derive(Default)]
    struct Stored {
        file: Vec<u8>,
        end: Option<Option<NotRecorded>>,
    }

    /// A server that, with these odds, hangs up or falls silent around each piece.
    async fn dial(
        stored: Arc<Mutex<Stored>>,
        seed: u64,
        odds: f32,
    ) -> Result<WebSocketStream<DuplexStream>, SocketError> {
        let (near, far) = duplex(1 << 16);
        tokio::spawn(async move {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut socket = WebSocketStream::from_raw_socket(far, Role::Server, None).await;
            loop {
                let bytes = stored.lock().unwrap().file.len() as u64;
                let answer = serde_json::to_string(&ToUploader::Stored { bytes }).unwrap();
                let _ = socket.send(Message::text(answer)).await;
                match socket.next().await {
                    Some(Ok(Message::Binary(piece))) => {
                        let fails = random.f32() < odds;
                        if !fails || random.bool() {
                            stored.lock().unwrap().file.extend(piece);
                        }
                        if fails {
                            return sleep(ANSWER_WITHIN * 2 * random.u32(..2)).await;
                        }
                    }
                    Some(Ok(Message::Text(text))) => {
                        if let FromUploader::Ended { why } = serde_json::from_str(&text).unwrap() {
                            stored.lock().unwrap().end = Some(why);
                        }
                    }
                    _ => return,
                }
            }
        });
        Ok(WebSocketStream::from_raw_socket(near, Role::Client, None).await)
    }

    async fn record(spool: &Spool) {
        for byte in 0..40 {
            spool.push(vec![byte; 3], Duration::ZERO).unwrap();
            sleep(Duration::from_secs(1)).await;
        }
        spool.end(End::ASKED);
    }

    #[tokio::test(start_paused = true)]
    async fn a_file_arrives_whole_and_once_however_its_sockets_fail() {
        for seed in 0..20 {
            let (spool, stored, mut dials) = (Spool::new(1000), Arc::default(), seed * 1000);
            let sending = keep_sending(&spool, || {
                dials += 1;
                dial(Arc::clone(&stored), dials, 0.2)
            });
            tokio::join!(record(&spool), sending);
            let stored = stored.lock().unwrap();
            assert_eq!(stored.file, Vec::from_iter((0..120).map(|at| at / 3)), "{seed}");
            assert_eq!(stored.end, Some(None));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_file_that_an_earlier_run_began_is_not_continued() {
        let (spool, stored) = (Spool::new(1000), Stored { file: vec![9; 3], end: None });
        let stored = Arc::new(Mutex::new(stored));
        tokio::join!(record(&spool), keep_sending(&spool, || dial(stored.clone(), 0, 0.0)));
        let stored = stored.lock().unwrap();
        assert_eq!((&stored.file[..], stored.end), (&[9; 3][..], Some(End::INTERRUPTED.0)));
    }

    #[tokio::test(start_paused = true)]
    async fn a_server_that_stays_away_or_has_forgotten_the_recording_is_given_up() {
        for (status, seconds) in
            [(StatusCode::BAD_GATEWAY, 180..189), (StatusCode::NOT_FOUND, 0..1)]
        {
            let began = Instant::now();
            let refuse =
                || async { Err::<WebSocketStream<DuplexStream>, _>(SocketError::Status(status)) };
            keep_sending(&Spool::new(1), refuse).await;
            assert!(seconds.contains(&began.elapsed().as_secs()));
        }
    }
}
