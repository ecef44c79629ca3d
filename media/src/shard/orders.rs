//! What passes between the shard and its crews, and so between threads.

use std::net::SocketAddr;

use deskside_rtc_io::Waits;
use str0m::IceCreds;
use tokio::sync::oneshot;

use super::{Crew, PeerKey, Route};
use crate::Gone;
use crate::peer::{Peer, Signal};
use crate::stream::Delivery;

/// One message to a crew.
pub enum Post {
    Order(PeerKey, Order),
    /// All that one call set off, so that a frame wakes a thread once.
    Frames(Vec<Delivery<PeerKey>>),
}

impl Post {
    pub fn is_datagram(&self) -> bool {
        matches!(self, Self::Order(_, Order::Datagram { .. }))
    }

    pub fn hand_to(self, crew: &mut Crew, now: std::time::Instant) {
        match self {
            Self::Order(key, order) => crew.obey(key, order, now),
            Self::Frames(frames) => frames.into_iter().for_each(|frame| crew.queue(frame)),
        }
    }
}

pub enum Order {
    Admit(Box<Peer>),
    Datagram { source: SocketAddr, destination: SocketAddr, contents: Vec<u8>, claim: Claim },
    Message(Waits, Vec<u8>),
    Restart(Restart),
    Close,
}

/// Why a datagram is taken to be a peer's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Claim {
    /// It came from an address that the peer has proved.
    Address,
    /// It is an ICE check in the peer's name, which must be signed.
    Check,
    /// The same, from an address that is not the peer's yet.
    NewAddress,
}

pub struct Restart {
    pub remote: IceCreds,
    pub candidates: Vec<SocketAddr>,
    /// Takes the new local credentials.
    pub reply: oneshot::Sender<IceCreds>,
}

pub enum Report {
    Signal(PeerKey, Signal),
    /// A signed check came by this route.
    Proved(PeerKey, Route),
    /// From the lobby, ahead of the peer's signals.
    Connected(PeerKey, Box<Peer>),
    /// From the lobby: the order came after its peer had left.
    Missed(PeerKey, Order),
    Restarted(PeerKey, IceCreds, oneshot::Sender<IceCreds>),
    Gone(PeerKey, Gone),
}
