-- The agent's own browser options, as a JSON object.
ALTER TABLE agents ADD COLUMN browser TEXT NOT NULL DEFAULT '{}';
ALTER TABLE agents ADD COLUMN paused_at BIGINT;
-- When its options or its pause last changed. Nodes need no word of an agent without one.
ALTER TABLE agents ADD COLUMN configured_at BIGINT;
-- An archived agent keeps its row, because sessions and Runs name it.
ALTER TABLE agents ADD COLUMN archived_at BIGINT;
