//! The task that owns a browser's pipe, and the handles through which others use it.

use std::io;

use deskside_protocol::limits::MAX_CDP_MESSAGE_BYTES;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};

use super::outbox::{self, Farewell, Inbox, Outbox};
use super::router::{Joined, Notice, Reply, Router};
use super::sessions::ClientId;
use super::splitter::{Piece, READ_BYTES, Splitter};
use super::{FileRoot, message};

/// The node's own commands, and the events that it has yet to read.
const NODE_QUEUE: usize = 4096;
/// Clients wait when this many of their messages do.
const CLIENT_QUEUE: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum CallError {
    #[error("the browser refused a command")]
    Refused,
    #[error("the browser or the tab is gone")]
    Gone,
    #[error("the browser's reply could not be read")]
    Unreadable,
}

struct NodeCall {
    session: Option<String>,
    method: &'static str,
    params: Value,
    reply: Option<Reply>,
}

enum FromClient {
    Join(Outbox, Joined),
    Message(ClientId, String),
    Leave(ClientId),
}

/// A handle to one running browser. `session` is `None` for the browser itself.
#[derive(Clone)]
pub struct Cdp {
    node: mpsc::Sender<NodeCall>,
    clients: mpsc::Sender<FromClient>,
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
        let call = NodeCall { session: session.map(str::to_owned), method, params, reply };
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

    pub async fn close(self) {
        let _ = self.hub.send(FromClient::Leave(self.id)).await;
    }
}

pub struct Hub {
    router: Router,
    node: mpsc::Receiver<NodeCall>,
    clients: mpsc::Receiver<FromClient>,
    notices: mpsc::Sender<Notice>,
}

impl Hub {
    pub fn new(root: FileRoot, max_clients: usize) -> (Self, Cdp, mpsc::Receiver<Notice>) {
        let (node_sender, node) = mpsc::channel(NODE_QUEUE);
        let (client_sender, clients) = mpsc::channel(CLIENT_QUEUE);
        let (notices, noticed) = mpsc::channel(NODE_QUEUE);
        let hub = Self { router: Router::new(root, max_clients), node, clients, notices };
        (hub, Cdp { node: node_sender, clients: client_sender }, noticed)
    }

    /// Runs until the browser closes its pipe.
    pub async fn run(
        mut self,
        mut reader: impl AsyncRead + Unpin,
        mut writer: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        let mut splitter = Splitter::new(MAX_CDP_MESSAGE_BYTES);
        loop {
            tokio::select! {
                read = reader.read_buf(splitter.space()) => {
                    if read? == 0 {
                        return Ok(());
                    }
                    splitter.drain(|piece| match piece {
                        Piece::Whole(text) => self.router.on_browser(text),
                        Piece::Oversized(start) => self.router.on_oversized(start),
                    });
                }
                Some(NodeCall { session, method, params, reply }) = self.node.recv() => {
                    self.router.call(session.as_deref(), method, &params, reply);
                }
                Some(message) = self.clients.recv() => {
                    self.on_client(message);
                    for _ in 0..CLIENT_QUEUE {
                        let Ok(message) = self.clients.try_recv() else { break };
                        self.on_client(message);
                    }
                }
            }
            if !self.router.to_browser.is_empty() {
                writer.write_all(&self.router.to_browser).await?;
                self.router.to_browser.clear();
                self.router.to_browser.shrink_to(READ_BYTES);
            }
            while let Some(notice) = self.router.notices.pop_front() {
                let _ = self.notices.send(notice).await;
            }
        }
    }

    fn on_client(&mut self, message: FromClient) {
        match message {
            FromClient::Join(outbox, joined) => self.router.join(outbox, joined),
            FromClient::Message(client, text) => self.router.on_client(client, &text),
            FromClient::Leave(client) => self.router.leave(client, Farewell::Asked),
        }
    }
}
