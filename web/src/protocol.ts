// Generated from crates/protocol. Do not edit.

export type UserId = string;

export type AgentId = string;

export type NodeId = string;

export type SessionId = string;

export type RunId = string;

export type TaskId = string;

export type AuditId = string;

export type Quality = "sharp" | "smooth" | "steady";

export type CloseReason = "closed-by-user" | "no-viewer" | "session-ceiling" | "stalled" | "node-restarted" | "node-unavailable" | "stopped" | "access-revoked" | "abandoned" | "error" | "screen-changed";

export type OpenReason = "watch" | "whep";

export type Channel = "screen" | "terminal";

export type SessionState = "connecting" | "live" | "ended";

export type RunState = "running" | "succeeded" | "failed" | "cancelled" | "expired";

export type AuditKind = "session.opened" | "session.closed" | "control.granted" | "control.released" | "control.refused" | "profile.reset" | "external-screen.added" | "external-screen.token-replaced" | "external-screen.removed" | "person.invited" | "person.invitation-withdrawn" | "person.joined" | "person.added" | "person.role-changed" | "person.reset-link-made" | "person.removed" | "account.changed" | "token.created" | "token.revoked" | "organization.renamed" | "webhook.changed" | "node.code-issued" | "node.enrolled" | "node.changed" | "node.revoked" | "node.removed" | "fleet.stopped" | "fleet.resumed" | "agent.created" | "agent.renamed" | "agent.pinned" | "agent.configured" | "agent.screen-changed" | "agent.tools-changed" | "agent.paused" | "agent.resumed" | "agent.archived" | "agent.restored" | "agent.tokens-replaced" | "container.created" | "container.started" | "container.stopped" | "container.removed" | "file.read" | "file.written" | "file.deleted" | "session.unrecorded" | "demonstration.started" | "demonstration.finished" | "skill.adopted" | "skill.rejected" | "skill.changed" | "skill.deleted" | "login.saved" | "login.changed" | "login.deleted" | "arming.approved" | "arming.rejected" | "arming.revoked" | "script.saved" | "script.deleted" | "script.replayed";

export type Restarted = "browser" | "capture" | "desktop";

export type ProblemCode = "bad-request" | "bad-offer" | "no-h264" | "precondition-failed" | "precondition-required" | "too-large" | "unsupported-media-type" | "unauthenticated" | "forbidden" | "cross-site" | "not-found" | "method-not-allowed" | "rate-limited" | "node-session-limit" | "org-session-limit" | "viewer-limit" | "client-limit" | "browser-limit" | "session-ended" | "control-policy" | "control-held" | "not-in-control" | "already-extended" | "run-live" | "run-finished" | "agent-paused" | "agent-archived" | "file-conflict" | "container-conflict" | "node-offline" | "no-browser" | "no-terminal" | "fleet-stopped" | "node-paused" | "node-disabled" | "node-draining" | "not-attended" | "cluster-node" | "no-display" | "screen-unavailable" | "code-unknown" | "code-used" | "code-expired" | "code-withdrawn" | "last-owner" | "email-taken" | "wrong-password" | "demonstration-state" | "already-decided" | "no-steps" | "not-recorded" | "unavailable" | "internal";

export type ReleaseReason = "given-back" | "idle" | "disconnected" | "ceiling" | "handed-over" | "revoked" | "session-ended";

export type Role = "owner" | "admin" | "member";

export type Policy = "owner" | "admins" | "members";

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
reason?: CloseReason,
/**
 * The node's policy that leaves the caller out.
 */
policy?: Policy, };

export type List<T> = { items: Array<T>,
/**
 * Pass as `?cursor=` for the next page.
 */
next: string | null, };

export type SignIn = { token: string, };

export type Me = { user: Person, role: Role,
/**
 * Its name.
 */
organization: string,
/**
 * The first words of the watermark.
 */
brand: string,
/**
 * The model that words draft Skills. Without one, rules do.
 */
model: string | null, };

export type Person = { id: UserId, name: string, };

export type Agent = { id: AgentId, name: string,
/**
 * The node that it is pinned to, which its work runs on.
 */
node_id: NodeId | null,
/**
 * `None` when it has no Run in flight.
 */
brief: Brief | null, state: AgentState,
/**
 * A paused agent's calls are refused. People can still watch it and take over.
 */
paused: boolean, archived_at: string | null, browser: BrowserOptions, screen: ScreenKind, browser_state: BrowserState,
/**
 * This and the next two are left empty for a caller who may not watch its node.
 */
ask: Ask | null, watchers: Array<Person>, controller: Person | null, };

