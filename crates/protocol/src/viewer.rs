//! A page's WebSocket to the server: one JSON message in each text frame.
//!
//! The page opens a session, then dials `/api/v1/sessions/{id}/socket?ticket=…`. The socket is the
//! viewer: when it closes, the viewer detaches and its media stops. The server keeps it alive with
//! WebSocket pings, which a browser answers even while it throttles a hidden tab's timers.

use crate::api::{Brief, Problem};
use crate::control::{ControlView, Notice};
use crate::input::Dialog;
use crate::link::{Clock, Page};
use crate::{Channel, CloseReason, Quality, Restarted, SessionState};

crate::wire! {
    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum FromPage {
        /// One receive-only video section and the data channel; no candidates are needed. A new
        /// offer replaces this viewer's connection. `quality` overrides the person's choice for
        /// this viewer alone, and is not remembered.
        Offer {
            sdp: String,
            #[ts(optional)]
            #[serde(skip_serializing_if = "Option::is_none")]
            quality: Option<Quality>,
        },
        /// Like `Offer`, but the picture and input go on this socket. See [`crate::piped`].
        Pipe {
            #[ts(optional)]
            #[serde(skip_serializing_if = "Option::is_none")]
            quality: Option<Quality>,
        },
        /// The page's new ICE credentials, for the connection that it has.
        RestartIce { ufrag: String, password: String },
        /// Switches this viewer, and is remembered for the person and node.
        Quality { quality: Quality },
        /// Switches this viewer, which keeps its connection and any control that it has.
        Channel { channel: Channel },
        /// Asks for a keyframe.
        Refresh,
        /// Takes control if it is free, or moves it here from another of this person's pages.
        TakeControl,
        /// The note goes to the agent.
        GiveBack {
            #[ts(optional)]
            #[serde(skip_serializing_if = "Option::is_none")]
            note: Option<String>,
        },
        /// Stops the idle countdown.
        KeepControl,
        /// Starts the ceiling over, once in a grant.
        Extend,
        /// Asks the controller to hand over.
        RequestControl,
        CancelRequest,
        AnswerRequest { hand_over: bool },
        /// Turns down the agent's request for a person.
        DismissAsk,
        /// Starts a demonstration. Only the viewer that has control may.
        Demonstrate { intent: String },
        Teach { order: crate::steps::TeachOrder },
    }

    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum ToPage {
        /// Sent first, and again whenever any part of it changes.
        View { view: Box<View> },
        Answer { sdp: String },
        /// Answers `Pipe`. Binary messages before it belong to an earlier pipe.
        Piped,
        IceRestarted { ice: Ice },
        /// Sent on attaching and at each of the node's heartbeats. `bytes` is what the session's
        /// viewers have been sent since it opened.
        Tick {
            clock: Clock,
            #[ts(type = "number")]
            bytes: u64,
        },
        Restarted { what: Restarted },
        Notice { notice: Notice },
        /// A message from this page was refused. The socket stays open.
        Problem { problem: Box<Problem> },
        /// The last message.
        Ended { reason: CloseReason },
    }

    /// The server's side of a restarted connection.
    pub struct Ice {
        pub ufrag: String,
        pub password: String,
        /// SDP attributes, each from `candidate:` on.
        pub candidates: Vec<String>,
    }

    /// A TURN server, as `RTCPeerConnection` takes it.
    pub struct IceServer {
        pub urls: Vec<String>,
        pub username: String,
        pub credential: String,
    }

    /// What one viewer needs to draw the surface.
    pub struct View {
        pub state: SessionState,
        pub channel: Channel,
        /// What the screen channel captures. It stays the same for a whole session.
        #[serde(default)]
        pub screen: crate::agents::ScreenKind,
        /// The tier that this viewer asked for.
        pub chosen: Quality,
        /// The tier that it is sent: lower than `chosen` while its connection is slow.
        pub active: Quality,
        /// The tiers that this screen has. An external one may have fewer than three.
        pub qualities: Vec<Quality>,
        pub page: Option<Page>,
        /// `None` when the agent has no Run in flight.
        pub brief: Option<Brief>,
        /// Why the agent's browser does not start, if it does not.
        pub failure: Option<String>,
        pub control: ControlView,
        pub dialog: Option<Dialog>,
        #[serde(default)]
        pub recording: crate::recording::RecordingView,
        pub teaching: Option<crate::teach::Teaching>,
    }
}
