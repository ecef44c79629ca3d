//! What can be asked of a desk.

use std::net::IpAddr;
use std::time::Instant;

use axum::extract::ws::WebSocket;
use deskside_protocol::api::{Node, Policies};
use deskside_protocol::control::AgentControl;
use deskside_protocol::link::{FromNode, ToNode};
use deskside_protocol::viewer::FromPage;
use deskside_protocol::{AgentId, Channel, OrgId, Quality, SessionId, TunnelId, ViewerId};
use futures_util::future::BoxFuture;
use jiff::Timestamp;
use tokio::sync::{mpsc, oneshot, watch};
use uuid::Uuid;

use super::task::{State, now};
use super::{Attached, Hello, LinkId, Player, Published, Routed, Tunnel, Watcher};
use crate::auth::Browser;
use crate::http::{ApiError, ApiResult};
use crate::ingest::resource::{Patch, Patched};
use crate::storage::{ScreenChange, TokenHash};

/// Work that runs on the desk's task. It runs to its end even if its caller goes away.
pub(super) type Job = Box<dyn for<'a> FnOnce(&'a mut State) -> BoxFuture<'a, ()> + Send>;

#[derive(Clone)]
pub struct Desk {
    pub(super) occupied: super::presence::Occupied,
    pub(super) jobs: mpsc::Sender<Job>,
    pub(super) heard_at: watch::Receiver<Option<Timestamp>>,
    pub(super) report: watch::Receiver<Option<super::standing::Report>>,
    pub(super) retired: tokio_util::sync::CancellationToken,
}

/// Runs an expression on the desk's task, with `$state` as its state, and gives its value.
macro_rules! on_desk {
    ($desk:expr, |$state:ident| $work:expr) => {
        $desk.call(move |$state| Box::pin(async move { $work })).await
    };
}
pub(super) use on_desk;

