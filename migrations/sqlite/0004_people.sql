ALTER TABLE organizations ADD COLUMN name TEXT NOT NULL DEFAULT 'Organization';
-- The address that the server last handed out, for the links that the command line makes.
ALTER TABLE installation ADD COLUMN origin TEXT;

-- `email` is trimmed and in lower case. `identity` is an OpenID issuer and its subject. Each names
-- one account on the whole server, because a person who signs in names no organization.
ALTER TABLE users ADD COLUMN email TEXT;
ALTER TABLE users ADD COLUMN password_hash TEXT;
ALTER TABLE users ADD COLUMN identity TEXT;
-- A removed person keeps their row, because sessions name it.
ALTER TABLE users ADD COLUMN removed_at INTEGER;
CREATE UNIQUE INDEX users_by_email ON users (email);
CREATE UNIQUE INDEX users_by_identity ON users (identity);

ALTER TABLE tokens ADD COLUMN name TEXT;
-- On a cookie: the API token that it was got with, and goes with.
ALTER TABLE tokens ADD COLUMN parent_hash TEXT;

-- A link that makes an account or, with `user_id`, gives that one a new way to sign in.
CREATE TABLE invitations (
    id TEXT NOT NULL PRIMARY KEY,
    organization_id TEXT NOT NULL REFERENCES organizations,
    hash TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL,
    email TEXT,
    user_id TEXT REFERENCES users,
    created_by TEXT REFERENCES users,
    state TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;
CREATE INDEX invitations_by_organization ON invitations (organization_id, id);
