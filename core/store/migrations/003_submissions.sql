CREATE TABLE submissions (
    id       TEXT NOT NULL UNIQUE,
    -- JSON: the caller, the same without its end user, and the token.
    owner    TEXT NOT NULL,
    app      TEXT NOT NULL,
    token    TEXT NOT NULL,
    -- The process that sees to an open submission. It is NULL for any other.
    process  TEXT,
    notify   INTEGER NOT NULL,
    size     INTEGER NOT NULL,
    created  INTEGER NOT NULL,
    finished INTEGER,
    -- The request comes last, so that a poll for the result does not read it.
    result   BLOB,
    request  BLOB NOT NULL
) STRICT;
CREATE INDEX submissions_open ON submissions (process) WHERE process IS NOT NULL;
CREATE INDEX submissions_closed ON submissions (app, finished) WHERE process IS NULL;

-- What each app has stored, so that a limit is checked without reading its submissions.
CREATE TABLE submission_usage (
    app   TEXT NOT NULL,
    open  INTEGER NOT NULL,
    count INTEGER NOT NULL,
    size  INTEGER NOT NULL,
    PRIMARY KEY (app, open)
) STRICT;
CREATE TRIGGER submission_added AFTER INSERT ON submissions BEGIN
    INSERT INTO submission_usage VALUES (new.app, new.process IS NOT NULL, 1, new.size)
        ON CONFLICT DO UPDATE SET count = count + 1, size = size + new.size;
END;
CREATE TRIGGER submission_changed AFTER UPDATE ON submissions BEGIN
    UPDATE submission_usage SET count = count - 1, size = size - old.size WHERE app = old.app AND open = (old.process IS NOT NULL);
    INSERT INTO submission_usage VALUES (new.app, new.process IS NOT NULL, 1, new.size)
        ON CONFLICT DO UPDATE SET count = count + 1, size = size + new.size;
END;
CREATE TRIGGER submission_deleted AFTER DELETE ON submissions BEGIN
    UPDATE submission_usage SET count = count - 1, size = size - old.size WHERE app = old.app AND open = (old.process IS NOT NULL);
END;