export type Node = { id: NodeId, name: string, online: boolean, platform: string | null, last_seen_at: string | null,
/**
 * Set on an external screen, which is this agent's alone and can only be watched.
 */
external_agent_id: AgentId | null,
/**
 * Whoever may control may also watch.
 */
watch_policy: Policy, control_policy: Policy,
/**
 * Whether sessions are recorded while nobody has control, too.
 */
record_watching: boolean, retention_days: number, owner_id: UserId, state: NodeState,
/**
 * Whether it has a credential.
 */
enrolled: boolean,
/**
 * As it last reported them.
 */
capabilities: Capabilities | null,
/**
 * As of its last heartbeat, while it is online.
 */
clock: Clock | null,
/**
 * Why its screen cannot be watched, if it cannot.
 */
screen: Unwatchable | null, terminal: Unwatchable | null,
/**
 * These three are about the caller.
 */
may_watch: boolean, may_control: boolean, may_manage: boolean, };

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
runs: Array<RunBinding>,
/**
 * Its newest grants of control, oldest first.
 */
spans: Array<ControlSpan>, };

export type RunBinding = { run_id: RunId, bound_at: string, };

export type SessionTicket = { ticket: string,
/**
 * Empty unless the operator has a TURN server.
 */
ice_servers: Array<IceServer>, id: SessionId, agent_id: AgentId, node_id: NodeId, user: Person, channel: Channel, state: SessionState, open_reason: OpenReason, opened_at: string, closed_at: string | null, close_reason: CloseReason | null,
/**
 * The Runs seen in it, oldest first. The first is the one that it is bound to.
 */
runs: Array<RunBinding>,
/**
 * Its newest grants of control, oldest first.
 */
spans: Array<ControlSpan>, };

export type Run = { id: RunId, agent_id: AgentId, task: Task, mission: string | null, state: RunState, started_at: string, finished_at: string | null,
/**
 * Set on a Run that drafted a Skill.
 */
cost: Cost | null,
/**
 * Whether a session seen in it has a recording that can be played.
 */
recorded: boolean, };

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

export type AuditRow = { id: AuditId,
/**
 * Its place in the organization's chain, from 1.
 */
seq: number, kind: AuditKind, at: string,
/**
 * The person that the row is about.
 */
actor: Person | null, node_id: NodeId | null, node_name: string | null, agent_id: AgentId | null, agent_name: string | null, session_id: SessionId | null,
/**
 * On `control.released`: when the span began. It ended `at`.
 */
started_at: string | null, duration_ms: number | null, reason: string | null,
/**
 * The person, address or token that `actor` acted on, by its name at the time.
 */
subject: string | null,
/**
 * On `node.changed`: what was set.
 */
change: NodeChange | null, };

export type ControlSpan = { person: Person, started_at: string, ended_at: string | null, release_reason: ReleaseReason | null, };

export type ControlView = { mode: Mode,
/**
 * The policy that keeps this person from taking control, if one does.
 */
denied_by: Policy | null,
/**
 * The agent's open request for a person.
 */
ask: Ask | null, };

export type Mode = { "type": "free" } | { "type": "taking" } | { "type": "yours", since: string, ends_in_ms: number, can_extend: boolean,
/**
 * Set during the idle countdown.
 */
idle_in_ms: number | null,
/**
 * Someone who is asking for control.
 */
request: Request | null, } | { "type": "other", person: Person, since: string,
/**
 * False when they drive another agent's screen, and this agent keeps working.
 */
same_agent: boolean,
/**
 * Set while this viewer's own request waits for an answer.
 */
request_declines_in_ms: number | null, };

export type Request = { person: Person, declines_in_ms: number, };

export type Notice = { "type": "released", reason: ReleaseReason, yours: boolean, } | { "type": "request-declined", by: Person, } | { "type": "request-unanswered", by: Person, };

export type Ask = { reason: string, at: string, };

