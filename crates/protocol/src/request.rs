//! What the server asks of a node over its link, and waits for.

use crate::ProblemCode;
use crate::terminal::TerminalId;
use crate::tools::Part;

crate::wire! {
    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum Request {
        /// Refuse every agent's CDP commands with these words or, with none, take them again.
        /// A halt is said again on each new link, ahead of the first heartbeat.
        Halt { why: Option<String> },
        ReadProfile { agent: crate::AgentId },
        /// Ends the agent's browser and shell, and deletes its logins and files.
        ResetProfile { agent: crate::AgentId },
        ReadComputer { agent: crate::AgentId },
        Container { agent: crate::AgentId, order: crate::containers::ContainerOrder },
    }

    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum Reply {
        Done,
        Profile { profile: crate::profile::Profile },
        Computer { computer: ComputerNow },
        Container { container: Option<crate::containers::Container> },
        /// `detail` names the cause and the way out.
        Failed { code: ProblemCode, detail: String },
    }

    /// What is going on at an agent's computer.
    pub struct ComputerNow {
        /// Null where the node cannot measure it.
        pub load: Option<Load>,
        /// In the last 10 seconds, the most recent first.
        pub acting: Vec<Acting>,
        /// The agent's commands that run, and the last that ended. The oldest is first.
        pub terminals: Vec<AgentTerminal>,
    }

    /// Of the whole machine, in bytes. The disk is the volume that the agents' files are on.
    pub struct Load {
        pub cpu_percent: u32,
        #[ts(type = "number")]
        pub memory_used: u64,
        #[ts(type = "number")]
        pub memory_total: u64,
        #[ts(type = "number")]
        pub disk_used: u64,
        #[ts(type = "number")]
        pub disk_total: u64,
    }

    pub struct Acting {
        pub who: Actor,
        pub part: Part,
        pub seconds_ago: u32,
    }

    pub struct AgentTerminal {
        pub id: TerminalId,
        /// Its start, without secrets.
        pub command: String,
        pub running: bool,
    }
}

crate::closed_set! {
    Actor {
        Agent = "agent",
        Person = "person",
    }
}
