-- An external screen is a node that an outside encoder feeds, for this one agent.
ALTER TABLE nodes ADD COLUMN external_agent_id TEXT REFERENCES agents;
-- A removed node keeps its row, because sessions name it.
ALTER TABLE nodes ADD COLUMN removed_at INTEGER;
