//! Random events and clock steps, checked against a ledger kept from the effects alone.

use std::collections::BTreeSet;

use deskside_protocol::Scope;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::tests::Desk;
use super::*;

const MAX_MINUTES: u32 = 15;

#[derive(Default)]
struct Ledger {
    open: BTreeMap<SessionId, (UserId, AgentId, Instant)>,
    live: BTreeSet<SessionId>,
    watched: BTreeSet<AgentId>,
    asked: BTreeSet<AgentId>,
}

impl Ledger {
    fn settle(&mut self, desk: &mut Desk) {
        for effect in desk.effects.drain(..) {
            match effect {
                Effect::Channels { agent, screen, terminal } => {
                    assert!(screen || terminal);
                    self.asked.insert(agent);
                }
                Effect::Watch { agent } => {
                    assert!(self.asked.contains(&agent), "no channels were named");
                    self.watched.insert(agent);
                }
                Effect::Unwatch { agent } => {
                    assert!(self.watched.remove(&agent) && self.asked.remove(&agent));
                }
                Effect::Live { session, .. } => {
                    assert!(self.open.contains_key(&session) && self.live.insert(session));
                }
                Effect::Bind { session, .. } => assert!(self.live.contains(&session)),
                Effect::End { session, .. } => {
                    assert!(self.open.remove(&session).is_some(), "ended twice");
                    self.live.remove(&session);
                }
            }
        }
        let computer = |agent: &AgentId| desk.sessions.limits.scope.computer_of(*agent);
        for agent in &self.watched {
            let beside =
                self.open.values().filter(|(_, other, _)| computer(other) == computer(agent));
            assert!(beside.count() <= 2);
        }
        let holders: BTreeSet<_> =
            self.open.values().map(|(user, agent, _)| (user, agent)).collect();
        assert_eq!(holders.len(), self.open.len(), "two sessions for one person and agent");
        assert_eq!(self.watched, holders.iter().map(|(_, agent)| **agent).collect());
        assert_eq!(desk.sessions.deadline().is_some(), !self.open.is_empty());
        for (id, (.., opened)) in &self.open {
            assert!(desk.now - *opened < Duration::from_secs(60) * MAX_MINUTES);
            assert_eq!(desk.sessions.state(*id) == SessionState::Live, self.live.contains(id));
            assert!(desk.sessions.sessions[id].viewer_count() <= 2);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn limits_hold_and_every_session_ends_exactly_once(
        scope in prop::sample::select(Scope::ALL.to_vec()),
        steps in prop::collection::vec((0..19u8, 0..3usize, 0..3usize), 0..150),
    ) {
        let limits =
            Limits { scope, viewers_per_session: 2, session_max_minutes: MAX_MINUTES, ..Limits::default() };
        let (mut desk, mut ledger) = (Desk::with(limits), Ledger::default());
        let cast = [(); 3].map(|()| (UserId::generate(), AgentId::generate(), ViewerId::generate()));
        let runs = [None, Some(RunId::generate()), Some(RunId::generate())];
        for (kind, a, b) in steps {
            let ((user, ..), (_, agent, viewer)) = (cast[a], cast[b]);
            let session = ledger.open.keys().nth(a).copied().unwrap_or_else(SessionId::generate);
            let channel = Channel::ALL[(a + usize::from(kind)) % 2];
            let event = match kind {
                0..=2 => {
                    Event::Open { session: SessionId::generate(), user, agent, run: runs[b], channel }
                }
                3 | 4 => Event::Attach { session, viewer, channel },
                5 => Event::Detach { session, viewer },
                6 => Event::Media { session, viewer, connected: true },
                7 => Event::Media { session, viewer, connected: false },
                8 => Event::Claimed { agent },
                9 | 10 => Event::Frames { agent },
                11 => Event::RunChanged { agent, run: runs[a] },
                12 => Event::Close { session, reason: CloseReason::ClosedByUser },
                13 => Event::LinkDown,
                14 if a + b == 0 => { desk.restart(); Event::Timeout }
                14 | 15 => { desk.link(); Event::Timeout }
                16 => Event::Switch { session, viewer, channel },
                _ => { desk.advance(Duration::from_secs(1 << (3 * a + b))); Event::Timeout }
            };
            if let Event::Open { session, .. } = event
                && desk.sessions.admit(user, agent) == Ok(Admission::Open)
            {
                ledger.open.insert(session, (user, agent, desk.now));
            }
            let before = format!("{:?}", desk.sessions);
            if desk.send(event).is_err() {
                assert_eq!(format!("{:?}", desk.sessions), before, "a refusal changed something");
            }
            ledger.settle(&mut desk);
        }
        desk.advance(Duration::from_secs(60) * MAX_MINUTES);
        ledger.settle(&mut desk);
        assert!(ledger.open.is_empty());
    }
}
