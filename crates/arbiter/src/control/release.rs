//! The ways in which a span ends.

use std::time::Instant;

use deskside_protocol::control::Epoch;
use deskside_protocol::link::ToNode;
use deskside_protocol::{BootId, CloseReason, ReleaseReason, Role, SessionId, UserId};

use super::span::{Phase, Span};
use super::{CONFIRM_WITHIN, Control, Effect, Effects, Link, Seat};
use crate::access::Access;

pub(super) fn handed_over(seat: Seat) -> Effect {
    Effect::Ended { seat, reason: ReleaseReason::HandedOver, note: None }
}

/// Asks for the span's one release row.
fn close(span: &mut Span, reason: ReleaseReason, out: &mut Effects) {
    if !std::mem::replace(&mut span.closed, true) {
        let Seat { org, agent, .. } = span.seat;
        out.push(Effect::RecordRelease { org, agent, epoch: span.epoch, reason });
    }
}

impl Control {
    /// Starts to release the span. The first reason stands.
    pub(super) fn release(
        &mut self,
        reason: ReleaseReason,
        note: Option<String>,
        now: Instant,
        out: &mut Effects,
    ) {
        let Some(span) = self.span.as_mut().filter(|span| !span.is_releasing()) else { return };
        span.phase = Phase::Releasing { until: now + CONFIRM_WITHIN, reason, note };
        self.request = None;
        out.push(Effect::Bar { agent: span.seat.agent });
        match self.link {
            Link::Up { .. } => out.push(Effect::Tell(span.order(self.limits.scope))),
            Link::Never | Link::Down { .. } => self.finish(reason, out),
        }
    }

    /// Ends the span without waiting for the node, for `reason` unless it already has one.
    pub(super) fn finish(&mut self, reason: ReleaseReason, out: &mut Effects) {
        let Some(mut span) = self.span.take() else { return };
        let (reason, note) = match &mut span.phase {
            Phase::Releasing { reason, note, .. } => (*reason, note.take()),
            Phase::Taking { .. } | Phase::Driving => {
                out.push(Effect::Bar { agent: span.seat.agent });
                (reason, None)
            }
        };
        (self.request, self.last_release) = (None, Some((span.epoch, reason)));
        close(&mut span, reason, out);
        out.extend(span.replaced.map(handed_over));
        out.push(Effect::Ended { seat: span.seat, reason, note });
    }

    pub(super) fn released(&mut self, epoch: Epoch, reason: ReleaseReason, out: &mut Effects) {
        if let Some(span) = self.span.as_ref().filter(|span| span.epoch == epoch) {
            // Unasked, a node knows only that it could not hold the grant, or lost the server.
            let reason = match reason {
                ReleaseReason::SessionEnded => reason,
                _ => ReleaseReason::Disconnected,
            };
            if span.replaced.is_some() && !span.is_releasing() {
                // A node that refuses a hand-over may still hold the grant before it.
                out.push(Effect::Tell(ToNode::Release { agent: span.seat.agent, epoch, reason }));
            }
            self.finish(reason, out);
        }
        out.push(Effect::Tell(ToNode::ReleaseNoted { epoch }));
    }

    pub(super) fn link_up(&mut self, boot: BootId, out: &mut Effects) {
        let before = std::mem::replace(&mut self.link, Link::Up { boot });
        if let Link::Up { boot: last } | Link::Down { boot: last, .. } = before
            && last != boot
        {
            self.finish(ReleaseReason::SessionEnded, out);
        }
        // The last link may have lost it.
        out.extend(self.span.as_ref().map(|span| Effect::Tell(span.order(self.limits.scope))));
    }

    pub(super) fn link_down(&mut self, now: Instant, out: &mut Effects) {
        if let Link::Up { boot } = self.link {
            self.link = Link::Down { boot, since: now };
        }
        if self.span.as_ref().is_some_and(Span::is_releasing) {
            self.finish(ReleaseReason::Disconnected, out);
        }
    }

    pub(super) fn change_access(&mut self, access: Access, now: Instant, out: &mut Effects) {
        self.access = Some(access);
        let barred = |seat: &Seat| access.may_control(seat.person.id, seat.role).is_err();
        self.request.take_if(|request| barred(&request.seat));
        if self.span.as_ref().is_some_and(|span| barred(&span.seat)) {
            self.release(ReleaseReason::Revoked, None, now, out);
        }
    }

    pub(super) fn change_role(
        &mut self,
        user: UserId,
        role: Role,
        now: Instant,
        out: &mut Effects,
    ) {
        let holding = self.span.as_mut().map(|span| &mut span.seat);
        let asking = self.request.as_mut().map(|request| &mut request.seat);
        for seat in holding.into_iter().chain(asking).filter(|seat| seat.person.id == user) {
            seat.role = role;
        }
        if let Some(access) = self.access {
            self.change_access(access, now, out);
        }
    }

    pub(super) fn session_ended(
        &mut self,
        session: SessionId,
        reason: CloseReason,
        now: Instant,
        out: &mut Effects,
    ) {
        self.request.take_if(|request| request.seat.session == session);
        if self.span.as_ref().is_none_or(|span| span.seat.session != session) {
            return;
        }
        let reason = match reason {
            CloseReason::NodeUnavailable => ReleaseReason::Disconnected,
            CloseReason::AccessRevoked => ReleaseReason::Revoked,
            _ => ReleaseReason::SessionEnded,
        };
        self.release(reason, None, now, out);
        // The span's row goes before its session's. The agent is still told only when it can act.
        if let Some(span) = &mut self.span {
            let (_, reason) = span.end();
            close(span, reason, out);
        }
    }
}
