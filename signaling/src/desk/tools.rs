//! Each agent's line for tool calls, and the hand-back that it has not been told of.

use deskside_protocol::agents::AgentOrder;
use deskside_protocol::control::HandBack;
use deskside_protocol::{AgentId, TunnelId};
use tokio::sync::oneshot;

use super::Desk;
use super::handle::on_desk;
use super::task::State;
use crate::http::ApiResult;
use crate::tools::line::Line;

impl Desk {
    pub async fn tool_line(&self, agent: AgentId) -> ApiResult<Line> {
        on_desk!(self, |state| state.tool_line(agent))?
    }

    /// Gives each hand-back once.
    pub async fn take_hand_back(&self, agent: AgentId) -> Option<HandBack> {
        on_desk!(self, |state| state.agents.get_mut(&agent)?.untold.take()).ok()?
    }
}

impl State {
    fn tool_line(&mut self, agent: AgentId) -> ApiResult<Line> {
        self.hosted.lines.retain(|_, line| !line.is_closed());
        if let Some(line) = self.hosted.lines.get(&agent) {
            return Ok(line.clone());
        }
        let (tunnel, (waiting, node_end)) = (TunnelId::generate(), oneshot::channel());
        self.order_for(agent, AgentOrder::Tools { tunnel })?;
        self.tunnels.retain(|_, waiting| !waiting.is_closed());
        self.tunnels.insert(tunnel, waiting);
        let (line, work) = Line::open(node_end, self.standing.connections.clone());
        self.services.tasks.spawn(self.services.stop.clone().run_until_cancelled_owned(work));
        self.hosted.lines.insert(agent, line.clone());
        Ok(line)
    }
}
