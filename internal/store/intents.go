package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/gofrs/flock"
)

// An IntentState says whether an intent counts against a ceiling.
type IntentState string

// The states of an intent.
const (
	// Unsettled may land or have landed. A wallet has at most one, and it counts however old it is.
	Unsettled IntentState = "open"
	// Spent has landed, or was given up without proof that it has not.
	Spent IntentState = "spent"
	// Released is known to have moved nothing.
	Released IntentState = "released"
)

// LostTask is the task of a restored intent whose own is not known. No real task is blank.
const LostTask = " "

// An Intent is a payment that an agent has set out to make.
type Intent struct {
	ID                   string
	Wallet, Asset        common.Address
	Policy, Record, Task string
	ChainID              uint64
	Amount               *big.Int
	State                IntentState
	At                   time.Time
	// Owed, unless empty, identifies the goal whose next run must be told that this was paid.
	Owed string
	// Progress is the agent's own data, which the store does not read.
	Progress []byte
}

// A Budget selects the intents on some chains since a time: those of a policy, and those of some wallets.
type Budget struct {
	Policy  string
	Wallets []common.Address
	Chains  []uint64
	Since   time.Time
}

func (b Budget) selects(in Intent) bool {
	// A restored intent whose policy is not known may be any policy's.
	underPolicy := in.Policy == b.Policy || in.Policy == ""
	return slices.Contains(b.Chains, in.ChainID) && (underPolicy || slices.Contains(b.Wallets, in.Wallet))
}

// A querier is the database, or a transaction on it.
type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
}

func intents(q querier, where string, args ...any) (list []Intent, err error) {
	const columns = "id, wallet, asset, policy, record, task, owed, chain_id, amount, state, at, progress"
	rows, err := q.Query("SELECT "+columns+" FROM intents WHERE "+where, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var in Intent
		var amount string
		var at int64
		err := rows.Scan(&in.ID, &in.Wallet, &in.Asset, &in.Policy, &in.Record, &in.Task, &in.Owed,
			&in.ChainID, &amount, &in.State, &at, &in.Progress)
		if err != nil {
			return nil, err
		}
		in.Amount, _ = new(big.Int).SetString(amount, 10)
		if in.Amount == nil {
			return nil, fmt.Errorf("the intent %s has no amount", in.ID)
		}
		in.At = time.UnixMilli(at).UTC()
		list = append(list, in)
	}
	return list, rows.Err()
}

func spent(q querier, b Budget, besides string) (map[common.Address]*big.Int, error) {
	list, err := intents(q, "state = 'open' OR (at > ? AND state = 'spent')", b.Since.UnixMilli())
	sums := map[common.Address]*big.Int{}
	for _, in := range list {
		if in.ID == besides || !b.selects(in) {
			continue
		}
		if sum := sums[in.Asset]; sum != nil {
			in.Amount.Add(in.Amount, sum)
		}
		sums[in.Asset] = in.Amount
	}
	return sums, err
}

// Spending totals a budget by asset.
func (s *Store) Spending(b Budget) (map[common.Address]*big.Int, error) { return spent(s.db, b, "") }

// Reserve saves an intent if allow accepts what the others have spent. No process can reserve between the two.
func (s *Store) Reserve(in Intent, b Budget, allow func(spent map[common.Address]*big.Int) error) error {
	return s.write(func(tx *sql.Tx) error {
		others, err := spent(tx, b, in.ID)
		if err != nil {
			return err
		}
		if err := allow(others); err != nil {
			return err
		}
		_, err = tx.Exec(reserveIntent, in.ID, in.Wallet[:], in.Asset[:], in.Policy, in.Record, in.Task,
			in.ChainID, in.Amount.String(), in.At.UnixMilli(), string(in.Progress))
		return err
	})
}

const reserveIntent = `
	INSERT INTO intents (id, wallet, asset, policy, record, task, owed, chain_id, amount, state, at, progress)
	VALUES (?, ?, ?, ?, ?, ?, '', ?, ?, 'open', ?, ?)
	ON CONFLICT (id) DO UPDATE SET policy = excluded.policy`

