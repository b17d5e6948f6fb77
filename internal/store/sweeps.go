package store

import (
	"database/sql"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/gather"
)

// A Sweep is how far one agent's actions have been sought on one lineage.
type Sweep struct {
	Covered chains.Span `json:"covered"`
	// Head is the chain's head at the last step. While it is canonical, so is all that was covered.
	Head chains.Header `json:"head"`
	// Final is the last block that was final then, and where to resume after a reorg.
	Final uint64       `json:"final"`
	Gaps  []gather.Gap `json:"gaps"`
}

// Sweep returns an agent's sweep, or nil if none has begun.
func (s *Store) Sweep(lineage int64, agent common.Address) (sweep *Sweep, err error) {
	err = s.each("SELECT progress FROM sweeps WHERE lineage = ? AND agent = ?", []any{lineage, agent[:]}, func(rows *sql.Rows) error {
		var progress sql.RawBytes
		if err := rows.Scan(&progress); err != nil {
			return err
		}
		return chains.Unmarshal(progress, &sweep)
	})
	return sweep, err
}

// SaveSweep stores a sweep's progress together with what its last step saw.
func (s *Store) SaveSweep(lineage int64, agent common.Address, sweep *Sweep, seen []gather.Sighting) error {
	progress, err := json.Marshal(sweep, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return s.write(func(tx *sql.Tx) error {
		for _, one := range seen {
			if _, err := tx.Exec("INSERT OR REPLACE INTO sightings VALUES (?,?,?,?,?)", lineage, agent[:], one.TxHash[:], one.Action, int64(one.Block)); err != nil {
				return err
			}
		}
		_, err := tx.Exec("INSERT OR REPLACE INTO sweeps VALUES (?,?,?)", lineage, agent[:], string(progress))
		return err
	})
}

// Sightings gives use the agent's actions that sweeps have seen since a block, in chain order, some thousands at a time.
func (s *Store) Sightings(lineage int64, agent common.Address, from uint64, use func([]gather.Sighting)) error {
	const page = 8192
	var seen []gather.Sighting
	err := s.each("SELECT tx_hash, action, block FROM sightings WHERE lineage = ? AND agent = ? AND block >= ? ORDER BY block, rowid",
		[]any{lineage, agent[:], int64(from)}, func(rows *sql.Rows) error {
			var one gather.Sighting
			if err := rows.Scan(&one.TxHash, &one.Action, &one.Block); err != nil {
				return err
			}
			if seen = append(seen, one); len(seen) == page {
				use(seen)
				seen = seen[:0]
			}
			return nil
		})
	use(seen)
	return err
}
