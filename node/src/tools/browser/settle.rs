//! Waits for what an action set going, each kind of thing for a limited time.

use std::time::Duration;

use serde_json::json;
use tokio::time::{sleep, timeout};

use super::document::Document;
use super::heard::Heard;
use super::{Outcome, Turn, in_view};

/// For a sign that something which was announced has begun.
const BEGINS_WITHIN: Duration = Duration::from_millis(500);
const REQUESTS_WITHIN: Duration = Duration::from_secs(2);
const LOADS_WITHIN: Duration = Duration::from_secs(5);
const DOWNLOADS_WITHIN: Duration = Duration::from_secs(10);
const LOOK_EVERY: Duration = Duration::from_millis(20);
/// A reply can set off another request, or a navigation.
const ROUNDS: usize = 3;

impl Turn<'_> {
    /// Asks to hear of the tab's requests, and returns its session. Nothing waits for the reply,
    /// which a page that hangs would never give.
    pub(super) async fn listen(&self) -> Outcome<String> {
        let session = self.client.attach(&self.tab).await?;
        let no_bodies =
            json!({ "maxTotalBufferSize": 1, "maxResourceBufferSize": 1, "maxPostDataSize": 1 });
        self.client.tell(&session, "Network.enable", no_bodies);
        Ok(session)
    }

    pub(super) fn stop_listening(&self) {
        if let Some(session) = self.client.heard.borrow().sessions.get(&self.tab) {
            self.client.tell(session, "Network.disable", json!({}));
        }
    }

    /// Says whether it came to that.
    pub(super) async fn hear(&self, within: Duration, wanted: impl FnMut(&Heard) -> bool) -> bool {
        let mut heard = self.client.heard.subscribe();
        timeout(within, async { heard.wait_for(wanted).await.is_ok() }).await.unwrap_or(false)
    }

    pub(super) async fn settle(&mut self) {
        for _ in 0..ROUNDS {
            if !self.client.heard.borrow().since.has_loaded {
                let _ = timeout(BEGINS_WITHIN, self.painted()).await;
            }
            self.hear(BEGINS_WITHIN, |it| !it.since.is_leaving).await;
            if !self.hear(LOADS_WITHIN, |it| it.since.loading.is_empty()).await {
                self.news.push("The page is still loading.".into());
                break;
            }
            let has_requested = self.client.heard.borrow().since.has_requested;
            if !has_requested
                || !self.hear(REQUESTS_WITHIN, |it| it.since.requests.is_empty()).await
            {
                break;
            }
            self.client.heard.send_modify(|it| it.since.has_requested = false);
            let _ = timeout(BEGINS_WITHIN, self.painted()).await;
        }
        self.stop_listening();
        let opened = self.client.heard.borrow().since.opened.clone();
        if let Some(url) = opened {
            self.new_tab_loaded(url == "about:blank").await;
        }
        self.downloads_ended().await;
    }

    async fn painted(&self) -> Option<()> {
        Document::of_tab(&self.client, &self.tab).await.ok()?.ask("painted", json!([])).await.ok()
    }

    pub(super) async fn new_tab_loaded(&self, may_be_blank: bool) {
        let _ = timeout(LOADS_WITHIN, self.look_for_new_tab(may_be_blank)).await;
    }

    /// A window that was opened for a download closes again.
    async fn look_for_new_tab(&self, may_be_blank: bool) {
        while !self.client.heard.borrow().since.has_download {
            let loaded = async {
                let tab = in_view(&self.browser).await.ok()?;
                self.tabs.iter().all(|old| old.id != tab).then_some(())?;
                let document = Document::of_tab(&self.client, &tab).await.ok()?;
                document.ask::<bool>("loaded", json!([may_be_blank])).await.ok()
            };
            if loaded.await == Some(true) {
                return;
            }
            sleep(LOOK_EVERY).await;
        }
    }

    async fn downloads_ended(&self) {
        // A load that ends on the same page has most often turned into a download.
        let went_nowhere = |it: &Heard| it.since.has_loaded && !it.since.has_navigated;
        let within = match self.expects_download {
            true => LOADS_WITHIN,
            false if went_nowhere(&self.client.heard.borrow()) => REQUESTS_WITHIN,
            false => Duration::ZERO,
        };
        if !within.is_zero() {
            self.hear(within, |it| it.since.has_download || it.since.has_navigated).await;
        }
        self.hear(DOWNLOADS_WITHIN, |it| !it.since.has_download || it.downloading.is_empty()).await;
    }
}
