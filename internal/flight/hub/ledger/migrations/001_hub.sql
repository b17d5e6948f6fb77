-- One row. Every writer of batches updates it first, so they take turns and
-- number the batches with no holes. An epoch is thus a range of numbers.
CREATE TABLE hub_tally (batches BIGINT NOT NULL);
INSERT INTO hub_tally VALUES (0);

-- Only ever added to. Times are Unix milliseconds.
CREATE TABLE hub_batches (
    number    BIGINT PRIMARY KEY,
    id        BYTEA  NOT NULL,
    agent     BYTEA  NOT NULL,
    idx       BIGINT NOT NULL,
    first_seq BIGINT NOT NULL,
    last_seq  BIGINT NOT NULL,
    prev_head BYTEA  NOT NULL,
    head      BYTEA  NOT NULL,
    root      BYTEA  NOT NULL,
    scheme    TEXT   NOT NULL,
    signature BYTEA  NOT NULL,
    received  BIGINT NOT NULL,
    UNIQUE (agent, idx, id)
);

CREATE TABLE hub_agents (
    address   BYTEA  PRIMARY KEY,
    tip       BIGINT NOT NULL, -- the number of a batch with the highest index
    steps     BIGINT NOT NULL,
    batches   BIGINT NOT NULL,
    missing   BIGINT NOT NULL,
    conflicts BIGINT NOT NULL
);

CREATE TABLE hub_gaps (
    agent     BYTEA  NOT NULL,
    first_idx BIGINT NOT NULL,
    last_idx  BIGINT NOT NULL,
    PRIMARY KEY (agent, first_idx)
);

CREATE TABLE hub_conflicts (
    agent    BYTEA  NOT NULL,
    ordinal  BIGINT NOT NULL,
    evidence BYTEA  NOT NULL, -- JSON
    PRIMARY KEY (agent, ordinal)
);

CREATE TABLE hub_epochs (
    first_number BIGINT PRIMARY KEY,
    size         BIGINT NOT NULL,
    root         BYTEA  NOT NULL,
    revision     BIGINT NOT NULL, -- a change must name the one that it was made on
    destination  TEXT   NOT NULL, -- the chain and contract of the receipt
    journals     BYTEA  NOT NULL, -- JSON: the signed transactions, for each chain and contract that was tried
    receipt      BYTEA            -- JSON, once one is mined
);
CREATE INDEX hub_epochs_unfinished ON hub_epochs (first_number) WHERE receipt IS NULL;

-- A tile is a subtree of an epoch. Its path leads from its own root to the epoch's.
CREATE TABLE hub_tiles (
    first_number BIGINT PRIMARY KEY,
    size         BIGINT NOT NULL,
    epoch        BIGINT NOT NULL,
    path         BYTEA  NOT NULL
);

-- One row: the hub that is anchoring.
CREATE TABLE hub_lease (holder TEXT NOT NULL, expires BIGINT NOT NULL);
INSERT INTO hub_lease VALUES ('', 0);

CREATE TABLE hub_proofs (
    batch_id   BYTEA  NOT NULL,
    seq        BIGINT NOT NULL,
    agent      BYTEA  NOT NULL,
    number     BIGINT NOT NULL,
    step       BYTEA  NOT NULL, -- JSON: the clear fields
    opened     TEXT   NOT NULL, -- their names, with spaces between
    verdict    TEXT   NOT NULL,
    reason     TEXT   NOT NULL,
    published  BIGINT NOT NULL,
    due        BIGINT,          -- when it is next judged, if ever
    disclosure BYTEA  NOT NULL, -- JSON, with no anchor
    PRIMARY KEY (batch_id, seq)
);
CREATE INDEX hub_proofs_by_agent ON hub_proofs (agent, seq, batch_id, verdict);
CREATE INDEX hub_proofs_due ON hub_proofs (due) WHERE due IS NOT NULL;
