//! Control of one computer: who has it, who is asking for it, and when and why it ends.
//!
//! A grant is written, then confirmed by the node, and only then does input flow. A release stops
//! the input, is confirmed by the node, and is then written. [`Controls`] keeps that state for
//! each computer of a node.

#[cfg(test)]
mod desk;
mod event;
#[cfg(test)]
mod properties;
mod release;
mod scoped;
mod span;
#[cfg(test)]
mod tests;
mod tries;
mod view;

use std::time::{Duration, Instant};

use deskside_protocol::control::{Epoch, Grant, Notice};
use deskside_protocol::link::{LEASE, ToNode};
use deskside_protocol::{BootId, Limits, ReleaseReason, ViewerId};

use crate::access::Access;
pub use event::{Effect, Event, Refusal, Seat};
pub use scoped::Controls;
use span::{Phase, Span, minutes};
pub use tries::Tries;

/// How long a node has to confirm a grant or a release.
pub const CONFIRM_WITHIN: Duration = Duration::from_secs(15);
/// How long control outlives the last word from its page.
pub const GRACE: Duration = Duration::from_secs(30);
/// The last part of the idle time, which the controller sees counted down.
pub const COUNTDOWN: Duration = Duration::from_secs(30);
/// A request that has no answer by then is declined.
pub const ANSWER_WITHIN: Duration = Duration::from_secs(60);

type Effects = Vec<Effect>;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Link {
    Never,
    Up { boot: BootId },
    Down { boot: BootId, since: Instant },
}

#[derive(Debug)]
struct Request {
    seat: Seat,
    until: Instant,
}

#[derive(Debug)]
struct Control {
    limits: Limits,
    /// Nobody may control until this is known.
    access: Option<Access>,
    link: Link,
    span: Option<Span>,
    /// Only while there is a span that is not being released.
    request: Option<Request>,
    /// For a node that missed the release, and reports the grant on its next link.
    last_release: Option<(Epoch, ReleaseReason)>,
}

impl Control {
    pub fn new(limits: Limits) -> Self {
        let (access, span, request, last_release) = Default::default();
        Self { limits, access, link: Link::Never, span, request, last_release }
    }

    /// When [`Event::Timeout`] is next due.
    pub fn deadline(&self) -> Option<Instant> {
        let span = self.span.as_ref()?;
        let request = self.request.as_ref().map(|request| request.until);
        [Some(self.end_of(span).0), span.countdown_at(), request].into_iter().flatten().min()
    }

    /// Applies one event. The caller carries out the effects, in order. A refusal changes nothing.
    pub fn handle(&mut self, event: Event, now: Instant) -> Result<Vec<Effect>, Refusal> {
        let mut effects = Vec::new();
        let out = &mut effects;
        match event {
            Event::LinkUp { boot } => self.link_up(boot, out),
            Event::LinkDown => self.link_down(now, out),
            Event::Access(access) => self.change_access(access, now, out),
            Event::Role { user, role } => self.change_role(user, role, now, out),
            Event::Take(seat) => self.take(seat, out)?,
            Event::Request(seat) => self.request(seat, now)?,
            Event::CancelRequest { viewer } => self.cancel_request(viewer),
            Event::Answer { viewer, hand_over } => self.answer(viewer, hand_over, out)?,
            Event::Recorded { seat, epoch, since } => {
                self.begin(Span::new(seat, epoch, since, &self.limits, now), out);
            }
            Event::Doubted { viewer } => {
                self.span_of(viewer)?;
                self.release(ReleaseReason::Disconnected, None, now, out);
            }
            Event::Granted { grant } => self.granted(grant, now, out),
            Event::Released { epoch, reason } => self.released(epoch, reason, out),
            Event::Active { viewer } => self.span_of(viewer)?.touch(now),
            Event::Extend { viewer } => {
                let ceiling = now + minutes(self.limits.control_max_minutes);
                let span = self.span_of(viewer)?;
                if span.extended {
                    return Err(Refusal::AlreadyExtended);
                }
                (span.ceiling, span.extended) = (ceiling, true);
                span.touch(now);
            }
            Event::GiveBack { viewer, note } => {
                self.span_of(viewer)?;
                self.release(ReleaseReason::GivenBack, note, now, out);
            }
            Event::Left { viewer, heard } => {
                self.cancel_request(viewer);
                if let Ok(span) = self.span_of(viewer) {
                    span.leave(heard);
                    out.push(Effect::Bar { agent: span.seat.agent });
                }
            }
            Event::SignedOut { viewer } => {
                self.cancel_request(viewer);
                if self.span_of(viewer).is_ok() {
                    self.release(ReleaseReason::Revoked, None, now, out);
                }
            }
            Event::SessionEnded { session, reason } => {
                self.session_ended(session, reason, now, out);
            }
            Event::Stop => {
                self.release(ReleaseReason::SessionEnded, None, now, out);
                self.finish(ReleaseReason::SessionEnded, out);
            }
            Event::Timeout => self.timeout(now, out),
        }
        Ok(effects)
    }

