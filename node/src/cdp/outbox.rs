//! The queue of messages to one client. A client that lets it fill is dropped, alone.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use deskside_protocol::limits::MAX_CDP_MESSAGE_BYTES;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

const MAX_UNREAD_BYTES: usize = 2 * MAX_CDP_MESSAGE_BYTES;
/// Charged for each message besides its text, so that the number of messages is bounded too.
const OVERHEAD: usize = 256;

/// Why the node ends a client's connection. Each fits in a WebSocket close frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Farewell {
    #[error("Disconnected. The browser and its pages stay open.")]
    Asked,
    #[error("The client left too many messages unread. Connect again, and read faster.")]
    Slow,
    #[error("Too much piled up for this client while a person had control. Connect again.")]
    FellBehind,
    #[error("The agent's browser stopped. Connect again: the node restarts it.")]
    BrowserGone,
    #[error("This agent has too many CDP connections. Close one, or raise cdp_clients_per_agent.")]
    TooMany,
}

#[derive(Debug, PartialEq)]
pub enum Delivery {
    Message(String),
    End(Farewell),
}

pub struct Outbox {
    queue: mpsc::UnboundedSender<Delivery>,
    unread: Arc<AtomicUsize>,
    _ends: DropGuard,
}

pub struct Inbox {
    queue: mpsc::UnboundedReceiver<Delivery>,
    unread: Arc<AtomicUsize>,
    /// Tells of the end without waiting behind what is unread.
    pub ended: CancellationToken,
}

pub fn channel() -> (Outbox, Inbox) {
    let (sender, receiver) = mpsc::unbounded_channel();
    let unread = Arc::new(AtomicUsize::new(0));
    let ended = CancellationToken::new();
    let outbox =
        Outbox { queue: sender, unread: unread.clone(), _ends: ended.clone().drop_guard() };
    (outbox, Inbox { queue: receiver, unread, ended })
}

impl Outbox {
    pub fn send(&self, text: String) -> Result<(), Farewell> {
        let cost = text.len() + OVERHEAD;
        if self.unread.fetch_add(cost, Relaxed) + cost > MAX_UNREAD_BYTES {
            return Err(Farewell::Slow);
        }
        self.queue.send(Delivery::Message(text)).map_err(|_| Farewell::Asked)
    }

    pub fn end(self, why: Farewell) {
        let _ = self.queue.send(Delivery::End(why));
    }
}

impl Inbox {
    pub async fn next(&mut self) -> Delivery {
        let delivery = self.queue.recv().await;
        self.read(delivery.unwrap_or(Delivery::End(Farewell::BrowserGone)))
    }

    pub fn ready(&mut self) -> Option<Delivery> {
        let delivery = self.queue.try_recv().ok()?;
        Some(self.read(delivery))
    }

    fn read(&self, delivery: Delivery) -> Delivery {
        if let Delivery::Message(text) = &delivery {
            self.unread.fetch_sub(text.len() + OVERHEAD, Relaxed);
        }
        delivery
    }
}
