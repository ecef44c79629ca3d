//! The packets that a viewer has asked for again, and how many it may have.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use str0m::rtp::rtcp::Nack;

use super::history::History;
use crate::metrics::Metrics;

/// Resends are earned: one for every two packets forwarded, and some each second, for a still
/// page. Unbounded, they would crowd new frames out of a full link.
const COST: usize = 2;
const CREDIT_PER_TICK: usize = 32 * COST;
const MAX_WAITING: usize = 256;
const MAX_CREDIT: usize = MAX_WAITING * COST;
/// Random loss seldom takes this many packets and a quarter of one frame.
const OVERFLOW_PACKETS: usize = 8;
const MAX_QUEUE: Duration = Duration::from_secs(1);
const LOSSY_FOR: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub struct Resends {
    waiting: BTreeSet<u64>,
    /// Resends that are still in the link's queue, and until when. The budget bounds them.
    queued: BTreeMap<u64, Instant>,
    /// How long that queue is, if the link has one.
    queue: Option<Duration>,
    credit: usize,
    /// The newest packet that was asked for, and when.
    newest: Option<(u64, Instant)>,
    /// Packets asked for so far, each counted once.
    pub missed: u64,
}

impl Resends {
    pub fn new() -> Self {
        Self {
            waiting: BTreeSet::new(),
            queued: BTreeMap::new(),
            queue: None,
            credit: MAX_CREDIT,
            newest: None,
            missed: 0,
        }
    }

    pub fn earn(&mut self, packets: usize) {
        self.credit = (self.credit + packets).min(MAX_CREDIT);
    }

    pub fn tick(&mut self, queue: Option<Duration>, now: Instant) {
        self.queue = queue.map(|queue| queue.min(MAX_QUEUE));
        self.queued.retain(|_, until| now < *until);
        self.earn(CREDIT_PER_TICK);
    }

    /// Takes a NACK (RFC 4585, section 6.2.1). Returns whether it shows that a burst overflowed.
    pub fn ask(
        &mut self,
        nack: &Nack,
        history: &mut History,
        metrics: &Metrics,
        now: Instant,
    ) -> bool {
        let named = nack.reports.iter().flat_map(|entry| {
            let mask = u32::from(entry.blp) << 1 | 1;
            (0..=16).filter(move |bit| mask >> bit & 1 == 1).map(|bit| entry.pid.wrapping_add(bit))
        });
        let mut overflowed = false;
        for named in named {
            let Some(sequence) = history.extend(named) else { continue };
            let Some(frame) = history.find_mut(sequence) else { continue };
            if self.newest.is_none_or(|(newest, _)| sequence > newest) {
                self.newest = Some((sequence, now));
                self.missed += 1;
                frame.missed += 1;
                overflowed |= frame.missed == OVERFLOW_PACKETS.max(frame.frame.payloads.len() / 4);
            }
            // Answering every repeat of a request would keep a full link full.
            if self.queued.get(&sequence).is_some_and(|&until| now < until) {
                continue;
            }
            if self.credit < COST || self.waiting.len() >= MAX_WAITING {
                metrics.dropped.resend_over_budget.inc();
            } else if self.waiting.insert(sequence) {
                self.credit -= COST;
                self.queued.extend(self.queue.map(|queue| (sequence, now + queue)));
                metrics.resends.inc();
            }
        }
        overflowed
    }

    pub fn pop(&mut self) -> Option<u64> {
        self.waiting.pop_first()
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn lately(&self, now: Instant) -> bool {
        self.newest.is_some_and(|(_, at)| now < at + LOSSY_FOR)
    }
}
