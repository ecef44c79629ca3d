//! The task that owns a browser's pipe.

use std::io;
use std::time::{Duration, SystemTime};

use deskside_protocol::WhilePaused;
use deskside_protocol::limits::MAX_CDP_MESSAGE_BYTES;
use futures_util::future::OptionFuture;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

use super::outbox::{Farewell, Outbox};
use super::partition::{Partition, Uploads};
use super::router::{Joined, Notice, Reply, Router};
use super::sessions::ClientId;
use super::splitter::{Piece, READ_BYTES, Splitter};
use super::{Cdp, Event, FileRoot};
use crate::metrics::Metrics;

/// The node's own commands, and the events that it has yet to read.
pub const NODE_QUEUE: usize = 4096;
/// Clients wait when this many of their messages do.
const CLIENT_QUEUE: usize = 16;
/// How long a closing gate waits for the replies to commands that are in flight.
const DRAIN: Duration = Duration::from_millis(250);

pub enum FromNode {
    Call { session: Option<String>, method: &'static str, params: Value, reply: Option<Reply> },
    CloseGate(WhilePaused, oneshot::Sender<()>),
    OpenGate(oneshot::Sender<()>),
    Secret(String),
    PartialSecret(String),
    TakeSeat(mpsc::Sender<Event>, oneshot::Sender<String>),
    HidePage(String),
    LetPageAsk(String),
    ShowPage(String),
}

pub enum FromClient {
    Join(Outbox, Joined),
    Message(ClientId, String),
    Halt(ClientId, Option<String>),
    Leave(ClientId),
}

pub struct Hub {
    router: Router,
    partition: Option<Partition>,
    node: mpsc::Receiver<FromNode>,
    clients: mpsc::Receiver<FromClient>,
    notices: mpsc::Sender<Notice>,
    /// When the gate closes at the latest, and who waits for that.
    closing: Option<(Instant, Vec<oneshot::Sender<()>>)>,
}

impl Hub {
    pub fn new(
        root: FileRoot,
        max_clients: usize,
        metrics: Metrics,
    ) -> (Self, Cdp, mpsc::Receiver<Notice>) {
        let (node_sender, node) = mpsc::channel(NODE_QUEUE);
        let (client_sender, clients) = mpsc::channel(CLIENT_QUEUE);
        let (notices, noticed) = mpsc::channel(NODE_QUEUE);
        let router = Router::new(root, max_clients, metrics);
        let hub = Self { router, partition: None, node, clients, notices, closing: None };
        (hub, Cdp { node: node_sender, clients: client_sender }, noticed)
    }

    /// 0 is no limit.
    pub fn with_tab_limit(mut self, tabs: u32) -> Self {
        self.router.max_tabs = tabs as usize;
        self
    }

    /// For a browser that also holds a person's own tabs.
    pub fn partitioned(mut self, uploads: Uploads) -> Self {
        self.partition = Some(Partition::new(uploads));
        self
    }

    /// Runs until the browser closes its pipe, or its owner sends the agent away.
    pub async fn run(
        mut self,
        mut reader: impl AsyncRead + Unpin,
        mut writer: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        let mut splitter = Splitter::new(MAX_CDP_MESSAGE_BYTES);
        loop {
            let closes = self.closing.as_ref().map(|(at, _)| sleep_until(*at));
            tokio::select! {
                read = reader.read_buf(splitter.space()) => {
                    if read? == 0 {
                        return Ok(());
                    }
                    splitter.drain(|piece| match (piece, &mut self.partition) {
                        (Piece::Whole(text), None) => self.router.on_browser(text),
                        (Piece::Whole(text), Some(it)) => it.on_browser(text, &mut self.router),
                        (Piece::Oversized(start), _) => self.router.on_oversized(start),
                    });
                }
                Some(message) = self.node.recv() => self.on_node(message),
                Some(message) = self.clients.recv() => {
                    self.on_client(message);
                    for _ in 0..CLIENT_QUEUE {
                        let Ok(message) = self.clients.try_recv() else { break };
                        self.on_client(message);
                    }
                }
                Some(()) = OptionFuture::from(closes) => {}
            }
            self.finish_closing();
            match &mut self.partition {
                Some(partition) if partition.is_dismissed => return Ok(()),
                Some(partition) => partition.sift(&mut self.router),
                None => {}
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

    fn on_node(&mut self, message: FromNode) {
        match message {
            FromNode::Call { session, method, params, reply } => {
                self.router.call(session.as_deref(), method, &params, reply);
            }
            FromNode::CloseGate(mode, closed) => {
                self.router.start_closing(mode);
                self.closing.get_or_insert((Instant::now() + DRAIN, Vec::new())).1.push(closed);
            }
            FromNode::OpenGate(opened) => {
                self.closing = None;
                self.router.open(SystemTime::now());
                let _ = opened.send(());
            }
            FromNode::Secret(value) => self.router.secrets.add(&value),
            FromNode::PartialSecret(value) => self.router.secrets.add_partial(&value),
            FromNode::TakeSeat(events, seated) => self.router.take_seat(events, seated),
            FromNode::HidePage(session) => self.router.hide_page(session),
            FromNode::LetPageAsk(session) => self.router.let_page_ask(&session),
            FromNode::ShowPage(session) => self.router.show_page(&session),
        }
    }

    fn on_client(&mut self, message: FromClient) {
        match message {
            FromClient::Join(outbox, joined) => self.router.join(outbox, joined),
            FromClient::Message(client, text) => self.router.on_client(client, &text),
            FromClient::Halt(client, why) => self.router.halt(client, why),
            FromClient::Leave(client) => self.router.leave(client, Farewell::Asked),
        }
    }

    fn finish_closing(&mut self) {
        let is_due = |at: Instant| !self.router.has_commands_in_flight() || at <= Instant::now();
        if let Some((_, waiting)) = self.closing.take_if(|(at, _)| is_due(*at)) {
            self.router.close(SystemTime::now());
            for closed in waiting {
                let _ = closed.send(());
            }
        }
    }
}
