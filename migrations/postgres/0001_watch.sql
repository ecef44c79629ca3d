-- Ids are UUIDs as text, and times are milliseconds since 1970. Kinds, states and reasons are
-- checked by the program, so that adding one needs no migration.

CREATE TABLE installation (
    singleton BIGINT NOT NULL PRIMARY KEY CHECK (singleton = 1),
    id TEXT COLLATE "C" NOT NULL
);

CREATE TABLE organizations (
    id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    created_at BIGINT NOT NULL
);

CREATE TABLE users (
    id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    organization_id TEXT COLLATE "C" NOT NULL REFERENCES organizations,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX users_by_organization ON users (organization_id, id);

CREATE TABLE nodes (
    id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    organization_id TEXT COLLATE "C" NOT NULL REFERENCES organizations,
    owner_id TEXT COLLATE "C" NOT NULL REFERENCES users,
    name TEXT NOT NULL,
    platform TEXT,
    last_seen_at BIGINT,
    created_at BIGINT NOT NULL
);
CREATE INDEX nodes_by_organization ON nodes (organization_id, id);

CREATE TABLE agents (
    id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    organization_id TEXT COLLATE "C" NOT NULL REFERENCES organizations,
    node_id TEXT COLLATE "C" REFERENCES nodes,
    name TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX agents_by_organization ON agents (organization_id, id);

-- What the first start made.
CREATE TABLE home (
    singleton BIGINT NOT NULL PRIMARY KEY CHECK (singleton = 1),
    organization_id TEXT COLLATE "C" NOT NULL REFERENCES organizations,
    owner_id TEXT COLLATE "C" NOT NULL REFERENCES users,
    agent_id TEXT COLLATE "C" NOT NULL REFERENCES agents,
    node_id TEXT COLLATE "C" NOT NULL REFERENCES nodes
);

-- `hash` is the SHA-256 of the token. `subject_id` is a user, an agent or a node, by `kind`.
CREATE TABLE tokens (
    id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    organization_id TEXT COLLATE "C" NOT NULL REFERENCES organizations,
    hash TEXT COLLATE "C" NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    subject_id TEXT COLLATE "C" NOT NULL,
    label TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT
);
CREATE INDEX tokens_by_subject ON tokens (subject_id, kind);

CREATE TABLE tasks (
    id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    organization_id TEXT COLLATE "C" NOT NULL REFERENCES organizations,
    agent_id TEXT COLLATE "C" NOT NULL REFERENCES agents,
    title TEXT NOT NULL,
    url TEXT,
    created_at BIGINT NOT NULL
);
CREATE INDEX tasks_by_title ON tasks (agent_id, title);

CREATE TABLE runs (
    id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    organization_id TEXT COLLATE "C" NOT NULL REFERENCES organizations,
    agent_id TEXT COLLATE "C" NOT NULL REFERENCES agents,
    task_id TEXT COLLATE "C" NOT NULL REFERENCES tasks,
    mission TEXT,
    state TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    renewed_at BIGINT NOT NULL,
    finished_at BIGINT,
    CHECK ((state = 'running') = (finished_at IS NULL))
);
CREATE INDEX runs_by_task ON runs (task_id, id);
CREATE INDEX runs_in_flight ON runs (agent_id, id) WHERE finished_at IS NULL;

CREATE TABLE sessions (
    id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    organization_id TEXT COLLATE "C" NOT NULL REFERENCES organizations,
    user_id TEXT COLLATE "C" NOT NULL REFERENCES users,
    agent_id TEXT COLLATE "C" NOT NULL REFERENCES agents,
    node_id TEXT COLLATE "C" NOT NULL REFERENCES nodes,
    channel TEXT NOT NULL,
    open_reason TEXT NOT NULL,
    opened_at BIGINT NOT NULL,
    live_at BIGINT,
    closed_at BIGINT,
    close_reason TEXT,
    CHECK ((closed_at IS NULL) = (close_reason IS NULL))
);
CREATE INDEX sessions_by_organization ON sessions (organization_id, id);
CREATE UNIQUE INDEX sessions_open ON sessions (organization_id, node_id, agent_id, user_id)
    WHERE closed_at IS NULL;

-- The Runs seen in a session. Position 1 is the one that it is bound to.
CREATE TABLE run_bindings (
    organization_id TEXT COLLATE "C" NOT NULL REFERENCES organizations,
    session_id TEXT COLLATE "C" NOT NULL REFERENCES sessions,
    position BIGINT NOT NULL,
    run_id TEXT COLLATE "C" NOT NULL REFERENCES runs,
    bound_at BIGINT NOT NULL,
    PRIMARY KEY (session_id, position)
);
CREATE INDEX run_bindings_by_run ON run_bindings (run_id);

CREATE TABLE quality_choices (
    organization_id TEXT COLLATE "C" NOT NULL REFERENCES organizations,
    user_id TEXT COLLATE "C" NOT NULL REFERENCES users,
    node_id TEXT COLLATE "C" NOT NULL REFERENCES nodes,
    quality TEXT NOT NULL,
    PRIMARY KEY (user_id, node_id)
);

-- The end of each organization's chain. Appends take turns by locking this row.
CREATE TABLE audit_heads (
    organization_id TEXT COLLATE "C" NOT NULL PRIMARY KEY REFERENCES organizations,
    seq BIGINT NOT NULL,
    hash TEXT NOT NULL
);

-- Rows outlive what they name, so they copy the actor's name and have no other foreign keys.
-- `detail` is a JSON object for what only some kinds carry.
CREATE TABLE audit (
    organization_id TEXT COLLATE "C" NOT NULL REFERENCES organizations,
    seq BIGINT NOT NULL,
    id TEXT COLLATE "C" NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    at BIGINT NOT NULL,
    actor_id TEXT COLLATE "C",
    actor_name TEXT,
    node_id TEXT COLLATE "C",
    agent_id TEXT COLLATE "C",
    session_id TEXT COLLATE "C",
    reason TEXT,
    detail TEXT,
    hash TEXT NOT NULL,
    PRIMARY KEY (organization_id, seq)
);
