//! What the server asks of a node over its link, and waits for.

use crate::ProblemCode;

crate::wire! {
    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum Request {
        /// Refuse every agent's CDP commands with these words or, with none, take them again.
        /// A halt is said again on each new link, ahead of the first heartbeat.
        Halt { why: Option<String> },
        ReadProfile { agent: crate::AgentId },
        /// Ends the agent's browser and shell, and deletes its logins and files.
        ResetProfile { agent: crate::AgentId },
    }

    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum Reply {
        Done,
        Profile { profile: crate::profile::Profile },
        /// `detail` names the cause and the way out.
        Failed { code: ProblemCode, detail: String },
    }
}
