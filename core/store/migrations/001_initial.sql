-- Times are Unix nanoseconds. An owner is a caller's front end, name and end user, as JSON.

CREATE TABLE approvals (
    id         TEXT PRIMARY KEY,
    binding    TEXT NOT NULL,
    state      TEXT NOT NULL,
    decided_by TEXT NOT NULL DEFAULT '',
    -- The caller without its end user, for the cap.
    caller     TEXT NOT NULL,
    expires    INTEGER NOT NULL,
    -- JSON: the approval without its code and input, and with them. The second is emptied once it is used.
    summary    TEXT NOT NULL,
    whole      TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX approvals_open ON approvals (binding) WHERE state != 'used';
CREATE INDEX approvals_expiry ON approvals (expires);

CREATE TABLE artifacts (
    id       TEXT PRIMARY KEY,
    owner    TEXT NOT NULL,
    size     INTEGER NOT NULL,
    title    TEXT NOT NULL,
    type     TEXT NOT NULL,
    language TEXT NOT NULL,
    revision INTEGER NOT NULL,
    created  INTEGER NOT NULL,
    updated  INTEGER NOT NULL,
    content  TEXT NOT NULL
) STRICT;
CREATE INDEX artifacts_of_owner ON artifacts (owner, updated, size);

CREATE TABLE tokens (
    name    TEXT PRIMARY KEY,
    -- SHA-256 of the secret, which is random and long, so a slow hash would add nothing.
    hash    BLOB NOT NULL UNIQUE,
    caller  TEXT NOT NULL,
    roles   TEXT NOT NULL,
    created INTEGER NOT NULL
) STRICT;
