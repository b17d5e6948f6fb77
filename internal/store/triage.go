package store

import (
	"database/sql"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/reconcile/triage"
)

type triageLog struct {
	*Store
	seen int64
}

// Triage is the store's log of acknowledgements, for one reader.
func (s *Store) Triage() triage.Log { return &triageLog{Store: s} }

func (*triageLog) Scope(source string) string { return source }

func (l *triageLog) Append(events []triage.Event) error {
	err := l.write(func(tx *sql.Tx) error {
		insert, err := tx.Prepare("INSERT INTO triage VALUES (NULL,?,?,?,?,?,?,?,?,?)")
		if err != nil {
			return err
		}
		defer insert.Close()
		for _, e := range events {
			if _, err := insert.Exec(e.Source, e.ID, e.TxHash[:], e.Verdict, e.Undo, e.Note.Note, e.By, e.At.Unix(), e.Content); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("cannot save the acknowledgement in %s: %w", l.path, err)
	}
	return nil
}

func (l *triageLog) News() (events []triage.Event, whole bool, err error) {
	last := l.seen
	err = l.each("SELECT * FROM triage WHERE number > ? ORDER BY number", []any{l.seen}, func(rows *sql.Rows) error {
		var e triage.Event
		var hash []byte
		var at int64
		err := rows.Scan(&last, &e.Source, &e.ID, &hash, &e.Verdict, &e.Undo, &e.Note.Note, &e.By, &at, &e.Content)
		e.TxHash, e.At = common.BytesToHash(hash), time.Unix(at, 0).UTC()
		events = append(events, e)
		return err
	})
	if err != nil {
		return nil, false, fmt.Errorf("cannot read the acknowledgements in %s: %w", l.path, err)
	}
	l.seen = last
	return events, false, nil
}