export type Input = { "type": "move", x: number, y: number, modifiers: number, } | { "type": "button", x: number, y: number, button: Button, down: boolean, clicks: number, modifiers: number, } | { "type": "wheel", x: number, y: number, dx: number, dy: number, modifiers: number, } | { "type": "key", down: boolean, key: string, code: string, key_code: number, location: number, repeat: boolean, modifiers: number, text: string | null, mac: boolean, } | { "type": "text", text: string, secret: boolean, } | { "type": "let-go" } | { "type": "navigate", url: string, } | { "type": "back" } | { "type": "forward" } | { "type": "reload" } | { "type": "new-tab" } | { "type": "select-tab", id: string, } | { "type": "close-tab", id: string, } | { "type": "answer", id: number, answer: Answer, };

export type Button = "left" | "middle" | "right" | "back" | "forward";

export type Answer = { "type": "cancel" } | { "type": "accept", text: string | null, } | { "type": "choose", index: number, } | { "type": "files", paths: Array<string>, } | { "type": "sign-in", username: string, password: string, };

export type Dialog = { id: number, kind: DialogKind, origin: string, message: string, default_text: string, };

export type DialogKind = "alert" | "confirm" | "prompt" | "beforeunload";

export type Prompt = { id: number,
/**
 * The control that opened it, in fractions of the picture.
 */
anchor: Rect | null, kind: PromptKind, };

export type PromptKind = { "type": "list", choices: Array<Choice>, selected: number | null, suggestions: boolean, } | { "type": "picker", input: string, value: string, min: string, max: string, step: string, } | { "type": "files", files: Array<File>, multiple: boolean, more: boolean, } | { "type": "sign-in", origin: string, realm: string, };

export type Choice = { label: string, group: string | null, disabled: boolean, };

export type File = {
/**
 * Relative to the agent's file root.
 */
path: string, bytes: number, };

export type Rect = { x: number, y: number, width: number, height: number, };

export type Toolbar = {
/**
 * In the order that they were opened.
 */
tabs: Array<Tab>,
/**
 * The id of the tab in view, and its whole address.
 */
current: string, url: string, can_go_back: boolean, can_go_forward: boolean, loading: boolean,
/**
 * The tab is in a context that is not saved in the profile, so a sign-in will not last.
 */
temporary: boolean, };

export type Tab = { id: string, title: string, };

export type Hint = "passkey" | "address-refused" | "text-too-long";

export type Isolation = "full" | "partial" | "none";

export type Profile = { isolation: Isolation, created_at: string | null, last_used_at: string | null,
/**
 * Sites with a cookie that looks like a sign-in. Absent until the browser has been asked.
 */
signed_in_sites: number | null,
/**
 * The browser's profile and the file root together.
 */
disk_bytes: number, last_reset_at: string | null, };

export type EnrolmentId = string;

export type NodeState = "active" | "paused" | "disabled" | "draining";

export type Unwatchable = "offline" | "paused" | "disabled" | "draining" | "no-display" | "no-browser" | "no-terminal" | "not-attended" | "cluster-node";

export type Capabilities = {
/**
 * Live viewing is switched on there.
 */
attended: boolean,
/**
 * It serves agents, and is never watched.
 */
cluster: boolean, browser: boolean,
/**
 * What it captures has somewhere to draw. A headless browser always has.
 */
display: boolean, terminal: boolean,
/**
 * It can give an agent a desktop.
 */
desktop: boolean,
/**
 * Its owner shares its own screen.
 */
own_screen: boolean,
/**
 * Its owner shares their own browser.
 */
own_browser: boolean,
/**
 * It can run contained computers.
 */
containers: boolean, isolation: Isolation,
/**
 * For people: `Debian`, `macOS`, `Kubernetes`.
 */
system: string,
/**
 * Of Deskside.
 */
version: string, };

export type NodeChange = { name?: string, state?: NodeState, watch_policy?: Policy, control_policy?: Policy, record_watching?: boolean,
/**
 * For how long its recordings are kept: 1 to 90.
 */
retention_days?: number, };

export type NewEnrolment = {
/**
 * The machine's own name by default.
 */
name?: string,
/**
 * A node to give a new credential to, in place of adding one.
 */
node_id?: NodeId, };

export type Enrolment = { id: EnrolmentId,
/**
 * Shown only when it is made.
 */
code: string | null,
/**
 * What to run on the machine. Shown with `code`.
 */
command: string | null, expires_at: string,
/**
 * Set once the code has been used.
 */
node_id: NodeId | null, };

