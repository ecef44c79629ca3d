//! The handles through which the rest of the node uses a browser's hub.

use deskside_protocol::WhilePaused;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::hub::{FromClient, FromNode, NODE_QUEUE};
use super::outbox::{self, Farewell, Inbox};
use super::router::Reply;
use super::sessions::ClientId;
use super::{Event, message};

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum CallError {
    #[error("the browser refused a command")]
    Refused,
    #[error("the browser or the tab is gone")]
    Gone,
    #[error("the browser's reply could not be read")]
    Unreadable,
}

/// A handle to one running browser. `session` is `None` for the browser itself.
#[derive(Clone)]
pub struct Cdp {
    pub(super) node: mpsc::Sender<FromNode>,
    pub(super) clients: mpsc::Sender<FromClient>,
}

impl Cdp {
    /// Sends a command whose outcome does not matter.
    pub fn tell(&self, session: Option<&str>, method: &'static str, params: Value) {
        self.enqueue(session, method, params, None);
    }

    /// Sends a command at once, in order with the others; the future only waits for the reply.
    pub fn call<T: DeserializeOwned>(
        &self,
        session: Option<&str>,
        method: &'static str,
        params: Value,
    ) -> impl Future<Output = Result<T, CallError>> + use<T> {
        let (reply, replied) = oneshot::channel();
        self.enqueue(session, method, params, Some(reply));
        async move {
            let result = replied.await.map_err(|_| CallError::Gone)??;
            message::read(&result).ok_or(CallError::Unreadable)
        }
    }

    /// Never waits: the hub may itself be waiting for the caller to read a notice.
    fn enqueue(
        &self,
        session: Option<&str>,
        method: &'static str,
        params: Value,
        reply: Option<Reply>,
    ) {
        let call = FromNode::Call { session: session.map(str::to_owned), method, params, reply };
        if let Err(mpsc::error::TrySendError::Full(_)) = self.node.try_send(call) {
            tracing::warn!(method, "dropped a command: the browser is not reading its pipe");
        }
    }

    pub async fn connect(&self) -> Result<(Connection, Inbox), Farewell> {
        let ((outbox, inbox), (joined, outcome)) = (outbox::channel(), oneshot::channel());
        let _ = self.clients.send(FromClient::Join(outbox, joined)).await;
        let id = outcome.await.map_err(|_| Farewell::BrowserGone)??;
        Ok((Connection { id, hub: self.clients.clone() }, inbox))
    }

    /// Returns once no client can act on the browser or see it.
    pub async fn close_gate(&self, mode: WhilePaused) {
        let (closed, confirmed) = oneshot::channel();
        let _ = self.node.send(FromNode::CloseGate(mode, closed)).await;
        let _ = confirmed.await;
    }

    /// Returns once clients' commands pass again.
    pub async fn open_gate(&self) {
        let (opened, confirmed) = oneshot::channel();
        let _ = self.node.send(FromNode::OpenGate(opened)).await;
        let _ = confirmed.await;
    }

    /// Hides a value from all clients for as long as this browser runs.
    pub async fn keep_secret(&self, value: String) {
        let _ = self.node.send(FromNode::Secret(value)).await;
    }

    /// The same, for a field's value while it is still being typed.
    pub async fn keep_partial_secret(&self, value: String) {
        let _ = self.node.send(FromNode::PartialSecret(value)).await;
    }

    /// Keeps the gate closed for the page or frame of a seat's session, until it is shown or gone.
    pub async fn hide_page(&self, session: &str) {
        let _ = self.node.send(FromNode::HidePage(session.to_owned())).await;
    }

    /// Answers [`PAGE_WAITS`](super::PAGE_WAITS).
    pub async fn let_page_ask(&self, session: &str) {
        let _ = self.node.send(FromNode::LetPageAsk(session.to_owned())).await;
    }

    pub async fn show_page(&self, session: &str) {
        let _ = self.node.send(FromNode::ShowPage(session.to_owned())).await;
    }

    pub async fn take_seat(&self) -> Result<Seat, CallError> {
        let ((sender, events), (seated, session)) = (mpsc::channel(NODE_QUEUE), oneshot::channel());
        let _ = self.node.send(FromNode::TakeSeat(sender, seated)).await;
        Ok(Seat { session: session.await.map_err(|_| CallError::Gone)?, events, cdp: self.clone() })
    }
}

/// A browser-level session for a person to drive through. Dropping it detaches it, and so undoes
/// all that was switched on in it and in the sessions that it attached.
pub struct Seat {
    pub session: String,
    /// Its events and theirs.
    pub events: mpsc::Receiver<Event>,
    cdp: Cdp,
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.cdp.tell(None, "Target.detachFromTarget", json!({ "sessionId": self.session }));
    }
}

/// The sending half of a client's connection.
pub struct Connection {
    id: ClientId,
    hub: mpsc::Sender<FromClient>,
}

impl Connection {
    pub async fn send(&self, text: String) {
        let _ = self.hub.send(FromClient::Message(self.id, text)).await;
    }

    /// Has its later commands refused with these words or, with none, taken again.
    pub async fn halt(&self, why: Option<String>) {
        let _ = self.hub.send(FromClient::Halt(self.id, why)).await;
    }

    pub async fn close(self) {
        let _ = self.hub.send(FromClient::Leave(self.id)).await;
    }
}
