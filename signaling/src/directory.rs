//! Who is signed in.

use deskside_protocol::api::Me;
use utoipa_axum::routes;

use crate::app::{AppState, Routes};
use crate::auth::SignedIn;
use crate::http::{ApiResult, Json};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(me))
}

/// The signed-in person.
#[utoipa::path(get, path = "/api/v1/me", responses((status = 200, body = Me)))]
async fn me(app: AppState, who: SignedIn) -> ApiResult<Json<Me>> {
    let role = crate::people::role(&app, &who).await?;
    let organization = app.store.organization(who.org).await?.name;
    let model = app.model.as_ref().map(|model| model.name.clone());
    Ok(Json(Me { user: who.person, role, organization, brand: app.brand.clone(), model }))
}