    fn span_of(&mut self, viewer: ViewerId) -> Result<&mut Span, Refusal> {
        self.span.as_mut().filter(|span| span.seat.viewer == viewer).ok_or(Refusal::NotInControl)
    }

    fn take(&self, seat: Seat, out: &mut Effects) -> Result<(), Refusal> {
        self.may_control(seat.person.id, seat.role).map_err(Refusal::Policy)?;
        match &self.span {
            Some(span) if span.is_releasing() => Err(Refusal::Changing),
            Some(span) if span.seat.viewer == seat.viewer => Ok(()),
            Some(span) if span.seat.person.id != seat.person.id => {
                Err(Refusal::HeldBy(span.seat.person.clone()))
            }
            _ => self.record(seat, out),
        }
    }

    fn record(&self, seat: Seat, out: &mut Effects) -> Result<(), Refusal> {
        if !matches!(self.link, Link::Up { .. }) {
            return Err(Refusal::NodeOffline);
        }
        if self.span.as_ref().is_some_and(|span| !matches!(span.phase, Phase::Driving)) {
            return Err(Refusal::Changing);
        }
        out.push(Effect::Record { seat, replaces: self.span.as_ref().map(|span| span.epoch) });
        Ok(())
    }

    fn begin(&mut self, mut span: Span, out: &mut Effects) {
        span.replaced = self.span.take().map(|old| old.seat);
        out.extend(span.replaced.as_ref().map(|old| Effect::Bar { agent: old.agent }));
        out.push(Effect::Tell(span.order(self.limits.scope)));
        self.cancel_request(span.seat.viewer);
        self.span = Some(span);
    }

    fn granted(&mut self, grant: Grant, now: Instant, out: &mut Effects) {
        match &mut self.span {
            Some(span) if span.grant() == grant => {
                if let Phase::Taking { .. } = span.phase {
                    (span.phase, span.confirmed) = (Phase::Driving, true);
                    span.touch(now);
                    out.extend(span.replaced.take().map(release::handed_over));
                    let admit = Effect::Admit { viewer: span.seat.viewer, grant };
                    out.extend((!span.has_left()).then_some(admit));
                }
            }
            // The newer grant, or its release, is on its way and ends this one.
            Some(span) if span.epoch > grant.epoch => {}
            _ => {
                let known = self.last_release.filter(|(epoch, _)| *epoch >= grant.epoch);
                let (epoch, reason) = known.unwrap_or((grant.epoch, ReleaseReason::SessionEnded));
                out.push(Effect::Tell(ToNode::Release { agent: grant.agent, epoch, reason }));
            }
        }
    }

    fn request(&mut self, seat: Seat, now: Instant) -> Result<(), Refusal> {
        self.may_control(seat.person.id, seat.role).map_err(Refusal::Policy)?;
        let span = self.span.as_ref().filter(|span| span.seat.person.id != seat.person.id);
        if span.ok_or(Refusal::NobodyToAsk)?.is_releasing() {
            return Err(Refusal::Changing);
        }
        match &mut self.request {
            // Asking again, from any page, does not put off the answer.
            Some(request) if request.seat.person.id == seat.person.id => request.seat = seat,
            Some(request) => return Err(Refusal::RequestedBy(request.seat.person.clone())),
            None => self.request = Some(Request { seat, until: now + ANSWER_WITHIN }),
        }
        Ok(())
    }

    fn cancel_request(&mut self, viewer: ViewerId) {
        self.request.take_if(|request| request.seat.viewer == viewer);
    }

    fn answer(
        &mut self,
        viewer: ViewerId,
        hand_over: bool,
        out: &mut Effects,
    ) -> Result<(), Refusal> {
        let by = self.span_of(viewer)?.seat.person.clone();
        let asking = self.request.as_ref().ok_or(Refusal::NoRequest)?.seat.clone();
        if hand_over {
            return self.record(asking, out);
        }
        self.request = None;
        out.push(Effect::Notify { viewer: asking.viewer, notice: Notice::RequestDeclined { by } });
        Ok(())
    }

    /// When and why the span's phase ends if nothing else happens.
    fn end_of(&self, span: &Span) -> (Instant, ReleaseReason) {
        match self.link {
            // By then the node, if it runs at all, has ended the grant itself.
            Link::Down { since, .. } => {
                span.end().min((since + LEASE, ReleaseReason::Disconnected))
            }
            Link::Never | Link::Up { .. } => span.end(),
        }
    }

    fn timeout(&mut self, now: Instant, out: &mut Effects) {
        let Some((ends, reason)) = self.span.as_ref().map(|span| self.end_of(span)) else { return };
        let Some(span) = &mut self.span else { return };
        span.counting_down |= span.countdown_at().is_some_and(|starts| starts <= now);
        if let Some(Request { seat, .. }) = self.request.take_if(|request| request.until <= now) {
            let notice = Notice::RequestUnanswered { by: span.seat.person.clone() };
            out.push(Effect::Notify { viewer: seat.viewer, notice });
        }
        if ends <= now && span.is_releasing() {
            self.finish(reason, out);
        } else if ends <= now {
            self.release(reason, None, now, out);
        }
    }
}
