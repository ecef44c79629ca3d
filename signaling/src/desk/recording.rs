//! Which sessions are recorded. One is, from its first grant of control or from its opening if the
//! node's owner has opted in, until it ends, on each channel that one of its viewers comes to.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use deskside_protocol::link::ToNode;
use deskside_protocol::recording::{NotRecorded, RecordOrder, RecordingView};
use deskside_protocol::{Channel, RecordingId, SessionId};
use jiff::Timestamp;

use super::Desk;
use super::handle::on_desk;
use super::task::{State, now};
use super::viewers::Viewer;
use crate::figures::RecordingFailure;
use crate::http::{ApiError, ApiResult};
use crate::recordings::max_bytes;

/// What a session has of recordings.
#[derive(Default)]
pub(super) struct Recorded {
    /// Since when it is to be recorded.
    since: Option<Instant>,
    /// The newest recording of each channel.
    tracks: HashMap<Channel, Track>,
}

struct Track {
    id: RecordingId,
    /// Off until its node has begun to send it.
    view: RecordingView,
    /// Said again on each new link. `None` once it has stopped.
    order: Option<RecordOrder>,
}

impl Desk {
    /// The node is sending this recording, and the store takes it.
    pub async fn recording_runs(&self, session: SessionId, id: RecordingId) {
        let _ = on_desk!(self, |state| state.set_track(session, id, RecordingView::On));
    }

    pub async fn recording_ended(&self, session: SessionId, id: RecordingId, why: NotRecorded) {
        let _ =
            on_desk!(self, |state| state.set_track(session, id, RecordingView::Stopped { why }));
    }
}

impl State {
    /// For a session that has just opened.
    pub(super) async fn record_if_opted_in(&mut self, session: SessionId, channel: Channel) {
        let Some(org) = self.org else { return };
        if self.read_node(org).await.is_ok_and(|record| record.node.record_watching) {
            self.record(session, channel).await;
        }
    }

    /// Records the session from now on, and tries again what has been cut off.
    pub(super) async fn record(&mut self, session: SessionId, channel: Channel) {
        // An outside encoder's picture has no masks.
        let open = self.sessions.get_mut(&session).filter(|_| self.external.is_none());
        let Some(open) = open else { return };
        open.recorded.since.get_or_insert_with(now);
        open.recorded.tracks.retain(|_, Track { view, .. }| {
            use NotRecorded::{Interrupted, StorageUnavailable};
            !matches!(view, RecordingView::Stopped { why: Interrupted | StorageUnavailable })
        });
        let own = self.viewers.values().filter(|viewer| viewer.session == session);
        let other = own.map(|viewer| viewer.channel).find(|on| *on != channel);
        for channel in std::iter::once(channel).chain(other) {
            self.record_too(session, channel).await;
        }
    }

    /// A viewer has come to this channel.
    pub(super) async fn record_too(&mut self, session: SessionId, channel: Channel) {
        let Some(Recorded { since: Some(since), tracks }) =
            self.sessions.get(&session).map(|open| &open.recorded)
        else {
            return;
        };
        if tracks.contains_key(&channel) {
            return;
        }
        let (id, left) = (RecordingId::generate(), self.time_left(*since));
        let (view, order) = if left.is_zero() {
            (RecordingView::Stopped { why: NotRecorded::TimeLimit }, None)
        } else if let Ok(order) = self.order_recording(id, session, channel, left).await {
            self.tell_node(ToNode::Record { order: order.clone() });
            (RecordingView::Off, Some(order))
        } else {
            if let Some(org) = self.org {
                self.services.metrics.figures.recording_failed(org, RecordingFailure::NotStarted);
            }
            (RecordingView::Stopped { why: NotRecorded::StorageUnavailable }, None)
        };
        if let Some(open) = self.sessions.get_mut(&session) {
            open.recorded.tracks.insert(channel, Track { id, view, order });
        }
    }

    /// A node ends a recording that a new link does not ask for.
    pub(super) fn repeat_recordings(&mut self) {
        let mut orders = Vec::new();
        for Recorded { since, tracks } in self.sessions.values().map(|open| &open.recorded) {
            let Some(since) = since else { continue };
            // The last link may have lost the order, and then the node counts from now.
            let max_seconds = seconds(self.time_left(*since)).max(1);
            let live = tracks.values().filter_map(|track| track.order.clone());
            orders.extend(live.map(|order| RecordOrder { max_seconds, ..order }));
        }
        for order in orders {
            self.tell_node(ToNode::Record { order });
        }
    }

    fn time_left(&self, since: Instant) -> Duration {
        let limit = Duration::from_secs(60) * self.services.limits.recording_max_minutes;
        limit.saturating_sub(now() - since)
    }

    async fn order_recording(
        &mut self,
        id: RecordingId,
        session: SessionId,
        channel: Channel,
        left: Duration,
    ) -> ApiResult<RecordOrder> {
        let open = self.sessions.get(&session).ok_or_else(|| ApiError::session_ended(None))?;
        let (org, agent, screen) = (open.org, open.agent, open.screen);
        let node = self.read_node(org).await?.node.name;
        let (store, brand) = (&self.services.store, &self.services.brand);
        let name = store.any_agent(org, agent).await?.map(|agent| agent.name).unwrap_or_default();
        store.begin_recording(id, session, channel, screen, Timestamp::now()).await?;
        Ok(RecordOrder {
            id,
            agent,
            channel,
            watermark: format!("{brand} · LIVE VIEW · {name} @ {node}"),
            // The upload holds the session's recordings together to this.
            max_bytes: max_bytes(&self.services.limits),
            max_seconds: seconds(left),
        })
    }

    pub(super) fn stop_recording(&mut self, recorded: Recorded) {
        for Track { id: recording, .. } in recorded.tracks.into_values() {
            self.tell_node(ToNode::StopRecording { recording });
        }
    }

    fn set_track(&mut self, session: SessionId, id: RecordingId, to: RecordingView) {
        let tracks = self.sessions.get_mut(&session).map(|open| open.recorded.tracks.values_mut());
        match tracks.into_iter().flatten().find(|track| track.id == id) {
            Some(Track { view: RecordingView::Stopped { .. }, .. }) => {}
            Some(track) => {
                track.view = to;
                track.order.take_if(|_| to != RecordingView::On);
            }
            // Its session ended while the link was down.
            None => return self.tell_node(ToNode::StopRecording { recording: id }),
        }
        if to != RecordingView::On {
            self.tell_node(ToNode::StopRecording { recording: id });
        }
        self.show(|viewer| viewer.session == session);
    }

    pub(super) fn recording_view(&self, viewer: &Viewer) -> RecordingView {
        let tracks = self.sessions.get(&viewer.session).map(|open| &open.recorded.tracks);
        tracks.and_then(|tracks| tracks.get(&viewer.channel)).map(|it| it.view).unwrap_or_default()
    }
}

fn seconds(time: Duration) -> u32 {
    time.as_secs_f64().ceil() as u32
}
