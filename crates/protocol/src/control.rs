//! Who has control, as pages and agents are told it. Times are RFC 3339 in UTC.

use crate::api::Person;
use crate::{AgentId, Policy, ReleaseReason};

/// A hand-back note, or an agent's reason for asking for a person.
pub const MAX_NOTE_CHARS: usize = 2000;

crate::wire! {
    /// Numbers a node's grants. Each is higher than the last, across restarts too.
    #[derive(Copy, Eq, Hash, PartialOrd, Ord)]
    pub struct Epoch(#[ts(type = "number")] pub u64);

    /// One grant of control over one agent's screen.
    #[derive(Copy, Eq)]
    pub struct Grant {
        pub agent: AgentId,
        pub epoch: Epoch,
    }

    /// Control, as one viewer sees it.
    pub struct ControlView {
        pub mode: Mode,
        /// The policy that keeps this person from taking control, if one does.
        pub denied_by: Option<Policy>,
        /// The agent's open request for a person.
        pub ask: Option<Ask>,
    }

    /// Each `*_in_ms` counts from when the message was sent, so no two clocks need agree.
    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum Mode {
        /// Nobody has control of this computer.
        Free,
        /// This viewer's grant waits for the node to close the gate.
        Taking,
        /// This viewer has control.
        Yours {
            since: String,
            ends_in_ms: u32,
            can_extend: bool,
            /// Set during the idle countdown.
            idle_in_ms: Option<u32>,
            /// Someone who is asking for control.
            request: Option<Request>,
        },
        /// Another viewer has control of this computer.
        Other {
            person: Person,
            since: String,
            /// False when they drive another agent's screen, and this agent keeps working.
            same_agent: bool,
            /// Set while this viewer's own request waits for an answer.
            request_declines_in_ms: Option<u32>,
        },
    }

    pub struct Request {
        pub person: Person,
        pub declines_in_ms: u32,
    }

    /// Something that happened to control, told once.
    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum Notice {
        /// To every viewer of the screen. `yours` is true for the one that had control.
        Released { reason: ReleaseReason, yours: bool },
        /// To the requester: the controller kept control.
        RequestDeclined { by: Person },
        RequestUnanswered { by: Person },
    }

    /// An agent's request for a person.
    #[derive(Eq)]
    pub struct Ask {
        pub reason: String,
        pub at: String,
    }

    pub struct NewAsk {
        pub reason: String,
    }

    /// Control, as an agent sees it.
    pub struct AgentControl {
        /// True from the grant until the gate is open again.
        pub paused: bool,
        pub controller: Option<Person>,
        pub since: Option<String>,
        /// Its request for a person, until that ends in a hand-back or is dismissed.
        pub ask: Option<Ask>,
        /// Whether its last request was dismissed or expired, with nobody taking control.
        pub ask_dismissed: bool,
        /// How the last take-over ended.
        pub hand_back: Option<HandBack>,
    }

    pub struct HandBack {
        pub person: Person,
        pub at: String,
        pub reason: ReleaseReason,
        /// What the person wrote, if anything.
        pub note: Option<String>,
    }
}
