CREATE TABLE logins (
    id TEXT NOT NULL PRIMARY KEY,
    organization_id TEXT NOT NULL REFERENCES organizations,
    agent_id TEXT NOT NULL REFERENCES agents,
    name TEXT NOT NULL,
    origin TEXT NOT NULL,
    -- A JSON list of those that have a value.
    fields TEXT NOT NULL,
    -- The values, encrypted under a key that is not in the database.
    sealed TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    used_at INTEGER,
    UNIQUE (agent_id, name)
) STRICT;

-- The rows up to base_seq have been dropped, and base_hash was the last one's.
CREATE TABLE journal_heads (
    agent_id TEXT NOT NULL PRIMARY KEY REFERENCES agents,
    seq INTEGER NOT NULL,
    hash TEXT NOT NULL,
    base_seq INTEGER NOT NULL,
    base_hash TEXT NOT NULL
) STRICT;

CREATE TABLE journal (
    agent_id TEXT NOT NULL REFERENCES agents,
    seq INTEGER NOT NULL,
    at INTEGER NOT NULL,
    hash TEXT NOT NULL,
    -- none, kept, expired, or gone from the object store. The only column outside the hash.
    frames TEXT NOT NULL,
    id TEXT NOT NULL,
    organization_id TEXT NOT NULL REFERENCES organizations,
    node_id TEXT NOT NULL REFERENCES nodes,
    run_id TEXT REFERENCES runs,
    tool TEXT NOT NULL,
    intent TEXT,
    act TEXT NOT NULL,
    code TEXT,
    before_hash TEXT,
    after_hash TEXT,
    lost TEXT,
    PRIMARY KEY (agent_id, seq)
) STRICT;
CREATE INDEX journal_by_run ON journal (run_id, seq);
CREATE INDEX journal_by_frames ON journal (frames, at);
CREATE INDEX runs_by_end ON runs (agent_id, finished_at);

-- Set on a decision to arm a class. It is put to all who may control its node.
ALTER TABLE decisions ADD COLUMN class TEXT;
ALTER TABLE decisions ADD COLUMN armed_until INTEGER;
CREATE INDEX decisions_by_agent ON decisions (agent_id, class, id);
CREATE INDEX decisions_by_organization ON decisions (organization_id, id);

CREATE TABLE scripts (
    id TEXT NOT NULL PRIMARY KEY,
    organization_id TEXT NOT NULL REFERENCES organizations,
    agent_id TEXT NOT NULL REFERENCES agents,
    node_id TEXT NOT NULL REFERENCES nodes,
    run_id TEXT NOT NULL REFERENCES runs,
    name TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    step_count INTEGER NOT NULL,
    steps TEXT NOT NULL,
    UNIQUE (agent_id, name)
) STRICT;

-- It outlasts its script.
CREATE TABLE replays (
    run_id TEXT NOT NULL PRIMARY KEY REFERENCES runs,
    node_id TEXT NOT NULL REFERENCES nodes,
    script_id TEXT NOT NULL,
    step_count INTEGER NOT NULL,
    done INTEGER NOT NULL,
    stop TEXT
) STRICT;
