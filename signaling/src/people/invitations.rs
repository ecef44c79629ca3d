//! Making one-time links, and following them.

use axum::http::StatusCode;
use deskside_protocol::api::List;
use deskside_protocol::people::{
    Acceptance, Invitation, InvitationCode, InvitationOffer, NewInvitation,
};
use deskside_protocol::{InvitationId, UserId};
use jiff::Timestamp;
use utoipa_axum::routes;

use super::{end_viewers, managed_roles, require_admin, require_owner, valid_name};
use crate::app::{AppState, Routes};
use crate::auth::sign_in::{SetCookie, signed_in};
use crate::auth::{Peer, SignedIn, new_secret, valid_email};
use crate::http::{ApiError, ApiResult, Json, ListQuery, Path, Query};
use crate::storage::{Decided, Declined, Invited, LoginChange, PeopleChange, Store, TokenHash};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(invite, list_invitations))
        .routes(routes!(withdraw_invitation))
        .routes(routes!(make_reset_link))
}

pub fn open_routes() -> Routes {
    Routes::new().routes(routes!(read_invitation)).routes(routes!(accept_invitation))
}

/// The code is in the link's fragment, which no proxy logs and no link checker sends.
pub async fn make_link(
    store: &Store,
    origin: &str,
    change: &PeopleChange,
    invited: Invited,
) -> Decided<Invitation> {
    let code = new_secret("invitation");
    let link = Some(format!("{origin}/sign-in#code={code}"));
    let made = store.invite(change, invited, &TokenHash::of(&code)).await?;
    Ok(made.map(|made| Invitation { link, ..made }))
}

/// Makes a link by which one person joins within a week.
#[utoipa::path(
    post, path = "/api/v1/invitations",
    request_body = NewInvitation, responses((status = 201, body = Invitation))
)]
async fn invite(
    app: AppState,
    who: SignedIn,
    Json(NewInvitation { role, email }): Json<NewInvitation>,
) -> ApiResult<(StatusCode, Json<Invitation>)> {
    if !managed_roles(&app, &who).await?.contains(&role) {
        return Err(Declined::Outranked.into());
    }
    let email = email.as_deref().filter(|email| !email.trim().is_empty());
    let email = email.map(valid_email).transpose()?;
    // Whether another organization has the address is not the caller's to know.
    if let Some(email) = &email
        && app.store.login_by_email(email).await?.is_some_and(|login| login.org == who.org)
    {
        return Err(Declined::EmailTaken.into());
    }
    let invited = Invited::Newcomer { role, email };
    let made = make_link(&app.store, app.addresses.origin(), &who.change(), invited).await??;
    Ok((StatusCode::CREATED, Json(made)))
}

/// The invitations that can still be accepted.
#[utoipa::path(
    get, path = "/api/v1/invitations",
    params(ListQuery), responses((status = 200, body = List<Invitation>))
)]
async fn list_invitations(
    app: AppState,
    who: SignedIn,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<Invitation>>> {
    require_admin(&app, &who).await?;
    Ok(Json(app.store.invitations(who.org, list.paging()?, Timestamp::now()).await?))
}

/// Withdraws an invitation, or a reset link.
#[utoipa::path(
    delete, path = "/api/v1/invitations/{id}",
    responses((status = 204, description = "Its link is void"))
)]
async fn withdraw_invitation(
    app: AppState,
    who: SignedIn,
    Path(id): Path<InvitationId>,
) -> ApiResult<StatusCode> {
    let roles = managed_roles(&app, &who).await?;
    let found = app.store.withdraw_invitation(&who.change(), id, roles).await??;
    found.then_some(StatusCode::NO_CONTENT).ok_or_else(|| ApiError::not_found("open invitation"))
}

/// Makes a link by which a person chooses a new way to sign in, within a day.
#[utoipa::path(
    post, path = "/api/v1/people/{id}/reset-link", responses((status = 201, body = Invitation))
)]
async fn make_reset_link(
    app: AppState,
    who: SignedIn,
    Path(id): Path<UserId>,
) -> ApiResult<(StatusCode, Json<Invitation>)> {
    require_owner(&app, &who).await?;
    let invited = Invited::Person(id);
    let made = make_link(&app.store, app.addresses.origin(), &who.change(), invited).await??;
    Ok((StatusCode::CREATED, Json(made)))
}

/// Says what a link offers, without using it up.
#[utoipa::path(
    post, path = "/api/v1/sign-in/invitation",
    request_body = InvitationCode, responses((status = 200, body = InvitationOffer))
)]
async fn read_invitation(
    app: AppState,
    Json(InvitationCode { code }): Json<InvitationCode>,
) -> ApiResult<Json<InvitationOffer>> {
    let hash = TokenHash::of(code.trim());
    Ok(Json(app.store.invitation_offer(&hash, Timestamp::now()).await??.1))
}

/// Uses a link up: sets a name, an email address and a password, and signs the browser in.
#[utoipa::path(
    post, path = "/api/v1/sign-in/accept",
    request_body = Acceptance, responses((status = 204, description = "The cookie is set"))
)]
async fn accept_invitation(
    app: AppState,
    peer: Peer,
    Json(body): Json<Acceptance>,
) -> ApiResult<(StatusCode, SetCookie)> {
    let hash = TokenHash::of(body.code.trim());
    app.store.invitation_offer(&hash, Timestamp::now()).await??;
    app.door.admit(peer).await?;
    let login = LoginChange {
        name: Some(valid_name(body.name)?),
        email: Some(valid_email(&body.email)?),
        password_hash: Some(app.door.hasher.hash(body.password).await?),
        identity: None,
    };
    let joined = app.store.accept_invitation(&hash, &login, Timestamp::now()).await??;
    app.door.refund(peer).await;
    end_viewers(&app, joined.voided).await;
    Ok((StatusCode::NO_CONTENT, signed_in(&app, joined.org, joined.user).await?))
}
