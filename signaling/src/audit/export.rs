//! Streams every row that meets a filter, newest first.

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use deskside_protocol::api::AuditRow;
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde::Deserialize;

use super::csv;
use super::filter::{FilterQuery, Parameters};
use crate::app::AppState;
use crate::auth::SignedIn;
use crate::http::{ApiResult, Query};
use crate::storage::{AuditFilter, Paging, Result, Store};

/// Rows read at a time. Between batches a slow reader holds no connection to the database.
const BATCH: u32 = 500;

#[derive(Clone, Copy, Default, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Jsonl,
    Csv,
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ExportQuery {
    /// `jsonl` by default.
    #[param(inline)]
    format: Option<Format>,
}

/// The audit trail as a file of JSON Lines or CSV.
#[utoipa::path(
    get, path = "/api/v1/audit/export", params(FilterQuery, ExportQuery),
    responses((status = 200, content((String = "application/jsonl"), (String = "text/csv"))))
)]
pub async fn export_audit(
    app: AppState,
    who: SignedIn,
    Query(given): Query<Parameters>,
    Query(filter): Query<FilterQuery>,
    Query(export): Query<ExportQuery>,
) -> ApiResult<Response> {
    given.allow_filters_and(&["format"])?;
    let filter = filter.narrow(app.store.audit_readable_by(who.org, who.person.id).await?)?;
    let format = export.format.unwrap_or_default();
    let (media_type, extension, heading) = match format {
        Format::Jsonl => ("application/jsonl", "jsonl", String::new()),
        Format::Csv => ("text/csv; charset=utf-8", "csv", csv::heading()),
    };

    let export = Export { store: app.store.clone(), filter, format };
    // Read now, while a failure can still be an error's status. A later one cuts the connection,
    // so that a part is never taken for the whole.
    let (first, next) = export.batch(None).await?;
    let rest = stream::try_unfold((export, next), |(export, before)| async move {
        if before.is_none() {
            return Ok(None);
        }
        export.batch(before).await.map(|(lines, next)| Some((lines, (export, next))))
    });
    let rest = rest.inspect_err(|error| tracing::error!(%error, "an export was cut short"));
    let body = Body::from_stream(stream::iter([Ok(heading + &first)]).chain(rest));

    let now = Timestamp::now().strftime("%Y%m%d-%H%M%S");
    let file = format!("attachment; filename=\"deskside-audit-{now}.{extension}\"");
    let headers = [(header::CONTENT_TYPE, media_type), (header::CONTENT_DISPOSITION, &*file)];
    Ok((headers, body).into_response())
}

struct Export {
    store: Store,
    filter: AuditFilter,
    format: Format,
}

impl Export {
    /// Some lines, and the cursor for the next ones if there are more.
    async fn batch(&self, before: Option<i64>) -> Result<(String, Option<i64>)> {
        let page = self.store.audit(self.filter.clone(), Paging { before, limit: BATCH }).await?;
        let line = match self.format {
            Format::Jsonl => json_line,
            Format::Csv => csv::line,
        };
        let next = page.next.and(page.items.last()).map(|row| row.seq);
        Ok((page.items.iter().map(line).collect(), next))
    }
}

fn json_line(row: &AuditRow) -> String {
    let json = serde_json::to_string(row).expect("a row is plain data");
    // Some readers end a line at these too.
    json.replace('\u{85}', "\\u0085").replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
        + "\n"
}
