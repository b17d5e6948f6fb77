CREATE INDEX sightings_by_block ON sightings (lineage, agent, block);

-- The watcher has dealt with all that an agent did before this block.
CREATE TABLE bookmarks (
    lineage INTEGER NOT NULL,
    agent   BLOB    NOT NULL,
    block   INTEGER NOT NULL,
    PRIMARY KEY (lineage, agent)
);

-- The watcher has seen a record account for all that its agents did in this transaction.
CREATE TABLE reported (lineage INTEGER NOT NULL, tx_hash BLOB NOT NULL, PRIMARY KEY (lineage, tx_hash)) WITHOUT ROWID;

CREATE TABLE jobs (
    number   INTEGER PRIMARY KEY,
    tx_hash  BLOB    NOT NULL UNIQUE,
    chain_id INTEGER NOT NULL, -- 0 until it is known
    asked    INTEGER NOT NULL, -- 1 if a webhook asked for it
    terms    TEXT    NOT NULL, -- JSON: what the watcher knows of the trade. With others it is a new job
    revision INTEGER NOT NULL,
    state    TEXT    NOT NULL,
    attempts INTEGER NOT NULL,
    due      INTEGER NOT NULL, -- Unix milliseconds, as is unknown_since
    error    TEXT    NOT NULL,

    failures      INTEGER NOT NULL DEFAULT 0,
    unreplayed    INTEGER NOT NULL DEFAULT 0,
    unknown_since INTEGER
);
CREATE INDEX jobs_queued ON jobs (asked, due) WHERE state = 'queued';

-- The last thing that the watcher said on each subject, so that it says nothing twice.
CREATE TABLE noted (key TEXT NOT NULL PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE events (number INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, data BLOB NOT NULL);

-- What some receiver has yet to take.
CREATE TABLE outbox (number INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, data BLOB NOT NULL);
CREATE INDEX outbox_by_kind ON outbox (kind, number);

-- A receiver is known by a digest, since its URL is a secret.
CREATE TABLE receivers (id TEXT NOT NULL PRIMARY KEY, taken INTEGER NOT NULL);

-- At most one row, of JSON: how the watcher last was.
CREATE TABLE watcher (one INTEGER PRIMARY KEY CHECK (one = 1), status TEXT NOT NULL);
