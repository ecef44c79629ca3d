//! Whole pipelines: JPEG files go in, and a decoder shows what comes out.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use deskside_protocol::Quality::{Sharp, Smooth, Steady};
use deskside_protocol::{Layer, PerQuality, Quality};
use tokio::time::{sleep, timeout};

use super::mailbox::MAX_UNSENT_FRAMES;
use super::source::Want;
use super::testing::{PATIENCE, Player, Rgb, Screen, Shown, jpeg, print};
use super::*;

const SIZE: (usize, usize) = (640, 352);
const RED: Rgb = [220, 30, 40];
const BLUE: Rgb = [20, 60, 230];

struct Rig {
    screen: Arc<Screen>,
    pipeline: Pipeline,
    metrics: Metrics,
    players: PerQuality<Player>,
}

impl Rig {
    /// The layers are half as wide as the defaults, and make keyframes only when they must.
    fn watching(watched: &[Quality]) -> Self {
        let layers = PerQuality([(640, 30), (480, 60), (400, 20)].map(|(width, max_fps)| Layer {
            width,
            max_fps,
            keyframe_interval: None,
            ceiling_kbps: 50_000,
        }));
        let metrics = Metrics::new(&prometheus::Registry::new()).unwrap();
        let settings = Settings { layers, library: Library::built_in(), metrics: metrics.clone() };
        let screen = Arc::new(Screen::default());
        let pipeline = Pipeline::new(settings, screen.clone());
        pipeline.demand(watched);
        Self { screen, pipeline, metrics, players: PerQuality::default() }
    }

    fn fill(&self, colour: Rgb) {
        self.screen.show(jpeg((64, 64), |_, _| colour));
    }

    /// Plays every frame, up to the first that is wanted.
    async fn until(&mut self, mut wanted: impl FnMut(&Frame, &Shown) -> bool) -> (Frame, Shown) {
        let play = async {
            loop {
                let frame = self.pipeline.next().await;
                let shown = self.players[frame.layer].show(&frame.data);
                if wanted(&frame, &shown) {
                    return (frame, shown);
                }
            }
        };
        timeout(PATIENCE, play).await.expect("no such frame came")
    }

    async fn next(&mut self) -> (Frame, Shown) {
        self.until(|_, _| true).await
    }

    fn encoders(&self) -> [i64; 3] {
        Quality::ALL.map(|layer| self.metrics.encoders.with_label_values(&[layer.as_str()]).get())
    }
}

async fn eventually(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            sleep(Duration::from_millis(5)).await;
        }
    };
    timeout(PATIENCE, wait).await.expect("it never happened");
}

fn page(top: usize) -> String {
    jpeg(SIZE, |x, y| [print(x, y + top); 3])
}

#[tokio::test]
async fn every_layer_shows_the_pages_colours_at_its_own_width() {
    let bars =
        [[0; 3], [255; 3], [128; 3], [255, 0, 0], [0, 255, 0], [0, 0, 255], RED, [250, 200, 60]];
    let mut rig = Rig::watching(&Quality::ALL);
    rig.screen.show(jpeg(SIZE, |x, _| bars[x / 80]));
    for (layer, size) in [(Sharp, SIZE), (Smooth, (480, 264)), (Steady, (400, 220))] {
        let (_, shown) = rig.until(|frame, _| frame.layer == layer && !frame.keyframe).await;
        assert_eq!(shown.size, size);
        for (index, colour) in bars.into_iter().enumerate() {
            assert!(shown.has((2 * index + 1) * size.0 / 16, 100, colour), "{layer} {colour:?}");
        }
    }
}

#[tokio::test]
async fn a_requested_keyframe_starts_a_new_decoder_on_a_still_page() {
    let mut rig = Rig::watching(&[Sharp]);
    rig.fill(RED);
    rig.next().await;
    rig.pipeline.request_keyframe(Sharp);
    let (frame, _) = rig.until(|frame, _| frame.keyframe).await;
    let units: Vec<_> = frame.data.windows(5).filter(|at| at[..3] == [0, 0, 1]).collect();
    assert_eq!(units.iter().map(|unit| unit[3] & 31).collect::<Vec<_>>(), [7, 8, 5]);
    assert_eq!(units[0][4], 0x42, "Baseline");
    assert!(Player::default().show(&frame.data).has(30, 30, RED));
}

#[tokio::test]
async fn odd_tiny_and_changing_sizes_show_whole() {
    let mut rig = Rig::watching(&[Sharp]);
    for (size, coded) in [
        ((333, 201), (334, 202)),
        ((1, 1), (16, 16)),
        ((1001, 301), (640, 192)),
        ((50, 4000), (48, 3840)),
        ((640, 7), (640, 16)),
    ] {
        let corner = |x, y| if x + 40 >= size.0 && y + 40 >= size.1 { BLUE } else { RED };
        rig.screen.show(jpeg(size, corner));
        let (_, shown) = rig.until(|frame, _| frame.keyframe).await;
        assert_eq!(shown.size, coded);
        let errors = [shown.error(0, 0, corner(0, 0)), shown.error(coded.0 - 1, coded.1 - 1, BLUE)];
        // OpenH264 fills a part macroblock with black, which bleeds into the last pixels.
        assert!(errors.iter().all(|error| *error < 70.0), "{size:?}: {errors:?}");
    }
}

