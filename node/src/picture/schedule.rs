//! When a layer encodes, what, and how finely. Events and the time go in, and jobs come out.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use deskside_protocol::Layer;

use super::budget::Budget;
use super::encode::MAX_QP;

/// The quantiser of a picture that changes.
pub const MOTION_QP: u8 = 32;
/// OpenH264 revisits an unchanged block only when the quantiser falls by six or more.
pub const STILL_QP: u8 = 24;
/// A picture that has not changed for this long is sharpened.
pub const QUIET: Duration = Duration::from_millis(500);
pub const HEARTBEAT: Duration = Duration::from_secs(1);
/// A keyframe has failed if a responsive source gives no picture for this long.
const PICTURE_TIMEOUT: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_millis(500);
const FAILURES_BEFORE_RESTART: u8 = 3;
const SECOND: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The newest picture. The other kinds encode the last one again.
    Change,
    /// A keyframe with nothing new in it.
    Repeat,
    Sharpen,
    Heartbeat,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Job {
    pub kind: Kind,
    pub keyframe: bool,
    pub qp: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// Answer with [`Schedule::sent`] or [`Schedule::failed`].
    Encode(Job),
    RestartCapture,
    /// Poll again then, or after the next event.
    Wait(Instant),
}

/// The last new picture that was sent, and its slot.
#[derive(Clone, Copy)]
struct LastChange {
    at: Instant,
    /// No quiet spell came before it.
    busy: bool,
}

pub struct Schedule {
    layer: Layer,
    /// The time from one change's slot to the next.
    gap: Duration,
    /// How long before its slot a change may go. A source paced at the same rate jitters, and
    /// without this each late picture would hold back all that follow it.
    slack: Duration,
    quiet: Duration,
    budget: Budget,
    /// The slots of the last `max_fps` frames, oldest first.
    recent: VecDeque<Instant>,
    last_change: Option<LastChange>,
    /// A picture waits to be encoded.
    pending: bool,
    keyframe_wanted: bool,
    keyframe_due: Option<Instant>,
    /// When the picture was last sent at less than its best, until it is sharpened.
    coarse_since: Option<Instant>,
    /// When the last frame was sent, or a heartbeat or a keyframe was last given up.
    last_attempt: Instant,
    retry_at: Instant,
    failures: u8,
}

impl Schedule {
    pub fn new(layer: Layer, now: Instant) -> Self {
        let gap = SECOND / layer.max_fps;
        let slack = gap / 2;
        Self {
            layer,
            gap,
            slack,
            // At a low rate, the wait for the next picture must not pass for quiet.
            quiet: QUIET.max(gap + slack),
            budget: Budget::new(layer.ceiling_kbps, now),
            recent: VecDeque::new(),
            last_change: None,
            pending: false,
            keyframe_wanted: true,
            keyframe_due: None,
            coarse_since: None,
            last_attempt: now,
            retry_at: now,
            failures: 0,
        }
    }

    /// Takes the layer's share of a weak uplink. When that ends, the picture is sharpened again.
    pub fn limit(&mut self, share_kbps: Option<u32>, now: Instant) {
        let handicapped = self.budget.handicap() > 0;
        self.budget.limit(share_kbps);
        if handicapped && self.budget.handicap() == 0 {
            self.coarse_since.get_or_insert(now);
        }
    }

    pub fn picture_arrived(&mut self) {
        self.pending = true;
    }

    /// While the source does not answer, the request counts as failed and waits.
    pub fn request_keyframe(&mut self, responsive: bool) {
        self.keyframe_wanted = true;
        self.failures += u8::from(!responsive && self.last_change.is_some());
    }

    pub fn poll(&mut self, now: Instant, responsive: bool) -> Step {
        if self.failures >= FAILURES_BEFORE_RESTART {
            self.failures = 0;
            return Step::RestartCapture;
        }
        // Sending an old picture again would hide a stall.
        let next = self.next(now).filter(|(_, job)| responsive || job.kind == Kind::Change);
        if let Some((_, job)) = next.filter(|(at, _)| *at <= now) {
            return Step::Encode(job);
        }
        let idle_at = match self.last_change {
            Some(_) => self.within_rate(self.last_attempt + HEARTBEAT),
            None => self.last_attempt + PICTURE_TIMEOUT,
        };
        if now < idle_at {
            return Step::Wait(next.map_or(idle_at, |(at, _)| at.min(idle_at)));
        }
        self.last_attempt = now;
        if responsive && self.last_change.is_some() && now >= self.retry_at {
            // At the coarsest quantiser the encoder leaves every unchanged block alone.
            return Step::Encode(Job { kind: Kind::Heartbeat, keyframe: false, qp: MAX_QP });
        }
        if responsive && self.last_change.is_none() {
            self.failures += 1;
        }
        self.poll(now, responsive)
    }

