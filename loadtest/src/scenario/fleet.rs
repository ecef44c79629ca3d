//! The nodes and agents that a scenario makes, and takes away again.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use deskside_protocol::agents::AgentWithTokens;
use deskside_protocol::api::Node;
use deskside_protocol::fleet::{Enrolled, Enrolment};
use deskside_protocol::{AgentId, NodeId};
use futures_util::{StreamExt, stream};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::file;
use super::real::RealNode;
use crate::options::Target;
use crate::server::{Api, Http, route};
use crate::simulated::{self, Swarm};
use crate::timecode::{PageClock, Tab};

/// Requests in flight while setting up and clearing away.
const AT_ONCE: usize = 16;
pub const ONLINE_WITHIN: Duration = Duration::from_secs(60);
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// An agent that is visited.
#[derive(Clone)]
pub struct Place {
    pub agent: AgentId,
    pub cdp_url: Option<Url>,
    /// Its node's one seat at the controls.
    pub seat: Arc<Semaphore>,
    pub clock: Option<watch::Receiver<PageClock>>,
}

pub struct Fleet {
    pub swarm: Arc<Swarm>,
    pub places: Vec<Place>,
    /// Starts the name of all that this run makes.
    name: String,
    /// Real ones first.
    nodes: Vec<NodeId>,
    agents: Vec<AgentId>,
    real: Vec<RealNode>,
    simulated: JoinSet<()>,
    tabs: Vec<Tab>,
}

impl Fleet {
    pub fn new(swarm: Swarm) -> Self {
        let name = format!("Load test {:04x}", fastrand::u16(..));
        let (places, nodes, agents, real, simulated, tabs) = Default::default();
        Self { swarm: Arc::new(swarm), places, name, nodes, agents, real, simulated, tabs }
    }

    /// Whatever happens, [`Self::clear`] knows all that was made. So `stop` cuts no request short.
    pub async fn build(
        &mut self,
        wanted: &file::Fleet,
        target: &Target,
        program: Option<&Path>,
        stop: &CancellationToken,
    ) -> Result<()> {
        let http = &self.swarm.http.clone();
        let with_browser: Vec<usize> = if wanted.nodes() == 0 {
            let agent = Api::connect(http.clone(), target.agent).await?.agent;
            let (cdp_url, seat) = (target.cdp_url()?, Arc::new(Semaphore::new(1)));
            self.places.push(Place { agent, cdp_url, seat, clock: None });
            vec![0]
        } else {
            self.add_real_nodes(wanted.real_nodes, program, stop).await?;
            self.add_simulated_nodes(wanted.simulated_nodes, stop).await?;
            self.add_agents(wanted.agents(), stop).await?;
            (0..self.places.len()).filter(|n| n % self.nodes.len() < self.real.len()).collect()
        };
        let online = async {
            self.real_online(http).await?;
            let missing = self.offline_after(ONLINE_WITHIN).await;
            let why = self.swarm.last_error.borrow().clone();
            ensure!(missing == 0, "{missing} simulated nodes did not come online: {why}");
            anyhow::Ok(())
        };
        stop.run_until_cancelled(online).await.context("interrupted")??;
        for index in with_browser.into_iter().filter(|_| wanted.time_code) {
            ensure!(!stop.is_cancelled(), "interrupted");
            let Some(url) = &self.places[index].cdp_url else { continue };
            let tab = Tab::open(url, wanted.scroll).await;
            let tab =
                tab.context("cannot show the time code (time_code = false runs without it)")?;
            self.places[index].clock = Some(tab.clock.clone());
            self.tabs.push(tab);
        }
        Ok(())
    }

    async fn add_real_nodes(
        &mut self,
        count: u32,
        program: Option<&Path>,
        stop: &CancellationToken,
    ) -> Result<()> {
        for number in 1..=count {
            ensure!(!stop.is_cancelled(), "interrupted");
            let (mut node, http) = (RealNode::new(program)?, &self.swarm.http);
            let code = code(http, &format!("{} real {number}", self.name)).await?;
            self.nodes.push(node.enrol(&http.origin(), &code).await?);
            node.start()?;
            self.real.push(node);
        }
        Ok(())
    }

    async fn add_simulated_nodes(&mut self, count: u32, stop: &CancellationToken) -> Result<()> {
        let (http, prefix) = (&self.swarm.http, &self.name);
        let enrol = |number| async move {
            let name = format!("{prefix} simulated {number}");
            let body = json!({"code": code(http, &name).await?, "name": name});
            post::<Enrolled>(http, "node/enrol", body).await
        };
        let (made, outcome) = make_all(count, enrol, stop).await;
        for node in made {
            self.nodes.push(node.node_id);
            self.simulated.spawn(simulated::run(self.swarm.clone(), node.token));
        }
        outcome.context("cannot add a node")
    }

