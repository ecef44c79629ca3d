//! A node's WebRTC connection, carried on a WebSocket for want of UDP.
//!
//! The datagrams are passed on unread. ICE and DTLS tell the SFU whose they are, as on its UDP port.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use axum::response::Response;
use deskside_media::Carrier;
use deskside_protocol::link::{LINK_TIMEOUT, MAX_DATAGRAM_BYTES};
use deskside_protocol::{NodeId, ProblemCode};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use crate::app::AppState;
use crate::auth::Caller;
use crate::http::socket::{self, Sizes, Upgrade, farewell};
use crate::http::{ApiError, ApiResult};

const SIZES: Sizes = Sizes { message: MAX_DATAGRAM_BYTES, read_buffer: 32 << 10 };
/// One for each screen that a node can have.
const MAX_PER_NODE: usize = 64;

/// Counts each node's sockets.
#[derive(Default)]
pub struct Slots(Mutex<HashMap<NodeId, Arc<Semaphore>>>);

impl Slots {
    fn take(&self, node: NodeId) -> ApiResult<OwnedSemaphorePermit> {
        let mut nodes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let slots = nodes.entry(node).or_insert_with(|| Arc::new(Semaphore::new(MAX_PER_NODE)));
        slots.clone().try_acquire_owned().map_err(|_| {
            let detail = format!("This node is at its limit of {MAX_PER_NODE} sockets for video.");
            ApiError::new(ProblemCode::ClientLimit, detail)
        })
    }
}

/// A node's video and input, when it cannot use UDP.
#[utoipa::path(
    get, path = "/api/v1/node/media", operation_id = "node_media",
    responses((status = 101, description = "A WebSocket"))
)]
pub async fn connect(app: AppState, caller: Caller, upgrade: Upgrade) -> ApiResult<Response> {
    let slot = app.desks.carried.take(caller.node()?)?;
    let shared = app.0.clone();
    Ok(upgrade.accept(&app, SIZES, move |mut socket| async move {
        let ending = tokio::select! {
            biased;
            () = shared.stop.cancelled() => Some(farewell(close_code::AWAY, "the server is stopping")),
            ending = relay(&mut socket, shared.desks.carry()) => ending,
        };
        drop(slot);
        socket::close(socket, ending).await;
    }))
}

/// The socket stays open only while the SFU has something to say on it, which a live connection's
/// ICE checks see to.
async fn relay(socket: &mut WebSocket, mut carrier: Carrier) -> Option<CloseFrame> {
    let mut answered = Instant::now();
    loop {
        tokio::select! {
            message = socket.recv() => match message? {
                Ok(Message::Binary(datagram)) => carrier.to_sfu.send(datagram.into()).await.ok()?,
                Ok(Message::Text(_)) => {
                    return Some(farewell(close_code::UNSUPPORTED, "each message must be a binary datagram"));
                }
                Ok(Message::Close(_)) => return None,
                Ok(_) => {}
                Err(error) => return socket::blame(error, SIZES),
            },
            datagram = timeout_at(answered + LINK_TIMEOUT, carrier.from_sfu.recv()) => {
                let Ok(Some(datagram)) = datagram else {
                    return Some(farewell(close_code::POLICY, "no connection uses this socket"));
                };
                answered = Instant::now();
                socket::send(socket, Message::Binary(datagram.into())).await?;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_at_its_limit_does_not_hold_up_another_and_gets_its_slots_back() {
        let (slots, node) = (Slots::default(), NodeId::generate());
        let held: Vec<_> = std::iter::from_fn(|| slots.take(node).ok()).collect();
        assert_eq!(held.len(), MAX_PER_NODE);
        assert!(slots.take(NodeId::generate()).is_ok());
        drop(held);
        assert!(slots.take(node).is_ok());
    }
}
