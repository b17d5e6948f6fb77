-- A lineage is one history of a chain id, known by a block that it holds.
-- A dev chain that is reset starts a new one.
CREATE TABLE lineages (
    id            INTEGER PRIMARY KEY,
    chain_id      INTEGER NOT NULL,
    anchor_number INTEGER NOT NULL,
    anchor_hash   BLOB    NOT NULL,
    used_at       INTEGER NOT NULL
);

CREATE TABLE verdicts (
    source     TEXT    NOT NULL,
    key        TEXT    NOT NULL,
    question   BLOB    NOT NULL, -- a digest of what the evidence was gathered for
    lineage    INTEGER NOT NULL, -- 0 where no chain was asked
    tx_hash    BLOB,             -- the mined transaction that was judged
    block      INTEGER NOT NULL,
    block_hash BLOB,
    verdict    TEXT    NOT NULL,
    reason     TEXT    NOT NULL,
    checked_at INTEGER NOT NULL, -- Unix seconds
    evidence   TEXT    NOT NULL, -- JSON
    UNIQUE (source, key)
);

CREATE INDEX verdicts_by_transaction ON verdicts (tx_hash);

-- What each verdict was before it changed, or before its block did.
CREATE TABLE history (
    source  TEXT    NOT NULL,
    key     TEXT    NOT NULL,
    until   INTEGER NOT NULL,
    verdict TEXT    NOT NULL,
    reason  TEXT    NOT NULL,
    block   INTEGER NOT NULL,
    cause   TEXT    NOT NULL
);

CREATE INDEX history_by_execution ON history (source, key);

CREATE TRIGGER keep_history AFTER UPDATE ON verdicts
WHEN old.verdict <> new.verdict OR old.block_hash IS NOT new.block_hash
BEGIN
    INSERT INTO history VALUES (old.source, old.key, new.checked_at, old.verdict, old.reason, old.block,
        CASE
            WHEN old.question <> new.question THEN 'record'
            WHEN old.lineage <> new.lineage AND old.lineage <> 0 THEN 'reset'
            WHEN old.block_hash IS NOT NULL AND old.block_hash IS NOT new.block_hash THEN 'reorg'
            ELSE 'recheck'
        END);
END;

CREATE TABLE sweeps (
    lineage  INTEGER NOT NULL,
    agent    BLOB    NOT NULL,
    progress TEXT    NOT NULL, -- JSON
    PRIMARY KEY (lineage, agent)
);

-- Every proven action that a sweep saw, whether or not a record has it.
CREATE TABLE sightings (
    lineage INTEGER NOT NULL,
    agent   BLOB    NOT NULL,
    tx_hash BLOB    NOT NULL,
    action  TEXT    NOT NULL,
    block   INTEGER NOT NULL,
    PRIMARY KEY (lineage, agent, tx_hash, action)
);

CREATE TABLE last_records (path TEXT NOT NULL);
