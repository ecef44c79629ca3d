//! What one replica asks all the others. One that does not answer is left out.

use std::sync::Arc;

use axum::Router;
use axum::routing::post;
use deskside_protocol::figures::LastHour;
use deskside_protocol::{OrgId, SessionId};

use super::sight;
use super::wire::ask_all;
use crate::app::{App, AppState};
use crate::http::Json;
use crate::storage::TokenHash;

const FIGURES: &str = "/replica/figures";
const LET_GO: &str = "/replica/let-go";

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route(sight::PATH, post(sight::answer))
        .route(FIGURES, post(own_hour))
        .route(LET_GO, post(close_own))
}

/// The organization's figures, over all replicas.
pub async fn last_hour(app: &App, org: OrgId) -> LastHour {
    let others = ask_all(app, FIGURES, &org).await;
    let mut hour = app.metrics.figures.last_hour(org);
    others.into_iter().for_each(|other| hour.merge(other));
    hour
}

async fn own_hour(app: AppState, Json(org): Json<OrgId>) -> Json<LastHour> {
    Json(app.metrics.figures.last_hour(org))
}

/// Ends a session, wherever it is, if one of its viewers came with this credential. Without the
/// database nobody knows its home.
pub async fn close_as_viewer(app: &App, session: SessionId, credential: TokenHash) -> bool {
    app.desks.close_as_viewer(session, credential.clone()).await
        || ask_all::<bool>(app, LET_GO, &(session, credential)).await.contains(&true)
}

async fn close_own(app: AppState, Json(asked): Json<(SessionId, TokenHash)>) -> Json<bool> {
    Json(app.desks.close_as_viewer(asked.0, asked.1).await)
}