// UpdateIntent saves how far a reserved intent has come.
func (s *Store) UpdateIntent(in Intent) error {
	return s.exec("UPDATE intents SET state = ?, owed = ?, amount = ?, at = ?, progress = ? WHERE id = ?",
		in.State, in.Owed, in.Amount.String(), in.At.UnixMilli(), string(in.Progress), in.ID)
}

// Intents returns every intent, by its id.
func (s *Store) Intents() (map[string]Intent, error) { return intentsByID(s.db) }

func intentsByID(q querier) (map[string]Intent, error) {
	list, err := intents(q, "true")
	byID := make(map[string]Intent, len(list))
	for _, in := range list {
		byID[in.ID] = in
	}
	return byID, err
}

// RestoreIntents saves, in order, the intents that lacking returns. No process can reserve in between.
func (s *Store) RestoreIntents(lacking func(stored map[string]Intent) ([]Intent, error)) (restored int, err error) {
	err = s.write(func(tx *sql.Tx) error {
		stored, err := intentsByID(tx)
		if err != nil {
			return err
		}
		list, err := lacking(stored)
		if err != nil {
			return err
		}
		for _, in := range list {
			_, err := tx.Exec(restoreIntent, in.ID, in.Wallet[:], in.Asset[:], in.Policy, in.Record, in.Task, in.Owed,
				in.ChainID, in.Amount.String(), in.State, in.At.UnixMilli(), string(in.Progress))
			if err != nil {
				return err
			}
		}
		restored = len(list)
		return nil
	})
	return restored, err
}

const restoreIntent = `
	INSERT INTO intents (id, wallet, asset, policy, record, task, owed, chain_id, amount, state, at, progress)
	VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
	ON CONFLICT (id) DO UPDATE SET
		policy = excluded.policy, task = excluded.task, owed = excluded.owed, amount = excluded.amount,
		state = excluded.state, at = excluded.at, progress = excluded.progress`

// ForgetLostTasks makes a wallet's payments whose task was lost into payments under no task.
func (s *Store) ForgetLostTasks(wallet common.Address) error {
	return s.exec("UPDATE intents SET task = '' WHERE wallet = ? AND task = ?", wallet[:], LostTask)
}

func first(list []Intent, err error) (*Intent, error) {
	if len(list) == 0 {
		return nil, err
	}
	return &list[0], err
}

// UnsettledIntent is the wallet's, or nil.
func (s *Store) UnsettledIntent(wallet common.Address) (*Intent, error) {
	return first(intents(s.db, "wallet = ? AND state = 'open'", wallet[:]))
}

// OwedIntent is one of the wallet's that is owed to a goal, or nil.
func (s *Store) OwedIntent(wallet common.Address, goal string) (*Intent, error) {
	return first(intents(s.db, "wallet = ? AND owed = ? AND owed <> ''", wallet[:], goal))
}

// SpentOnTask lists a wallet's intents under a task's name that count as paid.
func (s *Store) SpentOnTask(wallet common.Address, task string) ([]Intent, error) {
	return intents(s.db, "wallet = ? AND task = ? AND state = 'spent' ORDER BY number", wallet[:], task)
}

// IntentRecords lists the records that a wallet's payments were written to.
func (s *Store) IntentRecords(wallet common.Address) (paths []string, err error) {
	const query = "SELECT record FROM intents WHERE wallet = ? GROUP BY record ORDER BY min(number)"
	err = s.each(query, []any{wallet[:]}, func(rows *sql.Rows) error {
		var path string
		err := rows.Scan(&path)
		paths = append(paths, path)
		return err
	})
	return paths, err
}

// LockWallet makes this process the only one that acts for a wallet, until it closes
// the lock or dies. If another process has the lock, waiting is called first.
func (s *Store) LockWallet(ctx context.Context, wallet common.Address, waiting func()) (io.Closer, error) {
	lock := flock.New(fmt.Sprintf("%s.agent-%x", s.path, wallet))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		waiting()
		_, err = lock.TryLockContext(ctx, 20*time.Millisecond)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}
