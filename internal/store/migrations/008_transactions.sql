-- Hashes come in no order, so an index on them has most of its pages rewritten by every commit.
-- This one is filled in sorted runs instead. It only finds candidates: the verdict's own hash decides.
DROP INDEX verdicts_by_transaction;

CREATE TABLE transactions (
    tx_hash BLOB    NOT NULL,
    verdict INTEGER NOT NULL, -- a rowid
    PRIMARY KEY (tx_hash, verdict)
) WITHOUT ROWID;

-- One row: the last verdict that a run has taken in.
CREATE TABLE transactions_through (verdict INTEGER NOT NULL);
INSERT INTO transactions_through VALUES (0);

CREATE TRIGGER follow_transaction AFTER UPDATE ON verdicts
WHEN new.tx_hash IS NOT NULL AND new.tx_hash IS NOT old.tx_hash
BEGIN
    INSERT OR IGNORE INTO transactions VALUES (new.tx_hash, new.rowid);
END;
