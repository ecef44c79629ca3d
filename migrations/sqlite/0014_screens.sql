ALTER TABLE agents ADD COLUMN screen TEXT NOT NULL DEFAULT 'browser';
-- What the agent's screen was at the time.
ALTER TABLE recordings ADD COLUMN screen TEXT NOT NULL DEFAULT 'browser';
