//! Opening and ending sessions.

use deskside_arbiter::control;
use deskside_arbiter::rate::{RateLimiter, TooOften};
use deskside_arbiter::session::{Admission, Event, Refusal};
use deskside_protocol::agents::ScreenKind;
use deskside_protocol::api::{self, Person};
use deskside_protocol::{AgentId, Channel, CloseReason, OpenReason, OrgId, ProblemCode};
use deskside_protocol::{Role, SessionId, StreamId, UserId};
use jiff::Timestamp;

use super::control::access_of;
use super::task::{Screen, State, now};
use super::tickets::Tickets;
use super::{Peer, lock};
use crate::auth::Browser;
use crate::http::{ApiError, ApiResult};
use crate::storage::{NewSession, Opening, StorageError, Store};

/// Unused tickets that a session keeps, beyond one for each viewer that it may have.
const SPARE_TICKETS: usize = 32;

/// A person who wants to watch an agent on this node.
#[derive(Debug, Clone)]
pub struct Watcher {
    pub org: OrgId,
    pub person: Person,
    pub role: Role,
    pub agent: AgentId,
}

pub(super) struct Session {
    pub org: OrgId,
    pub person: Person,
    pub role: Role,
    pub agent: AgentId,
    /// The one that it was last on.
    pub channel: Channel,
    /// It ends if the agent is given another.
    pub screen: ScreenKind,
    pub tickets: Tickets,
    /// Video sent to its viewers since it opened.
    pub bytes: u64,
    pub recorded: super::recording::Recorded,
}

