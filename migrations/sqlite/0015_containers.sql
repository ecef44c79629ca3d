-- Each contained computer, as its node last described it in JSON. It holds while the agent is on that node.
CREATE TABLE containers (
    agent_id TEXT NOT NULL PRIMARY KEY REFERENCES agents,
    node_id TEXT NOT NULL REFERENCES nodes,
    container TEXT NOT NULL
);
CREATE INDEX containers_by_node ON containers (node_id);
