//! Who is at each agent's computer now.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use deskside_protocol::api::Person;
use deskside_protocol::control::Ask;
use deskside_protocol::{AgentId, NodeId, OrgId};
use futures_util::future::join_all;

use super::handle::on_desk;
use super::task::State;
use super::{Desk, Desks, lock};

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

/// Set while a desk may have somebody to tell of. Most of a large fleet has not, and is not asked.
pub(super) type Occupied = Arc<AtomicBool>;

impl Desks {
    pub(super) fn occupied(&self) -> Vec<Desk> {
        let desks = lock(&self.desks);
        desks.values().filter(|desk| desk.occupied.load(Ordering::SeqCst)).cloned().collect()
    }

    /// Of each node that has any. An ask does not name its organization, so check each node's.
    pub async fn presence(&self, org: OrgId) -> Vec<(NodeId, HashMap<AgentId, Presence>)> {
        let ask =
            |desk: Desk| async move { on_desk!(desk, |state| (state.node, state.presence(org))) };
        let reports = join_all(self.occupied().into_iter().map(ask)).await;
        reports.into_iter().flatten().filter(|(_, here)| !here.is_empty()).collect()
    }
}

impl Desk {
    pub async fn controller(&self, org: OrgId, agent: AgentId) -> Option<Person> {
        on_desk!(self, |state| state.presence(org)).ok()?.remove(&agent)?.controller
    }
}

impl State {
    /// Only a job brings somebody, so the desk counts as occupied during each.
    pub fn note_occupied(&self, in_job: bool) {
        let occupied = in_job
            || !self.sessions.is_empty()
            || self.control.holders().next().is_some()
            || self.agents.values().any(|agent| agent.asker.open_ask().is_some());
        self.occupied.store(occupied, Ordering::SeqCst);
    }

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
