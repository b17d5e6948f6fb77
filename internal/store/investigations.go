package store

import (
	"database/sql"
	"errors"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/forensics/losses"
)

// maxStates is how many blocks' state is kept. A busy block's is a few hundred kilobytes.
const maxStates = 500

// LoadState returns a block's cached state, or nil.
func (s *Store) LoadState(block common.Hash) (state []byte, err error) {
	err = s.db.QueryRow("SELECT state FROM states WHERE block_hash = ?", block[:]).Scan(&state)
	if errors.Is(err, sql.ErrNoRows) {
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
		const trim = "DELETE FROM states WHERE rowid NOT IN (SELECT rowid FROM states ORDER BY rowid DESC LIMIT ?)"
		_, err := tx.Exec(trim, maxStates)
		return err
	})
}

// A Trade is an investigation's summary, with the settings that it was made with.
type Trade struct {
	losses.Trade
	Settings string
}

// SaveInvestigation keeps a trade and its report, which may be nil, in place of earlier ones on the same transaction.
func (s *Store) SaveInvestigation(t *Trade, r *forensics.Report) error {
	summary, err := json.Marshal(t.Trade, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	report, err := json.Marshal(r, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	chainID, hash := int64(t.ChainID), t.TxHash[:]
	return s.write(func(tx *sql.Tx) error {
		const insertTrade = "INSERT OR REPLACE INTO trades VALUES (NULL,?,?,?,?)"
		_, err := tx.Exec(insertTrade, chainID, hash, t.Settings, string(summary))
		if err == nil && r != nil {
			_, err = tx.Exec("INSERT OR REPLACE INTO investigations VALUES (?,?,?)", chainID, hash, string(report))
		}
		return err
	})
}

// Trades returns those saved since a mark, oldest first, and the next mark. The first is 0.
func (s *Store) Trades(since int64) (trades []*Trade, mark int64, err error) {
	mark = since
	const query = "SELECT number, settings, trade FROM trades WHERE number > ? ORDER BY number"
	err = s.each(query, []any{since}, func(rows *sql.Rows) error {
		var summary sql.RawBytes
		t := &Trade{}
		if err := rows.Scan(&mark, &t.Settings, &summary); err != nil {
			return err
		}
		trades = append(trades, t)
		return json.Unmarshal(summary, &t.Trade)
	})
	return trades, mark, err
}

// Trade returns a transaction's, or nil.
func (s *Store) Trade(key losses.Key) (t *Trade, err error) {
	const query = "SELECT settings, trade FROM trades WHERE chain_id = ? AND tx_hash = ?"
	err = s.each(query, []any{int64(key.ChainID), key.TxHash[:]}, func(rows *sql.Rows) error {
		var summary sql.RawBytes
		t = &Trade{}
		if err := rows.Scan(&t.Settings, &summary); err != nil {
			return err
		}
		return json.Unmarshal(summary, &t.Trade)
	})
	return t, err
}

// Investigation returns a transaction's report, or nil.
func (s *Store) Investigation(key losses.Key) (r *forensics.Report, err error) {
	const query = "SELECT report FROM investigations WHERE chain_id = ? AND tx_hash = ?"
	err = s.each(query, []any{int64(key.ChainID), key.TxHash[:]}, func(rows *sql.Rows) error {
		var text sql.RawBytes
		if err := rows.Scan(&text); err != nil {
			return err
		}
		return json.Unmarshal(text, &r)
	})
	return r, err
}
