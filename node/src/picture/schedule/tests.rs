use deskside_protocol::{Limits, Quality};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::super::budget::BURST;
use super::*;

/// A schedule on a virtual clock, in milliseconds, with an encoder that takes no time.
struct Desk {
    schedule: Schedule,
    start: Instant,
    now: Instant,
    responsive: bool,
    broken: bool,
    change_bytes: usize,
    sent: Vec<(u64, Job, usize)>,
    restarts: Vec<u64>,
}

fn layer(quality: Quality) -> Layer {
    Limits::default().layers()[quality]
}

impl Desk {
    fn new(layer: Layer) -> Self {
        let now = Instant::now();
        Self {
            schedule: Schedule::new(layer, now),
            start: now,
            now,
            responsive: true,
            broken: false,
            change_bytes: 100,
            sent: vec![],
            restarts: vec![],
        }
    }

    fn ms(&self) -> u64 {
        (self.now - self.start).as_millis() as u64
    }

    fn run_to(&mut self, ms: u64) {
        let end = self.start + Duration::from_millis(ms);
        loop {
            match self.schedule.poll(self.now, self.responsive) {
                Step::Encode(job) if self.broken => self.schedule.failed(job, self.now),
                Step::Encode(job) => {
                    let bytes = if job.kind == Kind::Change { self.change_bytes } else { 10 };
                    self.schedule.sent(job, bytes, job.keyframe, self.now);
                    self.sent.push((self.ms(), job, bytes));
                }
                Step::RestartCapture => self.restarts.push(self.ms()),
                Step::Wait(until) if until > end => return self.now = end,
                Step::Wait(until) => {
                    assert!(until > self.now, "the thread would spin");
                    self.now = until;
                }
            }
        }
    }

    fn pictures(&mut self, times: impl IntoIterator<Item = u64>) {
        for ms in times {
            self.run_to(ms);
            self.schedule.picture_arrived();
            self.run_to(ms);
        }
    }

    fn refresh(&mut self, ms: u64) {
        self.run_to(ms);
        self.schedule.request_keyframe(self.responsive);
        self.run_to(ms);
    }

    fn times(&self, wanted: impl Fn(&Job) -> bool) -> Vec<u64> {
        self.sent.iter().filter(|(_, job, _)| wanted(job)).map(|(ms, ..)| *ms).collect()
    }

    fn of(&self, kind: Kind) -> Vec<u64> {
        self.times(|job| job.kind == kind)
    }

    fn keyframes(&self) -> Vec<u64> {
        self.times(|job| job.keyframe)
    }
}

fn sharp() -> Desk {
    Desk::new(layer(Quality::Sharp))
}

#[test]
fn a_change_after_a_quiet_spell_goes_at_once_even_right_after_a_heartbeat() {
    let mut desk = sharp();
    desk.pictures([0, 1501, 2002, 60_000]);
    assert_eq!((desk.of(Kind::Heartbeat)[0], desk.of(Kind::Sharpen)[1]), (1500, 2001));
    assert_eq!(desk.of(Kind::Change), [0, 1501, 2002, 60_000]);
    assert_eq!(desk.keyframes(), [0]);
}

#[test]
fn a_burst_is_thinned_to_the_rate_and_its_last_picture_is_sent() {
    let mut desk = sharp();
    desk.pictures((0..=400).step_by(10));
    desk.run_to(900);
    assert_eq!(desk.of(Kind::Change), [0, 62, 187, 312, 437]);
}

#[test]
fn pictures_at_the_layers_rate_never_wait_however_they_jitter() {
    for quality in Quality::ALL {
        let mut desk = Desk::new(layer(quality));
        let fps = u64::from(layer(quality).max_fps);
        let times: Vec<_> = (0..300).map(|n| n * 1000 / fps + n * 7 % 25).collect();
        desk.pictures(times.clone());
        assert_eq!(desk.of(Kind::Change), times);
        assert_eq!(desk.sent.len(), times.len());
    }
}

#[test]
fn a_still_page_is_sharpened_once_and_then_gets_only_heartbeats() {
    let mut desk = sharp();
    desk.pictures([0]);
    desk.run_to(60_000);
    assert_eq!(desk.sent[1], (500, Job { kind: Kind::Sharpen, keyframe: false, qp: STILL_QP }, 10));
    assert_eq!(desk.of(Kind::Heartbeat), (1500..60_000).step_by(1000).collect::<Vec<_>>());
    assert_eq!((desk.sent.len(), desk.keyframes()), (61, vec![0]));
}

#[test]
fn nothing_is_sent_while_the_source_does_not_answer() {
    let mut desk = sharp();
    desk.pictures([0]);
    desk.run_to(2000);
    desk.responsive = false;
    desk.refresh(5000);
    desk.run_to(10_000);
    desk.responsive = true;
    desk.run_to(12_000);
    assert_eq!(desk.times(|_| true), [0, 500, 1500, 10_000, 10_500, 11_500]);
    assert_eq!(desk.keyframes(), [0, 10_000]);
}

#[test]
fn each_layer_keeps_its_rate_and_its_keyframe_interval_in_motion() {
    for (quality, fps, seconds) in
        [(Quality::Sharp, 8, 5), (Quality::Smooth, 15, 5), (Quality::Steady, 2, 2)]
    {
        let mut desk = Desk::new(layer(quality));
        desk.pictures((0..30_000).step_by(16));
        assert!((30 * fps..=30 * fps + 1).contains(&desk.sent.len()), "{quality}");
        let keyframes = desk.keyframes();
        assert!((30 / seconds..=30 / seconds + 1).contains(&keyframes.len()), "{keyframes:?}");
        let within = |pair: &[u64]| pair[1] - pair[0] <= seconds as u64 * 1000;
        assert!(keyframes.windows(2).all(within), "{keyframes:?}");
    }
}

