package store

import (
	"database/sql"
	"errors"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/forensics"
)

// maxStates is how many blocks' state is kept. A busy block's is a few hundred kilobytes.
const maxStates = 500

// LoadState returns a block's cached state, or nil.
func (s *Store) LoadState(block common.Hash) (state []byte, err error) {
	if err = s.db.QueryRow("SELECT state FROM states WHERE block_hash = ?", block[:]).Scan(&state); errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return state, err
}

// SaveState caches a block's state, in place of the oldest if the cache is full.
func (s *Store) SaveState(block common.Hash, state []byte) error {
	return s.write(func(tx *sql.Tx) error {
		if _, err := tx.Exec("INSERT OR REPLACE INTO states VALUES (?, unixepoch(), ?)", block[:], state); err != nil {
			return err
		}
		_, err := tx.Exec("DELETE FROM states WHERE rowid NOT IN (SELECT rowid FROM states ORDER BY rowid DESC LIMIT ?)", maxStates)
		return err
	})
}

// SaveInvestigation keeps a report, in place of an earlier one on the same transaction.
func (s *Store) SaveInvestigation(r *forensics.Report) error {
	text, err := json.Marshal(r, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return s.write(func(tx *sql.Tx) error {
		_, err := tx.Exec("INSERT OR REPLACE INTO investigations VALUES (?,?,?)", int64(r.ChainID), r.TxHash[:], string(text))
		return err
	})
}

// Investigations returns the latest reports, newest first.
func (s *Store) Investigations(limit int) (reports []*forensics.Report, err error) {
	err = s.each("SELECT report FROM investigations ORDER BY rowid DESC LIMIT ?", []any{limit}, func(rows *sql.Rows) error {
		var text sql.RawBytes
		if err := rows.Scan(&text); err != nil {
			return err
		}
		reports = append(reports, &forensics.Report{})
		return json.Unmarshal(text, reports[len(reports)-1])
	})
	return reports, err
}
