//! What goes into [`Controls`](super::Controls), and what comes out.

use std::time::{Duration, Instant};

use deskside_protocol::api::Person;
use deskside_protocol::control::{Epoch, Grant, Notice};
use deskside_protocol::link::ToNode;
use deskside_protocol::{AgentId, BootId, CloseReason, OrgId, Policy, ReleaseReason, Role};
use deskside_protocol::{SessionId, UserId, ViewerId};

use crate::access::Access;

/// A person at one page.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Seat {
    pub org: OrgId,
    pub person: Person,
    pub role: Role,
    pub agent: AgentId,
    pub session: SessionId,
    pub viewer: ViewerId,
}

#[derive(Debug, Clone)]
pub enum Event {
    LinkUp {
        boot: BootId,
    },
    LinkDown,
    /// The node's owner and policies, as they are now.
    Access(Access),
    Role {
        user: UserId,
        role: Role,
    },
    Take(Seat),
    Request(Seat),
    CancelRequest {
        viewer: ViewerId,
    },
    Answer {
        viewer: ViewerId,
        hand_over: bool,
    },
    /// Answers [`Effect::Record`], before any other event. `since` is only passed on to pages.
    Recorded {
        seat: Seat,
        epoch: Epoch,
        since: String,
    },
    /// Answers [`Effect::Record`] if it may or may not have ended this viewer's span.
    Doubted {
        viewer: ViewerId,
    },
    /// From the node: its gate is closed.
    Granted {
        grant: Grant,
    },
    /// From the node: its gate is open.
    Released {
        epoch: Epoch,
        reason: ReleaseReason,
    },
    /// The viewer has sent input, or has said to keep control.
    Active {
        viewer: ViewerId,
    },
    Extend {
        viewer: ViewerId,
    },
    GiveBack {
        viewer: ViewerId,
        note: Option<String>,
    },
    /// The viewer's socket is gone. It was last heard at `heard`.
    Left {
        viewer: ViewerId,
        heard: Instant,
    },
    SignedOut {
        viewer: ViewerId,
    },
    SessionEnded {
        session: SessionId,
        reason: CloseReason,
    },
    /// The server is stopping.
    Stop,
    Timeout,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    /// Write a grant, and in the same transaction end the span that it `replaces` as handed over.
    /// Nothing has changed yet: if the write is refused, there is no more to do.
    Record {
        seat: Seat,
        replaces: Option<Epoch>,
    },
    RecordRelease {
        org: OrgId,
        agent: AgentId,
        epoch: Epoch,
        reason: ReleaseReason,
    },
    Tell(ToNode),
    /// Let this viewer's input through.
    Admit {
        viewer: ViewerId,
        grant: Grant,
    },
    /// Let nobody's input through.
    Bar {
        agent: AgentId,
    },
    /// Tell the screen's viewers, and its agent unless a hand-over keeps that paused.
    Ended {
        seat: Seat,
        reason: ReleaseReason,
        note: Option<String>,
    },
    Notify {
        viewer: ViewerId,
        notice: Notice,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Refusal {
    Policy(Policy),
    HeldBy(Person),
    RequestedBy(Person),
    /// The node has yet to confirm a grant or a release.
    Changing,
    NodeOffline,
    /// `again` is true if this person's last try was refused for the same reason.
    TooOften {
        retry_after: Duration,
        again: bool,
    },
    NobodyToAsk,
    NoRequest,
    NotInControl,
    AlreadyExtended,
}