#[test]
fn a_timed_keyframe_never_takes_the_place_of_a_keystroke() {
    for between in [200, 900] {
        let mut desk = sharp();
        let times: Vec<_> = (0..20_000).step_by(between).collect();
        desk.pictures(times.clone());
        assert_eq!(desk.of(Kind::Change), times);
        assert_eq!(desk.times(|job| job.keyframe && job.kind == Kind::Change), [0]);
        assert!(desk.keyframes().len() >= 4, "{:?}", desk.keyframes());
    }
}

#[test]
fn with_timed_keyframes_off_only_a_request_brings_one() {
    let mut desk = Desk::new(Layer { keyframe_interval: None, ..layer(Quality::Sharp) });
    desk.pictures((0..20_000).step_by(125));
    desk.refresh(30_000);
    desk.run_to(31_000);
    assert_eq!(desk.keyframes(), [0, 30_000]);
    assert_eq!(desk.of(Kind::Sharpen).last(), Some(&30_500));
}

#[test]
fn the_ceiling_first_coarsens_pictures_and_then_spaces_them() {
    let mut desk = sharp();
    desk.change_bytes = 100_000;
    desk.pictures((0..20_000).step_by(125));
    assert_eq!(desk.of(Kind::Change)[..4], [0, 125, 250, 375]);
    assert_eq!(desk.sent[1].1.qp, MOTION_QP);
    assert_eq!(desk.sent.last().unwrap().1.qp, MOTION_QP + 12);
    // 1,500 kbit/s for 20 s, and the burst.
    assert_eq!(desk.of(Kind::Change).len(), 43);
}

#[test]
fn three_failed_keyframes_in_a_row_restart_the_capture() {
    let mut failing_encoder = sharp();
    failing_encoder.broken = true;
    failing_encoder.pictures([0]);
    failing_encoder.run_to(1200);
    assert_eq!(failing_encoder.restarts, [1000]);
    failing_encoder.broken = false;
    failing_encoder.run_to(1600);
    assert_eq!(failing_encoder.keyframes(), [1500]);

    let mut no_picture = sharp();
    no_picture.run_to(7000);
    assert_eq!(no_picture.restarts, [6000]);

    let mut hung_source = sharp();
    hung_source.pictures([0]);
    hung_source.responsive = false;
    [1000, 2000, 3000].into_iter().for_each(|ms| hung_source.refresh(ms));
    assert_eq!(hung_source.restarts, [3000]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(14),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn whatever_happens_the_limits_hold_and_the_last_picture_ends_sharp(
        max_fps in 1..=30u32,
        keyframe_seconds in proptest::option::of(1..=5u64),
        ceiling_kbps in 250..=2000u32,
        events in proptest::collection::vec(
            (prop_oneof![4 => 0..150u64, 1 => 0..3000u64], 0..20u8, 0..60_000usize),
            0..80,
        ),
    ) {
        let keyframe_interval = keyframe_seconds.map(Duration::from_secs);
        let mut desk = Desk::new(Layer { width: 1280, max_fps, keyframe_interval, ceiling_kbps });
        let (mut ms, mut asked) = (0, 0);
        for (wait, event, bytes) in events {
            ms += wait;
            desk.run_to(ms);
            desk.change_bytes = bytes;
            match event {
                0 => desk.broken ^= true,
                1 => desk.responsive ^= true,
                2..=4 => {
                    asked = desk.sent.len();
                    desk.refresh(ms);
                }
                _ => desk.pictures([ms]),
            }
        }
        (desk.broken, desk.responsive) = (false, true);
        let before = desk.sent.len();
        desk.pictures([ms]);
        desk.run_to(ms + 20_000);

        prop_assert!(desk.sent[0].1.keyframe);
        prop_assert!(desk.sent[asked..].iter().any(|(_, job, _)| job.keyframe));
        prop_assert!(desk.sent[before..].iter().any(|(_, job, _)| job.kind == Kind::Change));
        let last = desk.sent.iter().rfind(|(_, job, _)| job.kind != Kind::Heartbeat).unwrap();
        prop_assert_eq!(last.1.kind, Kind::Sharpen);
        prop_assert!(desk.sent.last().unwrap().0 >= ms + 19_000);

        let slack = 500 / u64::from(max_fps) + 2;
        for (first, (from, ..)) in desk.sent.iter().enumerate() {
            let mut bytes = 0;
            for (between, (to, job, size)) in desk.sent[first..].iter().enumerate() {
                let seconds = between as u64 / u64::from(max_fps);
                prop_assert!(to - from + slack >= seconds * 1000, "too many frames");
                let allowed = (to - from + 1 + BURST.as_millis() as u64) * u64::from(ceiling_kbps) / 8;
                prop_assert!(job.kind == Kind::Heartbeat || bytes <= allowed, "too many bytes");
                bytes += *size as u64;
            }
        }
    }
}

#[test]
fn a_weak_uplink_gets_coarser_and_fewer_frames_and_a_sharp_picture_when_it_recovers() {
    let mut desk = sharp();
    desk.change_bytes = 20_000;
    desk.schedule.limit(Some(375), desk.now);
    desk.pictures((0..30_000).step_by(125));
    desk.run_to(40_000);
    let bytes: usize = desk.sent.iter().map(|(.., bytes)| bytes).sum();
    assert!((28..35).contains(&(bytes / 125 / 375)), "{bytes}");
    assert!(desk.sent.iter().all(|(_, job, _)| job.qp >= STILL_QP + 8));

    desk.schedule.limit(None, desk.now);
    desk.run_to(41_000);
    assert_eq!(desk.times(|job| job.qp == STILL_QP), [40_500]);
}
