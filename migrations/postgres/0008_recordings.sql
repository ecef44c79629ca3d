ALTER TABLE nodes ADD COLUMN record_watching BIGINT NOT NULL DEFAULT 0;
ALTER TABLE nodes ADD COLUMN retention_days BIGINT NOT NULL DEFAULT 14;

-- One channel of one session. `layout` says what the object store holds of it: the `parts` that the
-- node sent, `both` those and the file that they were joined into, that `file` alone, or `nothing`.
CREATE TABLE recordings (
    id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    organization_id TEXT COLLATE "C" NOT NULL REFERENCES organizations,
    session_id TEXT COLLATE "C" NOT NULL REFERENCES sessions,
    node_id TEXT COLLATE "C" NOT NULL REFERENCES nodes,
    agent_id TEXT COLLATE "C" NOT NULL REFERENCES agents,
    channel TEXT NOT NULL,
    state TEXT NOT NULL,
    why TEXT,
    layout TEXT NOT NULL,
    bytes BIGINT NOT NULL,
    duration_ms BIGINT NOT NULL,
    started_at BIGINT NOT NULL,
    touched_at BIGINT NOT NULL
);
CREATE INDEX recordings_by_organization ON recordings (organization_id, id);
CREATE INDEX recordings_by_agent ON recordings (agent_id, id);
CREATE INDEX recordings_by_session ON recordings (session_id, id);
CREATE INDEX recordings_by_state ON recordings (state, layout, started_at);

CREATE INDEX runs_by_organization ON runs (organization_id, id);
CREATE INDEX runs_by_agent ON runs (agent_id, id);
