//! The routes for an agent's file root, which is on its node.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use deskside_protocol::files::{
    FileEntry, FileList, FileReply, FileRequest, MAX_PATH_BYTES, names,
};
use deskside_protocol::tools::{AccessLevel, Part};
use deskside_protocol::{AgentId, AuditKind, NodeId};
use futures_util::StreamExt;
use serde::Deserialize;
use url::form_urlencoded::byte_serialize;

use super::access::{Need, Pass, computer};
use super::manage::act;
use super::transfer::{Transfer, broken, within};
use crate::app::{App, AppState};
use crate::auth::{Caller, SignedIn};
use crate::http::{ApiError, ApiResult, Json, ListQuery, Path, Query};
use crate::storage::{Bearer, Paging};

/// A refused upload is read for so long, because closing on unread bytes would hide the refusal.
const DRAIN_WITHIN: Duration = Duration::from_secs(2);

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FolderQuery {
    /// From the file root, such as `downloads`. The root itself by default.
    path: Option<String>,
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FileQuery {
    /// From the file root, such as `downloads/invoice.pdf`.
    path: String,
}

/// Lists a folder in the agent's file root.
#[utoipa::path(
    get, path = "/api/v1/agents/{id}/files", params(FolderQuery, ListQuery),
    responses((status = 200, body = FileList))
)]
pub async fn list_files(
    app: AppState,
    caller: Caller,
    headers: HeaderMap,
    Path(id): Path<AgentId>,
    Query(folder): Query<FolderQuery>,
    Query(list): Query<ListQuery>,
) -> ApiResult<Json<FileList>> {
    let files = Files::of(&app, caller, headers, id).await?;
    let Paging::<String> { before: cursor, limit } = list.paging()?;
    if cursor.as_ref().is_some_and(|cursor| cursor.len() > MAX_PATH_BYTES) {
        return Err(ApiError::bad_request("The cursor is too long. Pass the last page's `next`."));
    }
    let path = checked(folder.path.unwrap_or_default())?;
    match files.ask(FileRequest::List { path, cursor, limit }).await? {
        (_, FileReply::Listed { list }) => Ok(Json(list)),
        _ => Err(broken()),
    }
}

/// Gets a file from the agent's file root.
#[utoipa::path(
    get, path = "/api/v1/agents/{id}/file", params(FileQuery),
    responses((status = 200, description = "Its bytes", content_type = "application/octet-stream"))
)]
pub async fn get_file(
    app: AppState,
    caller: Caller,
    headers: HeaderMap,
    Path(id): Path<AgentId>,
    file: ApiResult<Query<FileQuery>>,
) -> ApiResult<Response> {
    let files = Files::of(&app, caller, headers, id).await?;
    let path = checked(file?.0.path)?;
    let name = path.rsplit('/').next().unwrap_or_default();
    let name = String::from_iter(byte_serialize(name.as_bytes()));
    let name = name.replace('+', "%20").replace('*', "%2A");
    let (transfer, FileReply::Sending { size }) = files.ask(FileRequest::Get { path }).await?
    else {
        return Err(broken());
    };
    files.audit(AuditKind::FileRead).await?;
    // Never shown in place: a page that an agent downloaded must not run on this origin.
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{name}")),
        (header::CONTENT_LENGTH, size.to_string()),
    ];
    Ok((headers, transfer.download(size)).into_response())
}

