//! Holds back input that would overtake what the page has yet to handle.
//!
//! The browser learns from the page that a press is done, that a drag has begun and which frame has
//! the focus. Before that, a move can cancel the drag, a drop is lost, and keys go to the frame that
//! had the focus earlier.

use std::time::Duration;

use deskside_protocol::channel::FromViewer;
use deskside_protocol::input::{Button, Input};
use tokio::sync::mpsc::Receiver;
use tokio::time::Instant;

use super::Drive;
use super::frames::empty_script;
use crate::control::Admitted;

/// For all waits until the queue of input has emptied.
const PATIENCE: Duration = Duration::from_secs(3);
/// For all waits after the end of control, which must leave time to finish.
const LAST_PATIENCE: Duration = Duration::from_millis(400);
/// How often a wait looks for that end, a dialog or another tab.
const TURN: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Order {
    /// A button has gone down since the last key.
    has_clicked: bool,
    /// The left button is down, and has not moved.
    may_drag: bool,
    /// The page was waited for in vain, and is not again until it has caught up.
    is_behind: bool,
    waits_end_at: Option<Instant>,
    /// Queued inputs that were meant for a tab which has left the view since.
    for_old_tab: usize,
}

impl Order {
    pub fn may_change_tab(&self) -> bool {
        self.for_old_tab == 0
    }

    /// Counts a message out of the queue. One for the toolbar may itself change the tab.
    pub fn dequeue(&mut self, message: &FromViewer) {
        use Input::{Button, Key, Move, Text, Wheel};
        self.for_old_tab = match message {
            FromViewer::Input {
                input: Move { .. } | Wheel { .. } | Button { .. } | Key { .. } | Text { .. },
                ..
            } => self.for_old_tab.saturating_sub(1),
            _ => 0,
        };
    }
}

#[derive(PartialEq)]
enum Until {
    Answered,
    /// The answer to an input can overtake the page's news of it. The answer to a script cannot.
    Reported,
}

impl Drive {
    pub(super) async fn prepare_for(&mut self, input: &Input, queue: &Receiver<Admitted>) {
        self.order.is_behind &= !self.has_caught_up();
        match *input {
            Input::Button { button, down: true, .. } => {
                (self.order.has_clicked, self.order.may_drag) = (true, button == Button::Left);
            }
            Input::Move { .. } if self.order.may_drag => {
                self.order.may_drag = false;
                self.wait(Until::Answered, queue).await;
            }
            Input::Button { button: Button::Left, down: false, x, y, modifiers, .. } => {
                self.order.may_drag = false;
                if self.hands.is_dragging() {
                    self.wait(Until::Reported, queue).await;
                    // A target takes a drop only after a move into it, and then one over it.
                    for _ in 0..2 {
                        self.act(&Input::Move { x, y, modifiers }, None);
                    }
                }
            }
            Input::Key { down: true, .. } | Input::Text { .. } if self.order.has_clicked => {
                self.order.has_clicked = false;
                if self.frames.is_split(&self.tab) {
                    self.wait(Until::Reported, queue).await;
                }
            }
            _ => {}
        }
        if queue.is_empty() {
            self.order.waits_end_at = None;
        }
    }

    async fn wait(&mut self, mut until: Until, queue: &Receiver<Admitted>) {
        while !self.order.is_behind && self.order.may_change_tab() {
            let latest = Instant::now() + if queue.is_closed() { LAST_PATIENCE } else { PATIENCE };
            let latest = self.order.waits_end_at.map_or(latest, |at| at.min(latest));
            self.order.waits_end_at = Some(latest);
            let turn = TURN.min(latest.saturating_duration_since(Instant::now()));
            self.work_until(turn, Self::has_caught_up).await;
            if self.tabs.borrow().current != self.tab {
                self.order.for_old_tab = queue.len();
                break;
            } else if !self.has_caught_up() {
                // A page that waits for an answer to its dialog answers nothing itself.
                self.order.is_behind = self.awaits_answer() || Instant::now() >= latest;
            } else if until == Until::Reported {
                self.send_to_tab(vec![empty_script()], None);
                until = Until::Answered;
            } else {
                break;
            }
        }
    }

    fn has_caught_up(&self) -> bool {
        self.frames.page(&self.tab).is_none_or(|page| page.unanswered() == 0)
    }
}
