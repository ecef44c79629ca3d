ALTER TABLE nodes ADD COLUMN watch_policy TEXT NOT NULL DEFAULT 'owner';
ALTER TABLE nodes ADD COLUMN control_policy TEXT NOT NULL DEFAULT 'owner';
-- The epoch of the node's last grant. It is kept here so that it outlives the spans.
ALTER TABLE nodes ADD COLUMN last_epoch INTEGER NOT NULL DEFAULT 0;

-- One grant of control, from its start to its release.
CREATE TABLE spans (
    organization_id TEXT NOT NULL REFERENCES organizations,
    node_id TEXT NOT NULL REFERENCES nodes,
    epoch INTEGER NOT NULL,
    session_id TEXT NOT NULL REFERENCES sessions,
    user_id TEXT NOT NULL REFERENCES users,
    agent_id TEXT NOT NULL REFERENCES agents,
    started_at INTEGER NOT NULL,
    ended_at INTEGER,
    release_reason TEXT,
    PRIMARY KEY (node_id, epoch),
    CHECK ((ended_at IS NULL) = (release_reason IS NULL))
) STRICT;
CREATE UNIQUE INDEX spans_open ON spans (node_id) WHERE ended_at IS NULL;
CREATE INDEX spans_by_session ON spans (session_id, epoch);

CREATE INDEX audit_by_actor ON audit (organization_id, actor_id, seq);
CREATE INDEX audit_by_session ON audit (organization_id, session_id, seq);
