use deskside_protocol::agents::ScreenKind;
use deskside_protocol::control::{Epoch, Grant};
use deskside_protocol::{AgentId, Channel};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

const DUE: Event = Event::Due { claim_ms: 5000 };
const FINISH: Event = Event::Order(TeachOrder::Finish);
const STEPS: Event = Event::Steps { count: 3, duration_ms: 9 };

fn after(events: &[Event]) -> Lesson {
    let mut lesson = Lesson::RECORDING;
    events.iter().for_each(|event| drop(lesson.handle(*event, 0).unwrap()));
    lesson
}

#[test]
fn starting_takes_a_browser_and_control_of_its_screen_and_no_other_recording() {
    let grant = Grant { agent: AgentId::generate(), epoch: Epoch(1) };
    let (has_browser, channel, last) = (Some(true), Channel::Screen, Some(Drafted));
    let start =
        Start { has_browser, grant: Some(grant), channel, screen: ScreenKind::Browser, last };
    assert_eq!(start.admit(), Ok(grant));
    for (start, refusal) in [
        (Start { has_browser: None, ..start }, Refusal::NodeOffline),
        (Start { has_browser: Some(false), grant: None, ..start }, Refusal::NoBrowser),
        (Start { screen: ScreenKind::Desktop, ..start }, Refusal::NotABrowser),
        (Start { grant: None, ..start }, Refusal::NotInControl),
        (Start { channel: Channel::Terminal, ..start }, Refusal::NotOnScreen),
        (Start { last: Some(Recording), ..start }, Refusal::State(Recording)),
    ] {
        assert_eq!(start.admit(), Err(refusal));
    }
}

#[test]
fn a_failing_draft_is_tried_again_after_each_wait_and_then_reported() {
    let (mut lesson, mut now) = (after(&[FINISH, STEPS]), 0);
    for wait in [30_000, 120_000, 600_000] {
        assert_eq!(lesson.handle(DUE, now), Ok(vec![Effect::Try]));
        assert_eq!(lesson.handle(Event::Tried(Outcome::Failed), now), Ok(vec![]));
        now += wait;
        assert_eq!(lesson.handle(DUE, now - 1), Ok(vec![]));
    }
    assert_eq!(lesson.handle(DUE, now), Ok(vec![Effect::Try]));
    assert_eq!(lesson.handle(DUE, now + 5000), Ok(vec![Effect::Abandon, Effect::SayFailed]));
    assert_eq!((lesson.state, lesson.deleted_at()), (SynthesisFailed, Some(now + 5000 + KEPT_MS)));
}

#[test]
fn steps_that_were_cut_short_wait_for_the_person_who_may_choose_before_they_come() {
    let stopped = Event::Stopped(CutShort::Limit);
    assert_eq!(after(&[stopped, STEPS]).state, Captured);
    assert_eq!(after(&[stopped, STEPS, Event::Draft]).state, Synthesising);
    assert_eq!(after(&[stopped, Event::Draft, STEPS]).state, Synthesising);
    let full = Event::Steps { count: MAX_STEPS, duration_ms: 9 };
    assert_eq!(after(&[full]).cut_short(), Some(CutShort::Limit));
    assert_eq!(after(&[STEPS]).cut_short(), Some(CutShort::ControlEnded));
}

#[test]
fn steps_that_never_come_are_reported_and_still_taken_late() {
    let mut lesson = after(&[FINISH]);
    assert_eq!(lesson.handle(DUE, STEPS_WITHIN_MS), Ok(vec![Effect::SayCutShort]));
    assert_eq!(lesson.cut_short(), Some(CutShort::Lost));
    assert_eq!(lesson.handle(Event::Draft, STEPS_WITHIN_MS), Err(Refusal::NoSteps));
    assert_eq!(lesson.handle(STEPS, STEPS_WITHIN_MS), Ok(vec![Effect::Keep]));
    assert_eq!((lesson.state, lesson.cut_short()), (Synthesising, None));
}

/// An event, and how long before it nothing happened.
fn moves() -> impl Strategy<Value = (Event, i64)> {
    let rare = [Outcome::Hopeless, Outcome::Interrupted].map(Event::Tried).into_iter();
    let rare = rare.chain(TeachOrder::ALL.map(Event::Order)).chain([
        Event::Stopped(CutShort::Limit),
        Event::Stopped(CutShort::ControlEnded),
        Event::Approve,
        Event::Reject,
        Event::SkillDeleted,
    ]);
    let tried = [Outcome::Drafted, Outcome::Failed].map(Event::Tried);
    let common = vec![FINISH, STEPS, Event::Draft, DUE, DUE, tried[0], tried[1]];
    let event = prop_oneof![1 => select(rare.collect::<Vec<_>>()), 4 => select(common)];
    (event, prop_oneof![30 => select(vec![0, 1000, 30_000, 600_000]), 1 => Just(KEPT_MS)])
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(6),
        cases: 1000,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_demonstration_keeps_its_promises_in_any_order_of_events(
        moves in prop::collection::vec(moves(), 0..60),
    ) {
        let (mut lesson, mut now) = (Lesson::RECORDING, 0);
        let (mut finishes, mut keeps, mut pending, mut erased) = (0, 0, 0, false);
        for (event, gap) in moves {
            now += gap;
            let before = lesson;
            let Ok(effects) = lesson.handle(event, now) else {
                prop_assert_eq!(lesson, before);
                continue;
            };
            for effect in effects {
                match effect {
                    Effect::Finished(_) => finishes += 1,
                    Effect::Keep => keeps += 1,
                    Effect::Erase => erased = true,
                    Effect::Offer => pending += 1,
                    Effect::Close(_) => pending -= 1,
                    Effect::Try => prop_assert!(!before.trying && keeps == 1 && !erased),
                    Effect::Tell(_) => prop_assert_eq!(before.state, Recording),
                    Effect::Delete => {
                        prop_assert!(before.deleted_at().is_some_and(|at| at <= now));
                        prop_assert_eq!(pending, 0);
                        return Ok(());
                    }
                    Effect::SayCutShort | Effect::SayFailed | Effect::Abandon => {}
                }
            }
            prop_assert_eq!(finishes, i32::from(lesson.state != Recording));
            prop_assert_eq!(pending, i32::from(lesson.state == Drafted));
            prop_assert_eq!(lesson.steps == Steps::Kept, keeps == 1 && !erased);
            prop_assert_eq!(lesson.due.is_none(), matches!(lesson.state, Recording | Adopted));
            prop_assert!(!lesson.paused || lesson.state == Recording);
            prop_assert!(!lesson.trying || lesson.state == Synthesising);
        }
        // Left alone, whatever is not recording or adopted is deleted in the end.
        let is_deleted = |_| {
            lesson.due.is_none_or(|due| lesson.handle(DUE, due) == Ok(vec![Effect::Delete]))
        };
        prop_assert!((0..12).any(is_deleted));
    }
}
