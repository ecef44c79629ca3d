use std::time::Duration;

use deskside_protocol::control::{Epoch, Grant};
use deskside_protocol::link::FromNode;
use deskside_protocol::steps::StepKind::*;
use deskside_protocol::steps::{
    MAX_DURATION, MAX_STEPS, MAX_THUMBNAILS, Redaction, Step, TeachOrder,
};
use deskside_protocol::{AgentId, DemonstrationId};
use deskside_redact::{HIDDEN, Known};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tokio::time::Instant;

use super::log::Place;
use super::note::Hints;
use super::span::{GRACE, Sealed, Span};
use super::{Act, Control, Document, Locator, Note, Typed};

/// A person who is demonstrating, on a clock of their own.
struct Person {
    span: Span,
    known: Known,
    now: Instant,
    id: DemonstrationId,
    document: Document,
}

impl Person {
    fn new() -> Self {
        let grant = Grant { agent: AgentId::generate(), epoch: Epoch(1) };
        let (now, id, known) = (Instant::now(), DemonstrationId::generate(), Known::default());
        let mut span =
            Span::new(grant, Place { tab: "a".into(), url: "https://a.test/".into() }, now);
        span.demonstrate(id, &known, now);
        let document = Document::default();
        document.set_frames(Vec::new());
        Self { span, known, now, id, document }
    }

    fn wait(&mut self, time: Duration) {
        self.now += time;
        self.span.on_time(&self.known, self.now);
    }

    fn note(&mut self, note: Note) {
        self.span.note(note, &mut self.known, self.now);
    }

    fn act(&mut self, act: Act) {
        self.wait(Duration::from_millis(10));
        self.note(Note::Act { at: self.now, tab: "a".into(), url: None, act });
    }

    fn control(&self, name: &str) -> Control {
        let locator = Locator { selector: format!("#{name}"), path: "body > p".into() };
        Control {
            role: "button".into(),
            name: name.into(),
            locator,
            document: self.document.clone(),
            ..Control::default()
        }
    }

    fn click(&mut self, name: &str) {
        self.act(Act::Click(self.control(name), None));
    }

    fn key(&mut self, field: &str, value: &str) {
        let typed = Typed::whole(self.control(field), value, field == "password");
        self.act(Act::Type(Typed { data: value[value.len() - 1..].into(), ..typed }));
    }

    fn types(&mut self, field: &str, text: &str) {
        (1..=text.len()).for_each(|end| self.key(field, &text[..end]));
    }

    fn fill(&mut self, field: &str, text: &str) {
        self.click(field);
        self.types(field, text);
    }

    fn order(&mut self, order: TeachOrder) {
        self.span.order(self.id, order, self.now);
    }

    fn is_full(&self) -> bool {
        matches!(self.span.news(), Some(FromNode::Taught { full: true, .. }))
    }

    fn end(self) -> Vec<Sealed> {
        self.span.end(&self.known, self.now)
    }

    fn steps(self) -> Vec<Step> {
        self.end().remove(0).0.steps.split_off(1)
    }
}

fn values(steps: &[Step]) -> Vec<&str> {
    fn value(step: &Step) -> &str {
        step.redacted.map(Redaction::as_str).or(step.value.as_deref()).unwrap_or(step.kind.as_str())
    }
    steps.iter().map(value).collect()
}

#[test]
fn a_value_that_turns_out_secret_is_taken_out_of_earlier_steps() {
    let mut person = Person::new();
    person.fill("user", "tulip-garden");
    person.fill("note", "tulip");
    person.fill("city", "Leeds");
    person.click("tulip-garden");
    person.fill("password", "tulip-garden");
    let steps = person.steps();
    assert_eq!(values(&steps), ["scanner", "scanner", "Leeds", "click", "credential"]);
    let target = steps[3].target.as_ref().unwrap();
    assert_eq!((&*target.name, &*target.selector, steps[3].scrubbed), (HIDDEN, "body > p", true));
}

#[test]
fn codes_and_cards_that_are_split_up_are_secrets() {
    let mut person = Person::new();
    "493817".chars().zip('a'..).for_each(|(digit, name)| {
        person.key(&format!("box-{name}"), &digit.to_string());
    });
    for (name, group) in [("one", "4012"), ("two", "8888"), ("three", "8888"), ("four", "1881")] {
        person.fill(name, group);
    }
    ["7", "3", "0", "1", "5"].into_iter().for_each(|digit| person.click(digit));
    person.fill("boxes", "2");
    person.fill("crates", "3");
    assert!(person.known.is_in("Code 493817"));
    let scanned = ["scanner"; 4];
    assert_eq!(
        values(&person.steps()),
        [&["credential"], &scanned[..], &["credential", "2", "3"]].concat()
    );
}

#[test]
fn a_keypad_is_known_whatever_its_keys_are_called_and_through_corrections() {
    let after = |names: &str| {
        let mut person = Person::new();
        names.split('|').for_each(|name| person.click(name));
        values(&person.steps()).join(" ")
    };
    for names in [
        "2 ABC|7PQRS|0 +|5 J K L",
        "Digit 2|Digit 7|Number two|1 or 7",
        "1|1|1|1",
        "4|9|Delete|3|⌫||8|Clear|1",
        "!|a|Shift|B|7|#",
    ] {
        assert_eq!(after(names), "credential", "{names}");
    }
    assert_eq!(after("Clear|4|9|3|8|✓"), "click credential click");
    for names in ["+|+|+|+", "M|+|+|+", "x|x|x|x", "Page 1|Page 2|Page 3|Page 4", "10|11|12|13"] {
        assert_eq!(after(names), "click click click click", "{names}");
    }
}

