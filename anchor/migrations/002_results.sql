-- Format 2 keeps a row for each result, in place of `runs`. `src/store/migration.rs` moves the rows
-- over and then drops that table. It may be cut short and begin again, hence IF NOT EXISTS.
--
-- PostgreSQL reads INTEGER as BIGINT, and skips WITHOUT ROWID.

-- One row for each fingerprint and player. The first row of a fingerprint also holds its run, whose
-- block and hash are its day's. Rows are appended, and every index starts with `segment`, so a write
-- touches only the few pages of its day's newest segment.
CREATE TABLE IF NOT EXISTS results (
    id          INTEGER PRIMARY KEY, -- its day times 2^36, plus its number within that day
    segment     BIGINT NOT NULL, -- id divided by 4,096
    run_key     BIGINT NOT NULL, -- a hash of the fingerprint, and in a shared row of the player too
    player_key  BIGINT,          -- a hash of the player
    standing    BLOB   NOT NULL, -- the result, as bytes that sort in leaderboard order
    form        BIGINT NOT NULL, -- 0 bare, 1 whole, 2 withheld, 3 shares an earlier row's run
    fingerprint BLOB   NOT NULL,
    score       BIGINT NOT NULL,
    player      TEXT,
    received_at BIGINT NOT NULL,
    receipt_key BLOB   NOT NULL,
    signature   BLOB   NOT NULL,
    steps       BIGINT,          -- NULL from here on, unless the form is whole
    path        TEXT,
    ending      TEXT,
    state       TEXT,
    taps        TEXT
);
CREATE INDEX IF NOT EXISTS results_by_run ON results (segment, run_key);
CREATE INDEX IF NOT EXISTS results_by_player ON results (segment, player_key) WHERE player_key IS NOT NULL;
CREATE INDEX IF NOT EXISTS results_by_standing ON results (segment, standing);
CREATE INDEX IF NOT EXISTS results_best_run_first ON results (segment, score DESC, fingerprint) WHERE form < 3;

-- Finds a result of any frozen day. It is written when a day freezes, and never when a run arrives.
CREATE TABLE IF NOT EXISTS frozen_keys (
    run_key BIGINT NOT NULL,
    id      BIGINT NOT NULL,
    PRIMARY KEY (run_key, id)
) WITHOUT ROWID;

-- A frozen day's leaderboard, 256 places to a page. In `tiles`, its tree is number 2.
CREATE TABLE IF NOT EXISTS pages (
    day            BIGINT NOT NULL,
    number         BIGINT NOT NULL,
    first_standing BLOB   NOT NULL,
    standings      BLOB   NOT NULL, -- each after one byte that gives its length
    PRIMARY KEY (day, number)
);
CREATE INDEX IF NOT EXISTS pages_by_standing ON pages (day, first_standing);

CREATE TABLE IF NOT EXISTS notices (
    day         BIGINT NOT NULL,
    fingerprint BLOB   NOT NULL,
    record      TEXT   NOT NULL, -- JSON
    PRIMARY KEY (day, fingerprint)
);

-- The engine files that are public. Each is cut into parts, so that serving one takes little memory.
CREATE TABLE IF NOT EXISTS engines (
    hash      BLOB   NOT NULL, -- of the whole file
    part      BIGINT NOT NULL, -- from 0
    is_module BIGINT NOT NULL, -- 1 if the daemon can run it, 0 for a command's file
    content   BLOB   NOT NULL,
    PRIMARY KEY (hash, part)
);
