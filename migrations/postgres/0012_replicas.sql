-- What the servers that share a database know of each other. None of it outlasts them.

-- `beat` rises while the server runs. The others reach it at `address`, with `secret`.
CREATE TABLE replicas (
    id TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    address TEXT NOT NULL,
    secret TEXT NOT NULL,
    key_mark TEXT NOT NULL,
    beat BIGINT NOT NULL
);

-- The replica that has a node's live state.
CREATE TABLE node_homes (
    node_id TEXT COLLATE "C" NOT NULL PRIMARY KEY REFERENCES nodes ON DELETE CASCADE,
    replica_id TEXT COLLATE "C" NOT NULL REFERENCES replicas ON DELETE CASCADE
);
CREATE INDEX node_homes_by_replica ON node_homes (replica_id);

-- Changes that a replica has yet to carry out. It deletes each when it has.
CREATE TABLE replica_mail (
    replica_id TEXT COLLATE "C" NOT NULL REFERENCES replicas ON DELETE CASCADE,
    id TEXT COLLATE "C" NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (replica_id, id)
);

-- `acts` lists the times of the last minute's acts.
CREATE TABLE rates (
    bucket TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    acts TEXT NOT NULL
);
