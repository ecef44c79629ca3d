//! The routes for decisions: on drafts, and on arming.

use deskside_protocol::DecisionId;
use deskside_protocol::api::List;
use deskside_protocol::conversation::{Decision, DecisionState, Subject};
use serde::Deserialize;
use utoipa_axum::routes;

use super::{act_of, announce, reader, require};
use crate::agents::Need;
use crate::app::{App, AppState, Routes};
use crate::auth::SignedIn;
use crate::http::{ApiError, ApiResult, Json, ListQuery, Path, Query};
use crate::journal::arming;
use crate::storage::Ruling;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_decisions))
        .routes(routes!(read_decision))
        .routes(routes!(approve))
        .routes(routes!(reject))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct StateQuery {
    /// All, by default.
    #[param(inline)]
    state: Option<DecisionState>,
}

/// The decisions that were put to the caller.
#[utoipa::path(
    get, path = "/api/v1/decisions", params(StateQuery, ListQuery),
    responses((status = 200, body = List<Decision>))
)]
async fn list_decisions(
    app: AppState,
    who: SignedIn,
    Query(only): Query<StateQuery>,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<Decision>>> {
    Ok(Json(app.store.decisions(reader(&app, &who).await?, only.state, list.paging()?).await?))
}

/// One decision.
#[utoipa::path(get, path = "/api/v1/decisions/{id}", responses((status = 200, body = Decision)))]
async fn read_decision(
    app: AppState,
    who: SignedIn,
    Path(id): Path<DecisionId>,
) -> ApiResult<Json<Decision>> {
    find(&app, &who, id, Need::Watch).await
}

/// Makes a draft a Skill of its agent's, or arms a class for a time. Approving again changes nothing.
#[utoipa::path(
    post, path = "/api/v1/decisions/{id}/approve", responses((status = 200, body = Decision))
)]
async fn approve(
    app: AppState,
    who: SignedIn,
    Path(id): Path<DecisionId>,
) -> ApiResult<Json<Decision>> {
    decide(&app, &who, id, true).await
}

/// Turns a draft or an arming down. A demonstration is kept for 30 days.
#[utoipa::path(
    post, path = "/api/v1/decisions/{id}/reject", responses((status = 200, body = Decision))
)]
async fn reject(
    app: AppState,
    who: SignedIn,
    Path(id): Path<DecisionId>,
) -> ApiResult<Json<Decision>> {
    decide(&app, &who, id, false).await
}

async fn decide(
    app: &App,
    who: &SignedIn,
    id: DecisionId,
    approve: bool,
) -> ApiResult<Json<Decision>> {
    let Json(decision) = find(app, who, id, Need::Control).await?;
    if matches!(decision.subject, Subject::Arm { .. }) {
        let ruling = if approve { Ruling::Approve } else { Ruling::Reject };
        arming::rule(app, who, &decision, ruling).await?;
    } else {
        announce(app, app.store.decide(&act_of(who), id, approve).await?).await;
    }
    find(app, who, id, Need::Watch).await
}

async fn find(app: &App, who: &SignedIn, id: DecisionId, need: Need) -> ApiResult<Json<Decision>> {
    let found = app.store.decision(who.org, id).await?;
    let (decision, node) = found.ok_or_else(|| ApiError::not_found("decision"))?;
    require(app, who, node, need).await?;
    Ok(Json(decision))
}
