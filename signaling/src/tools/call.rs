//! One call, through every check and to its answer.

use std::sync::Arc;

use deskside_protocol::journal::ScriptStep;
use deskside_protocol::tools::call::{Act, Answer, Call, Content, ToolCode};
use deskside_protocol::tools::server::{
    REQUEST_TAKEOVER, VAULT_FILL, VAULT_LIST, VaultList, VaultValue,
};
use deskside_protocol::tools::{self, MAX_INTENT_CHARS, Tool};
use deskside_protocol::{AgentId, OrgId, ProblemCode, RunId};
use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::line::{self, Pending};
use super::{permit, takeover};
use crate::app::App;
use crate::desk::Desk;
use crate::fleet::refusal;
use crate::http::ApiError;
use crate::journal::{self, arming};
use crate::storage::{Deed, Permits};
use crate::{runs, vault};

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

fn no_computer() -> Refused {
    refused(ToolCode::Unavailable, "This agent has no computer. An admin can pin it to one.")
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
        let intent =
            intent.map(|it| journal::line(it, MAX_INTENT_CHARS)).filter(|it| !it.is_empty());
        if tool.name == tools::files::ABOUT {
            arguments = tools::files::about_arguments(permits.access, permits.switches);
        }
        let call = Call { tool: tool.name.to_owned(), arguments, ..Call::default() };
        let mut answer = match tool.name {
            REQUEST_TAKEOVER => return takeover::request(self, &desk, call.arguments()?).await,
            VAULT_LIST => {
                let VaultList {} = call.arguments()?;
                Answer::text(vault::describe(&self.app, self.agent).await?)
            }
            _ => self.on_node(tool, (permits, &desk), call, intent, None).await?,
        };
        if answer.code != Some(ToolCode::Paused) && !self.given_up.is_cancelled() {
            let news = desk.take_hand_back(self.agent).await;
            answer.content.extend(news.map(|it| Content::Text { text: takeover::told(&it) }));
        }
        Ok(answer)
    }

    /// One step of a replay, through the same checks.
    pub async fn repeat(&self, run: RunId, step: &ScriptStep) -> Answer {
        let repeating = async {
            let tool = tools::find(&step.tool).filter(|tool| tool.acts).ok_or_else(|| {
                refused(ToolCode::NotAllowed, "That tool is gone. Save the script from a new Run.")
            })?;
            let (permits, desk) = self.admit(tool).await?;
            let (arguments, repeat) = (step.act.arguments.clone(), Some(step.act.clone()));
            let call = Call { tool: step.tool.clone(), arguments, repeat, ..Call::default() };
            self.on_node(tool, (permits, &desk), call, step.intent.clone(), Some(run)).await
        };
        repeating.await.unwrap_or_else(|it| *it)
    }

    /// Has the node do an admitted call, and journals what it did.
    async fn on_node(
        &self,
        tool: &Tool,
        (permits, desk): (Permits, &Desk),
        mut call: Call,
        intent: Option<String>,
        replay: Option<RunId>,
    ) -> Result<Answer, Refused> {
        let (app, org, agent, at) = (&self.app, self.org, self.agent, Timestamp::now());
        let (node, mut login) = (permits.node.ok_or_else(no_computer)?, None);
        if tool.acts {
            call.unarmed = arming::unarmed(app, agent, node, permits.needs_approval).await?;
        }
        if tool.name == VAULT_FILL {
            let VaultValue { name, field } = call.arguments()?;
            (login, call.login) = Some(vault::fetch(app, agent, &name, field).await?).unzip();
        }
        let Pending { answer, frames } =
            desk.tool_line(agent).await?.send(call, self.given_up.clone());
        let mut answer = answer.await.unwrap_or_else(|_| {
            // It may have been done, so the journal must not pass over it.
            let summary = format!("{}, which the computer did not answer", tool.name);
            let act = tool.acts.then(|| Act { summary, redacted: true, ..Act::default() });
            Answer { act, ..line::lost() }
        });
        if let (Some(login), None) = (login, answer.code) {
            vault::note_use(app, login);
        }
        let (Some(act), code) = (answer.act.clone(), answer.code) else { return Ok(answer) };
        let wanted = act.class.filter(|_| code == Some(ToolCode::ClassUnarmed) && replay.is_none());
        let deed = Deed { org, agent, node, at, replay, tool: tool.name, intent, act, code };
        let request = wanted.map(|class| (deed.clone(), class));
        journal::record(app, deed, frames);
        if let Some((deed, class)) = request {
            answer.content.push(Content::Text { text: arming::ask(app, &deed, class).await });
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
        let node = permits.node.ok_or_else(no_computer)?;
        Ok((permits, self.app.desks.of(node)))
    }
}