export type Fleet = {
/**
 * Set while the stop switch is on.
 */
stop: FleetStop | null, };

export type FleetStop = { reason: string, since: string, by: Person, };

export type Clock = { unix_ms: number, utc_offset_seconds: number, };

export type Page = { title: string, url: string, };

export type ViewerRoute = "udp" | "tcp" | "turn" | "socket";

export type Experience = { route: ViewerRoute,
/**
 * From asking to watch to the first decoded picture.
 */
first_frame_ms: number | null,
/**
 * From pressing Take over to having control.
 */
take_over_ms: number | null,
/**
 * A ping to the node and back.
 */
round_trip_ms: number | null,
/**
 * From a frame's arrival to its display.
 */
display_ms: number | null,
/**
 * From sending a click or key to word that the agent's page has handled it.
 */
inputs_ms: Array<number>,
/**
 * Time in sight with a picture, stalled or not.
 */
watched_ms: number, stalled_ms: number, stalls: number, packets: number,
/**
 * Those that no resend made good.
 */
packets_lost: number, };

export type LastHour = {
/**
 * The minute in which the server started. Nothing is known of earlier ones.
 */
since: number,
/**
 * The minute that is running.
 */
now: number,
/**
 * The upper bounds of the buckets of each time. One more takes all longer times.
 */
bounds_ms: Array<number>,
/**
 * Oldest first, without those in which nothing happened.
 */
minutes: Array<Minute>, };

export type Minute = { at: number,
/**
 * On Sharp, Smooth and Steady, when there were the most.
 */
viewers: [number, number, number], first_frame: Array<number>, glass_to_glass: Array<number>, input_round_trip: Array<number>, audit_lag: Array<number>, stalls: number, packets: number, packets_lost: number,
/**
 * The most frames that any node's layer had encoded and not yet sent.
 */
backlog: number, take_overs: number, recording_failures: number, };

export type FromPage = { "type": "offer", sdp: string, quality?: Quality, } | { "type": "pipe", quality?: Quality, } | { "type": "restart-ice", ufrag: string, password: string, } | { "type": "quality", quality: Quality, } | { "type": "channel", channel: Channel, } | { "type": "refresh" } | { "type": "take-control" } | { "type": "give-back", note?: string, } | { "type": "keep-control" } | { "type": "extend" } | { "type": "request-control" } | { "type": "cancel-request" } | { "type": "answer-request", hand_over: boolean, } | { "type": "dismiss-ask" } | { "type": "demonstrate", intent: string, } | { "type": "teach", order: TeachOrder, };

export type ToPage = { "type": "view", view: View, } | { "type": "answer", sdp: string, } | { "type": "piped" } | { "type": "ice-restarted", ice: Ice, } | { "type": "tick", clock: Clock, bytes: number, } | { "type": "restarted", what: Restarted, } | { "type": "notice", notice: Notice, } | { "type": "problem", problem: Problem, } | { "type": "ended", reason: CloseReason, };

export type View = { state: SessionState, channel: Channel,
/**
 * What the screen channel captures. It stays the same for a whole session.
 */
screen: ScreenKind,
/**
 * The tier that this viewer asked for.
 */
chosen: Quality,
/**
 * The tier that it is sent: lower than `chosen` while its connection is slow.
 */
active: Quality,
/**
 * The tiers that this screen has. An external one may have fewer than three.
 */
qualities: Array<Quality>, page: Page | null,
/**
 * `None` when the agent has no Run in flight.
 */
brief: Brief | null,
/**
 * Why the agent's browser does not start, if it does not.
 */
failure: string | null, control: ControlView, dialog: Dialog | null, recording: RecordingView, teaching: Teaching | null, };

export type Ice = { ufrag: string, password: string,
/**
 * SDP attributes, each from `candidate:` on.
 */
candidates: Array<string>, };

export type IceServer = { urls: Array<string>, username: string, credential: string, };

export type OrgId = string;

export type InvitationId = string;

export type TokenId = string;

export type Member = { id: UserId, name: string, role: Role, email: string | null, };

export type SignInWays = {
/**
 * Whether anybody on this server has a password.
 */
passwords: boolean,
/**
 * What the OpenID Connect provider is called, if there is one.
 */
provider: string | null, };

