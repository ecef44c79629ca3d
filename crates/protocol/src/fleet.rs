//! Nodes as members of a fleet: what they can do, how they join, and the switch that stops them.

use crate::agents::ScreenKind;
use crate::api::Person;
use crate::profile::Isolation;
use crate::{Channel, EnrolmentId, NodeId, Policy};

/// Takes [`Enrol`] with no credential.
pub const ENROL_PATH: &str = "/api/v1/node/enrol";

crate::closed_set! {
    /// What a node's operator lets it do.
    NodeState {
        Active = "active",
        /// No sessions. Agents keep their connections, and their calls are refused.
        Paused = "paused",
        /// No sessions, and no connections of agents.
        Disabled = "disabled",
        /// What is open carries on, and nothing new starts.
        Draining = "draining",
    }
}

crate::closed_set! {
    /// Why a channel of a node cannot be watched.
    Unwatchable {
        Offline = "offline",
        Paused = "paused",
        Disabled = "disabled",
        Draining = "draining",
        NoDisplay = "no-display",
        NoBrowser = "no-browser",
        NoTerminal = "no-terminal",
        NotAttended = "not-attended",
        ClusterNode = "cluster-node",
    }
}

crate::wire! {
    /// What a node has found that it can do.
    pub struct Capabilities {
        /// Live viewing is switched on there.
        pub attended: bool,
        /// It serves agents, and is never watched.
        pub cluster: bool,
        pub browser: bool,
        /// What it captures has somewhere to draw. A headless browser always has.
        pub display: bool,
        pub terminal: bool,
        /// It can give an agent a desktop.
        #[serde(default)]
        pub desktop: bool,
        /// Its owner shares its own screen.
        #[serde(default)]
        pub own_screen: bool,
        /// Its owner shares their own browser.
        #[serde(default)]
        pub own_browser: bool,
        /// It can run contained computers.
        #[serde(default)]
        pub containers: bool,
        pub isolation: Isolation,
        /// For people: `Debian`, `macOS`, `Kubernetes`.
        pub system: String,
        /// Of Deskside.
        pub version: String,
    }

    /// What is left out stays as it is.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct NodeChange {
        #[ts(optional)]
        pub name: Option<String>,
        #[ts(optional)]
        pub state: Option<NodeState>,
        #[ts(optional)]
        pub watch_policy: Option<Policy>,
        #[ts(optional)]
        pub control_policy: Option<Policy>,
        #[ts(optional)]
        pub record_watching: Option<bool>,
        /// For how long its recordings are kept: 1 to 90.
        #[ts(optional)]
        pub retention_days: Option<u32>,
    }

    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct NewEnrolment {
        /// The machine's own name by default.
        #[ts(optional)]
        pub name: Option<String>,
        /// A node to give a new credential to, in place of adding one.
        #[ts(optional)]
        pub node_id: Option<NodeId>,
    }

    /// A code that lets one machine join.
    pub struct Enrolment {
        pub id: EnrolmentId,
        /// Shown only when it is made.
        pub code: Option<String>,
        /// What to run on the machine. Shown with `code`.
        pub command: Option<String>,
        pub expires_at: String,
        /// Set once the code has been used.
        pub node_id: Option<NodeId>,
    }

    pub struct Enrol {
        pub code: String,
        /// Used unless the code came with a name.
        pub name: String,
    }

    pub struct Enrolled {
        pub node_id: NodeId,
        pub name: String,
        /// The node's credential. It is shown only here.
        pub token: String,
    }

    pub struct Fleet {
        /// Set while the stop switch is on.
        pub stop: Option<FleetStop>,
    }

    pub struct FleetStop {
        pub reason: String,
        pub since: String,
        pub by: Person,
    }

    pub struct NewFleetStop {
        /// Shown on every page, and to agents.
        pub reason: String,
    }
}

impl Unwatchable {
    /// The most lasting obstacle comes first, so that nobody mends one only to meet the next.
    /// A node with no `capabilities`, such as an external screen, has a screen and nothing else.
    pub fn of(
        channel: Channel,
        state: NodeState,
        online: bool,
        capabilities: Option<&Capabilities>,
    ) -> Option<Self> {
        let lacks = |has: fn(&Capabilities) -> bool| capabilities.is_some_and(|all| !has(all));
        let is_screen = channel == Channel::Screen;
        [
            (Self::ClusterNode, capabilities.is_some_and(|all| all.cluster)),
            (Self::Disabled, state == NodeState::Disabled),
            (Self::Paused, state == NodeState::Paused),
            (Self::Draining, state == NodeState::Draining),
            (Self::Offline, !online),
            (Self::NotAttended, lacks(|all| all.attended)),
            (Self::NoBrowser, is_screen && lacks(|all| all.browser)),
            (Self::NoDisplay, is_screen && lacks(|all| all.display)),
            (Self::NoTerminal, !is_screen && !capabilities.is_some_and(|all| all.terminal)),
        ]
        .into_iter()
        .find_map(|(reason, applies)| applies.then_some(reason))
    }
}

impl Capabilities {
    /// A missing browser is a matter for [`Unwatchable`]: an agent may need only the shell.
    pub fn offers(&self, screen: ScreenKind) -> bool {
        match screen {
            ScreenKind::Browser => true,
            ScreenKind::Desktop => self.desktop,
            ScreenKind::Machine => self.own_screen,
            ScreenKind::OwnBrowser => self.own_browser,
        }
    }

    /// What can be known of a node that says only whether it has a browser.
    pub fn assumed(browser: bool, system: String, version: String) -> Self {
        Self {
            attended: true,
            cluster: false,
            browser,
            display: true,
            terminal: false,
            desktop: false,
            own_screen: false,
            own_browser: false,
            containers: false,
            isolation: Isolation::None,
            system,
            version,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Unwatchable::*;
    use super::*;

    #[test]
    fn a_missing_piece_bars_only_the_channel_that_needs_it() {
        let able = || Capabilities {
            terminal: true,
            ..Capabilities::assumed(true, String::new(), String::new())
        };
        let reasons = |state, online, capabilities: Option<Capabilities>| {
            Channel::ALL.map(|on| Unwatchable::of(on, state, online, capabilities.as_ref()))
        };
        for (capabilities, expected) in [
            (able(), [None, None]),
            (Capabilities { browser: false, ..able() }, [Some(NoBrowser), None]),
            (Capabilities { display: false, ..able() }, [Some(NoDisplay), None]),
            (Capabilities { terminal: false, ..able() }, [None, Some(NoTerminal)]),
            (Capabilities { attended: false, ..able() }, [Some(NotAttended); 2]),
            (Capabilities { cluster: true, attended: false, ..able() }, [Some(ClusterNode); 2]),
        ] {
            assert_eq!(reasons(NodeState::Active, true, Some(capabilities)), expected);
        }
        assert_eq!(reasons(NodeState::Active, true, None), [None, Some(NoTerminal)]);
        for (state, expected) in
            NodeState::ALL.into_iter().zip([Offline, Paused, Disabled, Draining])
        {
            assert_eq!(reasons(state, false, Some(able())), [Some(expected); 2]);
        }
    }
}
