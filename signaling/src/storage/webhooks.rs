//! Each organization's webhook, and the events that wait for it.

use deskside_protocol::{AuditKind, OrgId};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use sqlx::{Row, query};
use uuid::Uuid;

use super::row::Columns;
use super::{AuditEntry, FleetAct, Result, Store};

/// In an organization. A newer event is dropped.
const MAX_WAITING: i64 = 1000;
const CLAIMED_AT_ONCE: i64 = 16;
/// After each failed try. The try after the last of these is the last.
pub const WEBHOOK_WAITS: [i64; 5] = [2, 15, 60, 120, 300];
/// Longer than a try takes, so that one whose server died is made again.
const CLAIM_FOR: SignedDuration = SignedDuration::from_secs(30);

#[derive(Debug, Clone, serde::Serialize, utoipa::ToSchema)]
pub struct Delivery {
    pub at: String,
    pub ok: bool,
    pub detail: String,
}

/// One try that this server is to make. It has no `Debug`, as it holds the secret.
pub struct WebhookTry {
    pub id: Uuid,
    pub org: OrgId,
    pub url: String,
    pub secret: String,
    pub body: String,
    /// Counting this one.
    pub tries: usize,
}

impl Store {
    /// Its address, and how its last try went.
    pub async fn webhook(&self, org: OrgId) -> Result<Option<(String, Option<Delivery>)>> {
        let select = query("SELECT * FROM webhooks WHERE organization_id = $1");
        let row = select.bind(org.to_string()).fetch_optional(&self.reader).await?;
        let Some(row) = row else { return Ok(None) };
        let ok = row.try_get::<Option<i64>, _>("last_ok")? == Some(1);
        let last = row.maybe_time("last_at")?.zip(row.maybe("last_detail")?);
        Ok(Some((row.parse("url")?, last.map(|(at, detail)| Delivery { at, ok, detail }))))
    }

    /// Takes the address and the secret or, with `None`, removes it. What was waiting is dropped.
    pub async fn set_webhook(&self, act: &FleetAct, to: Option<(&str, &str)>) -> Result<()> {
        let mut ledger = self.ledger(act.org).await?;
        for delete in [
            "DELETE FROM webhook_events WHERE organization_id = $1",
            "DELETE FROM webhooks WHERE organization_id = $1",
        ] {
            query(delete).bind(act.org.to_string()).execute(ledger.connection()).await?;
        }
        if let Some((url, secret)) = to {
            query("INSERT INTO webhooks (organization_id, url, secret) VALUES ($1, $2, $3)")
                .bind(act.org.to_string())
                .bind(url.to_owned())
                .bind(secret.to_owned())
                .execute(ledger.connection())
                .await?;
        }
        // The rest of such an address is often a credential.
        let detail = to.map(|(url, _)| json!({ "subject": deskside_redact::origin(url) }));
        ledger.append(AuditEntry { detail, ..act.entry(AuditKind::WebhookChanged, None) }).await?;
        ledger.commit().await
    }

    /// Does nothing if the organization has no webhook.
    pub async fn queue_webhook(&self, org: OrgId, body: String, now: Timestamp) -> Result<()> {
        query(
            "INSERT INTO webhook_events (id, organization_id, body, tries, due_at)
             SELECT $1, organization_id, $3, 0, $4 FROM webhooks WHERE organization_id = $2
                AND (SELECT COUNT(*) FROM webhook_events WHERE organization_id = $2) < $5",
        )
        .bind(Uuid::now_v7().to_string())
        .bind(org.to_string())
        .bind(body)
        .bind(now.as_millisecond())
        .bind(MAX_WAITING)
        .execute(&self.writer)
        .await?;
        Ok(())
    }

    /// The tries that are due. No other server gets the same.
    pub async fn claim_webhooks(&self, now: Timestamp) -> Result<Vec<WebhookTry>> {
        let due = query(
            "SELECT e.*, w.url, w.secret FROM webhook_events e
             JOIN webhooks w ON w.organization_id = e.organization_id
             WHERE e.due_at <= $1 ORDER BY e.due_at LIMIT $2",
        );
        let due = due.bind(now.as_millisecond()).bind(CLAIMED_AT_ONCE);
        let mut claimed = Vec::new();
        for row in due.fetch_all(&self.reader).await? {
            let (id, tries): (Uuid, i64) = (row.parse("id")?, row.try_get("tries")?);
            let claim = query(
                "UPDATE webhook_events SET tries = tries + 1, due_at = $3 WHERE id = $1 AND tries = $2",
            );
            let claim =
                claim.bind(id.to_string()).bind(tries).bind((now + CLAIM_FOR).as_millisecond());
            if claim.execute(&self.writer).await?.rows_affected() == 1 {
                claimed.push(WebhookTry {
                    id,
                    org: row.parse("organization_id")?,
                    url: row.parse("url")?,
                    secret: row.parse("secret")?,
                    body: row.parse("body")?,
                    tries: tries as usize + 1,
                });
            }
        }
        Ok(claimed)
    }

    pub async fn settle_webhook(
        &self,
        made: &WebhookTry,
        (ok, detail): (bool, String),
        now: Timestamp,
    ) -> Result<()> {
        let id = made.id.to_string();
        let settle = match WEBHOOK_WAITS.get(made.tries - 1).filter(|_| !ok) {
            Some(seconds) => query("UPDATE webhook_events SET due_at = $2 WHERE id = $1")
                .bind(id)
                .bind(now.as_millisecond() + seconds * 1000),
            None => query("DELETE FROM webhook_events WHERE id = $1").bind(id),
        };
        settle.execute(&self.writer).await?;
        query(
            "UPDATE webhooks SET last_at = $3, last_ok = $4, last_detail = $5
             WHERE organization_id = $1 AND secret = $2",
        )
        .bind(made.org.to_string())
        .bind(made.secret.clone())
        .bind(now.as_millisecond())
        .bind(i64::from(ok))
        .bind(detail)
        .execute(&self.writer)
        .await?;
        Ok(())
    }
}
