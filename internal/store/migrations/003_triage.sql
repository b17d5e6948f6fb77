-- Only ever added to. A reader polls for numbers above the last that it saw.
CREATE TABLE triage (
    number  INTEGER PRIMARY KEY AUTOINCREMENT,
    source  TEXT    NOT NULL,
    id      TEXT    NOT NULL,
    tx_hash BLOB    NOT NULL, -- the reported one, or zeros
    verdict TEXT    NOT NULL,
    undo    TEXT    NOT NULL, -- empty in an acknowledgement
    note    TEXT    NOT NULL,
    author  TEXT    NOT NULL,
    at      INTEGER NOT NULL  -- Unix seconds
);

-- The flags that a record was last opened with, as JSON.
CREATE TABLE openings (
    source   TEXT NOT NULL PRIMARY KEY,
    settings TEXT NOT NULL
);
