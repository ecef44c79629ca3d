-- Agents that exist keep what they had: their files, and no shell.
ALTER TABLE agents ADD COLUMN access TEXT;
UPDATE agents SET access = 'files';
ALTER TABLE agents ADD COLUMN raw_cdp BIGINT NOT NULL DEFAULT 1;
-- A JSON list of classes.
ALTER TABLE agents ADD COLUMN needs_approval TEXT NOT NULL DEFAULT '[]';

ALTER TABLE nodes ADD COLUMN browser_on BIGINT NOT NULL DEFAULT 1;
ALTER TABLE nodes ADD COLUMN files_on BIGINT NOT NULL DEFAULT 1;
ALTER TABLE nodes ADD COLUMN terminal_on BIGINT NOT NULL DEFAULT 1;

-- Where an organization hears that an agent asks for a person. `secret` signs what is sent.
CREATE TABLE webhooks (
    organization_id TEXT COLLATE "C" NOT NULL PRIMARY KEY REFERENCES organizations,
    url TEXT NOT NULL,
    secret TEXT NOT NULL,
    last_at BIGINT,
    last_ok BIGINT,
    last_detail TEXT
);

-- What has not been delivered yet.
CREATE TABLE webhook_events (
    id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    organization_id TEXT COLLATE "C" NOT NULL REFERENCES organizations,
    body TEXT NOT NULL,
    tries BIGINT NOT NULL,
    due_at BIGINT NOT NULL
);
CREATE INDEX webhook_events_by_time ON webhook_events (due_at);
