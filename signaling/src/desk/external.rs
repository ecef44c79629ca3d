//! The desk of an external screen. Its publisher stands where a node's link would: sessions open
//! while there is one. The control arbiter never hears of a link, so it grants nothing.

use std::net::IpAddr;

use deskside_arbiter::session::Event;
use deskside_media::Event as Media;
use deskside_protocol::{AgentId, BootId, CloseReason, Quality, StreamId};
use jiff::Timestamp;
use uuid::Uuid;

use super::Peer;
use super::task::State;
use crate::auth;
use crate::http::{ApiError, ApiResult};
use crate::ingest::resource::{IceSession, Patch, Patched};
use crate::storage::{ScreenChange, TokenHash};

const PLATFORM: &str = "whip";

pub(super) struct External {
    pub agent: AgentId,
    /// It outlives publishers and sessions, so that viewers stay when an encoder reconnects.
    pub stream: StreamId,
    /// Those of the latest publisher.
    pub qualities: &'static [Quality],
    boot: BootId,
    publisher: Option<(Uuid, IceSession)>,
}

impl External {
    pub fn new(agent: AgentId) -> Self {
        let (stream, boot) = (StreamId::generate(), BootId::generate());
        Self { agent, stream, qualities: &[Quality::Sharp], boot, publisher: None }
    }
}

/// One tier for each simulcast layer that the answer accepts.
fn qualities_in(answer: &str) -> &'static [Quality] {
    match answer.lines().filter(|line| line.starts_with("a=rid:")).count() {
        0 | 1 => &[Quality::Sharp],
        2 => &[Quality::Sharp, Quality::Steady],
        _ => &[Quality::Sharp, Quality::Smooth, Quality::Steady],
    }
}

pub struct Published {
    pub publisher: Uuid,
    pub tag: String,
    pub answer: String,
}

impl State {
    pub async fn publish_external(
        &mut self,
        token: TokenHash,
        offer: &str,
        via: IpAddr,
    ) -> ApiResult<Published> {
        // Checked again here, where no revocation can come between the check and the answer.
        let found = self.services.store.token(&token, Timestamp::now()).await?;
        let (org, ..) = found.ok_or_else(auth::no_publish_token)?;
        self.read_node(org).await?;
        let stream = self.external_mut()?.stream;
        self.route(Peer::Stream(stream));
        let answer = self.services.sfu.publish_external(stream, offer, via).await?;
        let (publisher, ice) = (Uuid::now_v7(), IceSession::new(offer, &answer));
        let tag = ice.tag.clone();
        self.external_mut()?.publisher = Some((publisher, ice));
        self.external_mut()?.qualities = qualities_in(&answer);
        self.show(|_| true);
        tracing::info!(%publisher, "an encoder is publishing");
        self.publisher_heard().await;
        Ok(Published { publisher, tag, answer })
    }

    pub async fn patch_publisher(
        &mut self,
        publisher: Uuid,
        patch: Patch,
        via: IpAddr,
    ) -> ApiResult<Patched> {
        let (sfu, stream) = (self.services.sfu.clone(), self.external_mut()?.stream);
        super::ice::apply(&sfu, Peer::Stream(stream), self.ice_of(publisher)?, patch, via).await
    }

    pub async fn stop_publisher(&mut self, publisher: Uuid) -> ApiResult<()> {
        self.ice_of(publisher)?;
        self.drop_publisher().await;
        Ok(())
    }

    pub async fn replace_publish_token(
        &mut self,
        change: &ScreenChange,
        token: &TokenHash,
    ) -> ApiResult<()> {
        if !self.services.store.replace_publish_token(change, self.node, token).await? {
            return Err(ApiError::not_found("external screen"));
        }
        tracing::info!("publish token replaced");
        self.drop_publisher().await;
        Ok(())
    }

    pub async fn remove_external(&mut self, change: &ScreenChange) -> ApiResult<()> {
        if !self.services.store.remove_external_screen(change, self.node).await? {
            return Err(ApiError::not_found("external screen"));
        }
        tracing::info!("external screen removed");
        self.forget_external().await;
        self.note(Event::CloseAll { reason: CloseReason::AccessRevoked }).await;
        Ok(())
    }

    pub async fn forget_external(&mut self) {
        self.drop_publisher().await;
        if let Some(External { stream, .. }) = self.external {
            self.unroute(Peer::Stream(stream));
        }
    }

    /// The news of one publisher's end may come after the next has been answered. So that end
    /// forgets nothing, and the next frames put it right.
    pub async fn follow_publisher(&mut self, event: &Media) {
        if self.external.as_ref().is_none_or(|external| external.publisher.is_none()) {
            return;
        }
        match event {
            Media::Frames { .. } => self.publisher_heard().await,
            Media::PublisherGone { .. } => self.publisher_lost().await,
            _ => {}
        }
    }

    async fn publisher_heard(&mut self) {
        let Some(External { boot, .. }) = self.external else { return };
        if self.heard_at.send_replace(Some(Timestamp::now())).is_none() {
            self.note(Event::LinkUp { boot }).await;
        }
    }

    async fn publisher_lost(&mut self) {
        let Some(heard_at) = self.heard_at.send_replace(None) else { return };
        self.write_seen(PLATFORM, heard_at).await;
        self.note(Event::LinkDown).await;
    }

    async fn drop_publisher(&mut self) {
        let Some(external) = &mut self.external else { return };
        external.publisher = None;
        self.services.sfu.unpublish(external.stream).await;
        self.publisher_lost().await;
    }

    fn external_mut(&mut self) -> ApiResult<&mut External> {
        self.external.as_mut().ok_or_else(|| ApiError::not_found("publisher"))
    }

    fn ice_of(&mut self, publisher: Uuid) -> ApiResult<&mut IceSession> {
        match &mut self.external_mut()?.publisher {
            Some((current, ice)) if *current == publisher => Ok(ice),
            _ => Err(ApiError::not_found("publisher")),
        }
    }
}
