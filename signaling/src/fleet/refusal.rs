//! The words with which a node's standing refuses a person or an agent.

use deskside_protocol::ProblemCode;
use deskside_protocol::agents::ScreenKind;
use deskside_protocol::fleet::{Capabilities, FleetStop, NodeState, Unwatchable};

use crate::http::{ApiError, ApiResult};

pub fn stopped(stop: &FleetStop) -> ApiError {
    let detail = format!(
        "All computers are stopped: \"{}\". Wait until an owner or an admin lifts the stop.",
        stop.reason
    );
    ApiError::new(ProblemCode::FleetStopped, detail)
}

pub fn of_new_work(stop: Option<&FleetStop>, state: NodeState) -> Option<ApiError> {
    let reason = match state {
        NodeState::Active => None,
        NodeState::Paused => Some(Unwatchable::Paused),
        NodeState::Disabled => Some(Unwatchable::Disabled),
        NodeState::Draining => Some(Unwatchable::Draining),
    };
    stop.map(stopped).or(reason.map(because))
}

/// A node that has not yet said what it can do is asked again when it is watched.
pub fn unless_offered(screen: ScreenKind, capabilities: Option<&Capabilities>) -> ApiResult<()> {
    let detail = match screen {
        ScreenKind::Browser => return Ok(()),
        _ if capabilities.is_none_or(|can| can.offers(screen)) => return Ok(()),
        ScreenKind::Desktop => {
            "This computer cannot run desktops. To see what it lacks, run this there: \
             deskside doctor"
        }
        ScreenKind::Machine => {
            "This computer does not share its own screen. Its owner can start Deskside with \
             --own-screen, in an X11 session."
        }
        ScreenKind::OwnBrowser => {
            "This computer does not share its owner's browser. They can turn on its remote \
             debugging, and start Deskside with --own-browser."
        }
    };
    Err(ApiError::new(ProblemCode::ScreenUnavailable, detail))
}

pub fn because(reason: Unwatchable) -> ApiError {
    let (code, detail) = match reason {
        Unwatchable::Offline => (
            ProblemCode::NodeOffline,
            "This computer is offline. Start Deskside on it, then try again.",
        ),
        Unwatchable::Paused => (
            ProblemCode::NodePaused,
            "This computer is paused. Its owner or an admin can resume it.",
        ),
        Unwatchable::Disabled => (
            ProblemCode::NodeDisabled,
            "This computer is disabled. Its owner or an admin can enable it.",
        ),
        Unwatchable::Draining => (
            ProblemCode::NodeDraining,
            "This computer is draining, and takes nothing new. Use another, or have it resumed.",
        ),
        Unwatchable::NoDisplay => (
            ProblemCode::NoDisplay,
            "This computer has no display session. Start one there, or watch its terminal.",
        ),
        Unwatchable::NoBrowser => (
            ProblemCode::NoBrowser,
            "No browser found on this computer. Install Chromium, Chrome or Edge there, \
             or name one in the browser setting.",
        ),
        Unwatchable::NoTerminal => {
            (ProblemCode::NoTerminal, "This computer serves no terminal. Open its screen instead.")
        }
        Unwatchable::NotAttended => (
            ProblemCode::NotAttended,
            "Live view is switched off on this computer. To turn it on, run this there: \
             deskside node start --attend",
        ),
        Unwatchable::ClusterNode => (
            ProblemCode::ClusterNode,
            "This is a cluster node, which cannot be watched. Pick another computer.",
        ),
    };
    ApiError::new(code, detail)
}
