//! The owner's routes for external screens and their publish tokens.

use axum::http::StatusCode;
use deskside_protocol::api::{ExternalScreen, List, NewExternalScreen, Node};
use deskside_protocol::{AgentId, NodeId};
use jiff::Timestamp;

use crate::app::{App, AppState};
use crate::auth::{SignedIn, new_secret};
use crate::fleet::{ids_of, with_presence};
use crate::http::{ApiError, ApiResult, Json, ListQuery, Path, Query};
use crate::people::require_owner;
use crate::replicas::Elsewhere;
use crate::runs::line;
use crate::storage::{MAX_EXTERNAL_SCREENS, ScreenChange, TokenHash, TokenKind};

const MAX_NAME_CHARS: usize = 80;

/// Gives an agent a watch-only screen that an encoder feeds. Its token is shown only here.
#[utoipa::path(
    post, path = "/api/v1/agents/{id}/external-screens", operation_id = "add_external_screen",
    request_body = NewExternalScreen, responses((status = 201, body = ExternalScreen))
)]
pub async fn add(
    app: AppState,
    who: SignedIn,
    Path(agent): Path<AgentId>,
    Json(new): Json<NewExternalScreen>,
) -> ApiResult<(StatusCode, Json<ExternalScreen>)> {
    require_owner(&app, &who).await?;
    app.store.agent(who.org, agent).await?.ok_or_else(|| ApiError::not_found("agent"))?;
    let name = line("name", Some(new.name), MAX_NAME_CHARS)?
        .ok_or_else(|| ApiError::bad_request("name is empty. Say what the screen is called."))?;
    let (token, hash) = new_token();
    let added = app.store.add_external_screen(&change_by(&who), agent, &name, &hash).await?;
    let id = added.ok_or_else(|| {
        ApiError::bad_request(format!(
            "This organization is at its limit of {MAX_EXTERNAL_SCREENS} external screens. \
             Remove one."
        ))
    })?;
    tracing::info!(node = %id, %agent, "external screen added");
    Ok(with_token(find(&app, &who, id).await?, token))
}

/// The external screens, and whether each has a publisher.
#[utoipa::path(
    get, path = "/api/v1/external-screens", operation_id = "list_external_screens",
    params(ListQuery), responses((status = 200, body = List<ExternalScreen>))
)]
pub async fn list(
    app: AppState,
    who: SignedIn,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<ExternalScreen>>> {
    require_owner(&app, &who).await?;
    let List { items, next } = app.store.external_screens(who.org, list.paging()?).await?;
    let elsewhere = Elsewhere::nodes(&app, ids_of(&items)).await;
    let items = items.into_iter().filter_map(|node| describe(&app, &elsewhere, node)).collect();
    Ok(Json(List { items, next }))
}

/// Revokes the screen's token, disconnects its publisher, and gives a new token.
#[utoipa::path(
    post, path = "/api/v1/external-screens/{id}/token", operation_id = "replace_publish_token",
    responses((status = 201, body = ExternalScreen))
)]
pub async fn replace_token(
    app: AppState,
    who: SignedIn,
    Path(id): Path<NodeId>,
) -> ApiResult<(StatusCode, Json<ExternalScreen>)> {
    require_owner(&app, &who).await?;
    let screen = find(&app, &who, id).await?;
    let (token, hash) = new_token();
    app.desks.of(id).replace_publish_token(change_by(&who), hash).await?;
    Ok(with_token(screen, token))
}

/// Removes the screen. Its token, its publisher and its sessions end at once.
#[utoipa::path(
    delete, path = "/api/v1/external-screens/{id}", operation_id = "remove_external_screen",
    responses((status = 204, description = "It is gone"))
)]
pub async fn remove(app: AppState, who: SignedIn, Path(id): Path<NodeId>) -> ApiResult<StatusCode> {
    require_owner(&app, &who).await?;
    find(&app, &who, id).await?;
    app.desks.of(id).remove_external(change_by(&who)).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn change_by(who: &SignedIn) -> ScreenChange {
    ScreenChange { org: who.org, by: who.person.clone(), at: Timestamp::now() }
}

fn new_token() -> (String, TokenHash) {
    let token = new_secret(TokenKind::Publish.as_str());
    let hash = TokenHash::of(&token);
    (token, hash)
}

/// Nobody publishes with a new token yet.
fn with_token(screen: ExternalScreen, token: String) -> (StatusCode, Json<ExternalScreen>) {
    (StatusCode::CREATED, Json(ExternalScreen { token: Some(token), online: false, ..screen }))
}

async fn find(app: &App, who: &SignedIn, id: NodeId) -> ApiResult<ExternalScreen> {
    let elsewhere = Elsewhere::nodes(app, [id]).await;
    let screen = app
        .store
        .node(who.org, id)
        .await?
        .and_then(|record| describe(app, &elsewhere, record.node));
    screen.ok_or_else(|| ApiError::not_found("external screen"))
}

fn describe(app: &App, elsewhere: &Elsewhere, mut node: Node) -> Option<ExternalScreen> {
    let (id, agent_id, origin) = (node.id, node.external_agent_id?, app.addresses.origin());
    with_presence(app, elsewhere, &mut node);
    Some(ExternalScreen {
        id,
        agent_id,
        name: node.name,
        online: node.online,
        last_seen_at: node.last_seen_at,
        whip_url: format!("{origin}/api/v1/external-screens/{id}/whip"),
        whep_url: format!("{origin}/api/v1/agents/{agent_id}/whep?node={id}"),
        watch_url: format!("{origin}/agents/{agent_id}/computer?node={id}"),
        token: None,
    })
}
