//! The OpenAPI document, made from the routes.

use std::sync::Arc;

use axum::Extension;
use deskside_protocol::Quality;
use deskside_protocol::api::Problem;
use serde_json::{Value, json};
use utoipa::OpenApi;

use super::Json;

#[derive(OpenApi)]
#[openapi(info(title = "Deskside"), components(schemas(Problem, Quality)))]
struct Base;

#[derive(Clone)]
pub struct Document(Arc<Value>);

impl Document {
    /// `open` has the routes that take no bearer token.
    pub fn new(open: utoipa::openapi::OpenApi, private: utoipa::openapi::OpenApi) -> Self {
        let open_paths: Vec<String> = open.paths.paths.keys().cloned().collect();
        let mut document = json!(Base::openapi().merge_from(open).merge_from(private));
        document["components"]["securitySchemes"] =
            json!({ "token": { "type": "http", "scheme": "bearer" } });
        document["security"] = json!([{ "token": [] }]);
        let problem = json!({ "schema": { "$ref": "#/components/schemas/Problem" } });
        for (path, methods) in document["paths"].as_object_mut().into_iter().flatten() {
            for (_, operation) in methods.as_object_mut().into_iter().flatten() {
                operation["responses"]["default"] = json!({
                    "description": "A problem document",
                    "content": { "application/problem+json": problem },
                });
                let given = operation["parameters"].as_array().cloned().unwrap_or_default();
                let query = given.into_iter().filter(|parameter| parameter["in"] != "path");
                operation["parameters"] = path_parameters(path).chain(query).collect();
                if open_paths.contains(path) {
                    operation["security"] = json!([]);
                }
            }
        }
        Self(Arc::new(document))
    }
}

/// Every name in a route's path stands for an id.
fn path_parameters(path: &str) -> impl Iterator<Item = Value> {
    let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    names.map(|name| {
        let schema = json!({ "type": "string", "format": "uuid" });
        json!({ "name": name, "in": "path", "required": true, "schema": schema })
    })
}

/// This document.
#[utoipa::path(get, path = "/api/v1/openapi.json", responses((status = 200, body = Object)))]
pub async fn document(Extension(document): Extension<Document>) -> Json<Arc<Value>> {
    Json(document.0)
}