export type ProviderSignIn = {
/**
 * The code of an invitation, to accept it with the provider's account.
 */
code?: string,
/**
 * Connects the provider's account to the person who is signed in.
 */
connect?: boolean,
/**
 * The page to open afterwards.
 */
next?: string, };

export type ProviderRedirect = {
/**
 * Where to send the browser.
 */
url: string, };

export type Account = { has_password: boolean,
/**
 * What the OpenID Connect provider is called, if there is one.
 */
provider: string | null,
/**
 * Whether an account of that provider signs this person in.
 */
connected: boolean, id: UserId, name: string, role: Role, email: string | null, };

export type AccountChange = { name?: string, email?: string, password?: string,
/**
 * Needed to change the email address or the password, once there is a password.
 */
current_password?: string, };

export type Invitation = { id: InvitationId, role: Role, email: string | null, expires_at: string,
/**
 * It works once, and is shown only when it is made.
 */
link?: string, };

export type InvitationOffer = { organization: string, role: Role,
/**
 * The address that the account must have.
 */
email: string | null,
/**
 * The person whose way in it replaces. Without one, it makes a new account.
 */
person: Member | null, };

export type ApiToken = { id: TokenId, name: string, created_at: string,
/**
 * It is shown only when it is made.
 */
token?: string, };

export type FromViewer = { "type": "ping", id: number, } | { "type": "input", input: Input, id?: number, } | { "type": "sync" } | { "type": "terminal", terminal: TerminalId, frame: ToTerminal, };

export type ToViewer = { "type": "pong", id: number, } | { "type": "done", id: number, } | { "type": "cursor", shape: string, } | { "type": "toolbar", toolbar: Toolbar, } | { "type": "prompt", prompt: Prompt | null, } | { "type": "hint", hint: Hint, } | { "type": "terminal", terminal: TerminalId, frame: FromTerminal, };

export type TerminalId = number;

export type ToTerminal = { "type": "attach" } | { "type": "ack", seq: number, } | { "type": "stdin", data: string, } | { "type": "resize", cols: number, rows: number, } | { "type": "restart" };

export type FromTerminal = { "type": "screen", seq: number, cols: number, rows: number, } | { "type": "stdout", seq: number, data: string, } | { "type": "resize", seq: number, cols: number, rows: number, } | { "type": "exit", seq: number, code: number | null, } | { "type": "error", seq: number, code: TerminalError, detail: string, };

export type TerminalError = "no-shell" | "unknown-terminal" | "too-many-viewers";

export type AgentState = "archived" | "controlled" | "paused" | "offline" | "needs-person" | "working" | "asleep" | "idle";

export type BrowserState = "unstarted" | "starting" | "running" | "asleep" | "failed";

export type BrowserOptions = {
/**
 * `http://host:port`, or `https`, `socks4` or `socks5`.
 */
proxy: string | null,
/**
 * A language tag, such as `de-DE`.
 */
locale: string | null,
/**
 * An IANA name, such as `Europe/Berlin`.
 */
time_zone: string | null,
/**
 * Of its pages, in pixels.
 */
width: number | null, height: number | null, };

export type NewAgent = { name: string,
/**
 * By default, the node that the caller may control, if there is exactly one.
 */
node_id?: NodeId, browser?: BrowserOptions, screen?: ScreenKind, };

export type AgentChange = { name?: string, paused?: boolean,
/**
 * Replaces all of the options.
 */
browser?: BrowserOptions,
/**
 * Another kind ends the agent's sessions, and closes what it has open.
 */
screen?: ScreenKind, };

export type AgentWithTokens = { token: string, cdp_url: string, watch_url: string,
/**
 * It takes `token`.
 */
mcp_url: string, id: AgentId, name: string,
/**
 * The node that it is pinned to, which its work runs on.
 */
node_id: NodeId | null,
/**
 * `None` when it has no Run in flight.
 */
brief: Brief | null, state: AgentState,
/**
 * A paused agent's calls are refused. People can still watch it and take over.
 */
paused: boolean, archived_at: string | null, browser: BrowserOptions, screen: ScreenKind, browser_state: BrowserState,
/**
 * This and the next two are left empty for a caller who may not watch its node.
 */
ask: Ask | null, watchers: Array<Person>, controller: Person | null, };

export type ScreenKind = "browser" | "desktop" | "machine" | "own-browser";

export type RecordingId = string;

