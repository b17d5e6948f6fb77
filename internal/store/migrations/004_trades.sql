-- The gist of each investigation, small enough to read them all.
CREATE TABLE trades (
    number   INTEGER PRIMARY KEY AUTOINCREMENT, -- a reader polls for those above the last that it saw
    chain_id INTEGER NOT NULL,
    tx_hash  BLOB    NOT NULL,
    settings TEXT    NOT NULL, -- the thresholds, prices and quote that it was made with
    trade    TEXT    NOT NULL, -- JSON
    UNIQUE (chain_id, tx_hash)
);
