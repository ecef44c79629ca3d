use std::time::{Duration, Instant};

use avt::Terminal;
use deskside_protocol::ViewerId;
use deskside_protocol::limits::MAX_CHANNEL_MESSAGE_BYTES;
use deskside_protocol::terminal::FromTerminal;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::audience::{Audience, MAX_VIEWERS, WINDOW_BYTES};
use super::model::{Change, MAX_RECENT_BYTES, MAX_TEXT_BYTES, Model, Size};

const SMALL: Size = Size { cols: 20, rows: 5 };
const SECOND: Duration = Duration::from_secs(1);
const OUTPUT: [&str; 16] = [
    "text ",
    "a line that is long enough to wrap",
    "exactly twenty cells",
    "wide 界é",
    "\r\n",
    "\r\n\r\n\r\n",
    "\x1b[1;31m",
    "\x1b[38;2;1;2;3;44m",
    "\x1b[m",
    "\x1b[3;7H",
    "\x1b[K",
    "\x1b[2;4r",
    "\x1b[r",
    "\x1b[?1049h",
    "\x1b[?1049l",
    "\x1b[6n",
];

/// Draws what one viewer is sent.
struct Pane {
    id: ViewerId,
    terminal: Terminal,
    seq: u32,
    screens: usize,
    bytes: usize,
}

impl Pane {
    fn attach(audience: &mut Audience, now: Instant) -> Self {
        let id = ViewerId::generate();
        assert!(audience.attach(id, now));
        Self { id, terminal: Terminal::new(1, 1).unwrap(), seq: 0, screens: 0, bytes: 0 }
    }

    fn draw(&mut self, frame: FromTerminal) {
        assert!(serde_json::to_vec(&frame).unwrap().len() < MAX_CHANNEL_MESSAGE_BYTES - 200);
        self.seq += 1;
        let seq = match frame {
            FromTerminal::Screen { seq, cols, rows } => {
                self.terminal = Terminal::with_scrollback(cols.into(), rows.into(), None).unwrap();
                self.screens += 1;
                seq
            }
            FromTerminal::Stdout { seq, data } => {
                assert!(!data.contains('\u{90}'), "xterm.js cannot follow this");
                self.terminal.feed(data.as_str());
                self.bytes += data.len();
                seq
            }
            other => panic!("{other:?}"),
        };
        assert_eq!(seq, self.seq);
    }

    fn shown(&self) -> impl PartialEq + std::fmt::Debug + use<> {
        let rows = self.terminal.screen().visible_rows().map(|row| row.cells().to_vec());
        let history = self.terminal.primary_screen().all_rows().map(avt::Row::text);
        let cursor = self.terminal.cursor();
        (rows.collect::<Vec<_>>(), history.collect::<Vec<_>>(), cursor.col, cursor.row)
    }
}

