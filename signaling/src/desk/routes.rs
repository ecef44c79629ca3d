//! A page's way to the picture: a WebRTC connection, which it may restart, or its own socket.

use deskside_arbiter::quality::Tier;
use deskside_arbiter::session::Event;
use deskside_media::{IceRestart, Party, Pipe};
use deskside_protocol::viewer::Ice;
use deskside_protocol::{ProblemCode, Quality, ViewerId};

use super::task::State;
use crate::http::{ApiError, ApiResult};
use crate::ingest::IceCredentials;

/// What a page gets for asking for a route.
pub enum Routed {
    Answer(String),
    Pipe(Pipe),
    Restarted(Ice),
}

impl State {
    /// Replaces the page's route with a WebRTC connection or, given no offer, with a pipe.
    pub(super) async fn connect_page(
        &mut self,
        id: ViewerId,
        offer: Option<&str>,
        quality: Option<Quality>,
    ) -> ApiResult<Routed> {
        let ended = || ApiError::session_ended(None);
        let viewer = self.viewers.get_mut(&id).ok_or_else(ended)?;
        let (session, sfu) = (viewer.session, &self.services.sfu);
        let stream = self.screens.get(&viewer.agent).ok_or_else(ended)?.stream;
        // A poor link is what makes a page ask again, so a lowered tier stays lowered.
        let changed = quality.filter(|&quality| quality != viewer.tier.chosen());
        let tier = changed.map_or_else(|| viewer.tier.clone(), Tier::new);
        let routed = match offer {
            Some(sdp) => {
                Routed::Answer(sfu.subscribe(stream, id, sdp, tier.active(), viewer.via).await?)
            }
            None => Routed::Pipe(sfu.subscribe_piped(stream, id, tier.active()).await?),
        };
        viewer.tier = tier;
        sfu.set_channel(id, viewer.channel).await;
        self.note(Event::Media { session, viewer: id, connected: false }).await;
        Ok(routed)
    }

    pub(super) async fn restart_page(
        &mut self,
        id: ViewerId,
        remote: IceCredentials,
    ) -> ApiResult<Routed> {
        let via = self.viewers.get(&id).ok_or_else(|| ApiError::session_ended(None))?.via;
        let refuse = |why| ApiError::bad_request(format!("ICE cannot restart: {why}."));
        remote.check().map_err(refuse)?;
        let sfu = &self.services.sfu;
        let local = sfu.restart_ice(Party::Viewer(id), &remote.ufrag, &remote.password, via).await;
        let IceRestart { ufrag, password, candidates } = local.ok_or_else(|| {
            let detail = "This viewer has no WebRTC connection to restart. Send a new offer.";
            ApiError::new(ProblemCode::NotFound, detail)
        })?;
        Ok(Routed::Restarted(Ice { ufrag, password, candidates }))
    }
}
