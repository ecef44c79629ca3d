//! Carries out the server's grants: closes the agent's gate, lets the person's input in, and undoes
//! both. It outlives each link, so that a grant ends even when the server is gone.

mod fence;
mod hold;
mod lease;

use deskside_protocol::control::Grant;
use deskside_protocol::link::FromNode;
use deskside_protocol::{ReleaseReason, WhilePaused};
pub use fence::{Admitted, Fence, Reply};
use futures_util::future::OptionFuture;
pub use lease::Event;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use self::hold::Hold;
use self::lease::{Effect, Lease};
use crate::browser::Browser;
use crate::metrics::Metrics;

/// Orders waiting their turn. Past this the link starts over.
const QUEUE: usize = 256;

pub enum Order {
    Linked(mpsc::Sender<FromNode>),
    Grant(Grant, Browser),
    Other(Event),
}

pub struct Control {
    orders: mpsc::Receiver<Order>,
    lease: Lease,
    hold: Option<Hold>,
    to_server: Option<mpsc::Sender<FromNode>>,
    fence: Fence,
    mode: WhilePaused,
    metrics: Metrics,
}

impl Control {
    pub fn new(fence: Fence, mode: WhilePaused, metrics: Metrics) -> (Self, mpsc::Sender<Order>) {
        let ((sender, orders), lease) = (mpsc::channel(QUEUE), Lease::default());
        (Self { orders, lease, hold: None, to_server: None, fence, mode, metrics }, sender)
    }

    /// Runs until the last sender of orders is dropped, and then ends any grant that holds.
    pub async fn run(mut self) {
        loop {
            let order = tokio::select! {
                biased;
                order = self.orders.recv() => order,
                Some(()) = OptionFuture::from(self.lease.deadline().map(sleep_until)) => {
                    Some(Order::Other(Event::Timeout))
                }
            };
            let (event, mut browser) = match order {
                Some(Order::Linked(to_server)) => {
                    self.to_server = Some(to_server);
                    (Event::Linked, None)
                }
                Some(Order::Grant(grant, browser)) => (Event::Grant(grant), Some(browser)),
                Some(Order::Other(event)) => (event, None),
                None => return self.let_go(ReleaseReason::SessionEnded, None).await,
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
    }

    async fn take_hold(&mut self, grant: Grant, browser: Browser) {
        self.let_go(ReleaseReason::HandedOver, Some(grant)).await;
        let inputs = self.fence.open(grant);
        self.hold = Some(Hold::start(grant, browser, self.mode, inputs, &self.metrics).await);
        tracing::info!(agent = %grant.agent, epoch = grant.epoch.0, "the agent is paused");
    }

    async fn let_go(&mut self, reason: ReleaseReason, next: Option<Grant>) {
        let Some(hold) = self.hold.take() else { return };
        let Grant { agent, epoch } = hold.grant;
        self.fence.shut();
        hold.end(reason, next.is_none_or(|next| next.agent != agent)).await;
        tracing::info!(%agent, epoch = epoch.0, %reason, "control has ended");
    }
}
