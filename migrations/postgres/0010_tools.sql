-- Agents that exist keep what they had: their files, and no shell.
ALTER TABLE agents ADD COLUMN access TEXT;
UPDATE agents SET access = 'files';
ALTER TABLE agents ADD COLUMN raw_cdp BIGINT NOT NULL DEFAULT 1;
-- A JSON list of classes.
ALTER TABLE agents ADD COLUMN needs_approval TEXT NOT NULL DEFAULT '[]';

ALTER TABLE nodes ADD COLUMN browser_on BIGINT NOT NULL DEFAULT 1;
ALTER TABLE nodes ADD COLUMN files_on BIGINT NOT NULL DEFAULT 1;
ALTER TABLE nodes ADD COLUMN terminal_on BIGINT NOT NULL DEFAULT 1;
