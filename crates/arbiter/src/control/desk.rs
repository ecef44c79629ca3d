//! For tests: the arbiter on a virtual clock, with all that its effects act on.

use std::collections::{BTreeMap, VecDeque};

use deskside_protocol::api::Person;
use deskside_protocol::control::Mode;
use deskside_protocol::{AgentId, Computer, OrgId, Policy, Role, Scope, SessionId, UserId};

use super::*;

pub fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// A node's side of its grants.
#[derive(Default)]
pub struct Node {
    pub held: BTreeMap<Computer, Grant>,
    highest: BTreeMap<Computer, Option<Epoch>>,
}

impl Node {
    fn hear(&mut self, message: ToNode, scope: Scope) -> Option<Event> {
        match message {
            ToNode::Grant { grant, scope } => {
                let computer = scope.computer_of(grant.agent);
                let highest = self.highest.entry(computer).or_default();
                if Some(grant.epoch) > *highest {
                    *highest = Some(grant.epoch);
                    self.held.insert(computer, grant);
                }
                Some(if self.held.get(&computer) == Some(&grant) {
                    Event::Granted { grant }
                } else {
                    Event::Released { epoch: grant.epoch, reason: ReleaseReason::Disconnected }
                })
            }
            ToNode::Release { agent, epoch, reason } => {
                let computer = scope.computer_of(agent);
                let highest = self.highest.entry(computer).or_default();
                if Some(epoch) >= *highest {
                    *highest = Some(epoch);
                    self.held.remove(&computer);
                }
                Some(Event::Released { epoch, reason })
            }
            _ => None,
        }
    }
}

pub struct Desk {
    pub control: Controls,
    pub scope: Scope,
    pub now: Instant,
    pub owner: Seat,
    pub node: Node,
    /// What the link carries in each direction.
    pub to_node: VecDeque<ToNode>,
    from_node: VecDeque<Event>,
    pub down_since: Option<Instant>,
    boot: BootId,
    pub writes_fail: bool,
    /// The audit trail. A span's epoch is its place in this.
    pub spans: Vec<(Seat, Option<ReleaseReason>)>,
    /// Whose input each screen takes.
    pub admitted: BTreeMap<AgentId, ViewerId>,
    pub ended: Vec<(ViewerId, ReleaseReason, Option<String>)>,
    pub notices: Vec<(ViewerId, Notice)>,
}

impl Desk {
    /// A linked node that members may control.
    pub fn new(limits: Limits) -> Self {
        let owner = Seat {
            org: OrgId::generate(),
            person: Person { id: UserId::generate(), name: "owner".into() },
            role: Role::Owner,
            agent: AgentId::generate(),
            session: SessionId::generate(),
            viewer: ViewerId::generate(),
        };
        let (node, to_node, from_node, spans, admitted, ended, notices) = Default::default();
        let mut desk = Self {
            control: Controls::new(limits),
            scope: limits.scope,
            now: Instant::now(),
            down_since: None,
            boot: BootId::generate(),
            writes_fail: false,
            owner,
            node,
            to_node,
            from_node,
            spans,
            admitted,
            ended,
            notices,
        };
        desk.link();
        desk.policy(Policy::Members);
        desk
    }

    pub fn person(&self, role: Role) -> Seat {
        let person = Person { id: UserId::generate(), name: role.to_string() };
        Seat { person, role, session: SessionId::generate(), ..Self::second_page(&self.owner) }
    }

    pub fn second_page(of: &Seat) -> Seat {
        Seat { viewer: ViewerId::generate(), ..of.clone() }
    }

    pub fn policy(&mut self, control: Policy) {
        let access = Access { owner: self.owner.person.id, watch: Policy::Members, control };
        self.send(Event::Access(access)).unwrap();
    }

    pub fn mode(&self, seat: &Seat) -> Mode {
        self.control.mode(seat.viewer, seat.agent, self.now)
    }

    /// The spans on this agent's computer, oldest first.
    pub fn spans_beside(
        &self,
        agent: AgentId,
    ) -> impl DoubleEndedIterator<Item = &(Seat, Option<ReleaseReason>)> {
        let scope = self.scope;
        (self.spans.iter())
            .filter(move |(seat, _)| scope.computer_of(seat.agent) == scope.computer_of(agent))
    }

