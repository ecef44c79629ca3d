//! A node's WebSocket to the server: one JSON message in each text frame.
//!
//! The node dials [`LINK_PATH`] with its token as `Authorization: Bearer`. Either side ignores a
//! message that it cannot read, so that a newer peer does not break an older one.

use std::time::Duration;

use crate::control::{Epoch, Grant};
use crate::fleet::Capabilities;
use crate::input::Dialog;
use crate::recording::RecordOrder;
use crate::request::{Reply, Request};
use crate::steps::{Progress, TeachOrder};
use crate::{
    AgentId, BootId, DemonstrationId, RecordingId, ReleaseReason, RequestId, Restarted, TunnelId,
};

pub const LINK_PATH: &str = "/api/v1/node/link";
/// The node dials this, followed by `/` and a tunnel's id, with the same token. Each text frame on
/// that socket is one CDP message, and a close frame's reason is passed on to the agent.
pub const TUNNEL_PATH: &str = "/api/v1/node/tunnels";
/// A node that cannot use UDP dials this with the same token. Each binary frame is one datagram of
/// its WebRTC connection.
pub const MEDIA_PATH: &str = "/api/v1/node/media";
pub const MAX_DATAGRAM_BYTES: usize = 2048;
/// The newest. It goes up only for a change that an older peer could not safely ignore.
pub const PROTOCOL_VERSION: u32 = 1;
/// In the server's answer to the link's upgrade: the [`Versions`] that it speaks.
pub const VERSIONS_HEADER: &str = "deskside-protocols";
/// How often a node sends [`FromNode::Heartbeat`].
pub const HEARTBEAT_EVERY: Duration = Duration::from_secs(2);
/// Either side drops a link on which it has heard nothing for this long.
pub const LINK_TIMEOUT: Duration = Duration::from_secs(15);
/// A node ends a grant itself when it has heard nothing from the server for this long.
pub const LEASE: Duration = Duration::from_secs(30);

/// A range of protocol versions, written as `1-3`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Versions {
    pub oldest: u32,
    pub newest: u32,
}

impl Versions {
    pub const SPOKEN: Self = Self { oldest: 1, newest: PROTOCOL_VERSION };
    /// Those of a server that names none.
    pub const FIRST: Self = Self::only(1);

    pub const fn only(version: u32) -> Self {
        Self { oldest: version, newest: version }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (oldest, newest) = text.split_once('-').unwrap_or((text, text));
        Some(Self { oldest: oldest.parse().ok()?, newest: newest.parse().ok()? })
    }

    /// The newest that both speak, or else what to tell the operator.
    pub fn agree(node: Self, server: Self) -> Result<u32, String> {
        let best = node.newest.min(server.newest);
        if best >= node.oldest.max(server.oldest) {
            return Ok(best);
        }
        let older = if node.newest < server.newest { "node" } else { "server" };
        Err(format!("the node speaks protocol {node} and the server {server}: upgrade the {older}"))
    }
}

impl std::fmt::Display for Versions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { oldest, newest } = self;
        if oldest == newest { write!(f, "{newest}") } else { write!(f, "{oldest}-{newest}") }
    }
}

