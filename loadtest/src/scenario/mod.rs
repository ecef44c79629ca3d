//! Runs a scenario [`file`]: builds its [`fleet`], keeps as many [`visitor`]s as its [`schedule`]
//! says, clears the fleet away, and judges the [`report`].

mod file;
mod fleet;
mod real;
mod report;
mod schedule;
mod visitor;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

pub use self::file::Scenario;
use self::fleet::{Fleet, ONLINE_WITHIN};
use self::report::Report;
use self::schedule::{Level, Schedule, Who};
use self::visitor::World;
use crate::options::{Run, Target};
use crate::report::status;
use crate::server::Http;
use crate::simulated::{Swarm, test_picture};
use crate::strain::Gauge;

const STEP: Duration = Duration::from_millis(25);
const PROGRESS_EVERY: Duration = Duration::from_secs(1);

/// `None` if it was interrupted before its first stage.
pub async fn run(
    scenario: Scenario,
    options: &Run,
    target: Target,
    interrupt: &CancellationToken,
) -> Result<Option<Report>> {
    let has_clients = scenario.stages.iter().any(|it| it.count(Who::AgentClient) > Some(0));
    ensure!(
        !has_clients || scenario.fleet.nodes() > 0 || target.cdp_url()?.is_some(),
        "agent_clients need the agent's CDP address: pass --cdp-url, or use --up"
    );
    let http = Http::new(target.url.clone(), target.token.clone())?;
    let (local_ip, picture) = (http.local_ip().await?, test_picture(scenario.fleet.kbps)?);
    let (online, reconnect, drops, last_error, tally) = Default::default();
    let swarm = Swarm { http, local_ip, picture, online, reconnect, drops, last_error, tally };
    let mut fleet = Fleet::new(swarm);
    eprintln!("Setting up");
    let built = fleet.build(&scenario.fleet, &target, options.deskside.as_deref(), interrupt).await;
    let outcome = match built {
        _ if interrupt.is_cancelled() => Ok(None),
        Ok(()) => Ok(Some(play(scenario, &mut fleet, interrupt).await)),
        Err(error) => Err(error),
    };
    eprintln!("Cleaning up");
    let left_behind = fleet.clear().await;
    if let Ok(Some(report)) = outcome {
        return Ok(Some(Report { left_behind, ..report }));
    }
    left_behind.iter().for_each(|what| eprintln!("error: left behind: {what}"));
    outcome
}

async fn play(scenario: Scenario, fleet: &mut Fleet, interrupt: &CancellationToken) -> Report {
    let swarm = fleet.swarm.clone();
    let world = Arc::new(World {
        scenario,
        http: swarm.http.clone(),
        local_ip: swarm.local_ip,
        places: fleet.places.clone(),
        stage: 0.into(),
        interrupt: interrupt.clone(),
        record: Default::default(),
    });
    let mut crowd =
        Crowd { world: world.clone(), present: Default::default(), all: JoinSet::new() };
    let (gauge, started) = (Gauge::start(), Instant::now());
    interrupt.run_until_cancelled(crowd.follow_stages(&swarm)).await;
    let seconds = started.elapsed().as_millis() as f64 / 1e3;
    crowd.set(Level::default());
    crowd.all.join_all().await;
    let offline = interrupt.run_until_cancelled(fleet.offline_after(ONLINE_WITHIN)).await;
    status::clear();

    let mut record = std::mem::take(&mut *world.record());
    let not_back = format!("nodes: not back online: {}", *swarm.last_error.borrow());
    let ended = ("nodes: a real node's process ended".to_owned(), fleet.ended_real_nodes());
    let lost =
        [(not_back, offline.unwrap_or(0)), ended].into_iter().filter(|(_, count)| *count > 0);
    record.failures.extend(lost.map(|(reason, count)| (reason, count as u64)));
    let (tally, drops) = (swarm.tally.update(std::mem::take), swarm.drops.load(Ordering::Relaxed));
    let report = Report::new(&world.scenario, record, tally, drops);
    Report { seconds, interrupted: interrupt.is_cancelled(), tester: gauge.read(), ..report }
}

struct Crowd {
    world: Arc<World>,
    /// What dismisses each visitor, by kind.
    present: [Vec<CancellationToken>; Who::ALL.len()],
    all: JoinSet<()>,
}

impl Crowd {
    async fn follow_stages(&mut self, swarm: &Swarm) {
        let world = self.world.clone();
        let (stages, simulated) = (&world.scenario.stages, world.scenario.fleet.simulated_nodes);
        let (schedule, started) = (Schedule::new(stages), Instant::now());
        let mut next_line = started;
        for (index, stage) in stages.iter().enumerate() {
            world.stage.store(index, Ordering::Relaxed);
            if stage.reconnect {
                swarm.reconnect.send_replace(());
            }
            let (began, length) = (Instant::now(), Duration::from_secs(stage.seconds.into()));
            let mut share = 0.0;
            while share < 1.0 {
                share = began.elapsed().div_duration_f64(length);
                let level = schedule.level(index, share);
                self.set(level);
                if Instant::now() >= next_line {
                    next_line = Instant::now() + PROGRESS_EVERY;
                    let nodes = format!("  {}/{simulated} nodes online", *swarm.online.borrow());
                    status::show(&format!(
                        "{:4} s  stage {} ({})  {level}{}  {} failed",
                        started.elapsed().as_secs(),
                        index + 1,
                        stage.shape.name(),
                        if simulated > 0 { nodes.as_str() } else { "" },
                        world.record().failures.values().sum::<u64>(),
                    ));
                }
                sleep(STEP).await;
            }
        }
    }

    /// The last to come are the first to go.
    fn set(&mut self, level: Level) {
        while self.all.try_join_next().is_some() {}
        for ((who, present), wanted) in Who::ALL.into_iter().zip(&mut self.present).zip(level.0) {
            let wanted = wanted as usize;
            present.drain(wanted.min(present.len())..).for_each(|dismiss| dismiss.cancel());
            for number in present.len()..wanted {
                let dismiss = self.world.interrupt.child_token();
                self.all.spawn(visitor::run(self.world.clone(), who, number, dismiss.clone()));
                present.push(dismiss);
            }
        }
    }
}
