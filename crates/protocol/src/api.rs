//! Bodies of the HTTP API. Times are RFC 3339 in UTC.

use crate::*;

/// One page of a list, newest first.
// Outside `wire!`, whose hygiene hides the names that utoipa generates for a generic type.
#[derive(
    Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize, ts_rs::TS, utoipa::ToSchema,
)]
pub struct List<T> {
    pub items: Vec<T>,
    /// Pass as `?cursor=` for the next page.
    pub next: Option<String>,
}

wire! {
    /// An RFC 9457 problem document.
    pub struct Problem {
        pub code: ProblemCode,
        pub status: u16,
        pub title: String,
        /// The cause and the way out.
        pub detail: String,
        /// The sessions that fill a limit.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        pub sessions: Option<Vec<Session>>,
        /// Why the session ended, with `session-ended`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        pub reason: Option<CloseReason>,
        /// The node's policy that leaves the caller out.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        pub policy: Option<Policy>,
    }

    /// The token from a sign-in link, or an API token.
    pub struct SignIn {
        pub token: String,
    }

    /// The signed-in person, and how this server presents itself.
    pub struct Me {
        pub user: Person,
        pub role: Role,
        /// Its name.
        pub organization: String,
        /// The first words of the watermark.
        pub brand: String,
        /// The model that words draft Skills. Without one, rules do.
        pub model: Option<String>,
    }

    #[derive(Eq)]
    pub struct Person {
        pub id: UserId,
        pub name: String,
    }

    /// A person, with their place in the organization.
    pub struct Member {
        pub id: UserId,
        pub name: String,
        pub role: Role,
        pub email: Option<String>,
    }

    pub struct NewMember {
        pub name: String,
        /// `admin` or `member`.
        pub role: Role,
    }

    pub struct AddedMember {
        #[serde(flatten)]
        pub member: Member,
        /// Signs them in, and serves as their API token.
        pub token: String,
    }

    pub struct Agent {
        pub id: AgentId,
        pub name: String,
        /// The node that it is pinned to, which its work runs on.
        pub node_id: Option<NodeId>,
        /// `None` when it has no Run in flight.
        pub brief: Option<Brief>,
        pub state: agents::AgentState,
        /// A paused agent's calls are refused. People can still watch it and take over.
        pub paused: bool,
        pub archived_at: Option<String>,
        pub browser: agents::BrowserOptions,
        #[serde(default)]
        pub screen: agents::ScreenKind,
        pub browser_state: agents::BrowserState,
        /// This and the next two are left empty for a caller who may not watch its node.
        pub ask: Option<control::Ask>,
        pub watchers: Vec<Person>,
        pub controller: Option<Person>,
    }

    pub struct Node {
        pub id: NodeId,
        pub name: String,
        pub online: bool,
        pub platform: Option<String>,
        pub last_seen_at: Option<String>,
        /// Set on an external screen, which is this agent's alone and can only be watched.
        #[serde(default)]
        pub external_agent_id: Option<AgentId>,
        /// Whoever may control may also watch.
        pub watch_policy: Policy,
        pub control_policy: Policy,
        /// Whether sessions are recorded while nobody has control, too.
        #[serde(default)]
        pub record_watching: bool,
        #[serde(default)]
        pub retention_days: u32,
        pub owner_id: UserId,
        pub state: crate::fleet::NodeState,
        /// Whether it has a credential.
        pub enrolled: bool,
        /// As it last reported them.
        pub capabilities: Option<crate::fleet::Capabilities>,
        /// As of its last heartbeat, while it is online.
        pub clock: Option<crate::link::Clock>,
        /// Why its screen cannot be watched, if it cannot.
        pub screen: Option<crate::fleet::Unwatchable>,
        pub terminal: Option<crate::fleet::Unwatchable>,
        /// These three are about the caller.
        pub may_watch: bool,
        pub may_control: bool,
        pub may_manage: bool,
    }

    pub struct NewExternalScreen {
        pub name: String,
    }

    /// A watch-only screen that an outside encoder feeds over WHIP.
    pub struct ExternalScreen {
        /// It is a node too, with policies and sessions of its own.
        pub id: NodeId,
        pub agent_id: AgentId,
        pub name: String,
        /// Whether it has a publisher.
        pub online: bool,
        pub last_seen_at: Option<String>,
        pub whip_url: String,
        pub whep_url: String,
        pub watch_url: String,
        /// For `whip_url`. It is shown only when it is made.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        pub token: Option<String>,
    }

    /// A policy that is left out stays as it is.
    #[serde(deny_unknown_fields)]
    pub struct Policies {
        #[ts(optional)]
        pub watch_policy: Option<Policy>,
        #[ts(optional)]
        pub control_policy: Option<Policy>,
    }

    /// What an agent is working on.
    #[derive(Eq)]
    pub struct Brief {
        pub run_id: RunId,
        pub task_id: TaskId,
        pub title: String,
        pub mission: Option<String>,
    }

    #[derive(Default)]
    pub struct OpenSession {
        /// The agent's own node by default.
        #[ts(optional)]
        pub node_id: Option<NodeId>,
        /// `screen` by default.
        #[ts(optional)]
        pub channel: Option<Channel>,
    }

    pub struct Session {
        pub id: SessionId,
        pub agent_id: AgentId,
        pub node_id: NodeId,
        pub user: Person,
        pub channel: Channel,
        pub state: SessionState,
        pub open_reason: OpenReason,
        pub opened_at: String,
        pub closed_at: Option<String>,
        pub close_reason: Option<CloseReason>,
        /// The Runs seen in it, oldest first. The first is the one that it is bound to.
        pub runs: Vec<RunBinding>,
        /// Its newest grants of control, oldest first.
        #[serde(default)]
        pub spans: Vec<ControlSpan>,
    }

    pub struct ControlSpan {
        pub person: Person,
        pub started_at: String,
        pub ended_at: Option<String>,
        pub release_reason: Option<ReleaseReason>,
    }

    pub struct RunBinding {
        pub run_id: RunId,
        pub bound_at: String,
    }

    /// A session, and a ticket that opens one socket to it within a minute.
    pub struct SessionTicket {
        #[serde(flatten)]
        pub session: Session,
        pub ticket: String,
        /// Empty unless the operator has a TURN server.
        #[serde(default)]
        pub ice_servers: Vec<crate::viewer::IceServer>,
    }

    pub struct StartRun {
        pub task: NewTask,
        #[ts(optional)]
        pub mission: Option<String>,
    }

    pub struct NewTask {
        pub title: String,
        #[ts(optional)]
        pub url: Option<String>,
    }

    /// An empty body, or `running`, renews a Run. `succeeded`, `failed` or `cancelled` finishes it.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct UpdateRun {
        #[ts(optional)]
        pub state: Option<RunState>,
    }

    pub struct Run {
        pub id: RunId,
        pub agent_id: AgentId,
        pub task: Task,
        pub mission: Option<String>,
        pub state: RunState,
        pub started_at: String,
        pub finished_at: Option<String>,
        /// Set on a Run that drafted a Skill.
        pub cost: Option<recording::Cost>,
        /// Whether a session seen in it has a recording that can be played.
        #[serde(default)]
        pub recorded: bool,
    }

    pub struct Task {
        pub id: TaskId,
        pub title: String,
        /// As the agent gave it. The page links only to http and https addresses.
        pub url: Option<String>,
    }

    /// A Task with its Runs, newest first.
    pub struct TaskDetail {
        #[serde(flatten)]
        pub task: Task,
        pub agent_id: AgentId,
        pub runs: Vec<Run>,
    }

    pub struct AuditRow {
        pub id: AuditId,
        /// Its place in the organization's chain, from 1.
        #[ts(type = "number")]
        pub seq: i64,
        pub kind: AuditKind,
        pub at: String,
        /// The person that the row is about.
        pub actor: Option<Person>,
        pub node_id: Option<NodeId>,
        pub node_name: Option<String>,
        pub agent_id: Option<AgentId>,
        pub agent_name: Option<String>,
        pub session_id: Option<SessionId>,
        /// On `control.released`: when the span began. It ended `at`.
        pub started_at: Option<String>,
        #[ts(type = "number | null")]
        pub duration_ms: Option<i64>,
        pub reason: Option<String>,
        /// The person, address or token that `actor` acted on, by its name at the time.
        pub subject: Option<String>,
        /// On `node.changed`: what was set.
        pub change: Option<crate::fleet::NodeChange>,
    }
}
