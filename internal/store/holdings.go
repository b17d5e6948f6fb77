package store

import (
	"database/sql"
	"encoding/json"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/reconcile/gather"
)

// KeepHoldings saves a wallet's balances after a block.
func (s *Store) KeepHoldings(instance int64, wallet common.Address, h gather.KeptHoldings) error {
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	const insert = "INSERT OR REPLACE INTO holdings VALUES (?, ?, ?, ?)"
	return s.exec(insert, instance, wallet[:], h.Block.Number, string(text))
}

// Holdings lists the last that are kept up to a block, and the first few after it.
func (s *Store) Holdings(instance int64, wallet common.Address, block uint64) (kept []gather.KeptHoldings, err error) {
	const query = `SELECT holdings FROM holdings WHERE lineage = ?1 AND wallet = ?2 AND block >= (
		SELECT coalesce(max(block), 0) FROM holdings WHERE lineage = ?1 AND wallet = ?2 AND block <= ?3
	) ORDER BY block LIMIT 5`
	err = s.each(query, []any{instance, wallet[:], block}, func(rows *sql.Rows) error {
		var text []byte
		if err := rows.Scan(&text); err != nil {
			return err
		}
		kept = append(kept, gather.KeptHoldings{})
		return json.Unmarshal(text, &kept[len(kept)-1])
	})
	return kept, err
}
