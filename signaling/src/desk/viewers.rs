//! Pages and players: their media, their quality, and what they are told.

use std::net::IpAddr;
use std::time::Instant;

use deskside_arbiter::control::Event as Control;
use deskside_arbiter::quality::Tier;
use deskside_arbiter::session::{Admission, Event};
use deskside_media::Event as Media;
use deskside_protocol::viewer::{FromPage, ToPage, View};
use deskside_protocol::{AgentId, CloseReason, Health, NodeId, OpenReason, OrgId, ProblemCode};
use deskside_protocol::{Channel, Quality, SessionId, UserId, ViewerId};
use tokio::sync::{mpsc, oneshot, watch};

use super::task::{State, now};
use super::{Desk, Peer, Routed, Watcher};
use crate::auth::Browser;
use crate::http::{ApiError, ApiResult};
use crate::ingest::IceCredentials;

/// A page that is this far behind misses the newer notices.
const NOTICE_QUEUE: usize = 16;

pub(super) struct Viewer {
    pub id: ViewerId,
    pub session: SessionId,
    pub agent: AgentId,
    pub channel: Channel,
    pub tier: Tier,
    pub via: IpAddr,
    pub browser: Browser,
    /// A WHEP player has none.
    page: Option<Outbox>,
}

struct Outbox {
    view: watch::Sender<View>,
    notices: mpsc::Sender<ToPage>,
    ended: oneshot::Sender<CloseReason>,
}

/// A page's place in a session. Dropping it detaches the viewer.
pub struct Attached {
    pub desk: Desk,
    pub org: OrgId,
    pub user: UserId,
    pub node: NodeId,
    pub session: SessionId,
    pub viewer: ViewerId,
    /// Only the newest matters, so a slow page skips some.
    pub view: watch::Receiver<View>,
    pub notices: mpsc::Receiver<ToPage>,
    pub ended: oneshot::Receiver<CloseReason>,
    /// When the page was last heard. Control that it has outlives it by a time counted from here.
    pub heard: tokio::time::Instant,
}

impl Drop for Attached {
    fn drop(&mut self) {
        let (desk, session, viewer) = (self.desk.clone(), self.session, self.viewer);
        let heard = self.heard.into_std();
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { desk.left(session, viewer, heard).await });
        }
    }
}

pub struct Player {
    pub session: SessionId,
    pub viewer: ViewerId,
    pub answer: String,
}

impl State {
    pub async fn attach_page(
        &mut self,
        desk: Desk,
        session: SessionId,
        ticket: &str,
        via: IpAddr,
    ) -> ApiResult<Attached> {
        let open = self.sessions.get_mut(&session).ok_or_else(Attached::bad_ticket)?;
        let (browser, channel) =
            open.tickets.redeem(ticket, now()).ok_or_else(Attached::bad_ticket)?;
        let (org, user, agent) = (open.org, open.person.id, open.agent);
        self.confirm_credential(&browser).await?;
        let tier = Tier::new(self.chosen_quality(user).await?);
        let id = ViewerId::generate();
        let attaching = self.apply(Event::Attach { session, viewer: id, channel }).await;
        attaching.map_err(|refusal| self.explain(refusal))?;
        self.record_channel(session, channel).await;

        let mut viewer = Viewer { id, session, agent, channel, tier, via, browser, page: None };
        let (view_in, view) = watch::channel(self.view(&viewer));
        let (notices_in, notices) = mpsc::channel(NOTICE_QUEUE);
        let (ended_in, ended) = oneshot::channel();
        if let Some(tick) = self.tick(&viewer) {
            let _ = notices_in.try_send(tick);
        }
        viewer.page = Some(Outbox { view: view_in, notices: notices_in, ended: ended_in });
        self.viewers.insert(id, viewer);
        self.route(Peer::Viewer(id));
        let (node, heard) = (self.node, now().into());
        Ok(Attached { desk, org, user, node, session, viewer: id, view, notices, ended, heard })
    }

    pub async fn attach_player(
        &mut self,
        watcher: Watcher,
        offer: &str,
        quality: Option<Quality>,
        via: IpAddr,
        browser: Browser,
    ) -> ApiResult<Player> {
        let channel = Channel::Screen;
        self.confirm_credential(&browser).await?;
        let admission = self.admit(&watcher, channel).await?;
        let quality = match quality {
            Some(quality) => quality,
            None => self.chosen_quality(watcher.person.id).await?,
        };
        let (id, agent) = (ViewerId::generate(), watcher.agent);
        let stream = self.stream_for(agent);
        self.route(Peer::Viewer(id));
        // The offer is tried first, so that a bad one opens no session.
        let joining = async {
            let answer = self.services.sfu.subscribe(stream, id, offer, quality, via).await?;
            let session = match admission {
                Admission::Join(session) => session,
                Admission::Open => self.open(watcher, OpenReason::Whep, channel, stream).await?,
            };
            let attaching = self.apply(Event::Attach { session, viewer: id, channel }).await;
            attaching.map_err(|refusal| self.explain(refusal))?;
            let viewer = Viewer {
                id,
                session,
                agent,
                channel,
                tier: Tier::new(quality),
                via,
                browser,
                page: None,
            };
            self.viewers.insert(id, viewer);
            self.record_too(session, channel).await;
            Ok(Player { session, viewer: id, answer })
        };
        let joined = joining.await;
        if joined.is_err() {
            self.stop_media(id).await;
        }
        joined
    }

