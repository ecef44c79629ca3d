//! One deadline for each of many peers.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::hash::Hash;
use std::time::Instant;

/// A heap of deadlines, at most one for each key.
///
/// A peer's deadline moves with every packet, and mostly later. Only a move to an earlier time
/// touches the heap, so a key may come due early: its owner then just sets it again.
#[derive(Debug)]
pub struct Timers<K> {
    heap: BinaryHeap<Reverse<(Instant, K)>>,
    due: HashMap<K, Instant>,
}

impl<K: Ord> Default for Timers<K> {
    fn default() -> Self {
        Self { heap: BinaryHeap::new(), due: HashMap::new() }
    }
}

impl<K: Copy + Ord + Hash> Timers<K> {
    /// Makes `key` come due no later than `at`.
    pub fn wake_by(&mut self, key: K, at: Instant) {
        if self.due.get(&key).is_none_or(|&due| at < due) {
            self.due.insert(key, at);
            self.heap.push(Reverse((at, key)));
        }
    }

    pub fn cancel(&mut self, key: K) {
        self.due.remove(&key);
    }

    /// The earliest deadline.
    pub fn deadline(&mut self) -> Option<Instant> {
        while let Some(&Reverse((at, key))) = self.heap.peek() {
            if self.due.get(&key) == Some(&at) {
                return Some(at);
            }
            self.heap.pop();
        }
        None
    }

    /// Takes one key that is due at `now`.
    pub fn pop(&mut self, now: Instant) -> Option<K> {
        self.deadline().filter(|&at| at <= now)?;
        let Reverse((_, key)) = self.heap.pop()?;
        self.due.remove(&key);
        Some(key)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn each_key_comes_due_once_at_its_earliest_deadline() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut timers = Timers::default();
        for (key, seconds) in [('a', 5), ('b', 3), ('a', 1), ('b', 9), ('c', 2)] {
            timers.wake_by(key, at(seconds));
        }
        timers.cancel('c');

        assert_eq!(timers.pop(start), None);
        assert_eq!(timers.deadline(), Some(at(1)));
        assert_eq!(std::iter::from_fn(|| timers.pop(at(10))).collect::<String>(), "ab");
    }
}
