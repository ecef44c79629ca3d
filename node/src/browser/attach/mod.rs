//! Gives an agent tabs in the browser of the person at this machine, in place of one of its own.

mod endpoint;
mod socket;

use std::time::Duration;

use deskside_protocol::agents::ScreenKind;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use self::endpoint::Endpoint;
use super::State;
use super::supervisor::{Plan, Supervisor};
use crate::cdp::{Cdp, FileRoot, Hub, Uploads};
use crate::screen::Follower;

const LOOK_EVERY: Duration = Duration::from_secs(2);
const OPEN_WITHIN: Duration = Duration::from_secs(60);
const LEAVE_WITHIN: Duration = Duration::from_secs(5);
const NOT_SHARED: &str =
    "this node does not share its owner's browser. Start it with --own-browser";

struct Connection {
    cdp: Cdp,
    _hub: AbortOnDropHandle<std::io::Result<()>>,
}

impl Supervisor {
    /// Returns when the browser is no longer wanted or allowed, or the plan has changed.
    pub(super) async fn stay_attached(&self, plan: &Plan) {
        let mut attached = None;
        tokio::select! {
            biased;
            () = self.stop.cancelled() => {}
            () = self.demand.unwanted() => {}
            () = self.reconfigured(plan) => {}
            () = self.contained(plan) => {}
            () = self.keep_attaching(&mut attached) => {}
        }
        self.set(State::Starting);
        if let Some(Connection { cdp, .. }) = &attached {
            // The partition takes this to mean the agent's tabs.
            let closed = cdp.call::<IgnoredAny>(None, "Browser.close", json!({}));
            let _ = timeout(LEAVE_WITHIN, closed).await;
            tracing::info!("detached");
        }
    }

    /// Whether this plan is for the owner's browser, which no contained agent may have.
    pub(super) fn attaches(&self, plan: &Plan) -> bool {
        plan.kind == ScreenKind::OwnBrowser
            && crate::container::admit_screen(&self.config, self.agent, plan.kind).is_ok()
    }

    async fn contained(&self, plan: &Plan) {
        let mut changes = self.config.sandbox.containers.subscribe();
        while self.attaches(plan) && changes.changed().await.is_ok() {}
    }

    /// The connection is kept in `attached`, so that its tabs can be closed once this is dropped.
    async fn keep_attaching(&self, attached: &mut Option<Connection>) {
        loop {
            let endpoint = self.look().await;
            self.set(State::Starting);
            let why = match self.attach(&endpoint).await {
                Ok((connection, follower)) => {
                    self.open(&attached.insert(connection).cdp).await;
                    follower.run().await;
                    *attached = None;
                    "the browser has closed or hung, or its owner has sent the agent away".into()
                }
                Err(why) => why,
            };
            tracing::warn!("{why}");
            // Each attempt puts a question on the owner's screen, so none is made unprompted.
            let used_again = self.demand.used_again();
            self.set(State::Failed(format!("{why}. Each new use asks its owner again")));
            used_again.await;
        }
    }

    async fn look(&self) -> Endpoint {
        let mut last_failure = None;
        loop {
            let found = match self.config.browser.own {
                true => endpoint::find(&self.config.browser).await,
                false => Err(NOT_SHARED.into()),
            };
            match found {
                Ok(endpoint) => return endpoint,
                Err(why) if last_failure.as_ref() != Some(&why) => {
                    tracing::warn!("{why}");
                    self.set(State::Failed(why.clone()));
                    last_failure = Some(why);
                }
                Err(_) => {}
            }
            sleep(LOOK_EVERY).await;
        }
    }

    async fn attach(&self, endpoint: &Endpoint) -> Result<(Connection, Follower), String> {
        let (files, limits) = (self.config.file_root(self.agent), &self.config.limits);
        let root = FileRoot::create(&files).map_err(|error| {
            format!("cannot write to {}: {error}. Check its owner and free space", files.display())
        })?;
        tracing::info!("asking the browser's owner to allow the connection");
        let (reader, writer) = tokio::io::split(socket::connect(endpoint).await?);
        let (hub, cdp, notices) =
            Hub::new(root.clone(), limits.cdp_clients_per_agent as _, self.metrics.clone());
        let uploads = Uploads::new(root.clone(), self.config.agent_dir(self.agent).join("uploads"));
        let hub = hub.with_tab_limit(limits.tabs_per_agent).partitioned(uploads);
        let hub = AbortOnDropHandle::new(tokio::spawn(hub.run(reader, writer).in_current_span()));
        let mut follower =
            Follower::new(self.screen.clone(), cdp.clone(), notices, root, self.allowance.clone());
        let open = async {
            let blank = json!({ "url": "about:blank" });
            cdp.call::<IgnoredAny>(None, "Target.createTarget", blank).await?;
            follower.set_up(limits).await
        };
        if timeout(OPEN_WITHIN, open).await != Ok(Ok(())) {
            return Err("the browser did not open a tab for the agent".into());
        }
        tracing::info!("attached");
        Ok((Connection { cdp, _hub: hub }, follower))
    }
}
