//! One session's viewers and clocks.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use deskside_protocol::{AgentId, Channel, CloseReason, Limits, RunId, SessionId};
use deskside_protocol::{SessionState, UserId, ViewerId};

use super::{CLAIM_WITHIN, Effect, FIRST_VIEWER_WITHIN, LINGER, STALL_AFTER};
use crate::rate::RateLimiter;

#[derive(Debug, Clone, Copy)]
enum Phase {
    Requested,
    Claimed,
    Live { bound: Option<RunId> },
}

#[derive(Debug)]
pub(super) struct Session {
    pub user: UserId,
    pub agent: AgentId,
    pub refreshes: RateLimiter,
    phase: Phase,
    opened: Instant,
    ceiling: Instant,
    viewers: BTreeSet<ViewerId>,
    with_media: BTreeSet<ViewerId>,
    /// The other viewers are on the screen.
    on_terminal: BTreeSet<ViewerId>,
    /// What it is on while it has no viewer.
    channel: Channel,
    /// When it ends, while it has no viewer.
    empty_until: Instant,
    /// The last frame, or the later moment from which one could be expected.
    quiet_since: Instant,
}

impl Session {
    pub fn new(
        user: UserId,
        agent: AgentId,
        channel: Channel,
        limits: &Limits,
        now: Instant,
    ) -> Self {
        Self {
            user,
            agent,
            refreshes: RateLimiter::per_minute(limits.refreshes_per_minute),
            phase: Phase::Requested,
            opened: now,
            ceiling: now + Duration::from_secs(u64::from(limits.session_max_minutes) * 60),
            viewers: BTreeSet::new(),
            with_media: BTreeSet::new(),
            on_terminal: BTreeSet::new(),
            channel,
            empty_until: now + FIRST_VIEWER_WITHIN,
            quiet_since: now,
        }
    }

    pub fn state(&self) -> SessionState {
        match self.phase {
            Phase::Requested | Phase::Claimed => SessionState::Connecting,
            Phase::Live { .. } => SessionState::Live,
        }
    }

    pub fn viewer_count(&self) -> usize {
        self.viewers.len()
    }

    pub fn is_on(&self, channel: Channel) -> bool {
        match channel {
            _ if self.viewers.is_empty() => self.channel == channel,
            Channel::Screen => self.viewers.len() > self.on_terminal.len(),
            Channel::Terminal => !self.on_terminal.is_empty(),
        }
    }

    fn expects_frames(&self) -> bool {
        self.with_media.iter().any(|viewer| !self.on_terminal.contains(viewer))
    }

    pub fn attach(&mut self, viewer: ViewerId, channel: Channel, now: Instant) {
        self.viewers.insert(viewer);
        self.switch(viewer, channel, now);
    }

    pub fn switch(&mut self, viewer: ViewerId, channel: Channel, now: Instant) {
        if !self.viewers.contains(&viewer) {
            return;
        }
        if !self.expects_frames() {
            self.quiet_since = now;
        }
        self.channel = channel;
        match channel {
            Channel::Screen => self.on_terminal.remove(&viewer),
            Channel::Terminal => self.on_terminal.insert(viewer),
        };
    }

    pub fn detach(&mut self, viewer: ViewerId, now: Instant) {
        self.with_media.remove(&viewer);
        self.on_terminal.remove(&viewer);
        if self.viewers.remove(&viewer) {
            self.empty_until = now + LINGER;
        }
    }

    pub fn set_media(&mut self, viewer: ViewerId, connected: bool, now: Instant) {
        if !connected {
            self.with_media.remove(&viewer);
        } else if self.viewers.contains(&viewer) {
            if !self.expects_frames() {
                self.quiet_since = now;
            }
            self.with_media.insert(viewer);
        }
    }

    pub fn claim(&mut self, now: Instant) {
        if let Phase::Requested = self.phase {
            self.phase = Phase::Claimed;
            self.quiet_since = now;
        }
    }

    /// Takes note of a frame, made while `run` was in flight.
    pub fn show(
        &mut self,
        id: SessionId,
        run: Option<RunId>,
        now: Instant,
        effects: &mut Vec<Effect>,
    ) {
        self.quiet_since = now;
        self.go_live(id, run, now, effects);
    }

    pub fn go_live(
        &mut self,
        id: SessionId,
        run: Option<RunId>,
        now: Instant,
        effects: &mut Vec<Effect>,
    ) {
        if !matches!(self.phase, Phase::Live { .. }) {
            self.phase = Phase::Live { bound: None };
            effects.push(Effect::Live { session: id, waited: now - self.opened });
            self.bind(id, run, effects);
        }
    }

    pub fn bind(&mut self, id: SessionId, run: Option<RunId>, effects: &mut Vec<Effect>) {
        if let (Phase::Live { bound }, Some(run)) = (&mut self.phase, run)
            && bound.replace(run) != Some(run)
        {
            effects.push(Effect::Bind { session: id, run });
        }
    }

    /// When and why it ends if nothing else happens.
    pub fn end(&self, has_control: bool) -> (Instant, CloseReason) {
        let picture = match self.phase {
            Phase::Requested => Some((self.opened + CLAIM_WITHIN, CloseReason::Abandoned)),
            _ if !self.expects_frames() => None,
            _ => Some((self.quiet_since + STALL_AFTER, CloseReason::Stalled)),
        };
        let empty = self.viewers.is_empty() && !has_control;
        let empty = empty.then_some((self.empty_until, CloseReason::NoViewer));
        let ceiling = (self.ceiling, CloseReason::SessionCeiling);
        [picture, empty].into_iter().flatten().fold(ceiling, Ord::min)
    }
}