#[tokio::test]
async fn only_watched_layers_are_encoded_and_with_no_viewer_nothing_runs() {
    let mut rig = Rig::watching(&[]);
    rig.fill(RED);
    assert_eq!((rig.screen.want(), rig.encoders()), (None, [0, 0, 0]));

    rig.pipeline.demand(&[Steady]);
    assert_eq!(rig.screen.want(), Some(Want { width: 640, fps: 20 }));
    for _ in 0..2 {
        assert_eq!(rig.next().await.0.layer, Steady);
    }
    assert_eq!(rig.encoders(), [0, 0, 1]);

    rig.pipeline.demand(&[Smooth]);
    assert_eq!(rig.screen.want(), Some(Want { width: 640, fps: 60 }));
    let (frame, shown) = rig.next().await;
    assert!(frame.layer == Smooth && frame.keyframe && shown.has(30, 30, RED));
    assert_eq!(rig.metrics.decode.get_sample_count(), 1, "layers share a decoded picture");
    eventually(|| rig.encoders() == [0, 1, 0]).await;

    rig.pipeline.demand(&[]);
    assert_eq!(rig.screen.want(), None);
    eventually(|| rig.encoders() == [0, 0, 0]).await;

    rig.fill(BLUE);
    rig.pipeline.demand(&[Smooth]);
    assert!(rig.next().await.1.has(30, 30, BLUE), "a later viewer never sees the old picture");
}

#[tokio::test]
async fn a_still_page_is_sharpened_and_then_costs_a_few_bytes_a_second() {
    let mut rig = Rig::watching(&[Sharp]);
    rig.screen.show(page(0));
    let (_, first) = rig.next().await;
    let (frame, sharp) = rig.next().await;
    assert!(!frame.keyframe && sharp.psnr(print) > first.psnr(print) + 2.0);
    for _ in 0..2 {
        let (heartbeat, shown) = rig.next().await;
        assert!(heartbeat.data.len() < 32 && shown == sharp);
    }
}

#[tokio::test]
async fn a_sender_that_falls_behind_holds_eight_frames_and_then_gets_the_newest_picture() {
    let mut rig = Rig::watching(&[Sharp]);
    for frames in 1..=MAX_UNSENT_FRAMES {
        rig.fill([frames as u8 * 20; 3]);
        eventually(|| rig.pipeline.backlog(Sharp) >= frames).await;
    }
    [BLUE, [0; 3], BLUE, RED].into_iter().for_each(|colour| rig.fill(colour));
    assert_eq!(rig.pipeline.backlog(Sharp), MAX_UNSENT_FRAMES);
    rig.until(|_, shown| {
        assert!(!shown.has(30, 30, BLUE), "a stale picture was queued");
        shown.has(30, 30, RED)
    })
    .await;
}

#[tokio::test]
async fn a_bad_picture_restarts_the_capture_and_the_next_good_one_shows() {
    let mut rig = Rig::watching(&[Sharp]);
    rig.fill(RED);
    rig.next().await;
    rig.screen.show("bm90IGEgcGljdHVyZQ==".into());
    eventually(|| rig.screen.restarts.load(SeqCst) > 0).await;
    assert!(rig.metrics.failures.with_label_values(&["sharp"]).get() >= 3);

    rig.fill(BLUE);
    let (frame, _) = rig.until(|frame, _| frame.keyframe).await;
    assert!(Player::default().show(&frame.data).has(30, 30, BLUE));
}

#[test]
fn scrolling_dense_print_costs_only_the_new_rows_at_any_width() {
    // Not a multiple of JPEG's blocks, nor a whole number of rows when scaled.
    let tops = [0, 21, 42, 71, 52];
    let pictures = tops.map(|top| Arc::new(deskside_pixels::decode(&page(top)).unwrap()));
    for width in [640, 480, 400] {
        let mut fitter = deskside_pixels::Fitter::new(width);
        let mut encoder = encode::LayerEncoder::new(Library::built_in(), 8);
        let mut player = Player::default();
        let frames = pictures.clone().map(|picture| {
            let fitted = fitter.fit(picture).unwrap();
            let (frame, _) = encoder.encode(&fitted, schedule::MOTION_QP, false).unwrap();
            (frame.data.len(), player.show(&frame.data))
        });
        let (keyframe, first) = &frames[0];
        for ((bytes, shown), top) in frames.iter().zip(tops).skip(1) {
            assert!(*bytes < keyframe / 5, "{width} wide: {bytes} against {keyframe}");
            if width == SIZE.0 {
                assert!(shown.psnr(|x, y| print(x, y + top)) > first.psnr(print) - 1.0);
            }
        }
    }
}
