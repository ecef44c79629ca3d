//! The socket on which a node hands over steps. See [`deskside_protocol::steps`].

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use axum::response::Response;
use deskside_protocol::steps::{
    Capture, MAX_CAPTURE_BYTES, MAX_STEPS, MAX_THUMBNAIL_BYTES, MAX_THUMBNAILS, STORED,
};
use deskside_protocol::{NodeId, OrgId, ProblemCode};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Duration, timeout};
use utoipa_axum::routes;

use super::{announce, own_act};
use crate::app::{App, AppState, Routes};
use crate::auth::Caller;
use crate::http::socket::{self, Sizes, Upgrade, farewell};
use crate::http::{ApiError, ApiResult};
use crate::storage::TeachError;

const SIZES: Sizes = Sizes { message: MAX_CAPTURE_BYTES, read_buffer: 32 << 10 };
/// Each is held in memory until it is whole.
const MAX_PER_NODE: usize = 8;
const WHOLE_WITHIN: Duration = Duration::from_secs(300);
const JPEG: [u8; 2] = [0xff, 0xd8];

/// Why a capture is not stored, to tell the node if it is still there.
type Ending = Option<CloseFrame>;

#[derive(Default)]
pub struct Slots(Mutex<HashMap<NodeId, Arc<Semaphore>>>);

impl Slots {
    fn take(&self, node: NodeId) -> ApiResult<OwnedSemaphorePermit> {
        let mut nodes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let slots = nodes.entry(node).or_insert_with(|| Arc::new(Semaphore::new(MAX_PER_NODE)));
        slots.clone().try_acquire_owned().map_err(|_| {
            let detail =
                format!("This node is already sending {MAX_PER_NODE} captures. Try again.");
            ApiError::new(ProblemCode::ClientLimit, detail)
        })
    }
}

pub fn routes() -> Routes {
    Routes::new().routes(routes!(connect))
}

/// The steps of one demonstration or take-over, from its node.
#[utoipa::path(
    get, path = "/api/v1/node/captures", operation_id = "node_captures",
    responses((status = 101, description = "A WebSocket"))
)]
async fn connect(app: AppState, caller: Caller, upgrade: Upgrade) -> ApiResult<Response> {
    let (node, shared) = (caller.node()?, app.0.clone());
    let slot = app.teach.uploads.take(node)?;
    Ok(upgrade.accept(&app, SIZES, move |mut socket| async move {
        let outcome = serve(&shared, caller.org, node, &mut socket).await;
        drop(slot);
        let ending = match outcome {
            Ok(()) => socket::send(&mut socket, Message::text(STORED))
                .await
                .map(|()| farewell(close_code::NORMAL, STORED)),
            Err(ending) => ending.inspect(|frame| {
                tracing::warn!(%node, reason = %frame.reason, "a node's steps were not stored");
            }),
        };
        socket::close(socket, ending).await;
    }))
}

async fn serve(app: &App, org: OrgId, node: NodeId, socket: &mut WebSocket) -> Result<(), Ending> {
    let again = |reason| Some(farewell(close_code::AGAIN, reason));
    let (capture, thumbnails) = tokio::select! {
        () = app.stop.cancelled() => return Err(again("the server is stopping")),
        whole = timeout(WHOLE_WITHIN, read(socket)) => {
            whole.map_err(|_| again("the capture did not arrive in time"))??
        }
    };
    match app.store.keep_capture(&own_act(org), node, &capture, thumbnails).await {
        Ok(advanced) => announce(app, advanced).await,
        Err(TeachError::Missing(_)) => return Err(refuse("this node had no such grant")),
        Err(error) => {
            tracing::error!(%node, %error, "cannot store a capture");
            return Err(again("the database failed"));
        }
    }
    Ok(())
}

async fn read(socket: &mut WebSocket) -> Result<(Capture, Vec<Vec<u8>>), Ending> {
    let first = match next(socket).await? {
        Message::Text(text) => serde_json::from_str(&text).ok(),
        _ => None,
    };
    let mut capture: Capture =
        first.ok_or_else(|| refuse("the first message must be a capture"))?;
    let pictured = capture.steps.iter().filter(|step| step.thumbnail).count();
    if capture.steps.len() > MAX_STEPS || pictured > MAX_THUMBNAILS {
        let reason = format!("at most {MAX_STEPS} steps and {MAX_THUMBNAILS} thumbnails are taken");
        return Err(refuse(&reason));
    }
    for step in capture.steps.iter_mut().filter(|step| step.redacted.is_some()) {
        step.value = None;
    }
    let mut thumbnails = Vec::new();
    while thumbnails.len() < pictured {
        match next(socket).await? {
            Message::Binary(jpeg)
                if jpeg.len() <= MAX_THUMBNAIL_BYTES && jpeg.starts_with(&JPEG) =>
            {
                thumbnails.push(jpeg.into());
            }
            _ => {
                let reason =
                    format!("a thumbnail is a JPEG of at most {MAX_THUMBNAIL_BYTES} bytes");
                return Err(refuse(&reason));
            }
        }
    }
    Ok((capture, thumbnails))
}

async fn next(socket: &mut WebSocket) -> Result<Message, Ending> {
    loop {
        match socket.recv().await.ok_or(None)?.map_err(|error| socket::blame(error, SIZES))? {
            Message::Close(_) => return Err(None),
            Message::Ping(_) | Message::Pong(_) => {}
            message => return Ok(message),
        }
    }
}

/// For what would be refused again.
fn refuse(reason: &str) -> Ending {
    Some(farewell(close_code::POLICY, reason))
}
