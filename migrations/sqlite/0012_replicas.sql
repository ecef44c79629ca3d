-- Only servers on Postgres use these tables. They are here so that the two schemas stay alike.

-- `beat` rises while the server runs. The others reach it at `address`, with `secret`.
CREATE TABLE replicas (
    id TEXT NOT NULL PRIMARY KEY,
    address TEXT NOT NULL,
    secret TEXT NOT NULL,
    key_mark TEXT NOT NULL,
    beat INTEGER NOT NULL
) STRICT;

-- The replica that has a node's live state.
CREATE TABLE node_homes (
    node_id TEXT NOT NULL PRIMARY KEY REFERENCES nodes ON DELETE CASCADE,
    replica_id TEXT NOT NULL REFERENCES replicas ON DELETE CASCADE
) STRICT;
CREATE INDEX node_homes_by_replica ON node_homes (replica_id);

-- Changes that a replica has yet to carry out. It deletes each when it has.
CREATE TABLE replica_mail (
    replica_id TEXT NOT NULL REFERENCES replicas ON DELETE CASCADE,
    id TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (replica_id, id)
) STRICT;

-- `acts` lists the times of the last minute's acts.
CREATE TABLE rates (
    bucket TEXT NOT NULL PRIMARY KEY,
    acts TEXT NOT NULL
) STRICT;
