//! The figures as Prometheus has them. Every label comes from a closed set, and starts at zero.

use deskside_protocol::Quality;
use deskside_protocol::figures::{AGENT_LIMITS, BOUNDS_MS, ViewerRoute};
use prometheus::core::{Collector, MetricVec, MetricVecBuilder};
use prometheus::{CounterVec, Histogram, HistogramOpts, HistogramVec, IntCounterVec, IntGauge};
use prometheus::{Opts, Registry, Result};

/// What becomes of a captured picture.
pub const OUTCOMES: [&str; 3] = ["encoded", "skipped", "failed"];

#[derive(Clone, Copy)]
pub enum RecordingFailure {
    NotStarted,
    StorageUnavailable,
    Interrupted,
}

impl RecordingFailure {
    const NAMES: [&str; 3] = ["not-started", "storage-unavailable", "interrupted"];

    pub(super) fn as_str(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

#[derive(Clone)]
pub struct Series {
    pub first_frame: HistogramVec,
    pub glass_to_glass: HistogramVec,
    pub round_trip: HistogramVec,
    pub input_round_trip: HistogramVec,
    pub take_over: HistogramVec,
    pub watched: CounterVec,
    pub stalled: CounterVec,
    pub stalls: IntCounterVec,
    pub packets: IntCounterVec,
    pub packets_lost: IntCounterVec,
    pub reports: IntCounterVec,
    pub picture_delay: HistogramVec,
    pub pictures: IntCounterVec,
    pub backlog: IntGauge,
    pub nodes_behind: IntGauge,
    pub nodes_slowed: IntGauge,
    pub limit_hits: IntCounterVec,
    pub agents_paused: IntGauge,
    pub audit_lag: Histogram,
    pub recording_failures: IntCounterVec,
}

impl Series {
    pub fn register(registry: &Registry) -> Result<Self> {
        let opts = |name: &str, help: &str| Opts::new(format!("deskside_{name}"), help);
        let times = |name, help| {
            HistogramOpts::from(opts(name, help)).buckets(BOUNDS_MS.map(super::seconds).into())
        };
        let routes = ViewerRoute::ALL.map(ViewerRoute::as_str);
        let timer = |name, help, label, values: &[&str]| {
            family(registry, HistogramVec::new(times(name, help), &[label])?, values)
        };
        let counters = |name, help, label, values: &[&str]| {
            family(registry, IntCounterVec::new(opts(name, help), &[label])?, values)
        };
        let page_timer = |name, help| timer(name, help, "route", &routes);
        let page_counter = |name, help| counters(name, help, "route", &routes);
        let page_seconds =
            |name, help| family(registry, CounterVec::new(opts(name, help), &["route"])?, &routes);
        let gauge = |name, help| single(registry, IntGauge::with_opts(opts(name, help))?);
        let audit_lag = times("audit_lag_seconds", "From an event to its audit row's commit.");
        Ok(Self {
            first_frame: page_timer(
                "viewer_first_frame_seconds",
                "From a page asking to watch to its first decoded picture.",
            )?,
            glass_to_glass: page_timer(
                "viewer_glass_to_glass_seconds",
                "From capture to display: the node's delay, half a round trip, and the page's.",
            )?,
            round_trip: page_timer("viewer_round_trip_seconds", "A page's ping to its node.")?,
            input_round_trip: page_timer(
                "viewer_input_round_trip_seconds",
                "From a page sending a click or key to word that it was handled.",
            )?,
            take_over: page_timer(
                "viewer_take_over_seconds",
                "From pressing Take over to having control.",
            )?,
            watched: page_seconds("viewer_watched_seconds_total", "Time with a picture in sight.")?,
            stalled: page_seconds("viewer_stalled_seconds_total", "Of that, time spent stalled.")?,
            stalls: page_counter("viewer_stalls_total", "Times that a page's picture stalled.")?,
            packets: page_counter("viewer_packets_total", "Video packets that pages received.")?,
            packets_lost: page_counter(
                "viewer_lost_packets_total",
                "Video packets that pages lack, even after resends.",
            )?,
            reports: counters(
                "viewer_reports_total",
                "Reports that pages sent.",
                "outcome",
                &["taken", "invalid", "too-often"],
            )?,
            picture_delay: timer(
                "fleet_picture_delay_seconds",
                "Each node's mean over 5 s, from capture to the last packet sent.",
                "layer",
                &Quality::ALL.map(Quality::as_str),
            )?,
            pictures: counters(
                "fleet_pictures_total",
                "Changed pictures that reached nodes' encoders.",
                "outcome",
                &OUTCOMES,
            )?,
            backlog: gauge(
                "fleet_encoder_backlog_frames",
                "The most frames that any node's layer has encoded and not sent.",
            )?,
            nodes_behind: gauge("fleet_nodes_behind", "Nodes whose pictures are late.")?,
            nodes_slowed: gauge("fleet_nodes_slowed", "Nodes whose full CPU lowers frame rates.")?,
            limit_hits: counters(
                "fleet_limit_hits_total",
                "What nodes' limits refused or ended.",
                "limit",
                &AGENT_LIMITS,
            )?,
            agents_paused: gauge("fleet_agents_paused", "Agents that nodes hold for a person.")?,
            audit_lag: single(registry, Histogram::with_opts(audit_lag)?)?,
            recording_failures: counters(
                "recording_failures_total",
                "Recordings that did not start, or were cut off by a fault.",
                "reason",
                &RecordingFailure::NAMES,
            )?,
        })
    }
}

fn single<C: Collector + Clone + 'static>(registry: &Registry, metric: C) -> Result<C> {
    registry.register(Box::new(metric.clone())).map(|()| metric)
}

fn family<T: MetricVecBuilder + 'static>(
    registry: &Registry,
    family: MetricVec<T>,
    values: &[&str],
) -> Result<MetricVec<T>> {
    for value in values {
        family.get_metric_with_label_values(&[value])?;
    }
    single(registry, family)
}
