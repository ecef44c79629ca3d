//! Follows one running browser: its tabs, the one in use, and whether it still answers.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use deskside_protocol::agents::ScreenKind;
use deskside_protocol::{Limits, Restarted};
use futures_util::future::{BoxFuture, FutureExt, OptionFuture};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};
use tokio::time::{MissedTickBehavior, interval, sleep_until};

use super::capture::{Capture, Frame};
use super::tabs::{Tabs, TargetInfo};
use super::{OpenDialog, Screen, TabStrip, UNRESPONSIVE_AFTER, Viewport};
use crate::cdp::{CallError, Cdp, Event, FileRoot, Notice};
use crate::overload::Allowance;
use crate::picture::source::{Sink, Want};

/// No event tells of a new title, so the tabs are listed. The answer is the browser's pulse.
const ASK_EVERY: Duration = Duration::from_secs(1);
const HUNG_AFTER: Duration = Duration::from_secs(60);
/// A page that keeps crashing is left for a blank one after this many.
const MAX_RELOADS: u32 = 2;

#[derive(Debug, thiserror::Error)]
pub enum Lost {
    #[error("the browser exited")]
    Exited,
    #[error("the browser has not answered for {HUNG_AFTER:?}")]
    Hung,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct About {
    #[serde(default)]
    session_id: String,
    target_info: Option<TargetInfo>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    target_infos: Vec<TargetInfo>,
}

pub struct Follower {
    screen: Arc<Screen>,
    cdp: Cdp,
    notices: mpsc::Receiver<Notice>,
    wanted: watch::Receiver<Option<(Want, Sink)>>,
    selected: watch::Receiver<String>,
    root: FileRoot,
    allowance: Arc<Allowance>,
    tabs: Tabs,
    capture: Option<Capture>,
    question: Option<BoxFuture<'static, Result<Listed, CallError>>>,
    answered: Instant,
}

impl Follower {
    pub fn new(
        screen: Arc<Screen>,
        cdp: Cdp,
        notices: mpsc::Receiver<Notice>,
        root: FileRoot,
        allowance: Arc<Allowance>,
    ) -> Self {
        let (wanted, tabs, answered) = (screen.wanted.subscribe(), Tabs::default(), Instant::now());
        let (selected, capture, question) = (screen.selected.subscribe(), None, None);
        Self {
            screen,
            cdp,
            notices,
            wanted,
            selected,
            root,
            allowance,
            tabs,
            capture,
            question,
            answered,
        }
    }

    /// Returns once clients can be let in: a page is open at its size.
    pub async fn set_up(&mut self, limits: &Limits) -> Result<(), CallError> {
        // Not auto-attach, which would leave every popup waiting for a debugger.
        let pages = json!({ "discover": true, "filter": [{ "type": "page" }] });
        self.cdp.call::<IgnoredAny>(None, "Target.setDiscoverTargets", pages).await?;
        let (first, session) = loop {
            if let Some(tab) = self.tabs.current() {
                break (json!({ "targetId": tab.target }), tab.session.clone());
            }
            let notice = self.notices.recv().await.ok_or(CallError::Gone)?;
            self.on_notice(notice);
        };
        let window: Value = self.cdp.call(None, "Browser.getWindowForTarget", first).await?;
        let (width, height) = (limits.window_width, limits.window_height);
        self.screen.viewport.send_replace(Viewport { width: width.into(), height: height.into() });
        self.announce();
        let size = json!({ "windowId": window["windowId"], "width": width, "height": height });
        if !self.has_window() {
            // An older browser lacks this command, and is left with the size on its command line.
            let _ = self.cdp.call::<IgnoredAny>(None, "Browser.setContentsSize", size).await;
        }
        // A first page that is navigated and read before it has ever answered can crash.
        let anything = json!({ "expression": "0" });
        let _ = self.cdp.call::<IgnoredAny>(Some(&session), "Runtime.evaluate", anything).await;
        Ok(())
    }