export type DemonstrationId = string;

export type SkillId = string;

export type DecisionId = string;

export type MessageId = string;

export type RecordingState = "recording" | "saved" | "failed" | "expired";

export type NotRecorded = "watching" | "storage-unavailable" | "size-limit" | "time-limit" | "interrupted" | "expired";

export type RecordingView = { "type": "off" } | { "type": "on" } | { "type": "stopped", why: NotRecorded, };

export type Recording = { id: RecordingId, session_id: SessionId, agent_id: AgentId, agent_name: string, node_id: NodeId, node_name: string, channel: Channel,
/**
 * What was captured. Secrets are masked only in a browser.
 */
screen: ScreenKind, state: RecordingState, why: NotRecorded | null,
/**
 * The moment at which it starts to play.
 */
started_at: string, duration_ms: number, bytes: number, expires_at: string,
/**
 * The session's spans of control.
 */
spans: Array<ControlSpan>,
/**
 * How many steps the session's take-overs left, for a Skill.
 */
steps: number, };

export type Receipt = { run: Run, agent_name: string,
/**
 * Oldest first. Those on nodes that the caller may not watch are left out.
 */
sessions: Array<ReceiptSession>, };

export type ReceiptSession = { id: SessionId, person: Person, node_id: NodeId, node_name: string, channel: Channel, opened_at: string, closed_at: string | null, spans: Array<ControlSpan>, recordings: Array<Recording>,
/**
 * Set when none of them can be played.
 */
not_recorded: NotRecorded | null,
/**
 * How many steps its take-overs left, for a Skill.
 */
steps: number, };

export type Cost = {
/**
 * `None` when rules alone drafted it.
 */
model: string | null, input_tokens: number, output_tokens: number,
/**
 * `None` unless the operator has set the model's prices.
 */
usd: number | null, };

export type StepKind = "navigate" | "click" | "type" | "press" | "scroll" | "select" | "upload" | "wait";

export type Redaction = "credential" | "pasted" | "scanner";

export type TeachOrder = "pause" | "resume" | "finish" | "discard";

export type Step = { kind: StepKind,
/**
 * From the start of the capture.
 */
at_ms: number,
/**
 * The page's address, or for `navigate` and `wait` the one arrived at. Query values are
 * left out.
 */
url: string,
/**
 * Tabs are numbered from 0, in the order of their first step.
 */
tab: number, target: Target | null,
/**
 * By kind: the text typed, the key pressed (`Enter`, `Control+s`), the label chosen, the
 * files' names, `up`, `down`, `left` or `right`, or the title of the page arrived at. A
 * click that sets a checkbox has `checked` or `unchecked`.
 */
value: string | null,
/**
 * Set when `value` is left out.
 */
redacted: Redaction | null,
/**
 * Whether a secret was also taken out of its address, name or selector.
 */
scrubbed: boolean, thumbnail: boolean, };

export type Target = {
/**
 * Its ARIA role. A browser's own question has `dialog` and no selector.
 */
role: string,
/**
 * Its accessible name.
 */
name: string,
/**
 * CSS, with ` >> ` where it enters a shadow root.
 */
selector: string,
/**
 * The selectors of the frames around it, outermost first.
 */
frames: Array<string>, };

export type Progress = { steps: number,
/**
 * Steps whose value is left out.
 */
secrets: number, };

export type DemonstrationState = "recording" | "captured" | "synthesising" | "synthesis-failed" | "drafted" | "adopted" | "discarded" | "expired";

export type CutShort = "limit" | "control-ended" | "lost";

export type Teaching = { id: DemonstrationId, intent: string, state: DemonstrationState, paused: boolean, cut_short: CutShort | null, progress: Progress, };

export type Demonstration = { id: DemonstrationId, agent_id: AgentId, agent_name: string, node_id: NodeId, node_name: string, session_id: SessionId, person: Person, intent: string, state: DemonstrationState, cut_short: CutShort | null, started_at: string, duration_ms: number, progress: Progress,
/**
 * Empty in a list.
 */
steps: Array<Step>,
/**
 * The positions in `steps`, from 0, that are kept out of the draft.
 */
omitted: Array<number>, draft: Draft | null,
/**
 * The newest decision on its draft.
 */
decision_id: DecisionId | null, skill_id: SkillId | null,
/**
 * The newest Run that drafted it.
 */
run_id: RunId | null,
/**
 * When it will be deleted.
 */
expires_at: string | null, };

