//! The routes that show the journal to those who may watch the node.

use axum::http::header;
use axum::response::IntoResponse;
use deskside_protocol::api::List;
use deskside_protocol::journal::{JournalEntry, Moment};
use deskside_protocol::{AgentId, ProblemCode, RunId};
use utoipa_axum::routes;

use crate::agents::Need;
use crate::app::{AppState, Routes};
use crate::auth::SignedIn;
use crate::http::{ApiError, ApiResult, Json, ListQuery, Path, Query};
use crate::teach::{reader, require};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_run_journal))
        .routes(routes!(list_agent_journal))
        .routes(routes!(read_journal_frame))
}

/// A Run's actions, oldest first, on the nodes that the caller may watch.
#[utoipa::path(
    get, path = "/api/v1/runs/{id}/journal", params(ListQuery),
    responses((status = 200, body = List<JournalEntry>))
)]
async fn list_run_journal(
    app: AppState,
    who: SignedIn,
    Path(id): Path<RunId>,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<JournalEntry>>> {
    let run = app.store.run(who.org, id).await?.ok_or_else(|| ApiError::not_found("Run"))?;
    app.journal.settle(run.agent_id).await;
    Ok(Json(app.store.journal_of_run(reader(&app, &who).await?, id, list.paging()?).await?))
}

/// An agent's actions, newest first, on the nodes that the caller may watch.
#[utoipa::path(
    get, path = "/api/v1/agents/{id}/journal", params(ListQuery),
    responses((status = 200, body = List<JournalEntry>))
)]
async fn list_agent_journal(
    app: AppState,
    who: SignedIn,
    Path(id): Path<AgentId>,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<JournalEntry>>> {
    app.store.any_agent(who.org, id).await?.ok_or_else(|| ApiError::not_found("agent"))?;
    app.journal.settle(id).await;
    Ok(Json(app.store.journal_of_agent(reader(&app, &who).await?, id, list.paging()?).await?))
}

/// The masked picture from before or after one action.
#[utoipa::path(
    get, path = "/api/v1/agents/{id}/journal/{seq}/{moment}",
    params(
        ("seq" = u64, Path, description = "The action's number"),
        ("moment" = String, Path, description = "`before` or `after`"),
    ),
    responses((status = 200, description = "A JPEG", content_type = "image/jpeg"))
)]
async fn read_journal_frame(
    app: AppState,
    who: SignedIn,
    Path((id, seq, moment)): Path<(AgentId, String, String)>,
) -> ApiResult<impl IntoResponse> {
    app.store.any_agent(who.org, id).await?.ok_or_else(|| ApiError::not_found("agent"))?;
    let missing = || ApiError::not_found("frame");
    let (seq, moment): (i64, Moment) =
        seq.parse().ok().zip(moment.parse().ok()).ok_or_else(missing)?;
    let (frames, node) = app.store.journal_frames(id, seq).await?.ok_or_else(missing)?;
    require(&app, &who, node, Need::Watch).await?;
    let hash = frames.hash(moment).ok_or_else(missing)?;
    let jpeg = super::load(&app.blobs, &frames.key(moment)).await;
    let jpeg = jpeg.inspect_err(|error| tracing::error!(%error, "cannot read a frame")).ok();
    let jpeg = jpeg.filter(|jpeg| super::hash(jpeg) == hash).ok_or_else(|| {
        let detail =
            "This frame cannot be read, or has been changed. Run `deskside journal verify`.";
        ApiError::new(ProblemCode::Unavailable, detail)
    })?;
    Ok(([(header::CONTENT_TYPE, "image/jpeg"), (header::CACHE_CONTROL, "no-store")], jpeg))
}
