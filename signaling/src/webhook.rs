//! Tells an organization's own service that an agent asks for a person. Requests are signed as
//! Standard Webhooks are, so that its libraries can check them.

use std::convert::Infallible;
use std::time::Duration;

use aws_lc_rs::hmac;
use axum::http::StatusCode;
use base64::prelude::{BASE64_STANDARD, Engine};
use deskside_protocol::{AgentId, OrgId};
use futures_util::future::join_all;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::{Host, Url};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::app::{App, AppState, Routes};
use crate::auth::SignedIn;
use crate::http::outbound::{self, describe};
use crate::http::{ApiError, ApiResult, Json};
use crate::people::require_admin;
use crate::storage::{Delivery, FleetAct, WebhookTry, rfc3339};

const LOOK_EVERY: Duration = Duration::from_secs(1);
const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const MAX_URL_BYTES: usize = 2048;
const SECRET_PREFIX: &str = "whsec_";

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(read_webhook, set_webhook, remove_webhook))
        .routes(routes!(test_webhook))
}

#[derive(Serialize, ToSchema)]
struct Webhook {
    url: Option<String>,
    /// Shown only when the address is set.
    secret: Option<String>,
    last_delivery: Option<Delivery>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewWebhook {
    url: String,
}

/// The organization's webhook, and how its last delivery went.
#[utoipa::path(get, path = "/api/v1/webhook", responses((status = 200, body = Webhook)))]
async fn read_webhook(app: AppState, who: SignedIn) -> ApiResult<Json<Webhook>> {
    require_admin(&app, &who).await?;
    let (url, last) = app.store.webhook(who.org).await?.unzip();
    Ok(Json(Webhook { url, secret: None, last_delivery: last.flatten() }))
}

/// Sets the webhook's address, and gives it a new secret.
#[utoipa::path(
    put, path = "/api/v1/webhook", request_body = NewWebhook, responses((status = 200, body = Webhook))
)]
async fn set_webhook(
    app: AppState,
    who: SignedIn,
    body: ApiResult<Json<NewWebhook>>,
) -> ApiResult<Json<Webhook>> {
    require_admin(&app, &who).await?;
    let url = Url::parse(body?.0.url.trim()).ok().filter(is_usable).ok_or_else(|| {
        ApiError::bad_request(
            "url must be an http or https address of at most 2,048 characters, and not a \
             link-local one.",
        )
    })?;
    let mut key = [0; 32];
    getrandom::fill(&mut key).map_err(ApiError::internal)?;
    let secret = format!("{SECRET_PREFIX}{}", BASE64_STANDARD.encode(key));
    app.store.set_webhook(&act(who), Some((url.as_str(), &secret))).await?;
    Ok(Json(Webhook { url: Some(url.into()), secret: Some(secret), last_delivery: None }))
}

/// Removes the webhook.
#[utoipa::path(delete, path = "/api/v1/webhook", responses((status = 204, description = "It is gone")))]
async fn remove_webhook(app: AppState, who: SignedIn) -> ApiResult<StatusCode> {
    require_admin(&app, &who).await?;
    app.store.set_webhook(&act(who), None).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Sends the webhook a `test` event, if there is one.
#[utoipa::path(
    post, path = "/api/v1/webhook/test", responses((status = 202, description = "It is queued"))
)]
async fn test_webhook(app: AppState, who: SignedIn) -> ApiResult<StatusCode> {
    require_admin(&app, &who).await?;
    queue(&app, who.org, "test", json!({})).await?;
    Ok(StatusCode::ACCEPTED)
}

fn act(who: SignedIn) -> FleetAct {
    FleetAct { org: who.org, by: who.person, at: Timestamp::now() }
}

fn is_usable(url: &Url) -> bool {
    let is_link_local = match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_link_local(),
        Some(Host::Ipv6(ip)) => ip.is_unicast_link_local(),
        _ => false,
    };
    matches!(url.scheme(), "http" | "https")
        && !is_link_local
        && url.as_str().len() <= MAX_URL_BYTES
}

/// The request stands whether or not this can be queued.
pub async fn asked(app: &App, org: OrgId, agent: AgentId, reason: &str) {
    let name = app.store.any_agent(org, agent).await.ok().flatten().map(|agent| agent.name);
    let reason = deskside_redact::clean(reason, &Default::default()).unwrap_or(reason.into());
    let watch_url = app.addresses.watch_url(agent);
    let data =
        json!({ "agent": { "id": agent, "name": name }, "reason": reason, "watch_url": watch_url });
    let _ = queue(app, org, "takeover.requested", data).await;
}

async fn queue(app: &App, org: OrgId, kind: &str, data: Value) -> ApiResult<()> {
    let now = Timestamp::now();
    let body = json!({ "type": kind, "timestamp": rfc3339(now), "data": data });
    Ok(app.store.queue_webhook(org, body.to_string(), now).await?)
}

pub async fn deliver(app: &App) -> Infallible {
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        let due = app.store.claim_webhooks(Timestamp::now()).await.unwrap_or_default();
        let trying = due.iter().map(|it| async move {
            let outcome = match post(it).await {
                Ok(status) => (status.is_success(), format!("It answered {status}.")),
                Err(cause) => (false, format!("It was not reached: {cause}.")),
            };
            if let Err(error) = app.store.settle_webhook(it, outcome, Timestamp::now()).await {
                tracing::error!(%error, "cannot record a webhook's delivery");
            }
        });
        join_all(trying).await;
    }
}

async fn post(WebhookTry { id, url, secret, body, .. }: &WebhookTry) -> Result<StatusCode, String> {
    let url = Url::parse(url).map_err(|error| error.to_string())?;
    let key = BASE64_STANDARD.decode(secret.trim_start_matches(SECRET_PREFIX)).unwrap_or_default();
    let now = Timestamp::now().as_second();
    let signed = format!("{id}.{now}.{body}");
    let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), signed.as_bytes());
    let request = (outbound::client(&url, ANSWER_WITHIN)?.post(url))
        .header("content-type", "application/json")
        .header("webhook-id", id.to_string())
        .header("webhook-timestamp", now)
        .header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(signature)))
        .body(body.clone());
    request
        .send()
        .await
        .map(|answer| answer.status())
        .map_err(|error| describe(error.without_url()))
}
