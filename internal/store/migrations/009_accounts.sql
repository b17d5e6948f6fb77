-- The part of its transaction that an execution accounts for, as JSON. NULL stands for all of it.
ALTER TABLE verdicts ADD COLUMN account TEXT;

-- What an execution accounted for until its record gave the id to another, as a rotated log does.
-- An empty source stands for any record.
CREATE TABLE former_accounts (
    tx_hash BLOB NOT NULL,
    source  TEXT NOT NULL,
    key     TEXT NOT NULL,
    account TEXT,
    named   INTEGER NOT NULL, -- 1 if it reported the transaction's hash, and 0 if a search found it
    PRIMARY KEY (tx_hash, source, key)
) WITHOUT ROWID;

CREATE TRIGGER keep_account AFTER UPDATE ON verdicts
WHEN old.tx_hash IS NOT NULL AND old.question <> new.question AND old.tx_hash IS NOT new.tx_hash
BEGIN
    INSERT OR REPLACE INTO former_accounts VALUES (old.tx_hash, old.source, old.key, old.account, old.evidence ->> 'route' IS NULL);
END;

INSERT OR IGNORE INTO former_accounts SELECT tx_hash, '', '', NULL, 0 FROM reported;
DROP TABLE reported;

-- What a sweep can see depends on the contracts that are trusted, so each setting has its own progress.
ALTER TABLE sweeps RENAME TO sweeps_before;
CREATE TABLE sweeps (
    lineage  INTEGER NOT NULL,
    agent    BLOB    NOT NULL,
    trusted  TEXT    NOT NULL, -- a digest, or empty for none
    progress TEXT    NOT NULL, -- JSON
    PRIMARY KEY (lineage, agent, trusted)
);
INSERT INTO sweeps SELECT lineage, agent, '', progress FROM sweeps_before;
DROP TABLE sweeps_before;