/// Only the first `quick` panes acknowledge.
fn deliver(audience: &mut Audience, model: &Model, panes: &mut [Pane], quick: usize, now: Instant) {
    while let Some((id, frame)) = audience.next(model, now) {
        let index = panes.iter().position(|pane| pane.id == id).unwrap();
        panes[index].draw(frame);
        if index < quick {
            audience.acknowledge(id, panes[index].seq, now);
        }
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_viewer_who_joins_at_any_byte_ends_with_the_same_terminal(
        parts in vec(prop::sample::select(&OUTPUT[..]), 0..40),
        cut: prop::sample::Index,
    ) {
        let (mut model, mut audience, now) = (Model::new(SMALL), Audience::default(), Instant::now());
        let output = parts.concat().into_bytes();
        let (before, after) = output.split_at(cut.index(output.len() + 1));
        let (mut panes, mut answers) = (Vec::new(), String::new());
        for bytes in [before, after] {
            panes.push(Pane::attach(&mut audience, now));
            deliver(&mut audience, &model, &mut panes, 2, now);
            answers += &model.print(bytes);
            deliver(&mut audience, &model, &mut panes, 2, now);
        }
        prop_assert_eq!(panes[0].shown(), panes[1].shown());
        prop_assert_eq!(answers, Model::new(SMALL).print(&output));
    }

    #[test]
    fn binary_output_at_any_size_leaves_a_screen_that_can_be_sent(
        steps in vec((vec(any::<u8>(), 0..40), prop::sample::select(&OUTPUT[..]), 0..40u16), 0..20),
    ) {
        let (mut model, mut audience, now) = (Model::new(SMALL), Audience::default(), Instant::now());
        for (bytes, text, side) in steps {
            model.print(&bytes);
            model.print(text.as_bytes());
            model.resize(Size::clamped(side, side / 4));
        }
        // CAN ends whatever sequence is open.
        model.print(b"\x18");
        let mut panes = [Pane::attach(&mut audience, now)];
        deliver(&mut audience, &model, &mut panes, 1, now);
        let Size { cols, rows } = model.size();
        prop_assert_eq!(panes[0].terminal.size(), (cols.into(), rows.into()));
    }
}

#[test]
fn a_viewer_that_takes_nothing_holds_up_nobody_and_then_skips_to_the_screen() {
    let (mut model, mut audience, now) = (Model::new(SMALL), Audience::default(), Instant::now());
    let mut panes = [(); 2].map(|()| Pane::attach(&mut audience, now));
    for _ in 0..2 * MAX_RECENT_BYTES / 4096 {
        deliver(&mut audience, &model, &mut panes, 1, now);
        model.print(&[1; 4096]);
    }
    model.print(b"the end");
    deliver(&mut audience, &model, &mut panes, 1, now);
    assert!(panes[0].bytes > 2 * MAX_RECENT_BYTES);
    assert!(panes[1].bytes < WINDOW_BYTES + MAX_TEXT_BYTES);

    audience.acknowledge(panes[1].id, panes[1].seq, now);
    deliver(&mut audience, &model, &mut panes, 2, now + SECOND);
    assert_eq!((panes[0].screens, panes[1].screens), (1, 2));
    assert_eq!(panes[0].shown(), panes[1].shown());
}

#[test]
fn an_idle_viewer_gets_a_heartbeat_and_a_silent_one_loses_its_place() {
    let (model, mut audience, now) = (Model::new(SMALL), Audience::default(), Instant::now());
    let mut panes = [Pane::attach(&mut audience, now)];
    deliver(&mut audience, &model, &mut panes, 1, now);
    let beat = FromTerminal::Stdout { seq: panes[0].seq + 1, data: String::new() };
    assert_eq!(audience.next(&model, now + SECOND), Some((panes[0].id, beat)));

    assert!((1..MAX_VIEWERS).all(|_| audience.attach(ViewerId::generate(), now)));
    assert!(!audience.attach(ViewerId::generate(), now));
    assert!(audience.attach(panes[0].id, now));
    audience.forget_the_silent(now + 15 * SECOND);
    assert!(audience.is_empty());
}

#[test]
fn questions_are_answered_once_and_a_replay_has_only_the_modes() {
    let mut model = Model::new(SMALL);
    let answers =
        model.print(b"ab\x1b[6ncd\x1b[c\x1b]11;?\x07\x1b[?1000;1006h\x1b[?1002h\x1b=\xff");
    assert_eq!(answers, "\x1b[1;3R\x1b[?1;2c");
    model.end(Change::Exit(Some(3)));
    let replay = Vec::from(model.replay());
    let [Change::Screen(SMALL), Change::Text(text), Change::Exit(Some(3))] = &replay[..] else {
        panic!("{replay:?}");
    };
    assert!(text.starts_with("\x1b[?1002h\x1b[?1006h\x1b=abcd\u{fffd}"), "{text:?}");
    assert!(!text.contains("11;?") && Model::new(SMALL).print(text.as_bytes()).is_empty());
}
