//! A webhook's retries, on SQLite and then on Postgres.

use deskside_protocol::api::Person;
use deskside_signaling::storage::*;

use crate::storage::{Db, at, on_both};

#[tokio::test]
async fn an_event_is_claimed_once_after_each_wait_and_dropped_after_the_last() {
    on_both(async |Db { store, home, .. }| {
        let by = Person { id: home.owner, name: "Owner".into() };
        let act = FleetAct { org: home.org, by, at: at(0) };
        store.queue_webhook(home.org, "unheard".into(), at(0)).await.unwrap();
        store.set_webhook(&act, Some(("https://hooks.example/a", "secret"))).await.unwrap();
        store.queue_webhook(home.org, "event".into(), at(0)).await.unwrap();
        let mut now = 0;
        for wait in WEBHOOK_WAITS.into_iter().chain([9999]) {
            assert!(store.claim_webhooks(at(now - 1)).await.unwrap().is_empty());
            let due = store.claim_webhooks(at(now)).await.unwrap();
            assert_eq!(due.iter().map(|it| &*it.body).collect::<Vec<_>>(), ["event"]);
            assert!(store.claim_webhooks(at(now)).await.unwrap().is_empty());
            store.settle_webhook(&due[0], (false, "No".into()), at(now)).await.unwrap();
            now += wait;
        }
        assert!(store.claim_webhooks(at(now)).await.unwrap().is_empty());
        assert!(!store.webhook(home.org).await.unwrap().unwrap().1.unwrap().ok);
    })
    .await;
}
