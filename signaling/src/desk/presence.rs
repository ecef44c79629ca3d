//! Who is at each agent's computer now.

use std::collections::HashMap;

use deskside_protocol::api::Person;
use deskside_protocol::control::Ask;
use deskside_protocol::{AgentId, NodeId, OrgId};
use futures_util::future::join_all;

use super::handle::on_desk;
use super::task::State;
use super::{Desk, Desks};

#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Presence {
    /// Everyone with an open session, once each, by name.
    pub watchers: Vec<Person>,
    pub controller: Option<Person>,
    pub ask: Option<Ask>,
}

impl Presence {
    pub fn merge(&mut self, other: Self) {
        self.watchers.extend(other.watchers);
        self.watchers.sort_by(|a, b| (&a.name, a.id).cmp(&(&b.name, b.id)));
        self.watchers.dedup_by_key(|person| person.id);
        self.controller = self.controller.take().or(other.controller);
        self.ask = self.ask.take().or(other.ask);
    }
}

impl Desks {
    /// Of each node that has any. An ask does not name its organization, so check each node's.
    pub async fn presence(&self, org: OrgId) -> Vec<(NodeId, HashMap<AgentId, Presence>)> {
        let ask =
            |desk: Desk| async move { on_desk!(desk, |state| (state.node, state.presence(org))) };
        let reports = join_all(self.all().into_iter().map(ask)).await;
        reports.into_iter().flatten().filter(|(_, here)| !here.is_empty()).collect()
    }
}

impl Desk {
    pub async fn controller(&self, org: OrgId, agent: AgentId) -> Option<Person> {
        on_desk!(self, |state| state.presence(org)).ok()?.remove(&agent)?.controller
    }
}

impl State {
    fn presence(&self, org: OrgId) -> HashMap<AgentId, Presence> {
        let mut here = HashMap::<_, Presence>::new();
        for open in self.sessions.values().filter(|open| open.org == org) {
            here.entry(open.agent).or_default().watchers.push(open.person.clone());
        }
        for (seat, _) in self.control.holders().filter(|(seat, _)| seat.org == org) {
            here.entry(seat.agent).or_default().controller = Some(seat.person.clone());
        }
        for (&id, agent) in &self.agents {
            if let Some(ask) = agent.asker.open_ask() {
                here.entry(id).or_default().ask = Some(ask);
            }
        }
        here
    }
}
