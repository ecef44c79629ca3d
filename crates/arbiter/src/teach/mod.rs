//! A demonstration's life, from its first step to its Skill or its deletion.
//!
//! A [`Lesson`] is kept in the database between events, so its times are milliseconds since 1970.

mod event;
#[cfg(test)]
mod tests;

use deskside_protocol::conversation::DecisionState;
use deskside_protocol::steps::{MAX_DURATION, MAX_STEPS, TeachOrder};
use deskside_protocol::teach::DemonstrationState::{self, *};
use deskside_protocol::teach::{CutShort, KEPT_DAYS};

pub use event::{Effect, Event, Outcome, Refusal, Start};

/// How long a node has to send the steps, before the person is told that they are lost.
pub const STEPS_WITHIN_MS: i64 = 90_000;
/// The waits between tries at a draft.
pub const RETRY_AFTER_MS: [i64; 3] = [30_000, 120_000, 600_000];
pub const KEPT_MS: i64 = KEPT_DAYS as i64 * 86_400_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Steps {
    Awaited,
    /// They are still taken if they come.
    Lost,
    Kept,
    Erased,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lesson {
    pub state: DemonstrationState,
    pub paused: bool,
    /// Why recording stopped, unless the person finished it.
    pub stopped: Option<CutShort>,
    pub steps: Steps,
    /// Failed tries since a draft was last asked for.
    pub failures: u32,
    /// Whether a server has claimed a try.
    pub trying: bool,
    /// When [`Event::Due`] is next due.
    pub due: Option<i64>,
}

impl Lesson {
    pub const RECORDING: Self = Self {
        state: Recording,
        paused: false,
        stopped: None,
        steps: Steps::Awaited,
        failures: 0,
        trying: false,
        due: None,
    };

    pub fn cut_short(&self) -> Option<CutShort> {
        if self.steps == Steps::Lost { Some(CutShort::Lost) } else { self.stopped }
    }

    /// When it is deleted, if nothing more is done with it.
    pub fn deleted_at(&self) -> Option<i64> {
        match self.state {
            Recording | Synthesising | Adopted => None,
            Captured if self.steps == Steps::Awaited => None,
            Drafted => self.due.map(|expiry| expiry + KEPT_MS),
            Captured | SynthesisFailed | Discarded | Expired => self.due,
        }
    }

    /// Applies one event. The caller carries out the effects, in order. A refusal changes nothing.
    pub fn handle(&mut self, event: Event, now: i64) -> Result<Vec<Effect>, Refusal> {
        let mut effects = Vec::new();
        let out = &mut effects;
        match (event, self.state) {
            (Event::Order(TeachOrder::Discard), Adopted) => return Err(Refusal::State(Adopted)),
            (Event::Order(TeachOrder::Discard), _) => self.discard(now, out),
            (Event::Order(order), Recording) => {
                out.push(Effect::Tell(order));
                self.paused = order == TeachOrder::Pause;
                if order == TeachOrder::Finish {
                    self.stop(None, now, out);
                }
            }
            (Event::Stopped(why), Recording) => self.stop(Some(why), now, out),
            (Event::Steps { count, duration_ms }, _) => self.receive(count, duration_ms, now, out),
            (Event::Draft, _) => self.ask_for_draft(now, out)?,
            (Event::Tried(outcome), Synthesising) if self.trying => self.tried(outcome, now, out),
            (Event::Approve, Drafted) => {
                (self.state, self.due) = (Adopted, None);
                out.push(Effect::Close(DecisionState::Approved));
            }
            (Event::Reject, Drafted) => {
                self.rest(Discarded, now);
                out.push(Effect::Close(DecisionState::Rejected));
            }
            (Event::SkillDeleted, Adopted) => self.rest(Discarded, now),
            (Event::Due { claim_ms }, _) if self.due.is_some_and(|due| due <= now) => {
                self.timeout(claim_ms, now, out);
            }
            // Facts that no longer matter.
            (Event::Stopped(_) | Event::Tried(_) | Event::SkillDeleted | Event::Due { .. }, _) => {}
            (Event::Order(_) | Event::Approve | Event::Reject, state) => {
                return Err(Refusal::State(state));
            }
        }
        Ok(effects)
    }

    /// Leaves it to a person, for as long as it is kept.
    fn rest(&mut self, state: DemonstrationState, now: i64) {
        (self.state, self.due) = (state, Some(now + KEPT_MS));
        (self.paused, self.trying) = (false, false);
    }

    fn stop(&mut self, why: Option<CutShort>, now: i64, out: &mut Vec<Effect>) {
        (self.state, self.stopped, self.paused) = (Captured, why, false);
        self.due = Some(now + STEPS_WITHIN_MS);
        out.push(Effect::Finished(why.map_or("finished", CutShort::as_str)));
    }

    fn discard(&mut self, now: i64, out: &mut Vec<Effect>) {
        match self.state {
            Recording => {
                out.extend([Effect::Tell(TeachOrder::Discard), Effect::Finished("discarded")]);
            }
            Drafted => out.push(Effect::Close(DecisionState::Rejected)),
            _ => {}
        }
        if self.steps != Steps::Erased {
            self.steps = Steps::Erased;
            self.rest(Discarded, now);
            out.push(Effect::Erase);
        }
    }

    fn receive(&mut self, count: usize, duration_ms: u32, now: i64, out: &mut Vec<Effect>) {
        if matches!(self.steps, Steps::Kept | Steps::Erased) {
            return;
        }
        // The steps have overtaken the node's word of why it stopped.
        if self.state == Recording {
            let full = count >= MAX_STEPS || u128::from(duration_ms) >= MAX_DURATION.as_millis();
            self.stop(Some(if full { CutShort::Limit } else { CutShort::ControlEnded }), now, out);
        }
        self.steps = Steps::Kept;
        out.push(Effect::Keep);
        if self.stopped.is_some() {
            self.rest(Captured, now);
            out.push(Effect::SayCutShort);
        } else {
            self.queue(now);
        }
    }

    fn ask_for_draft(&mut self, now: i64, out: &mut Vec<Effect>) -> Result<(), Refusal> {
        match (self.state, self.steps) {
            (state @ (Recording | Synthesising | Adopted), _) => return Err(Refusal::State(state)),
            (_, Steps::Lost | Steps::Erased) => return Err(Refusal::NoSteps),
            // It is drafted when they come, like one that was finished.
            (_, Steps::Awaited) => self.stopped = None,
            (state, Steps::Kept) => {
                out.extend((state == Drafted).then_some(Effect::Close(DecisionState::Superseded)));
                self.queue(now);
            }
        }
        Ok(())
    }

    fn queue(&mut self, now: i64) {
        (self.state, self.failures, self.due) = (Synthesising, 0, Some(now));
    }

    fn tried(&mut self, outcome: Outcome, now: i64, out: &mut Vec<Effect>) {
        self.trying = false;
        match (outcome, RETRY_AFTER_MS.get(self.failures as usize)) {
            (Outcome::Drafted, _) => {
                self.rest(Drafted, now);
                out.push(Effect::Offer);
            }
            (Outcome::Interrupted, _) => self.due = Some(now),
            (Outcome::Failed, Some(wait)) => {
                (self.failures, self.due) = (self.failures + 1, Some(now + wait));
            }
            (Outcome::Failed, None) | (Outcome::Hopeless, _) => {
                self.rest(SynthesisFailed, now);
                out.push(Effect::SayFailed);
            }
        }
    }

    fn timeout(&mut self, claim_ms: i64, now: i64, out: &mut Vec<Effect>) {
        match self.state {
            Captured if self.steps == Steps::Awaited => {
                self.steps = Steps::Lost;
                self.rest(Captured, now);
                out.push(Effect::SayCutShort);
            }
            // The server that claimed it has died.
            Synthesising if self.trying => {
                out.push(Effect::Abandon);
                self.tried(Outcome::Failed, now, out);
            }
            Synthesising => {
                (self.trying, self.due) = (true, Some(now + claim_ms));
                out.push(Effect::Try);
            }
            Drafted => {
                self.rest(Expired, now);
                out.push(Effect::Close(DecisionState::Expired));
            }
            Captured | SynthesisFailed | Discarded | Expired => out.push(Effect::Delete),
            Recording | Adopted => {}
        }
    }
}
