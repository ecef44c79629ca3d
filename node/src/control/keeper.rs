//! Keeps one computer's lease, and carries out its effects.

use std::sync::Arc;

use deskside_protocol::ReleaseReason;
use deskside_protocol::control::Grant;
use deskside_protocol::link::FromNode;
use futures_util::future::OptionFuture;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use super::hold::Hold;
use super::lease::{Effect, Event, Lease};
use super::recorder::Outlet;
use super::{Fence, Order};
use crate::Config;
use crate::browser::Browser;
use crate::metrics::Metrics;

pub struct Keeper {
    lease: Lease,
    hold: Option<Hold>,
    to_server: Option<mpsc::Sender<FromNode>>,
    outlet: Outlet,
    fence: Fence,
    config: Arc<Config>,
    metrics: Metrics,
}

impl Keeper {
    pub fn new(outlet: Outlet, fence: Fence, config: Arc<Config>, metrics: Metrics) -> Self {
        let to_server = outlet.link.borrow().clone();
        Self { lease: Lease::default(), hold: None, to_server, outlet, fence, config, metrics }
    }

    /// Runs until the last sender of orders is dropped, and then ends any grant that holds.
    pub async fn run(mut self, mut orders: mpsc::Receiver<Order>) {
        loop {
            let (event, mut browser) = tokio::select! {
                biased;
                order = orders.recv() => match order {
                    Some(order) => self.read(order).await,
                    None => break,
                },
                Some(()) = OptionFuture::from(self.lease.deadline().map(sleep_until)) => {
                    (Event::Timeout, None)
                }
            };
            for effect in self.lease.handle(event, Instant::now()) {
                match (effect, &self.to_server) {
                    (Effect::Hold(grant), _) => {
                        if let Some(browser) = browser.take() {
                            self.take_hold(grant, browser).await;
                        }
                    }
                    (Effect::LetGo(reason), _) => self.let_go(reason, None).await,
                    // What finds no link is said again on the next.
                    (Effect::Tell(news), Some(to_server)) => drop(to_server.send(news).await),
                    (Effect::Tell(_), None) => {}
                }
            }
        }
        self.let_go(ReleaseReason::SessionEnded, None).await;
    }

    async fn read(&mut self, order: Order) -> (Event, Option<Browser>) {
        match (&order, &self.hold) {
            (Order::Demonstrate(grant, id), Some(hold)) if hold.grant == *grant => {
                hold.recorder.demonstrate(*id).await;
            }
            (Order::Teach(grant, id, order), Some(hold)) if hold.grant == *grant => {
                hold.recorder.teach(*id, *order).await;
            }
            _ => {}
        }
        match order {
            Order::Linked(to_server) => {
                self.to_server = Some(to_server);
                (Event::Linked, None)
            }
            Order::Heard | Order::Demonstrate(..) | Order::Teach(..) => (Event::Heard, None),
            Order::Grant(grant, _, browser) => (Event::Grant(grant), Some(*browser)),
            Order::Release(_, epoch, reason) => (Event::Release(epoch, reason), None),
            Order::ReleaseNoted(epoch) => (Event::ReleaseNoted(epoch), None),
        }
    }

    async fn take_hold(&mut self, grant: Grant, browser: Browser) {
        self.let_go(ReleaseReason::HandedOver, Some(grant)).await;
        let inputs = self.fence.open(grant);
        let hold = Hold::start(grant, browser, &self.config, inputs, &self.outlet, &self.metrics);
        self.hold = Some(hold.await);
        tracing::info!(agent = %grant.agent, epoch = grant.epoch.0, "the agent is paused");
    }

    async fn let_go(&mut self, reason: ReleaseReason, next: Option<Grant>) {
        let Some(hold) = self.hold.take() else { return };
        let Grant { agent, epoch } = hold.grant;
        self.fence.shut(agent);
        hold.end(reason, next.is_none_or(|next| next.agent != agent)).await;
        tracing::info!(%agent, epoch = epoch.0, %reason, "control has ended");
    }
}