export type Draft = { title: string, description: string, instructions: Array<Instruction>,
/**
 * Asked for each time.
 */
inputs: Array<SkillInput>,
/**
 * Asked for once. Their values were never captured.
 */
secrets: Array<SkillInput>,
/**
 * Every site visited, in order.
 */
origins: Array<string>,
/**
 * The model that worded it, if one did.
 */
model: string | null, };

export type Instruction = { text: string, actions: Array<Action>, };

export type Action = { kind: StepKind, url: string, tab: number, target: Target | null,
/**
 * As in a step, where it is the same each time. With an `input`, the default choice.
 */
value: string | null,
/**
 * The `name` of the input or the secret that gives the value.
 */
input: string | null, };

export type SkillInput = {
/**
 * Such as `invoice_number`. Unique among a draft's inputs and secrets.
 */
name: string,
/**
 * As the page calls it.
 */
label: string, };

export type Skill = { id: SkillId,
/**
 * Its identifier, such as `file-an-invoice-2`. Unique in the organization.
 */
name: string,
/**
 * The agent that owns it.
 */
agent_id: AgentId, agent_name: string,
/**
 * Whether every agent of the organization has it.
 */
shared: boolean, approved_by: Person, created_at: string, title: string, description: string, instructions: Array<Instruction>,
/**
 * Asked for each time.
 */
inputs: Array<SkillInput>,
/**
 * Asked for once. Their values were never captured.
 */
secrets: Array<SkillInput>,
/**
 * Every site visited, in order.
 */
origins: Array<string>,
/**
 * The model that worded it, if one did.
 */
model: string | null, };

export type DecisionState = "pending" | "approved" | "rejected" | "expired" | "superseded";

export type Author = "person" | "agent";

export type Message = { id: MessageId, agent_id: AgentId,
/**
 * Whose conversation it is in.
 */
person: Person, author: Author, at: string,
/**
 * When the agent first read a person's message.
 */
read_at: string | null, body: MessageBody, };

export type MessageBody = { "type": "text", text: string, } | { "type": "nudge", text: string | null, } | { "type": "draft", decision: Decision, } | { "type": "cut-short", demonstration_id: DemonstrationId, intent: string, steps: number, settled: boolean, } | { "type": "draft-failed", demonstration_id: DemonstrationId, intent: string, settled: boolean, };

export type Decision = { id: DecisionId, agent_id: AgentId, agent_name: string, state: DecisionState, created_at: string, expires_at: string, decided_by: Person | null, decided_at: string | null, subject: Subject, };

export type Subject = { "type": "adopt-skill", demonstration_id: DemonstrationId, intent: string, draft: Draft, steps: number, secrets: number,
/**
 * Set by approval.
 */
adopted: Adopted | null, } | { "type": "arm", class: Destructive,
/**
 * The action that was refused. Empty if a person armed the class unasked.
 */
action: string, url: string | null,
/**
 * The agent's own word for why.
 */
intent: string | null,
/**
 * How long an approval lasts.
 */
seconds: number,
/**
 * Set by approval. Revoking brings it forward.
 */
armed_until: string | null, revoked: boolean, };

export type Adopted = { skill_id: SkillId, name: string,
/**
 * Whether the name has a number because another Skill had it.
 */
suffixed: boolean, };

export type AccessLevel = "none" | "read" | "files" | "terminal";

export type Destructive = "delete" | "overwrite" | "install" | "purchase" | "send" | "configure";

export type AgentTools = { mcp_url: string, access: AccessLevel,
/**
 * Whether its CDP address works.
 */
raw_cdp: boolean,
/**
 * Actions of these classes wait for a person's approval.
 */
needs_approval: Array<Destructive>,
/**
 * The names of the tools that it is offered now.
 */
tools: Array<string>,
/**
 * Why `vault_fill` is not among them, if it is not.
 */
vault_withheld: VaultWithheld | null, };

export type AgentToolsChange = { access?: AccessLevel, raw_cdp?: boolean, needs_approval?: Array<Destructive>, };

export type Switches = { browser: boolean, files: boolean, terminal: boolean, };

export type SwitchesChange = { browser?: boolean, files?: boolean, terminal?: boolean, };

