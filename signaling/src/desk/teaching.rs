//! Each session's newest demonstration: what its pages ask and see, and what the node is told.

use deskside_arbiter::teach::{Event, Refusal, Start};
use deskside_protocol::control::Grant;
use deskside_protocol::link::ToNode;
use deskside_protocol::steps::{Progress, TeachOrder};
use deskside_protocol::teach::DemonstrationState::{Captured, Recording};
use deskside_protocol::teach::{CutShort, Teaching};
use deskside_protocol::{DemonstrationId, OrgId, SessionId, ViewerId};
use jiff::Timestamp;

use super::Desk;
use super::handle::on_desk;
use super::task::State;
use crate::http::{ApiError, ApiResult};
use crate::storage::{Advanced, NewLesson, TeachAct};

/// The database has the truth. This is what pages are shown of it, with the node's running count.
pub(super) struct Lesson {
    pub shown: Teaching,
    org: OrgId,
    viewer: ViewerId,
    grant: Grant,
    /// Said again on a new link.
    last_order: Option<TeachOrder>,
}

impl Desk {
    pub async fn lesson_changed(&self, advanced: Advanced) {
        let _ = on_desk!(self, |state| state.lesson_changed(advanced).await);
    }
}

impl State {
    pub async fn demonstrate(&mut self, viewer: ViewerId, intent: String) -> ApiResult<()> {
        let (session, act) = self.teacher(viewer)?;
        let start = Start {
            has_browser: self.standing.report.borrow().as_ref().map(|it| it.capabilities.browser),
            grant: self.control.grant_of(viewer),
            channel: self.viewers[&viewer].channel,
            screen: self.sessions[&session].screen,
            last: self.lessons.get(&session).map(|lesson| lesson.shown.state),
        };
        let (grant, intent) = (start.admit()?, crate::teach::intent(intent)?);
        let new = NewLesson { session, intent: intent.clone() };
        let store = &self.services.store;
        let id = store.promptly(store.start_demonstration(&act, new, grant.epoch)).await?;
        tracing::info!(%session, demonstration = %id, "demonstration started");
        let (paused, cut_short, progress) = Default::default();
        let shown = Teaching { id, intent, state: Recording, paused, cut_short, progress };
        self.lessons.retain(|session, _| self.sessions.contains_key(session));
        let lesson = Lesson { shown, org: act.org, viewer, grant, last_order: None };
        self.lessons.insert(session, lesson);
        self.tell_node(ToNode::Demonstrate { grant, demonstration: id });
        self.show(|viewer| viewer.session == session);
        Ok(())
    }

    /// Any page of the session may give the order, as all are that one person's.
    pub async fn teach(&mut self, viewer: ViewerId, order: TeachOrder) -> ApiResult<()> {
        let (session, act) = self.teacher(viewer)?;
        let shown = &self.lessons.get(&session).ok_or(Refusal::State(Captured))?.shown;
        if !matches!(shown.state, Recording | Captured) {
            return Err(Refusal::State(Captured).into());
        }
        // A page must not show a pause that the node has not been told of.
        if order == TeachOrder::Pause && self.link.is_none() {
            return Err(Refusal::NodeOffline.into());
        }
        let store = &self.services.store;
        let advanced = store.promptly(store.advance(&act, shown.id, Event::Order(order))).await?;
        self.lesson_changed(advanced).await;
        Ok(())
    }

    pub async fn taught(&mut self, id: DemonstrationId, progress: Progress, full: bool) {
        let Some((session, lesson)) = self.lesson(id) else { return };
        if lesson.shown.state == Recording {
            let org = lesson.org;
            lesson.shown.progress = progress;
            if full {
                self.cut_short(org, id, CutShort::Limit).await;
            }
            self.show(|viewer| viewer.session == session);
        }
    }

    /// Stops the demonstrations whose grants have ended.
    pub async fn follow_control_in_lessons(&mut self) {
        let has_ended = |it: &&Lesson| {
            it.shown.state == Recording && self.control.grant_of(it.viewer) != Some(it.grant)
        };
        let ended: Vec<_> =
            self.lessons.values().filter(has_ended).map(|it| (it.org, it.shown.id)).collect();
        for (org, id) in ended {
            self.cut_short(org, id, CutShort::ControlEnded).await;
        }
    }

    /// The last link may have lost them.
    pub fn repeat_lessons(&mut self) {
        let live = self.lessons.values();
        let live = live.filter(|it| self.control.grant_of(it.viewer) == Some(it.grant));
        for order in
            live.flat_map(|it| it.start().into_iter().chain(it.order())).collect::<Vec<_>>()
        {
            self.tell_node(order);
        }
    }

    /// If this fails, the drafter finds the demonstration by its ended span, or its steps end it.
    async fn cut_short(&mut self, org: OrgId, id: DemonstrationId, why: CutShort) {
        let act = TeachAct { org, by: None, at: Timestamp::now() };
        let store = self.services.store.clone();
        match store.promptly(store.advance(&act, id, Event::Stopped(why))).await {
            Ok(advanced) => self.lesson_changed(advanced).await,
            Err(error) => tracing::error!(%error, "cannot record a demonstration's end"),
        }
    }

    async fn lesson_changed(&mut self, Advanced { id, order, .. }: Advanced) {
        let store = self.services.store.clone();
        let Some((session, lesson)) = self.lesson(id) else { return };
        lesson.last_order = order.or(lesson.last_order);
        let order = order.and(lesson.order());
        match store.teaching(lesson.org, id).await {
            Ok(Some(mut shown)) => {
                // Until the steps come, only the node's count is known.
                let is_early = matches!(shown.state, Recording | Captured);
                if is_early && shown.progress.steps == 0 && shown.cut_short != Some(CutShort::Lost)
                {
                    shown.progress = lesson.shown.progress;
                }
                lesson.shown = shown;
            }
            Ok(None) => drop(self.lessons.remove(&session)),
            Err(error) => tracing::error!(%error, "cannot read a demonstration"),
        }
        if let Some(order) = order {
            self.tell_node(order);
        }
        self.show(|viewer| viewer.session == session);
    }

    fn lesson(&mut self, id: DemonstrationId) -> Option<(SessionId, &mut Lesson)> {
        let mut lessons = self.lessons.iter_mut();
        lessons.find(|(_, lesson)| lesson.shown.id == id).map(|(session, it)| (*session, it))
    }

    fn teacher(&self, viewer: ViewerId) -> ApiResult<(SessionId, TeachAct)> {
        let ended = || ApiError::session_ended(None);
        let session = self.viewers.get(&viewer).ok_or_else(ended)?.session;
        let open = self.sessions.get(&session).ok_or_else(ended)?;
        Ok((
            session,
            TeachAct { org: open.org, by: Some(open.person.clone()), at: Timestamp::now() },
        ))
    }
}

impl Lesson {
    /// A node that has already begun it ignores this.
    fn start(&self) -> Option<ToNode> {
        let (grant, demonstration) = (self.grant, self.shown.id);
        (self.shown.state == Recording).then_some(ToNode::Demonstrate { grant, demonstration })
    }

    fn order(&self) -> Option<ToNode> {
        let (grant, demonstration) = (self.grant, self.shown.id);
        self.last_order.map(|order| ToNode::Teach { grant, demonstration, order })
    }
}
