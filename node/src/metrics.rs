//! The node's link, browsers and CDP clients, in numbers.

use deskside_protocol::figures::AGENT_LIMITS;
use prometheus::{IntCounter, IntCounterVec, IntGauge, Opts, Registry};

use crate::picture::metrics::register;

#[derive(Clone)]
pub struct Metrics {
    pub links: IntCounter,
    pub browsers: IntGauge,
    pub restarts: IntCounterVec,
    pub captures: IntGauge,
    pub frames: IntCounter,
    pub clients: IntGauge,
    pub refused: IntCounter,
    pub paused: IntGauge,
    pub inputs: IntCounter,
    pub dropped_inputs: IntCounterVec,
    pub pressure: IntGauge,
    limit_hits: IntCounterVec,
    pub recordings: IntGauge,
    pub recorded_pictures: IntCounterVec,
}

impl Metrics {
    pub fn new(registry: &Registry) -> prometheus::Result<Self> {
        let opts = |name, help| Opts::new(format!("deskside_{name}"), help);
        let counter = |name, help| register(registry, IntCounter::with_opts(opts(name, help)));
        let gauge = |name, help| register(registry, IntGauge::with_opts(opts(name, help)));
        let restarts =
            opts("screen_restarts_total", "Browsers, desktops and captures started again.");
        let dropped = opts("node_inputs_dropped_total", "Inputs that the node did not apply.");
        let pictures = opts("node_recorded_pictures_total", "Pictures taken for recordings.");
        let hits = opts("agent_limit_hits_total", "What a node's limits refused or ended.");
        let limit_hits = register(registry, IntCounterVec::new(hits, &["limit"]))?;
        for limit in AGENT_LIMITS {
            limit_hits.get_metric_with_label_values(&[limit])?;
        }
        Ok(Self {
            limit_hits,
            pressure: gauge(
                "node_cpu_pressure",
                "Steps by which frame rates are lowered, 0 to 3.",
            )?,
            links: counter("node_links_total", "Times that the node has reached the server.")?,
            browsers: gauge("browsers", "Agents' browsers that are running.")?,
            restarts: register(registry, IntCounterVec::new(restarts, &["what"]))?,
            captures: gauge("captures", "Tabs and displays that are being captured.")?,
            frames: counter("screencast_frames_total", "Frames that browsers have sent.")?,
            clients: gauge("browser_cdp_clients", "CDP clients attached to agents' browsers.")?,
            refused: counter("gate_refusals_total", "Agents' commands refused while paused.")?,
            paused: gauge("agents_paused", "Agents whose gate is closed.")?,
            inputs: counter("node_inputs_total", "Inputs that passed the node's fence.")?,
            dropped_inputs: register(registry, IntCounterVec::new(dropped, &["why"]))?,
            recordings: gauge("node_recordings", "Recordings that are being made or uploaded.")?,
            recorded_pictures: register(registry, IntCounterVec::new(pictures, &["outcome"]))?,
        })
    }

    pub fn hit_limit(&self, limit: &str) {
        self.limit_hits.with_label_values(&[limit]).inc();
    }

    pub fn limit_hits(&self) -> [u64; AGENT_LIMITS.len()] {
        AGENT_LIMITS.map(|limit| self.limit_hits.with_label_values(&[limit]).get())
    }
}

/// Adds one to a gauge for as long as it lives.
pub struct Counted(IntGauge);

impl Counted {
    pub fn new(gauge: &IntGauge) -> Self {
        gauge.inc();
        Self(gauge.clone())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.dec();
    }
}
