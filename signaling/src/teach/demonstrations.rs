//! The routes for demonstrations. One is recorded on a page's socket, not here.

use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use deskside_arbiter::teach::{Event, Refusal};
use deskside_protocol::DemonstrationId;
use deskside_protocol::api::List;
use deskside_protocol::steps::TeachOrder;
use deskside_protocol::teach::{Demonstration, NewDemonstration, Redraft};
use utoipa_axum::routes;

use super::draft::by_rules;
use super::{act_of, announce, intent, reader, require};
use crate::agents::Need;
use crate::app::{App, AppState, Routes};
use crate::auth::SignedIn;
use crate::http::{AgentQuery, ApiError, ApiResult, Json, ListQuery, Path, Query};
use crate::storage::NewLesson;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_demonstrations, add_demonstration))
        .routes(routes!(read_demonstration))
        .routes(routes!(read_thumbnail))
        .routes(routes!(draft_demonstration))
        .routes(routes!(discard_demonstration))
}

/// The demonstrations on the nodes that the caller may watch, without their steps.
#[utoipa::path(
    get, path = "/api/v1/demonstrations", params(AgentQuery, ListQuery),
    responses((status = 200, body = List<Demonstration>))
)]
async fn list_demonstrations(
    app: AppState,
    who: SignedIn,
    Query(only): Query<AgentQuery>,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<Demonstration>>> {
    let reader = reader(&app, &who).await?;
    Ok(Json(app.store.demonstrations(reader, only.agent_id, list.paging()?).await?))
}

/// Makes a demonstration of the steps of a session's take-overs, and has it drafted.
#[utoipa::path(
    post, path = "/api/v1/demonstrations",
    request_body = NewDemonstration, responses((status = 201, body = Demonstration))
)]
async fn add_demonstration(
    app: AppState,
    who: SignedIn,
    Json(new): Json<NewDemonstration>,
) -> ApiResult<(StatusCode, Json<Demonstration>)> {
    let session = app.store.session(who.org, new.session_id).await?;
    let session = session.ok_or_else(|| ApiError::not_found("session"))?;
    require(&app, &who, session.node_id, Need::Control).await?;
    let new = NewLesson { session: session.id, intent: intent(new.intent)? };
    let advanced = app.store.demonstrate_again(&act_of(&who), new).await?;
    announce(&app, advanced).await;
    Ok((StatusCode::CREATED, whole(&app, &who, advanced.id).await?))
}

/// One demonstration, with its steps and its draft.
#[utoipa::path(
    get, path = "/api/v1/demonstrations/{id}", responses((status = 200, body = Demonstration))
)]
async fn read_demonstration(
    app: AppState,
    who: SignedIn,
    Path(id): Path<DemonstrationId>,
) -> ApiResult<Json<Demonstration>> {
    whole(&app, &who, id).await
}

/// The picture of one step.
#[utoipa::path(
    get, path = "/api/v1/demonstrations/{id}/thumbnails/{step}",
    params(("step" = u32, Path, description = "The step's position, from 0")),
    responses((status = 200, description = "A JPEG", content_type = "image/jpeg"))
)]
async fn read_thumbnail(
    app: AppState,
    who: SignedIn,
    Path((id, step)): Path<(DemonstrationId, String)>,
) -> ApiResult<impl IntoResponse> {
    find(&app, &who, id, Need::Watch).await?;
    let missing = || ApiError::not_found("thumbnail");
    let jpeg = app.store.thumbnail(id, step.parse().map_err(|_| missing())?).await?;
    let headers = [(header::CONTENT_TYPE, "image/jpeg"), (header::CACHE_CONTROL, "no-store")];
    Ok((headers, jpeg.ok_or_else(missing)?))
}

/// Asks for a draft, which replaces one that is pending.
#[utoipa::path(
    post, path = "/api/v1/demonstrations/{id}/draft",
    request_body = Option<Redraft>, responses((status = 200, body = Demonstration))
)]
async fn draft_demonstration(
    app: AppState,
    who: SignedIn,
    Path(id): Path<DemonstrationId>,
    Json(Redraft { mut omit }): Json<Redraft>,
) -> ApiResult<Json<Demonstration>> {
    let shown = app.store.with_steps(find(&app, &who, id, Need::Control).await?).await?;
    if let Some(omit) = &mut omit {
        omit.sort_unstable();
        omit.dedup();
        if omit.last().is_some_and(|&last| last as usize >= shown.steps.len()) {
            let count = shown.steps.len();
            let detail = format!("omit names a step that is not there. It has {count}, from 0.");
            return Err(ApiError::bad_request(detail));
        }
    }
    // Said now, so that a good draft is not given up for one that cannot be made.
    let (omitted, has_steps) = (omit.as_ref().unwrap_or(&shown.omitted), !shown.steps.is_empty());
    let wanted = (0..).zip(shown.steps).filter(|(position, _)| !omitted.contains(position));
    let wanted: Vec<_> = wanted.map(|(_, step)| step).collect();
    if has_steps && by_rules(&shown.intent, &wanted).is_none() {
        return Err(Refusal::NoSteps.into());
    }
    announce(&app, app.store.ask_for_draft(&act_of(&who), id, omit).await?).await;
    whole(&app, &who, id).await
}

/// Deletes its steps and thumbnails now, and rejects a pending draft.
#[utoipa::path(
    post, path = "/api/v1/demonstrations/{id}/discard",
    responses((status = 200, body = Demonstration))
)]
async fn discard_demonstration(
    app: AppState,
    who: SignedIn,
    Path(id): Path<DemonstrationId>,
) -> ApiResult<Json<Demonstration>> {
    find(&app, &who, id, Need::Control).await?;
    let discard = Event::Order(TeachOrder::Discard);
    announce(&app, app.store.advance(&act_of(&who), id, discard).await?).await;
    whole(&app, &who, id).await
}

async fn find(
    app: &App,
    who: &SignedIn,
    id: DemonstrationId,
    need: Need,
) -> ApiResult<Demonstration> {
    let found = app.store.demonstration(who.org, id).await?;
    let found = found.ok_or_else(|| ApiError::not_found("demonstration"))?;
    require(app, who, found.node_id, need).await?;
    Ok(found)
}

async fn whole(app: &App, who: &SignedIn, id: DemonstrationId) -> ApiResult<Json<Demonstration>> {
    Ok(Json(app.store.with_steps(find(app, who, id, Need::Watch).await?).await?))
}
