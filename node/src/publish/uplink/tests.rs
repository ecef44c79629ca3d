//! A sender, its pacer and a bottleneck, on a virtual clock.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::super::pacer::Pacer;
use super::*;

const PACKET: usize = 1200;
const ONE_WAY: Duration = Duration::from_millis(25);
const MS: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
struct Link {
    kbps: f64,
    queue_ms: u32,
    loss: f64,
}

const GOOD: Link = Link { kbps: 100_000.0, queue_ms: 1000, loss: 0.0 };

struct Trial {
    uplink: Uplink,
    pacer: Pacer<()>,
    random: fastrand::Rng,
    now: Instant,
    number: u16,
    free_at: Instant,
    flying: VecDeque<(u16, Instant)>,
}

#[derive(Debug, Default)]
struct Seen {
    kbps: f64,
    overflow: f64,
    longest_queue: Duration,
    limited: bool,
}

impl Trial {
    fn new(seed: u64) -> Self {
        let now = Instant::now();
        Self {
            uplink: Uplink::new(2550, now),
            pacer: Pacer::new(now),
            random: fastrand::Rng::with_seed(seed),
            now,
            // So that the numbers wrap.
            number: 65_000,
            free_at: now,
            flying: VecDeque::new(),
        }
    }

    /// Offers 1,536 kbit/s in eight frames a second, each once the last has left.
    fn run(&mut self, link: Link, seconds: u32) -> Seen {
        let (mut seen, mut carried, mut dropped, mut due) = (Seen::default(), 0.0, 0.0, false);
        for ms in 0..seconds * 1000 {
            self.now += MS;
            let (now, limit) = (self.now, self.uplink.limit_kbps());
            seen.limited |= limit.is_some();
            due |= ms % 125 == 0;
            if due && self.pacer.ready_at().is_none() {
                (0..20).for_each(|_| self.pacer.push((), PACKET));
                due = false;
            }
            while self.pacer.pop(limit, now).is_some() {
                self.number = self.number.wrapping_add(1);
                self.uplink.sent(self.number, PACKET, now);
                let queue = self.free_at.saturating_duration_since(now);
                if queue > MS * link.queue_ms {
                    dropped += 1.0;
                    continue;
                }
                seen.longest_queue = seen.longest_queue.max(queue);
                self.free_at = now + queue + MS.mul_f64(PACKET as f64 * 8.0 / link.kbps);
                carried += 1.0;
                if self.random.f64() >= link.loss {
                    self.flying.push_back((self.number, self.free_at + ONE_WAY));
                }
            }
            let back = self.flying.partition_point(|(_, at)| *at + ONE_WAY <= now);
            if ms % 50 == 0 && back > 0 {
                self.uplink.reported(self.flying.drain(..back), now);
            }
        }
        seen.kbps = carried * PACKET as f64 / 125.0 / f64::from(seconds);
        Seen { overflow: dropped / (carried + dropped), ..seen }
    }
}

#[test]
fn a_good_link_is_never_limited_even_with_light_loss() {
    for link in [GOOD, Link { loss: 0.02, ..GOOD }, Link { kbps: 5000.0, ..GOOD }] {
        assert!(!Trial::new(1).run(link, 60).limited);
    }
    let lossy = Trial::new(1).run(Link { loss: 0.1, ..GOOD }, 60);
    assert!(lossy.kbps > 1450.0, "{lossy:?}");
}

#[test]
fn a_link_counts_as_lossy_only_for_a_while_after_a_loss() {
    let mut trial = Trial::new(1);
    for (loss, seconds, lossy) in
        [(0.0, 2, false), (0.02, 3, true), (0.0, 5, true), (0.0, 30, false)]
    {
        trial.run(Link { loss, ..GOOD }, seconds);
        assert_eq!(trial.uplink.is_lossy(trial.now), lossy);
    }
}

#[test]
fn a_server_that_stalls_is_not_taken_for_a_slow_link() {
    let start = Instant::now();
    let mut uplink = Uplink::new(2550, start);
    (0..100).for_each(|number| uplink.sent(number, PACKET, start));
    let arrival = |number| (number, start + MS * if number < 50 { 1 } else { 900 });
    uplink.reported((0..100).map(arrival), start + MS * 901);
    assert_eq!(uplink.limit_kbps(), None);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_weak_link_is_filled_but_not_flooded_and_the_limit_goes_when_it_recovers(
        kbps in 200.0..1500.0,
        queue_ms in prop::sample::select(&[60, 300, 5000]),
        loss in prop::sample::select(&[0.0, 0.02]),
        seed: u64,
    ) {
        let (mut trial, link) = (Trial::new(seed), Link { kbps, queue_ms, loss });
        trial.run(link, 15);
        let seen = trial.run(link, 30);
        prop_assert!(seen.kbps > kbps * 0.7 && seen.overflow < 0.2, "{seen:?}");
        prop_assert!(seen.longest_queue < MS * 900, "{seen:?}");
        trial.run(GOOD, 25);
        prop_assert_eq!(trial.uplink.limit_kbps(), None);
    }

    #[test]
    fn no_report_takes_the_limit_below_its_floor(
        reports in prop::collection::vec((0..600u16, 0..100_000u32), 0..300),
    ) {
        let start = Instant::now();
        let mut uplink = Uplink::new(2550, start);
        (0..500).for_each(|number| uplink.sent(number, PACKET, start + MS * number.into()));
        for (number, ms) in reports {
            uplink.reported([(number, start + MS * ms)], start);
            prop_assert!(uplink.limit_kbps().is_none_or(|kbps| f64::from(kbps) >= MIN_KBPS));
        }
    }
}
