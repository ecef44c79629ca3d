//! The node's side of a grant. It is a lease: without word from the server it ends by itself, so
//! that no agent stays paused for ever.

use deskside_protocol::ReleaseReason;
use deskside_protocol::control::{Epoch, Grant};
use deskside_protocol::link::{FromNode, LEASE};
use tokio::time::Instant;

#[derive(Debug, Clone, Copy)]
pub enum Event {
    Grant(Grant),
    Release(Epoch, ReleaseReason),
    ReleaseNoted(Epoch),
    /// A heartbeat from the server.
    Heard,
    /// A new link, which may lead to a server that has restarted.
    Linked,
    Timeout,
}

/// To be carried out in order, each to its end.
#[derive(Debug, PartialEq)]
pub enum Effect {
    /// Replaces any grant that holds.
    Hold(Grant),
    LetGo(ReleaseReason),
    Tell(FromNode),
}

#[derive(Default)]
pub struct Lease {
    held: Option<(Grant, Instant)>,
    highest: Option<Epoch>,
    /// The last release, until the server has noted it. A later grant shows that it has.
    unnoted: Option<(Epoch, ReleaseReason)>,
}

impl Lease {
    pub fn handle(&mut self, event: Event, now: Instant) -> Vec<Effect> {
        let held = self.held.map(|(grant, _)| grant);
        let granted = |grant| Effect::Tell(FromNode::Granted { grant });
        let released = |(epoch, reason)| Effect::Tell(FromNode::Released { epoch, reason });
        match event {
            Event::Grant(grant) if Some(grant) == held => vec![granted(grant)],
            Event::Grant(grant) if Some(grant.epoch) <= self.highest => {
                let known = self.unnoted.filter(|(epoch, _)| *epoch == grant.epoch);
                vec![released(known.unwrap_or((grant.epoch, ReleaseReason::Disconnected)))]
            }
            Event::Grant(grant) => {
                *self = Self {
                    held: Some((grant, now + LEASE)),
                    highest: Some(grant.epoch),
                    unnoted: None,
                };
                vec![Effect::Hold(grant), granted(grant)]
            }
            // The grant that it ends may never have arrived, and then ends the one before too.
            Event::Release(epoch, reason) if Some(epoch) >= self.highest => {
                self.highest = Some(epoch);
                let known = self.unnoted.filter(|(known, _)| *known == epoch);
                let release = *self.unnoted.insert(known.unwrap_or((epoch, reason)));
                let let_go = self.held.take().map(|_| Effect::LetGo(reason));
                let_go.into_iter().chain([released(release)]).collect()
            }
            Event::Release(epoch, reason) => vec![released((epoch, reason))],
            Event::ReleaseNoted(epoch) => {
                self.unnoted.take_if(|(unnoted, _)| *unnoted == epoch);
                Vec::new()
            }
            Event::Heard => {
                self.held = held.map(|grant| (grant, now + LEASE));
                Vec::new()
            }
            Event::Linked => {
                held.map(granted).into_iter().chain(self.unnoted.map(released)).collect()
            }
            Event::Timeout => match self.held {
                Some((grant, ends)) if ends <= now => {
                    self.handle(Event::Release(grant.epoch, ReleaseReason::Disconnected), now)
                }
                _ => Vec::new(),
            },
        }
    }

    /// When [`Event::Timeout`] is next due.
    pub fn deadline(&self) -> Option<Instant> {
        self.held.map(|(_, ends)| ends)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use deskside_protocol::AgentId;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn grant(epoch: u64) -> Grant {
        static AGENT: std::sync::LazyLock<AgentId> = std::sync::LazyLock::new(AgentId::generate);
        Grant { agent: *AGENT, epoch: Epoch(epoch) }
    }

    #[test]
    fn a_node_that_loses_the_server_ends_the_grant_and_says_so_until_it_is_noted() {
        let (mut lease, start) = (Lease::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        lease.handle(Event::Grant(grant(4)), at(0));
        lease.handle(Event::Heard, at(10));
        assert_eq!(lease.handle(Event::Timeout, at(39)), []);

        let reason = ReleaseReason::Disconnected;
        let released = || Effect::Tell(FromNode::Released { epoch: Epoch(4), reason });
        assert_eq!(lease.handle(Event::Timeout, at(40)), [Effect::LetGo(reason), released()]);
        assert_eq!(lease.handle(Event::Linked, at(50)), [released()]);
        assert_eq!(lease.handle(Event::Grant(grant(4)), at(50)), [released()]);
        lease.handle(Event::ReleaseNoted(Epoch(4)), at(51));
        assert_eq!(lease.handle(Event::Linked, at(60)), []);
    }

    fn event() -> impl Strategy<Value = Event> {
        (0..6, 1..6_u64).prop_map(|(kind, epoch)| match kind {
            0 | 1 => Event::Grant(grant(epoch)),
            2 => Event::Release(Epoch(epoch), ReleaseReason::GivenBack),
            3 => Event::ReleaseNoted(Epoch(epoch)),
            4 => Event::Heard,
            _ => Event::Linked,
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn epochs_only_rise_and_silence_always_resumes_the_agent(
            events in prop::collection::vec((event(), 0..40_u64), 0..30),
        ) {
            let (mut lease, mut now) = (Lease::default(), Instant::now());
            let (mut holding, mut highest) = (None, None);
            for (event, seconds) in events.into_iter().chain([(Event::Timeout, 30)]) {
                now += Duration::from_secs(seconds);
                let mut effects = lease.handle(Event::Timeout, now);
                effects.extend(lease.handle(event, now));
                for effect in effects {
                    match effect {
                        Effect::Hold(grant) => {
                            prop_assert!(Some(grant.epoch) > highest);
                            (holding, highest) = (Some(grant.epoch), Some(grant.epoch));
                        }
                        Effect::LetGo(_) => prop_assert!(holding.take().is_some()),
                        Effect::Tell(FromNode::Granted { grant }) => prop_assert_eq!(holding, Some(grant.epoch)),
                        Effect::Tell(FromNode::Released { epoch, .. }) => {
                            prop_assert!(holding.is_none_or(|held| held > epoch));
                        }
                        Effect::Tell(other) => prop_assert!(false, "{other:?}"),
                    }
                }
            }
            prop_assert_eq!(holding, None);
        }
    }
}
