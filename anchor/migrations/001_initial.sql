-- Written in the SQL that SQLite and PostgreSQL share; PostgreSQL reads BLOB as BYTEA.
-- A day is the number YYYYMMDD.

CREATE TABLE meta (
    name  TEXT NOT NULL PRIMARY KEY,
    value TEXT NOT NULL -- JSON
);

CREATE TABLE days (
    day     BIGINT NOT NULL PRIMARY KEY,
    status  TEXT   NOT NULL,
    settled BIGINT NOT NULL, -- 1 once the daily cycle has nothing left to do for it
    changed BIGINT NOT NULL, -- rises with every change to any day, so that readers can follow
    state   TEXT   NOT NULL, -- JSON
    tally   TEXT   NOT NULL  -- JSON: a count and checksum of what was acknowledged
);
CREATE INDEX days_unsettled ON days (day) WHERE settled = 0;
CREATE INDEX days_changed ON days (changed);

CREATE TABLE evidence (
    day   BIGINT NOT NULL PRIMARY KEY,
    chain TEXT   NOT NULL -- JSON
);

-- A whole run's block and hash are its day's. A bare run has NULL from `steps` on.
CREATE TABLE runs (
    fingerprint BLOB   NOT NULL PRIMARY KEY,
    day         BIGINT NOT NULL,
    score       BIGINT NOT NULL,
    player      TEXT,
    received_at BIGINT NOT NULL,
    receipt_key BLOB   NOT NULL,
    signature   BLOB   NOT NULL,
    shelf       BIGINT NOT NULL DEFAULT 0, -- its number within its day, divided by 8,192
    steps       BIGINT,
    path        TEXT,
    ending      TEXT,
    state       TEXT,
    taps        TEXT
);
CREATE INDEX runs_best_first ON runs (day, shelf, score DESC, fingerprint);

CREATE TABLE commitments (
    digest         BLOB   NOT NULL PRIMARY KEY,
    day            BIGINT NOT NULL,
    group_name     TEXT,
    awaited_height BIGINT, -- NULL once its block is known, or if it names none
    record         TEXT   NOT NULL -- JSON
);
CREATE INDEX commitments_day ON commitments (day, digest);
CREATE INDEX commitments_group ON commitments (group_name) WHERE group_name IS NOT NULL;
CREATE INDEX commitments_awaited ON commitments (awaited_height) WHERE awaited_height IS NOT NULL;

-- The trees of a frozen day, in pieces of 256 hashes. Tree 0 is of runs, and 1 of commitments.
CREATE TABLE tiles (
    day        BIGINT NOT NULL,
    tree       BIGINT NOT NULL,
    level      BIGINT NOT NULL,
    number     BIGINT NOT NULL,
    first_hash BLOB   NOT NULL,
    hashes     BLOB   NOT NULL,
    PRIMARY KEY (day, tree, level, number)
);
CREATE INDEX tiles_by_leaf ON tiles (day, tree, level, first_hash);
