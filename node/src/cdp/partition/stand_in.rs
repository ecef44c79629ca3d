//! Puppeteer reaches each page through a target for its tab. The browser does not say which tab
//! holds which page, so a browser-level session stands in for the tab's.

use serde_json::json;

use super::{Partition, Session, UNREAD};

impl Session {
    /// Whether its auto-attach takes in this page.
    pub(super) fn covers(&self, page: &str) -> bool {
        self.stands_for.as_ref().is_none_or(|only| only == page)
    }
}

impl Partition {
    pub(super) fn ask_for_stand_in(&mut self, parent: &str, page: &str) {
        let Some(session) = self.sessions.get_mut(parent) else { return };
        session.awaits.push_back(page.to_owned());
        self.send(UNREAD, parent, "Target.attachToBrowserTarget", &json!({}));
    }

    /// Presents a new browser-level session as a tab's, if one is awaited. Says whether it was.
    pub(super) fn stand_in(&mut self, parent: &str, id: &str) -> bool {
        let awaited = self.sessions.get_mut(parent).and_then(|session| session.awaits.pop_front());
        let Some(page) = awaited else { return false };
        let Some(mut info) = self.page(&page).map(|page| page.info.clone()) else {
            self.detach(id, &tab_of(&page));
            return true;
        };
        (info["type"], info["targetId"]) = ("tab".into(), tab_of(&page).into());
        self.sessions.entry(id.to_owned()).and_modify(|session| session.stands_for = Some(page));
        let params = json!({ "sessionId": id, "targetInfo": info, "waitingForDebugger": false });
        self.tell(parent, "Target.attachedToTarget", &params);
        true
    }

    pub(super) fn end_stand_ins(&mut self, page: &str) {
        for id in self.sessions_where(|session| session.stands_for.as_deref() == Some(page)) {
            // The browser would drop the page's session without a word.
            for child in self.sessions_where(|session| session.parent == id) {
                self.detach(&child, page);
            }
            self.detach(&id, &tab_of(page));
        }
    }
}

fn tab_of(page: &str) -> String {
    format!("tab-{page}")
}
