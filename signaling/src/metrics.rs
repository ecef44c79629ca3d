//! The server's own metrics, and `/metrics`. Every label comes from a closed set.

use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::http::header;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use deskside_protocol::{CloseReason, ProblemCode, ReleaseReason};
use prometheus::core::Collector;
use prometheus::{Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge};
use prometheus::{Opts, Registry, TextEncoder};

use crate::app::{App, AppState};
use crate::auth::{SignedIn, forbidden};
use crate::figures::Figures;
use crate::http::{ApiError, ApiResult};

/// Why a try for control can be refused.
const CONTROL_REFUSALS: [ProblemCode; 6] = [
    ProblemCode::ControlPolicy,
    ProblemCode::ControlHeld,
    ProblemCode::NotInControl,
    ProblemCode::RateLimited,
    ProblemCode::NodeOffline,
    ProblemCode::Unavailable,
];

#[derive(Clone)]
pub struct Metrics {
    requests: HistogramVec,
    problems: IntCounterVec,
    pub figures: Figures,
    pub nodes_online: IntGauge,
    pub cdp_clients: IntGauge,
    pub sessions: IntGauge,
    pub sessions_opened: IntCounter,
    pub sessions_closed: IntCounterVec,
    pub first_frame: Histogram,
    pub quality_changes: IntCounterVec,
    pub unwritten: IntGauge,
    pub control_grants: IntCounter,
    pub control_refusals: IntCounterVec,
    pub control_releases: IntCounterVec,
    pub recordings_ended: IntCounterVec,
    pub tool_calls: IntCounterVec,
    pub recorded_bytes: IntCounter,
}

impl Metrics {
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        fn add<C: Collector + Clone + 'static>(
            registry: &Registry,
            made: prometheus::Result<C>,
        ) -> prometheus::Result<C> {
            let metric = made?;
            registry.register(Box::new(metric.clone())).map(|()| metric)
        }
        let gauge = |name: &str, help: &str| add(registry, IntGauge::new(name, help));
        // Every value starts at zero, so that the first increase shows in a rate.
        let counters = |name: &str, help: &str, label: &str, values: &[&str]| {
            let counters = add(registry, IntCounterVec::new(Opts::new(name, help), &[label]))?;
            values.iter().for_each(|value| counters.with_label_values(&[value]).reset());
            prometheus::Result::Ok(counters)
        };
        let requests =
            HistogramOpts::new("deskside_http_request_seconds", "Time to answer an HTTP request")
                .buckets(vec![0.001, 0.005, 0.025, 0.1, 0.5, 2.5]);
        let first_frame = HistogramOpts::new(
            "deskside_session_first_frame_seconds",
            "Time from opening a session to word of its first frame",
        )
        .buckets(vec![0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 6.0, 15.0, 40.0]);
        Ok(Self {
            requests: add(registry, HistogramVec::new(requests, &["route"]))?,
            problems: counters(
                "deskside_http_problems_total",
                "HTTP requests answered with a problem",
                "code",
                &ProblemCode::ALL.map(ProblemCode::as_str),
            )?,
            figures: Figures::register(registry)?,
            nodes_online: gauge("deskside_nodes_online", "Nodes whose link is up")?,
            cdp_clients: gauge("deskside_cdp_tunnels", "Open CDP connections of agents")?,
            sessions: gauge("deskside_sessions", "Open sessions")?,
            sessions_opened: add(
                registry,
                IntCounter::new("deskside_sessions_opened_total", "Sessions opened"),
            )?,
            sessions_closed: counters(
                "deskside_sessions_closed_total",
                "Sessions ended",
                "reason",
                &CloseReason::ALL.map(CloseReason::as_str),
            )?,
            first_frame: add(registry, Histogram::with_opts(first_frame))?,
            quality_changes: counters(
                "deskside_automatic_quality_changes_total",
                "Changes to a viewer's tier that its connection caused",
                "change",
                &["lowered", "restored"],
            )?,
            unwritten: gauge(
                "deskside_audit_unwritten_rows",
                "Releases of control and ends of sessions that wait for the database",
            )?,
            control_grants: add(
                registry,
                IntCounter::new("deskside_control_grants_total", "Grants of control"),
            )?,
            control_refusals: counters(
                "deskside_control_refusals_total",
                "Refused tries to take, or ask for, control",
                "reason",
                &CONTROL_REFUSALS.map(ProblemCode::as_str),
            )?,
            control_releases: counters(
                "deskside_control_releases_total",
                "Spans of control ended",
                "reason",
                &ReleaseReason::ALL.map(ReleaseReason::as_str),
            )?,
            recordings_ended: counters(
                "deskside_recordings_ended_total",
                "Recordings ended",
                "reason",
                &[
                    "session-ended",
                    "storage-unavailable",
                    "size-limit",
                    "time-limit",
                    "interrupted",
                ],
            )?,
            tool_calls: add(
                registry,
                IntCounterVec::new(
                    Opts::new("deskside_tool_calls_total", "Agents' tool calls answered"),
                    &["tool", "code"],
                ),
            )?,
            recorded_bytes: add(
                registry,
                IntCounter::new("deskside_recorded_bytes_total", "Bytes of recordings stored"),
            )?,
        })
    }
}

/// Times and logs each request under its route's pattern: the address itself may hold a token.
pub async fn count(app: AppState, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let matched = request.extensions().get::<MatchedPath>().cloned();
    let response = next.run(request).await;
    if response.extensions().get::<crate::replicas::PassedOn>().is_some() {
        return response;
    }
    let route = matched.as_ref().map_or("other", MatchedPath::as_str);
    app.metrics.requests.with_label_values(&[route]).observe(started.elapsed().as_secs_f64());
    let code = response.extensions().get::<ProblemCode>().map(|code| code.as_str());
    if let Some(code) = code {
        app.metrics.problems.with_label_values(&[code]).inc();
    }
    tracing::debug!(route, status = response.status().as_u16(), code, "answered");
    response
}

/// Every metric of this process, as Prometheus text.
#[utoipa::path(get, path = "/metrics", responses((status = 200, body = String)))]
pub async fn scrape(app: AppState, who: SignedIn) -> ApiResult<Response> {
    if app.store.first_owner().await?.is_none_or(|(org, _)| org != who.org) {
        return Err(forbidden(
            "Metrics cover the whole server. Use `metrics_token`, or its first organization's token.",
        ));
    }
    all(&app)
}

pub fn all(app: &App) -> ApiResult<Response> {
    let text = TextEncoder::new().encode_to_string(&app.registry.gather());
    let text = text.map_err(ApiError::internal)?;
    Ok(([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], text).into_response())
}
