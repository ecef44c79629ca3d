//! One agent's side of control: its request for a person, and how the last take-over ended.

use std::time::{Duration, Instant};

use deskside_protocol::api::Person;
use deskside_protocol::control::{AgentControl, Ask, HandBack};

use crate::rate::{RateLimiter, TooOften};

/// How long a request waits for someone to take control.
pub const ASK_FOR: Duration = Duration::from_secs(10 * 60);
const ASKS_PER_MINUTE: u32 = 30;

pub struct Asker {
    /// Who has paused the agent, and since when.
    controller: Option<(Person, String)>,
    ask: Option<(Ask, Instant)>,
    dismissed: bool,
    hand_back: Option<HandBack>,
    rate: RateLimiter,
}

impl Default for Asker {
    fn default() -> Self {
        let rate = RateLimiter::per_minute(ASKS_PER_MINUTE);
        Self { controller: None, ask: None, dismissed: false, hand_back: None, rate }
    }
}

impl Asker {
    /// Replaces any open request. One made during control joins that take-over.
    pub fn ask(&mut self, ask: Ask, now: Instant) -> Result<(), TooOften> {
        self.rate.admit(now)?;
        (self.ask, self.dismissed) = (Some((ask, now + ASK_FOR)), false);
        Ok(())
    }

    pub fn withdraw(&mut self) {
        self.ask = None;
    }

    pub fn dismiss(&mut self) {
        self.dismissed |= self.ask.take().is_some() && self.controller.is_none();
    }

    pub fn pause(&mut self, person: Person, since: String) {
        self.controller = Some((person, since));
    }

    pub fn resume(&mut self, hand_back: HandBack) {
        (self.controller, self.ask, self.hand_back) = (None, None, Some(hand_back));
    }

    /// When [`Asker::expire`] is next due.
    pub fn deadline(&self) -> Option<Instant> {
        self.ask.as_ref().filter(|_| self.controller.is_none()).map(|(_, expires)| *expires)
    }

    pub fn expire(&mut self, now: Instant) {
        if self.deadline().is_some_and(|expires| expires <= now) {
            self.dismiss();
        }
    }

    pub fn open_ask(&self) -> Option<Ask> {
        self.ask.as_ref().map(|(ask, _)| ask.clone())
    }

    pub fn view(&self) -> AgentControl {
        let (controller, since) = self.controller.clone().unzip();
        AgentControl {
            paused: controller.is_some(),
            controller,
            since,
            ask: self.open_ask(),
            ask_dismissed: self.dismissed,
            hand_back: self.hand_back.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use deskside_protocol::{ReleaseReason, UserId};

    use super::*;

    #[test]
    fn a_request_expires_after_ten_minutes_unless_someone_has_taken_control() {
        let (mut agent, start) = (Asker::default(), Instant::now());
        let ask = Ask { reason: "Sign in".into(), at: String::new() };
        agent.ask(ask.clone(), start).unwrap();
        agent.expire(start + ASK_FOR - Duration::from_secs(1));
        assert_eq!(agent.view().ask, Some(ask.clone()));
        agent.expire(start + ASK_FOR);
        assert_eq!((agent.view().ask, agent.view().ask_dismissed), (None, true));

        let person = Person { id: UserId::generate(), name: "Owner".into() };
        agent.ask(ask.clone(), start + ASK_FOR).unwrap();
        agent.pause(person.clone(), String::new());
        agent.expire(start + ASK_FOR * 5);
        assert_eq!((agent.view().ask, agent.deadline()), (Some(ask), None));
        let reason = ReleaseReason::Idle;
        agent.resume(HandBack { person, at: String::new(), reason, note: None });
        let view = agent.view();
        assert_eq!((view.paused, view.ask, view.ask_dismissed), (false, None, false));
    }
}