#[test]
fn links_are_keys_unless_they_lead_somewhere() {
    for (ending, expected) in [("#", "credential"), ("?page=", "click click click click")] {
        let mut person = Person::new();
        for digit in ["4", "9", "3", "8"] {
            person.act(Act::Click(Control { role: "link".into(), ..person.control(digit) }, None));
            let url = format!("https://a.test/{ending}{digit}");
            person.note(Note::Arrived { tab: "a".into(), url, is_new_document: false });
        }
        let steps = person.steps();
        assert_eq!(values(&steps).join(" "), expected);
        assert!(steps.iter().all(|step| !step.url.contains('#')));
    }
}

#[test]
fn a_lone_box_and_a_list_with_a_credentials_hints_keep_no_value() {
    let mut person = Person::new();
    person
        .act(Act::Type(Typed { is_box: true, ..Typed::whole(person.control("box"), "7", false) }));
    for name in ["pin2", "size"] {
        let mut list = person.control("2nd character");
        list.locator.selector = name.into();
        list.hints = Some(Box::new(Hints { names: vec![name.into()], ..Hints::default() }));
        person.act(Act::Select(list, "4".into()));
    }
    assert_eq!(values(&person.steps()), ["credential", "credential", "4"]);
}

#[test]
fn keys_outside_a_field_are_a_shortcut_or_else_a_secret() {
    let mut person = Person::new();
    for keys in ["j", "hunter2"] {
        for key in keys.chars() {
            let control = person.control("canvas");
            person.act(Act::Type(Typed { control, data: key.into(), ..Typed::default() }));
        }
        person.act(Act::Press(None, "Enter".into()));
    }
    assert_eq!(values(&person.steps()), ["j", "Enter", "credential", "Enter"]);
}

#[test]
fn what_is_done_in_a_pause_is_in_no_capture_and_takes_no_time() {
    let mut person = Person::new();
    person.click("first");
    person.order(TeachOrder::Pause);
    person.fill("note", "private");
    person.note(Note::Arrived {
        tab: "a".into(),
        url: "https://b.test/".into(),
        is_new_document: true,
    });
    person.wait(MAX_DURATION);
    person.order(TeachOrder::Resume);
    person.key("note", "private!");
    let [(capture, _)] = &person.end()[..] else { panic!("there should be one capture") };
    assert_eq!(values(&capture.steps), ["navigate", "click", "navigate", "scanner"]);
    assert_eq!((&*capture.steps[2].url, capture.duration_ms), ("https://b.test/", 20));
}

#[test]
fn the_span_keeps_what_follows_a_demonstration_and_nothing_of_a_discarded_one() {
    for (order, captures) in [(TeachOrder::Finish, 2), (TeachOrder::Discard, 1)] {
        let mut person = Person::new();
        person.fill("city", "Leeds");
        person.order(order);
        person.span.demonstrate(person.id, &person.known, person.now);
        person.click("after");
        let sealed = person.end();
        let (own, _) = sealed.last().unwrap();
        assert_eq!((sealed.len(), own.demonstration), (captures, None));
        assert_eq!(values(&own.steps), ["navigate", "click"]);
    }
}

#[test]
fn a_demonstration_stops_at_200_steps_with_its_last_value_whole() {
    let mut person = Person::new();
    for _ in 2..MAX_STEPS {
        person.click("next");
        let (_, log) = person.span.pictured().unwrap();
        log.set_thumbnail(log.revision, vec![1]);
    }
    assert!(!person.is_full());
    let long = "word ".repeat(50);
    person.fill("note", &long);
    person.click("more");
    assert!(person.is_full() && person.span.sealed.is_empty());
    person.wait(GRACE);
    let (capture, thumbnails) = &person.span.sealed[0];
    assert_eq!((capture.steps.len(), thumbnails.len()), (MAX_STEPS, MAX_THUMBNAILS));
    assert_eq!(capture.steps[MAX_STEPS - 1].value.as_deref(), Some(&long[..200]));
}

#[test]
fn a_demonstration_stops_at_15_minutes() {
    let mut person = Person::new();
    person.wait(MAX_DURATION - Duration::from_millis(1));
    assert!(!person.is_full() && person.span.sealed.is_empty());
    person.wait(Duration::from_millis(1));
    assert!(person.is_full());
    assert_eq!(person.span.sealed[0].0.duration_ms, 900_000);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 64, ..ProptestConfig::default()
    })]

    #[test]
    fn no_order_of_acts_lets_a_password_out(
        acts in prop::collection::vec(0..11u8, 0..24),
        at in 0..24usize,
    ) {
        const SECRET: &str = "plum-crumble";
        let mut person = Person::new();
        let at = at.min(acts.len());
        for act in acts[..at].iter().chain(&[u8::MAX]).chain(&acts[at..]) {
            let url = format!("https://a.test/{SECRET}/");
            match act {
                0 => person.fill("note", SECRET),
                1 => person.click(SECRET),
                2 => person.note(Note::Arrived { tab: "b".into(), url, is_new_document: true }),
                3 => person.note(Note::Titled(format!("Hello {SECRET}"))),
                4 => person.act(Act::Go(Some(url))),
                5 => person.act(Act::Select(person.control("list"), SECRET.into())),
                6 => person.act(Act::Upload(format!("{SECRET}.txt"))),
                7 => person.act(Act::Scroll(None, "down".into())),
                8 => person.order(TeachOrder::Pause),
                9 => person.order(TeachOrder::Resume),
                10 => person.wait(Duration::from_secs(5)),
                _ => person.fill("password", SECRET),
            }
        }
        for (capture, _) in person.end() {
            prop_assert_eq!(capture.steps[0].kind, Navigate);
            prop_assert!(capture.steps.is_sorted_by_key(|step| step.at_ms));
            prop_assert!(!serde_json::to_string(&capture).unwrap().contains("plum"));
        }
    }
}
