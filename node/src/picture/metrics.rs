//! What each stage of the picture costs and makes.

use prometheus::core::Collector;
use prometheus::{
    Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGaugeVec, Opts, Registry,
};

pub const SECONDS: &[f64] =
    &[0.0005, 0.001, 0.002, 0.004, 0.008, 0.016, 0.032, 0.064, 0.125, 0.25, 0.5, 1.0];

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

impl Metrics {
    pub fn new(registry: &Registry) -> prometheus::Result<Self> {
        let opts = |name, help| Opts::new(format!("deskside_{name}"), help);
        let seconds = |name, help| HistogramOpts::from(opts(name, help)).buckets(SECONDS.to_vec());
        let counter = |name, help| register(registry, IntCounter::with_opts(opts(name, help)));
        let counters =
            |name, help, labels| register(registry, IntCounterVec::new(opts(name, help), labels));
        let timer =
            |name, help, labels| register(registry, HistogramVec::new(seconds(name, help), labels));
        let (layer, kind): (&[&str], &[&str]) = (&["layer"], &["layer", "kind"]);
        let decode = seconds("decode_seconds", "Time to decode a captured picture.");
        let encoders = opts("encoders", "Encoders that are running.");
        Ok(Self {
            captured: counter("pictures_captured_total", "Pictures that sources delivered.")?,
            identical: counter("pictures_identical_total", "Pictures equal to the one before.")?,
            restarts: counter("keyframe_restarts_total", "Restarts after failed keyframes.")?,
            decode: register(registry, Histogram::with_opts(decode))?,
            scale: timer("scale_seconds", "Time to fit a picture to a layer.", layer)?,
            encode: timer("encode_seconds", "Time to encode a frame.", kind)?,
            delay: timer("picture_delay_seconds", "From capture to the encoded frame.", layer)?,
            frames: counters("encoded_frames_total", "Frames encoded.", kind)?,
            keyframes: counters("encoded_keyframes_total", "Keyframes encoded.", layer)?,
            bytes: counters("encoded_bytes_total", "Bytes of H.264 encoded.", kind)?,
            skipped: counters("pictures_skipped_total", "Pictures replaced unencoded.", layer)?,
            coarsened: counters("encode_retries_total", "Frames encoded again, coarser.", layer)?,
            failures: counters("encode_failures_total", "Frames that could not be made.", layer)?,
            encoders: register(registry, IntGaugeVec::new(encoders, layer))?,
        })
    }
}
