-- A page of any list costs the same however many rows there are.

CREATE INDEX audit_by_agent ON audit (organization_id, agent_id, seq);
CREATE INDEX audit_by_node ON audit (organization_id, node_id, seq);
CREATE INDEX audit_by_kind ON audit (organization_id, kind, seq);
CREATE INDEX audit_by_actor_and_kind ON audit (organization_id, actor_id, kind, seq);
CREATE INDEX audit_by_time ON audit (organization_id, at, seq);

-- Rows are nearly in order of time. `lateness` is the most that a row's time is before that of an
-- earlier row, which lets a range of times be turned into a range of `seq`.
ALTER TABLE audit_heads ADD COLUMN newest_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE audit_heads ADD COLUMN lateness INTEGER NOT NULL DEFAULT 0;
UPDATE audit_heads SET (newest_at, lateness) = (
    SELECT COALESCE(MAX(at), 0), COALESCE(MAX(newest - at), 0) FROM (
        SELECT at, MAX(at) OVER (ORDER BY seq) AS newest FROM audit
        WHERE audit.organization_id = audit_heads.organization_id
    ) AS so_far
);

CREATE INDEX sessions_by_user ON sessions (organization_id, user_id, id);
CREATE INDEX sessions_by_node ON sessions (node_id, id);
CREATE INDEX sessions_now ON sessions (organization_id, closed_at) WHERE closed_at IS NULL;
CREATE INDEX nodes_by_owner ON nodes (organization_id, owner_id, id);
CREATE INDEX nodes_for_members ON nodes (organization_id, id)
    WHERE watch_policy = 'members' OR control_policy = 'members';
