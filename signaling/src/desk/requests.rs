//! Requests to the node, and their replies.

use std::time::Duration;

use deskside_protocol::fleet::Unwatchable;
use deskside_protocol::link::ToNode;
use deskside_protocol::request::{Reply, Request};
use deskside_protocol::{ProblemCode, RequestId};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::Desk;
use super::handle::on_desk;
use super::task::State;
use crate::fleet::refusal;
use crate::http::{ApiError, ApiResult};

const REPLY_WITHIN: Duration = Duration::from_secs(30);
const MAX_IN_FLIGHT: usize = 64;

impl Desk {
    /// [`Reply::Failed`] comes back as its error.
    pub async fn ask_node(&self, request: Request) -> ApiResult<Reply> {
        let reply = on_desk!(self, |state| state.send_request(request))??;
        let (code, detail) = match timeout(REPLY_WITHIN, reply).await {
            Ok(Ok(Reply::Failed { code, detail })) => return Err(ApiError::new(code, detail)),
            Ok(Ok(reply)) => return Ok(reply),
            Ok(Err(_)) => (ProblemCode::NodeOffline, "went offline before it answered"),
            Err(_) => (ProblemCode::Unavailable, "did not answer in time"),
        };
        Err(ApiError::new(code, format!("This computer {detail}. Check it, then try again.")))
    }
}

impl State {
    /// The reply's sender goes with the link.
    pub fn send_request(&mut self, request: Request) -> ApiResult<oneshot::Receiver<Reply>> {
        let link = self.link.as_mut().ok_or_else(|| refusal::because(Unwatchable::Offline))?;
        link.requests.retain(|_, waiting| !waiting.is_closed());
        if link.requests.len() >= MAX_IN_FLIGHT {
            let detail =
                format!("This computer has {MAX_IN_FLIGHT} requests to answer. Try again.");
            return Err(ApiError::new(ProblemCode::RateLimited, detail));
        }
        let (id, (waiting, reply)) = (RequestId::generate(), oneshot::channel());
        link.requests.insert(id, waiting);
        self.tell_node(ToNode::Request { id, request });
        Ok(reply)
    }
}