    async fn chosen_quality(&self, user: UserId) -> ApiResult<Quality> {
        Ok(self.services.store.quality(user, self.node).await?.unwrap_or(Quality::Sharp))
    }

    pub async fn detach(&mut self, session: SessionId, id: ViewerId, heard: Instant) -> bool {
        if self.viewers.get(&id).is_none_or(|viewer| viewer.session != session) {
            return false;
        }
        self.viewers.remove(&id);
        self.stop_media(id).await;
        if self.control.involves(id) {
            self.note_control(Control::Left { viewer: id, heard }).await;
        }
        self.note(Event::Detach { session, viewer: id }).await;
        true
    }

    pub async fn dismiss_viewers(&mut self, session: SessionId, reason: CloseReason) {
        let own = self.viewers.values().filter(|viewer| viewer.session == session);
        let leaving: Vec<_> = own.map(|viewer| viewer.id).collect();
        for id in leaving {
            self.dismiss(id, reason).await;
        }
    }

    /// With no word of an end, so that each page looks for the node's next home.
    pub(super) fn hang_up_on_pages(&mut self) {
        self.viewers.values_mut().for_each(|viewer| viewer.page = None);
    }

    /// Stops a viewer's media, and tells its page why.
    pub(super) async fn dismiss(&mut self, id: ViewerId, reason: CloseReason) {
        if let Some(page) = self.viewers.remove(&id).and_then(|viewer| viewer.page) {
            let _ = page.ended.send(reason);
        }
        self.stop_media(id).await;
    }

    async fn stop_media(&self, id: ViewerId) {
        self.unroute(Peer::Viewer(id));
        self.services.sfu.unsubscribe(id).await;
    }

    pub async fn page_said(
        &mut self,
        id: ViewerId,
        message: FromPage,
    ) -> ApiResult<Option<Routed>> {
        let viewer = self.viewers.get_mut(&id).ok_or_else(|| ApiError::session_ended(None))?;
        let (session, sfu) = (viewer.session, &self.services.sfu);
        let mut routed = None;
        match message {
            FromPage::Offer { sdp, quality } => {
                routed = Some(self.connect_page(id, Some(&sdp), quality).await?);
            }
            FromPage::Pipe { quality } => {
                routed = Some(self.connect_page(id, None, quality).await?)
            }
            FromPage::RestartIce { ufrag, password } => {
                routed = Some(self.restart_page(id, IceCredentials { ufrag, password }).await?);
            }
            FromPage::Quality { quality } => {
                if let Some(active) = viewer.tier.choose(quality) {
                    sfu.select(id, active).await;
                }
            }
            FromPage::Channel { channel } => self.switch_channel(id, channel).await?,
            FromPage::Refresh => {
                let asking = self.apply(Event::Refresh { session }).await;
                asking.map_err(|refusal| self.explain(refusal))?;
                self.services.sfu.refresh(id).await;
            }
            FromPage::TakeControl => self.try_for_control(id, Control::Take).await?,
            FromPage::RequestControl => self.try_for_control(id, Control::Request).await?,
            FromPage::GiveBack { note } => self.give_back(id, note).await?,
            FromPage::KeepControl => self.use_control(Control::Active { viewer: id }).await?,
            FromPage::Extend => self.use_control(Control::Extend { viewer: id }).await?,
            // Any watcher may send this, and it must not cost a pass over every viewer.
            FromPage::CancelRequest if !self.control.involves(id) => {}
            FromPage::CancelRequest => {
                self.use_control(Control::CancelRequest { viewer: id }).await?
            }
            FromPage::AnswerRequest { hand_over } => {
                self.use_control(Control::Answer { viewer: id, hand_over }).await?;
            }
            FromPage::DismissAsk => self.dismiss_ask_from(id)?,
            FromPage::Demonstrate { intent } => self.demonstrate(id, intent).await?,
            FromPage::Teach { order } => self.teach(id, order).await?,
        }
        self.show_one(id);
        Ok(routed)
    }

