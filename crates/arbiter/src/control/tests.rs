use deskside_protocol::ReleaseReason::*;
use deskside_protocol::control::Mode;
use deskside_protocol::{AgentId, CloseReason, Policy, Role, Scope, UserId};

use super::desk::{Desk, secs};
use super::*;

/// With the owner in control, and the owner's page.
fn controlled() -> (Desk, ViewerId) {
    let mut desk = Desk::new(Limits::default());
    desk.act(Event::Take(desk.owner.clone())).unwrap();
    let viewer = desk.owner.viewer;
    (desk, viewer)
}

#[track_caller]
fn released_after(desk: &mut Desk, wait: Duration, reason: ReleaseReason) {
    desk.advance(wait - Duration::from_millis(1));
    desk.settle();
    assert_eq!(desk.reasons(), [None]);
    desk.advance(Duration::from_millis(1));
    desk.settle();
    assert_eq!((desk.reasons(), desk.node.held.len()), (vec![Some(reason)], 0));
}

#[test]
fn a_grant_is_written_then_confirmed_and_a_release_runs_the_other_way() {
    let mut desk = Desk::new(Limits::default());
    let (owner, viewer) = (desk.owner.clone(), desk.owner.viewer);
    desk.writes_fail = true;
    desk.send(Event::Take(owner.clone())).unwrap();
    assert_eq!((desk.mode(&owner), desk.to_node.len()), (Mode::Free, 0));

    desk.writes_fail = false;
    desk.send(Event::Take(owner.clone())).unwrap();
    assert_eq!((desk.mode(&owner), desk.spans.len(), desk.admitted.len()), (Mode::Taking, 1, 0));
    desk.settle();
    assert!(matches!(desk.mode(&owner), Mode::Yours { ends_in_ms: 3_600_000, .. }));
    assert_eq!(desk.admitted[&owner.agent], viewer);

    desk.send(Event::GiveBack { viewer, note: Some("Done".into()) }).unwrap();
    assert_eq!((desk.admitted.len(), desk.reasons(), desk.ended.len()), (0, vec![None], 0));
    assert_eq!(desk.send(Event::Take(owner.clone())), Err(Refusal::Changing));
    desk.settle();
    assert_eq!(desk.ended, [(viewer, GivenBack, Some("Done".into()))]);
    assert_eq!((desk.mode(&owner), desk.reasons()), (Mode::Free, vec![Some(GivenBack)]));
}

#[test]
fn only_the_controller_can_use_control() {
    let (mut desk, _) = controlled();
    let member = desk.person(Role::Member);
    let viewer = member.viewer;
    let held = Refusal::HeldBy(desk.owner.person.clone());
    assert_eq!(desk.act(Event::Take(member.clone())), Err(held));
    desk.act(Event::Request(member)).unwrap();
    for event in [
        Event::Answer { viewer, hand_over: true },
        Event::GiveBack { viewer, note: None },
        Event::Extend { viewer },
        Event::Active { viewer },
    ] {
        assert_eq!(desk.act(event), Err(Refusal::NotInControl));
    }
}

#[test]
fn an_unanswered_request_is_declined_after_a_minute() {
    let (mut desk, viewer) = controlled();
    let (member, admin) = (desk.person(Role::Member), desk.person(Role::Admin));
    desk.act(Event::Request(member.clone())).unwrap();
    assert_eq!(desk.act(Event::Request(admin)), Err(Refusal::RequestedBy(member.person.clone())));
    desk.advance(secs(59));
    desk.act(Event::Request(member.clone())).unwrap();
    assert!(matches!(desk.mode(&member), Mode::Other { request_declines_in_ms: Some(1000), .. }));
    desk.advance(secs(1));
    let by = desk.owner.person.clone();
    assert_eq!(desk.notices, [(member.viewer, Notice::RequestUnanswered { by })]);
    assert_eq!(desk.act(Event::Answer { viewer, hand_over: true }), Err(Refusal::NoRequest));
    assert_eq!(desk.admitted[&member.agent], viewer);
}

