//! Comparing all that is open with the database, for when word of a change may have been lost.

use std::collections::HashSet;

use deskside_protocol::{CloseReason, OrgId};
use futures_util::{StreamExt, stream};
use jiff::Timestamp;

use super::handle::on_desk;
use super::task::State;
use super::{Desk, Desks};
use crate::http::ApiResult;

/// Leaves most of the database's connections to requests.
const DESKS_AT_ONCE: usize = 4;

impl Desks {
    /// Says whether every desk could.
    pub async fn recheck(&self) -> bool {
        let rechecks: Vec<_> = self.all().into_iter().map(Desk::recheck).collect();
        let outcomes: Vec<_> =
            stream::iter(rechecks).buffer_unordered(DESKS_AT_ONCE).collect().await;
        outcomes.iter().all(Result::is_ok)
    }
}

impl Desk {
    async fn recheck(self) -> ApiResult<()> {
        let (org, token) = on_desk!(self, |state| (state.org, state.link_token()))?;
        let org = match token {
            Some(token) => {
                let found = on_desk!(self, |state| state
                    .services
                    .store
                    .token(&token, Timestamp::now())
                    .await)??;
                let Some((org, ..)) = found else { return self.expel().await };
                Some(org)
            }
            None => org,
        };
        let Some(org) = org else { return Ok(()) };
        self.apply_standing(org).await?;
        on_desk!(self, |state| state.recheck(org).await)?
    }
}

impl State {
    async fn recheck(&mut self, org: OrgId) -> ApiResult<()> {
        let store = self.services.store.clone();
        let open: Vec<_> =
            self.sessions.values().map(|open| (open.person.id, open.role, open.agent)).collect();
        for (user, role, agent) in open {
            match (store.person(org, user).await?, store.agent(org, agent).await?) {
                (Some(member), Some(_)) if member.role == role => {}
                (Some(member), Some(_)) => self.change_role(user, member.role).await,
                _ => {
                    let reason = CloseReason::AccessRevoked;
                    self.close_sessions(
                        move |it| it.person.id == user && it.agent == agent,
                        reason,
                    )
                    .await;
                }
            }
        }
        let credentials: HashSet<_> =
            self.viewers.values().filter_map(|viewer| viewer.browser.clone()).collect();
        for credential in credentials {
            if store.token(&credential, Timestamp::now()).await?.is_none() {
                self.signed_out(credential).await;
            }
        }
        self.reload_access().await;
        self.configure(None).await;
        Ok(())
    }
}
