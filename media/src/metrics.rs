//! The SFU's metrics. Every label comes from a closed set, and is resolved once.

use std::time::Duration;

use deskside_protocol::{PerQuality, Quality};
use prometheus::core::Collector;
use prometheus::{
    Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry,
    Result, exponential_buckets,
};

use crate::Gone;
use crate::frame::Frame;

#[derive(Debug)]
pub struct Metrics {
    pub forward: Histogram,
    pub first_frame: Histogram,
    pub viewers: PerQuality<IntGauge>,
    pub packets: PerQuality<IntCounter>,
    pub bytes: PerQuality<IntCounter>,
    pub keyframes: PerQuality<IntCounter>,
    pub keyframes_wanted: PerQuality<IntCounter>,
    pub keyframe_requests: PerQuality<IntCounter>,
    pub replays: IntCounter,
    pub lost_from_publishers: IntCounter,
    pub lost_to_viewers: IntCounter,
    pub resends: IntCounter,
    pub nacks: IntCounter,
    pub dropped: Dropped,
    pub refused: Refused,
    pub inputs: InputMetrics,
    gone: IntCounterVec,
}

#[derive(Debug)]
pub struct Dropped {
    pub stray_datagram: IntCounter,
    pub not_h264: IntCounter,
    pub unsent_datagram: IntCounter,
    pub unhandled_datagram: IntCounter,
    pub stray_connection: IntCounter,
    pub stalled_connection: IntCounter,
    pub late_frame: IntCounter,
    pub unread_frame: IntCounter,
    pub resend_over_budget: IntCounter,
    pub unreadable_message: IntCounter,
    pub ping_over_rate: IntCounter,
    pub undeliverable_message: IntCounter,
    pub terminal_message: IntCounter,
}

#[derive(Debug)]
pub struct Refused {
    pub viewer_limit: IntCounter,
    pub handshake_limit: IntCounter,
}

#[derive(Debug)]
pub struct InputMetrics {
    pub forwarded: IntCounter,
    pub merged: IntCounter,
    pub no_grant: IntCounter,
    pub names_epoch: IntCounter,
    pub too_large: IntCounter,
    pub queue_full: IntCounter,
    pub no_node: IntCounter,
}

impl Metrics {
    pub fn register(registry: &Registry) -> Result<Self> {
        let opts = |name: &str, help: &str| Opts::new(format!("deskside_sfu_{name}"), help);
        let histogram = |name, help, start, count| {
            let buckets = exponential_buckets(start, 2.0, count)?;
            let opts = HistogramOpts::from(opts(name, help)).buckets(buckets);
            add(registry, Histogram::with_opts(opts)?)
        };
        let counter = |name, help| add(registry, IntCounter::with_opts(opts(name, help))?);
        let counters =
            |name, help, label| add(registry, IntCounterVec::new(opts(name, help), &[label])?);
        let by_layer = |name, help| -> Result<_> {
            let family = counters(name, help, "layer")?;
            Ok(PerQuality::from_fn(|layer| family.with_label_values(&[layer.as_str()])))
        };

        let viewers = opts("viewers", "Viewers that are being sent a layer.");
        let viewers = add(registry, IntGaugeVec::new(viewers, &["layer"])?)?;
        let viewers_of = |layer: Quality| viewers.with_label_values(&[layer.as_str()]);
        let lost = counters("lost_packets_total", "Video packets lost on a leg.", "leg")?;
        let dropped = counters(
            "dropped_total",
            "Datagrams, frames, messages and connections dropped.",
            "what",
        )?;
        let dropped = |what| dropped.with_label_values(&[what]);
        let refused = counters("inputs_dropped_total", "Inputs that no node was sent.", "why")?;
        let refused = |why| refused.with_label_values(&[why]);
        let limits = counters("viewers_refused_total", "Viewers refused at a limit.", "limit")?;
        let gone = counters("peers_gone_total", "Connections that ended by themselves.", "cause")?;
        for cause in Gone::ALL {
            gone.with_label_values(&[cause.as_str()]);
        }
        Ok(Self {
            forward: histogram(
                "forward_seconds",
                "From a frame's last packet arriving to its turn to leave for a viewer.",
                25e-6,
                15,
            )?,
            first_frame: histogram(
                "first_frame_seconds",
                "From a viewer's offer to its first frame leaving.",
                0.01,
                11,
            )?,
            viewers: PerQuality::from_fn(viewers_of),
            packets: by_layer("forwarded_packets_total", "Video packets sent, without resends.")?,
            bytes: by_layer("forwarded_bytes_total", "Video payload sent, without resends.")?,
            keyframes: by_layer("keyframes_total", "Keyframes received from publishers.")?,
            keyframes_wanted: by_layer("keyframes_wanted_total", "Keyframes needed by viewers.")?,
            keyframe_requests: by_layer(
                "keyframe_requests_total",
                "Keyframes asked of publishers, after merging.",
            )?,
            replays: counter("replays_total", "Viewers started from frames held in memory.")?,
            lost_from_publishers: lost.with_label_values(&["publisher"]),
            lost_to_viewers: lost.with_label_values(&["viewer"]),
            resends: counter("resent_packets_total", "Video packets sent again to viewers.")?,
            nacks: counter("nacks_sent_total", "Requests to publishers for missing packets.")?,
            dropped: Dropped {
                stray_datagram: dropped("stray-datagram"),
                not_h264: dropped("not-h264"),
                unsent_datagram: dropped("unsent-datagram"),
                unhandled_datagram: dropped("unhandled-datagram"),
                stray_connection: dropped("stray-connection"),
                stalled_connection: dropped("stalled-connection"),
                late_frame: dropped("late-frame"),
                unread_frame: dropped("unread-frame"),
                resend_over_budget: dropped("resend-over-budget"),
                unreadable_message: dropped("unreadable-message"),
                ping_over_rate: dropped("ping-over-rate"),
                undeliverable_message: dropped("undeliverable-message"),
                terminal_message: dropped("terminal-message"),
            },
            refused: Refused {
                viewer_limit: limits.with_label_values(&["viewers"]),
                handshake_limit: limits.with_label_values(&["handshakes"]),
            },
            inputs: InputMetrics {
                forwarded: counter("inputs_total", "Controllers' messages sent to nodes.")?,
                merged: counter("inputs_merged_total", "Moves and scrolls merged into the next.")?,
                no_grant: refused("no-grant"),
                names_epoch: refused("names-epoch"),
                too_large: refused("too-large"),
                queue_full: refused("queue-full"),
                no_node: refused("no-node"),
            },
            gone,
        })
    }

    /// A frame has left for one viewer. A replayed one has no wait.
    pub fn count_forwarded(&self, layer: Quality, frame: &Frame, waited: Option<Duration>) {
        self.packets[layer].inc_by(frame.payloads.len() as u64);
        self.bytes[layer].inc_by(frame.bytes as u64);
        if let Some(waited) = waited {
            self.forward.observe(waited.as_secs_f64());
        }
    }

    pub fn count_gone(&self, cause: Gone) {
        self.gone.with_label_values(&[cause.as_str()]).inc();
    }
}

fn add<C: Collector + Clone + 'static>(registry: &Registry, collector: C) -> Result<C> {
    registry.register(Box::new(collector.clone()))?;
    Ok(collector)
}
