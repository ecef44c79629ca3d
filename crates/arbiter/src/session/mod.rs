//! The sessions on one node: who may open one, when it is live, and when and why it ends.

mod lifetime;
#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use deskside_protocol::{AgentId, BootId, Channel, CloseReason, Limits, RunId, SessionId};
use deskside_protocol::{SessionState, UserId, ViewerId};

use crate::rate::TooOften;
use lifetime::Session;

/// A session that its node has not claimed by then is abandoned.
pub const CLAIM_WITHIN: Duration = Duration::from_secs(40);
/// How long a session waits for its first viewer.
pub const FIRST_VIEWER_WITHIN: Duration = Duration::from_secs(30 * 60);
/// How long a session outlives its last viewer.
pub const LINGER: Duration = Duration::from_secs(15);
/// A session whose viewers get no frame for this long has stalled.
pub const STALL_AFTER: Duration = Duration::from_secs(45);
/// How long sessions outlive their node's link.
pub const RELINK_WITHIN: Duration = Duration::from_secs(30);
/// Frames are reported about once a second, so a report this recent means that they still flow.
const FLOWING_WITHIN: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Event {
    LinkUp {
        boot: BootId,
    },
    LinkDown,
    /// Opens `session`, unless the person already has one on this agent. `run` is in flight.
    Open {
        session: SessionId,
        user: UserId,
        agent: AgentId,
        run: Option<RunId>,
        channel: Channel,
    },
    Attach {
        session: SessionId,
        viewer: ViewerId,
        channel: Channel,
    },
    Switch {
        session: SessionId,
        viewer: ViewerId,
        channel: Channel,
    },
    Detach {
        session: SessionId,
        viewer: ViewerId,
    },
    /// A viewer's media connection began or ended. A node encodes nothing for a session without
    /// one, so only a session with one, on the screen, can stall.
    Media {
        session: SessionId,
        viewer: ViewerId,
        connected: bool,
    },
    /// The node has offered this agent's stream. That is all that a terminal needs to be live.
    Claimed {
        agent: AgentId,
    },
    Frames {
        agent: AgentId,
    },
    RunChanged {
        agent: AgentId,
        run: Option<RunId>,
    },
    Refresh {
        session: SessionId,
    },
    Close {
        session: SessionId,
        reason: CloseReason,
    },
    CloseAll {
        reason: CloseReason,
    },
    Timeout,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// Tell the node which channels to serve. Comes before each `Watch`, and at each change.
    Channels {
        agent: AgentId,
        screen: bool,
        terminal: bool,
    },
    /// Tell the node to publish this agent's stream. Said again on each new link.
    Watch {
        agent: AgentId,
    },
    Unwatch {
        agent: AgentId,
    },
    Live {
        session: SessionId,
        waited: Duration,
    },
    /// Add a binding record.
    Bind {
        session: SessionId,
        run: RunId,
    },
    End {
        session: SessionId,
        reason: CloseReason,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    NodeOffline,
    NodeFull,
    SessionFull,
    /// The session has ended, or never was.
    NoSession,
    TooOften(TooOften),
}

/// What a person's request to watch comes to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    Join(SessionId),
    Open,
}

#[derive(Debug, Clone, Copy)]
enum Link {
    Never,
    Up { boot: BootId },
    Down { boot: BootId, since: Instant },
}

/// An agent's screen, kept while it has a session.
#[derive(Debug, Default)]
struct Screen {
    claimed: bool,
    /// What this link has been asked for: the screen, and the terminal.
    asked: Option<(bool, bool)>,
    last_frame: Option<Instant>,
    run: Option<RunId>,
}

#[derive(Debug)]
pub struct Sessions {
    limits: Limits,
    link: Link,
    screens: BTreeMap<AgentId, Screen>,
    sessions: BTreeMap<SessionId, Session>,
    controlled: BTreeSet<SessionId>,
}

