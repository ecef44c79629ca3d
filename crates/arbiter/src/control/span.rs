//! One grant, with its clocks.

use std::time::{Duration, Instant};

use deskside_protocol::control::{Epoch, Grant};
use deskside_protocol::link::ToNode;
use deskside_protocol::{Limits, ReleaseReason, Scope};

use super::{CONFIRM_WITHIN, COUNTDOWN, GRACE, Seat};

#[derive(Debug)]
pub(super) enum Phase {
    /// The node has yet to close the gate.
    Taking {
        until: Instant,
    },
    Driving,
    /// The node has yet to open the gate.
    Releasing {
        until: Instant,
        reason: ReleaseReason,
        note: Option<String>,
    },
}

#[derive(Debug)]
pub(super) struct Span {
    pub seat: Seat,
    pub epoch: Epoch,
    pub since: String,
    pub phase: Phase,
    /// Whether the node ever closed the gate for it.
    pub confirmed: bool,
    /// Who handed over, until the node confirms.
    pub replaced: Option<Seat>,
    pub ceiling: Instant,
    pub extended: bool,
    pub counting_down: bool,
    /// Whether its release row has been asked for.
    pub closed: bool,
    active: Instant,
    idle_after: Duration,
    /// When the controller was last heard, once their socket is gone.
    left: Option<Instant>,
}

pub(super) fn minutes(count: u32) -> Duration {
    Duration::from_secs(u64::from(count) * 60)
}

impl Span {
    pub fn new(seat: Seat, epoch: Epoch, since: String, limits: &Limits, now: Instant) -> Self {
        Self {
            seat,
            epoch,
            since,
            phase: Phase::Taking { until: now + CONFIRM_WITHIN },
            confirmed: false,
            replaced: None,
            ceiling: now + minutes(limits.control_max_minutes),
            extended: false,
            counting_down: false,
            closed: false,
            active: now,
            idle_after: minutes(limits.control_idle_minutes),
            left: None,
        }
    }

    pub fn grant(&self) -> Grant {
        Grant { agent: self.seat.agent, epoch: self.epoch }
    }

    /// What the node is to do about it now.
    pub fn order(&self, scope: Scope) -> ToNode {
        let grant @ Grant { agent, epoch } = self.grant();
        match self.phase {
            Phase::Releasing { reason, .. } => ToNode::Release { agent, epoch, reason },
            Phase::Taking { .. } | Phase::Driving => ToNode::Grant { grant, scope },
        }
    }

    pub fn is_releasing(&self) -> bool {
        matches!(self.phase, Phase::Releasing { .. })
    }

    pub fn touch(&mut self, now: Instant) {
        (self.active, self.counting_down) = (now, false);
    }

    pub fn leave(&mut self, heard: Instant) {
        self.left.get_or_insert(heard.max(self.active));
    }

    pub fn has_left(&self) -> bool {
        self.left.is_some()
    }

    pub fn idle_at(&self) -> Instant {
        self.active + self.idle_after
    }

    /// When the idle countdown starts, if it has yet to.
    pub fn countdown_at(&self) -> Option<Instant> {
        let waiting = matches!(self.phase, Phase::Driving) && !self.counting_down;
        waiting.then(|| self.idle_at() - COUNTDOWN)
    }

    /// When and why its phase ends if nothing else happens.
    pub fn end(&self) -> (Instant, ReleaseReason) {
        let phase = match self.phase {
            Phase::Releasing { until, reason, .. } => return (until, reason),
            Phase::Taking { until } => (until, ReleaseReason::Disconnected),
            Phase::Driving => (self.idle_at(), ReleaseReason::Idle),
        };
        let gone = self.left.map(|heard| (heard + GRACE, ReleaseReason::Disconnected));
        gone.into_iter().fold(phase.min((self.ceiling, ReleaseReason::Ceiling)), Ord::min)
    }
}
