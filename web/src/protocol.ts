// Generated from crates/protocol. Do not edit.

export type UserId = string;

export type AgentId = string;

export type NodeId = string;

export type SessionId = string;

export type RunId = string;

export type TaskId = string;

export type AuditId = string;

export type Quality = "sharp" | "smooth" | "steady";

export type CloseReason = "closed-by-user" | "no-viewer" | "session-ceiling" | "stalled" | "node-restarted" | "node-unavailable" | "stopped" | "access-revoked" | "abandoned" | "error";

export type OpenReason = "watch" | "whep";

export type Channel = "screen" | "terminal";

export type SessionState = "connecting" | "live" | "ended";

export type RunState = "running" | "succeeded" | "failed" | "cancelled" | "expired";

export type AuditKind = "session.opened" | "session.closed";

export type Restarted = "browser" | "capture";

export type ProblemCode = "bad-request" | "bad-offer" | "no-h264" | "too-large" | "unsupported-media-type" | "unauthenticated" | "forbidden" | "cross-site" | "not-found" | "method-not-allowed" | "rate-limited" | "node-session-limit" | "org-session-limit" | "viewer-limit" | "client-limit" | "session-ended" | "run-finished" | "node-offline" | "no-browser" | "no-terminal" | "unavailable" | "internal";

export type Problem = { code: ProblemCode, status: number, title: string,
/**
 * The cause and the way out.
 */
detail: string,
/**
 * The sessions that fill a limit.
 */
sessions?: Array<Session>,
/**
 * Why the session ended, with `session-ended`.
 */
reason?: CloseReason, };

export type List<T> = { items: Array<T>,
/**
 * Pass as `?cursor=` for the next page.
 */
next: string | null, };

export type SignIn = { token: string, };

export type Me = { user: Person,
/**
 * The first words of the watermark.
 */
brand: string, };

export type Person = { id: UserId, name: string, };

export type Agent = { id: AgentId, name: string,
/**
 * The node that its work runs on.
 */
node_id: NodeId | null,
/**
 * `None` when it has no Run in flight.
 */
brief: Brief | null, };

export type Node = { id: NodeId, name: string, online: boolean, platform: string | null, last_seen_at: string | null, };

export type Brief = { run_id: RunId, task_id: TaskId, title: string, mission: string | null, };

export type OpenSession = {
/**
 * The agent's own node by default.
 */
node_id?: NodeId,
/**
 * `screen` by default.
 */
channel?: Channel, };

export type Session = { id: SessionId, agent_id: AgentId, node_id: NodeId, user: Person, channel: Channel, state: SessionState, open_reason: OpenReason, opened_at: string, closed_at: string | null, close_reason: CloseReason | null,
/**
 * The Runs seen in it, oldest first. The first is the one that it is bound to.
 */
runs: Array<RunBinding>, };

export type RunBinding = { run_id: RunId, bound_at: string, };

export type SessionTicket = { ticket: string, id: SessionId, agent_id: AgentId, node_id: NodeId, user: Person, channel: Channel, state: SessionState, open_reason: OpenReason, opened_at: string, closed_at: string | null, close_reason: CloseReason | null,
/**
 * The Runs seen in it, oldest first. The first is the one that it is bound to.
 */
runs: Array<RunBinding>, };

export type Run = { id: RunId, agent_id: AgentId, task: Task, mission: string | null, state: RunState, started_at: string, finished_at: string | null, };

export type Task = { id: TaskId, title: string,
/**
 * As the agent gave it. The page links only to http and https addresses.
 */
url: string | null, };

export type TaskDetail = { agent_id: AgentId, runs: Array<Run>, id: TaskId, title: string,
/**
 * As the agent gave it. The page links only to http and https addresses.
 */
url: string | null, };

export type AuditRow = { id: AuditId, kind: AuditKind, at: string,
/**
 * The person that the row is about.
 */
actor: Person | null, node_id: NodeId | null, agent_id: AgentId | null, session_id: SessionId | null, reason: string | null, };

export type Clock = { unix_ms: number, utc_offset_seconds: number, };

export type Page = { title: string, url: string, };

export type FromPage = { "type": "offer", sdp: string, quality?: Quality, } | { "type": "quality", quality: Quality, } | { "type": "refresh" };

export type ToPage = { "type": "view", view: View, } | { "type": "answer", sdp: string, } | { "type": "tick", clock: Clock, bytes: number, } | { "type": "restarted", what: Restarted, } | { "type": "problem", problem: Problem, } | { "type": "ended", reason: CloseReason, };

export type View = { state: SessionState,
/**
 * The tier that this viewer asked for.
 */
chosen: Quality,
/**
 * The tier that it is sent: lower than `chosen` while its connection is slow.
 */
active: Quality, page: Page | null,
/**
 * `None` when the agent has no Run in flight.
 */
brief: Brief | null,
/**
 * Why the agent's browser does not start, if it does not.
 */
failure: string | null, };

export type FromViewer = { "type": "ping", id: number, };

export type ToViewer = { "type": "pong", id: number, };
