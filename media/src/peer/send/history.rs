//! A viewer's recent frames and the numbers that it knows them by. The bytes stay shared.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::frame::Frame;

pub const MAX_PACKETS: u64 = 1024;
const KEEP_FOR: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub struct Numbered {
    pub frame: Arc<Frame>,
    pub first: u64,
    pub timestamp: u32,
    pub at: Instant,
    /// How many of its packets the viewer has asked for again.
    pub missed: usize,
}

impl Numbered {
    pub fn end(&self) -> u64 {
        self.first + self.frame.payloads.len() as u64
    }

    pub fn payload(&self, sequence: u64) -> &[u8] {
        &self.frame.payloads[(sequence - self.first) as usize]
    }
}

#[derive(Debug, Default)]
pub struct History {
    frames: VecDeque<Numbered>,
    /// The first packet that has not left yet.
    pub next: u64,
    /// The first number that no packet has.
    pub end: u64,
}

impl History {
    pub fn push(&mut self, frame: Numbered) {
        if self.end == 0 {
            self.next = frame.first;
        }
        self.end = frame.end();
        self.frames.push_back(frame);
    }

    /// Forgets frames that have left and are too old to be asked for.
    pub fn trim(&mut self, now: Instant) {
        while self.frames.front().is_some_and(|oldest| {
            let end = oldest.end();
            end <= self.next && (end + MAX_PACKETS <= self.next || oldest.at + KEEP_FOR <= now)
        }) {
            self.frames.pop_front();
        }
    }

    pub fn find(&self, sequence: u64) -> Option<&Numbered> {
        self.frames.get(self.position(sequence)?)
    }

    pub fn find_mut(&mut self, sequence: u64) -> Option<&mut Numbered> {
        let position = self.position(sequence)?;
        self.frames.get_mut(position)
    }

    /// The latest packet that has left whose number ends in these 16 bits.
    pub fn extend(&self, sequence: u16) -> Option<u64> {
        let last = self.next.checked_sub(1)?;
        last.checked_sub((last as u16).wrapping_sub(sequence).into())
    }

    /// A packet that has left, and as large a one as frames start or go on with.
    pub fn largest(&self) -> Option<u64> {
        let middles =
            self.frames.iter().map(|frame| (frame, frame.first.midpoint(frame.end() - 1)));
        let left = middles.filter(|&(_, middle)| middle < self.next);
        left.max_by_key(|&(frame, middle)| frame.payload(middle).len()).map(|(_, middle)| middle)
    }

    fn position(&self, sequence: u64) -> Option<usize> {
        // Nearly always the newest, which is still in the cache.
        let position = if self.frames.back()?.first <= sequence {
            self.frames.len() - 1
        } else {
            self.frames.partition_point(|frame| frame.first <= sequence).checked_sub(1)?
        };
        (sequence < self.frames[position].end()).then_some(position)
    }
}
