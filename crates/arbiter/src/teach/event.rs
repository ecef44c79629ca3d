//! What happens to a demonstration, and what is then to be done.

use deskside_protocol::Channel;
use deskside_protocol::agents::ScreenKind;
use deskside_protocol::control::Grant;
use deskside_protocol::conversation::DecisionState;
use deskside_protocol::steps::TeachOrder;
use deskside_protocol::teach::{CutShort, DemonstrationState};

/// How things stand when a viewer asks to start one.
#[derive(Debug, Clone, Copy)]
pub struct Start {
    /// `None` while the node is offline.
    pub has_browser: Option<bool>,
    pub grant: Option<Grant>,
    pub channel: Channel,
    pub screen: ScreenKind,
    /// Of the session's newest demonstration.
    pub last: Option<DemonstrationState>,
}

impl Start {
    /// The grant to record under.
    pub fn admit(self) -> Result<Grant, Refusal> {
        if !self.has_browser.ok_or(Refusal::NodeOffline)? {
            return Err(Refusal::NoBrowser);
        }
        if self.screen.is_display() {
            return Err(Refusal::NotABrowser);
        }
        let grant = self.grant.ok_or(Refusal::NotInControl)?;
        match (self.channel, self.last) {
            (Channel::Terminal, _) => Err(Refusal::NotOnScreen),
            (_, Some(state @ DemonstrationState::Recording)) => Err(Refusal::State(state)),
            (Channel::Screen, _) => Ok(grant),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Event {
    Order(TeachOrder),
    /// Recording ended without the person's word.
    Stopped(CutShort),
    Steps {
        count: usize,
        duration_ms: u32,
    },
    /// A person asks for a draft, or for another.
    Draft,
    /// The end of the try that [`Effect::Try`] began.
    Tried(Outcome),
    Approve,
    Reject,
    SkillDeleted,
    /// `claim_ms` is the longest that a try can take.
    Due {
        claim_ms: i64,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Drafted,
    Failed,
    /// The steps hold no act, so another try would fare no better.
    Hopeless,
    /// The server is stopping. It does not count as a failure.
    Interrupted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// To the node.
    Tell(TeachOrder),
    /// The audit row for the end of recording, with its reason.
    Finished(&'static str),
    /// Store the steps that have come.
    Keep,
    /// Delete the steps and their thumbnails.
    Erase,
    SayCutShort,
    SayFailed,
    Try,
    /// Write off a try that never ended.
    Abandon,
    /// Open a decision on the new draft, and show its card.
    Offer,
    /// End the pending decision.
    Close(DecisionState),
    Delete,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    NodeOffline,
    NoBrowser,
    NotABrowser,
    NotInControl,
    NotOnScreen,
    State(DemonstrationState),
    NoSteps,
}
