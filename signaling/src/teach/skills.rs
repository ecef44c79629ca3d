//! The routes for Skills.

use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use deskside_protocol::api::List;
use deskside_protocol::teach::{Skill, SkillChange};
use deskside_protocol::{AgentId, SkillId};
use utoipa_axum::routes;

use super::draft::skill_md;
use super::messages::party;
use super::{act_of, announce};
use crate::app::{App, AppState, Routes};
use crate::auth::{Caller, SignedIn};
use crate::http::{ApiError, ApiResult, Json, ListQuery, Path, Query};
use crate::people::require_admin;
use crate::storage::Bearer;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_skills))
        .routes(routes!(read_skill, change_skill, delete_skill))
        .routes(routes!(export_skill))
}

/// The agent's own Skills, and those that are shared with every agent.
#[utoipa::path(
    get, path = "/api/v1/agents/{id}/skills", params(ListQuery),
    responses((status = 200, body = List<Skill>))
)]
async fn list_skills(
    app: AppState,
    caller: Caller,
    Path(id): Path<AgentId>,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<Skill>>> {
    party(&app, &caller, id).await?;
    Ok(Json(app.store.skills(caller.org, id, list.paging()?).await?))
}

/// One Skill.
#[utoipa::path(get, path = "/api/v1/skills/{id}", responses((status = 200, body = Skill)))]
async fn read_skill(
    app: AppState,
    caller: Caller,
    Path(id): Path<SkillId>,
) -> ApiResult<Json<Skill>> {
    readable(&app, &caller, id).await.map(Json)
}

/// A Skill as Markdown, with `name` and `description` in its front matter.
#[utoipa::path(
    get, path = "/api/v1/skills/{id}/SKILL.md",
    responses((status = 200, body = String, content_type = "text/markdown"))
)]
async fn export_skill(
    app: AppState,
    caller: Caller,
    Path(id): Path<SkillId>,
) -> ApiResult<impl IntoResponse> {
    let headers = [
        (header::CONTENT_TYPE, "text/markdown; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"SKILL.md\""),
    ];
    Ok((headers, skill_md(&readable(&app, &caller, id).await?)))
}

/// Shares a Skill with every agent of the organization, or stops sharing it.
#[utoipa::path(
    patch, path = "/api/v1/skills/{id}",
    request_body = SkillChange, responses((status = 200, body = Skill))
)]
async fn change_skill(
    app: AppState,
    who: SignedIn,
    Path(id): Path<SkillId>,
    Json(change): Json<SkillChange>,
) -> ApiResult<Json<Skill>> {
    require_admin(&app, &who).await?;
    app.store.share_skill(&act_of(&who), id, change.shared).await?;
    app.store.skill(who.org, id).await?.map(Json).ok_or_else(missing)
}

/// Deletes a Skill. Its demonstration is kept for 30 days.
#[utoipa::path(
    delete, path = "/api/v1/skills/{id}", responses((status = 204, description = "It is gone"))
)]
async fn delete_skill(
    app: AppState,
    who: SignedIn,
    Path(id): Path<SkillId>,
) -> ApiResult<StatusCode> {
    let skill = app.store.skill(who.org, id).await?.ok_or_else(missing)?;
    if skill.approved_by.id != who.person.id {
        require_admin(&app, &who).await?;
    }
    announce(&app, app.store.delete_skill(&act_of(&who), id).await?).await;
    Ok(StatusCode::NO_CONTENT)
}

async fn readable(app: &App, caller: &Caller, id: SkillId) -> ApiResult<Skill> {
    let skill = app.store.skill(caller.org, id).await?.ok_or_else(missing)?;
    let reader = match caller.bearer {
        Bearer::Agent(own) if skill.shared => own,
        _ => skill.agent_id,
    };
    party(app, caller, reader).await?;
    Ok(skill)
}

fn missing() -> ApiError {
    ApiError::not_found("Skill")
}
