package store

import (
	"database/sql"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile"
)

// AnyRecord is the source of an account whose record is not known.
const AnyRecord = ""

// An Account is what one execution accounts for in a transaction, or once did.
type Account struct {
	reconcile.Account
	Source, Key string
	// Named is set if it reported the transaction's own hash.
	Named bool
}

// Accounts lists those of a transaction. It may miss what was saved since IndexTransactions.
func (s *Store) Accounts(txHash common.Hash) (accounts []Account, err error) {
	const query = `SELECT source, key, coalesce(account, '{}'), evidence ->> 'route' IS NULL
		FROM transactions t CROSS JOIN verdicts v ON v.rowid = t.verdict WHERE t.tx_hash = ?1 AND v.tx_hash = ?1
		UNION SELECT source, key, coalesce(account, '{}'), named FROM former_accounts WHERE tx_hash = ?1`
	err = s.each(query, []any{txHash[:]}, func(rows *sql.Rows) error {
		var a Account
		var text sql.RawBytes
		if err := rows.Scan(&a.Source, &a.Key, &text, &a.Named); err != nil {
			return err
		}
		err := chains.Unmarshal(text, &a.Account)
		accounts = append(accounts, a)
		return err
	})
	return accounts, err
}
