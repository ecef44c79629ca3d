//! One type for each kind of id, so that they cannot be mixed up.

use uuid::Uuid;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        crate::wire! {
            $(#[$doc])*
            #[derive(Copy, Eq, Hash, PartialOrd, Ord)]
            pub struct $name(Uuid);
        }

        impl $name {
            /// A fresh id. Ids sort by the time they were made, so they also serve as cursors.
            pub fn generate() -> Self {
                Self(Uuid::now_v7())
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }

        impl std::str::FromStr for $name {
            type Err = uuid::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }
    )*};
}

ids! {
    OrgId,
    UserId,
    AgentId,
    NodeId,
    /// One run of a node's process. A new one means that the node restarted.
    BootId,
    /// One person on one agent and node.
    SessionId,
    /// One page or player attached to a session.
    ViewerId,
    /// One agent's screen on one node, as the SFU knows it.
    StreamId,
    /// One CDP connection of an agent, carried from the server to a node.
    TunnelId,
    RunId,
    TaskId,
    AuditId,
    InvitationId,
    /// One API token of a person's.
    TokenId,
    EnrolmentId,
    /// One request to a node, and its reply.
    RequestId,
    /// One channel of one session, recorded.
    RecordingId,
    DemonstrationId,
    SkillId,
    DecisionId,
    MessageId,
    /// One saved login.
    LoginId,
    ScriptId,
}
