//! What the SFU tells its owner.

use deskside_protocol::{Health, StreamId, ViewerId};

#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// Frames are arriving: sent for a publisher's first, then at most about once a second.
    Frames { stream: StreamId },
    /// The publisher's connection is up.
    PublisherConnected { stream: StreamId },
    /// The publisher's connection ended by itself. Its viewers stay and wait for the next one.
    PublisherGone { stream: StreamId, cause: Gone },
    /// The viewer's connection is up.
    ViewerConnected { viewer: ViewerId },
    /// The viewer's connection ended by itself.
    ViewerGone { viewer: ViewerId, cause: Gone },
    /// The controller sent input: said at once, then at most once a second.
    Input { viewer: ViewerId },
    /// Sent once a second for each connected viewer. `bytes` is the video sent since the last one.
    Health { viewer: ViewerId, health: Health, bytes: u64 },
}

/// Why a connection ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gone {
    /// The handshake did not finish in time, as when UDP is blocked.
    NeverConnected,
    /// The peer closed the connection.
    Closed,
    /// The peer fell silent.
    Lost,
    /// The peer broke the protocol.
    Failed,
    /// Handling the peer panicked.
    Panicked,
}

impl Gone {
    pub const ALL: [Self; 5] =
        [Self::NeverConnected, Self::Closed, Self::Lost, Self::Failed, Self::Panicked];

    pub const fn as_str(self) -> &'static str {
        match self {
            Self::NeverConnected => "never-connected",
            Self::Closed => "closed",
            Self::Lost => "lost",
            Self::Failed => "failed",
            Self::Panicked => "panicked",
        }
    }
}
