-- The balances that a statement closed with. They open a later one, where the endpoint keeps no old state.
CREATE TABLE holdings (
    lineage  INTEGER NOT NULL,
    wallet   BLOB    NOT NULL,
    block    INTEGER NOT NULL,
    holdings TEXT    NOT NULL, -- JSON
    PRIMARY KEY (lineage, wallet, block)
) WITHOUT ROWID;
