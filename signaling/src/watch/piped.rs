//! The picture and input on a page's socket. See [`deskside_protocol::piped`].

use axum::extract::ws::Message;
use deskside_media::{Pipe, Piped};
use deskside_protocol::channel::FromViewer;
use deskside_protocol::piped::Down;

/// A socket's end of a pipe from the SFU. Without one, it yields nothing and takes nothing.
#[derive(Default)]
pub struct Piping {
    pipe: Option<Pipe>,
    /// The number of the last frame sent, and of the last that the page has acknowledged.
    sent: u32,
    received: u32,
}

impl Piping {
    pub fn new(pipe: Pipe) -> Self {
        Self { pipe: Some(pipe), ..Self::default() }
    }

    /// `None` once the SFU has closed the pipe. Cancel-safe.
    pub async fn next(&mut self) -> Option<Message> {
        let Some(pipe) = &self.pipe else { return std::future::pending().await };
        Some(binary(match &pipe.recv().await? {
            Piped::Frame(frame) => {
                self.sent = frame.number;
                Down::Frame(&frame.data)
            }
            Piped::Message(message) => Down::Channel(message),
        }))
    }

    pub fn acknowledge(&mut self) {
        if let Some(pipe) = &self.pipe
            && self.received != self.sent
        {
            self.received = self.received.wrapping_add(1);
            pipe.acknowledge(self.received);
        }
    }

    pub async fn relay(&self, message: FromViewer) {
        if let Some(pipe) = &self.pipe {
            pipe.send(message).await;
        }
    }
}

pub fn binary(message: Down<'_>) -> Message {
    Message::binary(message.to_bytes())
}