impl Session {
    pub fn watcher(&self) -> Watcher {
        Watcher { org: self.org, person: self.person.clone(), role: self.role, agent: self.agent }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Closing {
    org: OrgId,
    session: SessionId,
    reason: CloseReason,
    at: Timestamp,
}

impl State {
    pub async fn open_for_page(
        &mut self,
        watcher: Watcher,
        channel: Channel,
    ) -> ApiResult<(SessionId, bool)> {
        match self.admit(&watcher, channel).await? {
            Admission::Join(session) => Ok((session, false)),
            Admission::Open => {
                let stream = self.stream_for(watcher.agent);
                Ok((self.open(watcher, OpenReason::Watch, channel, stream).await?, true))
            }
        }
    }

    pub async fn admit(&mut self, watcher: &Watcher, channel: Channel) -> ApiResult<Admission> {
        self.may_watch(watcher).await?;
        let (user, agent) = (watcher.person.id, watcher.agent);
        // A page that reloads gets back into its session, even while the node drains or relinks.
        let rejoins = (self.sessions.values())
            .any(|open| (open.person.id, open.agent, open.channel) == (user, agent, channel));
        if !rejoins {
            self.check_open(watcher, channel).await?;
        }
        match self.arbiter.admit(user, agent) {
            Ok(admission) => Ok(admission),
            Err(Refusal::NodeFull) => {
                let mut open = self.services.store.open_sessions(watcher.org).await?;
                let scope = self.services.limits.scope;
                open.retain(|session| {
                    session.node_id == self.node
                        && scope.computer_of(session.agent_id) == scope.computer_of(agent)
                });
                Err(self.explain(Refusal::NodeFull).with_sessions(open))
            }
            Err(refusal) => Err(self.explain(refusal)),
        }
    }

    /// The stream that the agent's screen has, or a new one for it.
    pub fn stream_for(&self, agent: AgentId) -> StreamId {
        let external = self.external.as_ref().map(|external| external.stream);
        let stream = external.or(self.screens.get(&agent).map(|screen| screen.stream));
        stream.unwrap_or_else(StreamId::generate)
    }

    /// Opens a session that [`State::admit`] has allowed. It exists only once its audit row does.
    pub async fn open(
        &mut self,
        watcher: Watcher,
        reason: OpenReason,
        channel: Channel,
        stream: StreamId,
    ) -> ApiResult<SessionId> {
        let watcher = self.confirm(watcher).await?;
        self.may_watch(&watcher).await?;
        let Watcher { org, agent, person, role } = watcher.clone();
        let user = person.id;
        let brief = self.services.store.brief(org, agent).await?;
        let screen = self.screen_of(agent).await?;
        let session = SessionId::generate();
        let too_often =
            |refusal: TooOften| ApiError::too_often("sessions opened", refusal.retry_after);
        self.with_open_rate(user, |rate| rate.admit(now())).map_err(too_often)?;
        let (bucket, limit) =
            (format!("opens {user}"), self.services.limits.session_opens_per_minute);
        if let Err(refusal) = self.services.store.admit_act(bucket.clone(), limit).await {
            self.with_open_rate(user, RateLimiter::refund);
            return Err(too_often(refusal));
        }
        if let Err(error) = self.write_opening(session, watcher, reason, channel).await {
            self.with_open_rate(user, RateLimiter::refund);
            self.services.store.refund_act(bucket).await;
            return Err(error);
        }

        let run = brief.as_ref().map(|brief| brief.run_id);
        self.screens.entry(agent).or_insert(Screen {
            org,
            stream,
            page: None,
            brief,
            failure: None,
            dialog: None,
        });
        self.route(Peer::Stream(stream));
        let tickets =
            Tickets::new(self.services.limits.viewers_per_session as usize + SPARE_TICKETS);
        let (bytes, recorded) = Default::default();
        let open = Session { org, person, role, agent, channel, screen, tickets, bytes, recorded };
        self.sessions.insert(session, open);
        self.services.metrics.sessions.inc();
        self.services.metrics.sessions_opened.inc();
        tracing::info!(%session, %agent, %user, %reason, %channel, "session opened");
        self.note(Event::Open { session, user, agent, run, channel }).await;
        self.record_if_opted_in(session, channel).await;
        Ok(session)
    }

    fn with_open_rate<T>(&self, user: UserId, change: impl FnOnce(&mut RateLimiter) -> T) -> T {
        let new = || RateLimiter::per_minute(self.services.limits.session_opens_per_minute);
        change(lock(&self.services.opens).entry(user).or_insert_with(new))
    }

    async fn write_opening(
        &mut self,
        id: SessionId,
        Watcher { org, person: user, agent, role }: Watcher,
        reason: OpenReason,
        channel: Channel,
    ) -> ApiResult<()> {
        let written = self.write_closings().await;
        written.map_err(|cause| ApiError::unaudited("The session was not opened", &cause))?;
        let store = &self.services.store.clone();
        let limit = self.services.limits.sessions_per_organization;
        let asking = user.id;
        let new = NewSession { id, org, user, agent, node: self.node, channel, reason };
        let opening = store.promptly(store.open_session(new, limit, Timestamp::now())).await;
        if opening.is_err() {
            // A commit that reports failure may still have opened it.
            self.queue_closing(org, id, CloseReason::Error);
        }
        match opening? {
            Opening::Opened => Ok(()),
            Opening::OrganizationFull => {
                let error =
                    ApiError::new(ProblemCode::OrgSessionLimit, full("organization", limit));
                Err(error.with_sessions(sessions_shown_to(store, org, asking, role).await?))
            }
        }
    }

    pub fn ticket(
        &mut self,
        session: SessionId,
        browser: Browser,
        channel: Channel,
    ) -> ApiResult<String> {
        // A browser hides why a socket was refused, so a full session says so now.
        self.arbiter.has_room(session).map_err(|refusal| self.explain(refusal))?;
        let open = self.sessions.get_mut(&session).ok_or_else(|| ApiError::session_ended(None))?;
        Ok(open.tickets.issue(browser, channel, now()))
    }

    pub async fn close(&mut self, session: SessionId) {
        self.note(Event::Close { session, reason: CloseReason::ClosedByUser }).await;
    }

    /// Writes the end down first, so that a page which asks why finds the reason.
    pub async fn end(&mut self, session: SessionId, reason: CloseReason) {
        self.note_control(control::Event::SessionEnded { session, reason }).await;
        let Some(Session { org, recorded, .. }) = self.sessions.remove(&session) else { return };
        self.stop_recording(recorded);
        tracing::info!(%session, %reason, "session ended");
        self.services.metrics.sessions.dec();
        self.services.metrics.sessions_closed.with_label_values(&[reason.as_str()]).inc();
        self.queue_closing(org, session, reason);
        let _ = self.write_closings().await;
        self.dismiss_viewers(session, reason).await;
    }

    fn queue_closing(&mut self, org: OrgId, session: SessionId, reason: CloseReason) {
        self.closings.push_back(Closing { org, session, reason, at: Timestamp::now() });
        self.services.metrics.unwritten.inc();
    }

    /// Fails while any is left, or the database is away.
    pub async fn write_closings(&mut self) -> Result<(), StorageError> {
        // A span's row goes before its session's.
        self.write_releases().await?;
        let store = &self.services.store;
        while let Some(&Closing { org, session, reason, at }) = self.closings.front() {
            let writing = store.close_session(org, session, reason, at);
            store.promptly(writing).await.inspect_err(|error| {
                tracing::error!(%session, %error, "cannot record a session's end; will try again");
            })?;
            self.closings.pop_front();
            self.services.metrics.unwritten.dec();
        }
        Ok(())
    }

    pub async fn runs_changed(&mut self, agent: AgentId) {
        let Some(screen) = self.screens.get_mut(&agent) else { return };
        match self.services.store.brief(screen.org, agent).await {
            Ok(brief) => screen.brief = brief,
            Err(error) => tracing::error!(%agent, %error, "cannot read the brief"),
        }
        let run = screen.brief.as_ref().map(|brief| brief.run_id);
        self.note(Event::RunChanged { agent, run }).await;
        self.show(|viewer| viewer.agent == agent);
    }

    pub fn explain(&self, refusal: Refusal) -> ApiError {
        let limits = &self.services.limits;
        match refusal {
            Refusal::NodeOffline if self.external.is_some() => ApiError::new(
                ProblemCode::NodeOffline,
                "Nothing is publishing to this external screen. Start its encoder, then try again.",
            ),
            Refusal::NodeOffline => ApiError::new(
                ProblemCode::NodeOffline,
                "This computer is offline. Start Deskside on it, then try again.",
            ),
            Refusal::NodeFull => ApiError::new(
                ProblemCode::NodeSessionLimit,
                full("computer", limits.sessions_per_node),
            ),
            Refusal::SessionFull => ApiError::new(
                ProblemCode::ViewerLimit,
                format!(
                    "This session is at its limit of {} pages and players. \
                     Close one, or raise viewers_per_session.",
                    limits.viewers_per_session
                ),
            ),
            Refusal::NoSession => ApiError::session_ended(None),
            Refusal::TooOften(refusal) => ApiError::too_often("refreshes", refusal.retry_after),
        }
    }
}

/// The organization's open sessions, less, for a member, others' on nodes that they may not watch.
async fn sessions_shown_to(
    store: &Store,
    org: OrgId,
    user: UserId,
    role: Role,
) -> ApiResult<Vec<api::Session>> {
    let mut shown = Vec::new();
    for session in store.open_sessions(org).await? {
        let node = store.node(org, session.node_id).await?;
        let watchable = node.is_some_and(|node| access_of(&node).may_watch(user, role).is_ok());
        if watchable || role != Role::Member || session.user.id == user {
            shown.push(session);
        }
    }
    Ok(shown)
}

fn full(what: &str, limit: u32) -> String {
    let views = if limit == 1 { "view" } else { "views" };
    format!("This {what} already has {limit} live {views}. Close one to open another.")
}
