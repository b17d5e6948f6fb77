package store

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile"
)

// maxKeys is few, since the driver binds parameters in quadratic time.
const maxKeys = 100

// A Verdict is an execution's latest, judged alone, with its evidence.
type Verdict struct {
	Source, Key string
	// Question digests the parts of the execution that the evidence depends on.
	Question []byte
	Instance int64
	Verdict  reconcile.Verdict
	Reason   string
	Evidence *reconcile.Evidence
	// Account is saved, for Accounts to return, unless it is nil.
	Account *reconcile.Account
}

// A Change is a verdict that an execution used to have.
type Change struct {
	Until   time.Time         `json:"until"`
	Verdict reconcile.Verdict `json:"verdict"`
	Reason  string            `json:"reason"`
	Block   uint64            `json:"block,omitzero"`
	// Cause is what ended it: "reorg", "reset", "record" or "recheck".
	Cause string `json:"cause"`
}

// SaveVerdicts stores all or none. What they replace goes into the history.
func (s *Store) SaveVerdicts(verdicts []Verdict) error {
	rows := make([][]any, len(verdicts))
	for i, v := range verdicts {
		row, err := v.columns()
		if err != nil {
			return err
		}
		rows[i] = row
	}
	return s.verdicts.save(rows, s.upsertVerdicts)
}

func (v Verdict) columns() ([]any, error) {
	evidence, err := chains.Marshal(v.Evidence)
	if err != nil {
		return nil, err
	}
	var txHash, blockHash, account any
	var block int64
	if r := v.Evidence.Receipt; r != nil {
		txHash = r.TxHash[:]
		blockHash = r.BlockHash[:]
		block = int64(r.BlockNumber)
	}
	if v.Account != nil {
		account, err = chains.Marshal(v.Account)
	}
	return []any{
		v.Source, v.Key, v.Question, v.Instance, txHash, block, blockHash,
		string(v.Verdict), v.Reason, v.Evidence.At.Unix(), evidence, account,
	}, err
}

const (
	insertVerdict = "INSERT OR IGNORE INTO verdicts VALUES (?,?,?,?,?,?,?,?,?,?,CAST(? AS TEXT),CAST(? AS TEXT))"
	// Of two processes' verdicts the later stands, unless its clock was wrong.
	updateVerdict = `UPDATE verdicts SET question = ?3, lineage = ?4, tx_hash = ?5, block = ?6, block_hash = ?7,
		verdict = ?8, reason = ?9, checked_at = ?10, evidence = CAST(?11 AS TEXT), account = CAST(?12 AS TEXT)
		WHERE source = ?1 AND key = ?2 AND (?10 >= checked_at OR checked_at > unixepoch())`
)

// upsertVerdicts is two statements, since one that may fire the trigger copies every page that it touches.
func (s *Store) upsertVerdicts(rows [][]any) error {
	return s.write(func(tx *sql.Tx) error {
		insert, err := tx.Prepare(insertVerdict)
		if err != nil {
			return err
		}
		defer insert.Close()
		update, err := tx.Prepare(updateVerdict)
		if err != nil {
			return err
		}
		defer update.Close()
		for _, row := range rows {
			result, err := insert.Exec(row...)
			if err != nil {
				return err
			}
			if added, _ := result.RowsAffected(); added == 0 { // SQLite always knows
				if _, err := update.Exec(row...); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// Verdicts returns those stored under these keys of a source.
func (s *Store) Verdicts(source string, keys []string) (map[string]Verdict, error) {
	found := map[string]Verdict{}
	const query = `SELECT key, question, lineage, verdict, reason, evidence FROM verdicts
		WHERE source = ? AND key IN (%s)`
	return found, eachIn(s, query, source, keys,
		func(rows *sql.Rows) error {
			v := Verdict{Source: source}
			var evidence sql.RawBytes
			if err := rows.Scan(&v.Key, &v.Question, &v.Instance, &v.Verdict, &v.Reason, &evidence); err != nil {
				return err
			}
			if err := chains.Unmarshal(evidence, &v.Evidence); err != nil {
				return fmt.Errorf("the evidence for %s: %w", v.Key, err)
			}
			found[v.Key] = v
			return nil
		})
}

// History returns the earlier verdicts under these keys of a source, oldest first.
func (s *Store) History(source string, keys []string) (map[string][]Change, error) {
	found := map[string][]Change{}
	const query = `SELECT key, until, verdict, reason, block, cause FROM history
		WHERE source = ? AND key IN (%s) ORDER BY rowid`
	return found, eachIn(s, query, source, keys,
		func(rows *sql.Rows) error {
			var key string
			var until int64
			var c Change
			err := rows.Scan(&key, &until, &c.Verdict, &c.Reason, &c.Block, &c.Cause)
			c.Until = time.Unix(until, 0).UTC()
			found[key] = append(found[key], c)
			return err
		})
}

// eachIn runs a query that has one parameter and then a list, whose place is marked %s.
func eachIn[K any](s *Store, query string, first any, keys []K, scan func(*sql.Rows) error) error {
	if len(keys) == 0 {
		return nil
	}
	s.lookupSlots <- struct{}{}
	defer func() { <-s.lookupSlots }()
	for chunk := range slices.Chunk(keys, maxKeys) {
		args := []any{first}
		for _, key := range chunk {
			args = append(args, key)
		}
		if err := s.each(fmt.Sprintf(query, strings.Repeat(",?", len(chunk))[1:]), args, scan); err != nil {
			return err
		}
	}
	return nil
}