/// Puts a file in the agent's file root, making its folders. It replaces one only once it is whole.
#[utoipa::path(
    put, path = "/api/v1/agents/{id}/file", params(FileQuery),
    request_body(description = "Its bytes", content_type = "application/octet-stream"),
    responses((status = 200, body = FileEntry))
)]
pub async fn put_file(
    app: AppState,
    caller: Caller,
    headers: HeaderMap,
    Path(id): Path<AgentId>,
    file: ApiResult<Query<FileQuery>>,
    body: Body,
) -> ApiResult<Json<FileEntry>> {
    let (announced, mut body) = (body.size_hint().lower(), body.into_data_stream());
    let storing = async {
        let files = Files::of(&app, caller, headers, id).await?;
        let path = checked(file?.0.path)?;
        within(announced, app.limits.upload_max_mib)?;
        files.put(path, &mut body).await
    };
    let stored = storing.await;
    if stored.is_err() {
        let drain = async { while let Some(Ok(_)) = body.next().await {} };
        let _ = tokio::time::timeout(DRAIN_WITHIN, drain).await;
    }
    stored.map(Json)
}

/// Deletes a file or an empty folder in the agent's file root.
#[utoipa::path(
    delete, path = "/api/v1/agents/{id}/file", params(FileQuery),
    responses((status = 204, description = "It is gone"))
)]
pub async fn delete_file(
    app: AppState,
    caller: Caller,
    headers: HeaderMap,
    Path(id): Path<AgentId>,
    file: ApiResult<Query<FileQuery>>,
) -> ApiResult<StatusCode> {
    let files = Files::of(&app, caller, headers, id).await?;
    let request = FileRequest::Delete { path: checked(file?.0.path)? };
    let (_, FileReply::Deleted) = files.ask(request).await? else { return Err(broken()) };
    files.audit(AuditKind::FileDeleted).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The node checks again. This keeps an overlong path off its link.
fn checked(path: String) -> ApiResult<String> {
    Ok(names(&path).map_err(ApiError::bad_request)?.join("/"))
}

/// A caller's way to one agent's files.
struct Files<'a> {
    app: &'a Arc<App>,
    caller: Caller,
    headers: HeaderMap,
    agent: AgentId,
    node: NodeId,
}

impl<'a> Files<'a> {
    async fn of(
        app: &'a Arc<App>,
        caller: Caller,
        headers: HeaderMap,
        agent: AgentId,
    ) -> ApiResult<Self> {
        let node = computer(app, &caller, agent, Need::Control).await?;
        Ok(Self { app, caller, headers, agent, node })
    }

    async fn ask(&self, request: FileRequest) -> ApiResult<(Transfer, FileReply)> {
        let (desk, by_agent) =
            (self.app.desks.of(self.node), self.caller.bearer == Bearer::Agent(self.agent));
        if by_agent {
            let reads = matches!(request, FileRequest::List { .. } | FileRequest::Get { .. });
            let level = if reads { AccessLevel::Read } else { AccessLevel::Files };
            let permits = crate::tools::permit::read(self.app, self.caller.org, self.agent).await?;
            permits
                .allow_parts(level, &[Part::Files])
                .map_err(|why| crate::auth::forbidden(&why))?;
        }
        let (app, headers) = (self.app.clone(), self.headers.clone());
        let pass = Pass { app, headers, agent: self.agent, node: self.node };
        Transfer::start(desk.open_files(self.agent, request, by_agent).await?, pass).await
    }

    async fn put(&self, path: String, body: &mut BodyDataStream) -> ApiResult<FileEntry> {
        let (transfer, FileReply::Ready) = self.ask(FileRequest::Put { path }).await? else {
            return Err(broken());
        };
        let reply = transfer.upload(body, self.app.limits.upload_max_mib).await?;
        let FileReply::Stored { entry } = reply else { return Err(broken()) };
        self.audit(AuditKind::FileWritten).await?;
        Ok(entry)
    }

    /// Only people's acts are audited, and without the file's name, which may say too much.
    async fn audit(&self, kind: AuditKind) -> ApiResult<()> {
        let Bearer::Person(person) = self.caller.bearer.clone() else { return Ok(()) };
        let who = SignedIn { org: self.caller.org, person };
        let mut ledger = self.app.store.ledger(who.org).await?;
        ledger.append(act(&who, self.agent).entry(kind, Some(self.node))).await?;
        Ok(ledger.commit().await?)
    }
}
