//! Runs the control arbiter, and carries out its effects.

mod access;
mod agents;
mod pages;

use std::collections::VecDeque;

use deskside_arbiter::control::{Effect, Event, Seat};
use deskside_protocol::control::{Epoch, Notice};
use deskside_protocol::viewer::ToPage;
use deskside_protocol::{ProblemCode, ReleaseReason};
use jiff::Timestamp;

use super::task::{State, now};
use crate::http::{ApiError, ApiResult};
use crate::storage::{Claim, Release, rfc3339};
pub(super) use access::access_of;
pub(super) use agents::Agent;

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
        while let Some(effect) = effects.pop_front() {
            match effect {
                Effect::Record { seat, replaces } => {
                    let recorded = self.write_grant(seat, replaces).await?;
                    effects.extend(self.control.handle(recorded, now()).into_iter().flatten());
                }
                Effect::RecordRelease { org, agent, epoch: from, reason } => {
                    self.count_release(from, reason);
                    let (node, at) = (self.node, Timestamp::now());
                    self.queue_release(Release { org, node, agent, from, reason, at });
                    self.write_releases().await;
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
                Effect::Bar { agent } => {
                    if let Some(screen) = self.screens.get(&agent) {
                        self.services.sfu.revoke(screen.stream).await;
                    }
                }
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
        Ok(())
    }

    async fn write_grant(&mut self, seat: Seat, replaces: Option<Epoch>) -> ApiResult<Event> {
        let at = Timestamp::now();
        self.write_releases().await;
        let store = self.services.store.clone();
        let mut is_away = store.is_away();
        if self.releases.is_empty() && !is_away {
            match store.promptly(store.grant_control(self.claim(&seat), replaces, at)).await {
                Ok(epoch) => {
                    if let Some(old) = replaces {
                        self.count_release(old, ReleaseReason::HandedOver);
                    }
                    let (user, agent, session) = (seat.person.id, seat.agent, seat.session);
                    tracing::info!(%session, %agent, %user, epoch = epoch.0, "control granted");
                    self.services.metrics.control_grants.inc();
                    self.services.metrics.figures.taken_over(seat.org);
                    return Ok(Event::Recorded { seat, epoch, since: rfc3339(at) });
                }
                Err(error) => {
                    tracing::error!(%error, "cannot record a grant of control");
                    is_away = error.is_away();
                    // A commit that reports failure may still have opened the span.
                    let from = Epoch(replaces.map_or(0, |epoch| epoch.0 + 1));
                    let (org, node, reason) = (seat.org, self.node, ReleaseReason::SessionEnded);
                    self.queue_release(Release { org, node, agent: seat.agent, from, reason, at });
                }
            }
        }
        self.count_refusal(ProblemCode::Unavailable);
        if is_away {
            return Err(ApiError::database_away("Control was not given"));
        }
        let detail = "Control was not given, because the audit trail cannot be written. \
                      The server's log says why.";
        Err(ApiError::new(ProblemCode::Unavailable, detail))
    }

    fn queue_release(&mut self, release: Release) {
        self.releases.push_back(release);
        self.services.metrics.unwritten.inc();
    }

    pub async fn write_releases(&mut self) {
        let store = &self.services.store;
        while let Some(&release) = self.releases.front().filter(|_| !store.is_away()) {
            if let Err(error) = store.promptly(store.release_control(release)).await {
                tracing::error!(%error, "cannot record a release of control; will try again");
                return;
            }
            self.releases.pop_front();
            self.services.metrics.unwritten.dec();
        }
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
