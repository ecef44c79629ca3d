//! A Run's receipt: what people did on its agent's computer meanwhile, and what can be played.

use deskside_protocol::RunId;
use deskside_protocol::api::Session;
use deskside_protocol::recording::{NotRecorded, Receipt, ReceiptSession};
use deskside_protocol::recording::{Recording, RecordingState};

use crate::app::AppState;
use crate::auth::SignedIn;
use crate::http::{ApiError, ApiResult, Json, Path};
use crate::people;
use crate::storage::{Paging, RecordingFilter};

/// The newest that a receipt lists of one session.
const RECORDINGS_PER_SESSION: u32 = 50;

/// A Run, with the sessions that were open during it and their recordings.
#[utoipa::path(get, path = "/api/v1/runs/{id}/receipt", responses((status = 200, body = Receipt)))]
pub async fn read_receipt(
    app: AppState,
    who: SignedIn,
    Path(id): Path<RunId>,
) -> ApiResult<Json<Receipt>> {
    let (store, org) = (&app.store, who.org);
    let run = store.run(org, id).await?.ok_or_else(|| ApiError::not_found("Run"))?;
    let agent = store.any_agent(org, run.agent_id).await?;
    let agent_name = agent.ok_or_else(|| ApiError::not_found("agent"))?.name;
    let reader = (who.person.id, people::role(&app, &who).await?);
    let mut sessions = Vec::new();
    for session in store.sessions_of_run(org, id).await? {
        let Some(node_name) = store.watchable_node(org, reader, session.node_id).await? else {
            continue;
        };
        let filter = RecordingFilter { org, reader, agent: None, session: Some(session.id) };
        let paging = Paging { before: None, limit: RECORDINGS_PER_SESSION };
        let mut recordings = store.recordings(filter, paging).await?.items;
        recordings.reverse();
        sessions.push(ReceiptSession {
            not_recorded: not_recorded(&session, &recordings),
            steps: store.steps_of_session(session.id).await?,
            id: session.id,
            person: session.user,
            node_id: session.node_id,
            node_name,
            channel: session.channel,
            opened_at: session.opened_at,
            closed_at: session.closed_at,
            spans: session.spans,
            recordings,
        });
    }
    Ok(Json(Receipt { run, agent_name, sessions }))
}

fn not_recorded(session: &Session, recordings: &[Recording]) -> Option<NotRecorded> {
    let plays =
        |it: &Recording| matches!(it.state, RecordingState::Recording | RecordingState::Saved);
    match recordings.last() {
        _ if recordings.iter().any(plays) => None,
        Some(last) => last.why,
        None if session.spans.is_empty() => Some(NotRecorded::Watching),
        None => Some(NotRecorded::Interrupted),
    }
}
