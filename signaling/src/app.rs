//! What handlers share, and every route.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::middleware::{from_fn_with_state, map_response};
use deskside_protocol::{Limits, ProblemCode};
use prometheus::Registry;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::desk::Desks;
use crate::http::{self, Addresses, ApiError, openapi};
use crate::metrics::{self, Metrics};
use crate::storage::Store;
use crate::{Asset, audit, auth, control, directory, health, node, pages, people, runs, watch};

pub struct App {
    pub store: Store,
    pub blobs: crate::Blobs,
    pub desks: Desks,
    /// On Postgres, even if it is the only one.
    pub replicas: Option<crate::replicas::Replicas>,
    /// Marked when any agent is changed, for the CDP connections that are open.
    pub agent_changes: tokio::sync::watch::Sender<()>,
    pub waits: crate::tools::Waits,
    pub journal: crate::journal::Queues,
    pub replaying: crate::scripts::Replaying,
    pub vault_key: crate::VaultKey,
    pub arming_seconds: u32,
    pub addresses: Addresses,
    pub front: http::Front,
    pub pings: health::Pings,
    pub cors_origins: Vec<String>,
    pub cookie_name: String,
    pub door: auth::Door,
    pub turn: crate::Turn,
    /// It words draft Skills, if there is one.
    pub model: Option<crate::teach::draft::Model>,
    pub teach: crate::teach::Shared,
    pub brand: String,
    pub limits: Limits,
    pub assets: &'static [Asset],
    pub metrics: Metrics,
    pub metrics_token: Option<crate::MetricsToken>,
    pub registry: Registry,
    pub stop: CancellationToken,
    /// What a stop waits for.
    pub tasks: TaskTracker,
}

pub type AppState = State<Arc<App>>;
pub type Routes = OpenApiRouter<Arc<App>>;

pub fn router(app: &Arc<App>) -> Router {
    // These need no credentials, or check one of their own in the address or the body.
    let (open, open_doc) = Routes::new()
        .routes(routes!(health::live))
        .routes(routes!(health::ready))
        .routes(routes!(auth::sign_in::with_link))
        .routes(routes!(auth::sign_in::with_token, auth::sign_in::ways))
        .routes(routes!(auth::sign_in::with_password))
        .routes(routes!(auth::oidc::begin))
        .routes(routes!(auth::oidc::finish))
        .merge(people::invitations::open_routes())
        .routes(routes!(watch::socket::connect))
        .routes(routes!(node::tunnel::connect))
        .routes(routes!(crate::fleet::enrol::enrol_node))
        .merge(pages::open_routes())
        .split_for_parts();
    let (private, private_doc) = Routes::new()
        .routes(routes!(auth::sign_in::sign_out))
        .routes(routes!(metrics::scrape))
        .routes(routes!(openapi::document))
        .routes(routes!(node::link::connect))
        .routes(routes!(node::media::connect))
        .routes(routes!(node::tunnel::answer))
        .merge(crate::agents::routes())
        .merge(audit::routes())
        .merge(directory::routes())
        .merge(crate::figures::routes())
        .merge(crate::fleet::routes())
        .merge(crate::ingest::routes())
        .merge(crate::journal::routes())
        .merge(people::routes())
        .merge(control::routes())
        .merge(crate::profiles::routes())
        .merge(crate::containers::routes())
        .merge(crate::recordings::routes())
        .merge(runs::routes())
        .merge(crate::scripts::routes())
        .merge(crate::teach::routes())
        .merge(crate::tools::routes())
        .merge(crate::vault::routes())
        .merge(watch::routes())
        .merge(crate::webhook::routes())
        .merge(pages::private_routes())
        .split_for_parts();

    let to_home = from_fn_with_state(app.clone(), crate::replicas::route);
    let (open, private) = match app.replicas {
        Some(_) => (open.layer(to_home.clone()), private.layer(to_home)),
        None => (open, private),
    };
    let private = private
        .method_not_allowed_fallback(wrong_method)
        .fallback(no_route)
        .layer(axum::Extension(openapi::Document::new(open_doc, private_doc, &app.cookie_name)))
        .layer(map_response(http::strangers::vouch))
        .layer(from_fn_with_state(app.clone(), auth::require))
        .layer(from_fn_with_state(app.clone(), crate::outage::let_go))
        .layer(from_fn_with_state(app.clone(), crate::figures::admit_scraper));
    open.method_not_allowed_fallback(wrong_method)
        .merge(private)
        .layer(from_fn_with_state(app.clone(), http::strangers::limit))
        .layer(from_fn_with_state(app.clone(), http::guard))
        .layer(from_fn_with_state(app.clone(), metrics::count))
        .with_state(app.clone())
}

async fn no_route() -> ApiError {
    ApiError::new(ProblemCode::NotFound, "No such route. /api/v1/openapi.json lists them all.")
}

async fn wrong_method() -> ApiError {
    let detail = "This route does not take that method. The Allow header lists those it takes.";
    ApiError::new(ProblemCode::MethodNotAllowed, detail)
}