#[test]
fn a_hand_over_never_opens_the_gate_and_giving_back_hands_nothing_over() {
    let (mut desk, viewer) = controlled();
    let member = desk.person(Role::Member);
    desk.act(Event::Request(member.clone())).unwrap();
    desk.send(Event::Answer { viewer, hand_over: true }).unwrap();
    assert!(matches!(desk.to_node.make_contiguous(), [ToNode::Grant { .. }]));
    assert!(desk.admitted.is_empty());
    desk.settle();
    assert_eq!(desk.admitted[&member.agent], member.viewer);

    desk.act(Event::Request(desk.owner.clone())).unwrap();
    desk.act(Event::GiveBack { viewer: member.viewer, note: None }).unwrap();
    assert_eq!(desk.reasons(), [Some(HandedOver), Some(GivenBack)]);
    assert_eq!(desk.mode(&desk.owner), Mode::Free);
}

#[test]
fn a_span_that_a_hand_over_may_have_ended_is_released() {
    let (mut desk, viewer) = controlled();
    desk.act(Event::Doubted { viewer }).unwrap();
    assert_eq!(desk.reasons(), [Some(Disconnected)]);
    assert_eq!(desk.mode(&desk.owner), Mode::Free);
}

#[test]
fn idle_control_is_counted_down_and_released_unless_it_is_kept() {
    let (mut desk, viewer) = controlled();
    desk.advance(secs(569));
    assert!(matches!(desk.mode(&desk.owner), Mode::Yours { idle_in_ms: None, .. }));
    desk.advance(secs(1));
    assert!(matches!(desk.mode(&desk.owner), Mode::Yours { idle_in_ms: Some(30_000), .. }));
    desk.act(Event::Active { viewer }).unwrap();
    assert!(matches!(desk.mode(&desk.owner), Mode::Yours { idle_in_ms: None, .. }));
    released_after(&mut desk, secs(600), Idle);
}

#[test]
fn control_ends_at_its_ceiling_which_can_be_extended_once() {
    let (mut desk, viewer) = controlled();
    let work = |desk: &mut Desk, minutes| {
        for _ in 0..minutes {
            desk.advance(secs(60));
            desk.act(Event::Active { viewer }).unwrap();
        }
    };
    work(&mut desk, 59);
    desk.act(Event::Extend { viewer }).unwrap();
    work(&mut desk, 59);
    assert_eq!(desk.act(Event::Extend { viewer }), Err(Refusal::AlreadyExtended));
    released_after(&mut desk, secs(60), Ceiling);
}

#[test]
fn control_ends_half_a_minute_after_its_page_was_last_heard() {
    let (mut desk, viewer) = controlled();
    desk.advance(secs(100));
    desk.act(Event::Left { viewer, heard: desk.now - secs(20) }).unwrap();
    assert!(desk.admitted.is_empty());
    released_after(&mut desk, secs(10), Disconnected);
}

#[test]
fn only_the_same_person_can_retake_control_from_a_lost_page() {
    let (mut desk, viewer) = controlled();
    desk.act(Event::Left { viewer, heard: desk.now }).unwrap();
    desk.advance(secs(29));
    assert!(matches!(desk.act(Event::Take(desk.person(Role::Admin))), Err(Refusal::HeldBy(_))));
    let again = Desk::second_page(&desk.owner);
    desk.act(Event::Take(again.clone())).unwrap();
    desk.advance(secs(60));
    assert_eq!(desk.reasons(), [Some(HandedOver), None]);
    assert_eq!(desk.admitted[&again.agent], again.viewer);
}

#[test]
fn a_node_that_never_confirms_gives_nobody_control_and_blocks_nothing() {
    let mut desk = Desk::new(Limits::default());
    desk.send(Event::Take(desk.owner.clone())).unwrap();
    desk.advance(CONFIRM_WITHIN * 2);
    assert_eq!((desk.mode(&desk.owner), desk.reasons()), (Mode::Free, vec![Some(Disconnected)]));
    desk.settle();
    assert_eq!((desk.node.held.len(), desk.admitted.len()), (0, 0));
}

#[test]
fn control_survives_a_new_link_but_not_a_lost_or_restarted_node() {
    let (mut desk, _) = controlled();
    desk.unlink();
    assert_eq!(desk.act(Event::Take(Desk::second_page(&desk.owner))), Err(Refusal::NodeOffline));
    desk.advance(secs(29));
    desk.link();
    desk.advance(secs(60));
    desk.unlink();
    released_after(&mut desk, LEASE, Disconnected);

    let (mut desk, _) = controlled();
    desk.restart_node();
    assert_eq!(desk.reasons(), [Some(SessionEnded)]);
}

