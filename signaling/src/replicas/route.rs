//! Takes each request that needs a node's desk to that node's home.

use std::str::FromStr;

use axum::body::Body;
use axum::extract::{MatchedPath, Request};
use axum::http::Method;
use axum::middleware::Next;
use axum::response::Response;
use deskside_protocol::api::OpenSession;
use deskside_protocol::link::LINK_PATH;
use deskside_protocol::{CloseReason, ProblemCode};

use super::wire::Forwarded;
use crate::app::AppState;
use crate::auth::Caller;
use crate::fleet::to_the_end;
use crate::http::{ApiError, ApiResult, read_body};
use crate::storage::{Lead, StorageError};

/// Stands before every handler, and behind the check of credentials.
pub async fn route(app: AppState, request: Request, next: Next) -> ApiResult<Response> {
    let Some(replicas) = &app.replicas else { return Ok(next.run(request).await) };
    let (mut request, lead) = lead_of(request).await?;
    let found = match lead {
        Some(lead) => app.store.home_of(lead).await?,
        None => None,
    };
    let Some((node, mut home)) = found else { return Ok(next.run(request).await) };
    let is_forwarded = request.extensions().get::<Forwarded>().is_some();
    let mut from = None;
    // Each round after the first follows a move of the node.
    for _ in 0..3 {
        match home {
            Some(home) if home.id == replicas.me.id && replicas.homes.has(node) => {
                return Ok(next.run(request).await);
            }
            Some(home) if home.id != replicas.me.id => {
                if is_forwarded {
                    break;
                }
                if let Some(response) = replicas.forward(&app, &home, &mut request).await {
                    return Ok(response);
                }
                // Only the node's own call shows that its home no longer has it.
                if request.uri().path() != LINK_PATH {
                    let detail = "The replica that has this computer does not answer. Try again in \
                                  a few seconds. If it lasts, check that replica's replica_listen.";
                    return Err(ApiError::new(ProblemCode::Unavailable, detail));
                }
                from = Some(home.id);
            }
            // A node with no home is offline, which any desk can tell a stranger.
            _ if request.extensions().get::<Caller>().is_none() => {
                return Ok(next.run(request).await);
            }
            _ => {}
        }
        if app.stop.is_cancelled() {
            break;
        }
        let shared = app.0.clone();
        let settling = to_the_end(&app, async move {
            let replicas = shared.replicas.as_ref().expect("it was a replica a moment ago");
            Ok(replicas.settle(&shared, node, from, CloseReason::NodeUnavailable).await?)
        });
        home = settling.await?;
        if home.is_none() {
            return Ok(next.run(request).await);
        }
    }
    Err(StorageError::Moved.into())
}

/// `None` if any replica can answer. That includes a request whose ids cannot be read.
async fn lead_of(request: Request) -> ApiResult<(Request, Option<Lead>)> {
    let route = request.extensions().get::<MatchedPath>().map(MatchedPath::as_str);
    if request.method() == Method::POST && route == Some("/api/v1/agents/{id}/sessions") {
        let (parts, body) = request.into_parts();
        let body = read_body(Request::from_parts(parts.clone(), body), "application/json").await?;
        let named = serde_json::from_slice::<OpenSession>(&body).ok().and_then(|it| it.node_id);
        let request = Request::from_parts(parts, Body::from(body));
        let lead = named.map(Lead::Node).or_else(|| lead_in_head(&request));
        return Ok((request, lead));
    }
    let lead = route.and_then(|_| lead_in_head(&request));
    Ok((request, lead))
}

fn lead_in_head(request: &Request) -> Option<Lead> {
    fn id<T: FromStr>(text: &str, lead: fn(T) -> Lead) -> Option<Lead> {
        // As the handler will read it.
        url::form_urlencoded::parse(text.as_bytes()).next()?.0.parse().ok().map(lead)
    }
    let (uri, method) = (request.uri(), request.method().as_str());
    let path: Vec<_> = uri.path().strip_prefix("/api/v1/")?.split('/').collect();
    match (method, path.as_slice()) {
        (_, ["node", ..]) => request.extensions().get::<Caller>()?.node().ok().map(Lead::Node),
        (_, ["agents", _, "profiles", node, ..])
        | ("PATCH", ["nodes", node])
        | (_, ["external-screens", node, ..]) => id(node, Lead::Node),
        (_, ["agents", agent, "whep" | "computer"]) => {
            let mut query = url::form_urlencoded::parse(uri.query().unwrap_or("").as_bytes());
            match query.find(|(name, _)| name == "node") {
                Some((_, node)) => id(&node, Lead::Node),
                None => id(agent, Lead::Agent),
            }
        }
        (_, ["agents", agent, "sessions" | "cdp" | "mcp" | "control" | "ask" | "journal"])
        | (_, ["agents", agent, "wake" | "sleep" | "files" | "file"]) => id(agent, Lead::Agent),
        ("DELETE", ["sessions", session]) | (_, ["sessions", session, _, ..]) => {
            id(session, Lead::Session)
        }
        // These wait for the actions that the home has yet to write down.
        (_, ["runs", run, "journal" | "script"]) => id(run, Lead::Run),
        (_, ["scripts", script, "replays"]) => id(script, Lead::Script),
        _ => None,
    }
}
