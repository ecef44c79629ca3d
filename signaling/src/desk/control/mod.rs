//! Runs the control arbiter, and carries out its effects.

mod access;
mod agents;
mod pages;

use std::collections::VecDeque;

use deskside_arbiter::control::{Effect, Event, Seat};
use deskside_protocol::control::{Epoch, Grant, Notice};
use deskside_protocol::viewer::ToPage;
use deskside_protocol::{AgentId, ProblemCode, ReleaseReason, ViewerId};
use jiff::Timestamp;

use super::task::{State, now};
use crate::http::{ApiError, ApiResult};
use crate::storage::{Claim, Release, StorageError, rfc3339};
pub(super) use access::access_of;
pub(super) use agents::Agent;

/// A grant that was not given.
struct Unrecorded {
    error: ApiError,
    /// The database gave no answer, so it may have been written all the same.
    is_in_doubt: bool,
}

impl State {
    /// For a fact, which is refused only if it no longer matters.
    pub async fn note_control(&mut self, event: Event) {
        if let Ok(effects) = self.control.handle(event, now()) {
            let _ = self.carry_out_control(effects).await;
        }
    }

    /// Fails only if a grant cannot be written. Pages and agents are told last of all.
    async fn carry_out_control(&mut self, effects: Vec<Effect>) -> ApiResult<()> {
        let (mut effects, mut news) = (VecDeque::from(effects), Vec::new());
        let mut outcome = Ok(());
        while let Some(effect) = effects.pop_front() {
            match effect {
                Effect::Record { seat, replaces } => {
                    // The giver's span ends at the time in its row, however long that takes to write.
                    let giver = replaces.and_then(|epoch| self.driver_under(epoch));
                    if let Some((_, grant)) = giver {
                        self.bar(grant.agent).await;
                    }
                    let event = match self.write_grant(seat, replaces).await {
                        Ok(recorded) => recorded,
                        Err(Unrecorded { error, is_in_doubt }) => {
                            outcome = Err(error);
                            let Some((viewer, grant)) = giver else { continue };
                            if !is_in_doubt {
                                let is_there = self.viewers.contains_key(&viewer);
                                effects.extend(is_there.then_some(Effect::Admit { viewer, grant }));
                                continue;
                            }
                            Event::Doubted { viewer }
                        }
                    };
                    effects.extend(self.control.handle(event, now()).into_iter().flatten());
                }
                Effect::RecordRelease { org, agent, epoch: from, reason } => {
                    self.count_release(from, reason);
                    let (node, at) = (self.node, Timestamp::now());
                    self.queue_release(Release { org, node, agent, from, reason, at });
                    let _ = self.write_releases().await;
                }
                Effect::Tell(message) => self.tell_node(message),
                Effect::Admit { viewer, grant } => {
                    if let Some(screen) = self.screens.get(&grant.agent) {
                        self.services.sfu.grant(screen.stream, viewer, grant.epoch).await;
                    }
                    if let Some(driver) = self.viewers.get(&viewer) {
                        self.record(driver.session, driver.channel).await;
                    }
                }
                Effect::Bar { agent } => self.bar(agent).await,
                Effect::Ended { seat, reason, note } => {
                    self.hand_back(&seat, reason, note);
                    let screen = self.viewers.values().filter(|viewer| viewer.agent == seat.agent);
                    news.extend(screen.map(|viewer| {
                        (viewer.id, Notice::Released { reason, yours: viewer.id == seat.viewer })
                    }));
                }
                Effect::Notify { viewer, notice } => news.push((viewer, notice)),
            }
        }
        self.arbiter.set_controlled(self.control.holders().map(|(seat, _)| seat.session));
        self.tell_agents();
        self.follow_control_in_lessons().await;
        self.show(|_| true);
        for (viewer, notice) in news {
            self.notify_one(viewer, ToPage::Notice { notice });
        }
        outcome
    }

    fn driver_under(&self, epoch: Epoch) -> Option<(ViewerId, Grant)> {
        let driver = |seat: &Seat| Some((seat.viewer, self.control.grant_of(seat.viewer)?));
        let mut drivers = self.control.holders().filter_map(|(seat, _)| driver(seat));
        drivers.find(|(_, grant)| grant.epoch == epoch)
    }

    async fn bar(&mut self, agent: AgentId) {
        if let Some(screen) = self.screens.get(&agent) {
            self.services.sfu.revoke(screen.stream).await;
        }
    }

    async fn write_grant(
        &mut self,
        seat: Seat,
        replaces: Option<Epoch>,
    ) -> Result<Event, Unrecorded> {
        let at = Timestamp::now();
        let refuse = |state: &Self, cause: StorageError, is_in_doubt| {
            state.count_refusal(ProblemCode::Unavailable);
            Unrecorded { error: ApiError::unaudited("Control was not given", &cause), is_in_doubt }
        };
        self.write_releases().await.map_err(|cause| refuse(self, cause, false))?;
        let store = self.services.store.clone();
        match store.promptly(store.grant_control(self.claim(&seat), replaces, at)).await {
            Ok(epoch) => {
                if let Some(old) = replaces {
                    self.count_release(old, ReleaseReason::HandedOver);
                }
                let (user, agent, session) = (seat.person.id, seat.agent, seat.session);
                tracing::info!(%session, %agent, %user, epoch = epoch.0, "control granted");
                self.services.metrics.control_grants.inc();
                self.services.metrics.figures.taken_over(seat.org);
                Ok(Event::Recorded { seat, epoch, since: rfc3339(at) })
            }
            Err(error) => {
                tracing::error!(%error, "cannot record a grant of control");
                // A commit that reports failure may still have opened the span.
                let from = Epoch(replaces.map_or(0, |epoch| epoch.0 + 1));
                let (org, node, reason) = (seat.org, self.node, ReleaseReason::SessionEnded);
                self.queue_release(Release { org, node, agent: seat.agent, from, reason, at });
                let is_in_doubt = error.is_away();
                Err(refuse(self, error, is_in_doubt))
            }
        }
    }

    fn queue_release(&mut self, release: Release) {
        self.releases.push_back(release);
        self.services.metrics.unwritten.inc();
    }

    /// Fails while any is left, or the database is away.
    pub async fn write_releases(&mut self) -> Result<(), StorageError> {
        let store = &self.services.store;
        store.check_reach()?;
        while let Some(&release) = self.releases.front() {
            store.promptly(store.release_control(release)).await.inspect_err(|error| {
                tracing::error!(%error, "cannot record a release of control; will try again");
            })?;
            self.releases.pop_front();
            self.services.metrics.unwritten.dec();
        }
        Ok(())
    }

    fn claim(&self, seat: &Seat) -> Claim {
        let Seat { org, agent, session, .. } = *seat;
        let (node, scope) = (self.node, self.services.limits.scope);
        Claim { org, node, agent, session, person: seat.person.clone(), scope }
    }

    fn count_release(&self, epoch: Epoch, reason: ReleaseReason) {
        tracing::info!(epoch = epoch.0, %reason, "control released");
        self.services.metrics.control_releases.with_label_values(&[reason.as_str()]).inc();
    }

    fn count_refusal(&self, code: ProblemCode) {
        self.services.metrics.control_refusals.with_label_values(&[code.as_str()]).inc();
    }
}
