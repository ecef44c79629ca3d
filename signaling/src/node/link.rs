//! A node's link. See [`deskside_protocol::link`].

use std::net::IpAddr;

use axum::Extension;
use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use deskside_protocol::fleet::Capabilities;
use deskside_protocol::limits::MAX_MESSAGE_BYTES;
use deskside_protocol::link::{FromNode, LINK_TIMEOUT, ToNode, VERSIONS_HEADER, Versions};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};

use crate::app::AppState;
use crate::auth::{Caller, bearer_token};
use crate::desk::{Desk, Hello, LinkId};
use crate::http::socket::{self, Sizes, Upgrade, farewell};
use crate::http::{ApiResult, Via};
use crate::storage::TokenHash;

const SIZES: Sizes = Sizes { message: MAX_MESSAGE_BYTES, read_buffer: 4 << 10 };

/// Why a link ends, to tell the node if it is still there.
type Ending = Option<CloseFrame>;

/// A node's WebSocket to the server.
#[utoipa::path(
    get, path = "/api/v1/node/link", operation_id = "node_link",
    responses((status = 101, description = "A WebSocket"))
)]
pub async fn connect(
    app: AppState,
    caller: Caller,
    headers: HeaderMap,
    Extension(Via(via)): Extension<Via>,
    upgrade: Upgrade,
) -> ApiResult<Response> {
    let (node, stop) = (caller.node()?, app.stop.clone());
    let desk = app.desks.of(node);
    let token = TokenHash::of(bearer_token(&headers).unwrap_or_default());
    let accepted = upgrade.accept(&app, SIZES, move |mut socket| async move {
        let ending = tokio::select! {
            biased;
            () = stop.cancelled() => Some(farewell(close_code::AWAY, "the server is stopping")),
            ending = serve(&mut socket, &desk, token, via) => ending.inspect(|frame| {
                tracing::warn!(%node, reason = %frame.reason, "closing a node's link");
            }),
        };
        socket::close(socket, ending).await;
    });
    Ok(([(VERSIONS_HEADER, Versions::SPOKEN.to_string())], accepted).into_response())
}

async fn serve(socket: &mut WebSocket, desk: &Desk, token: TokenHash, via: IpAddr) -> Ending {
    let hello = match next(socket, &mut Instant::now()).await {
        Ok(FromNode::Hello { protocol, boot, version, platform, has_browser, capabilities }) => {
            if let Err(reason) = Versions::agree(Versions::only(protocol), Versions::SPOKEN) {
                return Some(farewell(close_code::POLICY, &reason));
            }
            let assumed = || Capabilities::assumed(has_browser, platform.clone(), version);
            let capabilities = capabilities.unwrap_or_else(assumed);
            Hello { boot, platform, capabilities, token, via }
        }
        Ok(_) => return Some(farewell(close_code::POLICY, "the first message must be hello")),
        Err(ending) => return ending,
    };
    let (link, outbox) = desk.link_up(hello).await.ok()?;
    let ending = relay(socket, desk, link, outbox).await;
    desk.link_down(link).await;
    ending
}

async fn relay(
    socket: &mut WebSocket,
    desk: &Desk,
    link: LinkId,
    mut outbox: mpsc::Receiver<ToNode>,
) -> Ending {
    let mut heard = Instant::now();
    loop {
        tokio::select! {
            message = next(socket, &mut heard) => match message {
                Ok(message) => desk.node_said(link, message).await,
                Err(ending) => return ending,
            },
            message = outbox.recv() => {
                let Some(message) = message else {
                    let reason = "this link fell behind, was revoked, or a newer one replaced it";
                    return Some(farewell(close_code::POLICY, reason));
                };
                socket::send(socket, socket::json(&message)).await?;
            }
        }
    }
}

/// The next message that can be read. Any other still shows that the node is there.
async fn next(socket: &mut WebSocket, heard: &mut Instant) -> Result<FromNode, Ending> {
    loop {
        let silent = |_| Some(farewell(close_code::POLICY, "no heartbeat came in time"));
        let message = timeout_at(*heard + LINK_TIMEOUT, socket.recv()).await.map_err(silent)?;
        *heard = Instant::now();
        match message.ok_or(None)?.map_err(|error| socket::blame(error, SIZES))? {
            Message::Close(_) => return Err(None),
            Message::Text(text) => match serde_json::from_str(&text) {
                Ok(message) => return Ok(message),
                Err(_) => tracing::debug!("ignored a node's message that cannot be read"),
            },
            _ => {}
        }
    }
}
