//! Which channel a viewer is on. An agent's channels share one stream, and so one grant.

use deskside_arbiter::session::Event;
use deskside_protocol::{Channel, SessionId, ViewerId};

use super::task::State;
use crate::http::{ApiError, ApiResult};

impl State {
    pub(super) async fn switch_channel(&mut self, id: ViewerId, channel: Channel) -> ApiResult<()> {
        let ended = || ApiError::session_ended(None);
        let viewer = self.viewers.get(&id).ok_or_else(ended)?;
        if viewer.channel == channel {
            return Ok(());
        }
        let session = viewer.session;
        let watcher = self.sessions.get(&session).ok_or_else(ended)?.watcher();
        self.check_open(&watcher, channel).await?;
        self.viewers.get_mut(&id).ok_or_else(ended)?.channel = channel;
        self.note(Event::Switch { session, viewer: id, channel }).await;
        self.services.sfu.set_channel(id, channel).await;
        self.record_channel(session, channel).await;
        Ok(())
    }

    /// A session's row names the channel that it was last on.
    pub(super) async fn record_channel(&mut self, session: SessionId, channel: Channel) {
        self.record_too(session, channel).await;
        let Some(open) = self.sessions.get_mut(&session) else { return };
        if std::mem::replace(&mut open.channel, channel) != channel
            && let Err(error) = self.services.store.set_session_channel(session, channel).await
        {
            tracing::error!(%session, %error, "cannot record a session's channel");
        }
    }
}
