//! Trickle ICE and ICE restarts, for the peers that signal over HTTP.

use std::net::IpAddr;

use deskside_media::{IceRestart, Party, Sfu};
use deskside_protocol::{ProblemCode, SessionId, ViewerId};

use super::task::State;
use super::{Peer, Player};
use crate::http::{ApiError, ApiResult};
use crate::ingest::IceCredentials;
use crate::ingest::resource::{IceSession, Patch, Patched};

impl State {
    /// Returns the player with the tag of its ICE session.
    pub fn remember_player(&mut self, player: Player, offer: &str) -> (Player, String) {
        // Those that have left are swept in batches, so that a join costs no pass over the rest.
        if self.players.len() >= 2 * self.viewers.len() {
            self.players.retain(|id, _| self.viewers.contains_key(id));
        }
        let ice = IceSession::new(offer, &player.answer);
        let tag = ice.tag.clone();
        self.players.insert(player.viewer, ice);
        (player, tag)
    }

    pub async fn patch_player(
        &mut self,
        session: SessionId,
        id: ViewerId,
        patch: Patch,
        via: IpAddr,
    ) -> ApiResult<Patched> {
        let is_attached = self.viewers.get(&id).is_some_and(|viewer| viewer.session == session);
        let ice = self.players.get_mut(&id).filter(|_| is_attached);
        let ice = ice.ok_or_else(|| ApiError::not_found("player"))?;
        apply(&self.services.sfu, Peer::Viewer(id), ice, patch, via).await
    }
}

pub(super) async fn apply(
    sfu: &Sfu,
    peer: Peer,
    ice: &mut IceSession,
    patch: Patch,
    via: IpAddr,
) -> ApiResult<Patched> {
    let Some(remote) = ice.restart_in(patch)? else { return Ok(Patched::Trickled) };
    let party = match peer {
        Peer::Stream(stream) => Party::Publisher(stream),
        Peer::Viewer(viewer) => Party::Viewer(viewer),
    };
    let restart = sfu.restart_ice(party, &remote.ufrag, &remote.password, via).await;
    let IceRestart { ufrag, password, candidates } = restart.ok_or_else(|| {
        ApiError::new(ProblemCode::NotFound, "This connection has ended. Post a new offer.")
    })?;
    Ok(ice.restarted(remote, IceCredentials { ufrag, password }, &candidates))
}
