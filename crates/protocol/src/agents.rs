//! Making and keeping agents: bodies of the HTTP API, and what a node is told about one.

use crate::api::Agent;
use crate::files::FileRequest;
use crate::{AgentId, NodeId, TunnelId};

/// Agents in one organization, not counting archived ones.
pub const MAX_AGENTS: u32 = 500;

/// Why a browser does not wake. It fits in a WebSocket's close frame.
pub fn no_room(browsers: u32) -> String {
    format!(
        "This computer is at its limit of browsers ({browsers}). \
         Wait, put another agent to sleep, or raise browsers_per_node."
    )
}

crate::closed_set! {
    /// The most pressing thing to say about an agent. The first that applies is given.
    #[derive(Default)]
    AgentState {
        Archived = "archived",
        /// A person has control of its computer.
        Controlled = "controlled",
        Paused = "paused",
        /// It has no computer, or its computer is offline.
        Offline = "offline",
        NeedsPerson = "needs-person",
        /// It has a Run in flight.
        Working = "working",
        Asleep = "asleep",
        #[default]
        Idle = "idle",
    }
}

crate::closed_set! {
    #[derive(Default)]
    BrowserState {
        /// Nobody has used it since its node started.
        #[default]
        Unstarted = "unstarted",
        Starting = "starting",
        Running = "running",
        /// Stopped for lack of use. Its profile is kept.
        Asleep = "asleep",
        Failed = "failed",
    }
}

crate::closed_set! {
    /// What an agent works on, and so what its viewers see.
    #[derive(Default)]
    ScreenKind {
        /// One tab at a time of a headless browser of its own.
        #[default]
        Browser = "browser",
        /// An X display of its own, with its browser in a window.
        Desktop = "desktop",
        /// The screen of the person at its node.
        Machine = "machine",
        /// The tabs that it opens in that person's browser.
        OwnBrowser = "own-browser",
    }
}

impl ScreenKind {
    /// Whether a whole display is captured, and not a browser's tab.
    pub const fn is_display(self) -> bool {
        matches!(self, Self::Desktop | Self::Machine)
    }

    /// Whether it belongs to the person at the node.
    pub const fn is_personal(self) -> bool {
        matches!(self, Self::Machine | Self::OwnBrowser)
    }

    /// What holds on one node. An agent can be watched on any, but what is personal was given to
    /// it only on the one that it is pinned to.
    pub fn on(self, node: NodeId, pinned_to: Option<NodeId>) -> Self {
        if self.is_personal() && pinned_to != Some(node) { Self::Browser } else { self }
    }
}

crate::wire! {
    /// An option that is left out follows the node's settings.
    #[derive(Default, Eq)]
    #[serde(deny_unknown_fields)]
    pub struct BrowserOptions {
        /// `http://host:port`, or `https`, `socks4` or `socks5`.
        pub proxy: Option<String>,
        /// A language tag, such as `de-DE`.
        pub locale: Option<String>,
        /// An IANA name, such as `Europe/Berlin`.
        pub time_zone: Option<String>,
        /// Of its pages, in pixels.
        pub width: Option<u32>,
        pub height: Option<u32>,
    }

    #[serde(deny_unknown_fields)]
    pub struct NewAgent {
        pub name: String,
        /// By default, the node that the caller may control, if there is exactly one.
        #[ts(optional)]
        pub node_id: Option<NodeId>,
        #[ts(optional)]
        pub browser: Option<BrowserOptions>,
        #[ts(optional)]
        pub screen: Option<ScreenKind>,
    }

    /// What is left out stays as it is.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct AgentChange {
        #[ts(optional)]
        pub name: Option<String>,
        #[ts(optional)]
        pub paused: Option<bool>,
        /// Replaces all of the options.
        #[ts(optional)]
        pub browser: Option<BrowserOptions>,
        /// Another kind ends the agent's sessions, and closes what it has open.
        #[ts(optional)]
        pub screen: Option<ScreenKind>,
    }

    #[serde(deny_unknown_fields)]
    pub struct AgentPin {
        /// `null` leaves the agent with no computer.
        pub node_id: Option<NodeId>,
    }

    /// An agent with its credentials, which are shown only when they are made.
    pub struct AgentWithTokens {
        #[serde(flatten)]
        pub agent: Agent,
        pub token: String,
        pub cdp_url: String,
        pub watch_url: String,
        /// It takes `token`.
        #[serde(default)]
        pub mcp_url: String,
    }

    /// What the server asks a node to do for one agent.
    #[serde(tag = "do", rename_all = "kebab-case")]
    pub enum AgentOrder {
        /// Said on each link, for agents that have ever had any of these, and at each change.
        Configure {
            options: BrowserOptions,
            paused: bool,
            #[serde(default)]
            screen: ScreenKind,
        },
        Wake,
        /// Stop its browser and its desktop and start them again, once nobody has control.
        Restart,
        /// Stop the browser as soon as nobody uses it.
        Sleep,
        /// The agent was archived, or moved to another node: stop what runs for it.
        Leave,
        /// Dial a tunnel for this request. An agent's own is refused while a person has control.
        Files { tunnel: TunnelId, request: FileRequest, by_agent: bool },
        /// Dial a tunnel for the agent's tool calls.
        Tools { tunnel: TunnelId },
    }

    #[derive(Copy, Eq)]
    pub struct BrowserReport {
        pub agent: AgentId,
        pub state: BrowserState,
    }
}
