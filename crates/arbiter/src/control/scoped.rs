//! Control of all of a node's computers. The scope says whether that is one, or one for each agent.

use std::collections::BTreeMap;
use std::time::Instant;

use deskside_protocol::control::{Grant, Mode};
use deskside_protocol::{AgentId, Computer, Limits, Policy, Role, UserId, ViewerId};

use super::{Control, Effect, Event, Refusal, Seat};

#[derive(Debug)]
pub struct Controls {
    /// Knows the link and the policies, and answers for each computer that has had no grant.
    vacant: Control,
    /// At most one for each agent.
    computers: BTreeMap<Computer, Control>,
}

impl Controls {
    pub fn new(limits: Limits) -> Self {
        Self { vacant: Control::new(limits), computers: BTreeMap::new() }
    }

    /// When [`Event::Timeout`] is next due.
    pub fn deadline(&self) -> Option<Instant> {
        self.computers.values().filter_map(Control::deadline).min()
    }

    /// Gives the event to the computers that it concerns. The caller carries out the effects, in
    /// order. A refusal changes nothing.
    pub fn handle(&mut self, event: Event, now: Instant) -> Result<Vec<Effect>, Refusal> {
        let Self { vacant, computers } = self;
        let scope = vacant.limits.scope;
        let concerned = match &event {
            Event::Recorded { seat, .. } => {
                let Control { limits, access, link, .. } = *vacant;
                let first = || Control { access, link, ..Control::new(limits) };
                Some(computers.entry(scope.computer_of(seat.agent)).or_insert_with(first))
            }
            Event::Take(seat) | Event::Request(seat) => {
                computers.get_mut(&scope.computer_of(seat.agent))
            }
            Event::Granted { grant } => computers.get_mut(&scope.computer_of(grant.agent)),
            // Epochs number a whole node's grants, so one names its span.
            Event::Released { epoch, .. } => (computers.values_mut())
                .find(|control| control.span.as_ref().is_some_and(|span| span.epoch == *epoch)),
            Event::CancelRequest { viewer }
            | Event::Answer { viewer, .. }
            | Event::Doubted { viewer }
            | Event::Active { viewer }
            | Event::Extend { viewer }
            | Event::GiveBack { viewer, .. }
            | Event::Left { viewer, .. }
            | Event::SignedOut { viewer } => {
                computers.values_mut().find(|control| control.involves(*viewer))
            }
            Event::LinkUp { .. }
            | Event::LinkDown
            | Event::Access(_)
            | Event::Role { .. }
            | Event::SessionEnded { .. }
            | Event::Stop
            | Event::Timeout => {
                let mut effects = Vec::new();
                for control in computers.values_mut().chain([vacant]) {
                    effects.extend(control.handle(event.clone(), now)?);
                }
                return Ok(effects);
            }
        };
        concerned.unwrap_or(vacant).handle(event, now)
    }

    /// The error is the policy that refuses.
    pub fn may_control(&self, user: UserId, role: Role) -> Result<(), Policy> {
        self.vacant.may_control(user, role)
    }

    /// Who has control and since when, each from the grant until the gate is open again.
    pub fn holders(&self) -> impl Iterator<Item = (&Seat, &str)> {
        self.computers.values().filter_map(Control::holder)
    }

    /// Who has paused this agent.
    pub fn holder(&self, agent: AgentId) -> Option<(&Seat, &str)> {
        self.of(agent).holder().filter(|(seat, _)| seat.agent == agent)
    }

    /// Whether this viewer has control, or is asking for it.
    pub fn involves(&self, viewer: ViewerId) -> bool {
        self.computers.values().any(|control| control.involves(viewer))
    }

    /// The grant under which this viewer drives.
    pub fn grant_of(&self, viewer: ViewerId) -> Option<Grant> {
        let mut spans = self.computers.values().filter_map(|control| control.span.as_ref());
        let span = spans.find(|span| span.seat.viewer == viewer)?;
        (span.confirmed && !span.is_releasing()).then(|| span.grant())
    }

    pub fn is_counting_down(&self, viewer: ViewerId) -> bool {
        self.computers
            .values()
            .any(|control| control.involves(viewer) && control.is_counting_down())
    }

    /// Control, as a viewer of this agent sees it.
    pub fn mode(&self, viewer: ViewerId, agent: AgentId, now: Instant) -> Mode {
        self.of(agent).mode(viewer, agent, now)
    }

    fn of(&self, agent: AgentId) -> &Control {
        self.computers.get(&self.vacant.limits.scope.computer_of(agent)).unwrap_or(&self.vacant)
    }
}
