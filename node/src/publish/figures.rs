//! Sums up the node's metrics for the server. Nothing can scrape a node, which only dials out.

use std::sync::atomic::Ordering;

use deskside_protocol::figures::{AGENT_LIMITS, LayerDelay, NodeFigures};
use deskside_protocol::{PerQuality, Quality};
use prometheus::Histogram;

use super::Context;
use crate::metrics::Metrics;

/// A node is behind past either of these: frames unsent, and delay on top of one frame's interval.
const MAX_BACKLOG: u32 = 3;
const MAX_LATE_SECONDS: f64 = 0.25;

/// One layer's metrics at one moment.
#[derive(Clone, Copy)]
struct Totals {
    encoding: Times,
    sending: Times,
    skipped: u64,
    failed: u64,
}

#[derive(Clone, Copy)]
struct Times {
    seconds: f64,
    count: u64,
}

impl Times {
    fn of(histogram: &Histogram) -> Self {
        Self { seconds: histogram.get_sample_sum(), count: histogram.get_sample_count() }
    }

    fn mean_since(self, before: Self) -> Option<f64> {
        let count = self.count - before.count;
        (count > 0).then(|| (self.seconds - before.seconds) / count as f64)
    }
}

pub struct Reporter<'a> {
    context: &'a Context,
    node: &'a Metrics,
    before: PerQuality<Totals>,
    hits_before: [u64; AGENT_LIMITS.len()],
    was_idle: bool,
}

impl<'a> Reporter<'a> {
    pub fn new(context: &'a Context, node: &'a Metrics) -> Self {
        let (before, hits_before) = (totals(context), node.limit_hits());
        Self { context, node, before, hits_before, was_idle: true }
    }

    /// What has happened since the last call. `None` once the server knows that the node is idle.
    pub fn report(&mut self) -> Option<NodeFigures> {
        let backlog = self.context.worst_backlog.swap(0, Ordering::Relaxed);
        let behind = backlog > MAX_BACKLOG;
        let (paused, pressure) = (self.node.paused.get() as u32, self.node.pressure.get() as u32);
        let mut figures = NodeFigures { backlog, behind, paused, pressure, ..Default::default() };
        let hits = std::mem::replace(&mut self.hits_before, self.node.limit_hits());
        for ((limit, now), before) in AGENT_LIMITS.into_iter().zip(self.hits_before).zip(hits) {
            if now > before {
                figures.limit_hits.insert(limit.into(), (now - before) as u32);
            }
        }
        let earlier = std::mem::replace(&mut self.before, totals(self.context));
        for layer in Quality::ALL {
            let (now, before) = (self.before[layer], earlier[layer]);
            figures.encoded += (now.encoding.count - before.encoding.count) as u32;
            figures.skipped += (now.skipped - before.skipped) as u32;
            figures.failed += (now.failed - before.failed) as u32;
            let Some(encoding) = now.encoding.mean_since(before.encoding) else { continue };
            let delay = encoding + now.sending.mean_since(before.sending).unwrap_or_default();
            let interval = 1.0 / f64::from(self.context.picture.layers[layer].max_fps);
            figures.behind |= delay > interval + MAX_LATE_SECONDS;
            figures.delays.push(LayerDelay { layer, ms: (delay * 1000.0).round() as u32 });
        }
        let idle = figures == NodeFigures::default();
        let was_idle = std::mem::replace(&mut self.was_idle, idle);
        (!(idle && was_idle)).then_some(figures)
    }
}

fn totals(context: &Context) -> PerQuality<Totals> {
    let metrics = &context.picture.metrics;
    PerQuality::from_fn(|layer| {
        let layer = [layer.as_str()];
        Totals {
            encoding: Times::of(&metrics.delay.with_label_values(&layer)),
            sending: Times::of(&context.send.with_label_values(&layer)),
            skipped: metrics.skipped.with_label_values(&layer).get(),
            failed: metrics.failures.with_label_values(&layer).get(),
        }
    })
}
