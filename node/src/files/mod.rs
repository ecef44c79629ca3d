//! Serves one request for an agent's files, on a tunnel of its own.

mod root;
#[cfg(test)]
mod tests;
mod tree;

use std::sync::Arc;

use deskside_protocol::files::{CHUNK_BYTES, FileReply, FileRequest, STALL};
use deskside_protocol::link::TUNNEL_PATH;
use deskside_protocol::{AgentId, ProblemCode, TunnelId};
use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;

pub use self::root::{DRAFT, Refusal, Root};
use crate::Config;
use crate::browser::Browser;
use crate::link::socket::{self, Socket};
use crate::overload::{disk_left, disk_refusal};

const PAUSED: &str =
    "Paused: a person has control of this computer. Wait until they hand it back, then try again.";

pub async fn serve(
    config: Arc<Config>,
    agent: AgentId,
    tunnel: TunnelId,
    request: FileRequest,
    browser: Result<Browser, String>,
    by_agent: bool,
) {
    let path = format!("{TUNNEL_PATH}/{tunnel}");
    let mut socket = match socket::dial(&config, &path, CHUNK_BYTES).await {
        Ok(socket) => socket,
        Err(error) => return tracing::warn!(%error, "cannot open a tunnel for files"),
    };
    let outcome = match browser {
        Ok(browser) => {
            let mut paused = browser.paused.subscribe();
            let taken_over = async { paused.wait_for(Option::is_some).await.is_ok() };
            tokio::select! {
                biased;
                _ = taken_over, if by_agent => Err(Refusal::new(ProblemCode::AgentPaused, PAUSED)),
                why = crate::container::refused(&config, agent), if by_agent => {
                    Err(Refusal::new(ProblemCode::ContainerConflict, why))
                }
                outcome = carry_out(&mut socket, &config, agent, request) => outcome,
            }
        }
        Err(why) => Err(Refusal::new(ProblemCode::Unavailable, why)),
    };
    // Reading on until the server closes keeps a reset from overtaking the last words.
    let goodbye = async {
        if let Err(Refusal { code, detail, .. }) = outcome {
            let _ = reply(&mut socket, FileReply::Refused { code, detail }).await;
        }
        let _ = socket.close(None).await;
        while let Some(Ok(_)) = socket.next().await {}
    };
    let _ = timeout(STALL, goodbye).await;
}

async fn carry_out(
    socket: &mut Socket,
    config: &Arc<Config>,
    agent: AgentId,
    request: FileRequest,
) -> Result<(), Refusal> {
    let shared = config.clone();
    let root = blocking(move || Root::of(&shared, agent)).await?;
    match request {
        FileRequest::List { path, cursor, limit } => {
            let list = blocking(move || root.list(&path, cursor.as_deref(), limit)).await?;
            reply(socket, FileReply::Listed { list }).await
        }
        FileRequest::Get { path } => {
            let (file, size) = blocking(move || root.read(&path)).await?;
            reply(socket, FileReply::Sending { size }).await?;
            let mut file = tokio::fs::File::from_std(file).take(size);
            loop {
                let mut chunk = Vec::with_capacity(CHUNK_BYTES);
                if file.read_buf(&mut chunk).await? == 0 {
                    return Ok(());
                }
                send(socket, Message::binary(chunk)).await?;
            }
        }
        FileRequest::Put { path } => {
            let (draft, file) = blocking(move || root.draft(&path)).await?;
            let left = disk_left(config, agent).await;
            reply(socket, FileReply::Ready).await?;
            receive(socket, tokio::fs::File::from_std(file), config, left).await?;
            let entry = blocking(move || draft.commit()).await?;
            reply(socket, FileReply::Stored { entry }).await
        }
        FileRequest::Delete { path } => {
            blocking(move || root.delete(&path)).await?;
            reply(socket, FileReply::Deleted).await
        }
    }
}

async fn receive(
    socket: &mut Socket,
    mut file: tokio::fs::File,
    config: &Config,
    mut left: u64,
) -> Result<(), Refusal> {
    loop {
        match timeout(STALL, socket.next()).await {
            Ok(Some(Ok(Message::Binary(chunk)))) => {
                let full = || Refusal::new(ProblemCode::TooLarge, disk_refusal(config));
                left = left.checked_sub(chunk.len() as u64).ok_or_else(full)?;
                file.write_all(&chunk).await?;
            }
            Ok(Some(Ok(Message::Text(_)))) => break,
            Ok(Some(Ok(Message::Ping(_) | Message::Pong(_)))) => {}
            _ => return Err(broken()),
        }
    }
    // Only the flush reports a failure of the last write.
    file.flush().await?;
    Ok(file.sync_data().await?)
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work).await.map_err(|_| broken())?
}

async fn reply(socket: &mut Socket, reply: FileReply) -> Result<(), Refusal> {
    send(socket, Message::text(serde_json::to_string(&reply).expect("wire types serialise"))).await
}

async fn send(socket: &mut Socket, message: Message) -> Result<(), Refusal> {
    timeout(STALL, socket.send(message)).await.ok().and_then(Result::ok).ok_or_else(broken)
}

fn broken() -> Refusal {
    Refusal::new(ProblemCode::Unavailable, "The transfer broke off. Try again.")
}
