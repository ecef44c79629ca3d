ALTER TABLE nodes ADD COLUMN state TEXT NOT NULL DEFAULT 'active';
-- JSON, as the node last reported it.
ALTER TABLE nodes ADD COLUMN capabilities TEXT;
-- Set while the node has no credential.
ALTER TABLE nodes ADD COLUMN revoked_at BIGINT;

-- One-time codes. `hash` is the SHA-256 of the code. `node_id` is the node that used it or, before
-- that, the one that it is meant for.
CREATE TABLE enrolments (
    id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    organization_id TEXT COLLATE "C" NOT NULL REFERENCES organizations,
    hash TEXT NOT NULL UNIQUE,
    user_id TEXT COLLATE "C" NOT NULL REFERENCES users,
    name TEXT,
    node_id TEXT COLLATE "C" REFERENCES nodes,
    expires_at BIGINT NOT NULL,
    used_at BIGINT
);
CREATE INDEX enrolments_by_organization ON enrolments (organization_id, expires_at);

-- An organization has a row here while its stop switch is on.
CREATE TABLE fleet_stops (
    organization_id TEXT COLLATE "C" NOT NULL PRIMARY KEY REFERENCES organizations,
    user_id TEXT COLLATE "C" NOT NULL REFERENCES users,
    reason TEXT NOT NULL,
    since BIGINT NOT NULL
);
