//! Carries out an agent's tool calls, which the server has allowed, behind the gate.

mod about;
mod act;
mod browser;
#[cfg(target_os = "linux")]
mod desktop;
mod files;
mod socket;
mod terminal;

use std::sync::{Arc, Mutex, PoisonError};

use deskside_protocol::AgentId;
use deskside_protocol::agents::ScreenKind;
use deskside_protocol::request::Actor;
use deskside_protocol::tools::call::{Act, Answer, Call, Content, Frames, ToolCode};
use deskside_protocol::tools::{self, Part, Tool};
use futures_util::future::BoxFuture;
pub use socket::serve;
use tokio::sync::watch;

use crate::Config;
use crate::browser::Browser;
use crate::terminal::Terminals;

const AGENT_PAUSED: &str = "Paused: an admin has paused this agent. Wait until they resume it.";

/// One agent's computer, and what its tools remember. It outlives each link.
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
pub struct Memory {
    browser: browser::Memory,
    #[cfg(target_os = "linux")]
    desktop: desktop::Memory,
    files: files::Memory,
    terminal: terminal::Memory,
}

/// An answer that ends a call early.
type Refused = Box<Answer>;

fn refused(code: ToolCode, detail: impl std::fmt::Display) -> Refused {
    Box::new(Answer::refusal(code, detail))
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

/// An action that cannot be taken back once it has begun, and so is journalled even if its call
/// is dropped.
#[derive(Default)]
struct Begun(Mutex<Option<Act>>);

impl Begun {
    fn set(&self, act: Option<Act>) -> Option<Act> {
        std::mem::replace(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), act)
    }
}

impl Computer {
    /// A call that is under way when the gate closes is dropped, and its result with it.
    async fn call(self: &Arc<Self>, call: &Call, given_up: impl Future) -> Done {
        let begun = Begun::default();
        let is_among = |tools: &[Tool]| tools.iter().any(|tool| tool.name == call.tool);
        let running = async {
            let acted = |part| self.config.sandbox.presence.note(self.agent, Actor::Agent, part);
            #[cfg(target_os = "linux")]
            if is_among(tools::desktop::TOOLS) {
                acted(Part::Browser);
                return desktop::call(self, call, &begun).await;
            }
            if call.tool == tools::files::ABOUT {
                about::answer(self, call).await.into()
            } else if is_among(tools::files::TOOLS) {
                acted(Part::Files);
                self.finish(files::call(self, call, &begun).await, Part::Files)
            } else if is_among(tools::terminal::TOOLS) {
                acted(Part::Terminal);
                self.finish(terminal::call(self, call, &begun).await, Part::Terminal)
            } else if is_among(tools::browser::TOOLS) || call.login.is_some() {
                acted(Part::Browser);
                browser::call(self, call, &begun).await
            } else {
                let detail = "This computer's Deskside is too old for that tool. Have it upgraded.";
                Answer::refusal(ToolCode::Unavailable, detail).into()
            }
        };
        let mut done: Done = tokio::select! {
            biased;
            refusal = self.barred() => refusal.into(),
            done = running => done,
            _ = given_up => Answer::refusal(ToolCode::Timeout, "The client stopped waiting.").into(),
        };
        done.answer.act = done.answer.act.or(begun.set(None));
        done
    }

    /// Hides what people typed as secrets, and says if one of them has been at this part.
    fn finish(&self, outcome: Result<Answer, Refused>, part: Part) -> Done {
        let mut answer = outcome.unwrap_or_else(|refusal| *refusal);
        self.browser.hide(answer.content.iter_mut().filter_map(|content| match content {
            Content::Text { text } => Some(text),
            Content::Image { .. } => None,
        }));
        if let Some(ago) = self.config.sandbox.presence.take_news(self.agent, part) {
            let what =
                if part == Part::Files { "changed a file here" } else { "used the terminal" };
            let text = format!("The person {what} {} s ago.", ago.as_secs());
            answer.content.push(Content::Text { text });
        }
        answer.into()
    }

    /// Waits until the agent may neither act nor see, and says why.
    async fn barred(&self) -> Answer {
        let (mut paused, mut halted) =
            (self.browser.paused.subscribe(), self.browser.halted.subscribe());
        let mut halt = self.halt.clone();
        let stopped = async { halt.wait_for(Option::is_some).await.ok()?.clone() };
        let is_on_machine = *self.browser.kind.borrow() == ScreenKind::Machine;
        tokio::select! {
            biased;
            Some(why) = stopped => Answer::refusal(ToolCode::Stopped, why),
            why = crate::container::refused(&self.config, self.agent) => {
                Answer::refusal(ToolCode::Stopped, why)
            }
            why = self.config.own_screen.stopped(), if is_on_machine => {
                Answer::refusal(ToolCode::Stopped, why)
            }
            true = async { paused.wait_for(Option::is_some).await.is_ok() } => Answer::paused(),
            _ = async { halted.wait_for(|is| *is).await.is_ok() } => {
                Answer::refusal(ToolCode::Paused, AGENT_PAUSED)
            }
        }
    }
}