impl Sessions {
    pub fn new(limits: Limits) -> Self {
        let (screens, sessions, controlled) = Default::default();
        Self { limits, link: Link::Never, screens, sessions, controlled }
    }

    /// Says what [`Event::Open`] would do, so that the caller can write the session down first.
    pub fn admit(&self, user: UserId, agent: AgentId) -> Result<Admission, Refusal> {
        let own = self.sessions.iter().find(|(_, open)| open.user == user && open.agent == agent);
        if let Some((&id, _)) = own {
            return self.has_room(id).map(|()| Admission::Join(id));
        }
        let Limits { scope, sessions_per_node, .. } = self.limits;
        let beside = |open: &&Session| scope.computer_of(open.agent) == scope.computer_of(agent);
        match self.link {
            Link::Never | Link::Down { .. } => Err(Refusal::NodeOffline),
            _ if self.sessions.values().filter(beside).count() >= sessions_per_node as usize => {
                Err(Refusal::NodeFull)
            }
            Link::Up { .. } => Ok(Admission::Open),
        }
    }

    /// Whether one more viewer may attach.
    pub fn has_room(&self, session: SessionId) -> Result<(), Refusal> {
        let session = self.sessions.get(&session).ok_or(Refusal::NoSession)?;
        let full = session.viewer_count() >= self.limits.viewers_per_session as usize;
        if full { Err(Refusal::SessionFull) } else { Ok(()) }
    }

    pub fn state(&self, session: SessionId) -> SessionState {
        self.sessions.get(&session).map_or(SessionState::Ended, Session::state)
    }

    /// The sessions that have control. They do not end for want of viewers while they have.
    pub fn set_controlled(&mut self, sessions: impl IntoIterator<Item = SessionId>) {
        self.controlled = sessions.into_iter().collect();
    }

    /// When [`Event::Timeout`] is next due.
    pub fn deadline(&self) -> Option<Instant> {
        self.sessions.iter().map(|(&id, session)| self.end_of(id, session).0).min()
    }

    /// Applies one event. The caller carries out the effects, in order. A refusal changes nothing.
    pub fn handle(&mut self, event: Event, now: Instant) -> Result<Vec<Effect>, Refusal> {
        let mut effects = Vec::new();
        match event {
            Event::LinkUp { boot } => {
                if let Link::Up { boot: last } | Link::Down { boot: last, .. } = self.link
                    && last != boot
                {
                    self.end_all(CloseReason::NodeRestarted, &mut effects);
                }
                self.link = Link::Up { boot };
                for screen in self.screens.values_mut() {
                    (screen.claimed, screen.asked) = (false, None);
                }
            }
            Event::LinkDown => {
                if let Link::Up { boot } = self.link {
                    self.link = Link::Down { boot, since: now };
                }
            }
            Event::Open { session: id, user, agent, run, channel } => {
                if self.admit(user, agent)? == Admission::Open {
                    let screen =
                        self.screens.entry(agent).or_insert(Screen { run, ..Screen::default() });
                    let mut session = Session::new(user, agent, channel, &self.limits, now);
                    if screen.claimed {
                        session.claim(now);
                    }
                    if screen.last_frame.is_some_and(|at| now <= at + FLOWING_WITHIN) {
                        session.show(id, screen.run, now, &mut effects);
                    }
                    self.sessions.insert(id, session);
                }
            }
            Event::Attach { session, viewer, channel } => {
                self.has_room(session)?;
                self.session(session)?.attach(viewer, channel, now);
            }
            Event::Switch { session, viewer, channel } => {
                self.session(session)?.switch(viewer, channel, now);
            }
            Event::Detach { session, viewer } => self.session(session)?.detach(viewer, now),
            Event::Media { session, viewer, connected } => {
                self.session(session)?.set_media(viewer, connected, now);
            }
            Event::Claimed { agent } => {
                if let Some(screen) = self.screens.get_mut(&agent) {
                    screen.claimed = true;
                    on(&mut self.sessions, agent).for_each(|(_, session)| session.claim(now));
                }
            }
            Event::Frames { agent } => {
                if let Some(screen) = self.screens.get_mut(&agent) {
                    screen.last_frame = Some(now);
                    for (id, session) in on(&mut self.sessions, agent) {
                        session.show(id, screen.run, now, &mut effects);
                    }
                }
            }
            Event::RunChanged { agent, run } => {
                if let Some(screen) = self.screens.get_mut(&agent) {
                    screen.run = run;
                    for (id, session) in on(&mut self.sessions, agent) {
                        session.bind(id, run, &mut effects);
                    }
                }
            }
            Event::Refresh { session } => {
                self.session(session)?.refreshes.admit(now).map_err(Refusal::TooOften)?;
            }
            Event::Close { session, reason } => {
                self.session(session)?;
                self.end(session, reason, &mut effects);
            }
            Event::CloseAll { reason } => self.end_all(reason, &mut effects),
            Event::Timeout => {
                let ends =
                    self.sessions.iter().map(|(&id, session)| (id, self.end_of(id, session)));
                let due: Vec<_> = ends.filter(|(_, (at, _))| *at <= now).collect();
                for (session, (_, reason)) in due {
                    self.end(session, reason, &mut effects);
                }
            }
        }
        self.follow_channels(now, &mut effects);
        Ok(effects)
    }

