//! An agent's contained computer on its node.

use crate::{AgentId, NodeId};

/// Where the workspace is, in the computer's home.
pub const WORKSPACE: &str = "workspace";
pub const MAX_TIMEOUT_SECONDS: u32 = 30 * 24 * 3600;
pub const MAX_FOLDER_BYTES: usize = 1024;
pub const NOT_PERSONAL: &str = "A contained agent cannot have the machine's own screen or its owner's \
                                browser. Choose another screen, or do without the container.";

crate::closed_set! {
    WorkspaceMode {
        /// The node's folder itself.
        Mounted = "mounted",
        ReadOnly = "read-only",
        /// Copied into the home once, when the container is made.
        Copied = "copied",
    }
}

crate::closed_set! {
    ContainerState {
        /// Its programs start when they are used.
        Running = "running",
        /// Nothing of the agent's runs, and its calls are refused.
        Stopped = "stopped",
    }
}

crate::wire! {
    #[serde(deny_unknown_fields)]
    pub struct Workspace {
        /// A whole path on the node, within its `workspace_folders`.
        pub folder: String,
        pub mode: WorkspaceMode,
    }

    #[serde(deny_unknown_fields)]
    pub struct NewContainer {
        #[ts(optional)]
        pub workspace: Option<Workspace>,
        /// It stops this long after each start. By default it never does.
        #[ts(optional)]
        pub timeout_seconds: Option<u32>,
    }

    #[serde(deny_unknown_fields)]
    pub struct StartContainer {
        /// Replaces its time-out. 0 is none.
        #[ts(optional)]
        pub timeout_seconds: Option<u32>,
    }

    pub struct Container {
        pub state: ContainerState,
        pub workspace: Option<Workspace>,
        pub timeout_seconds: Option<u32>,
        /// When its time-out ends, or ended.
        pub stops_at: Option<String>,
    }

    pub struct AgentContainer {
        pub agent_id: AgentId,
        pub node_id: NodeId,
        #[serde(flatten)]
        pub container: Container,
    }

    #[serde(tag = "do", rename_all = "kebab-case")]
    pub enum ContainerOrder {
        Create { new: NewContainer },
        Start { start: StartContainer },
        Stop,
        Remove,
        /// Said on each link, so that a node that has lost its record does not let the agent out.
        Keep { container: Container },
    }
}