    /// The next frame other than a heartbeat, and when it is due.
    fn next(&self, now: Instant) -> Option<(Instant, Job)> {
        let job = |kind, keyframe| Job { kind, keyframe, qp: MOTION_QP + self.budget.penalty(now) };
        let allowed = |at: Instant| {
            self.budget.allows_picture(self.within_rate(at.max(now).max(self.retry_at)))
        };
        let overdue = |at| self.keyframe_due.is_some_and(|due| due <= at);
        if self.pending {
            // Only other changes space a change out, so nothing delays the first of a burst. Nor
            // does a timed keyframe: it takes a change's place only in unbroken motion.
            let at = self.last_change.map_or(now, |last| last.at + self.gap);
            let timed = overdue(now) && self.last_change.is_some_and(|_| now < at + self.slack);
            let slot = self.within_rate(at.max(now));
            let early = now + slot.saturating_duration_since(now + self.slack);
            let at = self.budget.allows_picture(early.max(self.retry_at));
            return Some((at, job(Kind::Change, self.keyframe_wanted || timed)));
        }
        let last = self.last_change?;
        if self.keyframe_wanted {
            return Some((allowed(now), job(Kind::Repeat, true)));
        }
        if let Some(due) = self.keyframe_due.filter(|due| last.busy && *due < last.at + self.quiet)
        {
            let at = due.max(last.at + self.gap + self.slack);
            return Some((allowed(at), job(Kind::Repeat, true)));
        }
        let at = self.budget.allows_extra(allowed(self.coarse_since? + self.quiet));
        // Sparse changes get their timed keyframe here, where it neither delays nor blurs them.
        let keyframe = overdue(last.at + self.quiet);
        Some((at, Job { kind: Kind::Sharpen, keyframe, qp: STILL_QP + self.budget.handicap() }))
    }

    /// The first moment from `earliest` on at which a frame keeps every second within the rate.
    fn within_rate(&self, earliest: Instant) -> Instant {
        match self.recent.front() {
            Some(oldest) if self.recent.len() == self.layer.max_fps as usize => {
                earliest.max(*oldest + SECOND)
            }
            _ => earliest,
        }
    }

    /// Records the frame made for a job that began at `now`. The encoder may make a keyframe
    /// unasked.
    pub fn sent(&mut self, job: Job, bytes: usize, keyframe: bool, now: Instant) {
        let slot = match self.last_change {
            Some(last) if job.kind == Kind::Change => now.max(last.at + self.gap),
            _ => now,
        };
        let slot = self.within_rate(self.recent.back().map_or(slot, |last| slot.max(*last)));
        if self.recent.len() == self.layer.max_fps as usize {
            self.recent.pop_front();
        }
        self.recent.push_back(slot);
        self.last_attempt = now;
        self.budget.spend(bytes, now);
        // Due a little early, so that it takes the last slot within the interval.
        let interval = self.layer.keyframe_interval.map(|every| every.saturating_sub(self.slack));
        if job.kind == Kind::Change {
            let quiet = self.last_change.map_or(Duration::MAX, |last| now - last.at);
            // The cadence applies while the picture changes, so it starts over after a long rest.
            if let Some(interval) = interval.filter(|interval| quiet >= *interval + self.gap) {
                self.keyframe_due = Some(now + interval);
            }
            self.last_change = Some(LastChange { at: slot, busy: quiet <= self.quiet });
            self.pending = false;
        }
        if keyframe {
            self.keyframe_wanted = false;
            self.keyframe_due = interval.map(|interval| now + interval);
            self.failures = 0;
        }
        self.coarse_since = match job.kind {
            Kind::Sharpen => None,
            Kind::Heartbeat if !keyframe => self.coarse_since,
            Kind::Change | Kind::Repeat | Kind::Heartbeat => Some(now),
        };
    }

    /// Records that a job made no frame. It is tried again as a keyframe, with any newer picture.
    pub fn failed(&mut self, job: Job, now: Instant) {
        self.failures += u8::from(job.keyframe);
        self.keyframe_wanted = true;
        self.last_attempt = now;
        self.retry_at = now + RETRY;
    }
}

#[cfg(test)]
mod tests;
