//! The measured part of a run: after everybody has joined, and before anybody leaves.

use std::time::{Duration, Instant};

use serde::Serialize;

use crate::stats::{Histogram, Packets, Percentiles};
use crate::viewer::Viewer;

pub struct Window {
    opened: Instant,
    frames: u64,
    packets: Packets,
}

#[derive(Serialize)]
pub struct Steady {
    pub seconds: f64,
    pub frames: u64,
    pub packets: Packets,
    pub loss_percent: f64,
    /// From `deskside-load publish` sending a frame until its last packet arrived.
    pub delay_ms: Option<Percentiles>,
    /// The longest that any viewer waited for its next frame.
    pub longest_gap_ms: u128,
}

impl Window {
    pub fn open(viewers: &[Viewer]) -> Self {
        let mut window = Self { opened: Instant::now(), frames: 0, packets: Packets::default() };
        for viewer in viewers {
            viewer.tally.update(|tally| {
                (tally.delay, tally.longest_gap) = Default::default();
                window.frames += tally.frames;
                window.packets = window.packets.combine(tally.packets, u64::saturating_add);
            });
        }
        window
    }

    pub fn close(self, viewers: &[Viewer]) -> Steady {
        let (mut frames, mut packets) = (0, Packets::default());
        let (mut delay, mut gap) = (Histogram::default(), Duration::ZERO);
        for viewer in viewers {
            viewer.tally.update(|tally| {
                frames += tally.frames;
                packets = packets.combine(tally.packets, u64::saturating_add);
                delay.merge(&tally.delay);
                let waiting = tally.last_frame.map(|last| last.elapsed()).unwrap_or_default();
                gap = gap.max(tally.longest_gap).max(waiting);
            });
        }
        let packets = packets.combine(self.packets, u64::saturating_sub);
        Steady {
            seconds: self.opened.elapsed().as_millis() as f64 / 1e3,
            frames: frames - self.frames,
            packets,
            loss_percent: packets.loss_percent(),
            delay_ms: delay.percentiles(),
            longest_gap_ms: gap.as_millis(),
        }
    }
}
