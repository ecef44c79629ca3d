//! Remembers what a link carried when it was full, and probes to learn when it carries more.

use std::time::{Duration, Instant};

use deskside_protocol::Health;

/// How long reports go on describing a load that has ended.
const SETTLE: Duration = Duration::from_secs(4);
/// Early enough that a link which has mended is known to by the time the viewer is restored.
const FIRST_WAIT: Duration = Duration::from_secs(15);
const MAX_WAIT: Duration = Duration::from_secs(120);
/// A step is a pulse with a sender report behind it, which times the queue that the pulse built.
/// It is too short to overflow most queues, so one that fails delays the video but loses none.
const PULSE: Duration = Duration::from_millis(400);
const MAX_PULSE: Duration = Duration::from_millis(500);
/// What a pulse at [`HEADROOM`] times the link's rate builds.
const FAILS_AT_QUEUE: Duration = Duration::from_millis(80);
/// Some players report only every five seconds.
const MAX_STEP: Duration = Duration::from_secs(8);
const GAIN: f64 = 1.5;
const HEADROOM: f64 = 1.2;
const MIN_PROBE_KBPS: u32 = 100;
const MAX_PROBE_KBPS: u32 = 20_000;
const FAILS_AT_PACKETS: u64 = 3;
const FAILS_AT_LOSS: f64 = 0.12;
const QUIET_FOR: Duration = Duration::from_secs(10);

/// Running totals of the video's packets, those asked for again, and all bytes sent.
#[derive(Debug, Clone, Copy, Default)]
pub struct Counts {
    pub packets: u64,
    pub missed: u64,
    pub wire_bytes: u64,
}

#[derive(Debug)]
pub struct Capacity {
    can_probe: bool,
    limit: Option<Limit>,
}

#[derive(Debug)]
struct Limit {
    kbps: u32,
    /// The most video that the link has failed to carry.
    wanted_kbps: u32,
    /// Until when the link's trouble is put down to a probe.
    excused_until: Instant,
    full_at: Instant,
    /// The most video since then, and when there was last a third of that.
    busiest: (u32, Instant),
    probe_at: Instant,
    wait: Duration,
    probe: Option<Probe>,
    /// The queue when no probe was running. A path that has grown longer looks like one.
    usual_queue: Duration,
}

#[derive(Debug, Clone, Copy)]
struct Probe {
    kbps: u32,
    /// What the steps before this one have shown.
    proved_kbps: u32,
    started: Instant,
    /// Whether the pulse and its report have left.
    is_sent: bool,
    before: Counts,
}

impl Capacity {
    /// A round trip this far above the shortest has a queue in it.
    pub const QUEUE: Duration = Duration::from_millis(150);
    pub const STILL_KBPS: u32 = 16;

    pub fn new(can_probe: bool) -> Self {
        Self { can_probe, limit: None }
    }

    pub fn is_limited(&self) -> bool {
        self.limit.is_some()
    }

    pub fn is_probing(&self) -> bool {
        self.limit.as_ref().is_some_and(|limit| limit.probe.is_some())
    }

    /// During a pulse, what [`Counts::wire_bytes`] should have reached, and whether that is all.
    pub fn pulse(&self, now: Instant) -> Option<(u64, bool)> {
        let probe = self.limit.as_ref()?.probe.as_ref()?;
        let lasted = now.saturating_duration_since(probe.started);
        let bytes = u64::from(probe.kbps) * lasted.min(PULSE).as_millis() as u64 / 8;
        let goal = (probe.before.wire_bytes + bytes, lasted >= PULSE);
        (!probe.is_sent && lasted < MAX_PULSE).then_some(goal)
    }

    pub fn end_pulse(&mut self) {
        if let Some(Limit { probe: Some(probe), .. }) = &mut self.limit {
            probe.is_sent = true;
        }
    }

    /// Ends a probe as soon as it costs the viewer video.
    pub fn check_loss(&mut self, counts: Counts, now: Instant) {
        let Some(limit) = &mut self.limit else { return };
        let Some(Probe { before, .. }) = limit.probe else { return };
        let (missed, packets) = (counts.missed - before.missed, counts.packets - before.packets);
        if missed >= FAILS_AT_PACKETS && missed as f64 >= packets as f64 * FAILS_AT_LOSS {
            limit.fail(now);
        }
    }

