-- What a span excludes other controllers from: its whole node, or only its agent there.
ALTER TABLE spans ADD COLUMN scope TEXT NOT NULL DEFAULT 'node';
DROP INDEX spans_open;
CREATE UNIQUE INDEX spans_open_on_node ON spans (node_id) WHERE ended_at IS NULL AND scope = 'node';
CREATE UNIQUE INDEX spans_open_on_agent ON spans (node_id, agent_id) WHERE ended_at IS NULL;
