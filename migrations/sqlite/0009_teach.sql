-- What a model was asked, as JSON, on a Run that drafted a Skill.
ALTER TABLE runs ADD COLUMN cost TEXT;

-- `user_id` showed it, and `asker_id` last asked for a draft of it. `due_at` is its next timer.
-- `try_id` is set while a server drafts it, and becomes the id of that Run. `omitted` and `draft`
-- are JSON.
CREATE TABLE demonstrations (
    id TEXT NOT NULL PRIMARY KEY,
    organization_id TEXT NOT NULL REFERENCES organizations,
    node_id TEXT NOT NULL REFERENCES nodes,
    agent_id TEXT NOT NULL REFERENCES agents,
    session_id TEXT NOT NULL REFERENCES sessions,
    epoch INTEGER NOT NULL,
    user_id TEXT NOT NULL REFERENCES users,
    asker_id TEXT NOT NULL REFERENCES users,
    intent TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT 'recording',
    paused INTEGER NOT NULL DEFAULT 0,
    stopped TEXT,
    steps_state TEXT NOT NULL DEFAULT 'awaited',
    failures INTEGER NOT NULL DEFAULT 0,
    due_at INTEGER,
    try_id TEXT,
    tried_at INTEGER,
    duration_ms INTEGER NOT NULL DEFAULT 0,
    step_count INTEGER NOT NULL DEFAULT 0,
    secret_count INTEGER NOT NULL DEFAULT 0,
    omitted TEXT NOT NULL DEFAULT '[]',
    draft TEXT,
    decision_id TEXT,
    skill_id TEXT,
    run_id TEXT REFERENCES runs
) STRICT;
CREATE INDEX demonstrations_by_organization ON demonstrations (organization_id, id);
CREATE INDEX demonstrations_due ON demonstrations (due_at) WHERE due_at IS NOT NULL;
CREATE UNIQUE INDEX demonstrations_recording ON demonstrations (session_id)
    WHERE state = 'recording';

-- The steps, as JSON, of one demonstration or, without one, of one span of control.
CREATE TABLE captures (
    id TEXT NOT NULL PRIMARY KEY,
    organization_id TEXT NOT NULL REFERENCES organizations,
    node_id TEXT NOT NULL REFERENCES nodes,
    epoch INTEGER NOT NULL,
    session_id TEXT NOT NULL REFERENCES sessions,
    demonstration_id TEXT UNIQUE REFERENCES demonstrations ON DELETE CASCADE,
    step_count INTEGER NOT NULL,
    duration_ms INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    steps TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX captures_of_spans ON captures (node_id, epoch) WHERE demonstration_id IS NULL;
CREATE INDEX captures_by_session ON captures (session_id, epoch);

CREATE TABLE thumbnails (
    capture_id TEXT NOT NULL REFERENCES captures ON DELETE CASCADE,
    step INTEGER NOT NULL,
    jpeg BLOB NOT NULL,
    PRIMARY KEY (capture_id, step)
) STRICT;

-- A decision outlives its demonstration, so `subject` is a copy, as JSON, of what was decided on.
CREATE TABLE decisions (
    id TEXT NOT NULL PRIMARY KEY,
    organization_id TEXT NOT NULL REFERENCES organizations,
    node_id TEXT NOT NULL REFERENCES nodes,
    agent_id TEXT NOT NULL REFERENCES agents,
    user_id TEXT NOT NULL REFERENCES users,
    state TEXT NOT NULL,
    subject TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    decided_by TEXT REFERENCES users,
    decided_at INTEGER
) STRICT;
CREATE INDEX decisions_by_person ON decisions (user_id, id);

CREATE TABLE skills (
    id TEXT NOT NULL PRIMARY KEY,
    organization_id TEXT NOT NULL REFERENCES organizations,
    agent_id TEXT NOT NULL REFERENCES agents,
    demonstration_id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    shared INTEGER NOT NULL DEFAULT 0,
    approved_by TEXT NOT NULL REFERENCES users,
    created_at INTEGER NOT NULL,
    draft TEXT NOT NULL,
    UNIQUE (organization_id, name)
) STRICT;

-- In the conversation of `user_id` with the agent. A draft's card has `decision_id`, and any other
-- message has `body`, as JSON. One about a demonstration has `demonstration_id` and `node_id`.
CREATE TABLE messages (
    id TEXT NOT NULL PRIMARY KEY,
    organization_id TEXT NOT NULL REFERENCES organizations,
    agent_id TEXT NOT NULL REFERENCES agents,
    user_id TEXT NOT NULL REFERENCES users,
    author TEXT NOT NULL,
    at INTEGER NOT NULL,
    read_at INTEGER,
    body TEXT,
    decision_id TEXT REFERENCES decisions ON DELETE CASCADE,
    demonstration_id TEXT,
    node_id TEXT REFERENCES nodes,
    settled INTEGER NOT NULL DEFAULT 0,
    CHECK ((body IS NULL) <> (decision_id IS NULL))
) STRICT;
CREATE INDEX messages_by_agent ON messages (agent_id, id);
CREATE INDEX messages_by_conversation ON messages (agent_id, user_id, id);
CREATE INDEX messages_by_decision ON messages (decision_id) WHERE decision_id IS NOT NULL;
CREATE INDEX messages_by_demonstration ON messages (demonstration_id)
    WHERE demonstration_id IS NOT NULL;
