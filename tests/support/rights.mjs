// Who may call each route. Everyone who is left out must be refused.

/** A route that takes no bearer token, and so treats all callers alike. */
export const ANYONE = [];

// `outsider` owns another organization. Naming one of our ids, they are refused whatever this says.
const OWNERS = ["owner", "outsider"];
const ADMINS = [...OWNERS, "admin"];
const PEOPLE = [...ADMINS, "member"];
const AGENTS = ["agent", "otherAgent"];

const sdp = { body: "v=0\r\n", type: "application/sdp", answers: 400 };
const trickle = { body: "a=end-of-candidates\r\n", type: "application/trickle-ice-sdpfrag" };
const file = { query: "?path=note.txt" };
const code = "no-such-code";
const login = { email: "nobody@example.com", password: "twelve letters or more" };

/**
 * A row is a route, who may call it, and how: `on` (a maker of things.mjs), `query`, `json` or
 * `body`, and `socket`. Those who may call it get a success, or else `answers`. Others get 403, or
 * `hides`. `watchers` and `controllers` are the people whom the node's policies admit.
 */
export const rights = ({ watchers, controllers }) => [
  ["GET /healthz", ANYONE],
  ["GET /readyz", ANYONE],
  ["GET /metrics", ["owner", "admin", "member"]],
  ["GET figures", ADMINS],
  ["GET openapi.json", [...PEOPLE, ...AGENTS, "node"]],

  ["GET sign-in", ANYONE],
  ["GET /sign-in/link", ANYONE, { query: "?token=wrong", answers: 303 }],
  ["GET /sign-in/oidc", ANYONE, { answers: 303 }],
  ["POST sign-in", ANYONE, { json: { token: "wrong" }, answers: 401 }],
  ["POST sign-in/password", ANYONE, { json: login, answers: 401, throttled: true }],
  ["POST sign-in/invitation", ANYONE, { json: { code }, answers: 404 }],
  ["POST sign-in/accept", ANYONE, { json: { code, name: "N", ...login }, answers: 404 }],
  ["POST sign-in/oidc", ANYONE, { json: {}, answers: 404 }],
  ["POST sign-out", [...PEOPLE, ...AGENTS, "node"]],

  ["GET me", PEOPLE],
  ["GET account", PEOPLE],
  ["PATCH account", PEOPLE, { json: { name: "Renamed" } }],
  ["DELETE account/provider", PEOPLE],
  ["GET tokens", PEOPLE],
  ["POST tokens", PEOPLE, { json: { name: "Script" } }],
  ["DELETE tokens/{id}", ["owner"], { hides: PEOPLE }],

  ["PATCH organization", OWNERS, { json: { name: "Renamed" } }],
  ["GET people", ADMINS],
  ["POST people", OWNERS, { json: { name: "New", role: "member" } }],
  ["PATCH people/{id}", OWNERS, { json: { role: "admin" } }],
  ["DELETE people/{id}", ADMINS],
  ["DELETE people/{id}", OWNERS, { on: "spareAdmin" }],
  ["POST people/{id}/reset-link", OWNERS],
  ["GET invitations", ADMINS],
  ["POST invitations", ADMINS, { json: { role: "member" } }],
  ["POST invitations", OWNERS, { json: { role: "owner" } }],
  ["DELETE invitations/{id}", ADMINS],

  ["GET audit", PEOPLE],
  ["GET audit/export", PEOPLE],
  ["GET audit/people", PEOPLE],

  ["GET nodes", PEOPLE],
  ["GET nodes/{id}", [...ADMINS, ...watchers]],
  ["PATCH nodes/{id}", ADMINS, { json: { state: "active" } }],
  ["PATCH nodes/{id}", ["owner"], { on: "spareNode", json: { control_policy: "members" } }],
  ["PATCH nodes/{id}", ["owner"], { on: "spareNode", json: { record_watching: true } }],
  ["DELETE nodes/{id}/token", ADMINS, { on: "spareNode" }],
  ["DELETE nodes/{id}", ADMINS, { on: "spareNode" }],
  ["POST node-enrolments", ADMINS, { json: {} }],
  ["GET node-enrolments/{id}", ADMINS],
  ["POST node/enrol", ANYONE, { json: { code, name: "N" }, answers: 404 }],
  ["GET node/link", ["node"], { socket: true }],
  ["GET node/recordings/{id}", ["node"], { socket: true, answers: 404 }],
  ["GET node/media", ["node"], { socket: true }],
  ["GET node/captures", ["node"], { socket: true }],
  ["GET node/tunnels/{id}", ["node"], { socket: true, answers: 404 }],

  ["GET agents", PEOPLE],
  ["POST agents", ADMINS, { json: { name: "New" } }],
  ["GET agents/{id}", PEOPLE],
  ["GET agents/{id}/nodes", PEOPLE],
  ["PATCH agents/{id}", ADMINS, { json: { paused: false } }],
  ["PATCH agents/{id}", controllers, { on: "spareAgent", json: { browser: { locale: "de" } } }],
  ["PUT agents/{id}/node", controllers, { on: "spareAgent", json: { node_id: null } }],
  ["PUT agents/{id}/node", controllers, { json: ([, node_id]) => ({ node_id }) }],
  ["POST agents/{id}/tokens", controllers, { on: "spareAgent" }],
  ["DELETE agents/{id}", ADMINS, { on: "spareAgent" }],
  ["POST agents/{id}/restore", ADMINS, { on: "archivedAgent" }],
  ["POST agents/{id}/sleep", ["agent", ...controllers]],
  ["POST agents/{id}/restart", ["agent", ...controllers]],
  ["POST agents/{id}/wake", ["agent", ...watchers]],
  ["PUT agents/{id}/file", ["agent", ...controllers], { ...file, body: "A note" }],
  ["GET agents/{id}/file", ["agent", ...controllers], file],
  ["GET agents/{id}/files", ["agent", ...controllers]],
  ["DELETE agents/{id}/file", ["agent", ...controllers], { query: "?path=gone", answers: 404 }],
  ["GET agents/{id}/profiles/{node}", watchers],
  [
    "POST agents/{id}/profiles/{node}/reset",
    controllers,
    { on: "spareAgent", json: { name: "Spare" } },
  ],
  ["GET agents/{id}/cdp", ANYONE, { query: "?token=wrong", socket: true, answers: 401 }],
  ["POST agents/{id}/mcp", ["agent"], { json: {}, answers: 406 }],
  ["GET agents/{id}/computer", watchers],
  ["GET containers", PEOPLE],
  [
    "POST agents/{id}/container",
    controllers,
    { on: "spareAgent", json: { workspace: { folder: "/x", mode: "copied" } }, answers: 409 },
  ],
  ["POST agents/{id}/container/start", controllers, { on: "spareAgent", json: {}, answers: 409 }],
  ["POST agents/{id}/container/stop", controllers, { on: "spareAgent", answers: 409 }],
  ["DELETE agents/{id}/container", controllers, { on: "spareAgent" }],
  ["GET agents/{id}/tools", PEOPLE],
  ["PATCH agents/{id}/tools", controllers, { on: "spareAgent", json: { access: "read" } }],
  ["GET nodes/{id}/switches", [...ADMINS, ...watchers]],
  ["PATCH nodes/{id}/switches", ["owner"], { on: "spareNode", json: { files: false } }],
  ["GET agents/{id}/control", ["agent", ...watchers]],
  ["POST agents/{id}/ask", ["agent"], { json: { reason: "Sign in" } }],
  ["DELETE agents/{id}/ask", ["agent", ...controllers]],

  ["POST agents/{id}/runs", ["agent", ...ADMINS], { json: { task: { title: "Work" } } }],
  ["GET runs", [...AGENTS, ...PEOPLE]],
  ["GET runs/{id}/receipt", PEOPLE],
  ["GET recordings", PEOPLE],
  ["GET recordings/{id}", watchers],
  ["GET recordings/{id}/file", watchers],
  ["GET runs/{id}", ["agent", ...PEOPLE]],
  ["PATCH runs/{id}", ["agent", ...ADMINS], { json: {} }],
  ["GET tasks/{id}", PEOPLE],

  ["GET demonstrations", PEOPLE],
  [
    "POST demonstrations",
    controllers,
    { on: "takenOver", json: ([session_id]) => ({ session_id, intent: "File it" }) },
  ],
  ["GET demonstrations/{id}", watchers],
  ["GET demonstrations/{id}/thumbnails/{step}", watchers],
  ["POST demonstrations/{id}/draft", controllers, { json: {} }],
  ["POST demonstrations/{id}/discard", controllers],
  ["GET decisions", PEOPLE],
  ["GET decisions/{id}", watchers],
  ["POST decisions/{id}/approve", controllers],
  ["POST decisions/{id}/reject", controllers],
  ["POST agents/{id}/messages", ["agent", ...PEOPLE], { json: { text: "Hello" }, on: "addressed" }],
  ["GET agents/{id}/messages", ["agent", ...PEOPLE]],
  ["GET agents/{id}/skills", ["agent", ...PEOPLE]],
  ["GET skills/{id}", ["agent", ...PEOPLE]],
  ["GET skills/{id}/SKILL.md", ["agent", ...PEOPLE]],
  ["PATCH skills/{id}", ADMINS, { json: { shared: true } }],
  ["DELETE skills/{id}", ADMINS],

  ["GET agents/{id}/logins", controllers],
  [
    "POST agents/{id}/logins",
    controllers,
    { on: "spareAgent", json: { name: "Portal", origin: "https://portal.example", password: "p" } },
  ],
  ["PATCH logins/{id}", controllers, { json: { username: "ada" } }],
  ["DELETE logins/{id}", controllers],
  ["GET agents/{id}/journal", PEOPLE],
  ["GET runs/{id}/journal", PEOPLE],
  ["GET agents/{id}/journal/{seq}/{moment}", watchers, { on: "frame" }],
  ["GET agents/{id}/armings", watchers],
  ["POST agents/{id}/armings", controllers, { json: { class: "send" } }],
  ["POST decisions/{id}/revoke", controllers, { on: "arming" }],
  ["POST runs/{id}/script", controllers, { on: "doneRun", json: { name: "Note" } }],
  ["GET agents/{id}/scripts", PEOPLE],
  ["GET scripts/{id}", watchers],
  ["DELETE scripts/{id}", controllers],
  ["POST scripts/{id}/replays", controllers],
  ["GET runs/{id}/replay", watchers, { on: "replay" }],

  ["POST agents/{id}/sessions", watchers, { json: {} }],
  ["POST agents/{id}/whep", watchers, sdp],
  ["GET sessions", PEOPLE],
  ["GET sessions/{id}", [...ADMINS, ...watchers], { hides: ["member"] }],
  ["GET sessions/{id}/socket", ANYONE, { query: "?ticket=wrong", socket: true, answers: 401 }],
  ...[
    ["POST sessions/{id}/tickets"],
    ["PATCH sessions/{id}/viewers/{viewer}", { ...trickle, answers: 404 }],
    ["DELETE sessions/{id}/viewers/{viewer}", { answers: 404 }],
    ["DELETE sessions/{id}"],
  ].map(([route, how]) => {
    const hides = watchers.includes("member") ? [] : ["member"];
    return [route, ["owner"], { ...how, hides }];
  }),

  ["GET external-screens", OWNERS],
  ["POST agents/{id}/external-screens", OWNERS, { json: { name: "Studio" } }],
  ["POST external-screens/{id}/token", OWNERS],
  ["DELETE external-screens/{id}", OWNERS],
  ["POST external-screens/{id}/whip", [], sdp],
  ["POST external-screens/{id}/whip", ["publisher"], { ...sdp, on: "ownScreen" }],
  ...["PATCH", "DELETE"].map((method) => [
    `${method} external-screens/{id}/whip/{publisher}`,
    ["publisher"],
    { ...trickle, on: "ownScreen", answers: 404 },
  ]),

  ["GET webhook", ADMINS],
  ["PUT webhook", ADMINS, { json: { url: "mailto:ops@example.com" }, answers: 400 }],
  ["DELETE webhook", ADMINS],
  ["POST webhook/test", ADMINS],
  ["GET fleet", [...PEOPLE, ...AGENTS]],
  ["PUT fleet/stop", ADMINS, { json: { reason: "Drill" } }],
  ["DELETE fleet/stop", ADMINS],
];