    pub fn reasons(&self) -> Vec<Option<ReleaseReason>> {
        self.spans.iter().map(|(_, reason)| *reason).collect()
    }

    pub fn send(&mut self, event: Event) -> Result<(), Refusal> {
        for effect in self.control.handle(event, self.now)? {
            match effect {
                Effect::Record { .. } if self.writes_fail => {}
                Effect::Record { seat, replaces } => {
                    if let Some(epoch) = replaces {
                        self.write_release(epoch, ReleaseReason::HandedOver);
                    }
                    let open = self.spans_beside(seat.agent).any(|(_, reason)| reason.is_none());
                    assert!(!open, "two open spans");
                    let epoch = Epoch(self.spans.len() as u64);
                    self.spans.push((seat.clone(), None));
                    self.send(Event::Recorded { seat, epoch, since: String::new() })?;
                }
                Effect::RecordRelease { agent, epoch, reason, .. } => {
                    assert_eq!(self.spans[epoch.0 as usize].0.agent, agent);
                    self.write_release(epoch, reason);
                }
                Effect::Tell(message) if self.down_since.is_none() => {
                    self.to_node.push_back(message);
                }
                Effect::Tell(_) => {}
                Effect::Admit { viewer, grant } => {
                    let (seat, released) = &self.spans[grant.epoch.0 as usize];
                    assert_eq!((seat.viewer, *released), (viewer, None));
                    let highest = self.node.highest[&self.scope.computer_of(grant.agent)];
                    assert!(highest >= Some(grant.epoch), "input before the gate closed");
                    self.admitted.insert(grant.agent, viewer);
                }
                Effect::Bar { agent } => drop(self.admitted.remove(&agent)),
                Effect::Ended { seat, reason, note } => {
                    self.ended.push((seat.viewer, reason, note))
                }
                Effect::Notify { viewer, notice } => self.notices.push((viewer, notice)),
            }
        }
        Ok(())
    }

    fn write_release(&mut self, epoch: Epoch, reason: ReleaseReason) {
        assert_eq!(self.spans[epoch.0 as usize].1.replace(reason), None, "two release rows");
    }

    /// Sends, and lets the node answer.
    pub fn act(&mut self, event: Event) -> Result<(), Refusal> {
        self.send(event).inspect(|()| self.settle())
    }

    pub fn node_hears(&mut self) {
        self.from_node.extend(
            self.to_node.pop_front().and_then(|message| self.node.hear(message, self.scope)),
        );
    }

    pub fn node_is_heard(&mut self) {
        if let Some(event) = self.from_node.pop_front() {
            self.send(event).unwrap();
        }
    }

    pub fn settle(&mut self) {
        while !(self.to_node.is_empty() && self.from_node.is_empty()) {
            self.node_hears();
            self.node_is_heard();
        }
    }

    pub fn unlink(&mut self) {
        self.to_node.clear();
        self.from_node.clear();
        self.down_since.get_or_insert(self.now);
        self.send(Event::LinkDown).unwrap();
    }

    /// A new link loses what the last one carried.
    pub fn link(&mut self) {
        self.to_node.clear();
        self.from_node = self.node.held.values().map(|&grant| Event::Granted { grant }).collect();
        self.down_since = None;
        self.send(Event::LinkUp { boot: self.boot }).unwrap();
    }

    pub fn restart_node(&mut self) {
        (self.boot, self.node) = (BootId::generate(), Node::default());
        self.link();
    }

    /// Moves the clock, stopping at each deadline on the way.
    pub fn advance(&mut self, by: Duration) {
        let until = self.now + by;
        while let Some(due) = self.control.deadline().filter(|due| *due <= until) {
            self.now = self.now.max(due);
            let before = format!("{:?}", self.control);
            self.send(Event::Timeout).unwrap();
            assert_ne!(format!("{:?}", self.control), before, "a deadline came to nothing");
        }
        self.now = until;
        if self.down_since.is_some_and(|since| since + LEASE <= until) {
            self.node.held.clear();
        }
    }
}
