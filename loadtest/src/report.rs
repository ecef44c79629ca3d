//! The result of a run, as JSON or as a table.

use std::collections::BTreeMap;
use std::fmt;

use deskside_protocol::Quality;
use serde::Serialize;

use crate::options::Route;
use crate::stats::{Packets, Percentiles, Tally};
use crate::steady::Steady;
use crate::strain::Strain;
use crate::viewer::Viewer;

/// One line on standard error: rewritten on a terminal, and repeated in a log.
pub mod status {
    use std::io::{IsTerminal, Write, stderr};

    pub fn show(line: &str) {
        clear();
        let _ = write!(stderr(), "{line}{}", if stderr().is_terminal() { "" } else { "\n" });
    }

    pub fn clear() {
        if stderr().is_terminal() {
            let _ = write!(stderr(), "\r\x1b[K");
        }
    }
}

#[derive(Serialize)]
pub struct Report {
    pub via: Route,
    pub seconds: f64,
    pub interrupted: bool,
    /// The most that glass-to-glass can be wrong by. `None` without the time-code page.
    pub clock_error_ms: Option<f64>,
    /// `None` if the run ended before the measured time began.
    pub steady: Option<Steady>,
    pub all: Group,
    pub by_quality: BTreeMap<Quality, Group>,
    pub failures: Vec<Failure>,
    pub tester: Strain,
}

#[derive(Serialize)]
pub struct Failure {
    pub viewers: usize,
    pub reason: String,
}

#[derive(Serialize)]
pub struct Group {
    pub viewers: usize,
    pub with_picture: u64,
    pub glass_to_glass_ms: Option<Percentiles>,
    pub first_frame_ms: Option<Percentiles>,
    pub channel_round_trip_ms: Option<Percentiles>,
    pub input_round_trip_ms: Option<Percentiles>,
    pub frames: u64,
    pub keyframes: u64,
    pub keyframe_requests: u64,
    pub decoded_frames: u64,
    pub decoded_size: Option<(usize, usize)>,
    pub freezes: u64,
    pub frozen_seconds: f64,
    pub lowered: u64,
    pub packets: Packets,
    /// Packets that did not arrive in their turn, recovered or not.
    pub loss_percent: f64,
    pub fps_per_viewer: f64,
    pub kbps_per_viewer: f64,
}

impl Group {
    pub fn of<'a>(viewers: impl IntoIterator<Item = &'a Viewer>) -> Self {
        let (mut sum, mut count) = (Tally::default(), 0);
        for viewer in viewers {
            viewer.tally.update(|tally| sum.merge(tally));
            count += 1;
        }
        let (packets, watched) = (sum.packets, sum.watched.as_secs_f64());
        let ratio = |part: u64, whole: f64| {
            if whole > 0.0 { (part as f64 / whole * 100.0).round() / 100.0 } else { 0.0 }
        };
        let first_frame_ms = sum.first_frame.percentiles();
        Self {
            viewers: count,
            with_picture: first_frame_ms.map_or(0, |first| first.samples),
            glass_to_glass_ms: sum.glass_to_glass.percentiles(),
            first_frame_ms,
            channel_round_trip_ms: sum.channel_round_trip.percentiles(),
            input_round_trip_ms: sum.input_round_trip.percentiles(),
            frames: sum.frames,
            keyframes: sum.keyframes,
            keyframe_requests: sum.keyframe_requests,
            decoded_frames: sum.decoded,
            decoded_size: sum.size,
            freezes: sum.freezes,
            frozen_seconds: sum.frozen.as_secs_f64(),
            lowered: sum.lowered,
            packets,
            loss_percent: packets.loss_percent(),
            fps_per_viewer: ratio(sum.frames, watched),
            kbps_per_viewer: ratio(packets.bytes * 8, watched * 1e3),
        }
    }
}

type Row = (&'static str, fn(&Group) -> String);

const ROWS: &[Row] = &[
    ("Viewers with a picture", |g| format!("{} of {}", g.with_picture, g.viewers)),
    ("Glass to glass, ms (p50/p95/p99)", |g| spread(g.glass_to_glass_ms)),
    ("First frame, ms (p50/p95/p99)", |g| spread(g.first_frame_ms)),
    ("Data channel, ms (p50/p95/p99)", |g| spread(g.channel_round_trip_ms)),
    ("Input, ms (p50/p95/p99)", |g| spread(g.input_round_trip_ms)),
    ("Decoded size", |g| g.decoded_size.map_or("-".into(), |(w, h)| format!("{w}x{h}"))),
    ("Frames a second, each", |g| format!("{:.1}", g.fps_per_viewer)),
    ("kbit/s, each", |g| format!("{:.0}", g.kbps_per_viewer)),
    ("Video received, MB", |g| format!("{:.2}", g.packets.bytes as f64 / 1e6)),
    ("Freezes", |g| format!("{} ({:.1} s)", g.freezes, g.frozen_seconds)),
    ("Packet loss", |g| format!("{:.2}%", g.loss_percent)),
    ("Packets never recovered", |g| g.packets.lost.to_string()),
    ("Times lowered", |g| g.lowered.to_string()),
];

fn spread(found: Option<Percentiles>) -> String {
    found.map_or("-".into(), |p| format!("{:.0}/{:.0}/{:.0}", p.p50, p.p95, p.p99))
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut columns: Vec<_> =
            self.by_quality.iter().map(|(quality, group)| (quality.as_str(), group)).collect();
        if columns.len() > 1 {
            columns.push(("all", &self.all));
        }
        write!(f, "{:33}", "")?;
        columns.iter().try_for_each(|(name, _)| write!(f, " {name:>14}"))?;
        for (label, cell) in ROWS {
            write!(f, "\n{label:33}")?;
            columns.iter().try_for_each(|(_, group)| write!(f, " {:>14}", cell(group)))?;
        }
        let ending = if self.interrupted { "Interrupted after" } else { "Ran for" };
        write!(f, "\n\n{ending} {:.1} s. ", self.seconds)?;
        if let Some(delay) = self.steady.as_ref().and_then(|steady| steady.delay_ms) {
            let Percentiles { p50, p95, .. } = delay;
            return write!(f, "Frames took {p50} ms from the publisher (p95: {p95} ms).");
        }
        match (self.clock_error_ms, self.all.glass_to_glass_ms) {
            (Some(error), Some(read)) => {
                write!(f, "{} time codes read; clocks agree within {error:.1} ms.", read.samples)
            }
            (Some(_), None) if self.all.decoded_frames > 0 => {
                write!(f, "No time code was read: the view may have followed another tab.")
            }
            (Some(_), None) => write!(f, "No viewer decoded a frame."),
            (None, _) => write!(f, "Glass to glass needs the time-code page: see --cdp-url."),
        }
    }
}
