//! Carries out an agent's tool calls, which the server has allowed, behind the gate.

mod browser;
mod files;
mod socket;
mod terminal;

use std::sync::Arc;

use deskside_protocol::AgentId;
use deskside_protocol::tools::call::{Answer, Call, Frames, ToolCode};
use deskside_protocol::tools::{self, Tool};
use futures_util::future::BoxFuture;
pub use socket::serve;
use tokio::sync::watch;

use crate::Config;
use crate::browser::Browser;
use crate::terminal::Terminals;

const AGENT_PAUSED: &str = "Paused: an admin has paused this agent. Wait until they resume it.";

/// One agent's computer, and what its tools remember. It outlives each link.
#[allow(dead_code)]
pub struct Computer {
    pub config: Arc<Config>,
    pub agent: AgentId,
    /// It does not keep the browser awake: see [`Browser::wake`].
    pub browser: Browser,
    pub terminals: Terminals,
    /// Why every agent's calls are refused, while they are.
    pub halt: watch::Receiver<Option<String>>,
    pub memory: Memory,
}

#[derive(Default)]
#[allow(dead_code)]
pub struct Memory {
    browser: browser::Memory,
    files: files::Memory,
    terminal: terminal::Memory,
}

/// What a call comes to.
pub struct Done {
    pub answer: Answer,
    /// Takes the journal's pictures, once the answer is on its way.
    pub frames: Option<BoxFuture<'static, Frames>>,
}

impl From<Answer> for Done {
    fn from(answer: Answer) -> Self {
        Self { answer, frames: None }
    }
}

impl Computer {
    /// A call that is under way when the gate closes is dropped, and its result with it.
    async fn call(self: &Arc<Self>, call: &Call) -> Done {
        let is_among = |tools: &[Tool]| tools.iter().any(|tool| tool.name == call.tool);
        let running = async {
            if is_among(tools::files::TOOLS) {
                files::call(self, call).await
            } else if is_among(tools::terminal::TOOLS) {
                terminal::call(self, call).await
            } else if is_among(tools::browser::TOOLS) || call.login.is_some() {
                browser::call(self, call).await
            } else {
                let detail = "This computer's Deskside is too old for that tool. Have it upgraded.";
                Answer::refusal(ToolCode::Unavailable, detail).into()
            }
        };
        tokio::select! {
            biased;
            refusal = self.barred() => refusal.into(),
            done = running => done,
        }
    }

    /// Waits until the agent may neither act nor see, and says why.
    async fn barred(&self) -> Answer {
        let (mut paused, mut halted) =
            (self.browser.paused.subscribe(), self.browser.halted.subscribe());
        let mut halt = self.halt.clone();
        let stopped = async { halt.wait_for(Option::is_some).await.ok()?.clone() };
        tokio::select! {
            biased;
            Some(why) = stopped => Answer::refusal(ToolCode::Stopped, why),
            true = async { paused.wait_for(Option::is_some).await.is_ok() } => Answer::paused(),
            _ = async { halted.wait_for(|is| *is).await.is_ok() } => {
                Answer::refusal(ToolCode::Paused, AGENT_PAUSED)
            }
        }
    }
}