    pub async fn run(mut self) -> Lost {
        let mut ask = interval(ASK_EVERY);
        ask.set_missed_tick_behavior(MissedTickBehavior::Delay);
        self.answered = Instant::now();
        let mut unanswered = 0;
        loop {
            let due = self.reconcile();
            tokio::select! {
                notice = self.notices.recv() => match notice {
                    Some(notice) => self.on_notice(notice),
                    None => return Lost::Exited,
                },
                Ok(()) = self.wanted.changed() => {
                    match (self.wanted.borrow().clone(), &mut self.capture) {
                        (Some(wanted), Some(capture)) => capture.retune(wanted),
                        _ => self.capture = None,
                    }
                }
                Ok(()) = self.selected.changed() => {
                    let target = self.selected.borrow().clone();
                    self.show(&target);
                }
                () = self.screen.start_again.notified() => self.restart_capture(),
                Some(()) = OptionFuture::from(due.map(|at| sleep_until(at.into()))) => {}
                Some(()) = OptionFuture::from(self.capture.as_mut().map(Capture::started)) => {}
                Some(answer) = OptionFuture::from(self.question.as_mut()) => {
                    (self.question, self.answered, unanswered) = (None, Instant::now(), 0);
                    for info in answer.iter().flat_map(|listed| &listed.target_infos) {
                        self.tabs.update(info);
                    }
                }
                // Counting ticks, not time, spares a browser on a machine that has slept.
                _ = ask.tick() => if self.question.is_none() {
                    self.ask();
                } else {
                    unanswered += 1;
                    if ASK_EVERY * unanswered >= HUNG_AFTER {
                        return Lost::Hung;
                    }
                },
            }
        }
    }

    /// Captures the tab in view if that is wanted, and says when the capture next needs a turn.
    fn reconcile(&mut self) -> Option<Instant> {
        self.announce();
        let (now, tab) = (Instant::now(), self.tabs.current());
        let tab = tab.filter(|_| !self.screen.is_display());
        self.capture.take_if(|capture| Some(&capture.session) != tab.map(|tab| &tab.session));
        if let (None, Some(tab)) = (&self.capture, tab) {
            let (cdp, metrics) = (self.cdp.clone(), &self.screen.metrics);
            let wanted = self.wanted.borrow_and_update().clone();
            self.capture =
                wanted.map(|wanted| Capture::start(cdp, tab.session.clone(), wanted, metrics));
        }
        if !self.screen.is_display() {
            update(&self.screen.changed_at, self.capture.as_ref().and_then(|it| it.changed_at));
        }
        // A page that waits for an answer paints nothing, and has not stalled.
        let painting = self.capture.as_ref().filter(|_| tab.is_none_or(|tab| tab.dialog.is_none()));
        let overdue = painting.map_or(Duration::ZERO, |capture| capture.overdue(now));
        let silent = overdue.max(now - self.answered);
        self.screen.responsive.store(silent < UNRESPONSIVE_AFTER, Relaxed);
        self.capture.as_mut()?.advance(now)
    }

    fn announce(&self) {
        let tab = self.tabs.current();
        if let Some(tab) = tab {
            update(&self.screen.page, tab.page.clone());
        }
        update(&self.screen.tabs, self.tabs.strip());
        update(&self.screen.session, tab.map(|tab| tab.session.clone()));
        update(&self.screen.sessions, self.tabs.sessions());
        update(&self.screen.dialog, tab.and_then(|tab| tab.dialog.clone()));
    }

    fn has_window(&self) -> bool {
        *self.screen.kind.borrow() == ScreenKind::Desktop
    }

    fn show(&mut self, target: &str) {
        let is_other = self.tabs.current().is_some_and(|tab| tab.target != target);
        if is_other && self.has_window() {
            self.cdp.tell(None, "Target.activateTarget", json!({ "targetId": target }));
        }
        self.tabs.bring_forward(target);
    }

    fn ask(&mut self) {
        let pages = json!({ "filter": [{ "type": "page" }] });
        self.question = Some(self.cdp.call(None, "Target.getTargets", pages).boxed());
    }

    fn restart_capture(&mut self) {
        if self.capture.take().is_some() {
            self.screen.restarted(Restarted::Capture);
        }
    }

    fn on_notice(&mut self, notice: Notice) {
        match notice {
            Notice::Event(event) => self.on_event(&event),
            Notice::Used(target) => self.show(&target),
            Notice::Resized => {
                if let Some(capture) = &mut self.capture {
                    capture.pace.resized(Instant::now());
                }
            }
        }
    }

