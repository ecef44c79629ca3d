//! What others may read of control.

use std::time::Instant;

use deskside_protocol::control::{self, Mode};
use deskside_protocol::{AgentId, Policy, Role, UserId, ViewerId};

use super::span::Phase;
use super::{Control, Seat};

impl Control {
    /// The error is the policy that refuses.
    pub fn may_control(&self, user: UserId, role: Role) -> Result<(), Policy> {
        self.access.ok_or(Policy::Owner)?.may_control(user, role)
    }

    /// Who has control and since when, from the grant until the gate is open again.
    pub fn holder(&self) -> Option<(&Seat, &str)> {
        self.span.as_ref().map(|span| (&span.seat, span.since.as_str()))
    }

    /// Whether this viewer has control, or is asking for it.
    pub fn involves(&self, viewer: ViewerId) -> bool {
        self.span.as_ref().is_some_and(|span| span.seat.viewer == viewer)
            || self.request.as_ref().is_some_and(|request| request.seat.viewer == viewer)
    }

    pub fn is_counting_down(&self) -> bool {
        self.span.as_ref().is_some_and(|span| span.counting_down)
    }

    /// Control, as a viewer of this agent's screen sees it.
    pub fn mode(&self, viewer: ViewerId, agent: AgentId, now: Instant) -> Mode {
        let Some(span) = &self.span else { return Mode::Free };
        let ms = |until: Instant| until.saturating_duration_since(now).as_millis() as u32;
        let (since, request) = (span.since.clone(), self.request.as_ref());
        if span.seat.viewer != viewer {
            let own = request.filter(|request| request.seat.viewer == viewer);
            return Mode::Other {
                person: span.seat.person.clone(),
                since,
                same_agent: span.seat.agent == agent,
                request_declines_in_ms: own.map(|request| ms(request.until)),
            };
        }
        if !span.confirmed {
            return Mode::Taking;
        }
        Mode::Yours {
            since,
            ends_in_ms: ms(span.ceiling),
            can_extend: !span.extended && matches!(span.phase, Phase::Driving),
            idle_in_ms: span.counting_down.then(|| ms(span.idle_at())),
            request: request.map(|request| control::Request {
                person: request.seat.person.clone(),
                declines_in_ms: ms(request.until),
            }),
        }
    }
}
