//! Merges floods of moves and wheels. One that comes after a quiet spell goes out at once.

use std::time::Duration;

use deskside_protocol::input::Input;
use tokio::time::Instant;

/// Twice a frame, so that merging adds nothing that could be seen.
const EVERY: Duration = Duration::from_millis(8);

#[derive(Default)]
pub struct Pace {
    /// At most one move and one wheel, in the order that the newest of each came.
    held: Vec<Input>,
    sent: Option<Instant>,
}

impl Pace {
    /// Takes a move or a wheel, and returns what is to be sent now.
    pub fn offer(&mut self, mut motion: Input, now: Instant) -> Vec<Input> {
        let mut due = Vec::new();
        let kind = std::mem::discriminant(&motion);
        if let Some(at) = self.held.iter().position(|held| std::mem::discriminant(held) == kind) {
            if absorb(&mut motion, &self.held[at]) {
                self.held.remove(at);
            } else {
                due = self.flush(now);
            }
        }
        self.held.push(motion);
        if self.sent.is_none_or(|sent| now >= sent + EVERY) {
            due.extend(self.flush(now));
        }
        due
    }

    /// Gives up what is held. Any other input must go after it.
    pub fn flush(&mut self, now: Instant) -> Vec<Input> {
        if !self.held.is_empty() {
            self.sent = Some(now);
        }
        std::mem::take(&mut self.held)
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.sent.filter(|_| !self.held.is_empty()).map(|sent| sent + EVERY)
    }
}

/// Makes `newer` stand for both, if it can.
fn absorb(newer: &mut Input, older: &Input) -> bool {
    match (newer, older) {
        (
            Input::Wheel { dx, dy, modifiers, .. },
            Input::Wheel { dx: more_x, dy: more_y, modifiers: held, .. },
        ) => {
            // With Shift or Control, a wheel means something else.
            let is_alike = modifiers == held;
            if is_alike {
                (*dx, *dy) = (*dx + more_x, *dy + more_y);
            }
            is_alike
        }
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn to(x: f64) -> Input {
        Input::Move { x, y: 0.0, modifiers: 0 }
    }

    #[test]
    fn the_first_move_goes_at_once_and_a_flood_leaves_its_last() {
        let (mut pace, now) = (Pace::default(), Instant::now());
        assert_eq!(pace.offer(to(0.0), now), [to(0.0)]);
        for step in 1..=1000 {
            assert_eq!(pace.offer(to(f64::from(step) / 1000.0), now), []);
        }
        assert_eq!(pace.deadline(), Some(now + EVERY));
        assert_eq!(pace.flush(now), [to(1.0)]);
        assert_eq!(pace.deadline(), None);
    }

    /// Where the pointer is, and how far the wheel has turned with and without a modifier.
    fn effect(motions: &[Input]) -> (f64, [f64; 2]) {
        motions.iter().fold((0.0, [0.0; 2]), |(_, mut turned), motion| match *motion {
            Input::Move { x, .. } => (x, turned),
            Input::Wheel { x, dy, modifiers, .. } => {
                turned[usize::from(modifiers)] += dy;
                (x, turned)
            }
            _ => unreachable!(),
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn a_click_finds_the_page_as_if_nothing_had_been_merged(
            steps in prop::collection::vec((0..8u8, 0.0..1.0, -99..99i32, 0..6u64), 0..200),
        ) {
            let (mut pace, mut now) = (Pace::default(), Instant::now());
            let (mut offered, mut sent) = (Vec::new(), Vec::new());
            for (kind, x, dy, wait) in steps {
                now += Duration::from_millis(wait);
                let motion = match kind {
                    0 | 1 => Input::Wheel { x, y: 0.0, dx: 0.0, dy: dy.into(), modifiers: kind },
                    2 => {
                        sent.extend(pace.flush(now));
                        prop_assert_eq!(effect(&sent), effect(&offered));
                        continue;
                    }
                    _ => to(x),
                };
                offered.push(motion.clone());
                sent.extend(pace.offer(motion, now));
                prop_assert!(pace.held.len() <= 2);
                prop_assert_eq!(pace.held.is_empty(), pace.deadline().is_none());
                prop_assert!(pace.deadline().is_none_or(|at| at <= now + EVERY));
            }
        }
    }
}
