//! Recordings of sessions, and the receipts of Runs. Times are RFC 3339 in UTC.
//!
//! A node uploads a recording on a WebSocket of its own, at [`UPLOAD_PATH`]. Each binary frame
//! continues the file and ends where a player may stop: after an MP4 fragment, or a line of an
//! asciicast. Each text frame is a [`ToUploader`] or a [`FromUploader`].

use crate::api::{ControlSpan, Person, Run};
use crate::{AgentId, Channel, NodeId, RecordingId, SessionId};

/// The node dials this, followed by `/` and a recording's id, with its token.
pub const UPLOAD_PATH: &str = "/api/v1/node/recordings";
/// A binary frame on that socket.
pub const MAX_PIECE_BYTES: usize = 1 << 20;
pub const DEFAULT_RETENTION_DAYS: u32 = 14;
pub const RETENTION_DAYS: std::ops::RangeInclusive<u32> = 1..=90;

crate::closed_set! {
    RecordingState {
        Recording = "recording",
        /// It has ended, and can be played.
        Saved = "saved",
        /// Nothing of it was stored.
        Failed = "failed",
        /// The retention sweep has deleted it.
        Expired = "expired",
    }
}

crate::closed_set! {
    /// Why a recording ended before its session did, or why there is none.
    NotRecorded {
        /// Nobody took control, and the node's owner has not opted in.
        Watching = "watching",
        StorageUnavailable = "storage-unavailable",
        SizeLimit = "size-limit",
        TimeLimit = "time-limit",
        /// The node or the server stopped, or the node could not send it.
        Interrupted = "interrupted",
        Expired = "expired",
    }
}

crate::wire! {
    /// What a node is told to record.
    #[derive(Eq)]
    pub struct RecordOrder {
        pub id: RecordingId,
        pub agent: AgentId,
        pub channel: Channel,
        /// Drawn into each frame of a screen, and the title of a terminal's asciicast.
        pub watermark: String,
        /// What is left of the session's limits.
        #[ts(type = "number")]
        pub max_bytes: u64,
        pub max_seconds: u32,
    }

    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum ToUploader {
        /// This much of the file is stored, and the node may forget it. The first one on a socket
        /// says where to go on from.
        Stored {
            #[ts(type = "number")]
            bytes: u64,
        },
        /// The server takes no more of it.
        Refused,
    }

    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum FromUploader {
        /// Follows each binary frame: how long the file now plays.
        Reached { duration_ms: u32 },
        /// The last message. `why` is `None` if the server told it to stop.
        Ended { why: Option<NotRecorded> },
    }

    /// Whether a viewer's channel is being recorded.
    #[derive(Copy, Eq, Default)]
    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum RecordingView {
        /// Nothing calls for a recording.
        #[default]
        Off,
        On,
        /// It should be recorded, and is not, or no longer.
        Stopped { why: NotRecorded },
    }

    /// One channel of one session.
    pub struct Recording {
        pub id: RecordingId,
        pub session_id: SessionId,
        pub agent_id: AgentId,
        pub agent_name: String,
        pub node_id: NodeId,
        pub node_name: String,
        pub channel: Channel,
        /// What was captured. Secrets are masked only in a browser.
        #[serde(default)]
        pub screen: crate::agents::ScreenKind,
        pub state: RecordingState,
        pub why: Option<NotRecorded>,
        /// The moment at which it starts to play.
        pub started_at: String,
        pub duration_ms: u32,
        #[ts(type = "number")]
        pub bytes: u64,
        pub expires_at: String,
        /// The session's spans of control.
        pub spans: Vec<ControlSpan>,
        /// How many steps the session's take-overs left, for a Skill.
        pub steps: u32,
    }

    /// A Run, and what people did on its agent's computer meanwhile.
    pub struct Receipt {
        pub run: Run,
        pub agent_name: String,
        /// Oldest first. Those on nodes that the caller may not watch are left out.
        pub sessions: Vec<ReceiptSession>,
    }

    pub struct ReceiptSession {
        pub id: SessionId,
        pub person: Person,
        pub node_id: NodeId,
        pub node_name: String,
        pub channel: Channel,
        pub opened_at: String,
        pub closed_at: Option<String>,
        pub spans: Vec<ControlSpan>,
        pub recordings: Vec<Recording>,
        /// Set when none of them can be played.
        pub not_recorded: Option<NotRecorded>,
        /// How many steps its take-overs left, for a Skill.
        pub steps: u32,
    }

    /// What a model was asked, in a Run that drafted a Skill.
    #[derive(Default)]
    pub struct Cost {
        /// `None` when rules alone drafted it.
        pub model: Option<String>,
        pub input_tokens: u32,
        pub output_tokens: u32,
        /// `None` unless the operator has set the model's prices.
        pub usd: Option<f64>,
    }
}
