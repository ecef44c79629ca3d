//! One call, through every check and to its answer.

use std::sync::Arc;

use deskside_protocol::tools::call::{Answer, Call, Content, ToolCode};
use deskside_protocol::tools::server::REQUEST_TAKEOVER;
use deskside_protocol::tools::{self, MAX_INTENT_CHARS, Tool};
use deskside_protocol::{AgentId, OrgId, ProblemCode};
use serde_json::Value;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::line::{self, Pending};
use super::{permit, takeover};
use crate::app::App;
use crate::desk::Desk;
use crate::fleet::refusal;
use crate::http::ApiError;
use crate::runs;
use crate::storage::Permits;

/// Who calls, and how to reach them meanwhile.
pub struct Caller {
    pub app: Arc<App>,
    pub org: OrgId,
    pub agent: AgentId,
    /// Cancelled when the client stops waiting.
    pub given_up: CancellationToken,
    /// What a long call is waiting for.
    pub progress: watch::Sender<String>,
}

/// An answer that ends a call early.
pub type Refused = Box<Answer>;

pub fn refused(code: ToolCode, detail: impl std::fmt::Display) -> Refused {
    Box::new(Answer::refusal(code, detail))
}

impl From<ApiError> for Refused {
    fn from(error: ApiError) -> Self {
        use ProblemCode::*;
        let code = match error.problem.code {
            BadRequest => ToolCode::BadArguments,
            FleetStopped | NodePaused | NodeDisabled | NodeDraining => ToolCode::Stopped,
            AgentPaused => ToolCode::Paused,
            RateLimited | ClientLimit => ToolCode::Busy,
            NotFound => ToolCode::NotFound,
            _ => ToolCode::Unavailable,
        };
        refused(code, error.problem.detail)
    }
}

impl Caller {
    pub async fn call(&self, name: &str, arguments: Value) -> Answer {
        let tool = tools::find(name);
        let answer = match tool {
            Some(tool) => self.check_and_call(tool, arguments).await.unwrap_or_else(|it| *it),
            None => *refused(ToolCode::NotAllowed, "There is no such tool. List the tools again."),
        };
        let labels =
            [tool.map_or("unknown", |it| it.name), answer.code.map_or("OK", |it| it.as_str())];
        self.app.metrics.tool_calls.with_label_values(&labels).inc();
        answer
    }

    async fn check_and_call(&self, tool: &Tool, mut arguments: Value) -> Result<Answer, Refused> {
        let (permits, desk) = self.admit(tool).await?;
        runs::renew_soon(&self.app, self.agent);
        let intent = arguments.as_object_mut().and_then(|fields| fields.remove("intent"));
        let intent = intent.as_ref().and_then(Value::as_str);
        let _intent = intent.map(|it| it.chars().take(MAX_INTENT_CHARS).collect::<String>());
        let (tool_name, unarmed) = (tool.name.to_owned(), permits.needs_approval.clone());
        let call = Call { tool: tool_name, arguments, unarmed, ..Call::default() };
        if tool.name == REQUEST_TAKEOVER {
            return takeover::request(self, &desk, call.arguments()?).await;
        }
        let Pending { answer, frames: _frames } =
            desk.tool_line(self.agent).await?.send(call, self.given_up.clone());
        let mut answer = answer.await.unwrap_or_else(|_| line::lost());
        if answer.code != Some(ToolCode::Paused) && !self.given_up.is_cancelled() {
            let news = desk.take_hand_back(self.agent).await;
            answer.content.extend(news.map(|it| Content::Text { text: takeover::told(&it) }));
        }
        Ok(answer)
    }

    /// Refuses what the agent may not do now.
    pub async fn admit(&self, tool: &Tool) -> Result<(Permits, Desk), Refused> {
        let permits = permit::read(&self.app, self.org, self.agent).await?;
        permits.allow(tool).map_err(|why| refused(ToolCode::NotAllowed, why))?;
        let stop = self.app.store.fleet_stop(self.org).await.map_err(ApiError::from)?;
        if let Some(refusal) = refusal::of_new_work(stop.as_ref(), permits.node_state) {
            return Err(refusal.into());
        }
        if permits.paused {
            let detail = "Paused: an admin has paused this agent. Wait until they resume it.";
            return Err(refused(ToolCode::Paused, detail));
        }
        let node = permits.node.ok_or_else(|| {
            refused(
                ToolCode::Unavailable,
                "This agent has no computer. An admin can pin it to one.",
            )
        })?;
        Ok((permits, self.app.desks.of(node)))
    }
}
