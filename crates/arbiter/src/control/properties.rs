//! Random events, clock steps, lost messages and failed writes, judged by their effects alone.

use deskside_protocol::control::Mode;
use deskside_protocol::{AgentId, CloseReason, Policy, Role, Scope};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::desk::{Desk, secs};
use super::*;

const MAX_MINUTES: u32 = 5;

/// A new span is what its person asked for, and takes control from nobody who did not agree.
fn check_consent(desk: &Desk, cause: &Event, asked: &[ViewerId]) {
    let (new, _) = desk.spans.last().unwrap();
    let before = desk.spans_beside(new.agent).nth_back(1);
    let from = before.filter(|(_, reason)| *reason == Some(ReleaseReason::HandedOver));
    match (cause, from) {
        (Event::Take(seat), from) => {
            assert_eq!(seat, new);
            assert!(from.is_none_or(|(old, _)| old.person == new.person), "a silent transfer");
        }
        (Event::Answer { viewer, hand_over: true }, Some((old, _))) => {
            assert!(old.viewer == *viewer && asked.contains(&new.viewer));
        }
        _ => panic!("{cause:?} gave control"),
    }
}

fn check_state(desk: &Desk, seats: &[Seat], policy: Policy) {
    let access = Access { owner: desk.owner.person.id, watch: policy, control: policy };
    let drives = |seat: &&Seat| matches!(desk.mode(seat), Mode::Yours { .. } | Mode::Taking);
    for &Seat { agent, .. } in seats {
        let beside = |other| desk.scope.computer_of(other) == desk.scope.computer_of(agent);
        let drivers: Vec<_> =
            seats.iter().filter(|seat| beside(seat.agent)).filter(drives).collect();
        let admitted: Vec<_> = desk.admitted.iter().filter(|(agent, _)| beside(**agent)).collect();
        assert!(drivers.len() <= 1 && admitted.len() <= 1, "two controllers");
        for (_, &viewer) in admitted {
            let (seat, released) = desk.spans_beside(agent).next_back().unwrap();
            assert_eq!((seat.viewer, *released, drivers[0]), (viewer, None, seat));
            assert_eq!(access.may_control(seat.person.id, seat.role), Ok(()));
        }
        if !is_held(desk, agent) {
            let open = desk.spans_beside(agent).any(|(_, reason)| reason.is_none());
            assert!(!open, "a grant without a release row");
        }
    }
    let held = desk.control.holders().next().is_some();
    assert!(held || desk.ended.len() == desk.spans.len(), "a release that nobody was told of");
    assert_eq!(desk.control.deadline().is_some(), held);
}

/// Whether anyone has control of this agent's computer.
fn is_held(desk: &Desk, agent: AgentId) -> bool {
    desk.control.mode(ViewerId::generate(), agent, desk.now) != Mode::Free
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(3),
        cases: 1000,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn one_controller_no_silent_transfer_one_release_each_and_no_agent_left_paused(
        scope in prop::sample::select(Scope::ALL.to_vec()),
        steps in prop::collection::vec((0..40u8, 0..7usize), 0..200),
    ) {
        let mut desk = Desk::new(Limits {
            scope,
            control_idle_minutes: 3,
            control_max_minutes: MAX_MINUTES,
            ..Limits::default()
        });
        let other = AgentId::generate();
        let mut seats = [
            desk.owner.clone(),
            Desk::second_page(&desk.owner),
            desk.person(Role::Admin),
            desk.person(Role::Member),
            Seat { agent: other, ..desk.person(Role::Member) },
            Seat { agent: other, ..desk.person(Role::Admin) },
            Seat { agent: other, person: desk.owner.person.clone(), ..desk.person(Role::Owner) },
        ];
        let (mut asked, mut policy) = (Vec::new(), Policy::Members);
        for (kind, which) in steps {
            let (seat, granted) = (seats[which].clone(), desk.spans.len());
            // Mostly the controller, since anyone else is only refused.
            let holder = desk.control.holder(seat.agent).filter(|_| which > 0).map(|(seat, _)| seat);
            let viewer = holder.unwrap_or(&seat).viewer;
            let event = match kind {
                0..=4 => Event::Take(seat),
                5..=8 => { asked.push(seat.viewer); Event::Request(seat) }
                9 => {
                    asked.retain(|viewer| *viewer != seat.viewer);
                    Event::CancelRequest { viewer: seat.viewer }
                }
                10..=13 => Event::Answer { viewer, hand_over: kind > 10 },
                14 | 15 => Event::Active { viewer },
                16 => Event::Extend { viewer },
                17 => Event::GiveBack { viewer, note: None },
                18..=20 => {
                    asked.retain(|viewer| *viewer != seat.viewer);
                    seats[which] = Desk::second_page(&seat);
                    let Seat { viewer, session, .. } = seat;
                    match kind {
                        18 => Event::Left { viewer, heard: desk.now },
                        19 => Event::SignedOut { viewer },
                        _ => {
                            let reason = CloseReason::ALL[2 + which];
                            Event::SessionEnded { session, reason }
                        }
                    }
                }
                _ => {
                    match kind {
                        21 => { policy = Policy::ALL[which.min(2)]; desk.policy(policy) }
                        22 => desk.writes_fail = which == 0,
                        23 => desk.unlink(),
                        24 if which == 0 => desk.restart_node(),
                        24..=26 => desk.link(),
                        27 | 28 => desk.node_hears(),
                        29 | 30 => desk.node_is_heard(),
                        31..=36 => {
                            desk.settle();
                            let linked = desk.down_since.is_none();
                            let stuck = desk.node.held.values().any(|held| !is_held(&desk, held.agent));
                            assert!(!(linked && stuck), "paused with no controller");
                        }
                        _ => desk.advance(secs([1, 5, 10, 25, 31, 61, 160][which])),
                    }
                    assert_eq!(desk.spans.len(), granted, "a grant that nobody asked for");
                    Event::Timeout
                }
            };
            let _ = desk.send(event.clone());
            if desk.spans.len() > granted {
                check_consent(&desk, &event, &asked);
            }
            check_state(&desk, &seats, policy);
        }
        desk.advance(secs(60) * MAX_MINUTES + CONFIRM_WITHIN);
        desk.settle();
        check_state(&desk, &seats, policy);
        assert_eq!((desk.control.holders().count(), desk.node.held.len()), (0, 0));
    }
}
