//! One agent's tunnel for tool calls. Calls run side by side, and end with the tunnel.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use deskside_protocol::TunnelId;
use deskside_protocol::link::TUNNEL_PATH;
use deskside_protocol::tools::call::{Answer, Call, FromTools, ToTools, ToolCode};
use deskside_protocol::tools::call::{MAX_CALLS, MAX_TOOL_MESSAGE_BYTES};
use futures_util::{SinkExt, StreamExt};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;

use super::{Computer, Done};
use crate::link::socket;

/// The server pings more often than this.
const SILENCE: Duration = Duration::from_secs(60);
const FRAMES_WITHIN: Duration = Duration::from_secs(10);

pub async fn serve(computer: Arc<Computer>, tunnel: TunnelId) {
    let path = format!("{TUNNEL_PATH}/{tunnel}");
    let mut socket = match socket::dial(&computer.config, &path, MAX_TOOL_MESSAGE_BYTES).await {
        Ok(socket) => socket,
        Err(error) => return tracing::warn!(%error, "cannot open a tunnel for tools"),
    };
    let (to_server, mut outgoing) = mpsc::channel(MAX_CALLS);
    let (mut running, mut waited_for) = (JoinSet::new(), HashMap::new());
    loop {
        tokio::select! {
            Some(text) = outgoing.recv() => {
                if !matches!(timeout(SILENCE, socket.send(Message::Text(text))).await, Ok(Ok(()))) {
                    return;
                }
            }
            Some(_) = running.join_next() => {
                waited_for.retain(|_, waiting: &mut oneshot::Sender<()>| !waiting.is_closed());
            }
            received = timeout(SILENCE, socket.next()) => match received {
                Ok(Some(Ok(Message::Text(text)))) => match serde_json::from_str(&text) {
                    Ok(ToTools::Call { id, call }) => {
                        let (waiting, given_up) = oneshot::channel();
                        waited_for.insert(id, waiting);
                        running.spawn(answer(computer.clone(), id, call, given_up, to_server.clone()));
                    }
                    Ok(ToTools::Cancel { id }) => drop(waited_for.remove(&id)),
                    Err(_) => tracing::debug!("ignored a tool message that cannot be read"),
                },
                Ok(Some(Ok(Message::Ping(_) | Message::Pong(_) | Message::Binary(_)))) => {}
                _ => return,
            },
        }
    }
}

async fn answer(
    computer: Arc<Computer>,
    id: u32,
    call: Box<Call>,
    given_up: oneshot::Receiver<()>,
    to_server: mpsc::Sender<tokio_tungstenite::tungstenite::Utf8Bytes>,
) {
    let Done { answer, frames } = computer.call(&call, given_up).await;
    let encode = |message| serde_json::to_string(&message).expect("wire types serialise");
    let (has_act, mut text) =
        (answer.act.is_some(), encode(FromTools::Answer { id, answer: Box::new(answer) }));
    if text.len() > MAX_TOOL_MESSAGE_BYTES {
        let answer = Answer::refusal(ToolCode::TooLarge, "The result is too large. Ask for less.");
        text = encode(FromTools::Answer { id, answer: Box::new(answer) });
    }
    if to_server.send(text.into()).await.is_err() || !has_act {
        return;
    }
    let frames = match frames {
        Some(taking) => timeout(FRAMES_WITHIN, taking).await.unwrap_or_default(),
        None => Default::default(),
    };
    let _ = to_server.send(encode(FromTools::Frames { id, frames }).into()).await;
}
