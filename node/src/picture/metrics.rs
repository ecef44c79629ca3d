//! What each stage of the picture costs and makes.

use deskside_protocol::Quality;
use prometheus::core::{Collector, MetricVec, MetricVecBuilder};
use prometheus::{
    Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGaugeVec, Opts, Registry,
};

pub const SECONDS: &[f64] =
    &[0.0005, 0.001, 0.002, 0.004, 0.008, 0.016, 0.032, 0.064, 0.125, 0.25, 0.5, 1.0];

const KINDS: &[&str] = &["key", "change", "sharpen", "heartbeat"];

#[derive(Clone)]
pub struct Metrics {
    pub captured: IntCounter,
    pub identical: IntCounter,
    pub restarts: IntCounter,
    pub decode: Histogram,
    pub scale: HistogramVec,
    pub encode: HistogramVec,
    pub delay: HistogramVec,
    pub frames: IntCounterVec,
    pub keyframes: IntCounterVec,
    pub bytes: IntCounterVec,
    pub skipped: IntCounterVec,
    pub coarsened: IntCounterVec,
    pub failures: IntCounterVec,
    pub encoders: IntGaugeVec,
}

pub fn register<M: Collector + Clone + 'static>(
    registry: &Registry,
    metric: prometheus::Result<M>,
) -> prometheus::Result<M> {
    let metric = metric?;
    registry.register(Box::new(metric.clone()))?;
    Ok(metric)
}

/// Starts each layer's series at zero, or one for each of `kinds`, so that a rate sees its first step.
pub fn by_layer<T: MetricVecBuilder + 'static>(
    registry: &Registry,
    metric: prometheus::Result<MetricVec<T>>,
    kinds: &[&str],
) -> prometheus::Result<MetricVec<T>> {
    let metric = register(registry, metric)?;
    for layer in Quality::ALL.map(Quality::as_str) {
        if kinds.is_empty() {
            metric.get_metric_with_label_values(&[layer])?;
        }
        for kind in kinds {
            metric.get_metric_with_label_values(&[layer, kind])?;
        }
    }
    Ok(metric)
}

impl Metrics {
    pub fn new(registry: &Registry) -> prometheus::Result<Self> {
        let opts = |name, help| Opts::new(format!("deskside_{name}"), help);
        let seconds = |name, help| HistogramOpts::from(opts(name, help)).buckets(SECONDS.to_vec());
        let counter = |name, help| register(registry, IntCounter::with_opts(opts(name, help)));
        let labels =
            |kinds: &[&str]| if kinds.is_empty() { &["layer"][..] } else { &["layer", "kind"] };
        let counters = |name, help, kinds| {
            by_layer(registry, IntCounterVec::new(opts(name, help), labels(kinds)), kinds)
        };
        let timer = |name, help, kinds| {
            by_layer(registry, HistogramVec::new(seconds(name, help), labels(kinds)), kinds)
        };
        let decode = seconds("decode_seconds", "Time to decode a captured picture.");
        let encoders = opts("encoders", "Encoders that are running.");
        Ok(Self {
            captured: counter("pictures_captured_total", "Pictures that sources delivered.")?,
            identical: counter("pictures_identical_total", "Pictures equal to the one before.")?,
            restarts: counter("keyframe_restarts_total", "Restarts after failed keyframes.")?,
            decode: register(registry, Histogram::with_opts(decode))?,
            scale: timer("scale_seconds", "Time to fit a picture to a layer.", &[])?,
            encode: timer("encode_seconds", "Time to encode a frame.", KINDS)?,
            delay: timer("picture_delay_seconds", "From capture to the encoded frame.", &[])?,
            frames: counters("encoded_frames_total", "Frames encoded.", KINDS)?,
            keyframes: counters("encoded_keyframes_total", "Keyframes encoded.", &[])?,
            bytes: counters("encoded_bytes_total", "Bytes of H.264 encoded.", KINDS)?,
            skipped: counters("pictures_skipped_total", "Pictures replaced unencoded.", &[])?,
            coarsened: counters("encode_retries_total", "Frames encoded again, coarser.", &[])?,
            failures: counters("encode_failures_total", "Frames that could not be made.", &[])?,
            encoders: by_layer(registry, IntGaugeVec::new(encoders, &["layer"]), &[])?,
        })
    }
}
