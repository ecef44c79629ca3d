//! What viewers experience and how nodes keep up. Each figure goes to Prometheus, for the whole
//! server, and into its organization's last hour.

mod hour;
mod process;
mod reports;
mod routes;
mod series;

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use deskside_protocol::figures::{
    AGENT_LIMITS, BOUNDS_MS, Experience, LastHour, MAX_REPORTED_MS, Minute, NODE_REPORTS_EVERY,
    NodeFigures,
};
use deskside_protocol::{NodeId, OrgId, PerQuality, Quality, ViewerId};
use jiff::Timestamp;
use prometheus::{HistogramVec, Registry};
use tokio::time::Instant;

use self::hour::{Hour, add, count};
pub use self::reports::Reports;
pub use self::routes::{MetricsToken, admit_scraper, routes};
pub use self::series::RecordingFailure;
use self::series::Series;

/// The SFU tells of each viewer several times in this span.
const COUNT_EVERY: Duration = Duration::from_secs(5);
/// A node says nothing while it is idle.
const NODE_REPORT_LASTS: Duration = NODE_REPORTS_EVERY.saturating_mul(2);

#[derive(Clone)]
pub struct Figures {
    series: Series,
    since: u32,
    organizations: Arc<Mutex<HashMap<OrgId, Organization>>>,
}

/// Kept while anything in it is less than an hour old.
#[derive(Default)]
struct Organization {
    hour: Hour,
    /// Those heard of since the last count.
    viewers: HashMap<ViewerId, Quality>,
    nodes: HashMap<NodeId, Reported>,
}

struct Reported {
    at: Instant,
    delay_ms: PerQuality<Option<u32>>,
    backlog: u32,
    behind: bool,
    slowed: bool,
    paused: u32,
}

