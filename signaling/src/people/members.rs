//! Adding people, changing their roles, and removing them.

use axum::http::StatusCode;
use deskside_protocol::api::{AddedMember, List, Member, NewMember};
use deskside_protocol::people::{Organization, OrganizationChange, RoleChange};
use deskside_protocol::{Role, UserId};
use utoipa_axum::routes;

use super::{managed_roles, require_admin, require_owner, valid_name};
use crate::app::{AppState, Routes};
use crate::auth::{self, SignedIn};
use crate::http::{ApiError, ApiResult, Json, ListQuery, Path, Query};
use crate::replicas::{News, announce};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(add_person, list_people))
        .routes(routes!(change_role, remove_person))
        .routes(routes!(rename_organization))
}

/// Adds an admin or a member with no invitation. Their token is shown only here.
#[utoipa::path(
    post, path = "/api/v1/people",
    request_body = NewMember, responses((status = 201, body = AddedMember))
)]
async fn add_person(
    app: AppState,
    who: SignedIn,
    Json(new): Json<NewMember>,
) -> ApiResult<(StatusCode, Json<AddedMember>)> {
    require_owner(&app, &who).await?;
    if new.role == Role::Owner {
        let detail = "Send admin or member. For another owner, invite one or change a role.";
        return Err(ApiError::bad_request(detail));
    }
    let member = app.store.add_person(&who.change(), &valid_name(new.name)?, new.role).await??;
    let token = auth::issue_api_token(&app.store, who.org, member.id).await?;
    tracing::info!(user = %member.id, role = %member.role, "person added");
    Ok((StatusCode::CREATED, Json(AddedMember { member, token })))
}

/// The organization's people.
#[utoipa::path(
    get, path = "/api/v1/people", params(ListQuery), responses((status = 200, body = List<Member>))
)]
async fn list_people(
    app: AppState,
    who: SignedIn,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<Member>>> {
    require_admin(&app, &who).await?;
    Ok(Json(app.store.people(who.org, list.paging()?).await?))
}

/// Changes a person's role. It applies at once to what they watch and control.
#[utoipa::path(
    patch, path = "/api/v1/people/{id}",
    request_body = RoleChange, responses((status = 200, body = Member))
)]
async fn change_role(
    app: AppState,
    who: SignedIn,
    Path(id): Path<UserId>,
    Json(RoleChange { role }): Json<RoleChange>,
) -> ApiResult<Json<Member>> {
    require_owner(&app, &who).await?;
    let shared = app.0.clone();
    // On a task of its own, so that a caller who hangs up cannot leave it half done.
    let change = app.tasks.spawn(async move {
        let member = shared.store.set_role(&who.change(), id, role).await??;
        announce(&shared, News::RoleChanged { user: id, role }).await?;
        tracing::info!(user = %id, %role, "role changed");
        Ok(Json(member))
    });
    change.await.map_err(ApiError::internal)?
}

/// Removes a person. Their control and their sessions end at once, and an owner gets their nodes.
#[utoipa::path(
    delete, path = "/api/v1/people/{id}", responses((status = 204, description = "They are gone"))
)]
async fn remove_person(
    app: AppState,
    who: SignedIn,
    Path(id): Path<UserId>,
) -> ApiResult<StatusCode> {
    let roles = managed_roles(&app, &who).await?;
    let shared = app.0.clone();
    let removal = app.tasks.spawn(async move {
        shared.store.remove_person(&who.change(), id, roles).await??;
        announce(&shared, News::PersonRemoved { user: id }).await?;
        tracing::info!(user = %id, "person removed");
        Ok(StatusCode::NO_CONTENT)
    });
    removal.await.map_err(ApiError::internal)?
}

/// Renames the caller's organization.
#[utoipa::path(
    patch, path = "/api/v1/organization",
    request_body = OrganizationChange, responses((status = 200, body = Organization))
)]
async fn rename_organization(
    app: AppState,
    who: SignedIn,
    Json(new): Json<OrganizationChange>,
) -> ApiResult<Json<Organization>> {
    require_owner(&app, &who).await?;
    let name = valid_name(new.name)?;
    app.store.rename_organization(&who.change(), &name).await?;
    Ok(Json(Organization { id: who.org, name }))
}
