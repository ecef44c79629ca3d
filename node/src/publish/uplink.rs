//! How fast the node may send, judged from when the SFU says that each packet arrived.
//!
//! There is no limit until the link shows that it needs one, so a good link is never paced.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// A queue that has grown by this much shows the link's rate.
const QUEUE_TOO_LONG: Duration = Duration::from_millis(150);
/// This much shows it if packets are lost too.
const QUEUE_FELT: Duration = Duration::from_millis(20);
/// With a longer one the limit is not raised.
const QUEUE_SHORT: Duration = Duration::from_millis(50);
/// With a longer one the limit is halved until it has drained.
const QUEUE_STANDING: Duration = Duration::from_millis(300);
/// The share of passing time by which the quickest trip is forgotten: clocks drift, routes change.
const FORGET: f64 = 0.005;
/// Fewer bytes say more about the two hosts' schedulers than about the link.
const MIN_TRAIN_BYTES: usize = 6000;
/// Growth is measured over at most this long, so that the clocks' drift never adds up to a queue.
const MAX_TRAIN: Duration = Duration::from_secs(3);
/// Loss is judged after this many packets, or after this long.
const ROUND_PACKETS: u32 = 40;
const ROUND: Duration = Duration::from_secs(2);
const MIN_LOST: u32 = 8;
const HEADROOM: f64 = 0.9;
const RAISE: f64 = 1.2;
const MIN_KBPS: f64 = 48.0;
/// A limit this many times the layers' ceilings is lifted.
const AMPLE: f64 = 4.0;
const LOSSY_FOR: Duration = Duration::from_secs(30);
const MAX_UNREPORTED: usize = 4096;

struct Sent {
    number: u16,
    bytes: usize,
    at: Instant,
}

/// The packets since the link's queue was last empty.
#[derive(Default)]
struct Train {
    bytes: usize,
    took: Duration,
    queue: Duration,
    /// The most that one packet added to the queue. A host that stalls once is not a slow link.
    stall: Duration,
}

struct Round {
    began: Instant,
    arrived: u32,
    lost: u32,
    /// The rate of its last train that had to queue.
    queued_kbps: Option<f64>,
}

impl Round {
    fn new(began: Instant) -> Self {
        Self { began, arrived: 0, lost: 0, queued_kbps: None }
    }
}

pub struct Uplink {
    ceilings_kbps: f64,
    limit_kbps: Option<f64>,
    unreported: VecDeque<Sent>,
    /// What was sent before the limit was last lowered says nothing about the new one.
    lowered: Instant,
    /// When the last packet left, and when it arrived by the SFU's clock.
    last: Option<(Instant, Instant)>,
    train: Train,
    /// The same for the packet that had the quickest trip.
    quickest: Option<(Instant, Instant)>,
    /// How much longer than that the last packet took.
    queue: Duration,
    round: Round,
    last_loss: Option<Instant>,
}

impl Uplink {
    /// `ceilings_kbps` is the sum of all layers' ceilings.
    pub fn new(ceilings_kbps: u32, now: Instant) -> Self {
        Self {
            ceilings_kbps: ceilings_kbps.into(),
            limit_kbps: None,
            unreported: VecDeque::new(),
            lowered: now,
            last: None,
            train: Train::default(),
            quickest: None,
            queue: Duration::ZERO,
            round: Round::new(now),
            last_loss: None,
        }
    }

    pub fn limit_kbps(&self) -> Option<u32> {
        let share = if self.queue >= QUEUE_STANDING { 0.5 } else { 1.0 };
        self.limit_kbps.map(|kbps| (kbps * share).max(MIN_KBPS) as u32)
    }

    pub fn is_lossy(&self, now: Instant) -> bool {
        self.last_loss.is_some_and(|at| now < at + LOSSY_FOR)
    }

    /// `number` is the packet's transport-wide sequence number.
    pub fn sent(&mut self, number: u16, bytes: usize, at: Instant) {
        if self.unreported.len() == MAX_UNREPORTED {
            self.unreported.pop_front();
        }
        self.unreported.push_back(Sent { number, bytes, at });
    }