impl Figures {
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        registry.register(Box::new(process::Process::new()?))?;
        let (series, since) = (Series::register(registry)?, minute_now());
        Ok(Self { series, since, organizations: Arc::default() })
    }

    /// `layer` is what the page is being sent.
    fn page_reported(&self, org: OrgId, node: NodeId, layer: Quality, report: &Experience) {
        let mut organizations = self.lock();
        let Organization { hour, nodes, .. } = organizations.entry(org).or_default();
        // Each part is timed on one clock, so no two clocks need agree.
        let on_node = nodes.get(&node).and_then(|node| node.delay_ms[layer]);
        let glass_to_glass = (on_node.zip(report.round_trip_ms).zip(report.display_ms))
            .map(|((on_node, round_trip), display)| on_node + round_trip / 2 + display);

        let (series, minute) = (&self.series, hour.at(minute_now()));
        let route = [report.route.as_str()];
        let observe = |family: &HistogramVec, times: &[u32]| {
            times.iter().for_each(|&ms| family.with_label_values(&route).observe(seconds(ms)));
        };
        observe(&series.take_over, report.take_over_ms.as_slice());
        observe(&series.round_trip, report.round_trip_ms.as_slice());
        for (family, buckets, times) in [
            (&series.first_frame, &mut minute.first_frame, report.first_frame_ms.as_slice()),
            (&series.glass_to_glass, &mut minute.glass_to_glass, glass_to_glass.as_slice()),
            (&series.input_round_trip, &mut minute.input_round_trip, &report.inputs_ms),
        ] {
            observe(family, times);
            times.iter().for_each(|&ms| count(buckets, ms));
        }
        for (family, total, more) in [
            (&series.stalls, &mut minute.stalls, report.stalls),
            (&series.packets, &mut minute.packets, report.packets),
            (&series.packets_lost, &mut minute.packets_lost, report.packets_lost),
        ] {
            family.with_label_values(&route).inc_by(more.into());
            add(total, more);
        }
        series.watched.with_label_values(&route).inc_by(seconds(report.watched_ms));
        series.stalled.with_label_values(&route).inc_by(seconds(report.stalled_ms));
    }

    pub fn node_reported(&self, org: OrgId, node: NodeId, figures: &NodeFigures) {
        let NodeFigures { backlog, behind, encoded, skipped, failed, paused, .. } = *figures;
        let delay_ms = PerQuality::from_fn(|layer| {
            let ms = figures.delays.iter().find(|it| it.layer == layer)?.ms.min(MAX_REPORTED_MS);
            self.series.picture_delay.with_label_values(&[layer.as_str()]).observe(seconds(ms));
            Some(ms)
        });
        for (outcome, more) in series::OUTCOMES.into_iter().zip([encoded, skipped, failed]) {
            self.series.pictures.with_label_values(&[outcome]).inc_by(more.into());
        }
        for limit in AGENT_LIMITS {
            if let Some(&times) = figures.limit_hits.get(limit) {
                self.series.limit_hits.with_label_values(&[limit]).inc_by(times.into());
                tracing::info!(%node, limit, times, "a node held an agent to a limit");
            }
        }
        let mut organizations = self.lock();
        let Organization { hour, nodes, .. } = organizations.entry(org).or_default();
        let minute = hour.at(minute_now());
        minute.backlog = minute.backlog.max(backlog);
        let slowed = figures.pressure > 0;
        let reported = Reported { at: Instant::now(), delay_ms, backlog, behind, slowed, paused };
        let before = nodes.insert(node, reported);
        drop(organizations);
        let (was_behind, was_slowed) = before.map_or((false, false), |it| (it.behind, it.slowed));
        if behind && !was_behind {
            let delay_ms = delay_ms.0.into_iter().flatten().max();
            tracing::warn!(%node, backlog, delay_ms, "a node's pictures are falling behind");
        }
        if slowed && !was_slowed {
            tracing::warn!(%node, "a node's CPU is full");
        }
    }

    pub fn watching(&self, org: OrgId, viewer: ViewerId, layer: Quality) {
        self.lock().entry(org).or_default().viewers.insert(viewer, layer);
    }

    pub fn taken_over(&self, org: OrgId) {
        self.note(org, |minute| add(&mut minute.take_overs, 1));
    }

    pub fn recording_failed(&self, org: OrgId, why: RecordingFailure) {
        self.series.recording_failures.with_label_values(&[why.as_str()]).inc();
        self.note(org, |minute| add(&mut minute.recording_failures, 1));
    }

    /// A row is committed, `lag` after what it tells of.
    pub fn audited(&self, org: OrgId, lag: Duration) {
        self.series.audit_lag.observe(lag.as_secs_f64());
        let ms = u32::try_from(lag.as_millis()).unwrap_or(u32::MAX);
        self.note(org, |minute| count(&mut minute.audit_lag, ms));
    }

    pub fn last_hour(&self, org: OrgId) -> LastHour {
        let now = minute_now();
        let minutes = self.lock().get(&org).map(|it| it.hour.read(now)).unwrap_or_default();
        LastHour { since: self.since, now, bounds_ms: BOUNDS_MS.into(), minutes }
    }

    /// Counts viewers and nodes, and forgets what is old.
    pub async fn keep(&self) -> Infallible {
        let mut due = crate::http::socket::every(COUNT_EVERY);
        loop {
            due.tick().await;
            self.take_stock(minute_now());
        }
    }

    fn take_stock(&self, now: u32) {
        let (mut backlog, mut behind, mut slowed, mut paused) = (0, 0, 0, 0);
        self.lock().retain(|_, Organization { hour, viewers, nodes }| {
            let mut on = PerQuality::<u32>::default();
            std::mem::take(viewers).into_values().for_each(|layer| on[layer] += 1);
            hour.count_viewers(now, on.0);
            nodes.retain(|_, node| node.at.elapsed() < NODE_REPORT_LASTS);
            for node in nodes.values() {
                backlog = backlog.max(node.backlog);
                behind += i64::from(node.behind);
                slowed += i64::from(node.slowed);
                paused += i64::from(node.paused);
            }
            hour.forget_before(now)
        });
        self.series.backlog.set(backlog.into());
        self.series.nodes_behind.set(behind);
        self.series.nodes_slowed.set(slowed);
        self.series.agents_paused.set(paused);
    }

    fn note(&self, org: OrgId, change: impl FnOnce(&mut Minute)) {
        change(self.lock().entry(org).or_default().hour.at(minute_now()));
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<OrgId, Organization>> {
        self.organizations.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn minute_now() -> u32 {
    u32::try_from(Timestamp::now().as_second() / 60).unwrap_or_default()
}

fn seconds(ms: u32) -> f64 {
    f64::from(ms) / 1000.0
}

#[cfg(test)]
mod tests {
    use deskside_protocol::figures::LayerDelay;
    use serde_json::json;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn glass_to_glass_takes_the_nodes_delay_on_that_layer_for_as_long_as_it_is_fresh() {
        let figures = Figures::register(&Registry::new()).unwrap();
        let (org, node) = (OrgId::generate(), NodeId::generate());
        let delays = vec![LayerDelay { layer: Quality::Smooth, ms: 200 }];
        let struggling =
            NodeFigures { delays, backlog: 6, behind: true, pressure: 2, ..Default::default() };
        figures.node_reported(org, node, &struggling);
        let report = serde_json::from_value(json!({
            "route": "udp", "round_trip_ms": 60, "display_ms": 20, "inputs_ms": [],
            "watched_ms": 0, "stalled_ms": 0, "stalls": 0, "packets": 0, "packets_lost": 0,
        }));
        let report = report.unwrap();
        let seen = || {
            figures.take_stock(minute_now());
            Quality::ALL.iter().for_each(|&on| figures.page_reported(org, node, on, &report));
            let Series { glass_to_glass, backlog, nodes_behind, nodes_slowed, .. } =
                &figures.series;
            let sum = glass_to_glass.with_label_values(&["udp"]).get_sample_sum();
            (sum, backlog.get(), nodes_behind.get(), nodes_slowed.get())
        };
        assert_eq!(seen(), (0.25, 6, 1, 1));
        tokio::time::advance(NODE_REPORT_LASTS).await;
        assert_eq!(seen(), (0.25, 0, 0, 0));

        figures.take_stock(minute_now() + 60);
        assert!(figures.lock().is_empty());
    }
}
