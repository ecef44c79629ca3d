//! Reading the audit trail: by the page, or all of it as a file.

mod csv;
mod export;
mod filter;

use deskside_protocol::api::{AuditRow, List, Person};
use utoipa_axum::routes;

use self::filter::{FilterQuery, Parameters};
use crate::app::{AppState, Routes};
use crate::auth::SignedIn;
use crate::http::{ApiResult, Json, ListQuery, Query};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_audit))
        .routes(routes!(list_audit_people))
        .routes(routes!(export::export_audit))
}

/// The audit trail: every row for the owner and admins, and their own for a member.
#[utoipa::path(
    get, path = "/api/v1/audit",
    params(FilterQuery, ListQuery), responses((status = 200, body = List<AuditRow>))
)]
async fn list_audit(
    app: AppState,
    who: SignedIn,
    Query(given): Query<Parameters>,
    Query(filter): Query<FilterQuery>,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<AuditRow>>> {
    given.allow_filters_and(&["cursor", "limit"])?;
    let filter = filter.narrow(app.store.audit_readable_by(who.org, who.person.id).await?)?;
    Ok(Json(app.store.audit(filter, list.paging()?).await?))
}

/// The people whose rows the caller may read.
#[utoipa::path(
    get, path = "/api/v1/audit/people",
    params(ListQuery), responses((status = 200, body = List<Person>))
)]
async fn list_audit_people(
    app: AppState,
    who: SignedIn,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<List<Person>>> {
    let readable = app.store.audit_readable_by(who.org, who.person.id).await?;
    Ok(Json(app.store.audit_people(&readable, list.paging()?).await?))
}
