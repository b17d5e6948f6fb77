package store

import (
	"database/sql"
	"errors"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/endpoints"
)

// The schema calls a chain instance a lineage.

// maxInstances is how many of a chain id's are tried against an endpoint.
const maxInstances = 8

// Instances returns a chain id's most recently used.
func (s *Store) Instances(chainID uint64) (instances []endpoints.Instance, err error) {
	const query = `SELECT id, anchor_number, anchor_hash FROM lineages
		WHERE chain_id = ? ORDER BY used_at DESC, id DESC LIMIT ?`
	err = s.each(query, []any{int64(chainID), maxInstances}, func(rows *sql.Rows) error {
		var instance endpoints.Instance
		err := rows.Scan(&instance.ID, &instance.Anchor.Number, &instance.Anchor.Hash)
		instances = append(instances, instance)
		return err
	})
	return instances, err
}

// NewInstance starts one, or returns the one that another process just started at this anchor.
func (s *Store) NewInstance(chainID uint64, anchor chains.Header) (id int64, err error) {
	err = s.write(func(tx *sql.Tx) error {
		const find = "SELECT id FROM lineages WHERE chain_id = ? AND anchor_hash = ?"
		err := tx.QueryRow(find, int64(chainID), anchor.Hash[:]).Scan(&id)
		if !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		const insert = "INSERT INTO lineages VALUES (NULL, ?, ?, ?, unixepoch()) RETURNING id"
		return tx.QueryRow(insert, int64(chainID), int64(anchor.Number), anchor.Hash[:]).Scan(&id)
	})
	return id, err
}

// MoveAnchor moves an instance's anchor to a descendant, which must be done before
// evidence up to that block is stored as final. It reports false, and changes
// nothing, if the anchor is no longer the one that the caller checked.
func (s *Store) MoveAnchor(instance endpoints.Instance, anchor chains.Header) (moved bool, err error) {
	const update = `UPDATE lineages SET anchor_number = ?, anchor_hash = ?, used_at = unixepoch()
		WHERE id = ? AND anchor_hash = ?`
	err = s.write(func(tx *sql.Tx) error {
		result, err := tx.Exec(update, int64(anchor.Number), anchor.Hash[:], instance.ID, instance.Anchor.Hash[:])
		if err != nil {
			return err
		}
		rows, err := result.RowsAffected()
		moved = rows == 1
		return err
	})
	return moved, err
}