#[test]
fn losing_the_right_to_control_revokes_it_and_drops_the_request() {
    let mut desk = Desk::new(Limits::default());
    let (admin, member) = (desk.person(Role::Admin), desk.person(Role::Member));
    desk.act(Event::Take(admin.clone())).unwrap();
    desk.act(Event::Request(member.clone())).unwrap();
    desk.policy(Policy::Admins);
    assert!(matches!(desk.mode(&admin), Mode::Yours { request: None, .. }));
    assert_eq!(desk.act(Event::Request(member)), Err(Refusal::Policy(Policy::Admins)));
    desk.policy(Policy::Owner);
    desk.settle();
    assert_eq!(desk.reasons(), [Some(Revoked)]);
    assert_eq!(desk.act(Event::Take(admin)), Err(Refusal::Policy(Policy::Owner)));
}

#[test]
fn a_sessions_end_writes_the_release_at_once_and_tells_the_agent_when_the_gate_is_open() {
    let (mut desk, _) = controlled();
    let (session, reason) = (desk.owner.session, CloseReason::ClosedByUser);
    desk.send(Event::SessionEnded { session, reason }).unwrap();
    assert_eq!((desk.reasons(), desk.ended.len()), (vec![Some(SessionEnded)], 0));
    desk.settle();
    assert_eq!(desk.ended.len(), 1);
}

#[test]
fn a_person_gets_twenty_tries_a_minute() {
    let (mut tries, now) = (Tries::new(&Limits::default()), Instant::now());
    let person = UserId::generate();
    for _ in 0..20 {
        tries.admit(person, now).unwrap();
    }
    for again in [false, true] {
        let refusal = Refusal::TooOften { retry_after: secs(60), again };
        assert_eq!(tries.admit(person, now), Err(refusal));
    }
    tries.admit(UserId::generate(), now).unwrap();
    tries.admit(person, now + secs(60)).unwrap();
}

#[test]
fn a_lowered_role_loses_control_and_the_request_for_it() {
    let mut desk = Desk::new(Limits::default());
    desk.policy(Policy::Admins);
    let (driver, asker) = (desk.person(Role::Admin), desk.person(Role::Admin));
    desk.act(Event::Take(driver.clone())).unwrap();
    desk.act(Event::Request(asker.clone())).unwrap();
    desk.act(Event::Role { user: asker.person.id, role: Role::Member }).unwrap();
    assert!(matches!(desk.mode(&driver), Mode::Yours { request: None, .. }));
    desk.act(Event::Role { user: driver.person.id, role: Role::Member }).unwrap();
    assert_eq!(desk.reasons(), [Some(Revoked)]);
}

#[test]
fn the_scope_says_whether_a_grant_excludes_the_controllers_of_other_agents() {
    let beside = |desk: &Desk| Seat { agent: AgentId::generate(), ..desk.person(Role::Member) };
    let (mut desk, _) = controlled();
    let other = beside(&desk);
    assert!(matches!(desk.mode(&other), Mode::Other { same_agent: false, .. }));
    assert!(matches!(desk.act(Event::Take(other)), Err(Refusal::HeldBy(_))));

    let mut desk = Desk::new(Limits { scope: Scope::Agent, ..Limits::default() });
    let (owner, other) = (desk.owner.clone(), beside(&desk));
    desk.act(Event::Take(owner.clone())).unwrap();
    assert_eq!(desk.mode(&other), Mode::Free);
    assert_eq!(desk.act(Event::Request(other.clone())), Err(Refusal::NobodyToAsk));
    desk.act(Event::Take(other.clone())).unwrap();
    assert!(matches!(desk.act(Event::Take(desk.person(Role::Admin))), Err(Refusal::HeldBy(_))));
    assert_eq!((desk.admitted.len(), desk.node.held.len()), (2, 2));
    desk.act(Event::GiveBack { viewer: other.viewer, note: None }).unwrap();
    assert_eq!((desk.reasons(), desk.node.held.len()), (vec![None, Some(GivenBack)], 1));
    assert_eq!(desk.admitted[&owner.agent], owner.viewer);
}
