//! Carries out the server's orders about one agent.

use deskside_protocol::AgentId;
use deskside_protocol::agents::AgentOrder;

use super::Link;
use crate::files;

impl Link<'_> {
    pub(super) fn obey_for(&mut self, agent: AgentId, order: AgentOrder) {
        let outcome = match order {
            AgentOrder::Configure { options, paused } => {
                self.browsers.configure(agent, options, paused)
            }
            AgentOrder::Wake => self.browsers.of(agent).map(drop),
            AgentOrder::Sleep => return self.browsers.dismiss(agent),
            AgentOrder::Leave => {
                self.publishing.terminals.close(agent);
                return self.browsers.dismiss(agent);
            }
            AgentOrder::Files { tunnel, request, by_agent } => {
                let browser = self.browsers.peek(agent);
                tokio::spawn(files::serve(self.config.clone(), tunnel, request, browser, by_agent));
                return;
            }
        };
        if let Err(why) = outcome {
            tracing::warn!(%agent, "{why}");
        }
    }
}
