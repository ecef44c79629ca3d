//! Listing nodes, and changing them.

use std::cmp::Reverse;

use axum::http::StatusCode;
use deskside_protocol::api::{List, Node, Policies};
use deskside_protocol::fleet::NodeChange;
use deskside_protocol::recording::RETENTION_DAYS;
use deskside_protocol::{AgentId, NodeId};

use super::{act_of, as_seen_by, find, ids_of, is_visible, node_name, to_the_end};
use crate::app::{App, AppState};
use crate::auth::{SignedIn, forbidden};
use crate::http::{ApiError, ApiResult, Json, ListQuery, Path, Query};
use crate::people;
use crate::replicas::{Elsewhere, News, announce};

/// The nodes that the caller may see, each with what it can serve.
#[utoipa::path(
    get, path = "/api/v1/nodes", params(ListQuery), responses((status = 200, body = List<Node>))
)]
pub async fn list_nodes(
    app: AppState,
    who: SignedIn,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<Node>>> {
    let role = people::role(&app, &who).await?;
    let List { items, next } = app.store.nodes(who.org, list.paging()?).await?;
    let elsewhere = Elsewhere::nodes(&app, ids_of(&items)).await;
    let seen =
        items.into_iter().map(|node| as_seen_by(&app, &elsewhere, node, who.person.id, role));
    Ok(Json(List { items: seen.filter(is_visible).collect(), next }))
}

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct NewestQuery {
    /// Looks only at this many of the newest nodes, besides the agent's own.
    newest: Option<u16>,
}

/// Where an agent could be watched: its own node, those online by last heartbeat, then the rest.
#[utoipa::path(
    get, path = "/api/v1/agents/{id}/nodes", params(NewestQuery),
    responses((status = 200, body = List<Node>))
)]
pub async fn list_nodes_for_agent(
    app: AppState,
    who: SignedIn,
    Path(id): Path<AgentId>,
    Query(NewestQuery { newest }): Query<NewestQuery>,
) -> ApiResult<Json<List<Node>>> {
    let agent = app.store.agent(who.org, id).await?.ok_or_else(|| ApiError::not_found("agent"))?;
    let (role, own) = (people::role(&app, &who).await?, agent.node_id);
    let mut all = match newest {
        Some(count) => app.store.newest_nodes(who.org, count).await?,
        None => app.store.all_nodes(who.org).await?,
    };
    if let Some(own) = own.filter(|own| all.iter().all(|node| node.id != *own)) {
        all.extend(app.store.node(who.org, own).await?.map(|record| record.node));
    }
    let elsewhere = Elsewhere::nodes(&app, ids_of(&all)).await;
    let mut items: Vec<Node> = (all.into_iter())
        .filter(|node| node.external_agent_id.is_none_or(|agent| agent == id))
        .map(|node| as_seen_by(&app, &elsewhere, node, who.person.id, role))
        // The page names the agent's own node even to somebody whom it refuses.
        .filter(|node| is_visible(node) || Some(node.id) == own)
        .collect();
    items.sort_by_cached_key(|node| {
        Reverse((Some(node.id) == own, node.online, node.last_seen_at.clone()))
    });
    Ok(Json(List { items, next: None }))
}

/// One node.
#[utoipa::path(get, path = "/api/v1/nodes/{id}", responses((status = 200, body = Node)))]
pub async fn read_node(
    app: AppState,
    who: SignedIn,
    Path(id): Path<NodeId>,
) -> ApiResult<Json<Node>> {
    find(&app, &who, id).await.map(Json)
}

/// Renames, pauses, disables, drains or resumes a node, or sets its policies and its recording.
#[utoipa::path(
    patch, path = "/api/v1/nodes/{id}",
    request_body = NodeChange, responses((status = 200, body = Node))
)]
pub async fn change_node(
    app: AppState,
    who: SignedIn,
    Path(id): Path<NodeId>,
    change: ApiResult<Json<NodeChange>>,
) -> ApiResult<Json<Node>> {
    let node = managed(&app, &who, id).await?;
    let Json(mut change) = change?;
    let NodeChange { watch_policy, control_policy, .. } = change;
    let sets_policy = watch_policy.or(control_policy).is_some();
    if sets_policy && node.owner_id != who.person.id {
        return Err(forbidden("Only this computer's owner may change its policies."));
    }
    let sets_recording = change.record_watching.is_some() || change.retention_days.is_some();
    if sets_recording && node.owner_id != who.person.id {
        return Err(forbidden("Only this computer's owner may change how it is recorded."));
    }
    let (least, most) = RETENTION_DAYS.into_inner();
    change.retention_days = change.retention_days.map(|days| days.clamp(least, most));
    change.name = change.name.map(node_name).transpose()?;
    if change == NodeChange::default() {
        return Ok(Json(node));
    }
    let shared = app.0.clone();
    to_the_end(&app, async move {
        shared.store.change_node(&act_of(&who), id, &change).await?;
        let desk = shared.desks.of(id);
        if sets_policy {
            desk.set_policies(who.org, Policies { watch_policy, control_policy }).await?;
        }
        if let Some(state) = change.state {
            tracing::info!(node = %id, %state, "a node's state is set");
            desk.apply_standing(who.org).await?;
        }
        find(&shared, &who, id).await.map(Json)
    })
    .await
}

/// Revokes a node's credential, and ends all that is open on it. A new code brings it back.
#[utoipa::path(
    delete, path = "/api/v1/nodes/{id}/token",
    responses((status = 204, description = "It is revoked"))
)]
pub async fn revoke_node(
    app: AppState,
    who: SignedIn,
    Path(id): Path<NodeId>,
) -> ApiResult<StatusCode> {
    expel(app, who, id, false).await
}

/// Removes a node for good. Its agents are left with no computer.
#[utoipa::path(
    delete, path = "/api/v1/nodes/{id}", responses((status = 204, description = "It is gone"))
)]
pub async fn remove_node(
    app: AppState,
    who: SignedIn,
    Path(id): Path<NodeId>,
) -> ApiResult<StatusCode> {
    expel(app, who, id, true).await
}

async fn expel(app: AppState, who: SignedIn, id: NodeId, for_good: bool) -> ApiResult<StatusCode> {
    require_enrolled_kind(&app, &managed(&app, &who, id).await?).await?;
    let shared = app.0.clone();
    to_the_end(&app, async move {
        match for_good {
            true => shared.store.remove_node(&act_of(&who), id).await?,
            false => shared.store.revoke_node(&act_of(&who), id).await?,
        }
        tracing::info!(node = %id, removed = for_good, "a node's credential is revoked");
        announce(&shared, News::NodeRevoked { node: id }).await.map(|()| StatusCode::NO_CONTENT)
    })
    .await
}

async fn managed(app: &App, who: &SignedIn, id: NodeId) -> ApiResult<Node> {
    Some(find(app, who, id).await?).filter(|node| node.may_manage).ok_or_else(|| {
        forbidden("Only this computer's owner and the organization's admins may change it.")
    })
}

/// Refuses a node whose credential did not come from a code.
pub(super) async fn require_enrolled_kind(app: &App, node: &Node) -> ApiResult<()> {
    if node.external_agent_id.is_some() {
        return Err(ApiError::bad_request(
            "This is an external screen. Remove it, or replace its token, under \
             /api/v1/external-screens.",
        ));
    }
    if app.store.is_built_in(node.id).await? {
        return Err(ApiError::bad_request(
            "This computer is part of `deskside up`, which keeps its credential. \
             Disable it instead.",
        ));
    }
    Ok(())
}
