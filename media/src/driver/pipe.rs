//! The reader's end of a viewer without WebRTC.

use std::sync::Arc;
use std::time::Instant;

use deskside_protocol::channel::FromViewer;
use tokio::sync::mpsc;

use super::Command;
use crate::shard::{Mailbox, PeerKey, Piped};

/// Dropping it ends the viewer's connection, as closed.
#[derive(Debug)]
pub struct Pipe {
    pub(super) key: PeerKey,
    pub(super) mailbox: Arc<Mailbox>,
    pub(super) commands: mpsc::WeakSender<Command>,
}

impl Pipe {
    /// The next message or frame, or `None` once it is replaced or closed. Safe to cancel.
    pub async fn recv(&self) -> Option<Piped> {
        self.mailbox.recv().await
    }

    /// Passes a message through the same fence as a data channel's.
    pub async fn send(&self, message: FromViewer) {
        let (key, Some(commands)) = (self.key, self.commands.upgrade()) else { return };
        let pass_on: Command = Box::new(move |shard, now| shard.handle_piped(key, message, now));
        let _ = commands.send(pass_on).await;
    }

    /// The viewer has every frame up to `number`. Without this the pipe skips frames.
    pub fn acknowledge(&self, number: u32) {
        self.mailbox.acknowledge(number, Instant::now());
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        self.mailbox.close();
        // If the queue is full, the pipe's own timer finds it closed.
        let (key, Some(commands)) = (self.key, self.commands.upgrade()) else { return };
        let _ = commands.try_send(Box::new(move |shard, now| shard.tick_pipe(key, now)));
    }
}
