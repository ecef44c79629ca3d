-- Agents that exist keep what they had: their files, and no shell.
ALTER TABLE agents ADD COLUMN access TEXT;
UPDATE agents SET access = 'files';
ALTER TABLE agents ADD COLUMN raw_cdp INTEGER NOT NULL DEFAULT 1;
-- A JSON list of classes.
ALTER TABLE agents ADD COLUMN needs_approval TEXT NOT NULL DEFAULT '[]';

ALTER TABLE nodes ADD COLUMN browser_on INTEGER NOT NULL DEFAULT 1;
ALTER TABLE nodes ADD COLUMN files_on INTEGER NOT NULL DEFAULT 1;
ALTER TABLE nodes ADD COLUMN terminal_on INTEGER NOT NULL DEFAULT 1;

-- Where an organization hears that an agent asks for a person. `secret` signs what is sent.
CREATE TABLE webhooks (
    organization_id TEXT NOT NULL PRIMARY KEY REFERENCES organizations,
    url TEXT NOT NULL,
    secret TEXT NOT NULL,
    last_at INTEGER,
    last_ok INTEGER,
    last_detail TEXT
) STRICT;

-- What has not been delivered yet.
CREATE TABLE webhook_events (
    id TEXT NOT NULL PRIMARY KEY,
    organization_id TEXT NOT NULL REFERENCES organizations,
    body TEXT NOT NULL,
    tries INTEGER NOT NULL,
    due_at INTEGER NOT NULL
) STRICT;
CREATE INDEX webhook_events_by_time ON webhook_events (due_at);
