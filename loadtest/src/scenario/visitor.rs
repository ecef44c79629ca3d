//! One of a stage's viewers, take-overs, terminals or agent clients: a visit, and then another.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use deskside_protocol::Channel;
use serde_json::json;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::file::{Scenario, Shape};
use super::fleet::Place;
use super::schedule::Who;
use crate::options::Route;
use crate::server::{Api, Http, Server};
use crate::stats::Tally;
use crate::timecode::Cdp;
use crate::viewer::{Control, Plan, SharedTally, Viewer};

const AFTER_FAILURE: Duration = Duration::from_secs(1);
const CALL_EVERY: Duration = Duration::from_millis(200);
const LOOK_EVERY: Duration = Duration::from_millis(50);
/// Reasons beyond these are counted together.
const MAX_REASONS: usize = 50;

/// What the visitors of a run share.
pub struct World {
    pub scenario: Scenario,
    pub http: Http,
    pub local_ip: IpAddr,
    pub places: Vec<Place>,
    pub stage: AtomicUsize,
    pub interrupt: CancellationToken,
    pub record: Mutex<Record>,
}

/// The visits that have ended.
#[derive(Default)]
pub struct Record {
    /// By the stage in which they began.
    pub stages: BTreeMap<usize, Visited>,
    pub failures: BTreeMap<String, u64>,
}

#[derive(Default)]
pub struct Visited {
    pub visits: u64,
    pub failures: u64,
    pub tally: Tally,
}

impl World {
    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note(&self, who: Who, stage: usize, tally: &SharedTally, outcome: &Result<()>) {
        let mut record = self.record();
        let visited = record.stages.entry(stage).or_default();
        tally.update(|tally| visited.tally.merge(tally));
        visited.visits += 1;
        if let Err(error) = outcome {
            visited.failures += 1;
            let mut reason = format!("{}: {error:#}", who.key());
            if record.failures.len() >= MAX_REASONS && !record.failures.contains_key(&reason) {
                reason = "other reasons".into();
            }
            *record.failures.entry(reason).or_default() += 1;
        }
    }

    /// Ends after about `stay_seconds` of a soak.
    async fn stay(&self) {
        let usual = Duration::from_secs(self.scenario.visits.stay_seconds.into());
        loop {
            sleep(usual.mul_f64(0.5 + fastrand::f64())).await;
            if self.scenario.stages[self.stage.load(Ordering::Relaxed)].shape == Shape::Soak {
                return;
            }
        }
    }
}

/// `number` counts the visitors of one kind, and deals out agents, qualities and decoders.
pub async fn run(world: Arc<World>, who: Who, number: usize, dismissed: CancellationToken) {
    while !dismissed.is_cancelled() {
        let (stage, tally) = (world.stage.load(Ordering::Relaxed), SharedTally::default());
        let stop = world.interrupt.child_token();
        // A task of its own, so that a panic in the WebRTC stack is one visit's failure.
        let mut visit =
            tokio::spawn(visit(world.clone(), who, number, tally.clone(), stop.clone()));
        let leaving = async {
            dismissed.run_until_cancelled(world.stay()).await;
            // A visit that is still waiting must succeed or fail, or the slowest would go uncounted.
            while !tally.update(|tally| has_arrived(who, tally)) {
                sleep(LOOK_EVERY).await;
            }
            stop.cancel();
            std::future::pending().await
        };
        let outcome = tokio::select! {
            outcome = &mut visit => outcome.unwrap_or_else(|error| Err(error.into())),
            never = leaving => never,
        };
        world.note(who, stage, &tally, &outcome);
        if outcome.is_err() {
            dismissed.run_until_cancelled(sleep(AFTER_FAILURE)).await;
        }
    }
}

fn has_arrived(who: Who, tally: &Tally) -> bool {
    match who {
        Who::Viewer | Who::TakeOver => !tally.first_frame.is_empty(),
        Who::Terminal => !tally.terminal_open.is_empty(),
        Who::AgentClient => !tally.agent_call.is_empty(),
    }
}

async fn visit(
    world: Arc<World>,
    who: Who,
    number: usize,
    tally: SharedTally,
    stop: CancellationToken,
) -> Result<()> {
    let (visits, place) = (&world.scenario.visits, &world.places[number % world.places.len()]);
    if who == Who::AgentClient {
        return work(place, &tally, &stop).await;
    }
    let turn = Some(Duration::from_secs(visits.turn_seconds.into()));
    let watches = who == Who::Viewer;
    let viewer = Viewer {
        quality: visits.quality[number % visits.quality.len()],
        decodes: watches && number < visits.decoders as usize,
        channel: if who == Who::Terminal { Channel::Terminal } else { Channel::Screen },
        control: (!watches).then(|| Control { seat: place.seat.clone(), turn }),
        tally,
    };
    let api = Box::new(Api { http: world.http.clone(), agent: place.agent });
    let plan = Plan {
        server: Server::Deskside(api, if watches { visits.via } else { Route::Page }),
        local_ip: world.local_ip,
        timeout: Duration::from_secs(visits.timeout_seconds.into()),
        clock: place.clock.clone(),
        stop,
    };
    viewer.run(Arc::new(plan)).await
}

/// Makes a call that changes nothing, so that the view stays on its tab.
async fn work(place: &Place, tally: &SharedTally, stop: &CancellationToken) -> Result<()> {
    let url = place.cdp_url.as_ref().context("no CDP address was given")?;
    let Some(cdp) = stop.run_until_cancelled(Cdp::connect(url)).await else { return Ok(()) };
    let mut cdp = cdp?;
    let calling = async {
        loop {
            let asked = Instant::now();
            match cdp.call("Target.getTargets", json!({})).await {
                // During a take-over, that refusal is the right answer.
                Err(error) if !error.to_string().contains("Paused") => return error,
                _ => tally.update(|tally| tally.agent_call.record(asked.elapsed())),
            }
            sleep(CALL_EVERY).await;
        }
    };
    let failure = stop.run_until_cancelled(calling).await;
    cdp.hang_up().await;
    failure.map_or(Ok(()), Err)
}
