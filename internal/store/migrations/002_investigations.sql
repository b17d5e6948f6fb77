-- The parent state that a block's transactions were seen to read. A cache: any row may be deleted.
CREATE TABLE states (
    block_hash BLOB    NOT NULL UNIQUE,
    saved_at   INTEGER NOT NULL,
    state      BLOB    NOT NULL -- gzipped JSON
);

CREATE TABLE investigations (
    chain_id INTEGER NOT NULL,
    tx_hash  BLOB    NOT NULL,
    report   TEXT    NOT NULL, -- JSON
    UNIQUE (chain_id, tx_hash)
);
