//! What the browser's events have said: what an action set going, and what came of it.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

/// Of each kind of thing that is followed. More are not waited for.
const MAX_FOLLOWED: usize = 256;

#[derive(Default)]
pub struct Heard {
    /// By target.
    pub sessions: HashMap<String, String>,
    /// The names of the downloads under way, by their ids.
    pub downloading: HashMap<String, String>,
    /// Those that have ended since the last result.
    pub downloaded: Vec<Download>,
    pub since: Since,
}

pub enum Download {
    Saved { path: String },
    Failed { name: String },
}

/// Since the action began.
#[derive(Default)]
pub struct Since {
    /// A navigation has been asked for, and has yet to start.
    pub is_leaving: bool,
    pub loading: HashSet<String>,
    pub has_loaded: bool,
    pub has_navigated: bool,
    /// Those that scripts made.
    pub requests: HashSet<String>,
    pub has_requested: bool,
    /// The address of a window that was opened.
    pub opened: Option<String>,
    pub has_download: bool,
    /// The field that asked for files.
    pub chooser: Option<i64>,
}

impl Heard {
    /// Says whether the event mattered.
    pub fn note(&mut self, method: &str, params: &Value) -> bool {
        let text = |key: &str| params[key].as_str().unwrap_or_default().to_owned();
        let since = &mut self.since;
        match method {
            "Target.attachedToTarget" => {
                let target = params["targetInfo"]["targetId"].as_str().unwrap_or_default();
                self.sessions.insert(target.to_owned(), text("sessionId"));
            }
            "Target.detachedFromTarget" => {
                self.sessions.retain(|_, session| params["sessionId"] != **session);
                since.loading.remove(&text("targetId"));
            }
            "Page.frameRequestedNavigation" => {
                since.is_leaving = params["disposition"] == "currentTab";
            }
            "Page.frameStartedLoading" if since.loading.len() < MAX_FOLLOWED => {
                (since.is_leaving, since.has_loaded) = (false, true);
                since.loading.insert(text("frameId"));
            }
            "Page.frameStoppedLoading" | "Page.frameDetached" => {
                since.loading.remove(&text("frameId"));
            }
            "Page.frameNavigated" | "Page.navigatedWithinDocument" => {
                (since.is_leaving, since.has_navigated) = (false, true);
                // A document that has been left never ends its requests.
                if params["frame"].is_object() && params["frame"]["parentId"].is_null() {
                    since.requests.clear();
                }
            }
            "Page.windowOpen" => since.opened = Some(text("url")),
            "Page.fileChooserOpened" => since.chooser = params["backendNodeId"].as_i64(),
            "Network.requestWillBeSent"
                if matches!(params["type"].as_str(), Some("Fetch" | "XHR"))
                    && since.requests.len() < MAX_FOLLOWED =>
            {
                since.has_requested = true;
                since.requests.insert(text("requestId"));
            }
            "Network.loadingFinished" | "Network.loadingFailed" => {
                return since.requests.remove(&text("requestId"));
            }
            "Browser.downloadWillBegin" if self.downloading.len() < MAX_FOLLOWED => {
                since.has_download = true;
                self.downloading.insert(text("guid"), text("suggestedFilename"));
            }
            "Browser.downloadProgress" if params["state"] != "inProgress" => {
                let Some(name) = self.downloading.remove(&text("guid")) else { return false };
                self.downloaded.truncate(MAX_FOLLOWED - 1);
                self.downloaded.push(match params["filePath"].as_str() {
                    _ if params["state"] != "completed" => Download::Failed { name },
                    Some(path) => Download::Saved { path: path.to_owned() },
                    None => Download::Saved { path: format!("{}/{name}", crate::cdp::DOWNLOADS) },
                });
            }
            _ => return false,
        }
        true
    }
}
