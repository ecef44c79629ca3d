//! Starts the viewers, shows progress, and gathers the report.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::task::{JoinError, JoinSet};
use tokio::time::{Instant, interval, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::options::{Options, Target};
use crate::report::{Failure, Group, Report, status};
use crate::server::Server;
use crate::steady::{Steady, Window};
use crate::strain::Gauge;
use crate::timecode::Tab;
use crate::viewer::{Control, Plan, SharedTally, Viewer};

const PROGRESS_EVERY: Duration = Duration::from_secs(1);
const CHECK_EVERY: Duration = Duration::from_millis(100);

pub async fn run(
    options: &Options,
    target: Target,
    interrupt: CancellationToken,
) -> Result<Report> {
    let cdp_url = target.cdp_url()?;
    let connecting = interrupt.run_until_cancelled(Server::connect(&target, options.route()));
    let (server, local_ip) = connecting.await.context("interrupted")??;
    let tab = match &cdp_url {
        Some(url) => Some(Tab::open(url, options.scroll).await.context(
            "cannot show the time code through the CDP address (--no-time-code runs without it)",
        )?),
        None => None,
    };
    let plan = Arc::new(Plan {
        server,
        local_ip,
        timeout: Duration::from_secs(options.timeout as u64),
        clock: tab.as_ref().map(|tab| tab.clock.clone()),
        stop: interrupt.child_token(),
    });
    let started = Instant::now();
    let mut crowd = Crowd::default();
    let gauge = Gauge::start();
    let steady = crowd.watch(options, &plan).await;
    let tester = gauge.read();
    let seconds = started.elapsed().as_millis() as f64 / 1e3;
    plan.stop.cancel();
    while let Some(outcome) = crowd.running.join_next().await {
        crowd.ended(outcome);
    }
    if let Some(tab) = tab
        && let Err(error) = tab.close().await
    {
        eprintln!("warning: the time-code tab may still be open: {error:#}");
    }
    let group = |quality| Group::of(crowd.viewers.iter().filter(|v| v.quality == quality));
    let qualities = deskside_protocol::Quality::ALL.map(|quality| (quality, group(quality)));
    let failures = crowd.failures.into_iter();
    Ok(Report {
        via: options.route(),
        steady,
        tester,
        seconds,
        interrupted: interrupt.is_cancelled(),
        clock_error_ms: plan.clock.as_ref().map(|clock| clock.borrow().error_ms()),
        all: Group::of(&crowd.viewers),
        by_quality: qualities.into_iter().filter(|(_, group)| group.viewers > 0).collect(),
        failures: failures.map(|(reason, viewers)| Failure { viewers, reason }).collect(),
    })
}

enum Phase {
    Joining,
    Before,
    Measuring(Window),
    After(Steady),
}

#[derive(Default)]
struct Crowd {
    viewers: Vec<Viewer>,
    running: JoinSet<(usize, Result<()>)>,
    /// The viewers that have neither a picture nor a failure yet.
    joining: Vec<usize>,
    failures: BTreeMap<String, usize>,
}

impl Crowd {
    /// Returns when the time is up, no viewer is left, or the run is interrupted.
    async fn watch(&mut self, options: &Options, plan: &Arc<Plan>) -> Option<Steady> {
        let wanted = options.viewers as usize;
        let mut joins = interval(Duration::from_secs(1) / options.join_rate as u32);
        let mut checks = interval(CHECK_EVERY);
        let mut progress = Progress::new(wanted);
        let [margin, duration] =
            [options.margin, options.duration].map(|seconds| Duration::from_secs(seconds as u64));
        let (mut phase, mut end) = (Phase::Joining, None);
        while self.viewers.len() < wanted || !self.running.is_empty() {
            tokio::select! {
                _ = joins.tick(), if self.viewers.len() < wanted => self.join(options, plan),
                Some(outcome) = self.running.join_next() => self.ended(outcome),
                _ = checks.tick() => {
                    let viewers = &self.viewers;
                    self.joining.retain(|index| viewers[*index].tally.update(|t| t.frames == 0));
                    if viewers.len() == wanted && self.joining.is_empty() {
                        end.get_or_insert(Instant::now() + margin);
                        if matches!(phase, Phase::Joining) {
                            phase = Phase::Before;
                        }
                    }
                    progress.show(self);
                }
                () = sleep_until(end.unwrap_or_else(Instant::now)), if end.is_some() => match phase {
                    Phase::Joining | Phase::Before => {
                        status::clear();
                        eprintln!("Measuring for {} s", duration.as_secs());
                        phase = Phase::Measuring(Window::open(&self.viewers));
                        end = Some(Instant::now() + duration);
                    }
                    Phase::Measuring(window) => {
                        phase = Phase::After(window.close(&self.viewers));
                        end = Some(Instant::now() + margin);
                    }
                    Phase::After(_) => break,
                },
                () = plan.stop.cancelled() => break,
            }
        }
        status::clear();
        match phase {
            Phase::Joining | Phase::Before => None,
            Phase::Measuring(window) => Some(window.close(&self.viewers)),
            Phase::After(steady) => Some(steady),
        }
    }

    fn join(&mut self, options: &Options, plan: &Arc<Plan>) {
        let index = self.viewers.len();
        let viewer = Viewer {
            quality: options.quality[index % options.quality.len()],
            decodes: index < options.decoders(),
            channel: deskside_protocol::Channel::Screen,
            control: (index == 0 && options.control).then(Control::throughout),
            tally: SharedTally::default(),
        };
        // A task of its own, so that a panic in the WebRTC stack is one viewer's failure.
        let task = tokio::spawn(viewer.clone().run(plan.clone()));
        self.running.spawn(async move { (index, task.await.unwrap_or_else(|e| Err(e.into()))) });
        self.viewers.push(viewer);
        self.joining.push(index);
    }

    fn ended(&mut self, outcome: Result<(usize, Result<()>), JoinError>) {
        let Ok((index, outcome)) = outcome else { return };
        self.joining.retain(|joining| *joining != index);
        if let Err(error) = outcome {
            *self.failures.entry(format!("{error:#}")).or_default() += 1;
        }
    }
}

struct Progress {
    wanted: usize,
    started: Instant,
    shown: Instant,
    bytes: u64,
}

impl Progress {
    fn new(wanted: usize) -> Self {
        let now = Instant::now();
        Self { wanted, started: now, shown: now, bytes: 0 }
    }

    fn show(&mut self, crowd: &Crowd) {
        let since = self.shown.elapsed();
        if since < PROGRESS_EVERY {
            return;
        }
        let all = Group::of(&crowd.viewers);
        let mbps = (all.packets.bytes - self.bytes) as f64 * 8.0 / since.as_secs_f64() / 1e6;
        (self.shown, self.bytes) = (Instant::now(), all.packets.bytes);
        let line = format!(
            "{:4} s  {}/{} watching  {} failed  {mbps:.2} Mbit/s  {} freezes{}",
            self.started.elapsed().as_secs(),
            crowd.running.len() - crowd.joining.len(),
            self.wanted,
            crowd.failures.values().sum::<usize>(),
            all.freezes,
            all.glass_to_glass_ms.map_or(String::new(), |ms| format!("  p95 {:.0} ms", ms.p95)),
        );
        status::show(&line);
    }
}
