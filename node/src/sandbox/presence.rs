//! Who has lately acted on each agent's computer, and on which part.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use deskside_protocol::AgentId;
use deskside_protocol::request::{Acting, Actor};
use deskside_protocol::tools::Part;
use tokio::time::Instant;

const ACTING_FOR: Duration = Duration::from_secs(10);

/// When each last acted, and whether the agent has yet to hear of it.
type Acts = HashMap<(AgentId, Actor, Part), (Instant, bool)>;

/// At most six entries for each agent that the node knows.
#[derive(Clone, Default)]
pub struct Presence(Arc<Mutex<Acts>>);

impl Presence {
    pub fn note(&self, agent: AgentId, who: Actor, part: Part) {
        self.acts().insert((agent, who, part), (Instant::now(), true));
    }

    /// The most recent first.
    pub fn acting(&self, agent: AgentId) -> Vec<Acting> {
        let mut acts: Vec<_> = (self.acts().iter())
            .filter(|((of, ..), (at, _))| *of == agent && at.elapsed() < ACTING_FOR)
            .map(|(&(_, who, part), (at, _))| (at.elapsed(), who, part))
            .collect();
        acts.sort();
        let acting = |(ago, who, part): (Duration, _, _)| Acting {
            who,
            part,
            seconds_ago: ago.as_secs() as u32,
        };
        acts.into_iter().map(acting).collect()
    }

    /// How long ago a person acted there, the first time that this is asked after it.
    pub fn take_news(&self, agent: AgentId, part: Part) -> Option<Duration> {
        let mut acts = self.acts();
        let (at, is_news) = acts.get_mut(&(agent, Actor::Person, part))?;
        std::mem::take(is_news).then(|| at.elapsed())
    }

    fn acts(&self) -> MutexGuard<'_, Acts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn acting_lasts_ten_seconds_and_the_agent_hears_of_a_person_once() {
        let (presence, agent) = (Presence::default(), AgentId::generate());
        presence.note(agent, Actor::Person, Part::Files);
        advance(Duration::from_secs(9)).await;
        presence.note(agent, Actor::Agent, Part::Terminal);
        presence.note(AgentId::generate(), Actor::Agent, Part::Browser);
        let ages = || Vec::from_iter(presence.acting(agent).iter().map(|it| it.seconds_ago));
        assert_eq!(ages(), [0, 9]);
        advance(Duration::from_secs(1)).await;
        assert_eq!(ages(), [1]);
        assert_eq!(presence.take_news(agent, Part::Files), Some(Duration::from_secs(10)));
        assert_eq!(presence.take_news(agent, Part::Files), None);
    }
}
