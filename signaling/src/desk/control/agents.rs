//! What agents ask and are told. It is kept only in memory, since a note may hold anything.

use std::time::Instant;

use deskside_arbiter::ask::Asker;
use deskside_arbiter::control::Seat;
use deskside_protocol::control::{AgentControl, Ask, HandBack};
use deskside_protocol::{AgentId, ReleaseReason};
use jiff::Timestamp;
use tokio::sync::watch;

use crate::desk::task::{State, now};
use crate::http::{ApiError, ApiResult};
use crate::storage::rfc3339;

pub(in crate::desk) struct Agent {
    pub asker: Asker,
    /// The last hand-back, until a tool's result has carried it.
    pub untold: Option<HandBack>,
    told: watch::Sender<AgentControl>,
}

impl Default for Agent {
    fn default() -> Self {
        let asker = Asker::default();
        Self { told: watch::Sender::new(asker.view()), untold: None, asker }
    }
}

impl State {
    pub fn control_of(&mut self, agent: AgentId) -> watch::Receiver<AgentControl> {
        self.agents.entry(agent).or_default().told.subscribe()
    }

    /// With no reason, withdraws the agent's request.
    pub fn ask(&mut self, agent: AgentId, reason: Option<String>) -> ApiResult<AgentControl> {
        let asker = &mut self.agents.entry(agent).or_default().asker;
        match reason {
            Some(reason) => asker
                .ask(Ask { reason, at: rfc3339(Timestamp::now()) }, now())
                .map_err(|refusal| ApiError::too_often("asks", refusal.retry_after))?,
            None => asker.withdraw(),
        }
        Ok(self.ask_changed(agent))
    }

    pub(super) fn ask_changed(&mut self, agent: AgentId) -> AgentControl {
        self.tell_agents();
        self.show(|viewer| viewer.agent == agent);
        self.agents.entry(agent).or_default().asker.view()
    }

    pub(super) fn hand_back(&mut self, seat: &Seat, reason: ReleaseReason, note: Option<String>) {
        if self.control.holder(seat.agent).is_none() {
            let (person, at) = (seat.person.clone(), rfc3339(Timestamp::now()));
            let hand_back = HandBack { person, at, reason, note };
            let agent = self.agents.entry(seat.agent).or_default();
            agent.asker.resume(hand_back.clone());
            // A later take-over must not cost the agent a note that it has yet to read.
            let earlier = agent.untold.take().filter(|it| it.note.is_some());
            agent.untold = earlier.filter(|_| hand_back.note.is_none()).or(Some(hand_back));
        }
    }

    /// When a request for a person next expires.
    pub fn asks_deadline(&self) -> Option<Instant> {
        self.agents.values().filter_map(|agent| agent.asker.deadline()).min()
    }

    pub(super) fn tell_agents(&mut self) {
        for (seat, since) in self.control.holders() {
            let asker = &mut self.agents.entry(seat.agent).or_default().asker;
            asker.pause(seat.person.clone(), since.to_owned());
        }
        for Agent { asker, told, .. } in self.agents.values_mut() {
            asker.expire(now());
            told.send_replace(asker.view());
        }
    }
}
