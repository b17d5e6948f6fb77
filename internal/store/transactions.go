package store

import (
	"database/sql"
	"errors"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile"
)

// indexBatch is how many verdicts are indexed at a time. It bounds how long other writers wait.
const indexBatch = 1 << 16

// IndexTransactions lets Transactions find all that has been saved so far.
func (s *Store) IndexTransactions() error {
	const countWaiting = "SELECT coalesce((SELECT max(rowid) FROM verdicts), 0) - verdict FROM transactions_through"
	for {
		var waiting int
		err := s.db.QueryRow(countWaiting).Scan(&waiting)
		if err != nil || waiting <= 0 {
			return err
		}
		if err := s.write(indexNextBatch); err != nil {
			return err
		}
	}
}

func indexNextBatch(tx *sql.Tx) error {
	const (
		nextBatch = "SELECT verdict, min(verdict + ?, (SELECT max(rowid) FROM verdicts)) FROM transactions_through"
		insert    = `INSERT OR IGNORE INTO transactions
			SELECT tx_hash, rowid FROM verdicts WHERE rowid > ? AND rowid <= ? AND tx_hash IS NOT NULL ORDER BY 1`
	)
	var from, to int64
	if err := tx.QueryRow(nextBatch, indexBatch).Scan(&from, &to); err != nil {
		return err
	}
	if _, err := tx.Exec(insert, from, to); err != nil {
		return err
	}
	_, err := tx.Exec("UPDATE transactions_through SET verdict = ?", to)
	return err
}

// Transactions returns what is stored of these mined transactions, for whichever
// execution, without what was particular to that execution. It may miss what was saved since IndexTransactions.
func (s *Store) Transactions(instance int64, hashes []common.Hash) (map[common.Hash]reconcile.Evidence, error) {
	if len(hashes) == 0 {
		return nil, nil
	}
	// A first check asks this of every hash, and has nothing to find.
	if err := s.db.QueryRow("SELECT 1 FROM transactions LIMIT 1").Scan(new(int)); errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	keys := make([][]byte, len(hashes))
	for i := range hashes {
		keys[i] = hashes[i][:]
	}
	found := map[common.Hash]reconcile.Evidence{}
	return found, eachIn(s, `SELECT evidence FROM transactions t CROSS JOIN verdicts v ON v.rowid = t.verdict
		WHERE lineage = ? AND t.tx_hash IN (%s) AND v.tx_hash = t.tx_hash ORDER BY checked_at`, instance, keys,
		func(rows *sql.Rows) error {
			var raw sql.RawBytes
			var ev reconcile.Evidence
			if err := rows.Scan(&raw); err != nil {
				return err
			}
			if err := chains.Unmarshal(raw, &ev); err != nil {
				return err
			}
			if ev.Receipt != nil {
				found[ev.Receipt.TxHash] = reconcile.Evidence{
					At:        ev.At,
					ChainID:   ev.ChainID,
					Endpoint:  ev.Endpoint,
					Receipt:   ev.Receipt,
					Tx:        ev.Tx,
					NoTx:      ev.NoTx,
					BlockTime: ev.BlockTime,
					Finality:  ev.Finality,
					Answers:   ev.Answers,
					Second:    ev.Second,
					Validated: ev.Validated,
					Trusted:   ev.Trusted,
				}
			}
			return nil
		})
}
