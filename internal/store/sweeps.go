package store

import (
	"database/sql"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/gather"
)

// A SweepKey says whose actions are sought, on which chain instance, and with which trusted contracts.
type SweepKey struct {
	Instance int64
	Agent    common.Address
	Trusted  string
}

// A Sweep is how far they have been sought.
type Sweep struct {
	Covered chains.Span `json:"covered"`
	// Head is the chain's head at the last step. While it is canonical, so is all that was covered.
	Head chains.Header `json:"head"`
	// Final is the last block that was final then, and where to resume after a reorg.
	Final uint64       `json:"final"`
	Gaps  []gather.Gap `json:"gaps"`
	// ShallowFrom, unless zero, is the first covered block whose logs were searched only while it was near the head.
	ShallowFrom uint64 `json:"shallowFrom,omitzero"`
	// ByState are the covered spans whose logs were not searched, and Tokens those whose balances were.
	ByState []chains.Span    `json:"byState,omitzero"`
	Tokens  []common.Address `json:"tokens,omitzero"`
	// Readings are the agent's nonces and footprint at the last covered block, as far as they were read.
	Readings map[string]int64 `json:"readings,omitzero"`
}

// Sweep returns nil if none has begun.
func (s *Store) Sweep(key SweepKey) (sweep *Sweep, err error) {
	const query = "SELECT progress FROM sweeps WHERE lineage = ? AND agent = ? AND trusted = ?"
	err = s.each(query, []any{key.Instance, key.Agent[:], key.Trusted}, func(rows *sql.Rows) error {
		var progress sql.RawBytes
		if err := rows.Scan(&progress); err != nil {
			return err
		}
		return chains.Unmarshal(progress, &sweep)
	})
	return sweep, err
}

// SaveSweep stores a sweep's progress together with what its last step found.
func (s *Store) SaveSweep(key SweepKey, sweep *Sweep, found []gather.Action) error {
	progress, err := chains.Marshal(sweep)
	if err != nil {
		return err
	}
	return s.write(func(tx *sql.Tx) error {
		for _, a := range found {
			const insert = "INSERT OR REPLACE INTO sightings VALUES (?,?,?,?,?)"
			if _, err := tx.Exec(insert, key.Instance, key.Agent[:], a.TxHash[:], a.Path, int64(a.Block)); err != nil {
				return err
			}
		}
		const insert = "INSERT OR REPLACE INTO sweeps VALUES (?,?,?,?)"
		_, err := tx.Exec(insert, key.Instance, key.Agent[:], key.Trusted, string(progress))
		return err
	})
}

// SweptActions lists the agent's actions that any sweep has found since a block, in chain order.
func (s *Store) SweptActions(instance int64, agent common.Address, from uint64) (found []gather.Action, err error) {
	const query = `SELECT tx_hash, action, block FROM sightings
		WHERE lineage = ? AND agent = ? AND block >= ? ORDER BY block, rowid`
	err = s.each(query, []any{instance, agent[:], int64(from)}, func(rows *sql.Rows) error {
		var a gather.Action
		err := rows.Scan(&a.TxHash, &a.Path, &a.Block)
		found = append(found, a)
		return err
	})
	return found, err
}
