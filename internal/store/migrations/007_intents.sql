-- Each payment that an agent has set out to make. It is written before anything is sent.
CREATE TABLE intents (
    number   INTEGER PRIMARY KEY,
    id       TEXT    NOT NULL UNIQUE,
    wallet   BLOB    NOT NULL,
    policy   TEXT    NOT NULL, -- the file's path
    record   TEXT    NOT NULL, -- likewise
    task     TEXT    NOT NULL,
    owed     TEXT    NOT NULL, -- a goal's digest, if a run for another goal finished it
    chain_id INTEGER NOT NULL,
    asset    BLOB    NOT NULL, -- zeros for the native one
    amount   TEXT    NOT NULL, -- decimal base units
    state    TEXT    NOT NULL,
    at       INTEGER NOT NULL, -- Unix milliseconds of the last change
    progress TEXT    NOT NULL  -- JSON
);
CREATE INDEX intents_by_time ON intents (at);
CREATE INDEX intents_by_task ON intents (wallet, task);
CREATE INDEX intents_owed ON intents (wallet, owed) WHERE owed <> '';
CREATE UNIQUE INDEX one_open_intent ON intents (wallet) WHERE state = 'open';
