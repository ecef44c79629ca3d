//! Taking access away. Each of these releases control first, and then stops the media.
//!
//! The caller writes its change to the database before it calls. A desk reads the database again
//! when a session opens or a viewer attaches, so one that was already on its way cannot slip in.

use std::collections::HashSet;

use deskside_arbiter::control;
use deskside_arbiter::session::Event;
use deskside_protocol::{AgentId, CloseReason, Role, SessionId, UserId};
use futures_util::future::join_all;
use jiff::Timestamp;

use super::handle::on_desk;
use super::sessions::Session;
use super::task::{State, now};
use super::{Desk, Desks, Watcher};
use crate::auth::Browser;
use crate::http::{ApiError, ApiResult};
use crate::storage::TokenHash;

/// Which sessions are to end.
#[derive(Debug, Clone, Copy)]
pub enum Whose {
    Person(UserId),
    Agent(AgentId),
}

impl Whose {
    fn includes(self, session: &Session) -> bool {
        match self {
            Self::Person(id) => session.person.id == id,
            Self::Agent(id) => session.agent == id,
        }
    }
}

impl Desks {
    pub async fn end_sessions(&self, whose: Whose, reason: CloseReason) {
        self.on_all(move |desk| async move {
            on_desk!(desk, |state| {
                state.close_sessions(move |session| whose.includes(session), reason).await;
                // The nodes of a person who is removed pass to someone else.
                if let Whose::Person(user) = whose
                    && state.access.is_some_and(|access| access.owner == user)
                {
                    state.reload_access().await;
                }
            })
        })
        .await;
    }

    /// Ends a session if one of its viewers came with this credential. It needs no database.
    pub async fn close_as_viewer(&self, session: SessionId, credential: TokenHash) -> bool {
        let closings = self.all().into_iter().map(|desk| {
            let credential = Some(credential.to_owned());
            async move {
                on_desk!(desk, |state| {
                    let is_own = (state.viewers.values())
                        .any(|viewer| viewer.session == session && viewer.browser == credential);
                    if is_own {
                        state.close(session).await;
                    }
                    is_own
                })
            }
        });
        join_all(closings).await.into_iter().any(|closed| matches!(closed, Ok(true)))
    }

    /// Ends the control, and the sessions, that the person's new role does not allow.
    pub async fn role_changed(&self, user: UserId, role: Role) {
        self.on_all(move |desk| async move {
            on_desk!(desk, |state| state.change_role(user, role).await)
        })
        .await;
    }

    /// Ends the viewers and tickets that were got with this cookie or API token.
    pub async fn signed_out(&self, credential: &TokenHash) {
        self.on_all(|desk| {
            let credential = credential.to_owned();
            async move { on_desk!(desk, |state| state.signed_out(credential).await) }
        })
        .await;
    }

    /// Reaches every desk even if the caller goes away: its change is already written.
    async fn on_all<Work>(&self, work: impl Fn(Desk) -> Work)
    where
        Work: Future<Output = ApiResult<()>> + Send + 'static,
    {
        let started: Vec<_> = self.all().into_iter().map(|desk| tokio::spawn(work(desk))).collect();
        join_all(started).await;
    }
}

impl State {
    pub async fn close_sessions(&mut self, which: impl Fn(&Session) -> bool, reason: CloseReason) {
        let ending: Vec<_> =
            self.sessions.iter().filter(|(_, open)| which(open)).map(|(&id, _)| id).collect();
        for session in ending {
            self.note(Event::Close { session, reason }).await;
        }
    }

    pub(super) async fn change_role(&mut self, user: UserId, role: Role) {
        let own = self.sessions.values_mut().filter(|open| open.person.id == user);
        own.for_each(|open| open.role = role);
        self.note_control(control::Event::Role { user, role }).await;
        self.close_barred().await;
    }

    /// A session stays if its person has other viewers or tickets.
    pub(super) async fn signed_out(&mut self, credential: TokenHash) {
        let mut touched = HashSet::new();
        for (&session, open) in &mut self.sessions {
            touched.extend(open.tickets.void(&credential).then_some(session));
        }
        let leaving: Vec<_> = (self.viewers.values())
            .filter(|viewer| viewer.browser.as_ref() == Some(&credential))
            .map(|viewer| (viewer.session, viewer.id))
            .collect();
        let reason = CloseReason::AccessRevoked;
        for (session, viewer) in leaving {
            if self.control.involves(viewer) {
                self.note_control(control::Event::SignedOut { viewer }).await;
            }
            self.dismiss(viewer, reason).await;
            self.note(Event::Detach { session, viewer }).await;
            touched.insert(session);
        }
        for session in touched {
            let unused = |open: &Session| !open.tickets.any_good(now());
            if self.sessions.get(&session).is_some_and(unused)
                && self.viewers.values().all(|viewer| viewer.session != session)
            {
                self.note(Event::Close { session, reason }).await;
            }
        }
    }

    /// The watcher as the database has them now.
    pub(super) async fn confirm(&mut self, watcher: Watcher) -> ApiResult<Watcher> {
        let store = &self.services.store;
        let member = store.person(watcher.org, watcher.person.id).await?;
        let role = member.ok_or_else(revoked)?.role;
        store
            .agent(watcher.org, watcher.agent)
            .await?
            .ok_or_else(|| ApiError::not_found("agent"))?;
        Ok(Watcher { role, ..watcher })
    }

    pub(super) async fn confirm_credential(&mut self, browser: &Browser) -> ApiResult<()> {
        let Some(hash) = browser else { return Ok(()) };
        self.services.store.token(hash, Timestamp::now()).await?.map(drop).ok_or_else(revoked)
    }
}

fn revoked() -> ApiError {
    let detail = "Your access has just ended. Sign in again, or ask an admin.";
    ApiError::new(deskside_protocol::ProblemCode::Unauthenticated, detail)
}
