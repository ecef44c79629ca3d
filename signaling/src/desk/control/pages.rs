//! What pages ask of control, what they see of it, and why they are refused.

use deskside_arbiter::control::{Event, Refusal, Seat};
use deskside_arbiter::session;
use deskside_protocol::control::{AgentControl, ControlView, MAX_NOTE_CHARS};
use deskside_protocol::{Policy, ProblemCode, ViewerId};
use jiff::Timestamp;

use crate::desk::task::{State, now};
use crate::desk::viewers::Viewer;
use crate::desk::{Services, Watcher, lock};
use crate::http::{ApiError, ApiResult};

impl State {
    /// Takes control, or asks for it. A refusal is audited.
    pub async fn try_for_control(
        &mut self,
        viewer: ViewerId,
        event: fn(Seat) -> Event,
    ) -> ApiResult<()> {
        let seat = self.seat(viewer)?;
        let Services { store, limits, tries, .. } = &*self.services;
        let bucket = format!("tries {}", seat.person.id);
        let shared = store.admit_act(bucket, limits.control_requests_per_minute).await;
        let admitted = lock(tries).admit_if(shared, seat.person.id, now());
        let refusal = match admitted.and_then(|()| self.control.handle(event(seat.clone()), now()))
        {
            Ok(effects) => return self.carry_out_control(effects).await,
            Err(refusal) => refusal,
        };
        // One row stands for a run of tries that came too fast.
        let repeats = matches!(refusal, Refusal::TooOften { again: true, .. });
        let error = self.explain_control(refusal);
        let (code, policy) = (error.problem.code, error.problem.policy);
        self.count_refusal(code);
        if !repeats {
            let (store, claim) = (&self.services.store, self.claim(&seat));
            let writing = store.refuse_control(claim, code, policy, Timestamp::now());
            if let Err(error) = store.promptly(writing).await {
                tracing::error!(%error, "cannot record a refusal of control");
            }
        }
        Err(error)
    }

    /// For what a page does with control, or with a request, that it already has.
    pub async fn use_control(&mut self, event: Event) -> ApiResult<()> {
        let effects = self.control.handle(event, now());
        self.carry_out_control(effects.map_err(|refusal| self.explain_control(refusal))?).await
    }

    pub async fn give_back(&mut self, viewer: ViewerId, note: Option<String>) -> ApiResult<()> {
        let note = note.as_deref().map(str::trim).filter(|note| !note.is_empty());
        if note.is_some_and(|note| note.chars().count() > MAX_NOTE_CHARS) {
            let detail = format!("The note is over {MAX_NOTE_CHARS} characters. Shorten it.");
            return Err(ApiError::bad_request(detail));
        }
        self.use_control(Event::GiveBack { viewer, note: note.map(str::to_owned) }).await
    }

    pub fn dismiss_ask_from(&mut self, viewer: ViewerId) -> ApiResult<()> {
        let Seat { org, person, role, agent, .. } = self.seat(viewer)?;
        self.dismiss_ask(Watcher { org, person, role, agent }).map(drop)
    }

    /// Only someone who could have answered an agent's request may turn it down.
    pub fn dismiss_ask(&mut self, watcher: Watcher) -> ApiResult<AgentControl> {
        let Watcher { person, role, agent, .. } = watcher;
        let allowed = self.control.may_control(person.id, role);
        allowed.map_err(|policy| self.explain_control(Refusal::Policy(policy)))?;
        self.agents.entry(agent).or_default().asker.dismiss();
        Ok(self.ask_changed(agent))
    }

    /// This comes every second while a person drives, and mostly changes nobody's view.
    pub fn input_from(&mut self, viewer: ViewerId) {
        let was_counting_down = self.control.is_counting_down(viewer);
        if self.control.handle(Event::Active { viewer }, now()).is_ok() && was_counting_down {
            self.show_one(viewer);
        }
    }

    pub(in crate::desk) fn control_view(&self, viewer: &Viewer) -> ControlView {
        let session = self.sessions.get(&viewer.session);
        ControlView {
            mode: self.control.mode(viewer.id, viewer.agent, now()),
            denied_by: session
                .and_then(|open| self.control.may_control(open.person.id, open.role).err()),
            ask: self.agents.get(&viewer.agent).and_then(|agent| agent.asker.open_ask()),
        }
    }

    fn seat(&self, viewer: ViewerId) -> ApiResult<Seat> {
        let ended = || ApiError::session_ended(None);
        let &Viewer { session, agent, .. } = self.viewers.get(&viewer).ok_or_else(ended)?;
        let open = self.sessions.get(&session).ok_or_else(ended)?;
        let (org, person, role) = (open.org, open.person.clone(), open.role);
        Ok(Seat { org, person, role, agent, session, viewer })
    }

    fn explain_control(&self, refusal: Refusal) -> ApiError {
        let held = |detail: String| ApiError::new(ProblemCode::ControlHeld, detail);
        let not_in_control = |detail: &str| ApiError::new(ProblemCode::NotInControl, detail);
        match refusal {
            Refusal::Policy(_) | Refusal::NodeOffline | Refusal::NobodyToAsk
                if self.external.is_some() =>
            {
                ApiError::new(
                    ProblemCode::Forbidden,
                    "An external screen can only be watched. Open the agent's computer to take over.",
                )
            }
            Refusal::Policy(policy) => {
                let who = match policy {
                    Policy::Owner => "the owner of this computer",
                    _ => "the owner of this computer and the organization's admins",
                };
                let detail = format!("Only {who} can take control.");
                ApiError::new(ProblemCode::ControlPolicy, detail).with_policy(policy)
            }
            Refusal::HeldBy(person) => {
                held(format!("{} has control. Request it from them.", person.name))
            }
            Refusal::RequestedBy(person) => held(format!(
                "{} is already asking for control. Try again when they have an answer.",
                person.name
            )),
            Refusal::Changing => held("Control is changing hands. Try again in a moment.".into()),
            Refusal::NodeOffline => self.explain(session::Refusal::NodeOffline),
            Refusal::TooOften { retry_after, .. } => {
                ApiError::too_often("tries for control", retry_after)
            }
            Refusal::NobodyToAsk => not_in_control("Nobody else has control. Take over instead."),
            Refusal::NoRequest => {
                ApiError::new(ProblemCode::NotFound, "Nobody is asking for control any more.")
            }
            Refusal::NotInControl => {
                not_in_control("This page does not have control. Take over first.")
            }
            Refusal::AlreadyExtended => ApiError::new(
                ProblemCode::AlreadyExtended,
                "Control can be extended only once. Give it back, then take over again.",
            ),
        }
    }
}