    /// Takes one report of arrivals, in order. A packet that it passes over counts as lost.
    pub fn reported(&mut self, arrivals: impl IntoIterator<Item = (u16, Instant)>, now: Instant) {
        for (number, arrived) in arrivals {
            let Some(oldest) = self.unreported.front() else { break };
            let passed = usize::from(number.wrapping_sub(oldest.number));
            if passed >= self.unreported.len() {
                continue;
            }
            if passed > 0 {
                self.last_loss = Some(now);
            }
            let lowered = self.lowered;
            let lost = self.unreported.drain(..passed).filter(|sent| sent.at >= lowered).count();
            self.round.lost += lost as u32;
            let Some(sent) = self.unreported.pop_front() else { break };
            self.measure_queue(sent.at, arrived);
            if sent.at >= lowered {
                self.round.arrived += 1;
                self.follow_train(&sent, arrived, now);
            }
        }
        if self.round.arrived + self.round.lost >= ROUND_PACKETS || now >= self.round.began + ROUND
        {
            self.end_round(now);
        }
    }

    fn measure_queue(&mut self, left: Instant, arrived: Instant) {
        self.queue = self.quickest.map_or(Duration::ZERO, |(left_then, arrived_then)| {
            let since = left.saturating_duration_since(left_then).mul_f64(1.0 + FORGET);
            arrived.saturating_duration_since(arrived_then + since)
        });
        if self.queue.is_zero() {
            self.quickest = Some((left, arrived));
        }
    }

    fn follow_train(&mut self, sent: &Sent, arrived: Instant, now: Instant) {
        let Some((left_before, arrived_before)) = self.last.replace((sent.at, arrived)) else {
            return;
        };
        let there = arrived.saturating_duration_since(arrived_before);
        let here = sent.at.saturating_duration_since(left_before);
        let train = &mut self.train;
        // A packet that left after the queue had drained did not wait behind the one before.
        if here > train.queue + there / 2 + QUEUE_SHORT {
            *train = Train::default();
            return;
        }
        train.queue = (train.queue + there).saturating_sub(here);
        train.stall = train.stall.max(there.saturating_sub(here));
        train.bytes += sent.bytes;
        train.took += there;
        let over = train.took > MAX_TRAIN;
        let full =
            train.queue >= QUEUE_TOO_LONG + train.stall || (over && self.queue >= QUEUE_STANDING);
        let kbps = (train.bytes >= MIN_TRAIN_BYTES && train.queue >= QUEUE_FELT + train.stall)
            .then(|| train.bytes as f64 / 125.0 / train.took.as_secs_f64());
        self.round.queued_kbps = kbps.or(self.round.queued_kbps);
        if let Some(kbps) = kbps.filter(|_| full) {
            self.lower(kbps * HEADROOM, now);
        } else if over || train.queue.is_zero() {
            *train = Train::default();
        }
    }

    /// Light loss is a radio's, which resends mend. Other loss is a short queue that overflows.
    fn end_round(&mut self, now: Instant) {
        let (lost, all) = (self.round.lost, self.round.arrived + self.round.lost);
        if let Some(kbps) = self.round.queued_kbps.filter(|_| lost * 10 > all) {
            self.lower(kbps * HEADROOM, now);
        } else if lost >= MIN_LOST && lost * 4 > all {
            let share = f64::from(self.round.arrived) / f64::from(all);
            self.lower(self.limit_kbps.unwrap_or(self.ceilings_kbps) * share.max(0.5), now);
        } else if all > 0 && lost * 20 <= all && self.queue < QUEUE_SHORT {
            self.limit(self.limit_kbps.map(|kbps| kbps * RAISE));
        }
        self.round = Round::new(now);
    }

    fn lower(&mut self, kbps: f64, now: Instant) {
        self.limit(Some(self.limit_kbps.map_or(kbps, |limit| limit.min(kbps)).max(MIN_KBPS)));
        (self.lowered, self.last, self.train) = (now, None, Train::default());
        self.round = Round::new(now);
    }

    fn limit(&mut self, kbps: Option<f64>) {
        self.limit_kbps = kbps.filter(|kbps| *kbps < self.ceilings_kbps * AMPLE);
    }
}

#[cfg(test)]
mod tests;
