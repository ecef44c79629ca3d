-- Ids are UUIDs as text, and times are milliseconds since 1970. Kinds, states and reasons are
-- checked by the program, so that adding one needs no migration.

CREATE TABLE installation (
    singleton INTEGER NOT NULL PRIMARY KEY CHECK (singleton = 1),
    id TEXT NOT NULL
) STRICT;

CREATE TABLE organizations (
    id TEXT NOT NULL PRIMARY KEY,
    created_at INTEGER NOT NULL
) STRICT;

CREATE TABLE users (
    id TEXT NOT NULL PRIMARY KEY,
    organization_id TEXT NOT NULL REFERENCES organizations,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX users_by_organization ON users (organization_id, id);

CREATE TABLE nodes (
    id TEXT NOT NULL PRIMARY KEY,
    organization_id TEXT NOT NULL REFERENCES organizations,
    owner_id TEXT NOT NULL REFERENCES users,
    name TEXT NOT NULL,
    platform TEXT,
    last_seen_at INTEGER,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX nodes_by_organization ON nodes (organization_id, id);

CREATE TABLE agents (
    id TEXT NOT NULL PRIMARY KEY,
    organization_id TEXT NOT NULL REFERENCES organizations,
    node_id TEXT REFERENCES nodes,
    name TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX agents_by_organization ON agents (organization_id, id);

-- What the first start made.
CREATE TABLE home (
    singleton INTEGER NOT NULL PRIMARY KEY CHECK (singleton = 1),
    organization_id TEXT NOT NULL REFERENCES organizations,
    owner_id TEXT NOT NULL REFERENCES users,
    agent_id TEXT NOT NULL REFERENCES agents,
    node_id TEXT NOT NULL REFERENCES nodes
) STRICT;

-- `hash` is the SHA-256 of the token. `subject_id` is a user, an agent or a node, by `kind`.
CREATE TABLE tokens (
    id TEXT NOT NULL PRIMARY KEY,
    organization_id TEXT NOT NULL REFERENCES organizations,
    hash TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    subject_id TEXT NOT NULL,
    label TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER
) STRICT;
CREATE INDEX tokens_by_subject ON tokens (subject_id, kind);

CREATE TABLE tasks (
    id TEXT NOT NULL PRIMARY KEY,
    organization_id TEXT NOT NULL REFERENCES organizations,
    agent_id TEXT NOT NULL REFERENCES agents,
    title TEXT NOT NULL,
    url TEXT,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX tasks_by_title ON tasks (agent_id, title);

CREATE TABLE runs (
    id TEXT NOT NULL PRIMARY KEY,
    organization_id TEXT NOT NULL REFERENCES organizations,
    agent_id TEXT NOT NULL REFERENCES agents,
    task_id TEXT NOT NULL REFERENCES tasks,
    mission TEXT,
    state TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    renewed_at INTEGER NOT NULL,
    finished_at INTEGER,
    CHECK ((state = 'running') = (finished_at IS NULL))
) STRICT;
CREATE INDEX runs_by_task ON runs (task_id, id);
CREATE INDEX runs_in_flight ON runs (agent_id, id) WHERE finished_at IS NULL;

CREATE TABLE sessions (
    id TEXT NOT NULL PRIMARY KEY,
    organization_id TEXT NOT NULL REFERENCES organizations,
    user_id TEXT NOT NULL REFERENCES users,
    agent_id TEXT NOT NULL REFERENCES agents,
    node_id TEXT NOT NULL REFERENCES nodes,
    channel TEXT NOT NULL,
    open_reason TEXT NOT NULL,
    opened_at INTEGER NOT NULL,
    live_at INTEGER,
    closed_at INTEGER,
    close_reason TEXT,
    CHECK ((closed_at IS NULL) = (close_reason IS NULL))
) STRICT;
CREATE INDEX sessions_by_organization ON sessions (organization_id, id);
CREATE UNIQUE INDEX sessions_open ON sessions (organization_id, node_id, agent_id, user_id)
    WHERE closed_at IS NULL;

-- The Runs seen in a session. Position 1 is the one that it is bound to.
CREATE TABLE run_bindings (
    organization_id TEXT NOT NULL REFERENCES organizations,
    session_id TEXT NOT NULL REFERENCES sessions,
    position INTEGER NOT NULL,
    run_id TEXT NOT NULL REFERENCES runs,
    bound_at INTEGER NOT NULL,
    PRIMARY KEY (session_id, position)
) STRICT;
CREATE INDEX run_bindings_by_run ON run_bindings (run_id);

CREATE TABLE quality_choices (
    organization_id TEXT NOT NULL REFERENCES organizations,
    user_id TEXT NOT NULL REFERENCES users,
    node_id TEXT NOT NULL REFERENCES nodes,
    quality TEXT NOT NULL,
    PRIMARY KEY (user_id, node_id)
) STRICT;

-- The end of each organization's chain. Appends take turns by locking this row.
CREATE TABLE audit_heads (
    organization_id TEXT NOT NULL PRIMARY KEY REFERENCES organizations,
    seq INTEGER NOT NULL,
    hash TEXT NOT NULL
) STRICT;

-- Rows outlive what they name, so they copy the actor's name and have no other foreign keys.
-- `detail` is a JSON object for what only some kinds carry.
CREATE TABLE audit (
    organization_id TEXT NOT NULL REFERENCES organizations,
    seq INTEGER NOT NULL,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    at INTEGER NOT NULL,
    actor_id TEXT,
    actor_name TEXT,
    node_id TEXT,
    agent_id TEXT,
    session_id TEXT,
    reason TEXT,
    detail TEXT,
    hash TEXT NOT NULL,
    PRIMARY KEY (organization_id, seq)
) STRICT;