    async fn add_agents(&mut self, count: u32, stop: &CancellationToken) -> Result<()> {
        let (http, prefix, nodes) = (&self.swarm.http, &self.name, &self.nodes);
        let add = |number: usize| {
            let node = nodes[(number - 1) % nodes.len()];
            let body = json!({"name": format!("{prefix} agent {number}"), "node_id": node});
            post::<AgentWithTokens>(http, "agents", body)
        };
        let (made, outcome) = make_all(count, add, stop).await;
        self.agents.extend(made.iter().map(|made| made.agent.id));
        let seats: Vec<_> = nodes.iter().map(|_| Arc::new(Semaphore::new(1))).collect();
        for (made, seat) in made.into_iter().zip(seats.into_iter().cycle()) {
            // The server names its public address, which need not be the one that we were given.
            let given = Url::parse(&made.cdp_url).context("unreadable CDP address")?;
            let mut cdp_url = http.url(given.path());
            cdp_url.set_query(given.query());
            self.places.push(Place {
                agent: made.agent.id,
                cdp_url: Some(cdp_url),
                seat,
                clock: None,
            });
        }
        outcome.context("cannot add an agent")
    }

    async fn real_online(&mut self, http: &Http) -> Result<()> {
        let deadline = Instant::now() + ONLINE_WITHIN;
        for (node, id) in self.real.iter_mut().zip(&self.nodes) {
            let url = route(http, &format!("nodes/{id}"));
            while !http.send(http.client.get(url.clone())).await?.json::<Node>().await?.online {
                if node.has_ended() || Instant::now() > deadline {
                    bail!("a real node did not come online. It said:\n{}", node.last_words());
                }
                sleep(LOOK_EVERY).await;
            }
        }
        Ok(())
    }

    /// Waits for the simulated nodes to be online, and gives the number that still are not.
    pub async fn offline_after(&self, patience: Duration) -> usize {
        let (mut online, all) = (self.swarm.online.subscribe(), self.simulated.len());
        let _ = tokio::time::timeout(patience, online.wait_for(|online| *online == all)).await;
        all - *self.swarm.online.borrow()
    }

    pub fn ended_real_nodes(&mut self) -> usize {
        self.real.iter_mut().map(|node| usize::from(node.has_ended())).sum()
    }

    /// Says what it could not take away.
    pub async fn clear(mut self) -> Vec<String> {
        let mut left = Vec::new();
        for tab in self.tabs {
            // A tab on one of our own nodes goes with its node.
            if let Err(error) = tab.close().await
                && self.nodes.is_empty()
            {
                left.push(format!("the time-code tab ({error:#})"));
            }
        }
        self.simulated.shutdown().await;
        futures_util::future::join_all(self.real.into_iter().map(RealNode::stop)).await;
        let agents: Vec<_> = self.agents.iter().map(ToString::to_string).collect();
        let nodes: Vec<_> = self.nodes.iter().map(ToString::to_string).collect();
        let http = &self.swarm.http;
        for (kind, ids) in [("agents", agents), ("nodes", nodes)] {
            let delete =
                |id| http.send_patiently(http.client.delete(route(http, &format!("{kind}/{id}"))));
            let outcomes = stream::iter(ids).map(delete).buffer_unordered(AT_ONCE);
            let errors: Vec<_> = outcomes.filter_map(|it| async { it.err() }).collect().await;
            if let Some(error) = errors.first() {
                left.push(format!("{} {kind} named \"{} …\" ({error:#})", errors.len(), self.name));
            }
        }
        left
    }
}

async fn post<T: DeserializeOwned>(http: &Http, path: &str, body: Value) -> Result<T> {
    let response = http.send_patiently(http.client.post(route(http, path)).json(&body)).await?;
    response.json().await.ok().context("the server does not answer like a Deskside server")
}

async fn code(http: &Http, name: &str) -> Result<String> {
    let enrolment: Enrolment = post(http, "node-enrolments", json!({"name": name})).await?;
    enrolment.code.context("the server gave no code")
}

/// Numbers them from 1. After an error or `stop` it starts no more, and still gives what was made.
async fn make_all<T, F: Future<Output = Result<T>>>(
    count: u32,
    make: impl Fn(usize) -> F,
    stop: &CancellationToken,
) -> (Vec<T>, Result<()>) {
    let (halt, mut made, mut outcome) = (stop.child_token(), Vec::new(), Ok(()));
    let numbers = (1..=count as usize).take_while(|_| !halt.is_cancelled());
    let mut results = stream::iter(numbers).map(make).buffered(AT_ONCE);
    while let Some(result) = results.next().await {
        match result {
            Ok(one) => made.push(one),
            Err(error) => {
                halt.cancel();
                outcome = outcome.and(Err(error));
            }
        }
    }
    (made, outcome)
}