crate::wire! {
    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum FromNode {
        /// The first message on every link.
        Hello {
            protocol: u32,
            boot: BootId,
            version: String,
            /// `linux`, `macos` or `windows`.
            platform: String,
            has_browser: bool,
            #[serde(default)]
            capabilities: Option<Capabilities>,
        },
        Heartbeat { clock: Clock },
        /// Sent ahead of a heartbeat when they have changed.
        Capabilities { capabilities: Capabilities },
        Figures { figures: crate::figures::NodeFigures },
        Reply { id: RequestId, reply: Reply },
        /// Offers an agent's screen, after [`ToNode::Watch`]. A new offer replaces the last one.
        Offer { agent: AgentId, sdp: String },
        /// The page that is being captured, sent when it changes and after [`ToNode::Watch`].
        Page { agent: AgentId, page: Page },
        Restarted { agent: AgentId, what: Restarted },
        /// How many browsers may be awake at once. Sent on each link.
        Room { browsers: u32 },
        /// Every browser that has been used, sent on each link and when one changes.
        Browsers { browsers: Vec<crate::agents::BrowserReport> },
        /// The agent's browser does not start. The node keeps trying while it is watched.
        ScreenFailed { agent: AgentId, detail: String },
        /// The dialog that the page in view has open, sent like [`FromNode::Page`].
        Dialog { agent: AgentId, dialog: Option<Dialog> },
        /// The gate is closed. Answers [`ToNode::Grant`], and is said again on each new link for
        /// as long as the grant holds; a server that knows no such grant releases it.
        Granted { grant: Grant },
        /// The gate is open. Answers [`ToNode::Release`], whatever its epoch, or tells of a lease
        /// that ran out. Said again on each new link until [`ToNode::ReleaseNoted`].
        Released { epoch: Epoch, reason: ReleaseReason },
        /// Sent when it changes. `full` once the demonstration has reached a limit: the node has
        /// then stopped it, and sends its capture.
        Taught { demonstration: DemonstrationId, progress: Progress, full: bool },
    }

    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum ToNode {
        /// Answers [`FromNode::Heartbeat`].
        Heartbeat,
        /// Answered by the [`FromNode::Reply`] with the same id.
        Request { id: RequestId, request: Request },
        /// Which channels the agent's viewers are on. Said before each [`ToNode::Watch`], and again
        /// whenever it changes.
        Channels { agent: AgentId, screen: bool, terminal: bool },
        /// Publish the agent's channels, starting its browser if the screen is one. A node stops
        /// publishing when its link drops, so the server says this again on a new link.
        Watch { agent: AgentId },
        /// The last session on this screen has ended.
        Unwatch { agent: AgentId },
        Answer { agent: AgentId, sdp: String },
        OfferRefused { agent: AgentId, detail: String },
        /// An agent has connected to its CDP address: dial [`TUNNEL_PATH`].
        OpenTunnel { agent: AgentId, tunnel: TunnelId },
        Agent { agent: AgentId, order: crate::agents::AgentOrder },
        /// Close the agent's gate, and take input of this epoch. It replaces an older grant in its
        /// scope, with no moment between in which the same agent can act: that is a hand-over.
        Grant { grant: Grant, scope: crate::Scope },
        Release { agent: AgentId, epoch: Epoch, reason: ReleaseReason },
        ReleaseNoted { epoch: Epoch },
        /// Said again on each new link. A node ignores one that it has already begun.
        Record { order: RecordOrder },
        StopRecording { recording: RecordingId },
        /// Begin a demonstration under this grant. The grant's end finishes it.
        Demonstrate { grant: Grant, demonstration: DemonstrationId },
        Teach { grant: Grant, demonstration: DemonstrationId, order: TeachOrder },
    }

    /// A node's wall clock.
    #[derive(Copy, Eq)]
    pub struct Clock {
        #[ts(type = "number")]
        pub unix_ms: i64,
        pub utc_offset_seconds: i32,
    }

    /// A browser tab. The node cuts both fields to a bounded length.
    #[derive(Default, Eq)]
    pub struct Page {
        pub title: String,
        pub url: String,
    }
}

#[cfg(test)]
mod tests {
    use super::Versions;

    #[test]
    fn the_newest_shared_version_is_chosen_or_the_older_side_is_named() {
        let agree = |node, server| {
            let [node, server] = [node, server].map(|text| Versions::parse(text).unwrap());
            assert_eq!(Versions::parse(&server.to_string()), Some(server));
            Versions::agree(node, server)
        };
        assert_eq!(
            [agree("1", "1-3"), agree("1-4", "2-3"), agree("3-5", "1-3")],
            [1, 3, 3].map(Ok)
        );
        assert!(agree("1-2", "3-4").unwrap_err().ends_with("upgrade the node"));
        assert!(agree("3-4", "2").unwrap_err().ends_with("upgrade the server"));
    }
}
