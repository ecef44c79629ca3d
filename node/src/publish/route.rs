//! The ways that datagrams reach the SFU: UDP, or else a WebSocket to the server's HTTP port.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use deskside_protocol::link::{MAX_DATAGRAM_BYTES, MEDIA_PATH};
use deskside_rtc_io::{Datagram, Inbox, Socket, route_to};
use futures_util::{SinkExt, StreamExt};
use str0m::Input;
use str0m::net::Transmit;
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::{self, Message};
use tokio_util::task::AbortOnDropHandle;

use super::connection::Lost;
use crate::Config;
use crate::link::socket;

/// Datagrams that wait for the WebSocket, each way: room for the largest frame, twice.
const QUEUE: usize = 1024;
/// ICE wants addresses for the ends of a WebSocket. Nothing is sent to them.
const CARRIED: [SocketAddr; 2] = [placeholder(1), placeholder(2)];

const fn placeholder(port: u16) -> SocketAddr {
    SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), port)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Udp(SocketAddr),
    WebSocket,
}

impl Way {
    pub const NAMES: [&str; 2] = ["udp", "websocket"];

    pub fn name(self) -> &'static str {
        Self::NAMES[usize::from(self == Self::WebSocket)]
    }

    pub fn remote(self) -> SocketAddr {
        if let Self::Udp(remote) = self { remote } else { CARRIED[1] }
    }
}

pub enum Sender {
    Udp(Arc<Socket>),
    WebSocket(mpsc::Sender<Bytes>),
}

pub enum Receiver {
    Udp { socket: Arc<Socket>, inbox: Box<Inbox> },
    WebSocket { from: mpsc::Receiver<Bytes>, batch: Vec<Bytes>, _pump: AbortOnDropHandle<()> },
}

/// Also returns this end's address.
pub async fn open(way: Way, config: &Config) -> Result<(SocketAddr, Sender, Receiver), Lost> {
    if let Way::Udp(remote) = way {
        let socket = Arc::new(Socket::bind(SocketAddr::new(route_to(remote)?, 0))?);
        let receiver = Receiver::Udp { socket: socket.clone(), inbox: Box::default() };
        return Ok((socket.local_addr(), Sender::Udp(socket), receiver));
    }
    let socket = socket::dial(config, MEDIA_PATH, MAX_DATAGRAM_BYTES).await?;
    let ((to, outgoing), (incoming, from)) = (mpsc::channel(QUEUE), mpsc::channel(QUEUE));
    let _pump = AbortOnDropHandle::new(tokio::spawn(pump(socket, outgoing, incoming)));
    Ok((CARRIED[0], Sender::WebSocket(to), Receiver::WebSocket { from, batch: Vec::new(), _pump }))
}

impl Sender {
    /// A datagram that cannot go is lost, as on any network. ICE notices a path that stays broken.
    pub async fn send(&self, transmit: &Transmit) {
        let sent = match self {
            Self::Udp(socket) => socket.send(transmit).await.is_ok(),
            Self::WebSocket(to) => to.try_send(Bytes::copy_from_slice(&transmit.contents)).is_ok(),
        };
        if !sent {
            tracing::debug!("a datagram was not sent");
        }
    }
}

impl Receiver {
    /// Waits for datagrams, which [`Receiver::inputs`] then has. Safe to cancel.
    pub async fn recv(&mut self) -> Result<(), Lost> {
        match self {
            Self::Udp { socket, inbox } => Ok(socket.recv(inbox).await?),
            Self::WebSocket { from, batch, .. } => {
                batch.clear();
                (from.recv_many(batch, QUEUE).await > 0).then_some(()).ok_or(Lost::Closed)
            }
        }
    }

    pub fn inputs(&self, now: Instant) -> Vec<Input<'_>> {
        let [destination, source] = CARRIED;
        match self {
            Self::Udp { inbox, .. } => inbox.iter().filter_map(|it| it.input(now)).collect(),
            Self::WebSocket { batch, .. } => (batch.iter())
                .filter_map(|contents| Datagram { source, destination, contents }.input(now))
                .collect(),
        }
    }
}

/// The two directions do not wait for each other, so input still comes while video is held up.
async fn pump(
    socket: socket::Socket,
    mut outgoing: mpsc::Receiver<Bytes>,
    incoming: mpsc::Sender<Bytes>,
) {
    let (mut sink, mut stream) = socket.split();
    let write = async {
        let mut batch = Vec::new();
        while outgoing.recv_many(&mut batch, QUEUE).await > 0 {
            for datagram in batch.drain(..) {
                sink.feed(Message::Binary(datagram)).await?;
            }
            sink.flush().await?;
        }
        Ok::<_, tungstenite::Error>(())
    };
    let read = async {
        while let Some(Ok(message)) = stream.next().await {
            if let Message::Binary(datagram) = message
                && incoming.send(datagram).await.is_err()
            {
                return;
            }
        }
    };
    tokio::select! {
        _ = write => {}
        () = read => {}
    }
}