    /// Asks the node for what viewers are on now, and makes the sessions on a terminal live.
    fn follow_channels(&mut self, now: Instant, effects: &mut Vec<Effect>) {
        for (&agent, stream) in &mut self.screens {
            let (mut screen, mut terminal) = (false, false);
            for (id, session) in on(&mut self.sessions, agent) {
                screen |= session.is_on(Channel::Screen);
                terminal |= session.is_on(Channel::Terminal);
                if stream.claimed && session.is_on(Channel::Terminal) {
                    session.go_live(id, stream.run, now, effects);
                }
            }
            let before = stream.asked.replace((screen, terminal));
            if before != stream.asked {
                effects.push(Effect::Channels { agent, screen, terminal });
                effects.extend(before.is_none().then_some(Effect::Watch { agent }));
            }
        }
    }

    fn session(&mut self, id: SessionId) -> Result<&mut Session, Refusal> {
        self.sessions.get_mut(&id).ok_or(Refusal::NoSession)
    }

    /// When and why a session ends if nothing else happens.
    fn end_of(&self, id: SessionId, session: &Session) -> (Instant, CloseReason) {
        let (at, reason) = session.end(self.controlled.contains(&id));
        let Link::Down { since, .. } = self.link else { return (at, reason) };
        let given_up = since + RELINK_WITHIN;
        // With no link, a missing picture is only the symptom.
        if given_up < at || matches!(reason, CloseReason::Stalled | CloseReason::Abandoned) {
            (given_up.min(at), CloseReason::NodeUnavailable)
        } else {
            (at, reason)
        }
    }

    fn end(&mut self, id: SessionId, reason: CloseReason, effects: &mut Vec<Effect>) {
        let Some(Session { agent, .. }) = self.sessions.remove(&id) else { return };
        effects.push(Effect::End { session: id, reason });
        if on(&mut self.sessions, agent).next().is_none() {
            self.screens.remove(&agent);
            effects.push(Effect::Unwatch { agent });
        }
    }

    fn end_all(&mut self, reason: CloseReason, effects: &mut Vec<Effect>) {
        while let Some((&id, _)) = self.sessions.first_key_value() {
            self.end(id, reason, effects);
        }
    }
}

fn on(
    sessions: &mut BTreeMap<SessionId, Session>,
    agent: AgentId,
) -> impl Iterator<Item = (SessionId, &mut Session)> {
    sessions.iter_mut().filter(move |(_, open)| open.agent == agent).map(|(&id, open)| (id, open))
}
