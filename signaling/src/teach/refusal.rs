//! The words with which teaching is refused.

use deskside_arbiter::teach::Refusal;
use deskside_protocol::ProblemCode;
use deskside_protocol::conversation::DecisionState;
use deskside_protocol::fleet::Unwatchable;
use deskside_protocol::teach::DemonstrationState::*;

use crate::http::ApiError;
use crate::storage::{MAX_DEMONSTRATIONS, MAX_MESSAGES_A_MINUTE, MAX_SKILLS, TeachError};

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        let (code, detail) = match refusal {
            Refusal::NodeOffline => return crate::fleet::refusal::because(Unwatchable::Offline),
            Refusal::NoBrowser => (
                ProblemCode::NoBrowser,
                "Teaching needs the agent's own browser, and this computer has none. \
                 Install Chromium, Chrome or Edge there.",
            ),
            Refusal::NotABrowser => (
                ProblemCode::NoBrowser,
                "Teaching needs the agent's own browser, and this is a whole desktop. \
                 Set its screen to the browser on its Capabilities tab.",
            ),
            Refusal::NotInControl => (
                ProblemCode::NotInControl,
                "Only the page that has control can record a demonstration. Take over first.",
            ),
            Refusal::NotOnScreen => (
                ProblemCode::BadRequest,
                "A demonstration is recorded in the browser. Switch to the screen first.",
            ),
            Refusal::NoSteps => (
                ProblemCode::NoSteps,
                "There are no steps to make a Skill of. Keep more of them, or show the task again.",
            ),
            Refusal::State(state) => (
                ProblemCode::DemonstrationState,
                match state {
                    Recording => "A demonstration is being recorded. Finish or discard it first.",
                    Synthesising => "This demonstration is being drafted. Wait for the draft.",
                    Adopted => "This demonstration has become a Skill. Delete the Skill first.",
                    _ => "No demonstration is being recorded. Start one first.",
                },
            ),
        };
        Self::new(code, detail)
    }
}

impl From<TeachError> for ApiError {
    fn from(error: TeachError) -> Self {
        let full = |detail| Self::new(ProblemCode::RateLimited, detail);
        match error {
            TeachError::Missing(what) => Self::not_found(what),
            TeachError::Refused(refusal) => refusal.into(),
            TeachError::Decided(state) => Self::new(
                ProblemCode::AlreadyDecided,
                match state {
                    DecisionState::Approved => "This draft was approved. Delete its Skill instead.",
                    DecisionState::Superseded => "A newer draft replaced this one. Decide on that.",
                    DecisionState::Expired => "This draft has expired. Ask for another.",
                    _ => "This draft was discarded. Ask for another.",
                },
            ),
            TeachError::TooManyDemonstrations => full(format!(
                "This organization has {MAX_DEMONSTRATIONS} demonstrations that are not Skills. \
                 Discard one first."
            )),
            TeachError::TooManySkills => {
                full(format!("This organization has {MAX_SKILLS} Skills. Delete one first."))
            }
            TeachError::TooManyMessages => full(format!(
                "That is over {MAX_MESSAGES_A_MINUTE} messages in a minute. Wait, then send it again."
            )),
            TeachError::Storage(error) => error.into(),
        }
    }
}
