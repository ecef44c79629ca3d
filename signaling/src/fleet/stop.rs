//! An organization's stop switch.

use axum::http::StatusCode;
use deskside_protocol::OrgId;
use deskside_protocol::fleet::{Fleet, NewFleetStop};
use futures_util::future::join_all;

use super::{act_of, to_the_end};
use crate::app::{App, AppState};
use crate::auth::{Caller, SignedIn, forbidden};
use crate::http::{ApiError, ApiResult, Json};
use crate::people::require_admin;
use crate::replicas::{News, announce, is_here};
use crate::runs::line;
use crate::storage::Bearer;

const MAX_REASON_CHARS: usize = 200;

/// Whether the stop switch is on, and why.
#[utoipa::path(get, path = "/api/v1/fleet", responses((status = 200, body = Fleet)))]
pub async fn read_fleet(app: AppState, caller: Caller) -> ApiResult<Json<Fleet>> {
    if !matches!(caller.bearer, Bearer::Person(_) | Bearer::Agent(_)) {
        return Err(forbidden("This route is for people and agents. Use the token of one."));
    }
    Ok(Json(Fleet { stop: app.store.fleet_stop(caller.org).await? }))
}

/// Stops every computer: sessions end, none opens, and agents' new calls are refused.
#[utoipa::path(
    put, path = "/api/v1/fleet/stop",
    request_body = NewFleetStop, responses((status = 200, body = Fleet))
)]
pub async fn stop_fleet(
    app: AppState,
    who: SignedIn,
    new: ApiResult<Json<NewFleetStop>>,
) -> ApiResult<Json<Fleet>> {
    require_admin(&app, &who).await?;
    let reason = line("reason", Some(new?.0.reason), MAX_REASON_CHARS)?
        .ok_or_else(|| ApiError::bad_request("reason is empty. Say why everything must stop."))?;
    let shared = app.0.clone();
    to_the_end(&app, async move {
        shared.store.stop_fleet(&act_of(&who), &reason).await?;
        tracing::warn!(org = %who.org, user = %who.person.id, "the fleet is stopped");
        announce(&shared, News::Standing { org: who.org }).await?;
        Ok(Json(Fleet { stop: shared.store.fleet_stop(who.org).await? }))
    })
    .await
}

/// Lifts the stop.
#[utoipa::path(
    delete, path = "/api/v1/fleet/stop", responses((status = 204, description = "It is off"))
)]
pub async fn resume_fleet(app: AppState, who: SignedIn) -> ApiResult<StatusCode> {
    require_admin(&app, &who).await?;
    let shared = app.0.clone();
    to_the_end(&app, async move {
        shared.store.resume_fleet(&act_of(&who)).await?;
        tracing::info!(org = %who.org, user = %who.person.id, "the fleet's stop is lifted");
        announce(&shared, News::Standing { org: who.org }).await.map(|()| StatusCode::NO_CONTENT)
    })
    .await
}

/// All nodes at once, so that one which does not answer holds up no other.
pub async fn apply_stop(app: &App, org: OrgId) -> ApiResult<()> {
    let mut nodes = app.store.all_nodes(org).await?;
    nodes.retain(|node| is_here(app, node.id));
    let desks: Vec<_> = nodes.iter().map(|node| app.desks.of(node.id)).collect();
    let applying: Vec<_> = desks.iter().map(|desk| desk.apply_standing(org)).collect();
    join_all(applying).await.into_iter().collect()
}
