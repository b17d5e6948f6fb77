package store

import (
	"database/sql"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile"
)

// AnyRecord is the source of an account whose record is not known.
const AnyRecord = ""

// Accounts returns, by source, what any stored execution has ever accounted for in a transaction.
// It may miss what was saved since IndexTransactions.
func (s *Store) Accounts(txHash common.Hash) (map[string][]reconcile.Account, error) {
	const query = `SELECT source, key, account FROM transactions t CROSS JOIN verdicts v ON v.rowid = t.verdict
		WHERE t.tx_hash = ?1 AND v.tx_hash = ?1 AND account IS NOT NULL
		UNION SELECT source, key, account FROM former_accounts WHERE tx_hash = ?1`
	bySource := map[string][]reconcile.Account{}
	err := s.each(query, []any{txHash[:]}, func(rows *sql.Rows) error {
		var source string
		var key, text sql.RawBytes
		if err := rows.Scan(&source, &key, &text); err != nil {
			return err
		}
		var account reconcile.Account
		err := chains.Unmarshal(text, &account)
		bySource[source] = append(bySource[source], account)
		return err
	})
	return bySource, err
}