    /// Call about once a second, with the queue that the last sender report met, if that is
    /// known. Returns the estimate to give out, which is under what is needed only while the
    /// link is full.
    pub fn judge(
        &mut self,
        measured: Health,
        queue: Option<Duration>,
        counts: Counts,
        now: Instant,
    ) -> Option<u32> {
        let needed = measured.needed_kbps;
        let excused = |limit: &Limit| limit.probe.is_some() || now < limit.excused_until;
        if let Some(kbps) = measured.estimate_kbps
            && !self.limit.as_ref().is_some_and(excused)
        {
            let (wanted_kbps, wait) =
                self.limit.as_ref().map_or((0, FIRST_WAIT), |old| (old.wanted_kbps, old.wait));
            self.limit = Some(Limit {
                kbps,
                wanted_kbps: wanted_kbps.max(needed),
                excused_until: now,
                full_at: now,
                busiest: (0, now),
                probe_at: now + wait,
                wait,
                probe: None,
                usual_queue: Duration::ZERO,
            });
            return Some(kbps);
        }

        let limit = self.limit.as_mut()?;
        if !excused(limit) {
            limit.usual_queue = queue.unwrap_or(limit.usual_queue);
            if limit.usual_queue > 2 * Self::QUEUE {
                limit.full_at = now;
            } else if now >= limit.full_at + SETTLE {
                limit.kbps = limit.kbps.max(needed);
                limit.busiest.0 = limit.busiest.0.max(needed);
            }
        }
        if needed > Self::STILL_KBPS.max(limit.busiest.0 / 3) {
            limit.busiest.1 = now;
        }
        // The page has calmed down, so the limit is no reason to hold back a better layer.
        let quiet = now >= limit.busiest.1 + QUIET_FOR;
        let lifted = match limit.probe {
            _ if quiet => true,
            Some(probe) => limit.step(probe, queue, counts, now),
            None if now < limit.probe_at || needed <= Self::STILL_KBPS => false,
            None if self.can_probe => limit.try_more(limit.kbps, counts, now),
            None => true,
        };
        self.limit.take_if(|_| lifted);
        self.limit.as_ref().map(|limit| limit.kbps.max(needed))
    }
}

impl Limit {
    /// Returns whether all that was wanted is carried.
    fn step(
        &mut self,
        probe: Probe,
        queue: Option<Duration>,
        counts: Counts,
        now: Instant,
    ) -> bool {
        match queue.filter(|_| probe.is_sent) {
            Some(queue) if queue > self.usual_queue + FAILS_AT_QUEUE => self.fail(now),
            Some(_) => return self.try_more(probe.kbps, counts, now),
            _ if now >= probe.started + MAX_STEP => self.fail(now),
            _ => {}
        }
        false
    }

    /// Starts the next step, or returns true if none is needed.
    fn try_more(&mut self, proved_kbps: u32, before: Counts, now: Instant) -> bool {
        let enough =
            ((f64::from(self.wanted_kbps) * HEADROOM * HEADROOM) as u32).min(MAX_PROBE_KBPS);
        let kbps = ((f64::from(proved_kbps) * GAIN) as u32).max(MIN_PROBE_KBPS).min(enough);
        self.probe = Some(Probe { kbps, proved_kbps, started: now, is_sent: false, before });
        proved_kbps >= enough
    }

    fn fail(&mut self, now: Instant) {
        let Some(probe) = self.probe.take() else { return };
        self.kbps = self.kbps.max((f64::from(probe.proved_kbps) / HEADROOM) as u32);
        self.excused_until = now + SETTLE;
        self.probe_at = now + self.wait;
        self.wait = (self.wait * 2).min(MAX_WAIT);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A link with no queue that was full at 300 of 1,500 kbit/s.
    struct Link {
        capacity: Capacity,
        counts: Counts,
        now: Instant,
        probed_seconds: u32,
    }

    impl Link {
        fn once_full(can_probe: bool) -> Self {
            let (mut capacity, now) = (Capacity::new(can_probe), Instant::now());
            let full = Health { needed_kbps: 1500, estimate_kbps: Some(300), ..Health::default() };
            assert_eq!(capacity.judge(full, None, Counts::default(), now), Some(300));
            Self { capacity, counts: Counts::default(), now, probed_seconds: 0 }
        }

        /// Returns the last estimate.
        fn run(&mut self, seconds: u32, needed_kbps: u32, carries_kbps: u64) -> Option<u32> {
            let mut estimate = None;
            for _ in 0..seconds {
                self.now += Duration::from_secs(1);
                self.counts.packets += 20;
                if let Some((goal, true)) =
                    self.capacity.pulse(self.now - Duration::from_millis(600))
                {
                    self.capacity.end_pulse();
                    let sent = goal - std::mem::replace(&mut self.counts.wire_bytes, goal);
                    self.counts.missed += if sent * 8 / 400 > carries_kbps { 5 } else { 0 };
                    self.probed_seconds += 1;
                    self.capacity.check_loss(self.counts, self.now);
                }
                let health = Health { needed_kbps, ..Health::default() };
                let report = Some(Duration::ZERO);
                estimate = self.capacity.judge(health, report, self.counts, self.now);
            }
            estimate
        }
    }

    #[test]
    fn a_link_that_stays_thin_keeps_its_limit_and_is_probed_ever_more_rarely() {
        let mut link = Link::once_full(true);
        assert_eq!(link.run(600, 100, 300), Some(300));
        assert_eq!(link.probed_seconds, 7);
        assert_eq!(link.run(130, 100, 1100), Some(843));
        assert_eq!(link.run(130, 100, 2200), None);
    }

    #[test]
    fn a_mended_link_is_known_to_be_before_the_viewer_is_due_back() {
        assert_eq!(Link::once_full(true).run(25, 100, 2200), None);
        assert_eq!(Link::once_full(false).run(25, 100, 300), None);
    }

    #[test]
    fn a_page_that_calms_down_ends_the_limit_without_a_probe() {
        let mut link = Link::once_full(true);
        assert_eq!(link.run(8, 200, 300), Some(300));
        assert_eq!((link.run(10, 1, 300), link.probed_seconds), (None, 0));
    }
}