export type VaultWithheld = "raw-cdp" | "no-sandbox" | "desktop";

export type ToolCode = "BAD_ARGUMENTS" | "NOT_ALLOWED" | "PAUSED" | "STOPPED" | "UNAVAILABLE" | "BUSY" | "NOT_FOUND" | "OUTSIDE_ROOT" | "TOO_LARGE" | "TIMEOUT" | "FAILED" | "FRAME_STALE" | "ELEMENT_GONE" | "ELEMENT_MISMATCH" | "PERSON_ACTED" | "DIALOG_OPEN" | "CLASS_UNARMED" | "ORIGIN_MISMATCH";

export type LoginId = string;

export type Hidden = string;

export type LoginField = "username" | "password" | "code";

export type SavedLogin = { id: LoginId, agent_id: AgentId, name: string,
/**
 * The only one whose pages get its values, such as `https://example.com`.
 */
origin: string,
/**
 * What it has a value for.
 */
fields: Array<LoginField>, updated_at: string, used_at: string | null, };

export type NewLogin = { name: string,
/**
 * Any http or https address. Only its origin is kept.
 */
origin: string, username?: Hidden, password?: Hidden,
/**
 * A base32 seed, or an `otpauth://totp/` address.
 */
totp?: Hidden, };

export type SavedLoginChange = { name?: string, origin?: string, username?: Hidden, password?: Hidden, totp?: Hidden, };

export type ScriptId = string;

export type Act = {
/**
 * One line, such as `Click button “Save”`.
 */
summary: string,
/**
 * Enough to repeat it, unless it is `redacted`.
 */
arguments: unknown,
/**
 * Whether anything was left out of `arguments`.
 */
redacted: boolean,
/**
 * The page that it was done on, without query values.
 */
url: string | null, target: Target | null, class: Destructive | null, };

export type Moment = "before" | "after";

export type JournalEntry = { agent_id: AgentId,
/**
 * Its place in its agent's chain, from 1.
 */
seq: number, at: string, run_id: RunId | null, tool: string,
/**
 * The agent's own word for why.
 */
intent: string | null, act: Act,
/**
 * Set if it was refused, or failed.
 */
code: ToolCode | null,
/**
 * The SHA-256 of each frame that it has.
 */
before: string | null, after: string | null,
/**
 * Whether its frames have passed their time, and are gone.
 */
frames_expired: boolean,
/**
 * Actions just before it that could not be written down.
 */
lost: number, hash: string, };

export type NewScript = { name: string, };

export type Script = { id: ScriptId, agent_id: AgentId, name: string,
/**
 * The Run that it was saved from.
 */
run_id: RunId, created_at: string, step_count: number,
/**
 * Empty in a list.
 */
steps: Array<ScriptStep>, };

export type ScriptStep = { tool: string, intent: string | null, act: Act, };

export type ReplayState = "running" | "succeeded" | "stopped";

export type Replay = { run_id: RunId, script_id: ScriptId, state: ReplayState, steps: number, done: number, stop: ReplayStop | null, };

export type ReplayStop = {
/**
 * From 1.
 */
step: number,
/**
 * What the step is.
 */
summary: string, code: ToolCode, detail: string, };

export type NewArming = { class: Destructive, };

export type FileList = { items: Array<FileEntry>,
/**
 * Pass as `?cursor=` for the next page.
 */
next: string | null,
/**
 * Where the file root is on the node, for a CDP client that needs a whole path.
 */
root: string, };

export type FileEntry = {
/**
 * From the file root, with forward slashes.
 */
path: string, kind: FileKind,
/**
 * In bytes; 0 unless it is a file.
 */
size: number, modified_at: string, };

export type FileKind = "file" | "folder" | "other";

export type WorkspaceMode = "mounted" | "read-only" | "copied";

export type ContainerState = "running" | "stopped";

export type Workspace = {
/**
 * A whole path on the node, within its `workspace_folders`.
 */
folder: string, mode: WorkspaceMode, };

export type NewContainer = { workspace?: Workspace,
/**
 * It stops this long after each start. By default it never does.
 */
timeout_seconds?: number, };

export type AgentContainer = { agent_id: AgentId, node_id: NodeId, state: ContainerState, workspace: Workspace | null, timeout_seconds: number | null,
/**
 * When its time-out ends, or ended.
 */
stops_at: string | null, };
