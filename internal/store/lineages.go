package store

import (
	"database/sql"
	"errors"

	"github.com/reckon/reckon/internal/evm/chains"
)

// maxLineages is how many of a chain id's histories are tried against an endpoint.
const maxLineages = 8

// A Lineage is one history of a chain id. An endpoint that holds its anchor
// holds every final block that was stored under it.
type Lineage struct {
	ID     int64
	Anchor chains.Header
}

// Lineages returns a chain id's most recently used.
func (s *Store) Lineages(chainID uint64) (lineages []Lineage, err error) {
	err = s.each("SELECT id, anchor_number, anchor_hash FROM lineages WHERE chain_id = ? ORDER BY used_at DESC, id DESC LIMIT ?",
		[]any{int64(chainID), maxLineages}, func(rows *sql.Rows) error {
			var l Lineage
			err := rows.Scan(&l.ID, &l.Anchor.Number, &l.Anchor.Hash)
			lineages = append(lineages, l)
			return err
		})
	return lineages, err
}

// NewLineage starts a lineage, or returns the one that another process just started at this anchor.
func (s *Store) NewLineage(chainID uint64, anchor chains.Header) (id int64, err error) {
	err = s.write(func(tx *sql.Tx) error {
		err := tx.QueryRow("SELECT id FROM lineages WHERE chain_id = ? AND anchor_hash = ?", int64(chainID), anchor.Hash[:]).Scan(&id)
		if !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		return tx.QueryRow("INSERT INTO lineages VALUES (NULL, ?, ?, ?, unixepoch()) RETURNING id",
			int64(chainID), int64(anchor.Number), anchor.Hash[:]).Scan(&id)
	})
	return id, err
}

// Advance moves a lineage's anchor to a descendant, which must be done before
// evidence up to that block is stored as final. It reports false, and changes
// nothing, if the anchor is no longer the one that the caller checked.
func (s *Store) Advance(l Lineage, anchor chains.Header) (moved bool, err error) {
	err = s.write(func(tx *sql.Tx) error {
		result, err := tx.Exec("UPDATE lineages SET anchor_number = ?, anchor_hash = ?, used_at = unixepoch() WHERE id = ? AND anchor_hash = ?",
			int64(anchor.Number), anchor.Hash[:], l.ID, l.Anchor.Hash[:])
		if err != nil {
			return err
		}
		rows, err := result.RowsAffected()
		moved = rows == 1
		return err
	})
	return moved, err
}
