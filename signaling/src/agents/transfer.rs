//! The server's end of one request for files. It holds one chunk at a time.

use std::io;
use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes};
use axum::extract::ws::{Message, WebSocket};
use deskside_protocol::ProblemCode;
use deskside_protocol::files::{CHUNK_BYTES, FileReply, STALL};
use futures_util::{StreamExt, stream};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::access::Pass;
use crate::desk::Tunnel;
use crate::http::{ApiError, ApiResult};

const DIAL_WITHIN: Duration = Duration::from_secs(15);
const CHECK_EVERY: Duration = Duration::from_secs(1);

pub struct Transfer {
    node: WebSocket,
    /// Cancelled when the node is disabled or revoked.
    cut: CancellationToken,
    pass: Pass,
    checked_at: Instant,
    _slot: OwnedSemaphorePermit,
}

impl Transfer {
    /// Also gives the node's first reply.
    pub async fn start(
        Tunnel { node_end, slot, cut }: Tunnel,
        pass: Pass,
    ) -> ApiResult<(Self, FileReply)> {
        let Ok(Ok(node)) = timeout(DIAL_WITHIN, node_end).await else { return Err(broken()) };
        let mut transfer = Self { node, cut, pass, checked_at: Instant::now(), _slot: slot };
        let reply = transfer.reply().await?;
        Ok((transfer, reply))
    }

    /// A transfer that ends early fails the body, so that nobody takes a part for the whole.
    pub fn download(self, size: u64) -> Body {
        Body::from_stream(stream::try_unfold((self, size), |(mut transfer, left)| async move {
            if left == 0 {
                return Ok(None);
            }
            transfer.check_if_due().await.map_err(|_| io::ErrorKind::PermissionDenied)?;
            match next(&mut transfer.node).await {
                Some(Message::Binary(chunk))
                    if chunk.len() as u64 <= left && !transfer.cut.is_cancelled() =>
                {
                    let left = left - chunk.len() as u64;
                    Ok(Some((chunk, (transfer, left))))
                }
                _ => Err(io::Error::from(io::ErrorKind::UnexpectedEof)),
            }
        }))
    }

    /// Sends the body, and gives the node's last reply.
    pub async fn upload(mut self, body: &mut BodyDataStream, max_mib: u32) -> ApiResult<FileReply> {
        let mut size = 0;
        loop {
            let read = tokio::select! {
                biased;
                () = self.cut.cancelled() => {
                    let detail = "The agent's computer was stopped, and the file was not kept.";
                    return Err(ApiError::new(ProblemCode::NodeOffline, detail));
                }
                // The node speaks early only to refuse.
                early = self.node.recv() => match early {
                    Some(Ok(Message::Ping(_) | Message::Pong(_))) => continue,
                    early => return read_reply(early.and_then(Result::ok)),
                },
                read = timeout(STALL, body.next()) => read,
            };
            let mut bytes: Bytes = match read {
                Ok(Some(Ok(bytes))) => bytes,
                Ok(None) => break,
                _ => {
                    let detail =
                        "The file did not arrive in full, and was not kept. Send it again.";
                    return Err(ApiError::bad_request(detail));
                }
            };
            size += bytes.len() as u64;
            within(size, max_mib)?;
            self.check_if_due().await?;
            while !bytes.is_empty() {
                self.send(Message::Binary(bytes.split_to(bytes.len().min(CHUNK_BYTES)))).await?;
            }
        }
        self.pass.check().await?;
        self.send(Message::text("")).await?;
        self.reply().await
    }

    async fn check_if_due(&mut self) -> ApiResult<()> {
        if self.checked_at.elapsed() >= CHECK_EVERY {
            self.pass.check().await?;
            self.checked_at = Instant::now();
        }
        Ok(())
    }

    async fn send(&mut self, message: Message) -> ApiResult<()> {
        match timeout(STALL, self.node.send(message)).await {
            Ok(Ok(())) => Ok(()),
            Ok(Err(_)) => Err(self.reply().await.err().unwrap_or_else(broken)),
            Err(_) => Err(broken()),
        }
    }

    async fn reply(&mut self) -> ApiResult<FileReply> {
        read_reply(next(&mut self.node).await)
    }
}

async fn next(node: &mut WebSocket) -> Option<Message> {
    loop {
        match timeout(STALL, node.recv()).await.ok()??.ok()? {
            Message::Ping(_) | Message::Pong(_) => {}
            message => return Some(message),
        }
    }
}

fn read_reply(message: Option<Message>) -> ApiResult<FileReply> {
    let Some(Message::Text(text)) = message else { return Err(broken()) };
    match serde_json::from_str(&text).map_err(|_| broken())? {
        FileReply::Refused { code, detail } => Err(ApiError::new(code, detail)),
        reply => Ok(reply),
    }
}

pub fn within(size: u64, max_mib: u32) -> ApiResult<()> {
    if size > u64::from(max_mib) << 20 {
        let detail = format!("The file is over {max_mib} MiB. Send less, or raise upload_max_mib.");
        return Err(ApiError::new(ProblemCode::TooLarge, detail));
    }
    Ok(())
}

pub fn broken() -> ApiError {
    let detail = "The agent's computer did not answer. Check it, then try again.";
    ApiError::new(ProblemCode::NodeOffline, detail)
}