    pub async fn media_event(&mut self, event: Media) {
        match event {
            Media::Frames { stream } => {
                let screen = self.screens.iter().find(|(_, screen)| screen.stream == stream);
                if let Some((&agent, _)) = screen {
                    self.note(Event::Frames { agent }).await;
                }
            }
            Media::PublisherConnected { stream } => {
                tracing::debug!(%stream, "a publisher's media connection is up");
            }
            Media::PublisherGone { stream, cause } => {
                tracing::info!(%stream, cause = cause.as_str(), "the node's media connection ended");
            }
            Media::ViewerConnected { viewer } => {
                let Some(&Viewer { session, .. }) = self.viewers.get(&viewer) else { return };
                self.note(Event::Media { session, viewer, connected: true }).await;
            }
            Media::ViewerGone { viewer, cause } => {
                let Some(gone) = self.viewers.get(&viewer) else { return };
                let (session, is_page) = (gone.session, gone.page.is_some());
                tracing::debug!(%session, %viewer, cause = cause.as_str(), "a viewer's media ended");
                // A page can offer again. A player is nothing but its connection.
                if is_page {
                    self.note(Event::Media { session, viewer, connected: false }).await;
                } else {
                    self.detach(session, viewer, now()).await;
                }
            }
            Media::Input { viewer } => self.input_from(viewer),
            Media::Health { viewer, health, bytes } => self.judge(viewer, health, bytes).await,
        }
    }

    async fn judge(&mut self, id: ViewerId, health: Health, bytes: u64) {
        let Some(viewer) = self.viewers.get_mut(&id) else { return };
        if let Some(session) = self.sessions.get_mut(&viewer.session) {
            session.bytes += bytes;
            if viewer.channel == Channel::Screen {
                self.services.metrics.figures.watching(session.org, id, viewer.tier.active());
            }
        }
        let Some(active) = viewer.tier.observe(health, now()) else { return };
        let change = if active == viewer.tier.chosen() { "restored" } else { "lowered" };
        tracing::debug!(viewer = %id, %active, ?health, "quality {change}");
        self.services.metrics.quality_changes.with_label_values(&[change]).inc();
        self.services.sfu.select(id, active).await;
        self.show_one(id);
    }

    /// Sends these pages their view, where it has changed.
    pub fn show(&self, which: impl Fn(&Viewer) -> bool) {
        self.viewers.values().filter(|viewer| which(viewer)).for_each(|viewer| self.update(viewer));
    }

    pub fn show_one(&self, id: ViewerId) {
        if let Some(viewer) = self.viewers.get(&id) {
            self.update(viewer);
        }
    }

    fn update(&self, viewer: &Viewer) {
        let Some(page) = &viewer.page else { return };
        let view = self.view(viewer);
        if *page.view.borrow() != view {
            page.view.send_replace(view);
        }
    }

    fn view(&self, viewer: &Viewer) -> View {
        let screen = self.screens.get(&viewer.agent);
        View {
            state: self.arbiter.state(viewer.session),
            channel: viewer.channel,
            screen: self.sessions.get(&viewer.session).map(|it| it.screen).unwrap_or_default(),
            chosen: viewer.tier.chosen(),
            active: viewer.tier.active(),
            qualities: self.external.as_ref().map_or(&Quality::ALL[..], |e| e.qualities).to_vec(),
            page: screen.and_then(|screen| screen.page.clone()),
            brief: screen.and_then(|screen| screen.brief.clone()),
            failure: screen.and_then(|screen| screen.failure.clone()),
            control: self.control_view(viewer),
            dialog: screen.and_then(|screen| screen.dialog.clone()),
            recording: self.recording_view(viewer),
            teaching: self.lessons.get(&viewer.session).map(|lesson| lesson.shown.clone()),
        }
    }

    /// Sends each page the notice that is made for it, if any.
    pub fn notify(&self, notice: impl Fn(&Viewer) -> Option<ToPage>) {
        for viewer in self.viewers.values() {
            if let Some(page) = &viewer.page
                && let Some(notice) = notice(viewer)
            {
                let _ = page.notices.try_send(notice);
            }
        }
    }

    pub fn notify_one(&self, id: ViewerId, notice: ToPage) {
        if let Some(page) = self.viewers.get(&id).and_then(|viewer| viewer.page.as_ref()) {
            let _ = page.notices.try_send(notice);
        }
    }

    pub fn tick(&self, viewer: &Viewer) -> Option<ToPage> {
        let clock = self.link.as_ref()?.clock()?;
        Some(ToPage::Tick { clock, bytes: self.sessions.get(&viewer.session)?.bytes })
    }
}

impl Attached {
    /// Says nothing of whether the session exists: the caller has shown no credential.
    pub fn bad_ticket() -> ApiError {
        let detail = "The ticket is wrong, used, or over a minute old. Ask for a new one.";
        ApiError::new(ProblemCode::Unauthenticated, detail)
    }
}