    fn on_event(&mut self, event: &Event) {
        let session = event.session.as_deref().unwrap_or_default();
        match &*event.method {
            "Page.screencastFrame" => {
                self.screen.metrics.frames.inc();
                let capture = self.capture.as_mut().filter(|capture| capture.session == session);
                if let (Some(capture), Some(frame)) = (capture, event.params::<Frame>()) {
                    if let Some(viewport) = frame.metadata.viewport() {
                        update(&self.screen.viewport, viewport);
                    }
                    capture.on_frame(frame, Instant::now());
                }
            }
            "Target.targetCreated" => {
                if let Some(About { target_info: Some(info), .. }) = event.params() {
                    let tab = json!({ "targetId": info.target_id, "flatten": true });
                    self.cdp.tell(None, "Target.attachToTarget", tab);
                }
            }
            "Target.attachedToTarget" => {
                if let Some(About { session_id, target_info: Some(info) }) = event.params()
                    && !info.is_frame()
                {
                    // No command announces a popup, so none could be refused.
                    if info.is_tab() && !self.allowance.allows_tab(self.tabs.count()) {
                        let tab = json!({ "targetId": info.target_id });
                        return self.cdp.tell(None, "Target.closeTarget", tab);
                    }
                    // A tab in the background paints only while it believes that it has the focus.
                    // This stays on, watched or not, because turning it off blurs the agent's page.
                    // In a window, the tab in use is truly in front, and masks must know which.
                    let on = json!({ "enabled": !self.has_window() });
                    self.cdp.tell(Some(&session_id), "Emulation.setFocusEmulationEnabled", on);
                    // Only a session that saw a dialog open can answer it.
                    self.cdp.tell(Some(&session_id), "Page.enable", json!({}));
                    self.tabs.open(session_id, info);
                }
            }
            "Target.targetInfoChanged" => {
                if let Some(About { target_info: Some(info), .. }) = event.params() {
                    self.tabs.update(&info);
                }
            }
            "Target.detachedFromTarget" => {
                if let Some(About { session_id, .. }) = event.params() {
                    self.on_closed(&session_id);
                }
            }
            "Page.javascriptDialogOpening" => {
                if let (Some(tab), Some(opening)) =
                    (self.tabs.with_session(session), event.params())
                {
                    tab.dialog =
                        Some(OpenDialog::new(self.screen.next_question(), session, opening));
                    // It also stops the tabs that share its process, so it must be seen.
                    let target = tab.target.clone();
                    self.tabs.bring_forward(&target);
                }
            }
            "Page.javascriptDialogClosed" => {
                if let Some(tab) = self.tabs.with_session(session) {
                    tab.dialog = None;
                }
            }
            "Page.downloadWillBegin" | "Page.downloadProgress" => {
                self.guard_disk(session, &event.params().unwrap_or_default());
            }
            "Inspector.targetCrashed" => self.on_crashed(session),
            "Fetch.requestPaused" => self.guard_file(&event.params().unwrap_or_default()),
            _ => {}
        }
    }

    fn on_closed(&mut self, session: &str) {
        let was_tab = self.tabs.with_session(session).is_some();
        self.tabs.close(session);
        // Clients expect to find a page, and viewers need one to look at.
        if was_tab && self.tabs.current().is_none() {
            self.cdp.tell(None, "Target.createTarget", json!({ "url": "about:blank" }));
        }
    }

    fn on_crashed(&mut self, session: &str) {
        let Some(tab) = self.tabs.with_session(session) else { return };
        tab.dialog = None;
        let crashes = tab.crashed(Instant::now());
        tracing::warn!(crashes, "a tab crashed");
        if crashes <= MAX_RELOADS {
            self.cdp.tell(Some(session), "Page.reload", json!({}));
        } else {
            self.cdp.tell(Some(session), "Page.navigate", json!({ "url": "about:blank" }));
        }
        if self.capture.as_ref().is_some_and(|capture| capture.session == session) {
            self.restart_capture();
        }
    }

    fn guard_disk(&self, session: &str, download: &Value) {
        let runs = matches!(download["state"].as_str(), None | Some("inProgress"));
        if runs && !self.allowance.allows_download() {
            let mut which = json!({ "guid": download["guid"] });
            if let Some(context) = self.tabs.temporary_context(session) {
                which["browserContextId"] = context.into();
            }
            self.cdp.tell(None, "Browser.cancelDownload", which);
        }
    }

    /// Checks the files that pages ask for themselves, which no command announces.
    fn guard_file(&self, paused: &Value) {
        let url = paused["request"]["url"].as_str().and_then(|url| url.parse().ok());
        let id = &paused["requestId"];
        if url.is_some_and(|url| self.root.holds(&url)) {
            self.cdp.tell(None, "Fetch.continueRequest", json!({ "requestId": id }));
        } else {
            let refusal = json!({ "requestId": id, "errorReason": "AccessDenied" });
            self.cdp.tell(None, "Fetch.failRequest", refusal);
        }
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.screen.responsive.store(false, Relaxed);
        update(&self.screen.tabs, TabStrip::default());
        update(&self.screen.dialog, None);
        update(&self.screen.session, None);
        update(&self.screen.sessions, Vec::new());
        update(&self.screen.changed_at, None);
    }
}

/// Wakes the watchers only if `value` is news.
fn update<T: PartialEq>(watched: &watch::Sender<T>, value: T) {
    if *watched.borrow() != value {
        watched.send_replace(value);
    }
}