impl Desk {
    pub(super) async fn call<T: Send + 'static>(
        &self,
        work: impl for<'a> FnOnce(&'a mut State) -> BoxFuture<'a, T> + Send + 'static,
    ) -> ApiResult<T> {
        let (reply, answer) = oneshot::channel();
        let job: Job = Box::new(|state| {
            Box::pin(async move {
                state.note_occupied(true);
                let _ = reply.send(work(state).await);
                state.note_occupied(false);
            })
        });
        self.jobs.send(job).await.map_err(|_| ApiError::stopping())?;
        answer.await.map_err(|_| ApiError::stopping())
    }

    /// When the node was last heard, while its link is up.
    pub fn heard_at(&self) -> Option<Timestamp> {
        *self.heard_at.borrow()
    }

    pub async fn linked(mut self) {
        if self.heard_at.wait_for(Option::is_some).await.is_err() {
            std::future::pending().await
        }
    }

    /// Replaces the node's link. The messages end when the desk drops this one.
    pub async fn link_up(&self, hello: Hello) -> ApiResult<(LinkId, mpsc::Receiver<ToNode>)> {
        on_desk!(self, |state| state.link_up(hello).await)?
    }

    pub async fn link_down(&self, link: LinkId) {
        let _ = on_desk!(self, |state| state.link_down(link).await);
    }

    pub async fn node_said(&self, link: LinkId, message: FromNode) {
        let _ = on_desk!(self, |state| state.node_said(link, message).await);
    }

    /// Asks the node to dial a tunnel.
    pub async fn open_tunnel(&self, agent: AgentId) -> ApiResult<Tunnel> {
        on_desk!(self, |state| state.open_tunnel(agent))?
    }

    /// Where the node's end of a tunnel goes.
    pub async fn claim_tunnel(&self, tunnel: TunnelId) -> ApiResult<oneshot::Sender<WebSocket>> {
        on_desk!(self, |state| state.claim_tunnel(tunnel))?
    }

    /// Opens the person's session or finds it. Also says whether it is new.
    pub async fn open(&self, watcher: Watcher, channel: Channel) -> ApiResult<(SessionId, bool)> {
        on_desk!(self, |state| state.open_for_page(watcher, channel).await)?
    }

    /// Its viewer starts on `channel`.
    pub async fn ticket(
        &self,
        session: SessionId,
        browser: Browser,
        channel: Channel,
    ) -> ApiResult<String> {
        on_desk!(self, |state| state.ticket(session, browser, channel))?
    }

    pub async fn close(&self, session: SessionId) -> ApiResult<()> {
        on_desk!(self, |state| state.close(session).await)
    }

    pub async fn runs_changed(&self, agent: AgentId) {
        let _ = on_desk!(self, |state| state.runs_changed(agent).await);
    }

    /// Redeems a ticket. The viewer stays until [`Attached`] is dropped.
    pub async fn attach(
        &self,
        session: SessionId,
        ticket: String,
        via: IpAddr,
    ) -> ApiResult<Attached> {
        let desk = self.clone();
        on_desk!(self, |state| state.attach_page(desk, session, &ticket, via).await)?
    }

    /// Gives the route, if the message asked for one.
    pub async fn page_said(
        &self,
        viewer: ViewerId,
        message: FromPage,
    ) -> ApiResult<Option<Routed>> {
        on_desk!(self, |state| state.page_said(viewer, message).await)?
    }

    /// Also gives the tag of the player's ICE session.
    pub async fn attach_player(
        &self,
        watcher: Watcher,
        offer: String,
        quality: Option<Quality>,
        via: IpAddr,
        browser: Browser,
    ) -> ApiResult<(Player, String)> {
        on_desk!(self, |state| {
            let player = state.attach_player(watcher, &offer, quality, via, browser).await;
            player.map(|player| state.remember_player(player, &offer))
        })?
    }

    pub async fn patch_player(
        &self,
        session: SessionId,
        viewer: ViewerId,
        patch: Patch,
        via: IpAddr,
    ) -> ApiResult<Patched> {
        on_desk!(self, |state| state.patch_player(session, viewer, patch, via).await)?
    }

    /// Replaces the external screen's publisher, if the offer is accepted.
    pub async fn publish_external(
        &self,
        token: TokenHash,
        offer: String,
        via: IpAddr,
    ) -> ApiResult<Published> {
        on_desk!(self, |state| state.publish_external(token, &offer, via).await)?
    }

    pub async fn patch_publisher(&self, id: Uuid, patch: Patch, via: IpAddr) -> ApiResult<Patched> {
        on_desk!(self, |state| state.patch_publisher(id, patch, via).await)?
    }

    pub async fn stop_publisher(&self, id: Uuid) -> ApiResult<()> {
        on_desk!(self, |state| state.stop_publisher(id).await)?
    }

    pub async fn replace_publish_token(
        &self,
        change: ScreenChange,
        token: TokenHash,
    ) -> ApiResult<()> {
        on_desk!(self, |state| state.replace_publish_token(&change, &token).await)?
    }

    pub async fn remove_external(&self, change: ScreenChange) -> ApiResult<()> {
        on_desk!(self, |state| state.remove_external(&change).await)?
    }

    /// `false` if the session has no such viewer.
    pub async fn detach(&self, session: SessionId, viewer: ViewerId) -> ApiResult<bool> {
        on_desk!(self, |state| state.detach(session, viewer, now()).await)
    }

    /// A page's socket is gone. It was last heard at `heard`.
    pub(super) async fn left(&self, session: SessionId, viewer: ViewerId, heard: Instant) {
        let _ = on_desk!(self, |state| state.detach(session, viewer, heard).await);
    }

    pub async fn may_watch(&self, watcher: Watcher) -> ApiResult<()> {
        on_desk!(self, |state| state.may_watch(&watcher).await)?
    }

    pub async fn set_policies(&self, org: OrgId, policies: Policies) -> ApiResult<Node> {
        on_desk!(self, |state| state.set_policies(org, policies).await)?
    }

    pub async fn control_of(&self, agent: AgentId) -> ApiResult<watch::Receiver<AgentControl>> {
        on_desk!(self, |state| state.control_of(agent))
    }

    pub async fn dismiss_ask(&self, watcher: Watcher) -> ApiResult<AgentControl> {
        on_desk!(self, |state| state.dismiss_ask(watcher))?
    }

    /// With no reason, withdraws the agent's request for a person.
    pub async fn ask(&self, agent: AgentId, reason: Option<String>) -> ApiResult<AgentControl> {
        on_desk!(self, |state| state.ask(agent, reason))?
    }
}
