//! Recordings: taking them from nodes, keeping them for a time, and serving them to those who may
//! watch the node. A desk decides what is recorded.

mod file;
pub mod objects;
mod receipt;
mod sweep;
mod upload;

use deskside_protocol::api::List;
use deskside_protocol::recording::{NotRecorded, Recording};
use deskside_protocol::{AgentId, Limits, RecordingId, SessionId};
use jiff::Timestamp;
use serde::Deserialize;
pub use sweep::{sweep, tidy};
use utoipa_axum::routes;

use crate::app::{App, AppState, Routes};
use crate::auth::{SignedIn, forbidden};
use crate::figures::RecordingFailure;
use crate::http::{ApiError, ApiResult, Json, ListQuery, Path, Query};
use crate::people;
use crate::replicas::{News, announce};
use crate::storage::{RecordingFilter, Reel};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_recordings))
        .routes(routes!(read_recording))
        .routes(routes!(file::read_recording_file))
        .routes(routes!(receipt::read_receipt))
        .routes(routes!(upload::connect))
}

/// For all of one session's recordings together.
pub fn max_bytes(limits: &Limits) -> u64 {
    u64::from(limits.recording_max_mb) * 1_000_000
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct RecordingQuery {
    /// Only this agent's.
    agent_id: Option<AgentId>,
    /// Only this session's.
    session_id: Option<SessionId>,
}

/// The recordings of the nodes that the caller may watch.
#[utoipa::path(
    get, path = "/api/v1/recordings", params(RecordingQuery, ListQuery),
    responses((status = 200, body = List<Recording>))
)]
async fn list_recordings(
    app: AppState,
    who: SignedIn,
    Query(only): Query<RecordingQuery>,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<Recording>>> {
    let reader = (who.person.id, people::role(&app, &who).await?);
    let filter =
        RecordingFilter { org: who.org, reader, agent: only.agent_id, session: only.session_id };
    Ok(Json(app.store.recordings(filter, list.paging()?).await?))
}

/// One recording, with its session's spans of control.
#[utoipa::path(get, path = "/api/v1/recordings/{id}", responses((status = 200, body = Recording)))]
async fn read_recording(
    app: AppState,
    who: SignedIn,
    Path(id): Path<RecordingId>,
) -> ApiResult<Json<Recording>> {
    find(&app, &who, id).await?;
    app.store
        .recording(who.org, id)
        .await?
        .map(Json)
        .ok_or_else(|| ApiError::not_found("recording"))
}

async fn find(app: &App, who: &SignedIn, id: RecordingId) -> ApiResult<Reel> {
    let reel = app.store.reel(id).await?.filter(|reel| reel.org == who.org);
    let reel = reel.ok_or_else(|| ApiError::not_found("recording"))?;
    let reader = (who.person.id, people::role(app, who).await?);
    match app.store.watchable_node(who.org, reader, reel.node).await? {
        Some(_) => Ok(reel),
        None => Err(forbidden(
            "Only those who may watch a computer see its recordings. Ask its owner to let you.",
        )),
    }
}

/// If the database does not take the end, the sweep writes it later.
async fn end(app: &App, reel: &Reel, why: Option<NotRecorded>) {
    let Reel { id, org, node, session, .. } = *reel;
    match app.store.end_recording(org, id, why, Timestamp::now()).await {
        Ok(None) => {}
        Ok(Some(state)) => {
            let reason = why.map_or("session-ended", NotRecorded::as_str);
            tracing::info!(recording = %id, %session, %state, reason, "a recording ended");
            app.metrics.recordings_ended.with_label_values(&[reason]).inc();
            let failed = |how| app.metrics.figures.recording_failed(org, how);
            match why {
                Some(NotRecorded::StorageUnavailable) => {
                    failed(RecordingFailure::StorageUnavailable)
                }
                Some(NotRecorded::Interrupted) => failed(RecordingFailure::Interrupted),
                _ => {}
            }
        }
        Err(error) => tracing::error!(recording = %id, %error, "cannot write a recording's end"),
    }
    let why = why.unwrap_or(NotRecorded::Interrupted);
    let _ = announce(app, News::RecordingEnded { node, session, id, why }).await;
}
