//! The OpenAPI document, made from the routes.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::Extension;
use deskside_protocol::Quality;
use deskside_protocol::api::Problem;
use serde_json::{Value, json};
use utoipa::OpenApi;

use super::Json;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Deskside",
        description = "Watch an AI agent's computer, and take it over. Every error is an RFC 9457 \
                       problem with a stable `code`. Another organization's id reads as an unknown one."
    ),
    components(schemas(Problem, Quality))
)]
struct Base;

#[derive(Clone)]
pub struct Document(Arc<Value>);

impl Document {
    /// `open` has the routes that take neither a bearer token nor the cookie.
    pub fn new(
        open: utoipa::openapi::OpenApi,
        private: utoipa::openapi::OpenApi,
        cookie_name: &str,
    ) -> Self {
        let open_paths = json!(open.paths);
        let mut document = json!(Base::openapi().merge_from(open).merge_from(private));
        document["servers"] = json!([{ "url": "/" }]);
        document["security"] = json!([{ "token": [] }, { "cookie": [] }]);
        document["components"]["securitySchemes"] = json!({
            "token": {
                "type": "http", "scheme": "bearer",
                "description": "A person's, agent's, node's or external screen's token",
            },
            "cookie": {
                "type": "apiKey", "in": "cookie", "name": cookie_name,
                "description": "Set by signing in",
            },
        });
        document["components"]["responses"] = json!({
            "Unauthenticated": problem("The credential is missing, wrong or revoked"),
            "NotFound": problem("There is no such thing in the caller's organization"),
            "Problem": problem("`code` names the refusal, and `detail` gives the way out"),
        });

        let mut tags = BTreeSet::new();
        for (path, methods) in document["paths"].as_object_mut().into_iter().flatten() {
            for (method, operation) in methods.as_object_mut().into_iter().flatten() {
                complete(operation, path, open_paths[path][method].is_object());
                tags.insert(tag(path));
            }
        }
        document["tags"] = tags.into_iter().map(|name| json!({ "name": name })).collect();
        Self(Arc::new(document))
    }
}

/// Adds what is true of every route, so that no handler has to say it.
fn complete(operation: &mut Value, path: &str, is_open: bool) {
    operation["tags"] = json!([tag(path)]);
    operation["parameters"] = parameters(path, &operation["parameters"]);
    if is_open {
        operation["security"] = json!([]);
    }
    if let Some(summary) = operation["summary"].as_str() {
        operation["summary"] = summary.replace('\n', " ").into();
    }
    for (status, response) in operation["responses"].as_object_mut().into_iter().flatten() {
        if response["description"].as_str().is_none_or(str::is_empty) {
            let status = status.parse::<axum::http::StatusCode>().ok();
            response["description"] = json!(status.and_then(|status| status.canonical_reason()));
        }
    }
    let refusals = [
        ("401", "Unauthenticated", !is_open),
        ("404", "NotFound", path.contains('{')),
        ("default", "Problem", true),
    ];
    for (status, name, applies) in refusals {
        if applies {
            operation["responses"][status] =
                json!({ "$ref": format!("#/components/responses/{name}") });
        }
    }
}

fn problem(description: &str) -> Value {
    let schema = json!({ "$ref": "#/components/schemas/Problem" });
    json!({
        "description": description,
        "content": { "application/problem+json": { "schema": schema } },
    })
}

/// The first part of the path, which names what the route is about.
fn tag(path: &str) -> String {
    let path = path.strip_prefix("/api/v1").unwrap_or(path);
    match path.split('/').nth(1).unwrap_or_default() {
        "healthz" | "readyz" | "metrics" | "openapi.json" => "server",
        "me" | "sign-out" | "tokens" => "account",
        "invitations" | "organization" => "people",
        "node-enrolments" => "nodes",
        "tasks" => "runs",
        name => name,
    }
    .to_owned()
}

/// A name in a route's path stands for an id, unless the route describes it.
fn parameters(path: &str, given: &Value) -> Value {
    let given = given.as_array().map_or(&[][..], Vec::as_slice);
    let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let in_path = names.map(|name| {
        let described = (given.iter()).find(|given| {
            given["in"] == "path" && given["name"] == name && given["description"].is_string()
        });
        described.cloned().unwrap_or_else(|| {
            let schema = json!({ "type": "string", "format": "uuid" });
            json!({ "name": name, "in": "path", "required": true, "schema": schema })
        })
    });
    in_path.chain(given.iter().filter(|given| given["in"] != "path").cloned()).collect()
}

/// This document.
#[utoipa::path(get, path = "/api/v1/openapi.json", responses((status = 200, body = Object)))]
pub async fn document(Extension(document): Extension<Document>) -> Json<Arc<Value>> {
    Json(document.0)
}
