//! What an agent did with its tools, and the scripts that do it again.

use crate::tools::call::{Act, ToolCode};
use crate::{AgentId, RunId, ScriptId};

/// Of one agent.
pub const MAX_SCRIPTS: usize = 100;
pub const MAX_SCRIPT_STEPS: usize = 200;
pub const MAX_SCRIPT_NAME_CHARS: usize = 80;

crate::closed_set! {
    /// One of an action's two frames.
    Moment {
        Before = "before",
        After = "after",
    }
}

crate::closed_set! {
    ReplayState {
        Running = "running",
        Succeeded = "succeeded",
        /// It stopped at the step after those that are done.
        Stopped = "stopped",
    }
}

crate::wire! {
    /// One action, done or refused.
    pub struct JournalEntry {
        pub agent_id: AgentId,
        /// Its place in its agent's chain, from 1.
        #[ts(type = "number")]
        pub seq: i64,
        pub at: String,
        pub run_id: Option<RunId>,
        pub tool: String,
        /// The agent's own word for why.
        pub intent: Option<String>,
        pub act: Act,
        /// Set if it was refused, or failed.
        pub code: Option<ToolCode>,
        /// The SHA-256 of each frame that it has.
        pub before: Option<String>,
        pub after: Option<String>,
        /// Whether its frames have passed their time, and are gone.
        pub frames_expired: bool,
        /// Actions just before it that could not be written down.
        pub lost: u32,
        pub hash: String,
    }

    #[serde(deny_unknown_fields)]
    pub struct NewScript {
        pub name: String,
    }

    pub struct Script {
        pub id: ScriptId,
        pub agent_id: AgentId,
        pub name: String,
        /// The Run that it was saved from.
        pub run_id: RunId,
        pub created_at: String,
        pub step_count: u32,
        /// Empty in a list.
        pub steps: Vec<ScriptStep>,
    }

    pub struct ScriptStep {
        pub tool: String,
        pub intent: Option<String>,
        pub act: Act,
    }

    /// A Run that follows a script.
    pub struct Replay {
        pub run_id: RunId,
        pub script_id: ScriptId,
        pub state: ReplayState,
        pub steps: u32,
        pub done: u32,
        pub stop: Option<ReplayStop>,
    }

    pub struct ReplayStop {
        /// From 1.
        pub step: u32,
        /// What the step is.
        pub summary: String,
        pub code: ToolCode,
        pub detail: String,
    }
}
