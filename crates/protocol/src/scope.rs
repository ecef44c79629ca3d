//! What counts as one computer.

use crate::AgentId;

crate::closed_set! {
    /// What the limit on sessions and the rule of one controller apply to.
    #[derive(Default)]
    Scope {
        #[default]
        Node = "node",
        Agent = "agent",
    }
}

/// One computer of a node: an agent's own, or `None` for the one that all of its agents share.
pub type Computer = Option<AgentId>;

impl Scope {
    pub fn computer_of(self, agent: AgentId) -> Computer {
        (self == Self::Agent).then_some(agent)
    }
}
